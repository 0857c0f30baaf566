//! How far in the past a client has to draw, for the link that it has.
//!
//! A packet's *lateness* is our time when it arrived, minus the game time when it was sent. That
//! includes the unknown offset between the two clocks, which cancels: drawing at our time minus a
//! *lag* needs no estimate of the server's clock, and so has none of its errors.
//!
//! The lag is the lateness that nearly all recent packets kept within, plus two ticks. One tick is
//! to have a state on each side of the drawn time, and the other is so that a packet may be lost.
//!
//! Say that the server ticks every 30 ms, our clock is 100 s ahead of the game's, and packets take
//! 40 to 60 ms. Their lateness is 100.04 to 100.06 s, so the lag is 100.12 s. At our time 107 s,
//! the game time 6.88 s is drawn.

use std::collections::VecDeque;

use super::SLEW;
use crate::ids::Tick;
use crate::world::TickInterval;

/// How many ticks' lateness is remembered.
const MAX_ARRIVALS: usize = 64;
/// The seconds after which one is forgotten, which matters when few ticks send anything.
const MAX_ARRIVAL_AGE: f64 = 5.0;
/// One packet in this many may be later than the lag allows for.
const OUTLIER_RATIO: usize = 24;
/// The ticks of lag beyond the lateness.
const MARGIN_TICKS: f64 = 2.0;
/// Past this many seconds of difference the lag jumps, since slewing would take too long.
const JUMP: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
struct Arrival {
    at: f64,
    lateness: f64,
}

#[derive(Clone, Copy, Debug)]
struct TickTime {
    tick: Tick,
    time: f64,
}

/// When a frame was drawn, by our clock, and with what lag.
#[derive(Clone, Copy, Debug)]
pub(super) struct DrawnFrame {
    pub(super) now: f64,
    lag: f64,
}

impl DrawnFrame {
    /// The game time that it showed.
    pub(super) fn drawn(self) -> f64 {
        self.now - self.lag
    }
}

#[derive(Debug, Default)]
pub(super) struct Delay {
    /// Oldest first.
    arrivals: VecDeque<Arrival>,
    newest: Option<TickTime>,
    interval: TickInterval,
    last_frame: Option<DrawnFrame>,
}

impl Delay {
    /// The seconds between the server's ticks.
    pub(super) fn interval(&self) -> f64 {
        self.interval.seconds()
    }

    pub(super) fn set_interval(&mut self, interval: TickInterval) {
        self.interval = interval;
    }

    pub(super) fn newest_time(&self) -> Option<f64> {
        self.newest.map(|newest| newest.time)
    }

    pub(super) fn last_frame(&self) -> Option<DrawnFrame> {
        self.last_frame
    }

    /// Whether `tick` is after every tick that was observed.
    pub(super) fn is_newest(&self, tick: Tick) -> bool {
        self.newest.is_none_or(|newest| newest.tick < tick)
    }

    /// Notes that a packet of `tick`, sent at the game time `time`, arrived `at`.
    pub(super) fn observe(&mut self, tick: Tick, time: f64, at: f64) {
        // A tick of many packets counts once, or a few busy ticks would fill the window.
        if self.newest.is_some_and(|newest| newest.tick == tick) {
            return;
        }
        if self.is_newest(tick) {
            if let Some(before) = self.newest {
                self.interval.observe((time - before.time) / tick.since(before.tick) as f64);
            }
            self.newest = Some(TickTime { tick, time });
        }
        while self.arrivals.len() >= MAX_ARRIVALS
            || self.arrivals.front().is_some_and(|oldest| oldest.at + MAX_ARRIVAL_AGE < at)
        {
            self.arrivals.pop_front();
        }
        self.arrivals.push_back(Arrival { at, lateness: at - time });
    }

    /// Moves the lag towards what the link needs, and gives the game time to draw at `now`. `None`
    /// until a packet has been observed.
    pub(super) fn advance(&mut self, now: f64) -> Option<f64> {
        let wanted = self.usual_lateness()? + MARGIN_TICKS * self.interval();
        let lag = match self.last_frame {
            Some(last) if (wanted - last.lag).abs() < JUMP => {
                let most = SLEW * (now - last.now);
                last.lag + (wanted - last.lag).clamp(-most, most)
            }
            _ => wanted,
        };
        let frame = DrawnFrame { now, lag };
        self.last_frame = Some(frame);
        Some(frame.drawn())
    }

