//! Keeping the feed's index up to date with each tick.
//!
//! Take a reader whose cursor is above the floors of its scopes. Each actor that it holds wrongly,
//! or lacks, is listed or noted in one of those scopes, with a number after that cursor. The index
//! keeps its own copy of rules and memberships, so a page never mixes two ticks.

use std::sync::Arc;

use super::classes::Class;
use super::shelves::{Effect, Note, Readers, SWEEP_FROM, Shelves};
use super::sight::{Scope, Sight};
use crate::changes::Shadows;
use crate::collections::{Map, Set};
use crate::ids::{ActorId, ActorIndex, ByActor, ByType, ClientId, Group, Tick};
use crate::schema::View;
use crate::wire::messages::DespawnReason;
use crate::world::{Entry, MembershipChange, Protocol, World};

/// The numbers of one actor type.
#[derive(Debug)]
struct Table {
    classes: Vec<Class>,
    /// By row, then class. Zero for a class that has not changed since the spawn.
    numbers: Vec<u64>,
}

impl Table {
    fn span(&self, entry: Entry) -> std::ops::Range<usize> {
        let first = entry.row.as_usize() * self.classes.len();
        first..first + self.classes.len()
    }
}

#[derive(Debug)]
pub(super) struct Index {
    /// The last change number given out.
    pub(super) head: u64,
    /// False until the first tick.
    pub(super) is_filled: bool,
    pub(super) shelves: Shelves,
    /// Level actors that have ended, by change number. Every sync has to hear of these.
    pub(super) removed: Vec<(u64, ActorId, DespawnReason)>,
    /// Each client's groups, with the head when it joined.
    pub(super) joined: Map<ClientId, Map<Group, u64>>,
    /// The head at each client's last page. Others have no cursor, so they need no notes.
    pub(super) readers: Map<ClientId, u64>,
    /// By actor index.
    sights: ByActor<Option<Arc<Sight>>>,
    /// Most actors share their sight with many others.
    shared: Set<Arc<Sight>>,
    sweep_at: usize,
    tables: ByType<Table>,
}

/// Why a reader would lose an actor this tick.
fn reason(entry: Entry) -> DespawnReason {
    if entry.is_torn() {
        DespawnReason::TornOff
    } else if entry.is_dying() {
        DespawnReason::Destroyed
    } else {
        DespawnReason::Irrelevant
    }
}

impl Index {
    pub(super) fn new(protocol: &Protocol, max_notes: usize) -> Self {
        let classes = protocol.types().iter().map(|actor| Class::all_of(&actor.layout));
        Self {
            head: 0,
            is_filled: false,
            shelves: Shelves::new(max_notes),
            removed: Vec::new(),
            joined: Map::default(),
            readers: Map::default(),
            sights: ByActor::new(),
            shared: Set::default(),
            sweep_at: SWEEP_FROM,
            tables: classes.map(|classes| Table { classes, numbers: Vec::new() }).collect(),
        }
    }

    pub(super) fn sight(&self, index: ActorIndex) -> Option<&Sight> {
        self.sights.get(index)?.as_deref()
    }

    /// The number of the last change to a listed actor that a view follows.
    pub(super) fn last_change(&self, entry: Entry, view: View) -> u64 {
        let table = &self.tables[entry.type_index];
        let numbers = table.classes.iter().zip(&table.numbers[table.span(entry)]);
        let followed = numbers.filter(|(class, _)| class.is_followed_by(view));
        followed.map(|(_, number)| *number).max().unwrap_or(0)
    }

    /// Whether a client has been in a group ever since before the change `number`.
    pub(super) fn was_in(&self, client: ClientId, group: Group, number: u64) -> bool {
        self.joined_at(client, group).is_some_and(|joined| joined < number)
    }

    fn joined_at(&self, client: ClientId, group: Group) -> Option<u64> {
        self.joined.get(&client)?.get(&group).copied()
    }

    fn view_of(&self, sight: &Sight, client: ClientId) -> Option<View> {
        sight.view(Some(client), |group| self.joined_at(client, group).is_some())
    }

    fn next_number(&mut self) -> u64 {
        self.head += 1;
        self.head
    }

