//! The view: through the player's eyes on foot, and from behind it in the buggy or when it is dead.

use bevy::light::NotShadowCaster;
use bevy::math::bounding::RayCast3d;
use bevy::prelude::*;

use super::models::{DARK, MUZZLE, Parts};
use super::visible_if;
use crate::controls::{Controls, Me};
use crate::level::Level;
use crate::life::Revived;
use crate::player::{EYE, Player};

/// From the player's eyes to a camera that follows it.
const BOOM: Vec3 = vec3(0.0, 2.2, 6.0);

pub(super) fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn_camera)
        .add_systems(Update, (follow_player, show_gun))
        .add_observer(face_the_middle);
}

/// The gun that the player sees in its own hand.
#[derive(Component)]
struct OwnGun;

fn spawn_camera(mut parts: Parts, mut commands: Commands) {
    let barrel = parts.make(Cuboid::new(0.035, 0.035, 0.3), DARK, MUZZLE + Vec3::Z * 0.15);
    let steel = Color::srgb(0.22, 0.24, 0.28);
    let stock = parts.make(Cuboid::new(0.07, 0.08, 0.4), steel, MUZZLE + vec3(0.0, -0.01, 0.38));
    commands.spawn((
        Camera3d::default(),
        Projection::from(PerspectiveProjection { fov: 60_f32.to_radians(), ..default() }),
        // It looks over the yard until there is a player.
        Transform::from_xyz(0.0, 14.0, 26.0).looking_at(Vec3::ZERO, Vec3::Y),
        children![(
            OwnGun,
            Transform::default(),
            Visibility::Hidden,
            children![(barrel, NotShadowCaster), (stock, NotShadowCaster)],
        )],
    ));
}

pub(super) fn follow_player(
    me: Single<(Entity, &Player), Me>,
    camera: Single<Entity, With<Camera3d>>,
    mut transforms: ParamSet<(TransformHelper, Query<&mut Transform>)>,
    mut controls: ResMut<Controls>,
    level: Res<Level>,
) -> Result {
    let (entity, player) = *me;
    // A rider's `Transform` is relative to its parent, and its `GlobalTransform` is a frame old.
    let body = transforms.p0().compute_global_transform(entity)?;
    let eye = body.translation() + EYE;
    if player.is_seated {
        controls.look_along(*body.forward());
    }
    let view = if player.is_on_foot() {
        // The aim is the controls', so that it turns in each frame and not in each step.
        Transform::from_translation(eye).with_rotation(controls.aim())
    } else {
        let direction = Quat::from_rotation_y(controls.yaw) * Dir3::new(BOOM)?;
        // It stops short of a wall.
        let length = 0.9 * level.cast(&RayCast3d::new(eye, direction, BOOM.length()));
        Transform::from_translation(eye + direction * length).looking_to(-direction, Vec3::Y)
    };
    *transforms.p1().get_mut(*camera)? = view;
    Ok(())
}

fn show_gun(me: Option<Single<&Player, Me>>, mut gun: Single<&mut Visibility, With<OwnGun>>) {
    gun.set_if_neq(visible_if(me.is_some_and(|me| me.is_on_foot())));
}

fn face_the_middle(revived: On<Revived>, me: Query<&Player, Me>, mut controls: ResMut<Controls>) {
    if let Ok(player) = me.get(revived.entity) {
        controls.look_along(-Vec3::from(player.place.position));
    }
}
