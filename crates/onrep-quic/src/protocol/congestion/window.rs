//! How many bytes may be in flight. The window follows the queue on the path, and not loss alone.
//!
//! The *base* is the round trip with none of our packets queued. Whatever a whole round stays
//! above it is a standing queue. After each round:
//!
//! | the round had | the window |
//! | --- | --- |
//! | no queue, like the last few | grows quickly, less the bytes that were lost |
//! | a short queue, for a short time | grows as slowly as Reno's |
//! | a long or lasting queue, or loss with any queue | *drains*: is cut to what empties the queue |
//!
//! A drain is also an experiment. Say the base is 20 ms and the round trip becomes 280. If that is
//! our queue, the cut brings it back to 20. If it stays near 280, the route has changed or someone
//! else fills the queue, and holding back would only starve the player. Then 280 is the new base
//! and the cut is undone. The base falls again with the first round that is quicker.
//!
//! `docs/links.md` compares this with quinn's own controllers.

use std::any::Any;
use std::mem;
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::Controller;

use super::floor::{Change, Floor};
use super::round::{Round, Sample};
use crate::config::{FIRST_WINDOW, MAX_ACK_DELAY};

/// Two packets, since a peer acknowledges one alone only after a delay.
const MIN_WINDOW: f64 = 2400.0;
/// Loss with no queue cuts no further than this, unless the [`Floor`] is lifted.
const LOSS_FLOOR: f64 = FIRST_WINDOW as f64;
/// Shorter round trips are mostly the scheduling of threads, and say nothing about a queue.
const MIN_BASE: Duration = Duration::from_millis(10);
/// A shorter queue cannot be told from noise.
const MIN_QUEUE: Duration = Duration::from_millis(5);
/// A longer queue is drained at once. On a long path the limit is a quarter of the base.
const MAX_QUEUE: Duration = Duration::from_millis(40);
/// A short queue is drained after this many rounds.
const MAX_QUEUED_ROUNDS: u32 = 16;
/// Quick growth waits for this many rounds with no queue. Of two connections on one queue, the
/// busier sees it empty more often, and would pull further ahead each time.
const CLEAR_ROUNDS: u32 = 4;
/// A drain aims this far below the path's capacity, so that it also finds a base that is too high.
const DRAIN_TO: f64 = 0.85;
/// The rounds that a queue gets to shrink in. Our other connections on it may cut a round later.
const DRAIN_ROUNDS: u32 = 2;
/// A rate is taken to be unchanged if it keeps this share.
const SAME_RATE: f64 = 0.85;
/// With no queue, each round adds this many bytes a second. Losses take their bytes off again, so
/// a share `p` of random loss allows `QUICK_STEP / p` bytes a second, at any round trip.
const QUICK_STEP: f64 = 40_000.0;
/// The same with a queue. It is what Reno and Cubic add at a round trip of 100 ms.
const GENTLE_STEP: f64 = 6000.0;
/// On a shorter path they add half a packet a round all the same.
const MIN_STEP: f64 = 600.0;
/// No round adds or, for loss with no queue, takes off more than this share of the window.
const MAX_STEP: f64 = 0.25;

#[derive(Clone)]
pub struct Window {
    bytes: f64,
    phase: Phase,
    base: Duration,
    round: Round,
    floor: Floor,
    /// When the last cut took effect. Earlier packets tell nothing about the result.
    cut_at: Instant,
    /// More is still in flight than the last cut allows, so a probe would meet the old queue.
    is_cut_pending: bool,
    /// The most that was in flight in the last round.
    last_peak_flight: u64,
    /// Bytes acknowledged in the current batch of acknowledgements.
    batch: u64,
    /// The latest sample of the round trip.
    rtt: Duration,
    /// How many rounds in a row have had a standing queue.
    queued_rounds: u32,
    /// How many in a row have had none.
    clear_rounds: u32,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Doubles each round, until there is a queue or heavy loss, or it has this many bytes.
    SlowStart {
        until: f64,
    },
    Steady,
    Draining(Drain),
}

