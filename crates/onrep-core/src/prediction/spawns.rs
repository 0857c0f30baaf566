//! A client's predicted spawns, from their input until the server's actor replaces each.
//!
//! The server's actor names the input that made it, and may come before or after the state that
//! confirms that input. That state has a count of spawns, which says whether any is still to come.
//! Say that inputs 7 and 8 each predicted a rocket, and that one state confirms both:
//!
//! | the count has gone up by | what is done |
//! | --- | --- |
//! | 0 | Both go at once. |
//! | 1 | When one arrives, the other goes. |
//! | 2 | Each waits for its own, for [`PATIENCE`] at most. |

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::proxy::Proxy;
use crate::ids::{ActorId, ActorIndex};
use crate::row::{Mode, Rows};
use crate::world::{SpawnKey, World};

/// How long after its input's confirmation the server's actor may take to come.
const PATIENCE: Duration = Duration::from_millis(1500);
/// The same once the predicted actor is lost. Its spawns are then seldom this client's, and only an
/// owner is sent the key, so little more than a datagram on its way can still match.
const PATIENCE_AFTER_LOSS: Duration = Duration::from_millis(100);
/// A takeover lasts this many times the local spawn's lead, so it is drawn at two thirds of its speed.
const TAKEOVER_LEADS: u32 = 3;
const MAX_TAKEOVER: Duration = Duration::from_millis(1500);

/// A local actor that is drawn until the server's replaces it.
#[derive(Debug)]
pub(crate) struct LocalSpawn {
    pub(crate) local: ActorId,
    /// As it was spawned, in exact floats. From the next frame on, as the frame of its spawn left it.
    first: Rows,
    /// The game times of that frame, and of the last in which the game could move it.
    spawned: Duration,
    moved: Duration,
}

/// The spawns whose inputs one state has confirmed.
#[derive(Debug)]
struct Batch {
    keys: Vec<SpawnKey>,
    /// How many of the server's actors are still to come.
    owed: u16,
    deadline: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Spawns {
    local_spawns: BTreeMap<SpawnKey, LocalSpawn>,
    /// Those whose inputs are not confirmed, matched or not.
    unconfirmed: Vec<SpawnKey>,
    batches: Vec<Batch>,
    refused: VecDeque<ActorId>,
}

impl Spawns {
    pub(super) fn is_settled(&self) -> bool {
        self.batches.is_empty() && self.refused.is_empty()
    }

    pub(super) fn add(&mut self, world: &World, key: SpawnKey, index: ActorIndex) {
        let mut first = Rows::single(world.type_of(index).layout.size());
        world.store_drawn(index, first.all_mut(), Mode::EXACT);
        let local = world.entry(index).id;
        let spawned = world.time();
        let local_spawn = LocalSpawn { local, first, spawned, moved: spawned };
        // A key comes twice only if the server has taken back a number that it had confirmed.
        if let Some(earlier) = self.local_spawns.insert(key, local_spawn) {
            self.refuse(earlier);
        }
        self.unconfirmed.push(key);
    }

    /// Call it when all that has arrived is applied, and the game is about to move its local spawns.
    #[inline]
    pub(super) fn begin_frame(&mut self, world: &World) {
        for local_spawn in self.local_spawns.values_mut() {
            // A game may or may not move it in the frame of its spawn, so that says nothing of its speed.
            if local_spawn.moved == local_spawn.spawned
                && world.time() > local_spawn.spawned
                && let Some(index) = world.index_of(local_spawn.local)
            {
                world.store_drawn(index, local_spawn.first.all_mut(), Mode::EXACT);
            }
            local_spawn.moved = world.time();
        }
    }

    /// Takes the news that the inputs which `is_confirmed` picks have made `made` spawns.
    pub(super) fn confirm(
        &mut self,
        is_confirmed: impl Fn(SpawnKey) -> bool,
        made: u16,
        now: Duration,
    ) {
        let keys: Vec<_> = self.unconfirmed.extract_if(.., |key| is_confirmed(*key)).collect();
        if keys.is_empty() {
            return;
        }
        let matched = keys.iter().filter(|key| !self.local_spawns.contains_key(key)).count();
        let owed = made.saturating_sub(matched as u16);
        self.batches.push(Batch { keys, owed, deadline: now + PATIENCE });
    }

