//! The run itself: the servers start, the players fly, servers are killed among them, and all stop.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::fleet::Fleet;
use super::journal::{Journal, Kill};
use super::plan::Plan;
use super::player::Player;
use super::{Options, game};
use crate::progress;

/// The players' frame, which bounds the error of each time that they measure.
const FRAME: Duration = Duration::from_millis(4);
/// A run in which nothing happens for this long has failed. It is well over the longest `--downtime`.
const PATIENCE: Duration = Duration::from_secs(90);

struct Traffic<'a> {
    options: &'a Options,
    plan: &'a Plan,
    stop: &'a AtomicBool,
    fleet: Fleet,
    players: Vec<Player<'a>>,
    journal: Journal,
    rng: Rng,
    start: Instant,
}

/// When it returns, no server is running.
pub fn run(
    options: &Options,
    plan: &Plan,
    saves: &[PathBuf],
    stop: &AtomicBool,
) -> Result<Journal> {
    let protocol = game::protocol()?;
    let mut traffic = Traffic {
        options,
        plan,
        stop,
        fleet: Fleet::new(options, saves)?,
        players: Vec::new(),
        journal: Journal::default(),
        rng: Rng::with_seed(options.seed),
        start: Instant::now(),
    };
    let started = traffic.run_until(|it| Ok(it.fleet.is_listening()))?;
    ensure!(started, "the servers did not start in {PATIENCE:?}; lower --systems or --objects");

    for (number, route) in (0..).zip(&plan.routes) {
        traffic.players.push(Player::new(number, route, &protocol, traffic.rng.fork()));
    }
    // A run that stalls is still audited, since the saves say where its ships are.
    if !traffic.fly()? {
        traffic.journal.stall = Some(traffic.describe_stall());
    }

    traffic.players.clear();
    traffic.fleet.stop();
    let stopped = traffic.run_until(|it| Ok(it.fleet.has_stopped()))?;
    ensure!(stopped, "the servers did not save in {PATIENCE:?}; try a --folder on another disk");
    Ok(traffic.journal)
}

impl Traffic<'_> {
    /// False if it stalled.
    fn fly(&mut self) -> Result<bool> {
        let mut progress = progress::of("flying");
        let has_landed = self.run_until(|it| {
            progress(it.journal.landings.len() as f32 / it.options.total_jumps() as f32);
            it.kill_if_due()?;
            let is_done = it.players.iter().all(Player::is_done);
            Ok(is_done && !it.has_kills_left() && it.fleet.is_listening())
        })?;
        if !has_landed {
            return Ok(false);
        }
        // A restarted server may still hold parcels whose receipts it had not saved.
        self.fleet.drain();
        self.run_until(|it| Ok(it.journal.drained_servers == it.options.servers))
    }

    /// False if it stalled.
    fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> Result<bool>) -> Result<bool> {
        let steps = |journal: &Journal| journal.landings.len() + journal.kills.len();
        let mut last_step_at = Instant::now();
        while last_step_at.elapsed() < PATIENCE {
            let steps_before = steps(&self.journal);
            let outcome = self.frame();
            // Ctrl-C reaches the servers too, and their ends are then no news.
            ensure!(!self.stop.load(Ordering::Relaxed), "stopped before the audit");
            outcome?;
            if is_done(self)? {
                return Ok(true);
            }
            if steps(&self.journal) > steps_before {
                last_step_at = Instant::now();
            }
            std::thread::sleep(FRAME);
        }
        Ok(false)
    }

    fn frame(&mut self) -> Result<()> {
        self.journal.note(self.fleet.update()?);
        for (player, route) in self.players.iter_mut().zip(&self.plan.routes) {
            let home = self.fleet.address(self.plan.server_of(route[0]));
            player.frame(self.start.elapsed(), home, &mut self.journal)?;
        }
        Ok(())
    }

    fn has_kills_left(&self) -> bool {
        self.journal.kills.len() < self.options.kills as usize
    }

    /// Kills are spread evenly over the departures, and each waits for the last one's restart.
    fn kill_if_due(&mut self) -> Result<()> {
        let next = self.journal.kills.len() as u64 + 1;
        let due = (self.options.total_jumps() * next).div_ceil(u64::from(self.options.kills) + 1);
        let is_due = self.has_kills_left() && self.journal.departures.len() as u64 >= due;
        if !is_due || !self.fleet.is_listening() {
            return Ok(());
        }
        // Both ends of each move under way, so that the victim is a sender or a receiver.
        let mut ends = Vec::new();
        for (player, jump) in self.journal.jumps_under_way() {
            let leg = &self.plan.routes[player as usize][jump as usize - 1..][..2];
            ends.extend(leg.iter().map(|system| self.plan.server_of(*system)));
        }
        let server = match self.rng.choice(&ends) {
            Some(server) => *server,
            None => self.rng.u32(1..=self.options.servers),
        };
        self.journal.note(self.fleet.kill(server, Duration::from_millis(self.options.downtime))?);
        let moves_under_way = ends.iter().filter(|end| **end == server).count();
        self.journal.kills.push(Kill { server, moves_under_way });
        Ok(())
    }

    fn describe_stall(&self) -> String {
        let stuck = self.players.iter().enumerate().find(|(_, player)| !player.is_done());
        let Some((number, player)) = stuck else {
            return format!("a server did not restart or deliver its parcels in {PATIENCE:?}");
        };
        let failure = player.last_failure.as_ref().map_or("none".into(), ToString::to_string);
        format!("player {number} got no further in {PATIENCE:?}; its last failure: {failure}")
    }
}
