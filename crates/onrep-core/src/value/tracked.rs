//! Skipping the comparison of a large field.
//!
//! Two `Tracked` values or rows with the same [version](crate::row::version) hold the same contents.

use std::any::{Any, TypeId};
use std::ops::{Deref, DerefMut};

use super::components::ComponentType;
use super::describe::Describer;
use super::packing::Packing;
use super::replicate::{ErasedContext, Replicate, flatten};
use crate::row::version::{NOT_WANTED, VERSION, next_version};
use crate::row::{Floats, Mode, Row, RowMut, Size, Update};
use crate::schema::Node;

/// The version that a row starts with, if that is known.
#[inline]
fn version_in(row: Row<'_>, mode: Mode) -> Option<u64> {
    Some(row.get(0, VERSION.bytes)).filter(|version| mode.tracking && *version != 0)
}

/// A large field that is compared only after it has been borrowed mutably.
///
/// Any other field is compared whenever its actor is touched. Use this for a big collection on an
/// actor that also moves. It dereferences to `T`.
///
/// It helps a client too. An edit to it is made in place even if the game has borrowed the replica
/// mutably, as every handler does, and prediction does not copy it for a step that only reads it.
#[derive(Clone, Debug)]
pub struct Tracked<T> {
    value: T,
    version: u64,
}

impl<T> Tracked<T> {
    /// Wraps a value.
    pub fn new(value: T) -> Self {
        Self { value, version: next_version() }
    }

    /// Unwraps the value.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T: Replicate> Tracked<T> {
    /// The part of a row that holds the value.
    pub(super) fn inner(row: Row<'_>) -> Row<'_> {
        row.part(VERSION, Self::inner_size(row.size()))
    }

    /// The part of an update that concerns the value.
    pub(super) fn inner_update(update: Update<'_>) -> Update<'_> {
        update.part(VERSION, Self::inner_size(update.size()))
    }

    /// Whether the version shows that this is the value from before an update.
    pub(super) fn is_intact(&self, update: Update<'_>, mode: Mode) -> bool {
        version_in(update.part(Size::ZERO, VERSION).old_row(), mode) == Some(self.version)
    }

    /// Whether the value is the one in `row`, once the parts that changed have been assigned to a
    /// value that was not intact. The game's edits to any other part are still there.
    fn has_caught_up(&self, row: Row<'_>, mode: Mode) -> bool {
        // A list is one part, and prediction assigns all of a `Tracked` field or none of it.
        T::SIZE == Size::LIST || mode.exact || flatten(&self.value, mode).all() == Self::inner(row)
    }

    /// The size of the value in a row of this size.
    fn inner_size(row: Size) -> Size {
        T::size_in(Packing::of::<Self>(row))
    }
}

impl<T: Default> Default for Tracked<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Tracked<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: PartialEq> PartialEq for Tracked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Tracked<T> {}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.version = next_version();
        &mut self.value
    }
}

impl<T: Replicate> Replicate for Tracked<T> {
    const SIZE: Size = VERSION.plus(T::SIZE);
    const PACKED_SIZE: Size = VERSION.plus(T::PACKED_SIZE);

    fn describe(describer: &mut Describer, floats: Floats) -> Node {
        T::describe_part(describer, floats).tracked()
    }

    fn store(&self, mut out: RowMut<'_>, mode: Mode) {
        let held = version_in(out.as_row(), mode);
        if held == Some(self.version) || held == Some(NOT_WANTED) {
            return;
        }
        // Outside tracking the version is left out, so that equal values have equal rows.
        let version = if mode.tracking { self.version } else { 0 };
        out.set(0, VERSION.bytes, version);
        let size = Self::inner_size(out.size());
        self.value.store(out.part(VERSION, size), mode);
    }

    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        let value = T::load(Self::inner(row), mode)?;
        Some(Self { value, version: version_in(row, mode).unwrap_or_else(next_version) })
    }

    fn reload(&mut self, row: Row<'_>, mode: Mode) -> Option<()> {
        let version = version_in(row, mode);
        if version != Some(self.version) {
            // Going through `deref_mut` leaves no false version if this fails half way.
            self.deref_mut().reload(Self::inner(row), mode)?;
            self.version = version.unwrap_or(self.version);
        }
        Some(())
    }

    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        let new_version = version_in(update.new_row(), mode);
        if !update.is_changed() || new_version == Some(self.version) {
            return Some(());
        }
        let was_intact = self.is_intact(update, mode);
        let inner = Self::inner_update(update);
        self.deref_mut().assign(if was_intact { inner.known_intact() } else { inner }, mode)?;
        if let Some(version) = new_version
            && (was_intact || self.has_caught_up(update.new_row(), mode))
        {
            self.version = version;
        }
        Some(())
    }

    fn notify(&mut self, cx: &mut ErasedContext<'_>, update: Update<'_>, mode: Mode) {
        self.value.notify(cx, update.part(VERSION, T::SIZE), mode);
    }

    fn blend(&mut self, from: Row<'_>, to: Row<'_>, t: f32, mode: Mode) {
        self.value.blend(Self::inner(from), Self::inner(to), t, mode);
    }

    fn __has_version_of(&self, other: &Self) -> bool {
        self.version == other.version
    }

    fn __list_components(list: &mut Vec<ComponentType>) {
        T::__list_components(list);
    }

    fn __component(&self, id: TypeId) -> Option<&dyn Any> {
        self.value.__component(id)
    }

    fn __component_mut(&mut self, id: TypeId) -> Option<&mut dyn Any> {
        // Looking for another component must not count as a borrow of this value.
        self.value.__component(id)?;
        self.deref_mut().__component_mut(id)
    }
}
