//! The actors and the rules. Nothing here draws, or knows how the players are connected. The
//! server's world has an `Rng` as a resource.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use macroquad::math::{Rect, Vec2, vec2};
use onrep::Spawner;
use onrep::prelude::*;

/// The server ticks once for every two inputs.
pub const TICK: Duration = Player::STEP.saturating_mul(2);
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
const ITEMS: [Kind; 7] =
    [Kind::Gem, Kind::Gem, Kind::Gem, Kind::Ammo, Kind::Ammo, Kind::Ammo, Kind::Health];
const NAMES: [&str; 8] = ["Sky", "Coral", "Lime", "Violet", "Orange", "Mint", "Pink", "Blue"];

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
    fn flown(&self, time: Duration) -> Vec2 {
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

/// What the player with this number is called.
pub fn name(number: u32) -> String {
    match (NAMES[number as usize % NAMES.len()], number as usize / NAMES.len()) {
        (name, 0) => name.into(),
        (name, round) => format!("{name} {}", round + 1),
    }
}

/// The player that a client owns, live or in its replay.
pub fn own_player(world: &World) -> Option<&Player> {
    world.iter::<Player>().find(|(id, _)| world.is_mine(*id)).map(|(_, player)| player)
}

/// Whether a circle is inside the arena and touches no wall.
pub fn is_clear(at: Vec2, radius: f32) -> bool {
    let touches =
        |wall: &Rect| at.clamp(wall.point(), wall.point() + wall.size()).distance(at) < radius;
    at.min(SIZE - at).min_element() >= radius && !WALLS.iter().any(touches)
}

fn free_place(random: &mut Rng) -> [f32; 2] {
    loop {
        let at = vec2(random.f32(), random.f32()) * SIZE;
        if is_clear(at, 2.0 * RADIUS) {
            return at.into();
        }
    }
}

fn player_at(world: &World, at: Vec2, reach: f32, except: Option<u32>) -> Option<Ref<Player>> {
    let near = |player: &Player| player.is_alive() && at.distance(player.position.into()) < reach;
    world.iter::<Player>().find(|(_, it)| Some(it.number) != except && near(it)).map(|(id, _)| id)
}

pub fn scatter_items(world: &mut World) -> Result<()> {
    for kind in ITEMS {
        let position = free_place(world.resource_mut()?);
        world.spawn(Item { position, kind })?;
    }
    Ok(())
}

pub fn add_player(world: &mut World, client: ClientId) -> Result<Ref<Player>> {
    let taken = |number: &u32| world.iter::<Player>().any(|(_, other)| other.number == *number);
    let player = Player {
        number: (0..).find(|number| !taken(number)).unwrap_or_default(),
        position: free_place(world.resource_mut()?),
        health: FULL_HEALTH,
        ammo: FULL_AMMO,
        ..Player::default()
    };
    Ok(world.spawn_with(player, Spawn::new().owner(client))?)
}

/// Runs one tick of everything that no input drives.
pub fn tick(world: &mut World) -> Result<()> {
    for player in world.iter::<Player>().map(|(id, _)| id).collect::<Vec<_>>() {
        if !world[player].is_alive() && world.time() >= world[player].respawn_at {
            respawn(world, player)?;
        }
    }
    for bullet in world.iter::<Bullet>().map(|(id, _)| id).collect::<Vec<_>>() {
        fly(world, bullet)?;
    }
    for item in world.iter::<Item>().map(|(id, _)| id).collect::<Vec<_>>() {
        let Item { position, kind } = world[item];
        let Some(finder) = player_at(world, position.into(), RADIUS + 10.0, None) else {
            continue;
        };
        match kind {
            Kind::Gem => world[finder].score += 1,
            Kind::Ammo => world[finder].ammo = FULL_AMMO,
            Kind::Health => world[finder].health = FULL_HEALTH,
        }
        world.despawn(item)?;
        let position = free_place(world.resource_mut()?);
        world.spawn(Item { position, kind })?;
    }
    Ok(())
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

fn fly(world: &mut World, bullet: Ref<Bullet>) -> Result<()> {
    let (at, shooter) = (world[bullet].flown(TICK), world[bullet].shooter);
    world[bullet].position = at.into();
    if !is_clear(at, 1.0) {
        return Ok(world.despawn(bullet)?);
    }
    let Some(victim) = player_at(world, at, RADIUS + 4.0, Some(shooter)) else { return Ok(()) };
    world.despawn(bullet)?;
    if wound(world, victim, shooter)? {
        // The shooter may have left while the bullet flew.
        world.each::<Player>(|_, player| {
            if player.number == shooter {
                player.score += KILL_SCORE;
            }
        });
    }
    Ok(())
}

/// Takes one point of health. True if that was the last.
fn wound(world: &mut World, victim: Ref<Player>, shooter: u32) -> Result<bool> {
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

fn respawn(world: &mut World, player: Ref<Player>) -> Result<()> {
    world[player].position = free_place(world.resource_mut()?);
    world[player].health = FULL_HEALTH;
    world[player].ammo = FULL_AMMO;
    Ok(world.teleport(player)?)
}
