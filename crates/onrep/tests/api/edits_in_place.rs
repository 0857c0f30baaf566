//! A client makes only the elements that an edit names, unless the game may have written the
//! collection. Either way the collection ends up as the server has it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use fastrand::Rng;
use onrep::Tracked;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::counted::{Counted, take_loads};
use crate::scene::*;

const LEN: u32 = 300;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Cargo {
    #[default]
    Empty,
    Crates {
        seal: u8,
        crates: Vec<Counted>,
    },
    Note(String),
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Stock {
    list: Vec<Counted>,
    queue: VecDeque<Counted>,
    hashed: HashMap<u32, Counted>,
    sorted: BTreeMap<String, Vec<Counted>>,
    set: HashSet<Counted>,
    sorted_set: BTreeSet<Counted>,
    optional: Option<Box<[Counted; 40]>>,
    pair: [Vec<Counted>; 2],
    cargo: Cargo,
    holds: Vec<Cargo>,
    text: String,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Depot {
    #[rep]
    plain: Stock,
    #[rep]
    tracked: Tracked<Stock>,
    is_selected: bool,
}

fn many<C: FromIterator<Counted>>() -> C {
    (0..LEN).map(Counted).collect()
}

fn stock() -> Stock {
    let cargo = Cargo::Crates { seal: 0, crates: many() };
    Stock {
        list: many(),
        queue: many(),
        hashed: (0..LEN).map(|key| (key, Counted(key))).collect(),
        sorted: ["a", "b", "c"].map(|key| (key.to_owned(), many())).into(),
        set: many(),
        sorted_set: many(),
        optional: Some(Box::new(std::array::from_fn(|at| Counted(at as u32)))),
        pair: [many(), many()],
        holds: vec![Cargo::Empty, cargo.clone()],
        cargo,
        text: "né à 🦀 ".repeat(20),
    }
}

fn crates(cargo: &mut Cargo) -> &mut Vec<Counted> {
    let Cargo::Crates { crates, .. } = cargo else { panic!("{cargo:?}") };
    crates
}

const NEW: Counted = Counted(9999);

type StockEdit = fn(&mut Stock);

/// Each with the most elements that it makes. A set's removal makes the one to look for.
const EDITS: &[(usize, StockEdit)] = &[
    (1, |stock| stock.list[150] = NEW),
    (1, |stock| stock.list.insert(3, NEW)),
    (0, |stock| _ = stock.list.remove(0)),
    (0, |stock| stock.list.retain(|item| item.0 % 20 != 0)),
    (1, |stock| stock.queue.rotate_left(1)),
    (1, |stock| stock.queue.insert(100, NEW)),
    (1, |stock| _ = stock.hashed.insert(7, NEW)),
    (1, |stock| _ = stock.hashed.insert(777, NEW)),
    (0, |stock| _ = stock.hashed.remove(&8)),
    (1, |stock| stock.sorted.get_mut("b").unwrap().push(NEW)),
    (0, |stock| _ = stock.sorted.remove("a")),
    (1, |stock| _ = stock.set.insert(NEW)),
    (1, |stock| _ = stock.sorted_set.remove(&Counted(5))),
    (1, |stock| stock.optional.as_mut().unwrap()[20] = NEW),
    (1, |stock| stock.pair[1].push(NEW)),
    (1, |stock| crates(&mut stock.cargo).push(NEW)),
    (1, |stock| crates(&mut stock.holds[1])[0] = NEW),
];

fn depot() -> (Harness, ClientId, Ref<Depot>) {
    let (mut net, [a]) = joined::<Depot, 1>();
    let depot = Depot { plain: stock(), tracked: stock().into(), is_selected: false };
    let actor = net.world().spawn(depot).unwrap();
    net.run_until_synced();
    (net, a, actor)
}

#[test]
fn an_edit_makes_only_its_own_elements() {
    let (mut net, a, actor) = depot();
    for (position, (most, edit)) in EDITS.iter().enumerate() {
        take_loads();
        edit(&mut net.world()[actor].plain);
        net.run_until_synced();
        let loads = take_loads();
        assert!(loads <= *most, "edit {position} made {loads} elements");
        assert!(net.world()[actor].clone() == net.world_of(a)[actor], "edit {position}");
    }
}

#[test]
fn so_does_an_edit_to_a_tracked_field_of_a_replica_that_the_game_writes() {
    let (mut net, a, actor) = depot();
    for (position, (most, edit)) in EDITS.iter().enumerate() {
        take_loads();
        net.world_of(a)[actor].is_selected ^= true;
        edit(&mut net.world()[actor].tracked);
        net.run_until_synced();
        let loads = take_loads();
        assert!(loads <= *most, "edit {position} made {loads} elements");
        assert!(net.world()[actor].tracked.clone() == net.world_of(a)[actor].tracked);
    }
}

#[test]
fn a_local_edit_goes_with_the_next_change_however_it_was_made_and_later_edits_are_cheap() {
    fn spoil(depot: &mut Depot) {
        depot.plain.list[0] = NEW;
        depot.tracked.list[0] = NEW;
    }
    let writes: [fn(&mut World, Ref<Depot>); 3] = [
        |world, actor| spoil(&mut world[actor]),
        |world, actor| world.with(actor, |depot, _| spoil(depot)).unwrap(),
        |world, _| world.each::<Depot>(|_, depot| spoil(depot)),
    ];
    for write in writes {
        let (mut net, a, actor) = depot();
        write(net.world_of(a), actor);
        let mut change = |edit: fn(&mut Stock)| {
            edit(&mut net.world()[actor].plain);
            edit(&mut net.world()[actor].tracked);
            take_loads();
            net.run_until_synced();
            let replica = &net.world_of(a)[actor];
            ([replica.plain.list[0], replica.tracked.list[0]], take_loads())
        };
        assert_eq!(change(|stock| stock.queue.push_back(NEW)).0, [NEW; 2]);
        assert_eq!(change(|stock| stock.list.push(NEW)).0, [Counted(0); 2]);
        assert_eq!(change(|stock| stock.list.push(NEW)), ([Counted(0); 2], 2));
    }
}

#[test]
fn an_older_copy_of_a_tracked_field_counts_as_a_local_edit() {
    let (mut net, a, actor) = depot();
    let older = net.world_of(a)[actor].tracked.clone();
    net.world()[actor].tracked.list[1] = NEW;
    net.run_until_synced();
    net.world_of(a)[actor].tracked = older;
    net.world()[actor].tracked.list[2] = NEW;
    net.run_until_synced();
    assert_eq!(net.world_of(a)[actor].tracked.list[1..3], [NEW; 2]);
}

#[test]
fn a_tracked_collection_reports_an_edit_at_the_cost_of_the_edit() {
    #[derive(Actor, Default)]
    struct Ledger {
        #[rep(edits = on_entries)]
        entries: Tracked<HashMap<u32, Counted>>,
        heard: Vec<Edit<u32, Counted>>,
    }

    impl Ledger {
        fn on_entries(&mut self, _: &mut Context<Self>, edits: &[Edit<u32, Counted>]) {
            self.heard = edits.to_vec();
        }
    }

    let (mut net, [a]) = joined::<Ledger, 1>();
    let actor =
        net.world().spawn(Ledger { entries: stock().hashed.into(), heard: vec![] }).unwrap();
    net.run_until_synced();
    for key in 0..3 {
        take_loads();
        net.world()[actor].entries.insert(key, NEW);
        net.run_until_synced();
        assert_eq!(take_loads(), 3, "the element, and the edit's old and new");
        assert_eq!(
            net.world_of(a)[actor].heard,
            [Edit::Change { at: key, old: Counted(key), new: NEW }]
        );
    }
}

fn splice<T>(list: &mut Vec<T>, rng: &mut Rng, mut item: impl FnMut(&mut Rng) -> T) {
    let at = rng.usize(..=list.len());
    let end = list.len().min(at + rng.usize(..3));
    let added: Vec<_> = (0..rng.usize(..3)).map(|_| item(rng)).collect();
    list.splice(at..end, added);
}

fn edit_text(text: &mut String, rng: &mut Rng) {
    let mut letters: Vec<char> = text.chars().collect();
    splice(&mut letters, rng, |rng| ['a', 'é', 'è', '€', '🦀', '🦁'][rng.usize(..6)]);
    *text = letters.into_iter().collect();
}

fn edit_cargo(cargo: &mut Cargo, rng: &mut Rng) {
    match (rng.u8(..12), &mut *cargo) {
        (0, _) => *cargo = Cargo::Empty,
        (1, _) => *cargo = Cargo::Note("a note of some length".into()),
        (2, _) | (_, Cargo::Empty) => *cargo = Cargo::Crates { seal: 0, crates: vec![NEW; 20] },
        (3, Cargo::Crates { seal, .. }) => *seal ^= 1,
        (_, Cargo::Crates { crates, .. }) => splice(crates, rng, few),
        (_, Cargo::Note(note)) => edit_text(note, rng),
    }
}

/// One of so few values that edits often cancel out.
fn few(rng: &mut Rng) -> Counted {
    Counted(rng.u32(..4))
}

fn edit_randomly(stock: &mut Stock, rng: &mut Rng) {
    let item = few(rng);
    let key = rng.u32(..4);
    match rng.u8(..14) {
        0 => {
            for _ in 0..[1, 20][rng.usize(..2)] {
                splice(&mut stock.list, rng, few);
            }
        }
        1 => {
            let mut items = Vec::from(std::mem::take(&mut stock.queue));
            splice(&mut items, rng, few);
            stock.queue = items.into();
        }
        2 => _ = stock.hashed.insert(key, item),
        3 => _ = stock.hashed.remove(&key),
        4 => splice(stock.sorted.entry(key.to_string()).or_default(), rng, few),
        5 => _ = stock.sorted.remove(&key.to_string()),
        6 => _ = stock.set.remove(&item) || stock.set.insert(item),
        7 => _ = stock.sorted_set.remove(&item) || stock.sorted_set.insert(item),
        8 => match (key, &mut stock.optional) {
            (_, None) => stock.optional = Some(Box::new([item; 40])),
            (0, _) => stock.optional = None,
            (1, Some(array)) => array.rotate_left(1),
            (_, Some(array)) => array[rng.usize(..40)] = item,
        },
        9 => splice(&mut stock.pair[rng.usize(..2)], rng, few),
        10 => edit_cargo(&mut stock.cargo, rng),
        11 => splice(&mut stock.holds, rng, |_| Cargo::Empty),
        12 => {
            for cargo in &mut stock.holds {
                edit_cargo(cargo, rng);
            }
        }
        _ => {
            for _ in 0..[1, 12][rng.usize(..2)] {
                edit_text(&mut stock.text, rng);
            }
        }
    }
}

#[test]
fn on_a_bad_link_a_replica_is_always_a_state_that_the_server_had() {
    for seed in 0..4 {
        let (mut net, [a]) = joined_over::<Depot, 1>(&rough(seed));
        let depot = Depot { plain: stock(), tracked: stock().into(), is_selected: false };
        let actor = net.world().spawn(depot).unwrap();
        let mut rng = Rng::with_seed(seed);
        let mut states = Vec::new();
        for tick in 0..150 {
            let depot = &mut net.world()[actor];
            for _ in 0..rng.usize(..4) {
                edit_randomly(&mut depot.plain, &mut rng);
                edit_randomly(&mut depot.tracked, &mut rng);
            }
            states.push(depot.clone());
            net.step();
            if let Ok(replica) = net.world_of(a).get(actor) {
                assert!(
                    states.iter().rev().any(|state| state == replica),
                    "seed {seed}, tick {tick}"
                );
            }
            if rng.u8(..30) == 0 {
                _ = net.world_of(a).get_mut(actor);
            }
        }
        net.run_until_synced();
        assert!(Some(&net.world_of(a)[actor]) == states.last(), "seed {seed}");
    }
}
