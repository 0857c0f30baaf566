//! Finding what changed.
//!
//! The shadow of an actor is its row as of one tick, with the tick at which each leaf last
//! changed. Records are written from the shadow alone, never from the game's struct.

mod diff;
mod history;
mod inspect;
mod log;
mod record;
mod standing;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

pub(crate) use record::RecordScratch;

use self::history::History;
use self::log::Logs;
use crate::error::Error;
use crate::ids::{ActorId, AnyRef, Group};
use crate::prefetch::{AHEAD, prefetch, prefetch_slice};
use crate::row::{Row, Rows};
use crate::schema::ActorLayout;
use crate::world::{Entry, World};

/// A tick this much early for an actor's frequency is on time.
const EARLY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, Default)]
struct Stamp {
    /// Zero for a level actor's leaf that is as it was placed.
    tick: u64,
    /// A number's place in the history, or a list's log. Zero is none.
    link: u64,
}

/// The shadows of one actor type, by row.
#[derive(Debug, Default)]
struct Table {
    rows: Rows,
    stamps: Vec<Stamp>,
    /// The rows at spawn, for `initial_or_owner`.
    initial: Rows,
    /// The row being compared.
    fresh: Rows,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Status {
    /// The tick of the last change, and of the one before.
    pub(crate) last: u64,
    pub(crate) previous: u64,
    /// Since this tick, only numbers have changed.
    pub(crate) numbers_since: u64,
    /// When its frequency next allows a diff.
    due: Duration,
    waiting: bool,
    /// It has a frequency. Kept here so that most diffs need not read its rules.
    paced: bool,
    shadowed: bool,
    /// False for a level actor that every client can be trusted to have as it is.
    awake: bool,
    /// Its value is past a limit, and the game has been told.
    pub(crate) failing: bool,
}

impl Status {
    /// Whether there is anything to send.
    #[inline]
    pub(crate) fn is_replicating(&self) -> bool {
        self.shadowed && self.awake
    }
}

#[derive(Debug, Default)]
pub(crate) struct Shadows {
    tables: Vec<Table>,
    /// By actor index.
    statuses: Vec<Status>,
    history: History,
    logs: Logs,
    /// Actors whose diff their frequency has put off.
    waiting: BinaryHeap<Reverse<(Duration, u32, ActorId)>>,
    /// Interpolated actors that moved, and must be looked at again to see them stop.
    moving: Vec<(u32, ActorId)>,
    /// The actors that changed this tick, in rising order.
    pub(crate) changed: Vec<u32>,
    /// Scratch: the leaves of one actor that differ.
    differing: Vec<usize>,
}

impl Shadows {
    pub(crate) fn new(world: &World) -> Self {
        let table =
            |layout: &ActorLayout| Table { fresh: Rows::single(layout.size()), ..Table::default() };
        let tables = world.protocol.types().iter().map(|actor| table(&actor.layout)).collect();
        Self { tables, ..Self::default() }
    }

    #[inline]
    pub(crate) fn status(&self, index: u32) -> &Status {
        &self.statuses[index as usize]
    }

    /// The shadow of an actor that is replicating.
    #[inline]
    pub(crate) fn row(&self, layout: &ActorLayout, entry: Entry) -> Row<'_> {
        self.tables[usize::from(entry.kind)].rows.row(entry.row as usize, layout.size())
    }

