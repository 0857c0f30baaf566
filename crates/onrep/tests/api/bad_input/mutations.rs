//! Honest traffic, damaged at random. The targets in `fuzz/` search further.

use fastrand::Rng;
use onrep::link::{Channel, Disconnect, DisconnectKind};

use super::script::{Step, decode, encode, record, to_client, to_server};

fn damage(steps: &mut Vec<Step>, rng: &mut Rng) {
    let (at, other) = (rng.usize(..steps.len()), rng.usize(..steps.len()));
    let Some((channel, message)) = steps[at].as_mut().filter(|step| !step.1.is_empty()) else {
        return steps.swap(at, other);
    };
    let byte = rng.usize(..message.len());
    match rng.u8(..10) {
        0 => message.truncate(byte),
        1 => message[byte..].fill(0xff),
        2 => rng.fill(&mut message[byte..]),
        3 => *channel = [Channel::Datagram, Channel::Ordered, Channel::Unordered][other % 3],
        4 => steps.insert(other, steps[at].clone()),
        _ => message[byte] ^= 1 << rng.u8(..8),
    }
}

fn survives(traffic: fn(u8) -> Vec<Step>, play: fn(u8, &[Step]) -> Option<Disconnect>) {
    let (mut refused, mut taken) = (0, 0);
    for seed in 0..6 {
        let (honest, mut rng) = (traffic(seed), Rng::with_seed(seed.into()));
        assert_eq!(play(seed, &decode(&encode(&honest))), None, "seed {seed}");
        for _ in 0..50 {
            let mut steps = honest.clone();
            (0..rng.u8(1..4)).for_each(|_| damage(&mut steps, &mut rng));
            match play(seed, &steps).map(|reason| reason.kind()) {
                Some(DisconnectKind::Malformed | DisconnectKind::LimitExceeded) => refused += 1,
                _ => taken += 1,
            }
        }
    }
    assert!(refused > 30 && taken > 30, "{refused} were refused and {taken} taken");
}

#[test]
fn a_server_and_its_healthy_client_survive_damaged_traffic() {
    survives(|seed| record(seed, 14).0, to_server);
}

#[test]
fn a_client_survives_damaged_traffic() {
    survives(|seed| record(seed, 14).1, to_client);
}
