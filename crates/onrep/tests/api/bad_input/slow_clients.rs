//! A client that cannot keep up holds bounded memory, and costs the others nothing.

use std::time::Duration;

use onrep::Limits;
use onrep::link::{Conditions, Connection, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;

use super::scene::*;

#[test]
fn one_bad_link_among_twenty_is_dropped_at_max_queued_bytes_and_the_rest_miss_no_tick() {
    let config = ServerConfig::default().max_queued_bytes(100_000);
    let mut net = Harness::with_config(&protocol(Limits::default()), config);
    let clients: Vec<_> = (0..20).map(|_| net.add_client(Conditions::default())).collect();
    let pawns: Vec<_> = (0..10).map(|_| net.world().spawn(Pawn::default()).unwrap()).collect();
    net.run_until_synced();
    net.take_server_events();
    let bad = Conditions::default().delay(Duration::from_secs(1)).loss(0.5).bandwidth(2000);
    net.link(clients[0]).set(bad);
    for tick in 1..=150 {
        pawns.iter().for_each(|pawn| net.world()[*pawn].score = tick);
        net.world().call(pawns[0]).show(vec![0; 1000]).unwrap();
        net.step();
        for client in &clients[1..] {
            let world = net.world_of(*client);
            assert_eq!((world[pawns[9]].score, world[pawns[0]].calls), (tick, tick as usize));
        }
    }
    let events = net.take_server_events();
    let [ServerEvent::Left { client, reason, .. }] = &events[..] else { panic!("{events:?}") };
    assert_eq!((*client, reason.kind()), (clients[0], DisconnectKind::LimitExceeded));
    assert!(reason.text().contains("ServerConfig::max_queued_bytes"));
}

#[test]
fn state_does_not_pile_up_for_a_client_that_stops_reading() {
    let mut scene = Scene::new();
    let mut rng = fastrand::Rng::with_seed(1);
    scene.net.world()[scene.pawn].bytes = vec![0; 3000];
    for _ in 0..600 {
        rng.fill(&mut scene.net.world()[scene.pawn].bytes);
        scene.net.step();
    }
    assert!(scene.down.queued() < 10_000, "{}", scene.down.queued());
    scene.run(5);
    assert_eq!(scene.suspect.world()[scene.pawn].bytes, scene.net.world()[scene.pawn].bytes);
}

#[test]
fn a_world_far_larger_than_the_queue_arrives_over_a_thin_link() {
    let config = ServerConfig::default().max_queued_bytes(2 << 20);
    let mut net = Harness::with_config(&protocol(Limits::default()), config);
    for score in 0..1100 {
        let bytes = vec![score as u8; if score < 100 { 100_000 } else { 500 }];
        net.world().spawn(Pawn { bytes, score, ..Pawn::default() }).unwrap();
    }
    let thin = Conditions::default().delay(Duration::from_millis(50)).bandwidth(500_000);
    let client = net.add_client(thin.loss(0.02));
    net.run_until(|net| net.client(client).is_synced());
    let bytes = net.world_of(client).iter::<Pawn>().map(|(_, pawn)| pawn.bytes.len());
    assert_eq!(bytes.sum::<usize>(), 10_500_000);
}
