//! What stands in for a field that one side lacks.

use std::collections::BTreeMap;
use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::{RigidBody, Serde};

use crate::scene::*;

#[derive(Replicate, Clone, Debug, PartialEq)]
enum Stance {
    Prone,
    Standing { height: u8 },
}

/// Its values are those that JSON holds least easily.
#[derive(Replicate, Clone, Debug, PartialEq)]
struct Removed {
    integers: (u8, i64, u64, u128, i128),
    floats: (f32, f64, f64, f32, f32),
    #[rep(quantise = 0.25)]
    stepped: f32,
    text: (String, char),
    options: (Option<()>, Option<Option<u8>>, Option<u8>),
    stance: Stance,
    map: BTreeMap<(u8, bool), Vec<u128>>,
    boxed: Box<u8>,
    long: [u8; 40],
    time: Duration,
    foreign: Serde<Vec<String>>,
}

impl Default for Removed {
    fn default() -> Self {
        Self {
            integers: (100, i64::MIN, u64::MAX, u128::MAX - 1, i128::MIN + 1),
            floats: (0.1, 0.1 + 0.2, 2.225_073_858_507_201e-308, f32::MAX, 7.038531e-26),
            stepped: 1.75,
            text: ("\"é\"\n".into(), '\u{1f980}'),
            options: (Some(()), Some(None), Some(0)),
            stance: Stance::Standing { height: 180 },
            map: [((1, true), vec![1 << 100 | 1])].into(),
            boxed: Box::new(3),
            long: [4; 40],
            time: Duration::new(5, 6),
            foreign: Serde(vec!["seven".into()]),
        }
    }
}

#[test]
fn a_removed_field_holds_the_default_of_the_older_build() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct OldSlot {
        id: u8,
        removed: Removed,
    }
    #[derive(Replicate, Default)]
    struct NewSlot {
        id: u8,
    }
    #[derive(Actor, Debug, PartialEq)]
    #[actor(name = "Player")]
    struct Old {
        #[rep]
        removed: Removed,
        #[rep]
        range: f32,
        #[rep]
        slots: Vec<OldSlot>,
    }
    impl Default for Old {
        fn default() -> Self {
            Self { removed: Removed::default(), range: f32::INFINITY, slots: Vec::new() }
        }
    }
    #[derive(Actor, Default)]
    #[actor(name = "Player")]
    struct New {
        #[rep]
        slots: Vec<NewSlot>,
    }

    let releases = Releases::of::<Old, New>();
    let (mut net, client) = releases.start(steady());
    net.server().enable_feed(FeedConfig::default());
    let player = spawn_for(&mut net, client, New { slots: vec![NewSlot { id: 1 }] });
    net.world()[player].slots.push(NewSlot { id: 2 });
    let slots = [1, 2].map(|id| OldSlot { id, ..OldSlot::default() }).into();
    let expected = Old { slots, ..Old::default() };
    assert_eq!(synced::<Old>(&mut net, client, player.any()), &expected);

    let mut reader = Replica::new(&releases.old, ClientConfig::default());
    pull(net.server(), None, &mut reader);
    assert_eq!(reader.world().iter::<Old>().next().unwrap().1, &expected);
}

#[test]
fn the_outermost_default_wins_and_then_that_of_the_field_s_own_type() {
    #[derive(Replicate, Debug, PartialEq)]
    struct Armour {
        kept: u8,
        rating: u8,
    }
    impl Default for Armour {
        fn default() -> Self {
            Self { kept: 0, rating: 1 }
        }
    }
    #[derive(Replicate, Default)]
    struct Bare {
        kept: u8,
    }
    #[derive(Replicate, Debug, PartialEq)]
    struct WithNoDefault {
        armour: Armour,
        body: RigidBody,
    }
    #[derive(Replicate)]
    struct Emptied {}
    #[derive(Actor)]
    #[actor(name = "Player")]
    struct Old {
        #[rep]
        worn: Armour,
        #[rep]
        spare: Vec<WithNoDefault>,
    }
    impl Default for Old {
        fn default() -> Self {
            Self { worn: Armour { kept: 5, rating: 2 }, spare: Vec::new() }
        }
    }
    #[derive(Actor, Default)]
    #[actor(name = "Player")]
    struct New {
        #[rep]
        worn: Bare,
        #[rep]
        spare: Vec<Emptied>,
    }

    let (mut net, client) = Releases::of::<Old, New>().start(steady());
    let player =
        net.world().spawn(New { worn: Bare { kept: 0 }, spare: vec![Emptied {}] }).unwrap();
    let replica = synced::<Old>(&mut net, client, player.any());
    assert_eq!(replica.worn, Armour { kept: 0, rating: 2 });
    assert_eq!(replica.spare[0].armour, Armour::default());
    assert!((replica.spare[0].body.rotation[3] - 1.0).abs() < 0.001);
}

#[test]
fn releases_with_the_same_types_each_get_their_own_defaults() {
    #[derive(Replicate)]
    struct Slot<const COUNT: u8> {
        id: u8,
        count: u8,
    }
    impl<const COUNT: u8> Default for Slot<COUNT> {
        fn default() -> Self {
            Self { id: 0, count: COUNT }
        }
    }
    #[derive(Replicate)]
    struct Bare {
        id: u8,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Bag")]
    struct First {
        #[rep]
        slots: Vec<Slot<1>>,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Bag")]
    struct Second {
        #[rep]
        slots: Vec<Slot<2>>,
    }
    #[derive(Actor, Default)]
    #[actor(name = "Bag")]
    struct Third {
        #[rep]
        slots: Vec<Bare>,
    }

    let first = game().version(1).actor::<First>().build().unwrap();
    let second = game().version(2).actor::<Second>().build().unwrap();
    let third = game().version(3).actor::<Third>();
    let third = third.accept(second.export_schema()).accept(first.export_schema()).build().unwrap();
    let mut net = onrep::testing::Harness::new(&third);
    let [one, two] =
        [first, second].map(|it| net.add_client_of(&it, steady(), ClientConfig::default()));
    let bag = net.world().spawn(Third { slots: vec![Bare { id: 9 }] }).unwrap();
    assert_eq!(synced::<First>(&mut net, one, bag.any()).slots[0].count, 1);
    assert_eq!(synced::<Second>(&mut net, two, bag.any()).slots[0].count, 2);
}
