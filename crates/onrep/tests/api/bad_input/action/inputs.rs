//! Forged times in inputs and calls, and forged `SameInputs`. The zoo's handlers check what they are
//! told of time, and what they see.

use onrep::link::Channel::{Datagram, Ordered};
use onrep::link::DisconnectKind;

use super::forge::{MAX_COUNTER, input, look, repeated_inputs, same_inputs};
use super::scene::Scene;

fn steps(scene: &Scene) -> u32 {
    scene.net.server_world()[scene.pawn].steps
}

#[test]
fn the_furthest_times_in_inputs_and_calls_are_clamped() {
    let mut scene = Scene::new();
    let claims = [[MAX_COUNTER; 2], [0, MAX_COUNTER], [MAX_COUNTER, 0], [0; 2]];
    for (round, times) in (0..).zip(claims) {
        let offset = if times[1] == 0 { i8::MIN } else { i8::MAX };
        for (handle, actor) in (0..).zip([scene.pawn.id(), scene.cart.id()]) {
            scene.suspect.up.forge(Datagram, &input(actor, round * 2 + 1, handle, times, offset));
        }
        scene.run(1);
        // These are each a step later still.
        for handle in 0..2 {
            scene.suspect.up.forge(Datagram, &same_inputs(handle, round * 2 + 2));
        }
        scene.suspect.up.forge(Ordered, &look(scene.head.id(), (round << 22) + 0x3f_ffff));
        scene.run(1);
    }
    scene.run(1);
    assert_eq!(steps(&scene), 8);
    assert_eq!(scene.net.world()[scene.head].looks, 4);
    assert_eq!(scene.take_rejections(), []);
}

#[test]
fn a_time_past_the_limit_drops_its_sender() {
    for times in [[MAX_COUNTER + 1, 0], [0, u64::MAX]] {
        let mut scene = Scene::new();
        scene.suspect.up.forge(Datagram, &input(scene.pawn.id(), 1, 0, times, 0));
        scene.run(3);
        assert_eq!(steps(&scene), 0);
        assert_eq!(scene.suspect.end.unwrap().kind(), DisconnectKind::Malformed);
    }
}

#[test]
fn same_inputs_are_ignored_with_an_unbound_handle_or_from_far_ahead() {
    let mut scene = Scene::new();
    scene.suspect.up.forge(Datagram, &input(scene.pawn.id(), 1, 5, [0; 2], 0));
    scene.run(1);
    let unbound = [0, 6, 62, 63].map(|handle| same_inputs(handle, 2));
    let far = [0, 1, 257, 0x8000, 0x8001, 0xffff].map(|newest| same_inputs(5, newest));
    for message in unbound.iter().chain(&far) {
        scene.suspect.up.forge(Datagram, message);
    }
    scene.run(3);
    assert_eq!(steps(&scene), 1);
    assert_eq!(scene.suspect.end, None);
}

#[test]
fn same_inputs_gain_no_speed_and_do_not_outlast_their_possession() {
    let mut scene = Scene::new();
    scene.suspect.up.forge(Datagram, &input(scene.pawn.id(), 1, 0, [0; 2], 0));
    for _ in 0..20 {
        scene.run(1);
        scene.suspect.up.forge(Datagram, &same_inputs(0, u64::from(steps(&scene)) + 255));
    }
    scene.run(1);
    let before = steps(&scene);
    assert!((20..30).contains(&before), "{before} steps in 27 ticks");

    scene.net.world().set_owner(scene.pawn, scene.healthy).unwrap();
    for _ in 0..4 {
        scene.suspect.up.forge(Datagram, &same_inputs(0, u64::from(before) + 1));
        scene.run(1);
    }
    assert_eq!(steps(&scene), before);
}

#[test]
fn a_flood_of_same_inputs_for_a_driven_actor_leaves_few_waiting() {
    let mut scene = Scene::new();
    scene.suspect.up.forge(Datagram, &input(scene.cart.id(), 1, 0, [0; 2], 0));
    scene.run(1);
    for newest in 2..600 {
        scene.suspect.up.forge(Datagram, &same_inputs(0, newest));
    }
    scene.run(1);
    assert!(scene.take_rejections().len() < 256);
    let waiting = std::iter::from_fn(|| scene.net.server().take_input(scene.cart)).count();
    assert!((1..9).contains(&waiting), "{waiting} wait");
}

#[test]
fn the_rejections_of_a_flood_of_driven_inputs_are_spread_over_ticks() {
    let mut scene = Scene::new();
    for message in 0..50 {
        scene.suspect.up.forge(Datagram, &repeated_inputs(scene.cart.id(), 1 + message * 255));
    }
    for _ in 0..2 {
        scene.run(1);
        let rejections = scene.take_rejections().len();
        assert!((1000..8500).contains(&rejections), "{rejections} in one tick");
    }
}
