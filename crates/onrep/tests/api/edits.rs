//! The edits that a client is told of, for each kind of collection.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use fastrand::Rng;
use onrep::Tracked;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Slot {
    item: u32,
    name: String,
}

fn slot(item: u32) -> Slot {
    Slot { item, name: format!("item {item}") }
}

/// An actor with one collection, which keeps each report. `report` gives those of one change.
macro_rules! holder {
    ($name:ident, $collection:ty, $key:ty, $item:ty) => {
        #[derive(Actor, Default)]
        struct $name {
            #[rep(edits = on_edits)]
            value: $collection,
            reports: Vec<Vec<Edit<$key, $item>>>,
        }

        impl $name {
            fn on_edits(&mut self, _: &mut Context<Self>, edits: &[Edit<$key, $item>]) {
                self.reports.push(edits.to_vec());
            }

            fn report(
                value: $collection,
                change: impl Fn(&mut $collection),
            ) -> Vec<Edit<$key, $item>> {
                let (mut net, [a]) = joined::<Self, 1>();
                let actor = net.world().spawn(Self { value, reports: Vec::new() }).unwrap();
                net.run_until_synced();
                net.world_of(a)[actor].reports.clear();
                change(&mut net.world()[actor].value);
                net.run_until_synced();
                assert_eq!(net.world()[actor].value.clone(), net.world_of(a)[actor].value);
                let [report] = &net.world_of(a)[actor].reports[..] else {
                    panic!("not one report")
                };
                let report = report.clone();

                // The same change after the game has edited its replica.
                let replica = &mut net.world_of(a)[actor];
                replica.reports.clear();
                let changed = std::mem::take(&mut net.world()[actor].value);
                if changed != <$collection>::default() {
                    net.world_of(a)[actor].value = Default::default();
                    net.run_until_synced();
                    assert_eq!(net.world_of(a)[actor].reports, [[Edit::Reset]]);
                }
                report
            }
        }
    };
}

holder!(List, Vec<Slot>, usize, Slot);
holder!(Queue, VecDeque<u8>, usize, u8);
holder!(Short, [u8; 4], usize, u8);
holder!(Long, [u32; 30], usize, u32);
holder!(Text, String, usize, char);
holder!(Hashed, HashMap<String, u8>, String, u8);
holder!(Sorted, BTreeMap<i32, Slot>, i32, Slot);
holder!(Set, HashSet<u64>, u64, ());
holder!(SortedSet, BTreeSet<char>, char, ());
holder!(Grid, Vec<Vec<u8>>, usize, Vec<u8>);
holder!(Lazy, Tracked<Vec<u8>>, usize, u8);

fn insert<K, V>(at: K, new: V) -> Edit<K, V> {
    Edit::Insert { at, new }
}

fn remove<K, V>(at: K, old: V) -> Edit<K, V> {
    Edit::Remove { at, old }
}

fn change<K, V>(at: K, old: V, new: V) -> Edit<K, V> {
    Edit::Change { at, old, new }
}

