//! State packets that are on their way to one client.
//!
//! Packets are *resolved* in the order in which they were sent, each as arrived or as lost. Calling
//! one lost is always safe: its actors are just sent again. `pair.rs` shows what a loss then does.
//!
//! # Example
//!
//! Packets 1, 2 and 3 leave at 0, 33 and 66 ms, and the round trip is a steady 100 ms.
//!
//! | time | event | result |
//! | --- | --- | --- |
//! | 100 ms | 1 is acknowledged. | 1 has arrived. |
//! | 166 ms | 3 is acknowledged, and 2 is not. | 2 was overtaken and is a round trip old, so it is lost. 3 has arrived. |
//!
//! If nothing had followed 2, only a timeout could tell: a round trip, plus four times its
//! variation, plus two ticks. Each timeout in a row doubles the next, so a dead link is not flooded.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use crate::ids::{Slot, Tick};
use crate::prefetch::prefetch;
use crate::wire::packet::SHORT_REACH;

/// No more are sent while this many are unresolved.
const MAX_PACKETS: usize = 1 << 14;
/// The ticks whose send time is kept, so that a late acknowledgement still measures the link.
const MAX_TIMED: usize = 512;
/// The timeout before the round trip is known.
const FIRST_TIMEOUT: Duration = Duration::from_millis(500);
/// Backing off stops here, unless the round trip itself is longer.
const MAX_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_DOUBLINGS: u32 = 8;
/// Allows for coarse timers, on a link whose round trip is nearly zero.
const GRANULARITY: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug)]
struct Packet {
    tick: Tick,
    sent_at: Duration,
    record_count: u32,
    is_acked: bool,
}

/// When one tick's packets left.
#[derive(Clone, Copy, Debug)]
struct SendTime {
    first_seq: u64,
    tick: Tick,
    at: Duration,
}

#[derive(Debug, Default)]
pub(super) struct Flight {
    /// The unresolved packets, and the sequence number of the first.
    packets: VecDeque<Packet>,
    first_seq: u64,
    /// The slots of their records, packet after packet.
    slots: VecDeque<Slot>,
    send_times: VecDeque<SendTime>,
    /// One past the newest packet that is known to have arrived, and that packet's tick.
    heard_seq: u64,
    heard_tick: Tick,
    /// Smoothed, as is its variation.
    pub(super) round_trip: Option<Duration>,
    variation: Duration,
    /// Timeouts since the last acknowledgement.
    timeouts: u32,
    pub(super) arrived: u64,
    pub(super) lost: u64,
}

impl Flight {
    /// For a client that has been told this sequence number and tick.
    pub(super) fn new(seq: u64, tick: Tick) -> Self {
        Self { first_seq: seq, heard_seq: seq, heard_tick: tick, ..Self::default() }
    }

    #[inline]
    pub(super) fn next_seq(&self) -> u64 {
        self.first_seq + self.packets.len() as u64
    }

    #[inline]
    pub(super) fn room_in_packets(&self) -> usize {
        MAX_PACKETS.saturating_sub(self.packets.len())
    }

    /// The slot of each record that is on its way.
    #[inline]
    pub(super) fn slots(&self) -> &VecDeque<Slot> {
        &self.slots
    }

    /// Whether the client can tell the next packet's counters from their low bits.
    #[inline]
    pub(super) fn allows_short_header(&self, tick: Tick) -> bool {
        self.next_seq() - self.heard_seq < SHORT_REACH && tick.since(self.heard_tick) < SHORT_REACH
    }

    /// The last tick with no unresolved packet, before any is sent at `tick`.
    #[inline]
    pub(super) fn resolved(&self, tick: Tick) -> Tick {
        self.packets.front().map_or(tick, |packet| packet.tick) - 1
    }

    /// Starts loading the ends of its queues, which each tick reads and writes.
    #[inline]
    pub(super) fn prefetch(&self) {
        self.packets.front().into_iter().chain(self.packets.back()).for_each(prefetch);
        self.send_times.front().into_iter().chain(self.send_times.back()).for_each(prefetch);
        self.slots.back().into_iter().for_each(prefetch);
    }

    /// Notes a packet that has a record for each of these slots.
    #[inline]
    pub(super) fn push(&mut self, tick: Tick, sent_at: Duration, slots: &[Slot]) {
        if self.send_times.back().is_none_or(|last| last.tick != tick) {
            if self.send_times.len() == MAX_TIMED {
                self.send_times.pop_front();
            }
            self.send_times.push_back(SendTime { first_seq: self.next_seq(), tick, at: sent_at });
        }
        self.slots.extend(slots);
        let record_count = slots.len() as u32;
        self.packets.push_back(Packet { tick, sent_at, record_count, is_acked: false });
    }

    /// Takes in runs of sequence numbers, newest first, that came `at` this time. False if they
    /// name a packet that was never sent.
    pub(super) fn acknowledge(&mut self, runs: &[Range<u64>], at: Duration) -> bool {
        let Some(end) = runs.first().map(|run| run.end) else { return true };
        if end > self.next_seq() {
            return false;
        }
        for run in runs {
            // The part of a run that is already resolved clamps to nothing.
            let start = run.start.saturating_sub(self.first_seq) as usize;
            let end = run.end.saturating_sub(self.first_seq) as usize;
            for packet in self.packets.range_mut(start..end) {
                packet.is_acked = true;
            }
        }
        if end > self.heard_seq {
            self.heard_seq = end;
            self.timeouts = 0;
            if let Some(sent) = self.send_time_of(end - 1) {
                self.heard_tick = sent.tick;
                self.measure(at.saturating_sub(sent.at));
            }
        }
        true
    }

