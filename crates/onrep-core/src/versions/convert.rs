//! Turning a row of one schema into a row of another, by the operations that `plan/` has chosen.
//!
//! Any row gives a result. A number that does not fit is clamped, and an unknown tag gives zeros.

use std::ops::Range;

use crate::row::quantise::{
    pack_f32, pack_f64, pack_rotation, unpack_f32, unpack_f64, unpack_rotation,
};
use crate::row::{Floats, Row, RowMut, Rows, Size};
use crate::schema::View;

/// An integer of any width, and its place in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Integer {
    pub(super) at: usize,
    pub(super) width: usize,
    pub(super) is_signed: bool,
}

impl Integer {
    /// A `u128` past `i128::MAX` is clamped, as it would be for any other type.
    fn get(self, row: Row<'_>) -> i128 {
        let bytes = &row.bytes[self.at..][..self.width];
        let is_negative = self.is_signed && bytes[self.width - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..self.width].copy_from_slice(bytes);
        let value = i128::from_le_bytes(wide);
        if value < 0 && !self.is_signed { i128::MAX } else { value }
    }

    fn set(self, row: &mut RowMut<'_>, value: i128) {
        let value = value.clamp(self.least(), self.most());
        row.bytes[self.at..][..self.width].copy_from_slice(&value.to_le_bytes()[..self.width]);
    }

    fn least(self) -> i128 {
        if self.is_signed { -self.most() - 1 } else { 0 }
    }

    fn most(self) -> i128 {
        let bits = 8 * self.width as u32 - u32::from(self.is_signed);
        i128::MAX >> (i128::BITS - 1).saturating_sub(bits)
    }

    /// Whether it can hold every value of `other`.
    pub(super) fn holds(self, other: Self) -> bool {
        match (self.is_signed, other.is_signed) {
            (true, false) => self.width > other.width,
            (false, true) => false,
            _ => self.width >= other.width,
        }
    }
}

/// A float, how it is quantised, and its place in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Float {
    pub(super) at: usize,
    pub(super) width: usize,
    pub(super) floats: Floats,
}

impl Float {
    fn get(self, row: Row<'_>) -> f64 {
        match row.get(self.at, self.width) {
            cell if self.width == 4 => unpack_f32(cell as u32, self.floats).into(),
            cell => unpack_f64(cell, self.floats),
        }
    }

    fn set(self, row: &mut RowMut<'_>, value: f64) {
        // A finite value stays finite, since a client refuses a call that holds any other.
        let narrow = |most: f64| if value.is_finite() { value.clamp(-most, most) } else { value };
        let cell = match self.width {
            4 => pack_f32(narrow(f32::MAX.into()) as f32, self.floats).into(),
            _ => pack_f64(value, self.floats),
        };
        row.set(self.at, self.width, cell);
    }
}

/// Writes one number, rotation, enum or list of the target row.
#[derive(Debug)]
pub(crate) enum Op {
    Copy {
        from: usize,
        to: usize,
        bytes: usize,
    },
    Integer {
        from: Integer,
        to: Integer,
    },
    Float {
        from: Float,
        to: Float,
    },
    /// Each side is an offset and the bits of a part.
    Rotation {
        from: (usize, u8),
        to: (usize, u8),
    },
    /// The source has nothing for this part.
    Fill {
        at: Size,
        value: Rows,
    },
    /// `variants` has, for each tag of the source, the target's tag and what fills that variant.
    Enum {
        from: Integer,
        to: Integer,
        at: Size,
        size: Size,
        variants: Vec<(u16, Vec<Op>)>,
    },
    /// Each side is a position among its row's lists.
    List {
        from: usize,
        to: usize,
        items: ItemsId,
        new_key: Option<Size>,
    },
}

/// An operation on an actor, with the leaves that it reads and writes.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) op: Op,
    pub(crate) from: Range<usize>,
    pub(crate) to: Range<usize>,
    /// The masks of the field that it reads.
    pub(crate) need: View,
    pub(crate) deny: View,
    /// If both sides are sent alike: each leaf that it reads, with the one that it writes.
    pub(crate) alike: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ItemsId(pub(super) usize);

/// How the elements of one type of list become those of another.
#[derive(Debug, Default)]
pub(super) struct Items {
    pub(super) from: Size,
    pub(super) to: Size,
    pub(super) ops: Vec<Op>,
}

impl Items {
    /// Whether each element is numbers that stay as they are, as in a string.
    fn is_copy(&self) -> bool {
        matches!(self.ops[..], [Op::Copy { bytes, .. }] if [self.from, self.to] == [Size::bytes(bytes); 2])
    }
}

/// The result would take more memory than was allowed.
#[derive(Debug)]
pub(crate) struct TooLarge;

/// Runs operations. Those of elements are kept here, apart from their lists, since a type can
/// contain itself.
#[derive(Debug, Default)]
pub(crate) struct Converter {
    pub(super) items: Vec<Items>,
}

