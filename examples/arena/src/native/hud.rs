//! What is drawn beside and over the arena: the panel, the banners and the timeline.

use std::time::Duration;

use macroquad::prelude::*;
use onrep::prelude::World;

use super::draw::{in_font, text};
use super::steering::{LEAD_IN, SEEK_STEP};
use crate::colour::{self, Colour};
use crate::game::{KILL_SCORE, SIZE, leaders, name_of, own_player};
use crate::session::{Banner, Session};
use crate::switches::Switch;
use crate::viewer::Viewer;

/// The arena, and the panel on its right.
pub const CANVAS: Vec2 = vec2(SIZE.x + 280.0, SIZE.y);
/// With the timeline below.
pub const REPLAY_CANVAS: Vec2 = vec2(CANVAS.x, CANVAS.y + 64.0);
const TIMELINE: Rect = Rect { x: 20.0, y: SIZE.y + 40.0, w: CANVAS.x - 40.0, h: 6.0 };
const BACK: Color = Color::from_hex(colour::BACK.rgb);
const WALL: Color = Color::from_hex(colour::WALL.rgb);
const DIM: Color = Color::from_hex(colour::DIM.rgb);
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
        for (id, player) in leaders(world) {
            let label = player.name() + if world.is_mine(id) { " (you)" } else { "" };
            let colour = Colour::of_player(player.number);
            self.coloured_row(&label, &player.score.to_string(), colour.into());
        }
    }
}

pub fn live(session: &Session, hosting: bool) {
    if let Some(viewer) = session.kill_cam.viewer() {
        kill_cam(viewer);
    }
    if let Some(Banner { title, detail }) = session.banner() {
        banner(&title, &detail);
    }
    let mut panel = Panel::default();

    panel.section("NETWORK");
    for (label, value) in session.readings() {
        panel.row(label, &value);
    }

    panel.section("KEYS");
    for (key, switch) in (1..).zip(Switch::ALL) {
        let label = match switch {
            Switch::Truth if !hosting => "server's, as last sent",
            _ => switch.label(),
        };
        panel.row(&format!("{key}  {label}"), &session.switches().setting(switch));
    }
    panel.row("move", "WASD or arrows");
    panel.row("shoot", "click or space");
    panel.row("beam", "right click or E");

    let Some(me) = own_player(session.world()) else { return panel.section("CONNECTING...") };
    panel.section("YOU");
    panel.row("ammo", &"|".repeat(me.ammo.into()));
    panel.scores(session.world());
}

/// At the top of the arena.
fn banner(title: &str, detail: &str) {
    let title = &in_font(title);
    let width = measure_text(title, None, 32, 1.0).width;
    let backing = width.max(measure_text(in_font(detail), None, 16, 1.0).width) + 24.0;
    draw_rectangle((SIZE.x - backing) / 2.0, 2.0, backing, 58.0, BACK.with_alpha(0.7));
    draw_text(title, ((SIZE.x - width) / 2.0).round(), 30.0, 32.0, ALERT);
    text(detail, SIZE.x / 2.0, 50.0, 0.5, WHITE);
}

fn kill_cam(viewer: &Viewer) {
    text("Enter skips", SIZE.x / 2.0, SIZE.y - 20.0, 0.5, WHITE);
    draw_rectangle_lines(0.0, 0.0, SIZE.x, SIZE.y, 6.0, ALERT);
    let played = viewer.share_of(viewer.playback.position());
    draw_rectangle(0.0, SIZE.y - 9.0, SIZE.x * played, 9.0, ALERT);
}

pub fn replay(viewer: &Viewer) {
    let playback = &viewer.playback;
    let mut panel = Panel::default();

    panel.section("REPLAY");
    let is_of_everything = playback.replay().viewer().is_none();
    panel.row("recorded by", if is_of_everything { "the server" } else { "a player" });
    panel.row("speed", &format!("{}x", playback.speed()));
    let followed = viewer.followed.map(|number| name_of(playback.world(), number));
    panel.row("following", followed.as_deref().unwrap_or("nobody"));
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

fn timeline(viewer: &Viewer) {
    let Viewer { playback, damage, .. } = viewer;
    let Rect { x, y, w, h } = TIMELINE;
    let position = playback.position();
    let markers = playback.replay().markers();
    let head = x + w * viewer.share_of(position);
    draw_rectangle(x, y, w, h, WALL);
    draw_rectangle(x, y, head - x, h, DIM);
    for marker in markers {
        draw_rectangle(x + w * viewer.share_of(marker.at) - 1.0, y - 6.0, 2.0, h + 12.0, MARKER);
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

/// How far along the timeline a point of the canvas is, from 0 to 1, if it is on it.
pub fn share_of_timeline(at: Vec2) -> Option<f32> {
    (at.y > SIZE.y).then(|| ((at.x - TIMELINE.x) / TIMELINE.w).clamp(0.0, 1.0))
}
