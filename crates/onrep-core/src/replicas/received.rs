//! Each replica's state as the server last sent it.
//!
//! All memory that a server can make a client hold is counted here, against
//! `ClientConfig::max_world_bytes`.

use super::intact::IntactLists;
use super::kept::KeptStates;
use crate::ids::{ActorIndex, ByActor, ByType, RowIndex, Slot, Tick, TypeIndex};
use crate::prefetch::{prefetch, prefetch_slice};
use crate::row::{Changes, Row, RowMut, Rows};
use crate::schema::{ActorSchema, Limits};
use crate::wire::{Decoded, Fault};
use crate::world::{Entry, Protocol, World};

/// What a replica costs besides its fields: its entries in the tables and maps of the world.
const REPLICA_WEIGHT: usize = 256;
/// Each field is held in the received row and in the game's struct.
const COPIES: usize = 2;

/// What a replica costs besides the contents of its lists.
fn fixed_weight(actor: &ActorSchema) -> usize {
    REPLICA_WEIGHT + COPIES * actor.layout.size().weight()
}

/// What is known of a replica besides its row. It never spans two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Status {
    /// The tick of the state that its row holds.
    pub(super) tick: Tick,
    /// The newest slot that it was seen in. The feed has no slots.
    pub(super) slot: Option<Slot>,
    /// The bytes that it is charged for. Zero until it has a row.
    pub(super) weight: usize,
    pub(super) intact: IntactLists,
}

impl Status {
    /// False for a level actor that the game has placed and the server has not mentioned.
    #[inline]
    pub(super) fn has_row(self) -> bool {
        self.weight > 0
    }
}

pub(super) struct ReceivedRows {
    /// A replica has the same row index here as its struct has in the world.
    tables: ByType<Rows>,
    statuses: ByActor<Status>,
    /// Only as long as the last replica that has had any, so most clients of a busy world have none.
    kept: ByActor<Option<KeptStates>>,
    weight: usize,
    max_weight: usize,
}

impl ReceivedRows {
    pub(super) fn new(protocol: &Protocol, max_weight: usize) -> Self {
        Self {
            tables: vec![Rows::default(); protocol.types().len()].into(),
            statuses: ByActor::new(),
            kept: ByActor::new(),
            weight: 0,
            max_weight,
        }
    }

    #[inline]
    pub(super) fn status(&self, index: ActorIndex) -> Status {
        self.statuses.get(index).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn status_mut(&mut self, index: ActorIndex) -> &mut Status {
        if self.statuses.len() <= index.as_usize() {
            self.statuses.resize(index.as_usize() + 1, Status::default());
        }
        &mut self.statuses[index]
    }

    /// The row of a replica that [has one](Status::has_row).
    #[inline]
    pub(super) fn row(&self, entry: Entry, actor: &ActorSchema) -> Row<'_> {
        self.tables[entry.type_index].row(entry.row.as_usize(), actor.layout.size())
    }

