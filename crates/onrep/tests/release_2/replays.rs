//! `server.onrep` and `client.onrep` are one raid, as each side recorded it. They play, and can be sought.

use std::path::Path;
use std::time::Duration;

use onrep::Pose;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::replay::{Playback, Recording, Replay, Sink};
use onrep::testing::Harness;

use crate::game::{self, Health, HealthCall, Kit, KitCall, Loot, Thief, ThiefCall, Tool};
use crate::game::{SHAFT, TOWN, VAULT, assert_at, chests, lift};
use crate::play::settle;
use crate::sequel::{self, Gear, GearCall};

const ANN: ClientId = ClientId::new(1);
const THIEF: Ref<Thief> = Ref::from_id(1);
const KIT: Ref<Kit> = Ref::from_id(2);
const LOOT: Ref<Loot> = Ref::from_id(3);
const MARKERS: [&str; 4] = ["town", "robbed", "paused", "home"];

/// Plays the raid that the release recorded.
pub fn write(server: &Path, client: &Path) {
    let mut net = Harness::new(&game::protocol());
    net.set_tick(Duration::from_millis(100));
    net.add_client(Conditions::default());
    game::place(net.world(), TOWN);
    net.world().spawn_with(game::thief(), Spawn::new().owner(ANN)).unwrap();
    net.world().spawn(Kit { tool: Tool::Pick { uses: 3 }, coins: 20 }).unwrap();
    let recordings = [
        net.server().record(Sink::file(server).unwrap()),
        net.client(ANN).record(Sink::file(client).unwrap()),
    ];
    // The world is still on both sides of a marker, so that what is drawn there is plain.
    let mark = |net: &mut Harness, name| {
        settle(net, &[ANN]);
        net.run_for(Duration::from_secs(2));
        recordings.iter().for_each(|recording| recording.mark(name));
        net.run_for(Duration::from_secs(1));
    };
    mark(&mut net, "town");

    game::travel(net.world(), TOWN, VAULT);
    settle(&mut net, &[ANN]);
    net.world().despawn(chests(VAULT)[1]).unwrap();
    net.world().attach(THIEF, lift(), Pose::at([0.0; 3])).unwrap();
    let _reply = net.world_of(ANN).call(THIEF).rob(chests(VAULT)[0]).unwrap();
    net.world().call(KIT).jingle(6).unwrap();
    net.world().call(THIEF).whisper("run".into()).unwrap();
    mark(&mut net, "robbed");

    for (height, letter) in (1..=10).zip('a'..) {
        net.world()[lift()].movement.position[2] = height as f32 * 0.3;
        // This is enough for each stored replay to have a keyframe, from which later seeks start.
        net.world()[THIEF].plan = letter.to_string().repeat(400);
        net.step();
    }
    net.world()[THIEF].plan = "go left".into();
    net.run_until_synced();
    net.world().set_time_scale(0.0).unwrap();
    mark(&mut net, "paused");

    net.world().set_time_scale(1.0).unwrap();
    game::travel(net.world(), VAULT, TOWN);
    net.world()[KIT].coins = 70;
    mark(&mut net, "home");
    recordings.into_iter().try_for_each(Recording::finish).unwrap();
}

/// The stored replays, and the same raid as it is recorded today, each with its viewer.
fn replays() -> Vec<(Replay, Option<ClientId>)> {
    let folder = tempfile::tempdir().unwrap();
    let (server, client) = (folder.path().join("server"), folder.path().join("client"));
    write(&server, &client);
    let files = [
        (include_bytes!("server.onrep").to_vec(), None),
        (include_bytes!("client.onrep").to_vec(), Some(ANN)),
        (std::fs::read(server).unwrap(), None),
        (std::fs::read(client).unwrap(), Some(ANN)),
    ];
    files.into_iter().map(|(bytes, viewer)| (Replay::from_bytes(bytes).unwrap(), viewer)).collect()
}

fn frame(playback: &mut Playback, now: Duration) -> Vec<ClientEvent> {
    playback.receive(now);
    let mut events: Vec<_> = std::iter::from_fn(|| playback.next_event()).collect();
    game::place_new_levels(playback.world_mut());
    events.extend(std::iter::from_fn(|| playback.next_event()));
    events
}

/// Plays to the end, and gives each event to `see`.
fn play(playback: &mut Playback, mut see: impl FnMut(&World, ClientEvent)) {
    let mut now = Duration::ZERO;
    while !playback.is_finished() {
        assert!(now < Duration::from_secs(600), "the replay never ends");
        for event in frame(playback, now) {
            assert!(!matches!(event, ClientEvent::Disconnected(_)), "{event:?}");
            see(playback.world(), event);
        }
        now += Duration::from_millis(50);
    }
}

