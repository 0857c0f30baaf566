//! Drawing what prediction is easing: corrections, handovers, and spawns that have been replaced.

use std::time::Duration;

use super::Prediction;
use crate::collections::Map;
use crate::ids::ActorId;
use crate::prediction::proxy::Proxy;
use crate::prediction::spawns::{LocalSpawn, Takeover};
use crate::row::{Changes, Rows};
use crate::world::World;

impl Prediction {
    /// Starts easing the replica `id` from its local spawn. See [`Takeover::new`].
    pub(crate) fn take_over(
        &mut self,
        world: &World,
        id: ActorId,
        local_spawn: LocalSpawn,
        drawn: [Rows; 2],
        wait: Duration,
    ) {
        self.takeovers.insert(id, Takeover::new(world, local_spawn, drawn, wait));
    }

    pub(crate) fn is_taking_over(&self, id: ActorId) -> bool {
        self.takeovers.contains_key(&id)
    }

    /// Whether a simulated proxy is drawn away from where interpolation has it.
    pub(crate) fn is_easing(&self, id: ActorId) -> bool {
        self.is_taking_over(id) || self.handovers.contains_key(&id)
    }

    /// Call it before interpolation draws a frame, and [`advance`](Self::advance) after.
    pub(crate) fn undraw_handovers(&mut self, world: &mut World) {
        for_each_proxy(&mut self.handovers, world, &mut self.changes, |handover, proxy| {
            handover.undraw(proxy);
        });
        for_each_proxy(&mut self.takeovers, world, &mut self.changes, |takeover, proxy| {
            takeover.undraw(proxy);
        });
    }

    /// Draws the corrections as they stand at `now`.
    pub(crate) fn advance(&mut self, world: &mut World, now: Duration) {
        self.spawns.begin_frame(world);
        for_each_proxy(&mut self.actors, world, &mut self.changes, |predicted, proxy| {
            predicted.draw_correction(proxy, now);
        });
        for_each_proxy(&mut self.handovers, world, &mut self.changes, |handover, proxy| {
            handover.draw(proxy, now);
        });
        self.handovers.retain(|_, handover| !handover.is_over(now));
        for_each_proxy(&mut self.takeovers, world, &mut self.changes, |takeover, proxy| {
            takeover.draw(proxy);
        });
        self.takeovers.retain(|_, takeover| !takeover.is_over(world));
    }

    /// Shows each actor as predicted, or else as the server last sent it.
    pub(crate) fn set_enabled(&mut self, world: &mut World, on: bool) {
        self.disabled = !on;
        for_each_proxy(&mut self.actors, world, &mut self.changes, |predicted, proxy| {
            predicted.cancel_correction(proxy);
            let timeline = &predicted.timeline;
            let shown = if on { timeline.predicted_state() } else { timeline.confirmed_state() };
            predicted.assign_written(proxy, shown);
        });
    }
}

fn for_each_proxy<T>(
    actors: &mut Map<ActorId, T>,
    world: &mut World,
    changes: &mut Changes,
    mut visit: impl FnMut(&mut T, &mut Proxy<'_>),
) {
    for (id, kept) in actors {
        let Some(index) = world.index_of(*id) else { continue };
        let protocol = world.protocol().clone();
        let layout = &protocol.actor(world.entry(index).type_index).layout;
        visit(kept, &mut Proxy { world, index, layout, changes });
    }
}
