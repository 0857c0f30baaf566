//! Moving a list's rows, in place, to where its draft has them. Each row moves at most once.

use crate::row::draft::Draft;
use crate::row::{Rows, Size};

/// Moves the rows that stay, and puts the inserted ones between them.
pub(super) fn rearrange(list: &mut Rows, draft: &mut Draft) {
    let size = draft.size;
    let len = draft.len();
    list.resize(len.max(list.len), size);

    // Runs keep their order. So one that moves down finds its place free once those before it have
    // moved down, and one that moves up, once those after it have moved.
    let mut new = 0;
    for run in &draft.runs {
        if let Some(old) = run.old.filter(|old| *old > new) {
            move_rows(list, size, old, new, run.len);
        }
        new += run.len;
    }
    for run in draft.runs.iter().rev() {
        new -= run.len;
        if let Some(old) = run.old.filter(|old| *old < new) {
            move_rows(list, size, old, new, run.len);
        }
    }

    for run in &draft.runs {
        if let (None, Some(own)) = (run.old, run.own) {
            let span = size.times(run.len);
            let from = size.times(own);
            let to = size.times(new);
            list.bytes[to.byte_range(span)]
                .copy_from_slice(&draft.own.bytes[from.byte_range(span)]);
            list.lists[to.list_range(span)]
                .swap_with_slice(&mut draft.own.lists[from.list_range(span)]);
        }
        new += run.len;
    }
    list.resize(len, size);
    list.trim();
}

/// Moves `count` rows from one index to another, over rows that are no longer needed.
fn move_rows(list: &mut Rows, size: Size, from: usize, to: usize, count: usize) {
    let span = size.times(count);
    list.bytes.copy_within(size.times(from).byte_range(span), size.times(to).bytes);

    // Lists own memory, so they change places with those that they replace.
    let distance = from.abs_diff(to) * size.lists;
    let first = from.min(to) * size.lists;
    let region = &mut list.lists[first..first + distance + span.lists];
    if distance >= span.lists {
        let (low, high) = region.split_at_mut(distance);
        low[..span.lists].swap_with_slice(high);
    } else if to < from {
        region.rotate_left(distance);
    } else {
        region.rotate_right(distance);
    }
}
