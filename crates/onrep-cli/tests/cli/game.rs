//! A small game, and recordings of it.

use std::collections::BTreeMap;
use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::Sink;
use onrep::testing::Harness;
use onrep::{Level, Placement};

use crate::folder::Folder;

/// Ten ticks a second give round times.
pub const TICK: Duration = Duration::from_millis(100);
pub const DOCKS: Level = Level::new("docks");
/// Text that would be markup in a page, or a command to a terminal.
pub const UNRULY: &str = "</script><!--<b>\u{1b}[2J\u{9b}\u{202e}\n\"é/* script */";
/// [`UNRULY`] as it is shown.
pub const UNRULY_SHOWN: &str = r#"</script><!--<b>\u{1b}[2J\u{9b}\u{202e}\n"é/* script */"#;

#[derive(Actor, Default)]
pub struct Player {
    #[rep]
    pub name: String,
    #[rep(position)]
    pub movement: Movement,
    #[rep]
    pub account: u64,
    #[rep]
    pub bag: BTreeMap<String, i64>,
    #[rep(owner_only)]
    pub coins: u32,
}

#[onrep::rpcs]
impl Player {
    #[multicast(reliable)]
    pub fn said(&mut self, cx: &mut Context<Self>, words: String);

    #[multicast(reliable)]
    pub fn scored(&mut self, cx: &mut Context<Self>, points: u64);
}

#[derive(Actor, Default)]
pub struct Rocket {
    #[rep]
    pub pos: [f32; 2],
}

#[derive(Actor, Default)]
pub struct Flag {
    #[rep(position)]
    pub place: Placement,
}

#[derive(Replicate, Default)]
pub struct Spot {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

#[derive(Actor, Default)]
pub struct Star {
    #[rep]
    pub position: Spot,
}

#[derive(Actor, Default)]
pub struct Door {
    #[rep]
    pub is_open: bool,
}

pub fn harness() -> Harness {
    let protocol = Protocol::builder("arena").version(3);
    let protocol = protocol.actor::<Player>().actor::<Rocket>().actor::<Flag>();
    let mut net = Harness::new(&protocol.actor::<Star>().actor::<Door>().build().unwrap());
    net.set_tick(TICK);
    net
}

/// Records `ticks + 1` ticks to `game.replay`, and calls `play` before each with its number. So what
/// it does for tick 5 is at 0.5 s. It may give the name of a marker.
pub fn record(
    ticks: u32,
    mut play: impl FnMut(&mut Harness, u32) -> Option<&'static str>,
) -> Folder {
    let folder = Folder::new();
    let mut net = harness();
    let recording = net.server().record(Sink::file(folder.path("game.replay")).unwrap());
    for tick in 0..=ticks {
        let marker = play(&mut net, tick);
        net.step();
        if let Some(marker) = marker {
            recording.mark(marker);
        }
    }
    recording.finish().unwrap();
    folder
}

/// Three seconds in which player 1 walks a metre a tick. From 1 s to 2 s there is a rocket, and from
/// 2 s a level with a door.
pub fn short_match() -> Folder {
    let player = Ref::<Player>::from_id(1);
    record(30, |net, tick| {
        let world = net.world();
        match tick {
            0 => {
                let ada = Player { name: "Ada".into(), account: u64::MAX, ..Player::default() };
                world.spawn(ada).unwrap();
            }
            10 => _ = world.spawn(Rocket { pos: [4.0, 5.0] }).unwrap(),
            15 => world.call(player).scored(u64::MAX).unwrap(),
            20 => {
                world.despawn(Ref::<Rocket>::from_id(2)).unwrap();
                let in_level = Spawn::new().level_key("gate").in_level(DOCKS);
                world.spawn_with(Door::default(), in_level).unwrap();
            }
            // A level actor is recorded once it differs from how it was placed.
            21 => world[DOCKS.actor::<Door>("gate")].is_open = true,
            _ => {}
        }
        world[player].movement.position[0] = tick as f32;
        (tick == 15).then_some("goal")
    })
}

/// A player's name, a key of a map, an argument and a marker are all [`UNRULY`].
pub fn unruly_match() -> Folder {
    record(2, |net, tick| {
        let world = net.world();
        if tick == 0 {
            let bag = BTreeMap::from([(UNRULY.into(), i64::MIN)]);
            world.spawn(Player { name: UNRULY.into(), bag, ..Player::default() }).unwrap();
        } else {
            world.call(Ref::<Player>::from_id(1)).said(UNRULY.into()).unwrap();
        }
        (tick == 1).then_some(UNRULY)
    })
}

/// Whether a terminal would show all of `text` as it is.
pub fn is_plain(text: &str) -> bool {
    !text.contains(|it: char| (it.is_control() && it != '\n') || it == '\u{202e}')
}
