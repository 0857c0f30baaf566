//! Where the arena lies on a canvas of any size.

use glam::Vec2;

use crate::game::{SIZE, own_player};
use crate::scene::{FOLLOW_ZOOM, View};

/// The whole arena is shown if it fits at this scale or more.
const MIN_WHOLE_SCALE: f32 = 0.5;
/// Otherwise, as on an upright phone, the picture scrolls at up to this scale.
const SCROLLING_SCALE: f32 = 0.65;

/// In CSS pixels.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    /// Pixels for one unit of the arena.
    pub scale: f32,
    /// Where the arena's top left corner is.
    pub origin: Vec2,
}

impl Camera {
    /// Puts `focus` as near the middle as the arena's edges allow.
    pub fn new(canvas: Vec2, focus: Vec2, zoom: f32) -> Self {
        let canvas = canvas.max(Vec2::ONE);
        let fits = canvas / SIZE;
        let scale = zoom
            * match fits.min_element() {
                whole if whole >= MIN_WHOLE_SCALE => whole,
                _ => fits.max_element().min(SCROLLING_SCALE),
            };
        // Along an axis on which the arena fits, both bounds are its middle.
        let half = (canvas / scale).min(SIZE) / 2.0;
        let middle = focus.clamp(half, SIZE - half);
        Self { scale, origin: canvas / 2.0 - middle * scale }
    }

    pub fn of_view(canvas: Vec2, view: &View) -> Self {
        if let Some(focus) = view.close_up() {
            // A picture that scrolls is close enough already.
            let is_whole = (canvas / SIZE).min_element() >= MIN_WHOLE_SCALE;
            return Self::new(canvas, focus, if is_whole { FOLLOW_ZOOM } else { 1.0 });
        }
        let me = own_player(view.world).map(|me| Vec2::from(me.position) + view.own_offset);
        Self::new(canvas, me.unwrap_or(SIZE / 2.0), 1.0)
    }

    pub fn to_arena(self, pixel: Vec2) -> Vec2 {
        (pixel - self.origin) / self.scale
    }
}
