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
        /// With `OWNER`, the client owns the actor directly. Alone, it is [`View::SPECTATOR`].
        const AUTONOMOUS = 1 << 1;
        /// Each of these says that the client is in one of the actor's field groups.
        const GROUPS = 0b1111 << 2;
        /// No client's view has this bit. A field that needs it is only in replays.
const REPLAY = 1 << 6;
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

    /// The client spectates the actor's owner. A pair has no bit to spare, so this is the one pattern of
    /// the two lowest that owning never gives.
    pub(crate) const SPECTATOR: Self = Self::AUTONOMOUS;

    const OWNERSHIP: Self = Self::OWNER.union(Self::AUTONOMOUS);

    /// Whether the client owns the actor directly.
    #[inline]
    pub(crate) fn is_autonomous(self) -> bool {
        self.contains(Self::OWNERSHIP)
    }

    /// Whether the client owns the actor, or spectates the client that does.
    #[inline]
    pub(crate) fn has_owners_fields(self) -> bool {
        self.intersects(Self::OWNERSHIP)
    }

    /// Whether the client owns the actor in the same way in both.
    pub(crate) fn has_role_of(self, other: Self) -> bool {
        self.contains(Self::OWNER) == other.contains(Self::OWNER)
            && self.is_autonomous() == other.is_autonomous()
    }

    /// A spectator gets the owner's fields, and also those that the owner is spared.
    #[inline(always)]
    pub(crate) fn meets(self, need: Self, deny: Self) -> bool {
        let (granted, denied) = match self & Self::OWNERSHIP == Self::SPECTATOR {
            true => (self ^ Self::OWNERSHIP, self ^ Self::SPECTATOR),
            false => (self, self),
        };
        granted.contains(need) && !denied.intersects(deny)
    }

    /// Whether a field is sent at all.
    #[inline]
    pub(crate) fn sees(self, field: &Field) -> bool {
        self.meets(field.need, field.deny)
    }

    /// Whether changes to a leaf are sent.
    #[inline]
    pub(crate) fn follows(self, leaf: &Leaf) -> bool {
        self.meets(leaf.need, leaf.deny)
    }
}
