//! The versions workload: what it costs a server to serve the clients of an older schema.
//!
//! Three servers play one game on the links of `live`, and take their ticks in turn. The first accepts no
//! older schema, the second accepts one that no client has, and the third has half of its clients on it.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::Parser as _;
use fastrand::Rng;
use onrep::prelude::*;
use onrep_workloads::{GameOptions, Report, WARM_UP_TICKS};

use crate::rig::{Cost, PATIENCE, Rig, conditions, summarise};

mod released {
    #[derive(onrep::Actor, Default)]
    pub struct Unit {
        #[rep]
        pub hp: u8,
        #[rep(quantise = 0.01)]
        pub pos: [f32; 3],
        #[rep]
        pub name: String,
        #[rep]
        pub stamina: u8,
    }
}

/// Since the release, one field has been renamed, widened and moved, one added and one removed.
#[derive(Actor, Default)]
struct Unit {
    #[rep(quantise = 0.01)]
    pos: [f32; 3],
    #[rep]
    name: String,
    #[rep(alias = "hp")]
    health: u16,
    #[rep]
    shield: u16,
}

#[derive(Clone, clap::Args)]
pub struct Versions {
    /// Number of clients (default: 100)
    #[arg(long, value_name = "N")]
    clients: Option<NonZeroUsize>,
    /// Number of actors, of which a tenth move
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=500_000))]
    actors: u32,
    /// Ticks to measure after the warm-up (default: 300)
    #[arg(long, value_name = "N")]
    ticks: Option<NonZeroUsize>,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

struct Game {
    rig: Rig,
    units: Vec<Ref<Unit>>,
    rng: Rng,
}

impl Game {
    /// Every second client is built with `alternate`.
    fn new(server: &Protocol, alternate: &Protocol, options: &GameOptions) -> Result<Self> {
        let mut rig = Rig::with_config(server.clone(), ServerConfig::default());
        let world = rig.server.world_mut();
        let unit = |key| Unit { name: format!("unit {key}"), ..Unit::default() };
        let units = (0..options.actor_count()).map(|key| world.spawn(unit(key)));
        let units = units.collect::<Result<_, _>>()?;
        let mut game = Self { rig, units, rng: Rng::with_seed(options.seed) };
        for client in 0..options.client_count() {
            let protocol = [server, alternate][client % 2];
            game.rig.connect_as(protocol, conditions(options.link(client)));
            game.play()?;
        }
        let mut ticks = 0;
        while ticks < WARM_UP_TICKS || !game.rig.clients.iter().all(Client::is_synced) {
            ensure!(ticks < PATIENCE, "a client never finished joining");
            game.play()?;
            ticks += 1;
        }
        Ok(game)
    }

    fn play(&mut self) -> Result<Cost> {
        self.rig.tick(|world| {
            for unit in self.units.iter().step_by(10) {
                let unit = &mut world[*unit];
                unit.pos[0] += self.rng.f32() * 0.2;
                unit.pos[2] += self.rng.f32() * 0.2;
                if self.rng.u8(..10) == 0 {
                    (unit.health, unit.shield) = (self.rng.u16(..300), self.rng.u16(..100));
                }
            }
        })
    }

    /// Stops the game. Gives whether every client comes to hold it, each in its own schema.
    fn settle(&mut self) -> Result<bool> {
        let world = self.rig.server.world();
        let truth: Vec<_> =
            self.units.iter().map(|it| (it.any(), world[*it].pos, world[*it].health)).collect();
        let is_right = |world: &World| {
            truth.iter().all(|(unit, pos, health)| {
                let is_near = |held: [f32; 3]| (0..3).all(|at| (held[at] - pos[at]).abs() < 0.01);
                match (world.cast::<Unit>(*unit), world.cast::<released::Unit>(*unit)) {
                    (Some(new), _) => is_near(world[new].pos) && world[new].health == *health,
                    (_, Some(old)) => {
                        is_near(world[old].pos) && u16::from(world[old].hp) == (*health).min(255)
                    }
                    _ => false,
                }
            })
        };
        self.rig.settle(15, |clients| clients.iter().all(|client| is_right(client.world())))
    }
}

pub fn run(versions: &Versions) -> Result<Report> {
    let mut options = GameOptions::parse_from(["onrep-bench", "live"]);
    (options.clients, options.ticks) = (versions.clients, versions.ticks);
    options.actors = Some(versions.actors);

    let released = Protocol::builder("game").version(1).actor::<released::Unit>().build()?;
    let current = || Protocol::builder("game").version(2).actor::<Unit>();
    let (alone, accepting) =
        (current().build()?, current().accept(released.export_schema()).build()?);
    let mut games = [
        Game::new(&alone, &alone, &options)?,
        Game::new(&accepting, &accepting, &options)?,
        Game::new(&accepting, &released, &options)?,
    ];
    let mut costs = <[Vec<Cost>; 3]>::default();
    for _ in 0..options.tick_count() {
        for (game, costs) in games.iter_mut().zip(&mut costs) {
            costs.push(game.play()?);
        }
    }

    let [mut report, unused, mixed] = costs.map(|costs| {
        let mut report = Report::default();
        summarise(&costs, options.client_count(), &mut report);
        report
    });
    let ratio = |of: Option<f64>, to: Option<f64>| of.zip(to).map(|(of, to)| of / to);
    report.set("accepting_times_tick", ratio(unused.tick_ms, report.tick_ms));
    report.set("mixed_times_tick", ratio(mixed.tick_ms, report.tick_ms));
    report
        .set("mixed_times_bytes", ratio(mixed.bytes_per_client_tick, report.bytes_per_client_tick));
    report.verified = true;
    for game in &mut games {
        report.verified &= game.settle()?;
    }
    Ok(report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_of_both_schemas_come_to_hold_the_servers_world() {
        let (clients, ticks) = (NonZeroUsize::new(4), NonZeroUsize::new(20));
        let report = run(&Versions { clients, actors: 100, ticks, json: false }).unwrap();
        assert!(report.verified, "{report}");
    }
}
