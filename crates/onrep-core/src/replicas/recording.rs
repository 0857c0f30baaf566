//! Recording on a client. A replay holds each state as it was received, before any prediction or smoothing.

use super::Replicas;
use crate::ids::{ActorIndex, Tick};
use crate::recording::{Capture, Seen};
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::World;

impl Replicas {
    #[inline]
    pub(crate) fn record(&self, capture: impl Fn(&mut Capture)) {
        for recorder in &self.recorders {
            recorder.capture(&capture);
        }
    }

    /// Call it while the decoder holds the changes that led to the received row.
    #[inline(never)]
    pub(super) fn record_state(&self, world: &World, index: ActorIndex, moment: Moment) {
        self.record(|capture| {
            capture.set_moment(moment);
            self.capture_state(capture, world, index, |list| {
                self.decoder.changes.lists[list].is_changed()
            });
        });
    }

    pub(super) fn record_end(
        &self,
        world: &World,
        index: ActorIndex,
        moment: Moment,
        reason: DespawnReason,
    ) {
        self.record(|capture| {
            capture.set_moment(moment);
            capture.end(world.entry(index).id.0, reason);
        });
    }

    /// Captures the levels, and every replica that the server is sending.
    pub(crate) fn capture_all(&self, capture: &mut Capture, world: &World) {
        for (level, placing) in world.announced() {
            capture.loaded(level, placing);
        }
        for (id, placing) in world.placed().removed() {
            capture.removed(id, placing);
        }
        let sent =
            || world.entries().keys().filter(|index| self.received.status(*index).slot.is_some());
        let tick = sent().map(|index| self.received.status(index).tick).max().unwrap_or(Tick::ZERO);
        // When each was sent is not kept. What moves is of the newest tick, and after a rest the time that is
        // drawn is nearer.
        let time = self.interpolation.newest_time().max(world.drawn_at());
        capture.set_moment(Moment { tick, time });
        for index in sent() {
            self.capture_state(capture, world, index, |_| true);
        }
    }

    fn capture_state(
        &self,
        capture: &mut Capture,
        world: &World,
        index: ActorIndex,
        has_changed: impl Fn(usize) -> bool,
    ) {
        let entry = world.entry(index);
        let seen = Seen {
            id: entry.id,
            type_index: entry.type_index,
            view: entry.view,
            row: self.received.row(entry, world.type_of(index)),
            sent_leaves: self.sent_leaves.get(&entry.id).map(|sent| &sent[..]),
        };
        capture.state(entry.id.0, seen, |_, list| has_changed(list));
    }
}
