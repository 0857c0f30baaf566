//! Reads the keyboard and the mouse into [`Controls`].

use std::f32::consts::TAU;

use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::prelude::*;
use bevy::window::{CursorGrabMode, CursorOptions};

use crate::controls::{Controls, UseBuggy};
use crate::player::MAX_PITCH;

const RADIANS_PER_PIXEL: f32 = 0.002;
/// For the arrow keys.
const RADIANS_PER_SECOND: f32 = 1.8;

pub(super) fn plugin(app: &mut App) {
    // Before the fixed steps, so that a key acts in the frame in which it is pressed.
    let read = (read_buttons, turn, grab_cursor).chain();
    app.add_systems(RunFixedMainLoop, read.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop));
}

/// Also true of a tap that began and ended within a slow frame.
fn is_down(keys: &ButtonInput<KeyCode>, key: KeyCode) -> bool {
    keys.pressed(key) || keys.just_pressed(key)
}

fn axis(keys: &ButtonInput<KeyCode>, less: KeyCode, more: KeyCode) -> f32 {
    f32::from(is_down(keys, more)) - f32::from(is_down(keys, less))
}

fn read_buttons(
    keys: Res<ButtonInput<KeyCode>>,
    mouse: Res<ButtonInput<MouseButton>>,
    cursor: Single<&CursorOptions>,
    mut controls: ResMut<Controls>,
    mut commands: Commands,
) {
    controls.walk.x = axis(&keys, KeyCode::KeyA, KeyCode::KeyD);
    controls.walk.y = axis(&keys, KeyCode::KeyS, KeyCode::KeyW);
    controls.jump = is_down(&keys, KeyCode::Space);
    let is_clicking = mouse.pressed(MouseButton::Left) || mouse.just_pressed(MouseButton::Left);
    controls.fire = is_down(&keys, KeyCode::KeyF) || (is_clicking && !cursor.visible);
    if keys.just_pressed(KeyCode::KeyE) {
        commands.trigger(UseBuggy);
    }
}

fn turn(
    keys: Res<ButtonInput<KeyCode>>,
    motion: Res<AccumulatedMouseMotion>,
    cursor: Single<&CursorOptions>,
    time: Res<Time>,
    mut controls: ResMut<Controls>,
) {
    let left = axis(&keys, KeyCode::ArrowRight, KeyCode::ArrowLeft);
    let up = axis(&keys, KeyCode::ArrowDown, KeyCode::ArrowUp);
    let mut turn = vec2(left, up / 2.0) * RADIANS_PER_SECOND * time.delta_secs();
    if !cursor.visible {
        turn -= motion.delta * RADIANS_PER_PIXEL;
    }
    controls.yaw = (controls.yaw + turn.x) % TAU;
    controls.pitch = (controls.pitch + turn.y).clamp(-MAX_PITCH, MAX_PITCH);
}

fn grab_cursor(
    keys: Res<ButtonInput<KeyCode>>,
    mouse: Res<ButtonInput<MouseButton>>,
    mut cursor: Single<&mut CursorOptions>,
) {
    if keys.just_pressed(KeyCode::Escape) {
        cursor.grab_mode = CursorGrabMode::None;
        cursor.visible = true;
    } else if mouse.just_pressed(MouseButton::Left) {
        cursor.grab_mode = CursorGrabMode::Locked;
        cursor.visible = false;
    }
}