    /// When a packet left, if that is still known. Earlier times are dropped.
    fn send_time_of(&mut self, seq: u64) -> Option<SendTime> {
        while self.send_times.get(1).is_some_and(|next| next.first_seq <= seq) {
            self.send_times.pop_front();
        }
        self.send_times.front().copied().filter(|time| time.first_seq <= seq)
    }

    /// A round trip that few are longer than.
    pub(super) fn slowest_round_trip(&self) -> Option<Duration> {
        Some(self.round_trip? + self.variation * 4)
    }

    /// Smooths as TCP does, by an eighth and a quarter.
    fn measure(&mut self, sample: Duration) {
        let smoothed = self.round_trip.unwrap_or(sample);
        self.variation = (self.variation * 3 + smoothed.abs_diff(sample)) / 4;
        self.round_trip = Some((smoothed * 7 + sample) / 8);
    }

    /// Resolves what can be, calling `lost` with the tick and slot of each lost record.
    /// `interval` is the time between ticks.
    #[inline]
    pub(super) fn resolve(
        &mut self,
        now: Duration,
        interval: Duration,
        mut lost: impl FnMut(Tick, Slot),
    ) {
        let mut has_timed_out = false;
        while let Some(&packet) = self.packets.front() {
            let records = ..packet.record_count as usize;
            if packet.is_acked {
                self.arrived += 1;
            } else {
                let is_overtaken = self.first_seq < self.heard_seq;
                if now.saturating_sub(packet.sent_at) < self.patience(is_overtaken, interval) {
                    break;
                }
                has_timed_out |= !is_overtaken;
                self.lost += 1;
                for &slot in self.slots.range(records) {
                    lost(packet.tick, slot);
                }
            }
            self.slots.drain(records);
            self.packets.pop_front();
            self.first_seq += 1;
        }
        if has_timed_out && self.timeouts < MAX_DOUBLINGS {
            self.timeouts += 1;
        }
    }

    /// How long after it left a packet with no acknowledgement counts as lost.
    fn patience(&self, is_overtaken: bool, interval: Duration) -> Duration {
        let backoff = 1 << self.timeouts;
        let Some(round_trip) = self.round_trip else {
            return (FIRST_TIMEOUT * backoff).min(MAX_TIMEOUT);
        };
        if is_overtaken {
            // Only jitter could still bring it.
            return round_trip + self.variation * 2;
        }
        // The acknowledgement also waits for the client's frame, and then for our tick.
        let timeout = round_trip + self.variation * 4 + interval * 2 + GRANULARITY;
        (timeout * backoff).min(MAX_TIMEOUT.max(timeout))
    }

    /// Gives back memory, if far fewer records than there is room for have lately been in flight.
    pub(super) fn trim(&mut self, peak: usize) {
        if self.slots.capacity() > 4 * peak + 1024 {
            self.slots.shrink_to(2 * peak);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_millis(33);

    fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    /// Packets 1 to `count`, one a tick, each with the slot of its own number.
    fn flight_of(count: u32) -> Flight {
        let mut flight = Flight::new(1, Tick::ZERO);
        for number in 1..=count {
            flight.push(Tick(number.into()), INTERVAL * (number - 1), &[Slot(number)]);
        }
        flight
    }

    fn acknowledge(flight: &mut Flight, seq: u64, at: Duration) -> bool {
        flight.acknowledge(std::slice::from_ref(&(seq..seq + 1)), at)
    }

    fn lost_slots(flight: &mut Flight, now: Duration) -> Vec<Slot> {
        let mut lost = Vec::new();
        flight.resolve(now, INTERVAL, |_, slot| lost.push(slot));
        lost
    }

    #[test]
    fn overtaken_packet_is_lost_after_a_round_trip() {
        let mut flight = flight_of(3);
        acknowledge(&mut flight, 1, ms(100));
        assert_eq!(lost_slots(&mut flight, ms(100)), []);
        assert_eq!(flight.resolved(Tick(4)), Tick(1));
        acknowledge(&mut flight, 3, ms(166));
        assert_eq!(lost_slots(&mut flight, ms(166)), [Slot(2)]);
        assert_eq!(flight.resolved(Tick(6)), Tick(5));
        assert_eq!((flight.arrived, flight.lost), (2, 1));
    }

    #[test]
    fn last_packet_is_lost_by_timeout_and_the_next_timeout_doubles() {
        let mut flight = flight_of(2);
        acknowledge(&mut flight, 1, ms(100));
        let timeout = ms(100) + INTERVAL * 2 + GRANULARITY;
        assert_eq!(lost_slots(&mut flight, INTERVAL + timeout - ms(1)), []);
        assert_eq!(lost_slots(&mut flight, INTERVAL + timeout), [Slot(2)]);

        flight.push(Tick(9), ms(300), &[Slot(2)]);
        assert_eq!(lost_slots(&mut flight, ms(300) + timeout * 2 - ms(1)), []);
        assert_eq!(lost_slots(&mut flight, ms(300) + timeout * 2), [Slot(2)]);
    }

    #[test]
    fn acknowledgement_after_a_timeout_still_measures_the_link() {
        let mut flight = flight_of(1);
        assert_eq!(lost_slots(&mut flight, FIRST_TIMEOUT), [Slot(1)]);
        acknowledge(&mut flight, 1, ms(900));
        assert_eq!(flight.round_trip, Some(ms(900)));
    }

    #[test]
    fn acknowledgement_of_an_unsent_packet_is_refused() {
        assert!(!acknowledge(&mut flight_of(3), 4, ms(100)));
    }
}
