//! The page's keys, mouse, sticks and camera.

use glam::vec2;

use super::*;
use crate::page::camera::Camera;
use crate::page::controls::{Controls, Pad, switch_of};
use crate::page::stick::REACH;
use crate::scene::{FOLLOW_ZOOM, View};
use crate::sparks::Sparks;
use crate::switches::Switch;

const LAST_AIM: f32 = 1.0;
const LANDING: Vec2 = vec2(100.0, 500.0);

/// For a player in the middle of the arena, which is drawn at twice its size.
fn input(controls: &mut Controls) -> Input {
    let me = Player { position: (SIZE / 2.0).into(), aim: LAST_AIM, ..Player::default() };
    controls.take_input(&me, Camera::new(2.0 * SIZE, Vec2::ZERO, 1.0))
}

#[test]
fn three_fingers_run_fire_and_beam_at_once() {
    let mut controls = Controls::default();
    for (finger, pad) in [(1, Pad::Run), (2, Pad::Aim), (3, Pad::Beam)] {
        controls.press(finger, pad, LANDING);
    }
    controls.drag(1, LANDING + vec2(0.0, REACH / 2.0));
    controls.drag(2, LANDING - vec2(REACH, 0.0));
    let Input { run, aim, fire, beam } = input(&mut controls);
    assert_eq!((run, aim, fire, beam), ([0.0, 0.5], PI, true, true));

    controls.lift(2);
    controls.lift(3);
    let Input { run, aim, fire, beam } = input(&mut controls);
    assert_eq!((run, aim, fire, beam), ([0.0, 0.5], LAST_AIM, false, false));
}

#[test]
fn a_resting_thumb_does_nothing_and_a_light_push_only_aims() {
    let mut controls = Controls::default();
    controls.press(1, Pad::Aim, LANDING);
    controls.drag(1, LANDING + vec2(3.0, 0.0));
    assert_eq!(input(&mut controls).aim, LAST_AIM);
    controls.drag(1, LANDING + vec2(REACH / 2.0, 0.0));
    let Input { aim, fire, .. } = input(&mut controls);
    assert_eq!((aim, fire), (0.0, false));
}

#[test]
fn no_push_runs_faster_than_the_server_allows() {
    let mut controls = Controls::default();
    controls.set_key("KeyD", true);
    controls.press(1, Pad::Run, LANDING);
    for degrees in 0..360 {
        controls.drag(1, LANDING + Vec2::from_angle((degrees as f32).to_radians()) * 900.0);
        assert!((Vec2::from(input(&mut controls).run).length() - 1.0).abs() < 1e-5);
    }
}

#[test]
fn a_second_finger_leaves_a_held_stick_alone() {
    let mut controls = Controls::default();
    controls.press(1, Pad::Run, LANDING);
    controls.drag(1, LANDING + vec2(REACH, 0.0));
    controls.press(2, Pad::Run, Vec2::ZERO);
    controls.drag(2, Vec2::ZERO);
    controls.lift(2);
    assert_eq!(input(&mut controls).run, [1.0, 0.0]);
    assert_eq!(controls.run_stick.grip().unwrap().centre, LANDING);
}

#[test]
fn a_press_between_two_steps_counts_once() {
    let mut controls = Controls::default();
    controls.set_mouse(vec2(SIZE.x, 0.0), 1);
    controls.set_mouse(vec2(SIZE.x, 0.0), 0);
    controls.set_key("KeyE", true);
    controls.set_key("KeyE", false);
    for is_first in [true, false] {
        let Input { aim, fire, beam, .. } = input(&mut controls);
        assert_eq!((aim, fire, beam), (-PI / 2.0, is_first, is_first));
    }
}

#[test]
fn two_keys_for_one_way_are_held_apart() {
    let mut controls = Controls::default();
    controls.set_key("KeyW", true);
    controls.set_key("ArrowUp", true);
    controls.set_key("KeyW", false);
    assert_eq!(input(&mut controls).run, [0.0, -1.0]);
    assert!(!controls.set_key("Tab", true));
}

#[test]
fn losing_the_focus_releases_everything() {
    let mut controls = Controls::default();
    controls.set_key("KeyW", true);
    controls.set_key("Space", true);
    controls.set_mouse(LANDING, 3);
    controls.press(1, Pad::Aim, LANDING);
    controls.drag(1, Vec2::ZERO);
    controls.press(2, Pad::Beam, LANDING);
    controls.release_all();
    let Input { run, fire, beam, .. } = input(&mut controls);
    assert_eq!((run, fire, beam), ([0.0, 0.0], false, false));
}

#[test]
fn the_number_keys_are_the_switches() {
    assert_eq!(switch_of("Digit1"), Some(Switch::Lag));
    assert_eq!(switch_of("Numpad5"), Some(Switch::Truth));
    assert_eq!(["Digit0", "Digit6", "NumpadAdd", "KeyA"].map(switch_of), [None; 4]);
}

#[test]
fn a_large_canvas_has_the_whole_arena_in_its_middle() {
    let camera = Camera::new(vec2(2000.0, SIZE.y), Vec2::ZERO, 1.0);
    assert_eq!((camera.scale, camera.origin), (1.0, vec2(550.0, 0.0)));
}

#[test]
fn an_upright_phone_scrolls_and_keeps_the_player_in_sight() {
    let canvas = vec2(390.0, 550.0);
    for focus in [Vec2::splat(RADIUS), SIZE / 2.0, SIZE - RADIUS] {
        let camera = Camera::new(canvas, focus, 1.0);
        let [left, right] = [Vec2::ZERO, canvas].map(|corner| camera.to_arena(corner).x);
        assert!(camera.scale > 0.6);
        assert!(-0.01 <= left && left < focus.x && focus.x < right && right <= SIZE.x + 0.01);
    }
    assert!(Camera::new(Vec2::ZERO, Vec2::ZERO, 1.0).to_arena(Vec2::ONE).is_finite());
}

#[test]
fn the_camera_is_on_the_own_player_or_closer_on_a_followed_one() {
    let game = Match::new(&[[400.0, 50.0], [500.0, 320.0]]);
    let sparks = Sparks::default();
    let live = View::new(game.net.client_world(game.players[0].0), &sparks);
    let phone = vec2(390.0, 550.0);
    assert_eq!(Camera::of_view(phone, &live).to_arena(phone / 2.0).x.round(), 400.0);

    let camera = Camera::of_view(SIZE, &View { followed: Some(1), ..live });
    assert_eq!(camera.scale, FOLLOW_ZOOM);
    assert_eq!(camera.to_arena(SIZE / 2.0).round(), vec2(500.0, 320.0));
}
