//! Names for actors, clients and groups. An actor's id is never reused within an epoch.

mod component;
mod indexes;
mod level;
mod tick;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

pub use component::ComponentRef;
pub(crate) use indexes::{
    ActorIndex, ByActor, BySession, ByType, RowIndex, SessionIndex, Slot, TypeIndex, index_type,
};
pub use level::Level;
pub(crate) use level::{Era, Placing};
pub(crate) use tick::Tick;

use crate::hash::Fingerprint;

/// Zero is no actor. A server counts up from one, or from the start of its range in a cluster, a level key gives an id with bit 62 set, and
/// each client counts up from bit 63.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActorId(pub(crate) u64);

impl ActorId {
    pub(crate) const FIRST_LEVEL: u64 = 1 << 62;
    pub(crate) const FIRST_CLIENT_MADE: u64 = 1 << 63;

    pub(crate) fn of_level_key(key: &str) -> Self {
        Self::of_hash(Fingerprint::of(key))
    }

    /// The id of a key in a named level, or in none.
    pub(crate) fn of_key_in(level: Option<Level>, key: &str) -> Self {
        level.map_or_else(|| Self::of_level_key(key), |level| level.id_of(key))
    }

    fn of_hash(Fingerprint(hash): Fingerprint) -> Self {
        // The top two bits say what sort of id it is, so they are folded into the rest.
        let folded = (hash ^ (hash >> 62)) & (Self::FIRST_LEVEL - 1);
        Self(Self::FIRST_LEVEL | folded)
    }

    #[inline]
    pub(crate) fn is_level(self) -> bool {
        self.0 >> 62 == 1
    }

    /// For a level actor's id, one that no actor on any side has. Different ids stay different.
    pub(crate) fn dangling(self) -> Self {
        Self(self.0 | Self::FIRST_CLIENT_MADE)
    }

    #[inline]
    pub(crate) fn is_client_made(self) -> bool {
        self.0 >= Self::FIRST_CLIENT_MADE
    }
}

/// Stands for an actor of any type, in [`AnyRef`] and in a component's [`Context`](crate::Context).
#[derive(Debug)]
pub enum AnyActor {}

/// A reference to an actor of any type. [`World::cast`](crate::World::cast) gives it a type.
pub type AnyRef = Ref<AnyActor>;

/// A reference to an actor, the same on the server and on every client.
///
/// It resolves to that actor or to nothing, never to another. The default resolves to nothing, and
/// so does a reference to a client's local actor once it leaves that client.
// The compiler quotes the next line in its error for `Ref<dyn Trait>`.
pub struct Ref<T /* one actor type; for several, use `AnyRef` and `World::cast` */> {
    pub(crate) id: ActorId,
    actor: PhantomData<fn() -> T>,
}

impl<T> Ref<T> {
    #[inline]
    pub(crate) const fn new(id: ActorId) -> Self {
        Self { id, actor: PhantomData }
    }

    /// The reference that an actor placed with this [level key](crate::Spawn::level_key) has. For one in a
    /// named level, see [`Level::actor`].
    pub fn of_level_key(key: &str) -> Self {
        Self::new(ActorId::of_level_key(key))
    }

    /// The reference with this [`id`](Self::id).
    pub const fn from_id(id: u64) -> Self {
        Self::new(ActorId(id))
    }

    /// The actor's number, as saves and the feed write it. Zero for the default.
    pub const fn id(self) -> u64 {
        self.id.0
    }

    /// The same reference without its type.
    pub const fn any(self) -> AnyRef {
        Ref::new(self.id)
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> Default for Ref<T> {
    fn default() -> Self {
        Self::from_id(0)
    }
}

impl<T, U> PartialEq<Ref<U>> for Ref<T> {
    fn eq(&self, other: &Ref<U>) -> bool {
        self.id == other.id
    }
}

impl<T> Eq for Ref<T> {}

impl<T> PartialOrd for Ref<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Ref<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl<T> Hash for Ref<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl<T> fmt::Debug for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.id.0)
    }
}

macro_rules! number_name {
    ($(#[$doc:meta])* $name:ident, $word:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u64);

        impl $name {
            #[doc = concat!("The ", $word, " with this number.")]
            pub const fn new(number: u64) -> Self {
                Self(number)
            }

            /// The number.
            pub const fn get(self) -> u64 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} {}", $word, self.0)
            }
        }
    };
}

number_name! {
    /// A player, by a number that the game chooses at login. Keep it the same across reconnects
    /// and saves, and the player keeps their groups and the actors set to stay theirs.
    ClientId, "client"
}

number_name! {
    /// A room, team or star system, by a number that the game chooses.
    Group, "group"
}

number_name! {
    /// A server of a [cluster](crate::cluster), by a number from 1 that the game chooses. The number belongs to the
    /// server's save, and decides which ids its actors get.
    ServerId, "server"
}
