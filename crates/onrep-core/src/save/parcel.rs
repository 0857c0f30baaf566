//! Packing actors for another server. A parcel is a small save, so it has a save's versions and migrations.

use super::{QUOTING, Snapshot, document};
use crate::ids::{ActorIndex, ClientId};
use crate::json::Cursor;
use crate::world::World;

/// The most text in one parcel.
pub(crate) const MAX_PARCEL_BYTES: usize = 64 << 20;

/// The text of a parcel with these actors and a player's groups, or why there can be none.
pub(crate) fn pack_parcel(
    world: &World,
    actors: &[ActorIndex],
    player: Option<ClientId>,
) -> Result<String, String> {
    let text = document::write_parcel(Snapshot::of_part(world, actors, player))
        .map_err(|error| error.to_string())?;
    if text.len() > MAX_PARCEL_BYTES {
        return Err("these actors come to over 64 MiB of JSON; move them in several parcels".into());
    }
    // This puts it on one line, and proves that a save which holds it can be loaded.
    Cursor::new(&String::from_utf8_lossy(&text))
        .canonical(QUOTING, QUOTING)
        .map_err(|fault| format!("these actors cannot be packed: {}", fault.message))
}
