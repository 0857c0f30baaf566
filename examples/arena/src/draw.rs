//! The picture of a world, whether it is live, a kill-cam or a replay. Nothing here changes the game.

use macroquad::prelude::*;
use onrep::prelude::World;

use crate::game::*;
use crate::sparks::Sparks;

/// How much closer the camera is when it follows a player.
const FOLLOW_ZOOM: f32 = 1.3;
/// Any further, and the followed player would leave the picture.
const MAX_LEAN: f32 = 180.0;
pub const BACK: Color = Color::from_hex(0x0b0e17);
const FLOOR: Color = Color::from_hex(0x131929);
const GRID: Color = Color::from_hex(0x1a2236);
pub const WALL: Color = Color::from_hex(0x2b3859);
pub const DIM: Color = Color::from_hex(0x8794b5);
/// In the order of the players' names.
const COLOURS: [u32; 8] =
    [0x4cc9f0, 0xff6b6b, 0xa3e635, 0xb388ff, 0xff9f43, 0x2ee6b8, 0xff7ac6, 0x5b8cff];

pub fn colour(number: u32) -> Color {
    Color::from_hex(COLOURS[number as usize % COLOURS.len()])
}

pub fn item_colour(kind: Kind) -> Color {
    Color::from_hex(match kind {
        Kind::Gem => 0xffd43b,
        Kind::Ammo => 0xc5d0ee,
        Kind::Health => 0x51e08a,
    })
}

/// Fits a canvas of this size into the window. The arena is in its top left corner.
pub fn camera(canvas: Vec2) -> Camera2D {
    let screen = vec2(screen_width(), screen_height()).max(Vec2::ONE);
    let zoom = 2.0 * (screen / canvas).min_element() / screen;
    Camera2D { target: canvas / 2.0, zoom, ..Camera2D::default() }
}

/// Puts `at` as near the middle of the arena's part of the canvas as the arena's edges allow.
fn close_up(canvas: Vec2, at: Vec2) -> Camera2D {
    let half = SIZE / 2.0 / FOLLOW_ZOOM;
    let target = at.clamp(half, SIZE - half) + (canvas - SIZE) / 2.0 / FOLLOW_ZOOM;
    Camera2D { target, zoom: camera(canvas).zoom * FOLLOW_ZOOM, ..Camera2D::default() }
}

fn disc(at: Vec2, radius: f32, colour: Color) {
    draw_poly(at.x, at.y, 32, radius, 0.0, colour);
}

fn glow(at: Vec2, radius: f32, colour: Color) {
    (1..=4)
        .for_each(|ring| disc(at, radius * (1.0 + 0.25 * ring as f32), colour.with_alpha(0.045)));
}

fn line(from: Vec2, to: Vec2, width: f32, colour: Color) {
    draw_line(from.x, from.y, to.x, to.y, width, colour);
}

/// `align` is 0 for text that starts at `x`, and 1 for text that ends there.
pub fn text(words: &str, x: f32, y: f32, align: f32, colour: Color) {
    draw_text(
        words,
        (x - align * measure_text(words, None, 16, 1.0).width).round(),
        y.round(),
        16.0,
        colour,
    );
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
}

/// Draws the arena, and leaves the camera on the canvas.
pub fn arena(canvas: Vec2, view: &View) {
    let followed = view.world.iter::<Player>().find(|(_, it)| Some(it.number) == view.followed);
    set_camera(&match followed {
        Some((_, player)) => {
            let at = Vec2::from(player.position);
            let lean = view.also_framed.map_or(Vec2::ZERO, |other| (other - at) / 2.0);
            close_up(canvas, at + lean.clamp_length_max(MAX_LEAN))
        }
        None => camera(canvas),
    });
    contents(view);
    set_camera(&camera(canvas));
    // A close-up spills over the arena's part of the canvas.
    let spill = SIZE.x;
    draw_rectangle_lines(
        -spill,
        -spill,
        SIZE.x + 2.0 * spill,
        SIZE.y + 2.0 * spill,
        2.0 * spill,
        BACK,
    );
    draw_rectangle_lines(0.0, 0.0, SIZE.x, SIZE.y, 4.0, WALL);
}

