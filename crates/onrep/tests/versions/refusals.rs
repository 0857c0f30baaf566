//! A change that cannot be served fails at `build`, with the field and the cure.

use std::collections::BTreeSet;
use std::time::Duration;

use onrep::prelude::*;
use onrep::{Driven, Placement, ProtocolBuilder, Serde};

use crate::scene::*;

/// Declares an actor that every release calls `Player`.
macro_rules! player {
    ($name:ident $(($($options:tt)*))? { $($fields:tt)* }) => {
        #[derive(Actor, Default)]
        #[actor(name = "Player", $($($options)*)?)]
        struct $name { $($fields)* }
    };
}

macro_rules! predict {
    ($name:ident, $input:ty, $millis:literal) => {
        impl Predict for $name {
            type Input = $input;
            const STEP: Duration = ms($millis);

            fn validate(&self, _: &$input) -> Verdict {
                Verdict::Accept
            }

            fn step(&mut self, _: &$input, _: &World) {}
        }
    };
}

/// Asserts that the error has a line that starts with each place and holds the words beside it, and no other.
#[track_caller]
fn assert_refused(old: ProtocolBuilder, new: ProtocolBuilder, expected: &[(&str, &[&str])]) {
    let schema = old.version(1).build().unwrap().export_schema();
    let error = new.version(2).accept(schema).build().unwrap_err().to_string();
    assert!(error.contains("version 1 cannot be served"), "{error}");
    for (place, words) in expected {
        let line = error.lines().find(|line| line.starts_with(&format!("`{place}` ")));
        let is_said = line.is_some_and(|line| words.iter().all(|word| line.contains(word)));
        assert!(is_said, "no {words:?} for {place} in: {error}");
    }
    assert_eq!(error.lines().count(), expected.len() + 1, "{error}");
}

fn with<T: Actor>() -> ProtocolBuilder {
    game().actor::<T>()
}

#[test]
fn a_narrower_number_or_another_kind_of_value_needs_a_new_name() {
    player!(Old {
        #[rep] health: u16, #[rep] debt: i8, #[rep] sign: u8, #[rep] mass: f64, #[rep] count: u8,
        #[rep] target: u8, #[rep] keys: Vec<u8>, #[rep] notes: Serde<u8>, #[rep] grid: [u8; 2],
        #[rep] deep: Vec<(u8, Option<u32>)>,
    });
    player!(New {
        #[rep] health: u8, #[rep] debt: u64, #[rep] sign: i8, #[rep] mass: f32, #[rep] count: f32,
        #[rep] target: Option<u8>, #[rep] keys: BTreeSet<u8>, #[rep] notes: Serde<String>,
        #[rep] grid: [u8; 3], #[rep] deep: Vec<(u8, Option<u16>)>,
    });
    assert_refused(
        with::<Old>(),
        with::<New>(),
        &[
            ("Player.health", &["was `u16`, and is `u8`", "new name"]),
            ("Player.debt", &["was `i8`, and is `u64`", "new name"]),
            ("Player.sign", &["was `u8`, and is `i8`", "new name"]),
            ("Player.mass", &["was `f64`, and is `f32`", "new name"]),
            ("Player.count", &["was `u8`, and is `f32`", "new name"]),
            ("Player.target", &["is an `Option`", "new name"]),
            ("Player.keys", &["is a set", "new name"]),
            ("Player.notes", &["of another shape", "new name"]),
            ("Player.grid", &["is an array of 3", "new name"]),
            ("Player.deep[].1", &["was `u32`, and is `u16`", "new name"]),
        ],
    );

    player!(Cured {
        #[rep]
        small_health: u8
    });
    let (mut net, client) = Releases::of::<Old, Cured>().start(steady());
    let player = net.world().spawn(Cured { small_health: 9 }).unwrap();
    assert_eq!(synced::<Old>(&mut net, client, player.any()).health, 0);
}

#[derive(Replicate, Default)]
enum Few {
    #[default]
    Fist,
}

#[derive(Replicate, Default)]
enum Many {
    #[default]
    Fist,
    Bow,
}

