//! An actor's name holds its index, so a replica can be checked without any library's handles.

use std::f32::consts::TAU;

/// The step of a quantised position, in metres.
pub const POSITION_STEP: f32 = 0.01;

/// The bits of a quantised yaw, which spans one turn.
pub const YAW_BITS: u32 = 10;

const NAME_PREFIX: &str = "actor-";

/// The state that is replicated.
#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    /// Metres from the centre of the world. The height, `pos[1]`, is zero.
    pub pos: [f32; 3],
    /// Radians, from zero up to but excluding a full turn.
    pub yaw: f32,
    /// From 1 to 100.
    pub health: u16,
    /// From 0 to 3; never changes.
    pub team: u8,
    /// Twelve characters, unique; never changes.
    pub name: String,
}

impl Actor {
    pub(crate) fn name_for(index: usize) -> String {
        format!("{NAME_PREFIX}{index:06}")
    }

    /// The index in [`Scene::actors`](crate::Scene::actors) of the actor with this name.
    pub fn index_of(name: &str) -> Option<usize> {
        name.strip_prefix(NAME_PREFIX)?.parse().ok()
    }

    /// Whether `replica` equals this actor, or is within half a step of it if `quantised`.
    pub fn matches(&self, replica: &Self, quantised: bool) -> bool {
        if !quantised {
            return self == replica;
        }
        self.pos.iter().zip(replica.pos).all(|(&a, b)| is_near(a, b))
            && is_near_angle(self.yaw, replica.yaw)
            && (self.health, self.team, &self.name) == (replica.health, replica.team, &replica.name)
    }
}

/// Whether a replica's float is within half a step of the exact one.
pub(crate) fn is_near(exact: f32, replica: f32) -> bool {
    // A decoded value is rounded once more, to the nearest `f32`.
    (exact - replica).abs() <= POSITION_STEP / 2.0 + exact.abs() * f32::EPSILON
}

/// The same for an angle.
pub(crate) fn is_near_angle(exact: f32, replica: f32) -> bool {
    let turn = (exact - replica).rem_euclid(TAU);
    // The wider step of an encoding that spends a code on each end of the range.
    let step = TAU / ((1 << YAW_BITS) - 1) as f32;
    turn.min(TAU - turn) <= step / 2.0 + TAU * f32::EPSILON
}

/// A mover's new place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// The actor's index.
    pub actor: usize,
    /// Its new position.
    pub pos: [f32; 3],
    /// Its new yaw.
    pub yaw: f32,
}

/// An actor's new health, which differs from the old.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HealthChange {
    /// The actor's index.
    pub actor: usize,
    /// Its new health.
    pub health: u16,
}

/// What the game writes in one tick. No list names an actor twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Writes {
    /// The moves, by rising index.
    pub moves: Vec<Move>,
    /// The health changes, in random order.
    pub healths: Vec<HealthChange>,
}

impl Writes {
    /// Makes these writes on a copy of the scene's actors.
    pub fn apply(&self, actors: &mut [Actor]) {
        for step in &self.moves {
            actors[step.actor].pos = step.pos;
            actors[step.actor].yaw = step.yaw;
        }
        for change in &self.healths {
            actors[change.actor].health = change.health;
        }
    }
}
