//! Turning batches into chunks.
//!
//! The encoder has its own copy of the recorded world. So it finds the changes and writes the keyframes by
//! itself, and on its own thread neither costs the game anything.

mod entries;

use std::sync::Arc;
use std::time::Duration;

use self::entries::Entries;
use super::bytes::{Mask, Writer};
use super::capture::{Batch, Identity, Item};
use super::chunk::{self, HEADER_BYTES, Kind, Micros};
use super::leaves::Leaves;
use super::state::{Actor, Clock, State, When, code};
use crate::ids::{ByType, ClientId};
use crate::row::{Row, Rows};
use crate::schema::LeafKind;
use crate::versions::export_for_replay;
use crate::wire::messages::{CallHeader, CallTime, read_arguments};
use crate::world::Protocol;

/// A chunk ends after this long or at this size. A crash loses what has not filled one.
pub(super) const CHUNK_TIME: Micros = 200_000;
pub(super) const CHUNK_BYTES: usize = 1 << 20;
/// A seek reads a keyframe and the entries after it. Another is written once that is this many times what the
/// world's state alone would take, so a seek costs a few joins wherever it goes, and a still world has none.
const SEEK_RATIO: usize = 3;
const MIN_SEEK_BYTES: usize = 4096;
/// About what an actor takes in a keyframe, besides its values.
const ACTOR_BYTES: usize = 8;
/// The same for a level, or a destroyed level actor.
const LEVEL_ENTRY_BYTES: usize = 12;
/// Moving this many bytes of a list costs about what reading one byte of entries does.
const MOVED_PER_BYTE: usize = 64;
/// With nothing else to say, a clock entry is written only if the server's clock has drifted by more.
const MAX_DRIFT: Micros = 2000;

/// Chunks that are ready to be stored.
#[derive(Debug, Default)]
pub(super) struct Output {
    pub(super) bytes: Vec<u8>,
    /// Where each keyframe starts among those, and its time.
    pub(super) keyframes: Vec<(usize, Micros)>,
}

pub(super) struct Encoder {
    protocol: Protocol,
    leaves: Arc<ByType<Leaves>>,
    viewer: Option<ClientId>,
    state: State,
    /// These two are written only when an entry needs them.
    clock: Clock,
    when: When,
    entries: Entries,
    chunk_start: Micros,
    /// About the size of a keyframe of the state, and what a seek to the present has to read.
    state_bytes: usize,
    seek_bytes: usize,
    pub(super) output: Output,
    /// Scratch.
    arguments: Rows,
}

/// Numbers are mostly shorter than their cells.
fn keyframe_bytes(actor: &Actor) -> usize {
    ACTOR_BYTES + (actor.row.bytes.len() + actor.weight) / 2
}

impl Encoder {
    pub(super) fn new(protocol: &Protocol, leaves: Arc<ByType<Leaves>>) -> Self {
        Self {
            protocol: protocol.clone(),
            leaves,
            viewer: None,
            state: State::default(),
            clock: Clock::default(),
            when: When::default(),
            entries: Entries::default(),
            chunk_start: 0,
            state_bytes: 0,
            seek_bytes: 0,
            output: Output::default(),
            arguments: Rows::default(),
        }
    }

    pub(super) fn now(&self) -> Micros {
        self.clock.at
    }

    /// The first bytes of a replay that plays from `start`.
    pub(super) fn opening(&self, start: Micros) -> Vec<u8> {
        let mut head = Writer::default();
        head.optional(self.viewer.map(ClientId::get));
        head.0.extend(export_for_replay(self.protocol.schema()));
        let mut bytes = chunk::preamble();
        chunk::write(&mut bytes, Kind::Head, [start; 2], &head.0);
        bytes
    }

    /// The last bytes of a replay. Call [`end_chunk`](Self::end_chunk) first.
    pub(super) fn closing(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        chunk::write(&mut bytes, Kind::End, [self.now(); 2], &[]);
        bytes
    }

