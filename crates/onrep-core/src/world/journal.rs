//! What the game has done since the last tick.
//!
//! The journal lists actors, and a flag on each actor's [`Entry`] says that it is listed, so that
//! noting it again costs one test. This file alone edits either, which keeps the two in step:
//!
//! | list | flag | set by | cleared by |
//! | --- | --- | --- | --- |
//! | `touched` | `TOUCHED` | a mutable borrow | the diff of the actor |
//! | `rules_changed` | `RULES_CHANGED` | a spawn, or a new rule or owner | the end of the tick |
//! | `ending` | `DYING` or `TORN` | a despawn or tear-off | the end of the tick |
//!
//! Local actors are never listed, since no client hears of them.

use bitflags::bitflags;

use super::World;
use super::observers::{Marks, Observers};
use crate::ids::{ActorId, ActorIndex, ClientId, Group, RowIndex, TypeIndex};
use crate::schema::View;
use crate::wire::messages::DespawnReason;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Flags: u8 {
        const TOUCHED = 1;
        const RULES_CHANGED = 1 << 1;
        /// Despawned, and kept only until the server has sent its end.
        const DYING = 1 << 2;
        /// Torn off, and to become local once the server has sent its end.
        const TORN = 1 << 3;
        const LOCAL = 1 << 4;
        /// To be diffed this tick, whatever its frequency.
        const FORCED = 1 << 5;
        /// On a client: borrowed mutably since this was last asked, so the game may have edited it.
        const BORROWED = 1 << 6;
        /// On the server, where that bit is free: it is dying here because it has gone to another server.
        const MOVED_AWAY = 1 << 6;
        /// On a client: it has arrived, and its spawn waits for its drawn motion.
        const CONCEALED = 1 << 7;
    }
}

/// What every access to an actor needs, in 16 bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    /// Zero in a vacant entry.
    pub(crate) id: ActorId,
    pub(crate) row: RowIndex,
    pub(crate) type_index: TypeIndex,
    /// On a client, how it sees this replica.
    pub(crate) view: View,
    flags: Flags,
}

impl Entry {
    /// The entry of an actor that replicates. The world sets its row.
    pub(crate) fn new(id: ActorId, type_index: TypeIndex) -> Self {
        Self { id, type_index, ..Self::default() }
    }

    /// The same entry, for an actor that stays on its side if `local`.
    pub(crate) fn local_if(mut self, local: bool) -> Self {
        self.flags.set(Flags::LOCAL, local);
        self
    }

    /// Whether the game can reach an actor here.
    #[inline]
    pub(crate) fn is_alive(self) -> bool {
        self.id.0 != 0 && !self.flags.intersects(Flags::DYING | Flags::CONCEALED)
    }

    #[inline]
    pub(crate) fn is_local(self) -> bool {
        self.flags.contains(Flags::LOCAL)
    }

    #[inline]
    pub(crate) fn is_dying(self) -> bool {
        self.flags.contains(Flags::DYING)
    }

    #[inline]
    pub(crate) fn is_torn(self) -> bool {
        self.flags.contains(Flags::TORN)
    }

    /// On the server, why a client would lose this actor in this tick.
    #[inline]
    pub(crate) fn reason_for_loss(self) -> DespawnReason {
        if self.is_torn() {
            DespawnReason::TornOff
        } else if self.is_dying() && !self.flags.contains(Flags::MOVED_AWAY) {
            DespawnReason::Destroyed
        } else {
            DespawnReason::Irrelevant
        }
    }

    /// Whether this tick is the last in which it replicates.
    #[inline]
    pub(crate) fn is_ending(self) -> bool {
        self.flags.intersects(Flags::DYING | Flags::TORN)
    }

    #[inline]
    pub(crate) fn is_touched(self) -> bool {
        self.flags.contains(Flags::TOUCHED)
    }

    #[inline]
    pub(crate) fn is_forced(self) -> bool {
        self.flags.contains(Flags::FORCED)
    }

    #[inline]
    pub(crate) fn has_changed_rules(self) -> bool {
        self.flags.contains(Flags::RULES_CHANGED)
    }
}

/// A client that joined or left a group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MembershipChange {
    pub(crate) client: ClientId,
    pub(crate) group: Group,
}

/// What the game has done since the last tick. Its lists stay empty on a client.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    is_on_client: bool,
    pub(super) observers: Observers,
    touched: Vec<ActorIndex>,
    rules_changed: Vec<ActorIndex>,
    ending: Vec<ActorIndex>,
    memberships: Vec<MembershipChange>,
    spectators: Vec<ClientId>,
}

impl Journal {
    pub(super) fn new(is_server: bool) -> Self {
        Self { is_on_client: !is_server, ..Self::default() }
    }

    /// The actors that were borrowed mutably. From the diff on, they are in rising order.
    #[inline]
    pub(crate) fn touched(&self) -> &[ActorIndex] {
        &self.touched
    }

    /// The actors for which relevancy has to be worked out again.
    #[inline]
    pub(crate) fn rules_changed(&self) -> &[ActorIndex] {
        &self.rules_changed
    }

    /// The actors that were despawned or torn off.
    #[inline]
    pub(crate) fn ending(&self) -> &[ActorIndex] {
        &self.ending
    }

    #[inline]
    pub(crate) fn memberships(&self) -> &[MembershipChange] {
        &self.memberships
    }

