//! The bevy workload: what the plug-in adds to a server's tick.
//!
//! Two servers play `live` and take their ticks in turn, one on the plain library and one in a Bevy app. The app's
//! tick is its whole frame, with Bevy's schedules and each moved `Transform`, less the game's own system.

mod app;
mod idle;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::Parser as _;
use onrep::link::{self, Connection};
use onrep::{Client, ClientConfig, Protocol, Ref, Server, ServerConfig};
use onrep_bevy::bevy_ecs::{self, component::Component};
use onrep_bevy::prelude::Actor;
use onrep_meter::Meter;
use onrep_workloads::{
    self as workloads, Action, Body, Game, GameOptions, POSITION_STEP, Report, TICK, WARM_UP_TICKS,
    process_cpu,
};

use self::app::InApp;
use crate::rig::{Cost, PATIENCE, conditions, play, serve, summarise};
use crate::staged::Carrier;

const GAME: &str = "game";

#[derive(Clone, clap::Args)]
pub struct Bevy {
    /// Number of clients (default: 100)
    #[arg(long, value_name = "N")]
    clients: Option<NonZeroUsize>,
    /// Number of actors, of which a tenth move
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=500_000))]
    actors: u32,
    /// Number of entities in the part that measures idle ones
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..=2_000_000))]
    idle: u32,
    /// Ticks to measure after the warm-up (default: 300)
    #[arg(long, value_name = "N")]
    ticks: Option<NonZeroUsize>,
    /// Seed of the world, its writes and the links (default: that of live)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

/// The actor of `live`, which both servers and all clients use.
#[derive(Actor, Component, Default)]
struct Walker {
    #[rep(position, quantise = POSITION_STEP)]
    pos: [f32; 3],
    #[rep(angle = 10)]
    yaw: f32,
    #[rep]
    health: u16,
    #[rep]
    team: u8,
    #[rep]
    name: String,
}

impl Walker {
    fn new(plain: &workloads::Actor) -> Self {
        let workloads::Actor { pos, yaw, health, team, name } = plain.clone();
        Self { pos, yaw, health, team, name }
    }

    fn write(&mut self, plain: &workloads::Actor) {
        self.pos = plain.pos;
        self.yaw = plain.yaw;
        self.health = plain.health;
    }

    fn to_plain(&self) -> workloads::Actor {
        let Self { pos, yaw, health, team, .. } = *self;
        workloads::Actor { pos, yaw, health, team, name: self.name.clone() }
    }
}

/// One tick's writes, by the actors' keys.
type Writes = Arc<[(usize, workloads::Actor)]>;

/// A way to run the server.
trait Host {
    fn add_connection(&mut self, connection: Box<dyn Connection>);
    /// Gives the CPU time of the tick, without that of making the writes.
    fn tick(&mut self, now: Duration, writes: &Writes) -> Result<Duration>;
}

struct Plain {
    server: Server,
    walkers: Vec<Ref<Walker>>,
}

impl Plain {
    fn new(protocol: &Protocol, walkers: impl Iterator<Item = Walker>) -> Result<Self> {
        let mut server = Server::new(protocol, ServerConfig::default());
        let walkers = walkers.map(|it| server.world_mut().spawn(it)).collect::<Result<_, _>>()?;
        Ok(Self { server, walkers })
    }
}

impl Host for Plain {
    fn add_connection(&mut self, connection: Box<dyn Connection>) {
        self.server.add_connection(connection);
    }

    fn tick(&mut self, now: Duration, writes: &Writes) -> Result<Duration> {
        let (result, receiving) = process_cpu(|| serve(&mut self.server, now));
        for (key, plain) in writes.iter() {
            self.server.world_mut()[self.walkers[*key]].write(plain);
        }
        let ((), sending) = process_cpu(|| self.server.send(now));
        result.map(|()| receiving + sending)
    }
}

/// A server and its clients, who run on the plain library.
struct Table {
    host: Box<dyn Host>,
    clients: Vec<Client>,
    carriers: Vec<Carrier>,
    meter: Meter,
    now: Duration,
}

impl Table {
    fn new(host: impl Host + 'static) -> Self {
        let (clients, carriers, meter, now) = Default::default();
        Self { host: Box::new(host), clients, carriers, meter, now }
    }

    fn connect(&mut self, protocol: &Protocol, options: &GameOptions) {
        let id = self.clients.len();
        let (ours, theirs, _) = link::simulated(conditions(options.link(id)));
        let (carrier, staged) = Carrier::new(ours);
        self.carriers.push(carrier);
        self.host.add_connection(Box::new(self.meter.wrap(staged)));
        self.clients.push(Client::new(
            protocol,
            theirs,
            ClientConfig::default().token(id.to_string()),
        ));
    }

