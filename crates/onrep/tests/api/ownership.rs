//! Roles, chains of owners, and what becomes of a departed client's actors.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::{Error, Owner};

use crate::scene::*;

#[test]
fn roles_follow_the_owner_as_it_changes() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let actor = pawn(&mut net, Spawn::new().owner(a));
    net.run_until_synced();
    assert_eq!(net.world().role(actor), Some(Role::Authority));
    let roles = [Role::AutonomousProxy, Role::SimulatedProxy].map(Some);
    assert_eq!([a, b].map(|client| net.world_of(client).role(actor)), roles);
    assert!(!net.world_of(a).has_authority(actor));
    net.world().set_owner(actor, b).unwrap();
    net.run_until_synced();
    assert_eq!([b, a].map(|client| net.world_of(client).role(actor)), roles);
    assert_eq!(story(&mut net, b), ["spawned", "changed"]);
    assert_eq!(net.world_of(b).set_owner(actor, a), Err(Error::NotAuthority));
}

#[test]
fn a_chain_of_owners_carries_secrets_and_the_right_to_call() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let player = pawn(&mut net, Spawn::new().owner(a));
    let gun = pawn(&mut net, Spawn::new().owner(player));
    let scope = pawn(&mut net, Spawn::new().owner(gun));
    net.world()[scope].secret = 7;
    for (owner, other) in [(a, b), (b, a), (a, b)] {
        net.world().set_owner(player, owner).unwrap();
        net.run_until_synced();
        assert_eq!([owner, other].map(|client| net.world_of(client)[scope].secret), [7, 0]);
        assert_eq!(net.world_of(other).call(scope).hurt(1), Err(Error::NotOwner));
        net.world_of(owner).call(scope).hurt(1).unwrap();
        net.run_until_synced();
    }
    assert_eq!(net.world()[scope].health, 3);
    assert_eq!(net.world().set_owner(player, scope), Err(Error::OwnerCycle));
    net.world().despawn(gun).unwrap();
    net.run_until_synced();
    assert_eq!((net.world().owner(scope), net.world_of(a)[scope].secret), (None, 0));
}

#[test]
fn a_new_owner_gets_the_secrets_with_the_role() {
    for seed in 0..10 {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(seed));
        let actor = net.world().spawn(Pawn { secret: 5, ..Pawn::default() }).unwrap();
        net.run_until_synced();
        net.world().set_owner(actor, a).unwrap();
        net.run_until(|net| net.world_of(a).is_mine(actor));
        assert_eq!(heard(&mut net, a, actor), ["secret 0 to 5"], "seed {seed}");
    }
}

#[test]
fn an_owner_that_changes_back_and_forth_ends_with_the_right_view() {
    for seed in 0..20 {
        let (mut net, [a, b]) = joined_over::<Pawn, 2>(&rough(seed));
        let actor = pawn(&mut net, Spawn::new());
        for turn in 1..=20 {
            net.world().set_owner(actor, [a, b][turn as usize % 2]).unwrap();
            net.world()[actor].secret = turn;
            net.step();
            let seen = net.world_of(b).get(actor).map_or(0, |pawn| pawn.secret);
            assert!(seen == 0 || seen % 2 == 1, "seed {seed}: {seen} leaked");
        }
        net.run_until_synced();
        assert_eq!([a, b].map(|client| net.world_of(client)[actor].secret), [20, 0]);
    }
}

#[test]
fn a_secret_that_changes_once_is_sent_once_to_its_owner_alone() {
    let (mut net, [a, b, idle]) = joined::<Pawn, 3>();
    let [mine, _] = [a, b].map(|client| pawn(&mut net, Spawn::new().owner(client)));
    net.world().hide(mine, idle).unwrap();
    net.run_until_synced();
    let before = [a, b, idle].map(|client| downloaded(&net, client));
    net.world()[mine].secret = 1;
    (0..100).for_each(|_| net.step());
    let sent = [0, 1, 2].map(|at| downloaded(&net, [a, b, idle][at]) - before[at]);
    assert!(sent[0] <= sent[2] + 16 && sent[1] == sent[2], "{sent:?}");
    assert_eq!(heard(&mut net, a, mine), ["secret 0 to 1"]);
    assert_eq!(net.world_of(b)[mine], Pawn::default());
}

#[test]
fn an_actor_for_its_owner_moves_with_the_ownership() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let actor = pawn(&mut net, Spawn::new().only_for(a));
    net.run_until_synced();
    assert!(has(&mut net, a, actor) && !has(&mut net, b, actor));
    net.world().set_owner(actor, b).unwrap();
    net.world()[actor].armour = 8;
    net.run_until_synced();
    let (state, reason) = last_state::<Pawn>(&mut net, a);
    assert_eq!((state.armour, reason), (0, DespawnReason::Irrelevant));
    assert_eq!(net.world_of(b)[actor].armour, 8);
}

#[test]
fn actors_that_outlive_their_owner_all_pass_to_the_server() {
    let (mut net, [a, b]) = joined::<Pawn, 2>();
    let actors =
        [(); 10].map(|()| pawn(&mut net, Spawn::new().owner(a).on_leave(OnLeave::Release)));
    net.run_until_synced();
    net.client(a).disconnect("bye");
    net.run_for(ms(200));
    assert_eq!(actors.map(|actor| net.world().owner(actor)), [None; 10]);
    assert_eq!(net.world().owned_by(a).count(), 0);
    assert_eq!((net.world().len(), net.world_of(b).len()), (10, 10));
}

#[test]
fn each_actor_of_a_chain_meets_its_own_fate_when_the_client_leaves() {
    let fates = [OnLeave::Despawn, OnLeave::Release, OnLeave::Keep];
    for (upper, lower) in fates.into_iter().flat_map(|upper| fates.map(|lower| (upper, lower))) {
        let (mut net, [a]) = joined::<Pawn, 1>();
        let parent = pawn(&mut net, Spawn::new().owner(a).on_leave(upper));
        let child = pawn(&mut net, Spawn::new().owner(parent).on_leave(lower));
        net.run_until_synced();
        net.server().kick(a, "").unwrap();
        net.run_for(ms(200));
        for (actor, fate) in [(parent, upper), (child, lower)] {
            let found = (net.world().contains(actor), net.world().owning_client(actor));
            let wanted = (fate != OnLeave::Despawn, (fate == OnLeave::Keep).then_some(a));
            assert_eq!(found, wanted, "{actor:?} of {upper:?} over {lower:?}");
        }
    }
}

#[test]
fn a_kept_actor_is_the_clients_again_when_it_returns() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    let actor = pawn(&mut net, Spawn::new().only_for(a).on_leave(OnLeave::Keep));
    net.client(a).disconnect("");
    net.run_for(ms(200));
    assert_eq!(net.world().owner(actor), Some(Owner::Client(a)));
    net.reconnect(a, Conditions::default());
    net.run_until_synced();
    assert_eq!(net.world_of(a).role(actor), Some(Role::AutonomousProxy));
}
