//! How much an update matters to a client whose link is full.
//!
//! An actor's share of the link is in proportion to its *urgency*: its priority, less for being far
//! from the client, and more for being the client's own. It is never zero, so nothing starves.

use super::RelevancyTracker;
use super::grid::Point;
use crate::ids::{ActorIndex, SessionIndex};
use crate::world::World;

/// Without a cull distance, the bonus for being near halves at this distance from the viewer.
const NEAR: f32 = 25.0;
/// How many times more urgent the nearest actor is than the furthest.
const NEARNESS_WEIGHT: f32 = 16.0;
/// How many times more urgent an actor is to its owner.
const OWNER_WEIGHT: f32 = 4.0;

/// Where a client sees from, in a form that is quick to measure from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Viewpoint {
    #[default]
    Nowhere,
    /// Single precision is enough for a weight.
    At([f32; 3]),
    /// It has several viewers, which only the tracker knows.
    Several,
}

/// All of an actor that its urgency depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject {
    position: Option<Point>,
    rounded_position: [f32; 3],
    priority: f32,
    near: f32,
}

impl Subject {
    pub(crate) fn of(world: &World, actor: ActorIndex) -> Self {
        let rules = world.rules(actor);
        let near = rules.cull_distance.map_or(NEAR, |cull| cull / 4.0).clamp(1e-9, 1e30);
        let position = world.position(actor);
        let rounded_position = position.unwrap_or_default().map(|value| value as f32);
        Self { position, rounded_position, priority: rules.priority, near }
    }

    /// Starts loading the game's struct, from which [`of`](Self::of) reads the position.
    #[inline]
    pub(crate) fn prefetch(world: &World, actor: ActorIndex) {
        let entry = world.entry(actor);
        world.prefetch_struct(entry.type_index, entry.row);
    }

    #[inline(always)]
    fn urgency(&self, distance_squared: f32, is_owned: bool) -> f32 {
        let distance = if distance_squared < f32::INFINITY { distance_squared.sqrt() } else { 0.0 };
        let weight = if is_owned { OWNER_WEIGHT } else { 1.0 };
        // From 1 down towards 1/16, always falling, so the nearest come first at any scale.
        let nearness = (self.near + distance / NEARNESS_WEIGHT) / (self.near + distance);
        self.priority * weight * nearness
    }
}

impl RelevancyTracker {
    pub(crate) fn viewpoint(&self, session: SessionIndex) -> Viewpoint {
        match self.grid.viewers_of(session) {
            [] => Viewpoint::Nowhere,
            [only] => Viewpoint::At(only.map(|value| value as f32)),
            _ => Viewpoint::Several,
        }
    }

    /// An actor's urgency to a session that has this `viewpoint`.
    #[inline(always)]
    pub(crate) fn urgency(
        &self,
        subject: &Subject,
        session: SessionIndex,
        viewpoint: &Viewpoint,
        is_owned: bool,
    ) -> f32 {
        let squared = match (&subject.position, viewpoint) {
            (Some(_), Viewpoint::At([x, y, z])) => {
                let at = subject.rounded_position;
                (x - at[0]).powi(2) + (y - at[1]).powi(2) + (z - at[2]).powi(2)
            }
            (Some(at), Viewpoint::Several) => self.nearest_viewer(session, at) as f32,
            (None, _) | (_, Viewpoint::Nowhere) => 0.0,
        };
        subject.urgency(squared, is_owned)
    }
}