    /// Takes in the journal, once the shadows have.
    pub(super) fn update(&mut self, world: &World, shadows: &Shadows, tick: Tick) {
        self.sights.resize(world.entries().len(), None);
        if !std::mem::replace(&mut self.is_filled, true) {
            return self.fill(world, shadows);
        }
        // Leaving comes first and joining last, so that no step between shows a client an actor
        // that it sees neither before this tick nor after.
        for &MembershipChange { client, group } in world.journal().memberships() {
            if !world.is_in_group(client, group) && self.joined_at(client, group).is_some() {
                self.keep_notes(client, group);
                self.regroup(world, client, group, false);
            }
        }
        for &index in shadows.changed() {
            self.renumber(world, shadows, index, tick);
        }
        for &index in world.journal().ending().iter().chain(world.journal().rules_changed()) {
            self.review(world, shadows, index);
        }
        let ended = world.journal().ending().iter().map(|index| world.entry(*index));
        for entry in ended.filter(|entry| entry.id.is_level()) {
            self.remove_from_level(entry.id, reason(entry));
        }
        for &MembershipChange { client, group } in world.journal().memberships() {
            if world.is_in_group(client, group) && self.joined_at(client, group).is_none() {
                self.regroup(world, client, group, true);
            }
        }
        self.shelves.sweep();
        if self.shared.len() >= self.sweep_at {
            self.shared.retain(|sight| Arc::strong_count(sight) > 1);
            self.sweep_at = SWEEP_FROM.max(2 * self.shared.len());
        }
    }

    fn fill(&mut self, world: &World, shadows: &Shadows) {
        for (client, group) in world.audience().memberships() {
            self.joined.entry(client).or_default().insert(group, 0);
        }
        for id in world.level().removed() {
            self.remove_from_level(id, DespawnReason::Destroyed);
        }
        for index in world.entries().keys() {
            self.review(world, shadows, index);
        }
    }

    fn remove_from_level(&mut self, id: ActorId, reason: DespawnReason) {
        let number = self.next_number();
        self.removed.push((number, id, reason));
    }

    /// Moves the classes of an actor that changed this tick to the end of their shelves.
    fn renumber(&mut self, world: &World, shadows: &Shadows, index: ActorIndex, tick: Tick) {
        let Some(sight) = &self.sights[index] else { return };
        let entry = world.entry(index);
        let layout = &world.protocol().actor(entry.type_index).layout;
        let table = &mut self.tables[entry.type_index];
        let span = table.span(entry);
        for (class, number) in table.classes.iter().zip(&mut table.numbers[span]) {
            if shadows.any_changed_at(layout, entry, &class.leaves, tick) {
                self.head += 1;
                let old = std::mem::replace(number, self.head);
                class.each_scope(sight, |scope| {
                    let actors = &mut self.shelves.open(scope).actors;
                    actors.remove(&old);
                    actors.insert(*number, index);
                });
            }
        }
    }

    /// Works out who sees an actor, and those that are relevant with it.
    fn review(&mut self, world: &World, shadows: &Shadows, index: ActorIndex) {
        let (mut next, mut below) = (Some(index), Vec::new());
        while let Some(index) = next {
            let sight = Sight::of(world, shadows, index);
            if sight.as_ref() != self.sight(index) {
                self.set_sight(world, index, sight);
                below.extend(world.followers_of(index));
            }
            next = below.pop();
        }
    }

    fn set_sight(&mut self, world: &World, index: ActorIndex, sight: Option<Sight>) {
        let entry = world.entry(index);
        let after = sight.map(|sight| {
            self.shared.get(&sight).cloned().unwrap_or_else(|| {
                let sight = Arc::new(sight);
                self.shared.insert(sight.clone());
                sight
            })
        });
        let number = self.next_number();
        match std::mem::replace(&mut self.sights[index], after.clone()) {
            Some(before) => {
                self.shelve(index, entry, &before, false);
                self.note(index, entry, number, before, after.clone());
            }
            None => {
                let table = &mut self.tables[entry.type_index];
                let span = table.span(entry);
                table.numbers.resize(table.numbers.len().max(span.end), 0);
                table.numbers[span.clone()].fill(0);
                table.numbers[span.start] = number;
            }
        }
        if let Some(after) = after {
            self.shelve(index, entry, &after, true);
        }
    }

