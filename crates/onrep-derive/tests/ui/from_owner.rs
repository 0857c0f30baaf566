use onrep::prelude::*;

#[derive(Replicate)]
struct InComponent(#[rep(from_owner = check)] u8);

#[derive(Actor, Default)]
struct HiddenFromOwner { #[rep(from_owner = check, skip_owner)] head: u8 }

#[derive(Actor, Default)]
struct SentOnce { #[rep(from_owner = check, initial_only)] head: u8 }

#[derive(Actor, Default)]
struct NeverSent { #[rep(from_owner = check, save_only)] head: u8 }

#[derive(Actor, Default)]
struct NoValidator { #[rep(from_owner)] head: u8 }

#[derive(Actor, Default)]
struct MissingValidator { #[rep(from_owner = check)] head: u8 }

#[derive(Actor, Default)]
struct WrongSignature { #[rep(from_owner = check)] head: u8 }

impl WrongSignature {
    fn check(&self, _: &u8) -> bool {
        true
    }
}

fn main() {}
