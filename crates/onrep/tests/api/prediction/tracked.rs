//! A `Tracked` field that steps only read costs an input nothing, on either side.

use std::time::Duration;

use onrep::Tracked;
use onrep::prelude::*;
use onrep::testing::Harness;

use super::{lag, ms};
use crate::counted::{Counted, take_loads, take_stores};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Item {
    name: String,
    count: Counted,
    #[rep(quantise = 1.0)]
    weight: f32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Inventory {
    gold: u32,
    items: Vec<Item>,
}

#[derive(Actor, Default)]
struct Hero {
    #[rep(interpolate, quantise = 0.01)]
    x: f32,
    #[rep]
    trail: Vec<u8>,
    #[rep]
    inventory: Tracked<Inventory>,
    steps: u32,
}

impl Predict for Hero {
    /// Whether to use an item.
    type Input = bool;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &bool) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, uses_item: &bool, world: &World) {
        assert!(world.is_server() || self.steps == 0, "a copy has only the replicated fields");
        self.steps += 1;
        self.x += 1.0 / self.inventory.items[0].weight;
        self.trail = self.x.to_le_bytes().into();
        if *uses_item {
            self.inventory.items[1].count.0 -= 1;
        }
    }
}

struct Quest {
    net: Harness,
    owner: ClientId,
    hero: Ref<Hero>,
}

impl Quest {
    fn new() -> Self {
        let protocol = Protocol::builder("quest").predicted::<Hero>().build().unwrap();
        let mut net = Harness::new(&protocol);
        net.set_tick(Hero::STEP);
        let owner = net.add_client(lag());
        let item = |number| Item { name: format!("item {number}"), count: Counted(9), weight: 2.3 };
        let inventory = Inventory { gold: 0, items: (0..100).map(item).collect() }.into();
        let hero = Hero { inventory, ..Hero::default() };
        let hero = net.world().spawn_with(hero, Spawn::new().owner(owner)).unwrap();
        net.run_until_synced();
        let mut quest = Self { net, owner, hero };
        quest.walk(1);
        quest
    }

    /// Gives how many items were read or made meanwhile, on both sides together.
    fn walk(&mut self, steps: usize) -> usize {
        take_loads();
        take_stores();
        for _ in 0..steps {
            self.net.client(self.owner).input(self.hero, false).unwrap();
            self.net.step();
        }
        take_loads() + take_stores()
    }

    fn shown(&mut self) -> &Hero {
        &self.net.world_of(self.owner)[self.hero]
    }

    fn corrections(&mut self) -> u64 {
        self.net.client(self.owner).stats().corrections
    }

    #[track_caller]
    fn assert_agrees(&mut self) {
        self.net.run_until_synced();
        let truth = self.net.world()[self.hero].x;
        assert_eq!(self.shown().x, truth);
    }
}

#[test]
fn inputs_replays_and_corrections_touch_no_item() {
    let mut quest = Quest::new();
    assert_eq!(quest.walk(30), 0);
    for _ in 0..3 {
        quest.net.world()[quest.hero].x += 1.0;
        assert_eq!(quest.walk(6), 0);
    }
    assert_eq!(quest.walk(20), 0);
    assert_eq!(quest.corrections(), 3);
    quest.assert_agrees();
}

#[test]
fn a_step_that_uses_an_item_is_shown_at_once_and_later_inputs_are_cheap_again() {
    let mut quest = Quest::new();
    quest.net.client(quest.owner).input(quest.hero, true).unwrap();
    for _ in 0..20 {
        assert_eq!(quest.shown().inventory.items[1].count, Counted(8));
        quest.walk(1);
    }
    assert_eq!(quest.walk(20), 0);
    assert_eq!(quest.corrections(), 0);

    quest.net.world()[quest.hero].inventory.gold = 5;
    quest.walk(20);
    assert_eq!(quest.shown().inventory.gold, 5);
    assert_eq!(quest.walk(20), 0);
    quest.assert_agrees();
}

#[test]
fn steps_read_what_the_server_changes_even_below_its_precision() {
    let mut quest = Quest::new();
    for weight in [4.0, 4.2] {
        quest.net.world()[quest.hero].inventory.items[0].weight = weight;
        quest.walk(20);
        let corrections = quest.corrections();
        assert_eq!(quest.walk(20), 0);
        assert_eq!(quest.corrections(), corrections);
    }
    quest.assert_agrees();
}
