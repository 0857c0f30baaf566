//! A component. Players and blocks both hold a `Health`, so both have its call, validator and notification.

use onrep::ComponentRef;
use onrep::prelude::*;

use crate::game::{Block, Cell, Player, distance};
use crate::text::{name, note};

const FULL: u8 = 100;
/// What a bomb takes from all within one square of its target, which itself loses everything.
const SPLASH: u8 = 40;
/// How many squares a bomb can be thrown.
const RANGE: u32 = 3;

#[derive(Replicate)]
pub struct Health {
    #[rep(notify = points_changed)]
    pub points: u8,
}

impl Default for Health {
    fn default() -> Self {
        Self { points: FULL }
    }
}

#[onrep::rpcs(component)]
impl Health {
    /// As with any call, a client must own the actor: its player, or a block that it built.
    #[server(reliable, validate = can_mend)]
    fn mend(&mut self, _: &mut Context) {
        self.points = FULL;
    }

    fn can_mend(&self, _: &Context) -> Verdict {
        Verdict::require(self.is_hurt(), "there is no damage to mend")
    }

    fn points_changed(&mut self, cx: &mut Context, old: &u8) {
        let (holder, change) = (cx.this().any(), format!("health {old} -> {}", self.points));
        // The actor that holds this is busy, so its name is out of reach until this returns.
        cx.defer(move |world| note(world, format!("{}: {change}", name(world, holder))));
    }

    pub fn is_hurt(&self) -> bool {
        self.points < FULL
    }
}

impl Player {
    pub fn can_bomb(&self, cx: &Context<Self>, target: &ComponentRef<Health>) -> Verdict {
        let Some(at) = square_of(cx, *target) else {
            return Verdict::drop("there is no such target");
        };
        if self.health.points == 0 {
            Verdict::drop("you have no health left; type `mend` first")
        } else {
            Verdict::require(distance(self.at, at) <= RANGE, "that is too far to throw")
        }
    }
}

/// Damages the target and all around it, whatever their types, and destroys blocks with no health left.
pub fn explode(world: &mut World, target: ComponentRef<Health>) {
    let Some(centre) = square_of(world, target) else { return };
    for victim in within(world, centre, 1) {
        let damage = if victim == target { FULL } else { SPLASH };
        world[victim].points = world[victim].points.saturating_sub(damage);
        if world[victim].points == 0
            && let Some(block) = world.cast::<Block>(victim.actor())
        {
            world.despawn(block).ok();
        }
    }
}

/// Everything with a `Health` that is at most `reach` squares from `centre`.
pub fn within(world: &World, centre: Cell, reach: u32) -> Vec<ComponentRef<Health>> {
    let is_near = |holder: &ComponentRef<Health>| {
        square_of(world, *holder).is_some_and(|at| distance(at, centre) <= reach)
    };
    world.components::<Health>().map(|(holder, _)| holder).filter(is_near).collect()
}

fn square_of(world: &World, holder: ComponentRef<Health>) -> Option<Cell> {
    match world.cast::<Player>(holder.actor()) {
        Some(player) => Some(world.get(player).ok()?.at),
        None => Some(world.get(world.cast::<Block>(holder.actor())?).ok()?.at),
    }
}