impl Converter {
    /// A row of `size` that `ops` make from `from`. Its lists are paid for from `budget`, since the
    /// newer type may be far larger than what a peer sent.
    pub(crate) fn row(
        &self,
        ops: &[Op],
        from: Row<'_>,
        size: Size,
        budget: &mut usize,
    ) -> Result<Rows, TooLarge> {
        let mut row = Rows::single(size);
        self.run_all(ops, from, &mut row.all_mut(), budget)?;
        Ok(row)
    }

    pub(crate) fn run_all(
        &self,
        ops: &[Op],
        from: Row<'_>,
        to: &mut RowMut<'_>,
        budget: &mut usize,
    ) -> Result<(), TooLarge> {
        ops.iter().try_for_each(|op| self.run(op, from, to, budget))
    }

    /// As [`run`](Self::run), for a row of this side's own, which is within its limits.
    #[inline]
    pub(crate) fn run_trusted(&self, op: &Op, from: Row<'_>, to: &mut RowMut<'_>) {
        _ = self.run(op, from, to, &mut { usize::MAX });
    }

    #[inline]
    pub(crate) fn run(
        &self,
        op: &Op,
        row: Row<'_>,
        out: &mut RowMut<'_>,
        budget: &mut usize,
    ) -> Result<(), TooLarge> {
        // Most operations copy one such number, and this spares them two calls.
        if let Op::Copy { from, to, bytes: 4 } = *op {
            out.bytes[to..][..4].copy_from_slice(&row.bytes[from..][..4]);
            return Ok(());
        }
        self.run_any(op, row, out, budget)
    }

    fn run_any(
        &self,
        op: &Op,
        row: Row<'_>,
        out: &mut RowMut<'_>,
        budget: &mut usize,
    ) -> Result<(), TooLarge> {
        match op {
            Op::Copy { from, to, bytes } => {
                out.bytes[*to..][..*bytes].copy_from_slice(&row.bytes[*from..][..*bytes]);
            }
            Op::Integer { from, to } => to.set(out, from.get(row)),
            Op::Float { from, to } => to.set(out, from.get(row)),
            Op::Rotation { from: (from, from_bits), to: (to, to_bits) } => {
                let cells = std::array::from_fn(|part| row.get(from + 4 * part, 4) as u32);
                let cells = pack_rotation(unpack_rotation(cells, *from_bits), *to_bits);
                for (part, cell) in cells.into_iter().enumerate() {
                    out.set(to + 4 * part, 4, cell.into());
                }
            }
            Op::Fill { at, value } => {
                pay(budget, value.lists.iter().map(Rows::weight).sum())?;
                out.part(*at, value.all().size()).copy_from(value.all());
            }
            Op::Enum { from, to, at, size, variants } => {
                out.part(*at, *size).clear();
                if let Some((tag, ops)) = variants.get(from.get(row) as usize) {
                    to.set(out, (*tag).into());
                    self.run_all(ops, row, out, budget)?;
                }
            }
            Op::List { from, to, items, new_key } => {
                let (list, out) = (&row.lists[*from], &mut out.lists[*to]);
                out.clear();
                self.push_items(*items, list, 0..list.len, out, budget)?;
                if let Some(key) = new_key {
                    sort_and_merge(out, self.items[items.0].to, *key);
                }
            }
        }
        Ok(())
    }

    /// Converts some elements of `list` onto the end of `out`.
    pub(crate) fn push_items(
        &self,
        items: ItemsId,
        list: &Rows,
        range: Range<usize>,
        out: &mut Rows,
        budget: &mut usize,
    ) -> Result<(), TooLarge> {
        let items = &self.items[items.0];
        pay(budget, range.len().saturating_mul(items.to.weight()))?;
        if items.is_copy() {
            out.push(list.span(range.clone(), items.from), range.len());
            return Ok(());
        }
        let first = out.len;
        out.resize(first + range.len(), items.to);
        for (position, index) in (first..).zip(range) {
            let element = list.row(index, items.from);
            self.run_all(&items.ops, element, &mut out.row_mut(position, items.to), budget)?;
        }
        Ok(())
    }
}

fn pay(budget: &mut usize, bytes: usize) -> Result<(), TooLarge> {
    *budget = budget.checked_sub(bytes).ok_or(TooLarge)?;
    Ok(())
}

/// Keys that were converted may have another order, and two may have become one.
fn sort_and_merge(list: &mut Rows, size: Size, key: Size) {
    list.sort(size, key);
    let key_of = |index: usize| list.row(index, size).part(Size::ZERO, key);
    let is_first = |index: &usize| *index == 0 || key_of(index - 1) != key_of(*index);
    let firsts: Vec<usize> = (0..list.len).filter(is_first).collect();
    if firsts.len() < list.len {
        let mut all = std::mem::take(list);
        for index in firsts {
            list.take_from(&mut all, index..index + 1, size);
        }
    }
}
