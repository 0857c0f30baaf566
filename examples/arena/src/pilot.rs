//! A client's frame, which is the same for a person and a bot.

use std::time::Duration;

use anyhow::Result;
use glam::Vec2;
use onrep::Error;
use onrep::prelude::*;

use crate::game::{self, Input, Player};

pub struct Pilot {
    pub client: Client,
    me: Ref<Player>,
    steps: FixedStep,
    /// How far the last step moved the player.
    stride: Vec2,
    is_waiting: bool,
    last_frame: Option<Duration>,
}

impl Pilot {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            me: Ref::default(),
            steps: FixedStep::new(Player::STEP),
            stride: Vec2::ZERO,
            is_waiting: false,
            last_frame: None,
        }
    }

    /// Gives the events that arrived. `decide` is asked for an input once for each step.
    pub fn frame(
        &mut self,
        now: Duration,
        mut decide: impl FnMut(&World, &Player) -> Input,
    ) -> Result<Vec<ClientEvent>> {
        self.client.receive(now);
        let mut events = Vec::new();
        while let Some(event) = self.client.next_event() {
            let world = self.client.world();
            match event {
                ClientEvent::Spawned(actor) if world.is_mine(actor) => {
                    self.me = world.cast(actor).unwrap_or(self.me);
                }
                event => events.push(event),
            }
        }
        let elapsed = now.saturating_sub(self.last_frame.replace(now).unwrap_or(now));
        game::fly_own_bullets(self.client.world_mut(), elapsed);
        while self.steps.tick(now) {
            // After a new login, the old reference may name another's player.
            let world = self.client.world();
            let Some(me) = world.get(self.me).ok().filter(|_| world.is_mine(self.me)) else {
                continue;
            };
            let (before, input) = (Vec2::from(me.position), decide(world, me));
            self.is_waiting = match self.client.input(self.me, input) {
                Ok(()) => false,
                // The server has been silent for a second, or the session has yet to resume.
                Err(Error::QueueFull | Error::NotConnected(_)) => true,
                Err(error) => return Err(error.into()),
            };
            self.stride = Vec2::from(self.client.world()[self.me].position) - before;
        }
        self.client.send(now);
        Ok(events)
    }

    /// Whether the player stands still until the server answers.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// Our own player moves in steps, so it is drawn between the last two: this far from its position.
    pub fn own_offset(&self, now: Duration) -> Vec2 {
        -self.stride * (1.0 - self.steps.fraction(now))
    }
}
