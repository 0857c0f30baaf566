//! Finding what changed.
//!
//! The *shadow* of an actor is its row as of the last tick, with a [`Stamp`] for each leaf that
//! says when the leaf last changed. Each tick compares the touched actors with their shadows.
//! Records are written from the shadow alone, never from the game's struct.

mod diff;
mod exact;
mod frequency;
mod history;
mod inspect;
mod log;
mod motion;
mod older;
mod record;
mod residuals;
mod retimer;
mod stamps;
mod table;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use exact::{Acked, FEW_CLIENTS, Receivers};
pub(crate) use record::{RecordRequest, RecordScratch};

use self::frequency::{Deferred, Pace};
use self::history::History;
use self::log::Logs;
use self::stamps::Stamps;
use self::table::{Stamp, Table};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, AnyRef, ByActor, ByType, Group, Tick};
use crate::prefetch::{AHEAD, prefetch, prefetch_slice};
use crate::row::Row;
use crate::schema::{ActorLayout, LeafKind};
use crate::versions::Dialect;
use crate::world::{Entry, World};

/// What is known of one actor's changes, without reading its shadow. It fills one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(crate) struct Status {
    pub(crate) last_change: Tick,
    pub(crate) previous_change: Tick,
    /// The ticks of earlier changes, as for [`Status::changes_after`].
    earlier_changes: u64,
    /// After this tick, no list has changed.
    pub(crate) last_list_change: Tick,
    /// The tick from which clients are told to keep its states, or zero if they are not.
    kept_since: Tick,
    pace: Pace,
    /// It has been found fit to send at least once.
    pub(crate) has_shadow: bool,
    /// False for a level actor that every client can be trusted to have as it is.
    is_awake: bool,
    /// Its value is past a limit, and the game has been told.
    pub(crate) is_failing: bool,
}

const _: () = assert!(size_of::<Status>() == 64);

impl Status {
    #[inline]
    fn note_change(&mut self, tick: Tick) {
        let gap = tick.since(self.last_change).min(64) as u32;
        self.earlier_changes = (self.earlier_changes | 1 << 63).unbounded_shr(gap);
        self.previous_change = self.last_change;
        self.last_change = tick;
    }

    /// A bit for each change after `tick`: the highest for the last change, the next for a change
    /// one tick before that, and so on. So changes more than 63 ticks before the last are left out.
    #[inline]
    pub(crate) fn changes_after(&self, tick: Tick) -> u64 {
        let span = self.last_change.0.saturating_sub(tick.0).min(64) as u32;
        (self.earlier_changes | 1 << 63) & !u64::MAX.unbounded_shr(span)
    }

    /// The last tick at which the actor is known to have been as it was at `tick`, if it has changed
    /// since.
    #[inline]
    pub(crate) fn last_tick_like(&self, tick: Tick) -> Tick {
        if self.last_change.since(tick) > 64 {
            return tick;
        }
        self.last_change - u64::from(64 - self.changes_after(tick).trailing_zeros())
    }

    /// The ticks of the changes after `tick`, oldest first.
    #[inline]
    pub(crate) fn change_ticks_after(&self, tick: Tick) -> impl Iterator<Item = Tick> {
        let mut changes = self.changes_after(tick);
        std::iter::from_fn(move || {
            let lowest = (changes != 0).then(|| changes.trailing_zeros())?;
            changes &= changes - 1;
            Some(self.last_change - u64::from(63 - lowest))
        })
    }

    /// Whether there is anything to send.
    #[inline]
    pub(crate) fn is_replicating(&self) -> bool {
        self.has_shadow && self.is_awake
    }

    /// Whether its frequency has put off a diff.
    pub(crate) fn is_deferred(&self) -> bool {
        self.pace.is_deferred
    }
}

/// An actor to come back to. The id tells whether the index still holds it by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Revisit {
    index: ActorIndex,
    id: ActorId,
}

