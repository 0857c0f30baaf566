//! Quantising floats, angles and rotations.
//!
//! A quantised float fills the same bytes as an exact one, and no finite value is ever clamped.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use super::Size;

/// How the floats in a field travel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Floats {
    /// Bit for bit.
    Exact,
    /// As a whole number of steps.
    Step(f64),
    /// Radians, as a fraction of a turn in this many bits.
    Angle(u8),
}

/// Rounds half away from zero, without the library call that `f64::round` is on plain x86-64.
#[inline]
fn nearest(value: f64) -> i64 {
    (value + 0.5_f64.copysign(value)) as i64
}

macro_rules! quantiser {
    ($pack:ident, $unpack:ident, $float:ty, $bits:ty, $signed:ty) => {
        /// Past the count of steps at which floats are sparser than steps, the count goes on in
        /// floats, which carries huge values, infinities and NaN exactly.
        #[inline]
        pub(crate) fn $pack(value: $float, floats: Floats) -> $bits {
            const DENSE: $bits = 1 << (<$float>::MANTISSA_DIGITS - 1);
            match floats {
                Floats::Exact => value.to_bits(),
                Floats::Step(step) => {
                    let edge = (DENSE as f64 * step) as $float;
                    if value.abs() < edge {
                        return nearest(value as f64 / step) as $bits;
                    }
                    let count = DENSE + (value.abs().to_bits() - edge.to_bits());
                    if value.is_sign_negative() { count.wrapping_neg() } else { count }
                }
                Floats::Angle(bits) => {
                    let turn = 1_i64 << bits;
                    (nearest(value as f64 * (turn as f64 / TAU)) & (turn - 1)) as $bits
                }
            }
        }

        #[inline]
        pub(crate) fn $unpack(cell: $bits, floats: Floats) -> $float {
            const DENSE: $bits = 1 << (<$float>::MANTISSA_DIGITS - 1);
            match floats {
                Floats::Exact => <$float>::from_bits(cell),
                Floats::Step(step) => {
                    let count = cell as $signed;
                    if count.unsigned_abs() < DENSE {
                        return (count as f64 * step) as $float;
                    }
                    let edge = (DENSE as f64 * step) as $float;
                    let bits = edge.to_bits().wrapping_add(count.unsigned_abs() - DENSE);
                    <$float>::from_bits(bits).copysign(count as $float)
                }
                Floats::Angle(bits) => {
                    let unused = 64 - u32::from(bits);
                    let count = ((cell as i64) << unused) >> unused;
                    (count as f64 * (TAU / (1_i64 << bits) as f64)) as $float
                }
            }
        }
    };
}

quantiser!(pack_f32, unpack_f32, f32, u32, i32);
quantiser!(pack_f64, unpack_f64, f64, u64, i64);

/// Four cells of four bytes.
pub const ROTATION: Size = Size::bytes(16);

/// The count that stands for the largest value a smaller component can have.
fn rotation_scale(bits: u8) -> f64 {
    f64::from((1_u32 << (bits - 1)) - 1) / FRAC_1_SQRT_2
}

/// The cells are the index of the largest component counted back from w, then the other three as
/// signed numbers of `bits`; so all zeros is no rotation.
pub(crate) fn pack_rotation(xyzw: [f32; 4], bits: u8) -> [u32; 4] {
    let parts = xyzw.map(f64::from);
    let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
    if !length.is_normal() {
        return [0; 4];
    }
    let largest = (0..4).max_by(|a, b| parts[*a].abs().total_cmp(&parts[*b].abs())).unwrap_or(3);
    let scale = rotation_scale(bits) / length.copysign(parts[largest]);
    let mut cells = [3 - largest as u32; 4];
    for (cell, index) in cells[1..].iter_mut().zip((0..4).filter(|index| *index != largest)) {
        *cell = nearest(parts[index] * scale) as u32 & ((1 << bits) - 1);
    }
    cells
}

pub(crate) fn unpack_rotation(cells: [u32; 4], bits: u8) -> [f32; 4] {
    let largest = 3 - (cells[0] & 3) as usize;
    let unused = 32 - u32::from(bits);
    let mut parts = [0.0; 4];
    for (cell, index) in cells[1..].iter().zip((0..4).filter(|index| *index != largest)) {
        parts[index] = f64::from(((*cell as i32) << unused) >> unused) / rotation_scale(bits);
    }
    let sum = parts.iter().map(|part| part * part).sum::<f64>();
    if sum > 1.0 {
        // No rotation packs to this, and a game relies on getting a unit quaternion.
        return parts.map(|part| (part / sum.sqrt()) as f32);
    }
    parts[largest] = (1.0 - sum).sqrt();
    parts.map(|part| part as f32)
}