    /// The clients that have begun or stopped spectating a player, perhaps more than once.
    #[inline]
    pub(crate) fn spectators(&self) -> &[ClientId] {
        &self.spectators
    }

    /// Takes the entry apart from the world, for a caller that has the actor borrowed.
    #[inline]
    pub(super) fn touch(&mut self, entry: &mut Entry, index: ActorIndex) {
        self.observers.note(index, Marks::WRITTEN);
        if self.is_on_client {
            entry.flags.insert(Flags::BORROWED);
        } else if !entry.flags.intersects(Flags::TOUCHED | Flags::LOCAL) {
            entry.flags.insert(Flags::TOUCHED);
            self.touched.push(index);
        }
    }

    pub(super) fn note_spectator(&mut self, client: ClientId) {
        self.spectators.push(client);
    }

    pub(super) fn note_membership(&mut self, client: ClientId, group: Group) {
        self.memberships.push(MembershipChange { client, group });
    }
}

impl World {
    #[inline]
    pub(crate) fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Has the next tick diff an actor, if its frequency allows. A client notes the borrow instead.
    #[inline]
    pub(crate) fn touch(&mut self, index: ActorIndex) {
        self.journal.touch(&mut self.entries[index], index);
    }

    /// On a client: whether a replica has been touched since this was last asked.
    #[inline]
    pub(crate) fn take_borrowed(&mut self, index: ActorIndex) -> bool {
        let flags = &mut self.entries[index].flags;
        let was_borrowed = flags.contains(Flags::BORROWED);
        flags.remove(Flags::BORROWED);
        was_borrowed
    }

    /// On a client: takes a replica out of the game's reach, or puts it back.
    pub(crate) fn set_concealed(&mut self, index: ActorIndex, is_concealed: bool) {
        self.journal.observers.note(index, Marks::WRITTEN);
        let entry = &mut self.entries[index];
        entry.flags.set(Flags::CONCEALED, is_concealed);
        if is_concealed {
            self.indexes.remove(&entry.id);
        } else {
            self.indexes.insert(entry.id, index);
        }
    }

    /// Has the next tick diff an actor, whatever its frequency.
    pub(crate) fn force(&mut self, index: ActorIndex) {
        self.touch(index);
        let entry = &mut self.entries[index];
        if entry.is_touched() {
            entry.flags.insert(Flags::FORCED);
        }
    }

    /// Notes that who may see an actor has to be worked out again.
    pub(crate) fn note_rules_changed(&mut self, index: ActorIndex) {
        self.journal.observers.note(index, Marks::WRITTEN);
        let entry = &mut self.entries[index];
        if self.is_server && !entry.flags.intersects(Flags::RULES_CHANGED | Flags::LOCAL) {
            entry.flags.insert(Flags::RULES_CHANGED);
            self.journal.rules_changed.push(index);
        }
    }

    pub(super) fn note_despawned(&mut self, index: ActorIndex) {
        self.journal.observers.note(index, Marks::WRITTEN);
        self.note_ending(index);
        self.entries[index].flags.insert(Flags::DYING);
    }

    pub(super) fn note_moved_away(&mut self, index: ActorIndex) {
        self.entries[index].flags.insert(Flags::MOVED_AWAY);
    }

    pub(super) fn note_torn_off(&mut self, index: ActorIndex) {
        self.note_ending(index);
        let entry = &mut self.entries[index];
        if !entry.is_local() {
            entry.flags.insert(Flags::TORN);
        }
    }

    fn note_ending(&mut self, index: ActorIndex) {
        let entry = self.entries[index];
        if entry.is_local() || entry.is_ending() {
            return;
        }
        self.journal.ending.push(index);
        if self.levels.is_unloaded(index) {
            return;
        }
        // Clients get its final state, whatever its frequency.
        self.force(index);
        if entry.id.is_level() {
            self.note_destroyed(index);
        }
    }

    /// Puts the touched actors in index order, in which their memory is read fastest.
    pub(crate) fn sort_touched(&mut self) {
        self.journal.touched.sort_unstable();
    }

    /// Notes that the diff has reached a touched actor, and gives its entry as it was.
    #[inline]
    pub(crate) fn begin_diff(&mut self, index: ActorIndex) -> Entry {
        let entry = self.entries[index];
        self.entries[index].flags.remove(Flags::TOUCHED | Flags::FORCED);
        entry
    }

    /// Empties the journal once a tick is sent: despawned actors are freed, and torn ones become
    /// local. What that does to the actors that they owned starts the next tick's journal.
    pub(crate) fn end_tick(&mut self) {
        self.vacant.end_tick();
        self.levels.end_tick();
        self.finish_sending();
        // A handler that panicked has left its record open.
        self.journal.observers.end_cause();
        self.journal.touched.clear();
        self.journal.memberships.clear();
        self.journal.spectators.clear();
        for index in self.journal.rules_changed.drain(..) {
            self.entries[index].flags.remove(Flags::RULES_CHANGED);
        }
        let mut ending = std::mem::take(&mut self.journal.ending);
        for &index in &ending {
            if self.entries[index].is_dying() {
                self.free_guarded(index);
            } else {
                self.entries[index].flags = Flags::LOCAL;
            }
        }
        // What was relevant with a torn actor no longer is. This comes last, so that no actor that
        // has just been freed or made local is listed for the next tick.
        for &index in &ending {
            for child in self.children_of(index).collect::<Vec<_>>() {
                self.note_rules_changed(child);
            }
        }
        ending.clear();
        self.journal.ending = ending;
    }
}
