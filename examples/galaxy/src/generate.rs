//! A new galaxy. The same seed and sizes give the same one.

use anyhow::Result;
use fastrand::Rng;
use onrep::prelude::*;

use crate::game::{Good, Moon, Orbit, Planet, Ship, Star, Station};

const SYLLABLES: [&str; 12] =
    ["al", "be", "cor", "da", "el", "fo", "ka", "lu", "mi", "nor", "ra", "ve"];
pub const GOODS: [Good; 3] = [Good::Food, Good::Fuel, Good::Ore];

pub fn name(rng: &mut Rng) -> String {
    let mut name: String = (0..3).map(|_| SYLLABLES[usize::from(rng.u8(..12))]).collect();
    name[..1].make_ascii_uppercase();
    name
}

/// An orbit of up to `most` thousand kilometres, in round numbers, which read well in a save.
pub fn orbit(rng: &mut Rng, around: AnyRef, most: u32) -> Orbit {
    let radius = f64::from(rng.u32(most / 10..=most));
    let period = (radius.sqrt() * 10.0).round();
    Orbit { around, radius, period, phase: f64::from(rng.u32(..1000)) / 1000.0 }
}

/// Adds `objects` actors: a star, and of each twenty others a planet, five moons, two stations and
/// twelve ships.
pub fn add_system(world: &mut World, rng: &mut Rng, system: u32, objects: u32) -> Result<()> {
    let options = || Spawn::new().group(Group::new(system.into()));
    let star_name = name(rng);
    let star = world.spawn_with(Star { name: star_name.clone(), system }, options())?.any();
    let mut planet = star;
    for at in 0..objects - 1 {
        let good = GOODS[usize::from(rng.u8(..3))];
        match at % 20 {
            0 => {
                let name = format!("{star_name} {}", at / 20 + 1);
                let orbit = orbit(rng, star, 900_000);
                let population = rng.u64(..10_000_000_000);
                planet = world.spawn_with(Planet { name, orbit, population }, options())?.any();
            }
            1 | 4 | 8 | 12 | 16 => {
                let moon =
                    Moon { name: name(rng), orbit: orbit(rng, planet, 900), ore: rng.u32(..9000) };
                world.spawn_with(moon, options())?;
            }
            2 | 10 => {
                let name = name(rng) + " Dock";
                let stock = [(good, rng.u32(..500))].into();
                let orbit = orbit(rng, planet, 90);
                world.spawn_with(Station { name, orbit, stock }, options())?;
            }
            _ => {
                let name = name(rng);
                let cargo = rng.bool().then_some(good);
                let orbit = orbit(rng, planet, 50);
                world.spawn_with(Ship { name, orbit, cargo, trips: 0 }, options())?;
            }
        }
    }
    Ok(())
}
