//! An actor too large for a datagram is sent once, whatever needs it while it is on its way.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::{Pawn, downloaded, heard, joined_over, last_state, ms, noise, pawn, rough};

/// A client on this link, and a pawn of its own with this many bytes that has just been sent.
fn on_its_way(link: &Conditions, bytes: usize) -> (Harness, ClientId, Ref<Pawn>, u64) {
    let (mut net, [client]) = joined_over::<Pawn, 1>(link);
    let before = downloaded(&net, client);
    let large = Pawn { load: noise(bytes, 1), health: 1, ..Pawn::default() };
    let large = net.world().spawn_with(large, Spawn::new().owner(client)).unwrap();
    net.step();
    assert!(!net.world_of(client).contains(large));
    (net, client, large, before)
}

#[track_caller]
fn assert_sent_once(net: &Harness, client: ClientId, before: u64, bytes: usize) {
    let sent = (downloaded(net, client) - before) as usize;
    assert!((bytes..bytes + 4000).contains(&sent), "{sent} bytes for an actor of {bytes}");
}

#[test]
fn reliable_calls_wait_for_the_one_copy_and_see_their_ticks_state() {
    let steady = Conditions::default().delay(ms(80));
    for (link, bytes) in [(steady.clone(), 500_000), (steady, 5_000), (rough(1), 40_000)] {
        let (mut net, client, large, before) = on_its_way(&link, bytes);
        net.world().call(large).tell(1).unwrap();
        net.step();
        net.world()[large].health = 2;
        net.world().call(large).tell(2).unwrap();
        net.run_until_synced();
        let calls: Vec<_> = heard(&mut net, client, large);
        assert_eq!(calls, ["health 0 to 1", "tell 1 at 1", "health 1 to 2", "tell 2 at 2"]);
        assert_sent_once(&net, client, before, bytes);
    }
}

#[test]
fn call_that_names_it_in_an_argument_finds_it() {
    for seed in 0..10 {
        let (mut net, client, large, before) = on_its_way(&rough(seed), 100_000);
        let small = pawn(&mut net, Spawn::new());
        net.world().call(small).point(large).unwrap();
        net.run_until_synced();
        assert_eq!(heard(&mut net, client, small), ["point at Some(1)"], "seed {seed}");
        assert_sent_once(&net, client, before, 100_000);
    }
}

#[test]
fn despawn_gives_its_final_state_from_the_one_copy() {
    for seed in 0..10 {
        let (mut net, client, large, before) = on_its_way(&rough(seed), 100_000);
        net.world()[large].health = 0;
        net.world().despawn(large).unwrap();
        net.run_until_synced();
        let (last, reason) = last_state::<Pawn>(&mut net, client);
        assert_eq!((last.health, reason), (0, DespawnReason::Destroyed), "seed {seed}");
        assert!(last.load == noise(100_000, 1));
        assert_sent_once(&net, client, before, 100_000);
    }
}

#[test]
fn change_of_view_on_the_way_is_not_built_on() {
    let (mut net, client, large, _) = on_its_way(&rough(3), 100_000);
    net.world()[large].secret = 9;
    net.world().clear_owner(large).unwrap();
    net.world().call(large).point(large).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(client)[large].secret, 0);
    assert_eq!(net.world_of(client).role(large), Some(Role::SimulatedProxy));
}
