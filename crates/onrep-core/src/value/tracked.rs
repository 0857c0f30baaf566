//! Skipping the comparison of a large field.
//!
//! Two `Tracked` values with the same version hold the same contents, even across actors.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use super::describe::Describer;
use super::packing::Packing;
use super::replicate::{ErasedContext, Replicate};
use crate::row::{Floats, Mode, Row, RowMut, Size, Update};
use crate::schema::Node;

/// A row starts with the version of the value in it, or 0 if that is unknown. The schema does not
/// describe these bytes, so they are neither sent nor saved.
const VERSION: Size = Size::bytes(8);

fn next_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A large field that is compared only after it has been borrowed mutably.
///
/// Any other field is compared whenever its actor is touched. Use this for a big collection on an
/// actor that also moves. It dereferences to `T`.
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
        T::describe_part(describer, floats).after(VERSION)
    }

    fn store(&self, mut out: RowMut<'_>, mode: Mode) {
        if mode.tracking && out.as_row().get(0, VERSION.bytes) == self.version {
            return;
        }
        // Outside tracking the version is left out, so that equal values have equal rows.
        let version = if mode.tracking { self.version } else { 0 };
        out.set(0, VERSION.bytes, version);
        let size = Self::inner_size(out.size());
        self.value.store(out.part(VERSION, size), mode);
    }

    fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
        T::load(Self::inner(row), mode).map(Self::new)
    }

    fn assign(&mut self, update: Update<'_>, mode: Mode) -> Option<()> {
        if update.is_changed() {
            // Going through `deref_mut` gives the value a new version.
            let size = Self::inner_size(update.new_row().size());
            self.deref_mut().assign(update.part(VERSION, size), mode)?;
        }
        Some(())
    }

    fn notify(&mut self, cx: &mut ErasedContext<'_>, update: Update<'_>, mode: Mode) {
        self.value.notify(cx, update.part(VERSION, T::SIZE), mode);
    }

    fn blend(&mut self, from: Row<'_>, to: Row<'_>, t: f32, mode: Mode) {
        self.value.blend(Self::inner(from), Self::inner(to), t, mode);
    }
}
