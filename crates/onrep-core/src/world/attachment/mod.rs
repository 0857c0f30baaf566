//! Actors whose place is relative to another's.
//!
//! The link is a field of the child, in its [`Placement`], so it replicates, is predicted and is
//! saved as any field is. [`World::pose`] walks up the parents as
//! they are drawn, so a child can never be drawn apart from its parent.
//!
//! | file | job |
//! | --- | --- |
//! | `pose.rs` | Walks up the parents, in the present or as a client saw them. |
//! | `links.rs` | On the server: follows links, for relevancy and for parents that end. |
//! | `departed.rs` | On the server: keeps the paths of parents that have ended, for shots. |
//! | `easing.rs` | On a client: hides the jump at a change of parent. |

mod departed;
mod easing;
mod links;
mod pose;

pub(super) use self::easing::MAX_SLIP_TIME;
pub(crate) use self::pose::Place;

use self::departed::Departed;
use self::easing::Easing;
use self::links::Link;
use super::World;
use crate::collections::{Map, Set};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, AnyRef, Ref};
use crate::value::placement::{Placement, Pose};

/// The most actors above one. It also ends a walk round a cycle that a server has sent.
const MAX_DEPTH: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Attachments {
    /// As of the last tick or frame. A client may lack the parent.
    children: Map<ActorId, Set<ActorIndex>>,
    /// On the server, for each child.
    links: Map<ActorIndex, Link>,
    /// The children that have moved since their last known place was written.
    stale: Set<ActorIndex>,
    departed: Departed,
    /// On a client, for each replica that can attach.
    easings: Map<ActorIndex, Easing>,
    /// The actors that handlers have borrowed, innermost last, and where each was just before.
    lent: Vec<(ActorIndex, Option<Place>)>,
}

/// An actor's place as a node of a scene graph. It is for plug-ins, and is not API.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalPose {
    /// Relative to `parent`, or in the world if that is `None`.
    pub pose: Pose,
    /// Its parent, if that is here and is not part of a cycle.
    pub parent: Option<AnyRef>,
    /// The parent that its field names.
    pub named_parent: Option<AnyRef>,
}

impl World {
    /// As [`pose`](Self::pose), but relative to the actor's parent.
    #[doc(hidden)]
    pub fn __local_pose(&self, actor: AnyRef) -> Option<LocalPose> {
        let index = self.index_of(actor.id)?;
        let place = self.local_place(index, None)?;
        if place.parent.0 == 0 {
            return Some(LocalPose { pose: place.local, parent: None, named_parent: None });
        }
        // Updates that arrive out of order can leave a client with a cycle for a while.
        let is_sound = self
            .index_of(place.parent)
            .is_some_and(|parent| self.check_chain(parent, |above| above == index).is_ok());
        let named_parent = Some(Ref::new(place.parent));
        let pose = if is_sound { place.local } else { self.walk_up(place, None) };
        Some(LocalPose { pose, parent: named_parent.filter(|_| is_sound), named_parent })
    }

    /// Where an actor with a `position` field is in the world, through all of its parents. On a
    /// client it eases across a change of parent, so draw this.
    ///
    /// A child whose parent this client lacks follows its place as the server reports it.
    /// In [`step`](crate::Predict::step), actors that keep a history are where
    /// [`as_seen`](Self::as_seen) has them.
    pub fn pose<T>(&self, actor: Ref<T>) -> Option<Pose> {
        let index = self.index_of(actor.id)?;
        let sight = match self.sight_of_step() {
            Some(sight) if self.type_of(index).options.history.is_some() => {
                Some(self.sighting(index, sight)?.0)
            }
            sight => sight,
        };
        Some(self.walk_up(self.local_place(index, sight)?, sight))
    }

    /// Attaches an actor that has a [`Placement`] to one that has any `position` field, at `local`
    /// relative to it. It needs authority over the child.
    ///
    /// Fails with [`Error::AttachmentCycle`] if the child is above the parent. When the parent is
    /// despawned or torn off, the child is detached where it is.
    ///
    /// ```
    /// use onrep::{Placement, Pose, prelude::*, testing::Harness};
    ///
    /// #[derive(Actor, Default)]
    /// struct Car {
    ///     #[rep(position, interpolate)]
    ///     movement: Movement,
    /// }
    ///
    /// #[derive(Actor, Default)]
    /// struct Driver {
    ///     #[rep(position, interpolate)]
    ///     place: Placement,
    /// }
    ///
    /// let mut net = Harness::new(&Protocol::builder("race").actor::<Car>().actor::<Driver>().build()?);
    /// let player = net.add_host();
    /// let car = net.world().spawn(Car::default())?;
    /// let driver = net.world().spawn(Driver::default())?;
    /// net.world().attach(driver, car, Pose::at([0.0, 0.0, 1.0]))?;
    ///
    /// net.world()[car].movement.position = [50.0, 0.0, 0.0];
    /// net.run_until_synced();
    /// assert_eq!(net.world_of(player).pose(driver), Some(Pose::at([50.0, 0.0, 1.0])));
    /// # Ok::<(), onrep::Error>(())
    /// ```
    pub fn attach<C, P>(
        &mut self,
        child: Ref<C>,
        parent: Ref<P>,
        local: Pose,
    ) -> Result<(), Error> {
        let index = self.find_attachable(child)?;
        let frame = self.pose_of_parent(parent.any(), |above| above == index)?;
        let stays_here = self.entry(self.find(parent)?).is_local();
        if self.is_server && stays_here && !self.entry(index).is_local() {
            return Err(Error::NotAttachable(
                "no client has the parent, which is local; attach to an actor that replicates"
                    .into(),
            ));
        }
        let last_known = frame.to_world(local).into();
        self.set_placement(index, Placement { parent: parent.any(), last_known, ..local.into() });
        Ok(())
    }

