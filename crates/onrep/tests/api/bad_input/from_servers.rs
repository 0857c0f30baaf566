//! What a faulty server can send. The client hangs up, or goes on drawing frames.

use onrep::link::Channel::{Datagram, Ordered, Unordered};
use onrep::link::DisconnectKind;
use onrep::prelude::*;
use onrep::{Error, Limits};

use super::scene::*;
use super::tap::Bits;

/// A delta that replaces the pawn's `marks`.
fn marks(scene: &Scene, tick: u64, count: u64) -> Vec<u8> {
    scene.delta(tick, false).bits(0b01, 2).count(count).bits(0b00, 2).bytes()
}

#[test]
fn empty_and_cut_messages_end_the_session_and_leave_no_replica() {
    let whole = marks(&Scene::new(), 0, 300);
    for len in 0..whole.len() {
        let mut scene = Scene::new();
        scene.down.forge(Unordered, &whole[..len]);
        scene.assert_dropped(DisconnectKind::Malformed, "");
        assert!(scene.suspect.world().is_empty());
    }
    let mut scene = Scene::new();
    scene.down.forge(Datagram, &[]);
    scene.assert_dropped(DisconnectKind::Malformed, "ends early");
}

#[test]
fn actor_bytes_stops_a_value_at_the_server_and_again_at_the_client() {
    let mut scene = Scene::limited(Limits::default().actor_bytes(100));
    for len in [100, 101] {
        scene.net.world()[scene.pawn].marks = vec![(); len];
        scene.run(2);
        assert_eq!(scene.suspect.world()[scene.pawn].marks.len(), 100);
    }
    let events = scene.net.take_server_events();
    let [ServerEvent::Unsendable { error, .. }] = &events[..] else { panic!("{events:?}") };
    assert!(matches!(error, Error::OverLimit { limit: "Limits::actor_bytes", .. }));
    scene.net.world()[scene.pawn].marks.clear();
    scene.down.forge(Ordered, &marks(&scene, 0, 101));
    scene.assert_over("Limits::actor_bytes");
}

fn small_world() -> Scene {
    let client = ClientConfig::default().max_world_bytes(1 << 20);
    Scene::with(Limits::default(), ServerConfig::default(), client)
}

#[test]
fn max_world_bytes_counts_what_is_held_at_once() {
    let mut scene = small_world();
    let heavy = || Pawn { bytes: vec![1; 300_000], ..Pawn::default() };
    for _ in 0..4 {
        let passing = scene.net.world().spawn(heavy()).unwrap();
        scene.run(3);
        assert!(scene.suspect.world().contains(passing));
        scene.net.world().despawn(passing).unwrap();
        scene.run(3);
    }
    (0..2).for_each(|_| _ = scene.net.world().spawn(heavy()));
    scene.assert_over("ClientConfig::max_world_bytes");
}

#[test]
fn a_far_slot_counts_against_max_world_bytes() {
    let mut scene = small_world();
    let entry = Bits::kind(21).number(9).bits(0, 2).count((1 << 22) - 1).count(0).count(0);
    scene.down.forge(Ordered, &entry.bits(0, 1).bytes());
    scene.assert_over("ClientConfig::max_world_bytes");
}

#[test]
fn an_emptied_collection_gives_its_memory_back() {
    let mut scene = Scene::new();
    for len in [300_000, 1] {
        scene.net.world()[scene.pawn].bytes = vec![1; len];
        scene.run(3);
        let replica = &scene.suspect.world()[scene.pawn].bytes;
        assert!(replica.len() == len && replica.capacity() <= 2 * len);
    }
}

#[test]
fn short_records_that_take_long_to_apply_are_spread_over_frames() {
    let mut scene = Scene::new();
    scene.net.world()[scene.pawn].bytes = vec![1; 1 << 20];
    scene.run(3);
    for tick in 1..=700 {
        // One empty batch of edits to `bytes`, and a new `score`.
        let edits = scene.delta(tick, false).bits(0b110, 3).count(0).count(2).bits(0, 3);
        scene.down.forge(Ordered, &edits.bits(1, 1).bits(3, 2).bits(0, 3).bits(tick, 8).bytes());
    }
    scene.frame();
    assert!((1..700).contains(&scene.suspect.world()[scene.pawn].score));
    scene.frame();
    assert_eq!((scene.suspect.world()[scene.pawn].score, scene.end), (700, None));
}

#[test]
fn a_server_that_never_reads_fills_a_bounded_queue() {
    let mut scene = Scene::new();
    let full = (0..1000).find_map(|_| {
        scene.suspect.send(scene.net.now());
        // Stands in for millions of receipts.
        scene.up.forge(Ordered, &vec![0; 1 << 20]);
        scene.suspect.world_mut().call(scene.pawn).aim(0.0).err()
    });
    assert_eq!(full, Some(Error::QueueFull));
    scene.frame();
    assert_eq!(scene.end, None);
    scene.up.forge(Ordered, &vec![0; 40 << 20]);
    (0..2).for_each(|_| scene.frame());
    assert_eq!(scene.end.unwrap().kind(), DisconnectKind::LimitExceeded);
}