fn replay(list: &mut Vec<Slot>, edits: impl IntoIterator<Item = Edit<usize, Slot>>) {
    for edit in edits {
        match edit {
            Edit::Insert { at, new } => list.insert(at, new),
            Edit::Remove { at, old } => assert_eq!(list.remove(at), old),
            Edit::Change { at, old, new } => assert_eq!(std::mem::replace(&mut list[at], new), old),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn every_collection_reports_its_edits_and_a_reset_after_a_local_edit() {
    let queue = Queue::report([1, 2, 3].into(), |queue| *queue = [2, 3, 4].into());
    assert_eq!(queue, [remove(0, 1), insert(2, 4)]);
    assert_eq!(Short::report([1; 4], |array| array[2] = 5), [change(2, 1, 5)]);
    assert_eq!(Long::report([1; 30], |array| array[29] = 5), [change(29, 1, 5)]);
    assert_eq!(
        Text::report("né à".into(), |text| *text = "nè à🦀".into()),
        [change(1, 'é', 'è'), insert(4, '🦀')]
    );
    let map = Hashed::report([("a".into(), 1), ("b".into(), 2)].into(), |map| {
        _ = map.insert("b".into(), 3)
    });
    assert_eq!(map, [change("b".to_owned(), 2, 3)]);
    assert_eq!(Set::report([1, 2].into(), |set| _ = set.remove(&2)), [remove(2, ())]);
    assert_eq!(SortedSet::report(['a'].into(), |set| _ = set.insert('b')), [insert('b', ())]);
    assert_eq!(Lazy::report(vec![1].into(), |list| list.push(2)), [insert(1, 2)]);
}

#[test]
fn removing_the_first_names_the_first() {
    assert_eq!(
        List::report([1, 2, 3].map(slot).into(), |list| _ = list.remove(0)),
        [remove(0, slot(1))]
    );
}

#[test]
fn swapping_the_only_element_turns_the_old_list_into_the_new() {
    let mut list = vec![slot(1)];
    let edits = List::report(list.clone(), |list| *list = vec![slot(2)]);
    replay(&mut list, edits);
    assert_eq!(list, [slot(2)]);
    let map = Sorted::report([(1, slot(1))].into(), |map| *map = [(2, slot(2))].into());
    assert_eq!(map, [remove(1, slot(1)), insert(2, slot(2))]);
}

#[test]
fn many_removals_name_exactly_the_removed_elements() {
    for (len, every) in [(10, 2), (100, 3), (1000, 2), (1000, 7), (1000, 50)] {
        let edits = List::report((0..len).map(slot).collect(), |list| {
            list.retain(|slot| slot.item % every != 0)
        });
        let removed = (0..len).step_by(every as usize).enumerate();
        let removed = removed.map(|(before, item)| remove(item as usize - before, slot(item)));
        assert!(edits.into_iter().eq(removed), "one in {every} of {len}");
    }
}

#[test]
fn a_removal_beside_a_change_names_the_right_element_for_each() {
    let renamed = Slot { name: "item 2!".into(), ..slot(2) };
    let edits =
        List::report([1, 2, 3].map(slot).into(), |list| *list = vec![renamed.clone(), slot(3)]);
    assert_eq!(edits, [remove(0, slot(1)), change(0, slot(2), renamed)]);
}

#[test]
fn moving_an_item_among_empty_slots_changes_two_slots() {
    let mut bag = vec![Slot::default(); 40];
    bag[3] = slot(1);
    let edits = List::report(bag, |bag| bag.swap(3, 30));
    assert_eq!(edits, [change(3, slot(1), Slot::default()), change(30, Slot::default(), slot(1))]);
}

#[test]
fn an_edit_inside_an_inner_list_is_reported_once() {
    let edits = Grid::report(vec![vec![1], vec![2, 3]], |grid| grid[1][0] = 9);
    assert_eq!(edits, [change(1, vec![2, 3], vec![9, 3])]);
}

#[test]
fn keys_that_are_removed_and_put_back_keep_their_own_values() {
    let (mut net, [a]) = joined_over::<Sorted, 1>(&rough(1));
    let actor = net.world().spawn(Sorted::default()).unwrap();
    net.world()[actor].value = [(1, slot(1)), (2, slot(2))].into();
    net.run_until_synced();
    for key in [1, 2] {
        net.world()[actor].value.remove(&key);
        net.world()[actor].value.insert(key, slot(key as u32 * 10));
        net.step();
    }
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor].value, [(1, slot(10)), (2, slot(20))].into());
}

fn list(net: &mut Harness, items: std::ops::Range<u32>) -> Ref<List> {
    net.world().spawn(List { value: items.map(slot).collect(), reports: Vec::new() }).unwrap()
}

#[test]
fn an_element_moved_to_another_actor_is_there_alone_and_intact() {
    let (mut net, [a]) = joined_over::<List, 1>(&rough(1));
    let [from, to] = [0..3, 3..4].map(|items| list(&mut net, items));
    net.run_until_synced();
    let moved = net.world()[from].value.remove(1);
    net.world()[to].value.push(moved);
    net.run_until_synced();
    assert_eq!(net.world_of(a)[from].value, [0, 2].map(slot));
    assert_eq!(net.world_of(a)[to].value, [3, 1].map(slot));
}

#[test]
fn edits_go_on_as_usual_after_a_reset() {
    let (mut net, [a]) = joined::<List, 1>();
    let actor = list(&mut net, 0..1);
    net.run_until_synced();
    net.world_of(a)[actor].value.clear();
    for item in [1, 2] {
        net.world()[actor].value.push(slot(item));
        net.run_until_synced();
    }
    let replica = &net.world_of(a)[actor];
    assert_eq!(replica.reports, [[insert(0, slot(0))], [Edit::Reset], [insert(2, slot(2))]]);
    assert_eq!(replica.value, [0, 1, 2].map(slot));
}

#[test]
fn replaying_the_reports_gives_the_replica_on_a_bad_link() {
    for seed in 0..6 {
        let (mut net, [a]) = joined_over::<List, 1>(&rough(seed));
        let (actor, mut rng, mut mirror) = (list(&mut net, 0..0), Rng::with_seed(seed), Vec::new());
        let kinds = [2, 5, 1000][seed as usize % 3];
        for _ in 0..60 {
            let list = &mut net.world()[actor].value;
            for _ in 0..[1, 3, 60][rng.usize(..3)] {
                let (at, most) = (rng.usize(..=list.len()), [1, 1, 2, 50][rng.usize(..4)]);
                let (end, added) = (list.len().min(at + rng.usize(..=most)), rng.usize(..=most));
                list.splice(at..end, (0..added).map(|_| slot(rng.u32(..kinds))));
            }
            list.truncate(300);
            net.step();
            if let Ok(replica) = net.world_of(a).get_mut(actor) {
                replay(&mut mirror, replica.reports.drain(..).flatten());
                assert!(mirror == replica.value, "seed {seed}");
            }
        }
        net.run_until_synced();
        assert!(net.world()[actor].value.clone() == net.world_of(a)[actor].value, "seed {seed}");
    }
}