    /// The place of a replica's row. If it has none yet, the caller has to fill all of it.
    #[inline(always)]
    pub(super) fn row_mut(&mut self, entry: Entry, actor: &ActorSchema) -> RowMut<'_> {
        self.tables[entry.type_index].ensure_row(entry.row.as_usize(), actor.layout.size())
    }

    /// The past states of a replica, if its last record asked for them to be kept.
    #[inline]
    pub(super) fn kept(&mut self, index: ActorIndex) -> Option<&mut KeptStates> {
        self.kept.get_mut(index)?.as_mut()
    }

    /// Keeps the state that a replica's row holds.
    pub(super) fn keep(
        &mut self,
        index: ActorIndex,
        entry: Entry,
        actor: &ActorSchema,
    ) -> Decoded<()> {
        let vectors = &actor.layout.vectors;
        if self.kept.len() <= index.as_usize() {
            self.kept.resize_with(index.as_usize() + 1, || None);
        }
        let kept = self.kept[index].get_or_insert_with(|| {
            let kept = KeptStates::new(vectors);
            self.weight += kept.weight();
            kept
        });
        let row = self.tables[entry.type_index].row(entry.row.as_usize(), actor.layout.size());
        let cells = vectors.components.iter().map(|component| component.cell.get(row));
        kept.insert(self.statuses[index].tick, cells);
        self.check_weight()
    }

    /// Frees the past states of a replica.
    #[inline]
    pub(super) fn drop_kept(&mut self, index: ActorIndex) {
        if let Some(kept) = self.kept.get_mut(index).and_then(Option::take) {
            self.weight -= kept.weight();
        }
    }

    /// Starts loading all that an update of a replica will read. The replica need not exist.
    #[inline(always)]
    pub(super) fn prefetch(
        &self,
        world: &World,
        index: ActorIndex,
        type_index: TypeIndex,
        row: RowIndex,
    ) {
        if let Some(entry) = world.entries().get(index) {
            prefetch(entry);
        }
        if let Some(status) = self.statuses.get(index) {
            prefetch(status);
        }
        world.prefetch_struct(type_index, row);
        let table = &self.tables[type_index];
        if row.as_usize() < table.len {
            let size = world.protocol().actor(type_index).layout.size();
            prefetch_slice(table.row(row.as_usize(), size).bytes, 2);
        }
    }

    /// Charges a replica for what its row holds, in place of what it held.
    pub(super) fn weigh(
        &mut self,
        index: ActorIndex,
        entry: Entry,
        actor: &ActorSchema,
        limits: &Limits,
    ) -> Decoded<()> {
        let lists: usize = self.row(entry, actor).lists.iter().map(Rows::weight).sum();
        self.set_weight(index, actor, lists, limits)
    }

    /// As [`weigh`](Self::weigh), for a row that was weighed before these changes, and at their cost.
    pub(super) fn reweigh(
        &mut self,
        index: ActorIndex,
        entry: Entry,
        actor: &ActorSchema,
        changes: &Changes,
        limits: &Limits,
    ) -> Decoded<()> {
        let lists = self.row(entry, actor).lists.iter().enumerate();
        let growth: isize = lists.map(|(position, list)| changes.growth(position, list)).sum();
        let before = (self.status(index).weight - fixed_weight(actor)) / COPIES;
        self.set_weight(index, actor, before.saturating_add_signed(growth), limits)
    }

    fn set_weight(
        &mut self,
        index: ActorIndex,
        actor: &ActorSchema,
        lists: usize,
        limits: &Limits,
    ) -> Decoded<()> {
        let weight = fixed_weight(actor) + COPIES * lists;
        let before = std::mem::replace(&mut self.status_mut(index).weight, weight);
        self.weight = self.weight - before + weight;
        // Each record is within the limit, but deltas to different lists add up. Fields that this
        // client does not see hold their defaults, which the server did not count.
        if lists.checked_sub(limits.actor_bytes).is_some_and(|over| over > actor.default.weight()) {
            return Err(Fault::Limit(Limits::ACTOR_BYTES));
        }
        self.check_weight()
    }

    /// Counts memory that belongs to no replica.
    pub(super) fn charge(&mut self, bytes: usize) -> Decoded<()> {
        self.weight += bytes;
        self.check_weight()
    }

    /// Takes back such a charge.
    pub(super) fn refund(&mut self, bytes: usize) {
        self.weight -= bytes;
    }

    fn check_weight(&self) -> Decoded<()> {
        self.check_weight_with(0)
    }

    /// Checks the limit with bytes that are held, and counted, elsewhere.
    pub(super) fn check_weight_with(&self, elsewhere: usize) -> Decoded<()> {
        if self.weight + elsewhere > self.max_weight {
            return Err(Fault::Limit("ClientConfig::max_world_bytes"));
        }
        Ok(())
    }

    /// Forgets a replica, and frees the memory of its lists.
    pub(super) fn remove(&mut self, index: ActorIndex, entry: Entry, actor: &ActorSchema) {
        self.drop_kept(index);
        let status = std::mem::take(self.status_mut(index));
        if status.has_row() {
            self.weight -= status.weight;
            self.row_mut(entry, actor).lists.fill_with(Rows::default);
        }
    }

    /// Starts the count afresh at the end of a session, once every replica is removed.
    pub(super) fn forget_charges(&mut self) {
        self.weight = 0;
    }
}
