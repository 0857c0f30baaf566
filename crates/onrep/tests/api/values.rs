//! Every kind of value reaches a client and follows its changes, on a bad link too.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Serde, Tracked};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Slot {
    item: u32,
    tags: Vec<String>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Order<T> {
    #[default]
    Idle,
    Go(i32, T),
    Repeat {
        times: u8,
        then: Box<Order<T>>,
    },
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Everything {
    #[rep]
    numbers: (u8, i16, u32, i64, u128, usize, f32, f64, bool, char),
    #[rep]
    wait: Duration,
    #[rep]
    text: String,
    #[rep]
    maybe: Option<Slot>,
    #[rep]
    order: Order<Vec<u16>>,
    #[rep]
    short: [i8; 3],
    #[rep]
    long: [u16; 20],
    #[rep]
    slots: Vec<Slot>,
    #[rep]
    queue: VecDeque<Order<bool>>,
    #[rep]
    by_name: HashMap<String, Slot>,
    #[rep]
    by_id: BTreeMap<i32, Vec<u8>>,
    #[rep]
    sets: (HashSet<u64>, BTreeSet<(u8, char)>),
    #[rep]
    foreign: Serde<Vec<(String, f32)>>,
    #[rep]
    tracked: Tracked<Vec<u32>>,
}

fn slot(rng: &mut Rng) -> Slot {
    Slot { item: rng.u32(..9), tags: (0..rng.u8(..3)).map(|_| rng.char(..).to_string()).collect() }
}

fn order<T>(rng: &mut Rng, value: T) -> Order<T> {
    match rng.u8(..3) {
        0 => Order::Idle,
        1 => Order::Go(rng.i32(-9..9), value),
        _ => Order::Repeat { times: rng.u8(..), then: Box::new(order(rng, value)) },
    }
}

fn change(all: &mut Everything, rng: &mut Rng) {
    match rng.u8(..22) {
        0 => {
            all.numbers = (
                rng.u8(..),
                rng.i16(..),
                rng.u32(..),
                rng.i64(..),
                rng.u128(..),
                rng.usize(..),
                rng.f32(),
                rng.f64(),
                rng.bool(),
                rng.char(..),
            )
        }
        1 => all.numbers.3 = all.numbers.3.wrapping_add(rng.i64(-40..40)),
        2 => all.numbers.6 += rng.f32() - 0.5,
        3 => all.wait = Duration::from_nanos(rng.u64(..)),
        4 => all
            .text
            .insert(all.text.floor_char_boundary(rng.usize(..=all.text.len())), rng.char(..)),
        5 => all.maybe = rng.bool().then(|| slot(rng)),
        6 => {
            let value = vec![7; rng.usize(..20)];
            all.order = order(rng, value);
        }
        7 => all.short[rng.usize(..3)] = rng.i8(..),
        8 => all.long[rng.usize(..20)] = rng.u16(..),
        9 | 10 => all.slots.insert(rng.usize(..=all.slots.len()), slot(rng)),
        11 if !all.slots.is_empty() => _ = all.slots.remove(rng.usize(..all.slots.len())),
        12 => rng.choice(&mut all.slots).into_iter().for_each(|slot| slot.tags.push("more".into())),
        13 => rng.shuffle(&mut all.slots),
        14 => all.queue.push_back(order(rng, true)),
        15 => _ = all.queue.pop_front(),
        16 => _ = all.by_name.insert(rng.u8(..20).to_string(), slot(rng)),
        17 => _ = all.by_name.remove(&rng.u8(..20).to_string()),
        18 => all.by_id.entry(rng.i32(-5..5)).or_default().push(rng.u8(..)),
        19 => _ = (all.sets.0.insert(rng.u64(..)), all.sets.1.insert((rng.u8(..), rng.char(..)))),
        20 => all.foreign.push(("x".into(), rng.f32())),
        _ => all.tracked.push(rng.u32(..)),
    }
}

#[test]
fn a_replica_is_always_a_state_that_the_server_had() {
    let protocol = Protocol::builder("values").actor::<Everything>().build().unwrap();
    for seed in 0..12 {
        let (mut net, mut rng) = (Harness::new(&protocol), Rng::with_seed(seed));
        let link = Conditions::default()
            .delay(Duration::from_millis(seed * 20))
            .jitter(Duration::from_millis(seed * 5));
        let client = net.add_client(link.loss(seed as f64 * 0.03).duplication(0.05).seed(seed));
        let actor = net.world().spawn(Everything::default()).unwrap();
        let (mut states, mut held) = (Vec::new(), 0);
        for _ in 0..600 {
            (0..rng.u8(..4)).for_each(|_| change(&mut net.world()[actor], &mut rng));
            states.push(net.world().get(actor).unwrap().clone());
            net.step();
            if let Ok(replica) = net.world_of(client).get(actor) {
                let newer = states[held..].iter().position(|state| state == replica);
                held += newer.unwrap_or_else(|| panic!("seed {seed}: {replica:?}"));
            }
        }
        net.run_until_synced();
        assert_eq!(net.world_of(client).get(actor).ok(), states.last(), "seed {seed}");
    }
}
