//! A client that the game lets see an actor gets it as it is now.
//!
//! A frequency holds changes back, so the shadow may still have what the game removed before it
//! gave the right. Coming into range gives no such promise, or a crowd would undo every frequency.

use super::RelevancyTracker;
use crate::changes::Shadows;
use crate::collections::Set;
use crate::ids::ActorIndex;
use crate::world::World;

impl RelevancyTracker {
    /// Forces each actor with changes held back whose audience the game has changed this tick.
    pub(crate) fn force_revealed(&self, world: &mut World, shadows: &Shadows) {
        let mut reached = Set::default();
        for position in 0..world.journal().rules_changed().len() {
            let actor = world.journal().rules_changed()[position];
            force_with_followers(world, shadows, actor, &mut reached);
        }
        for position in 0..world.journal().memberships().len() {
            let group = world.journal().memberships()[position].group;
            for actor in self.listings.concerning(group) {
                force_with_followers(world, shadows, actor, &mut reached);
            }
        }
        for position in 0..world.journal().spectators().len() {
            let audience = world.audience();
            let Some(player) = audience.spectated_by(world.journal().spectators()[position]) else {
                continue;
            };
            let in_groups =
                audience.groups_of(player).flat_map(|group| self.listings.concerning(group));
            let revealed = in_groups
                .chain(world.indexes_owned_by(player))
                .chain(audience.overridden_for(player));
            for actor in revealed.collect::<Vec<_>>() {
                force_with_followers(world, shadows, actor, &mut reached);
            }
        }
    }
}

/// Forces an actor, and those that are relevant with it, where a frequency may hold changes back.
///
/// `reached` has the followers that earlier calls have dealt with. Without it, a chain whose every
/// actor has new rules would be walked once from each.
fn force_with_followers(
    world: &mut World,
    shadows: &Shadows,
    actor: ActorIndex,
    reached: &mut Set<ActorIndex>,
) {
    let mut followers = Vec::new();
    let mut next = Some(actor);
    while let Some(actor) = next {
        if shadows.may_hold_back(world, actor) {
            world.force(actor);
        }
        followers.extend(world.followers_of(actor).filter(|follower| reached.insert(*follower)));
        next = followers.pop();
    }
}
