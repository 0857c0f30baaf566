//! The server's index of who is attached to whom.
//!
//! After [`World::update_attachments`], each child's parent replicates, no link closes a cycle, and
//! the children of each touched actor are touched, so that relevancy sees them move.

use std::time::Duration;

use crate::collections::remove_member;
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex};
use crate::value::placement::{Placement, Report};
use crate::world::World;

/// How often a child that is carried along reports its place in the world, while each of its clients
/// has its parent.
pub(super) const REPORT_PERIOD: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    parent: ActorId,
    /// The steady time at which its last known place was written.
    reported: Duration,
}

impl World {
    /// Notes an actor's parent, which is zero for none.
    pub(super) fn set_link(&mut self, index: ActorIndex, parent: ActorId) {
        let reported = self.steady_time();
        let attachments = &mut self.attachments;
        if let Some(former) = attachments.links.remove(&index) {
            remove_member(&mut attachments.children, former.parent, index);
            attachments.stale.remove(&index);
        }
        if parent.0 != 0 {
            attachments.links.insert(index, Link { parent, reported });
            attachments.children.entry(parent).or_default().insert(index);
        }
    }

    /// Takes in the link that an actor's field holds, unless that cannot stand.
    pub(crate) fn link_to_parent(&mut self, index: ActorIndex) -> Result<(), Error> {
        let Some(place) = self.field_place(index) else { return Ok(()) };
        let known = self.attachments.links.get(&index).map_or(ActorId(0), |link| link.parent);
        if place.parent != known {
            if let Some(parent) = self.index_of(place.parent) {
                self.check_chain(parent, |above| above == index)?;
            }
            self.set_link(index, place.parent);
        }
        Ok(())
    }

    /// Checks a parent that an actor's owner has written. `is_known` says whether that client has an
    /// actor. The child's last known place would tell it where any other is.
    pub(crate) fn check_written_parent(
        &self,
        child: ActorIndex,
        parent: ActorId,
        is_known: impl Fn(ActorIndex) -> bool,
    ) -> Result<(), Error> {
        if parent.0 == 0 {
            return Ok(());
        }
        let Some(parent) = self.index_of(parent).filter(|parent| is_known(*parent)) else {
            return Err(Error::NotAttachable(
                "the parent is gone, or the client is not sent it".into(),
            ));
        };
        self.pose_of_parent(self.any_ref(parent), |above| above == child)?;
        Ok(())
    }

    /// Does the rest of [`attach`](Self::attach), for a parent that an owner has written.
    pub(crate) fn follow_written_parent(&mut self, index: ActorIndex) {
        let Some(place) = self.field_place(index) else { return };
        let is_free = place.parent.0 == 0;
        let last_known = if is_free { Report::default() } else { self.walk_up(place, None).into() };
        if let Some(&mut placement) = self.placement_mut(index) {
            self.set_placement(index, Placement { last_known, ..placement });
        }
    }

    /// Call it just before an actor is despawned, while its children can still be placed by it.
    #[inline]
    pub(in crate::world) fn detach_children(&mut self, parent: ActorId) {
        if !self.is_server || !self.attachments.children.contains_key(&parent) {
            return;
        }
        for child in self.attached_to(parent).collect::<Vec<_>>() {
            if self.field_place(child).is_some_and(|place| place.parent == parent) {
                self.detach_at(child);
            }
        }
    }

    /// Follows all that the game has done to attached actors and their parents in this tick.
    /// `is_orphaned` says whether any client has a child but not its parent.
    pub(crate) fn update_attachments(&mut self, is_orphaned: impl Fn([ActorIndex; 2]) -> bool) {
        // The list grows as it is read, by the children of those in it.
        let mut position = 0;
        while let Some(&index) = self.journal.touched().get(position) {
            position += 1;
            if self.type_of(index).options.can_attach {
                self.check_link(index, &is_orphaned);
            }
            for child in self.attached_to(self.entry(index).id).collect::<Vec<_>>() {
                self.touch(child);
            }
        }
        self.report_places();
        self.forget_old_departed();
    }

    /// A step or a handler can write any link to its own actor, with no call that could refuse it.
    fn check_link(&mut self, index: ActorIndex, is_orphaned: impl Fn([ActorIndex; 2]) -> bool) {
        let Some(place) = self.field_place(index) else { return };
        if let Err(error) = self.link_to_parent(index) {
            tracing::warn!(actor = ?self.any_ref(index), %error, "an actor was detached");
            return self.set_placement(index, place.last_known.pose.into());
        }
        if place.parent.0 == 0 {
            if place.last_known != Report::default() {
                self.set_placement(index, place.local.into());
            }
            return;
        }
        let replicates = |parent: &ActorIndex| {
            !self.entry(*parent).is_local() && !self.entry(*parent).is_ending()
        };
        if let Some(parent) = self.index_of(place.parent).filter(replicates) {
            let is_live = is_orphaned([index, parent]);
            if is_live || place.last_known.is_live {
                self.attachments.stale.remove(&index);
                self.report_place(index, is_live);
            } else {
                self.attachments.stale.insert(index);
            }
        } else if let Some(pose) = self.guard(index, || self.walk_up(place, None)) {
            self.set_placement(index, pose.into());
        }
    }

    fn report_places(&mut self) {
        let now = self.steady_time();
        let links = &mut self.attachments.links;
        let is_due = |index: &ActorIndex| {
            let due = links.get_mut(index).filter(|link| link.reported + REPORT_PERIOD <= now);
            due.map(|link| link.reported = now).is_some()
        };
        for index in self.attachments.stale.extract_if(is_due).collect::<Vec<_>>() {
            self.report_place(index, false);
        }
    }

    fn report_place(&mut self, index: ActorIndex, is_live: bool) {
        let pose = self.guard(index, || Some(self.walk_up(self.field_place(index)?, None)));
        if let Some(pose) = pose.flatten()
            && let Some(placement) = self.placement_mut(index)
        {
            placement.last_known = Report { pose, is_live };
        }
    }

    /// Has an actor that is about to leave for another server note where it is, in case its parent is not there.
    pub(crate) fn report_place_for_move(&mut self, index: ActorIndex) {
        if self.field_place(index).is_some_and(|place| place.parent.0 != 0) {
            self.report_place(index, false);
        }
    }

    /// Links an actor that has come from another server to its parent, or leaves it where it was if that is not here.
    pub(crate) fn link_after_move(&mut self, index: ActorIndex) {
        let Some(place) = self.field_place(index).filter(|place| place.parent.0 != 0) else {
            return;
        };
        let has_parent = self.index_of(place.parent).is_some();
        if !has_parent || (!self.entry(index).is_local() && self.link_to_parent(index).is_err()) {
            self.set_placement(index, place.last_known.pose.into());
        }
    }

    /// Whether each child has reported where it is.
    pub(crate) fn are_attachments_settled(&self) -> bool {
        self.attachments.stale.is_empty()
    }
}
