//! What is drawn beside and over the arena: the panel, the banners and the timeline.

use std::cmp::Reverse;
use std::time::Duration;

use macroquad::prelude::*;
use onrep::prelude::{Client, World};
use onrep::replay::Playback;

use crate::draw::{BACK, DIM, WALL, colour, text};
use crate::game::{KILL_SCORE, Player, SIZE, name, own_player};
use crate::viewer::{LEAD_IN, SEEK_STEP, Viewer};
use crate::window::Switches;

/// The arena, and the panel on its right.
pub const CANVAS: Vec2 = vec2(SIZE.x + 280.0, SIZE.y);
/// With the timeline below.
pub const REPLAY_CANVAS: Vec2 = vec2(CANVAS.x, CANVAS.y + 64.0);
const TIMELINE: Rect = Rect { x: 20.0, y: SIZE.y + 40.0, w: CANVAS.x - 40.0, h: 6.0 };
const ALERT: Color = Color::from_hex(0xff4d5e);
const MARKER: Color = Color::from_hex(0xffd43b);

/// Lays out the panel from the top down.
#[derive(Default)]
struct Panel {
    y: f32,
}

impl Panel {
    const LEFT: f32 = SIZE.x + 20.0;
    const RIGHT: f32 = CANVAS.x - 20.0;

    fn section(&mut self, title: &str) {
        self.y += 32.0;
        text(title, Self::LEFT, self.y, 0.0, WHITE);
        draw_line(Self::LEFT, self.y + 7.0, Self::RIGHT, self.y + 7.0, 1.0, WALL);
        self.y += 6.0;
    }

    fn row(&mut self, label: &str, value: &str) {
        self.coloured_row(label, value, DIM);
    }

    fn coloured_row(&mut self, label: &str, value: &str, colour: Color) {
        self.y += 19.0;
        text(label, Self::LEFT, self.y, 0.0, colour);
        text(value, Self::RIGHT, self.y, 1.0, WHITE);
    }

    fn scores(&mut self, world: &World) {
        self.section(&format!("SCORE: gem 1, kill {KILL_SCORE}"));
        let mut players: Vec<_> = world.iter::<Player>().collect();
        players.sort_by_key(|(_, player)| (Reverse(player.score), player.number));
        for (id, player) in players.into_iter().take(10) {
            let label = name(player.number) + if world.is_mine(id) { " (you)" } else { "" };
            self.coloured_row(&label, &player.score.to_string(), colour(player.number));
        }
    }
}

pub fn live(client: &Client, switches: &Switches, hosting: bool) {
    let stats = client.stats();
    let millis =
        |time: Option<Duration>| time.map_or("-".into(), |it| format!("{} ms", it.as_millis()));
    let state = |on| if on { "on" } else { "off" };
    let mut panel = Panel::default();

    panel.section("NETWORK");
    panel.row("round trip", &millis(stats.round_trip));
    panel.row("packets lost", &format!("{:.0}%", stats.loss * 100.0));
    panel.row("down", &format!("{:.1} kB/s", stats.receive_rate / 1000.0));
    panel.row("up", &format!("{:.1} kB/s", stats.send_rate / 1000.0));
    let delay = stats.interpolation_delay.filter(|_| switches.interpolation);
    panel.row("others are behind by", &millis(delay));
    panel.row("corrections", &stats.corrections.to_string());

    panel.section("KEYS");
    panel.row("1  added lag", &format!("{} ms", switches.lag));
    panel.row("2  added loss", &format!("{}%", switches.loss));
    panel.row("3  prediction", state(switches.prediction));
    panel.row("4  interpolation", state(switches.interpolation));
    let truth = if hosting { "5  server's positions" } else { "5  server's, as last sent" };
    panel.row(truth, state(switches.truth));
    panel.row("move", "WASD or arrows");
    panel.row("shoot", "click or space");
    panel.row("beam", "right click or E");

    let Some(me) = own_player(client.world()) else { return panel.section("CONNECTING...") };
    panel.section("YOU");
    panel.row("ammo", &"|".repeat(me.ammo.into()));
    panel.scores(client.world());
}

