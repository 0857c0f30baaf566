//! Seeded matches. They are short, since rapier is slow in a debug build.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::save::Load;

use crate::actors::{Ball, Buggy, STEP};
use crate::game::{Game, internet};
use crate::measure::{Measurements, Report, distance};
use crate::server::Simulation;

fn seconds(seconds: f32) -> Duration {
    Duration::from_secs_f32(seconds)
}

fn start(link: Option<Conditions>, seed: u64) -> (Game, Ref<Buggy>) {
    let mut game = Game::new(internet(!seed)).unwrap();
    let buggy = game.join(link, seed).unwrap();
    (game, buggy)
}

/// Plays on, and reports on that time alone.
fn measure(game: &mut Game, time: f32) -> Report {
    game.players[0].measured = Measurements::default();
    game.play(seconds(time));
    let report = game.players[0].measured.report();
    println!("{report:?}");
    report
}

/// The ball is pushed, and both bodies are mostly predicted to within what quantising the ball costs.
#[track_caller]
fn assert_plays_well(report: &Report) {
    assert!(report.ball_travelled > 5.0);
    assert!(report.buggy_error.median < 0.005);
    assert!(report.ball_error.median < 0.015);
}

#[test]
fn both_bodies_are_predicted_under_loss() {
    for (seed, loss) in [(1, 0.02), (2, 0.1)] {
        let (mut game, _) = start(Some(internet(seed).loss(loss)), seed);
        let report = measure(&mut game, 3.0);
        assert_plays_well(&report);
        // A step with no input, or an input with no step, is worth up to 20 cm at full speed.
        assert!(report.buggy_error.p99 < 0.2 && report.ball_error.p99 < 0.2);
        assert!(report.buggy_error_unpredicted.median > 0.5);
        assert!(report.ball_error_unpredicted.median > 0.5);
        assert!(report.steps_without_input <= 5 && report.inputs_dropped <= 3);
        assert!(game.finish(), "seed {seed}");
    }
}

#[test]
fn the_host_drives_with_the_same_code() {
    let (mut game, _) = start(None, 3);
    let report = measure(&mut game, 3.0);
    assert_plays_well(&report);
    assert!(report.buggy_error.p99 < 0.005 && report.ball_error.p99 < 0.02);
    assert!(report.steps_without_input <= 1 && report.inputs_dropped == 0);
    assert!(game.finish());
}

#[test]
fn two_players_push_one_ball() {
    let (mut game, _) = start(Some(internet(4)), 4);
    game.join(None, 5).unwrap();
    assert_plays_well(&measure(&mut game, 3.0));
    assert!(game.finish());
}

#[test]
fn a_ball_that_is_sent_less_often_is_replayed_from_the_buggys_tick() {
    let (mut game, _) = start(Some(internet(6)), 6);
    game.net.world().set_frequency(game.ball, 15.0).unwrap();
    game.play(seconds(1.5));
    let report = measure(&mut game, 1.5);
    assert!(report.ball_travelled > 5.0 && report.ball_error.median < 0.03);
}

#[test]
fn a_ball_that_arrives_after_the_buggy_is_predicted_too() {
    let (mut game, _) = start(Some(internet(13)), 13);
    let driver = game.players[0].id;
    game.net.world().hide(game.ball, driver).unwrap();
    game.play(seconds(0.75));
    assert!(game.players[0].measured.report().steps > 0, "it gives inputs meanwhile");
    game.net.world().show(game.ball, driver).unwrap();
    game.play(seconds(0.3));
    assert!(game.players[0].predictor.as_ref().unwrap().predicted(game.ball).is_some());
}

#[test]
fn a_correction_is_drawn_over_several_steps() {
    let (mut game, buggy) = start(Some(internet(7)), 7);
    game.players[0].bot = None;
    game.play(seconds(0.5));
    game.net.world()[buggy].body.position[1] += 1.0;

    let bodies = |game: &Game| {
        let predictor = game.players[0].predictor.as_ref().unwrap();
        [predictor.predicted(buggy).unwrap(), predictor.drawn(buggy).unwrap()]
    };
    let mut longest_moves = [0.0_f32; 2];
    for _ in 0..45 {
        let before = bodies(&game);
        game.play(STEP);
        for (index, after) in bodies(&game).iter().enumerate() {
            longest_moves[index] = longest_moves[index].max(distance(&before[index], after));
        }
    }
    assert!(longest_moves[0] > 0.99 && longest_moves[1] < 0.3, "{longest_moves:?}");
    let [predicted, drawn] = bodies(&game);
    assert!(distance(&predicted, &drawn) < 0.01);
}

#[test]
fn prediction_carries_on_after_a_resume() {
    let (mut game, buggy) = start(Some(internet(8)), 8);
    let driver = game.players[0].id;
    game.play(seconds(1.5));
    game.net.link(driver).cut();
    game.play(seconds(0.75));
    assert!(game.net.server_world()[buggy].controls == Default::default(), "it lets go");

    game.net.reconnect(driver, internet(9));
    game.play(seconds(0.5));
    assert_plays_well(&measure(&mut game, 1.5));
    assert!(game.finish());
}

#[test]
fn a_loaded_match_goes_on_as_the_saved_one_did() {
    let (mut game, buggy) = start(Some(internet(10)), 10);
    let driver = game.players[0].id;
    game.play(seconds(2.0));
    // With no inputs on either side of the load, what follows depends on the save alone.
    game.net.link(driver).cut();
    game.play(seconds(0.4));
    let save = game.net.server().snapshot().to_json().unwrap();
    let bodies = |game: &Game| {
        let world = game.net.server_world();
        [world[buggy].body, world.iter::<Ball>().next().unwrap().1.body]
    };
    let saved = bodies(&game);
    game.play(STEP * 30);
    let expected = bodies(&game);

    game.net.server().load_json(save, Load::new()).unwrap();
    game.simulation = Simulation::new();
    assert_eq!(bodies(&game), saved);
    game.play(STEP * 30);
    for (index, body) in bodies(&game).iter().enumerate() {
        assert!(distance(body, &saved[index]) > 1.0);
        assert!(distance(body, &expected[index]) < 0.01);
    }

    game.net.reconnect(driver, internet(11));
    game.net.reconnect(game.onlooker, internet(12));
    game.play(seconds(0.5));
    assert_plays_well(&measure(&mut game, 1.5));
    assert!(game.finish());
}
