use onrep::prelude::*;

#[derive(Replicate, Default)]
struct Health(u8);

#[onrep::rpcs(component)]
impl Health {
    #[client(reliable)]
    fn heal(&mut self, _: &mut Context<Self>, amount: u8) {
        self.0 += amount;
    }

    #[server(reliable, validate = may_hurt)]
    fn hurt(&mut self, cx: &mut Context, amount: u8);

    fn may_hurt(&self, _: &Context<Self>, _: &u8) -> Verdict {
        Verdict::Accept
    }

    #[server(reliable)]
    fn unchecked(&mut self, cx: &mut Context);

    #[client(reliable)]
    fn no_context(&mut self);
}

#[derive(Replicate, Default)]
struct Mana(u8);

#[onrep::rpcs(components)]
impl Mana {
    #[client(reliable)]
    fn drain(&mut self, cx: &mut Context);
}

#[derive(Actor, Default)]
struct Player {
    #[rep]
    health: Health,
}

fn make_calls(world: &mut World, player: Ref<Player>, health: onrep::ComponentRef<Health>) {
    _ = world.call_component::<Health>(player).heal(1);
    _ = world.call(player).heal(1);
    _ = world.call(health).heal(1);
    _ = world.call_component::<Player>(player);
}

fn main() {}