#[derive(Clone, Copy)]
struct Drain {
    bytes_before: f64,
    queue_before: Duration,
    rate_before: f64,
    rounds_left: u32,
}

impl Window {
    pub fn new(now: Instant) -> Self {
        Self {
            bytes: FIRST_WINDOW as f64,
            phase: Phase::SlowStart { until: f64::INFINITY },
            base: Duration::MAX,
            round: Round::new(now),
            floor: Floor::default(),
            cut_at: now,
            is_cut_pending: false,
            last_peak_flight: 0,
            batch: 0,
            rtt: Duration::ZERO,
            queued_rounds: 0,
            clear_rounds: 0,
        }
    }

    /// The window for a path that may have changed. A path that was too thin for the first window
    /// is likely to be so again. The base is kept because a long queue can pass for an outage, and
    /// must not then pass for the base. A drain finds out if the path has really become longer.
    pub fn restarted(self, now: Instant) -> Self {
        let bytes = self.bytes.min(FIRST_WINDOW as f64);
        Self { bytes, base: self.base, floor: self.floor, ..Self::new(now) }
    }

    fn on_sample(&mut self, sent: Instant, bytes: u64, sample: Sample) {
        self.batch += bytes;
        self.round.acked += bytes;
        if sent >= self.cut_at {
            self.rtt = sample.rtt;
            self.base = self.base.min(sample.elapsed.max(MIN_BASE));
            self.round.add_sample(sent, sample);
        }
    }

    fn end_batch(&mut self, now: Instant, in_flight: u64) {
        let acked = mem::take(&mut self.batch);
        self.round.peak_flight = self.round.peak_flight.max(in_flight + acked);
        if self.is_cut_pending {
            self.is_cut_pending = in_flight as f64 > self.bytes + MIN_WINDOW;
            self.cut_at = now;
            self.round = Round::new(now);
            return;
        }
        // The latest sample stops growth a round before the round's least would.
        if self.is_in_use() && self.rtt.saturating_sub(self.base) <= self.max_queue() {
            self.grow(acked as f64);
        }
        if self.round.is_over(now, self.base) {
            self.end_round(now);
            self.last_peak_flight = self.round.peak_flight;
            self.round = Round::new(now);
        }
    }

    /// A window that is not used has not been shown to be safe, so it does not grow. Half counts
    /// as use, since a game sends in bursts.
    fn is_in_use(&self) -> bool {
        2.0 * self.round.peak_flight.max(self.last_peak_flight) as f64 >= self.bytes
    }

    fn is_below_floor(&self) -> bool {
        self.floor.is_lifted() && self.bytes <= LOSS_FLOOR
    }

    fn max_queue(&self) -> Duration {
        MAX_QUEUE.max(self.base / 4)
    }

    fn grow(&mut self, acked: f64) {
        match self.phase {
            Phase::SlowStart { until } => {
                self.bytes = until.min(self.bytes + acked);
                if self.bytes >= until {
                    self.phase = Phase::Steady;
                }
            }
            Phase::Steady => {
                let is_clear = self.clear_rounds >= CLEAR_ROUNDS && !self.is_below_floor();
                let rate_step = if is_clear { QUICK_STEP } else { GENTLE_STEP };
                let step = MIN_STEP.max(rate_step * self.base.as_secs_f64());
                // A round acknowledges one window, so these shares add up to one step.
                self.bytes += acked * MAX_STEP.min(step / self.bytes);
            }
            Phase::Draining(_) => {}
        }
    }

