//! How much may be on its way through a WebSocket.
//!
//! TCP takes megabytes from a sender whatever the link carries, and proxies and the browser take
//! more. State that waits there cannot be replaced by newer state. So the peer acknowledges each
//! batch, and what is unacknowledged is kept to what the link carries in a round trip and a little
//! more. The window grows while acknowledgements come promptly, and shrinks when they come late.

use std::collections::VecDeque;
use std::time::Duration;

use onrep_core::link::Disconnect;
use web_time::Instant;

use super::CREDIT;
use crate::config::{FIRST_RTT, FIRST_WINDOW};
use crate::frame::malformed;

/// Two datagrams.
const MIN_SIZE: usize = 2400;
const MAX_SIZE: usize = CREDIT as usize;
/// The queue that is put up with. It includes the wait for the page's thread, a frame or two.
const MAX_QUEUE: Duration = Duration::from_millis(60);
/// The share by which a window that is in use grows in a round trip, however near that queue it is.
const LEAST_GROWTH: f64 = 0.05;
/// An acknowledgement that is this late, and half a round trip more, means that TCP has stalled.
const STALL: Duration = Duration::from_millis(150);
/// Round trips below this say more about scheduling than about the link.
const MIN_RTT: Duration = Duration::from_millis(5);

/// Bytes of records, by what they carry.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub datagrams: usize,
    pub streams: usize,
}

impl Load {
    pub fn total(self) -> usize {
        self.datagrams + self.streams
    }
}

pub struct Window {
    size: usize,
    in_flight: Load,
    sent: VecDeque<Sent>,
    /// How many batches have been acknowledged.
    acked: u64,
    /// The round trip with no queue of ours, once one has been measured.
    base_rtt: Option<Duration>,
    smoothed_rtt: Duration,
    /// Set while every acknowledgement comes late.
    late: Option<Late>,
}

/// A batch in a spell of late acknowledgements, to compare later ones with.
#[derive(Clone, Copy)]
struct Late {
    /// When the spell began.
    since: Instant,
    rtt: Duration,
    in_flight: usize,
    /// The window's size before the spell.
    size: usize,
}

struct Sent {
    at: Instant,
    load: Load,
    /// The bytes that were on their way, its own included.
    in_flight: usize,
    /// The window's size.
    size: usize,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            size: FIRST_WINDOW as usize,
            in_flight: Load::default(),
            sent: VecDeque::new(),
            acked: 0,
            base_rtt: None,
            smoothed_rtt: FIRST_RTT,
            late: None,
        }
    }
}

impl Window {
    /// Whether a batch that holds `load` so far may take another datagram. Datagrams and streams
    /// each have half of the window whatever the other holds, so neither waits for the other.
    pub fn admits_datagram(&self, load: Load) -> bool {
        self.free(load) > 0 || self.in_flight.datagrams + load.datagrams < self.size / 2
    }

    /// How many more bytes of streams that batch may take.
    pub fn stream_room(&self, load: Load) -> usize {
        self.free(load).max((self.size / 2).saturating_sub(self.in_flight.streams + load.streams))
    }

    /// The same for a tick's calls, which do not wait for a download.
    pub fn call_room(&self, load: Load) -> usize {
        (2 * self.size).saturating_sub(self.in_flight.total() + load.total())
    }

    fn free(&self, load: Load) -> usize {
        self.size.saturating_sub(self.in_flight.total() + load.total())
    }

    /// Bytes a second that the link is thought to carry.
    pub fn rate(&self) -> f64 {
        self.size as f64 / self.smoothed_rtt.max(MIN_RTT).as_secs_f64()
    }

    /// When the oldest batch will have been on its way for too long. A datagram that is sent after
    /// that would be stale when it came.
    pub fn stalls_at(&self) -> Option<Instant> {
        Some(self.sent.front()?.at + self.base_rtt.unwrap_or(FIRST_RTT) * 3 / 2 + STALL)
    }

