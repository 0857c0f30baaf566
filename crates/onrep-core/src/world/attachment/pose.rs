//! An actor's place in the world, from its own and those of its parents.

use std::time::Duration;

use super::MAX_DEPTH;
use super::easing::Slip;
use crate::ids::{ActorId, ActorIndex};
use crate::value::movement::Position;
use crate::value::placement::{Placement, Pose, Report};
use crate::world::history::Between;
use crate::world::{Sight, World};

/// Places are sent to the centimetre.
const SAME_PLACE: f32 = 0.02;
/// A slip starts from what was left of the one before. This many are followed back.
const MAX_SLIPS: u32 = 3;

/// What an actor's `position` field says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(super) local: Pose,
    /// Zero for none.
    pub(super) parent: ActorId,
    /// Its place in the world if the parent cannot be found.
    pub(super) last_known: Report,
}

impl Place {
    pub(crate) fn of(field: &dyn Position) -> Self {
        match field.__placement() {
            Some(it) => Self { local: it.local(), parent: it.parent.id, last_known: it.last_known },
            None => {
                let position = field.position().map(|value| value as f32);
                Self::free(Pose { position, rotation: field.orientation() })
            }
        }
    }

    pub(super) fn free(pose: Pose) -> Self {
        Self { local: pose, parent: ActorId(0), last_known: pose.into() }
    }
}

impl World {
    /// The sight that places are taken from, which only a step has.
    pub(super) fn sight_of_step(&self) -> Option<Sight> {
        self.occasion.sight.filter(|_| self.occasion.is_step)
    }

    /// An actor's place relative to its parent, now or as a client saw it.
    pub(super) fn local_place(&self, index: ActorIndex, sight: Option<Sight>) -> Option<Place> {
        self.place_with_slips(index, sight, MAX_SLIPS)
    }

    fn place_with_slips(
        &self,
        index: ActorIndex,
        sight: Option<Sight>,
        slips: u32,
    ) -> Option<Place> {
        if let Some(sight) = sight
            && let Some(time) = self.time_seen(index, sight)
            && let Some(past) = self.past_at(index, sight)
        {
            let place = self.place_between(index, past)?;
            return Some(self.with_past_slip(place, index, Sight { time, ..sight }, slips));
        }
        let place = self.field_place(index)?;
        // Easing is for the eye, and a step may not depend on it.
        Some(if self.occasion.is_step { place } else { self.eased(index, place) })
    }

    /// What the field holds now, or held when a handler borrowed the actor.
    pub(super) fn field_place(&self, index: ActorIndex) -> Option<Place> {
        let entry = self.entry(index);
        self.columns[entry.type_index].place(entry.row).or_else(|| {
            self.attachments.lent.iter().rfind(|(lent, _)| *lent == index).and_then(|(_, it)| *it)
        })
    }

    /// The parent that an actor's field names, whether or not that is here.
    pub(in crate::world) fn parent_in_field(&self, index: ActorIndex) -> Option<ActorId> {
        Some(self.field_place(index)?.parent).filter(|parent| parent.0 != 0)
    }

    fn place_between(&self, index: ActorIndex, state: Between<'_>) -> Option<Place> {
        (self.protocol.code(self.entry(index).type_index).place_between)(state)
    }

    pub(super) fn walk_up(&self, place: Place, sight: Option<Sight>) -> Pose {
        self.walk_up_by(place, sight, |parent| self.local_place(parent, sight))
    }

    fn walk_up_by(
        &self,
        mut place: Place,
        sight: Option<Sight>,
        find: impl Fn(ActorIndex) -> Option<Place>,
    ) -> Pose {
        let find = |id| match self.index_of(id) {
            Some(index) => find(index),
            None => self.departed_place(id, sight?.time),
        };
        // The first actor's pose, relative to the one whose place this is.
        let mut below: Option<Pose> = None;
        let compose = |pose: Pose, below: Option<Pose>| below.map_or(pose, |it| pose.to_world(it));
        for _ in 0..=MAX_DEPTH {
            if place.parent.0 == 0 {
                return compose(place.local, below);
            }
            let Some(parent) = find(place.parent) else { break };
            below = Some(compose(place.local, below));
            place = parent;
        }
        compose(place.last_known.pose, below)
    }

