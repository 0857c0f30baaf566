//! Those who want to hear of each write to an actor, besides the next tick: a reply, which follows
//! what its call changed, the game's own [changes](super::World::drain_changes), and an engine's plug-in.
//!
//! While there are none, a write pays one test.

use bitflags::bitflags;

use super::World;
use crate::collections::Set;
use crate::ids::{ActorId, ActorIndex, ByActor};

bitflags! {
    /// What has happened at one actor index.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Marks: u8 {
        /// Its fields, its rules or whether it is there may have changed.
        const WRITTEN = 1;
        /// Its interpolated fields were set to where it is drawn.
        const DRAWN = 1 << 1;
        /// Its place in the world was eased across a change of parent.
        const EASED = 1 << 2;
        /// Any actor that is there now is a new one, even if it has the same id.
        const FREED = 1 << 3;
    }
}

/// The indexes that have marks.
#[derive(Debug, Default)]
pub(super) struct Marked {
    marks: ByActor<Marks>,
    listed: Vec<ActorIndex>,
}

impl Marked {
    pub(super) fn add(&mut self, index: ActorIndex, marks: Marks) {
        if self.marks.next_key() <= index {
            self.marks.resize(index.as_usize() + 1, Marks::empty());
        }
        if self.marks[index].is_empty() {
            self.listed.push(index);
        }
        self.marks[index] |= marks;
    }

    /// Clears all marks, and gives them in the order in which each index first had one.
    pub(super) fn take(&mut self) -> Vec<(ActorIndex, Marks)> {
        self.listed.drain(..).map(|index| (index, std::mem::take(&mut self.marks[index]))).collect()
    }
}

#[derive(Debug, Default)]
pub(super) struct Observers {
    has_any: bool,
    /// While a call with a reply runs, the actors that it has written.
    cause: Option<Set<ActorIndex>>,
    marked: Option<Marked>,
    /// For a plug-in, so that the game can still drain changes of its own.
    touched: Option<Marked>,
}

impl Observers {
    #[inline(always)]
    pub(super) fn note(&mut self, index: ActorIndex, marks: Marks) {
        if self.has_any {
            self.tell(index, marks);
        }
    }

    #[cold]
    fn tell(&mut self, index: ActorIndex, marks: Marks) {
        if let Some(cause) = &mut self.cause {
            cause.insert(index);
        }
        if let Some(marked) = &mut self.marked {
            marked.add(index, marks);
        }
        if let Some(touched) = &mut self.touched {
            touched.add(index, marks);
        }
    }

    pub(super) fn end_cause(&mut self) -> Set<ActorIndex> {
        self.has_any = self.marked.is_some() || self.touched.is_some();
        self.cause.take().unwrap_or_default()
    }

    /// The marks, which are kept from now on.
    pub(super) fn marked(&mut self) -> &mut Marked {
        self.has_any = true;
        self.marked.get_or_insert_default()
    }

    /// The same for a plug-in.
    pub(super) fn touched(&mut self) -> &mut Marked {
        self.has_any = true;
        self.touched.get_or_insert_default()
    }

    pub(super) fn stop_marking(&mut self) {
        self.marked = None;
        self.has_any = self.cause.is_some() || self.touched.is_some();
    }
}

/// What a call did to the server's world.
#[derive(Debug, Default)]
pub(crate) struct Cause {
    /// Living actors that it wrote or named, in no set order.
    pub(crate) actors: Vec<ActorId>,
    /// False if it may have done more, or has more to do.
    pub(crate) is_whole: bool,
}

impl World {
    /// Runs a call, and notes what it does.
    pub(crate) fn with_cause<R>(&mut self, run: impl FnOnce(&mut Self) -> R) -> (R, Cause) {
        let indirect_before = self.indirect_changes();
        self.journal.observers.cause = Some(Set::default());
        self.journal.observers.has_any = true;
        let result = run(self);
        let written = self.journal.observers.end_cause().into_iter().map(|index| self.entry(index));
        let actors = written.filter(|entry| entry.is_alive()).map(|entry| entry.id).collect();
        (result, Cause { actors, is_whole: self.indirect_changes() == indirect_before })
    }

    /// A count that rises with each thing that can change a client's actors without writing them.
    fn indirect_changes(&self) -> usize {
        self.journal.memberships().len()
            + self.journal.spectators().len()
            + self.outbox.local_count()
            + self.levels.news().len()
    }
}
