//! Keeps each actor's `Transform` and `ChildOf` in step with its place.
//!
//! An actor has a *true* pose, in the world that its component mirrors, and a *drawn* one. They differ on a
//! host, whose player draws the past as any player does, and for an actor that this player steps, which is drawn
//! between its last two steps. `Transform` has the true pose during the fixed steps, and the drawn one after.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use foldhash::{HashMap, HashSet};
use onrep::__private::LocalPose;
use onrep::{AnyRef, Pose};

use crate::actors::{Actors, Home};
use crate::batches::{BATCH, warm};
use crate::kinds::Deferred;
use crate::sides::Sides;

/// On a host, an actor is drawn from the player's world for this long after it last moved in either. The two
/// then agree but for quantising, and the actor costs nothing.
const SETTLING: Duration = Duration::from_secs(2);

/// Which pose `Transform` has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Showing {
    /// Each fixed step starts with this.
    #[default]
    True,
    /// With the share of a fixed step that has passed since the last.
    Drawn(f32),
}

/// News that an actor with a position may have moved.
#[derive(Clone, Copy)]
pub(crate) struct Moved {
    pub(crate) in_world: Home,
    /// The world that has its drawn pose, if this app draws.
    pub(crate) drawn_from: Option<Home>,
    /// Whether a fixed step did it.
    pub(crate) is_step: bool,
}

/// An actor that has a position.
#[derive(Debug, Default)]
struct Node {
    /// What `Transform` was last given.
    written: Option<Pose>,
    parent: Option<Entity>,
    named_parent: Option<AnyRef>,
    /// Set on a host for an actor of its own that the game's systems move, which is drawn where it truly is.
    is_drawn_from_server: bool,
    /// Its place in the world that it is drawn from, when that was last touched.
    last_seen: Option<LocalPose>,
    /// The number of the last fixed step that moved it there, and its poses before and after.
    step: Option<(u64, [Pose; 2])>,
    /// Set while it is among the unsettled.
    settles_at: Option<Duration>,
    is_stale: bool,
}

#[derive(Default)]
pub(crate) struct Transforms {
    nodes: HashMap<AnyRef, Node>,
    /// The actors whose fields name each parent, which need not be here.
    children: HashMap<AnyRef, HashSet<AnyRef>>,
    /// Those whose `Transform` has to be written.
    stale: Vec<AnyRef>,
    /// Those whose two poses may differ.
    unsettled: Vec<AnyRef>,
    showing: Showing,
    /// Counts fixed steps.
    step: u64,
    now: Duration,
}

pub(crate) fn transform_of(pose: Pose) -> Transform {
    Transform::from_translation(pose.position.into()).with_rotation(Quat::from_array(pose.rotation))
}

impl Transforms {
    pub(crate) fn show(&mut self, showing: Showing, now: Duration) {
        self.now = now;
        self.step += u64::from(showing == Showing::True);
        if std::mem::replace(&mut self.showing, showing) == showing && showing == Showing::True {
            return;
        }
        let Self { nodes, stale, unsettled, .. } = self;
        unsettled.retain(|actor| {
            let Some(node) = nodes.get_mut(actor) else { return false };
            if !std::mem::replace(&mut node.is_stale, true) {
                stale.push(*actor);
            }
            node.settles_at.take_if(|at| *at < now).is_none() && node.settles_at.is_some()
        });
    }

    /// Whether the frame is among its fixed steps.
    pub(crate) fn is_in_step(&self) -> bool {
        self.showing == Showing::True
    }

    pub(crate) fn is_stale(&self, actor: AnyRef) -> bool {
        self.nodes.get(&actor).is_some_and(|node| node.is_stale)
    }

