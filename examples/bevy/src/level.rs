//! The boxes that never move. Every app builds the same ones, so they are not sent.
//!
//! Each stands on the ground, so there are no ceilings, and one height says what is at a place.

use bevy::math::bounding::{Aabb3d, RayCast3d};
use bevy::prelude::*;
use onrep_bevy::prelude::*;

/// From the middle of the yard to each of its walls.
pub const HALF_WIDTH: f32 = 20.0;

/// The height of the two towers that the platform runs between.
pub const TOWER_HEIGHT: f32 = 2.4;

/// Where players enter the game.
pub const SPAWN_POINTS: [Vec3; 6] = [
    vec3(0.0, 0.0, 14.0),
    vec3(16.0, 0.0, -16.0),
    vec3(-16.0, 0.0, -16.0),
    vec3(16.0, 0.0, 16.0),
    vec3(-16.0, 0.0, 16.0),
    vec3(0.0, 0.0, -16.0),
];

/// What a box is, which only decides its colour.
#[derive(Clone, Copy)]
pub enum Kind {
    /// An edge of the yard.
    Wall,
    /// A tower, or one of its stairs.
    Tower,
    /// Cover.
    Crate,
}

/// The yard.
#[derive(Resource, Clone)]
pub struct Level {
    /// All that is in it.
    pub boxes: Vec<(Kind, Aabb3d)>,
}

impl Default for Level {
    fn default() -> Self {
        let mut level = Self { boxes: Vec::new() };
        let length = 2.0 * HALF_WIDTH + 2.0;
        // One half is the other's mirror image.
        for side in [-1.0, 1.0] {
            let edge = side * (HALF_WIDTH + 0.5);
            level.add(Kind::Wall, vec2(edge, 0.0), vec3(1.0, 3.0, length));
            level.add(Kind::Wall, vec2(0.0, edge), vec3(length, 3.0, 1.0));
            level.add(Kind::Tower, vec2(side * 10.0, -6.0), vec3(4.0, TOWER_HEIGHT, 4.0));
            for stair in (1..8_u8).map(f32::from) {
                let size = vec3(3.0, TOWER_HEIGHT - 0.3 * stair, 0.6);
                level.add(Kind::Tower, vec2(side * 10.0, -4.3 + 0.6 * stair), size);
            }
            level.add(Kind::Crate, vec2(side * 4.0, 1.0), vec3(2.0, 1.0, 2.0));
            level.add(Kind::Crate, vec2(side * 12.0, 9.0), vec3(2.0, 2.0, 2.0));
            level.add(Kind::Crate, vec2(side * 5.0, -13.0), vec3(3.0, 2.0, 1.5));
        }
        level
    }
}

impl Level {
    /// The copy that [`configure`](crate::configure) has given to one of onrep's worlds.
    pub fn of(world: &ActorWorld) -> &Self {
        world.resource().expect("start each session through `configure`")
    }

    fn add(&mut self, kind: Kind, middle: Vec2, size: Vec3) {
        let centre = vec3(middle.x, size.y / 2.0, middle.y);
        self.boxes.push((kind, Aabb3d::new(centre, size / 2.0)));
    }

    /// The top of the highest box within `radius` of a place on each axis, or else the ground.
    pub fn height(&self, place: Vec3, radius: f32) -> f32 {
        let is_near = |solid: &&Aabb3d| {
            let nearest = Vec3::from(solid.closest_point(place));
            (nearest - place).xz().abs().max_element() < radius
        };
        self.solids().filter(is_near).map(|solid| solid.max.y).fold(0.0, f32::max)
    }

    /// Moves a body sideways, on one axis at a time so that it slides along a wall. It passes over
    /// whatever is at most `climb` above it.
    pub fn slide(&self, mut place: Vec3, motion: Vec3, radius: f32, climb: f32) -> Vec3 {
        for axis in [Vec3::X, Vec3::Z] {
            let next = place + motion * axis;
            if self.height(next, radius) <= place.y + climb {
                place = next;
            }
        }
        place
    }

    /// How far a ray goes before it meets a box, the ground or its own end.
    pub fn cast(&self, ray: &RayCast3d) -> f32 {
        let ground = Aabb3d::new(Vec3::NEG_Y, vec3(HALF_WIDTH, 1.0, HALF_WIDTH));
        let hits = self.solids().chain([&ground]).filter_map(|it| ray.aabb_intersection_at(it));
        hits.fold(ray.max, f32::min)
    }

    fn solids(&self) -> impl Iterator<Item = &Aabb3d> {
        self.boxes.iter().map(|(_, solid)| solid)
    }
}