#[test]
fn a_new_variant_that_goes_to_clients_needs_a_fallback_that_they_have() {
    #[derive(Replicate, Default)]
    enum Circular {
        #[default]
        Fist,
        #[rep(fallback = Sling)]
        Bow,
        #[rep(fallback = Bow)]
        Sling,
    }
    player!(Old { #[rep] weapon: Few, #[rep] spare: Vec<Few> });
    player!(New { #[rep] weapon: Many, #[rep] spare: Vec<Circular> });
    let cure: &[&str] = &["is new", "#[rep(fallback = Variant)]"];
    let places = ["Player.weapon::Bow", "Player.spare[]::Bow", "Player.spare[]::Sling"];
    assert_refused(with::<Old>(), with::<New>(), &places.map(|place| (place, cure)));
}

#[test]
fn a_variant_needs_a_cure_only_in_the_direction_that_it_travels() {
    player!(Old {
        #[rep]
        weapon: Many
    });
    player!(New {
        #[rep]
        weapon: Few
    });
    predict!(Old, Few, 20);
    predict!(New, Many, 20);
    let releases = Releases::new(game().predicted::<Old>(), game().predicted::<New>());
    let (mut net, client) = releases.start(steady());
    let player = net.world().spawn(New::default()).unwrap();
    assert!(matches!(synced::<Old>(&mut net, client, player.any()).weapon, Many::Fist));

    assert_refused(
        game().predicted::<New>(),
        game().predicted::<Old>(),
        &[
            ("Player.weapon::Bow", &["fallback"]),
            ("Player::input::Bow", &["is removed", "#[rep(alias = \"Bow\")]"]),
        ],
    );
}

#[test]
fn a_new_enum_or_serde_value_from_clients_needs_a_default() {
    #[derive(Replicate)]
    enum Gait {
        Walk,
    }
    #[derive(serde::Serialize, serde::Deserialize, Clone, PartialEq)]
    struct Note(u8);
    #[derive(Replicate)]
    struct Was {
        run: f32,
    }
    #[derive(Replicate)]
    struct Is {
        run: f32,
        gait: Gait,
        note: Serde<Note>,
        weapon: Many,
        maybe: Option<Gait>,
    }
    player!(Old {});
    player!(New {});
    predict!(Old, Was, 20);
    predict!(New, Is, 20);
    let cure: &[&str] = &["has no default", "implement `Default`"];
    let expected = [("Player::input.gait", cure), ("Player::input.note", cure)];
    assert_refused(game().predicted::<Old>(), game().predicted::<New>(), &expected);
}

#[test]
fn a_call_keeps_its_direction_its_reply_and_the_names_of_its_arguments() {
    player!(Old {});
    player!(New {});
    #[onrep::rpcs]
    impl Old {
        #[client(reliable)]
        fn hit(&mut self, cx: &mut Context<Self>, damage: u8);
        #[client(reliable)]
        fn gains(&mut self, cx: &mut Context<Self>);
        #[client(reliable)]
        fn loses(&mut self, cx: &mut Context<Self>) -> u8;
        #[client(reliable)]
        fn turns(&mut self, cx: &mut Context<Self>);
        #[client(reliable)]
        fn narrows(&mut self, cx: &mut Context<Self>) -> u16;
    }
    #[onrep::rpcs]
    impl New {
        #[client(reliable)]
        fn hit(&mut self, cx: &mut Context<Self>, amount: u8);
        #[client(reliable)]
        fn gains(&mut self, cx: &mut Context<Self>) -> u8;
        #[client(reliable)]
        fn loses(&mut self, cx: &mut Context<Self>);
        #[server(reliable, validate = any)]
        fn turns(&mut self, cx: &mut Context<Self>);
        #[client(reliable)]
        fn narrows(&mut self, cx: &mut Context<Self>) -> u8;

        fn any(&self, _: &Context<Self>) -> Verdict {
            Verdict::Accept
        }
    }
    assert_refused(
        with::<Old>(),
        with::<New>(),
        &[
            ("Player::hit.amount", &["alias = \"damage\"", "default = value"]),
            ("Player::gains", &["has gained a reply", "new name"]),
            ("Player::loses", &["has lost its reply", "new name"]),
            ("Player::turns", &["travels the other way", "new name"]),
            ("Player::narrows.reply", &["was `u16`", "new name"]),
        ],
    );
}

#[test]
fn a_type_keeps_what_older_clients_count_on() {
    player!(Plain {
        #[rep(interpolate)]
        x: f32
    });
    player!(Slower {
        #[rep(interpolate)]
        x: f32
    });
    player!(Moving(with_motion) { #[rep(interpolate)] x: f32 });
    player!(Spawned(predicted_spawn) { #[rep(interpolate)] x: f32 });
    player!(Rewound(history = 1.0) { #[rep(interpolate)] x: f32 });
    player!(Placed {
        #[rep(position)]
        place: Placement
    });
    predict!(Plain, u8, 20);
    predict!(Slower, u8, 40);
    predict!(Rewound, u8, 20);
    impl Driven for Slower {
        type Input = u8;
        const STEP: Duration = ms(20);

        fn validate(&self, _: &u8) -> Verdict {
            Verdict::Accept
        }
    }

    let predicted = || game().predicted::<Plain>();
    let changes = [
        (predicted(), with::<Plain>(), "takes inputs no more"),
        (predicted(), game().predicted::<Slower>(), "another `STEP`"),
        (predicted(), game().driven::<Slower>(), "between `Predict` and `Driven`"),
        (predicted(), game().predicted::<Rewound>(), "onto the timeline"),
        (with::<Moving>(), with::<Rewound>(), "lost `with_motion`"),
        (with::<Spawned>(), with::<Rewound>(), "lost `predicted_spawn`"),
        (with::<Rewound>(), with::<Plain>(), "on the timeline no more"),
        (with::<Placed>(), with::<Plain>(), "can attach no more"),
    ];
    for (old, new, change) in changes {
        assert_refused(old, new, &[("Player", &[change, "new actor type"])]);
    }
}

#[test]
fn a_field_that_older_owners_write_stays_theirs() {
    player!(Old {
        #[rep(from_owner = any)]
        aim: u8,
        #[rep(from_owner = any)]
        lean: u8
    });
    player!(New {
        #[rep]
        aim: u8
    });
    impl Old {
        fn any(&self, _: &Context<Self>, _: &u8) -> Verdict {
            Verdict::Accept
        }
    }
    let cure: &[&str] = &["`from_owner`", "keep it"];
    assert_refused(with::<Old>(), with::<New>(), &[("Player.aim", cure), ("Player.lean", cure)]);
}

#[test]
fn the_protocol_keeps_its_name_and_raises_its_version() {
    player!(Old {});
    player!(New {
        #[rep]
        x: u8
    });
    let renamed = Protocol::builder("sequel").actor::<Old>();
    assert_refused(with::<Old>(), renamed, &[("sequel", &["`game`", "keep the name"])]);

    let schema = with::<Old>().version(2).build().unwrap().export_schema();
    for version in [1, 2] {
        let error = with::<New>().version(version).accept(&schema).build().unwrap_err().to_string();
        assert!(error.contains("a higher `ProtocolBuilder::version`"), "{error}");
    }
    // A game may list the file of the release that it is.
    assert!(with::<Old>().version(2).accept(&schema).build().is_ok());
}

#[test]
fn a_position_may_not_become_relative_to_a_parent_under_its_old_name() {
    player!(Old {
        #[rep(position, interpolate)]
        at: Movement
    });
    player!(New {
        #[rep(position, interpolate)]
        at: Placement
    });
    let expected: [(_, &[_]); _] = [("Player.at", &["has become a `Placement`", "new name"])];
    assert_refused(with::<Old>(), with::<New>(), &expected);
}

#[test]
fn a_renamed_variant_is_told_of_alias() {
    #[derive(Replicate, Default)]
    enum Before {
        #[default]
        Fist,
        Club,
    }
    #[derive(Replicate, Default)]
    enum After {
        #[default]
        Fist,
        Mace,
    }
    player!(Old {
        #[rep]
        arm: Before
    });
    player!(New {
        #[rep]
        arm: After
    });
    let expected: [(_, &[_]); _] = [("Player.arm::Mace", &["fallback", "alias = \"Club\""])];
    assert_refused(with::<Old>(), with::<New>(), &expected);
}
