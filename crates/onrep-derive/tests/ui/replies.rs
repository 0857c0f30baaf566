use onrep::prelude::*;

#[derive(Actor, Default)]
struct Shop;

#[onrep::rpcs]
impl Shop {
    #[multicast(reliable)]
    fn to_everyone(&mut self, _: &mut Context<Self>) -> u8 {
        1
    }

    #[client(unreliable)]
    fn may_be_lost(&mut self, _: &mut Context<Self>) -> u8 {
        1
    }

    #[client(reliable)]
    fn borrowed(&mut self, _: &mut Context<Self>) -> &str {
        "yes"
    }

    #[client(reliable)]
    fn borrowed_inside(&mut self, _: &mut Context<Self>) -> Result<u8, &'static str> {
        Err("no")
    }

    #[client(reliable)]
    fn opaque(&mut self, _: &mut Context<Self>) -> impl Replicate {
        1_u8
    }

    #[client(reliable)]
    fn clashing(&mut self, cx: &mut Context<Self>, responder: u8) -> bool;

    // With a body there is no event, and so no clash.
    #[client(reliable)]
    fn not_clashing(&mut self, _: &mut Context<Self>, responder: u8) -> u8 {
        responder
    }
}

// None of these is a further mistake.
fn make_calls(world: &mut World, shop: Ref<Shop>) {
    _ = world.call(shop).to_everyone();
    _ = world.call(shop).may_be_lost().map(|mut reply| reply.try_take());
    _ = world.call(shop).borrowed().map(|mut reply| reply.try_take());
    _ = world.call(shop).borrowed_inside();
    _ = world.call(shop).opaque();
    _ = world.call(shop).clashing(1).map(|mut reply| reply.try_take());
    _ = world.call(shop).not_clashing(1);
}

fn take_event(call: ShopCall) {
    let ShopCall::Clashing { .. } = call;
}

fn main() {}
