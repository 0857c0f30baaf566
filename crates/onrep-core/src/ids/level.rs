//! The names of levels, and the numbers that tell one placing of a level from the next.

use std::fmt;

use super::{ActorId, Ref};
use crate::hash::Fingerprint;
use crate::text::Escaped;

/// The longest name that is kept whole, in bytes.
const MAX_NAME: usize = 63;

/// What ends a name that is shortened: a tilde, and its hash in hexadecimal.
const SUFFIX: usize = 17;

/// A part of the world that loads and unloads as one: a map, a dungeon, or a cell of an open world.
///
/// Put actors in it with [`Spawn::in_level`](crate::Spawn::in_level), and end it with
/// [`World::unload_level`](crate::World::unload_level). Any number can be loaded at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level {
    /// The name, and then zeros.
    bytes: [u8; MAX_NAME],
    len: u8,
}

impl Level {
    /// The level with this name. Every client is told the names of the loaded levels.
    ///
    /// A name of more than 63 bytes is shortened to its start and a hash of the whole. Both forms give
    /// the same level.
    pub const fn new(name: &str) -> Self {
        let is_long = name.len() > MAX_NAME;
        let mut len =
            if is_long { name.floor_char_boundary(MAX_NAME - SUFFIX) } else { name.len() };
        let mut bytes = [0; MAX_NAME];
        bytes.split_at_mut(len).0.copy_from_slice(name.as_bytes().split_at(len).0);
        if is_long {
            let end = len + SUFFIX;
            bytes[len] = b'~';
            len += 1;
            let mut hash = Fingerprint::EMPTY.then(name.as_bytes()).0;
            while len < end {
                bytes[len] = b"0123456789abcdef"[(hash >> 60) as usize];
                hash <<= 4;
                len += 1;
            }
        }
        Self { bytes, len: len as u8 }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len.into()]).expect("it was cut between characters")
    }

    /// The reference of the actor that is placed in this level with this
    /// [key](crate::Spawn::level_key). It is the same on every side, and each time the level is placed.
    pub fn actor<T>(self, key: &str) -> Ref<T> {
        Ref::new(self.id_of(key))
    }

    pub(super) fn id_of(self, key: &str) -> ActorId {
        // No text has this byte, so no other name and key give the same bytes.
        ActorId::of_hash(Fingerprint::of(self.name()).then(&[0xff]).then(key.as_bytes()))
    }
}

/// The name, with control characters escaped, since a server may have chosen it.
impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(self.name()).fmt(f)
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Level").field(&self.name()).finish()
    }
}

/// One stretch for which a level is loaded on the server. It counts from one, and is never reused
/// within an epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Placing(pub(crate) u64);

/// A count of the times that ids of level actors have become free for other actors: each unloading,
/// and each tick in which any was destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Era(pub(crate) u64);
