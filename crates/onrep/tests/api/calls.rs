//! Where each kind of call runs, what validation does, and how calls keep order with state.

use onrep::link::{Conditions, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Error, RejectReason};

use crate::scene::*;

/// A pawn that the first of two clients owns.
fn owned(link: &Conditions) -> (Harness, [ClientId; 2], Ref<Pawn>) {
    let (mut net, clients) = joined_over::<Pawn, 2>(link);
    let actor = pawn(&mut net, Spawn::new().owner(clients[0]));
    net.run_until_synced();
    clients.iter().for_each(|client| _ = net.take_events(*client));
    (net, clients, actor)
}

#[test]
fn calls_follow_the_routing_table() {
    type Make = fn(&mut World, Ref<Pawn>) -> Result<(), Error>;
    let server: Make = |world, actor| world.call(actor).nudge(1);
    let client: Make = |world, actor| world.call(actor).tell(1);
    let multicast: Make = |world, actor| world.call(actor).spark();
    // The runs on the server, the owner and another client, when made on each of them.
    let table = [
        (server, [Ok([1, 0, 0]), Ok([1, 0, 0]), Err(Error::NotOwner)]),
        (client, [Ok([0, 1, 0]), Ok([0, 1, 0]), Ok([0, 0, 1])]),
        (multicast, [Ok([0, 1, 1]), Ok([0, 1, 0]), Ok([0, 0, 1])]),
    ];
    for (row, (make, outcomes)) in table.into_iter().enumerate() {
        for (side, outcome) in outcomes.into_iter().enumerate() {
            let (mut net, [a, b], actor) = owned(&Conditions::default());
            let world = if side == 0 { net.world() } else { net.world_of([a, b][side - 1]) };
            let made = make(world, actor);
            assert!(world[actor].log.is_empty(), "a call is queued, not run at once");
            net.run_for(ms(200));
            let [on_a, on_b] = [a, b].map(|client| heard(&mut net, client, actor).len());
            let runs = [net.world()[actor].log.len(), on_a, on_b];
            assert_eq!(made.map(|()| runs), outcome, "row {row}, side {side}");
        }
    }
}

#[test]
fn a_client_call_with_no_owner_is_an_error() {
    let (mut net, [_]) = joined::<Pawn, 1>();
    let actor = pawn(&mut net, Spawn::new());
    assert_eq!(net.world().call(actor).tell(1), Err(Error::NoOwner));
    net.world().despawn(actor).unwrap();
    assert_eq!(net.world().call(actor).spark(), Err(Error::Gone));
}

#[test]
fn every_call_on_a_local_actor_runs_locally() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let on_server = pawn(&mut net, Spawn::new().local());
    let on_client = net.world_of(a).spawn(Pawn::default()).unwrap();
    let make = |world: &mut World, actor: Ref<Pawn>| {
        world.call(actor).hurt(2).unwrap();
        world.call(actor).tell(1).unwrap();
        world.call(actor).spark().unwrap();
    };
    make(net.world(), on_server);
    make(net.world_of(a), on_client);
    net.run_until_synced();
    assert_eq!(net.world()[on_server].log, ["hurt 2 by None", "tell 1 at 2", "spark"]);
    assert_eq!(heard(&mut net, a, on_client), ["hurt 2 by None", "tell 1 at 2", "spark"]);
}

#[test]
fn a_call_with_no_body_is_an_event_once_it_is_validated() {
    let (mut net, [a, _], actor) = owned(&Conditions::default());
    net.world_of(a).call(actor).buy(1500).unwrap();
    net.world_of(a).call(actor).buy(7).unwrap();
    net.run_until_synced();
    let [ServerEvent::Rejected(rejection), ServerEvent::Call(call)] = &net.take_server_events()[..]
    else {
        panic!("expected a rejection and a call");
    };
    assert_eq!((rejection.call.as_str(), rejection.client), ("Pawn::buy", Some(a)));
    assert_eq!(rejection.reason, RejectReason::Dropped("too much".into()));
    assert!(matches!(call.get::<Pawn>(), Some((on, PawnCall::Buy { item: 7 })) if on == actor));
    assert_eq!(call.caller(), Some(a));
    assert!(net.client(a).is_connected());
}

#[test]
fn a_validator_can_kick_and_later_calls_do_not_run() {
    let (mut net, [a, b], actor) = owned(&Conditions::default());
    let other = pawn(&mut net, Spawn::new().owner(a).on_leave(OnLeave::Keep));
    net.run_until_synced();
    net.world_of(a).call(actor).hurt(5000).unwrap();
    net.world_of(a).call(other).hurt(1).unwrap();
    net.run_for(ms(300));
    assert_eq!(reasons(&mut net), [RejectReason::Kicked("far too much".into())]);
    assert_eq!(net.world()[other].health, 0);
    let Some(ClientEvent::Disconnected(why)) = net.take_events(a).pop() else { panic!() };
    assert!(why.kind() == DisconnectKind::Kicked && why.text().contains("far too much"), "{why}");
    assert!(net.client(b).is_connected());
}

#[test]
fn a_client_can_validate_what_the_server_calls() {
    let (mut net, [a, _], actor) = owned(&Conditions::default());
    net.world().call(actor).hint(1500).unwrap();
    net.world().call(actor).hint(1).unwrap();
    net.run_for(ms(200));
    let story = story(&mut net, a);
    assert!(story[0].contains("too much") && story[1..] == ["Hint { number: 1 }"], "{story:?}");
}

