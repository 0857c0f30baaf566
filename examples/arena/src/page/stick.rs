//! A touch stick. Its centre is wherever the finger lands, so the player need not look for it.

use glam::Vec2;

/// How far the finger moves for a full push, in CSS pixels.
pub const REACH: f32 = 48.0;
/// A push of less than this share is a resting thumb.
const DEAD_ZONE: f32 = 0.15;

#[derive(Clone, Copy)]
pub struct Grip {
    finger: i32,
    pub centre: Vec2,
    /// From the centre, and at most [`REACH`] long.
    pub knob: Vec2,
}

#[derive(Default)]
pub struct Stick(Option<Grip>);

impl Stick {
    /// A second finger does not take it from the first.
    pub fn press(&mut self, finger: i32, at: Vec2) {
        self.0.get_or_insert(Grip { finger, centre: at, knob: Vec2::ZERO });
    }

    pub fn drag(&mut self, finger: i32, to: Vec2) {
        if let Some(grip) = self.0.as_mut().filter(|grip| grip.finger == finger) {
            grip.knob = (to - grip.centre).clamp_length_max(REACH);
        }
    }

    pub fn lift(&mut self, finger: i32) {
        self.0.take_if(|grip| grip.finger == finger);
    }

    pub fn grip(&self) -> Option<Grip> {
        self.0
    }

    /// At most one long.
    pub fn push(&self) -> Option<Vec2> {
        Some(self.0?.knob / REACH).filter(|push| push.length() >= DEAD_ZONE)
    }
}
