//! The picture of a world, whether it is live, a kill-cam or a replay, as shapes for the window or
//! the page to paint. Nothing here changes the game.

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Vec2, vec2};
use onrep::prelude::World;

use crate::colour::{BACK, Colour, DIM, FLOOR, GRID, WALL, WHITE};
use crate::game::*;
use crate::sparks::Sparks;

/// How much closer the camera is when it follows a player.
pub const FOLLOW_ZOOM: f32 = 1.3;
/// Any further, and the followed player would leave the picture.
const MAX_LEAN: f32 = 180.0;

/// Paints shapes in the arena's own units.
pub trait Painter {
    fn rect(&mut self, rect: Rect, colour: Colour);
    fn disc(&mut self, at: Vec2, radius: f32, colour: Colour);
    /// A faint halo around a disc of this radius.
    fn glow(&mut self, at: Vec2, radius: f32, colour: Colour);
    fn line(&mut self, from: Vec2, to: Vec2, width: f32, colour: Colour);
    /// A thin part of a circle, between two angles in radians.
    fn arc(&mut self, at: Vec2, radius: f32, angles: Range<f32>, colour: Colour);
    /// Small text, with the middle of its baseline `at`.
    fn label(&mut self, words: &str, at: Vec2, colour: Colour);
}

/// What there is to draw.
pub struct View<'a> {
    pub world: &'a World,
    pub sparks: &'a Sparks,
    /// The number of the player that the camera follows.
    pub followed: Option<u32>,
    /// A point that the camera leans towards, while it follows.
    pub also_framed: Option<Vec2>,
    /// How far from its position the viewer's own player is drawn.
    pub own_offset: Vec2,
}

impl<'a> View<'a> {
    /// The whole arena.
    pub fn new(world: &'a World, sparks: &'a Sparks) -> Self {
        Self { world, sparks, followed: None, also_framed: None, own_offset: Vec2::ZERO }
    }

    /// Where the camera points, if it follows a player.
    pub fn close_up(&self) -> Option<Vec2> {
        let at = Vec2::from(player_numbered(self.world, self.followed?)?.position);
        let lean = self.also_framed.map_or(Vec2::ZERO, |other| (other - at) / 2.0);
        Some(at + lean.clamp_length_max(MAX_LEAN))
    }
}

/// The floor and the walls.
pub fn level(painter: &mut impl Painter) {
    painter.rect(Rect { x: 0.0, y: 0.0, w: SIZE.x, h: SIZE.y }, FLOOR);
    for at in (10..SIZE.x as u32).step_by(40).map(|at| at as f32) {
        painter.line(vec2(at, 0.0), vec2(at, SIZE.y), 1.0, GRID);
        if at < SIZE.y {
            painter.line(vec2(0.0, at), vec2(SIZE.x, at), 1.0, GRID);
        }
    }
    for wall in WALLS {
        painter.rect(Rect { x: wall.x + 5.0, y: wall.y + 6.0, ..wall }, BACK);
        painter.rect(wall, WALL);
        painter.rect(Rect { h: 3.0, ..wall }, DIM.with_alpha(0.5));
    }
}

/// Everything that moves or can be taken.
pub fn actors(painter: &mut impl Painter, view: &View) {
    let world = view.world;
    // The shared clock makes items pulse alike on every screen.
    let pulse = 10.0 + (world.time().as_secs_f64() * 4.0).sin() as f32;
    for (_, it) in world.iter::<Item>() {
        item(painter, it, pulse);
    }
    for (_, bullet) in world.iter::<Bullet>() {
        let colour = Colour::of_player(bullet.shooter);
        let at = Vec2::from(bullet.position);
        painter.line(at, at - Vec2::from_angle(bullet.aim) * 16.0, 4.0, colour.with_alpha(0.6));
        painter.glow(at, 6.0, colour);
        painter.disc(at, 3.5, WHITE);
    }
    for (id, player) in world.iter::<Player>() {
        let is_mine = world.is_mine(id);
        let at = Vec2::from(player.position) + if is_mine { view.own_offset } else { Vec2::ZERO };
        let label = player.name() + if is_mine { " (you)" } else { "" };
        if view.followed == Some(player.number) {
            painter.arc(at, RADIUS + 8.0, 0.0..TAU, WHITE);
        }
        if player.is_alive() {
            living(painter, player, at, is_mine);
            painter.label(&label, at - vec2(0.0, 38.0), WHITE);
        } else {
            let colour = Colour::of_player(player.number).with_alpha(0.7);
            for arm in [vec2(9.0, 9.0), vec2(9.0, -9.0)] {
                painter.line(at - arm, at + arm, 5.0, colour);
            }
            painter.label(&label, at - vec2(0.0, 24.0), DIM);
        }
    }
    for spark in view.sparks.iter() {
        painter.line(spark.at, spark.at - spark.velocity * 0.04, 2.0, spark.colour);
    }
}

fn item(painter: &mut impl Painter, item: &Item, pulse: f32) {
    let at = Vec2::from(item.position);
    let colour = Colour::of_item(item.kind);
    painter.glow(at, pulse, colour);
    let mut bar = |shift: Vec2, half: Vec2, width| {
        painter.line(at + shift - half, at + shift + half, width, colour);
    };
    match item.kind {
        Kind::Gem => {
            // A slanting bar as wide as it is long is a diamond.
            let half = Vec2::splat(pulse / 2.0);
            bar(Vec2::ZERO, half, 2.0 * half.length());
        }
        Kind::Ammo => {
            for x in [-6.0, 0.0, 6.0] {
                bar(vec2(x, 0.0), vec2(0.0, 7.0), 4.0);
            }
        }
        Kind::Health => {
            for axis in Vec2::AXES {
                bar(Vec2::ZERO, axis * 9.0, 6.0);
            }
        }
    }
}

fn living(painter: &mut impl Painter, player: &Player, at: Vec2, is_mine: bool) {
    let colour = Colour::of_player(player.number);
    let muzzle = at + Vec2::from_angle(player.aim) * (RADIUS + 10.0);
    painter.glow(at, RADIUS, colour);
    painter.line(at, muzzle, 7.0, colour);
    painter.disc(at, RADIUS, colour);
    painter.disc(at, RADIUS - 4.0, BACK.with_alpha(0.75));
    painter.disc(at, 5.0, if is_mine { WHITE } else { colour });
    // The shooter predicts this, and others get it when they draw the shooter there.
    if let Some(age @ ..10) = RECHARGE.checked_sub(player.recharge) {
        let fading = 1.0 - f32::from(age) / 10.0;
        painter.line(muzzle, player.beam_end(), 8.0, colour.with_alpha(0.5 * fading));
        painter.line(muzzle, player.beam_end(), 2.0, WHITE.with_alpha(fading));
    }
    if player.reload > RELOAD - 3 {
        painter.disc(muzzle, 7.0, WHITE);
    }
    for pip in 0..FULL_HEALTH {
        let shade = if pip < player.health { colour } else { WALL };
        let x = at.x - 17.0 + f32::from(pip) * 9.0;
        painter.rect(Rect { x, y: at.y - 32.0, w: 7.0, h: 4.0 }, shade);
    }
}

/// A dashed circle where the server has a player.
pub fn outline(painter: &mut impl Painter, player: &Player) {
    let colour = Colour::of_player(player.number);
    for dash in 0..8 {
        let start = dash as f32 * TAU / 8.0;
        painter.arc(player.position.into(), RADIUS + 2.0, start..start + TAU / 14.0, colour);
    }
}
