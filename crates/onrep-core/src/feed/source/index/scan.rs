//! Reading the index for one reader: its scopes merged in order of change number.
//!
//! The index only says which actors to look at. Each is judged as it is now, so a reader is never
//! sent what it has stopped being allowed to see, nor the id of an actor that it never could.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::Peekable;

use super::Index;
use super::levels::LevelEnd;
use super::notes::{Effect, Note};
use crate::feed::source::cursor::{ChangeNumber, Cursor};
use crate::ids::{ActorId, ActorIndex, ClientId, Level};
use crate::schema::View;
use crate::wire::messages::DespawnReason;
use crate::world::World;

/// One entry of a page.
#[derive(Clone, Copy, Debug)]
pub(in crate::feed::source) enum Change {
    Whole {
        id: ActorId,
        actor: ActorIndex,
        view: View,
    },
    /// `level` is that of a destroyed actor with a key.
    Removed {
        id: ActorId,
        reason: DespawnReason,
        level: Option<Level>,
    },
}

impl Change {
    pub(in crate::feed::source) fn id(self) -> ActorId {
        match self {
            Self::Whole { id, .. } | Self::Removed { id, .. } => id,
        }
    }
}

/// An entry of the index, which may or may not become one of the page.
#[derive(Clone, Copy, Debug)]
enum Candidate<'a> {
    Listing(ActorIndex),
    Note(&'a Note),
    LevelEnd(&'a LevelEnd),
}

/// Candidates in order of change number.
type Source<'a> = Box<dyn Iterator<Item = (ChangeNumber, Candidate<'a>)> + 'a>;

/// Gives each change number after a cursor once, with what it means to the reader, if anything.
pub(in crate::feed::source) struct Scan<'a> {
    index: &'a Index,
    world: &'a World,
    client: Option<ClientId>,
    sources: Vec<Peekable<Source<'a>>>,
    /// The next number of each source that has one, and that source's position. Lowest first.
    upcoming: BinaryHeap<Reverse<(ChangeNumber, usize)>>,
}

impl<'a> Scan<'a> {
    pub(in crate::feed::source) fn new(
        index: &'a Index,
        world: &'a World,
        client: Option<ClientId>,
        cursor: Cursor,
    ) -> Self {
        let mut scan =
            Self { index, world, client, sources: Vec::new(), upcoming: BinaryHeap::new() };
        let ends = index.levels.ends.range(cursor.position.after());
        scan.add(Box::new(ends.map(|(number, end)| (*number, Candidate::LevelEnd(end)))));
        for (scope, since) in index.scopes_of(client) {
            let Some(entries) = index.scopes.get(scope) else { continue };
            let listings = entries.listings.range(cursor.position.after());
            scan.add(Box::new(
                listings.map(|(number, actor)| (*number, Candidate::Listing(*actor))),
            ));
            // A group's notes from before the reader joined it are of actors that it never saw.
            let notes = entries.notes.range(cursor.notes_after().max(since).after());
            scan.add(Box::new(notes.map(|(number, note)| (*number, Candidate::Note(note)))));
        }
        scan
    }

    fn add(&mut self, source: Source<'a>) {
        let mut source = source.peekable();
        if let Some((number, _)) = source.peek() {
            self.upcoming.push(Reverse((*number, self.sources.len())));
            self.sources.push(source);
        }
    }

    /// Takes the next candidate, if it has this number.
    fn take_numbered(&mut self, number: ChangeNumber) -> Option<Candidate<'a>> {
        let Reverse((next, position)) = *self.upcoming.peek()?;
        if next != number {
            return None;
        }
        self.upcoming.pop();
        let source = &mut self.sources[position];
        let (_, candidate) = source.next()?;
        if let Some((following, _)) = source.peek() {
            self.upcoming.push(Reverse((*following, position)));
        }
        Some(candidate)
    }

    /// How the reader sees an actor now, if at all.
    fn view(&self, actor: ActorIndex) -> Option<View> {
        let is_in = |group| self.client.is_some_and(|client| self.index.is_in(client, group));
        self.index.visibility(actor)?.view(self.client, is_in)
    }

    fn judge(&self, number: ChangeNumber, candidate: Candidate<'_>) -> Option<Change> {
        match candidate {
            Candidate::LevelEnd(end) => Some(self.judge_end(end)),
            Candidate::Listing(actor) => self.judge_listing(number, actor),
            Candidate::Note(note) => self.judge_note(number, note),
        }
    }

    /// If the actor has been respawned and the reader sees it, that takes the place of its end.
    fn judge_end(&self, &LevelEnd { id, reason, ref tag }: &LevelEnd) -> Change {
        match self.world.index_of(id).and_then(|actor| Some((actor, self.view(actor)?))) {
            Some((actor, view)) => Change::Whole { id, actor, view },
            None => Change::Removed { id, reason, level: tag.as_ref().map(|tag| tag.level) },
        }
    }

    fn judge_listing(&self, number: ChangeNumber, actor: ActorIndex) -> Option<Change> {
        let view = self.view(actor)?;
        let entry = self.world.entry(actor);
        // Any other listing is of a class that the reader does not follow, or the scan will meet
        // the actor again further on.
        let is_last_followed = self.index.numbers.last_change(entry, view) == number;
        is_last_followed.then_some(Change::Whole { id: entry.id, actor, view })
    }

    fn judge_note(&self, number: ChangeNumber, note: &Note) -> Option<Change> {
        let was_in =
            |group| self.client.is_some_and(|client| self.index.was_in(client, group, number));
        let effect = note.effect(self.client, was_in)?;
        let Note { mut actor, id, .. } = *note;
        // An actor that has been to another server comes back at any index.
        if note.reason == DespawnReason::Irrelevant
            && !id.is_level()
            && self.world.entry(actor).id != id
        {
            actor = self.world.index_of(id).unwrap_or(actor);
        }
        let entry = self.world.entry(actor);
        let is_in_feed = entry.id == id && self.index.visibility(actor).is_some();
        if is_in_feed && let Some(view) = self.view(actor) {
            let is_listed_later = self.index.numbers.last_change(entry, view) > number;
            return if is_listed_later { None } else { Some(Change::Whole { id, actor, view }) };
        }
        // A level actor's end is further on, or its level has gone. That has to be the one word on it.
        // A later actor with its id may be in the feed, even at the same index.
        if id.is_level() && (!is_in_feed || note.reason != DespawnReason::Irrelevant) {
            return None;
        }
        // If the reader gained the actor here, a later note says that it lost it.
        (effect == Effect::Lost).then_some(Change::Removed { id, reason: note.reason, level: None })
    }
}

impl Iterator for Scan<'_> {
    type Item = (ChangeNumber, Option<Change>);

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((number, _)) = *self.upcoming.peek()?;
        // One change can be in several of the reader's scopes, and a cursor cannot stop among them.
        let mut change = None;
        while let Some(candidate) = self.take_numbered(number) {
            if change.is_none() {
                change = self.judge(number, candidate);
            }
        }
        Some((number, change))
    }
}
