use onrep::prelude::*;

// What a macro pastes in is refused in the same words as what is written out.
macro_rules! actor {
    ($actor:ty, $argument:ty, $step:expr) => {
        #[derive(Replicate)]
        struct Coarse(#[rep(quantise = $step)] f32);

        #[onrep::rpcs]
        impl $actor {
            #[client(reliable)]
            fn say(&mut self, cx: &mut Context<Self>, text: $argument);
        }
    };
}

#[derive(Actor, Default)]
struct Player;

actor!(Player, &str, -1.0);

fn main() {}
