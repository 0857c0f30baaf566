//! The gun. A client says only that it holds the trigger and where it looks. The server decides
//! whether the gun fires, where the shot starts, and whom it hits.

use bevy::math::bounding::RayCast3d;
use bevy::prelude::*;
use onrep_bevy::prelude::*;

use crate::level::Level;
use crate::life::Damage;
use crate::platform::Platform;
use crate::player::{EYE, Player, PlayerInput};

/// The steps from one shot to the next. The server runs steps no faster than its own clock, so a
/// client cannot fire faster by sending more.
pub const RELOAD_STEPS: u8 = 15;
/// The health that a hit takes.
pub const DAMAGE: u8 = 25;
/// Further than from corner to corner.
const RANGE: f32 = 60.0;

pub(crate) fn plugin(app: &mut App) {
    app.add_observer(settle_shot);
}

/// What became of a shot.
#[derive(Clone, Copy)]
pub struct Shot {
    /// Where it stopped.
    pub end: Vec3,
    /// Whom it hit.
    pub victim: Option<ActorRef<Player>>,
}

/// On the server: a player or a bot has fired.
#[derive(EntityEvent)]
pub struct Fired {
    /// Who.
    pub entity: Entity,
    /// What came of it.
    pub shot: Shot,
}

impl Player {
    /// Part of the predicted step, so the owner knows at once that it has fired.
    pub(crate) fn work_gun(&mut self, input: &PlayerInput) {
        self.reload = self.reload.saturating_sub(1);
        if input.fire && self.reload == 0 && self.is_on_foot() {
            self.reload = RELOAD_STEPS;
            self.shots += 1;
        }
    }

    pub(crate) fn has_just_fired(&self) -> bool {
        self.reload == RELOAD_STEPS
    }

    /// Follows a shot of this player, which is the actor `me`.
    ///
    /// `all_as_seen` is all that there is to lag compensation. In `after_step` it gives the others
    /// as the shooter drew them. Anywhere else, as for a bot, it gives them as they are.
    pub fn trace(&self, me: ActorRef<Player>, aim: Quat, world: &ActorWorld) -> Shot {
        let ray = Ray3d::new(self.feet(world) + EYE, aim * Dir3::NEG_Z);
        let cast = RayCast3d::from_ray(ray, RANGE);
        let mut distance = world
            .all_as_seen::<Platform>()
            .filter_map(|(_, platform)| cast.aabb_intersection_at(&platform.hit_box()))
            .fold(Level::of(world).cast(&cast), f32::min);
        let mut victim = None;
        for (actor, other) in world.all_as_seen::<Player>() {
            if actor != me
                && other.is_alive()
                && let Some(hit) = cast.aabb_intersection_at(&other.hit_box(world))
                && hit < distance
            {
                distance = hit;
                victim = Some(actor);
            }
        }
        Shot { end: ray.get_point(distance), victim }
    }
}

fn settle_shot(fired: On<Fired>, actors: Res<Actors>, mut net: NetServer, mut commands: Commands) {
    let victim = fired.shot.victim.and_then(|victim| actors.entity(victim));
    if let Some(entity) = victim {
        commands.trigger(Damage { entity, by: fired.entity, amount: DAMAGE });
    }
    // This fails only if the shooter has just left.
    _ = net.call::<Player>(fired.entity).show_shot(fired.shot.end, victim.is_some());
}
