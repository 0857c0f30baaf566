//! Predicted actors under a time scale.

use std::time::Duration;

use onrep::Error;
use onrep::link::Side;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

use super::{FRAME, Scene, Walker, lag, links, ms, play_for};

impl Scene {
    #[track_caller]
    fn assert_undisturbed(&mut self) {
        let given = self.given;
        self.play(ms(1000));
        assert!(self.truth().steps >= given);
        assert_eq!(self.truth().stand_ins, 0);
        assert_eq!(self.net.client(self.player).stats().corrections, 0);
    }
}

#[test]
fn no_input_runs_in_a_pause_and_none_is_lost_to_it() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.scale(0.0);
        let steps = scene.truth().steps;
        scene.play(ms(3000));
        assert_eq!(scene.truth().steps, steps);
        assert_eq!(scene.net.client(scene.player).input(scene.walker, true), Err(Error::Paused));
        assert_eq!(scene.net.world_of(scene.player)[scene.walker].steps, scene.given);
        scene.scale(1.0);
        scene.assert_undisturbed();
    }
}

#[test]
fn the_end_of_a_pause_is_no_silence_even_on_a_slow_link() {
    let mut scene = Scene::new(lag().delay(ms(200)));
    scene.scale(0.0);
    scene.play(ms(2000));
    scene.scale(1.0);
    scene.assert_undisturbed();
}

#[test]
fn inputs_keep_the_pace_of_slow_and_fast_motion() {
    for conditions in links() {
        for scale in [0.1, 4.0] {
            let mut scene = Scene::new(conditions.clone());
            scene.scale(scale);
            scene.play(ms(2000));
            let before = scene.truth().steps;
            scene.play(ms(2000));
            let ran = (scene.truth().steps - before) as f32;
            assert!((ran / (100.0 * scale) - 1.0).abs() < 0.21, "{ran} at {scale}");
            scene.assert_undisturbed();
        }
    }
}

#[test]
fn a_client_that_ignores_slow_motion_gains_nothing() {
    let mut scene = Scene::new(lag());
    scene.scale(0.1);
    let (player, walker) = (scene.player, scene.walker);
    let mut steps = Vec::new();
    for _ in 0..2 {
        play_for(&mut scene.net, ms(3000), |net, _| _ = net.client(player).input(walker, true));
        steps.push(scene.truth().steps);
    }
    assert!(steps[1] - steps[0] <= 16, "{steps:?}");
}

/// The server says when to draw each of its states, which it does not for a `Walker`.
#[derive(Actor, Default)]
#[actor(with_motion)]
struct Soldier {
    #[rep(interpolate)]
    x: f32,
}

impl Predict for Soldier {
    type Input = bool;
    const STEP: Duration = Walker::STEP;

    fn validate(&self, _: &bool) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &bool, _: &World) {
        self.x += Self::STEP.as_secs_f32();
    }
}

#[track_caller]
fn assert_drawn_steadily<T: Predict<Input = bool>>(x: fn(&T) -> f32) {
    let mut failures = Vec::new();
    for scale in [3.0, 0.5, 0.2, 0.1, 0.05] {
        let mut net = Harness::new(&Protocol::builder("slow").predicted::<T>().build().unwrap());
        let [player, onlooker] = [1, 2].map(|seed| net.add_client(lag().jitter(ms(10)).seed(seed)));
        net.set_frame(player, FRAME);
        net.set_frame(onlooker, FRAME);
        let actor = net.world().spawn_with(T::default(), Spawn::new().owner(player)).unwrap();
        net.run_until_synced();
        net.world().set_time_scale(scale).unwrap();

        let (mut steps, mut drawn) = (FixedStep::new(T::STEP), Vec::new());
        play_for(&mut net, ms(11_000), |net, turn| {
            while turn == Turn::Client(player) && steps.tick(net.world_of(player).time()) {
                net.client(player).input(actor, true).unwrap();
            }
            if turn == Turn::Client(onlooker) {
                drawn.push(x(&net.world_of(onlooker)[actor]));
            }
        });
        // The slower the scale, the longer the player's clock takes to settle.
        let full = FRAME.as_secs_f32() * scale;
        let shares = drawn[700..].windows(2).map(|pair| (pair[1] - pair[0]) / full);
        let uneven: Vec<_> = shares.filter(|share| (share - 1.0).abs() > 0.3).collect();
        if !uneven.is_empty() {
            failures.push(format!(
                "{} frames at {scale}: {:.1?}",
                uneven.len(),
                &uneven[..uneven.len().min(9)]
            ));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn an_onlooker_draws_a_player_at_a_steady_speed_at_any_scale() {
    assert_drawn_steadily(|walker: &Walker| walker.x);
}

#[test]
fn an_onlooker_draws_a_player_on_the_timeline_at_a_steady_speed_at_any_scale() {
    assert_drawn_steadily(|soldier: &Soldier| soldier.x);
}

#[test]
fn a_call_after_a_pause_still_follows_the_inputs_from_before_it() {
    let mut scene = Scene::new(lag());
    let (player, walker) = (scene.player, scene.walker);
    scene.scale(0.0);
    scene.play(ms(500));
    scene.net.world_of(player).call(walker).say(0).unwrap();
    scene.play(ms(500));

    scene.net.link(player).drop_next_datagrams(Side::Second, 40);
    scene.scale(1.0);
    scene.play(ms(200));
    scene.net.world_of(player).call(walker).say(scene.given).unwrap();
    scene.play(ms(1000));
    let [predicted, ran] = scene.truth().said[1];
    assert_eq!(predicted, ran);
}

#[test]
fn inputs_that_a_pause_holds_survive_a_resume() {
    let mut scene = Scene::new(lag());
    scene.scale(0.0);
    scene.play(ms(500));
    assert!(scene.truth().steps < scene.given);
    scene.net.reconnect(scene.player, lag());
    scene.play(ms(1000));
    scene.scale(1.0);
    scene.assert_undisturbed();
}
