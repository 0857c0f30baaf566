//! One received state of an actor, and what is drawn between two of them.

use crate::ids::ActorIndex;
use crate::row::{Row, Rows};
use crate::schema::ActorLayout;
use crate::world::{Motion, World};

#[derive(Clone, Debug)]
pub(super) struct Sample {
    /// When it is drawn, and how far that is after the tick at which the server had it.
    pub(super) time: f64,
    pub(super) lead: f64,
    /// Only its interpolated leaves mean anything.
    pub(super) row: Rows,
    pub(super) motion: Motion,
}

impl Sample {
    /// Whether `row` would be drawn as this is.
    pub(super) fn looks_like(&self, layout: &ActorLayout, row: Row<'_>) -> bool {
        let mut interpolated = layout.leaves.iter().filter(|leaf| leaf.interpolated);
        interpolated.all(|leaf| leaf.of(row) == leaf.of(self.row.all()))
    }
}

/// The rows of samples that have been drawn past, so that new samples allocate nothing.
#[derive(Debug, Default)]
pub(super) struct SpareRows(Vec<Rows>);

impl SpareRows {
    /// A row with the interpolated leaves of `source`.
    pub(super) fn copy_of(&mut self, layout: &ActorLayout, source: Row<'_>) -> Rows {
        let mut row = self.0.pop().unwrap_or_default();
        row.resize(1, layout.size());
        for leaf in layout.leaves.iter().filter(|leaf| leaf.interpolated) {
            leaf.copy(source, &mut row.all_mut());
        }
        row
    }

    pub(super) fn recycle(&mut self, sample: Sample) {
        self.0.push(sample.row);
    }
}

/// The path from one sample to the next, and on beyond it while the actor is moving.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    pub(super) from: &'a Sample,
    pub(super) to: &'a Sample,
}

impl Segment<'_> {
    /// Sets an actor to where this puts it at `time`. False once a later time would change nothing.
    pub(super) fn draw(
        self,
        world: &mut World,
        index: ActorIndex,
        time: f64,
        max_extrapolation: f64,
    ) -> bool {
        let Self { from, to } = self;
        let is_continuous = from.motion.teleports == to.motion.teleports && to.time > from.time;
        let is_past = time >= to.time;
        if is_past && !(is_continuous && to.motion.is_moving) {
            // It stopped there, or there is no telling which way it went on.
            world.blend(index, to.row.all(), to.row.all(), 0.0);
            return false;
        }

        let end = to.time + max_extrapolation;
        // Past 1 this extrapolates. Before a teleport it stays at 0.
        let fraction = if is_continuous {
            ((time.min(end) - from.time) / (to.time - from.time)).max(0.0)
        } else {
            0.0
        };
        world.blend(index, from.row.all(), to.row.all(), fraction as f32);
        time < end
    }
}
