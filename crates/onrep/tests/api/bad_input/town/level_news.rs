//! A server's forged loadings, unloadings, ends and respawns. The client hangs up, or plays on.

use onrep::link::Channel::{Datagram, Unordered};
use onrep::link::DisconnectKind;
use onrep::prelude::*;
use onrep::{Level, Limits};

use super::scene::*;
use crate::bad_input::level_messages::{destroyed, loaded, report, unloaded};
use crate::bad_input::tap::Bits;

const SLOTS: u64 = 1 << 22;

fn small_town() -> Town {
    let client = ClientConfig::default().max_world_bytes(64 << 10);
    Town::with(Limits::default(), ServerConfig::default(), client)
}

/// Runs a frame of the suspect alone, since the real server would refuse its acknowledgements.
#[track_caller]
fn assert_hangs_up(town: &mut Town, kind: DisconnectKind, naming: &str) {
    town.frame();
    let reason = town.end.as_ref().expect("still connected");
    assert!(reason.kind() == kind && reason.text().contains(naming), "{reason}");
    let world = town.suspect.world();
    assert!(world.is_empty() && world.loaded_levels().next().is_none());
}

fn end_of(id: u64, placing: Option<u64>) -> Bits {
    destroyed(Bits::kind(21).number(1000), id, placing, None)
}

/// A `Record` message with a full record of a level actor, up to its changes.
fn level_record(tick: u64, slot: u64, type_number: u64, id: u64) -> Bits {
    let header = Bits::kind(17).number(tick).count(slot).bits(0, 1).bits(0, 5);
    header.bits(1, 2).bits(type_number, 2).bits(0, 2).number(id)
}

/// A suspect that has been told of the docks as the placing 1, and has placed a door there.
fn with_door() -> (Town, Ref<Door>) {
    let mut town = Town::new();
    town.send_down(loaded(1, DOCKS.name()));
    let door = town.suspect.world_mut().spawn_with(Door { swing: 3 }, in_docks("door")).unwrap();
    town.frame();
    town.events.clear();
    (town, door)
}

#[test]
fn a_level_or_a_placing_that_is_loaded_twice_ends_the_session() {
    for again in [loaded(1, "docks"), loaded(2, "docks"), loaded(1, "keep")] {
        let (mut town, _) = with_door();
        town.send_down(again);
        assert_hangs_up(&mut town, DisconnectKind::Malformed, "loaded twice");
    }
}

#[test]
fn any_name_gives_a_short_level_that_is_escaped_when_shown() {
    let mut town = Town::new();
    let names = [String::new(), "\0\n\u{1b}[2J".into(), "€".repeat(10_000)];
    for (placing, name) in [0, 1, u64::MAX].into_iter().zip(&names) {
        town.send_down(loaded(placing, name));
    }
    town.frame();
    assert_eq!(town.events.len(), names.len());
    for (event, name) in town.events.iter().zip(&names) {
        let ClientEvent::LevelLoaded(level) = event else { panic!("{event:?}") };
        assert_eq!(*level, Level::new(name));
        assert!(level.name().len() < 64 && !level.to_string().contains(char::is_control));
    }
}

#[test]
fn cut_misplaced_and_out_of_range_messages_end_the_session() {
    let many_runs = Bits::kind(49).number(1).number(1).number(0).number(9).count((1 << 40) - 1);
    let forged = [
        Bits::kind(47).number(2).count(1 << 39),
        Bits::kind(47).number(2).count(1).bits(0xff, 8),
        many_runs,
        unloaded(1, [1, 0], u64::MAX, &[]),
        unloaded(1, [1, 0], 9, &[(0, SLOTS + 1)]),
        unloaded(1, [1, 0], 9, &[(SLOTS - 1, 1), (0, 1)]),
        unloaded(1, [1, 0], 9, &[((1 << 40) - 1, 1 << 40)]),
        end_of(1, Some(1)),
        end_of(u64::MAX, Some(1)),
        report(1, true),
        question_after(Bits::kind(45).number(1), 2, WEIGH, 0),
    ];
    for message in forged {
        let (mut town, _) = with_door();
        town.send_down(message);
        assert_hangs_up(&mut town, DisconnectKind::Malformed, "");
    }
    for channel in [Datagram, Unordered] {
        let mut town = Town::new();
        town.down.forge(channel, &loaded(1, "docks").bytes());
        assert_hangs_up(&mut town, DisconnectKind::Malformed, "not expected");
    }
}