impl Revisit {
    fn is_still_there(self, world: &World) -> bool {
        world.entry(self.index).id == self.id
    }
}

/// The shadows of all of a server's actors.
#[derive(Debug, Default)]
pub(crate) struct Shadows {
    tables: ByType<Table>,
    statuses: ByActor<Status>,
    history: History,
    logs: Logs,
    deferred: Deferred,
    stamps: Stamps,
    /// Interpolated actors that moved, and must be looked at again to see them stop.
    moving: Vec<Revisit>,
    changed: Vec<ActorIndex>,
    /// Too many actors move for all of them to get exact records.
    is_busy: bool,
    /// The older schemas that some client speaks.
    spoken: Vec<Arc<Dialect>>,
    /// Scratch: the leaves of one actor that differ.
    differing: Vec<usize>,
}

impl Shadows {
    pub(crate) fn new(world: &World) -> Self {
        let tables = world.protocol().types().iter().map(|actor| Table::new(&actor.layout));
        Self { tables: tables.collect(), ..Self::default() }
    }

    #[inline]
    pub(crate) fn status(&self, index: ActorIndex) -> &Status {
        &self.statuses[index]
    }

    /// The actors that changed this tick, in rising order.
    #[inline]
    pub(crate) fn changed(&self) -> &[ActorIndex] {
        &self.changed
    }

