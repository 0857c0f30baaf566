use onrep::prelude::*;

#[derive(Actor)]
struct NoDefault { #[rep] health: u8 }

#[derive(Default)]
struct Plain;

#[derive(Actor, Default)]
struct Unsupported { #[rep] plain: Plain }

#[derive(Actor, Default)]
struct UnsupportedElement { #[rep] times: Vec<std::time::Instant> }

#[derive(Actor, Default)]
struct NotAPosition { #[rep(position)] place: f32 }

#[derive(Replicate)]
struct NotARotation(#[rep(rotation = 12)] f32);

#[derive(Replicate)]
struct NotSmooth(#[rep(interpolate)] String);

#[derive(Replicate)]
struct NotACollection(#[rep(edits = on_edits)] u8);

impl NotACollection {
    fn on_edits(&mut self, _: &mut Context, _: &[Edit<usize, u8>]) {}
}

#[derive(Replicate)]
struct SkippedWithoutDefault(#[rep(skip)] std::time::Instant);

#[derive(Actor, Default)]
struct Caller;

#[onrep::rpcs]
impl Caller {
    #[client(reliable)]
    fn unsupported(&mut self, cx: &mut Context<Self>, plain: Plain);
}

fn main() {}