    /// Where an actor that can attach is in the world.
    pub(in crate::world) fn attached_position(&self, index: ActorIndex) -> Option<[f64; 3]> {
        Some(self.walk_up(self.local_place(index, None)?, None).position())
    }

    /// Where a copy of an actor's placement is in the world, as a client saw it.
    pub(in crate::world) fn pose_as_seen(
        &self,
        placement: &Placement,
        index: ActorIndex,
        sight: Option<Sight>,
    ) -> Pose {
        let mut place = Place::of(placement);
        if let Some(sight) = sight
            && let Some(time) = self.time_seen(index, sight)
        {
            place = self.with_past_slip(place, index, Sight { time, ..sight }, MAX_SLIPS);
        }
        // A client that lacked a parent drew the child by the server's reports.
        let was_lacked = |parent| {
            self.type_of(parent).options.history.is_some()
                && sight.is_some_and(|sight| self.sighting(parent, sight).is_none())
        };
        let is_by_reports =
            place.last_known.is_live && self.index_of(place.parent).is_some_and(was_lacked);
        if is_by_reports { place.last_known.pose } else { self.walk_up(place, sight) }
    }

    fn with_past_slip(
        &self,
        mut place: Place,
        index: ActorIndex,
        sight: Sight,
        slips: u32,
    ) -> Place {
        if let Some((slip, parent)) = self.past_slip(index, sight, slips)
            && parent == place.parent
        {
            place.local = slip.apply(place.local, sight.time);
        }
        place
    }

    /// The slip that an actor's history has it in at the sight's time, and its parent in it.
    fn past_slip(&self, index: ActorIndex, sight: Sight, slips: u32) -> Option<(Slip, ActorId)> {
        let slips = slips.checked_sub(1).filter(|_| self.type_of(index).options.can_attach)?;
        let (start, [before, after]) = self.histories.get(&index)?.change_of_parent(sight.time)?;
        let then = Sight { time: start, ..sight };
        let just_before = Sight { time: start.saturating_sub(Duration::from_nanos(1)), ..sight };
        let old = self.place_between(index, Between::at(before.row()))?;
        let old = self.with_past_slip(old, index, just_before, slips);
        let new = self.place_between(index, Between::at(after.row()))?;
        // The parents' own slips are left out, or the work would multiply at each level.
        let find = |parent| self.place_at(parent, then);
        let was = self.walk_up_by(old, Some(then), find);
        let frame = self.walk_up_by(Place { local: Pose::default(), ..new }, Some(then), find);
        Some((Slip::new(frame.to_local(was), new, start), after.parent))
    }

    /// A place at just this time, which may be before a client's claims reach.
    fn place_at(&self, index: ActorIndex, sight: Sight) -> Option<Place> {
        match self.histories.get(&index).filter(|_| self.time_seen(index, sight).is_some()) {
            Some(history) => self.place_between(index, history.at(sight.time)),
            None => self.field_place(index),
        }
    }

    /// On a client: the slip that the server reckons with for a replica at `time`. `None` unless it
    /// and both parents are drawn from their histories.
    pub(super) fn shared_slip(
        &self,
        index: ActorIndex,
        parents: [ActorId; 2],
        time: Duration,
    ) -> Option<Slip> {
        let sight = Sight { client: None, time };
        // One that has been guessed at across a gap is still gliding back to its history.
        let is_from_history = |index| {
            let places = self.field_place(index).zip(self.place_at(index, sight));
            self.time_seen(index, sight).is_some()
                && places.is_some_and(|(drawn, past)| {
                    drawn.local.offset_from(past.local).distance() < SAME_PLACE
                })
        };
        let is_shared = |id: &ActorId| id.0 == 0 || self.index_of(*id).is_some_and(is_from_history);
        if !is_from_history(index) || !parents.iter().all(is_shared) {
            return None;
        }
        let (slip, parent) = self.past_slip(index, sight, MAX_SLIPS)?;
        (parent == parents[1]).then_some(slip)
    }
}
