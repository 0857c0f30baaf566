//! Quantising floats, angles and rotations: turning each into a whole number, called a cell.
//!
//! A cell fills the same bytes in a row as the exact float would; the saving comes on the wire,
//! where a small number or a small change takes few bits. No finite value is ever clamped.
//!
//! | Setting | Value | Cell | Arrives as |
//! | --- | --- | --- | --- |
//! | `quantise = 0.01` | 1.234 | 123 steps | 1.23 |
//! | `quantise = 0.01` | -0.026 | -3 steps | -0.03 |
//! | `angle = 8` | π/2 | 64 of the 256 parts of a turn | π/2 |
//! | `angle = 8` | 3π/2 | 192 | -π/2 |
//! | `rotation = 8` | x, y, z, w = 0, 0.6, 0, 0.8 | 0 (w is left out), then 0, 108, 0 | 0, 0.601, 0, 0.799 |
//!
//! # Large values
//!
//! Far from zero, neighbouring floats are about a step apart or more, and counting steps would
//! overflow the cell. So only the first 2^23 steps of an `f32` are counted (2^52 of an `f64`), and
//! from that edge on the cell counts floats. At a step of 0.01 the edge is 83,886.08: the next
//! float has the cell 2^23 + 1, and so on. Huge values, infinities and NaN arrive exactly.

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

/// Reads the low `bits` of `cell` as a signed number.
#[inline]
fn sign_extend(cell: i64, bits: u8) -> i64 {
    let unused = i64::BITS - u32::from(bits);
    (cell << unused) >> unused
}

/// Defines the functions that turn one type of float into its cell and back.
macro_rules! quantiser {
    ($pack:ident, $unpack:ident, $float:ty, $cell:ty, $signed_cell:ty) => {
        #[inline]
        pub(crate) fn $pack(value: $float, floats: Floats) -> $cell {
            const STEPS_TO_EDGE: $cell = 1 << (<$float>::MANTISSA_DIGITS - 1);
            match floats {
                Floats::Exact => value.to_bits(),
                Floats::Step(step) => {
                    let edge = (STEPS_TO_EDGE as f64 * step) as $float;
                    if value.abs() < edge {
                        return nearest(value as f64 / step) as $cell;
                    }
                    // The bits of positive floats count up as their values do.
                    let floats_past_edge = value.abs().to_bits() - edge.to_bits();
                    let count = STEPS_TO_EDGE + floats_past_edge;
                    if value.is_sign_negative() { count.wrapping_neg() } else { count }
                }
                Floats::Angle(bits) => {
                    let parts_per_turn = 1_i64 << bits;
                    let parts = nearest(value as f64 * (parts_per_turn as f64 / TAU));
                    // The mask drops whole turns.
                    (parts & (parts_per_turn - 1)) as $cell
                }
            }
        }

        #[inline]
        pub(crate) fn $unpack(cell: $cell, floats: Floats) -> $float {
            const STEPS_TO_EDGE: $cell = 1 << (<$float>::MANTISSA_DIGITS - 1);
            match floats {
                Floats::Exact => <$float>::from_bits(cell),
                Floats::Step(step) => {
                    let count = cell as $signed_cell;
                    if count.unsigned_abs() < STEPS_TO_EDGE {
                        return (count as f64 * step) as $float;
                    }
                    let edge = (STEPS_TO_EDGE as f64 * step) as $float;
                    let floats_past_edge = count.unsigned_abs() - STEPS_TO_EDGE;
                    // A peer can send any cell, so the sum may wrap.
                    let bits = edge.to_bits().wrapping_add(floats_past_edge);
                    <$float>::from_bits(bits).copysign(count as $float)
                }
                Floats::Angle(bits) => {
                    let parts_per_turn = 1_i64 << bits;
                    // Read as signed, the upper half of the turn comes out between -π and 0.
                    let parts = sign_extend(cell as i64, bits);
                    (parts as f64 * (TAU / parts_per_turn as f64)) as $float
                }
            }
        }
    };
}

quantiser!(pack_f32, unpack_f32, f32, u32, i32);
quantiser!(pack_f64, unpack_f64, f64, u64, i64);

/// The size of a rotation: four cells of four bytes.
pub const ROTATION: Size = Size::bytes(16);

/// The index of w in a quaternion.
const W: usize = 3;

/// What a component is multiplied by to give its cell. In a unit quaternion only the largest
/// component can exceed 1/√2, so that value gets the largest cell.
fn rotation_scale(bits: u8) -> f64 {
    let largest_cell = (1_u32 << (bits - 1)) - 1;
    f64::from(largest_cell) / FRAC_1_SQRT_2
}

/// The indices of the three components that are sent.
fn all_but(largest: usize) -> impl Iterator<Item = usize> {
    (0..4).filter(move |index| *index != largest)
}

fn squared_length(components: [f64; 4]) -> f64 {
    components.iter().map(|component| component * component).sum()
}

