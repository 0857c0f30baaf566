//! The part of a recording that runs on the game's thread. It only copies, into a batch for the encoder.

use std::sync::Arc;
use std::time::Duration;

use bitvec::slice::BitSlice;
use slab::Slab;

use super::bytes::Mask;
use super::chunk::{MAX_TIME, micros};
use super::leaves::{Leaves, Scope};
use super::state::{Clock, KEPT_VIEW, When};
use crate::collections::Map;
use crate::ids::{ActorId, ByType, ClientId, Level, Placing, TypeIndex};
use crate::row::{Row, Rows};
use crate::schema::{LeafKind, View};
use crate::wire::messages::{DespawnReason, TimeScale};
use crate::wire::packet::Moment;

/// How the caller knows an actor: by its index on a server, and by its id on a client.
pub(crate) type Key = u64;

/// One thing that has happened.
#[derive(Debug)]
pub(super) enum Item {
    /// The first item, with the client whose view this is.
    Begin(Option<ClientId>),
    Clock(Clock),
    When(When),
    /// What the next state is of, if it is the first or has another view.
    Whole(Box<Identity>),
    /// Its row's bytes are next in the batch, and so are this many of its lists.
    State {
        slot: usize,
        lists: usize,
    },
    End {
        slot: usize,
        reason: DespawnReason,
    },
    /// A `Call` message of this length is next in the batch's bytes.
    Call {
        len: usize,
    },
    Removed(ActorId, Option<Placing>),
    Loaded(Box<Level>, Placing),
    Unloaded(Placing),
    Scale(Box<TimeScale>),
    Reset(Box<TimeScale>),
    Marker(Box<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Identity {
    pub(super) id: ActorId,
    pub(super) type_index: TypeIndex,
    pub(super) view: View,
    pub(super) held: Mask,
}

#[derive(Debug, Default)]
pub(super) struct Batch {
    pub(super) items: Vec<Item>,
    pub(super) bytes: Vec<u8>,
    /// Each with its position among the numbered leaves.
    pub(super) lists: Vec<(usize, Rows)>,
    list_weight: usize,
}

impl Batch {
    /// About the memory that it holds.
    pub(super) fn weight(&self) -> usize {
        size_of_val(&self.items[..])
            + self.bytes.len()
            + size_of_val(&self.lists[..])
            + self.list_weight
    }

    /// An empty batch with room for as much as this one, so that a steady game does not grow each by steps.
    pub(super) fn successor(&self) -> Self {
        let roomy = |len: usize| len + len / 8;
        Self {
            items: Vec::with_capacity(roomy(self.items.len())),
            bytes: Vec::with_capacity(roomy(self.bytes.len())),
            ..Self::default()
        }
    }
}

/// An actor, as whoever records sees it.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub(crate) id: ActorId,
    pub(crate) type_index: TypeIndex,
    pub(crate) view: View,
    pub(crate) row: Row<'a>,
    /// For a level actor that a client has not placed: the leaves that have a value.
    pub(crate) sent_leaves: Option<&'a BitSlice>,
}

#[derive(Debug)]
struct Captured {
    key: Key,
    /// As it was given, with all of its bits.
    view: View,
    is_partial: bool,
    identity: Identity,
}

#[derive(Debug)]
pub(crate) struct Capture {
    scope: Scope,
    leaves: Arc<ByType<Leaves>>,
    slots: Map<Key, usize>,
    actors: Slab<Captured>,
    pub(super) batch: Batch,
    pub(super) has_begun: bool,
    pub(super) clock: Clock,
    /// The last reading of the caller's clock.
    last_reading: Option<Duration>,
    /// Kept apart from the clock, which would lose a part of a microsecond in each tick.
    elapsed: Duration,
    when: Option<When>,
    scale: TimeScale,
}

impl Capture {
    pub(super) fn new(scope: Scope, leaves: Arc<ByType<Leaves>>) -> Self {
        Self {
            scope,
            leaves,
            slots: Map::default(),
            actors: Slab::new(),
            batch: Batch::default(),
            has_begun: false,
            clock: Clock::default(),
            last_reading: None,
            elapsed: Duration::ZERO,
            when: None,
            scale: TimeScale::default(),
        }
    }

    /// Starts on a world that has no actors yet: the first, or another after a load or a new session. The
    /// recording's time goes on from where it was. `reading` is as for [`advance`](Self::advance).
    pub(crate) fn begin_world(
        &mut self,
        viewer: Option<ClientId>,
        [reading, steady]: [Duration; 2],
        scale: TimeScale,
    ) {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first {
            // Ahead of any marker.
            self.batch.items.insert(0, Item::Begin(viewer));
        } else {
            // The new world's clock is not the old one's. This keeps the last state of the old within a seek's reach.
            self.elapsed += Duration::from_millis(1);
        }
        self.last_reading = None;
        self.scale = scale;
        self.advance([reading, steady], scale);
        self.slots.clear();
        self.actors.clear();
        self.batch.items.push(Item::Reset(Box::new(scale)));
    }

