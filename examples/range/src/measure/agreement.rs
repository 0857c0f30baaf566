//! Whether a client that has come to rest has the server's world.

use glam::Vec3;
use onrep::prelude::*;

use crate::game::{Car, Flag, Platform, Rocket, Shell, Soldier};

/// Positions are sent to the centimetre, and an attached actor adds its parent's error to its own.
const TOLERANCE: f32 = 0.02;

fn is_near(one: [f32; 3], other: [f32; 3]) -> bool {
    Vec3::from(one).abs_diff_eq(other.into(), TOLERANCE)
}

/// Whether both have the same actors of a type, in the same places, and `is_same` holds for each.
fn all<T: Actor>(server: &World, client: &World, is_same: impl Fn(&T, &T) -> bool) -> bool {
    let is_there = |(actor, truth): (Ref<T>, &T)| {
        let poses = server.pose(actor).zip(client.pose(actor));
        client.get(actor).is_ok_and(|replica| is_same(truth, replica))
            && poses.is_none_or(|(one, other)| is_near(one.position, other.position))
    };
    server.iter::<T>().count() == client.iter::<T>().count() && server.iter().all(is_there)
}

pub fn agree(server: &World, client: &World) -> bool {
    let state = |it: &Soldier| (it.place.parent(), it.deaths, it.is_seated);
    all(server, client, |one: &Soldier, other| state(one) == state(other))
        && all(server, client, |one: &Flag, other| one.place.parent() == other.place.parent())
        && all(server, client, |one: &Car, other| {
            is_near(one.movement.velocity, other.movement.velocity)
        })
        && all(server, client, |one: &Platform, other| {
            is_near(one.movement.velocity, other.movement.velocity)
        })
        && all(server, client, |one: &Shell, other| is_near(one.position, other.position))
        && all(server, client, |one: &Rocket, other| is_near(one.position, other.position))
}
