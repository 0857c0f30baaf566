//! The recent values of every number, in one ring that all clients share.
//!
//! A changed number is sent as its low bits, and the client takes the nearest value that has them.
//! The server knows only that the client holds *some* version from its base on, so it must send
//! enough bits to be right from each. The history says how many that is.
//!
//! # Example
//!
//! | tick | 10 | 11 | 12 | 13 |
//! | --- | --- | --- | --- | --- |
//! | value | 100 | 140 | 101 | 103 |
//!
//! At tick 13, a client whose base is 12 holds 101, which is 2 away, and 4 bits do. One whose base
//! is 10 may hold 100, 140 or 101. The furthest is 37 away, so it needs 8 bits, though its base is
//! only 3 from the new value.
//!
//! Each change adds an entry that points to the number's entry before, so finding the distance
//! walks back one entry for each change since the base. A value that has left the ring is never
//! guessed at: the number is then sent whole.

use std::collections::VecDeque;
use std::time::Duration;

use super::table::Stamp;
use crate::ids::Tick;
use crate::prefetch::{AHEAD, prefetch, prefetch_at};
use crate::schema::Cell;
use crate::wire::number::distance;

/// The ring grows until it covers this long, which is a round trip on any playable link.
const WANTED_TIME: Duration = Duration::from_millis(800);
/// That is taken to be within this many ticks, whatever their rate.
const MIN_TICKS: usize = 24;
const MAX_TICKS: usize = 512;
const FIRST_LEN: usize = 1 << 10;
/// 16 MiB.
const MAX_LEN: usize = 1 << 20;
/// A walk goes back over at least this many changes. Beyond the wanted time, low bits save little.
const MIN_STEPS: usize = 64;
/// The spread that has a number sent whole.
const UNKNOWN: u64 = u64::MAX;
/// A value that stood for longer is noted as this old, which is older than any base.
const MAX_AGE: u64 = 1 << 31;

/// A value that a number once had, and its stamp then. Walks wait on memory, so it takes 16 bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Past {
    value: u64,
    /// The low bits of the stamp's tick.
    tick: u32,
    /// How far the stamp's link is below this entry's own. It saturates, at more than any ring holds.
    links_back: u32,
}

impl Past {
    /// Its stamp, given the one that leads to it.
    #[inline(always)]
    fn stamp(&self, later: Stamp) -> Stamp {
        Stamp {
            tick: later.tick.latest_with(self.tick),
            link: later.link.saturating_sub(self.links_back.into()),
        }
    }
}

#[derive(Debug)]
pub(super) struct History {
    /// Its length is a power of two.
    ring: Vec<Past>,
    /// The link of the next entry. Links count up from one, and never repeat.
    next: u64,
    /// The oldest link that is still in the ring.
    oldest: u64,
    /// The game time of each tick within [`WANTED_TIME`], oldest first.
    tick_times: VecDeque<Duration>,
    /// Each tick within [`WANTED_TIME`] that added entries, with its first link, oldest first. The
    /// ring grows rather than drop those entries.
    first_links: VecDeque<(Tick, u64)>,
    /// The last tick of `first_links`. It is kept apart since every changed number checks it.
    last_tick: Tick,
}

impl Default for History {
    fn default() -> Self {
        Self {
            ring: vec![Past::default(); FIRST_LEN],
            next: 1,
            oldest: 1,
            tick_times: VecDeque::new(),
            first_links: VecDeque::new(),
            last_tick: Tick::ZERO,
        }
    }
}

impl History {
    /// Notes that a tick begins at this game time.
    pub(super) fn begin_tick(&mut self, time: Duration) {
        while self.tick_times.len() >= MAX_TICKS
            || self.tick_times.front().is_some_and(|then| *then + WANTED_TIME <= time)
        {
            self.tick_times.pop_front();
        }
        self.tick_times.push_back(time);
    }

    /// How many ticks make up [`WANTED_TIME`].
    #[inline]
    fn wanted_ticks(&self) -> usize {
        self.tick_times.len().max(MIN_TICKS)
    }

    /// Where the entry with this link is: the link modulo the ring's length.
    #[inline]
    fn position(&self, link: u64) -> usize {
        link as usize & (self.ring.len() - 1)
    }

