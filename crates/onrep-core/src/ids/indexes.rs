//! Positions in onrep's tables. Each has a type of its own, so that one cannot stand for another.
//!
//! An index is local to one world or connection and is reused. Only an [`ActorId`](super::ActorId)
//! names the same actor everywhere and for good.

use typed_index_collections::TiVec;

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub(crate) $number);

        impl $name {
            #[inline(always)]
            pub(crate) const fn as_usize(self) -> usize {
                self.0 as usize
            }
        }

        /// Every table is limited to a length that its index can hold.
        impl From<usize> for $name {
            #[inline(always)]
            fn from(position: usize) -> Self {
                debug_assert!(<$number>::try_from(position).is_ok());
                Self(position as $number)
            }
        }

        impl From<$name> for usize {
            #[inline(always)]
            fn from(index: $name) -> Self {
                index.as_usize()
            }
        }
    };
}

pub(crate) use index_type;

index_type! {
    /// An actor's position among all the actors of one world.
    ActorIndex(u32)
}

index_type! {
    /// An actor type's position in the protocol, which sorts types by name.
    TypeIndex(u16)
}

index_type! {
    /// An actor's position among the actors of its type. The game's struct, the server's shadow and
    /// the client's received state all use it.
    RowIndex(u32)
}

index_type! {
    /// The small number by which one client knows an actor. Records name it instead of the id.
    Slot(u32)
}

index_type! {
    /// A session's position among a server's sessions.
    SessionIndex(u32)
}

/// A table with an item for each actor index.
pub(crate) type ByActor<T> = TiVec<ActorIndex, T>;
/// A table with an item for each actor type.
pub(crate) type ByType<T> = TiVec<TypeIndex, T>;
/// A table with an item for each session index.
pub(crate) type BySession<T> = TiVec<SessionIndex, T>;
