//! The internal fields of an interpolated or predicted type. [`ActorLayout`] says what each holds.

use crate::row::{Row, RowMut};
use crate::schema::{ActorLayout, NEW_POSSESSION};
use crate::world::Rules;

/// The bit of [`ActorLayout::motion`] that is set while the actor moves.
const MOVING: u64 = 1;

/// Sets onrep's fields in `fresh`, and adds the leaves that this changes to `differing`.
///
/// `fresh` starts with the shadow's values in them. `moved` says that an interpolated field changed.
#[inline]
pub(super) fn update_internal_fields(
    layout: &ActorLayout,
    rules: &Rules,
    moved: bool,
    shadow: Row<'_>,
    mut fresh: RowMut<'_>,
    differing: &mut Vec<usize>,
) {
    let motion = u64::from(rules.teleports << 1) | if moved { MOVING } else { 0 };
    let period = rules.period().map_or(0, |period| period.as_millis().min(u16::MAX.into()) as u64);
    // Onlookers need the count of inputs only to time movement. Keeping it still while the actor
    // rests means that idle inputs cost them nothing.
    let was_moving = layout.motion.is_some_and(|cell| cell.get(shadow) & MOVING != 0);
    let steps = match layout.steps {
        Some(cell) if !moved && !was_moving => cell.get(shadow),
        _ => {
            let offset = rules.used_possessions.wrapping_mul(NEW_POSSESSION);
            u64::from(offset.wrapping_add(rules.last_input as u8).wrapping_add(rules.extra_steps))
        }
    };
    let shown = layout.shown.map_or(0, |_| {
        let on = layout.interpolated_switches().filter(|(switch, _)| fresh.bytes[switch.flag] != 0);
        on.fold(0, |shown, (_, bit)| shown ^ bit)
    });
    // Those that the type has are its last leaves before any count of spawns and residuals, in this order.
    let fields = [
        (layout.motion, motion),
        (layout.period, period),
        (layout.shown, shown),
        (layout.steps, steps),
        (layout.input.map(|cells| cells.last), rules.last_input.into()),
        (layout.input.map(|cells| cells.possession), rules.possession.into()),
    ];
    let present = fields.iter().filter_map(|&(cell, value)| Some((cell?, value)));
    let end = match layout.input.and_then(|cells| cells.spawns) {
        Some(spawns) => spawns.leaf,
        None => layout.residuals.first().map_or(layout.leaves.len(), |it| it.residual.leaves.start),
    };
    let first_leaf = end - present.clone().count();
    for (leaf, (cell, value)) in (first_leaf..).zip(present) {
        if cell.get(fresh.as_row()) != value {
            cell.set(&mut fresh, value);
            differing.push(leaf);
        }
    }
}
