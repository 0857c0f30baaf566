//! Keeping in touch with the peer: keep-alives on an idle path, and probes on a silent one.
//!
//! Left to itself, quinn sends nothing on a full window, not even an acknowledgement, except for
//! probes at doubling intervals. After five seconds without a link the next may come later than
//! the timeout. So while an acknowledgement is overdue, one packet goes out at a steady interval
//! whatever the window, and the link's return is noticed within that interval.

use std::time::{Duration, Instant};

use quinn_proto::Connection;

use super::congestion::{Congestion, News};
use crate::config::MAX_ACK_DELAY;

/// An idle peer's silence begins up to this long before an outage does, so it has to be well under
/// the second by which a 9 s outage misses the default timeout.
const KEEP_ALIVE: Duration = Duration::from_millis(500);
const PROBE_INTERVAL: Duration = Duration::from_millis(100);
/// A longer round trip is likely to be left over from a queue or a gap that has passed. It does not
/// delay the first probe, and it is forgotten as soon as a packet takes a fraction of it.
const LONGEST_RTT: Duration = Duration::from_millis(350);
/// With probes unanswered for this long, and for two round trips, the link is taken to be out.
const OUTAGE_AFTER: Duration = Duration::from_millis(400);
/// No wait for that is longer, unless one round trip is. If the MTU has fallen, even the probes may
/// be too large until then.
const MAX_PATIENCE: Duration = Duration::from_millis(1200);

pub struct Liveness {
    keep_alive: Duration,
    /// When the last packet came.
    heard: Instant,
    wait: Option<Wait>,
}

/// The wait for an acknowledgement.
struct Wait {
    since: Instant,
    next_probe: Instant,
    link: Link,
    /// When the link was found to be out, until an acknowledgement has come since.
    out_at: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// It counts as out from this time.
    Up {
        until: Instant,
    },
    Out,
    /// The peer has been heard again, and has yet to acknowledge anything.
    Back {
        until: Instant,
        written_off: bool,
    },
}

fn keep_alive(timeout: Duration) -> Duration {
    KEEP_ALIVE.min(timeout / 4)
}

impl Liveness {
    pub fn new(timeout: Duration, now: Instant) -> Self {
        Self { keep_alive: keep_alive(timeout), heard: now, wait: None }
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.keep_alive = keep_alive(timeout);
    }

    pub fn heard(&self) -> Instant {
        self.heard
    }

    /// Since when the peer has owed an acknowledgement.
    pub fn unanswered_since(&self) -> Option<Instant> {
        self.wait.as_ref().map(|wait| wait.since)
    }

    /// State that is sent while this holds would be lost, or stale when it arrived.
    pub fn is_out(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.link == Link::Out)
    }

    /// The link is out or has just come back, so datagrams that still wait are stale.
    pub fn has_gap(&self) -> bool {
        let link = self.wait.as_ref().map(|wait| wait.link);
        matches!(link, Some(Link::Out | Link::Back { written_off: false, .. }))
    }

    pub fn on_packet(&mut self, now: Instant) {
        // The peer's own probe shows that the link is back, half a round trip before the answer to
        // ours can. A peer that was heard all along shows nothing: the outage is one way.
        if let Some(wait) = &mut self.wait
            && now >= self.heard.max(wait.since) + OUTAGE_AFTER
        {
            let until = match wait.link {
                Link::Up { until } => until.max(now + OUTAGE_AFTER),
                _ => now + OUTAGE_AFTER,
            };
            // A link that is only overloaded is heard from rarely too. Freeing the window each time
            // would keep it so.
            let written_off = matches!(wait.link, Link::Back { written_off: true, .. });
            wait.link = Link::Back { until, written_off };
        }
        self.heard = now;
    }

    pub fn on_news(&mut self, news: &News, quic: &mut Connection, now: Instant) {
        if news.acked {
            let out_at = self.wait.as_mut().and_then(|wait| wait.out_at.take());
            if out_at > news.newest_acked {
                // The peer's first packet after an outage acknowledges what it had before. quinn has
                // just taken the whole outage for a round trip, and would slow down to suit.
                quic.path_changed(now);
            } else {
                self.wait = None;
            }
        }
        // quinn's average takes dozens of acknowledgements to come down, and meanwhile it keeps the
        // rate low and lost packets in the window, so that few come.
        let latest = news.newest_acked.map(|sent| now.saturating_duration_since(sent));
        if quic.rtt() > LONGEST_RTT && latest.is_some_and(|latest| 3 * latest < quic.rtt()) {
            quic.path_changed(now);
        }
        if news.in_flight {
            self.expect_ack(quic, now);
        }
    }

    /// The holder has flushed something, which is about to be sent.
    pub fn on_flush(&mut self, quic: &Connection, congestion: &Congestion, now: Instant) {
        // The window is full of what the outage swallowed. It is freed no sooner than this, or
        // waiting stream data would fill it again ahead of the fresh state.
        if let Link::Back { written_off, .. } = &mut self.expect_ack(quic, now).link
            && !*written_off
        {
            *written_off = true;
            congestion.write_off_flight();
        }
    }

    fn expect_ack(&mut self, quic: &Connection, now: Instant) -> &mut Wait {
        self.wait.get_or_insert_with(|| {
            let rtt = quic.rtt();
            let overdue = PROBE_INTERVAL.max(rtt * 3 / 2 + MAX_ACK_DELAY);
            let patience = overdue + OUTAGE_AFTER.max(2 * rtt);
            let until = now + patience.min(MAX_PATIENCE.max(rtt * 5 / 4));
            Wait {
                since: now,
                next_probe: now + overdue.min(LONGEST_RTT),
                link: Link::Up { until },
                out_at: None,
            }
        })
    }

    /// Queues a keep-alive or a probe if one is due. True if a packet has to go out now.
    #[must_use]
    pub fn poll(&mut self, quic: &mut Connection, now: Instant) -> bool {
        if now < self.next_poll() {
            return false;
        }
        match &mut self.wait {
            None => _ = self.expect_ack(quic, now),
            Some(wait) => {
                wait.next_probe = now + PROBE_INTERVAL;
                if let Link::Up { until } | Link::Back { until, .. } = wait.link
                    && now >= until
                {
                    wait.link = Link::Out;
                    wait.out_at = Some(now);
                    // What comes back may be another path, and this one may be out only for the
                    // larger packets that quinn had found it to carry. Both are measured afresh.
                    quic.path_changed(now);
                }
            }
        }
        quic.ping();
        true
    }

    pub fn next_poll(&self) -> Instant {
        match &self.wait {
            Some(wait) => wait.next_probe,
            None => self.heard + self.keep_alive,
        }
    }
}
