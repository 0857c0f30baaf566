use onrep::prelude::*;

#[derive(Replicate, Default)]
struct Health(u8);

#[onrep::rpcs(component)]
impl Health {
    #[client(reliable)]
    fn heal(&mut self, cx: &mut Context);
}

#[onrep::rpcs(component)]
impl Health {
    #[client(reliable)]
    fn hurt(&mut self, cx: &mut Context);
}

fn main() {}
