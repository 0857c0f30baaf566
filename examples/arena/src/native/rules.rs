//! The rules that no input drives, which only the server runs. Its world has an `Rng` as a resource.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use glam::{Vec2, vec2};
use onrep::prelude::*;

use crate::game::*;

/// The server ticks once for every two inputs.
pub const TICK: Duration = Player::STEP.saturating_mul(2);
const ITEMS: [Kind; 7] =
    [Kind::Gem, Kind::Gem, Kind::Gem, Kind::Ammo, Kind::Ammo, Kind::Ammo, Kind::Health];

fn free_place(random: &mut Rng) -> [f32; 2] {
    loop {
        let at = vec2(random.f32(), random.f32()) * SIZE;
        if is_clear(at, 2.0 * RADIUS) {
            return at.into();
        }
    }
}

fn player_at(world: &World, at: Vec2, reach: f32, except: Option<u32>) -> Option<Ref<Player>> {
    let near = |player: &Player| player.is_alive() && at.distance(player.position.into()) < reach;
    world.iter::<Player>().find(|(_, it)| Some(it.number) != except && near(it)).map(|(id, _)| id)
}

pub fn scatter_items(world: &mut World) -> Result<()> {
    for kind in ITEMS {
        let position = free_place(world.resource_mut()?);
        world.spawn(Item { position, kind })?;
    }
    Ok(())
}

/// Whether a player has this name, in any case.
pub fn is_name_taken(world: &World, name: &str) -> bool {
    let name = name.to_lowercase();
    world.iter::<Player>().any(|(_, player)| player.name().to_lowercase() == name)
}

pub fn add_player(world: &mut World, client: ClientId, chosen_name: String) -> Result<Ref<Player>> {
    // A number brings a default name, which another player may have chosen.
    let is_free = |number: &u32| {
        player_numbered(world, *number).is_none() && !is_name_taken(world, &default_name(*number))
    };
    let player = Player {
        number: (0..).find(is_free).unwrap_or_default(),
        chosen_name,
        position: free_place(world.resource_mut()?),
        health: FULL_HEALTH,
        ammo: FULL_AMMO,
        ..Player::default()
    };
    Ok(world.spawn_with(player, Spawn::new().owner(client))?)
}

/// Runs one tick of everything that no input drives.
pub fn tick(world: &mut World) -> Result<()> {
    for player in world.iter::<Player>().map(|(id, _)| id).collect::<Vec<_>>() {
        if !world[player].is_alive() && world.time() >= world[player].respawn_at {
            respawn(world, player)?;
        }
    }
    for bullet in world.iter::<Bullet>().map(|(id, _)| id).collect::<Vec<_>>() {
        fly(world, bullet)?;
    }
    for item in world.iter::<Item>().map(|(id, _)| id).collect::<Vec<_>>() {
        let Item { position, kind } = world[item];
        let Some(finder) = player_at(world, position.into(), RADIUS + 10.0, None) else {
            continue;
        };
        match kind {
            Kind::Gem => world[finder].score += 1,
            Kind::Ammo => world[finder].ammo = FULL_AMMO,
            Kind::Health => world[finder].health = FULL_HEALTH,
        }
        world.despawn(item)?;
        let position = free_place(world.resource_mut()?);
        world.spawn(Item { position, kind })?;
    }
    Ok(())
}

fn fly(world: &mut World, bullet: Ref<Bullet>) -> Result<()> {
    let (at, shooter) = (world[bullet].flown(TICK), world[bullet].shooter);
    world[bullet].position = at.into();
    if !is_clear(at, 1.0) {
        return Ok(world.despawn(bullet)?);
    }
    let Some(victim) = player_at(world, at, RADIUS + 4.0, Some(shooter)) else { return Ok(()) };
    world.despawn(bullet)?;
    if wound(world, victim, shooter)? {
        // The shooter may have left while the bullet flew.
        world.each::<Player>(|_, player| {
            if player.number == shooter {
                player.score += KILL_SCORE;
            }
        });
    }
    Ok(())
}

fn respawn(world: &mut World, player: Ref<Player>) -> Result<()> {
    world[player].position = free_place(world.resource_mut()?);
    world[player].health = FULL_HEALTH;
    world[player].ammo = FULL_AMMO;
    Ok(world.teleport(player)?)
}
