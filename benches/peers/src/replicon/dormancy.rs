//! Only entities that changed lately, or that a client has yet to be sent, hold `Replicated`.
//!
//! bevy_replicon scans every replicated entity for every client, so this saves most of its time.
//! It is not safe: a change whose packets are all lost before the entity sleeps is never resent.

use bevy::prelude::*;
use bevy_replicon::prelude::*;

/// Ticks that a change stays replicated: one to send it and one to resend it. A real link needs
/// longer, which costs time, so this shows the layer at its fastest.
pub const AFTER_CHANGE: u32 = 2;

/// A spawn travels on a reliable channel, so one tick is enough.
pub const AFTER_SPAWN: u32 = 1;

#[derive(Default)]
pub struct Dormancy {
    /// For each actor, the ticks until it sleeps, or zero if it is asleep.
    ticks_left: Vec<u32>,
    awake: Vec<usize>,
    waking: Vec<usize>,
}

impl Dormancy {
    /// Starts with all actors asleep.
    pub fn new(actors: usize) -> Self {
        Self { ticks_left: vec![0; actors], ..Self::default() }
    }

    /// Keeps an actor replicated for at least the next `ticks` ticks.
    pub fn wake(&mut self, actor: usize, ticks: u32) {
        let left = &mut self.ticks_left[actor];
        if *left == 0 {
            self.waking.push(actor);
        }
        *left = ticks.max(*left);
    }

    pub fn before_send(&mut self, world: &mut World, entities: &[Entity]) {
        for actor in self.waking.drain(..) {
            world.entity_mut(entities[actor]).insert(Replicated);
            self.awake.push(actor);
        }
    }

    pub fn after_send(&mut self, world: &mut World, entities: &[Entity]) {
        self.awake.retain(|&actor| {
            self.ticks_left[actor] -= 1;
            if self.ticks_left[actor] == 0 {
                world.entity_mut(entities[actor]).remove::<Replicated>();
            }
            self.ticks_left[actor] > 0
        });
    }
}
