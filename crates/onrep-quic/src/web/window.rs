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

const MIN_SIZE: usize = 4 << 10;
const MAX_SIZE: usize = CREDIT as usize;
/// The queue that is put up with. It includes the wait for the page's thread, a frame or two.
const MAX_QUEUE: Duration = Duration::from_millis(60);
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
    /// A batch from before the last cut cannot show whether the cut was enough.
    cut_at: Option<Instant>,
}

struct Sent {
    at: Instant,
    load: Load,
    /// Enough of the window was in use for a larger one to matter.
    is_pressing: bool,
    /// So little was on its way that any delay is the route's own.
    is_quiet: bool,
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
            cut_at: None,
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

    /// A number that grows whenever a batch is acknowledged.
    pub fn progress(&self) -> u64 {
        self.acked
    }

    pub fn on_sent(&mut self, load: Load, now: Instant) {
        self.in_flight.datagrams += load.datagrams;
        self.in_flight.streams += load.streams;
        let in_flight = self.in_flight.total();
        self.sent.push_back(Sent {
            at: now,
            load,
            is_pressing: in_flight >= self.size / 2,
            is_quiet: in_flight <= MIN_SIZE || self.size == MIN_SIZE,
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
        let mut base = self.base_rtt.map_or(rtt, |base| base.min(rtt));
        // A stall is no round trip, so one sample moves the averages only so far.
        let believable = rtt.min(2 * base + STALL);
        if sent.is_quiet {
            base += (believable - base) / 8;
        }
        self.smoothed_rtt = match self.base_rtt.replace(base) {
            Some(_) => (7 * self.smoothed_rtt + believable) / 8,
            None => rtt,
        };

        let queue = rtt - base;
        if queue <= MAX_QUEUE {
            if sent.is_pressing {
                // It doubles in a round trip with no queue, and grows less as one builds.
                let headroom = 1.0 - queue.div_duration_f64(MAX_QUEUE);
                self.size += (sent.load.total() as f64 * headroom) as usize;
            }
        } else if self.cut_at.is_none_or(|cut_at| sent.at >= cut_at) {
            let share = (base + MAX_QUEUE / 2).div_duration_f64(rtt).max(0.5);
            self.size = (self.size as f64 * share) as usize;
            self.cut_at = Some(now);
        }
        self.size = self.size.clamp(MIN_SIZE, MAX_SIZE);
    }
}
