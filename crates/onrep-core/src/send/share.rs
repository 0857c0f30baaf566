//! How often each actor goes on a full link.
//!
//! An actor's *period* is its client's *threshold* over its urgency, and at least one tick. So
//! shares are in proportion to urgency. The threshold that just fills the link is the *load*, which
//! is the sum of the urgencies of all that has something to send, over the records that fit in a
//! tick. An actor cannot go more often than every tick, so none counts for more than the threshold.
//!
//! What a budget has saved is spent over two periods. A new threshold shows in the traffic only a
//! period later, so spending it at once would swing the link between idle and overfull.
//!
//! `rounding.rs` turns a period into a whole number of ticks.
//!
//! # Example
//!
//! Ten actors of urgency 1 and sixty of 1/2 change in every tick, and 20 records fit. The load is 40
//! and the threshold 2. The ten go every 2 ticks and the sixty every 4, which is 20 records a tick.

use std::hint::select_unpredictable;

use super::calendar::MAX_DELAY;
use super::rounding::{MAX_PERIOD, Rounding};
use crate::ids::Tick;

/// With room for fewer records, no pair is booked. So few would leave ticks idle by chance, and a
/// backlog, which never does, costs little at that size.
const MIN_RECORDS_TO_BOOK: f32 = 32.0;
/// A link with no room at all still has a threshold.
const MIN_RECORDS: f32 = 1.0;
/// The length of [`Share::booked`].
const RING: usize = MAX_DELAY + 1;

/// The share of a link that is planned for. The rest takes up chance, and works off a backlog.
const PLANNED: f32 = 31.0 / 32.0;

/// The ticks until a change goes: zero for at once, or [`Delay::LONG`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Delay(pub(super) u8);

impl Delay {
    pub(super) const NONE: Self = Self(0);
    /// Its turn comes in the backlog.
    pub(super) const LONG: Self = Self(u8::MAX);
}

/// The pairs that are booked for one tick.
#[derive(Clone, Copy, Debug, Default)]
struct Booked {
    load: f32,
    count: u32,
}

/// How one client's link is shared.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct Share {
    /// Zero while the link has room.
    threshold: f32,
    /// A change with a longer period goes in the backlog.
    longest_period: f32,
    /// The load of the changes that this tick has sent at once.
    direct_load: f32,
    /// By the low bits of the tick at which they are due.
    booked: [Booked; RING],
    /// The last tick's whole load, the part of that in the backlog, and the bits of its mean update.
    load: f32,
    backlog_load: f32,
    record_bits: f32,
    /// The bits that the last tick's records were charged, and that over what they took in packets.
    /// A budget gets the difference back, so it can be planned for.
    charged_bits: f32,
    overestimate: f32,
    /// About the mean period of the booked pairs, less one.
    mean_delay: f32,
}

/// What a tick did with a client's updates.
#[derive(Default)]
pub(super) struct Outcome {
    /// The load of the backlog and its length, before any of it was sent.
    pub(super) backlog_load: f32,
    pub(super) backlog_len: usize,
    /// The sum of the urgencies that are left in it.
    pub(super) load_left: f32,
    /// The records that the pass over changed actors sent.
    pub(super) direct_records: usize,
    /// All the updates that were sent, and their bits.
    pub(super) records: usize,
    pub(super) bits: i64,
    /// The bits of those and of the spawns.
    pub(super) all_bits: i64,
    pub(super) has_room_left: bool,
}

