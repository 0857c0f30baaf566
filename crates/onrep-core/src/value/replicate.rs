//! The trait of values that can be sent and saved.

use std::any::{Any, TypeId};
use std::ops::Range;

use super::components::ComponentType;
use super::describe::Describer;
use super::old_values::{OldValue, OldValues};
use super::packing::Packing;
use crate::ids::ActorId;
use crate::row::{Floats, Mode, Row, RowMut, Rows, Size, Update};
use crate::schema::Node;

/// A value that can be a replicated field or a call's argument. Derive it; its methods are not
/// part of the API.
///
/// It is implemented for integers, floats, `bool`, `char`, `String`, `Duration`, `Option`, `Result`, `Box`,
/// tuples, arrays, `Vec`, `VecDeque`, the standard maps and sets, [`Ref`](crate::Ref),
/// [`Serde`](crate::Serde) and [`Tracked`](crate::Tracked), and with their features for glam's and
/// mint's vectors and quaternions and glam's matrices.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replicated",
    note = "add `#[derive(Replicate)]` to it; for a type of another crate, wrap it in `Serde<T>` or write `#[rep(with = module)]`",
    note = "for a glam type, turn on the onrep feature for its version: `glam-0-27` (macroquad 0.4), `glam-0-32` (Bevy 0.19), `glam-0-33` (Bevy 0.20, rapier 0.36) or `glam` (0.34)"
)]
pub trait Replicate: Sized + Send + Sync + 'static {
    /// The size of its row.
    #[doc(hidden)]
    const SIZE: Size;

    /// The size of its row in a list, where the variants of an enum share their place.
    #[doc(hidden)]
    const PACKED_SIZE: Size = Self::SIZE;

    /// The size of its part of a value with this packing.
    #[doc(hidden)]
    #[inline(always)]
    fn size_in(packing: Packing) -> Size {
        packing.choose(Self::SIZE, Self::PACKED_SIZE)
    }

    #[doc(hidden)]
    fn describe(describer: &mut Describer, floats: Floats) -> Node;

    /// Describes it as a part of the value that `describer` is at.
    #[doc(hidden)]
    fn describe_part(describer: &mut Describer, floats: Floats) -> Node {
        describer.node::<Self>(describer.packing, floats)
    }

    /// Overwrites all of `out`.
    #[doc(hidden)]
    fn store(&self, out: RowMut<'_>, mode: Mode);

    /// `None` if the row holds no valid value.
    #[doc(hidden)]
    fn load(row: Row<'_>, mode: Mode) -> Option<Self>;

    /// Loads some elements of a list onto the end of `out`.
    #[doc(hidden)]
    #[inline]
    fn load_items(
        list: &Rows,
        items: Range<usize>,
        mode: Mode,
        out: &mut impl Extend<Self>,
    ) -> Option<()> {
        for index in items {
            out.extend([Self::load(list.row(index, Self::PACKED_SIZE), mode)?]);
        }
        Some(())
    }

    /// Becomes what `load` would give, but keeps each `Tracked` part that has the row's version.
    #[doc(hidden)]
    #[inline]
    fn reload(&mut self, row: Row<'_>, mode: Mode) -> Option<()> {
        *self = Self::load(row, mode)?;
        Some(())
    }

    /// Overwrites the parts that `update` changes.
    #[doc(hidden)]
    #[inline(always)]
    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        if update.is_changed() {
            *self = Self::load(update.new_row(), mode)?;
        }
        Some(())
    }

    /// Runs the notifications for the parts that `update` changes.
    #[doc(hidden)]
    #[inline]
    fn notify(&mut self, _cx: &mut ErasedContext<'_>, _update: Update<'_>, _mode: Mode) {}

    /// Sets the interpolated fields to `t` of the way from one row to another.
    #[doc(hidden)]
    #[inline]
    fn blend(&mut self, _from: Row<'_>, _to: Row<'_>, _t: f32, _mode: Mode) {}

    /// Whether its version shows that it equals `other`, which only a `Tracked` can.
    #[doc(hidden)]
    #[inline]
    fn __has_version_of(&self, _other: &Self) -> bool {
        false
    }

    /// Adds the types of the components in it, each before those inside it.
    #[doc(hidden)]
    fn __list_components(_list: &mut Vec<ComponentType>) {}

    /// The first of those components that has this type.
    #[doc(hidden)]
    #[inline]
    fn __component(&self, _id: TypeId) -> Option<&dyn Any> {
        None
    }

    #[doc(hidden)]
    #[inline]
    fn __component_mut(&mut self, _id: TypeId) -> Option<&mut dyn Any> {
        None
    }
}

/// What a notification's `Context` is made from. A world holds values, so values cannot name it.
pub struct ErasedContext<'w> {
    /// Always a `World`.
    pub(crate) world: &'w mut dyn Any,
    /// The actor whose notifications are running.
    pub(crate) this: ActorId,
    /// Set when no value has changed, and the same notifications are likely to run again.
    pub(crate) old_values: Option<&'w mut OldValues>,
}

impl ErasedContext<'_> {
    /// The value that a field had before this update, which `load` makes unless it was kept.
    #[inline]
    pub fn old_value<T: Send + Sync + 'static>(
        &mut self,
        field: Update<'_>,
        load: impl FnOnce() -> Option<T>,
    ) -> Option<OldValue<T>> {
        match &mut self.old_values {
            Some(kept) => kept.get(field, load).map(OldValue::Kept),
            None => load().map(OldValue::Loaded),
        }
    }
}

/// A value as a single row.
pub(crate) fn flatten<T: Replicate>(value: &T, mode: Mode) -> Rows {
    let mut rows = Rows::single(T::SIZE);
    value.store(rows.all_mut(), mode.untracked());
    rows
}