#[test]
fn a_call_that_loses_a_race_is_reported_and_never_kicks() {
    for reason in [RejectReason::Gone, RejectReason::NotOwner] {
        let (mut net, [a, b], actor) = owned(&Conditions::default().delay(ms(100)));
        net.world_of(a).call(actor).hurt(5000).unwrap();
        match reason {
            RejectReason::Gone => net.world().despawn(actor).unwrap(),
            _ => net.world().set_owner(actor, b).unwrap(),
        }
        net.run_until_synced();
        assert_eq!(reasons(&mut net), [reason]);
        assert!(net.client(a).is_connected());
    }
}

#[test]
fn a_client_call_that_cannot_reach_the_owner_is_reported_and_goes_to_nobody_else() {
    let (mut net, [a, b], actor) = owned(&Conditions::default());
    net.world().call(actor).tell(1).unwrap();
    net.world().set_owner(actor, b).unwrap();
    net.run_until_synced();
    assert_eq!(reasons(&mut net), [RejectReason::NotOwner]);
    assert!([a, b].iter().all(|client| heard(&mut net, *client, actor).is_empty()));
    net.world().hide(actor, b).unwrap();
    net.world().call(actor).tell(2).unwrap();
    net.run_until_synced();
    assert_eq!(reasons(&mut net), [RejectReason::Unreachable]);
}

#[test]
fn reliable_calls_arrive_once_and_in_order_both_ways() {
    for seed in 0..5 {
        let (mut net, [a, _], actor) = owned(&rough(seed));
        for number in 0..100 {
            net.world_of(a).call(actor).hurt(number).unwrap();
            net.world().call(actor).boom(number).unwrap();
            (0..number % 3).for_each(|_| net.step());
        }
        net.run_until_synced();
        let hurts: Vec<_> = (0..100).map(|n| format!("hurt {n} by Some(1)")).collect();
        assert_eq!(net.world()[actor].log, hurts);
        let booms = story(&mut net, a).into_iter().filter(|line| line != "changed");
        assert!(booms.eq((0..100).map(|n| format!("Boom {{ size: {n} }}"))), "seed {seed}");
    }
}

#[test]
fn unreliable_calls_may_be_lost_but_never_run_twice() {
    let (mut net, [a, _], actor) = owned(&rough(1).duplication(0.5));
    for number in 0..200 {
        net.world_of(a).call(actor).nudge(number).unwrap();
        net.world().call(actor).hint(number).unwrap();
        net.step();
    }
    net.run_for(ms(1000));
    for mut runs in [net.world()[actor].log.clone(), story(&mut net, a)] {
        runs.sort();
        assert!((100..200).contains(&runs.len()), "{}", runs.len());
        assert!(runs.windows(2).all(|pair| pair[0] != pair[1]));
    }
}

#[test]
fn calls_before_a_despawn_run_in_order_on_the_living_actor() {
    for seed in 0..10 {
        let (mut net, [a, _], actor) = owned(&rough(seed));
        (1..=3).for_each(|number| net.world().call(actor).tell(number).unwrap());
        net.world()[actor].health = 9;
        net.world().despawn(actor).unwrap();
        net.run_until_synced();
        let log = last_state::<Pawn>(&mut net, a).0.log;
        assert_eq!(log, ["health 0 to 9", "tell 1 at 9", "tell 2 at 9", "tell 3 at 9"]);
    }
}

#[test]
fn spawn_multicast_and_despawn_in_one_tick_deliver_all_three() {
    let (mut net, [remote]) = joined_over::<Pawn, 1>(&rough(1));
    let host = net.add_host();
    net.run_until_synced();
    net.take_events(host);
    let actor = pawn(&mut net, Spawn::new());
    net.world().call(actor).boom(1).unwrap();
    net.world().despawn(actor).unwrap();
    net.run_until_synced();
    for client in [host, remote] {
        assert_eq!(story(&mut net, client), ["spawned", "Boom { size: 1 }", "Destroyed"]);
    }
}

#[test]
fn an_unreliable_multicast_is_heard_in_the_tick_of_a_spawn_or_despawn_on_a_clean_link() {
    let (mut net, [remote]) = joined::<Pawn, 1>();
    let host = net.add_host();
    let actor = pawn(&mut net, Spawn::new());
    net.world().call(actor).spark().unwrap();
    net.run_until_synced();
    net.world().call(actor).spark().unwrap();
    net.world().despawn(actor).unwrap();
    net.run_until_synced();
    for client in [host, remote] {
        assert_eq!(last_state::<Pawn>(&mut net, client).0.log, ["spark", "spark"], "{client}");
    }
}

#[test]
fn a_multicast_skips_clients_without_the_actor_and_is_not_kept_for_them() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let actor = pawn(&mut net, Spawn::new().only_for(a));
    net.world().call(actor).boom(1).unwrap();
    net.run_until_synced();
    net.world().show(actor, b).unwrap();
    net.run_until_synced();
    assert_eq!(story(&mut net, a), ["spawned", "Boom { size: 1 }"]);
    assert_eq!(story(&mut net, b), ["spawned"]);
}

#[test]
fn one_function_acts_with_authority_or_forwards_itself() {
    #[derive(Actor, Default)]
    struct Door {
        #[rep]
        open: bool,
    }

    #[onrep::rpcs]
    impl Door {
        #[server(reliable, validate = anyone)]
        fn open(&mut self, cx: &mut Context<Self>) {
            if cx.has_authority() { self.open = true } else { cx.call_self().open().unwrap() }
        }

        fn anyone(&self, _: &Context<Self>) -> Verdict {
            Verdict::Accept
        }
    }

    let (mut net, [a]) = joined::<Door, 1>();
    let door = net.world().spawn_with(Door::default(), Spawn::new().owner(a)).unwrap();
    net.run_until_synced();
    net.world_of(a).with(door, Door::open).unwrap();
    assert!(!net.world_of(a)[door].open);
    net.run_until_synced();
    assert!(net.world_of(a)[door].open);
}