impl Share {
    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.threshold > 0.0
    }

    /// About how long a change of this urgency is booked for.
    #[inline]
    pub(super) fn ticks_until_turn(&self, urgency: f32) -> u32 {
        ((self.threshold / urgency) as u32).min(MAX_DELAY as u32)
    }

    /// How many pairs are booked, counting any that have ended since.
    pub(super) fn booked_count(&self) -> usize {
        self.booked.iter().map(|booked| booked.count as usize).sum()
    }

    /// The ticks from `tick` until the last booked pair is due, or zero with none.
    pub(super) fn longest_booking(&self, tick: Tick) -> u32 {
        let is_due = |delay: &u64| self.booked[(tick + *delay).0 as usize % RING].count > 0;
        (1..=MAX_DELAY as u64).rfind(is_due).unwrap_or(0) as u32
    }

    /// Sets a full link's threshold for a tick in which updates have `bits`, of which earlier ticks
    /// saved `saved_bits`. Gives the backlog's part.
    pub(super) fn begin_tick(&mut self, bits: i64, saved_bits: i64) -> i64 {
        let saved = saved_bits.min(bits) as f32;
        let earned = (bits as f32 - saved) * self.overestimate.max(1.0);
        let planned = earned * PLANNED + saved / (2.0 * (self.mean_delay + 1.0));
        let planned = planned.min(bits as f32 * PLANNED);
        let records = (planned / self.record_bits).max(MIN_RECORDS);
        self.threshold = (self.load / records).clamp(f32::MIN_POSITIVE, f32::MAX);
        self.longest_period = if records >= MIN_RECORDS_TO_BOOK { MAX_PERIOD } else { 1.0 };
        (bits as f32 * (self.backlog_load / self.load).min(1.0)) as i64
    }

    /// False if a change is so urgent that it goes in every tick.
    #[inline(always)]
    pub(super) fn may_delay(&self, urgency: f32) -> bool {
        urgency < self.threshold
    }

    /// When a change goes.
    #[inline(always)]
    pub(super) fn delay(&self, urgency: f32, rounding: Rounding) -> Delay {
        let period = self.threshold / urgency;
        let short = Delay(rounding.delay(period));
        select_unpredictable(period <= self.longest_period, short, Delay::LONG)
    }

    /// Counts the load of a change that goes at once.
    #[inline(always)]
    pub(super) fn note_direct(&mut self, urgency: f32) {
        self.direct_load += urgency.min(self.threshold);
    }

    /// Counts the load of a pair that is booked, until it is due.
    #[inline(always)]
    pub(super) fn note_booked(&mut self, urgency: f32, due: Tick) {
        let booked = &mut self.booked[due.0 as usize % RING];
        booked.load += urgency;
        booked.count += 1;
    }

    /// Notes the bytes of a tick's packets, after [`end_tick`](Self::end_tick).
    #[inline]
    pub(super) fn note_packed(&mut self, bytes: usize) {
        if self.is_full() {
            self.overestimate = self.charged_bits / (bytes * 8) as f32;
        }
    }

    /// Measures the load for the next tick.
    pub(super) fn end_tick(&mut self, outcome: &Outcome, tick: Tick) {
        let others = if self.is_full() {
            std::mem::take(&mut self.direct_load)
                + self.booked.iter().map(|it| it.load).sum::<f32>()
        } else {
            // Their urgencies were never worked out, so they are taken to be like the backlog's.
            outcome.backlog_load / outcome.backlog_len.max(1) as f32 * outcome.direct_records as f32
        };
        self.booked[tick.0 as usize % RING] = Booked::default();
        self.load = (others + outcome.backlog_load).clamp(f32::MIN_POSITIVE, f32::MAX);
        self.backlog_load = outcome.load_left;
        let delay = self.booked_count() as f32 / outcome.records.max(1) as f32;
        self.mean_delay += (delay.min(MAX_DELAY as f32) - self.mean_delay) / 4.0;
        if outcome.records > 0 {
            self.record_bits = outcome.bits as f32 / outcome.records as f32;
        }
        self.record_bits = self.record_bits.max(8.0);
        self.charged_bits = outcome.all_bits as f32;

        // A link that is only just full keeps its threshold, or it would send in the order of the
        // actors every other tick.
        if outcome.load_left > 0.0 {
            self.threshold = self.threshold.max(f32::MIN_POSITIVE);
        } else if outcome.has_room_left && self.booked_count() == 0 {
            self.threshold = 0.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays actors that change in every tick on a link of `room` records, with no backlog. Gives
    /// how often each was sent in the last 1,000 ticks.
    fn sends(urgencies: &[f32], room: i64) -> Vec<u32> {
        let mut share = Share { threshold: 1.0, load: 1.0, record_bits: 50.0, ..Share::default() };
        let mut due = vec![None; urgencies.len()];
        let mut sends = vec![0; urgencies.len()];
        for tick in (1..1200).map(Tick) {
            share.begin_tick((room as f32 * 50.0 / PLANNED) as i64, 0);
            for (actor, urgency) in urgencies.iter().enumerate() {
                let rounding = Rounding::new(actor.into(), tick);
                let at = *due[actor].get_or_insert_with(|| {
                    let delay = share.delay(*urgency, rounding);
                    if delay == Delay::NONE || delay == Delay::LONG {
                        share.note_direct(*urgency);
                        return tick;
                    }
                    share.note_booked(*urgency, tick + u64::from(delay.0));
                    tick + u64::from(delay.0)
                });
                if at == tick {
                    due[actor] = None;
                    sends[actor] += u32::from(tick >= Tick(200));
                }
            }
            let outcome = Outcome { records: 1, bits: 50, ..Outcome::default() };
            share.end_tick(&outcome, tick);
        }
        sends
    }

    fn assert_near(sends: &[u32], expected: u32) {
        let is_near = |sends: &u32| sends.abs_diff(expected) <= expected / 20;
        assert!(sends.iter().all(is_near), "{sends:?} against {expected}");
    }

    #[test]
    fn shares_fill_the_link_in_proportion_to_urgency() {
        let sends = sends(&[[1.0; 50], [0.3; 50], [0.2; 50]].concat(), 40);
        assert_near(&sends[..50], 533);
        assert_near(&sends[50..100], 160);
        assert_near(&sends[100..], 107);
    }

    #[test]
    fn what_the_most_urgent_cannot_use_goes_to_the_rest() {
        let sends = sends(&[&[1000.0; 20][..], &[1.0; 80]].concat(), 40);
        assert_near(&sends[..20], 1000);
        assert_near(&sends[20..], 250);
    }
}
