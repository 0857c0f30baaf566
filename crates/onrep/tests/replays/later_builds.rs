//! A replay plays in a later build by the rules of `docs/versions.md`, or that build says why not.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use onrep::Limits;
use onrep::prelude::*;
use onrep::replay::{Playback, Replay, ReplayError};

use crate::game::{Kind, SECOND, Screen, TICK};

mod old {
    use super::*;

    #[derive(Replicate, Clone, Default)]
    pub struct Item {
        pub id: u8,
        pub removed: String,
        pub weight: f32,
    }

    #[derive(Replicate, Clone, Default)]
    pub enum Weapon {
        #[default]
        Fist,
        Blade {
            edge: u8,
        },
        Club,
        Whip(u8),
    }

    #[derive(Replicate, Default)]
    pub struct Gold(pub u16);

    #[derive(Actor, Default)]
    pub struct Knight {
        #[rep]
        pub hp: u8,
        #[rep]
        pub removed: Vec<u32>,
        #[rep]
        pub debt: i8,
        #[rep(quantise = 0.25)]
        pub reach: f32,
        #[rep(angle = 12)]
        pub yaw: f32,
        #[rep(rotation = 12)]
        pub facing: [f32; 4],
        #[rep]
        pub gold: Gold,
        #[rep]
        pub fame: u16,
        #[rep]
        pub items: Vec<Item>,
        #[rep]
        pub stash: BTreeMap<u8, Option<Item>>,
        #[rep]
        pub weapons: Vec<Weapon>,
        #[rep]
        pub pet: AnyRef,
        #[rep]
        pub motto: String,
    }

    #[onrep::rpcs]
    impl Knight {
        #[multicast(reliable)]
        fn yell(&mut self, cx: &mut Context<Self>, loud: u8, removed: bool, with: Weapon);

        #[multicast(reliable)]
        fn dance(&mut self, cx: &mut Context<Self>, steps: Vec<u8>);

        #[multicast(unreliable)]
        fn creak(&mut self, cx: &mut Context<Self>);
    }

    #[derive(Actor, Default)]
    pub struct Dog {
        #[rep]
        pub age: u8,
    }