    /// The shadow of an actor that is replicating.
    #[inline]
    pub(crate) fn row(&self, layout: &ActorLayout, entry: Entry) -> Row<'_> {
        self.tables[entry.type_index].shadow(layout, entry.row)
    }

    /// The groups that the fields of a replicating actor are limited to, in view order.
    #[inline]
    pub(crate) fn field_groups<'a>(
        &'a self,
        layout: &'a ActorLayout,
        entry: Entry,
    ) -> impl Iterator<Item = Group> + 'a {
        layout.groups.iter().map(move |at| Group::new(self.row(layout, entry).get(*at, 8)))
    }

    /// Whether no actor is due to be diffed later.
    pub(crate) fn is_settled(&self) -> bool {
        self.deferred.is_empty() && self.moving.is_empty()
    }

    /// Diffs the touched actors that are due. `failed` hears of each that is newly past a limit.
    pub(crate) fn update(
        &mut self,
        world: &mut World,
        tick: Tick,
        mut failed: impl FnMut(AnyRef, Error),
    ) {
        self.statuses.resize(world.entries().len(), Status::default());
        self.changed.clear();
        if !world.protocol().dialects().all().is_empty() {
            self.spoken = world.spoken_dialects();
        }
        self.history.begin_tick(world.steady_time());
        self.stamps.begin_tick(world.steady_time());
        self.touch_due_actors(world);
        world.sort_touched();
        self.prefetch_first_diffs(world);
        for position in 0..world.journal().touched().len() {
            self.prefetch_diffs(world, position);
            let index = world.journal().touched()[position];
            let entry = world.begin_diff(index);
            let before = self.statuses[index];
            // The game's code runs before the shadow is written, so a panic leaves that as it was.
            let Some(result) = world.guard(index, || self.diff(world, index, entry, tick)) else {
                continue;
            };

            let status = &mut self.statuses[index];
            let has_changed = status.last_change == tick;
            status.is_failing = result.is_err();
            status.is_awake |= has_changed || entry.is_forced();
            let starts_replicating = status.is_replicating() && !before.is_replicating();
            match result {
                Ok(diff) if diff.changed_field_group || starts_replicating => {
                    world.note_rules_changed(index);
                }
                Err(error) if !before.is_failing => failed(world.any_ref(index), error),
                _ => {}
            }
            if has_changed {
                self.changed.push(index);
            }
        }
    }

    /// Adds this tick's changes to the histories of the actors that keep one.
    pub(crate) fn record_histories(&self, world: &mut World, tick: Tick) {
        let protocol = world.protocol().clone();
        for &index in &self.changed {
            let entry = world.entry(index);
            let row = self.row(&protocol.actor(entry.type_index).layout, entry);
            let have_lists_changed = self.statuses[index].last_list_change == tick;
            world.record_past(index, row, have_lists_changed, world.steady_time());
        }
    }

    /// When clients are to draw something that happens to an actor in this tick.
    pub(crate) fn time_of_event(&self, world: &World, index: ActorIndex) -> Duration {
        self.stamps.time_of_event(index, world.steady_time())
    }

    /// Touches the actors that need a diff though the game has not borrowed them.
    fn touch_due_actors(&mut self, world: &mut World) {
        while let Some(actor) = self.deferred.pop_due(world.steady_time()) {
            if actor.is_still_there(world) {
                self.statuses[actor.index].pace.is_deferred = false;
                world.touch(actor.index);
            }
        }
        for actor in self.moving.drain(..) {
            if actor.is_still_there(world) {
                world.touch(actor.index);
            }
        }
    }

    /// Drops the shadow of an actor that has stopped replicating.
    pub(crate) fn forget(&mut self, world: &World, index: ActorIndex) {
        self.stamps.forget(index);
        let status = std::mem::take(&mut self.statuses[index]);
        if !status.has_shadow {
            return;
        }
        let entry = world.entry(index);
        let layout = &world.type_of(index).layout;
        let table = &mut self.tables[entry.type_index];
        for (leaf, stamp) in layout.leaves.iter().zip(table.stamps_mut(layout, entry.row)) {
            if matches!(leaf.kind, LeafKind::List(..)) {
                self.logs.discard(stamp);
            }
        }
        table.clear(layout, entry.row);
    }

    /// An actor's shadow and its stamps, if its row has been used.
    #[inline(always)]
    fn stored(&self, world: &World, index: ActorIndex) -> Option<(Row<'_>, &[Stamp])> {
        let entry = world.entry(index);
        self.tables[entry.type_index].get(&world.type_of(index).layout, entry.row)
    }

    /// Prefetches what writing an actor's record will read.
    #[inline(always)]
    pub(crate) fn prefetch_record(&self, world: &World, index: ActorIndex) {
        prefetch(self.status(index));
        if let Some((row, stamps)) = self.stored(world, index) {
            prefetch_slice(row.bytes, 4);
            prefetch_slice(row.lists, 2);
            prefetch_slice(stamps, 16);
        }
    }

    /// Prefetches for the diffs that follow the one at `position` among the touched actors.
    ///
    /// An entry leads to a shadow, which leads to its lists. Each of the three loads runs
    /// [`AHEAD`] actors before the next needs its result, so none waits.
    #[inline]
    fn prefetch_diffs(&self, world: &World, position: usize) {
        let ahead = |stage: usize| world.journal().touched().get(position + stage * AHEAD).copied();
        if let Some(index) = ahead(3) {
            prefetch(&world.entries()[index]);
        }
        if let Some(index) = ahead(2) {
            self.prefetch_record(world, index);
        }
        if let Some(index) = ahead(1) {
            self.prefetch_lists(world, index);
        }
    }

    /// Does the same for the first actors, which follow no others. In a quiet tick they are all.
    fn prefetch_first_diffs(&self, world: &World) {
        let first = |stage: usize| world.journal().touched().iter().copied().take(stage * AHEAD);
        first(3).for_each(|index| prefetch(&world.entries()[index]));
        first(2).for_each(|index| self.prefetch_record(world, index));
        first(1).for_each(|index| self.prefetch_lists(world, index));
    }

    #[inline(always)]
    fn prefetch_lists(&self, world: &World, index: ActorIndex) {
        let Some((row, _)) = self.stored(world, index) else { return };
        for list in row.lists {
            prefetch_slice(&list.bytes, 1);
        }
    }
}