#[test]
fn an_unknown_or_repeated_unloading_removes_no_level() {
    let (mut town, door) = with_door();
    town.send_down(unloaded(2, [u64::MAX; 2], 9, &[(50, 50)]));
    town.frame();
    assert!(town.events.is_empty() && town.suspect.world().contains(door));
    for _ in 0..3 {
        town.send_down(unloaded(1, [0, 0], 9, &[]));
    }
    town.frame();
    let [ClientEvent::Despawned { .. }, ClientEvent::LevelUnloaded(DOCKS)] = town.events[..] else {
        panic!("{:?}", town.events)
    };
    assert_eq!(town.end, None);
}

#[test]
fn levels_ends_and_runs_of_slots_count_against_max_world_bytes() {
    let floods: [fn(u64) -> Bits; 4] = [
        |n| loaded(n + 2, &n.to_string()),
        |n| end_of(1 << 62 | n, Some(1)),
        |n| end_of(1 << 62 | n, Some(n)),
        |_| unloaded(2, [1, 0], 9, &[(2, SLOTS - 2)]),
    ];
    for flood in floods {
        let mut town = small_town();
        town.send_down(loaded(1, "docks"));
        for n in 0..2000 {
            town.send_down(flood(n));
        }
        assert_hangs_up(&mut town, DisconnectKind::LimitExceeded, "max_world_bytes");
    }
}

#[test]
fn an_unloading_gives_back_what_its_level_and_ends_cost() {
    let mut town = small_town();
    for placing in 1..1000 {
        town.send_down(loaded(placing, "docks"));
        // Each end is repeated, first under a placing that is never unloaded.
        for n in 0..4 {
            let id = 1 << 62 | placing << 8 | n;
            town.send_down(end_of(id, Some(0)));
            town.send_down(end_of(id, Some(placing)));
        }
        town.send_down(unloaded(placing, [placing, 0], 9, &[]));
    }
    town.frame();
    assert_eq!((town.events.len(), &town.end), (2 * 999, &None));
}

#[test]
fn unloadings_of_a_great_many_slots_are_spread_over_frames() {
    let mut town = Town::new();
    for _ in 0..110 {
        town.send_down(unloaded(1, [1, 0], 9, &[(2, 1 << 18)]));
    }
    town.send_down(loaded(1, "docks"));
    town.frame();
    assert!(town.events.is_empty());
    town.frame();
    assert!(matches!(town.events[..], [ClientEvent::LevelLoaded(DOCKS)]));
}

#[test]
fn a_respawn_may_have_another_type_but_a_living_actor_may_not() {
    let (mut town, door) = with_door();
    town.send_down(end_of(door.id(), Some(1)));
    town.send_down(level_record(1001, 5, DOOR + 1, door.id()).bits(0, 1));
    town.frame();
    assert!(town.suspect.world().get(door).is_err());
    assert_eq!(town.suspect.world().actor_type(door.any()).unwrap().name(), "Pawn");

    town.send_down(level_record(1002, 5, DOOR, door.id()).bits(0, 1));
    assert_hangs_up(&mut town, DisconnectKind::Malformed, "another type");
}

#[test]
fn an_actor_that_is_ended_and_respawned_over_and_over_costs_no_more_than_one() {
    let mut town = small_town();
    let door = DOCKS.actor::<Door>("door");
    for tick in 1000..3000 {
        town.send_down(end_of(door.id(), None));
        town.send_down(level_record(tick, 5, DOOR, door.id()).bits(0, 1));
    }
    town.frame();
    assert_eq!((town.suspect.world().iter::<Door>().count(), &town.end), (1, &None));
}