    pub(crate) fn touch(&mut self, actor: AnyRef, moved: Moved, sides: &Sides) {
        let Moved { in_world, drawn_from, is_step } = moved;
        let node = self.nodes.entry(actor).or_default();
        if !std::mem::replace(&mut node.is_stale, true) {
            self.stale.push(actor);
        }
        let Some(drawn_from) = drawn_from else { return };
        let is_drawn_from_server = drawn_from == Home::Server;
        if std::mem::replace(&mut node.is_drawn_from_server, is_drawn_from_server)
            != is_drawn_from_server
        {
            node.last_seen = None;
        }
        let mut has_stepped = false;
        if in_world == drawn_from {
            let seen = sides.world(drawn_from).and_then(|world| world.__local_pose(actor));
            let before = std::mem::replace(&mut node.last_seen, seen).filter(|_| is_step);
            if let Some((before, after)) = before.zip(seen)
                && before.parent == after.parent
                && before.pose != after.pose
            {
                // A step's writes and its inputs are noted one after the other.
                let earlier = node.step.filter(|(step, _)| *step == self.step);
                let start = earlier.map_or(before.pose, |(_, [start, _])| start);
                node.step = Some((self.step, [start, after.pose]));
                has_stepped = true;
            }
        }
        if (has_stepped || sides.server.is_some())
            && node.settles_at.replace(self.now + SETTLING).is_none()
        {
            self.unsettled.push(actor);
        }
    }

    /// Notes that an actor has gained or lost its entity, which its children have to follow.
    pub(crate) fn touch_children(&mut self, parent: AnyRef) {
        if self.children.is_empty() {
            return;
        }
        // All below it, since any of them may have been left out of the hierarchy for closing a cycle.
        let mut below = vec![parent];
        let mut visited = HashSet::default();
        while let Some(parent) = below.pop() {
            for child in self.children.get(&parent).into_iter().flatten() {
                if let Some(node) = self.nodes.get_mut(child).filter(|_| visited.insert(*child)) {
                    below.push(*child);
                    if !std::mem::replace(&mut node.is_stale, true) {
                        self.stale.push(*child);
                    }
                }
            }
        }
    }

    pub(crate) fn remove(&mut self, actor: AnyRef) {
        if let Some(node) = self.nodes.remove(&actor) {
            self.unlist(actor, node.named_parent);
        }
        self.touch_children(actor);
    }

    /// For an entity that passes from one actor to another.
    pub(crate) fn rename(&mut self, old: AnyRef, new: AnyRef) {
        let kept = self.nodes.get(&old).map(|node| (node.written, node.parent));
        self.remove(old);
        if let Some((written, parent)) = kept {
            self.nodes.insert(new, Node { written, parent, ..Node::default() });
        }
        self.touch_children(new);
    }

    fn unlist(&mut self, child: AnyRef, parent: Option<AnyRef>) {
        if let Some(parent) = parent
            && let Some(children) = self.children.get_mut(&parent)
            && children.remove(&child)
            && children.is_empty()
        {
            self.children.remove(&parent);
        }
    }

    /// Writes what is stale. A change of parent, or a missing `Transform`, goes in `later`.
    pub(crate) fn write(
        &mut self,
        world: &mut World,
        actors: &mut Actors,
        sides: &Sides,
        later: &mut Vec<Deferred>,
    ) {
        let mut position = 0;
        // A change of parent adds to the list.
        while let Some(&actor) = self.stale.get(position) {
            if position % BATCH == 0 {
                let batch = &self.stale[position..self.stale.len().min(position + BATCH)];
                let transform = |actor| world.get::<Transform>(actors.entity(actor)?);
                warm(batch, |actor| transform(*actor).copied());
            }
            position += 1;
            self.write_one(actor, world, actors, sides, later);
        }
        self.stale.clear();
    }

