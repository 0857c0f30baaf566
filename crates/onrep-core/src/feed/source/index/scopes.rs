//! The entries of each scope, in order of change number.
//!
//! A scope has every note that was ever added to it with a number above its `last_dropped`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::SWEEP_FROM;
use super::notes::Note;
use crate::collections::Map;
use crate::feed::source::cursor::ChangeNumber;
use crate::ids::{ActorIndex, ClientId, Group};

/// The readers of one part of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Everyone,
    Group(Group),
    Client(ClientId),
}

#[derive(Debug, Default)]
pub(super) struct ScopeEntries {
    /// Actors, by the number of the last change to one of their classes.
    pub(super) listings: BTreeMap<ChangeNumber, ActorIndex>,
    pub(super) notes: BTreeMap<ChangeNumber, Note>,
    /// For a group, the actors whose view depends on it although their main scope is another. Pages
    /// do not read these. A client that joins or leaves the group does.
    pub(super) dependents: BTreeSet<ActorIndex>,
    /// The highest number of a note that was dropped.
    last_dropped: ChangeNumber,
}

impl ScopeEntries {
    fn is_empty(&self) -> bool {
        self.listings.is_empty() && self.notes.is_empty() && self.dependents.is_empty()
    }
}

#[derive(Debug)]
pub(super) struct Scopes {
    entries: Map<Scope, ScopeEntries>,
    /// Every note, oldest first.
    notes_by_age: VecDeque<(Scope, ChangeNumber)>,
    max_notes: usize,
    /// The highest `last_dropped` of the scopes that were swept out. Which they were is forgotten,
    /// so it stands for every scope that has no entries.
    last_dropped_by_swept: ChangeNumber,
    sweep_at: usize,
}

impl Scopes {
    pub(super) fn new(max_notes: usize) -> Self {
        Self {
            entries: Map::default(),
            notes_by_age: VecDeque::new(),
            max_notes,
            last_dropped_by_swept: ChangeNumber::NONE,
            sweep_at: SWEEP_FROM,
        }
    }

    pub(super) fn get(&self, scope: Scope) -> Option<&ScopeEntries> {
        self.entries.get(&scope)
    }

    pub(super) fn get_or_add(&mut self, scope: Scope) -> &mut ScopeEntries {
        let last_dropped = self.last_dropped_by_swept;
        self.entries
            .entry(scope)
            .or_insert_with(|| ScopeEntries { last_dropped, ..Default::default() })
    }

    /// A reader of the scope whose cursor is below this may have missed a note.
    pub(super) fn last_dropped(&self, scope: Scope) -> ChangeNumber {
        self.get(scope).map_or(self.last_dropped_by_swept, |entries| entries.last_dropped)
    }

    pub(super) fn record_dropped(&mut self, scope: Scope, number: ChangeNumber) {
        let entries = self.get_or_add(scope);
        entries.last_dropped = entries.last_dropped.max(number);
    }

    pub(super) fn has_note(&self, scope: Scope, number: ChangeNumber) -> bool {
        self.get(scope).is_some_and(|entries| entries.notes.contains_key(&number))
    }

    /// Adds a note, and drops the oldest of any scope if there are too many.
    pub(super) fn add_note(&mut self, scope: Scope, number: ChangeNumber, note: Note) {
        let replaced = self.get_or_add(scope).notes.insert(number, note);
        if replaced.is_none() {
            self.notes_by_age.push_back((scope, number));
        }
        if self.notes_by_age.len() > self.max_notes
            && let Some((oldest_scope, oldest)) = self.notes_by_age.pop_front()
        {
            self.get_or_add(oldest_scope).notes.remove(&oldest);
            self.record_dropped(oldest_scope, oldest);
        }
    }

    /// Forgets empty scopes if many have gathered, as when groups are made and left behind.
    pub(super) fn sweep(&mut self) {
        if self.entries.len() < self.sweep_at {
            return;
        }
        for (_, swept) in self.entries.extract_if(|_, entries| entries.is_empty()) {
            self.last_dropped_by_swept = self.last_dropped_by_swept.max(swept.last_dropped);
        }
        self.sweep_at = SWEEP_FROM.max(2 * self.entries.len());
    }
}

#[cfg(test)]
mod tests {
    use super::super::notes::{Concerns, Effect};
    use super::*;
    use crate::ids::ActorId;
    use crate::wire::messages::DespawnReason;

    fn group(number: u64) -> Scope {
        Scope::Group(Group::new(number))
    }

    fn add_note(scopes: &mut Scopes, scope: Scope, number: u64) {
        let note = Note {
            actor: ActorIndex(0),
            id: ActorId(1),
            reason: DespawnReason::Destroyed,
            concerns: Concerns::Client(Effect::Lost),
        };
        scopes.add_note(scope, ChangeNumber(number), note);
    }

    #[test]
    fn the_oldest_note_goes_and_only_its_scope_records_the_loss() {
        let mut scopes = Scopes::new(2);
        add_note(&mut scopes, group(1), 5);
        add_note(&mut scopes, group(2), 6);
        add_note(&mut scopes, group(2), 6);
        assert!(scopes.has_note(group(1), ChangeNumber(5)), "a note added twice counts once");
        add_note(&mut scopes, group(2), 7);
        assert!(!scopes.has_note(group(1), ChangeNumber(5)));
        assert_eq!(scopes.last_dropped(group(1)), ChangeNumber(5));
        assert_eq!(scopes.last_dropped(group(2)), ChangeNumber::NONE);
    }

    #[test]
    fn dropping_a_copy_of_an_old_note_does_not_hide_a_later_loss() {
        let mut scopes = Scopes::new(0);
        add_note(&mut scopes, group(1), 9);
        add_note(&mut scopes, group(1), 3);
        assert_eq!(scopes.last_dropped(group(1)), ChangeNumber(9));
    }

    #[test]
    fn a_scope_that_is_swept_out_and_made_again_still_shows_its_loss() {
        let mut scopes = Scopes::new(1);
        let count = SWEEP_FROM as u64;
        for number in 1..=count {
            add_note(&mut scopes, group(number), number);
        }
        scopes.sweep();
        assert!(scopes.get(group(7)).is_none() && scopes.get(group(count)).is_some());
        assert!(scopes.last_dropped(group(7)) >= ChangeNumber(7));
        scopes.get_or_add(group(7));
        assert!(scopes.last_dropped(group(7)) >= ChangeNumber(7));
    }
}