    fn tick(&mut self, writes: &Writes) -> Result<Cost> {
        self.now += TICK;
        let sent_before = self.meter.sent();
        let mut scratch = Vec::new();
        for carrier in &mut self.carriers {
            carrier.bring(self.now, &mut scratch);
        }
        let cpu = self.host.tick(self.now, writes)?;
        for carrier in &mut self.carriers {
            carrier.take_away(self.now);
        }
        for client in &mut self.clients {
            play(client, self.now)?;
            client.send(self.now);
        }
        Ok(Cost { cpu, bytes: self.meter.sent().since(sent_before).bytes(), ..Cost::default() })
    }

    fn has_synced(&self) -> bool {
        self.clients.iter().all(Client::is_synced)
    }

    /// Stops the game. Gives whether every client comes to hold it.
    fn settle(&mut self, game: &Game) -> Result<bool> {
        let is_true = |replica: workloads::Actor| {
            let truth = workloads::Actor::index_of(&replica.name).and_then(|key| walker(game, key));
            truth.is_some_and(|truth| truth.matches(&replica, true))
        };
        let count = game.bodies().count();
        let is_right = |client: &Client| {
            let world = client.world();
            world.len() == count && world.iter::<Walker>().all(|(_, it)| is_true(it.to_plain()))
        };
        for _ in 0..PATIENCE {
            if self.clients.iter().all(is_right) {
                return Ok(true);
            }
            self.tick(&Writes::default())?;
        }
        Ok(false)
    }
}

fn walker(game: &Game, key: usize) -> Option<&workloads::Actor> {
    match game.body(key)? {
        Body::Walker(walker) => Some(walker),
        _ => None,
    }
}

/// Steps the game, and gives each table's cost for that tick.
fn play_both(game: &mut Game, [plain, app]: &mut [Table; 2]) -> Result<[Cost; 2]> {
    game.step();
    let written = game.actions().iter().filter_map(|action| match *action {
        Action::Write(key) => Some((key, walker(game, key)?.clone())),
        _ => None,
    });
    let writes = written.collect();
    Ok([plain.tick(&writes)?, app.tick(&writes)?])
}

pub fn run(bevy: &Bevy) -> Result<Report> {
    let mut options = GameOptions::parse_from(["onrep-bench", "live"]);
    options.clients = bevy.clients;
    options.ticks = bevy.ticks;
    options.actors = Some(bevy.actors);
    options.seed = bevy.seed.unwrap_or(options.seed);

    let mut game = Game::new(&options);
    let protocol = Protocol::builder(GAME).actor::<Walker>().build()?;
    let walkers = || (0..).map_while(|key| walker(&game, key)).map(Walker::new);
    let mut tables =
        [Table::new(Plain::new(&protocol, walkers())?), Table::new(InApp::new(walkers()))];
    let mut ticks = 0;
    for client in 0..options.client_count() {
        while ticks < options.join_tick(client) {
            play_both(&mut game, &mut tables)?;
            ticks += 1;
        }
        for table in &mut tables {
            table.connect(&protocol, &options);
        }
    }
    while !tables.iter().all(Table::has_synced) {
        ensure!(ticks < PATIENCE, "a client never finished joining");
        play_both(&mut game, &mut tables)?;
        ticks += 1;
    }
    for _ in 0..WARM_UP_TICKS {
        play_both(&mut game, &mut tables)?;
    }

    let costs = (0..options.tick_count()).map(|_| play_both(&mut game, &mut tables));
    let costs = costs.collect::<Result<Vec<_>>>()?;
    let [plain, app] = [0, 1].map(|table| {
        let costs: Vec<_> = costs.iter().map(|both| both[table]).collect();
        let mut report = Report::default();
        summarise(&costs, options.client_count(), &mut report);
        report
    });
    let Report { tick_ms, tick_p99_ms, bytes_per_client_tick, .. } = app;
    let mut report = Report { tick_ms, tick_p99_ms, bytes_per_client_tick, ..Report::default() };
    let (tick, plain_tick) = tick_ms.zip(plain.tick_ms).context("no tick was measured")?;
    report.set("plain_tick_ms", plain_tick);
    report.set("plain_bytes_per_client_tick", plain.bytes_per_client_tick);
    report.set("times_plain_tick", tick / plain_tick);
    report.verified = true;
    for mut table in tables {
        report.verified &= table.settle(&game)?;
    }
    idle::measure(bevy.idle as usize, options.tick_count(), &mut report);
    Ok(report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_app_sends_what_the_plain_server_does() {
        let clients = NonZeroUsize::new(4);
        let ticks = NonZeroUsize::new(20);
        let options = Bevy { clients, actors: 100, idle: 10, ticks, seed: None, json: false };
        let report = run(&options).unwrap();
        assert!(report.verified, "{report}");
        assert_eq!(report.bytes_per_client_tick, report.number("plain_bytes_per_client_tick"));
    }
}
