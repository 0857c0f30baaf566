//! A platform that the server moves between the towers.

use bevy::math::bounding::Aabb3d;
use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::level::TOWER_HEIGHT;
use crate::player::RADIUS;

/// Its width, thickness and depth.
pub const SIZE: Vec3 = vec3(4.0, 0.25, 4.0);
/// The middle of its path. It is just above the towers, so that a rider is never inside one.
const MIDDLE: Vec3 = vec3(0.0, TOWER_HEIGHT + 0.05, -6.0);
/// How far it goes each way, which brings it up to a tower.
const TRAVEL: f32 = 6.0;
const RADIANS_PER_SECOND: f64 = 0.5;

pub(crate) fn plugin(app: &mut App) {
    app.add_actor::<Platform>()
        .add_systems(OnEnter(NetState::Online), spawn_platform.run_if(is_server))
        .add_systems(FixedUpdate, move_platforms.run_if(is_server));
}

/// It carries whoever stands on it.
// With a history, the server steps each player against the platform as that player drew it.
#[derive(Actor, Component, Default)]
#[actor(history = 0.6)]
pub struct Platform {
    /// The middle of its top.
    #[rep(position, interpolate, quantise = 0.01)]
    pub top: Vec3,
}

impl Platform {
    /// Whether it is under or over a player who is at `offset` from its top.
    pub fn covers(offset: Vec3) -> bool {
        offset.xz().abs().cmplt(SIZE.xz() / 2.0 + RADIUS).all()
    }

    /// What stops a shot.
    pub fn hit_box(&self) -> Aabb3d {
        Aabb3d::new(self.top - Vec3::Y * SIZE.y / 2.0, SIZE / 2.0)
    }
}

fn spawn_platform(mut commands: Commands) {
    commands.spawn(Platform { top: MIDDLE });
}

fn move_platforms(mut platforms: Query<&mut Platform>, time: Res<Time>) {
    let swing = (time.elapsed_secs_f64() * RADIANS_PER_SECOND).sin() as f32;
    for mut platform in &mut platforms {
        platform.top = MIDDLE + Vec3::X * TRAVEL * swing;
    }
}
