//! The game: its actors and their calls. The server and every client share this file.

use onrep::prelude::*;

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
}

#[derive(Actor, Default)]
pub struct Chest {
    #[rep]
    pub at: Cell,
    /// A plain `Vec`: onrep finds the slots that changed, and sends those alone.
    #[rep(edits = slots_changed)]
    pub slots: Slots,
}

#[derive(Actor, Default)]
pub struct Block {
    #[rep]
    pub at: Cell,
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
        .actor::<Block>()
        .actor::<Phantom>()
        .actor::<Marker>()
        .actor::<Journal>()
        .build()
}

#[onrep::rpcs]
impl Player {
    #[server(reliable, validate = can_go)]
    fn go(&mut self, _: &mut Context<Self>, to: Cell) {
        self.at = to;
    }

    fn can_go(&self, cx: &Context<Self>, to: &Cell) -> Verdict {
        Verdict::require(is_free(cx, *to), "that square is taken, or off the map")
    }

    /// Moves one item from a chest to the first empty slot of the bag.
    #[server(reliable, validate = can_loot)]
    fn loot(&mut self, cx: &mut Context<Self>, chest: Ref<Chest>, slot: usize) {
        if let Some(empty) = self.bag.iter_mut().find(|slot| slot.is_none()) {
            *empty = cx[chest].slots[slot].take();
        }
    }

    /// A client can send any arguments, so this checks all that `loot` relies on.
    fn can_loot(&self, cx: &Context<Self>, chest: &Ref<Chest>, slot: &usize) -> Verdict {
        let Ok(chest) = cx.get(*chest) else { return Verdict::drop("there is no such chest") };
        if (0..2).any(|axis| self.at[axis].abs_diff(chest.at[axis]) > 1) {
            Verdict::drop("the chest is out of reach")
        } else if chest.slots.get(*slot).is_none_or(Option::is_none) {
            Verdict::drop("there is nothing in that slot")
        } else {
            Verdict::require(self.bag.contains(&None), "your bag is full")
        }
    }

    /// A client cannot multicast, so it asks the server to.
    #[server(reliable, validate = anyone)]
    fn wave(&mut self, cx: &mut Context<Self>) {
        cx.call_self().play_wave().ok();
    }

    fn anyone(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    #[multicast(reliable)]
    fn play_wave(&mut self, cx: &mut Context<Self>) {
        note(cx, format!("{} waves", self.name));
    }

    /// Gives this player a phantom, which they move on their own side.
    #[server(reliable, validate = can_build)]
    fn build(&mut self, cx: &mut Context<Self>) {
        let options = Spawn::new().owner(cx.this());
        cx.spawn_with(Phantom { at: self.at }, options).ok();
    }

    fn can_build(&self, cx: &Context<Self>) -> Verdict {
        let is_mine = |phantom| cx.owner(phantom) == Some(cx.this().into());
        let building = cx.iter::<Phantom>().any(|(phantom, _)| is_mine(phantom));
        Verdict::require(!building, "place the phantom that you have first")
    }

    /// Runs on the owner alone.
    #[client(reliable)]
    fn tell(&mut self, cx: &mut Context<Self>, text: String) {
        note(cx, text);
    }

    fn bag_changed(&mut self, cx: &mut Context<Self>, edits: &[Edit<usize, Option<Item>>]) {
        note_edits(cx, "bag", edits);
    }
}

#[onrep::rpcs]
impl Phantom {
    /// The server takes this call from the phantom's owner only.
    #[server(reliable, validate = can_place)]
    fn place(&mut self, cx: &mut Context<Self>, at: Cell) {
        let this = cx.this();
        cx.despawn(this).ok();
        cx.spawn(Block { at }).ok();
    }

    fn can_place(&self, cx: &Context<Self>, at: &Cell) -> Verdict {
        Verdict::require(is_free(cx, *at), "that square is taken, or off the map")
    }
}

impl Chest {
    fn slots_changed(&mut self, cx: &mut Context<Self>, edits: &[Edit<usize, Option<Item>>]) {
        note_edits(cx, "chest", edits);
    }
}

fn is_free(world: &World, cell: Cell) -> bool {
    cell.iter().all(|coordinate| (0..20).contains(coordinate))
        && world.iter::<Block>().all(|(_, block)| block.at != cell)
        && world.iter::<Chest>().all(|(_, chest)| chest.at != cell)
}

pub fn note(world: &mut World, line: String) {
    world.each::<Journal>(|_, journal| journal.lines.push(line.clone()));
}

fn note_edits(world: &mut World, holder: &str, edits: &[Edit<usize, Option<Item>>]) {
    for edit in edits {
        if let Edit::Change { at, old, new } = edit {
            note(world, format!("{holder} slot {at}: {} -> {}", label(old), label(new)));
        }
    }
}

pub fn label(slot: &Option<Item>) -> String {
    slot.map_or("empty".into(), |item| format!("{item:?}"))
}
