//! `format_1.onrep` was written by the first release that had replays, and every later one has to play it.
//! Never write it again: if this fails, so do the replays that players have kept.
//!
//! It is one player's view, in ticks of 25 ms:
//!
//! | tick | what happens |
//! | --- | --- |
//! | 0 | The player's explorer and three crates are there. The level `cave` is loaded, with `door` and `rock`. |
//! | 1 to 40 | The explorer moves by a metre, and its `scan` is 120 new bytes. |
//! | 2 | Every other field changes, and so does `door`. `rock` is destroyed. |
//! | 3 | A multicast and a client call, and the marker `calls`. |
//! | 4, 5, 6 | A crate is destroyed, one is hidden, and one is torn off. |
//! | 10 | The time scale becomes 0.5. |
//! | 44 | `cave` is unloaded. |
//! | 47 | A save is loaded, which ends the player's session. The marker `loaded`. |

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use onrep::prelude::*;
use onrep::{Level, Placement, Serde};

use crate::chunks;
use crate::game::{Screen, TICK};

const SAMPLE: &[u8] = include_bytes!("format_1.onrep");
const CAVE: Level = Level::new("cave");
const EXPLORER: Ref<Explorer> = Ref::from_id(1);
const CRATES: [Ref<Crate>; 3] = [Ref::from_id(2), Ref::from_id(3), Ref::from_id(4)];

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Order {
    #[default]
    Idle,
    Go {
        to: i32,
        by: Vec<u16>,
    },
    Repeat(u8, Box<Order>),
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Values {
    numbers: (bool, u8, i16, u32, i64, u128, f32, f64, char),
    #[rep(quantise = 0.25)]
    depth: f32,
    text: String,
    friend: Option<Ref<Crate>>,
    orders: Vec<Order>,
    long: [i8; 9],
    map: BTreeMap<String, u32>,
    set: BTreeSet<u8>,
    foreign: Serde<(u32, String)>,
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5)]
struct Explorer {
    #[rep(position, interpolate)]
    place: Placement,
    #[rep(angle = 12)]
    yaw: f32,
    #[rep(rotation = 12)]
    aim: [f32; 4],
    #[rep]
    values: Values,
    #[rep]
    scan: Vec<u8>,
    #[rep(owner_only)]
    gold: u32,
    #[rep(replay_only)]
    pulse: u8,
    #[rep(skip_replay)]
    chat: String,
}

#[onrep::rpcs]
impl Explorer {
    #[multicast(reliable)]
    fn wave(&mut self, cx: &mut Context<Self>, at: Ref<Crate>, order: Order);

    #[client(unreliable)]
    fn hint(&mut self, cx: &mut Context<Self>, words: String);
}

#[derive(Actor, Default)]
struct Crate {
    #[rep]
    coins: u16,
}

fn protocol() -> Protocol {
    Protocol::builder("sample").version(7).actor::<Explorer>().actor::<Crate>().build().unwrap()
}

fn place(world: &mut World, level: Level) {
    for key in ["door", "rock"] {
        world.spawn_with(Crate::default(), Spawn::new().level_key(key).in_level(level)).unwrap();
    }
}

fn first_values() -> Values {
    Values {
        numbers: (true, 200, -300, 70_000, i64::MIN, u128::MAX - 1, 1.5, -2.25, 'é'),
        depth: -3.75,
        text: "the first words".into(),
        friend: Some(CRATES[0]),
        orders: vec![Order::Idle, Order::Go { to: -1, by: vec![1, 2] }, Order::Idle],
        long: [1, 2, 3, 4, 5, 6, 7, 8, -9],
        map: [("a".into(), 1), ("b".into(), 2), ("c".into(), 3)].into(),
        set: [1, 2, 200].into(),
        foreign: Serde((1, "one".into())),
    }
}

fn later_values() -> Values {
    let repeat = Order::Repeat(2, Box::new(Order::Idle));
    Values {
        numbers: (false, 3, 300, 69_999, i64::MAX, 5, -0.5, 1e300, '€'),
        depth: 100.25,
        text: "the later words".into(),
        friend: None,
        orders: vec![Order::Idle, Order::Go { to: 4, by: vec![1, 2, 3] }, repeat],
        long: [1, 2, 3, 4, -5, 6, 7, 8, -9],
        map: [("b".into(), 20), ("c".into(), 3), ("d".into(), 4)].into(),
        set: [2, 100, 200].into(),
        foreign: Serde((2, "two".into())),
    }
}

fn scan(tick: u32) -> Vec<u8> {
    (0..120).map(|at| ((at + 1) * (at + 7) * (2 * tick + 1) % 251) as u8).collect()
}

