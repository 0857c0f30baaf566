//! A rapier world with a body for each actor. The server and each predicting client have one.
//!
//! All that a step depends on is in the actors, but for rapier's cache of contacts. So setting the
//! bodies from actors is both a rewind and a load.

use std::collections::BTreeMap;

use onrep::{AnyRef, RigidBody};
use rapier3d::prelude::{
    ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, Rotation, SharedShape, Vector,
};

use crate::actors::{Controls, STEP};

/// Of its centre above the ground, in metres.
pub const BUGGY_HEIGHT: f32 = 0.4;
/// In metres.
pub const BALL_RADIUS: f32 = 0.6;
/// In metres per second squared, at full throttle.
const ACCELERATION: f32 = 12.0;
/// In radians per second, at full lock.
const TURN_RATE: f32 = 2.5;
/// The share of a skid, or of an unwanted turn, that the tyres stop in one step.
const GRIP: f32 = 0.2;

/// What an actor's body is made as.
#[derive(Clone, Copy)]
pub enum Shape {
    /// A box that slides, with its nose along x.
    Buggy,
    /// A light sphere.
    Ball,
}

/// Bodies on endless flat ground, with z up.
pub struct Physics {
    world: PhysicsWorld,
    handles: BTreeMap<AnyRef, RigidBodyHandle>,
}

impl Physics {
    /// The ground alone.
    pub fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = Vector::Z * -9.81;
        world.integration_parameters.dt = STEP.as_secs_f32();
        let ground = SharedShape::halfspace(Vector::Z);
        world.insert_collider(ColliderBuilder::new(ground).friction(0.3), None);
        Self { world, handles: BTreeMap::new() }
    }

    /// Puts an actor's body in this state, and makes it first if it has none.
    pub fn set(&mut self, actor: AnyRef, shape: Shape, state: &RigidBody) {
        let handle = *self.handles.entry(actor).or_insert_with(|| insert(&mut self.world, shape));
        let body = &mut self.world.bodies[handle];
        body.set_translation(state.position.into(), true);
        body.set_rotation(Rotation::from_array(state.rotation).normalize(), true);
        body.set_linvel(state.velocity.into(), true);
        body.set_angvel(state.spin.into(), true);
    }

    /// The state of an actor's body, if it has one.
    pub fn get(&self, actor: AnyRef) -> Option<RigidBody> {
        let body = &self.world.bodies[*self.handles.get(&actor)?];
        Some(RigidBody {
            position: body.translation().into(),
            rotation: body.rotation().to_array(),
            velocity: body.linvel().into(),
            spin: body.angvel().into(),
            sleeping: false,
        })
    }

    /// Every actor that has a body, with its state.
    pub fn bodies(&self) -> impl Iterator<Item = (AnyRef, RigidBody)> {
        self.handles.keys().filter_map(|actor| Some((*actor, self.get(*actor)?)))
    }

    /// Removes the bodies of actors that have gone.
    pub fn retain(&mut self, exists: impl Fn(AnyRef) -> bool) {
        for (_, handle) in self.handles.extract_if(.., |actor, _| !exists(*actor)) {
            self.world.remove_body(handle);
        }
    }

    /// Applies a buggy's engine and tyres for the next step.
    pub fn drive(&mut self, actor: AnyRef, controls: Controls) {
        let Some(handle) = self.handles.get(&actor) else { return };
        let body = &mut self.world.bodies[*handle];
        let forward = *body.rotation() * Vector::X;
        let left = *body.rotation() * Vector::Y;
        let engine = f32::from(controls.throttle) / 100.0 * ACCELERATION * STEP.as_secs_f32();
        let skid = body.linvel().dot(left);
        body.set_linvel(body.linvel() + forward * engine - left * skid * GRIP, true);
        let turn = f32::from(controls.steer) / 100.0 * TURN_RATE - body.angvel().z;
        body.set_angvel(body.angvel() + Vector::Z * turn * GRIP, true);
    }

    /// Moves every body on by [`STEP`].
    pub fn step(&mut self) {
        self.world.step();
    }
}

fn insert(world: &mut PhysicsWorld, shape: Shape) -> RigidBodyHandle {
    // The time until a body sleeps is state that no actor has, so a replay could not repeat it.
    let body = RigidBodyBuilder::dynamic().can_sleep(false).linear_damping(0.8);
    let collider = match shape {
        Shape::Buggy => ColliderBuilder::cuboid(1.0, 0.7, BUGGY_HEIGHT).mass(200.0).friction(0.1),
        Shape::Ball => ColliderBuilder::ball(BALL_RADIUS).mass(20.0).restitution(0.5),
    };
    world.insert(body.angular_damping(0.8), collider).0
}