fn contents(&View { world, sparks, followed, own_offset, .. }: &View) {
    clear_background(BACK);
    draw_rectangle(0.0, 0.0, SIZE.x, SIZE.y, FLOOR);
    for at in (10..SIZE.x as u32).step_by(40).map(|at| at as f32) {
        draw_line(at, 0.0, at, SIZE.y, 1.0, GRID);
        draw_line(0.0, at.min(SIZE.y), SIZE.x, at.min(SIZE.y), 1.0, GRID);
    }
    for Rect { x, y, w, h } in WALLS {
        draw_rectangle(x + 5.0, y + 6.0, w, h, BACK);
        draw_rectangle(x, y, w, h, WALL);
        draw_rectangle(x, y, w, 3.0, DIM.with_alpha(0.5));
    }

    // The shared clock makes items pulse alike on every screen.
    let pulse = 10.0 + (world.time().as_secs_f64() * 4.0).sin() as f32;
    for (_, item) in world.iter::<Item>() {
        let (at, colour) = (Vec2::from(item.position), item_colour(item.kind));
        let bar = |shift: Vec2, half: Vec2, width| {
            line(at + shift - half, at + shift + half, width, colour)
        };
        glow(at, pulse, colour);
        match item.kind {
            Kind::Gem => draw_poly(at.x, at.y, 4, pulse, 0.0, colour),
            Kind::Ammo => {
                [-6.0, 0.0, 6.0].into_iter().for_each(|x| bar(vec2(x, 0.0), vec2(0.0, 7.0), 4.0))
            }
            Kind::Health => {
                Vec2::AXES.into_iter().for_each(|axis| bar(Vec2::ZERO, axis * 9.0, 6.0))
            }
        }
    }
    for (_, bullet) in world.iter::<Bullet>() {
        let colour = colour(bullet.shooter);
        let at = Vec2::from(bullet.position);
        line(at, at - Vec2::from_angle(bullet.aim) * 16.0, 4.0, colour.with_alpha(0.6));
        glow(at, 6.0, colour);
        disc(at, 3.5, WHITE);
    }
    for (id, player) in world.iter::<Player>() {
        let is_mine = world.is_mine(id);
        let at = Vec2::from(player.position) + if is_mine { own_offset } else { Vec2::ZERO };
        let colour = colour(player.number);
        let label = if is_mine { "You".into() } else { name(player.number) };
        if followed == Some(player.number) {
            draw_poly_lines(at.x, at.y, 48, RADIUS + 8.0, 0.0, 1.5, WHITE);
        }
        if !player.is_alive() {
            for arm in [vec2(9.0, 9.0), vec2(9.0, -9.0)] {
                line(at - arm, at + arm, 5.0, colour.with_alpha(0.7));
            }
            text(&label, at.x, at.y - 18.0, 0.5, DIM);
            continue;
        }
        let muzzle = at + Vec2::from_angle(player.aim) * (RADIUS + 10.0);
        glow(at, RADIUS, colour);
        line(at, muzzle, 7.0, colour);
        disc(at, RADIUS, colour);
        disc(at, RADIUS - 4.0, BACK.with_alpha(0.75));
        disc(at, 5.0, if is_mine { WHITE } else { colour });
        // The shooter predicts this, and others get it when they draw the shooter there.
        if let Some(age @ ..10) = RECHARGE.checked_sub(player.recharge) {
            let fading = 1.0 - f32::from(age) / 10.0;
            line(muzzle, player.beam_end(), 8.0, colour.with_alpha(0.5 * fading));
            line(muzzle, player.beam_end(), 2.0, WHITE.with_alpha(fading));
        }
        if player.reload > RELOAD - 3 {
            disc(muzzle, 7.0, WHITE);
        }
        for pip in 0..FULL_HEALTH {
            let shade = if pip < player.health { colour } else { WALL };
            draw_rectangle(at.x - 17.0 + f32::from(pip) * 9.0, at.y - 32.0, 7.0, 4.0, shade);
        }
        text(&label, at.x, at.y - 38.0, 0.5, WHITE);
    }
    for spark in sparks.iter() {
        line(spark.at, spark.at - spark.velocity * 0.04, 2.0, spark.colour);
    }
}

/// `truth` has each player's number, and its place on the server.
pub fn outlines(truth: &[(u32, [f32; 2])]) {
    for &(number, [x, y]) in truth {
        for dash in 0..8 {
            draw_arc(x, y, 48, RADIUS + 2.0, dash as f32 * 45.0, 1.5, 25.0, colour(number));
        }
    }
}
