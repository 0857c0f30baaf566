//! The thread that tells the sidecar what the game wants known.
//!
//! Nothing is queued: each pass sends what differs from what was last accepted. So an outage of any
//! length costs no memory, and a duty that keeps failing holds up no other.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use super::config::AgonesConfig;
use super::shared::{RETRY, Shared};
use super::sidecar::{Outcome, Sidecar};

/// The sidecar puts [`PREFIX`] before each key that it is given.
const FINGERPRINTS: &str = "onrep-fingerprints";
const PREFIX: &str = "agones.dev/sdk-";
/// The pause between passes.
const PASS: Duration = Duration::from_millis(50);
/// How often the fingerprints are worked out again, which signs two certificates.
const FINGERPRINT_PERIOD: Duration = Duration::from_secs(1);
/// How often a Ready that is under way is looked at.
const READY_PERIOD: Duration = Duration::from_millis(200);
/// How long a Ready that the sidecar accepted may take to show, before it is sent again.
const READY_PATIENCE: Duration = Duration::from_secs(3);

/// When one kind of report was last tried, and how long to leave it.
#[derive(Default)]
struct Duty {
    rest: Option<(Instant, Duration)>,
    is_failing: bool,
}

impl Duty {
    fn is_due(&self) -> bool {
        self.rest.is_none_or(|(since, length)| since.elapsed() >= length)
    }

    /// Logs only the first of a run of failures.
    fn finish(&mut self, outcome: Outcome, period: Duration, failure: &str) {
        if let Err(error) = &outcome
            && !self.is_failing
        {
            tracing::warn!(%error, "{failure}; trying again");
        }
        self.is_failing = outcome.is_err();
        self.rest = Some((Instant::now(), if self.is_failing { RETRY } else { period }));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Readiness {
    Unsent,
    SentAt(Instant),
    Done,
}

pub(super) struct Reporter {
    sidecar: Sidecar,
    config: AgonesConfig,
    shared: Arc<Shared>,
    /// What the sidecar last accepted.
    fingerprints: Option<String>,
    players: Option<usize>,
    readiness: Readiness,
}

impl Reporter {
    pub(super) fn new(sidecar: Sidecar, config: AgonesConfig, shared: Arc<Shared>) -> Self {
        let readiness = Readiness::Unsent;
        Self { sidecar, config, shared, fingerprints: None, players: None, readiness }
    }

    /// Sends on `has_shut_down` once the sidecar has accepted the shutdown.
    pub(super) fn run(mut self, has_shut_down: &Sender<()>) {
        type Report = fn(&mut Reporter) -> Outcome;
        let no_count = "cannot report the player count, whose counter the Fleet has to declare";
        let reports: [(Report, Duration, &str); 4] = [
            (Self::report_health, self.config.health_period, "cannot report health to Agones"),
            (Self::report_fingerprints, FINGERPRINT_PERIOD, "cannot publish the fingerprints"),
            (Self::report_players, RETRY, no_count),
            (Self::report_ready, READY_PERIOD, "cannot tell Agones that the server is ready"),
        ];
        let mut duties = reports.map(|_| Duty::default());
        while !self.is_ending() {
            if self.shared.is_new_watch.swap(false, SeqCst) {
                self.fingerprints = None;
                self.players = None;
            }
            for ((report, period, failure), duty) in reports.iter().zip(&mut duties) {
                if duty.is_due() && !self.is_ending() {
                    duty.finish(report(&mut self), *period, failure);
                }
            }
            thread::park_timeout(PASS);
        }
        while !self.shared.is_dropped.load(SeqCst) {
            let Err(error) = self.sidecar.post("/shutdown") else {
                has_shut_down.send(()).ok();
                return;
            };
            *self.shared.shutdown_failure.lock() = Some(error);
            thread::park_timeout(PASS);
        }
    }

    fn is_ending(&self) -> bool {
        self.shared.is_dropped.load(SeqCst) || self.shared.is_shutting_down.load(SeqCst)
    }

    fn report_health(&mut self) -> Outcome {
        if self.shared.has_ticked.swap(false, SeqCst) {
            self.sidecar.post("/health")?;
        }
        Ok(())
    }

    fn report_fingerprints(&mut self) -> Outcome {
        let Some(identity) = &self.config.identity else { return Ok(()) };
        let fingerprints = identity.fingerprints().to_string();
        if self.fingerprints.as_ref() != Some(&fingerprints) {
            self.sidecar.annotate(FINGERPRINTS, &fingerprints)?;
            self.fingerprints = Some(fingerprints);
        }
        Ok(())
    }

    fn report_players(&mut self) -> Outcome {
        let Some(name) = &self.config.player_counter else { return Ok(()) };
        let players = self.shared.players.load(SeqCst);
        if self.players != Some(players) {
            self.sidecar.set_counter(name, players)?;
            self.players = Some(players);
        }
        Ok(())
    }

    /// The sidecar accepts a change before it stores it, so only the GameServer shows what holds.
    fn report_ready(&mut self) -> Outcome {
        let is_waiting = match self.readiness {
            Readiness::Unsent => !self.shared.is_ready.load(SeqCst),
            Readiness::SentAt(sent) => sent.elapsed() < READY_PATIENCE,
            Readiness::Done => true,
        };
        if is_waiting {
            return Ok(());
        }
        let game_server = self.sidecar.game_server()?;
        // Ready would hand an allocated server to a second match, so it is never sent to one.
        if !game_server.is_starting() {
            self.readiness = Readiness::Done;
            return Ok(());
        }
        let published = game_server.annotations.get(&format!("{PREFIX}{FINGERPRINTS}"));
        let is_published = published.is_some() && published == self.fingerprints.as_ref();
        if is_published || self.config.identity.is_none() {
            self.sidecar.post("/ready")?;
            self.readiness = Readiness::SentAt(Instant::now());
        }
        Ok(())
    }
}
