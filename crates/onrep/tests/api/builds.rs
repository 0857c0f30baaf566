//! Builds that would misread each other are refused at login, and builds that agree connect.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::IpAddr;
use std::num::NonZeroU8;

use onrep::Serde;
use onrep::link::{self, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;
use serde::{Deserialize, Deserializer, Serialize};

/// Why the server refuses the client, if it does.
fn refusal(server: &Protocol, client: &Protocol) -> Option<String> {
    let mut net = Harness::new(server);
    let (near, far) = link::memory();
    net.server().add_connection(near);
    let mut client = Client::new(client, far, ClientConfig::default().token("1"));
    client.send(net.now());
    net.step();
    client.receive(net.now());
    match client.next_event() {
        Some(ClientEvent::Connected { .. }) => None,
        Some(ClientEvent::Disconnected(reason)) if reason.kind() == DisconnectKind::Mismatch => {
            Some(reason.text().into())
        }
        other => panic!("the login ended with {other:?}"),
    }
}

macro_rules! with_arguments {
    ($($arguments:tt)*) => {{
        #[derive(Actor, Default)]
        struct Tank;
        #[onrep::rpcs]
        impl Tank {
            #[client(reliable)]
            fn trade(&mut self, cx: &mut Context<Self>, $($arguments)*);
        }
        Protocol::builder("builds").actor::<Tank>().build().unwrap()
    }};
}

#[test]
fn swapped_arguments_of_one_type_are_refused() {
    let server = with_arguments!(give: u32, take: u32);
    let refused = refusal(&server, &with_arguments!(take: u32, give: u32)).unwrap();
    assert!(refused.contains("the builds differ in call Tank::trade"), "{refused}");
}

#[test]
fn arguments_of_different_encodings_are_refused() {
    let server = with_arguments!(#[rep(quantise = 0.1)] x: f32);
    assert_eq!(refusal(&server, &with_arguments!(#[rep(quantise = 0.1)] x: f32)), None);
    assert!(refusal(&server, &with_arguments!(#[rep(quantise = 0.5)] x: f32)).is_some());
    assert!(refusal(&server, &with_arguments!(x: f32)).is_some());
}

#[test]
fn how_an_argument_is_bound_makes_no_difference() {
    let server = with_arguments!(give: u32, take: u32);
    assert_eq!(refusal(&server, &with_arguments!(_give: u32, mut take: u32)), None);
    assert_eq!(refusal(&server, &with_arguments!(r#give: u32, __take: u32)), None);
}

/// A protocol with a `Serde` of the type, after any items that the type needs.
macro_rules! with_serde {
    ($ty:ty $(; $($item:item)*)?) => {{
        $($(#[derive(Serialize, Deserialize)] $item)*)?
        #[derive(Actor, Default)]
        struct Tank {
            #[rep]
            cargo: Vec<Serde<$ty>>,
        }
        Protocol::builder("builds").actor::<Tank>().build().unwrap()
    }};
}

/// Takes only one text, as a URL or a UUID takes only some.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct Checked(String);

impl TryFrom<String> for Checked {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text == "valid" { Ok(Self(text)) } else { Err("not valid") }
    }
}

#[test]
fn serde_types_of_different_shapes_are_refused() {
    let builds = [
        with_serde!(u32),
        with_serde!(i32),
        with_serde!(String),
        with_serde!(Vec<u32>),
        with_serde!(Option<u32>),
        with_serde!([u8; 2]),
        with_serde!([u8; 3]),
        with_serde!((NonZeroU8, IpAddr, u16)),
        with_serde!((NonZeroU8, IpAddr, i16)),
        with_serde!(BTreeMap<Checked, u8>),
        with_serde!(BTreeMap<Checked, i8>),
        with_serde!(BTreeMap<u8, i8>),
        with_serde!(T; struct T { x: f32, y: f32 }),
        with_serde!(T; struct T { y: f32, x: f32 }),
        with_serde!(T; struct T { x: f32, y: f32, z: f32 }),
        with_serde!(T; struct T { link: Checked, size: u16 }),
        with_serde!(T; struct T { link: Checked, size: i16 }),
        with_serde!(T; enum T { Stop, Go }),
        with_serde!(T; enum T { Go, Stop }),
        with_serde!(T; enum T { A { x: u8 }, B { x: u8 } }),
        with_serde!(T; enum T { A { x: u8 }, B { x: i8 } }),
        with_serde!(Vec<T>; enum T { A, B(u8, U) } enum U { C, D(Option<u8>) }),
        with_serde!(Vec<T>; enum T { A, B(u8, U) } enum U { C, D(Option<i8>) }),
        with_serde!((G<u8>, G<u16>); struct G<T> { it: T }),
        with_serde!((G<u8>, G<u64>); struct G<T> { it: T }),
        with_serde!(T; enum T { Pair(Box<T>, Box<T>), Leaf(u8) }),
        with_serde!(T; enum T { Pair(Box<T>, Box<T>), Leaf(i8) }),
        with_serde!(T; #[serde(transparent)] struct T(Vec<(T, T, u8)>);),
        with_serde!(T; #[serde(transparent)] struct T(Vec<(T, T, i8)>);),
    ];
    for (at, server) in builds.iter().enumerate() {
        assert_eq!(refusal(server, server), None, "build {at}");
        for (other, client) in builds.iter().enumerate().skip(at + 1) {
            let refused = refusal(server, client);
            assert!(refused.is_some_and(|why| why.contains("Tank.cargo")), "builds {at}, {other}");
        }
    }
}

#[test]
fn a_serde_argument_is_compared_too() {
    let server = with_arguments!(goods: Serde<u32>);
    assert!(refusal(&server, &with_arguments!(goods: Serde<i32>)).is_some());
}

#[test]
fn serde_types_of_one_shape_connect_whatever_they_are_called() {
    let server = with_serde!(Map;
        struct Map { start: Point, end: Point, roads: Vec<Road>, names: HashMap<u8, String> }
        struct Point { x: f32, y: f32 }
        enum Road { Straight(u32), Fork(Box<Road>, Box<Road>) }
    );
    let client = with_serde!(Chart;
        struct Chart { start: Origin, end: Goal, roads: VecDeque<Way>, names: BTreeMap<u8, Box<str>> }
        struct Origin { x: f32, y: f32 }
        struct Goal { x: f32, y: f32 }
        struct Metres(u32);
        enum Way { Straight(Metres), Fork(Box<Way>, Box<Way>) }
    );
    assert_eq!(refusal(&server, &client), None);
}

#[test]
fn a_deserializer_that_unwraps_its_errors_still_connects() {
    #[derive(Serialize)]
    struct Careless(u8);

    impl<'de> Deserialize<'de> for Careless {
        fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
            Ok(Self(u8::deserialize(source).unwrap()))
        }
    }

    assert_eq!(refusal(&with_serde!(Careless), &with_serde!(u8)), None);
}
