//! What the seed decides: each player's route, and the first save of each server.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use fastrand::Rng;
use onrep::cluster::Cluster;
use onrep::prelude::*;

use super::Options;
use super::game::{self, Crate, Freighter};
use crate::game::Star;
use crate::generate;

pub struct Plan {
    pub servers: u32,
    /// By player, the systems that it visits. It starts in the first, and each is on another server
    /// than the one before.
    pub routes: Vec<Vec<u32>>,
}

impl Plan {
    pub fn new(options: &Options) -> Self {
        let mut plan = Self { servers: options.servers, routes: Vec::new() };
        let mut rng = Rng::with_seed(options.seed);
        for _ in 0..options.players {
            let mut route = Vec::new();
            while route.len() <= options.jumps as usize {
                let next = rng.u32(..options.systems);
                if route.last().is_none_or(|last| plan.server_of(*last) != plan.server_of(next)) {
                    route.push(next);
                }
            }
            plan.routes.push(route);
        }
        plan
    }

    pub fn server_of(&self, system: u32) -> u32 {
        game::server_of(system, self.servers)
    }
}

pub fn write_first_saves(
    options: &Options,
    plan: &Plan,
    saves: &[PathBuf],
    stop: &AtomicBool,
) -> Result<()> {
    let mut rng = Rng::with_seed(options.seed);
    for (number, save) in (1..).zip(saves) {
        ensure!(!stop.load(Ordering::Relaxed), "stopped before the servers started");
        let mut server = Server::new(&game::protocol()?, ServerConfig::default());
        // It joins only for its range of ids. It never listens, and a save holds no secret.
        server.join_cluster(Cluster::new(game::server_id(number), "no link is ever made"))?;
        let world = server.world_mut();
        for system in (0..options.systems).filter(|it| plan.server_of(*it) == number) {
            generate::add_system(world, &mut rng, system, options.objects)?;
        }
        let stars = game::stars(world);
        for (player, route) in (0..).zip(&plan.routes) {
            if let Some(star) = stars.get(&route[0]) {
                add_ship(world, &mut rng, game::client_id(player), *star, options.crates)?;
            }
        }
        server.save(save)?;
    }
    Ok(())
}

fn add_ship(
    world: &mut World,
    rng: &mut Rng,
    player: ClientId,
    home: Ref<Star>,
    crates: u32,
) -> Result<()> {
    let ship = Freighter {
        name: generate::name(rng),
        orbit: generate::orbit(rng, home.any(), 90_000),
        home,
        log: vec![world[home].system],
        hold: Vec::new(),
    };
    let group = Group::new(world[home].system.into());
    world.join_group(player, group);
    let ship = world.spawn_with(ship, Spawn::new().owner(player).group(group))?;
    let mut stacked_on = Ref::default();
    for _ in 0..crates {
        let cargo =
            Crate { good: rng.choice(generate::GOODS), tons: rng.u32(1..1000), ship, stacked_on };
        stacked_on = world.spawn_with(cargo, Spawn::new().owner(ship))?;
        world[ship].hold.push(stacked_on);
    }
    Ok(())
}
