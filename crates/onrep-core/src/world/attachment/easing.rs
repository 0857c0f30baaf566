//! Hiding the jump at a change of parent, on a client.
//!
//! A driver snaps to a seat, and a player who steps off a platform does so where that player saw it.
//! Either way the place in the world jumps. The jump is kept as a *slip*: an offset in the new
//! parent's frame that fades. So the child moves with its new parent from the first frame.

use std::time::Duration;

use super::Place;
use super::links::REPORT_PERIOD;
use crate::collections::{members, remove_member};
use crate::ids::{ActorId, ActorIndex};
use crate::value::placement::{Pose, Report};
use crate::world::World;
use crate::world::observers::Marks;

const MIN_SLIP_TIME: Duration = Duration::from_millis(300);
pub(in crate::world) const MAX_SLIP_TIME: Duration = Duration::from_secs(2);
/// The metres a second at which a slip fades, and the longest that it may take. A seat should be
/// reached soon. In the open, nothing shows that an actor is off its true path, but for its speed.
const ONTO_PARENT: (f32, Duration) = (3.5, Duration::from_millis(750));
const INTO_THE_OPEN: (f32, Duration) = (2.0, MAX_SLIP_TIME);

#[derive(Clone, Copy, Debug)]
pub(super) struct Slip {
    offset: Pose,
    /// On the timeline.
    start: Duration,
    length: Duration,
}

impl Slip {
    /// `drawn` is relative to the parent of the place that is `wanted`.
    pub(super) fn new(drawn: Pose, wanted: Place, start: Duration) -> Self {
        let offset = drawn.offset_from(wanted.local);
        let (speed, longest) = if wanted.parent.0 == 0 { INTO_THE_OPEN } else { ONTO_PARENT };
        // A place that is not finite has no way to ease from it.
        let length = Duration::try_from_secs_f32(offset.distance() / speed);
        let length = length.map_or(Duration::ZERO, |it| it.clamp(MIN_SLIP_TIME, longest));
        Self { offset, start, length }
    }

    fn is_over(self, time: Duration) -> bool {
        time.abs_diff(self.start) >= self.length
    }

    pub(super) fn apply(self, pose: Pose, time: Duration) -> Pose {
        if self.is_over(time) {
            return pose;
        }
        let faded = time.saturating_sub(self.start).div_duration_f32(self.length);
        pose.displaced(self.offset, 1.0 - faded)
    }
}

/// How a replica that can attach was last drawn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Easing {
    /// As its field had it.
    field: Place,
    /// The same, but free if the parent was missing.
    drawn: Place,
    /// Where it was when its parent went, and when. It stays until the server's next report of its
    /// place. If none comes, the last was right.
    stranded: Option<(Pose, Duration)>,
    /// It has been drawn nowhere but at the report that it came with, which may be old.
    is_unplaced: bool,
    teleports: u64,
    slip: Option<Slip>,
    /// The point of the timeline that was drawn.
    time: Duration,
}

impl Easing {
    /// A state that was made up for a missed change of parent has no report, so the last one stands.
    fn with_report(&self, field: Place) -> Place {
        let is_made_up = field.last_known == Report::default() && field.parent == self.field.parent;
        if is_made_up { Place { last_known: self.field.last_known, ..field } } else { field }
    }
}

impl World {
    /// A place as it is drawn, but for any slip.
    fn resolved(&self, field: Place, easing: Option<&Easing>) -> Place {
        if field.parent.0 == 0 {
            return field;
        }
        let stranded = easing.and_then(|easing| self.still_stranded(field, easing));
        // A level actor may be a successor of the parent, or may be far from where the server has it.
        let is_usable =
            |parent| !field.parent.is_level() || (stranded.is_none() && !self.awaits_sync(parent));
        if self.index_of(field.parent).is_some_and(is_usable) {
            return field;
        }
        Place::free(stranded.map_or(field.last_known.pose, |(pose, _)| pose))
    }

    fn still_stranded(&self, field: Place, easing: &Easing) -> Option<(Pose, Duration)> {
        let is_unchanged =
            easing.field.parent == field.parent && easing.field.last_known == field.last_known;
        let time = self.drawn_at()?;
        easing
            .stranded
            .filter(|(_, since)| is_unchanged && time.abs_diff(*since) < 2 * REPORT_PERIOD)
    }

