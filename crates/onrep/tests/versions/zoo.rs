//! A release with every kind of type and attribute. `schema.json` is its export, so it must not change.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{ComponentRef, Driven, Placement, ProtocolBuilder, RigidBody, Serde, Tracked};

use crate::scene::{game, ms};

pub const TEAM: Group = Group::new(1);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Tree {
    branches: Vec<Tree>,
    named: BTreeMap<String, Tree>,
    next: Option<Box<Tree>>,
    leaf: u8,
}

impl Tree {
    fn random(rng: &mut Rng, depth: u8) -> Self {
        let Some(depth) = depth.checked_sub(1) else { return Self::default() };
        Self {
            branches: (0..rng.u8(..3)).map(|_| Self::random(rng, depth)).collect(),
            named: [(rng.u8(..2).to_string(), Self::random(rng, depth))].into(),
            next: rng.bool().then(|| Box::new(Self::random(rng, depth))),
            leaf: rng.u8(..),
        }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub enum Shape {
    Line(u8, String),
    #[default]
    Point,
    #[rep(alias = "Round", fallback = Point)]
    Circle {
        #[rep(quantise = 0.25)]
        radius: f32,
    },
}

impl Shape {
    fn random(rng: &mut Rng) -> Self {
        match rng.u8(..3) {
            0 => Self::Line(rng.u8(..), rng.u8(..).to_string()),
            1 => Self::Point,
            _ => Self::Circle { radius: rng.u8(..).into() },
        }
    }
}

#[derive(serde::Serialize, serde::Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Foreign {
    words: Vec<String>,
    count: u32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Metres(u16);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct PartlySaved(u8, #[rep(save_only)] u64, u8);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub points: u16,
    #[rep(save_only)]
    seed: u32,
}

#[onrep::rpcs(component)]
impl Health {
    #[server(reliable, validate = any, alias = "mend")]
    pub fn heal(&mut self, _: &mut Context, #[rep(alias = "by", default = 5)] amount: u16) -> u16 {
        self.points = self.points.saturating_add(amount);
        self.points
    }

    fn any(&self, _: &Context, _: &u16) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(alias = "Menagerie")]
pub struct Zoo {
    #[rep]
    unsigned: (u8, u16, u32, u64, u128),
    #[rep]
    signed: (i8, i16, i32, i64, i128),
    #[rep]
    others: (bool, char, f32, f64, (), Duration),
    #[rep(quantise = 0.01)]
    stepped: (f32, f64),
    #[rep(angle = 10)]
    aim: f32,
    #[rep(alias = "title", skip_replay)]
    text: String,
    #[rep]
    references: (Option<Ref<Marker>>, AnyRef, ComponentRef<Health>),
    #[rep]
    tree: Tree,
    #[rep]
    shape: Shape,
    #[rep]
    shapes: Tracked<Vec<Shape>>,
    #[rep]
    queue: VecDeque<Result<u8, String>>,
    #[rep]
    set: BTreeSet<(u8, String)>,
    #[rep]
    map: HashMap<u16, Shape>,
    #[rep]
    foreign: Serde<Foreign>,
    #[rep]
    boxed: Box<Metres>,
    #[rep]
    short: ([Option<Option<u8>>; 2], [u8; 0]),
    #[rep]
    long: Option<[u16; 100]>,
    #[rep]
    partly_saved: PartlySaved,
    #[rep]
    pub health: Health,
    #[rep(group = team)]
    orders: u8,
    #[rep(owner_only)]
    gold: u8,
    #[rep(save_only)]
    seed: u8,
    pub heard: Vec<Tree>,
}

#[onrep::rpcs]
impl Zoo {
    #[multicast(unreliable)]
    pub fn rustle(&mut self, _: &mut Context<Self>, tree: Tree) {
        self.heard.push(tree);
    }

    #[client(reliable)]
    fn tell(&mut self, cx: &mut Context<Self>, #[rep(quantise = 0.1)] at: [f32; 2]);

    fn team(&self) -> Group {
        TEAM
    }
}

impl Zoo {
    /// Changes one field. A float is given a value that its encoding keeps.
    pub fn change(&mut self, rng: &mut Rng, marker: Ref<Marker>) {
        let byte = rng.u8(..);
        match rng.u8(..19) {
            0 => self.unsigned = (byte, rng.u16(..), rng.u32(..), rng.u64(..), rng.u128(..)),
            1 => self.signed = (rng.i8(..), rng.i16(..), rng.i32(..), rng.i64(..), rng.i128(..)),
            2 => {
                self.others = (rng.bool(), rng.char(..), rng.f32(), rng.f64(), (), ms(byte.into()))
            }
            3 => self.stepped = (byte.into(), byte.into()),
            4 => self.text.push(rng.char(..)),
            5 => self.references.0 = rng.bool().then_some(marker),
            6 => self.tree = Tree::random(rng, 3),
            7 => self.shape = Shape::random(rng),
            8 => self.shapes.push(Shape::random(rng)),
            9 => self.queue.push_front(if rng.bool() { Ok(byte) } else { Err(byte.to_string()) }),
            10 => _ = self.set.insert((byte, byte.to_string())),
            11 => _ = self.map.insert(rng.u16(..4), Shape::random(rng)),
            12 => self.foreign.words.push(byte.to_string()),
            13 => self.boxed.0 = rng.u16(..),
            14 => self.short.0 = [Some(None), rng.bool().then_some(Some(byte))],
            15 => self.long.get_or_insert([1; 100])[rng.usize(..100)] = rng.u16(..),
            16 => self.partly_saved = PartlySaved(byte, 0, !byte),
            17 => self.orders = byte,
            _ => self.gold = byte,
        }
    }
}

#[derive(Actor, Default)]
pub struct Marker;

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Single {
    #[rep]
    pub value: u8,
}

#[derive(Actor, Default)]
pub struct Conditional {
    #[rep(skip_owner)]
    a: u8,
    #[rep(initial_only)]
    b: u8,
    #[rep(initial_or_owner)]
    c: u8,
    #[rep(simulated_only)]
    d: u8,
    #[rep(autonomous_only)]
    e: u8,
    #[rep(replay_only)]
    f: u8,
    #[rep(replay_or_owner)]
    g: u8,
    #[rep(when = is_open)]
    h: u8,
    #[rep(from_owner = any)]
    i: u8,
}

impl Conditional {
    fn is_open(&self) -> bool {
        true
    }

    fn any(&self, _: &Context<Self>, _: &u8) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
#[actor(history = 0.6, with_motion)]
pub struct Walker {
    #[rep(position, interpolate)]
    pub place: Placement,
}

impl Predict for Walker {
    type Input = i8;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &i8) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, run: &i8, _: &World) {
        self.place.position[0] += f32::from(*run);
    }
}

#[derive(Actor, Default)]
pub struct Car {
    #[rep(position, interpolate)]
    pub body: RigidBody,
}

impl Driven for Car {
    type Input = (bool, f32);
    const STEP: Duration = ms(20);

    fn validate(&self, _: &(bool, f32)) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
#[actor(predicted_spawn)]
pub struct Rocket {
    #[rep(interpolate)]
    pub movement: Movement,
}

#[derive(Actor, Default)]
#[actor(local)]
pub struct Spark;

/// In no release but the next. Its name comes first, so that every other type gets another number.
#[derive(Actor, Default)]
pub struct Aardvark {
    #[rep]
    pub size: u8,
}

pub const TYPES: [fn(ProtocolBuilder) -> ProtocolBuilder; 8] = [
    ProtocolBuilder::actor::<Zoo>,
    ProtocolBuilder::actor::<Marker>,
    ProtocolBuilder::actor::<Single>,
    ProtocolBuilder::actor::<Conditional>,
    ProtocolBuilder::predicted::<Walker>,
    ProtocolBuilder::driven::<Car>,
    ProtocolBuilder::actor::<Rocket>,
    ProtocolBuilder::actor::<Spark>,
];

pub fn released() -> ProtocolBuilder {
    TYPES.iter().fold(game().version(1), |builder, add| add(builder))
}

pub fn next() -> ProtocolBuilder {
    released().version(2).actor::<Aardvark>()
}

/// Whether a client of the zoo's release is served by a server that is given this file.
pub fn is_served_by(schema: impl AsRef<[u8]>) -> bool {
    let mut net = onrep::testing::Harness::new(&next().accept(schema).build().unwrap());
    let old = released().build().unwrap();
    let client = net.add_client_of(&old, Default::default(), ClientConfig::default());
    let single = net.world().spawn(Single { value: 7 }).unwrap();
    net.run_until_synced();
    net.world_of(client).get(single).is_ok_and(|single| single.value == 7)
}
