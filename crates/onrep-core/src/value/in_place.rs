//! Making a list's edits to the game's collection, in place of building that again.
//!
//! The collection has to be *intact*: equal to the list before the edits. Each function gives `None`
//! if the edits do not fit after all, and may then have made some of them. The caller builds the
//! collection from the new list, which also finds out whether that holds an invalid value.

use std::collections::VecDeque;
use std::ops::{IndexMut, Range};

use super::replicate::Replicate;
use crate::row::align::Op;
use crate::row::{EditStep, Edits, Mode, Row, Rows, Size, Update};

/// Each insertion or removal may move all that follows it. Past this many, one pass is quicker.
const FEW_MOVES: usize = 8;

/// A `Vec` or a `VecDeque`.
pub(super) trait Sequence<T>:
    IndexMut<usize, Output = T> + Extend<T> + IntoIterator<Item = T> + Default
{
    fn count(&self) -> usize;
    fn remove_all(&mut self, range: Range<usize>);
    /// Inserts at this index what `push` adds to the end.
    fn insert_all(&mut self, at: usize, push: impl FnOnce(&mut Self) -> Option<()>) -> Option<()>;
}

impl<T> Sequence<T> for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn remove_all(&mut self, range: Range<usize>) {
        self.drain(range);
    }

    fn insert_all(&mut self, at: usize, push: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let before = self.len();
        push(self)?;
        let added = self.len() - before;
        self[at..].rotate_right(added);
        Some(())
    }
}

impl<T> Sequence<T> for VecDeque<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn remove_all(&mut self, range: Range<usize>) {
        self.drain(range);
    }

    fn insert_all(&mut self, at: usize, push: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        // A deque turns by whichever way is shorter, so this is cheap at either end.
        let after = self.len() - at;
        self.rotate_right(after);
        push(self)?;
        self.rotate_left(after);
        Some(())
    }
}

pub(super) fn edit_sequence<T: Replicate, S: Sequence<T>>(
    items: &mut S,
    update: Update<'_>,
    mode: Mode,
) -> Option<()> {
    let edits = update.edits_in_place().filter(|edits| edits.old_len() == items.count())?;
    let list = &update.new_row().lists[0];
    let moves = edits.steps().iter().map(|edit| edit.step).filter(|step| step.op != Op::Change);
    if moves.clone().count() <= FEW_MOVES {
        // All that precedes a step is already as in the new list.
        for step in moves {
            let range = step.new..step.new + step.count;
            if step.op == Op::Remove {
                items.remove_all(range);
            } else {
                items.insert_all(step.new, |items| T::load_items(list, range, mode, items))?;
            }
        }
    } else {
        let mut old = std::mem::take(items).into_iter();
        for step in moves {
            let kept = step.new - items.count();
            items.extend(old.by_ref().take(kept));
            if step.op == Op::Remove {
                old.nth(step.count - 1);
            } else {
                T::load_items(list, step.new..step.new_end(), mode, items)?;
            }
        }
        items.extend(old);
    }
    change_items(items, edits, list, mode)
}

/// For an array or a box, whose elements cannot move.
pub(super) fn edit_fixed<T: Replicate>(
    items: &mut [T],
    update: Update<'_>,
    mode: Mode,
) -> Option<()> {
    let edits = update.edits_in_place()?;
    if edits.old_len() != items.len() || edits.moves_rows() {
        return None;
    }
    change_items(items, edits, &update.new_row().lists[0], mode)
}

/// Updates the changed elements of a sequence that has each at its new index.
fn change_items<T: Replicate>(
    items: &mut (impl IndexMut<usize, Output = T> + ?Sized),
    edits: &Edits,
    list: &Rows,
    mode: Mode,
) -> Option<()> {
    for &edit in edits.steps().iter().filter(|edit| edit.step.op == Op::Change) {
        for offset in 0..edit.step.count {
            items[edit.step.new + offset].assign(edits.changed(list, edit, offset), mode)?;
        }
    }
    Some(())
}

/// A map, or a set with `()` for its values.
pub(super) trait Keyed<K, V> {
    fn count(&self) -> usize;
    fn add(&mut self, key: K, value: V);
    fn discard(&mut self, key: &K);
    fn value_mut(&mut self, key: &K) -> Option<&mut V>;
}

pub(super) fn edit_keyed<K: Replicate, V: Replicate>(
    map: &mut impl Keyed<K, V>,
    update: Update<'_>,
    mode: Mode,
) -> Option<()> {
    // Two keys that differ only in what is not sent are one entry here, and two rows. Then the
    // lengths disagree, and an edit to one row says nothing of the entry.
    let edits = update.edits_in_place().filter(|edits| edits.old_len() == map.count())?;
    let list = &update.new_row().lists[0];
    for &edit in edits.steps() {
        for offset in 0..edit.step.count {
            edit_entry(map, edits, list, edit, offset, mode)?;
        }
    }
    (map.count() == list.len).then_some(())
}

fn edit_entry<K: Replicate, V: Replicate>(
    map: &mut impl Keyed<K, V>,
    edits: &Edits,
    list: &Rows,
    edit: EditStep,
    offset: usize,
    mode: Mode,
) -> Option<()> {
    let key_of = |entry: Row<'_>| K::load(entry.part(Size::ZERO, K::PACKED_SIZE), mode);
    match edit.step.op {
        Op::Remove => map.discard(&key_of(edits.removed(edit, offset))?),
        Op::Insert => {
            let entry = list.row(edit.step.new + offset, <(K, V)>::PACKED_SIZE);
            let (key, value) = <(K, V)>::load(entry, mode)?;
            map.add(key, value);
        }
        Op::Change => {
            let entry = edits.changed(list, edit, offset);
            if entry.part(Size::ZERO, K::PACKED_SIZE).is_changed() {
                return None;
            }
            let value = map.value_mut(&key_of(entry.new_row())?)?;
            value.assign(entry.part(K::PACKED_SIZE, V::PACKED_SIZE), mode)?;
        }
    }
    Some(())
}

/// The edits of text are to its bytes, so each is widened to whole characters.
pub(super) fn edit_text(text: &mut String, update: Update<'_>) -> Option<()> {
    /// Edits that are nearer than this could be widened into each other.
    const NEAR: usize = 8;
    let edits = update.edits_in_place().filter(|edits| edits.old_len() == text.len())?;
    let bytes = &update.new_row().lists[0].bytes;
    let groups = edits.steps().chunk_by(|one, next| next.step.old - one.step.old_end() < NEAR);
    let mut moves = 0;
    // From the end, so that the old indices hold.
    for group in groups.rev() {
        let first = group.first()?.step;
        let last = group.last()?.step;
        let before = (0..=first.old).find(|more| text.is_char_boundary(first.old - more))?;
        let after = (0..NEAR).find(|more| text.is_char_boundary(last.old_end() + more))?;
        let old = first.old - before..last.old_end() + after;
        let new = str::from_utf8(bytes.get(first.new - before..last.new_end() + after)?).ok()?;
        moves += usize::from(old.len() != new.len());
        if moves > FEW_MOVES {
            return None;
        }
        text.replace_range(old, new);
    }
    Some(())
}
