//! Dedicated, listen and standalone servers run the same game code.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[test]
fn a_player_sees_the_same_game_in_every_mode() {
    let play = |join: fn(&mut Harness) -> ClientId| {
        let mut net = Harness::new(&protocol_of::<Pawn>());
        let player = join(&mut net);
        net.run_until_synced();
        let actor = pawn(&mut net, Spawn::new().owner(player));
        net.run_until_synced();
        for amount in [1500, 2] {
            net.world_of(player).call(actor).hurt(amount).unwrap();
        }
        net.run_until_synced();
        net.world().call(actor).boom(1).unwrap();
        net.run_until_synced();
        (heard(&mut net, player, actor), story(&mut net, player), rejections(&mut net).len())
    };
    let dedicated = play(|net| net.add_client(Conditions::default()));
    assert_eq!((&dedicated.0[..], dedicated.2), (&["health 0 to 2".to_owned()][..], 1));
    assert_eq!(play(Harness::add_host), dedicated);
    assert_eq!(play(|net| (net.add_client(rough(1)), net.add_host()).1), dedicated);
}

#[test]
fn the_host_has_no_budget_and_no_added_tick() {
    let config = ServerConfig::default().bandwidth(1000);
    let mut net = Harness::with_config(&protocol_of::<Pawn>(), config);
    let host = net.add_host();
    let actor = pawn(&mut net, Spawn::new().owner(host));
    for size in [100, 5000, 300_000, 200_000] {
        net.world()[actor].load = noise(size, size as u64);
        net.step();
        assert_eq!(net.world_of(host)[actor].load.len(), size);
    }
    net.world_of(host).call(actor).hurt(1).unwrap();
    let now = net.now();
    net.client(host).send(now);
    net.step();
    assert_eq!(net.world_of(host)[actor].health, 1);
}

#[test]
fn a_client_call_to_a_remote_player_does_not_run_on_the_host() {
    let (mut net, [remote]) = joined::<Pawn, 1>();
    let host = net.add_host();
    let actor = pawn(&mut net, Spawn::new().owner(remote));
    net.world()[actor].secret = 1;
    net.world().call(actor).tell(1).unwrap();
    net.run_until_synced();
    assert_eq!(heard(&mut net, remote, actor), ["secret 0 to 1", "tell 1 at 0"]);
    assert_eq!(net.world_of(host)[actor], Pawn::default());
    assert!(net.world()[actor].log.is_empty());
}

#[test]
fn the_host_hears_a_last_multicast_once_and_in_the_same_order_as_others() {
    let (mut net, [remote]) = joined::<Pawn, 1>();
    let host = net.add_host();
    let actor = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    drop((net.take_events(host), net.take_events(remote), net.take_server_events()));
    net.world().call(actor).boom(3).unwrap();
    net.world().despawn(actor).unwrap();
    net.run_until_synced();
    for client in [host, remote] {
        assert_eq!(story(&mut net, client), ["Boom { size: 3 }", "Destroyed"]);
    }
    assert!(net.take_server_events().is_empty());
}