    /// A replica's place as it is drawn.
    pub(super) fn eased(&self, index: ActorIndex, field: Place) -> Place {
        let Some(easing) = self.attachments.easings.get(&index) else { return field };
        let field = easing.with_report(field);
        // Only `follow_parent` puts a child on a level actor or takes it off, so that a mirror hears of it.
        let is_unchanged = field.parent.is_level() && easing.field.parent == field.parent;
        let place = match self.index_of(field.parent) {
            Some(_) if is_unchanged && easing.drawn.parent == field.parent => field,
            Some(_) if is_unchanged => easing.drawn,
            _ => self.resolved(field, Some(easing)),
        };
        self.slipped(place, easing.slip.filter(|_| easing.drawn.parent == place.parent))
    }

    fn slipped(&self, place: Place, slip: Option<Slip>) -> Place {
        let Some(slip) = slip else { return place };
        Place { local: slip.apply(place.local, self.drawn_at().unwrap_or_default()), ..place }
    }

    /// Starts a slip if a replica's parent has changed since the last call. `teleports` is the count
    /// of the state that is drawn. True while it has yet to settle.
    pub(crate) fn follow_parent(&mut self, index: ActorIndex, teleports: u64) -> bool {
        let Some(field) = self.field_place(index) else { return false };
        let before = self.attachments.easings.get(&index).copied();
        let field = before.map_or(field, |before| before.with_report(field));
        let drawn = self.resolved(field, before.as_ref());
        let is_orphan = drawn.parent != field.parent;
        let slip = (before.filter(|before| before.teleports == teleports))
            .zip(self.drawn_at())
            .and_then(|(before, time)| self.next_slip(index, before, [field, drawn], time));

        let former = before.map_or(ActorId(0), |before| before.field.parent);
        if former != field.parent {
            remove_member(&mut self.attachments.children, former, index);
            if field.parent.0 != 0 {
                self.attachments.children.entry(field.parent).or_default().insert(index);
            }
        }
        let stranded = before.filter(|_| is_orphan).and_then(|it| self.still_stranded(field, &it));
        let time = self.drawn_at().unwrap_or_default();
        let is_unplaced = is_orphan
            && before.is_none_or(|it| it.is_unplaced && it.field.last_known == field.last_known);
        let easing = Easing { field, drawn, stranded, is_unplaced, teleports, slip, time };
        self.attachments.easings.insert(index, easing);
        if before.is_some_and(|it| it.slip.is_some() || it.drawn.local != drawn.local) {
            self.journal.observers.note(index, Marks::EASED);
        }
        slip.is_some() || stranded.is_some()
    }

    fn next_slip(
        &self,
        index: ActorIndex,
        before: Easing,
        [field, drawn]: [Place; 2],
        time: Duration,
    ) -> Option<Slip> {
        let is_orphan = drawn.parent != field.parent;
        let was_orphan = before.drawn.parent != before.field.parent;
        // Live reports are a path. A child that has just appeared jumps to its start.
        let was_on_path = before.field.last_known.is_live && before.stranded.is_none();
        let follows_reports = is_orphan
            && field.last_known.is_live
            && before.field.parent == field.parent
            && (was_on_path || before.is_unplaced);
        let has_jumped = before.drawn.parent != drawn.parent
            || ((is_orphan || was_orphan) && !follows_reports && before.drawn.local != drawn.local);
        if !has_jumped {
            return before.slip.filter(|slip| !slip.is_over(time));
        }
        if !is_orphan
            && !was_orphan
            && let Some(slip) = self.shared_slip(index, [before.drawn.parent, drawn.parent], time)
            // If the news came late, the replica has been drawn elsewhere since that slip began.
            && slip.start >= before.time
        {
            return Some(slip);
        }
        let was = self.walk_up(self.slipped(before.drawn, before.slip), None);
        let frame = self.walk_up(Place { local: Pose::default(), ..drawn }, None);
        Some(Slip::new(frame.to_local(was), drawn, time))
    }

    /// The replicas that were attached to an actor when they were last drawn.
    pub(crate) fn attached_to(&self, parent: ActorId) -> impl Iterator<Item = ActorIndex> {
        members(&self.attachments.children, parent)
    }

    /// Call it just before a replica is removed, so that its children stay where they are drawn.
    pub(crate) fn strand_children(&mut self, parent: ActorId) {
        for child in self.attached_to(parent).collect::<Vec<_>>() {
            let Some(&easing) = self.attachments.easings.get(&child) else { continue };
            let pose = self.walk_up(self.slipped(easing.drawn, easing.slip), None);
            let drawn = Place::free(pose);
            let since = self.drawn_at().unwrap_or_default();
            let stranded = Easing { drawn, stranded: Some((pose, since)), slip: None, ..easing };
            self.attachments.easings.insert(child, stranded);
        }
    }

    pub(super) fn forget_easing(&mut self, index: ActorIndex) {
        if let Some(easing) = self.attachments.easings.remove(&index) {
            remove_member(&mut self.attachments.children, easing.field.parent, index);
        }
    }
}
