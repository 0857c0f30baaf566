//! A reference resolves to its actor or to nothing, and notifies when its target arrives.

use onrep::Error;
use onrep::prelude::*;

use crate::scene::*;

#[test]
fn a_reference_that_arrives_before_its_target_notifies_when_it_resolves() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let target = net.world().spawn(Pawn { health: 4, ..Pawn::default() }).unwrap();
    let holder = net.world().spawn(Pawn { target: Some(target), ..Pawn::default() }).unwrap();
    for _ in 0..2 {
        net.world().hide(target, a).unwrap();
        net.run_until_synced();
        assert!(!has(&mut net, a, target));
        heard(&mut net, a, holder);
        net.world().show(target, a).unwrap();
        net.run_until_synced();
        assert_eq!(heard(&mut net, a, holder), ["target Some(4)"]);
    }
}

#[test]
fn a_joiner_hears_once_of_each_usable_target_in_a_ring() {
    for seed in 0..5 {
        let (mut net, []) = joined::<Pawn, 0>();
        let actor = Pawn { health: 4, load: noise(200, 1), ..Pawn::default() };
        let ring = [(); 30].map(|()| net.world().spawn(actor.clone()).unwrap());
        (0..30).for_each(|at| net.world()[ring[at]].target = Some(ring[(at + 7) % 30]));
        let late = net.add_client(rough(seed));
        net.run_until_synced();
        for holder in ring {
            let log = heard(&mut net, late, holder);
            assert_eq!(log.iter().filter(|line| *line == "target Some(4)").count(), 1, "{log:?}");
        }
    }
}

#[test]
fn a_call_runs_with_nothing_for_an_actor_that_its_recipient_may_not_see() {
    let (mut net, [a, b]) = joined_over::<Pawn, 2>(&rough(1));
    let actor = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    let target = pawn(&mut net, Spawn::new().only_for(a));
    net.world().call(actor).point(target).unwrap();
    net.world()[target].health = 6;
    net.run_until_synced();
    assert_eq!(heard(&mut net, a, actor), ["point at Some(6)"]);
    assert_eq!(heard(&mut net, b, actor), ["point at None"]);
}

#[test]
fn an_argument_despawned_in_the_same_tick_still_resolves_in_the_call() {
    let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(2));
    let actor = pawn(&mut net, Spawn::new());
    let target = net.world().spawn(Pawn { health: 2, ..Pawn::default() }).unwrap();
    net.world().call(actor).point(target).unwrap();
    net.world().despawn(target).unwrap();
    net.run_until_synced();
    assert_eq!(heard(&mut net, a, actor), ["point at Some(2)"]);
    assert!(!has(&mut net, a, target));
}

#[test]
fn stale_default_and_mistyped_references_resolve_to_nothing() {
    #[derive(Actor, Default)]
    struct Rock;
    let (mut net, [a]) = joined::<Pawn, 1>();
    let old = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    net.world().despawn(old).unwrap();
    net.run_until_synced();
    let new = pawn(&mut net, Spawn::new());
    net.run_until_synced();
    let world = net.world_of(a);
    assert_eq!(
        [old, Ref::default()].map(|it| world.get(it).err()),
        [const { Some(Error::Gone) }; 2]
    );
    assert_eq!((world.cast::<Pawn>(new.any()), world.cast::<Rock>(new.any())), (Some(new), None));
    assert_eq!(world.get(Ref::<Rock>::from_id(new.id())).err(), Some(Error::Gone));
}

#[test]
fn a_reference_to_one_clients_local_actor_never_names_anothers() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let [of_a, _] = [a, b].map(|client| net.world_of(client).spawn(Pawn::default()).unwrap());
    let holder = net.world().spawn(Pawn { target: Some(of_a), ..Pawn::default() }).unwrap();
    net.run_until_synced();
    let target = net.world_of(b)[holder].target.unwrap();
    assert!(!has(&mut net, b, target));
}
