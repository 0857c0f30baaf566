//! Fields that an actor's owner writes: `#[rep(from_owner = validator)]`.
//!
//! The owner's game writes its replica, and the server validates each value and then replicates it as
//! it does any other. The invariant: once both are quiet, the owner has what the server has.
//!
//! 1. At the end of a frame, [`client`] finds that `head` has changed. It numbers that change, say 7,
//!    and sends the field in a datagram. It does so again until 7 is confirmed, or 8 replaces it.
//! 2. The [`server`] ignores 7 if it has had 8. Otherwise it validates and writes the value, and puts
//!    7 in the hidden field `$written`, which confirms it.
//! 3. The value comes back to the owner with the state. The owner has moved on, and keeps its own.
//!
//! The server *overrules* a field when it refuses a value, when its own game writes the field, and
//! when a client gains the actor. It raises that field's count in `$written`. The owner then takes the
//! server's value, and what it had sent with the old count is ignored.

pub(crate) mod client;
pub(crate) mod server;

use crate::ids::ActorIndex;
use crate::row::{Changes, Mode, Row, RowMut};
use crate::schema::OwnerField;
use crate::world::World;

/// Whether the number `one` follows `other`. Numbers wrap.
fn is_after(one: u16, other: u16) -> bool {
    one.wrapping_sub(other) as i16 > 0
}

fn differs(field: &OwnerField, [one, other]: [Row<'_>; 2]) -> bool {
    field.parts.iter().any(|part| part.of(one) != part.of(other))
}

fn copy(field: &OwnerField, from: Row<'_>, to: &mut RowMut<'_>) {
    for part in &field.parts {
        to.copy_part(from, part.at, part.size);
    }
}

/// Writes a field's value in `row` to the game's struct. `None` if that is no valid value.
fn assign(
    world: &mut World,
    index: ActorIndex,
    field: &OwnerField,
    (row, mode): (Row<'_>, Mode),
    changes: &mut Changes,
) -> Option<()> {
    changes.mark(row, field.parts.iter().map(|part| (part.at, part.size)));
    world.touch(index);
    world.assign(index, changes.update(row), mode)
}
