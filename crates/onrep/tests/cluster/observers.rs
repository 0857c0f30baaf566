//! Those who stay behind lose sight of an actor that moves, and see it again if it comes back.

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep::replay::{Playback, Sink};

use crate::game::{Ship, is_whole, protocol};
use crate::stage::{A, ANN, B, BOB, Stage, TICK};

/// Takes the ship to `B` and back, with a crate fewer. `look` runs at each end of the trip.
fn round_trip(stage: &mut Stage, ship: Ref<Ship>, mut look: impl FnMut(&mut Stage)) {
    for (from, to) in [(A, B), (B, A)] {
        stage.server(from).move_player(ANN, to).unwrap();
        stage.until(|stage| stage.plays_at(ANN, ship, to));
        if let Some(load) = stage.world(to)[ship].hold.pop() {
            stage.world(to).despawn(load).unwrap();
        }
        stage.run(10);
        look(stage);
    }
}

fn story<'e>(events: impl IntoIterator<Item = &'e ClientEvent>, ship: Ref<Ship>) -> Vec<String> {
    let tell = |event: &ClientEvent| match event {
        ClientEvent::Spawned(actor) if *actor == ship.any() => Some("Spawned".into()),
        ClientEvent::Despawned { actor, reason, .. } if *actor == ship.any() => {
            Some(format!("{reason:?}"))
        }
        _ => None,
    };
    events.into_iter().filter_map(tell).collect()
}

#[test]
fn another_player() {
    let (mut stage, ship) = Stage::with_ann();
    stage.settle_in(BOB, A);
    round_trip(&mut stage, ship, |_| {});
    assert_eq!(story(&stage.player(BOB).events, ship), ["Irrelevant", "Spawned"]);
    assert!(stage.player(BOB).client.world()[ship].hold.is_empty());
}

#[test]
fn a_reader_of_the_feed_whether_or_not_it_looks_meanwhile() {
    for looks in [true, false] {
        let (mut stage, ship) = Stage::with_ann();
        stage.server(A).enable_feed(FeedConfig::default());
        stage.step();
        let mut replica = Replica::new(&protocol(), ClientConfig::default());
        let mut events = Vec::new();
        let mut pull = |stage: &mut Stage| loop {
            let page = stage.server(A).feed_page(None, replica.cursor(), 1).unwrap();
            replica.apply(&page, Duration::ZERO).unwrap();
            events.extend(std::iter::from_fn(|| replica.next_event()));
            if !replica.has_more() {
                break;
            }
        };
        pull(&mut stage);
        round_trip(&mut stage, ship, |stage| {
            if looks {
                pull(stage);
            }
        });
        pull(&mut stage);
        assert!(is_whole(replica.world(), ship) && replica.world().len() == 1);
        if looks {
            assert_eq!(story(&events, ship), ["Spawned", "Irrelevant", "Spawned"]);
        }
    }
}

#[test]
fn a_replay_of_the_server_or_of_the_player_who_moves() {
    let (mut stage, ship) = Stage::with_ann();
    let sink = || Sink::ring(Duration::from_secs(600));
    let recordings = [stage.server(A).record(sink()), stage.player(ANN).client.record(sink())];
    stage.run(10);
    round_trip(&mut stage, ship, |_| {});
    for (recording, spawns) in recordings.into_iter().zip([2, 3]) {
        let replay = recording.clip().unwrap();
        let mut playback = Playback::new(&protocol(), replay, ClientConfig::default()).unwrap();
        let mut events = Vec::new();
        for frame in 0..400 {
            playback.receive(TICK * frame);
            events.extend(std::iter::from_fn(|| playback.next_event()));
        }
        let story = story(&events, ship);
        assert_eq!(story.iter().filter(|it| *it == "Spawned").count(), spawns, "{story:?}");
        assert!(!story.contains(&"Destroyed".into()), "{story:?}");
        assert!(is_whole(playback.world(), ship) && playback.world().len() == 1);
    }
}
