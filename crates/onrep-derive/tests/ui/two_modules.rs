use onrep::prelude::*;

#[derive(Actor, Default)]
struct Player;

#[onrep::rpcs]
impl Player {
    #[multicast(reliable)]
    fn wave(&mut self, cx: &mut Context<Self>);
}

mod movement {
    use super::*;

    #[onrep::rpcs]
    impl Player {
        #[multicast(reliable)]
        fn jump(&mut self, cx: &mut Context<Self>);
    }
}

fn main() {}