/// The "smallest three" encoding. The largest component is left out, since it follows from the
/// length being 1.
///
/// The first cell is its index counted back from w, so that all zeros is no rotation. The others
/// are the remaining components as signed numbers of `bits`.
pub(crate) fn pack_rotation(xyzw: [f32; 4], bits: u8) -> [u32; 4] {
    let components = xyzw.map(f64::from);
    let length = squared_length(components).sqrt();
    if !length.is_normal() {
        return [0; 4];
    }
    let magnitude = |index: &usize| components[*index].abs();
    let largest = (0..4).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b))).unwrap_or(W);
    // A quaternion and its negation are the same rotation. Sending the one whose largest component
    // is positive saves sending that sign.
    let scale = rotation_scale(bits) / length.copysign(components[largest]);
    let mask = (1 << bits) - 1;

    let mut cells = [0; 4];
    cells[0] = (W - largest) as u32;
    for (cell, index) in cells[1..].iter_mut().zip(all_but(largest)) {
        *cell = nearest(components[index] * scale) as u32 & mask;
    }
    cells
}

/// Reads [`pack_rotation`]. Any cells give a unit quaternion.
pub(crate) fn unpack_rotation(cells: [u32; 4], bits: u8) -> [f32; 4] {
    let largest = W - (cells[0] % 4) as usize;
    let mut components = [0.0; 4];
    for (cell, index) in cells[1..].iter().zip(all_but(largest)) {
        components[index] = sign_extend(i64::from(*cell), bits) as f64 / rotation_scale(bits);
    }
    let sum_of_squares = squared_length(components);
    if sum_of_squares > 1.0 {
        // No rotation packs to these cells, but a peer can send them.
        return components.map(|component| (component / sum_of_squares.sqrt()) as f32);
    }
    components[largest] = (1.0 - sum_of_squares).sqrt();
    components.map(|component| component as f32)
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_PI_2;

    use super::*;

    const CENTIMETRES: Floats = Floats::Step(0.01);

    #[test]
    fn a_value_becomes_its_nearest_number_of_steps() {
        assert_eq!(pack_f32(1.234, CENTIMETRES), 123);
        assert_eq!(unpack_f32(123, CENTIMETRES), 1.23);
        assert_eq!(pack_f32(-0.026, CENTIMETRES) as i32, -3);
        assert_eq!(pack_f64(-0.026, CENTIMETRES) as i64, -3);
    }

    #[test]
    fn past_the_edge_each_float_has_its_own_cell() {
        let edge = 83_886.08_f32;
        assert_eq!(pack_f32(edge, CENTIMETRES), 1 << 23);
        assert_eq!(pack_f32(edge.next_up(), CENTIMETRES), (1 << 23) + 1);
        for value in [edge.next_up(), -1e30, f32::MAX, f32::NEG_INFINITY, f32::NAN] {
            let arrived = unpack_f32(pack_f32(value, CENTIMETRES), CENTIMETRES);
            assert_eq!(arrived.to_bits(), value.to_bits());
        }
    }

    #[test]
    fn an_angle_arrives_within_half_a_turn_of_zero() {
        let byte = Floats::Angle(8);
        assert_eq!(pack_f32(FRAC_PI_2, byte), 64);
        assert_eq!(pack_f32(5.0 * FRAC_PI_2, byte), 64);
        assert_eq!(pack_f32(3.0 * FRAC_PI_2, byte), 192);
        assert_eq!(unpack_f32(192, byte), -FRAC_PI_2);
    }

    #[test]
    fn a_rotation_has_the_same_cells_whatever_its_sign_and_length() {
        for xyzw in [[0.0, 0.6, 0.0, 0.8], [0.0, -0.6, 0.0, -0.8], [0.0, 6.0, 0.0, 8.0]] {
            assert_eq!(pack_rotation(xyzw, 8), [0, 0, 108, 0]);
        }
        let thousandths = unpack_rotation([0, 0, 108, 0], 8).map(|part| (part * 1000.0).round());
        assert_eq!(thousandths, [0.0, 601.0, 0.0, 799.0]);
    }

    #[test]
    fn what_is_not_a_rotation_arrives_as_no_rotation() {
        for xyzw in [[0.0; 4], [f32::NAN; 4], [f32::INFINITY, 0.0, 0.0, 0.0]] {
            assert_eq!(unpack_rotation(pack_rotation(xyzw, 12), 12), [0.0, 0.0, 0.0, 1.0]);
        }
    }

    #[test]
    fn any_cells_give_a_unit_quaternion() {
        for cells in [[0, 127, 127, 127], [3, 128, 128, 128], [u32::MAX; 4]] {
            let length = squared_length(unpack_rotation(cells, 8).map(f64::from));
            assert!((length - 1.0).abs() < 1e-6, "{cells:?}");
        }
    }
}
