//! A parcel that its receiver cannot take goes back, and nothing is lost.

use onrep::cluster::Cluster;
use onrep::prelude::*;

use crate::game::{Crate, Ship, protocol, types};
use crate::stage::{A, ANN, B, SECRET, Stage, cluster};

/// Moves Ann to a server that refuses her, and gives its reason.
fn refusal(stage: &mut Stage, ship: Ref<Ship>) -> String {
    stage.server(A).move_player(ANN, B).unwrap();
    let ServerEvent::Returned { from: B, player: Some(ANN), actors, reason, .. } =
        stage.next_move(A)
    else {
        panic!("the parcel was taken");
    };
    assert!(actors.contains(&ship.any()));
    stage.until(|stage| stage.plays_at(ANN, ship, A));
    assert_eq!((stage.server(A).moved_to(ANN), stage.undelivered()), (None, 0));
    assert!(stage.player(ANN).story().is_empty(), "her session goes on");
    reason
}

#[test]
fn a_server_with_no_invitations_takes_actors_and_no_players() {
    let (mut stage, ship) = Stage::with_ann();
    stage.start_as(B, &protocol(), Cluster::new(B, SECRET));
    assert!(refusal(&mut stage, ship).contains("takes no players"));
    stage.server(A).move_actors([ship], B).unwrap();
    stage.until(|stage| stage.places_of(ship) == [B]);
}

#[test]
fn a_server_that_lacks_one_type_takes_none_of_the_parcel() {
    let (mut stage, ship) = Stage::with_ann();
    stage.start_as(B, &Protocol::builder("harbours").actor::<Ship>().build().unwrap(), cluster(B));
    assert!(refusal(&mut stage, ship).contains("no type `Crate`"));
    assert!(stage.world(B).is_empty());
}

#[test]
fn an_older_server_refuses_a_newer_save_version() {
    let mut stage = Stage::new(2);
    stage.start_as(A, &types().save_version(3).build().unwrap(), cluster(A));
    let ship = stage.settle_in(ANN, A);
    assert!(refusal(&mut stage, ship).contains("save version 3, and this server has 0"));
}

#[test]
fn a_migration_that_fails_gives_its_reason_at_a_bounded_length() {
    let (mut stage, ship) = Stage::with_ann();
    let failing = cluster(B).migrate(|_| Err("é".repeat(100_000).into()));
    stage.start_as(B, &types().save_version(1).build().unwrap(), failing);
    let reason = refusal(&mut stage, ship);
    assert!(reason.contains("éé") && reason.len() <= 900, "{reason}");
}

#[test]
fn a_sender_that_starts_from_an_old_save_cannot_duplicate_an_actor_that_is_there() {
    let (mut stage, ship) = Stage::with_ann();
    let old = stage.machine(A).disk.clone();
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    stage.machine(A).disk = old;
    stage.start(A);
    stage.machine(A).events.clear();
    stage.join(ANN, A);
    stage.until(|stage| stage.plays_at(ANN, ship, A));
    stage.player(ANN).events.clear();
    assert!(refusal(&mut stage, ship).contains("already has actor"));
    assert_eq!(stage.world(B).iter::<Crate>().count(), 1);
}

#[test]
fn a_refusal_stands_when_the_parcel_comes_again_to_a_server_that_could_now_take_it() {
    let (mut stage, ship) = Stage::with_ann();
    stage.start_as(B, &protocol(), Cluster::new(B, SECRET));
    refusal(&mut stage, ship);
    stage.start(B);
    stage.start(A);
    assert_eq!(stage.undelivered(), 1, "the sender has not saved since it took the parcel back");
    stage.until(|stage| stage.plays_at(ANN, ship, A));
    assert_eq!(stage.places_of(ship), [A]);
}
