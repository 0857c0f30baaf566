use onrep::prelude::*;

#[derive(Actor, Default)]
struct Player;

#[onrep::rpcs(reliable)]
impl Player {
    #[server(reliable)]
    fn unvalidated(&mut self, _: &mut Context<Self>) {}

    #[client]
    fn no_reliability(&mut self, cx: &mut Context<Self>);

    #[client(reliable, unreliable)]
    fn both(&mut self, cx: &mut Context<Self>);

    #[client(reliable, ordered)]
    fn unknown(&mut self, cx: &mut Context<Self>);

    #[client(reliable)]
    #[multicast(reliable)]
    fn two_routes(&mut self, cx: &mut Context<Self>);

    #[client(reliable)]
    #[cfg(unix)]
    fn conditional(&mut self, _: &mut Context<Self>) {}

    #[client(reliable)]
    async fn waits(&mut self, cx: &mut Context<Self>);

    #[client(reliable)]
    fn generic<T>(&mut self, cx: &mut Context<Self>, value: T);

    #[client(reliable)]
    fn no_context(&mut self, amount: u8);

    #[client(reliable)]
    fn consumes(self, cx: &mut Context<Self>);

    #[client(reliable)]
    fn other_context(&mut self, cx: &mut u8);

    #[client(reliable)]
    fn borrows(&mut self, cx: &mut Context<Self>, text: &str);

    #[client(reliable)]
    fn pattern(&mut self, cx: &mut Context<Self>, (x, y): (u8, u8));

    #[client(reliable)]
    fn long(&mut self, cx: &mut Context<Self>, a: u8, b: u8, c: u8, d: u8, e: u8, f: u8,
        g: u8, h: u8, i: u8, j: u8, k: u8, l: u8, m: u8);
}

#[onrep::rpcs]
struct NotABlock;

#[onrep::rpcs]
impl Clone for Player {}

#[derive(Actor, Default)]
struct Forgetful;

impl Forgetful {
    #[multicast(reliable)]
    fn wave(&mut self, _: &mut Context<Self>) {}
}

// A call whose attribute is refused can still be made, with no further error.
fn play(world: &mut World, player: Ref<Player>, _: NotABlock) {
    let _ = world.call(player).unvalidated();
}

fn main() {}