    /// Adds or removes an actor's listings. They keep their numbers when they move, so a reader
    /// whose view is the same is told nothing.
    fn shelve(&mut self, index: ActorIndex, entry: Entry, sight: &Sight, add: bool) {
        let table = &self.tables[entry.type_index];
        let numbers = table.classes.iter().zip(&table.numbers[table.span(entry)]);
        for (class, &number) in numbers.filter(|(_, number)| **number != 0) {
            class.each_scope(sight, |scope| {
                let actors = &mut self.shelves.open(scope).actors;
                _ = if add { actors.insert(number, index) } else { actors.remove(&number) };
            });
        }
        for scope in sight.mentioned().filter(|scope| Some(*scope) != sight.home()) {
            let guests = &mut self.shelves.open(scope).guests;
            _ = if add { guests.insert(index) } else { guests.remove(&index) };
        }
    }

    fn note(
        &mut self,
        index: ActorIndex,
        entry: Entry,
        number: u64,
        before: Arc<Sight>,
        after: Option<Arc<Sight>>,
    ) {
        let note = |readers| Note { index, id: entry.id, reason: reason(entry), readers };
        let both = || [Some(&before), after.as_ref()].into_iter().flatten();
        for client in both().flat_map(|sight| sight.named()) {
            let now = after.as_ref().and_then(|after| self.view_of(after, client));
            if let Some(effect) = Effect::between(self.view_of(&before, client), now)
                && self.is_reading(client)
            {
                self.shelves.file(Scope::Client(client), number, note(Readers::One(effect)));
            }
        }
        if after.as_ref().is_some_and(|after| after.is_alike_for_others(&before)) {
            return;
        }
        for sight in both() {
            let Some(home) = sight.home() else { continue };
            // In every group that matters, so that a client that leaves one finds it there.
            for scope in sight.mentioned().filter(|scope| *scope != home).chain([home]) {
                let readers = Readers::Between(before.clone(), after.clone());
                self.shelves.file(scope, number, note(readers));
            }
        }
    }

    /// Whether a client may hold a cursor that does not need a reset.
    fn is_reading(&mut self, client: ClientId) -> bool {
        let Some(&last) = self.readers.get(&client) else { return false };
        let lapsed = last < self.shelves.floor(Scope::Client(client));
        if lapsed {
            self.readers.remove(&client);
        }
        !lapsed
    }

    /// Gives a client its own copy of the notes of a group that it is about to stop reading.
    fn keep_notes(&mut self, client: ClientId, group: Group) {
        let Some(joined) = self.joined_at(client, group).filter(|_| self.is_reading(client)) else {
            return;
        };
        let floor = self.shelves.floor(Scope::Group(group));
        let shelf = self.shelves.get(Scope::Group(group));
        let notes = shelf.into_iter().flat_map(|shelf| shelf.notes.range(joined + 1..));
        let kept = notes.filter_map(|(&number, note)| {
            let effect = note.effect(Some(client), |group| self.was_in(client, group, number))?;
            Some((number, Note { readers: Readers::One(effect), ..*note }))
        });
        for (number, note) in kept.collect::<Vec<_>>() {
            // One that is there already was made with more of the client's groups known.
            let own = self.shelves.get(Scope::Client(client));
            if !own.is_some_and(|own| own.notes.contains_key(&number)) {
                self.shelves.file(Scope::Client(client), number, note);
            }
        }
        if floor > joined {
            self.shelves.raise_floor(Scope::Client(client), floor);
        }
    }

    /// Changes one membership, and notes each actor that the client then sees in another way.
    fn regroup(&mut self, world: &World, client: ClientId, group: Group, joins: bool) {
        let mut actors = Vec::new();
        if self.is_reading(client)
            && let Some(shelf) = self.shelves.get(Scope::Group(group))
        {
            let mut met = Set::default();
            let all = shelf.actors.values().chain(&shelf.guests).copied();
            actors.extend(all.filter(|index| met.insert(*index)));
        }
        for index in actors {
            let Some(sight) = self.sight(index) else { continue };
            let is_in = |other| {
                if other == group { joins } else { self.joined_at(client, other).is_some() }
            };
            let after = sight.view(Some(client), is_in);
            if let Some(effect) = Effect::between(self.view_of(sight, client), after) {
                let (id, number) = (world.entry(index).id, self.next_number());
                let (reason, readers) = (DespawnReason::Irrelevant, Readers::One(effect));
                self.shelves.file(
                    Scope::Client(client),
                    number,
                    Note { index, id, reason, readers },
                );
            }
        }
        let groups = self.joined.entry(client).or_default();
        _ = if joins { groups.insert(group, self.head) } else { groups.remove(&group) };
        if groups.is_empty() {
            self.joined.remove(&client);
        }
    }
}
