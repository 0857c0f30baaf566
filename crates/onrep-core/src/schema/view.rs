//! How one client sees one actor, which decides the fields that it gets.
//!
//! A field's condition becomes the bits that a view needs, and the bits that it must not have.
//! `owner_only` needs [`View::OWNER`], and `skip_owner` denies it.

use bitflags::bitflags;

use super::{Field, Leaf};

bitflags! {
    /// All that a record's contents depend on, of the client that it is for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct View: u8 {
        /// The client owns the actor, directly or through other actors.
        const OWNER = 1;
        /// The client owns the actor directly.
        const AUTONOMOUS = 1 << 1;
        /// Each of these says that the client is in one of the actor's field groups.
        const GROUPS = 0b1111 << 2;
        /// No view has this bit. A field that needs it is only saved.
        const NOBODY = 1 << 7;
    }
}

impl View {
    pub(crate) const MAX_GROUPS: usize = Self::GROUPS.bits().count_ones() as usize;

    /// The bit of the actor's field group at this position.
    #[inline]
    pub(crate) const fn group(position: usize) -> Self {
        Self::from_bits_retain(1 << (Self::GROUPS.bits().trailing_zeros() as usize + position))
    }

    /// Whether a field is sent at all.
    #[inline]
    pub(crate) fn sees(self, field: &Field) -> bool {
        self.contains(field.need) && !self.intersects(field.deny)
    }

    /// Whether changes to a leaf are sent.
    #[inline]
    pub(crate) fn follows(self, leaf: &Leaf) -> bool {
        self.contains(leaf.need) && !self.intersects(leaf.deny)
    }
}
