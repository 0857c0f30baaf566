//! The sky, the sun and the level's meshes.

use bevy::light::CascadeShadowConfigBuilder;
use bevy::math::bounding::BoundingVolume;
use bevy::prelude::*;

use crate::level::{HALF_WIDTH, Kind, Level};

/// The ground is a chequerboard of this many squares a side, so that motion shows.
const TILES: u8 = 10;

pub(super) fn plugin(app: &mut App) {
    let sky = Color::srgb(0.53, 0.73, 0.92);
    let ambient = Color::srgb(0.8, 0.88, 1.0);
    app.insert_resource(ClearColor(sky))
        .insert_resource(GlobalAmbientLight { color: ambient, brightness: 700.0, ..default() })
        .add_systems(Startup, (spawn_sun, spawn_ground, spawn_boxes));
}

pub(super) fn matte(colour: Color) -> StandardMaterial {
    StandardMaterial { base_color: colour, perceptual_roughness: 0.9, ..default() }
}

fn spawn_sun(mut commands: Commands) {
    let shadows =
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 45.0, ..default() };
    commands.spawn((
        DirectionalLight { illuminance: 5000.0, shadow_maps_enabled: true, ..default() },
        shadows.build(),
        Transform::default().looking_to(vec3(-0.6, -1.0, -0.45), Vec3::Y),
    ));
}

fn spawn_ground(
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    let width = 2.0 * HALF_WIDTH / f32::from(TILES);
    let mesh = meshes.add(Plane3d::new(Vec3::Y, Vec2::splat(width / 2.0)));
    let shades = [0.42, 0.47].map(|light| materials.add(matte(Color::hsl(215.0, 0.12, light))));
    let middle = |index: u8| (f32::from(index) + 0.5) * width - HALF_WIDTH;
    for row in 0..TILES {
        for column in 0..TILES {
            commands.spawn((
                Mesh3d(mesh.clone()),
                MeshMaterial3d(shades[usize::from((row + column) % 2)].clone()),
                Transform::from_xyz(middle(column), 0.0, middle(row)),
            ));
        }
    }
}

fn spawn_boxes(
    level: Res<Level>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    for (kind, solid) in &level.boxes {
        let colour = match kind {
            Kind::Wall => Color::srgb(0.36, 0.44, 0.56),
            Kind::Tower => Color::srgb(0.85, 0.84, 0.8),
            Kind::Crate => Color::srgb(0.78, 0.52, 0.28),
        };
        commands.spawn((
            Mesh3d(meshes.add(Cuboid { half_size: solid.half_size().into() })),
            MeshMaterial3d(materials.add(matte(colour))),
            Transform::from_translation(solid.center().into()),
        ));
    }
}