fn assert_scene(world: &World, marker: &str, viewer: Option<ClientId>) {
    let thief = &world[THIEF];
    assert_eq!(world.is_mine(THIEF), viewer.is_some());
    assert_eq!(thief.pulse, if viewer.is_none() { 70 } else { 0 });
    assert_eq!((thief.plan.as_str(), thief.chat.as_str(), thief.password), ("go left", "", 0));
    assert_eq!(world[KIT].coins, if marker == "home" { 70 } else { 20 });
    assert_eq!(world.time_scale(), if marker == "paused" { 0.0 } else { 1.0 });

    if marker == "town" {
        assert_eq!((thief.health.points, thief.carrying), (100, None));
        assert!(!world.contains(LOOT));
    } else {
        assert_eq!((thief.health.points, thief.carrying, world[LOOT].worth), (90, Some(LOOT), 50));
        assert_at(world, LOOT, [SHAFT, 0.0, if marker == "robbed" { 1.0 } else { 4.0 }]);
    }
    if marker == "town" || marker == "home" {
        assert!(world.loaded_levels().eq([TOWN]));
        assert_eq!((world[chests(TOWN)[0]].gems, thief.place.parent()), (2, None));
    } else {
        assert!(world.loaded_levels().eq([VAULT]) && !world.contains(chests(VAULT)[1]));
        assert_eq!((world[chests(VAULT)[0]].gems, thief.place.parent()), (1, Some(lift().any())));
    }
}

#[test]
fn a_replay_plays_from_start_to_end() {
    for (replay, viewer) in replays() {
        assert_eq!((replay.game(), replay.version(), replay.viewer()), ("heist", 1, viewer));
        assert!(replay.is_complete());
        let mut playback =
            Playback::new(&game::protocol(), replay, ClientConfig::default()).unwrap();
        let (mut markers, mut ouches, mut jingles, mut whispers) = (Vec::new(), 0, 0, Vec::new());
        play(&mut playback, |world, event| match event {
            ClientEvent::Marker(name) => {
                assert_scene(world, &name, viewer);
                markers.push(name);
            }
            ClientEvent::Call(call) => {
                if let Some((_, HealthCall::Ouch { amount: 10 })) = call.get_component::<Health>() {
                    ouches += 1;
                } else if let Some((_, KitCall::Jingle { loudness: 6 })) = call.get::<Kit>() {
                    jingles += 1;
                } else if let Some((_, ThiefCall::Whisper { text })) = call.get::<Thief>() {
                    whispers.push(text.clone());
                }
            }
            _ => {}
        });
        assert_eq!(markers, MARKERS);
        assert_eq!((ouches, jingles), (2, 1));
        assert_eq!(whispers, if viewer.is_some() { &["run"][..] } else { &[] });
    }
}

#[test]
fn a_replay_is_sought_both_ways() {
    for (replay, viewer) in replays() {
        let markers: Vec<_> = replay.markers().iter().map(|it| (it.at, it.name.clone())).collect();
        assert!(markers.iter().map(|(_, name)| name).eq(MARKERS));
        let mut playback =
            Playback::new(&game::protocol(), replay, ClientConfig::default()).unwrap();
        for (at, name) in [2, 0, 3, 1].map(|index| &markers[index]) {
            playback.seek(*at).unwrap();
            frame(&mut playback, Duration::ZERO);
            assert_eq!(playback.position(), *at);
            assert_scene(playback.world(), name, viewer);
        }
    }
}

#[test]
fn a_replay_plays_in_the_sequel() {
    for (replay, _) in replays() {
        let mut playback =
            Playback::new(&sequel::protocol(), replay, ClientConfig::default()).unwrap();
        let mut rattles = Vec::new();
        play(&mut playback, |_, event| {
            if let ClientEvent::Call(call) = event
                && let Some((_, GearCall::Rattle { volume, times })) = call.get::<Gear>()
            {
                rattles.push((*volume, *times));
            }
        });
        assert_eq!(rattles, [(6, 3)]);
        let gear = &playback.world()[Ref::<Gear>::from_id(KIT.id())];
        assert_eq!(
            (gear.gold, &gear.tool, gear.rope),
            (70, &sequel::Tool::Lockpick { uses: 3 }, 0)
        );
    }
}
