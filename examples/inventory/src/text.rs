//! Actors and their changes as lines of text.

use onrep::prelude::*;

use crate::game::{Block, Chest, Item, Journal, Marker, Phantom, Player};
use crate::health::Health;
use crate::shop::Shop;

/// Shows a line to the player whose world this is.
pub fn note(world: &mut World, line: String) {
    world.each::<Journal>(|_, journal| journal.lines.push(line.clone()));
}

pub fn note_edits(world: &mut World, holder: &str, edits: &[Edit<usize, Option<Item>>]) {
    for edit in edits {
        if let Edit::Change { at, old, new } = edit {
            note(world, format!("{holder} slot {at}: {} -> {}", label(old), label(new)));
        }
    }
}

/// A line for each actor in a world, which may be the server's.
pub fn look(world: &World) -> Vec<String> {
    let mut lines: Vec<_> = world.actors().filter_map(|actor| describe(world, actor)).collect();
    lines.sort();
    lines
}

pub fn describe(world: &World, actor: AnyRef) -> Option<String> {
    let line = None
        .or(get(world, actor)
            .map(|Player { name, at, bag, .. }| format!("{name} at {at:?}{}", list(bag))))
        .or(get(world, actor)
            .map(|Chest { at, slots }| format!("a chest at {at:?}{}", list(slots))))
        .or(get(world, actor).map(|Shop { stock }| format!("a shop with {stock:?}")))
        .or(get(world, actor).map(|Block { at, .. }| format!("a block at {at:?}")))
        .or(get(world, actor).map(|Phantom { at }| format!("a phantom at {at:?}")))
        .or(get(world, actor).map(|Marker { at }| format!("a marker at {at:?}")))?;
    Some(match world.component::<Health>(actor) {
        Ok(health) if health.is_hurt() => format!("{line} (health {})", health.points),
        _ => line,
    })
}

/// What to call a player or a block.
pub fn name(world: &World, actor: AnyRef) -> String {
    None.or(get(world, actor).map(|Player { name, .. }| name.clone()))
        .or(get(world, actor).map(|Block { at, .. }| format!("the block at {at:?}")))
        .unwrap_or_default()
}

/// As in " with Sword, empty", or nothing if there are no slots.
pub fn list(slots: &[Option<Item>]) -> String {
    match slots.iter().map(label).collect::<Vec<_>>() {
        labels if labels.is_empty() => String::new(),
        labels => format!(" with {}", labels.join(", ")),
    }
}

fn label(slot: &Option<Item>) -> String {
    slot.map_or("empty".into(), |item| format!("{item:?}"))
}

fn get<T: Actor>(world: &World, actor: AnyRef) -> Option<&T> {
    world.get(world.cast(actor)?).ok()
}
