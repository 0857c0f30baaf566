//! A client that the game lets see an actor gets it as it is now.
//!
//! A frequency holds changes back, so the shadow may still have what the game removed before it
//! gave the right. Coming into range gives no such promise, or a crowd would undo every frequency.

use super::Interest;
use crate::changes::Shadows;
use crate::collections::members;
use crate::world::{Entry, Relevancy, World};

impl Interest {
    /// Forces each actor with changes held back whose audience the game has changed this tick.
    pub(crate) fn freshen_revealed(&self, world: &mut World, shadows: &Shadows) {
        for at in 0..world.journal.ruled.len() {
            freshen(world, shadows, world.journal.ruled[at]);
        }
        for at in 0..world.journal.regrouped.len() {
            let group = world.journal.regrouped[at].1;
            let actors = members(&self.by_group, group).chain(members(&self.by_field_group, group));
            actors.for_each(|index| freshen(world, shadows, index));
        }
    }
}

/// Freshens an actor and those that are relevant with it.
fn freshen(world: &mut World, shadows: &Shadows, index: u32) {
    let (mut next, mut below) = (Some(index), Vec::new());
    while let Some(index) = next {
        if shadows.may_hold_back(index, world.entry(index).is(Entry::TOUCHED), world.time) {
            world.force(index);
        }
        let follows = |child: &u32| world.rules[*child as usize].relevancy == Relevancy::WithOwner;
        below.extend(members(&world.children, index).filter(follows));
        next = below.pop();
    }
}
