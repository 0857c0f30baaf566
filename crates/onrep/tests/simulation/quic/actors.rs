//! The game's actors.

use fastrand::Rng;
use onrep::prelude::*;

#[derive(Actor, Default)]
pub struct Pawn {
    /// The server writes its time here each tick.
    #[rep]
    pub written_micros: u64,
    /// The numbers of the calls that have run on this side.
    pub calls: Vec<u32>,
}

#[onrep::rpcs]
impl Pawn {
    #[server(reliable, validate = allow)]
    pub fn up(&mut self, _: &mut Context<Self>, number: u32, _padding: Vec<u8>) {
        self.calls.push(number);
    }

    #[client(reliable)]
    pub fn down(&mut self, _: &mut Context<Self>, number: u32, _padding: Vec<u8>) {
        self.calls.push(number);
    }

    fn allow(&self, _: &Context<Self>, _: &u32, _: &Vec<u8>) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default, PartialEq)]
pub struct Prop {
    #[rep]
    pub number: u64,
    /// Sometimes too large for a datagram.
    #[rep]
    pub blob: Vec<u8>,
}

pub fn protocol() -> Protocol {
    Protocol::builder("over quic").actor::<Pawn>().actor::<Prop>().build().unwrap()
}

/// Up to `most` random bytes, and mostly far fewer.
pub fn noise(rng: &mut Rng, most: usize) -> Vec<u8> {
    let mut bytes = vec![0; (most as f64 * rng.f64().powi(4)) as usize];
    rng.fill(&mut bytes);
    bytes
}
