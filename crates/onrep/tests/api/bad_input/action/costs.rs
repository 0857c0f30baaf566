//! Short messages that would cost a client much memory, or much time in one frame.

use onrep::link::DisconnectKind;
use onrep::prelude::*;

use super::forge::{AUTONOMOUS, OWNER, Place, State, Type, gone, ring};
use super::scene::Victim;
use crate::bad_input::action_zoo::{Cart, Input, Pawn, Prop, Rocket, all};

/// A victim that has been shown the prop with the id 1.
fn with_prop() -> (Victim, Ref<Prop>) {
    let mut victim = Victim::new();
    victim.send_state(&State::new(Type::Prop, 1));
    victim.run(5);
    let prop = all(victim.world())[0];
    (victim, prop)
}

/// Checks that one frame does not get to the end of what has been sent, and that later ones do.
#[track_caller]
fn assert_spread_over_frames(victim: &mut Victim) {
    victim.send_state(&State { view: OWNER | AUTONOMOUS, ..State::new(Type::Cart, 9999) });
    let has_ended = |victim: &Victim| !all::<Cart>(victim.world()).is_empty();
    victim.run(1);
    assert!(!has_ended(victim));
    victim.run(3);
    assert!(has_ended(victim));
}

#[test]
fn histories_count_against_max_world_bytes_while_they_are_held() {
    let mut victim = Victim::with(ClientConfig::default().max_world_bytes(256 << 10));
    // A state whose time never comes is never trimmed.
    let send_future = |victim: &mut Victim, id, count| {
        for state in 0..count {
            let stamp = [(1 << 40) + state; 3];
            victim.send_state(&State { stamp, ..State::new(Type::Cart, id) });
        }
        victim.run(1);
    };
    for id in 1..6 {
        send_future(&mut victim, id, 300);
        let end = gone(victim.next_tick(), victim.millis(), id, 0);
        victim.send(&end);
    }
    assert_eq!(victim.peer.end, None);
    send_future(&mut victim, 6, 2000);
    let reason = victim.peer.end.unwrap();
    assert_eq!(reason.kind(), DisconnectKind::LimitExceeded);
    assert!(reason.text().contains("max_world_bytes"), "{reason}");
}

#[test]
fn calls_that_join_a_long_queue_are_spread_over_frames() {
    let (mut victim, prop) = with_prop();
    let call = ring(prop.id(), 0, 60_000);
    for _ in 0..3600 {
        victim.send(&call);
    }
    assert_spread_over_frames(&mut victim);
}

#[test]
fn the_comings_and_goings_of_a_parent_of_many_are_spread_over_frames() {
    let mut victim = Victim::new();
    victim.peer.client.set_interpolation(false);
    for id in 2..302 {
        victim.send_state(&State { place: Place::on(1, 0), ..State::new(Type::Prop, id) });
    }
    victim.run(1);
    for _ in 0..300 {
        victim.send_state(&State::new(Type::Prop, 1));
        let end = gone(victim.next_tick(), victim.millis(), 1, 1);
        victim.send(&end);
    }
    assert_spread_over_frames(&mut victim);
}

#[test]
fn a_last_input_that_goes_back_leaves_no_predicted_spawn_behind() {
    let mut victim = Victim::new();
    for last in [100, 99, 98, 98, 97, 40_000, 20_000, 19_999] {
        let view = OWNER | AUTONOMOUS;
        victim.send_state(&State { view, counts: [last, 1, 0], ..State::new(Type::Pawn, 1) });
        victim.run(1);
        let pawn = all::<Pawn>(victim.world())[0];
        for _ in 0..2 {
            victim.peer.client.input(pawn, Input { rockets: 1, ..Input::default() }).unwrap();
        }
    }
    victim.run(1);
    assert_eq!(all::<Rocket>(victim.world()).len(), 2, "only the last two inputs are unconfirmed");
}
