//! One direction of a client's link, for a peer that leaves reliability to its transport.
//!
//! It follows onrep's simulated link: a lost packet of a reliable message comes again a round trip
//! later, and holds up what is behind it on an ordered channel.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use onrep_workloads::Link;

/// The packet size of bevy_replicon's own tests and backends.
pub const MAX_PACKET: usize = 1_200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Unreliable,
    Unordered,
    /// In order with the others on the channel of this number.
    Ordered(usize),
}

pub struct Path<M> {
    link: Link,
    rng: Rng,
    /// By time of arrival, and then in the order of sending.
    in_flight: BTreeMap<(Duration, u64), M>,
    sent: u64,
    /// When the last message of each ordered channel arrives.
    last_ordered: BTreeMap<usize, Duration>,
}

impl<M> Path<M> {
    /// Both directions of a link.
    pub fn both_ways(link: Link) -> [Self; 2] {
        let mut rng = Rng::with_seed(link.seed);
        [(); 2].map(|()| Self {
            link,
            rng: rng.fork(),
            in_flight: BTreeMap::new(),
            sent: 0,
            last_ordered: BTreeMap::new(),
        })
    }

    pub fn send(&mut self, message: M, bytes: usize, delivery: Delivery, now: Duration) {
        let mut arrival = now;
        for _ in 0..bytes.div_ceil(MAX_PACKET).max(1) {
            let mut left = now;
            while self.rng.f64() < self.link.loss {
                if delivery == Delivery::Unreliable {
                    return;
                }
                left += 2 * self.link.delay;
            }
            let jitter = self.link.jitter.mul_f64(2.0 * self.rng.f64());
            arrival =
                arrival.max(left + (self.link.delay + jitter).saturating_sub(self.link.jitter));
        }
        if let Delivery::Ordered(channel) = delivery {
            let last = self.last_ordered.entry(channel).or_default();
            arrival = arrival.max(*last);
            *last = arrival;
        }
        self.sent += 1;
        self.in_flight.insert((arrival, self.sent), message);
    }

    /// The next message that has arrived by `now`.
    pub fn receive(&mut self, now: Duration) -> Option<M> {
        let first = self.in_flight.first_entry()?;
        (first.key().0 <= now).then(|| first.remove())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arrivals(delivery: Delivery) -> Vec<u32> {
        let ms = Duration::from_millis;
        let [mut path, _] =
            Path::both_ways(Link { delay: ms(50), jitter: ms(10), loss: 0.2, seed: 1 });
        for number in 0..1000 {
            path.send(number, 100, delivery, ms(number.into()));
        }
        assert_eq!(path.receive(ms(39)), None);
        std::iter::from_fn(|| path.receive(Duration::MAX)).collect()
    }

    #[test]
    fn each_kind_of_channel_keeps_its_promise_and_no_more() {
        assert!(arrivals(Delivery::Ordered(0)).into_iter().eq(0..1000));
        let unordered = arrivals(Delivery::Unordered);
        assert!(unordered.len() == 1000 && !unordered.is_sorted());
        assert!((750..850).contains(&arrivals(Delivery::Unreliable).len()));
    }
}
