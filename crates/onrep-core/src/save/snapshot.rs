//! A copy of the world at one moment. Taking it is all that a save asks of the game's thread, so
//! it only packs rows into one buffer; sorting and formatting come later.

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::atomic::Replacement;
use super::rules::write_key;
use super::{SaveError, Saving, rules};
use crate::ids::{ActorId, ActorIndex, ByType, ClientId, Group, TypeIndex};
use crate::json::write_plain;
use crate::row::{Mode, Rows};
use crate::world::{Entry, Owner, Protocol, UnknownData, World};

/// The world as it was at [`Server::snapshot`](crate::Server::snapshot), ready to be written on
/// any thread.
#[must_use = "nothing is saved until the snapshot is written"]
pub struct Snapshot {
    pub(super) protocol: Protocol,
    pub(super) time: Duration,
    pub(super) next_id: u64,
    pub(super) memberships: Vec<(ClientId, Group)>,
    pub(super) destroyed: Vec<ActorId>,
    pub(super) actors: Vec<Packed>,
    /// For each actor, the text of its rarer keys and then its row.
    pub(super) bytes: Vec<u8>,
    pub(super) unknown: Arc<UnknownData>,
    pub(super) progress: Option<Box<dyn FnMut(f32) + Send>>,
}

pub(super) struct Packed {
    pub(super) id: ActorId,
    pub(super) kind: TypeIndex,
    pub(super) owner: Option<Owner>,
    pub(super) group: Option<Group>,
    pub(super) keys: Range<usize>,
}

/// Most counts fit the one byte below this.
const LONG: u8 = u8::MAX;

#[inline]
fn pack_count(count: usize, out: &mut Vec<u8>) {
    out.push(count.min(LONG.into()) as u8);
    if count >= LONG.into() {
        out.extend_from_slice(&count.to_ne_bytes());
    }
}

#[inline]
fn unpack_count(bytes: &mut &[u8]) -> usize {
    let short = bytes[0];
    *bytes = &bytes[1..];
    match bytes.split_first_chunk().filter(|_| short == LONG) {
        Some((count, rest)) => {
            *bytes = rest;
            usize::from_ne_bytes(*count)
        }
        None => short.into(),
    }
}

fn pack(rows: &Rows, out: &mut Vec<u8>) {
    [rows.len, rows.bytes.len(), rows.lists.len()].into_iter().for_each(|n| pack_count(n, out));
    out.extend_from_slice(&rows.bytes);
    rows.lists.iter().for_each(|list| pack(list, out));
}

pub(super) fn unpack(bytes: &mut &[u8], rows: &mut Rows) {
    let [len, size, lists] = [(); 3].map(|()| unpack_count(bytes));
    rows.set_bytes(&bytes[..size]);
    (rows.len, *bytes) = (len, &bytes[size..]);
    rows.lists.resize_with(lists, Rows::default);
    rows.lists.iter_mut().for_each(|list| unpack(bytes, list));
}

pub(super) fn write_numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u64>) {
    out.push(b'[');
    for (index, number) in numbers.enumerate() {
        out.extend_from_slice(if index > 0 { b", " } else { b"" });
        write_plain(out, &number);
    }
    out.push(b']');
}

/// Appends the keys that most actors do not have.
#[inline]
fn write_rare_keys(out: &mut Vec<u8>, world: &World, index: ActorIndex, entry: Entry) {
    if entry.id.is_level() {
        write_key(out, "level_key");
        write_plain(out, &world.level().key_of(entry.id));
    }
    if entry.is_local() || entry.is_torn() {
        out.extend_from_slice(br#", "local": true"#);
    }
    let spec = world.protocol().spec(entry.type_index);
    rules::write(out, entry.id, spec, world.rules(index));
    let Some(overrides) = world.audience().overrides_of(index) else { return };
    for (key, shown) in [("shown_to", true), ("hidden_from", false)] {
        let clients = overrides.iter().filter(|client| *client.1 == shown);
        let mut clients: Vec<_> = clients.map(|client| client.0.get()).collect();
        clients.sort_unstable();
        if !clients.is_empty() {
            write_key(out, key);
            write_numbers(out, clients.into_iter());
        }
    }
}

impl Snapshot {
    pub(crate) fn of(world: &World) -> Self {
        let mut rows = scratch_rows(world.protocol());
        let (mut actors, mut bytes) = (Vec::with_capacity(world.len()), Vec::new());
        for (index, &entry) in world.entries().iter_enumerated().filter(|entry| entry.1.is_alive())
        {
            let (rules, start) = (world.rules(index), bytes.len());
            write_rare_keys(&mut bytes, world, index, entry);
            // An owner that was despawned in this tick lets go only at its end.
            let owner =
                rules.owner.filter(|_| rules.parent.is_none_or(|up| world.entry(up).is_alive()));
            let Entry { id, type_index: kind, .. } = entry;
            actors.push(Packed { id, kind, owner, group: rules.group, keys: start..bytes.len() });
            let row = &mut rows[kind];
            world.store(index, row.all_mut(), Mode::SAVE);
            pack(row, &mut bytes);
        }
        Self {
            protocol: world.protocol().clone(),
            time: world.time(),
            next_id: world.next_id(),
            memberships: world.audience().memberships().collect(),
            destroyed: world.level().removed(),
            actors,
            bytes,
            unknown: world.unknown().clone(),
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
        let replacement = Replacement::of(file.as_ref());
        Saving::start(move || replacement.write(|out| self.write_to(out)))
    }
}

/// A row of each actor type.
pub(super) fn scratch_rows(protocol: &Protocol) -> ByType<Rows> {
    protocol.types().iter().map(|actor| Rows::single(actor.layout.size())).collect()
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("time", &self.time)
            .field("actors", &self.actors.len())
            .finish_non_exhaustive()
    }
}
