//! Spawning, despawning, late joins, tear-off and local actors.

use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Error, Tracked};

use crate::scene::*;

#[test]
fn a_spawn_arrives_with_its_marked_fields_only() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = Pawn { armour: 5, log: vec!["server's".into()], ..Pawn::default() };
    let actor = net.world().spawn(actor).unwrap();
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor], Pawn { armour: 5, ..Pawn::default() });
    assert_eq!(story(&mut net, a), ["spawned"]);
}

#[test]
fn a_lost_spawn_is_sent_again() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    net.link(a).drop_next_datagrams(Side::First, 3);
    pawn(&mut net, Spawn::new());
    net.run_until_synced();
    assert_eq!(story(&mut net, a), ["spawned"]);
}

#[test]
fn a_despawn_carries_the_final_state() {
    for seed in 0..10 {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(seed));
        let actor = pawn(&mut net, Spawn::new());
        net.run_until_synced();
        net.world()[actor].armour = 9;
        net.world().despawn(actor).unwrap();
        net.run_until_synced();
        let (state, reason) = last_state::<Pawn>(&mut net, a);
        assert_eq!((state.armour, reason), (9, DespawnReason::Destroyed), "seed {seed}");
        assert!(net.world_of(a).is_empty());
    }
}

#[test]
fn a_despawn_that_overtakes_its_spawn_leaves_no_ghost() {
    for seed in 0..20 {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(seed).reordering(0.5));
        for _ in 0..20 {
            let actor = pawn(&mut net, Spawn::new());
            net.step();
            net.world().despawn(actor).unwrap();
        }
        net.run_for(ms(3000));
        assert!(net.world_of(a).is_empty(), "seed {seed}");
    }
}

#[test]
fn a_late_joiner_gets_the_world_as_it_is_now() {
    let (mut net, [_]) = joined::<Pawn, 1>();
    let [kept, gone] = [(); 2].map(|()| pawn(&mut net, Spawn::new()));
    net.step();
    net.world()[kept].armour = 3;
    net.world().call(kept).boom(1).unwrap();
    net.world().despawn(gone).unwrap();
    net.step();
    let late = net.add_client(rough(1));
    net.run_until_synced();
    assert_eq!(story(&mut net, late), ["connected", "spawned", "synced"]);
    assert_eq!(net.world_of(late)[kept].armour, 3);
}

#[test]
fn an_element_added_in_the_tick_of_a_join_arrives_once() {
    for steps in 0..5 {
        let (mut net, [a]) = joined::<Pawn, 1>();
        let list = net.world().spawn(Pawn { load: noise(100, 1), ..Pawn::default() }).unwrap();
        net.run_until_synced();
        let remote = net.add_client(Conditions::default());
        (0..steps).for_each(|_| net.step());
        let host = net.add_host();
        pawn(&mut net, Spawn::new().owner(host));
        net.world()[list].load.push(7);
        net.run_until_synced();
        for client in [a, remote, host] {
            assert_eq!(net.world_of(client)[list].load, [noise(100, 1), vec![7]].concat());
        }
    }
}

#[test]
fn a_torn_off_actor_stays_on_the_server_and_can_live_on_in_each_client() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    net.world()[actor].armour = 4;
    net.world().tear_off(actor).unwrap();
    net.run_until_synced();
    let (state, reason) = last_state::<Pawn>(&mut net, a);
    assert_eq!((state.armour, reason), (4, DespawnReason::TornOff));
    let ragdoll = net.world_of(a).spawn(state).unwrap();
    net.world()[actor].armour = 5;
    let late = net.add_client(Conditions::default());
    net.run_until_synced();
    assert!(net.world_of(late).is_empty());
    assert!(net.world_of(a).has_authority(ragdoll));
    assert_eq!(net.world_of(a)[ragdoll].armour, 4);
    net.world().despawn(actor).unwrap();
    net.run_until_synced();
    assert_eq!((net.world().len(), net.world_of(a).len()), (0, 1));
}

#[test]
fn local_actors_stay_on_their_side_and_have_authority_there() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let on_server = pawn(&mut net, Spawn::new().local().owner(a));
    let on_client = net.world_of(a).spawn(Pawn::default()).unwrap();
    let shared = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    assert!(net.world().has_authority(on_server) && net.world_of(a).has_authority(on_client));
    assert!(!has(&mut net, a, on_server) && !has(&mut net, b, on_client));
    assert!(!net.world().contains(on_client) && on_client != shared);
    assert_eq!(net.world_of(a).despawn(shared), Err(Error::NotAuthority));
    assert_eq!(net.world_of(a).tear_off(shared), Err(Error::NotAuthority));
    net.client(a).disconnect("");
    net.run_until_synced();
    assert!(has(&mut net, a, on_client) && !has(&mut net, a, shared));
    assert_eq!(last_state::<Pawn>(&mut net, a).1, DespawnReason::Disconnected);
}

#[test]
fn busy_and_gone_are_different_errors() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let [one, other] = [(); 2].map(|()| pawn(&mut net, Spawn::new()));
    net.run_until_synced();
    let handler = |actor: &mut Pawn, cx: &mut Context<Pawn>| {
        assert_eq!(cx.get(one).err(), Some(Error::Busy));
        cx[other].armour = 2;
        cx.despawn(one).unwrap();
        actor.armour = 1;
        assert_eq!(cx.get(one).err(), Some(Error::Gone));
    };
    net.world().with(one, handler).unwrap();
    net.run_until_synced();
    assert_eq!(last_state::<Pawn>(&mut net, a).0.armour, 1);
    assert_eq!(net.world_of(a)[other].armour, 2);
}

#[test]
fn each_sends_only_the_actors_that_it_writes() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actors = [(); 3].map(|()| pawn(&mut net, Spawn::new()));
    net.run_until_synced();
    net.take_events(a);
    net.world().each::<Pawn>(|actor, pawn| {
        if actor == actors[1] {
            pawn.armour = 1;
        }
    });
    net.run_until_synced();
    assert_eq!(story(&mut net, a), ["changed"]);
    assert_eq!(actors.map(|actor| net.world_of(a)[actor].armour), [0, 1, 0]);
}

#[test]
fn an_unregistered_type_is_an_error_that_names_it() {
    #[derive(Actor, Default)]
    struct Stranger;
    let error = Harness::new(&protocol_of::<Pawn>()).world().spawn(Stranger).unwrap_err();
    assert!(error.to_string().contains(".actor::<Stranger>()"), "{error}");
}

#[test]
fn an_engine_can_hold_worlds_servers_and_clients_as_resources() {
    fn resource<T: Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(move || value).join().unwrap()
    }
    let _ = (resource::<World>, resource::<ServerEvent>, resource::<ClientEvent>);
    let _ = (resource::<Ref<Pawn>>, resource::<Tracked<u8>>, resource::<onrep::StreamWriter>);
    let protocol = resource(protocol_of::<Pawn>());
    let mut server = Server::new(&protocol, ServerConfig::default());
    let host = server.connect_local(ClientId::new(1));
    let (server, _host) = (resource::<Server>(server), resource::<Client>(host));
    assert_eq!(server.clients().count(), 1);
}
