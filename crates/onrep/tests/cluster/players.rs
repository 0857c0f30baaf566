//! A player follows their actors.

use onrep::link::{DisconnectKind, Redirect};
use onrep::prelude::*;
use onrep::{Error, OnLeave};

use crate::game::{Crate, add_ship, protocol};
use crate::stage::{A, ANN, B, BOB, C, Stage, cluster};

#[test]
fn a_move_is_one_event_for_the_client_and_one_for_each_server() {
    let (mut stage, ship) = Stage::with_ann();
    let load = stage.world(A)[ship].hold[0];
    stage.server(A).move_player(ANN, B).unwrap();
    assert_eq!((stage.places_of(ship), stage.server(A).moved_to(ANN)), (vec![], Some(B)));
    stage.until(|stage| stage.plays_at(ANN, ship, B));

    let ServerEvent::Arrived { from, player, actors, .. } = stage.next_move(B) else { panic!() };
    assert_eq!((from, player, actors), (A, Some(ANN), vec![ship.any(), load.any()]));
    assert!(matches!(stage.next_move(A), ServerEvent::Delivered { to: B, player: Some(ANN), .. }));
    assert_eq!(stage.player(ANN).story(), ["redirected", "connected"]);
    assert_eq!(stage.player(ANN).client.world()[ship].gold, 100);
    let has_left = |event: &ServerEvent| matches!(event, ServerEvent::Left { reason, .. } if reason.kind() == DisconnectKind::Redirected);
    assert!(stage.machine(A).events.iter().any(has_left));
}

#[test]
fn a_player_who_was_away_is_passed_along_each_server_in_one_event() {
    let mut stage = Stage::new(3);
    let ship = add_ship(stage.world(A), ANN);
    for (from, to) in [(A, B), (B, C)] {
        stage.server(from).move_player(ANN, to).unwrap();
        stage.until(|stage| stage.undelivered() == 0);
    }
    stage.join(ANN, A);
    stage.until(|stage| stage.plays_at(ANN, ship, C));
    assert_eq!(stage.player(ANN).story(), ["redirected", "connected"]);
    for id in [A, B] {
        assert!(!stage.machine(id).events.iter().any(|it| matches!(it, ServerEvent::Joined(_))));
    }
}

#[test]
fn a_player_can_go_back_and_forth_as_soon_as_their_actors_arrive() {
    let (mut stage, ship) = Stage::with_ann();
    for (from, to) in [(A, B), (B, A)].into_iter().cycle().take(9) {
        stage.server(from).move_player(ANN, to).unwrap();
        stage.until(|stage| stage.places_of(ship) == [to]);
    }
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    assert!(stage.player(ANN).story().iter().all(|it| it == "redirected" || it == "connected"));
}

#[test]
fn a_player_whose_link_fails_during_the_move_follows_when_it_resumes() {
    let (mut stage, ship) = Stage::with_ann();
    stage.network.cut(|from, _| from.is_none());
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
}

/// An actor of Ann's that is despawned when a session of hers ends.
fn add_fleeting(stage: &mut Stage) -> Ref<Crate> {
    let rules = Spawn::new().owner(ANN).on_leave(OnLeave::Despawn);
    stage.world(A).spawn_with(Crate::default(), rules).unwrap()
}

#[test]
fn the_end_of_a_session_that_was_left_behind_does_not_take_actors_that_have_come_back() {
    for stay in 0..12 {
        let (mut stage, ship) = Stage::with_ann();
        let fleeting = add_fleeting(&mut stage);
        stage.server(A).move_player(ANN, B).unwrap();
        stage.until(|stage| stage.places_of(ship) == [B]);
        stage.run(stay);
        stage.server(B).move_player(ANN, A).unwrap();
        stage.run(200);
        assert!(stage.plays_at(ANN, ship, A), "after {stay} ticks");
        assert_eq!(stage.places_of(fleeting), [A], "after {stay} ticks");
    }
}

