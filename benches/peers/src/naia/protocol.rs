//! Each field is a `Property` of one component, since naia tracks and sends properties singly.

use naia_shared::{Property, Protocol, Replicate};
use onrep_workloads::{Item, TICK};

#[derive(Replicate)]
pub struct Pawn {
    pub pos: Property<[f32; 3]>,
    pub yaw: Property<f32>,
    pub health: Property<u16>,
    pub team: Property<u8>,
    pub name: Property<String>,
}

#[derive(Replicate)]
pub struct Bag {
    pub slots: Property<Vec<(u32, u16, u8)>>,
}

pub fn to_slots(items: &[Item]) -> Vec<(u32, u16, u8)> {
    items.iter().map(|slot| (slot.item, slot.count, slot.durability)).collect()
}

pub fn to_items(slots: &[(u32, u16, u8)]) -> Vec<Item> {
    slots.iter().map(|&(item, count, durability)| Item { item, count, durability }).collect()
}

pub fn protocol() -> Protocol {
    Protocol::builder().tick_interval(TICK).add_component::<Pawn>().add_component::<Bag>().build()
}
