//! Where an actor is.

use onrep_derive::Replicate;

use super::interpolate::{Interpolate, rotate_towards};
use super::placement::{Placement, UNROTATED};
use super::tracked::Tracked;

/// A value that `#[rep(position)]` can read a place from, for relevancy and priority.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a position",
    note = "use `Movement`, an array of two or three floats or a glam or mint vector, or implement `Position`",
    note = "for a glam vector, turn on the onrep feature for its version: `glam-0-27` (macroquad 0.4), `glam-0-32` (Bevy 0.19), `glam-0-33` (Bevy 0.20, rapier 0.36) or `glam` (0.34)"
)]
pub trait Position {
    /// The place, in the game's own unit. A 2D game leaves the third coordinate at zero.
    fn position(&self) -> [f64; 3];

    /// The rotation that [attached](crate::World::attach) actors turn with, as a unit quaternion
    /// x, y, z, w. None by default.
    fn orientation(&self) -> [f32; 4] {
        UNROTATED
    }

    /// With a cast in its place, a field that is no position would give a second error.
    #[doc(hidden)]
    fn __as_dyn(&self) -> &dyn Position
    where
        Self: Sized,
    {
        self
    }

    #[doc(hidden)]
    fn __placement(&self) -> Option<&Placement> {
        None
    }

    #[doc(hidden)]
    fn __placement_mut(&mut self) -> Option<&mut Placement> {
        None
    }
}

impl<T: Copy + Into<f64>> Position for [T; 2] {
    fn position(&self) -> [f64; 3] {
        [self[0].into(), self[1].into(), 0.0]
    }
}

impl<T: Copy + Into<f64>> Position for [T; 3] {
    fn position(&self) -> [f64; 3] {
        self.map(Into::into)
    }
}

impl<T: Position> Position for Tracked<T> {
    fn position(&self) -> [f64; 3] {
        (**self).position()
    }

    fn orientation(&self) -> [f32; 4] {
        (**self).orientation()
    }

    fn __placement(&self) -> Option<&Placement> {
        (**self).__placement()
    }

    fn __placement_mut(&mut self) -> Option<&mut Placement> {
        (**self).__placement_mut()
    }
}

/// A ready component for a moving actor, in metres. Parts that do not change cost nothing.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Movement {
    /// Sent to the centimetre.
    #[rep(quantise = 0.01)]
    pub position: [f32; 3],
    /// A unit quaternion as x, y, z, w, sent to within a tenth of a degree.
    #[rep(rotation = 12)]
    pub rotation: [f32; 4],
    /// Sent to the centimetre per second.
    #[rep(quantise = 0.01)]
    pub velocity: [f32; 3],
}

impl Movement {
    /// At rest at `position`, unrotated.
    pub fn at(position: [f32; 3]) -> Self {
        Self { position, rotation: [0.0, 0.0, 0.0, 1.0], velocity: [0.0; 3] }
    }
}

impl Default for Movement {
    fn default() -> Self {
        Self::at([0.0; 3])
    }
}

impl Position for Movement {
    fn position(&self) -> [f64; 3] {
        self.position.position()
    }

    fn orientation(&self) -> [f32; 4] {
        self.rotation
    }
}

impl Interpolate for Movement {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self {
            position: self.position.interpolate(&to.position, t),
            rotation: rotate_towards(&self.rotation, &to.rotation, t),
            velocity: self.velocity.interpolate(&to.velocity, t),
        }
    }
}
