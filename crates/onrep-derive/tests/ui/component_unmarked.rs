use onrep::prelude::*;

#[derive(Replicate, Default)]
struct Health(u8);

#[onrep::rpcs]
impl Health {
    #[client(reliable)]
    fn hurt(&mut self, cx: &mut Context<Self>, amount: u8);
}

fn main() {}
