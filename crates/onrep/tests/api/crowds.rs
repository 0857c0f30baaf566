//! Many clients or actors that come or go at once.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Actor, Default)]
struct Pebble {
    #[rep]
    size: u8,
}

fn beach(pebbles: usize) -> (Harness, Vec<Ref<Pebble>>) {
    let mut net = Harness::new(&protocol_of::<Pebble>());
    let pebbles = (0..pebbles).map(|_| net.world().spawn(Pebble::default()).unwrap()).collect();
    (net, pebbles)
}

#[test]
fn logins_to_a_large_world_are_spread_over_ticks_and_to_a_small_one_are_not() {
    for (pebbles, expected) in [(100, [5, 5, 5]), (25_000, [2, 4, 5])] {
        let (mut net, _) = beach(pebbles);
        let clients = [(); 5].map(|()| net.add_client(Conditions::default()));
        net.run_until(|net| net.server().clients().count() > 0);
        for count in expected {
            let mut joined: Vec<_> = net.server().clients().collect();
            joined.sort_unstable();
            assert_eq!(joined, clients[..count], "the oldest logins go first");
            net.step();
        }
        net.run_until_synced();
        assert!(clients.iter().all(|client| net.world_of(*client).len() == pebbles));
    }
}

#[test]
fn the_world_goes_on_while_a_crowd_that_has_left_is_forgotten() {
    let (mut net, pebbles) = beach(6000);
    let clients: Vec<_> = (0..30).map(|_| net.add_client(Conditions::default())).collect();
    net.run_until_synced();
    let (leavers, stayers) = clients.split_at(28);
    leavers.iter().for_each(|client| net.server().kick(*client, "the tide is in").unwrap());
    let mut newcomer = None;
    for (tick, pair) in pebbles.rchunks(2).take(5).enumerate() {
        net.world()[pair[0]].size = 1;
        net.world().despawn(pair[1]).unwrap();
        net.world().spawn(Pebble { size: 2 }).unwrap();
        if tick == 0 {
            // It takes the place of a leaver that still has pairs.
            newcomer = Some(net.add_client(Conditions::default()));
        }
        net.step();
    }
    net.run_for(ms(200));
    for client in stayers.iter().copied().chain(newcomer) {
        let sizes = net.world_of(client).iter::<Pebble>().map(|(_, pebble)| pebble.size);
        assert_eq!(sizes.map(u32::from).sum::<u32>(), 15);
        assert_eq!(net.world_of(client).len(), 6000);
    }
}

#[test]
fn a_ticks_despawns_share_a_message_and_follow_all_of_their_last_states() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let pawns: Vec<_> = (0..100).map(|_| pawn(&mut net, Spawn::new())).collect();
    net.run_for(ms(300));
    net.take_events(a);
    for actor in &pawns {
        net.world()[*actor].armour = 1;
        net.world().despawn(*actor).unwrap();
    }
    let bytes = cost(&mut net, a);
    assert!(bytes < 100 * 7, "{bytes} bytes");
    let events = net.take_events(a);
    assert_eq!(events.len(), 200);
    assert!(events[..100].iter().all(|event| matches!(event, ClientEvent::Changed(_))));
    assert!(events[100..].iter().all(|event| matches!(event, ClientEvent::Despawned { .. })));
}

#[test]
fn more_despawns_than_fit_a_message_all_arrive() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let pawns: Vec<_> = (0..200).map(|_| pawn(&mut net, Spawn::new())).collect();
    net.run_for(ms(300));
    net.take_events(a);
    for (position, actor) in pawns.iter().enumerate() {
        // From a few bytes to more than a datagram.
        net.world()[*actor].load = noise(position * 7, 1);
        net.world().despawn(*actor).unwrap();
    }
    net.run_for(ms(300));
    let changes = net.take_events(a).into_iter().filter(|it| matches!(it, ClientEvent::Changed(_)));
    assert_eq!((changes.count(), net.world_of(a).len()), (199, 0));
}
