//! `Result`, which lies in a row as a derived enum with the same two variants would.

use super::describe::Describer;
use super::packing::Packing;
use super::replicate::Replicate;
use crate::row::{Floats, Mode, Row, RowMut, Size};
use crate::schema::{Field, Node, Style};

/// 0 for `Ok` and 1 for `Err`.
const TAG: Size = Size::bytes(1);

fn variant<T: Replicate>(name: &'static str, describer: &mut Describer, floats: Floats) -> Field {
    let value = Field::new("", T::describe_part(describer, floats));
    Field::new(name, Node::structure(Style::Newtype, vec![value]))
}

/// Where the error starts, after a value of `T`.
fn error_at<T: Replicate>(packing: Packing) -> Size {
    packing.choose(TAG.plus(T::SIZE), TAG)
}

impl<T: Replicate, E: Replicate> Replicate for Result<T, E> {
    const SIZE: Size = TAG.plus(T::SIZE).plus(E::SIZE);
    const PACKED_SIZE: Size = TAG.plus(T::PACKED_SIZE.max(E::PACKED_SIZE));

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        let ok = variant::<T>("Ok", describer, floats);
        let error = variant::<E>("Err", describer, floats);
        describer.enumeration(vec![ok, error])
    }

    fn store(&self, mut out: RowMut<'_>, mode: Mode) {
        let packing = Packing::of::<Self>(out.size());
        out.clear();
        match self {
            Ok(value) => value.store(out.part(TAG, T::size_in(packing)), mode.untracked()),
            Err(error) => {
                out.set(0, TAG.bytes, 1);
                error
                    .store(out.part(error_at::<T>(packing), E::size_in(packing)), mode.untracked());
            }
        }
    }

    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        let packing = Packing::of::<Self>(row.size());
        match row.get(0, TAG.bytes) {
            0 => T::load(row.part(TAG, T::size_in(packing)), mode).map(Ok),
            1 => E::load(row.part(error_at::<T>(packing), E::size_in(packing)), mode).map(Err),
            _ => None,
        }
    }
}
