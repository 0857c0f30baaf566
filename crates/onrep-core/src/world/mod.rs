//! The actors of one side, and all that the game has said about them.
//!
//! Every way to change an actor or its rules leaves a note in the journal, so the server never
//! has to look at an actor that nobody touched.

mod access;
mod audience;
mod calls;
mod column;
mod context;
mod lifetime;
mod ownership;
mod restore;
mod rules;

use std::fmt;
use std::time::Duration;

pub use access::Mut;
pub use audience::Viewer;
pub(crate) use calls::{Attempt, Delivered, Outbox, Outgoing, check_arguments, read_arguments};
pub use calls::{Call, CallSender, RejectReason, Rejection};
pub(crate) use column::{Column, Storage};
pub use context::Context;
pub use lifetime::{DespawnReason, FinalState};
pub use ownership::{Owner, Role};
pub use rules::{OnLeave, Relevancy, Spawn};
pub(crate) use rules::{Rules, within};

use self::audience::Audience;
use self::lifetime::Level;
use crate::collections::{Map, Set};
use crate::ids::{ActorId, AnyRef, ClientId, Group, Ref};
use crate::protocol::Protocol;
use crate::row::{Mode, RowMut};
use crate::schema::View;

/// The actors on a server or a client.
///
/// Reach one with [`get`](Self::get), [`get_mut`](Self::get_mut) or `world[actor]`, and write its
/// fields as those of any struct. On a client, a field written locally keeps its value until the
/// server changes that field.
pub struct World {
    pub(crate) protocol: Protocol,
    pub(crate) is_server: bool,
    /// By actor index. An index is reused, and an id never.
    pub(crate) entries: Vec<Entry>,
    pub(crate) rules: Vec<Rules>,
    free: Vec<u32>,
    /// Living actors only.
    indices: Map<ActorId, u32>,
    pub(crate) columns: Vec<Box<dyn Column>>,
    pub(crate) next_id: u64,
    /// The actors that each actor owns directly.
    pub(crate) children: Map<u32, Set<u32>>,
    /// The actors that each client owns, directly or through others.
    pub(crate) owned: Map<ClientId, Set<u32>>,
    pub(crate) audience: Audience,
    pub(crate) level: Level,
    pub(crate) journal: Journal,
    pub(crate) outbox: Outbox,
    pub(crate) time: Duration,
    pub(crate) kept: crate::save::Kept,
}

/// What every access to an actor needs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    /// Zero in a free entry.
    pub(crate) id: ActorId,
    pub(crate) row: u32,
    pub(crate) kind: u16,
    pub(crate) flags: u8,
    /// On a client, how it sees this replica.
    pub(crate) view: View,
}

impl Entry {
    /// In `Journal::touched`.
    pub(crate) const TOUCHED: u8 = 1;
    /// In `Journal::ruled`.
    pub(crate) const RULED: u8 = 2;
    /// Despawned, and kept only until the server has sent its end.
    pub(crate) const DYING: u8 = 4;
    /// To become local once the server has sent its end.
    pub(crate) const TORN: u8 = 8;
    pub(crate) const LOCAL: u8 = 16;
    /// To be diffed this tick, whatever its frequency.
    pub(crate) const FORCED: u8 = 32;

    #[inline]
    pub(crate) fn is(self, any: u8) -> bool {
        self.flags & any != 0
    }

    /// Whether the game can reach an actor here.
    #[inline]
    pub(crate) fn is_alive(self) -> bool {
        self.id.0 != 0 && !self.is(Self::DYING)
    }
}

/// What the game has done since the last tick, by actor index.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    /// Borrowed mutably.
    pub(crate) touched: Vec<u32>,
    /// Spawned, or given new rules or owners.
    pub(crate) ruled: Vec<u32>,
    /// Despawned or torn off.
    pub(crate) ending: Vec<u32>,
    /// Joined or left.
    pub(crate) regrouped: Vec<(ClientId, Group)>,
    /// On a client, level actors that the game has placed.
    pub(crate) placed: Vec<ActorId>,
}

impl Journal {
    #[inline]
    fn touch(&mut self, entry: &mut Entry, index: u32) {
        if !entry.is(Entry::TOUCHED | Entry::LOCAL) {
            entry.flags |= Entry::TOUCHED;
            self.touched.push(index);
        }
    }
}

impl World {
    pub(crate) fn new(protocol: &Protocol, is_server: bool) -> Self {
        Self {
            protocol: protocol.clone(),
            is_server,
            entries: Vec::new(),
            rules: Vec::new(),
            free: Vec::new(),
            indices: Map::default(),
            columns: protocol.types().iter().map(|actor| (actor.operations.column)()).collect(),
            next_id: if is_server { 1 } else { ActorId::FIRST_CLIENT_MADE },
            children: Map::default(),
            owned: Map::default(),
            audience: Audience::default(),
            level: Level::default(),
            journal: Journal::default(),
            outbox: Outbox::default(),
            time: Duration::ZERO,
            kept: Default::default(),
        }
    }

    /// The server's game time, as of the last `receive` or `send`. It starts at zero and carries on
    /// across a save. A client's estimate never runs backwards within a connection.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// Whether this is a server's world.
    pub fn is_server(&self) -> bool {
        self.is_server
    }

    /// How many actors there are.
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// Whether there are no actors.
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    #[inline]
    pub(crate) fn index_of(&self, id: ActorId) -> Option<u32> {
        self.indices.get(&id).copied()
    }

    #[inline]
    pub(crate) fn entry(&self, index: u32) -> Entry {
        self.entries[index as usize]
    }

    #[inline]
    pub(crate) fn any_ref(&self, index: u32) -> AnyRef {
        Ref::new(self.entry(index).id)
    }

    #[inline]
    pub(crate) fn touch(&mut self, index: u32) {
        if self.is_server {
            self.journal.touch(&mut self.entries[index as usize], index);
        }
    }

    pub(crate) fn force(&mut self, index: u32) {
        self.touch(index);
        self.entries[index as usize].flags |= Entry::FORCED;
    }

    /// Notes that who may see an actor has to be worked out again.
    pub(crate) fn mark_ruled(&mut self, index: u32) {
        let entry = &mut self.entries[index as usize];
        if self.is_server && !entry.is(Entry::RULED | Entry::LOCAL) {
            entry.flags |= Entry::RULED;
            self.journal.ruled.push(index);
        }
    }

    /// Stores the game's own fields of an actor at the start of `out`.
    #[inline]
    pub(crate) fn store(&self, index: u32, out: RowMut<'_>, mode: Mode) {
        let Entry { kind, row, .. } = self.entry(index);
        self.columns[usize::from(kind)].store(row, out, mode);
    }

    #[inline]
    pub(crate) fn position(&self, index: u32) -> Option<[f64; 3]> {
        let Entry { kind, row, .. } = self.entry(index);
        self.columns[usize::from(kind)].position(row)
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("actors", &self.len()).finish_non_exhaustive()
    }
}
