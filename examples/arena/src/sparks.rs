//! What a client's events look like, whether they are live or played back.

use macroquad::prelude::*;
use macroquad::rand::gen_range;
use onrep::prelude::{ClientEvent, World};

use crate::draw::{DIM, colour, item_colour};
use crate::game::{Bullet, Item, Player, PlayerCall};

pub struct Spark {
    pub at: Vec2,
    pub velocity: Vec2,
    /// It fades as it goes.
    pub colour: Color,
}

#[derive(Default)]
pub struct Sparks(Vec<Spark>);

impl Sparks {
    pub fn add(&mut self, world: &World, event: ClientEvent) {
        match event {
            ClientEvent::Call(call) => {
                if let Ok((player, PlayerCall::Hit { at, fatal })) = call.take::<Player>() {
                    let colour = world.get(player).map_or(WHITE, |player| colour(player.number));
                    self.burst(at, if fatal { 60 } else { 14 }, colour);
                }
            }
            ClientEvent::Despawned { state, .. } => {
                if let Some(bullet) = state.get::<Bullet>() {
                    self.burst(bullet.position, 5, DIM);
                } else if let Some(item) = state.get::<Item>() {
                    self.burst(item.position, 16, item_colour(item.kind));
                }
            }
            // A seek despawns everything and starts a new session, which should leave no sparks.
            ClientEvent::Connected { .. } | ClientEvent::Disconnected(_) => self.0.clear(),
            _ => {}
        }
    }

    fn burst(&mut self, at: [f32; 2], count: u8, colour: Color) {
        for _ in 0..count {
            let speed = gen_range(30.0, 80.0 + 5.0 * f32::from(count));
            let velocity = Vec2::from_angle(gen_range(0.0, 6.3)) * speed;
            self.0.push(Spark { at: at.into(), velocity, colour });
        }
    }

    pub fn advance(&mut self, seconds: f32) {
        self.0.retain_mut(|spark| {
            spark.at += spark.velocity * seconds;
            spark.colour.a -= 2.0 * seconds;
            spark.colour.a > 0.0
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Spark> {
        self.0.iter()
    }
}
