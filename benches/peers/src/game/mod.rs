//! `live` and `battle` on bevy_replicon, through the same steps as `onrep-bench` takes.
//!
//! Clients join over 50 ticks while the game runs. After a warm-up, some ticks are measured. The
//! game then runs on until their writes have had time to arrive, and stops, and every client has to
//! come to equal it.

pub mod link;
mod watch;

use std::time::Duration;

use anyhow::{Result, ensure};
use onrep_workloads::{
    Action, Body, Game, GameOptions, GameWorkload, JOIN_TICKS, Report, Samples, TICK,
    WARM_UP_TICKS, heap, process_cpu,
};

use self::watch::Watch;
use crate::replicon::game::RepliconGame;

/// How long the game runs on after the measured ticks.
const LATE_TICKS: usize = 30;
/// A check of every client is slow, so it is made only this often while they settle.
const CHECK_TICKS: usize = 15;
/// What is still wrong after this many checks, or ten seconds, will stay so.
const CHECKS: usize = 20;

/// bevy_replicon applies the mutations that waited for a lost message newest first, and drops the
/// older ones though it has acknowledged them. So a few replicas keep an old value, which is reported.
/// More than one in this many is taken for a fault of this harness.
const REPLICAS_PER_OUTDATED: usize = 100;
/// The key of their count in a report.
pub const OUTDATED_REPLICAS: &str = "outdated_replicas";

/// What one tick cost.
struct Cost {
    server: Duration,
    bytes: usize,
    /// For the first client.
    apply: Duration,
}

struct Table<'a> {
    options: &'a GameOptions,
    game: Game,
    peer: RepliconGame,
    tick: usize,
    /// How many reliable multicasts have been made.
    kills: u64,
    /// For each client, how many were made before it joined. It has to hear all of the others.
    kills_excused: Vec<u64>,
}

pub fn run(options: &GameOptions) -> Result<Report> {
    ensure!(
        matches!(options.workload, GameWorkload::Live | GameWorkload::Battle),
        "bevy_replicon is set up for live and battle alone; use onrep-bench"
    );
    ensure!(
        !options.predicted && options.bandwidth.unwrap_or(0) == 0 && options.threads.get() == 1,
        "bevy_replicon has no prediction or budget, and runs on one thread here; \
         drop --predicted, --bandwidth and --threads"
    );
    let mut table = Table::new(options)?;
    table.play_for(WARM_UP_TICKS)?;
    let heap_without_clients = heap::live_bytes();

    let mut report = Report::default();
    report.set("join_peak_ms", table.join()?.as_secs_f64() * 1000.0);
    table.play_for(WARM_UP_TICKS)?;
    measure(&mut table, &mut report)?;
    let heap_with_clients = heap::live_bytes();

    let outdated = table.settle();
    report.verified = outdated.is_some();
    report.set(OUTDATED_REPLICAS, outdated);
    let before_drop = heap::live_bytes();
    table.peer.drop_clients();
    let clients_own = before_drop.saturating_sub(heap::live_bytes());
    let added = heap_with_clients.saturating_sub(clients_own + heap_without_clients);
    let pairs = options.client_count() * table.game.bodies().count();
    report.heap_bytes_per_pair = Some(added as f64 / pairs as f64);
    // Freeing millions of small blocks takes seconds, and the process is about to end.
    std::mem::forget(table);
    Ok(report)
}

fn measure(table: &mut Table, report: &mut Report) -> Result<()> {
    let ticks = table.options.tick_count();
    let measured = table.tick + 1..table.tick + 1 + ticks;
    let mut watch = Watch::new(table.options, measured.clone());
    let mut times = Samples::default();
    let mut applies = Samples::default();
    let mut bytes = 0;
    for _ in 0..ticks + LATE_TICKS {
        let cost = table.play()?;
        watch.note_tick(&table.game, &mut table.peer, table.tick)?;
        if measured.contains(&table.tick) {
            times.push(cost.server);
            applies.push(cost.apply);
            bytes += cost.bytes;
        }
    }
    report.tick_ms = times.median_ms();
    report.tick_p99_ms = times.p99_ms();
    report.apply_ms = applies.median_ms();
    report.bytes_per_client_tick = Some(bytes as f64 / (ticks * table.clients()) as f64);
    report.set("ticks", ticks);
    watch.finish(table.tick, report);
    Ok(())
}

