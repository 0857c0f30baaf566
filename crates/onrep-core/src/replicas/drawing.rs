//! Moving replicas to where they are drawn, once all that has arrived is applied.
//!
//! Interpolation goes first. Prediction draws its easing over that, and last each replica that can
//! attach is checked for a change of parent. A replica at rest costs a frame nothing.

use std::time::Duration;

use super::Replicas;
use crate::ids::{ActorId, ActorIndex};
use crate::world::{Motion, World};

/// What drawing a replica counts as in [`Replicas::work`].
const DRAW_WORK: usize = 256;
/// The same for a child whose parent comes or goes. Its place may be through the longest chain.
const CHILD_WORK: usize = 8192;

impl Replicas {
    /// Moves interpolated and predicted actors to where they are drawn.
    pub(crate) fn smooth(&mut self, world: &mut World) {
        self.prediction.undraw_handovers(world);
        self.interpolation.advance(world, self.now);
        world.set_drawn_at(self.interpolation.drawn_time());
        self.prediction.advance(world, self.now);
        self.follow_parents(world);
    }

    /// Draws a replica again as the frame has, after its struct has been written.
    pub(super) fn redraw(&mut self, world: &mut World, index: ActorIndex) {
        if self.prediction.is_easing(world.entry(index).id) {
            self.smooth(world);
            self.add_work(world.len().saturating_mul(DRAW_WORK));
        } else {
            self.interpolation.redraw(world, index);
        }
    }

    /// Whether nothing is left to draw, or to happen.
    pub(crate) fn is_still(&self) -> bool {
        self.interpolation.is_settled()
            && self.effects.is_empty()
            && !self.is_slipping
            && self.synced.is_empty()
    }

    /// Has the next [`follow_parents`](Self::follow_parents) look at a replica, if it can attach.
    #[inline]
    pub(crate) fn note_moved(&mut self, world: &World, index: ActorIndex) {
        if world.schema().has_attachments() && world.type_of(index).options.can_attach {
            self.may_change_parent.insert(index);
        }
    }

    /// Tells those that wait for a replica that the game can now find it.
    #[inline]
    pub(super) fn announce(&mut self, world: &World, index: ActorIndex) {
        let id = world.entry(index).id;
        self.references.arrived(id);
        if world.schema().has_attachments() {
            self.note_children_moved(world, id);
            self.note_moved(world, index);
        }
    }

    /// As [`note_moved`](Self::note_moved), for the children of a replica that comes or goes.
    pub(super) fn note_children_moved(&mut self, world: &World, parent: ActorId) {
        for child in world.attached_to(parent) {
            self.may_change_parent.insert(child);
            self.add_work(CHILD_WORK);
        }
    }

    /// Starts easing each replica whose drawn parent has changed.
    #[inline]
    pub(crate) fn follow_parents(&mut self, world: &mut World) {
        let Self { may_change_parent, interpolation, prediction, received, is_slipping, .. } = self;
        *is_slipping = false;
        may_change_parent.retain(|&index| {
            let (entry, actor) = (world.entry(index), world.type_of(index));
            if !entry.is_alive() || !received.status(index).has_row() {
                return false;
            }
            let newest = || Motion::of(&actor.layout, received.row(entry, actor)).teleports;
            let teleports = interpolation.drawn_teleports(index).unwrap_or_else(newest);
            let slips = world.follow_parent(index, teleports);
            *is_slipping |= slips;
            // The game can write its own actor at any time.
            slips
                || entry.view.is_autonomous()
                || interpolation.is_moving(index)
                || prediction.is_easing(entry.id)
        });
    }

    /// The game time at which a replica is drawn, if it is drawn in time at all.
    pub(crate) fn drawn_time(&self, world: &World, index: ActorIndex) -> Option<Duration> {
        if let Some(time) = self.prediction.step_time(world.entry(index).id) {
            return Some(time);
        }
        let trailing = || self.effects.get(index).and(world.drawn_at());
        Some(world.game_time_at(self.interpolation.drawn_time_of(index).or_else(trailing)?))
    }
}
