//! Values between two received ones.

use std::f64::consts::{PI, TAU};

use super::rotation::Quaternion;

/// A value that `#[rep(interpolate)]` can blend. Implement it for your own types.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    note = "implement `Interpolate` for it, or put `#[rep(interpolate)]` on the fields inside it",
    note = "for a glam vector or quaternion, turn on the onrep feature for its version: `glam-0-27` (macroquad 0.4), `glam-0-32` (Bevy 0.19), `glam-0-33` (Bevy 0.20, rapier 0.36) or `glam` (0.34)",
    note = "a matrix does not blend: replicate its translation, rotation and scale instead"
)]
pub trait Interpolate {
    /// The value `t` of the way from `self` to `to`. `t` goes past 1 while extrapolating.
    fn interpolate(&self, to: &Self, t: f32) -> Self;
}

/// The same direction as an angle from -π up to π.
#[inline]
fn wrap_angle(radians: f64) -> f64 {
    (radians + PI).rem_euclid(TAU) - PI
}

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                let between = self + (to - self) * <$type>::from(t);
                if between.is_finite() { between } else { *to }
            }
        }

        impl Angle for $type {
            fn turn_towards(&self, to: &Self, t: f32) -> Self {
                let shortest_turn = wrap_angle((to - self) as f64);
                wrap_angle(*self as f64 + shortest_turn * f64::from(t)) as $type
            }
        }
    )*};
}

floats!(f32 f64);

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                // Only the difference goes through a float, so large values stay exact.
                let difference = *to as i128 - *self as i128;
                let moved = (difference as f64 * f64::from(t)).round() as i128;
                let between = (*self as i128).saturating_add(moved);
                between.clamp(<$type>::MIN as i128, <$type>::MAX as i128) as $type
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl<T: Interpolate, const N: usize> Interpolate for [T; N] {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        std::array::from_fn(|index| self[index].interpolate(&to[index], t))
    }
}

/// Radians, which blend the short way round.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated as an angle",
    note = "use `f32`, `f64` or an array of them"
)]
pub trait Angle {
    /// As [`Interpolate::interpolate`].
    fn turn_towards(&self, to: &Self, t: f32) -> Self;
}

impl<T: Angle, const N: usize> Angle for [T; N] {
    fn turn_towards(&self, to: &Self, t: f32) -> Self {
        std::array::from_fn(|index| self[index].turn_towards(&to[index], t))
    }
}

/// Defines spherical linear interpolation of x, y, z, w in one precision.
///
/// Below the angle `min_arc` between two quaternions, the sines are too small to be accurate, and a
/// straight line is as good as an arc.
macro_rules! slerp {
    ($name:ident, $float:ty, min_arc: $min_arc:expr) => {
        #[inline]
        fn $name(from: [$float; 4], to: [$float; 4], t: $float) -> [$float; 4] {
            let dot: $float = from.iter().zip(&to).map(|(a, b)| a * b).sum();
            let angle = dot.abs().min(1.0).acos();
            // The usual division by the sine of `angle` is left to the normalising below.
            let weight =
                |share: $float| if angle > $min_arc { (share * angle).sin() } else { share };
            let from_weight = weight(1.0 - t);
            // `to` and its negation are the same rotation. The nearer one is the short way round.
            let to_weight = if dot < 0.0 { -weight(t) } else { weight(t) };

            let sum: [$float; 4] =
                std::array::from_fn(|index| from[index] * from_weight + to[index] * to_weight);
            let length = sum.iter().map(|part| part * part).sum::<$float>().sqrt();
            if !length.is_normal() {
                return to;
            }
            sum.map(|part| part / length)
        }
    };
}
pub(super) use slerp;

self::slerp!(slerp_f32, f32, min_arc: 0.01);

/// Blends two rotations the short way round, at a steady speed: spherical linear interpolation.
pub fn rotate_towards<Q: Quaternion>(from: &Q, to: &Q, t: f32) -> Q {
    Q::from_xyzw(slerp_f32(from.to_xyzw(), to.to_xyzw(), t))
}
