//! Edits come in the order change, push, remove, so the list keeps its length and is never empty.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Options, SizeError};

const ITEM_KINDS: u32 = 100_000;
const MAX_COUNT: u16 = 999;

/// One slot of the inventory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// What the slot holds.
    pub item: u32,
    /// How many.
    pub count: u16,
    /// How worn.
    pub durability: u8,
}

/// What the game does to the inventory in one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    /// Replaces a slot with one whose `count` and `durability` differ.
    Change {
        /// Which slot.
        index: usize,
        /// Its new value.
        item: Item,
    },
    /// Appends a slot.
    Push(Item),
    /// Removes the first slot, shifting all the others.
    RemoveFirst,
}

impl Edit {
    /// Makes this edit on a copy of the inventory's items.
    pub fn apply(self, items: &mut Vec<Item>) {
        match self {
            Self::Change { index, item } => items[index] = item,
            Self::Push(item) => items.push(item),
            Self::RemoveFirst => drop(items.remove(0)),
        }
    }
}

/// The list of the inventory workload, and the source of its edits.
#[derive(Clone, Debug)]
pub struct Inventory {
    rng: Rng,
    items: Vec<Item>,
    edits: u64,
}

impl Inventory {
    /// Fills [`Options::actor_count`] slots.
    pub fn new(options: &Options) -> Result<Self, SizeError> {
        let mut rng = Rng::with_seed(options.seed);
        let items = (0..SizeError::check(options)?).map(|_| random_item(&mut rng)).collect();
        Ok(Self { rng, items, edits: 0 })
    }

    /// The items as they are now.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Makes the next edit and returns it.
    pub fn step(&mut self) -> Edit {
        let edit = match self.edits % 3 {
            0 => {
                let index = self.rng.u32(..self.items.len() as u32) as usize;
                let old = self.items[index];
                let count = (old.count + self.rng.u16(..MAX_COUNT - 1)) % MAX_COUNT + 1;
                let durability = old.durability.wrapping_add(self.rng.u8(1..));
                Edit::Change { index, item: Item { count, durability, ..old } }
            }
            1 => Edit::Push(random_item(&mut self.rng)),
            _ => Edit::RemoveFirst,
        };
        self.edits += 1;
        edit.apply(&mut self.items);
        edit
    }
}

fn random_item(rng: &mut Rng) -> Item {
    Item { item: rng.u32(..ITEM_KINDS), count: rng.u16(1..=MAX_COUNT), durability: rng.u8(..) }
}
