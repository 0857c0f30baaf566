use onrep::prelude::*;

#[derive(Actor, Default)]
#[actor(on_spawn = no_context)]
struct Player {
    #[rep(notify = no_old)]
    a: u16,
    #[rep(notify = other_type)]
    b: u16,
    #[rep(notify = returns)]
    c: u16,
    #[rep(notify = missing)]
    d: u16,
    #[rep(edits = other_type)]
    e: Vec<u8>,
    #[rep(when = no_context)]
    f: u16,
    #[rep(group = no_context)]
    g: u16,
}

#[onrep::rpcs]
impl Player {
    #[server(reliable, validate = by_value)]
    fn jump(&mut self, cx: &mut Context<Self>, height: f32);

    #[server(reliable, validate = gives_bool)]
    fn duck(&mut self, cx: &mut Context<Self>);

    fn no_context(&self) {}
    fn no_old(&mut self, _: &mut Context<Self>) {}
    fn other_type(&mut self, _: &mut Context<Self>, _: &u32) {}
    fn returns(&mut self, _: &mut Context<Self>, _: &u16) -> bool { true }
    fn by_value(&self, _: &Context<Self>, _: f32) -> Verdict { Verdict::Accept }
    fn gives_bool(&self, _: &Context<Self>) -> bool { true }
}

fn main() {}
