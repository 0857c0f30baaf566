//! Shells, which the server fires at a wall, and rockets, which players fire and predict.

use anyhow::Result;
use glam::Vec3;
use onrep::prelude::*;

/// Both fly along x, and burst at the first tick that finds them past the wall.
const SPEED: f32 = 30.0;
const WALL: f32 = 45.0;

#[derive(Actor, Default)]
#[actor(with_motion)]
pub struct Shell {
    #[rep(interpolate, quantise = 0.01)]
    pub position: [f32; 3],
}

impl Shell {
    pub const SPEED: f32 = SPEED;
}

#[onrep::rpcs]
impl Shell {
    #[multicast(reliable)]
    fn burst(&mut self, cx: &mut Context<Self>);
}

pub fn fly_shells(world: &mut World, seconds: f32) -> Result<()> {
    for shell in world.iter::<Shell>().map(|(shell, _)| shell).collect::<Vec<_>>() {
        world[shell].position[0] += SPEED * seconds;
        if world[shell].position[0] >= WALL {
            world.call(shell).burst()?;
            world.despawn(shell)?;
        }
    }
    Ok(())
}

#[derive(Actor, Default)]
#[actor(with_motion, predicted_spawn)]
pub struct Rocket {
    #[rep(interpolate, quantise = 0.01)]
    pub position: [f32; 3],
}

impl Rocket {
    pub const SPEED: f32 = SPEED;
}

impl From<Vec3> for Rocket {
    fn from(position: Vec3) -> Self {
        Self { position: position.into() }
    }
}

/// Flies the rockets that this side has authority over. On a client those are its predicted ones.
pub fn fly_rockets(world: &mut World, seconds: f32) -> Result<()> {
    let rockets = world.iter::<Rocket>().map(|(rocket, _)| rocket);
    for rocket in rockets.filter(|it| world.has_authority(*it)).collect::<Vec<_>>() {
        world[rocket].position[0] += SPEED * seconds;
        if world.is_server() && world[rocket].position[0] >= WALL {
            world.despawn(rocket)?;
        }
    }
    Ok(())
}
