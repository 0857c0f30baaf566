//! The actors, and the rules that a player's input drives. Nothing here draws, or knows how the
//! players are connected. The rules that the server runs by itself are in `native/rules.rs`.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use glam::{Vec2, vec2};
use onrep::Spawner;
use onrep::prelude::*;

pub const SIZE: Vec2 = vec2(900.0, 640.0);
pub const WALLS: [Rect; 5] = [
    Rect { x: 150.0, y: 130.0, w: 150.0, h: 36.0 },
    Rect { x: 600.0, y: 474.0, w: 150.0, h: 36.0 },
    Rect { x: 690.0, y: 110.0, w: 36.0, h: 150.0 },
    Rect { x: 174.0, y: 380.0, w: 36.0, h: 150.0 },
    Rect { x: 410.0, y: 280.0, w: 80.0, h: 80.0 },
];
pub const RADIUS: f32 = 16.0;
pub const FULL_HEALTH: u8 = 4;
pub const FULL_AMMO: u8 = 20;
/// In steps.
pub const RELOAD: u8 = 16;
pub const RECHARGE: u8 = 90;
/// How long the dead wait, which is time for a kill-cam.
pub const RESPAWN: Duration = Duration::from_millis(4500);
pub const KILL_SCORE: u32 = 3;
const RUN_SPEED: f32 = 230.0;
const BULLET_SPEED: f32 = 560.0;
const BEAM_RANGE: f32 = 500.0;
const NAMES: [&str; 8] = ["Sky", "Coral", "Lime", "Violet", "Orange", "Mint", "Pink", "Blue"];

#[derive(Clone, Copy)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub w: f32,
    pub h: f32,
}

/// The actors and calls that a server and its clients share.
pub fn protocol() -> Result<Protocol> {
    Ok(Protocol::builder("arena")
        .predicted::<Player>()
        .actor::<Bullet>()
        .actor::<Item>()
        .build()?)
}

#[derive(Replicate, Clone, Copy, Default)]
pub struct Input {
    /// At most one long.
    #[rep(quantise = 0.01)]
    pub run: [f32; 2],
    #[rep(angle = 10)]
    pub aim: f32,
    /// A bullet, which takes time to arrive.
    pub fire: bool,
    /// A beam, which hits at once whoever the player sees in its way.
    pub beam: bool,
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5)]
pub struct Player {
    #[rep(initial_only)]
    pub number: u32,
    /// Empty for a player who chose none, and in a replay from before there were names.
    #[rep(initial_only)]
    pub chosen_name: String,
    #[rep(interpolate, quantise = 0.05)]
    pub position: [f32; 2],
    #[rep(interpolate, angle = 10)]
    pub aim: f32,
    /// Zero while the player is dead.
    #[rep]
    pub health: u8,
    /// The number of whoever last killed it.
    #[rep]
    pub killer: u32,
    #[rep]
    pub score: u32,
    #[rep(owner_only)]
    pub ammo: u8,
    #[rep(owner_only)]
    pub reload: u8,
    /// Everyone gets it, and draws the beam while it is fresh.
    #[rep]
    pub recharge: u8,
    /// Only the server has this.
    pub respawn_at: Duration,
}

impl Predict for Player {
    type Input = Input;
    const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require(Vec2::from(input.run).length() < 1.02, "runs too fast")
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.reload = self.reload.saturating_sub(1);
        self.recharge = self.recharge.saturating_sub(1);
        if !self.is_alive() {
            return;
        }
        let stride = Vec2::from(input.run) * RUN_SPEED * Self::STEP.as_secs_f32();
        // One axis at a time, to slide along walls.
        for part in [stride * Vec2::X, stride * Vec2::Y] {
            let to = Vec2::from(self.position) + part;
            if is_clear(to, RADIUS) {
                self.position = to.into();
            }
        }
        self.aim = input.aim;
        if input.fire && self.reload == 0 && self.ammo > 0 {
            (self.reload, self.ammo) = (RELOAD, self.ammo - 1);
        }
        if input.beam && self.recharge == 0 {
            self.recharge = RECHARGE;
        }
    }

    // The shooter has its bullet at once, and the server's takes over from it.
    fn predict_spawns(&self, _: &Input, spawner: &mut Spawner) {
        if self.reload == RELOAD {
            let bullet = Bullet { position: self.position, aim: self.aim, shooter: self.number };
            spawner.spawn(bullet).expect("bullets are in the protocol");
        }
    }

    fn after_step(&mut self, _: &Input, cx: &mut Context<Self>) {
        if self.recharge != RECHARGE {
            return;
        }
        let (from, to) = (Vec2::from(self.position), self.beam_end());
        let is_in_beam = |(_, seen): &(Ref<Player>, Player)| {
            let at = Vec2::from(seen.position);
            let along = (at - from).dot(to - from) / (to - from).length_squared().max(1.0);
            seen.is_alive() && from.lerp(to, along.clamp(0.0, 1.0)).distance(at) < RADIUS
        };
        // Where the shooter drew them, and not where they are by now.
        for victim in cx.all_as_seen().filter(is_in_beam).map(|(id, _)| id).collect::<Vec<_>>() {
            if wound(cx, victim, self.number).expect("the victim is there") {
                self.score += KILL_SCORE;
            }
        }
    }
}

