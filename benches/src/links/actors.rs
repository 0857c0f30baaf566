//! The actors of the links workload. Times are the simulation's, in microseconds.

use std::time::Duration;

use onrep::prelude::*;

/// About what a change to a [`Unit`] costs.
pub const UNIT_BYTES: u32 = 37;

/// The game's state: every one changes in every tick.
#[derive(Actor, Default, PartialEq)]
pub struct Unit {
    #[rep]
    pub written: u64,
    #[rep]
    pub noise: [u64; 4],
}

/// An actor that is too large for a datagram.
#[derive(Actor, Default)]
pub struct Cargo {
    #[rep]
    pub bytes: Vec<u8>,
    pub opened: bool,
}

#[onrep::rpcs]
impl Cargo {
    #[multicast(reliable)]
    pub fn open(&mut self, _: &mut Context<Self>) {
        self.opened = true;
    }
}

/// The player's actor, which both sides call in every tick.
#[derive(Actor, Default)]
pub struct Pawn {
    /// When each call was made that has run here since the last frame.
    pub calls: Vec<Duration>,
}

#[onrep::rpcs]
impl Pawn {
    #[server(reliable, validate = allow)]
    pub fn up(&mut self, _: &mut Context<Self>, made: u64) {
        self.calls.push(Duration::from_micros(made));
    }

    #[client(reliable)]
    pub fn down(&mut self, _: &mut Context<Self>, made: u64) {
        self.calls.push(Duration::from_micros(made));
    }

    fn allow(&self, _: &Context<Self>, _: &u64) -> Verdict {
        Verdict::Accept
    }
}

pub fn protocol() -> anyhow::Result<Protocol> {
    Ok(Protocol::builder("links").actor::<Unit>().actor::<Cargo>().actor::<Pawn>().build()?)
}
