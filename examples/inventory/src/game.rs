//! The game: its actors. The server and every client share this file.

use onrep::prelude::*;

use crate::health::Health;
use crate::shop::Shop;
use crate::text::note_edits;

/// A square of the map, with x and y from 0 to 19.
pub type Cell = [i32; 2];

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub enum Item {
    Sword,
    Potion,
    Gold(u16),
}

pub type Slots = Vec<Option<Item>>;

#[derive(Actor, Default)]
pub struct Player {
    #[rep]
    pub name: String,
    #[rep]
    pub at: Cell,
    /// Other clients never receive this, and see it empty.
    #[rep(owner_only, edits = bag_changed)]
    pub bag: Slots,
    #[rep]
    pub health: Health,
}

#[derive(Actor, Default)]
pub struct Chest {
    #[rep]
    pub at: Cell,
    /// A plain `Vec`: onrep finds the slots that changed, and sends those alone.
    #[rep(edits = slots_changed)]
    pub slots: Slots,
}

/// Its builder owns it, and it stays when they leave.
#[derive(Actor, Default)]
#[actor(on_leave = release)]
pub struct Block {
    #[rep]
    pub at: Cell,
    #[rep]
    pub health: Health,
}

/// A block that is yet to be placed. Only its owner receives it.
#[derive(Actor, Default)]
#[actor(owner_only)]
pub struct Phantom {
    #[rep]
    pub at: Cell,
}

/// A player's note on the map. A client spawns it, so it exists there alone.
#[derive(Actor, Default)]
pub struct Marker {
    pub at: Cell,
}

/// What a player has yet to be shown. Each client has its own.
#[derive(Actor, Default)]
pub struct Journal {
    pub lines: Vec<String>,
}

pub fn protocol() -> Result<Protocol, onrep::Error> {
    Protocol::builder("inventory 1")
        .actor::<Player>()
        .actor::<Chest>()
        .actor::<Shop>()
        .actor::<Block>()
        .actor::<Phantom>()
        .actor::<Marker>()
        .actor::<Journal>()
        .build()
}

impl Player {
    fn bag_changed(&mut self, cx: &mut Context<Self>, edits: &[Edit<usize, Option<Item>>]) {
        note_edits(cx, "bag", edits);
    }
}

impl Block {
    pub fn new(at: Cell) -> Self {
        Self { at, health: Health::default() }
    }
}

impl Chest {
    fn slots_changed(&mut self, cx: &mut Context<Self>, edits: &[Edit<usize, Option<Item>>]) {
        note_edits(cx, "chest", edits);
    }
}

/// In squares, where a diagonal step is one.
pub fn distance(a: Cell, b: Cell) -> u32 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1]))
}

pub fn is_free(world: &World, cell: Cell) -> bool {
    cell.iter().all(|coordinate| (0..20).contains(coordinate))
        && world.iter::<Block>().all(|(_, block)| block.at != cell)
        && world.iter::<Chest>().all(|(_, chest)| chest.at != cell)
}