/// At the top of the arena.
fn banner(title: &str, detail: &str) {
    let width = measure_text(title, None, 32, 1.0).width;
    let backing = width.max(measure_text(detail, None, 16, 1.0).width) + 24.0;
    draw_rectangle((SIZE.x - backing) / 2.0, 2.0, backing, 58.0, BACK.with_alpha(0.7));
    draw_text(title, ((SIZE.x - width) / 2.0).round(), 30.0, 32.0, ALERT);
    text(detail, SIZE.x / 2.0, 50.0, 0.5, WHITE);
}

pub fn death_notice(world: &World) {
    if let Some(me) = own_player(world).filter(|me| !me.is_alive()) {
        banner(&format!("{} killed you", name(me.killer)), "You will be back in a moment");
    }
}

pub fn kill_cam(viewer: &Viewer) {
    let killer = viewer.followed.map(name).unwrap_or_default();
    banner("KILL-CAM", &format!("How {killer} killed you. Enter skips."));
    draw_rectangle_lines(0.0, 0.0, SIZE.x, SIZE.y, 6.0, ALERT);
    let played = share_of(&viewer.playback, viewer.playback.position());
    draw_rectangle(0.0, SIZE.y - 9.0, SIZE.x * played, 9.0, ALERT);
}

pub fn replay(viewer: &Viewer) {
    let playback = &viewer.playback;
    let mut panel = Panel::default();

    panel.section("REPLAY");
    let is_of_everything = playback.replay().viewer().is_none();
    panel.row("recorded by", if is_of_everything { "the server" } else { "a player" });
    panel.row("speed", &format!("{}x", playback.speed()));
    panel.row("following", &viewer.followed.map_or("nobody".into(), name));
    panel.row("kills", &playback.replay().markers().len().to_string());

    panel.section("KEYS");
    panel.row("pause", "space");
    panel.row("slower, faster", "down, up");
    panel.row(&format!("seek by {} s", SEEK_STEP.as_secs()), "left, right");
    panel.row("previous, next kill", "P, N");
    panel.row("restart", "home");
    panel.row("seek", "click the timeline");
    panel.row("follow a player", "F");
    panel.row("quit", "escape");

    panel.scores(playback.world());
    timeline(viewer);
    if let Some(damage) = &viewer.damage {
        banner("DAMAGED HERE: SEEK PAST IT", damage);
    } else if playback.is_finished() && !playback.replay().is_complete() {
        banner("CUT OFF", "The recording was not finished. This is as far as it goes.");
    }
}

fn timeline(Viewer { playback, damage, .. }: &Viewer) {
    let Rect { x, y, w, h } = TIMELINE;
    let position = playback.position();
    let markers = playback.replay().markers();
    let head = x + w * share_of(playback, position);
    draw_rectangle(x, y, w, h, WALL);
    draw_rectangle(x, y, head - x, h, DIM);
    for marker in markers {
        draw_rectangle(x + w * share_of(playback, marker.at) - 1.0, y - 6.0, 2.0, h + 12.0, MARKER);
    }
    draw_circle(head, y + h / 2.0, 7.0, WHITE);

    let state = match playback {
        _ if damage.is_some() => "stopped",
        _ if playback.is_finished() => "ended",
        _ if playback.is_paused() => "paused",
        _ => "playing",
    };
    let clock = |time: Duration| format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60);
    let length = clock(playback.replay().duration());
    let cut = if playback.replay().is_complete() { "" } else { " (cut off)" };
    text(&format!("{} / {length}{cut}  {state}", clock(position)), x, y - 16.0, 0.0, WHITE);
    let near = markers.iter().filter(|marker| marker.at.abs_diff(position) <= LEAD_IN).take(4);
    let near: Vec<_> = near.map(|marker| format!("{} {}", clock(marker.at), marker.name)).collect();
    text(&near.join("    "), x + w, y - 16.0, 1.0, MARKER);
}

/// How far through the replay a time is, from 0 to 1.
fn share_of(playback: &Playback, time: Duration) -> f32 {
    time.div_duration_f32(playback.replay().duration().max(Duration::from_millis(1)))
}

/// How far along the timeline a point of the canvas is, from 0 to 1, if it is on it.
pub fn share_of_timeline(at: Vec2) -> Option<f32> {
    (at.y > SIZE.y).then(|| ((at.x - TIMELINE.x) / TIMELINE.w).clamp(0.0, 1.0))
}
