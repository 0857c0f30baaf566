//! The state of each kind of actor, and how near a replica has to be.

use crate::actor::{is_near, is_near_angle};
use crate::{Actor, Item};

/// How many floats a [`Wide`] actor has, and as many integers and flags.
pub const WIDE_FIELDS: usize = 20;

/// An actor of a game-shaped workload. Floats are sent to 0.01, and angles in 10 bits.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// In `live`, `churn` and `horde`.
    Walker(Actor),
    /// In `battle`.
    Player(Player),
    /// In `battle`.
    Projectile(Projectile),
    /// In `wide`.
    Wide(Wide),
}

/// One client's actor in `battle`.
#[derive(Clone, Debug, PartialEq)]
pub struct Player {
    /// Metres from the centre of the world.
    pub pos: [f32; 3],
    /// Metres a second.
    pub velocity: [f32; 3],
    /// Yaw and pitch, in radians.
    pub aim: [f32; 2],
    /// From 1 to 100.
    pub health: u16,
    /// For its owner alone.
    pub inventory: Vec<Item>,
}

/// It flies straight for a second.
#[derive(Clone, Debug, PartialEq)]
pub struct Projectile {
    /// Metres from the centre of the world.
    pub pos: [f32; 3],
    /// Metres a second.
    pub velocity: [f32; 3],
}

/// An actor with many fields. A contender declares each as a field of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Wide {
    /// Each moves by up to 1 at a time.
    pub floats: [f32; WIDE_FIELDS],
    /// Each moves by up to 50 at a time.
    pub integers: [u32; WIDE_FIELDS],
    /// Each is toggled.
    pub flags: [bool; WIDE_FIELDS],
}

fn all_near(exact: &[f32], replica: &[f32]) -> bool {
    exact.iter().zip(replica).all(|(a, b)| is_near(*a, *b))
}

impl Body {
    /// Whether `replica` is what a client should have of this, as its owner or as another.
    pub fn matches(&self, replica: &Self, is_owner: bool) -> bool {
        match (self, replica) {
            (Self::Walker(exact), Self::Walker(replica)) => exact.matches(replica, true),
            (Self::Player(exact), Self::Player(replica)) => {
                let inventory = if is_owner { &exact.inventory[..] } else { &[] };
                all_near(&exact.pos, &replica.pos)
                    && all_near(&exact.velocity, &replica.velocity)
                    && exact.aim.iter().zip(replica.aim).all(|(a, b)| is_near_angle(*a, b))
                    && exact.health == replica.health
                    && replica.inventory == inventory
            }
            (Self::Projectile(exact), Self::Projectile(replica)) => {
                all_near(&exact.pos, &replica.pos) && all_near(&exact.velocity, &replica.velocity)
            }
            (Self::Wide(exact), Self::Wide(replica)) => {
                all_near(&exact.floats, &replica.floats)
                    && exact.integers == replica.integers
                    && exact.flags == replica.flags
            }
            _ => false,
        }
    }
}