    /// The greatest lateness of recent packets, but for the outliers.
    fn usual_lateness(&self) -> Option<f64> {
        if self.arrivals.is_empty() {
            return None;
        }
        // On the stack, since this runs in every frame.
        let mut buffer = [0.0; MAX_ARRIVALS];
        let latenesses = &mut buffer[..self.arrivals.len()];
        for (lateness, arrival) in latenesses.iter_mut().zip(&self.arrivals) {
            *lateness = arrival.lateness;
        }
        let outliers = latenesses.len() / OUTLIER_RATIO;
        let (_, usual, _) = latenesses.select_nth_unstable_by(outliers, |a, b| b.total_cmp(a));
        Some(*usual)
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    const TICK: f64 = 0.03;
    /// How far our clock is ahead of the game's.
    const OFFSET: f64 = 100.0;

    /// Observes these ticks, each after the trip that `trip` gives for it.
    fn observe(delay: &mut Delay, ticks: Range<u64>, trip: impl Fn(u64) -> f64) {
        for tick in ticks {
            let time = tick as f64 * TICK;
            delay.observe(Tick(tick), time, time + OFFSET + trip(tick));
        }
    }

    /// Checks how far behind the true game time a frame at the game time `time` is drawn.
    #[track_caller]
    fn assert_behind(delay: &mut Delay, time: f64, expected: f64) {
        let behind = time - delay.advance(time + OFFSET).unwrap();
        assert!((behind - expected).abs() < 1e-6, "{behind} s behind");
    }

    #[test]
    fn nothing_is_drawn_before_a_packet() {
        assert_eq!(Delay::default().advance(1.0), None);
    }

    #[test]
    fn the_lag_is_the_slowest_trip_plus_two_ticks() {
        let mut delay = Delay::default();
        observe(&mut delay, 0..100, |tick| if tick % 2 == 0 { 0.04 } else { 0.06 });
        assert_behind(&mut delay, 7.0, 0.12);
    }

    #[test]
    fn two_late_packets_in_a_full_window_are_outliers_and_three_are_not() {
        for (late, expected) in [(2, 0.11), (3, 0.36)] {
            let mut delay = Delay::default();
            observe(&mut delay, 0..64, |tick| if tick < late { 0.3 } else { 0.05 });
            assert_behind(&mut delay, 2.0, expected);
        }
    }

    #[test]
    fn the_later_packets_of_a_tick_do_not_count() {
        let mut delay = Delay::default();
        observe(&mut delay, 0..10, |_| 0.05);
        observe(&mut delay, 9..10, |_| 0.3);
        assert_behind(&mut delay, 1.0, 0.11);
    }

    #[test]
    fn a_small_change_is_slewed_and_a_large_one_jumps() {
        for (trip, expected) in [(0.25, 0.11 + SLEW), (1.0, 1.06)] {
            let mut delay = Delay::default();
            observe(&mut delay, 0..64, |_| 0.05);
            assert_behind(&mut delay, 2.0, 0.11);
            observe(&mut delay, 64..70, |_| trip);
            assert_behind(&mut delay, 3.0, expected);
        }
    }

    #[test]
    fn old_packets_are_forgotten_even_if_few_have_come_since() {
        let mut delay = Delay::default();
        observe(&mut delay, 0..10, |_| 0.4);
        observe(&mut delay, 300..301, |_| 0.05);
        assert_behind(&mut delay, 10.0, 0.11);
    }

    #[test]
    fn a_stall_of_the_server_hardly_moves_the_interval() {
        let mut delay = Delay::default();
        observe(&mut delay, 0..10, |_| 0.05);
        delay.observe(Tick(10), 5.0, 5.05 + OFFSET);
        assert!(delay.interval() < TICK * 1.2, "{}", delay.interval());
    }
}