    pub(super) fn encode(&mut self, batch: Batch) {
        let Batch { items, bytes, mut lists, .. } = batch;
        let (mut bytes, mut lists) = (&bytes[..], &mut lists[..]);
        let mut whole = None;
        for item in items {
            match item {
                Item::Begin(viewer) => self.viewer = viewer,
                Item::Clock(clock) => self.set_clock(clock),
                Item::When(when) => self.when = when,
                Item::Whole(identity) => whole = Some(*identity),
                Item::State { slot, lists: count } => {
                    let lists = lists.split_off_mut(..count).unwrap_or_default();
                    match whole.take() {
                        Some(identity) => self.whole(slot, identity, &mut bytes, lists),
                        None => self.changes(slot, &mut bytes, lists),
                    }
                }
                Item::Call { len } => self.call(bytes.split_off(..len).unwrap_or_default()),
                Item::Marker(name) => {
                    let at = self.now();
                    chunk::write(&mut self.output.bytes, Kind::Marker, [at; 2], name.as_bytes());
                }
                other => self.event(other),
            }
            if self.entries.out.0.len() >= CHUNK_BYTES {
                self.end_chunk();
            }
        }
        if self.now() >= self.chunk_start + CHUNK_TIME {
            self.end_chunk();
        }
    }

    /// A keyframe goes between two ticks, and only where time has passed, so that a seek can stop at it.
    fn set_clock(&mut self, clock: Clock) {
        if clock.at > self.now() && self.is_keyframe_due() {
            self.end_chunk();
            self.write_keyframe();
        }
        self.clock = clock;
        if self.state.clock.steady_at(clock.at).abs_diff(clock.steady) > MAX_DRIFT {
            self.date();
        }
    }

    fn is_keyframe_due(&self) -> bool {
        let State { removed, levels, .. } = &self.state;
        let keyframe = self.state_bytes + (removed.len() + levels.len()) * LEVEL_ENTRY_BYTES;
        self.seek_bytes + self.entries.out.0.len() > SEEK_RATIO * keyframe + MIN_SEEK_BYTES
    }

    /// Writes the time of the next entry, unless the last has it.
    #[inline]
    fn date(&mut self) {
        if self.state.clock != self.clock {
            self.entries.clock(std::mem::replace(&mut self.state.clock, self.clock), self.clock);
        }
        if self.state.when != self.when {
            self.entries.when(std::mem::replace(&mut self.state.when, self.when), self.when);
            self.state.arrival = self.clock;
        }
    }

    fn whole(
        &mut self,
        slot: usize,
        identity: Identity,
        bytes: &mut &[u8],
        lists: &mut [(usize, Rows)],
    ) {
        let Identity { id, type_index, view, held } = identity;
        let mut row = Rows::single(self.protocol.actor(type_index).layout.size());
        let own = bytes.split_off(..row.bytes.len()).unwrap_or_default();
        row.bytes.copy_from_slice(own);
        let mut actor = Actor { id, type_index, view, held, row, when: self.when, weight: 0 };
        take_lists(&self.leaves[type_index], &mut actor, lists);

        self.date();
        self.entries.whole((self.protocol.schema(), &self.leaves[type_index]), slot, &actor);
        self.state_bytes += keyframe_bytes(&actor);
        self.state_bytes -= self.state.put(slot, actor).as_ref().map_or(0, keyframe_bytes);
    }

    fn changes(&mut self, slot: usize, bytes: &mut &[u8], lists: &mut [(usize, Rows)]) {
        const KNOWN: &str = "a capture gives an actor whole before its changes";
        let actor = self.state.actors[slot].as_ref().expect(KNOWN);
        let bytes = bytes.split_off(..actor.row.bytes.len()).unwrap_or_default();
        let (old, new) = (actor.row.all(), Row { bytes, lists: &[] });
        let leaves = &self.leaves[actor.type_index].all;
        let differs = |position: &usize| match leaves[*position].kind {
            LeafKind::Cell(cell) => cell.get_unpredictable(old) != cell.get_unpredictable(new),
            LeafKind::List(at, _) => {
                let found = lists.binary_search_by_key(position, |(position, _)| *position);
                found.is_ok_and(|found| lists[found].1 != old.lists[at])
            }
        };
        let changed: Mask = actor.held.iter().filter(differs).collect();
        if changed.is_empty() {
            return;
        }

        self.date();
        let actor = self.state.actors[slot].as_mut().expect(KNOWN);
        let leaves = &self.leaves[actor.type_index];
        self.entries.changes(
            (self.protocol.schema(), leaves),
            (slot, actor),
            &changed,
            (bytes, lists),
        );
        actor.row.bytes.copy_from_slice(bytes);
        actor.when = self.when;
        if !lists.is_empty() {
            self.state_bytes -= keyframe_bytes(actor);
            self.seek_bytes += take_lists(leaves, actor, lists) / MOVED_PER_BYTE;
            self.state_bytes += keyframe_bytes(actor);
        }
    }

