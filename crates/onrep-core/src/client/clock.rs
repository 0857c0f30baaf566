//! The server's steady clock, as a client estimates it. This file calls it the game time, which it is
//! until the game sets a time scale. `world/time.rs` applies that.
//!
//! The *offset* is the game time minus our time. A ping and its pong time each way of a trip, but
//! across the two clocks: `up` is that way's delay plus the offset, and `down` is that way's delay
//! minus it. Jitter only ever adds delay, so the quickest recent trip each way is the best guess at
//! that way's true delay, and half their difference is the offset.
//!
//! Say that the game time is 5,000 ms ahead of ours, and each way takes at least 40 ms:
//!
//! | trip | delays | `up` | `down` |
//! | --- | --- | --- | --- |
//! | first | 40 and 70 ms | 5,040 | -4,930 |
//! | second | 55 and 40 ms | 5,055 | -4,960 |
//!
//! The first alone gives 4,985 ms and the second 5,007, but the least of each column gives 5,000.
//!
//! The time that the game is shown moves towards the estimate, and never runs backwards.

use std::collections::VecDeque;
use std::time::Duration;

use super::connection::Peer;
use crate::wire::messages::{Ping, Pong};

/// The first pings come quickly, to settle the estimate. Later ones only follow drift.
const QUICK_PINGS: u64 = 96;
const QUICK_PERIOD: Duration = Duration::from_millis(30);
const PERIOD: Duration = Duration::from_millis(330);
/// Long enough to hold a quick trip each way, short enough that drift within it is small.
const MAX_TRIP_AGE: Duration = Duration::from_secs(20);
/// Bounds memory when a server sends pongs that nobody asked for.
const MAX_TRIPS: usize = 256;
/// An error of up to this is slewed away too gently for a player to notice.
const SMALL_ERROR: Micros = 50_000;
/// Two ways that add up to less than minus this were timed at different offsets. Drift within
/// [`MAX_TRIP_AGE`] explains less.
const MAX_DRIFT: Micros = 10_000;

/// A time, or a difference of either sign.
type Micros = i64;

/// Capped, so that a sum of a few cannot overflow, whatever a server sends.
fn micros(time: Duration) -> Micros {
    time.as_micros().min(1 << 60) as Micros
}

#[derive(Clone, Copy, Debug)]
struct Trip {
    ended: Duration,
    up: Micros,
    down: Micros,
}

impl Trip {
    /// Whether one of the clocks must have jumped between two trips. One way of each makes a round
    /// trip, in which the offset cancels, and that cannot take less than no time.
    fn contradicts(self, other: Self) -> bool {
        (self.up + other.down).min(other.up + self.down) < -MAX_DRIFT
    }
}

#[derive(Debug)]
pub(super) struct Clock {
    peer: Peer,
    /// When each ping was sent, by its id.
    sent_at: Vec<Duration>,
    pings_sent: u64,
    /// Pings come quickly until this many have been sent.
    quick_until: u64,
    next_ping: Duration,
    /// The pong of a ping from before this time may span a jump of our clock.
    trusted_since: Duration,
    /// Oldest first.
    trips: VecDeque<Trip>,
    /// The offset as best known, and as the game is shown it.
    estimated_offset: Micros,
    shown_offset: Micros,
    round_trip: Option<Duration>,
}

impl Clock {
    pub(super) fn new(peer: Peer) -> Self {
        Self {
            peer,
            sent_at: vec![Duration::ZERO; 1 << u8::BITS],
            pings_sent: 0,
            quick_until: QUICK_PINGS,
            next_ping: Duration::ZERO,
            trusted_since: Duration::ZERO,
            trips: VecDeque::new(),
            estimated_offset: 0,
            shown_offset: 0,
            round_trip: None,
        }
    }

