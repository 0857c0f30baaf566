//! What each kind of recording holds, in each sink.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use onrep::link::{self, Conditions};
use onrep::prelude::*;
use onrep::replay::{Playback, Replay, ReplayError, Sink};
use onrep::testing::Harness;
use onrep_core::__internal::{Tap, Tapped};

use crate::game::{Kind, SECOND, Screen, TICK, Take, Tape, Unit, all, bytes_of, names, protocol};
use crate::zoo;

#[test]
fn every_kind_plays_tick_for_tick_from_every_sink() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.onrep");
    for kind in Kind::ALL {
        for sink in ["file", "writer", "ring"] {
            let (mut net, player) = kind.game(&protocol());
            let unit = net.world().spawn(Unit::with(0)).unwrap();
            let tape = Tape::default();
            let destination = match sink {
                "file" => Sink::file(&path).unwrap(),
                "writer" => Sink::writer(tape.clone()),
                _ => Sink::ring(60 * SECOND),
            };
            let recording = kind.record_to(&mut net, player, destination);
            for tick in 1..=40 {
                net.world()[unit].health = tick;
                net.step();
            }
            let clip = recording.clip();
            assert_eq!(matches!(clip, Err(ReplayError::NotARing)), sink != "ring");
            recording.finish().unwrap();
            let replay = match sink {
                "file" => Replay::open(&path),
                "writer" => Replay::from_bytes(tape.bytes()),
                _ => clip,
            };
            let replay = replay.unwrap();
            assert!(replay.is_complete());
            assert_eq!((replay.game(), replay.duration()), ("replays", TICK * 40));
            assert_eq!(replay.viewer(), (kind != Kind::Everything).then_some(player));

            let mut screen =
                Screen::of(Playback::new(&protocol(), replay, <_>::default()).unwrap());
            assert_eq!(names(&screen.frame(TICK)), ["Connected", "Spawned", "Synced"]);
            for tick in 1..=40 {
                assert_eq!(names(&screen.frame(TICK)), ["Changed"], "{sink}, tick {tick}");
                assert_eq!(screen.world()[unit].health, tick);
            }
        }
    }
}

#[test]
fn only_a_replay_of_everything_has_what_the_player_may_not_see() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let own = net.world().spawn_with(Unit::with(1), Spawn::new().owner(player)).unwrap();
        let other = net.world().spawn(Unit::with(2)).unwrap();
        let local = net.world().spawn_with(Unit::with(3), Spawn::new().local()).unwrap();
        let take = kind.record(&mut net, player);
        net.world().hide(other, player).unwrap();
        net.step();
        net.world()[other].load = b"a secret".into();
        net.step();
        net.world()[other] = Unit::with(4);
        net.world().show(other, player).unwrap();
        net.run_for(10 * TICK);
        let bytes = take.finish();

        let is_everything = kind == Kind::Everything;
        assert_eq!(bytes.windows(8).any(|part| part == b"a secret"), is_everything);
        let mut screen = Screen::started(&protocol(), &bytes);
        assert_eq!(screen.world().is_mine(own), !is_everything);
        assert!(!screen.world().is_mine(other) && !screen.world().contains(local));
        assert_eq!(screen.world().role(own), Some(Role::SimulatedProxy));
        let events = screen.frame(TICK);
        let has_left = matches!(
            events[..],
            [ClientEvent::Despawned { reason: DespawnReason::Irrelevant, .. }]
        );
        assert_eq!(has_left, !is_everything, "{events:?}");
        screen.play_to_end();
        assert_eq!(screen.world()[other].health, 4);
    }
}

#[test]
fn an_actor_ends_with_its_reason_and_its_last_state() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let [dead, torn] = [1, 2].map(|health| net.world().spawn(Unit::with(health)).unwrap());
        let take = kind.record(&mut net, player);
        net.world()[dead].health = 10;
        net.world().despawn(dead).unwrap();
        net.step();
        net.world()[torn].health = 20;
        net.world().tear_off(torn).unwrap();
        net.run_for(4 * TICK);

        let ends = |events: Vec<ClientEvent>| -> Vec<_> {
            let end = |event| match event {
                ClientEvent::Despawned { actor, reason, state, .. } => {
                    Some((actor, reason, state.get::<Unit>().cloned()))
                }
                _ => None,
            };
            events.into_iter().filter_map(end).collect()
        };
        let mut screen = Screen::started(&protocol(), &take.finish());
        let played = ends(screen.play_to_end());
        assert_eq!(played[0], (dead.any(), DespawnReason::Destroyed, Some(Unit::with(10))));
        assert_eq!(played, ends(net.take_events(player)));
        assert_eq!(all::<Unit>(screen.world()), all(net.client_world(player)));
    }
}

#[test]
fn a_view_has_every_change_in_its_own_tick_whatever_the_link() {
    let mut net = Harness::new(&protocol());
    net.set_tick(TICK);
    let player = net.add_client(Conditions::default().delay(8 * TICK).loss(0.3).seed(1));
    let units: Vec<_> = (0..50).map(|_| net.world().spawn(Unit::default()).unwrap()).collect();
    net.run_until_synced();
    net.server().set_bandwidth(player, Some(2000)).unwrap();
    let take = Kind::View.record(&mut net, player);
    let mut states = Vec::new();
    for tick in 1..=60 {
        for unit in &units[tick % 3..] {
            net.world()[*unit].health += 1000;
        }
        net.world().spawn(Unit::with(7)).unwrap();
        net.step();
        states.push(all::<Unit>(net.world()));
    }
    assert_ne!(all::<Unit>(net.client_world(player)), states[59]);

    let mut screen = Screen::started(&protocol(), &take.finish());
    for state in states {
        screen.frame(TICK);
        assert_eq!(all::<Unit>(screen.world()), state);
    }
}

