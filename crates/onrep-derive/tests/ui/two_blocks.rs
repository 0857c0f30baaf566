use onrep::prelude::*;

#[derive(Actor, Default)]
struct Player;

#[onrep::rpcs]
impl Player {
    #[multicast(reliable)]
    fn wave(&mut self, _: &mut Context<Self>) {}
}

#[onrep::rpcs]
impl Player {
    #[multicast(reliable)]
    fn jump(&mut self, _: &mut Context<Self>) {}
}

fn main() {}
