//! Honest traffic, damaged at random. The targets in `fuzz/` search further.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use onrep::link::{Channel, Disconnect, DisconnectKind};

use super::script::{Game, Step, decode, encode, record, to_client, to_server};
use super::seeds::for_each_seed;

/// Four of each game.
const SEEDS: Range<u64> = 0..12;

fn damage(steps: &mut Vec<Step>, rng: &mut Rng) {
    let (at, other) = (rng.usize(..steps.len()), rng.usize(..steps.len()));
    let Some((channel, message)) = steps[at].as_mut().filter(|step| !step.1.is_empty()) else {
        return steps.swap(at, other);
    };
    let byte = rng.usize(..message.len());
    match rng.u8(..12) {
        0 => message.truncate(byte),
        1 => message[byte..].fill(0xff),
        2 => rng.fill(&mut message[byte..]),
        3 => *channel = [Channel::Datagram, Channel::Ordered, Channel::Unordered][other % 3],
        4 => steps.insert(other, steps[at].clone()),
        5 => steps.swap(at, other),
        // This can make a short number one of the largest, and leave what follows it readable.
        6 => _ = message.splice(byte..byte, vec![0xff; rng.usize(1..9)]),
        _ => message[byte] ^= 1 << rng.u8(..8),
    }
}

/// What a client and its server send. Replacing a spawn, or drawing in the past, takes a while.
fn session(seed: u8) -> (Vec<Step>, Vec<Step>) {
    record(seed, if Game::of(seed) == Game::Action { 22 } else { 14 })
}

fn survives(traffic: fn(u8) -> Vec<Step>, play: fn(u8, &[Step]) -> Option<Disconnect>) {
    let (mut refused, mut taken) = (0, 0);
    for_each_seed(SEEDS, |seed| {
        let mut rng = Rng::with_seed(seed);
        let seed = seed as u8;
        let honest = traffic(seed);
        assert_eq!(play(seed, &decode(&encode(&honest))), None);
        for _ in 0..if Game::of(seed) == Game::Plain { 75 } else { 25 } {
            let mut steps = honest.clone();
            (0..rng.u8(1..4)).for_each(|_| damage(&mut steps, &mut rng));
            match play(seed, &steps).map(|reason| reason.kind()) {
                Some(DisconnectKind::Malformed | DisconnectKind::LimitExceeded) => refused += 1,
                _ => taken += 1,
            }
        }
    });
    let tenth = (refused + taken) / 10;
    assert!(refused > tenth && taken > tenth, "{refused} were refused and {taken} taken");
}

#[test]
fn a_server_and_its_healthy_client_survive_damaged_traffic() {
    survives(|seed| session(seed).0, to_server);
}

#[test]
fn a_client_survives_damaged_traffic() {
    survives(|seed| session(seed).1, to_client);
}

/// The kinds of message that clients and that servers send in one of the games.
fn kinds_in(game: Game) -> [BTreeSet<u8>; 2] {
    let seeds = SEEDS.map(|seed| seed as u8).filter(|seed| Game::of(*seed) == game);
    let (up, down): (Vec<_>, Vec<_>) = seeds.map(session).unzip();
    [up, down].map(|steps| steps.concat().into_iter().flatten().map(|step| step.1[0]).collect())
}

#[test]
fn the_honest_traffic_has_the_messages_of_action_games() {
    let [up, down] = kinds_in(Game::Action);
    // UnreliableCalls, Call, Gone, Inputs, TimeScale, SameInputs and Writes.
    for kind in [13, 15, 21, 27, 37, 39, 41] {
        assert!(up.contains(&kind) || down.contains(&kind), "no message of kind {kind}");
    }
}

#[test]
fn the_honest_traffic_has_the_messages_of_replies_and_levels() {
    for game in [Game::Plain, Game::Both] {
        let [up, down] = kinds_in(game);
        // Reply, CallInEra and LevelReport.
        assert!(up.is_superset(&[43, 45, 51].into()), "{up:?}");
        // Reply, LevelLoaded and LevelUnloaded.
        assert!(down.is_superset(&[43, 47, 49].into()), "{down:?}");
    }
}
