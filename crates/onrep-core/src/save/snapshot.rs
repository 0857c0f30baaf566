//! A copy of the world at one moment. Taking it is all that a save asks of the game's thread, so
//! it only packs rows into one buffer; sorting and formatting come later.

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::file::Replacement;
use super::members::write_ids;
use super::packing::{pack, scratch_rows};
use super::{SaveError, Saving, rules};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId, Group, Level, TypeIndex};
use crate::json::{write_key, write_plain};
use crate::row::Mode;
use crate::world::{Checkpoint, Overrides, Owner, Protocol, SavedMoves, UnknownData, World};

/// The world as it was at [`Server::snapshot`](crate::Server::snapshot), ready to be written on
/// any thread.
#[must_use = "nothing is saved until the snapshot is written"]
pub struct Snapshot {
    pub(super) protocol: Protocol,
    pub(super) time: Duration,
    pub(super) time_scale: f32,
    pub(super) next_id: u64,
    pub(super) memberships: Vec<(ClientId, Group)>,
    /// Those that are in no named level, in order.
    pub(super) destroyed: Vec<ActorId>,
    /// In order of name.
    pub(super) levels: Vec<SavedLevel>,
    pub(super) actors: Vec<PackedActor>,
    /// For each actor, the text of its rare members and then its packed row.
    pub(super) bytes: Vec<u8>,
    pub(super) unknown: Arc<UnknownData>,
    pub(super) moves: SavedMoves,
    pub(super) progress: Option<Box<dyn FnMut(f32) + Send>>,
}

pub(super) struct SavedLevel {
    pub(super) level: Level,
    pub(super) holds_back: bool,
    /// In order.
    pub(super) destroyed: Vec<ActorId>,
}

pub(super) struct PackedActor {
    pub(super) id: ActorId,
    pub(super) type_index: TypeIndex,
    pub(super) owner: Option<Owner>,
    pub(super) group: Option<Group>,
    /// In the snapshot's bytes. The actor's row starts where this ends.
    pub(super) rare_members: Range<usize>,
}

/// Appends the members that most actors do not have. As text they cost those actors nothing.
#[inline]
fn write_rare_members(out: &mut Vec<u8>, world: &World, index: ActorIndex) {
    let entry = world.entry(index);
    if entry.id.is_level() {
        write_key(out, "level_key");
        write_plain(out, &world.placed().key_of(entry.id));
    }
    if entry.is_local() || entry.is_torn() {
        write_key(out, "local");
        write_plain(out, &true);
    }
    rules::write(out, entry.id, world.protocol().spec(entry.type_index), world.rules(index));
    if let Some(overrides) = world.audience().overrides_of(index) {
        write_overrides(out, "shown_to", overrides, true);
        write_overrides(out, "hidden_from", overrides, false);
    }
}

fn write_overrides(out: &mut Vec<u8>, key: &'static str, overrides: &Overrides, shown: bool) {
    let matching = overrides.iter().filter(|(_, is_shown)| **is_shown == shown);
    let mut clients: Vec<_> = matching.map(|(client, _)| client.get()).collect();
    clients.sort_unstable();
    if !clients.is_empty() {
        write_key(out, key);
        write_ids(out, clients.into_iter());
    }
}

/// An owner that was despawned in this tick lets go only at its end, but will not be in the save.
#[inline]
fn surviving_owner(world: &World, index: ActorIndex) -> Option<Owner> {
    let rules = world.rules(index);
    match rules.parent {
        Some(parent) if !world.entry(parent).is_alive() => None,
        _ => rules.owner,
    }
}

