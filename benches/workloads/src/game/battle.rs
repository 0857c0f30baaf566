//! `battle`: players who run, aim and shoot.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use fastrand::Rng;

use super::{Action, Body, Player, Projectile, Stage, pick, within};
use crate::scene::new_health;
use crate::{Item, TICK_RATE};

/// Metres from the centre of the square to its edge.
const EDGE: f32 = 150.0;
/// Metres a second.
const RUN_SPEED: f32 = 6.0;
const PROJECTILE_SPEED: f32 = 60.0;
const INVENTORY_SLOTS: usize = 20;
// Each of these happens so many times a second, among all players.
const SHOTS: u32 = 200;
const HITS: u32 = 40;
const KILLS: u32 = 10;

#[derive(Clone, Debug)]
pub(super) struct Battle {
    players: usize,
    tick: u32,
    /// The key of each, and the tick at which it ends. Oldest first.
    projectiles: VecDeque<(usize, u32)>,
}

impl Battle {
    pub(super) fn new(players: usize, rng: &mut Rng, stage: &mut Stage) -> Self {
        for _ in 0..players {
            let heading = rng.f32() * TAU;
            let item = |_| Item { item: rng.u32(..100_000), count: 999, durability: rng.u8(..) };
            let inventory = (0..INVENTORY_SLOTS).map(item).collect();
            stage.spawn(Body::Player(Player {
                pos: [within(rng, EDGE), 0.0, within(rng, EDGE)],
                velocity: [heading.cos() * RUN_SPEED, 0.0, heading.sin() * RUN_SPEED],
                aim: [heading, 0.0],
                health: 100,
                inventory,
            }));
        }
        Self { players, tick: 0, projectiles: VecDeque::new() }
    }

    pub(super) fn step(&mut self, rng: &mut Rng, stage: &mut Stage) {
        self.tick += 1;
        while let Some((key, _)) = self.projectiles.pop_front_if(|(_, end)| *end <= self.tick) {
            stage.despawn(key);
        }
        for &(key, _) in &self.projectiles {
            if let Some(Body::Projectile(projectile)) = stage.write(key) {
                advance(&mut projectile.pos, projectile.velocity);
            }
        }
        for key in 0..self.players {
            if let Some(Body::Player(player)) = stage.write(key) {
                run(player, rng);
            }
        }
        for _ in 0..self.due(SHOTS) {
            if let Some(Body::Player(player)) = stage.write(pick(rng, self.players)) {
                let projectile = shoot(player, rng);
                let key = stage.spawn(Body::Projectile(projectile));
                self.projectiles.push_back((key, self.tick + TICK_RATE));
            }
        }
        for (rate, reliable) in [(HITS, false), (KILLS, true)] {
            for _ in 0..self.due(rate) {
                let key = pick(rng, self.players);
                if let Some(Body::Player(player)) = stage.write(key) {
                    player.health = new_health(player.health, rng);
                }
                stage.actions.push(Action::Multicast { key, reliable, value: rng.u16(..) });
            }
        }
    }

    /// How many times something that happens at `rate` a second happens in this tick.
    fn due(&self, rate: u32) -> u32 {
        let tick = self.tick % TICK_RATE;
        (tick + 1) * rate / TICK_RATE - tick * rate / TICK_RATE
    }
}

fn advance(pos: &mut [f32; 3], velocity: [f32; 3]) {
    for (axis, speed) in pos.iter_mut().zip(velocity) {
        *axis += speed / TICK_RATE as f32;
    }
}

/// A player turns a little in every tick, and turns back at the edge.
fn run(player: &mut Player, rng: &mut Rng) {
    let heading = player.velocity[2].atan2(player.velocity[0]) + within(rng, 0.1);
    player.velocity = [heading.cos() * RUN_SPEED, 0.0, heading.sin() * RUN_SPEED];
    for (axis, speed) in player.pos.iter().zip(&mut player.velocity) {
        if axis.abs() > EDGE {
            *speed = -speed.copysign(*axis);
        }
    }
    advance(&mut player.pos, player.velocity);
    let [yaw, pitch] = player.aim;
    player.aim = [(yaw + within(rng, 0.1)).rem_euclid(TAU), pitch * 0.95 + within(rng, 0.03)];
}

fn shoot(player: &mut Player, rng: &mut Rng) -> Projectile {
    let ammunition = &mut player.inventory[pick(rng, INVENTORY_SLOTS)];
    ammunition.count = ammunition.count.checked_sub(1).unwrap_or(999);
    let [yaw, pitch] = player.aim;
    let direction = [yaw.cos() * pitch.cos(), pitch.sin(), yaw.sin() * pitch.cos()];
    let [x, y, z] = player.pos;
    Projectile { pos: [x, y + 1.5, z], velocity: direction.map(|part| part * PROJECTILE_SPEED) }
}
