//! The replicas in a client's world, whether they come from a connection, the feed or a replay.
//!
//! Each replica exists twice: as the *received row*, which only the server's records write, and as
//! the game's struct, which the game, interpolation and prediction write too. A record is applied
//! whole to the received row, then copied to the struct where it changed, and only then do
//! notifications run. So a delta never builds on a local edit, and a notification never sees half
//! an update.
//!
//! | file | job |
//! | --- | --- |
//! | `slots.rs` | Decides which replica a record is for, and whether it is still news. |
//! | `decode.rs` | Reads a record into a row, and notes what changed. |
//! | `received.rs` | Holds the received rows, within the limit on memory. |
//! | `update.rs` | Spawns or updates a replica, by way of the two above. |
//! | `intact.rs` | Knows which of the game's collections can be edited in place. |
//! | `kept.rs` | Holds the past states that exact records start from. |
//! | `notify.rs`, `references.rs` | Run notifications, and again when a reference resolves. |
//! | `level.rs` | Joins the level that the game places with what the server says of it. |
//! | `loading.rs` | Follows the server as it loads and unloads named levels. |
//! | `interpolation/` | Draws simulated proxies between received states. |
//! | `drawing.rs` | Joins that with prediction and attachment, at the end of a frame. |
//! | `in_step.rs`, `effects.rs` | Hold back what happens to a replica with `with_motion`. |
//! | `switches.rs` | Makes up the states around a change of parent, if they were missed. |
//! | `ends.rs` | Ends a replica, at once or in step with its motion. |
//! | `recording.rs` | Gives each state that is received to the client's recordings. |
//! | `replacing.rs` | Puts the server's actor in the place of a predicted spawn. |

mod config;
mod decode;
mod drawing;
mod effects;
mod ends;
mod event;
mod in_step;
mod intact;
mod interpolation;
mod kept;
mod level;
mod loading;
mod notify;
mod received;
mod recording;
mod references;
mod replacing;
pub(crate) mod slots;
mod switches;
mod update;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use bitvec::vec::BitVec;
pub use config::ClientConfig;
pub(crate) use decode::{Body, Leaves};
pub(crate) use event::Applied;
pub use event::{ClientEvent, Start};
pub(crate) use in_step::Due;

use self::decode::RowDecoder;
use self::effects::Effects;
use self::interpolation::Interpolation;
use self::received::ReceivedRows;
use self::references::{Reference, References};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, Level};
use crate::link::Connection;
use crate::prediction::client::Prediction;
use crate::prediction::misprediction::Misprediction;
use crate::recording::Recorder;
use crate::row::Row;
use crate::wire::bits::BitWriter;
use crate::wire::messages::DespawnReason;
use crate::wire::{Decoded, Fault};
use crate::world::{Protocol, World};
use crate::writes::client::Writes;

const INVALID_VALUE: Fault = Fault::Value("a field");

/// All that a client keeps about its replicas, besides the game's structs in the [`World`].
pub(crate) struct Replicas {
    received: ReceivedRows,
    decoder: RowDecoder,
    /// For each level actor that the game has not placed, the leaves that the server has sent.
    /// The others take their placed values once there are any.
    sent_leaves: Map<ActorId, BitVec>,
    /// The second of two events that one record has given.
    second_event: Option<Box<ClientEvent>>,
    /// The levels whose `LevelSynced` waits, each with the replicas that have to appear first.
    synced: BTreeMap<Level, Vec<ActorId>>,
    references: References,
    pub(crate) interpolation: Interpolation,
    pub(crate) prediction: Prediction,
    pub(crate) writes: Writes,
    effects: Effects,
    pub(crate) recorders: Vec<Recorder>,
    /// The replicas that can attach and are not at rest, and whether any is easing from a parent.
    may_change_parent: BTreeSet<ActorIndex>,
    is_slipping: bool,
    /// The client's own clock.
    pub(crate) now: Duration,
    /// About the bytes that decoding and copying have passed over in this frame. A few bytes from
    /// the server can cost a great deal of both, so the client ends a frame's work by this.
    pub(crate) work: usize,
}

impl Replicas {
    pub(crate) fn new(protocol: &Protocol, config: &ClientConfig) -> Self {
        Self {
            received: ReceivedRows::new(protocol, config.max_world_bytes),
            decoder: RowDecoder::default(),
            sent_leaves: Map::default(),
            second_event: None,
            synced: BTreeMap::new(),
            references: References::default(),
            interpolation: Interpolation::new(config.max_extrapolation),
            prediction: Prediction::new(config.correction_time, config.report_corrections),
            writes: Writes::default(),
            effects: Effects::default(),
            recorders: Vec::new(),
            may_change_parent: BTreeSet::new(),
            is_slipping: false,
            now: Duration::ZERO,
            work: 0,
        }
    }

    #[inline]
    fn add_work(&mut self, work: usize) {
        self.work = self.work.saturating_add(work);
    }

