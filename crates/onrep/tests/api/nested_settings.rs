//! What `interpolate`, `notify` and `edits` do on a struct that is not a plain field of an actor.

use std::collections::BTreeMap;

use onrep::Interpolate;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

#[derive(Replicate, Clone, Default)]
struct Wheel {
    #[rep(interpolate)]
    travel: f32,
}

#[derive(Replicate, Clone, Default)]
enum Mount {
    #[default]
    Empty,
    Fitted(Wheel),
}

impl Interpolate for Mount {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        let (Self::Fitted(from), Self::Fitted(to)) = (self, to) else { return self.clone() };
        Self::Fitted(Wheel { travel: from.travel.interpolate(&to.travel, t) })
    }
}

macro_rules! build_with {
    ($(#[$setting:meta])* $parts:ty) => {{
        #[derive(Actor, Default)]
        struct Cart {
            $(#[$setting])*
            parts: $parts,
        }
        Protocol::builder("carts").actor::<Cart>().build()
    }};
}

#[test]
fn interpolate_is_refused_by_name_where_it_could_not_act() {
    for built in [
        build_with!(#[rep] Vec<Wheel>),
        build_with!(#[rep] BTreeMap<u8, (u8, Wheel)>),
        build_with!(#[rep] Option<Wheel>),
        build_with!(#[rep] Box<Wheel>),
        build_with!(
            #[rep]
            Mount
        ),
        build_with!(
            #[rep]
            [Wheel; 9]
        ),
    ] {
        let error = built.unwrap_err().to_string();
        assert!(error.contains("Cart.parts") && error.contains("`travel`"), "{error}");
    }
}

#[test]
fn interpolate_is_accepted_where_it_acts_or_is_never_sent() {
    build_with!(
        #[rep]
        ([Wheel; 8], Wheel)
    )
    .unwrap();
    build_with!(
        #[rep(interpolate)]
        Mount
    )
    .unwrap();
    build_with!(#[rep(save_only)] Vec<Wheel>).unwrap();
}

#[derive(Replicate, Default)]
struct Pouch {
    #[rep(notify = on_gold)]
    gold: u32,
    #[rep(edits = on_gems)]
    gems: Vec<u8>,
    #[rep(skip)]
    heard: u32,
}

impl Pouch {
    fn on_gold(&mut self, _: &mut Context, _: &u32) {
        self.heard += 1;
    }

    fn on_gems(&mut self, _: &mut Context, _: &[Edit<usize, u8>]) {
        self.heard += 1;
    }
}

#[derive(Actor, Default)]
struct Belt {
    #[rep]
    plain: Pouch,
    #[rep(notify = on_held)]
    held: (Vec<Pouch>, Option<Pouch>, Box<Pouch>, [Pouch; 1]),
    heard: u32,
}

impl Belt {
    fn on_held(
        &mut self,
        _: &mut Context<Self>,
        _: &(Vec<Pouch>, Option<Pouch>, Box<Pouch>, [Pouch; 1]),
    ) {
        self.heard += 1;
    }
}

#[test]
fn a_held_struct_notifies_only_through_the_field_that_holds_it() {
    let mut net = Harness::new(&Protocol::builder("belts").actor::<Belt>().build().unwrap());
    let client = net.add_client(Conditions::default());
    let belt = net.world().spawn(Belt::default()).unwrap();
    net.run_until_synced();
    let full = || Pouch { gold: 1, gems: vec![2], heard: 0 };
    net.world()[belt].plain = full();
    net.world()[belt].held = (vec![full()], Some(full()), Box::new(full()), [full()]);
    net.run_until_synced();

    let Belt { plain, held, heard } = &net.world_of(client)[belt];
    assert_eq!((plain.heard, *heard), (2, 1));
    for pouch in [&held.0[0], held.1.as_ref().unwrap(), &held.2, &held.3[0]] {
        assert_eq!((pouch.gold, pouch.heard), (1, 0));
    }
}
