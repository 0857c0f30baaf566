//! What an engine's plug-in needs to keep its own copy of each actor. It is not API.
//!
//! Unlike [`drain_changes`](World::drain_changes) this compares nothing and keeps no copy. So it
//! also reports a write to a field that does not replicate.

use super::World;
use super::observers::Marks;
use crate::ids::{ActorId, ActorIndex, AnyRef, ByActor, Ref};
use crate::prefetch::prefetch;

/// What has happened to one actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    /// It is no longer here.
    Removed(AnyRef),
    /// It is new here.
    Added(AnyRef),
    /// Its fields, its pose, its role or its owner may have changed.
    Written(AnyRef),
}

/// The actor that was last reported at each index.
pub(super) type Reported = ByActor<Option<ActorId>>;

impl World {
    /// Adds what has happened since the last call to `out`, removals first. The first call gives
    /// every actor as added. An actor that came and went in between is left out.
    #[doc(hidden)]
    pub fn __take_touches(&mut self, out: &mut Vec<Touch>) {
        let mut reported = self.reported.take().unwrap_or_else(|| {
            self.touch_all_for_plugin(0);
            Reported::new()
        });
        reported.resize(reported.len().max(self.entries.len()), None);
        let marked = self.journal.observers.touched().take();
        let living = |index: ActorIndex| self.entries.get(index).filter(|entry| entry.is_alive());
        for &(index, marks) in &marked {
            let has_ended = marks.contains(Marks::FREED) || living(index).is_none();
            if let Some(id) = reported[index].take_if(|_| has_ended) {
                out.push(Touch::Removed(Ref::new(id)));
            }
        }
        for (index, _) in marked {
            let Some(entry) = living(index) else { continue };
            out.push(match reported[index].replace(entry.id) {
                Some(_) => Touch::Written(Ref::new(entry.id)),
                None => Touch::Added(Ref::new(entry.id)),
            });
        }
        self.reported = Some(reported);
    }

    /// Starts to load these actors into the processor's cache. Each loop is short, so that its misses overlap.
    #[doc(hidden)]
    pub fn __prefetch(&self, actors: impl Iterator<Item = AnyRef>) {
        let indexes: Vec<_> = actors.filter_map(|actor| self.index_of(actor.id)).collect();
        for index in indexes {
            let entry = self.entry(index);
            self.prefetch_struct(entry.type_index, entry.row);
            prefetch(self.rules(index));
        }
    }

    /// Whether an actor is on this side only.
    #[doc(hidden)]
    pub fn __is_local(&self, actor: AnyRef) -> bool {
        self.index_of(actor.id).is_some_and(|index| self.entry(index).is_local())
    }

    /// Whether two copies of an actor's `Tracked` field are equal if their versions are. That fails for
    /// one that is interpolated, since drawing gives it no new version.
    #[doc(hidden)]
    pub fn __trusts_versions(&self, actor: AnyRef) -> bool {
        let is_never_drawn =
            |index| self.type_of(index).layout.tracked.iter().all(|field| !field.has_interpolated);
        self.is_server || self.index_of(actor.id).is_some_and(is_never_drawn)
    }

    /// Follows on from the world that this one replaces, all of whose actors are then removed.
    pub(super) fn inherit_touches(&mut self, old: &mut Self) {
        if let Some(reported) = old.reported.take() {
            self.touch_all_for_plugin(reported.len());
            self.reported = Some(reported);
        }
    }

    fn touch_all_for_plugin(&mut self, at_least: usize) {
        let touched = self.journal.observers.touched();
        for index in (0..self.entries.len().max(at_least)).map(ActorIndex::from) {
            touched.add(index, Marks::FREED);
        }
    }
}