    /// A replica's received row. For a level actor that has had no record, that is the placed row.
    pub(crate) fn received<'a>(&'a self, world: &'a World, index: ActorIndex) -> Option<Row<'a>> {
        let entry = world.entry(index);
        if self.received.status(index).has_row() {
            Some(self.received.row(entry, world.type_of(index)))
        } else {
            world.placed().placed_row(entry.id)
        }
    }

    /// Does one thing that the game or an earlier update left to do. `None` if there is nothing.
    ///
    /// Call it until then before each record, so that the record finds the level placed.
    #[inline]
    pub(crate) fn follow_up(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
    ) -> Decoded<Option<Applied>> {
        if let Some(event) = self.second_event.take() {
            return Ok(Some(Applied::Event(*event)));
        }
        if let Some(work) = world.placed_mut().take_work() {
            return Ok(Some(self.follow_game(protocol, world, work)?));
        }
        if let Some(Reference { holder, target }) = self.references.next_resolved() {
            return Ok(Some(self.notify_resolved(protocol, world, holder, &[target])));
        }
        if let Some(lost) = self.prediction.next_lost_input() {
            return Ok(Some(Applied::Event(ClientEvent::Rejected(lost))));
        }
        if let Some(Misprediction { actor, fields }) = self.prediction.take_misprediction() {
            return Ok(Some(Applied::Event(ClientEvent::Corrected { actor, fields })));
        }
        Ok(None)
    }

    /// Does one thing that was put off until all that has arrived is applied. `None` if there is
    /// nothing.
    pub(crate) fn finish_frame(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
    ) -> Option<Applied> {
        if let Some((holder, targets)) = self.references.next_gathered() {
            return Some(self.notify_resolved(protocol, world, holder, &targets));
        }
        if !self.synced.is_empty()
            && let Some(event) = self.next_synced(world)
        {
            return Some(Applied::Event(event));
        }
        let reconcile = self.prediction.next_to_reconcile().map(ClientEvent::Reconcile);
        reconcile.or_else(|| self.next_refused(world)).map(Applied::Event)
    }

    /// The tick of the state that a replica's received row holds.
    pub(crate) fn received_tick(&self, index: ActorIndex) -> Option<u64> {
        let status = self.received.status(index);
        status.has_row().then_some(status.tick.0)
    }

    /// Sends the game's writes to `from_owner` fields.
    pub(crate) fn send_writes(
        &mut self,
        world: &mut World,
        link: &mut dyn Connection,
        out: &mut BitWriter,
        events: &mut VecDeque<ClientEvent>,
    ) {
        let refused = |rejection| events.push_back(ClientEvent::Rejected(rejection));
        self.writes.send(world, (link, out), self.now, refused);
    }

    /// Takes a replica out of the world, and forgets all about it.
    pub(crate) fn remove(
        &mut self,
        world: &mut World,
        index: ActorIndex,
        reason: DespawnReason,
    ) -> Applied {
        let entry = world.entry(index);
        let actor = world.any_ref(index);
        // The game needs no word of what it has unloaded itself.
        let mut is_known = !world.levels().is_unloaded(index);
        if world.schema().has_action_types() {
            if world.attached_to(entry.id).next().is_some() {
                self.redraw(world, index);
                world.strand_children(entry.id);
                self.note_children_moved(world, entry.id);
            }
            self.may_change_parent.remove(&index);
            self.writes.forget(entry.id);
            self.effects.discard(index);
            is_known &= self.effects.concealed.remove(&entry.id).is_none();
        }
        // First, so that the game is given the newest state and not the one that was being drawn.
        self.interpolation.stop(world, index);
        self.prediction.forget(entry.id, self.now);
        self.references.unwatch(entry.id);
        self.sent_leaves.remove(&entry.id);
        self.received.remove(index, entry, world.type_of(index));
        match world.remove_replica(index).filter(|_| is_known) {
            Some(state) => Applied::Event(ClientEvent::Despawned { actor, state, reason }),
            None => Applied::Nothing,
        }
    }

    /// Ends a session: removes every replica, those of the level too. Local actors stay.
    pub(crate) fn remove_all(&mut self, world: &mut World, events: &mut VecDeque<ClientEvent>) {
        events.extend(self.second_event.take().map(|event| *event));
        for index in world.entries().keys() {
            let entry = world.entry(index);
            let is_there =
                self.index_of(world, entry.id).is_some() || world.levels().is_unloaded(index);
            if !is_there || entry.is_local() {
                continue;
            }
            self.remove_into(world, index, DespawnReason::Disconnected, events);
        }
        self.effects = Effects::default();
        self.prediction.end_session();
        while let Some(refused) = self.next_refused(world) {
            events.push_back(refused);
        }
        while let Some(lost) = self.prediction.next_lost_input() {
            events.push_back(ClientEvent::Rejected(lost));
        }
        self.unload_all_levels(world, events);
        self.received.forget_charges();
        self.interpolation.restart();
        world.set_drawn_at(None);
    }
}
