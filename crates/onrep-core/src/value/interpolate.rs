//! Values between two received ones.

use std::f64::consts::{PI, TAU};

use super::rotation::Quaternion;

/// A value that `#[rep(interpolate)]` can blend. Implement it for your own types.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    note = "implement `Interpolate` for it, or put `#[rep(interpolate)]` on the fields inside it"
)]
pub trait Interpolate {
    /// The value `t` of the way from `self` to `to`. `t` goes past 1 while extrapolating.
    fn interpolate(&self, to: &Self, t: f32) -> Self;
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
                let wrap = |angle: f64| (angle + PI).rem_euclid(TAU) - PI;
                wrap(*self as f64 + wrap((to - self) as f64) * f64::from(t)) as $type
            }
        }
    )*};
}

floats!(f32 f64);

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                let moved = ((*to as i128 - *self as i128) as f64 * f64::from(t)).round() as i128;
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

/// Blends two rotations the short way round, at a steady speed.
pub fn rotate_towards<Q: Quaternion>(from: &Q, to: &Q, t: f32) -> Q {
    let (from, to) = (from.to_xyzw(), to.to_xyzw());
    let dot: f32 = from.iter().zip(&to).map(|(a, b)| a * b).sum();
    let angle = dot.abs().min(1.0).acos();
    let (a, b) = match angle > 0.01 {
        true => (((1.0 - t) * angle).sin(), (t * angle).sin()),
        false => (1.0 - t, t),
    };
    let b = if dot < 0.0 { -b } else { b };
    let sum: [f32; 4] = std::array::from_fn(|index| from[index] * a + to[index] * b);
    let length = sum.iter().map(|part| part * part).sum::<f32>().sqrt();
    Q::from_xyzw(if length.is_normal() { sum.map(|part| part / length) } else { to })
}
