//! An edit to a collection costs bytes in proportion to the edit, not to the collection.

use std::collections::{BTreeSet, HashMap, VecDeque};

use fastrand::Rng;
use onrep::prelude::*;

use crate::scene::*;

#[derive(Actor, Clone, Default, PartialEq)]
struct Store {
    #[rep]
    list: Vec<u64>,
    #[rep]
    queue: VecDeque<u64>,
    #[rep]
    grid: Vec<Vec<u64>>,
    #[rep]
    map: HashMap<u64, (u64, Vec<u64>)>,
    #[rep]
    set: BTreeSet<u64>,
    #[rep]
    text: String,
    #[rep]
    array: Option<Box<[u64; 500]>>,
}

fn numbers(count: usize, seed: u64) -> Vec<u64> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| rng.u64(..)).collect()
}

fn listing(list: Vec<u64>) -> Store {
    Store { list, ..Store::default() }
}

/// The bytes that a change costs, packet header included.
fn price(store: &Store, change: impl FnOnce(&mut Store)) -> u64 {
    let (mut net, [a]) = joined_quietly::<Store, 1>();
    let actor = net.world().spawn(store.clone()).unwrap();
    net.run_until_synced();
    change(&mut net.world()[actor]);
    let bytes = cost(&mut net, a);
    assert!(net.world()[actor].clone() == net.world_of(a)[actor]);
    bytes
}

#[track_caller]
fn at_most(most: u64, store: &Store, change: impl FnOnce(&mut Store)) {
    let bytes = price(store, change);
    assert!(bytes <= most, "{bytes} bytes, not at most {most}");
}

#[test]
fn removing_the_first_of_a_thousand_costs_no_more_than_changing_one() {
    let store = listing(numbers(1000, 1));
    let one = price(&store, |store| store.list[500] ^= 1);
    assert!(one <= 30, "{one}");
    at_most(one, &store, |store| _ = store.list.remove(0));
    at_most(one, &store, |store| store.list.insert(0, 1 << 60));
    at_most(one, &store, |store| _ = store.list.drain(100..900));
    at_most(one, &store, |store| store.list.clear());
}

#[test]
fn scattered_edits_cost_what_each_would() {
    for edits in [2, 10, 50, 300] {
        let mut rng = Rng::with_seed(edits);
        at_most(20 + 12 * edits, &listing(numbers(1000, 1)), |Store { list, .. }| {
            for _ in 0..edits {
                match (rng.usize(..list.len()), rng.u8(..3)) {
                    (at, 0) => _ = list.remove(at),
                    (at, 1) => list.insert(at, rng.u64(..)),
                    (at, _) => list[at] = rng.u64(..),
                }
            }
        });
    }
}

#[test]
fn moving_or_adding_blocks_costs_the_blocks() {
    let store = listing(numbers(1000, 1));
    at_most(40, &store, |store| store.list.rotate_left(1));
    at_most(50, &store, |store| store.list.swap(10, 990));
    at_most(1000, &store, |store| store.list.rotate_right(100));
    at_most(2000, &listing(numbers(300, 1)), |store| {
        store.list = [numbers(100, 2), store.list.clone(), numbers(100, 3)].concat();
    });
    at_most(40, &store, |store| store.list = store.list[700..750].to_vec());
}

#[test]
fn a_queue_pays_for_what_is_pushed() {
    let store = Store { queue: numbers(1000, 1).into(), ..Store::default() };
    for count in [1, 5, 200, 700] {
        at_most(40 + 10 * count as u64, &store, |store| {
            store.queue.drain(..count);
            store.queue.extend(numbers(count, 2));
        });
    }
}

#[test]
fn nested_collections_maps_sets_and_arrays_pay_for_the_innermost_edit() {
    let store = Store {
        grid: (0..50).map(|seed| numbers(100, seed)).collect(),
        map: (0..500).map(|key| (key * 999, (key, numbers(20, key)))).collect(),
        set: numbers(1000, 1).into_iter().collect(),
        array: Some(Box::new(numbers(500, 1).try_into().unwrap())),
        ..Store::default()
    };
    at_most(35, &store, |store| store.grid[20][50] = 1);
    at_most(35, &store, |store| _ = store.grid[20].remove(0));
    at_most(40, &store, |store| (_, store.grid[20][50]) = (store.grid.remove(20), 1));
    at_most(35, &store, |store| store.map.get_mut(&999).unwrap().1.push(1));
    at_most(35, &store, |store| _ = store.map.remove(&0));
    at_most(0, &store, |store| store.map = store.map.drain().collect());
    at_most(35, &store, |store| _ = store.set.insert(1 << 63));
    at_most(35, &store, |store| store.array.as_mut().unwrap()[250] = 1);
}

#[test]
fn a_string_pays_for_what_is_typed() {
    let (mut rng, words) = (Rng::with_seed(1), ["the ", "a ", "tank ", "rolls ", "über ", "on, "]);
    let text = (0..2000).map(|_| words[rng.usize(..6)]).collect();
    let store = Store { text, ..Store::default() };
    at_most(25, &store, |store| store.text.insert(0, 'x'));
    at_most(45, &store, |store| store.text = format!("<b>{}</b>", store.text));
    at_most(150, &store, |store| store.text = store.text.replacen("tank", "truck", 10));
}

#[test]
fn a_shift_of_a_repetitive_list_stays_cheap() {
    let patterns: [fn(u64) -> u64; 4] =
        [|_| 7, |at| at % 2, |at| at % 37, |at| if at % 100 == 0 { at } else { 0 }];
    for pattern in patterns {
        at_most(50, &listing((0..20_000).map(pattern).collect()), |store| {
            store.list.remove(0);
            store.list[10_050] = 99;
            store.list.push(98);
        });
    }
}

#[test]
fn shuffling_reversing_or_clearing_a_huge_list_finishes_and_costs_no_more_than_the_list() {
    for kinds in [2, 200_000] {
        let store = listing((0..200_000).map(|at| at % kinds).collect());
        let whole = price(&Store::default(), |empty| *empty = store.clone());
        at_most(whole * 3 / 2, &store, |store| Rng::with_seed(1).shuffle(&mut store.list));
        at_most(whole * 3 / 2, &store, |store| store.list.reverse());
        at_most(30, &store, |store| store.list.clear());
    }
}
