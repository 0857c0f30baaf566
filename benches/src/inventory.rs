//! The inventory workload: single edits to a plain `Vec`, which onrep is not told of.

use std::collections::VecDeque;

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::{Edit, Inventory, Item, Options, Report, WARM_UP_TICKS};

use crate::check::allowed_lag;
use crate::rig::{Cost, Rig, summarise};

#[derive(Replicate, Clone, Copy, PartialEq)]
struct Slot {
    item: u32,
    count: u16,
    durability: u8,
}

impl From<&Item> for Slot {
    fn from(&Item { item, count, durability }: &Item) -> Self {
        Self { item, count, durability }
    }
}

#[derive(Actor, Default)]
struct Bag {
    #[rep]
    slots: Vec<Slot>,
}

pub fn run(options: &Options) -> Result<Report> {
    let mut inventory = Inventory::new(options)?;
    let slots =
        |inventory: &Inventory| inventory.items().iter().map(Slot::from).collect::<Vec<_>>();
    let mut rig = Rig::new(Protocol::builder("bench").actor::<Bag>().build()?, options);
    let bag = rig.server.world_mut().spawn(Bag { slots: slots(&inventory) })?;
    (0..options.client_count()).for_each(|_| _ = rig.connect());
    rig.wait_for_joins()?;

    // The clock's first, frequent exchanges are over after a few seconds.
    (0..4 * WARM_UP_TICKS).try_for_each(|_| rig.tick(|_| {}).map(drop))?;
    let idle = (0..WARM_UP_TICKS).map(|_| rig.tick(|_| {})).collect::<Result<Vec<_>>>()?;
    let (mut costs, mut recent, mut kept_up) =
        (Vec::new(), VecDeque::from([slots(&inventory)]), true);
    let mut by_kind: [Vec<Cost>; 3] = Default::default();
    for _ in 0..options.tick_count().max(3) {
        let edit = inventory.step();
        let cost = rig.tick(|world| match edit {
            Edit::Change { index, item } => world[bag].slots[index] = (&item).into(),
            Edit::Push(item) => world[bag].slots.push((&item).into()),
            Edit::RemoveFirst => _ = world[bag].slots.remove(0),
        })?;
        costs.push(cost);
        let kind = match edit {
            Edit::Change { .. } => 0,
            Edit::Push(_) => 1,
            Edit::RemoveFirst => 2,
        };
        by_kind[kind].push(cost);
        recent.push_front(slots(&inventory));
        recent.truncate(allowed_lag(options) + 1);
        kept_up &= options.loss > 0.0 || recent.contains(&rig.clients[0].world().get(bag)?.slots);
    }
    let is_right =
        |client: &Client| client.world().get(bag).is_ok_and(|bag| bag.slots == recent[0]);
    let settled = rig.settle(1, |clients| clients.iter().all(is_right))?;

    let mean = |costs: &[Cost]| {
        costs.iter().map(|cost| cost.bytes).sum::<u64>() as f64
            / (costs.len() * options.client_count()) as f64
    };
    let [change_bytes, push_bytes, remove_bytes] =
        by_kind.map(|costs| Some(mean(&costs) - mean(&idle)));
    let mut report = Report {
        change_bytes,
        push_bytes,
        remove_bytes,
        verified: kept_up && settled,
        ..Report::default()
    };
    summarise(&costs, options.client_count(), &mut report);
    Ok(report)
}