    fn write_one(
        &mut self,
        actor: AnyRef,
        world: &mut World,
        actors: &mut Actors,
        sides: &Sides,
        later: &mut Vec<Deferred>,
    ) -> Option<()> {
        let node = self.nodes.get_mut(&actor)?;
        node.is_stale = false;
        let link = actors.link(actor)?;
        let (entity, home) = (link.entity, sides.world(link.home)?);
        let mut place = home.__local_pose(actor)?;
        let parent = place.parent.and_then(|parent| actors.entity(parent));
        if parent.is_none() && place.parent.take().is_some() {
            place.pose = home.pose(actor)?;
        }
        let mut pose = place.pose;
        if let Showing::Drawn(fraction) = self.showing
            && node.settles_at.is_some()
            && let Some(player) = sides.world(Home::Player)
        {
            if !node.is_drawn_from_server {
                pose = drawn_pose(actor, place, player, home).unwrap_or(pose);
            }
            if let Some((_, poses)) = node.step.filter(|(step, _)| *step == self.step) {
                pose = between_steps(pose, poses, fraction);
            }
        }

        let has_new_parent = std::mem::replace(&mut node.parent, parent) != parent;
        let written = node.written.replace(pose);
        match world.get_mut::<Transform>(entity) {
            Some(transform) if !has_new_parent => set_pose(transform, pose, written),
            _ => later.push(Box::new(move |world| {
                move_in_hierarchy(world, entity, pose, has_new_parent.then_some(parent));
            })),
        }
        if has_new_parent {
            actors.link_mut(actor)?.is_attached = parent.is_some();
        }
        let former = std::mem::replace(&mut node.named_parent, place.named_parent);
        if former != place.named_parent {
            self.unlist(actor, former);
            if let Some(parent) = place.named_parent {
                self.children.entry(parent).or_default().insert(actor);
            }
            self.touch_children(actor);
        }
        Some(())
    }
}

/// Where the player's world has an actor, relative to the parent of its true place.
fn drawn_pose(
    actor: AnyRef,
    place: LocalPose,
    player: &onrep::World,
    home: &onrep::World,
) -> Option<Pose> {
    let seen = player.__local_pose(actor)?;
    if seen.parent == place.parent {
        return Some(seen.pose);
    }
    // A host's player has yet to see a change of parent, or has predicted it.
    let pose = player.pose(actor)?;
    let Some(parent) = place.parent else { return Some(pose) };
    Some(player.pose(parent).or_else(|| home.pose(parent))?.to_local(pose))
}

/// Takes back the part of a step that is yet to be shown. Any smoothing since that step stays.
fn between_steps(pose: Pose, [before, after]: [Pose; 2], fraction: f32) -> Pose {
    let rotation = |pose: Pose| Quat::from_array(pose.rotation);
    let back = Vec3::from(before.position) - Vec3::from(after.position);
    let turn_back = (rotation(before) * rotation(after).conjugate()).normalize();
    Pose {
        position: (Vec3::from(pose.position) + back * (1.0 - fraction)).into(),
        rotation: (turn_back.lerp(Quat::IDENTITY, fraction) * rotation(pose)).into(),
    }
}

/// The depth and the rotation are written only when they change. So a sprite whose position has two
/// coordinates keeps its layer, and an actor whose position has no rotation can be turned by the game.
fn set_pose(mut transform: Mut<'_, Transform>, pose: Pose, written: Option<Pose>) {
    let written = written.unwrap_or_default();
    let [x, y, z] = pose.position;
    let mut new = *transform;
    new.translation = Vec3::new(x, y, if z == written.position[2] { new.translation.z } else { z });
    if pose.rotation != written.rotation {
        new.rotation = Quat::from_array(pose.rotation);
    }
    transform.set_if_neq(new);
}

fn move_in_hierarchy(
    world: &mut World,
    entity: Entity,
    pose: Pose,
    parent: Option<Option<Entity>>,
) {
    let parent = parent.map(|parent| parent.filter(|parent| world.get_entity(*parent).is_ok()));
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    match (entity.get_mut::<Transform>(), parent) {
        (Some(mut transform), Some(_)) => {
            *transform = transform_of(pose).with_scale(transform.scale)
        }
        // It came with the entity's other components.
        (Some(_), None) => {}
        (None, _) => _ = entity.insert(transform_of(pose)),
    }
    if entity.is_despawned() {
        return;
    }
    match parent {
        Some(Some(parent)) => _ = entity.insert(ChildOf(parent)),
        Some(None) => _ = entity.remove::<ChildOf>(),
        None => {}
    }
}
