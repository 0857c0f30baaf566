//! Ships with crates in their holds.

use onrep::prelude::*;
use onrep::{Placement, ProtocolBuilder};

#[derive(Actor, Default)]
#[actor(on_leave = keep)]
pub struct Ship {
    #[rep(position)]
    pub place: Placement,
    #[rep]
    pub hold: Vec<Ref<Crate>>,
    #[rep(owner_only)]
    pub gold: u32,
    #[rep(save_only)]
    pub karma: i32,
    /// It is neither sent nor saved.
    pub heat: u32,
}

#[derive(Actor, Default)]
#[actor(on_leave = keep)]
pub struct Crate {
    #[rep(position)]
    pub place: Placement,
    /// No two crates are made with the same.
    #[rep]
    pub serial: u32,
    #[rep]
    pub ship: Ref<Ship>,
}

pub fn types() -> ProtocolBuilder {
    Protocol::builder("harbours").actor::<Ship>().actor::<Crate>()
}

pub fn protocol() -> Protocol {
    types().build().unwrap()
}

pub fn add_crate(world: &mut World, ship: Ref<Ship>, serial: u32) -> Ref<Crate> {
    let new = Crate { serial, ship, ..Crate::default() };
    let new = world.spawn_with(new, Spawn::new().owner(ship)).unwrap();
    world[ship].hold.push(new);
    new
}

/// A player's ship, with 100 gold and one crate.
pub fn add_ship(world: &mut World, player: ClientId) -> Ref<Ship> {
    let ship = Ship { gold: 100, karma: -3, heat: 9, ..Ship::default() };
    let ship = world.spawn_with(ship, Spawn::new().owner(player)).unwrap();
    add_crate(world, ship, player.get() as u32);
    ship
}

/// Whether a world has the ship and each crate of its hold, with references both ways.
pub fn is_whole(world: &World, ship: Ref<Ship>) -> bool {
    let is_aboard = |it: &Ref<Crate>| world.get(*it).is_ok_and(|it| it.ship == ship);
    world.get(ship).is_ok_and(|it| it.hold.iter().all(is_aboard))
}
