//! Reading the index for one reader: its scopes merged in order of change number.
//!
//! The index only says which actors to look at. Each is judged as it is now, so a reader is never
//! sent what it has stopped being allowed to see, nor the id of an actor that it never could.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::cursor::Cursor;
use super::index::Index;
use super::shelves::{Effect, Note};
use super::sight::Scope;
use crate::ids::{ActorId, ActorIndex, ClientId};
use crate::schema::View;
use crate::wire::messages::DespawnReason;
use crate::world::World;

/// One entry of a page.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Whole(ActorIndex, View),
    Removed(ActorId, DespawnReason),
}

#[derive(Clone, Copy, Debug)]
enum Candidate<'a> {
    Actor(ActorIndex),
    Note(&'a Note),
    Level(ActorId, DespawnReason),
}

type Source<'a> = std::iter::Peekable<Box<dyn Iterator<Item = (u64, Candidate<'a>)> + 'a>>;

/// Gives each change number after a cursor once, with what it means to the reader, if anything.
pub(super) struct Scan<'a> {
    index: &'a Index,
    world: &'a World,
    client: Option<ClientId>,
    sources: Vec<Source<'a>>,
    /// The next number of each source that has one.
    next: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Index {
    /// A reader's scopes, each with the head when it began to read them.
    fn scopes(&self, client: Option<ClientId>) -> impl Iterator<Item = (Scope, u64)> {
        let groups = client.and_then(|client| self.joined.get(&client)).into_iter().flatten();
        let own = [Some(Scope::Everyone), client.map(Scope::Client)].into_iter().flatten();
        own.map(|scope| (scope, 0)).chain(groups.map(|(group, at)| (Scope::Group(*group), *at)))
    }

    /// Whether every note that a reader needs to go on from a cursor is still here.
    pub(super) fn can_follow(&self, client: Option<ClientId>, cursor: Cursor) -> bool {
        self.scopes(client)
            .all(|(scope, since)| self.shelves.floor(scope) <= cursor.notes_after().max(since))
    }
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        index: &'a Index,
        world: &'a World,
        client: Option<ClientId>,
        cursor: Cursor,
    ) -> Self {
        let mut scan = Self { index, world, client, sources: Vec::new(), next: BinaryHeap::new() };
        let read = index.removed.partition_point(|(number, ..)| *number <= cursor.position);
        let removed = index.removed[read..].iter();
        scan.add(removed.map(|&(number, id, reason)| (number, Candidate::Level(id, reason))));
        for (scope, since) in index.scopes(client) {
            let Some(shelf) = index.shelves.get(scope) else { continue };
            let actors = shelf.actors.range(cursor.position + 1..);
            scan.add(actors.map(|(number, actor)| (*number, Candidate::Actor(*actor))));
            let notes = shelf.notes.range(cursor.notes_after().max(since) + 1..);
            scan.add(notes.map(|(number, note)| (*number, Candidate::Note(note))));
        }
        scan
    }

    fn add(&mut self, source: impl Iterator<Item = (u64, Candidate<'a>)> + 'a) {
        let mut source: Source<'a> = (Box::new(source) as Box<dyn Iterator<Item = _>>).peekable();
        if let Some((number, _)) = source.peek() {
            self.next.push(Reverse((*number, self.sources.len())));
            self.sources.push(source);
        }
    }

    fn was_in(&self, number: u64) -> impl Fn(crate::Group) -> bool {
        move |group| self.client.is_some_and(|client| self.index.was_in(client, group, number))
    }

    /// How the reader sees an actor now, and the last change to it that the reader follows.
    fn look(&self, actor: ActorIndex) -> Option<(View, u64)> {
        let view = self.index.sight(actor)?.view(self.client, self.was_in(u64::MAX))?;
        Some((view, self.index.last_change(self.world.entry(actor), view)))
    }

    fn judge(&self, number: u64, candidate: Candidate<'_>) -> Option<Change> {
        match candidate {
            Candidate::Level(id, reason) => Some(Change::Removed(id, reason)),
            Candidate::Actor(actor) => {
                let (view, last) = self.look(actor)?;
                (last == number).then_some(Change::Whole(actor, view))
            }
            Candidate::Note(note) => {
                let effect = note.effect(self.client, self.was_in(number))?;
                let same = self.world.entry(note.index).id == note.id;
                if note.id.is_level() && !(same && self.index.sight(note.index).is_some()) {
                    // Its end is further on, and has to be the page's one word on it.
                    return None;
                }
                match same.then(|| self.look(note.index)).flatten() {
                    // After a later change, the actor is further on in the scan.
                    Some((view, last)) => {
                        (last < number).then_some(Change::Whole(note.index, view))
                    }
                    None => {
                        (effect == Effect::Lost).then_some(Change::Removed(note.id, note.reason))
                    }
                }
            }
        }
    }
}

impl Iterator for Scan<'_> {
    type Item = (u64, Option<Change>);

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((number, _)) = *self.next.peek()?;
        let mut change = None;
        while let Some(&Reverse((next, at))) = self.next.peek()
            && next == number
        {
            self.next.pop();
            let (_, candidate) = self.sources[at].next()?;
            self.next.extend(self.sources[at].peek().map(|(number, _)| Reverse((*number, at))));
            change = change.or_else(|| self.judge(number, candidate));
        }
        Some((number, change))
    }
}
