//! Paints the scene on the canvas, at the screen's own resolution.

use std::f64::consts::TAU;
use std::ops::Range;
use std::time::Duration;

use glam::{Vec2, vec2};
use wasm_bindgen::prelude::*;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use super::dom::{self, css};
use crate::colour::{BACK, Colour, WALL};
use crate::game::{Rect, SIZE};
use crate::page::camera::Camera;
use crate::scene::{self, Painter};
use crate::session::Session;

/// The height of names in the arena's units, and the least in CSS pixels.
const LABEL_SIZE: f32 = 13.0;
const MIN_LABEL_PIXELS: f32 = 11.0;

pub struct Canvas {
    element: HtmlCanvasElement,
    context: CanvasRenderingContext2d,
    camera: Camera,
}

impl Canvas {
    pub fn new() -> Result<Self, JsValue> {
        let element: HtmlCanvasElement = dom::find("arena")?;
        let context = element.get_context("2d")?.ok_or("this browser has no 2D canvas")?;
        let camera = Camera::new(SIZE, SIZE / 2.0, 1.0);
        Ok(Self { element, context: context.dyn_into()?, camera })
    }

    /// That of the last frame, which is what the player aims by.
    pub fn camera(&self) -> Camera {
        self.camera
    }

    /// Where a point of the window is on the canvas.
    pub fn locate(&self, point: Vec2) -> Vec2 {
        let bounds = self.element.get_bounding_client_rect();
        point - vec2(bounds.x() as f32, bounds.y() as f32)
    }

    /// With no session, it draws the empty level.
    pub fn draw(&mut self, session: Option<&Session>, now: Duration) -> Result<(), JsValue> {
        let size = vec2(self.element.client_width() as f32, self.element.client_height() as f32);
        let view = session.map(|session| session.view(now));
        self.camera = match &view {
            Some(view) => Camera::of_view(size, view),
            None => Camera::new(size, SIZE / 2.0, 1.0),
        };
        self.begin(size)?;
        scene::level(self);
        self.set_stroke(2.0, WALL);
        self.context.stroke_rect(1.0, 1.0, f64::from(SIZE.x) - 2.0, f64::from(SIZE.y) - 2.0);

        let Some((session, view)) = session.zip(view) else { return Ok(()) };
        scene::actors(self, &view);
        if session.shows_truth() {
            for player in session.received_players() {
                scene::outline(self, &player);
            }
        }
        Ok(())
    }

    /// Clears the canvas, and has it take the arena's units. Its size is looked at in each frame,
    /// which covers a resize, a zoom and a move to another monitor alike.
    fn begin(&self, size: Vec2) -> Result<(), JsValue> {
        let density = dom::window().device_pixel_ratio() as f32;
        let pixels = (size * density).round().as_uvec2();
        if [self.element.width(), self.element.height()] != pixels.to_array() {
            self.element.set_width(pixels.x);
            self.element.set_height(pixels.y);
        }
        self.context.reset_transform()?;
        self.context.clear_rect(0.0, 0.0, pixels.x.into(), pixels.y.into());

        let scale = f64::from(self.camera.scale * density);
        let origin = (self.camera.origin * density).as_dvec2();
        self.context.set_transform(scale, 0.0, 0.0, scale, origin.x, origin.y)?;
        let label_size = LABEL_SIZE.max(MIN_LABEL_PIXELS / self.camera.scale);
        self.context.set_font(&format!("600 {label_size:.1}px system-ui, sans-serif"));
        self.context.set_text_align("center");
        self.context.set_line_join("round");
        Ok(())
    }

    fn set_stroke(&self, width: f32, colour: Colour) {
        self.context.set_line_width(width.into());
        self.context.set_stroke_style_str(&css(colour));
    }

    fn trace_arc(&self, at: Vec2, radius: f32, angles: Range<f64>) {
        self.context.begin_path();
        _ = self.context.arc(at.x.into(), at.y.into(), radius.into(), angles.start, angles.end);
    }
}

// The canvas throws only for a negative radius or a number that is not finite. That shape is then
// left out.
impl Painter for Canvas {
    fn rect(&mut self, Rect { x, y, w, h }: Rect, colour: Colour) {
        self.context.set_fill_style_str(&css(colour));
        self.context.fill_rect(x.into(), y.into(), w.into(), h.into());
    }

    fn disc(&mut self, at: Vec2, radius: f32, colour: Colour) {
        self.trace_arc(at, radius, 0.0..TAU);
        self.context.set_fill_style_str(&css(colour));
        self.context.fill();
    }

    fn glow(&mut self, at: Vec2, radius: f32, colour: Colour) {
        let [x, y] = at.as_dvec2().to_array();
        let reach = 2.4 * radius;
        let Ok(fade) = self.context.create_radial_gradient(x, y, 0.0, x, y, reach.into()) else {
            return;
        };
        _ = fade.add_color_stop(0.2, &css(colour.with_alpha(0.3)));
        _ = fade.add_color_stop(1.0, &css(colour.with_alpha(0.0)));
        self.trace_arc(at, reach, 0.0..TAU);
        self.context.set_fill_style_canvas_gradient(&fade);
        self.context.fill();
    }

    fn line(&mut self, from: Vec2, to: Vec2, width: f32, colour: Colour) {
        self.context.begin_path();
        self.context.move_to(from.x.into(), from.y.into());
        self.context.line_to(to.x.into(), to.y.into());
        self.set_stroke(width, colour);
        self.context.stroke();
    }

    fn arc(&mut self, at: Vec2, radius: f32, angles: Range<f32>, colour: Colour) {
        self.trace_arc(at, radius + 1.0, angles.start.into()..angles.end.into());
        self.set_stroke(1.5, colour);
        self.context.stroke();
    }

    fn label(&mut self, words: &str, at: Vec2, colour: Colour) {
        // A name stays inside the arena, where the canvas may end.
        let half = self.context.measure_text(words).map_or(0.0, |it| it.width() / 2.0) + 4.0;
        let x = f64::from(at.x).max(half).min(f64::from(SIZE.x) - half);
        let y = f64::from(at.y.max(1.3 * LABEL_SIZE));
        self.set_stroke(3.0, BACK.with_alpha(0.8));
        _ = self.context.stroke_text(words, x, y);
        self.context.set_fill_style_str(&css(colour));
        _ = self.context.fill_text(words, x, y);
    }
}
