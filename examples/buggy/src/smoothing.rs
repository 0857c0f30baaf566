//! Hiding corrections: a body is drawn where it was, and that offset fades.

use std::collections::BTreeMap;

use onrep::{AnyRef, RigidBody};
use rapier3d::prelude::{Rotation, Vector};

use crate::physics::Physics;

/// The share of an offset that a step leaves, so a tenth is left after about a quarter of a second.
const KEPT: f32 = 0.85;

/// How far each body is drawn from its prediction.
#[derive(Default)]
pub struct Smoothing {
    offsets: BTreeMap<AnyRef, (Vector, Rotation)>,
}

impl Smoothing {
    /// Keeps the bodies drawn as they were `before` a replay.
    pub fn absorb(&mut self, before: &[(AnyRef, RigidBody)], physics: &Physics) {
        let mut offsets = BTreeMap::new();
        for &(actor, before) in before {
            let Some(after) = physics.get(actor) else { continue };
            let drawn = self.apply(actor, before);
            let shift = Vector::from(drawn.position) - Vector::from(after.position);
            let turn = rotation(&drawn) * rotation(&after).inverse();
            offsets.insert(actor, (shift, turn.normalize()));
        }
        self.offsets = offsets;
    }

    /// Call it once in each step.
    pub fn fade(&mut self) {
        for (shift, turn) in self.offsets.values_mut() {
            *shift *= KEPT;
            *turn = Rotation::IDENTITY.lerp(*turn, KEPT);
        }
    }

    /// Where to draw a predicted body.
    pub fn apply(&self, actor: AnyRef, mut body: RigidBody) -> RigidBody {
        if let Some(&(shift, turn)) = self.offsets.get(&actor) {
            body.position = (Vector::from(body.position) + shift).into();
            body.rotation = (turn * rotation(&body)).to_array();
        }
        body
    }
}

fn rotation(body: &RigidBody) -> Rotation {
    Rotation::from_array(body.rotation)
}
