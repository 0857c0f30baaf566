//! Random games with every kind of type. A client's replay is that client, frame for frame, and a seek either
//! way gives what playing through does.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::chunks;
use crate::game::{Kind, Screen};
use crate::zoo::{self, Crate, Door, TICK, Values, Walker};

const TICKS: u32 = 200;

/// Each actor as text, and apart from that its hash maps, which print in no set order.
type State = BTreeMap<u64, (String, Option<Values>)>;

fn state(world: &World) -> State {
    let mut state = State::new();
    for (actor, it) in world.iter::<Crate>() {
        let mut rest = it.clone();
        let values = std::mem::take(&mut rest.values);
        // What is left of the values would print with a version of its own.
        let text = format!("{rest:?}").replace(&format!("{:?}", rest.values), "");
        state.insert(actor.id(), (text, Some(values)));
    }
    state.extend(world.iter::<Door>().map(|(at, it)| (at.id(), (format!("{it:?}"), None))));
    // A live client has its own predicted actor's floats exactly, and a replay has them quantised.
    let walkers = world.iter::<Walker>().filter(|(actor, _)| !world.is_mine(*actor));
    state.extend(walkers.map(|(at, it)| (at.id(), (format!("{it:?}"), None))));
    state
}

#[track_caller]
fn assert_same(played: &State, expected: &State, what: &str) {
    for id in played.keys().chain(expected.keys()) {
        assert_eq!(played.get(id), expected.get(id), "actor {id}, {what}");
    }
}

/// Gives the replay, and the client's state after each tick.
fn play(seed: u64, kind: Kind, link: Conditions) -> (Vec<u8>, Vec<State>) {
    let mut rng = Rng::with_seed(seed);
    let mut net = Harness::new(&zoo::protocol());
    net.set_tick(TICK);
    let player = if kind == Kind::Host { net.add_host() } else { net.add_client(link) };
    net.client(player).set_interpolation(false);
    net.client(player).set_prediction(false);
    zoo::set_up(net.world());
    zoo::join(net.world(), player, &mut rng);
    let mut tick = |net: &mut Harness| {
        zoo::serve(net.server(), player, &mut rng);
        net.step();
        net.take_events(player);
        for level in net.world_of(player).unplaced_levels() {
            zoo::place_level(net.world_of(player), level);
        }
        state(net.client_world(player))
    };
    for _ in 0..20 + seed * 3 {
        tick(&mut net);
    }
    let take = kind.record(&mut net, player);
    let states = (0..TICKS).map(|_| tick(&mut net)).collect();
    (take.finish(), states)
}

fn screen(bytes: &[u8]) -> Screen {
    let mut screen = Screen::new(&zoo::protocol(), bytes);
    screen.place = zoo::place_level;
    screen.playback.set_interpolation(false);
    screen.frame(Duration::ZERO);
    screen
}

/// The state once the levels that are new have been placed.
fn settled(screen: &mut Screen) -> State {
    screen.frame(Duration::ZERO);
    let mut state = state(screen.world());
    if screen.playback.replay().viewer().is_some() {
        // A respawned door that goes out of sight is despawned, and after a seek is placed, as on a late join.
        let as_placed = format!("{:?}", Door::default());
        state.retain(|_, (text, _)| *text != as_placed);
    }
    state
}

fn lossy(seed: u64) -> Conditions {
    Conditions::default().delay(TICK).jitter(TICK).loss(0.15).seed(seed)
}

#[test]
fn a_clients_replay_has_what_it_had_in_each_frame() {
    for seed in 0..8 {
        let kind = if seed % 4 == 0 { Kind::Host } else { Kind::Client };
        let (bytes, states) = play(seed, kind, lossy(seed));
        let mut screen = screen(&bytes);
        for (tick, mut expected) in states.into_iter().enumerate() {
            screen.frame(TICK);
            let mut played = settled(&mut screen);
            // The live client places a level a round trip before it is synced.
            for state in [&mut played, &mut expected] {
                state.retain(|_, (text, _)| !text.starts_with("Door"));
            }
            assert_same(&played, &expected, &format!("seed {seed}, tick {tick}"));
        }
    }
}

#[test]
fn a_seek_either_way_gives_what_playing_through_does() {
    let mut keyframes = 0;
    for seed in 0..9 {
        let kind = Kind::ALL[seed as usize % 3];
        let (bytes, _) = play(seed, kind, lossy(seed));
        keyframes += chunks::read(&bytes).iter().filter(|it| it.kind == chunks::KEYFRAME).count();
        let mut screen = screen(&bytes);
        let mut states = vec![settled(&mut screen)];
        for _ in 0..TICKS {
            screen.frame(TICK);
            states.push(settled(&mut screen));
        }
        let mut rng = Rng::with_seed(seed);
        for _ in 0..30 {
            let first = rng.u32(..TICKS - 3);
            let mut screen_at = |tick: u32| {
                if tick == first {
                    screen.seek(TICK * tick)
                } else {
                    screen.frame(TICK)
                };
                settled(&mut screen)
            };
            for tick in first..first + 3 {
                let what = format!("seed {seed}, {kind:?}, tick {tick} from {first}");
                assert_same(&screen_at(tick), &states[tick as usize], &what);
            }
        }
    }
    assert!(keyframes > 0);
}