    fn end_round(&mut self, now: Instant) {
        let queue = self.round.least.rtt.saturating_sub(self.base);
        if let Phase::Draining(drain) = self.phase {
            return self.judge_drain(drain, queue, now);
        }
        match self.floor.on_round(&self.round, now) {
            Some(Change::Lifted) => {
                self.phase = Phase::Steady;
                return self.cut(now);
            }
            Some(Change::Restored) => self.bytes = self.bytes.max(LOSS_FLOOR),
            None => {}
        }
        // Even the quickest of a few packets has met some of the jitter.
        let is_standing = queue > MIN_QUEUE.max(self.round.jitter());
        self.queued_rounds = if is_standing { self.queued_rounds + 1 } else { 0 };
        self.clear_rounds = if is_standing { 0 } else { self.clear_rounds + 1 };
        let overflows = self.queued_rounds >= 2 && self.round.lost > 0;
        let lasts = self.queued_rounds >= MAX_QUEUED_ROUNDS && self.is_in_use();
        // No cut could make us send less than this, so it would only spoil the window for later.
        let can_yield = self.round.peak_flight as f64 > MIN_WINDOW;
        if can_yield && (queue > self.max_queue() || overflows || lasts || self.round.marked) {
            return self.start_drain(now, queue);
        }

        let lost = self.round.lost as f64;
        let is_heavy_loss = lost > MAX_STEP * self.round.acked as f64 && self.bytes > LOSS_FLOOR;
        if is_standing || is_heavy_loss {
            self.phase = Phase::Steady;
        }
        let floor = if self.floor.is_lifted() { MIN_WINDOW } else { LOSS_FLOOR.min(self.bytes) };
        self.bytes = (self.bytes - lost.min(MAX_STEP * self.bytes)).max(floor);
    }

    fn start_drain(&mut self, now: Instant, queue: Duration) {
        // A router that marks packets has said that the congestion is real, so the cut stands.
        self.phase = if self.round.marked {
            Phase::Steady
        } else {
            Phase::Draining(Drain {
                bytes_before: self.bytes,
                queue_before: queue,
                rate_before: self.round.delivery_rate(now),
                rounds_left: DRAIN_ROUNDS,
            })
        };
        self.cut(now);
    }

    fn cut(&mut self, now: Instant) {
        // What the path holds with no queue, if we get no more of it than we did.
        let capacity = self.round.delivery_rate(now) * self.base.as_secs_f64();
        self.bytes = (DRAIN_TO * capacity.min(self.bytes)).max(MIN_WINDOW);
        self.cut_at = now;
        self.is_cut_pending = true;
        self.queued_rounds = 0;
        self.clear_rounds = 0;
    }

    fn judge_drain(&mut self, drain: Drain, queue: Duration, now: Instant) {
        if queue <= drain.queue_before / 2 {
            // A spike in delay looks like a very thin link, and so makes too deep a cut.
            let until = drain.bytes_before / 2.0;
            self.phase =
                if self.bytes < until { Phase::SlowStart { until } } else { Phase::Steady };
        } else if drain.rounds_left > 1 {
            self.phase = Phase::Draining(Drain { rounds_left: drain.rounds_left - 1, ..drain });
        } else if self.round.delivery_rate(now) >= SAME_RATE * drain.rate_before {
            // The cut cost nothing, so it stands. On a very thin link even two packets are a queue.
            self.base = self.round.least.elapsed;
            self.phase = Phase::Steady;
        } else {
            // The same rate takes a larger window on the longer path.
            let base = self.round.least.elapsed;
            let until = drain.bytes_before * base.div_duration_f64(self.base);
            self.base = base;
            self.bytes = drain.bytes_before;
            self.phase = Phase::SlowStart { until };
        }
    }

    fn on_loss(&mut self, sent: Instant, bytes: u64) {
        if sent >= self.cut_at {
            self.round.lost += bytes;
            self.round.marked |= bytes == 0;
        }
    }
}

impl Controller for Window {
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, rtt: &RttEstimator) {
        // Only quinn's average has the peer's delay taken off, so it is believed as far as that
        // delay can reach.
        let elapsed = now.saturating_duration_since(sent);
        let rtt = rtt.get().clamp(elapsed.saturating_sub(MAX_ACK_DELAY), elapsed);
        self.on_sample(sent, bytes, Sample { elapsed, rtt });
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, _: bool, _: Option<u64>) {
        self.end_batch(now, in_flight);
    }

    /// Persistent congestion needs nothing here: an outage gives the path a new window.
    fn on_congestion_event(&mut self, _: Instant, sent: Instant, _: bool, lost: u64) {
        self.on_loss(sent, lost);
    }

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        self.bytes as u64
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        FIRST_WINDOW
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