    /// Moves the recording's time on by as much as `reading` has. That may be of any clock.
    pub(crate) fn advance(&mut self, [reading, steady]: [Duration; 2], scale: TimeScale) {
        let before = self.last_reading.replace(reading).unwrap_or(reading);
        self.elapsed = self.elapsed.saturating_add(reading.saturating_sub(before));
        self.clock = Clock { at: micros(self.elapsed).max(self.clock.at), steady: micros(steady) };
        self.batch.items.push(Item::Clock(self.clock));
        if std::mem::replace(&mut self.scale, scale) != scale {
            self.batch.items.push(Item::Scale(Box::new(scale)));
        }
    }

    /// Says which tick the states and ends that follow are from. With no time, it is the present.
    #[inline]
    pub(crate) fn set_moment(&mut self, moment: Moment) {
        let millis = (moment.time.map_or(self.clock.steady, micros) + 500).min(MAX_TIME) / 1000;
        let when = When { tick: moment.tick.0, millis };
        if self.when.replace(when) != Some(when) {
            self.batch.items.push(Item::When(when));
        }
    }

    /// The view in which an actor was last captured, unless it has ended since.
    #[inline]
    pub(crate) fn view_of(&self, key: Key) -> Option<View> {
        Some(self.actors[*self.slots.get(&key)?].view)
    }

    pub(crate) fn keys(&self) -> impl ExactSizeIterator<Item = Key> {
        self.actors.iter().map(|(_, actor)| actor.key)
    }

    /// Captures an actor's state. `has_changed` is asked of each list, by its leaf and its position in the row.
    #[inline]
    pub(crate) fn state(
        &mut self,
        key: Key,
        seen: Seen<'_>,
        has_changed: impl Fn(usize, usize) -> bool,
    ) {
        let known = self.slots.get(&key).copied();
        let is_as_before = |slot: &usize| {
            let Captured { view, is_partial, identity, .. } = &self.actors[*slot];
            (*view, identity.type_index) == (seen.view, seen.type_index)
                && !is_partial
                && seen.sent_leaves.is_none()
        };
        let (slot, is_whole) = match known.filter(is_as_before) {
            Some(slot) => (slot, false),
            None => self.identify(key, known, seen),
        };

        let (leaves, held) = (&self.leaves[seen.type_index], &self.actors[slot].identity.held);
        let first_list = self.batch.lists.len();
        for &position in &leaves.lists {
            let numbered = &leaves.all[position];
            if let LeafKind::List(at, _) = numbered.kind
                && (is_whole || has_changed(numbered.leaf, at))
                && held.contains(position)
            {
                self.batch.list_weight += seen.row.lists[at].weight();
                self.batch.lists.push((position, seen.row.lists[at].clone()));
            }
        }
        self.batch.bytes.extend_from_slice(seen.row.bytes);
        self.batch.items.push(Item::State { slot, lists: self.batch.lists.len() - first_list });
    }

    /// Gives an actor's slot, and whether it has to be captured whole.
    fn identify(&mut self, key: Key, known: Option<usize>, seen: Seen<'_>) -> (usize, bool) {
        let Seen { id, type_index, view, sent_leaves, .. } = seen;
        let has = |leaf: usize| sent_leaves.is_none_or(|sent| sent[leaf]);
        let held = self.leaves[type_index].held(self.scope, view, has);
        let identity = Identity { id, type_index, view: view & KEPT_VIEW, held };
        let is_whole = known.is_none_or(|slot| self.actors[slot].identity != identity);
        if is_whole {
            self.batch.items.push(Item::Whole(Box::new(identity.clone())));
        }
        let captured = Captured { key, view, is_partial: sent_leaves.is_some(), identity };
        let slot = match known {
            Some(slot) => {
                self.actors[slot] = captured;
                slot
            }
            None => *self.slots.entry(key).or_insert(self.actors.insert(captured)),
        };
        (slot, is_whole)
    }

    /// Does nothing for an actor that is not in the recording.
    pub(crate) fn end(&mut self, key: Key, reason: DespawnReason) {
        if let Some(slot) = self.slots.remove(&key) {
            self.actors.remove(slot);
            self.batch.items.push(Item::End { slot, reason });
        }
    }

    /// Captures a `Call` message of the server's.
    pub(crate) fn call(&mut self, message: &[u8]) {
        if self.clock.at == 0 {
            // A playback starts with a seek, which runs none of the calls up to its time.
            self.clock = Clock { at: 1, steady: self.clock.steady + 1 };
            self.batch.items.push(Item::Clock(self.clock));
        }
        self.batch.bytes.extend_from_slice(message);
        self.batch.items.push(Item::Call { len: message.len() });
    }

    /// Notes that a level actor has been destroyed.
    pub(crate) fn removed(&mut self, id: ActorId, placing: Option<Placing>) {
        self.batch.items.push(Item::Removed(id, placing));
    }

    pub(crate) fn loaded(&mut self, level: Level, placing: Placing) {
        self.batch.items.push(Item::Loaded(Box::new(level), placing));
    }

    pub(crate) fn unloaded(&mut self, placing: Placing) {
        self.batch.items.push(Item::Unloaded(placing));
    }
}
