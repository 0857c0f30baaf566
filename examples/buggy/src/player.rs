//! A player's frame: take the events, reconcile, and give the inputs that are due.

use onrep::prelude::*;

use crate::actors::{Buggy, Input, STEP};
use crate::bot::Bot;
use crate::client::Predictor;
use crate::measure::Measurements;

/// A client that drives a buggy.
pub struct Player {
    /// Its client.
    pub id: ClientId,
    /// `None` until the server has sent it a buggy.
    pub predictor: Option<Predictor>,
    /// With `None`, its hands are off the controls.
    pub bot: Option<Bot>,
    /// How well it has predicted.
    pub measured: Measurements,
    steps: FixedStep,
    serial: u32,
}

impl Player {
    /// One whose bot has this seed.
    pub fn new(id: ClientId, seed: u64) -> Self {
        Self {
            id,
            predictor: None,
            bot: Some(Bot::new(seed)),
            measured: Measurements::default(),
            steps: FixedStep::new(STEP),
            serial: 0,
        }
    }

    /// Call it with the frame's events, before `send`.
    pub fn frame(&mut self, client: &mut Client, events: Vec<ClientEvent>) {
        for event in events {
            match event {
                ClientEvent::Reconcile(actor) => {
                    let Some(buggy) = client.world().cast::<Buggy>(actor) else { continue };
                    self.predictor.take_if(|predictor| predictor.buggy() != buggy);
                    self.predictor.get_or_insert_with(|| Predictor::new(buggy)).reconcile(client);
                }
                // After a load the old references mean nothing, and the clock may have gone back.
                ClientEvent::Connected { start: Start::Fresh | Start::NewWorld, .. } => {
                    self.predictor = None;
                    self.steps = FixedStep::new(STEP);
                }
                _ => {}
            }
        }
        // By the game's time, so that inputs follow a pause or slow motion.
        while self.steps.tick(client.world().time()) {
            self.step(client);
        }
    }

    /// Gives one input, unless there is nothing to drive or the client takes no input now.
    fn step(&mut self, client: &mut Client) {
        let Some(predictor) = &mut self.predictor else { return };
        // An idle input is sent too. It brings the next `Reconcile`, and so news of other bodies.
        let controls = self.bot.as_mut().and_then(|bot| bot.chase(predictor, client.world()));
        let input = Input { controls: controls.unwrap_or_default(), serial: self.serial };
        if predictor.drive(client, input).is_ok() {
            self.measured.note_input(self.serial, predictor, client);
            self.serial += 1;
        }
    }
}
