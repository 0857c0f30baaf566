//! Actors that each build places for itself.

use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Actor, Default)]
#[actor(name = "Guard")]
struct Old {
    #[rep]
    hp: u8,
    #[rep]
    mana: u8,
    #[rep]
    route: Vec<u8>,
}

#[derive(Actor, Default)]
struct Guard {
    #[rep]
    route: Vec<u16>,
    #[rep(alias = "hp")]
    health: u32,
    #[rep(owner_only)]
    shield: u8,
}

#[derive(Actor, Default)]
struct Dragon {
    #[rep]
    hoard: u8,
}

fn releases() -> Releases {
    Releases::new(game().actor::<Old>(), game().actor::<Guard>().actor::<Dragon>())
}

fn key() -> Spawn {
    Spawn::new().level_key("gate")
}

fn place_guard(net: &mut Harness) -> Ref<Guard> {
    net.world().spawn_with(Guard { route: vec![1; 90], health: 50, shield: 0 }, key()).unwrap()
}

fn place_old(net: &mut Harness, client: ClientId) -> Ref<Old> {
    net.world_of(client).spawn_with(Old { hp: 40, mana: 7, route: vec![1; 90] }, key()).unwrap()
}

fn seen(net: &mut Harness, client: ClientId, guard: Ref<Old>) -> (u8, u8) {
    let guard = synced::<Old>(net, client, guard.any());
    (guard.hp, guard.mana)
}

#[test]
fn a_placed_actor_is_as_the_older_build_placed_it_but_for_what_has_changed() {
    let (mut net, client) = releases().start(steady());
    let guard = place_guard(&mut net);
    let old = place_old(&mut net, client);
    assert_eq!(seen(&mut net, client, old), (40, 7));
    net.world()[guard].shield = 1;
    assert_eq!(seen(&mut net, client, old), (40, 7));
    net.world()[guard].health = 1000;
    assert_eq!(seen(&mut net, client, old), (255, 7));
}

#[test]
fn a_removed_field_keeps_its_placed_value_when_the_actor_changes_hands() {
    let (mut net, client) = releases().start(steady());
    let guard = place_guard(&mut net);
    let old = place_old(&mut net, client);
    net.world()[guard].health = 9;
    net.run_until_synced();
    net.world().set_owner(guard, client).unwrap();
    assert_eq!(seen(&mut net, client, old), (9, 7));
    net.world().clear_owner(guard).unwrap();
    assert_eq!(seen(&mut net, client, old), (9, 7));
}

#[test]
fn a_late_joiner_gets_the_edits_of_a_placed_list() {
    let releases = releases();
    let (mut net, first) = releases.start(steady());
    let guard = place_guard(&mut net);
    place_old(&mut net, first);
    net.run_until_synced();
    net.world()[guard].route[3] = 300;
    let late = releases.join(&mut net, rough(1));
    place_old(&mut net, late);
    for client in [first, late] {
        let old = synced::<Old>(&mut net, client, guard.any());
        assert_eq!((&old.route[2..5], old.route.len(), old.mana), (&[1, 255, 1][..], 90, 7));
    }
}

#[test]
fn a_placed_actor_is_destroyed_and_respawned() {
    let (mut net, client) = releases().start(rough(2));
    let guard = place_guard(&mut net);
    let old = place_old(&mut net, client);
    net.world().despawn(guard).unwrap();
    net.run_until_synced();
    assert!(!net.world_of(client).contains(old));

    net.world().spawn_with(Guard { health: 3, ..Guard::default() }, key().respawn()).unwrap();
    assert_eq!(seen(&mut net, client, old).0, 3);
}

#[test]
fn where_the_newer_build_places_a_new_type_the_older_keeps_its_own_actor() {
    let (mut net, client) = releases().start(rough(3));
    let dragon = net.world().spawn_with(Dragon::default(), key()).unwrap();
    let old = place_old(&mut net, client);
    net.step();
    net.world()[dragon].hoard = 1;
    assert_eq!(seen(&mut net, client, old), (40, 7));
}