    /// Smoothed, and without the time that pings waited for the server's tick.
    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.round_trip
    }

    /// Starts from a game time that arrived `at`, and gives the game time `now`. That is no less
    /// than `floor`, which after a resume is the better guess, since it allows for the trip.
    pub(super) fn start(
        &mut self,
        time: Duration,
        at: Duration,
        now: Duration,
        floor: Duration,
    ) -> Duration {
        let by_server = micros(time) - micros(at);
        let by_floor = micros(floor) - micros(now);
        self.estimated_offset = by_server.max(by_floor);
        self.shown_offset = self.estimated_offset;
        self.shown_time(now).max(floor)
    }

    /// Takes it that `doubted` of our time up to `now` did not pass for the server, until a new
    /// trip says otherwise.
    pub(super) fn doubt(&mut self, now: Duration, doubted: Duration) {
        // A server in this process has the same clock.
        if doubted.is_zero() || self.peer == Peer::InProcess {
            return;
        }
        self.estimated_offset -= micros(doubted);
        self.shown_offset -= micros(doubted);
        self.trips.clear();
        self.trusted_since = now;
        self.quick_until = self.pings_sent + QUICK_PINGS;
    }

    /// The game time `now`, which is `elapsed` after the last call.
    pub(super) fn advance(&mut self, now: Duration, elapsed: Duration) -> Duration {
        self.shown_offset += self.correction(micros(elapsed));
        self.shown_time(now)
    }

    /// How far to move the shown offset towards the estimate, over `elapsed`.
    fn correction(&self, elapsed: Micros) -> Micros {
        let behind = self.estimated_offset - self.shown_offset;
        if behind > SMALL_ERROR || self.peer == Peer::InProcess {
            // It may jump forwards, and an estimate in the same process has no noise to hide.
            behind
        } else if behind < -SMALL_ERROR {
            // It may not jump back, so it runs at half speed.
            behind.max(-elapsed / 2)
        } else {
            behind.clamp(-elapsed / 10, elapsed / 10)
        }
    }

    fn shown_time(&self, now: Duration) -> Duration {
        Duration::from_micros((micros(now) + self.shown_offset).max(0) as u64)
    }

    /// A ping, if one is due.
    pub(super) fn ping(&mut self, now: Duration) -> Option<Ping> {
        if now < self.next_ping {
            return None;
        }
        let id = self.pings_sent as u8;
        self.sent_at[usize::from(id)] = now;
        self.pings_sent += 1;
        let is_settling = self.pings_sent < self.quick_until && self.peer == Peer::Remote;
        self.next_ping = now + if is_settling { QUICK_PERIOD } else { PERIOD };
        Some(Ping { id })
    }

    /// Takes a pong that arrived `at`.
    pub(super) fn pong(&mut self, pong: Pong, at: Duration) {
        let sent = self.sent_at[usize::from(pong.id)];
        if sent < self.trusted_since {
            return;
        }
        let ping_arrived = micros(pong.time) - micros(pong.held);
        self.add_trip(Trip {
            ended: at,
            up: ping_arrived - micros(sent),
            down: micros(at) - micros(pong.time),
        });
        self.estimated_offset = self.offset_by_quickest_trips();

        let measured = at.saturating_sub(sent).saturating_sub(pong.held);
        let smoothed = self.round_trip.map_or(measured, |before| (before * 3 + measured) / 4);
        self.round_trip = Some(smoothed);
    }

    /// Adds a trip, and forgets those that no longer tell the offset.
    fn add_trip(&mut self, trip: Trip) {
        let known = self.trips.len();
        if let Some(last_wrong) = self.trips.iter().rposition(|old| old.contradicts(trip)) {
            self.trips.drain(..=last_wrong);
        }
        while self.trips.len() >= MAX_TRIPS
            || self.trips.front().is_some_and(|oldest| oldest.ended + MAX_TRIP_AGE < trip.ended)
        {
            self.trips.pop_front();
        }
        // After a jump or a blackout the estimate has to settle again.
        if self.trips.len() < known / 2 {
            self.quick_until = self.pings_sent + QUICK_PINGS;
            self.next_ping = trip.ended;
        }
        self.trips.push_back(trip);
    }

    fn offset_by_quickest_trips(&self) -> Micros {
        let up = self.trips.iter().map(|trip| trip.up).min().unwrap_or(0);
        let down = self.trips.iter().map(|trip| trip.down).min().unwrap_or(0);
        match self.peer {
            Peer::Remote => (up - down) / 2,
            // A ping waits for the server's next tick, but a pong is read in the frame that sent it.
            Peer::InProcess => -down,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    /// A clock, and the truth that it estimates. All numbers are milliseconds.
    struct Scene {
        clock: Clock,
        now: u64,
        offset: u64,
    }

    impl Scene {
        /// The game time is 5,000 ms ahead of ours, and the clock starts out right.
        fn new() -> Self {
            let mut clock = Clock::new(Peer::Remote);
            clock.start(ms(5000), ms(0), ms(0), ms(0));
            Self { clock, now: 0, offset: 5000 }
        }

        /// Runs a frame, and gives how far the shown time is ahead of the true one.
        fn frame(&mut self, elapsed: u64) -> i64 {
            self.now += elapsed;
            let shown = self.clock.advance(ms(self.now), ms(elapsed));
            shown.as_millis() as i64 - (self.now + self.offset) as i64
        }

        /// Pings once it is due, and takes the pong after these delays.
        fn trip(&mut self, up: u64, held: u64, down: u64) {
            let id = loop {
                match self.clock.ping(ms(self.now)) {
                    Some(ping) => break ping.id,
                    None => self.frame(10),
                };
            };
            let time = ms(self.now + up + held + self.offset);
            self.frame(up + held + down);
            self.clock.pong(Pong { id, time, held: ms(held) }, ms(self.now));
        }

        fn estimate(&self) -> i64 {
            self.clock.estimated_offset / 1000
        }
    }

    #[test]
    fn the_quickest_trip_each_way_gives_the_offset() {
        let mut scene = Scene::new();
        scene.trip(40, 0, 70);
        assert_eq!(scene.estimate(), 4985);
        scene.trip(55, 0, 40);
        assert_eq!(scene.estimate(), 5000);
    }

    #[test]
    fn the_wait_for_the_servers_tick_is_no_part_of_the_trip() {
        let mut scene = Scene::new();
        scene.trip(40, 33, 40);
        assert_eq!(scene.estimate(), 5000);
        assert_eq!(scene.clock.round_trip(), Some(ms(80)));
    }

    #[test]
    fn a_small_error_is_slewed_and_a_large_lag_is_jumped() {
        for (gained, error_after_frame) in [(40, -30), (400, 0)] {
            let mut scene = Scene::new();
            scene.offset += gained;
            scene.trip(40, 0, 40);
            assert_eq!(scene.frame(100), error_after_frame);
        }
    }

    #[test]
    fn a_lead_is_lost_by_running_slow() {
        let mut scene = Scene::new();
        scene.offset -= 400;
        scene.trip(40, 0, 40);
        assert_eq!(scene.frame(100), 350);
    }

    #[test]
    fn trips_from_before_a_change_of_offset_are_forgotten() {
        for offset in [4000, 6000] {
            let mut scene = Scene::new();
            for _ in 0..10 {
                scene.trip(40, 0, 40);
            }
            scene.offset = offset;
            scene.trip(40, 0, 40);
            assert_eq!(scene.estimate(), offset as i64);
        }
    }

    #[test]
    fn pings_slow_down_once_the_estimate_has_settled() {
        let mut clock = Clock::new(Peer::Remote);
        let mut pings_in = |millis: std::ops::Range<u64>| {
            millis.filter(|now| clock.ping(ms(*now)).is_some()).count()
        };
        assert_eq!(pings_in(0..3000), 96);
        assert_eq!(pings_in(3000..6000), 9);
    }
}