    /// A client captures a call before it has checked it. One that does not decode ends its session.
    fn call(&mut self, message: &[u8]) {
        let protocol = self.protocol.clone();
        let schema = protocol.schema();
        let Ok((header, mut reader)) = CallHeader::read(schema, message) else { return };
        let node = schema.layout(header.declared(schema).arguments);
        if read_arguments(schema, node, &mut reader, &mut self.arguments).is_ok() {
            let time = || CallTime::read(message, Duration::from_micros(self.clock.steady));
            let millis = CallTime::is_carried(schema, header.type_index, true)
                .then(|| time().as_millis() as u64);
            self.date();
            self.entries.call(schema, header, millis, self.arguments.all());
        }
    }

    /// Writes an item that has no values.
    fn event(&mut self, item: Item) {
        self.date();
        let Self { entries, state, .. } = self;
        match item {
            Item::End { slot, reason } => {
                entries.end(slot, reason);
                self.state_bytes -= state.actors[slot].take().as_ref().map_or(0, keyframe_bytes);
            }
            Item::Removed(id, placing) => {
                entries.removed(id, placing);
                state.removed.insert(id, placing);
            }
            Item::Loaded(level, placing) => {
                entries.loaded(*level, placing);
                state.levels.insert(placing, *level);
            }
            Item::Unloaded(placing) => {
                entries.unloaded(placing);
                state.unload(placing);
            }
            Item::Scale(scale) => {
                entries.scale(code::SCALE, *scale);
                state.scale = *scale;
            }
            Item::Reset(scale) => {
                entries.scale(code::RESET, *scale);
                state.reset(*scale);
                self.state_bytes = 0;
            }
            _ => {}
        }
    }

    /// Moves the entries so far to the output.
    pub(super) fn end_chunk(&mut self) {
        let (payload, now) = (&self.entries.out.0, self.now());
        if !payload.is_empty() || now > self.chunk_start {
            chunk::write(&mut self.output.bytes, Kind::Entries, [self.chunk_start, now], payload);
            self.seek_bytes += HEADER_BYTES + payload.len();
        }
        self.entries.clear();
        self.chunk_start = now;
    }

    fn write_keyframe(&mut self) {
        let (times, first) = ([self.now(); 2], self.output.bytes.len());
        let Self { entries, state, output, .. } = self;
        output.keyframes.push((first, times[0]));
        let mut split_if_full = |entries: &mut Entries| {
            if entries.out.0.len() >= CHUNK_BYTES {
                chunk::write(&mut output.bytes, Kind::KeyframePart, times, &entries.out.0);
                entries.clear();
            }
        };
        entries.clock(Clock::default(), state.arrival);
        entries.scale(code::SCALE, state.scale);
        for (placing, level) in &state.levels {
            entries.loaded(*level, *placing);
            split_if_full(entries);
        }
        let mut when = When::default();
        for (slot, actor) in state.actors.iter().enumerate() {
            let Some(actor) = actor else { continue };
            if actor.when != when {
                entries.when(std::mem::replace(&mut when, actor.when), actor.when);
            }
            entries.whole((self.protocol.schema(), &self.leaves[actor.type_index]), slot, actor);
            split_if_full(entries);
        }
        for (id, placing) in &state.removed {
            entries.removed(*id, *placing);
            split_if_full(entries);
        }
        entries.when(when, state.when);
        entries.clock(state.arrival, state.clock);
        chunk::write(&mut output.bytes, Kind::Keyframe, times, &entries.out.0);
        entries.clear();
        // The estimate is what counts from here, or one that is too low would ask for another at once.
        self.seek_bytes = self.state_bytes;
    }
}

/// Moves lists into an actor's row, and gives their weight.
fn take_lists(leaves: &Leaves, actor: &mut Actor, lists: &mut [(usize, Rows)]) -> usize {
    let mut moved = 0;
    for (position, list) in lists {
        if let LeafKind::List(at, _) = leaves.all[*position].kind {
            moved += list.weight();
            actor.weight -=
                std::mem::replace(&mut actor.row.lists[at], std::mem::take(list)).weight();
        }
    }
    actor.weight += moved;
    moved
}