#[test]
fn nor_does_a_session_that_was_interrupted_when_they_left() {
    let (mut stage, ship) = Stage::with_ann();
    let fleeting = add_fleeting(&mut stage);
    stage.player(ANN).redials = false;
    stage.network.cut(|from, _| from.is_none());
    stage.until(|stage| !stage.player(ANN).story().is_empty());
    stage.server(A).move_player(ANN, B).unwrap();
    stage.join(ANN, A);
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    stage.server(B).move_player(ANN, A).unwrap();
    stage.run(200);
    assert!(stage.plays_at(ANN, ship, A));
    assert_eq!(stage.places_of(fleeting), [A]);
}

#[test]
fn a_login_that_waited_is_let_in_when_the_actors_come_back() {
    let mut stage = Stage::new(2);
    let ship = add_ship(stage.world(A), ANN);
    stage.kill(B);
    stage.server(A).move_player(ANN, B).unwrap();
    stage.join(ANN, A);
    stage.run(10);
    stage.start_as(B, &protocol(), onrep::cluster::Cluster::new(B, crate::stage::SECRET));
    stage.until(|stage| stage.plays_at(ANN, ship, A));
    assert_eq!(stage.player(ANN).story(), ["connected"]);
}

#[test]
fn a_host_moves_too() {
    let mut stage = Stage::new(2);
    stage.join(ANN, A);
    let mut host = stage.server(A).connect_local(ANN);
    let network = stage.network.clone();
    let port = crate::network::Port::Players(B);
    host.set_dialer(onrep::link::Dialer::new(move |_| Ok(network.dial(None, port))));
    stage.player(ANN).client = host;
    stage.network.cut(|from, _| from.is_none());
    let invite = |player: ClientId| Redirect::to("2").token(player.get().to_string());
    stage.start_as(B, &protocol(), cluster(B).invite(invite));
    let ship = add_ship(stage.world(A), ANN);
    stage.until(|stage| stage.plays_at(ANN, ship, A));
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
}

#[test]
fn a_second_move_of_a_player_who_has_left_is_refused() {
    let (mut stage, _) = Stage::with_ann();
    stage.server(A).move_player(ANN, B).unwrap();
    let again = stage.server(A).move_player(ANN, B);
    assert!(matches!(again, Err(Error::Moved { client: ANN, server: B, .. })), "{again:?}");
}

#[test]
fn a_login_waits_for_a_server_that_is_down_and_is_then_told_why() {
    let (mut stage, ship) = Stage::with_ann();
    stage.kill(B);
    stage.server(A).move_player(ANN, B).unwrap();
    stage.join(ANN, A);
    stage.until(|stage| !stage.player(ANN).story().is_empty());
    let story = stage.player(ANN).story();
    assert!(story[0].contains("moved to a server that does not answer"), "{story:?}");
    stage.start(B);
    stage.until(|stage| stage.plays_at(ANN, ship, B));
}

#[test]
fn a_move_that_is_forgotten_lets_the_player_in_as_if_new() {
    let (mut stage, ship) = Stage::with_ann();
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    stage.kill(B);
    stage.server(A).forget_move(ANN);
    stage.settle_in(ANN, A);
}

#[test]
fn a_crowd_moves_both_ways_at_once() {
    let mut stage = Stage::new(2);
    let ends = |player: u64| if player.is_multiple_of(2) { (A, B) } else { (B, A) };
    let mut ships = Vec::new();
    for number in 1..=300 {
        let (player, (from, to)) = (ClientId::new(number), ends(number));
        ships.push((player, add_ship(stage.world(from), player), to));
        stage.join(player, from);
    }
    stage.run(20);
    for &(player, ..) in &ships {
        let (from, to) = ends(player.get());
        stage.server(from).move_player(player, to).unwrap();
    }
    stage.until(|stage| ships.iter().all(|&(player, ship, to)| stage.plays_at(player, ship, to)));
    assert_eq!(stage.player(BOB).story(), ["connected", "redirected", "connected"]);
}
