//! Putting the server's actor in the place of one that this client has predicted.

use super::update::Since;
use super::{Applied, ClientEvent, INVALID_VALUE, Replicas};
use crate::ids::{ActorIndex, Ref};
use crate::prediction::spawns::LocalSpawn;
use crate::row::{Changes, Mode, Rows, Size};
use crate::wire::Decoded;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::{Protocol, SpawnKey, Stamp, World};

impl Replicas {
    /// The local spawn that a new replica replaces, and its index.
    pub(super) fn local_spawn_for(
        &mut self,
        world: &World,
        index: ActorIndex,
    ) -> Option<(LocalSpawn, ActorIndex)> {
        let (entry, actor) = (world.entry(index), world.type_of(index));
        let key = SpawnKey::read(actor.layout.spawn?, self.received.row(entry, actor))?;
        let local_spawn = self.prediction.spawns.take(key)?;
        // The game may have despawned it.
        let local = world.index_of(local_spawn.local)?;
        if world.entry(local).type_index != entry.type_index {
            self.prediction.spawns.refuse(local_spawn);
            return None;
        }
        Some((local_spawn, local))
    }

    /// Gives a new replica the struct of its local spawn, with the server's values in the sent fields.
    pub(super) fn replace(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        (index, moment): (ActorIndex, Moment),
        (local_spawn, local): (LocalSpawn, ActorIndex),
    ) -> Decoded<Applied> {
        let entry = world.entry(index);
        let actor = protocol.actor(entry.type_index);
        let predicted = Ref::new(local_spawn.local);
        let drawn = [local, index].map(|index| {
            let mut row = Rows::single(actor.layout.size());
            world.store_drawn(index, row.all_mut(), Mode::EXACT);
            row
        });
        world.move_struct(local, index);
        let row = self.received.row(entry, actor);
        // The decoder's changes are still needed, for the notifications.
        let mut changes = Changes::default();
        changes.mark(row, [(Size::ZERO, actor.layout.own)].into_iter());
        world.touch(index);
        world.assign(index, changes.update(row), Mode::TRACKING).ok_or(INVALID_VALUE)?;

        if let Some(cells) = actor.layout.stamp.filter(|_| actor.layout.motion.is_some()) {
            let stamp = Stamp::read(cells, row).time;
            let wait = stamp.saturating_sub(world.drawn_at().unwrap_or(stamp));
            self.prediction.take_over(world, entry.id, local_spawn, drawn, wait);
        }
        self.finish_update(protocol, world, index, moment, Since::Start)?;
        self.announce(world, index);
        Ok(Applied::Event(ClientEvent::Replaced { predicted, actor: world.any_ref(index) }))
    }

    /// Despawns the next local spawn that nothing will replace.
    #[inline]
    pub(super) fn next_refused(&mut self, world: &mut World) -> Option<ClientEvent> {
        while let Some(id) = self.prediction.spawns.next_refused(self.now) {
            if let Some(state) = world.index_of(id).and_then(|index| world.remove_replica(index)) {
                let reason = DespawnReason::Refused;
                return Some(ClientEvent::Despawned { actor: Ref::new(id), state, reason });
            }
        }
        None
    }
}
