//! Quaternions as fields with `rotation = BITS`.

use super::replicate::Replicate;
use crate::row::quantise::{pack_rotation, unpack_rotation};
use crate::row::{Mode, Row, RowMut};

/// A unit quaternion, which `#[rep(rotation = BITS)]` can send as its three smallest components.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a quaternion",
    note = "`rotation` takes `[f32; 4]` as x, y, z, w, or glam's or mint's quaternion; for one angle write `angle = BITS`",
    note = "for a glam quaternion, turn on the onrep feature for its version: `glam-0-27` (macroquad 0.4), `glam-0-32` (Bevy 0.19), `glam-0-33` (Bevy 0.20, rapier 0.36) or `glam` (0.34)"
)]
pub trait Quaternion: Replicate {
    /// x, y, z, w.
    fn to_xyzw(&self) -> [f32; 4];
    /// From x, y, z, w.
    fn from_xyzw(xyzw: [f32; 4]) -> Self;

    /// [`Replicate::store`] for a `rotation` field.
    #[inline]
    fn store_in(&self, out: RowMut<'_>, mode: Mode, bits: u8) {
        store_rotation(self, out, mode, bits);
    }

    /// [`Replicate::load`] for a `rotation` field.
    #[inline]
    fn load_from(row: Row<'_>, mode: Mode, bits: u8) -> Option<Self> {
        load_rotation(row, mode, bits)
    }
}

impl Quaternion for [f32; 4] {
    fn to_xyzw(&self) -> [f32; 4] {
        *self
    }

    fn from_xyzw(xyzw: [f32; 4]) -> Self {
        xyzw
    }
}

/// Each of a rotation's four cells has this many bytes.
const CELL: usize = 4;

fn store_rotation<T: Quaternion>(value: &T, mut out: RowMut<'_>, mode: Mode, bits: u8) {
    let xyzw = value.to_xyzw();
    let cells = if mode.exact { xyzw.map(f32::to_bits) } else { pack_rotation(xyzw, bits) };
    for (index, cell) in cells.into_iter().enumerate() {
        out.set(index * CELL, CELL, cell.into());
    }
}

fn load_rotation<T: Quaternion>(row: Row<'_>, mode: Mode, bits: u8) -> Option<T> {
    let cells = std::array::from_fn(|index| row.get(index * CELL, CELL) as u32);
    let xyzw = if mode.exact { cells.map(f32::from_bits) } else { unpack_rotation(cells, bits) };
    Some(T::from_xyzw(xyzw))
}
