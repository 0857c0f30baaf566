//! What a path does to packets. Each meets, in order: the MTU, an outage, the queue in front of the
//! bottleneck, loss, and delay.

use std::time::Duration;

use fastrand::Rng;

/// How far behind a reordered or repeated packet falls, at most.
const MAX_LATENESS: Duration = Duration::from_millis(20);

/// One direction of a path. The default is perfect, with an MTU of 1,500.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    /// The time that a packet takes, without any queue.
    pub delay: Duration,
    /// Packets are held for up to this long and let go together, in order, as on Wi-Fi.
    pub jitter: Duration,
    /// The share of packets that are lost, each by itself.
    pub loss: f64,
    /// Short spells in which every packet is lost.
    pub bursts: Option<Bursts>,
    /// The share of packets that come up to 20 ms late, so that others overtake them.
    pub reordering: f64,
    /// The share of packets that come twice.
    pub duplication: f64,
    /// Bytes a second through the bottleneck, with IP and UDP headers.
    pub rate: Option<u32>,
    /// A packet that would wait longer than this for the bottleneck is dropped.
    pub queue: Duration,
    /// A larger IP packet is dropped, and no one is told.
    pub mtu: usize,
    /// Every packet is lost.
    pub outage: bool,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            bursts: None,
            reordering: 0.0,
            duplication: 0.0,
            rate: None,
            queue: Duration::ZERO,
            mtu: 1500,
            outage: false,
        }
    }
}

impl Conditions {
    /// A path that only delays, by half of `round_trip` each way.
    pub fn round_trip(round_trip: Duration) -> Self {
        Self { delay: round_trip / 2, ..Self::default() }
    }
}

/// The mean times of bursts of loss. Each actual time is between zero and twice its mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bursts {
    /// From the end of one to the start of the next.
    pub gap: Duration,
    /// How long one lasts.
    pub length: Duration,
}

/// The two links between some clients and all servers.
#[derive(Debug)]
pub struct Path {
    /// Towards the servers.
    pub up: Link,
    /// Towards the clients.
    pub down: Link,
}

impl Path {
    /// Changes the conditions both ways, for packets sent from now on.
    pub fn change(&mut self, change: impl Fn(&mut Conditions)) {
        change(&mut self.up.conditions);
        change(&mut self.down.conditions);
    }
}

/// One direction of a [`Path`].
#[derive(Debug)]
pub struct Link {
    /// A change applies to packets sent after it.
    pub conditions: Conditions,
    /// Bytes that were put on the link, with IP and UDP headers.
    pub offered: u64,
    /// Of those, the bytes that found the queue full.
    pub overflowed: u64,
    rng: Rng,
    /// When the bottleneck will have sent all that waits for it.
    busy_until: Duration,
    /// When jitter next lets packets go.
    release: Duration,
    /// The current or next burst.
    burst: std::ops::Range<Duration>,
}

impl Link {
    pub(super) fn new(conditions: Conditions, rng: Rng) -> Self {
        Self {
            conditions,
            offered: 0,
            overflowed: 0,
            rng,
            busy_until: Duration::ZERO,
            release: Duration::ZERO,
            burst: Duration::ZERO..Duration::ZERO,
        }
    }

    /// How long a packet sent at `now` would wait for the bottleneck.
    pub fn queueing(&self, now: Duration) -> Duration {
        self.busy_until.saturating_sub(now)
    }

    /// The times at which a packet arrives: none, one, or two if it is repeated.
    pub(super) fn carry(&mut self, now: Duration, size: usize) -> Vec<Duration> {
        let conditions = self.conditions;
        self.offered += size as u64;
        if size > conditions.mtu || conditions.outage {
            return Vec::new();
        }
        let mut leaves = now;
        if let Some(rate) = conditions.rate {
            if self.queueing(now) > conditions.queue {
                self.overflowed += size as u64;
                return Vec::new();
            }
            leaves = self.busy_until.max(now) + Duration::from_secs(size as u64) / rate;
            self.busy_until = leaves;
        }
        if self.is_in_burst(now) || self.rng.f64() < conditions.loss {
            return Vec::new();
        }
        if leaves > self.release {
            self.release = leaves + self.up_to(conditions.jitter);
        }
        let mut arrival = self.release + conditions.delay;
        if self.rng.f64() < conditions.reordering {
            arrival += self.up_to(MAX_LATENESS);
        }
        let mut arrivals = vec![arrival];
        if self.rng.f64() < conditions.duplication {
            arrivals.push(arrival + self.up_to(MAX_LATENESS));
        }
        arrivals
    }

    fn is_in_burst(&mut self, now: Duration) -> bool {
        let Some(bursts) = self.conditions.bursts else { return false };
        if now >= self.burst.end {
            let start = now + self.up_to(2 * bursts.gap);
            self.burst = start..start + self.up_to(2 * bursts.length);
        }
        self.burst.contains(&now)
    }

    fn up_to(&mut self, most: Duration) -> Duration {
        most.mul_f64(self.rng.f64())
    }
}