    /// Whether nothing has been sent yet.
    pub fn is_new(&self) -> bool {
        self.acked == 0 && self.sent.is_empty()
    }

    /// A number that grows whenever a batch is acknowledged.
    pub fn progress(&self) -> u64 {
        self.acked
    }

    pub fn on_sent(&mut self, load: Load, now: Instant) {
        self.in_flight.datagrams += load.datagrams;
        self.in_flight.streams += load.streams;
        self.sent.push_back(Sent {
            at: now,
            load,
            in_flight: self.in_flight.total(),
            size: self.size,
        });
    }

    /// The peer has had this many batches, ever.
    pub fn on_ack(&mut self, batches: u64, now: Instant) -> Result<(), Disconnect> {
        while self.acked < batches {
            let sent = self.sent.pop_front();
            let sent = sent.ok_or_else(|| malformed("the peer acknowledged what was not sent"))?;
            self.acked += 1;
            self.in_flight.datagrams -= sent.load.datagrams;
            self.in_flight.streams -= sent.load.streams;
            self.adjust(&sent, now);
        }
        Ok(())
    }

    fn adjust(&mut self, sent: &Sent, now: Instant) {
        let rtt = now.saturating_duration_since(sent.at);
        let base = self.measure(sent, rtt);
        let queue = rtt - base;
        if queue <= MAX_QUEUE {
            self.late = None;

            if sent.in_flight >= sent.size / 2 {
                // It doubles in a round trip with no queue, and grows less as one builds.
                let headroom = (1.0 - queue.div_duration_f64(MAX_QUEUE)).max(LEAST_GROWTH);
                self.size += (sent.load.total() as f64 * headroom) as usize;
            } else if self.size > FIRST_WINDOW as usize {
                // Room that is not used is given up. TCP's own window may have shrunk meanwhile, and a
                // burst would wait behind it.
                self.size -= self.size / 64;
            }
        } else {
            self.on_late(sent, rtt, base, now);
        }
        self.size = self.size.clamp(MIN_SIZE, MAX_SIZE);
    }

    fn on_late(&mut self, sent: &Sent, rtt: Duration, base: Duration, now: Instant) {
        let sample = Late { since: now, rtt, in_flight: sent.in_flight, size: self.size };
        let earlier = self.late.get_or_insert(sample);
        let has_halved = sent.in_flight <= earlier.in_flight / 2;
        let is_as_long = rtt.abs_diff(earlier.rtt) < rtt / 10;
        if has_halved && is_as_long {
            // Half the data took as long, so the delay is a longer route or someone else's queue.
            self.base_rtt = Some(rtt);
            self.size = earlier.size;
            self.late = None;
            return;
        }
        if has_halved || (rtt > earlier.rtt && !is_as_long) {
            *earlier = Late { since: earlier.since, size: earlier.size, ..sample };
        }
        // What waited behind a lost segment comes all at once. Only a queue goes on being late.
        if now < earlier.since + base * 3 / 2 {
            return;
        }
        // To a little under what the link holds. If `base` has a queue in it, that shows a lower one.
        let held = sent.in_flight as f64 * base.div_duration_f64(rtt);
        self.size = self.size.min((0.9 * held) as usize);
    }

    /// Takes a sample of the round trip, and returns the base, which is no greater.
    fn measure(&mut self, sent: &Sent, rtt: Duration) -> Duration {
        let Some(base) = self.base_rtt else {
            self.smoothed_rtt = rtt;
            return *self.base_rtt.insert(rtt);
        };
        // A stall is no round trip, so one sample moves the averages only so far.
        let believable = rtt.min(2 * base + STALL);
        self.smoothed_rtt = (7 * self.smoothed_rtt + believable) / 8;
        let mut base = base.min(rtt);
        if sent.size == MIN_SIZE {
            // So little was on its way that this is the least delay to be had.
            base += believable.saturating_sub(base + MAX_QUEUE / 2) / 4;
        }
        *self.base_rtt.insert(base)
    }
}
