//! The actors and the rules, in metres, with z up. Nothing here knows of lag, or of being measured,
//! but for the [`Shots`] that a soldier's gun reports.

mod car;
mod missiles;
mod props;
mod soldier;

use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;

pub use self::car::{Car, CarInput, SEAT};
pub use self::missiles::{Rocket, Shell, ShellCall, fly_rockets, fly_shells};
pub use self::props::{CARRIED, Flag, Platform};
pub use self::soldier::{Input, RUN_SPEED, Ray, Shots, Soldier, SoldierCall};

/// Players give 60 inputs a second.
pub const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);

pub fn protocol() -> Result<Protocol> {
    let predicted = Protocol::builder("range").predicted::<Soldier>().predicted::<Car>();
    Ok(predicted.actor::<Platform>().actor::<Flag>().actor::<Shell>().actor::<Rocket>().build()?)
}

/// Runs one tick of everything that no input drives.
pub fn tick(world: &mut World, seconds: f32) -> Result<()> {
    world.each::<Platform>(|_, platform| platform.advance(seconds));
    for car in world.iter::<Car>().map(|(car, _)| car).collect::<Vec<_>>() {
        // In the tick in which its driver gets out, it has moved already.
        if !std::mem::take(&mut world[car].was_driven) && world.owner(car).is_none() {
            world[car].advance(&CarInput::BRAKE, seconds);
        }
    }
    fly_shells(world, seconds)?;
    fly_rockets(world, seconds)
}