#[test]
fn an_actor_with_a_frequency_is_recorded_as_often_as_it_is_sent() {
    for kind in Kind::ALL {
        let (mut net, player) = kind.game(&protocol());
        let unit = net.world().spawn_with(Unit::default(), Spawn::new().frequency(5.0)).unwrap();
        let take = kind.record(&mut net, player);
        let mut live = Vec::new();
        for _ in 0..40 {
            net.world()[unit].health += 1;
            net.step();
            live.push(net.client_world(player)[unit].health);
        }
        assert!(live.windows(2).any(|pair| pair[0] == pair[1]));
        let mut screen = Screen::started(&protocol(), &take.finish());
        for health in live {
            screen.frame(TICK);
            assert_eq!(screen.world()[unit].health, health);
        }
    }
}

#[test]
fn recordings_run_at_once_and_end_apart() {
    let (mut net, player) = Kind::Client.game(&protocol());
    let unit = net.world().spawn(Unit::default()).unwrap();
    let kinds = [Kind::Everything, Kind::View, Kind::Client].repeat(2);
    let takes: Vec<_> = kinds.iter().map(|kind| kind.record(&mut net, player)).collect();
    for (health, take) in (1..).zip(takes) {
        net.world()[unit].health = health;
        net.step();
        let mut screen = Screen::new(&protocol(), &take.finish());
        assert_eq!(screen.playback.replay().duration(), TICK * 6);
        screen.play_to_end();
        assert_eq!(screen.world()[unit].health, health);
    }
}

#[test]
fn dropping_a_recording_finishes_it_even_after_its_server() {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let tape = Tape::default();
    let recording = Kind::Everything.record_to(&mut net, player, Sink::writer(tape.clone()));
    net.run_for(3 * TICK);
    drop(net);
    drop(recording);
    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    assert!(replay.is_complete());
    assert_eq!(replay.duration(), 3 * TICK);
}

#[test]
fn a_recording_of_no_tick_plays_as_an_empty_world() {
    let mut server = Server::new(&protocol(), ServerConfig::default());
    let take = Take::of(|sink| server.record(sink));
    take.recording.mark("start");
    let mut screen = Screen::new(&protocol(), &take.finish());
    assert_eq!(names(&screen.play_to_end()), ["Connected", "Synced", "Marker"]);
}

#[test]
fn a_copy_of_a_replay_has_the_same_bytes() {
    let (mut net, player) = Kind::Everything.game(&protocol());
    let take = Kind::Everything.record(&mut net, player);
    net.world().spawn(Unit::with(1)).unwrap();
    net.run_for(SECOND);
    let bytes = take.finish();
    assert_eq!(bytes_of(Replay::from_bytes(bytes.clone()).unwrap()), bytes);
}

#[derive(Clone, Default)]
struct Messages(Arc<Mutex<Vec<Vec<u8>>>>);

impl Tap for Messages {
    fn sent(&mut self, message: &[u8]) {
        self.0.lock().unwrap().push(message.into());
    }

    fn received(&mut self, message: &[u8]) {
        self.sent(message);
    }
}

/// Every message between a server and a client, in both directions.
fn traffic(seed: u64, is_recorded: bool) -> Vec<Vec<u8>> {
    const PLAYER: ClientId = ClientId::new(1);
    const WELCOME: u8 = 3;
    let mut rng = fastrand::Rng::with_seed(seed);
    let messages = Messages::default();
    let (server_end, client_end, _) =
        link::simulated(Conditions::default().delay(TICK).loss(0.1).seed(seed));
    let mut server = Server::new(&zoo::protocol(), ServerConfig::default());
    server.add_connection(Tapped { link: Box::new(server_end), tap: messages.clone() });
    let mut client = Client::new(&zoo::protocol(), client_end, ClientConfig::default());
    zoo::set_up(server.world_mut());
    zoo::join(server.world_mut(), PLAYER, &mut rng);
    let mut recordings = Vec::new();
    for tick in 0..150 {
        if is_recorded && tick % 60 == 0 {
            let ring = || Sink::ring(Duration::from_secs(1));
            recordings.push(server.record(ring()));
            recordings.push(server.record_view(PLAYER, ring()));
            recordings.push(client.record(ring()));
        }
        let now = zoo::TICK * tick;
        server.receive(now);
        while let Some(event) = server.next_event() {
            if let ServerEvent::Login(login) = event {
                server.accept(login, PLAYER).unwrap();
            }
        }
        zoo::serve(&mut server, PLAYER, &mut rng);
        server.send(now);
        client.receive(now);
        while client.next_event().is_some() {}
        zoo::play(&mut client, &mut rng);
        client.send(now);
    }
    assert!(client.is_connected());
    let mut messages = std::mem::take(&mut *messages.0.lock().unwrap());
    // It has random secrets.
    messages.retain(|message| message[0] != WELCOME);
    messages
}

#[test]
fn recording_changes_none_of_the_bytes_sent() {
    for seed in 0..4 {
        assert!(traffic(seed, true) == traffic(seed, false), "seed {seed}");
    }
}
