//! Making up the two states around a change of parent, if their records were lost or overtaken.
//!
//! The easing that follows such a change starts from those two states, and lasts far longer than a
//! gap does. So every later state carries them, and each client eases as the server reckons it does.

use std::time::Duration;

use super::Replicas;
use crate::ids::ActorIndex;
use crate::row::Rows;
use crate::schema::ActorSchema;
use crate::world::{Motion, Stamp, World};

impl Replicas {
    /// Call it before a received row, which was sent at `sent`, is drawn or remembered.
    pub(super) fn fill_in_switch(
        &mut self,
        actor: &ActorSchema,
        world: &mut World,
        index: ActorIndex,
        sent: Duration,
    ) {
        let (Some(switch), Some(cells)) = (&actor.layout.switch, actor.layout.stamp) else {
            return;
        };
        let row = self.received.row(world.entry(index), actor);
        // Nothing is eased across a teleport, and there is no telling which side of it they are on.
        let is_continuous = |(_, motion): &(_, Motion)| {
            motion.teleports == Motion::of(&actor.layout, row).teleports
        };
        let Some((newest, _)) = world.newest_past(index).filter(is_continuous) else { return };
        let missed = newest + Duration::from_millis(1)..Stamp::read(cells, row).time;
        for side in &switch.sides {
            let millis = side.time.cell.get(row);
            if !missed.contains(&Duration::from_millis(millis)) {
                continue;
            }
            // Its other fields are not known, so they are as in the row that has come.
            let mut state = Rows::copy_of(row);
            cells.time.cell.set(&mut state.all_mut(), millis);
            for (place, copy) in switch.place.iter().zip(&side.place) {
                place.set(&mut state.all_mut(), copy.cell.get(row));
            }
            if self.interpolation.is_drawn_behind(world, index) {
                self.interpolation.record(actor, world, index, state.all(), Some(sent));
            }
            world.record_past(index, state.all(), false, sent);
        }
    }
}
