//! The meshes of actors, added when this app's player first sees each.
//!
//! The plug-in writes an actor's own `Transform`, so every mesh is on a child entity.

use std::f32::consts::FRAC_PI_2;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use onrep_bevy::prelude::*;

use super::scenery::matte;
use super::{colour_of, visible_if};
use crate::buggy::Buggy;
use crate::platform::{self, Platform};
use crate::player::{EYE, HEIGHT, Player, RADIUS};

pub(super) const DARK: Color = Color::srgb(0.13, 0.14, 0.17);
/// The end of a player's gun, relative to its eyes.
pub(super) const MUZZLE: Vec3 = vec3(0.3, -0.3, -0.95);

pub(super) fn plugin(app: &mut App) {
    app.add_observer(show_player)
        .add_observer(show_platform)
        .add_observer(show_buggy)
        .add_systems(Update, (pose_bodies, pose_heads));
}

/// Makes the parts of a model.
#[derive(SystemParam)]
pub(super) struct Parts<'w> {
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: ResMut<'w, Assets<StandardMaterial>>,
}

impl Parts<'_> {
    pub(super) fn make(&mut self, shape: impl Into<Mesh>, colour: Color, at: Vec3) -> Part {
        let material = MeshMaterial3d(self.materials.add(matte(colour)));
        (Mesh3d(self.meshes.add(shape)), material, Transform::from_translation(at))
    }
}

type Part = (Mesh3d, MeshMaterial3d<StandardMaterial>, Transform);

/// All of a player's meshes, which fall over when it dies.
#[derive(Component)]
#[require(Transform, Visibility)]
struct Body(Entity);

/// Its visor and its gun, which follow its pitch.
#[derive(Component)]
#[require(Transform::from_translation(EYE), Visibility)]
struct Head(Entity);

fn show_player(
    seen: On<Add, Seen>,
    players: Query<&Player>,
    mut parts: Parts,
    mut commands: Commands,
) {
    let Ok(player) = players.get(seen.entity) else { return };
    let trunk = Capsule3d::new(RADIUS, HEIGHT - 2.0 * RADIUS);
    let trunk = parts.make(trunk, colour_of(player), Vec3::Y * HEIGHT / 2.0);
    let visor = parts.make(Cuboid::new(0.5, 0.18, 0.3), DARK, vec3(0.0, -0.05, -0.26));
    let gun = parts.make(Cuboid::new(0.12, 0.14, 0.8), DARK, MUZZLE + Vec3::Z * 0.4);
    commands.entity(seen.entity).insert(Visibility::default()).with_child((
        Body(seen.entity),
        children![trunk, (Head(seen.entity), children![visor, gun])],
    ));
}

fn show_platform(
    seen: On<Add, Seen>,
    platforms: Query<(), With<Platform>>,
    mut parts: Parts,
    mut commands: Commands,
) {
    if platforms.contains(seen.entity) {
        let middle = Vec3::NEG_Y * platform::SIZE.y / 2.0;
        let deck =
            parts.make(Cuboid::from_size(platform::SIZE), Color::srgb(1.0, 0.78, 0.1), middle);
        commands.entity(seen.entity).insert(Visibility::default()).with_child(deck);
    }
}

fn show_buggy(
    seen: On<Add, Seen>,
    buggies: Query<(), With<Buggy>>,
    mut parts: Parts,
    mut commands: Commands,
) {
    if !buggies.contains(seen.entity) {
        return;
    }
    let red = Color::srgb(0.85, 0.16, 0.12);
    commands.entity(seen.entity).insert(Visibility::default()).with_children(|buggy| {
        buggy.spawn(parts.make(Cuboid::new(1.4, 0.4, 2.6), red, vec3(0.0, 0.5, 0.0)));
        buggy.spawn(parts.make(Cuboid::new(1.1, 0.25, 0.8), red, vec3(0.0, 0.82, -0.8)));
        buggy.spawn(parts.make(Cuboid::new(0.9, 0.6, 0.15), DARK, vec3(0.0, 1.0, 0.7)));
        for side in [-1.0, 1.0] {
            let lamp = vec3(side * 0.45, 0.55, -1.3);
            buggy.spawn(parts.make(Cuboid::new(0.3, 0.15, 0.05), Color::WHITE, lamp));
            for axle in [-0.85, 0.85] {
                let wheel = Mesh::from(Cylinder::new(0.42, 0.35));
                let wheel = wheel.rotated_by(Quat::from_rotation_z(FRAC_PI_2));
                buggy.spawn(parts.make(wheel, DARK, vec3(side * 0.88, 0.42, axle)));
            }
        }
    });
}

fn pose_bodies(
    mut bodies: Query<(&Body, &mut Transform, &mut Visibility)>,
    players: Query<(&Player, Has<Autonomous>)>,
) {
    let fallen = Transform::from_xyz(0.0, RADIUS, -HEIGHT / 2.0)
        .with_rotation(Quat::from_rotation_x(FRAC_PI_2));
    for (body, mut transform, mut visibility) in &mut bodies {
        let Ok((player, is_me)) = players.get(body.0) else { continue };
        transform.set_if_neq(if player.is_alive() { Transform::IDENTITY } else { fallen });
        let holds_camera = is_me && player.is_on_foot();
        visibility.set_if_neq(visible_if(!holds_camera));
    }
}

fn pose_heads(mut heads: Query<(&Head, &mut Transform)>, players: Query<&Player>) {
    for (head, mut transform) in &mut heads {
        if let Ok(player) = players.get(head.0) {
            transform.rotation = Quat::from_rotation_x(player.pitch);
        }
    }
}
