//! Two maps, each a `Level`. One is loaded at a time. Players are in neither, so they outlast both.

use onrep::prelude::*;
use onrep::{Error, Level};

use crate::game::{Block, Cell, Chest, Item, Player, is_free};
use crate::shop::Shop;

pub const YARD: Level = Level::new("yard");
pub const MARKET: Level = Level::new("market");

pub fn named(name: &str) -> Option<Level> {
    [YARD, MARKET].into_iter().find(|map| map.name() == name)
}

/// Spawn options for an actor that is to go when the present map does.
pub fn on_this_map(world: &World) -> Spawn {
    world.loaded_levels().next().map_or(Spawn::new(), |map| Spawn::new().in_level(map))
}

/// The blocks that are part of a map, by their level keys.
fn walls(map: Level) -> &'static [(&'static str, Cell)] {
    if map == MARKET { &[("west", [3, 1]), ("east", [4, 1])] } else { &[] }
}

/// Places what the server and each client know alike. Nothing is sent of it until it changes.
pub fn place(world: &mut World, map: Level) -> Result<(), Error> {
    // A client's next `send` reports this, even of a map with no walls.
    world.load_level(map);
    for &(key, at) in walls(map) {
        world.spawn_with(Block::new(at), Spawn::new().in_level(map).level_key(key))?;
    }
    Ok(())
}

/// On the server, ends the present map with all that is in it, and starts this one afresh.
pub fn start(world: &mut World, map: Level) -> Result<(), Error> {
    for old in world.loaded_levels().collect::<Vec<_>>() {
        world.unload_level(old);
    }
    world.each::<Player>(|_, player| player.at = [0, 0]);

    // Without this, the chest or the shop would reach a client that is still loading.
    world.hold_back_level(map);
    place(world, map)?;
    let options = Spawn::new().in_level(map);
    if map == YARD {
        let slots = [Item::Sword, Item::Gold(50), Item::Potion, Item::Gold(5)].map(Some).into();
        world.spawn_with(Chest { at: [5, 5], slots }, options)?;
    } else {
        world.spawn_with(Shop { stock: vec![Item::Sword, Item::Potion, Item::Potion] }, options)?;
    }
    Ok(())
}

/// On the server, puts back the map's destroyed blocks, under the `Ref`s that they had.
pub fn restore(world: &mut World) -> Result<(), Error> {
    for (key, at) in gaps(world) {
        world.spawn_with(Block::new(at), on_this_map(world).level_key(key).respawn())?;
    }
    Ok(())
}

/// The map's blocks that are destroyed, and on whose squares nobody has built.
fn gaps(world: &World) -> Vec<(&'static str, Cell)> {
    let walls = world.loaded_levels().flat_map(walls).copied();
    walls.filter(|(_, at)| is_free(world, *at)).collect()
}

impl Player {
    pub fn can_travel(&self, cx: &Context<Self>, map: &str) -> Verdict {
        let Some(map) = named(map) else { return Verdict::drop("the maps are yard and market") };
        Verdict::require(cx.loaded_levels().all(|loaded| loaded != map), "you are there already")
    }

    pub fn can_restore(&self, cx: &Context<Self>) -> Verdict {
        Verdict::require(!gaps(cx).is_empty(), "this map has no block to put back")
    }
}
