//! Forged calls that have a reply. Each is answered once, and no answer tells of a hidden actor.

use onrep::Limits;
use onrep::link::Channel::Ordered;
use onrep::prelude::*;

use super::scene::*;
use crate::bad_input::scene::{Pawn, SUSPECT};
use crate::bad_input::tap::Bits;

fn count_calls(events: &[ServerEvent]) -> usize {
    events.iter().filter(|event| matches!(event, ServerEvent::Call(_))).count()
}

#[test]
fn questions_past_the_limit_do_not_run_until_there_is_room() {
    let mut town = Town::limited(Limits::default().replies(4));
    for number in 0..50 {
        town.send_up(question(town.shop, ORDER, number));
    }
    town.run(2);
    let held = town.net.take_server_events();
    assert_eq!(count_calls(&held), 4);
    let busy: Vec<_> = (4..50).map(|number| failure(ORDER, number, BUSY).bytes()).collect();
    assert_eq!(take_replies(&town.down), busy);

    drop(held);
    town.run(2);
    assert_eq!(take_replies(&town.down).len(), 4);
    town.send_up(question(town.shop, BUY, 50));
    town.run(2);
    assert_eq!(take_replies(&town.down), [answer(BUY, 50).bits(1, 8).bytes()]);
}

#[test]
fn questions_with_one_number_are_each_answered_and_each_counted() {
    let mut town = Town::limited(Limits::default().replies(3));
    for _ in 0..4 {
        town.send_up(question(town.shop, BUY, u64::MAX));
    }
    town.run(2);
    let mut expected: Vec<_> = (1..=3).map(|sale| answer(BUY, u64::MAX).bits(sale, 8)).collect();
    expected.push(failure(BUY, u64::MAX, BUSY));
    assert_eq!(take_replies(&town.down), expected.iter().map(Bits::bytes).collect::<Vec<_>>());
}

#[test]
fn a_flood_of_questions_meets_max_calls_per_second() {
    let mut town = Town::configured(ServerConfig::default().max_calls_per_second(10));
    for number in 0..500 {
        town.send_up(question(town.shop, ORDER, number));
    }
    town.assert_over("ServerConfig::max_calls_per_second");
}

#[test]
fn a_hidden_actor_answers_as_one_that_does_not_exist() {
    let mut town = Town::new();
    let owner = Spawn::new().owner(town.healthy);
    let world = town.net.world();
    let [seen, hidden, ended] =
        [(); 3].map(|()| world.spawn_with(Shop::default(), owner.clone()).unwrap());
    let placed = world.spawn_with(Shop::default(), in_docks("shop")).unwrap();
    let other_type = world.spawn(Pawn::default()).unwrap();
    let local = world.spawn_with(Shop::default(), Spawn::new().local()).unwrap();
    for actor in [hidden.any(), ended.any(), placed.any(), other_type.any()] {
        world.hide(actor, SUSPECT).unwrap();
    }
    world.despawn(ended).unwrap();
    town.run(3);

    let unused = DOCKS.actor::<Shop>("none").id();
    for id in [hidden.id(), ended.id(), placed.id(), other_type.id(), local.id(), unused, 999] {
        // The last lacks its argument, which would drop its sender if it were read.
        for call in [BUY, ORDER, POINT] {
            town.send_up(question_after(Bits::kind(15), id, call, 0));
            town.run(1);
            assert_eq!(take_replies(&town.down), [failure(call, 0, GONE).bytes()], "id {id}");
        }
    }
    town.send_up(question(seen, BUY, 0));
    town.run(1);
    assert_eq!(take_replies(&town.down), [failure(BUY, 0, NOT_OWNER).bytes()]);
}

/// What the suspect is told when it points at a door that is hidden from it, and claims to have heard of no era.
fn answer_about_hidden_door(is_reloaded: bool, is_back: bool) -> Vec<Vec<u8>> {
    let mut town = Town::new();
    let world = town.net.world();
    let door = world.spawn_with(Door::default(), in_docks("vault")).unwrap();
    world.hide(door, SUSPECT).unwrap();
    town.run(3);
    let world = town.net.world();
    if is_reloaded {
        world.unload_level(DOCKS);
        world.load_level(DOCKS);
    } else {
        world.despawn(door).unwrap();
    }
    town.run(3);
    if is_back {
        town.net.world().spawn_with(Door::default(), in_docks("vault").respawn()).unwrap();
        town.net.world().hide(door, SUSPECT).unwrap();
    }
    town.run(3);
    town.send_up(question(town.shop, POINT, 0).number(door.id()));
    town.run(2);
    take_replies(&town.down)
}

#[test]

fn an_old_era_does_not_show_whether_a_hidden_actor_is_back() {
    for is_reloaded in [false, true] {
        let absent = answer_about_hidden_door(is_reloaded, false);
        assert_eq!(absent.len(), 1);
        assert_eq!(answer_about_hidden_door(is_reloaded, true), absent);
    }
}

#[test]
fn a_client_refuses_a_servers_questions_past_the_limit() {
    let mut town = Town::limited(Limits::default().replies(4));
    for number in 0..50 {
        town.send_down(question(town.shop, WEIGH, number % 2));
    }
    town.run(2);
    let calls = town.events.iter().filter(|event| matches!(event, ClientEvent::Call(_)));
    assert_eq!(calls.count(), 4);
    let busy: Vec<_> = (4..50).map(|number| failure(WEIGH, number % 2, BUSY).bytes()).collect();
    assert_eq!(take_replies(&town.up), busy);
    assert_eq!(town.end, None);
}

#[test]
fn a_servers_flood_of_questions_is_spread_over_frames() {
    const FLOOD: usize = 270_000;
    let mut town = Town::new();
    let for_no_actor = question_after(Bits::kind(15), 999, WEIGH, 0).bytes();
    for _ in 0..FLOOD {
        town.down.forge(Ordered, &for_no_actor);
    }
    town.frame();
    let first = take_replies(&town.up).len();
    assert!((1..FLOOD).contains(&first), "{first}");
    town.frame();
    assert_eq!(first + take_replies(&town.up).len(), FLOOD);
}
