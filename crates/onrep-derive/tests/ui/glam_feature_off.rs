use onrep::prelude::*;

#[derive(Actor, Default)]
struct Field { #[rep] velocity: glam::Vec3 }

#[derive(Actor, Default)]
struct Place { #[rep(position, interpolate)] place: glam::Vec2 }

#[derive(Replicate)]
struct Turn(#[rep(rotation = 12)] glam::Quat);

fn main() {}