    /// The groups that the fields of a replicating actor are limited to, in view order.
    pub(crate) fn field_groups<'a>(
        &'a self,
        layout: &'a ActorLayout,
        entry: Entry,
    ) -> impl Iterator<Item = Group> + 'a {
        layout.groups.iter().map(move |at| Group::new(self.row(layout, entry).get(*at, 8)))
    }

    /// Diffs the touched actors that are due. `failed` hears of each that is newly past a limit.
    pub(crate) fn update(
        &mut self,
        world: &mut World,
        tick: u64,
        mut failed: impl FnMut(AnyRef, Error),
    ) {
        self.statuses.resize(world.entries.len(), Status::default());
        self.changed.clear();
        self.wake_due(world);
        world.journal.touched.sort_unstable();
        let protocol = world.protocol.clone();
        for at in 0..world.journal.touched.len() {
            self.prefetch(world, at);
            let index = world.journal.touched[at];
            let entry = world.entry(index);
            world.entries[index as usize].flags &= !(Entry::TOUCHED | Entry::FORCED);
            let was = *self.status(index);
            let result = self.diff(&protocol, world, index, entry, tick);
            let status = &mut self.statuses[index as usize];
            status.failing = result.is_err();
            status.awake |= entry.is(Entry::FORCED) || status.last == tick;
            match result {
                Ok(regrouped) if regrouped || was.is_replicating() != status.is_replicating() => {
                    world.mark_ruled(index);
                }
                Err(error) if !was.failing => failed(world.any_ref(index), error),
                _ => {}
            }
            if status.last == tick {
                self.changed.push(index);
            }
        }
    }

    /// An actor's shadow and its stamps, once it has them.
    #[inline(always)]
    fn shadow(&self, world: &World, index: u32) -> Option<(Row<'_>, &[Stamp])> {
        let entry = world.entry(index);
        let (table, row) = (&self.tables[usize::from(entry.kind)], entry.row as usize);
        let layout = &world.protocol.actor(entry.kind).layout;
        let stamps =
            table.stamps.get(row * layout.leaves.len()..(row + 1) * layout.leaves.len())?;
        (row < table.rows.len).then(|| (table.rows.row(row, layout.size()), stamps))
    }

    /// Asks for what writing an actor's record will read.
    #[inline(always)]
    pub(crate) fn prefetch_record(&self, world: &World, index: u32) {
        prefetch(self.status(index));
        if let Some((row, stamps)) = self.shadow(world, index) {
            prefetch_slice(row.bytes, 2);
            prefetch_slice(row.lists, 2);
            prefetch_slice(stamps, 3);
        }
    }

    /// Asks for what the diffs of the next few touched actors will read, a step of each at a time.
    #[inline]
    fn prefetch(&self, world: &World, at: usize) {
        let ahead = |stage: usize| world.journal.touched.get(at + stage * AHEAD).copied();
        if let Some(index) = ahead(3) {
            prefetch(&world.entries[index as usize]);
        }
        ahead(2).inspect(|index| self.prefetch_record(world, *index));
        if let Some((row, _)) = ahead(1).and_then(|index| self.shadow(world, index)) {
            row.lists.iter().for_each(|list| prefetch_slice(&list.bytes, 1));
        }
    }

    fn wake_due(&mut self, world: &mut World) {
        while let Some(&Reverse((due, index, id))) = self.waiting.peek()
            && due <= world.time + EARLY
        {
            self.waiting.pop();
            if world.entry(index).id == id {
                self.statuses[index as usize].waiting = false;
                world.touch(index);
            }
        }
        for (index, id) in self.moving.drain(..) {
            if world.entry(index).id == id {
                world.touch(index);
            }
        }
    }

    /// Whether no actor is due to be diffed later.
    pub(crate) fn is_settled(&self) -> bool {
        self.waiting.is_empty() && self.moving.is_empty()
    }

    /// Whether an actor may have changes that its frequency will not let through at `time`.
    pub(crate) fn may_hold_back(&self, index: u32, touched: bool, time: Duration) -> bool {
        let status = self.statuses.get(index as usize);
        status.is_some_and(|status| (status.waiting || touched) && status.due > time + EARLY)
    }

    /// Puts off an actor's diff until it is due.
    fn defer(&mut self, index: u32, id: ActorId) {
        let status = &mut self.statuses[index as usize];
        if !std::mem::replace(&mut status.waiting, true) {
            self.waiting.push(Reverse((status.due, index, id)));
        }
    }

    /// Drops the shadow of an actor that has stopped replicating.
    pub(crate) fn forget(&mut self, world: &World, index: u32) {
        let (entry, status) =
            (world.entry(index), std::mem::take(&mut self.statuses[index as usize]));
        if !status.shadowed {
            return;
        }
        let layout = &world.protocol.actor(entry.kind).layout;
        let (table, row) = (&mut self.tables[usize::from(entry.kind)], entry.row as usize);
        let stamps = &mut table.stamps[row * layout.leaves.len()..];
        for (leaf, stamp) in layout.leaves.iter().zip(stamps) {
            if matches!(leaf.kind, crate::schema::LeafKind::List(..)) {
                self.logs.discard(stamp);
            }
        }
        for rows in [&mut table.rows, &mut table.initial].into_iter().filter(|rows| row < rows.len)
        {
            let row = rows.row_mut(row, layout.size());
            row.bytes.fill(0);
            row.lists.fill_with(Rows::default);
        }
    }
}