impl Player {
    pub fn name(&self) -> String {
        if self.chosen_name.is_empty() {
            default_name(self.number)
        } else {
            self.chosen_name.clone()
        }
    }

    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    /// Where its beam meets a wall, or fades.
    pub fn beam_end(&self) -> Vec2 {
        let from = Vec2::from(self.position);
        let points = (1..BEAM_RANGE as u32 / 4)
            .map(|at| from + Vec2::from_angle(self.aim) * 4.0 * at as f32);
        points.take_while(|at| is_clear(*at, 1.0)).last().unwrap_or(from)
    }
}

#[onrep::rpcs]
impl Player {
    /// Only for show, so it may be lost.
    #[multicast(unreliable)]
    fn hit(&mut self, cx: &mut Context<Self>, at: [f32; 2], fatal: bool);
}

#[derive(Actor, Default)]
#[actor(with_motion, predicted_spawn)]
pub struct Bullet {
    #[rep(interpolate, quantise = 0.05)]
    pub position: [f32; 2],
    #[rep(initial_only, angle = 10)]
    pub aim: f32,
    /// The player's number.
    #[rep(initial_only)]
    pub shooter: u32,
}

impl Bullet {
    /// Where it is after this long.
    pub fn flown(&self, time: Duration) -> Vec2 {
        Vec2::from(self.position) + Vec2::from_angle(self.aim) * BULLET_SPEED * time.as_secs_f32()
    }
}

#[derive(Replicate, Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Gem,
    Ammo,
    Health,
}

#[derive(Actor, Default)]
#[actor(with_motion)]
pub struct Item {
    #[rep]
    pub position: [f32; 2],
    #[rep]
    pub kind: Kind,
}

/// What the player with this number is called if it chooses no name.
pub fn default_name(number: u32) -> String {
    match (NAMES[number as usize % NAMES.len()], number as usize / NAMES.len()) {
        (name, 0) => name.into(),
        (name, round) => format!("{name} {}", round + 1),
    }
}

pub fn player_numbered(world: &World, number: u32) -> Option<&Player> {
    world.iter::<Player>().map(|(_, player)| player).find(|player| player.number == number)
}

/// The name of a player who may have left.
pub fn name_of(world: &World, number: u32) -> String {
    player_numbered(world, number).map_or_else(|| "Someone".into(), Player::name)
}

/// The ten best players, best first. A client's own player takes the last place if it is not among
/// them.
pub fn leaders(world: &World) -> Vec<(Ref<Player>, &Player)> {
    const PLACES: usize = 10;
    let mut players: Vec<_> = world.iter::<Player>().collect();
    players.sort_by_key(|(_, player)| (Reverse(player.score), player.number));
    if let Some(place @ PLACES..) = players.iter().position(|(id, _)| world.is_mine(*id)) {
        players.swap(PLACES - 1, place);
    }
    players.truncate(PLACES);
    players
}

/// The player that a client owns, live or in its replay.
pub fn own_player(world: &World) -> Option<&Player> {
    world.iter::<Player>().find(|(id, _)| world.is_mine(*id)).map(|(_, player)| player)
}

/// Whether a circle is inside the arena and touches no wall.
pub fn is_clear(at: Vec2, radius: f32) -> bool {
    let touches = |&Rect { x, y, w, h }: &Rect| {
        at.clamp(vec2(x, y), vec2(x + w, y + h)).distance(at) < radius
    };
    at.min(SIZE - at).min_element() >= radius && !WALLS.iter().any(touches)
}

/// On a client: flies the bullets that it has predicted, until the server's replace them.
pub fn fly_own_bullets(world: &mut World, time: Duration) {
    let bullets = world.iter::<Bullet>().map(|(id, _)| id);
    for bullet in bullets.filter(|id| world.has_authority(*id)).collect::<Vec<_>>() {
        let at = world[bullet].flown(time);
        if is_clear(at, 1.0) {
            world[bullet].position = at.into();
        }
    }
}

/// Takes one point of health. True if that was the last.
pub fn wound(world: &mut World, victim: Ref<Player>, shooter: u32) -> Result<bool> {
    // A beam can hit someone who has died since the shooter saw them.
    let Some(health) = world[victim].health.checked_sub(1) else { return Ok(false) };
    world[victim].health = health;
    let position = world[victim].position;
    world.call(victim).hit(position, health == 0)?;
    if health == 0 {
        world[victim].killer = shooter;
        world[victim].respawn_at = world.time() + RESPAWN;
    }
    Ok(health == 0)
}
