//! A client's forged reports and eras. They change only what that client is sent.

use onrep::link::Channel::{Datagram, Unordered};
use onrep::link::DisconnectKind;
use onrep::prelude::*;

use super::scene::*;
use crate::bad_input::level_messages::{loaded, report, unloaded};
use crate::bad_input::scene::SUSPECT;
use crate::bad_input::tap::Bits;

fn take_placings(town: &mut Town) -> usize {
    let events = town.net.take_server_events();
    events.iter().filter(|event| matches!(event, ServerEvent::LevelPlaced { .. })).count()
}

#[test]
fn a_report_of_an_unknown_past_or_future_placing_counts_for_nothing() {
    let mut town = Town::new();
    town.net.world().load_level(DOCKS);
    town.net.world().unload_level(DOCKS);
    for placing in [0, 1, 2, u64::MAX] {
        town.send_up(report(placing, true));
    }
    town.run(2);
    town.net.world().hold_back_level(DOCKS);
    let door = town.net.world().spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap();
    town.send_up(report(1, true));
    town.run(3);
    assert_eq!(take_placings(&mut town), 0);
    assert!(!town.net.world().has_placed(SUSPECT, DOCKS) && !town.suspect.world().contains(door));
    assert_eq!(town.end, None);
}

#[test]
fn a_false_report_brings_its_sender_only_what_it_may_see() {
    let mut town = Town::new();
    let world = town.net.world();
    world.hold_back_level(DOCKS);
    let [open, hidden] =
        [(); 2].map(|()| world.spawn_with(Door::default(), Spawn::new().in_level(DOCKS)).unwrap());
    world.hide(hidden, SUSPECT).unwrap();
    for _ in 0..5 {
        town.send_up(report(1, true));
    }
    town.run(3);
    assert_eq!(take_placings(&mut town), 1);
    assert!(town.suspect.world().contains(open) && !town.suspect.world().contains(hidden));
    assert!(!town.net.client_world(town.healthy).contains(open));
}

#[test]
fn dropping_a_level_takes_it_from_nobody_else() {
    let mut town = Town::new();
    let options = Spawn::new().in_level(DOCKS).owner(SUSPECT);
    let door = town.net.world().spawn_with(Door::default(), options).unwrap();
    for turn in 0..21 {
        town.send_up(report(1, turn % 2 == 1));
        town.run(turn % 3);
    }
    town.run(3);
    assert!(!town.suspect.world().contains(door));
    assert!(town.net.client_world(town.healthy).contains(door));
    assert_eq!(town.end, None);
}

#[test]
fn a_flood_of_reports_meets_max_calls_per_second() {
    let mut town = Town::configured(ServerConfig::default().max_calls_per_second(10));
    for placing in 0..500 {
        town.send_up(report(placing, true));
    }
    town.assert_over("ServerConfig::max_calls_per_second");
}

#[test]
fn placing_and_dropping_a_large_level_meets_max_decoded_bytes_per_second() {
    let mut town = Town::configured(ServerConfig::default().max_decoded_bytes_per_second(50_000));
    for key in 0..500 {
        town.net.world().spawn_with(Door::default(), in_docks(&key.to_string())).unwrap();
    }
    town.run(2);
    for turn in 0..100 {
        town.send_up(report(1, turn % 2 == 0));
    }
    town.run(30);
    town.assert_over("ServerConfig::max_decoded_bytes_per_second");
}

#[test]
fn a_cut_or_misplaced_report_and_the_servers_own_messages_drop_their_sender() {
    for message in [Bits::kind(51), Bits::kind(45), loaded(1, "mine"), unloaded(1, [1, 0], 1, &[])]
    {
        let mut town = Town::new();
        town.net.world().load_level(DOCKS);
        town.send_up(message);
        town.assert_dropped(DisconnectKind::Malformed, "");
        assert!(town.net.world().loaded_levels().eq([DOCKS]));
    }
    for channel in [Datagram, Unordered] {
        let mut town = Town::new();
        town.up.forge(channel, &report(1, true).bytes());
        town.assert_dropped(DisconnectKind::Malformed, "not expected");
    }
}

#[test]
fn no_era_lets_a_client_call_anothers_actor_or_holds_back_anothers_calls() {
    let mut town = Town::new();
    let healthy = town.healthy;
    town.net.world().load_level(DOCKS);
    town.run(2);
    town.net.world().unload_level(DOCKS);
    let theirs =
        town.net.world().spawn_with(Shop::default(), in_docks("a").owner(healthy)).unwrap();
    let own = town.net.world().spawn_with(Shop::default(), in_docks("b").owner(SUSPECT)).unwrap();
    town.run(5);
    for era in [0, 1, 2, 1 << 62, u64::MAX] {
        for shop in [theirs, own] {
            town.send_up(question_after(Bits::kind(45).number(era), shop.id(), BUY, 0));
        }
    }
    town.run(2);
    // Only the era 0 is from before its shop was placed.
    assert_eq!([theirs, own].map(|shop| town.net.world()[shop].sales), [0, 4]);
    let mut reply = town.net.world_of(healthy).call(theirs).buy().unwrap();
    town.run(3);
    assert_eq!(reply.try_take(), Some(Ok(1)));
}
