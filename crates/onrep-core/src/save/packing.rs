//! Rows of any shape in one buffer, so that a snapshot allocates nothing for each actor.
//!
//! Rows are packed as three counts (rows, bytes and lists), then the bytes, then each list in the
//! same way. The buffer never leaves this process, so it is trusted.

use crate::ids::ByType;
use crate::row::Rows;
use crate::world::Protocol;

/// A count below this takes one byte. Any other is this byte and then a whole `usize`.
const LONG: u8 = u8::MAX;

/// A row of each actor type, to store or unpack one actor at a time in.
pub(super) fn scratch_rows(protocol: &Protocol) -> ByType<Rows> {
    protocol.types().iter().map(|actor| Rows::single(actor.layout.size())).collect()
}

pub(super) fn pack(rows: &Rows, out: &mut Vec<u8>) {
    pack_count(rows.len, out);
    pack_count(rows.bytes.len(), out);
    pack_count(rows.lists.len(), out);
    out.extend_from_slice(&rows.bytes);
    for list in &rows.lists {
        pack(list, out);
    }
}

/// Overwrites `rows` from the start of `packed`, and moves that on.
pub(super) fn unpack(packed: &mut &[u8], rows: &mut Rows) {
    let len = unpack_count(packed);
    let byte_count = unpack_count(packed);
    let list_count = unpack_count(packed);
    rows.set_bytes(take(packed, byte_count));
    rows.len = len;
    rows.lists.resize_with(list_count, Rows::default);
    for list in &mut rows.lists {
        unpack(packed, list);
    }
}

#[inline]
fn pack_count(count: usize, out: &mut Vec<u8>) {
    if count < LONG.into() {
        out.push(count as u8);
    } else {
        out.push(LONG);
        out.extend_from_slice(&count.to_ne_bytes());
    }
}

#[inline]
fn unpack_count(packed: &mut &[u8]) -> usize {
    let short = take(packed, 1)[0];
    if short < LONG {
        return short.into();
    }
    let mut long = [0; size_of::<usize>()];
    long.copy_from_slice(take(packed, size_of::<usize>()));
    usize::from_ne_bytes(long)
}

#[inline]
fn take<'a>(packed: &mut &'a [u8], count: usize) -> &'a [u8] {
    let (taken, rest) = packed.split_at(count);
    *packed = rest;
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(len: usize) -> Rows {
        let mut rows = Rows::default();
        rows.set_bytes(&vec![7; len]);
        rows
    }

    #[test]
    fn rows_either_side_of_a_long_count_unpack_over_one_another() {
        let mut originals = [255, 0, 254, 256].map(text);
        originals[2].lists = vec![text(1), text(300)];
        let mut buffer = Vec::new();
        for rows in &originals {
            pack(rows, &mut buffer);
        }
        let mut packed = &buffer[..];
        let mut scratch = Rows::default();
        for rows in &originals {
            unpack(&mut packed, &mut scratch);
            assert!(scratch.len == rows.len && scratch.all() == rows.all());
        }
        assert!(packed.is_empty());
    }
}
