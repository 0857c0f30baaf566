//! The end of a replica that the server has stopped sending.

use super::{Applied, Body, Replicas};
use crate::ids::ActorIndex;
use crate::wire::Decoded;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::{LevelWork, Protocol, World};

impl Replicas {
    /// Removes a replica, at once or when its drawn motion gets to `moment`.
    pub(crate) fn end(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        index: ActorIndex,
        moment: Moment,
        reason: DespawnReason,
    ) -> Decoded<Applied> {
        self.record_end(world, index, moment, reason);
        // The level stays when it is out of sight, as a client that never saw it has it.
        if reason == DespawnReason::Irrelevant && world.placed().is_placed(world.entry(index).id) {
            self.received.status_mut(index).slot = None;
            // The calls that wait for its drawn motion run first, on the state that they follow.
            if self.effects.hurry_calls(index) {
                let id = world.entry(index).id;
                world.placed_mut().put_work_first(LevelWork::OutOfSight(id));
                return Ok(Applied::Nothing);
            }
            let moment = Moment { time: None, ..moment };
            return self.update(protocol, world, index, moment, Body::AsPlaced);
        }
        if self.queue_end(world, index, moment.time, reason) {
            self.received.status_mut(index).slot = None;
            return Ok(Applied::Nothing);
        }
        Ok(self.remove(world, index, reason))
    }
}
