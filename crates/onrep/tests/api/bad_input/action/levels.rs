//! Sessions of well-formed messages about levels in any order, while the game places and drops levels
//! and actors wait for their drawn motion.

use fastrand::Rng;
use onrep::Level;
use onrep::link::DisconnectKind;
use onrep::prelude::*;

use super::forge::{self, MAX_COUNTER, Place, State, Type};
use super::scene::Victim;
use crate::bad_input::action_zoo::{Cart, Head, Pawn, Player, Prop};
use crate::bad_input::level_messages::{destroyed, loaded, unloaded};
use crate::bad_input::seeds::for_each_seed;
use crate::bad_input::tap::Bits;

const LEVELS: [Level; 2] = [Level::new("docks"), Level::new("keep")];
const KEYS: [(&str, Type); 4] =
    [("prop", Type::Prop), ("cart", Type::Cart), ("pawn", Type::Pawn), ("head", Type::Head)];
/// The first is for actors with no key.
const SLOTS: u64 = 1 + (LEVELS.len() * KEYS.len()) as u64;

fn place(world: &mut World, level: Level, key: usize) {
    let (key, kind) = KEYS[key];
    let options = Spawn::new().level_key(key).in_level(level);
    match kind {
        Type::Prop => _ = world.spawn_with(Prop::default(), options),
        Type::Cart => _ = world.spawn_with(Cart::default(), options),
        Type::Pawn => _ = world.spawn_with(Pawn::default(), options),
        _ => _ = world.spawn_with(Head::default(), options),
    }
}

fn wild(rng: &mut Rng) -> u64 {
    rng.choice([0, 1, 2, 3, MAX_COUNTER, u64::MAX]).unwrap()
}

/// `placings` has the number under which each level is loaded, which is seldom used twice.
fn do_something(victim: &mut Victim, placings: &mut [Option<u64>; 2], rng: &mut Rng) {
    let tick = victim.next_tick();
    let now = victim.millis() + rng.u64(..100);
    let which = rng.usize(..LEVELS.len());
    let key = rng.usize(..KEYS.len());
    let level = LEVELS[which];
    let id = level.actor::<Prop>(KEYS[key].0).id();
    let is_rare = rng.u8(..150) == 0;
    let slot = if is_rare { rng.u64(..SLOTS) } else { 1 + (which * KEYS.len() + key) as u64 };
    let era = [wild(rng), wild(rng)];
    match rng.u8(..24) {
        0..2 if placings[which].is_none() || is_rare => {
            placings[which] = Some(tick);
            victim.send(&loaded(tick, level.name()).bytes());
        }
        2 => {
            let placing = placings[which].take().unwrap_or(u64::MAX);
            let runs = [(); 2].map(|()| (rng.u64(..3), rng.u64(1..5)));
            victim.send(&unloaded(placing, era, tick, &runs[..rng.usize(..3)]).bytes());
        }
        3..6 => {
            let header = Bits::kind(21).number(tick).bits(now, 24);
            let placing = rng.choice([None, placings[0], placings[1], Some(u64::MAX)]).unwrap();
            victim.send(&destroyed(header, id, placing, rng.bool().then_some(era)).bytes());
        }
        6..9 => victim.send(&forge::gone(tick, now, slot, rng.u64(..3))),
        9 => victim.send(&forge::ring(id, 1, now)),
        10 => {
            let state = State { place: Place::on(id, 0), ..State::new(Type::Prop, 1) };
            victim.send(&state.record(tick, now, 0));
        }
        11..15 => place(victim.peer.client.world_mut(), level, key),
        15 => victim.peer.client.world_mut().unload_level(level),
        _ => {
            let kind = KEYS[if rng.u8(..150) == 0 { 0 } else { key }].1;
            victim.send(&forge::as_placed(tick, now, slot, kind, rng.u64(..4), id));
        }
    }
}

#[test]
fn a_client_survives_levels_ends_and_respawns_in_any_order() {
    let (mut started, mut finished) = (0, 0);
    for_each_seed(0..60, |seed| {
        started += 1;
        let mut rng = Rng::with_seed(seed);
        let mut victim = Victim::new();
        let mut player = Player::default();
        let mut placings = [None; 2];
        for _ in 0..60 {
            for _ in 0..rng.u8(..6) {
                do_something(&mut victim, &mut placings, &mut rng);
            }
            victim.run(1);
            if victim.peer.end.is_some() {
                break;
            }
            player.play(&mut victim.peer.client, &mut rng);
        }
        match &victim.peer.end {
            Some(reason) => assert_eq!(reason.kind(), DisconnectKind::Malformed),
            None => finished += 1,
        }
        victim.peer.client.disconnect("");
        assert!(victim.world().is_empty(), "an actor has outlived its session");
        assert_eq!(victim.world().loaded_levels().count(), 0);
    });
    assert!(finished >= started / 8, "only {finished} of {started} sessions ran to their end");
}