    /// Detaches an actor from its parent, if it has one, and leaves it where it is in the world.
    pub fn detach<C>(&mut self, child: Ref<C>) -> Result<(), Error> {
        let index = self.find_attachable(child)?;
        self.detach_at(index);
        Ok(())
    }

    fn find_attachable<C>(&self, child: Ref<C>) -> Result<ActorIndex, Error> {
        let index = self.find_with_authority(child)?;
        if !self.type_of(index).options.can_attach {
            let name = &self.type_of(index).name;
            return Err(Error::NotAttachable(format!(
                "`{name}` cannot be attached; make its `#[rep(position)]` field a `Placement`"
            )));
        }
        if self.is_lent(index) { Err(Error::Busy) } else { Ok(index) }
    }

    /// Where a would-be parent is, unless the child is at or above it.
    fn pose_of_parent(
        &self,
        parent: AnyRef,
        is_child: impl Fn(ActorIndex) -> bool,
    ) -> Result<Pose, Error> {
        let index = self.find(parent)?;
        if !self.protocol.spec(self.entry(index).type_index).has_position {
            let name = &self.type_of(index).name;
            return Err(Error::NotAttachable(format!(
                "nothing can be attached to `{name}`; mark a field `#[rep(position)]`"
            )));
        }
        self.check_chain(index, is_child)?;
        self.pose(parent).ok_or(Error::Gone)
    }

    fn check_chain(
        &self,
        parent: ActorIndex,
        is_child: impl Fn(ActorIndex) -> bool,
    ) -> Result<(), Error> {
        let above = |index: &ActorIndex| self.index_of(self.local_place(*index, None)?.parent);
        for (depth, index) in std::iter::successors(Some(parent), above).enumerate() {
            if is_child(index) {
                return Err(Error::AttachmentCycle);
            }
            if depth == MAX_DEPTH {
                return Err(Error::NotAttachable(format!(
                    "an actor may have at most {MAX_DEPTH} others above it; attach it further up"
                )));
            }
        }
        Ok(())
    }

    fn detach_at(&mut self, index: ActorIndex) {
        if let Some(place) = self.local_place(index, None) {
            self.set_placement(index, self.walk_up(place, None).into());
        }
    }

    fn placement_mut(&mut self, index: ActorIndex) -> Option<&mut Placement> {
        self.touch(index);
        let entry = self.entry(index);
        self.columns[entry.type_index].placement_mut(entry.row)
    }

    fn set_placement(&mut self, index: ActorIndex, placement: Placement) {
        if let Some(field) = self.placement_mut(index) {
            *field = placement;
            if self.is_server && !self.entry(index).is_local() {
                self.set_link(index, placement.parent.id);
            }
        }
    }

    /// Kept through a loan, so that the actor's handler can still ask where its children are.
    #[inline]
    pub(super) fn place_before_loan(&self, index: ActorIndex) -> Option<Place> {
        if self.schema().has_attachments() { self.field_place(index) } else { None }
    }

    #[inline]
    pub(super) fn note_lent(&mut self, index: ActorIndex, place: Option<Place>) {
        if self.schema().has_attachments() {
            self.attachments.lent.push((index, place));
        }
    }

    #[inline]
    pub(super) fn note_returned(&mut self, index: ActorIndex) {
        self.attachments.lent.pop_if(|(lent, _)| *lent == index);
    }

    pub(super) fn forget_attachment(&mut self, index: ActorIndex) {
        self.set_link(index, ActorId(0));
        self.forget_easing(index);
    }
}

/// For an actor's own step or handler, where the world cannot reach it.
impl Placement {
    /// Where it is in the world. For an input or a client's call, parents that keep a history are
    /// where that player drew them, so this is where a rider's shot starts.
    pub fn pose(&self, world: &World) -> Pose {
        world.walk_up(Place::of(self), world.occasion.sight)
    }

    /// The same by the sight that [`World::pose`] has.
    fn pose_to_keep(&self, world: &World) -> Pose {
        world.walk_up(Place::of(self), world.sight_of_step())
    }

    /// Attaches it to `parent`, and keeps its place in the world. In a
    /// [`step`](crate::Predict::step) that is predicted exactly if the parent keeps a history.
    ///
    /// Fails with [`Error::AttachmentCycle`] if the actor whose handler is running is at or above
    /// the parent.
    pub fn attach<P>(&mut self, parent: Ref<P>, world: &World) -> Result<(), Error> {
        let this = world.attachments.lent.last().map(|(index, _)| *index);
        let frame = world.pose_of_parent(parent.any(), |above| Some(above) == this)?;
        let pose = self.pose_to_keep(world);
        self.set_local(frame.to_local(pose));
        self.parent = parent.any();
        // The server goes on to rewrite it, which would count against a prediction.
        if world.is_server || !world.occasion.is_step {
            self.last_known = pose.into();
        }
        Ok(())
    }

    /// Detaches it from any parent, and keeps its place in the world.
    pub fn detach(&mut self, world: &World) {
        self.set_local(self.pose_to_keep(world));
        self.parent = AnyRef::default();
    }
}
