//! Bringing an actor back to its true path, after it was extrapolated across a gap.
//!
//! A type on the timeline takes its true path at once, plus the error of the guess, which fades. Any
//! other crosses over from the guessed path, which goes on meanwhile. That turns more gently, but strays
//! further first, and a shot would miss by it.
//!
//! Only the game's struct can blend, so each path is drawn on it and read back as a row.

use std::collections::VecDeque;

use super::sample::{Sample, Segment};
use super::track::Frame;
use crate::ids::ActorIndex;
use crate::row::{Mode, Rows};
use crate::world::World;

/// The seconds over which an actor moves from an extrapolated path to the true one.
const REJOIN_TIME: f64 = 0.15;

/// The path that an actor was extrapolated along when a gap in its updates ended.
#[derive(Debug)]
pub(super) struct Guess {
    path: [Sample; 2],
    /// Our time when the gap ended.
    since: f64,
    /// For a type on the timeline: the time that was then drawn. `None` once the error is measured.
    stopped_at: Option<f64>,
    /// Where it was drawn at that time, and where it truly was.
    error: Option<[Rows; 2]>,
    /// What was left of an earlier guess's error, which is part of this one's.
    earlier: Option<Box<Guess>>,
}

fn read_drawn(world: &World, index: ActorIndex, row: &mut Rows) {
    row.resize(1, world.type_of(index).layout.size());
    world.store_drawn(index, row.all_mut(), Mode::WIRE);
}

impl Guess {
    pub(super) fn new(path: [Sample; 2], since: f64) -> Self {
        Self { path, since, stopped_at: None, error: None, earlier: None }
    }

    /// Makes it a guess on the timeline, which ended at the drawn time `time`.
    pub(super) fn stopped_at(
        mut self: Box<Self>,
        time: f64,
        earlier: Option<Box<Self>>,
    ) -> Box<Self> {
        match earlier {
            // No frame has been drawn since that one, so it is the path that was seen.
            Some(earlier) if earlier.stopped_at.is_some() => earlier,
            earlier => {
                self.stopped_at = Some(time);
                self.earlier = earlier;
                self
            }
        }
    }

    pub(super) fn rows_mut(&mut self) -> impl Iterator<Item = &mut Rows> {
        let earlier = self.earlier.iter_mut().flat_map(|it| it.error.iter_mut().flatten());
        let path = self.path.iter_mut().map(|sample| &mut sample.row);
        path.chain(self.error.iter_mut().flatten()).chain(earlier)
    }

    pub(super) fn is_over(&self, truth: Segment<'_>, frame: Frame) -> bool {
        frame.now >= self.since + REJOIN_TIME
            || self.path[1].motion.teleports != truth.to.motion.teleports
    }

    fn segment(&self) -> Segment<'_> {
        Segment { from: &self.path[0], to: &self.path[1] }
    }

    fn progress(&self, now: f64) -> f32 {
        ((now - self.since) / REJOIN_TIME).min(1.0) as f32
    }

    /// Call it in each frame, while the samples that the last one drew between are still there.
    pub(super) fn measure_error(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        samples: &VecDeque<Sample>,
        frame: Frame,
    ) {
        let Some(time) = self.stopped_at.take() else { return };
        let [mut drawn, mut truth] = <[Rows; 2]>::default();
        self.segment().draw(world, index, time, frame.max_extrapolation);
        if let Some(earlier) = self.earlier.take() {
            earlier.add_error(world, index, self.since, &mut Default::default());
        }
        read_drawn(world, index, &mut drawn);

        let next = samples.partition_point(|sample| sample.time <= time);
        let next = next.max(1).min(samples.len() - 1);
        let segment = Segment { from: &samples[next.saturating_sub(1)], to: &samples[next] };
        segment.draw(world, index, time, frame.max_extrapolation);
        read_drawn(world, index, &mut truth);
        self.error = Some([drawn, truth]);
    }

    /// Moves the struct by what is left of the error at our time `now`.
    fn add_error(&self, world: &mut World, index: ActorIndex, now: f64, paths: &mut [Rows; 2]) {
        let Some([drawn, truth]) = &self.error else { return };
        let [here, moved] = paths;
        read_drawn(world, index, here);
        // Places under two parents cannot be compared. A change of parent has its own easing.
        let parent = |row: &Rows| world.type_of(index).layout.parent.map(|it| it.get(row.all()));
        if parent(drawn) != parent(here) || parent(truth) != parent(here) {
            return;
        }
        // Fields can be blended, but not added. A place plus the error is the fourth corner of a
        // parallelogram, which is twice as far from the truth as the middle of its diagonal.
        world.blend(index, drawn.all(), here.all(), 0.5);
        read_drawn(world, index, moved);
        world.blend(index, truth.all(), moved.all(), 2.0);
        read_drawn(world, index, moved);
        world.blend(index, moved.all(), here.all(), self.progress(now));
    }

    /// Draws the actor on its way back to `truth`. `paths` is scratch.
    pub(super) fn draw(
        &self,
        world: &mut World,
        index: ActorIndex,
        (truth, time): (Segment<'_>, f64),
        frame: Frame,
        paths: &mut [Rows; 2],
    ) {
        if self.error.is_some() {
            truth.draw(world, index, time, frame.max_extrapolation);
            return self.add_error(world, index, frame.now, paths);
        }
        for (path, segment) in paths.iter_mut().zip([self.segment(), truth]) {
            segment.draw(world, index, time, frame.max_extrapolation);
            read_drawn(world, index, path);
        }
        let [on_guess, on_truth] = paths;
        world.blend(index, on_guess.all(), on_truth.all(), self.progress(frame.now));
    }
}
