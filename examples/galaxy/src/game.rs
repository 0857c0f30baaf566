//! The game's actors. No position is ever sent or saved: each side computes it from an orbit and
//! the shared clock. Each star system is a group, so a client receives only what it watches.

use std::f64::consts::TAU;

use onrep::prelude::*;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Orbit {
    pub around: AnyRef,
    /// In thousands of kilometres.
    pub radius: f64,
    /// In seconds.
    pub period: f64,
    /// The share of a turn at time zero.
    pub phase: f64,
}

#[derive(Actor, Default)]
pub struct Star {
    #[rep]
    pub name: String,
    /// The number of its system, and so of its group.
    #[rep]
    pub system: u32,
}

#[derive(Actor, Default)]
pub struct Planet {
    #[rep]
    pub name: String,
    #[rep]
    pub orbit: Orbit,
    #[rep]
    pub population: u64,
}

#[derive(Actor, Default)]
pub struct Moon {
    #[rep]
    pub name: String,
    #[rep]
    pub orbit: Orbit,
    /// A secret of the server's.
    #[rep(save_only)]
    pub ore: u32,
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Good {
    Food,
    Fuel,
    Ore,
}

#[derive(Actor, Default)]
pub struct Station {
    #[rep]
    pub name: String,
    #[rep]
    pub orbit: Orbit,
    #[rep]
    pub stock: std::collections::BTreeMap<Good, u32>,
}

#[derive(Actor, Default)]
pub struct Ship {
    #[rep]
    pub name: String,
    #[rep]
    pub orbit: Orbit,
    #[rep]
    pub cargo: Option<Good>,
    #[rep]
    pub trips: u32,
}

pub fn protocol() -> Result<Protocol, onrep::Error> {
    with_actors(Protocol::builder("galaxy 1")).build()
}

pub fn with_actors(builder: onrep::ProtocolBuilder) -> onrep::ProtocolBuilder {
    builder.actor::<Star>().actor::<Planet>().actor::<Moon>().actor::<Station>().actor::<Ship>()
}

/// What a client logs in with, over QUIC or HTTP, to watch a system. A real game would look up an
/// account here.
pub fn token(system: u32) -> String {
    format!("system-{system}")
}

pub fn system_of(token: &str) -> Option<u32> {
    token.strip_prefix("system-")?.parse().ok()
}

/// The name of any object, and its orbit unless it is a star.
pub fn describe(world: &World, object: AnyRef) -> Option<(&str, Option<Orbit>)> {
    fn get<T: Actor>(world: &World, object: AnyRef) -> Option<&T> {
        world.get(world.cast(object)?).ok()
    }
    let (name, orbit) = get::<Star>(world, object)
        .map(|it| (&it.name, None))
        .or_else(|| get::<Planet>(world, object).map(|it| (&it.name, Some(it.orbit))))
        .or_else(|| get::<Moon>(world, object).map(|it| (&it.name, Some(it.orbit))))
        .or_else(|| get::<Station>(world, object).map(|it| (&it.name, Some(it.orbit))))
        .or_else(|| get::<Ship>(world, object).map(|it| (&it.name, Some(it.orbit))))?;
    Some((name, orbit))
}

/// Where an object is now, from its star. `None` if its orbits lead to no star, as they may in an
/// edited save.
pub fn position(world: &World, mut object: AnyRef) -> Option<[f64; 2]> {
    const LONGEST_CHAIN: usize = 16;
    let mut place = [0.0; 2];
    for _ in 0..LONGEST_CHAIN {
        let (_, orbit) = describe(world, object)?;
        let Some(orbit) = orbit else { return Some(place) };
        let turns =
            if orbit.period == 0.0 { 0.0 } else { world.time().as_secs_f64() / orbit.period };
        let (sin, cos) = ((orbit.phase + turns) * TAU).sin_cos();
        place = [place[0] + orbit.radius * cos, place[1] + orbit.radius * sin];
        object = orbit.around;
    }
    None
}
