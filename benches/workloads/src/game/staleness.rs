//! How long a write takes until a client holds it, or something newer.
//!
//! A replica carries no version, so it is recognised by its value among the recent versions.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::Body;

/// One actor's versions, from the oldest that a watcher may still hold.
struct Versions {
    /// With the tick of each.
    bodies: VecDeque<(usize, Body)>,
    /// For each watcher, the tick of the first version that has not reached it.
    awaited_from: Vec<usize>,
    /// The tick at which the server despawned it.
    ended: Option<usize>,
}

/// Follows the writes of some ticks to some clients, the *watchers*.
pub struct Staleness {
    watchers: usize,
    /// Only the writes of these ticks count.
    measured: Range<usize>,
    actors: HashMap<usize, Versions>,
    total_ticks: u64,
    writes: u64,
}

impl Staleness {
    /// For so many watchers, and the writes of these ticks.
    pub fn new(watchers: usize, measured: Range<usize>) -> Self {
        let actors = HashMap::new();
        Self { watchers, measured, actors, total_ticks: 0, writes: 0 }
    }

    /// Notes an actor's state at the end of a tick. It is no new version if nothing has changed.
    pub fn wrote(&mut self, key: usize, tick: usize, body: Body) {
        let versions = self.actors.entry(key).or_insert_with(|| Versions {
            bodies: VecDeque::new(),
            awaited_from: vec![0; self.watchers],
            ended: None,
        });
        if versions.bodies.back().is_some_and(|(_, last)| *last == body) {
            return;
        }
        let oldest_awaited = versions.awaited_from.iter().min().copied().unwrap_or(tick);
        while versions.bodies.get(1).is_some_and(|(next, _)| *next < oldest_awaited) {
            versions.bodies.pop_front();
        }
        versions.bodies.push_back((tick, body));
    }

    /// Notes that the server has despawned an actor.
    pub fn ended(&mut self, key: usize, tick: usize) {
        if let Some(versions) = self.actors.get_mut(&key) {
            versions.ended = Some(tick);
        }
    }

    /// Notes that a watcher holds `replica` at `tick`, or with `None` that it has lost the actor.
    pub fn holds(
        &mut self,
        watcher: usize,
        key: usize,
        tick: usize,
        replica: Option<&Body>,
        is_owner: bool,
    ) {
        let Some(versions) = self.actors.get(&key) else { return };
        let is_held = |body: &Body| replica.is_none_or(|replica| body.matches(replica, is_owner));
        if let Some(&(held, _)) = versions.bodies.iter().rfind(|(_, body)| is_held(body)) {
            self.deliver(watcher, key, held, tick);
        }
    }

    /// Counts the writes up to the version `held` that had not reached a watcher before `tick`.
    fn deliver(&mut self, watcher: usize, key: usize, held: usize, tick: usize) {
        let Some(versions) = self.actors.get_mut(&key) else { return };
        let delivered = versions.awaited_from[watcher]..=held;
        for (written, _) in &versions.bodies {
            if delivered.contains(written) && self.measured.contains(written) {
                self.total_ticks += (tick - written) as u64;
                self.writes += 1;
            }
        }
        versions.awaited_from[watcher] = (held + 1).max(*delivered.start());
    }

    /// The mean staleness in ticks, unless nothing was written. A write that has not
    /// arrived by `tick` counts until then, or until its actor ended if a watcher never saw that.
    pub fn finish(mut self, tick: usize) -> Option<f64> {
        let ends = self.actors.iter().map(|(key, versions)| (*key, versions.ended));
        for (key, ended) in ends.collect::<Vec<_>>() {
            for watcher in 0..self.watchers {
                let until = ended.unwrap_or(tick);
                self.deliver(watcher, key, until, until);
            }
        }
        (self.writes > 0).then(|| self.total_ticks as f64 / self.writes as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Projectile;

    fn at(x: f32) -> Body {
        Body::Projectile(Projectile { pos: [x, 0.0, 0.0], velocity: [0.0; 3] })
    }

    #[test]
    fn a_skipped_write_waits_for_the_next_that_arrives() {
        let mut staleness = Staleness::new(1, 0..10);
        for tick in 1..=3 {
            staleness.wrote(7, tick, at(tick as f32));
        }
        staleness.holds(0, 7, 4, Some(&at(2.0)), false);
        staleness.holds(0, 7, 5, Some(&at(2.0)), false);
        // The writes took 3 and 2 ticks, and the last has waited 7.
        assert_eq!(staleness.finish(10), Some(4.0));
    }

    #[test]
    fn a_wrong_value_delivers_nothing() {
        let mut staleness = Staleness::new(1, 0..10);
        staleness.wrote(7, 1, at(1.0));
        staleness.holds(0, 7, 2, Some(&at(1.5)), false);
        assert_eq!(staleness.finish(10), Some(9.0));
    }
}