fn screen() -> Screen {
    let mut screen = Screen::new(&protocol(), SAMPLE);
    screen.place = place;
    screen.playback.set_interpolation(false);
    screen.frame(Duration::ZERO);
    screen.frame(Duration::ZERO);
    screen
}

#[track_caller]
fn assert_state(world: &World, tick: u32) {
    let explorer = &world[EXPLORER];
    let is_later = tick >= 2;
    assert_eq!(explorer.place.position, [tick as f32, 2.0, -3.0]);
    assert_eq!(explorer.scan, scan(tick));
    assert_eq!(explorer.values, if is_later { later_values() } else { first_values() });
    assert_eq!((explorer.gold, explorer.pulse), if is_later { (11, 90) } else { (10, 60) });
    assert!((explorer.yaw - if is_later { -3.0 } else { 3.0 }).abs() < 0.002);
    assert!((explorer.aim[1] - if is_later { -0.6 } else { 0.6 }).abs() < 0.002);
    assert!(explorer.chat.is_empty() && world.is_mine(EXPLORER));
    assert_eq!(world[CAVE.actor::<Crate>("door")].coins, if is_later { 5 } else { 0 });
    assert_eq!(world.contains(CAVE.actor::<Crate>("rock")), !is_later);
    assert_eq!(world.time_scale(), if tick >= 10 { 0.5 } else { 1.0 });
}

#[test]
fn the_sample_is_the_file_that_was_committed() {
    assert_eq!((SAMPLE.len(), crc32fast::hash(SAMPLE)), (13_042, 4_144_995_885));
    assert_eq!(chunks::repair(SAMPLE), SAMPLE);
}

#[test]
fn the_sample_plays() {
    let mut screen = screen();
    let replay = screen.playback.replay();
    assert_eq!((replay.game(), replay.version()), ("sample", 7));
    assert_eq!((replay.viewer(), replay.duration()), (Some(ClientId::new(1)), 47 * TICK));
    let markers = replay.markers().iter().map(|marker| (marker.at, &*marker.name));
    assert!(replay.is_complete() && markers.eq([(3 * TICK, "calls"), (47 * TICK, "loaded")]));
    let start = screen.world().time();
    assert_state(screen.world(), 0);

    let mut story = Vec::new();
    for tick in 1..=47 {
        for event in screen.frame(TICK) {
            let line = match event {
                ClientEvent::Call(call) => format!("{:?}", call.get::<Explorer>().unwrap().1),
                ClientEvent::Despawned { actor, reason, .. } if actor.id() < 5 => {
                    format!("{} {reason:?}", actor.id())
                }
                ClientEvent::Despawned { reason, .. } => format!("placed {reason:?}"),
                ClientEvent::LevelUnloaded(level) => format!("{} unloaded", level.name()),
                ClientEvent::Connected { start, .. } => format!("{start:?}"),
                ClientEvent::Marker(name) => name,
                _ => continue,
            };
            story.push(format!("{tick}: {line}"));
        }
        if tick <= 40 {
            assert_state(screen.world(), tick);
        }
        if tick == 40 {
            let passed = screen.world().time() - start;
            assert!(passed.abs_diff(25 * TICK) <= TICK, "{passed:?}");
        }
    }
    let expected = [
        "2: placed Destroyed",
        "3: Wave { at: #3, order: Go { to: 9, by: [8] } }",
        "3: Hint { words: \"look up\" }",
        "3: calls",
        "4: 2 Destroyed",
        "5: 3 Irrelevant",
        "6: 4 TornOff",
        "44: placed Unloaded",
        "44: cave unloaded",
        "47: 1 Disconnected",
        "47: NewWorld",
        "47: loaded",
    ];
    assert_eq!(story, expected);
    assert!(screen.playback.is_finished());
}

#[test]
fn the_sample_seeks_from_its_keyframe() {
    let keyframe = chunks::read(SAMPLE).into_iter().find(|it| it.kind == chunks::KEYFRAME);
    assert!(Duration::from_micros(keyframe.unwrap().start) < 40 * TICK);
    let mut screen = screen();
    for tick in (0..=40).rev() {
        screen.seek(TICK * tick);
        screen.frame(Duration::ZERO);
        assert_state(screen.world(), tick);
    }
}

#[test]
fn the_samples_motion_is_drawn_between_its_ticks() {
    let mut screen = screen();
    screen.playback.set_interpolation(true);
    let mut place_after = |elapsed| {
        screen.frame(elapsed);
        screen.world()[EXPLORER].place.position[0]
    };
    let before = (0..35).map(|_| place_after(TICK)).last().unwrap();
    assert!((31.0..35.0).contains(&before), "{before}");
    assert!((place_after(TICK / 2) - before - 0.5).abs() < 0.1);
}
