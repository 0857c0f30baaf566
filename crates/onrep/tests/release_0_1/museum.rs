//! The world of `save.json` and `page.json`: every kind of value, owner and rule.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::time::Duration;

use onrep::prelude::*;
use onrep::save::Load;
use onrep::{ProtocolBuilder, Serde, Tracked};

use crate::game::{Bag, Door, Player};

/// Neither fits a double.
pub const CURATOR: ClientId = ClientId::new(76_561_198_012_345_677);
pub const VISITOR: ClientId = ClientId::new(u64::MAX);
pub const STAFF: Group = Group::new((1 << 53) + 1);
pub const TIME: Duration = Duration::new(86_400, 1);

#[derive(Replicate, Clone, Debug, PartialEq)]
pub enum Order {
    #[rep(alias = "Rest")]
    Wait,
    Follow(Ref<Exhibit>),
    Go(i16, i16),
    Trade {
        price: u64,
        then: Option<Box<Order>>,
    },
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Pair<T>(T, T);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Metres(f64);

#[derive(serde::Serialize, serde::Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Foreign {
    name: String,
    serial: u64,
    weight: f64,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Exhibit {
    #[rep]
    unsigned: (u8, u16, u32, u64, u128, usize),
    #[rep]
    signed: (i8, i16, i32, i64, i128, isize),
    #[rep]
    pub floats: [f32; 6],
    #[rep]
    doubles: Vec<f64>,
    #[rep]
    pub nans: [f32; 2],
    #[rep]
    text: (bool, char, String),
    #[rep]
    options: Vec<Option<Option<u8>>>,
    #[rep]
    orders: VecDeque<Order>,
    #[rep]
    maps: (BTreeMap<String, u64>, BTreeMap<(u8, i8), bool>, HashMap<u64, String>),
    #[rep]
    sets: (BTreeSet<i64>, HashSet<String>),
    #[rep]
    structs: (Pair<u8>, Metres, Box<u16>, (), PhantomData<u8>),
    #[rep]
    tracked: Tracked<Vec<u8>>,
    #[rep]
    foreign: Vec<Serde<Foreign>>,
    #[rep]
    age: Duration,
    #[rep]
    ids: Option<(ClientId, Group)>,
    #[rep]
    references: (Ref<Exhibit>, Ref<Door>, AnyRef),
}

pub fn exhibit() -> Exhibit {
    let gate = Ref::of_level_key("gate");
    let foreign = |weight| Serde(Foreign { name: "vase".into(), serial: u64::MAX - 1, weight });
    Exhibit {
        unsigned: (u8::MAX, u16::MAX, u32::MAX, u64::MAX, u128::MAX, 7),
        signed: (i8::MIN, i16::MIN, i32::MIN, i64::MIN + 1, i128::MIN, -7),
        floats: [0.1, -0.0, f32::MAX, 1e-45, f32::INFINITY, f32::NEG_INFINITY],
        doubles: vec![5e-324, 0.1 + 0.2, 1e300],
        nans: [f32::from_bits(0x7fc0_0000), f32::from_bits(0xffc0_0001)],
        text: (true, '🚀', "Zoë \"☄\"\n\\\u{0}".into()),
        options: vec![None, Some(None), Some(Some(3))],
        orders: [
            Order::Wait,
            Order::Follow(Ref::from_id(1)),
            Order::Go(1, -2),
            Order::Trade { price: (1 << 53) + 1, then: Some(Box::new(Order::Wait)) },
        ]
        .into(),
        maps: (
            [("12".into(), u64::MAX), (String::new(), 0)].into(),
            [((1, -1), true), ((2, 0), false)].into(),
            [(CURATOR.get(), "9007199254740993".into())].into(),
        ),
        sets: ([i64::MIN, 0, i64::MAX].into(), ["only".into()].into()),
        structs: (Pair(1, 2), Metres(2.5), Box::new(9), (), PhantomData),
        tracked: Tracked::new(vec![0, 255]),
        // JSON has no infinity, so the second is saved as bytes.
        foreign: vec![foreign(1.5), foreign(f64::INFINITY)],
        age: Duration::new(u64::MAX, 999_999_999),
        ids: Some((CURATOR, STAFF)),
        references: (Ref::default(), gate, gate.any()),
    }
}

pub fn curator() -> Player {
    Player {
        movement: Movement::at([1.234_567, 2.0, 3.0]),
        aim: 7.0,
        tilt: [0.0, 0.6, 0.0, 0.8],
        warmth: 3.3,
        home: Some([10, 0, 0, 7].into()),
        bag: Bag { gold: 5, items: vec!["key".into()], heard: Vec::new() },
        health: 1,
        ammo: 2,
        noise: 3,
        stamina: 4,
        gait: 5,
        birthmark: 6,
        loadout: 7,
        loot: 8,
        orders: 9,
        kills: 10,
        ..Player::default()
    }
}

/// All the types but `Exhibit`.
pub fn builder() -> ProtocolBuilder {
    Protocol::builder("museum").save_version(3).actor::<Player>().actor::<Door>()
}

pub fn protocol() -> Protocol {
    builder().actor::<Exhibit>().build().unwrap()
}

pub fn place_level(world: &mut World) {
    for key in ["gate", "hatch", "portcullis"] {
        world.spawn_with(Door::default(), Spawn::new().level_key(key)).unwrap();
    }
}

/// Builds the world that the release saved.
pub fn build() -> Server {
    let mut server = Server::new(&protocol(), ServerConfig::default());
    let empty = r#"{"format": 1, "version": 3, "time": 86400.000000001, "actors": []}"#;
    server.load_json(empty, Load::new()).unwrap();
    let world = server.world_mut();
    place_level(world);
    world[Ref::<Door>::of_level_key("gate")].opened_by = Some(VISITOR);
    world.despawn(Ref::<Door>::of_level_key("portcullis")).unwrap();
    world.join_group(CURATOR, STAFF);
    world.join_group(CURATOR, Group::new(u64::MAX));

    world.spawn(exhibit()).unwrap();
    let owned = Spawn::new().owner(CURATOR).on_leave(OnLeave::Keep);
    let player = world.spawn_with(curator(), owned).unwrap();
    let ruled = Spawn::new()
        .owner(player)
        .relevancy(Relevancy::WithOwner)
        .cull_distance(25.5)
        .priority(0.25)
        .frequency(4.0)
        .stays_relevant(true)
        .on_leave(OnLeave::Release);
    world.spawn_with(Player::default(), ruled).unwrap();
    world.spawn_with(Door::default(), Spawn::new().group(STAFF)).unwrap();
    let only = world.spawn_with(Door::default(), Spawn::new().only_for(CURATOR)).unwrap();
    world.show(only, VISITOR).unwrap();
    let gate = Ref::<Door>::of_level_key("gate");
    let hidden = world.spawn_with(Door::default(), Spawn::new().owner(gate)).unwrap();
    world.hide(hidden, VISITOR).unwrap();
    world.spawn_with(Door::default(), Spawn::new().local()).unwrap();
    let gone = world.spawn(Door::default()).unwrap();
    world.despawn(gone).unwrap();
    server
}
