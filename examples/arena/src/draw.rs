//! The picture. Nothing here changes the game.

use std::cmp::Reverse;
use std::time::Duration;

use macroquad::prelude::*;
use macroquad::rand::gen_range;
use onrep::prelude::{ClientEvent, World};

use crate::game::*;
use crate::pilot::Pilot;
use crate::window::Switches;

/// The arena, and the panel on its right.
pub const CANVAS: Vec2 = vec2(SIZE.x + 280.0, SIZE.y);
const BACK: Color = Color::from_hex(0x0b0e17);
const FLOOR: Color = Color::from_hex(0x131929);
const GRID: Color = Color::from_hex(0x1a2236);
const WALL: Color = Color::from_hex(0x2b3859);
const DIM: Color = Color::from_hex(0x8794b5);
const TEAMS: [(&str, u32); 8] = [
    ("Sky", 0x4cc9f0),
    ("Coral", 0xff6b6b),
    ("Lime", 0xa3e635),
    ("Violet", 0xb388ff),
    ("Orange", 0xff9f43),
    ("Mint", 0x2ee6b8),
    ("Pink", 0xff7ac6),
    ("Blue", 0x5b8cff),
];

fn colour(number: u32) -> Color {
    Color::from_hex(TEAMS[number as usize % TEAMS.len()].1)
}

fn name(number: u32) -> String {
    match (TEAMS[number as usize % TEAMS.len()].0, number as usize / TEAMS.len()) {
        (name, 0) => name.into(),
        (name, round) => format!("{name} {}", round + 1),
    }
}

fn item_colour(kind: Kind) -> Color {
    Color::from_hex(match kind {
        Kind::Gem => 0xffd43b,
        Kind::Ammo => 0xc5d0ee,
        Kind::Health => 0x51e08a,
    })
}

/// Fits the canvas into the window.
pub fn camera() -> Camera2D {
    let screen = vec2(screen_width(), screen_height()).max(Vec2::ONE);
    let zoom = 2.0 * (screen / CANVAS).min_element() / screen;
    Camera2D { target: CANVAS / 2.0, zoom, ..Camera2D::default() }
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
fn text(words: &str, x: f32, y: f32, align: f32, colour: Color) {
    draw_text(
        words,
        (x - align * measure_text(words, None, 16, 1.0).width).round(),
        y.round(),
        16.0,
        colour,
    );
}

/// The place, velocity and colour of each spark. It fades as it goes.
#[derive(Default)]
pub struct Sparks(Vec<(Vec2, Vec2, Color)>);

impl Sparks {
    pub fn add(&mut self, world: &World, event: ClientEvent) {
        let mut burst = |at: [f32; 2], count, colour| {
            let velocity = || {
                Vec2::from_angle(gen_range(0.0, 6.3)) * gen_range(30.0, 80.0 + 5.0 * count as f32)
            };
            self.0.extend((0..count).map(|_| (at.into(), velocity(), colour)));
        };
        match event {
            ClientEvent::Call(call) => {
                if let Ok((player, PlayerCall::Hit { at, fatal })) = call.take::<Player>() {
                    let colour = world.get(player).map_or(WHITE, |player| colour(player.number));
                    burst(at, if fatal { 60 } else { 14 }, colour);
                }
            }
            ClientEvent::Despawned { state, .. } => {
                state.get::<Bullet>().inspect(|bullet| burst(bullet.position, 5, DIM));
                state
                    .get::<Item>()
                    .inspect(|item| burst(item.position, 16, item_colour(item.kind)));
            }
            _ => {}
        }
    }

    fn draw(&mut self) {
        self.0.retain_mut(|(at, velocity, colour)| {
            *at += *velocity * get_frame_time();
            colour.a -= 2.0 * get_frame_time();
            line(*at, *at - *velocity * 0.04, 2.0, colour.with_alpha(colour.a.max(0.0)));
            colour.a > 0.0
        });
    }
}

/// `truth` has each player's number, and its place on the server.
pub fn arena(pilot: &Pilot, now: Duration, truth: &[(u32, [f32; 2])], sparks: &mut Sparks) {
    let world = pilot.client.world();
    set_camera(&camera());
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
    draw_rectangle_lines(0.0, 0.0, SIZE.x, SIZE.y, 4.0, WALL);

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
        let (at, colour) = (pilot.position(id, now), colour(player.number));
        let muzzle = at + Vec2::from_angle(player.aim) * (RADIUS + 10.0);
        glow(at, RADIUS, colour);
        line(at, muzzle, 7.0, colour);
        disc(at, RADIUS, colour);
        disc(at, RADIUS - 4.0, BACK.with_alpha(0.75));
        disc(at, 5.0, if id == pilot.me { WHITE } else { colour });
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
        let label = if id == pilot.me { "You".into() } else { name(player.number) };
        text(&label, at.x, at.y - 38.0, 0.5, WHITE);
    }
    sparks.draw();
    for &(number, [x, y]) in truth {
        for dash in 0..8 {
            draw_arc(x, y, 48, RADIUS + 2.0, dash as f32 * 45.0, 1.5, 25.0, colour(number));
        }
    }
}