/// Copies living actors. Only those of a whole world keep their level, since another server has levels of its own.
#[inline]
fn pack_actors(
    world: &World,
    indexes: impl Iterator<Item = ActorIndex>,
    count: usize,
    keeps_levels: bool,
) -> (Vec<PackedActor>, Vec<u8>) {
    let mut rows = scratch_rows(world.protocol());
    let mut actors = Vec::with_capacity(count);
    let mut bytes = Vec::new();
    for index in indexes {
        let entry = world.entry(index);
        let start = bytes.len();
        if keeps_levels && let Some(tag) = world.levels().tag_of(index) {
            write_key(&mut bytes, "level");
            write_plain(&mut bytes, tag.level.name());
        }
        write_rare_members(&mut bytes, world, index);
        actors.push(PackedActor {
            id: entry.id,
            type_index: entry.type_index,
            owner: surviving_owner(world, index),
            group: world.rules(index).group,
            rare_members: start..bytes.len(),
        });
        let row = &mut rows[entry.type_index];
        world.store(index, row.all_mut(), Mode::SAVE);
        pack(row, &mut bytes);
    }
    (actors, bytes)
}

impl Snapshot {
    /// Of some actors and one client's groups alone.
    pub(super) fn of_part(world: &World, indexes: &[ActorIndex], player: Option<ClientId>) -> Self {
        let (actors, bytes) = pack_actors(world, indexes.iter().copied(), indexes.len(), false);
        let groups_of =
            |player| world.audience().groups_of(player).map(move |group| (player, group));
        Self {
            protocol: world.protocol().clone(),
            levels: Vec::new(),
            time: Duration::ZERO,
            time_scale: 1.0,
            next_id: 0,
            memberships: player.into_iter().flat_map(groups_of).collect(),
            destroyed: Vec::new(),
            actors,
            bytes,
            unknown: world.unknown().clone(),
            moves: SavedMoves::default(),
            progress: None,
        }
    }

    pub(crate) fn of(world: &World) -> Self {
        let living = world.entries().keys().filter(|index| world.entry(*index).is_alive());
        let (actors, bytes) = pack_actors(world, living, world.len(), true);
        let mut destroyed = Map::<_, Vec<_>>::default();
        for (id, placing) in world.placed().removed() {
            destroyed.entry(placing).or_default().push(id);
        }
        let levels = world.levels().tags().map(|tag| SavedLevel {
            level: tag.level,
            holds_back: world.levels().holds_back(tag.level),
            destroyed: destroyed.remove(&Some(tag.placing)).unwrap_or_default(),
        });
        Self {
            protocol: world.protocol().clone(),
            levels: levels.collect(),
            time: world.time(),
            time_scale: world.time_scale(),
            next_id: world.next_id(),
            memberships: world.audience().memberships().collect(),
            destroyed: destroyed.remove(&None).unwrap_or_default(),
            actors,
            bytes,
            unknown: world.unknown().clone(),
            moves: world.moves().saved.clone(),
            progress: None,
        }
    }

    /// Calls `progress` now and then while writing, with the share that is done, ending with 1.
    pub fn on_progress(self, progress: impl FnMut(f32) + Send + 'static) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }

    /// The save as text.
    pub fn to_json(self) -> Result<String, SaveError> {
        let mut text = Vec::new();
        self.write_to(&mut text)?;
        String::from_utf8(text).map_err(|error| SaveError::io(std::io::Error::other(error)))
    }

    /// Writes the save in large pieces, and flushes `out`.
    pub fn write_to(self, mut out: impl Write) -> Result<(), SaveError> {
        super::document::write(self, &mut out)
    }

    /// Replaces a file with the save, once all of it is on the disk.
    pub fn save(self, file: impl AsRef<Path>) -> Result<(), SaveError> {
        Replacement::of(file.as_ref()).write(|out| self.write_to(out))
    }

    /// As [`save`](Self::save), on a new thread. Of several saves to one file, the last to be
    /// started is the one that stays.
    pub fn save_in_background(self, file: impl AsRef<Path>) -> Saving {
        self.save_and_confirm(file.as_ref(), None)
    }

    /// The saving thread confirms the checkpoint, so that parcels need not wait for the game to hear of the save.
    pub(super) fn save_and_confirm(self, file: &Path, checkpoint: Option<Checkpoint>) -> Saving {
        let replacement = Replacement::of(file);
        Saving::start(move || {
            replacement.write(|out| self.write_to(out))?;
            if let Some(checkpoint) = checkpoint {
                checkpoint.confirm();
            }
            Ok(())
        })
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("time", &self.time)
            .field("actors", &self.actors.len())
            .finish_non_exhaustive()
    }
}
