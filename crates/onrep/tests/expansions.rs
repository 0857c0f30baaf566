//! The macros take whatever Rust allows around them, and expand without warnings.
#![deny(warnings, missing_docs, missing_debug_implementations, unused_qualifications)]

use std::marker::PhantomData;
use std::time::Instant;

use onrep::prelude::*;

/// A public actor, with no prelude in scope and the usual names taken.
pub mod public {
    #[allow(dead_code)]
    struct Option;
    #[allow(dead_code)]
    struct Result;

    #[derive(onrep::Replicate)]
    struct Private(u8);

    /// An actor.
    #[derive(onrep::Actor, Debug, Default)]
    pub struct Open {
        /// A field.
        #[rep(notify = r#match, quantise = 0.5)]
        pub r#type: f32,
        #[rep]
        r#loop: core::option::Option<u8>,
    }

    #[onrep::rpcs]
    impl Open {
        #[multicast(reliable)]
        fn r#move(&mut self, cx: &mut onrep::Context<Self>, r#in: onrep::Ref<Self>, it: Private);

        /// A documented call.
        #[client(unreliable)]
        pub fn bump(&mut self, _: &mut onrep::Context<'_, Self>, mut by: f32, _unused: ()) {
            by *= 2.0;
            self.r#type += by;
        }

        #[server(reliable, validate = anything)]
        fn upload(&mut self, cx: &mut onrep::Context<Self>, r#ref: Vec<u8>);

        fn anything<T>(&self, _: &onrep::Context<Self>, _: &T) -> onrep::Verdict {
            onrep::Verdict::Accept
        }

        fn r#match(&self, _: &onrep::Context<Self>, _: &f32) {}
    }

