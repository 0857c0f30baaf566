use onrep::prelude::*;

struct Health(u8);

#[onrep::rpcs(component)]
impl Health {
    #[client(reliable)]
    fn heal(&mut self, cx: &mut Context, amount: u8);
}

fn main() {}
