//! Sessions of well-formed messages whose values are wild: any role, stamp, parent or count, at any
//! time. The client plays on, unless an actor changes its type or takes a slot that is in use.

use fastrand::Rng;
use onrep::link::Channel::Datagram;
use onrep::link::DisconnectKind;

use super::forge::{self, AUTONOMOUS, INFINITY, MAX_COUNTER, NAN, OWNER, Place, State, Type};
use super::scene::Victim;
use crate::bad_input::action_zoo::Player;
use crate::bad_input::seeds::for_each_seed;

/// The usual type of each id. The first is the pawn that spawns are claimed for.
const TYPES: [Type; 8] = {
    use Type::{Cart, Head, Pawn, Prop, Rocket};
    [Pawn, Pawn, Cart, Head, Prop, Prop, Rocket, Rocket]
};

fn id(rng: &mut Rng) -> u64 {
    rng.u64(1..=TYPES.len() as u64)
}

fn parent(rng: &mut Rng) -> u64 {
    let some = id(rng);
    rng.choice([0, 0, some, some, some, 99, 1 << 63, (1 << 63) + some, u64::MAX]).unwrap()
}

fn time(now: u64, rng: &mut Rng) -> u64 {
    match rng.u8(..16) {
        0 => rng.choice([0, MAX_COUNTER, 1 << 63, u64::MAX - 1, u64::MAX]).unwrap(),
        1 => rng.u64(..) >> rng.u8(..64),
        _ => (now + rng.u64(..300)).saturating_sub(150),
    }
}

fn count(rng: &mut Rng) -> u16 {
    if rng.u8(..8) == 0 { rng.choice([0x7fff, 0x8000, 0xffff]).unwrap() } else { rng.u16(..4) }
}

fn centimetres(rng: &mut Rng) -> i32 {
    let extremes = [NAN, INFINITY, INFINITY - 1, 1 - INFINITY, i32::MIN];
    if rng.u8(..8) == 0 { rng.choice(extremes).unwrap() } else { rng.i32(-500..500) }
}

fn state(now: u64, rng: &mut Rng) -> State {
    let id = id(rng);
    let kind = TYPES[if rng.u8(..100) == 0 { rng.usize(..TYPES.len()) } else { id as usize - 1 }];
    State {
        view: rng.choice([0, 0, OWNER, AUTONOMOUS, OWNER | AUTONOMOUS]).unwrap(),
        place: Place { x: centimetres(rng), rotation: rng.u64(..), parent: parent(rng) },
        bytes: rng.u64(..3),
        stamp: [(); 3].map(|()| time(now, rng)),
        switch: [(); 2].map(|()| (time(now, rng), parent(rng))),
        spawn: [rng.u64(..3), u64::from(count(rng)) << 24 | u64::from(count(rng)) << 8],
        counts: [(); 3].map(|()| count(rng)),
        motion: if rng.u8(..8) == 0 { rng.u8(..) } else { rng.u8(..2) },
        period: count(rng),
        residual: centimetres(rng),
        ..State::new(kind, id)
    }
}

fn send_something(victim: &mut Victim, rng: &mut Rng) {
    let tick = victim.next_tick();
    let now = victim.millis();
    let sent = time(now, rng);
    let [one, other] = [(); 2].map(|()| time(now, rng).saturating_mul(1000).min(MAX_COUNTER));
    match rng.u8(..60) {
        0..6 => victim.send(&forge::gone(tick, sent, id(rng), rng.u64(..3))),
        6..12 => victim.send(&forge::ring(id(rng), 1, time(now, rng))),
        12 => {
            let scale = rng.choice([0.0, f32::from_bits(1), 0.01, 1.0, 1000.0]).unwrap();
            victim.send(&forge::time_scale(one, other, scale));
        }
        13 => victim.peer.down.forge(Datagram, &forge::pong(one, other)),
        14 => victim.peer.client.set_interpolation(rng.u8(..3) > 0),
        15 => victim.peer.client.set_prediction(rng.u8(..3) > 0),
        _ => {
            let state = state(now, rng);
            let slot = if rng.u8(..100) == 0 { id(rng) } else { state.id };
            victim.send(&state.record(tick, sent, slot));
        }
    }
}

#[test]
fn a_client_survives_any_values_in_the_fields_that_onrep_adds() {
    let (mut started, mut finished) = (0, 0);
    for_each_seed(0..30, |seed| {
        started += 1;
        let mut rng = Rng::with_seed(seed);
        let mut victim = Victim::new();
        let mut player = Player::default();
        for _ in 0..60 {
            for _ in 0..rng.u8(..5) {
                send_something(&mut victim, &mut rng);
            }
            victim.run(1);
            player.play(&mut victim.peer.client, &mut rng);
        }
        match &victim.peer.end {
            Some(reason) => assert_eq!(reason.kind(), DisconnectKind::Malformed),
            None => finished += 1,
        }
        victim.peer.client.disconnect("");
        assert!(victim.world().is_empty(), "an actor has outlived its session");
    });
    assert!(finished >= started / 8, "only {finished} of {started} sessions ran to their end");
}
