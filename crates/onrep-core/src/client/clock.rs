//! The server's game time, as a client estimates it.
//!
//! Jitter only ever adds delay, so the quickest recent trip each way is the best guess at that
//! way's true delay, and half their difference is the offset between the clocks.

use std::collections::VecDeque;
use std::time::Duration;

use crate::wire::messages::{Ping, Pong};

/// The first pings come quickly, to settle the estimate; later ones only follow drift.
const EAGER: (u64, Duration) = (96, Duration::from_millis(30));
const PERIOD: Duration = Duration::from_millis(330);
/// Long enough to hold a quick trip each way, short enough that drift within it is small.
const WINDOW: Duration = Duration::from_secs(20);
const MAX_TRIPS: usize = 256;
/// Further behind than this many microseconds, the clock jumps.
const JUMP: i64 = 50_000;
/// Two ways that add up to less than minus this many microseconds were timed at different
/// offsets. Drift within the window explains less.
const IMPOSSIBLE: i64 = 10_000;

fn micros(time: Duration) -> i64 {
    time.as_micros().min(1 << 60) as i64
}

#[derive(Clone, Copy, Debug)]
struct Trip {
    ended: Duration,
    /// Each way's delay, plus or minus the offset.
    up: i64,
    down: i64,
}

#[derive(Debug)]
pub(crate) struct Clock {
    in_process: bool,
    /// When each ping was sent, by the low bits of its number.
    sent: Vec<Duration>,
    pings: u64,
    /// Pings come quickly up to this number.
    eager_until: u64,
    next_ping: Duration,
    trips: VecDeque<Trip>,
    /// Game time minus our time, in microseconds: as shown, and as best known.
    offset: i64,
    target: i64,
    pub(crate) round_trip: Option<Duration>,
}

impl Clock {
    pub(crate) fn new(in_process: bool) -> Self {
        let (sent, trips) = (vec![Duration::ZERO; 256], VecDeque::new());
        Self {
            in_process,
            sent,
            pings: 0,
            eager_until: EAGER.0,
            next_ping: Duration::ZERO,
            trips,
            offset: 0,
            target: 0,
            round_trip: None,
        }
    }

    /// Starts from a game time that arrived `at`, and gives the game time `now`. That is no less
    /// than `floor`, which after a resume is the better guess, since it allows for the trip.
    pub(crate) fn start(
        &mut self,
        time: Duration,
        at: Duration,
        now: Duration,
        floor: Duration,
    ) -> Duration {
        self.target = (micros(time) - micros(at)).max(micros(floor) - micros(now));
        self.offset = self.target;
        self.advance(now, Duration::ZERO).max(floor)
    }

    /// The game time `now`, which is `elapsed` after the last call.
    pub(crate) fn advance(&mut self, now: Duration, elapsed: Duration) -> Duration {
        let error = self.target - self.offset;
        let step = micros(elapsed) / if error.abs() > JUMP { 2 } else { 10 };
        self.offset +=
            if error > JUMP || self.in_process { error } else { error.clamp(-step, step) };
        Duration::from_micros((micros(now) + self.offset).max(0) as u64)
    }

    /// A ping, if one is due.
    pub(crate) fn ping(&mut self, now: Duration) -> Option<Ping> {
        if now < self.next_ping {
            return None;
        }
        let id = self.pings as u8;
        self.sent[usize::from(id)] = now;
        self.pings += 1;
        let eager = self.pings < self.eager_until && !self.in_process;
        self.next_ping = now + if eager { EAGER.1 } else { PERIOD };
        Some(Ping { id })
    }

    pub(crate) fn pong(&mut self, pong: Pong, at: Duration) {
        let Pong { id, time: replied, held } = pong;
        let sent = self.sent[usize::from(id)];
        let up = micros(replied) - micros(held) - micros(sent);
        let down = micros(at) - micros(replied);
        // One of the clocks has jumped, as when a machine sleeps.
        let stale =
            self.trips.iter().rposition(|old| (old.up + down).min(up + old.down) < -IMPOSSIBLE);
        let known = self.trips.len();
        self.trips.drain(..stale.map_or(0, |last| last + 1));
        while self.trips.len() >= MAX_TRIPS
            || self.trips.front().is_some_and(|trip| trip.ended + WINDOW < at)
        {
            self.trips.pop_front();
        }
        if self.trips.len() < known / 2 {
            (self.eager_until, self.next_ping) = (self.pings + EAGER.0, at);
        }
        self.trips.push_back(Trip { ended: at, up, down });
        let least = |way: fn(&Trip) -> i64| self.trips.iter().map(way).min().unwrap_or(0);
        let (up, down) = (least(|trip| trip.up), least(|trip| trip.down));
        self.target = if self.in_process { -down } else { (up - down) / 2 };
        let sample = at.saturating_sub(sent).saturating_sub(held);
        self.round_trip = Some(self.round_trip.map_or(sample, |smooth| (smooth * 3 + sample) / 4));
    }
}