    /// For an actor whose inputs will not be confirmed. Some may have run, so their spawns wait.
    pub(super) fn abandon(&mut self, pawn: ActorId, now: Duration) {
        self.confirm(|key| key.pawn == pawn, u16::MAX, now);
        for batch in &mut self.batches {
            if batch.keys.iter().any(|key| key.pawn == pawn) {
                batch.deadline = batch.deadline.min(now + PATIENCE_AFTER_LOSS);
            }
        }
    }

    /// The local spawn for an actor that has arrived with this key.
    pub(crate) fn take(&mut self, key: SpawnKey) -> Option<LocalSpawn> {
        let local_spawn = self.local_spawns.remove(&key)?;
        if let Some(batch) = self.batches.iter_mut().find(|batch| batch.keys.contains(&key)) {
            batch.owed = batch.owed.saturating_sub(1);
        }
        Some(local_spawn)
    }

    pub(crate) fn refuse(&mut self, local_spawn: LocalSpawn) {
        self.refused.push_back(local_spawn.local);
    }

    /// The next local spawn that nothing will replace. Ask once all that has arrived is applied.
    #[inline]
    pub(crate) fn next_refused(&mut self, now: Duration) -> Option<ActorId> {
        let Self { local_spawns, batches, refused, .. } = self;
        batches.retain(|batch| {
            let is_over = batch.owed == 0 || now >= batch.deadline;
            if is_over {
                refused.extend(
                    batch.keys.iter().filter_map(|key| Some(local_spawns.remove(key)?.local)),
                );
            }
            !is_over && batch.keys.iter().any(|key| local_spawns.contains_key(key))
        });
        refused.pop_front()
    }

    /// Refuses every local spawn, for a session that has ended.
    pub(super) fn end_session(&mut self) {
        self.unconfirmed.clear();
        self.batches.clear();
        let local_spawns = std::mem::take(&mut self.local_spawns);
        self.refused.extend(local_spawns.into_values().map(|local_spawn| local_spawn.local));
    }
}

/// Easing from a local spawn to the replica that has replaced it.
///
/// The local spawn was a round trip ahead of the server, and the replica is drawn behind it. So a ghost
/// flies on at the local spawn's mean velocity, and the actor is drawn ever nearer to the replica. It
/// never stops or goes back, as it would from a ghost that stood still.
#[derive(Debug)]
pub(super) struct Takeover {
    /// The local spawn at its start and at its end.
    states: [Rows; 2],
    /// The game time between those, and that of the end.
    flight: Duration,
    ended: Duration,
    /// In game time too, or the actor would drift back to its replica in a pause.
    start: Duration,
    length: Duration,
    /// Where interpolation has drawn the replica.
    target: Rows,
    /// Scratch.
    ghost: Rows,
}

impl Takeover {
    /// `last` is the local spawn as it ended. The replica's first state is drawn after `wait`.
    pub(super) fn new(
        world: &World,
        local_spawn: LocalSpawn,
        [last, target]: [Rows; 2],
        wait: Duration,
    ) -> Self {
        let wait = wait.min(MAX_TAKEOVER).mul_f32(world.time_scale());
        let lead = world.time().saturating_sub(local_spawn.spawned) + wait;
        let mut flight = local_spawn.moved.saturating_sub(local_spawn.spawned);
        if flight.is_zero() {
            // It has had one frame, which is taken to have been as long as this one.
            flight = world.time().saturating_sub(local_spawn.moved);
        }
        Self {
            ghost: last.clone(),
            states: [local_spawn.first, last],
            flight,
            ended: local_spawn.moved,
            start: world.time(),
            length: lead.saturating_mul(TAKEOVER_LEADS).min(MAX_TAKEOVER),
            target,
        }
    }

    pub(super) fn is_over(&self, world: &World) -> bool {
        world.time().checked_sub(self.start).is_none_or(|passed| passed >= self.length)
    }

    /// As [`Handover::undraw`](super::handover::Handover::undraw).
    pub(super) fn undraw(&self, proxy: &mut Proxy<'_>) {
        proxy.draw(&self.target);
    }

    pub(super) fn draw(&mut self, proxy: &mut Proxy<'_>) {
        if self.is_over(proxy.world) {
            return;
        }
        proxy.read_drawn(&mut self.target);
        if !self.flight.is_zero() {
            let beyond =
                proxy.world.time().saturating_sub(self.ended).div_duration_f32(self.flight);
            proxy.draw_between(&self.states[0], &self.states[1], 1.0 + beyond);
            proxy.read_drawn(&mut self.ghost);
        }
        let progress = (proxy.world.time() - self.start).div_duration_f32(self.length);
        proxy.draw_between(&self.ghost, &self.target, progress);
    }
}
