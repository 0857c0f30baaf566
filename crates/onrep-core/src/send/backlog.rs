//! Pairs that wait for room, kept so that the next to go is found without looking at the rest.
//!
//! A pair's *score* is its urgency times the ticks that it has waited, counting this one, and the
//! highest score goes first. So an actor is sent about as often as it is urgent, and any is sent in
//! the end. Urgencies are rounded into a few *classes*. Each class is a queue, in which the oldest
//! has the highest score, so only the fronts have to be compared.
//!
//! # Example
//!
//! | class | waiting since | score of the front at tick 20 |
//! | --- | --- | --- |
//! | 1 | 19, 20, 20 | 2 |
//! | 1/4 | 9, 9, 15 | 3 |
//!
//! The two from tick 9 go first. Then comes the one from 19, and then the one from 15, with 1.5.

use std::collections::VecDeque;

use crate::ids::{ActorIndex, Tick};

/// A class keeps a float's exponent and the first bit of its fraction: 1, 1.5, 2, 3, 4, 6 and so on.
const DROPPED_BITS: u32 = 22;
const DROPPED_MASK: u32 = (1 << DROPPED_BITS) - 1;

/// A rounded urgency, as the bits of its float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class(u32);

impl Class {
    /// The class at or below an urgency, which keeps urgencies in their order.
    #[inline]
    pub(super) fn below(urgency: f32) -> Self {
        Self(urgency.to_bits() & !DROPPED_MASK)
    }

    /// The class above or below an urgency, by turns, so that over time an actor gets the share
    /// that it asks for. A priority of 1.2 would otherwise be the same as one of 1.
    #[inline]
    pub(super) fn around(urgency: f32, actor: ActorIndex, tick: Tick) -> Self {
        let below = Self::below(urgency);
        let above = Self(below.0 + DROPPED_MASK + 1);
        // A share is one over the mean wait, so it is the reciprocals that have to average out.
        let fraction = (urgency.to_bits() & DROPPED_MASK) as f32 / (1 << DROPPED_BITS) as f32;
        let chance_above = fraction * f32::from_bits(above.0) / urgency;
        // Multiples of the golden ratio spread evenly, whatever the ticks between them.
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let dither = actor.0.wrapping_add(tick.low_bits()).wrapping_mul(GOLDEN_RATIO);
        if (dither as f32 / u32::MAX as f32) < chance_above { above } else { below }
    }
}

/// A pair that has something to send. The entry is stale unless the pair says that it is waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Waiting {
    pub(super) actor: ActorIndex,
    /// The low bits of the tick at which it began to wait.
    pub(super) since: u32,
}

impl Waiting {
    #[inline]
    pub(super) fn age(self, tick: Tick) -> u32 {
        tick.low_bits().wrapping_sub(self.since)
    }
}

/// The pairs of one class, oldest first.
#[derive(Debug)]
pub(super) struct ClassQueue {
    pub(super) class: Class,
    pub(super) entries: VecDeque<Waiting>,
}

impl ClassQueue {
    #[inline]
    fn score(&self, tick: Tick) -> Option<f32> {
        let front = self.entries.front()?;
        Some(f32::from_bits(self.class.0) * (front.age(tick) as f32 + 1.0))
    }
}

#[derive(Debug, Default)]
pub(super) struct Backlog {
    /// Most urgent first.
    queues: Vec<ClassQueue>,
}

impl Backlog {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.queues.iter().map(|queue| queue.entries.len()).sum()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queues.iter().all(|queue| queue.entries.is_empty())
    }

    /// Adds a pair at the back of its class. It counts as no older than the one ahead of it.
    #[inline]
    pub(super) fn push(&mut self, class: Class, mut waiting: Waiting) {
        // A count has no branch to mispredict, and there are few classes.
        let position = self.queues.iter().filter(|queue| queue.class.0 > class.0).count();
        if self.queues.get(position).is_none_or(|queue| queue.class != class) {
            self.queues.insert(position, ClassQueue { class, entries: VecDeque::new() });
        }
        let entries = &mut self.queues[position].entries;
        if let Some(last) = entries.back()
            && (last.since.wrapping_sub(waiting.since) as i32) > 0
        {
            waiting.since = last.since;
        }
        entries.push_back(waiting);
    }

    /// The position and the score of the queue whose front goes next. The more urgent wins a tie.
    #[inline]
    fn best(&self, tick: Tick) -> Option<(usize, f32)> {
        let scores = self.queues.iter().enumerate();
        let scores = scores.filter_map(|(position, queue)| Some((position, queue.score(tick)?)));
        scores.reduce(|best, other| if other.1 > best.1 { other } else { best })
    }

    /// The queue whose front goes next. All there that began to wait with that one go with it.
    #[inline]
    pub(super) fn next_queue(&mut self, tick: Tick) -> Option<&mut ClassQueue> {
        let (position, _) = self.best(tick)?;
        Some(&mut self.queues[position])
    }

    #[inline]
    pub(super) fn urgency_sum(&self) -> f32 {
        let sum = |queue: &ClassQueue| f32::from_bits(queue.class.0) * queue.entries.len() as f32;
        self.queues.iter().map(sum).sum()
    }

    /// The ticks that the oldest pair has waited.
    #[inline]
    pub(super) fn longest_wait(&self, tick: Tick) -> u32 {
        let fronts = self.queues.iter().filter_map(|queue| queue.entries.front());
        fronts.map(|front| front.age(tick)).max().unwrap_or(0)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Waiting> {
        self.queues.iter().flat_map(|queue| queue.entries.iter().copied())
    }

    /// Gives back the memory of a burst.
    pub(super) fn trim(&mut self) {
        for queue in &mut self.queues {
            if queue.entries.capacity() > 4 * queue.entries.len() + 256 {
                queue.entries.shrink_to(2 * queue.entries.len());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_go_in_the_order_of_the_example() {
        let mut backlog = Backlog::default();
        for (urgency, since) in [(0.25, 9), (0.25, 9), (0.25, 15), (1.0, 19), (1.0, 20), (1.0, 20)]
        {
            backlog.push(Class::below(urgency), Waiting { actor: ActorIndex(0), since });
        }
        assert_eq!(backlog.best(Tick(20)), Some((1, 3.0)));
        assert_eq!(backlog.urgency_sum(), 3.75);
        assert_eq!(backlog.longest_wait(Tick(20)), 11);
        let order = std::iter::from_fn(|| backlog.next_queue(Tick(20))?.entries.pop_front());
        assert!(order.map(|waiting| waiting.since).eq([9, 9, 19, 15, 20, 20]));
    }

    #[test]
    fn waits_of_the_classes_average_out_to_that_of_the_urgency() {
        for urgency in [0.0001, 0.07, 1.0, 1.2, 5.0, 1e6] {
            for stride in [1, 2, 3, 5, 8] {
                let class = |tick: u64| Class::around(urgency, ActorIndex(7), Tick(tick * stride));
                let sum: f32 = (0..1000).map(|tick| 1.0 / f32::from_bits(class(tick).0)).sum();
                assert!((sum / 1000.0 * urgency - 1.0).abs() < 0.01, "{urgency} each {stride}");
            }
        }
    }

    #[test]
    fn age_survives_the_wrap_of_a_tick() {
        let waiting = Waiting { actor: ActorIndex(0), since: u32::MAX };
        assert_eq!(waiting.age(Tick((1 << 32) + 2)), 3);
    }
}