pub fn panel(pilot: &Pilot, switches: &Switches, hosting: bool) {
    let (world, stats) = (pilot.client.world(), pilot.client.stats());
    let (left, right, mut y) = (SIZE.x + 20.0, CANVAS.x - 20.0, 0.0);
    draw_rectangle(SIZE.x, 0.0, CANVAS.x - SIZE.x, SIZE.y, BACK);
    let mut section = |title: &str, rows: &[(String, String, Color)]| {
        y += 32.0;
        text(title, left, y, 0.0, WHITE);
        draw_line(left, y + 7.0, right, y + 7.0, 1.0, WALL);
        y += 6.0;
        for (label, value, colour) in rows {
            y += 19.0;
            text(label, left, y, 0.0, *colour);
            text(value, right, y, 1.0, WHITE);
        }
    };
    let row = |label: &str, value: String| (label.to_owned(), value, DIM);
    let millis =
        |time: Option<Duration>| time.map_or("-".into(), |it| format!("{} ms", it.as_millis()));
    let state = |on| String::from(if on { "on" } else { "off" });

    section(
        "NETWORK",
        &[
            row("round trip", millis(stats.round_trip)),
            row("packets lost", format!("{:.0}%", stats.loss * 100.0)),
            row("down", format!("{:.1} kB/s", stats.receive_rate / 1000.0)),
            row("up", format!("{:.1} kB/s", stats.send_rate / 1000.0)),
            row(
                "others are behind by",
                millis(stats.interpolation_delay.filter(|_| switches.interpolation)),
            ),
            row("corrections", stats.corrections.to_string()),
        ],
    );
    section(
        "KEYS",
        &[
            row("1  added lag", format!("{} ms", switches.lag)),
            row("2  added loss", format!("{}%", switches.loss)),
            row("3  prediction", state(switches.prediction)),
            row("4  interpolation", state(switches.interpolation)),
            row(
                if hosting { "5  server's positions" } else { "5  server's, as last sent" },
                state(switches.truth),
            ),
            row("move", "WASD or arrows".into()),
            row("shoot", "click or space".into()),
            row("beam", "right click or E".into()),
        ],
    );
    let Ok(me) = world.get(pilot.me) else { return section("CONNECTING...", &[]) };
    section("YOU", &[row("ammo", "|".repeat(me.ammo.into()))]);
    let mut players: Vec<_> = world.iter::<Player>().map(|(_, player)| player).collect();
    players.sort_by_key(|player| (Reverse(player.score), player.number));
    let scores = players.iter().take(10).map(|player| {
        let you = if player.number == me.number { " (you)" } else { "" };
        (name(player.number) + you, player.score.to_string(), colour(player.number))
    });
    section(&format!("SCORE: gem 1, kill {KILL_SCORE}"), &scores.collect::<Vec<_>>());
}
