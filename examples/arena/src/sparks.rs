//! What a client's events look like, whether they are live or played back.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::Vec2;
use onrep::prelude::{ClientEvent, World};

use crate::colour::{Colour, DIM, WHITE};
use crate::game::{Bullet, Item, Player, PlayerCall};

pub struct Spark {
    pub at: Vec2,
    pub velocity: Vec2,
    /// It fades as it goes.
    pub colour: Colour,
}

pub struct Sparks {
    sparks: Vec<Spark>,
    random: Rng,
}

impl Default for Sparks {
    fn default() -> Self {
        Self { sparks: Vec::new(), random: Rng::with_seed(0) }
    }
}

impl Sparks {
    pub fn add(&mut self, world: &World, event: ClientEvent) {
        match event {
            ClientEvent::Call(call) => {
                if let Ok((player, PlayerCall::Hit { at, fatal })) = call.take::<Player>() {
                    let colour =
                        world.get(player).map_or(WHITE, |player| Colour::of_player(player.number));
                    self.burst(at, if fatal { 60 } else { 14 }, colour);
                }
            }
            ClientEvent::Despawned { state, .. } => {
                if let Some(bullet) = state.get::<Bullet>() {
                    self.burst(bullet.position, 5, DIM);
                } else if let Some(item) = state.get::<Item>() {
                    self.burst(item.position, 16, Colour::of_item(item.kind));
                }
            }
            // A seek despawns everything and starts a new session, which should leave no sparks.
            ClientEvent::Connected { .. } | ClientEvent::Disconnected(_) => self.sparks.clear(),
            _ => {}
        }
    }

    fn burst(&mut self, at: [f32; 2], count: u8, colour: Colour) {
        for _ in 0..count {
            let speed = 30.0 + self.random.f32() * (50.0 + 5.0 * f32::from(count));
            let velocity = Vec2::from_angle(self.random.f32() * TAU) * speed;
            self.sparks.push(Spark { at: at.into(), velocity, colour });
        }
    }

    pub fn advance(&mut self, seconds: f32) {
        self.sparks.retain_mut(|spark| {
            spark.at += spark.velocity * seconds;
            spark.colour.alpha -= 2.0 * seconds;
            spark.colour.alpha > 0.0
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Spark> {
        self.sparks.iter()
    }
}
