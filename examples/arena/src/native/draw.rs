//! Paints the scene in the window.

use std::ops::Range;

use macroquad::prelude::*;

use crate::colour::{BACK, Colour, WALL};
use crate::game::{self, SIZE};
use crate::scene::{self, FOLLOW_ZOOM, Painter, View};

impl From<Colour> for Color {
    fn from(colour: Colour) -> Self {
        Self::from_hex(colour.rgb).with_alpha(colour.alpha)
    }
}

pub struct Window;

impl Painter for Window {
    fn rect(&mut self, game::Rect { x, y, w, h }: game::Rect, colour: Colour) {
        draw_rectangle(x, y, w, h, colour.into());
    }

    fn disc(&mut self, at: Vec2, radius: f32, colour: Colour) {
        draw_poly(at.x, at.y, 32, radius, 0.0, colour.into());
    }

    fn glow(&mut self, at: Vec2, radius: f32, colour: Colour) {
        for ring in 1..=4 {
            self.disc(at, radius * (1.0 + 0.25 * ring as f32), colour.with_alpha(0.045));
        }
    }

    fn line(&mut self, from: Vec2, to: Vec2, width: f32, colour: Colour) {
        draw_line(from.x, from.y, to.x, to.y, width, colour.into());
    }

    fn arc(&mut self, at: Vec2, radius: f32, angles: Range<f32>, colour: Colour) {
        let sweep = (angles.end - angles.start).to_degrees();
        draw_arc(at.x, at.y, 48, radius, angles.start.to_degrees(), 1.5, sweep, colour.into());
    }

    fn label(&mut self, words: &str, at: Vec2, colour: Colour) {
        text(words, at.x, at.y, 0.5, colour.into());
    }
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

/// macroquad's own font has only Latin-1, and a name may hold any letter.
pub fn in_font(words: &str) -> String {
    words.chars().map(|letter| if letter <= '\u{ff}' { letter } else { '?' }).collect()
}

/// `align` is 0 for text that starts at `x`, and 1 for text that ends there.
pub fn text(words: &str, x: f32, y: f32, align: f32, colour: Color) {
    let words = in_font(words);
    let left = x - align * measure_text(&words, None, 16, 1.0).width;
    draw_text(&words, left.round(), y.round(), 16.0, colour);
}

/// Draws the arena, and leaves the camera on the canvas.
pub fn arena(canvas: Vec2, view: &View) {
    set_camera(&view.close_up().map_or_else(|| camera(canvas), |at| close_up(canvas, at)));
    clear_background(BACK.into());
    scene::level(&mut Window);
    scene::actors(&mut Window, view);
    set_camera(&camera(canvas));
    // A close-up spills over the arena's part of the canvas.
    let spill = SIZE.x;
    let outer = SIZE + 2.0 * spill;
    draw_rectangle_lines(-spill, -spill, outer.x, outer.y, 2.0 * spill, BACK.into());
    draw_rectangle_lines(0.0, 0.0, SIZE.x, SIZE.y, 4.0, WALL.into());
}
