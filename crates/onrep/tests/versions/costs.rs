//! What an older client is sent, and how the profiler and `explain` account for it.

use std::collections::BTreeMap;

use fastrand::Rng;
use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::profile::{Delivery, Profile};
use onrep::testing::Harness;

use crate::scene::*;
use crate::seeds::for_each_seed;

#[derive(Replicate, Debug, Default, PartialEq)]
struct OldItem {
    id: u64,
    count: u8,
}

#[derive(Replicate, Default)]
struct NewItem {
    count: u32,
    wear: u8,
    id: u64,
}

#[derive(Actor, Debug, Default, PartialEq)]
#[actor(name = "Store")]
struct Old {
    #[rep]
    items: Vec<OldItem>,
    #[rep]
    shelves: BTreeMap<u16, Vec<OldItem>>,
    #[rep]
    serial: u64,
    #[rep]
    log: Vec<u64>,
}

#[derive(Actor, Default)]
#[actor(name = "Store")]
struct New {
    #[rep]
    rent: u32,
    #[rep]
    log: Vec<u64>,
    #[rep]
    serial: u64,
    #[rep]
    shelves: BTreeMap<u16, Vec<NewItem>>,
    #[rep(alias = "items")]
    stock: Vec<NewItem>,
}

fn items(rng: &mut Rng, count: usize) -> Vec<NewItem> {
    (0..count).map(|_| NewItem { count: rng.u32(..300), wear: 0, id: rng.u64(..) }).collect()
}

impl New {
    fn stocked(rng: &mut Rng, count: usize) -> Self {
        Self {
            rent: 0,
            log: (0..count).map(|_| rng.u64(..)).collect(),
            serial: rng.u64(..),
            shelves: (0..3).map(|key| (key, items(rng, count))).collect(),
            stock: items(rng, count),
        }
    }

    fn as_old(&self) -> Old {
        let item = |it: &NewItem| OldItem { id: it.id, count: it.count.min(255) as u8 };
        let list = |items: &Vec<NewItem>| items.iter().map(item).collect();
        Old {
            items: list(&self.stock),
            shelves: self.shelves.iter().map(|(key, items)| (*key, list(items))).collect(),
            serial: self.serial,
            log: self.log.clone(),
        }
    }
}

type Change = fn(&mut New);

/// The profile of one change to a store of 1,000 items, with one client that is older or not.
fn profile(is_older: bool, change: Change) -> Profile {
    let releases = Releases::of::<Old, New>();
    let mut net = Harness::new(&releases.new);
    let protocol = if is_older { &releases.old } else { &releases.new };
    let client = net.add_client_of(protocol, Conditions::default(), ClientConfig::default());
    let store = spawn_for(&mut net, client, New::stocked(&mut Rng::with_seed(1), 1000));
    net.server().start_profiling();
    let before = net.link(client).bytes_sent(Side::First);
    change(&mut net.world()[store]);
    net.run_until_synced();
    let profile = net.server().stop_profiling().unwrap();
    assert_eq!(profile.bytes_sent(), net.link(client).bytes_sent(Side::First) - before);
    assert_eq!(profile.sent().iter().map(|cost| cost.bits).sum::<u64>(), 8 * profile.bytes_sent());
    if is_older {
        let expected = net.world()[store].as_old();
        assert!(*synced::<Old>(&mut net, client, store.any()) == expected);
    }
    profile
}

fn bits(profile: &Profile, name: &str) -> u64 {
    profile.sent().iter().filter(|cost| cost.name == name).map(|cost| cost.bits).sum()
}

#[test]
fn a_collection_whose_elements_have_changed_is_still_sent_as_edits() {
    let edits: [(&str, Change); 5] = [
        ("stock", |store| store.stock[500].count = 1),
        ("stock", |store| store.stock.insert(3, NewItem::default())),
        ("stock", |store| _ = store.stock.remove(0)),
        ("shelves", |store| store.shelves.get_mut(&1).unwrap()[500].count = 1),
        ("shelves", |store| _ = store.shelves.remove(&0)),
    ];
    for (name, edit) in edits {
        let profile = profile(true, edit);
        assert!(bits(&profile, name) > 0 && profile.bytes_sent() < 60, "{profile}");
    }
}

#[test]
fn unchanged_types_take_the_same_bits_as_for_a_current_client() {
    let [old, current] = [true, false].map(|is_older| {
        let profile = profile(is_older, |store| {
            store.serial += 1;
            store.log[7] = 7;
        });
        [bits(&profile, "serial"), bits(&profile, "log")]
    });
    assert!(old == current && !old.contains(&0), "{old:?} and {current:?}");
}

#[test]
fn a_new_field_costs_an_older_client_nothing() {
    assert_eq!(
        profile(true, |store| store.rent = 5).bytes_sent(),
        profile(true, |_| {}).bytes_sent()
    );
}

#[test]
fn edits_converge_while_older_clients_come_and_go_on_bad_links() {
    let releases = Releases::of::<Old, New>();
    for_each_seed(0..6, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut net = Harness::new(&releases.new);
        net.add_client(rough(seed));
        let store = net.world().spawn(New::stocked(&mut rng, 60)).unwrap();
        for round in 0..3 {
            let mut clients = Vec::new();
            for tick in 0..80 {
                if tick == 10 || tick == 40 {
                    let link = rough(seed + round + tick);
                    clients.push(net.add_client_of(&releases.old, link, ClientConfig::default()));
                }
                let New { stock, shelves, .. } = &mut net.world()[store];
                let list =
                    if rng.bool() { stock } else { shelves.entry(rng.u16(..5)).or_default() };
                let at = rng.usize(..=list.len());
                match (rng.u8(..4), list.get_mut(at)) {
                    (0, Some(item)) => item.count = rng.u32(..300),
                    (1, Some(item)) => item.wear = rng.u8(..),
                    (2, Some(_)) => _ = list.remove(at),
                    _ => list.insert(at, items(&mut rng, 1).remove(0)),
                }
                net.step();
            }
            let expected = net.world()[store].as_old();
            for client in clients {
                assert!(*synced::<Old>(&mut net, client, store.any()) == expected);
                net.client(client).disconnect("bye");
            }
        }
    });
}

#[test]
fn explain_names_a_field_that_the_client_lacks_and_follows_the_others() {
    let (mut net, client) = Releases::of::<Old, New>().start(steady());
    let store = spawn_for(&mut net, client, New::default());
    net.world()[store].rent = 1;
    net.step();
    let why = net.server().explain(client, store);
    assert_eq!(
        (why.field("rent"), why.delivery),
        (Some(Delivery::UnknownField), Delivery::Current)
    );

    net.world()[store].stock.push(NewItem::default());
    net.step();
    assert_eq!(net.server().explain(client, store).field("stock"), Some(Delivery::Unacknowledged));
    net.run_until_synced();
    assert_eq!(net.server().explain(client, store).field("stock"), Some(Delivery::Current));
}
