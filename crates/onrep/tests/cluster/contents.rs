//! What a parcel takes with it, and what it leaves.

use onrep::prelude::*;
use onrep::{Error, Level, Pose};
use serde_json::json;

use crate::game::{Crate, Ship, add_crate, add_ship, is_whole, types};
use crate::stage::{A, ANN, B, BOB, Stage, cluster};

fn deliver(stage: &mut Stage) {
    stage.server(A).move_player(ANN, B).unwrap();
    assert!(matches!(stage.next_move(A), ServerEvent::Delivered { .. }));
}

#[test]
fn saved_fields_owners_groups_and_visibility_travel() {
    let (mut stage, ship) = Stage::with_ann();
    let (guild, load) = (Group::new(4), stage.world(A)[ship].hold[0]);
    stage.world(A).join_group(ANN, guild);
    stage.world(A).hide(load, BOB).unwrap();
    stage.settle_in(BOB, B);
    deliver(&mut stage);
    stage.run(20);

    let world = stage.world(B);
    assert_eq!((world[ship].gold, world[ship].karma, world[ship].heat), (100, -3, 0));
    assert_eq!((world.owner(load), world.owning_client(load)), (Some(ship.into()), Some(ANN)));
    assert!(world.is_in_group(ANN, guild) && !stage.world(A).is_in_group(ANN, guild));
    let seen = stage.player(BOB).client.world();
    assert!(seen.contains(ship) && !seen.contains(load));
    assert_eq!(seen[ship].gold, 0);
}

#[test]
fn each_server_has_its_own_ids_whatever_arrives() {
    let mut stage = Stage::new(2);
    let ship = add_ship(stage.world(B), ANN);
    stage.server(B).move_player(ANN, A).unwrap();
    stage.next_move(B);
    stage.start(A);
    assert_eq!(ship.id() >> 40, 2);
    assert_eq!(add_crate(stage.world(A), ship, 0).id(), 1 << 40);
}

#[test]
fn a_reference_to_an_actor_that_stayed_resolves_when_that_follows() {
    let (mut stage, ship) = Stage::with_ann();
    let left = stage.world(A).spawn(Crate { ship, ..Crate::default() }).unwrap();
    stage.world(A)[ship].hold.push(left);
    deliver(&mut stage);
    assert!(!is_whole(stage.world(B), ship));
    stage.server(A).move_actors([left], B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
}

#[test]
fn an_actor_lets_go_of_an_owner_that_stays() {
    let (mut stage, ship) = Stage::with_ann();
    let load = stage.world(A)[ship].hold[0];
    stage.server(A).move_actors([load], B).unwrap();
    stage.next_move(A);
    assert_eq!(stage.world(B).owner(load), None);
    stage.start(B);
    assert!(stage.world(B).contains(load));
}

#[test]
fn attachments_hold_inside_a_parcel_and_keep_their_place_across_its_edge() {
    let (mut stage, ship) = Stage::with_ann();
    let world = stage.world(A);
    let load = world[ship].hold[0];
    let [dock, gull] = [(); 2].map(|()| world.spawn(Crate::default()).unwrap());
    world[dock].place.position = [100.0, 0.0, 0.0];
    world.attach(ship, dock, Pose::at([10.0, 0.0, 0.0])).unwrap();
    world.attach(load, ship, Pose::at([1.0, 0.0, 0.0])).unwrap();
    world.attach(gull, ship, Pose::at([2.0, 0.0, 0.0])).unwrap();
    deliver(&mut stage);
    stage.until(|stage| stage.plays_at(ANN, ship, B));

    let x_of = |world: &World, actor: AnyRef| world.pose(actor).unwrap().position[0];
    assert_eq!(x_of(stage.world(A), gull.any()), 112.0);
    assert_eq!(stage.world(B)[ship].place.parent(), None);
    assert_eq!(stage.world(B)[load].place.parent(), Some(ship.any()));
    assert_eq!(x_of(stage.world(B), load.any()), 111.0);
    stage.world(B)[ship].place.position[0] = 0.0;
    stage.until(|stage| x_of(stage.player(ANN).client.world(), load.any()) == 1.0);
}

#[test]
fn level_actors_stay_and_the_others_leave_their_level() {
    const DOCKS: Level = Level::new("docks");
    let mut stage = Stage::new(2);
    let world = stage.world(A);
    world.load_level(DOCKS);
    let placed = Spawn::new().in_level(DOCKS).level_key("crane").owner(ANN);
    let crane = world.spawn_with(Crate::default(), placed).unwrap();
    let ship = add_ship(world, ANN);
    world.set_level(ship, Some(DOCKS)).unwrap();
    assert!(matches!(stage.server(A).move_actors([crane], B), Err(Error::Placed)));
    deliver(&mut stage);
    assert_eq!((stage.places_of(crane), stage.places_of(ship)), (vec![A], vec![B]));
    assert_eq!((stage.world(B).level_of(ship), stage.world(B).loaded_levels().count()), (None, 0));
}

#[test]
fn a_bad_list_of_actors_moves_none_of_them() {
    let (mut stage, ship) = Stage::with_ann();
    let result = stage.server(A).move_actors([ship, Ref::<Ship>::from_id(5)], B);
    assert!(matches!(result, Err(Error::Gone)));
    assert_eq!((stage.places_of(ship), stage.undelivered()), (vec![A], 0));
}

#[test]
fn a_newer_server_migrates_what_an_older_one_sends() {
    let (mut stage, ship) = Stage::with_ann();
    let newer = cluster(B).migrate(|actor| {
        if let Some(gold) = actor.fields.get_mut("gold") {
            *gold = json!(gold.as_u64().ok_or("no gold")? * 10);
        }
        Ok(())
    });
    stage.start_as(B, &types().save_version(1).build().unwrap(), newer);
    deliver(&mut stage);
    assert_eq!(stage.world(B)[ship].gold, 1000);
}

#[test]
fn a_field_that_a_server_does_not_know_comes_back_with_its_actor() {
    mod older {
        #[derive(onrep::Actor, Default)]
        pub struct Crate {
            #[rep]
            pub serial: u32,
        }
    }
    let mut stage = Stage::new(2);
    let protocol = Protocol::builder("harbours").actor::<older::Crate>().build().unwrap();
    stage.start_as(B, &protocol, cluster(B));
    let ship = Ref::from_id(77);
    let sent = stage.world(A).spawn(Crate { ship, ..Crate::default() }).unwrap();
    stage.server(A).move_actors([sent], B).unwrap();
    let ServerEvent::Arrived { actors, .. } = stage.next_move(B) else { panic!() };
    stage.world(B).each::<older::Crate>(|_, it| it.serial = 5);
    stage.server(B).move_actors(actors, A).unwrap();
    stage.until(|stage| stage.world(A).contains(sent));
    assert_eq!((stage.world(A)[sent].serial, stage.world(A)[sent].ship), (5, ship));
}

#[test]
fn a_parcel_of_many_actors_arrives_whole() {
    let (mut stage, ship) = Stage::with_ann();
    (0..20_000).for_each(|serial| _ = add_crate(stage.world(A), ship, serial));
    deliver(&mut stage);
    assert!(is_whole(stage.world(B), ship) && stage.world(A).is_empty());
    assert_eq!(stage.world(B).len(), 20_002);
}