    /// Notes that the number with this stamp held `value` until `tick`, and links the stamp to that.
    #[inline]
    pub(super) fn record(&mut self, stamp: &mut Stamp, value: u64, tick: Tick) {
        if stamp.is_as_placed() {
            return;
        }
        if tick != self.last_tick {
            self.note_first_link(tick);
        }
        if self.next - self.oldest == self.ring.len() as u64 {
            self.make_room();
        }
        let position = self.position(self.next);
        self.ring[position] = Past {
            value,
            tick: (tick - tick.since(stamp.tick).min(MAX_AGE)).low_bits(),
            links_back: u32::try_from(self.next - stamp.link).unwrap_or(u32::MAX),
        };
        stamp.link = self.next;
        self.next += 1;
    }

    #[cold]
    fn note_first_link(&mut self, tick: Tick) {
        let wanted = self.wanted_ticks() as u64;
        while self.first_links.front().is_some_and(|(then, _)| tick.since(*then) >= wanted) {
            self.first_links.pop_front();
        }
        self.first_links.push_back((tick, self.next));
        self.last_tick = tick;
    }

    #[inline]
    fn make_room(&mut self) {
        let is_wanted = self.first_links.front().is_some_and(|(_, link)| self.oldest >= *link);
        if is_wanted && self.ring.len() < MAX_LEN {
            // Doubling adds one bit to a position. A copy puts each entry at both places that its
            // link could now mean, so no stamp has to change.
            self.ring.extend_from_within(..);
        } else {
            self.oldest += 1;
        }
    }

    /// Starts loading the value before this stamp's. The stamp need not be a number's.
    #[inline(always)]
    pub(super) fn prefetch(&self, stamp: Stamp) {
        prefetch(&self.ring[self.position(stamp.link)]);
    }

    /// The value and the stamp that a number had at `tick`, given those of a later tick. `None` if
    /// that is no longer known, or if a client may not know it.
    #[inline]
    pub(super) fn as_of(
        &self,
        tick: Tick,
        mut value: u64,
        mut stamp: Stamp,
    ) -> Option<(u64, Stamp)> {
        while stamp.tick > tick {
            if stamp.link < self.oldest {
                return None;
            }
            let past = self.entry(stamp.link);
            (value, stamp) = (past.value, past.stamp(stamp));
        }
        (!stamp.is_as_placed()).then_some((value, stamp))
    }

    /// The [distances](distance) from `value` to all that the number has had since `base`, ORed.
    #[inline]
    pub(super) fn spread(&self, cell: Cell, value: u64, stamp: Stamp, base: Tick) -> u64 {
        if stamp.tick <= base {
            return 0;
        }
        // The walk compares only the low bits of ticks.
        if stamp.tick.since(base) >= MAX_AGE {
            return UNKNOWN;
        }
        let mut spread = 0;
        let mut link = stamp.link as i64;
        for _ in 0..self.wanted_ticks().max(MIN_STEPS) {
            if link < self.oldest as i64 {
                break;
            }
            let past = self.entry(link as u64);
            spread |= distance(cell, value, past.value);
            if past.tick.wrapping_sub(base.low_bits()) as i32 <= 0 {
                return spread;
            }
            link -= i64::from(past.links_back);
        }
        UNKNOWN
    }

