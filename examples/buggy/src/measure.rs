//! Comparing what a player had at each input with the server's state after it.
//!
//! A game needs none of this.

use std::collections::BTreeMap;

use onrep::{Client, RigidBody};
use rapier3d::prelude::Vector;
use serde::Serialize;

use crate::actors::Ball;
use crate::client::Predictor;

/// Between the centres of two bodies, in metres.
pub fn distance(one: &RigidBody, other: &RigidBody) -> f32 {
    Vector::from(one.position).distance(other.position.into())
}

/// Where a player's buggy and the ball are.
#[derive(Clone, Copy)]
pub struct Positions([Vector; 2]);

impl Positions {
    /// Those of these bodies.
    pub fn of(buggy: &RigidBody, ball: &RigidBody) -> Self {
        Self([buggy.position.into(), ball.position.into()])
    }
}

fn predicted_and_received(
    predictor: &Predictor,
    client: &Client,
) -> Option<(Positions, Positions)> {
    let buggy = predictor.buggy();
    let (ball, _) = client.world().iter::<Ball>().next()?;
    let predicted = Positions::of(&predictor.predicted(buggy)?, &predictor.predicted(ball)?);
    let received = Positions::of(&client.received(buggy)?.body, &client.received(ball)?.body);
    Some((predicted, received))
}

/// A summary of errors, in metres.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    /// Half were no larger.
    pub median: f32,
    /// The 99th percentile.
    pub p99: f32,
}

impl Spread {
    fn of(errors: &[f32]) -> Self {
        let mut sorted = errors.to_vec();
        sorted.sort_by(f32::total_cmp);
        let at = |percent| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(f32::NAN);
        Self { median: at(50), p99: at(99) }
    }
}

/// What was measured of one player.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Report {
    /// The length of the ball's path, in metres.
    pub ball_travelled: f32,
    /// The prediction at an input, against the server's state after it.
    pub buggy_error: Spread,
    /// The same for the ball.
    pub ball_error: Spread,
    /// The newest received state in place of the prediction.
    pub buggy_error_unpredicted: Spread,
    /// The same for the ball.
    pub ball_error_unpredicted: Spread,
    /// The server's steps, from the first that had an input.
    pub steps: u32,
    /// Those for which no input had come.
    pub steps_without_input: u32,
    /// Inputs that the server dropped to shed lag.
    pub inputs_dropped: u32,
}

/// The errors of one player so far. Pairs are for the buggy and the ball.
#[derive(Default)]
pub struct Measurements {
    /// By serial, what was predicted and received when each input was given.
    waiting: BTreeMap<u32, (Positions, Positions)>,
    predicted: [Vec<f32>; 2],
    unpredicted: [Vec<f32>; 2],
    last_ball: Option<Vector>,
    ball_travelled: f32,
    steps: u32,
    steps_without_input: u32,
    inputs_dropped: u32,
}

impl Measurements {
    /// For an input that the player has just stepped with.
    pub fn note_input(&mut self, serial: u32, predictor: &Predictor, client: &Client) {
        if let Some(positions) = predicted_and_received(predictor, client) {
            self.waiting.insert(serial, positions);
        }
    }

    /// For a step of the server, with the serial of its input if it had one.
    pub fn note_step(&mut self, serial: Option<u32>, Positions(truth): Positions) {
        let [_, ball] = truth;
        self.ball_travelled += self.last_ball.replace(ball).map_or(0.0, |last| last.distance(ball));
        if serial.is_none() && self.steps == 0 {
            return;
        }
        self.steps += 1;
        self.steps_without_input += u32::from(serial.is_none());
        if let Some((predicted, received)) = serial.and_then(|it| self.waiting.remove(&it)) {
            for (body, truth) in truth.into_iter().enumerate() {
                self.predicted[body].push(predicted.0[body].distance(truth));
                self.unpredicted[body].push(received.0[body].distance(truth));
            }
        }
    }

    /// For an input that the server dropped.
    pub fn note_drop(&mut self) {
        self.inputs_dropped += 1;
    }

    /// The figures so far.
    pub fn report(&self) -> Report {
        Report {
            ball_travelled: self.ball_travelled,
            buggy_error: Spread::of(&self.predicted[0]),
            ball_error: Spread::of(&self.predicted[1]),
            buggy_error_unpredicted: Spread::of(&self.unpredicted[0]),
            ball_error_unpredicted: Spread::of(&self.unpredicted[1]),
            steps: self.steps,
            steps_without_input: self.steps_without_input,
            inputs_dropped: self.inputs_dropped,
        }
    }
}
