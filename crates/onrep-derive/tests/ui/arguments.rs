use onrep::prelude::*;

#[derive(Actor, Default)]
struct Player;

#[onrep::rpcs]
impl Player {
    #[client(reliable)]
    fn unknown(&mut self, cx: &mut Context<Self>, #[rep(nonsense)] x: f32);

    #[client(reliable)]
    fn condition(&mut self, _: &mut Context<Self>, #[rep(owner_only)] _x: f32) {}

    #[client(reliable)]
    fn others(
        &mut self,
        cx: &mut Context<Self>,
        #[rep(skip)] a: f32,
        #[rep(quantise = 0.1, interpolate)] b: f32,
        #[rep(notify = on_c)] c: f32,
    );

    #[client(reliable)]
    fn two_encodings(&mut self, cx: &mut Context<Self>, #[rep(quantise = 0.1, angle = 8)] x: f32);

    #[client(reliable)]
    fn out_of_range(&mut self, cx: &mut Context<Self>, #[rep(angle = 99)] x: f32);

    #[client(reliable)]
    fn on_context(&mut self, #[rep(quantise = 0.1)] cx: &mut Context<Self>, x: f32);

    #[client(reliable)]
    #[rep(quantise = 0.1)]
    fn on_call(&mut self, cx: &mut Context<Self>, x: f32);
}

// A call whose argument's setting is refused can still be made, with no further error.
fn play(world: &mut World, player: Ref<Player>) {
    let _ = world.call(player).unknown(1.0);
}

fn main() {}