    #[onrep::rpcs]
    impl Dog {
        #[multicast(reliable)]
        fn bark(&mut self, cx: &mut Context<Self>);
    }
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Item {
    weight: f64,
    count: u16,
    #[rep(alias = "id")]
    kind: u32,
}

impl Default for Item {
    fn default() -> Self {
        Self { weight: 0.0, count: 1, kind: 0 }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Weapon {
    Bow,
    #[rep(alias = "Club")]
    Mace,
    #[rep(alias = "Blade")]
    Sword {
        runes: u8,
        edge: u16,
    },
    #[default]
    Fist,
}

#[derive(Replicate, Debug, Default, PartialEq)]
struct Fame(u32);

#[derive(Replicate, Default)]
struct Armour {
    plates: u8,
}

#[onrep::rpcs(component)]
impl Armour {
    #[multicast(unreliable)]
    fn creak(&mut self, _: &mut Context) {
        self.plates += 1;
    }
}

#[derive(Actor)]
#[actor(alias = "Knight")]
struct Hero {
    #[rep]
    shield: u16,
    #[rep(edits = on_items)]
    items: Vec<Item>,
    #[rep]
    stash: BTreeMap<i32, Option<Item>>,
    #[rep]
    weapons: Vec<Weapon>,
    #[rep]
    pet: AnyRef,
    #[rep(owner_only)]
    motto: String,
    #[rep(alias = "hp")]
    health: i16,
    #[rep]
    debt: i64,
    #[rep(quantise = 0.5)]
    reach: f32,
    #[rep]
    yaw: f32,
    #[rep(rotation = 16)]
    facing: [f32; 4],
    #[rep]
    gold: u16,
    #[rep]
    fame: Fame,
    #[rep]
    armour: Armour,
    edits: Vec<Edit<usize, Item>>,
    shouts: Vec<(Weapon, u32, u8, u8)>,
}

impl Default for Hero {
    fn default() -> Self {
        Self {
            shield: 25,
            items: Vec::new(),
            stash: BTreeMap::new(),
            weapons: Vec::new(),
            pet: AnyRef::default(),
            motto: String::new(),
            health: 100,
            debt: 0,
            reach: 0.0,
            yaw: 0.0,
            facing: [0.0, 0.0, 0.0, 1.0],
            gold: 0,
            fame: Fame(0),
            armour: Armour::default(),
            edits: Vec::new(),
            shouts: Vec::new(),
        }
    }
}

#[onrep::rpcs]
impl Hero {
    fn on_items(&mut self, _: &mut Context<Self>, edits: &[Edit<usize, Item>]) {
        self.edits = edits.into();
    }

    #[multicast(reliable)]
    fn arrive(&mut self, cx: &mut Context<Self>);

    #[multicast(reliable, alias = "yell")]
    fn shout(
        &mut self,
        _: &mut Context<Self>,
        with: Weapon,
        #[rep(alias = "loud")] volume: u32,
        #[rep(default = 3)] echoes: u8,
        #[rep(default = 0)] pitch: u8,
    ) {
        self.shouts.push((with, volume, echoes, pitch));
    }
}

#[derive(Actor, Default)]
struct Cat;

/// The knight changes in the first tick, and the calls are in the second.
fn old_match() -> (Screen, Ref<Hero>) {
    use old::Weapon::{Blade, Club, Fist, Whip};
    let old = Protocol::builder("game").version(1).actor::<old::Knight>().actor::<old::Dog>();
    let (mut net, player) = Kind::View.game(&old.build().unwrap());
    let dog = net.world().spawn(old::Dog::default()).unwrap();
    let item = |id| old::Item { id, removed: "gone".into(), weight: 1.5 };
    let knight = old::Knight {
        hp: 200,
        removed: vec![1, 2],
        debt: -5,
        reach: 1.0,
        yaw: -1.0,
        facing: [0.6, 0.0, 0.0, 0.8],
        gold: old::Gold(9),
        fame: 8,
        items: (0..5).map(item).collect(),
        stash: [(1, None), (250, Some(item(6)))].into(),
        weapons: vec![Fist, Blade { edge: 4 }, Club, Whip(1)],
        pet: dog.any(),
        motto: "onward".into(),
    };
    let knight = net.world().spawn(knight).unwrap();
    let take = Kind::View.record(&mut net, player);
    net.world()[knight].hp = 0;
    net.world()[knight].items[2].id = 77;
    net.world()[knight].items[4].removed.clear();
    net.world()[dog].age = 1;
    net.step();
    net.world()[knight].removed.push(3);
    net.world().call(knight).dance(vec![1]).unwrap();
    net.world().call(dog).bark().unwrap();
    net.world().call(knight).yell(250, true, Club).unwrap();
    net.world().call(knight).creak().unwrap();
    net.world().despawn(dog).unwrap();
    net.step();

    let new = Protocol::builder("game").version(2).actor::<Cat>().actor::<Hero>();
    let screen = Screen::started(&new.build().unwrap(), &take.finish());
    assert_eq!(screen.playback.replay().version(), 1);
    (screen, Ref::from_id(knight.id()))
}

fn item(kind: u32) -> Item {
    Item { weight: 1.5, count: 1, kind }
}

#[test]
fn values_are_converted_by_every_rule() {
    let (screen, hero) = old_match();
    let hero = &screen.world()[hero];
    assert_eq!((hero.shield, hero.health, hero.debt), (25, 200, -5));
    assert_eq!((hero.reach, hero.gold, &hero.fame), (1.0, 9, &Fame(8)));
    assert!((hero.yaw + 1.0).abs() < 0.002, "{}", hero.yaw);
    assert!((hero.facing[0] - 0.6).abs() < 0.002, "{:?}", hero.facing);
    assert_eq!(hero.items, (0..5).map(item).collect::<Vec<_>>());
    assert_eq!(hero.stash, [(1, None), (250, Some(item(6)))].into());
    let sword = Weapon::Sword { runes: 0, edge: 4 };
    assert_eq!(hero.weapons, [Weapon::Fist, sword, Weapon::Mace, Weapon::Fist]);
    // What was recorded is in the file, whatever its condition has become.
    assert_eq!(hero.motto, "onward");
    assert!(hero.pet != AnyRef::default() && !screen.world().contains(hero.pet));
    assert_eq!(screen.world().len(), 1);
}

#[test]
fn changes_and_calls_are_converted_and_what_is_gone_is_passed_over() {
    let (mut screen, hero) = old_match();
    screen.frame(TICK);
    assert_eq!((screen.world()[hero].health, screen.world()[hero].shield), (0, 25));
    assert_eq!(screen.world()[hero].edits, [Edit::Change { at: 2, old: item(2), new: item(77) }]);
    let events = screen.frame(TICK);
    assert!(events.is_empty(), "{events:?}");
    assert_eq!(screen.world()[hero].shouts, [(Weapon::Mace, 250, 3, 0)]);
    assert_eq!(screen.world()[hero].armour.plates, 1);
}

/// Declares one release of the type `Thing`.
macro_rules! thing {
    ($name:ident, ($($attribute:tt)*), ($($setting:tt)*), $ty:ty) => {
        #[derive(Actor, Default)]
        #[actor(name = "Thing", $($attribute)*)]
        struct $name {
            #[rep($($setting)*)]
            value: $ty,
        }
    };
}

fn build<T: Actor>(version: u32) -> Protocol {
    Protocol::builder("game").version(version).actor::<T>().build().unwrap()
}

fn replay_of<T: Actor>(version: u32, state: T) -> Replay {
    let (mut net, player) = Kind::Everything.game(&build::<T>(version));
    net.world().spawn(state).unwrap();
    Replay::from_bytes(Kind::Everything.record(&mut net, player).finish()).unwrap()
}

#[track_caller]
fn refusal<Old: Actor>(new: &Protocol) -> String {
    match Playback::new(new, replay_of(2, Old::default()), ClientConfig::default()) {
        Err(error @ ReplayError::Incompatible(_)) => error.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn what_cannot_be_converted_is_refused_with_the_field_and_the_cure() {
    #[derive(Replicate, Default)]
    enum Both {
        #[default]
        Left,
        Right,
    }
    #[derive(Replicate)]
    enum NoDefault {
        Left,
    }
    thing!(Wide, (), (), u32);
    thing!(Narrow, (), (), u16);
    thing!(Maybe, (), (), Option<u32>);
    thing!(List, (), (), Vec<u8>);
    thing!(Set, (), (), BTreeSet<u8>);
    thing!(Ways, (), (), Vec<Both>);
    thing!(OneWay, (), (), Vec<NoDefault>);
    for error in [
        refusal::<Wide>(&build::<Narrow>(3)),
        refusal::<Wide>(&build::<Maybe>(3)),
        refusal::<List>(&build::<Set>(3)),
    ] {
        assert!(error.contains("`Thing.value`") && error.contains("new name"), "{error}");
    }
    let error = refusal::<Ways>(&build::<OneWay>(3));
    assert!(error.contains("Right") && error.contains("alias"), "{error}");

    let error = refusal::<Narrow>(&build::<Wide>(1));
    assert!(error.contains("version 2") && error.contains("update the game"), "{error}");
    let error = refusal::<Wide>(&Protocol::builder("other").actor::<Wide>().build().unwrap());
    assert!(error.contains("another protocol"), "{error}");
}

#[test]
fn a_value_past_the_later_builds_limits_stops_the_playback() {
    thing!(List, (), (), Vec<u8>);
    let limits = Limits::default().actor_bytes(2000);
    let new = Protocol::builder("game").actor::<List>().limits(limits).build().unwrap();
    let replay = replay_of(0, List { value: vec![0; 50_000] });
    let mut screen = Screen::of(Playback::new(&new, replay, <_>::default()).unwrap());
    let Some(ClientEvent::Disconnected(reason)) = screen.try_frame(TICK).pop() else { panic!() };
    assert!(reason.text().contains("Limits"), "{reason}");
}

/// Plays a recording of steady motion in another build. Gives the least and the most of a frame's steps.
fn steps<Old: Actor, New: Actor>(set: fn(&mut Old, f32), get: fn(&New) -> f32) -> [f32; 2] {
    let (mut net, player) = Kind::Everything.game(&build::<Old>(1));
    let thing = net.world().spawn(Old::default()).unwrap();
    let take = Kind::Everything.record(&mut net, player);
    for tick in 1..=120 {
        set(&mut net.world()[thing], tick as f32 * 5.0);
        net.step();
    }
    let mut screen = Screen::started(&build::<New>(2), &take.finish());
    let mut places = Vec::new();
    while !screen.playback.is_finished() {
        screen.frame(Duration::from_millis(5));
        places.push(get(&screen.world()[Ref::<New>::from_id(thing.id())]));
        assert!(places.len() < (5 * SECOND).as_millis() as usize / 5);
    }
    assert_eq!(places.last(), Some(&600.0));
    let steps = || places[200..500].windows(2).map(|pair| pair[1] - pair[0]);
    [steps().fold(f32::MAX, f32::min), steps().fold(f32::MIN, f32::max)]
}

#[test]
fn a_type_may_gain_or_lose_interpolation_or_the_timeline() {
    thing!(Stepped, (), (), f32);
    thing!(Smooth, (), (interpolate), f32);
    thing!(Stamped, (with_motion), (interpolate), f32);
    macro_rules! steps {
        ($old:ty, $new:ty) => {
            steps::<$old, $new>(|old, value| old.value = value, |new| new.value)
        };
    }
    assert_eq!(steps!(Stamped, Stepped), [0.0, 5.0]);
    let smooth = [
        steps!(Smooth, Stamped),
        steps!(Stamped, Smooth),
        steps!(Stepped, Smooth),
        steps!(Stepped, Stamped),
    ];
    assert!(smooth.as_flattened().iter().all(|step| (0.8..1.2).contains(step)), "{smooth:?}");
}