    /// Makes the call whose argument is private.
    pub fn call(world: &mut onrep::World, actor: onrep::Ref<Open>) {
        world.call(actor).r#move(actor, Private(1)).unwrap();
    }
}

trait Units {
    type Length;
}

/// Neither replicated nor `Default`.
struct Metric;

impl Units for Metric {
    type Length = u16;
}

#[derive(Replicate)]
struct Measured<U, Cache, T = u8, const N: usize = 2>
where
    U: Units,
    T: Copy,
{
    length: U::Length,
    units: PhantomData<U>,
    #[rep(skip)]
    cache: Option<Cache>,
    #[rep(edits = on_edits)]
    values: [T; N],
}

impl<U: Units, Cache, T: Copy, const N: usize> Measured<U, Cache, T, N> {
    fn on_edits(&mut self, _: &mut Context, _: &[Edit<usize, T>]) {
        self.cache = None;
    }
}

#[derive(Replicate)]
enum Tree<T> {
    Leaf(Ref<T>, #[rep(skip)] ()),
    Branch { r#in: Vec<Self> },
}

macro_rules! actor {
    ($name:ident { $(#[$rep:meta] $field:ident: $ty:ty),* } $call:ident($argument:ident) if $check:ident) => {
        #[derive(Actor, Default)]
        #[actor(on_spawn = begin)]
        struct $name { $(#[$rep] $field: $ty),* }

        #[onrep::rpcs]
        impl $name {
            #[server(reliable, validate = $check)]
            fn $call(&mut self, cx: &mut Context<Self>, $argument: String);

            fn begin(&mut self, _: &mut Context<Self>) {}
        }
    };
}

actor!(Made {
    #[rep(position, interpolate, quantise = 0.1)] place: [f32; 2],
    #[rep(rotation = 10, interpolate)] turn: [f32; 4],
    #[rep(notify = on_name, when = is_named)] name: String,
    #[rep] measured: Option<Measured<Metric, Instant>>,
    #[rep] trees: Vec<Tree<Made>>
} say(text) if is_short);

impl Made {
    fn is_short(&self, _: &Context<Self>, text: &str) -> Verdict {
        Verdict::require(text.len() < 9, "too long")
    }

    fn is_named(&self) -> bool {
        true
    }

    fn on_name(&mut self, _: &mut Context<Self>, _: &str) {}
}

fn network() -> (onrep::testing::Harness, ClientId) {
    let protocol = Protocol::builder("macros").actor::<public::Open>().actor::<Made>();
    let mut net = onrep::testing::Harness::new(&protocol.build().unwrap());
    let host = net.add_host();
    (net, host)
}

#[test]
fn generic_components_of_a_macro_made_actor_replicate() {
    let (mut net, host) = network();
    let cache = Some(Instant::now());
    let measured = Some(Measured { length: 3, units: PhantomData, cache, values: [4, 5] });
    let trees = vec![Tree::Branch { r#in: vec![Tree::Leaf(Ref::default(), ())] }];
    let actor = net.world().spawn(Made { measured, trees, ..Made::default() }).unwrap();
    net.run_until_synced();
    let made = &net.world_of(host)[actor];
    assert!(matches!(made.measured, Some(Measured { length: 3, cache: None, values: [4, 5], .. })));
    assert!(matches!(&made.trees[..], [Tree::Branch { r#in }] if r#in.len() == 1));
}

#[test]
fn a_call_with_no_body_prints_the_arguments_that_can_be_printed() {
    let (mut net, host) = network();
    let actor = net.world().spawn(public::Open::default()).unwrap();
    public::call(net.world(), actor);
    net.run_until_synced();
    let calls = net.take_events(host).into_iter().filter_map(|event| match event {
        ClientEvent::Call(call) => Some(format!("{:?}", call.take::<public::Open>().ok()?.1)),
        _ => None,
    });
    assert_eq!(calls.collect::<Vec<_>>(), ["Move { in: #1, it: .. }"]);
    assert_eq!(format!("{:?}", MadeCall::Say { text: "hi".into() }), r#"Say { text: "hi" }"#);
}

/// Every part of an actor comes in as a fragment, which the macros get in an invisible group.
macro_rules! fragments {
    (
        $vis:vis $name:ident as $actor:ty, $cx:ty, $route:meta, $setting:meta, $module:path,
        $bits:literal, $sum:expr, $count:expr, $pattern:pat_param, $argument:ty, $body:block, $item:item
    ) => {
        #[derive(Actor, Default)]
        #[actor(cull_distance = $sum * 10.0)]
        $vis struct $name {
            #[rep(position, quantise = $sum * 2.0)]
            place: [f32; 2],
            #[rep($setting, angle = $bits)]
            angles: [f32; $count * 2],
            #[rep(with = $module)]
            flag: bool,
            results: Vec<f32>,
        }

        #[onrep::rpcs]
        impl $actor {
            const DOUBLE: f32 = $sum * 2.0;

            #[$route]
            $vis fn measure(&mut self, _: $cx, #[rep(quantise = $sum * 2.0)] x: $argument) {
                self.results = vec![x, $sum * 2.0, Self::DOUBLE, Self::double()];
            }

            #[$route]
            fn list(&mut self, cx: $cx, $pattern: [$argument; $count * 2], me: Ref<Self>);

            #[$route]
            fn rest(&mut self, _: $cx) $body

            fn double() -> f32 {
                $sum * 2.0
            }

            $item
        }
    };
}

mod as_byte {
    pub(crate) type Wire = u8;

    pub(crate) fn to_wire(flag: &bool) -> Wire {
        (*flag).into()
    }

    pub(crate) fn from_wire(byte: Wire) -> bool {
        byte != 0
    }
}

fragments!(
    pub(crate) Pasted as Pasted, &mut Context<Self>, multicast(reliable), skip_owner,
    as_byte, 8, 0.5 + 0.5, 1 + 1, values, f32, {},
    #[multicast(reliable)]
    fn clear(&mut self, _: &mut Context<Self>) {
        self.results.clear();
    }
);

#[test]
fn fragments_mean_what_they_would_without_the_macros() {
    let protocol = Protocol::builder("macros").actor::<Pasted>().build().unwrap();
    let mut net = onrep::testing::Harness::new(&protocol);
    let host = net.add_host();
    // Within (0.5 + 0.5) * 10 of the actor, and not within 0.5 + 0.5 * 10.
    net.world().set_viewers(host, [onrep::Viewer::at([12.0_f32, 0.0])]);
    let pasted = Pasted { place: [3.9, 0.0], flag: true, ..Pasted::default() };
    let actor = net.world().spawn(pasted).unwrap();
    net.run_until_synced();
    net.world().call(actor).clear().unwrap();
    net.world().call(actor).rest().unwrap();
    net.world().call(actor).list([0.0; 4], actor).unwrap();
    net.world().call(actor).measure(3.9).unwrap();
    net.run_until_synced();
    let replica = &net.world_of(host)[actor];
    assert_eq!((replica.place, replica.flag), ([4.0, 0.0], true));
    assert_eq!(replica.results, [4.0, 2.0, 2.0, 2.0]);
}

/// A game's own items may have the names that generated code would like to use.
#[allow(dead_code, non_upper_case_globals, unused_macros)]
mod taken {
    macro_rules! assert {
        () => {};
    }
    macro_rules! stringify {
        () => {};
    }
    const sender: u8 = 0;

    #[derive(onrep::Actor, Default)]
    #[actor(priority = 2.0)]
    struct Crowded {
        #[rep(quantise = 0.5, group = group)]
        x: f32,
    }

    #[onrep::rpcs]
    impl Crowded {
        #[client(reliable)]
        fn go(&mut self, cx: &mut onrep::Context<Self>, #[rep(angle = 8)] to: f32);

        fn group(&self) -> onrep::Group {
            onrep::Group::new(1)
        }
    }
}
