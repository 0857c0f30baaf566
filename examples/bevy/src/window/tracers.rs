//! Draws shots. The player's own appear as it fires, and the others' when the server tells of them.

use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use onrep_bevy::prelude::*;

use super::camera::follow_player;
use super::colour_of;
use super::models::MUZZLE;
use crate::controls::{Controls, Me};
use crate::player::{EYE, Player, PlayerCall};

const LIFETIME: f32 = 0.25;
const BEAM_RADIUS: f32 = 0.02;
const SPARK_RADIUS: f32 = 0.12;

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Update, (fade, trace_own_shot.after(follow_player)).chain())
        .add_observer(trace_other_shot)
        .add_observer(spawn_tracer);
}

#[derive(Event)]
struct Tracer {
    start: Vec3,
    end: Vec3,
    colour: Color,
}

#[derive(Component)]
struct Fading(Timer);

/// `shots` is predicted, so this does not wait for the server.
fn trace_own_shot(
    me: Single<(&Player, &ActorId), Me>,
    camera: Single<&Transform, With<Camera3d>>,
    controls: Res<Controls>,
    net: NetClient,
    mut drawn: Local<u32>,
    mut commands: Commands,
) {
    let (player, id) = *me;
    if player.shots > *drawn {
        let end = player.trace(id.of(), controls.aim(), net.world()).end;
        let start = camera.transform_point(MUZZLE);
        commands.trigger(Tracer { start, end, colour: colour_of(player) });
    }
    *drawn = player.shots;
}

fn trace_other_shot(
    called: On<Called<Player>>,
    others: Query<(&Player, &GlobalTransform), With<Simulated>>,
    mut commands: Commands,
) {
    if let PlayerCall::ShowShot { end, .. } = *called.call()
        && let Ok((player, body)) = others.get(called.entity)
    {
        let start = body.transform_point(EYE + Quat::from_rotation_x(player.pitch) * MUZZLE);
        commands.trigger(Tracer { start, end, colour: colour_of(player) });
    }
}

fn spawn_tracer(
    tracer: On<Tracer>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut commands: Commands,
) {
    let Ok((direction, length)) = Dir3::new_and_length(tracer.end - tracer.start) else { return };
    let material = materials.add(StandardMaterial {
        base_color: tracer.colour.lighter(0.1),
        unlit: true,
        alpha_mode: AlphaMode::Blend,
        ..default()
    });
    let beam = Transform::from_translation(tracer.start.midpoint(tracer.end))
        .with_rotation(Quat::from_rotation_arc(Vec3::Y, *direction));
    let spark = Transform::from_translation(tracer.end);
    for (mesh, transform) in [
        (meshes.add(Cylinder::new(BEAM_RADIUS, length)), beam),
        (meshes.add(Sphere::new(SPARK_RADIUS).mesh().uv(12, 8)), spark),
    ] {
        let fading = Fading(Timer::from_seconds(LIFETIME, TimerMode::Once));
        let material = MeshMaterial3d(material.clone());
        commands.spawn((Mesh3d(mesh), material, transform, fading, NotShadowCaster));
    }
}

fn fade(
    mut parts: Query<(Entity, &mut Fading, &MeshMaterial3d<StandardMaterial>)>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for (entity, mut fading, material) in &mut parts {
        if fading.0.is_finished() {
            commands.entity(entity).despawn();
        } else if let Some(mut material) = materials.get_mut(material) {
            material.base_color.set_alpha(fading.0.fraction_remaining());
        }
        // Last, so that even a slow frame shows it once.
        fading.0.tick(time.delta());
    }
}
