//! State packets that are on their way to one client.
//!
//! Packets are resolved in order, each as arrived or lost. Calling one lost is always safe: its
//! records are just sent again.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use crate::wire::packet::SHORT_REACH;

/// No more are sent while this many are unresolved.
const MAX_PACKETS: usize = 1 << 14;
/// The ticks whose send time is kept, so that a late acknowledgement still measures the link.
const MAX_TIMED: usize = 512;
const FIRST_TIMEOUT: Duration = Duration::from_millis(500);
/// Backing off stops here, unless the round trip itself is longer.
const MAX_TIMEOUT: Duration = Duration::from_secs(2);
const GRANULARITY: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug)]
struct Packet {
    tick: u64,
    sent: Duration,
    records: u32,
    acked: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Flight {
    /// The sequence number of the first of `packets`.
    first: u64,
    packets: VecDeque<Packet>,
    /// The slots of their records.
    pub(super) slots: VecDeque<u32>,
    /// The first sequence number, the tick and the time of recent sends.
    times: VecDeque<(u64, u64, Duration)>,
    /// One past the newest packet known to have arrived, and its tick.
    heard: (u64, u64),
    pub(crate) round_trip: Option<Duration>,
    variation: Duration,
    /// Timeouts since the last acknowledgement.
    silences: u32,
    pub(crate) arrived: u64,
    pub(crate) lost: u64,
}

impl Flight {
    /// For a client that has been told this sequence number and tick.
    pub(super) fn new(seq: u64, tick: u64) -> Self {
        Self { first: seq, heard: (seq, tick), ..Self::default() }
    }

    #[inline]
    pub(crate) fn next_seq(&self) -> u64 {
        self.first + self.packets.len() as u64
    }

    #[inline]
    pub(super) fn room_in_packets(&self) -> usize {
        MAX_PACKETS.saturating_sub(self.packets.len())
    }

    /// Whether the client can tell the next packet's counters from their low bits.
    #[inline]
    pub(super) fn is_near(&self, tick: u64) -> bool {
        self.next_seq() - self.heard.0 < SHORT_REACH && tick - self.heard.1 < SHORT_REACH
    }

    /// The last tick with no unresolved packet, before any is sent at `tick`.
    #[inline]
    pub(super) fn resolved(&self, tick: u64) -> u64 {
        self.packets.front().map_or(tick, |packet| packet.tick) - 1
    }

    /// Notes a packet whose slots have been added.
    #[inline]
    pub(super) fn push(&mut self, tick: u64, sent: Duration, records: u32) {
        if self.times.back().is_none_or(|time| time.1 != tick) {
            if self.times.len() == MAX_TIMED {
                self.times.pop_front();
            }
            self.times.push_back((self.next_seq(), tick, sent));
        }
        self.packets.push_back(Packet { tick, sent, records, acked: false });
    }

    /// Takes in runs, newest first. False if they name a packet that was never sent.
    pub(crate) fn acknowledge(&mut self, runs: &[Range<u64>], at: Duration) -> bool {
        let Some(top) = runs.first().map(|run| run.end) else { return true };
        if top > self.next_seq() {
            return false;
        }
        for run in runs {
            let range = run.start.saturating_sub(self.first) as usize
                ..run.end.saturating_sub(self.first) as usize;
            self.packets.range_mut(range).for_each(|packet| packet.acked = true);
        }
        if top > self.heard.0 {
            (self.heard.0, self.silences) = (top, 0);
            while self.times.get(1).is_some_and(|next| next.0 < top) {
                self.times.pop_front();
            }
            if let Some(&(_, tick, sent)) = self.times.front().filter(|time| time.0 < top) {
                self.heard.1 = tick;
                self.measure(at.saturating_sub(sent));
            }
        }
        true
    }

    fn measure(&mut self, sample: Duration) {
        let smooth = self.round_trip.unwrap_or(sample);
        self.variation = (self.variation * 3 + smooth.abs_diff(sample)) / 4;
        self.round_trip = Some((smooth * 7 + sample) / 8);
    }

    /// Resolves what can be, calling `lost` with the tick and slot of each lost record.
    #[inline]
    pub(super) fn resolve(
        &mut self,
        now: Duration,
        interval: Duration,
        mut lost: impl FnMut(u64, u32),
    ) {
        let mut timed_out = false;
        while let Some(&packet) = self.packets.front() {
            if !packet.acked {
                let overtaken = self.first < self.heard.0;
                if now.saturating_sub(packet.sent) < self.patience(overtaken, interval) {
                    break;
                }
                timed_out |= !overtaken;
                self.slots
                    .range(..packet.records as usize)
                    .for_each(|slot| lost(packet.tick, *slot));
            }
            *(if packet.acked { &mut self.arrived } else { &mut self.lost }) += 1;
            self.slots.drain(..packet.records as usize);
            self.packets.pop_front();
            self.first += 1;
        }
        self.silences += u32::from(timed_out && self.silences < 8);
    }

    fn patience(&self, overtaken: bool, interval: Duration) -> Duration {
        let Some(round_trip) = self.round_trip else {
            return (FIRST_TIMEOUT * (1 << self.silences)).min(MAX_TIMEOUT);
        };
        if overtaken {
            return round_trip + self.variation * 2;
        }
        let timeout = round_trip + self.variation * 4 + interval * 2 + GRANULARITY;
        (timeout * (1 << self.silences)).min(MAX_TIMEOUT.max(timeout))
    }
}