    /// An entry that is in the ring.
    #[inline(always)]
    fn entry(&self, link: u64) -> &Past {
        // Actors are encoded in the order in which they were diffed, so later entries are next. Only
        // some of them walk back this far, so each of an actor's numbers prefetches another line.
        let position = self.position(link);
        prefetch_at(&self.ring, position + AHEAD * (2 + position % 4));
        &self.ring[position]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{Kind, Node, Number};

    /// One `u32`, and its stamp.
    struct Counter {
        value: u64,
        stamp: Stamp,
    }

    impl Counter {
        fn new(value: u64, tick: u64) -> Self {
            Self { value, stamp: Stamp { tick: Tick(tick), link: 0 } }
        }

        fn set(&mut self, history: &mut History, value: u64, tick: u64) {
            history.record(&mut self.stamp, self.value, Tick(tick));
            self.value = value;
            self.stamp.tick = Tick(tick);
        }

        fn spread(&self, history: &History, base: u64) -> u64 {
            let Kind::Number(cell) = Node::number(Number::Unsigned, 4).kind else { unreachable!() };
            history.spread(cell, self.value, self.stamp, Tick(base))
        }
    }

    #[test]
    fn spread_covers_every_value_since_the_base() {
        let mut history = History::default();
        let mut number = Counter::new(100, 10);
        for (value, tick) in [(140, 11), (101, 12), (103, 13)] {
            number.set(&mut history, value, tick);
        }
        assert_eq!(number.spread(&history, 13), 0);
        assert_eq!(number.spread(&history, 12), 2);
        // A negative difference counts as one less, since two's complement reaches one further.
        assert_eq!(number.spread(&history, 10), 2 | 36 | 3);
    }

    #[test]
    fn a_number_is_known_as_of_each_tick_since_its_first() {
        let mut history = History::default();
        let mut number = Counter::new(100, 10);
        number.set(&mut history, 140, 12);
        number.set(&mut history, 101, 13);
        let as_of = |tick| history.as_of(Tick(tick), number.value, number.stamp).map(|it| it.0);
        assert_eq!(
            [9, 10, 11, 12, 13].map(as_of),
            [None, Some(100), Some(100), Some(140), Some(101)]
        );
    }

    #[test]
    fn a_value_is_found_however_long_it_stood() {
        for rest in [5, MAX_AGE, 1 << 32, (1 << 32) + 1, 1 << 40] {
            let mut history = History::default();
            let mut number = Counter::new(7, 9);
            number.set(&mut history, 100, 10);
            let now = 10 + rest;
            number.set(&mut history, 104, now);
            assert_eq!(number.spread(&history, now - 3), 4, "{rest}");
            let held = history.as_of(Tick(now - 3), number.value, number.stamp);
            assert_eq!(held.map(|it| it.0), Some(100), "{rest}");
        }
    }

    #[test]
    fn base_before_the_first_value_is_unknown() {
        let mut history = History::default();
        let mut number = Counter::new(100, 10);
        number.set(&mut history, 101, 11);
        assert_eq!(number.spread(&history, 9), UNKNOWN);
    }

    #[test]
    fn placed_value_is_never_a_base() {
        let mut history = History::default();
        let mut number = Counter::new(100, 0);
        number.set(&mut history, 101, 5);
        assert_eq!(number.spread(&history, 4), UNKNOWN);
    }

    #[test]
    fn ring_grows_to_keep_recent_values() {
        let mut history = History::default();
        let mut numbers: Vec<_> = (0..3000).map(|value| Counter::new(value, 1)).collect();
        for tick in 2..6 {
            for number in &mut numbers {
                number.set(&mut history, number.value + 1, tick);
            }
        }
        assert!(numbers.iter().all(|number| number.spread(&history, 1) == 1 | 2 | 3 | 4));
    }

    #[test]
    fn ring_covers_a_slow_round_trip_at_any_tick_rate() {
        for hertz in [30, 128, 240] {
            let mut history = History::default();
            let mut numbers: Vec<_> = (0..100).map(|value| Counter::new(value, 1)).collect();
            let last = 3 * hertz;
            for tick in 2..=last {
                history.begin_tick(Duration::from_secs(tick) / hertz as u32);
                for number in &mut numbers {
                    number.set(&mut history, number.value + 1, tick);
                }
            }
            let base = last - hertz * 3 / 4;
            assert!(numbers.iter().all(|it| it.spread(&history, base) != UNKNOWN), "{hertz} Hz");
        }
    }

    #[test]
    fn value_that_left_the_ring_is_unknown() {
        let mut history = History::default();
        let mut slow = Counter::new(7, 1);
        slow.set(&mut history, 8, 2);
        let mut busy = Counter::new(0, 2);
        for tick in 3..3 + FIRST_LEN as u64 {
            busy.set(&mut history, tick, tick);
        }
        assert_eq!(history.ring.len(), FIRST_LEN);
        assert_eq!(slow.spread(&history, 1), UNKNOWN);
        assert_eq!(slow.spread(&history, 2), 0);
    }
}
