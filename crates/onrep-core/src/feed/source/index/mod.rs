//! The feed's index: what each reader has to look at, in the order in which it happened.
//!
//! Whatever happens takes the next *change number*, and is entered under that number in each
//! [`Scope`] whose readers it may concern: everyone, a group or one client. A scope has two kinds
//! of entry:
//!
//! - A *listing* says that an actor spawned, or that its fields changed. The actor's next change
//!   moves it to the end, so listings grow with the world and not with time.
//! - A *note* says that who sees an actor changed, which includes its end. Notes pile up, so the
//!   oldest are dropped, and a reader that still needed one is reset.
//!
//! A page merges its reader's scopes from the cursor on. The invariant: unless a reader is reset,
//! each actor that it lacks or holds wrongly has an entry after its cursor in one of its scopes.
//! The index keeps its own copy of rules and memberships, so a page never mixes two ticks.
//!
//! # An example
//!
//! Ann reads the feed, and is in the group Sol. `A1` is a listing of the actor A under the number
//! 1, and `(A4)` is a note.
//!
//! | tick | what happens | Everyone | Sol | Vega | Ann |
//! | --- | --- | --- | --- | --- | --- |
//! | 1 | A spawns in Sol, and B in no group | B2 | A1 | | |
//! | 2 | A's hull changes | B2 | A3 | | |
//! | 3 | A moves to Vega | B2 | (A4) | A3 (A4) | |
//! | 4 | B is despawned | (B5) | (A4) | A3 (A4) | |
//! | 5 | Ann joins Vega | (B5) | (A4) | A3 (A4) | (A6) |
//!
//! Say that Ann reads after tick 1. She gets A and B, and her cursor is at 2. What she gets next
//! depends on when she asks:
//!
//! - After tick 2, she finds `A3`, and is sent A again.
//! - After tick 4, she finds `(A4)` and `(B5)`. She could see both actors before those notes and
//!   cannot now, so both are removed. A reader that is in neither group never meets A's id.
//! - After tick 5, she also finds `A3` in Vega, so she is sent A and never hears that it had left.
//!
//! Had she read after tick 4 as well, her cursor would be at 5, past `A3`. That is why joining a
//! group makes a note, `(A6)`, for each actor that it reveals.

mod actors;
mod classes;
mod inherited;
mod levels;
mod memberships;
mod notes;
mod scan;
mod scopes;
mod visibility;

use std::sync::Arc;

use self::classes::ClassNumbers;
use self::inherited::Inherited;
use self::levels::LevelIndex;
pub(super) use self::scan::{Change, Scan};
use self::scopes::{Scope, Scopes};
use self::visibility::{Visibility, VisibilityPool};
use super::cursor::{ChangeNumber, Cursor};
use crate::changes::Shadows;
use crate::collections::Map;
use crate::ids::{ActorIndex, ByActor, ClientId, Group, Tick};

use crate::world::{MembershipChange, Protocol, World};

/// Unused scopes and visibilities are swept out once there are this many, and twice as many as the
/// last sweep left. So sweeping costs a constant for each that is made.
const SWEEP_FROM: usize = 4096;

#[derive(Debug)]
pub(super) struct Index {
    /// The last change number given out.
    head: ChangeNumber,
    /// False until the first tick.
    is_filled: bool,
    scopes: Scopes,
    levels: LevelIndex,
    /// Each client's groups, with the head when it joined.
    joined: Map<ClientId, Map<Group, ChangeNumber>>,
    /// The head at each client's last page. Other clients have no cursor, so they need no notes.
    last_read: Map<ClientId, ChangeNumber>,
    /// `None` for an actor of which nothing is sent.
    visibilities: ByActor<Option<Arc<Visibility>>>,
    pool: VisibilityPool,
    numbers: ClassNumbers,
}

impl Index {
    pub(super) fn new(protocol: &Protocol, max_notes: usize) -> Self {
        Self {
            head: ChangeNumber::NONE,
            is_filled: false,
            scopes: Scopes::new(max_notes),
            levels: LevelIndex::default(),
            joined: Map::default(),
            last_read: Map::default(),
            visibilities: ByActor::new(),
            pool: VisibilityPool::default(),
            numbers: ClassNumbers::new(protocol),
        }
    }

    pub(super) fn head(&self) -> ChangeNumber {
        self.head
    }

    pub(super) fn is_filled(&self) -> bool {
        self.is_filled
    }

    /// Records that a client is given a cursor, so that notes are made for it from here on.
    pub(super) fn record_read(&mut self, client: ClientId) {
        self.last_read.insert(client, self.head);
    }

    /// Whether every note that a reader needs to go on from a cursor is still here.
    pub(super) fn can_follow(&self, client: Option<ClientId>, cursor: Cursor) -> bool {
        self.scopes_of(client).all(|(scope, since)| {
            self.scopes.last_dropped(scope) <= cursor.notes_after().max(since)
        })
    }

    /// Takes in a tick's journal, once the shadows have.
    pub(super) fn update(&mut self, world: &World, shadows: &Shadows, tick: Tick) {
        self.visibilities.resize(world.entries().len(), None);
        if !self.is_filled {
            return self.fill(world, shadows);
        }
        self.update_levels(world);
        let journal = world.journal();
        // Leaving comes first and joining last, so that no step between shows a client an actor
        // that it sees neither before this tick nor after.
        for &MembershipChange { client, group } in journal.memberships() {
            if !world.is_in_group(client, group) {
                self.leave(world, client, group);
            }
        }
        for &actor in shadows.changed() {
            self.relist_changed(world, shadows, actor, tick);
        }
        let mut inherited = Inherited::default();
        for &actor in journal.ending().iter().chain(journal.rules_changed()) {
            self.refresh_visibility(world, shadows, actor, &mut inherited);
        }
        self.update_level_ends(world);
        for &MembershipChange { client, group } in journal.memberships() {
            if world.is_in_group(client, group) {
                self.join(world, client, group);
            }
        }
        self.scopes.sweep();
        self.pool.sweep();
    }

    /// Takes in the whole world, which may be older than the feed.
    fn fill(&mut self, world: &World, shadows: &Shadows) {
        for (client, group) in world.audience().memberships() {
            self.joined.entry(client).or_default().insert(group, ChangeNumber::NONE);
        }
        self.fill_levels(world);
        let mut inherited = Inherited::default();
        for actor in world.entries().keys() {
            self.refresh_visibility(world, shadows, actor, &mut inherited);
        }
        self.is_filled = true;
    }

    fn visibility(&self, actor: ActorIndex) -> Option<&Visibility> {
        self.visibilities.get(actor)?.as_deref()
    }

    /// A reader's scopes, each with the head when it began to read them.
    fn scopes_of(&self, client: Option<ClientId>) -> impl Iterator<Item = (Scope, ChangeNumber)> {
        let always = [Scope::Everyone].into_iter().chain(client.map(Scope::Client));
        let groups = client.and_then(|client| self.joined.get(&client)).into_iter().flatten();
        always
            .map(|scope| (scope, ChangeNumber::NONE))
            .chain(groups.map(|(group, joined)| (Scope::Group(*group), *joined)))
    }
}