impl<'a> Table<'a> {
    fn new(options: &'a GameOptions) -> Result<Self> {
        let game = Game::new(options);
        let mut peer = RepliconGame::new();
        peer.act(&game)?;
        Ok(Self { options, game, peer, tick: 0, kills: 0, kills_excused: Vec::new() })
    }

    fn clients(&self) -> usize {
        self.kills_excused.len()
    }

    /// Plays until every client has connected. Gives the longest tick.
    fn join(&mut self) -> Result<Duration> {
        let mut longest = Duration::ZERO;
        for tick in 0..JOIN_TICKS {
            while self.clients() < self.options.client_count()
                && self.options.join_tick(self.clients()) <= tick
            {
                self.peer.connect(self.options.link(self.clients()));
                self.kills_excused.push(self.kills);
            }
            longest = longest.max(self.play()?.server);
        }
        Ok(longest)
    }

    fn play_for(&mut self, ticks: usize) -> Result<()> {
        for _ in 0..ticks {
            self.play()?;
        }
        Ok(())
    }

    /// One tick of the game.
    fn play(&mut self) -> Result<Cost> {
        self.game.step();
        self.peer.act(&self.game)?;
        for action in self.game.actions() {
            self.kills += u64::from(matches!(action, Action::Multicast { reliable: true, .. }));
        }
        for client in 0..self.clients() {
            if let Some(Body::Player(player)) = self.game.body(client) {
                self.peer.steer(client, player);
            }
        }
        Ok(self.replicate())
    }

    /// A tick of the server and a frame of each client, with the links' work left out of the times.
    fn replicate(&mut self) -> Cost {
        self.tick += 1;
        let now = TICK * self.tick as u32;
        self.peer.carry_to_server(now);
        let ((), server) = process_cpu(|| self.peer.serve());
        let bytes = self.peer.carry_to_clients(now);
        let mut cost = Cost { server, bytes, apply: Duration::ZERO };
        for client in 0..self.clients() {
            let ((), time) = process_cpu(|| self.peer.apply(client));
            if client == 0 {
                cost.apply = time;
            }
        }
        self.peer.take_from_clients(now);
        cost
    }

    /// Stops the game, and ticks until every client is right. Gives how many replicas still have an
    /// old value, or `None` if more than that is wrong.
    fn settle(&mut self) -> Option<usize> {
        let mut outdated = None;
        for _ in 0..CHECKS {
            for _ in 0..CHECK_TICKS {
                self.replicate();
            }
            outdated = (0..self.clients()).map(|client| self.count_outdated(client)).sum();
            if outdated == Some(0) {
                break;
            }
        }
        let replicas = self.clients() * self.game.bodies().count();
        outdated.filter(|count| count * REPLICAS_PER_OUTDATED <= replicas)
    }

    /// How many of a client's replicas differ from the server's. `None` unless it has every actor and
    /// no other, and every reliable call, and the server has had an input from its player.
    fn count_outdated(&mut self, client: usize) -> Option<usize> {
        let mut outdated = 0;
        for (key, body) in self.game.bodies() {
            let is_owner = self.options.owner(key) == Some(client);
            outdated += usize::from(!body.matches(&self.peer.replica(client, key)?, is_owner));
        }
        let is_complete = self.peer.replica_count(client) == self.game.bodies().count()
            && self.peer.kills_heard(client) + self.kills_excused[client] >= self.kills
            && (self.options.owner(client).is_none() || self.peer.has_input(client));
        is_complete.then_some(outdated)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn the_check_fails_for_a_step_that_the_server_never_heard_of() {
        let options = GameOptions::parse_from(["", "battle", "--clients", "2"]);
        let mut table = Table::new(&options).unwrap();
        table.join().unwrap();
        assert!(table.settle().is_some());
        table.game.step();
        assert_eq!(table.settle(), None);
    }
}
