//! The histories of actors that have ended, for as long as a shot can reach back to when something
//! rode on one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use super::Place;
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, TypeIndex};
use crate::world::World;
use crate::world::history::History;

#[derive(Debug, Default)]
pub(super) struct Departed {
    histories: Map<ActorId, (TypeIndex, History)>,
    /// With the steady time by which each is out of reach.
    ends: BinaryHeap<Reverse<(Duration, ActorId)>>,
}

impl World {
    /// Takes the history of an actor that is being freed.
    pub(in crate::world) fn keep_departed(&mut self, index: ActorIndex, history: History) {
        let (id, type_index) = (self.entry(index).id, self.entry(index).type_index);
        let can_be_parent =
            self.schema().has_attachments() && self.protocol.spec(type_index).has_position;
        if self.is_server && can_be_parent {
            let end = self.steady_time().saturating_add(self.kept_history(index));
            self.attachments.departed.histories.insert(id, (type_index, history));
            self.attachments.departed.ends.push(Reverse((end, id)));
        }
    }

    pub(super) fn forget_old_departed(&mut self) {
        let now = self.steady_time();
        let Departed { histories, ends } = &mut self.attachments.departed;
        while let Some(&Reverse((end, id))) = ends.peek()
            && end <= now
        {
            ends.pop();
            histories.remove(&id);
        }
    }

    pub(super) fn departed_place(&self, id: ActorId, time: Duration) -> Option<Place> {
        let (type_index, history) = self.attachments.departed.histories.get(&id)?;
        (self.protocol.code(*type_index).place_between)(history.at(time))
    }
}
