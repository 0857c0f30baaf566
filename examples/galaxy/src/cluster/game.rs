//! The actors that move between servers. They are in a protocol of their own, so the other commands'
//! saves and clients know nothing of them.

use std::collections::BTreeMap;

use onrep::cluster::ServerId;
use onrep::prelude::*;

use crate::game::{self, Good, Orbit, Star};

/// A player's ship. It waits for a player who has lost their connection.
#[derive(Actor, Default)]
#[actor(on_leave = keep)]
pub struct Freighter {
    #[rep]
    pub name: String,
    #[rep]
    pub orbit: Orbit,
    /// The star where it was built, which stays behind. So this resolves only on that server.
    #[rep]
    pub home: Ref<Star>,
    /// Every system that it has been in. The last is where it is, or is bound.
    #[rep]
    pub log: Vec<u32>,
    #[rep]
    pub hold: Vec<Ref<Crate>>,
}

#[onrep::rpcs]
impl Freighter {
    /// `number` counts the ship's jumps from 1. A player asks again after a lost connection, and the
    /// number keeps that from being a second jump.
    #[server(reliable, validate = is_next_jump)]
    fn jump(&mut self, cx: &mut Context<Self>, number: u32, system: u32);

    fn is_next_jump(&self, _: &Context<Self>, number: &u32, _: &u32) -> Verdict {
        Verdict::require(*number as usize == self.log.len(), "that is not the ship's next jump")
    }
}

/// Its ship owns it, so it moves with the player.
#[derive(Actor, Default)]
#[actor(relevant_with_owner, on_leave = keep)]
pub struct Crate {
    #[rep]
    pub good: Option<Good>,
    #[rep]
    pub tons: u32,
    #[rep]
    pub ship: Ref<Freighter>,
    #[rep]
    pub stacked_on: Ref<Crate>,
}

pub fn protocol() -> Result<Protocol, onrep::Error> {
    game::with_actors(Protocol::builder("galaxy cluster 1"))
        .actor::<Freighter>()
        .actor::<Crate>()
        .build()
}

/// By system.
pub fn stars(world: &World) -> BTreeMap<u32, Ref<Star>> {
    world.iter::<Star>().map(|(actor, star)| (star.system, actor)).collect()
}

/// The number of the server that has a system. Servers count from 1.
pub fn server_of(system: u32, servers: u32) -> u32 {
    system % servers + 1
}

pub fn server_id(number: u32) -> ServerId {
    ServerId::new(number.into())
}

/// What a player logs in with, at any server. A real game would use a signed ticket.
pub fn token(player: u32) -> String {
    format!("player-{player}")
}

pub fn player_of(token: &str) -> Option<u32> {
    token.strip_prefix("player-")?.parse().ok()
}

pub fn client_id(player: u32) -> ClientId {
    ClientId::new(player.into())
}
