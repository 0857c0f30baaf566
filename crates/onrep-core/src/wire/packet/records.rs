//! What goes before each record in a packet: which slot it is for, and its shape.
//!
//! Slots rise, so each is sent as the gap from the one before, starting at -1. A gap is in Elias
//! gamma code: a zero for each bit below its highest, a one, then those lower bits. The packet
//! builds a table of shapes as it goes, and the index just past the table announces a new one.
//!
//! ```text
//! slot  shape    gap          index             bits, in the order sent
//! 0     A        1            0 of 0 bits       1               then A spelled out
//! 1     A        1            0 of 1 bit        1          0
//! 7     B        6 = 0b110    1 of 1 bit        0 0 1 0 1  1    then B spelled out
//! ```
//!
//! Every gap has a one bit, so the zeros that pad the last byte cannot be taken for a record.

use crate::ids::Slot;
use crate::wire::bits::{BitReader, Shape};
use crate::wire::{Decoded, Fault};

/// A client sees at most this many actors at once.
pub(crate) const MAX_SLOTS: u32 = 1 << 22;
/// A packet remembers this many shapes; later ones are spelled out each time.
pub(crate) const MAX_SHAPES: u32 = 63;

const BAD_SLOT: Fault = Fault::Invalid("a slot is out of range");

/// The Elias gamma code of a gap of one or more, and its length in bits.
const fn gamma(gap: u32) -> (u64, u32) {
    let zeros = (gap | 1).ilog2();
    let lower_bits = (gap ^ (1 << zeros)) as u64;
    let code = (lower_bits << 1 | 1) << zeros;
    (code, 2 * zeros + 1)
}

#[derive(Clone, Copy)]
struct ShortGap {
    code: u16,
    bits: u16,
}

/// Looking a code up is faster than working it out, and nearly all gaps are short.
const SHORT_GAPS: [ShortGap; 256] = {
    let mut table = [ShortGap { code: 0, bits: 0 }; 256];
    let mut gap = 1;
    while gap < table.len() {
        let (code, bits) = gamma(gap as u32);
        table[gap] = ShortGap { code: code as u16, bits: bits as u16 };
        gap += 1;
    }
    table
};

/// The code of a gap of one or more, and its length in bits.
#[inline]
pub(crate) fn gap_code(gap: u32) -> (u64, u32) {
    match SHORT_GAPS.get(gap as usize) {
        Some(short) => (short.code.into(), short.bits.into()),
        None => gamma(gap),
    }
}

/// Reads a [`gap_code`], or `None` at the end of the packet.
#[inline]
fn read_gap(reader: &mut BitReader<'_>) -> Decoded<Option<u32>> {
    let zeros = reader.peek().trailing_zeros();
    if zeros > MAX_SLOTS.ilog2() {
        let is_padding = reader.remaining() < 8;
        return if is_padding { Ok(None) } else { Err(BAD_SLOT) };
    }
    let code = reader.take(2 * zeros + 1)?;
    let lower_bits = (code >> (zeros + 1)) as u32;
    Ok(Some(1 << zeros | lower_bits))
}

/// The bits of a shape's index when the packet holds `shapes`. The index `shapes` means a new one.
#[inline]
pub(crate) const fn index_bits(shapes: u32) -> u32 {
    u32::BITS - shapes.leading_zeros()
}

/// A reader's place among a packet's records.
#[derive(Debug, Default)]
pub(crate) struct RecordCursor {
    /// One past the last record's slot.
    slots_passed: u32,
    shapes: Vec<Shape>,
}

impl RecordCursor {
    /// Starts on another packet.
    pub(crate) fn restart(&mut self) {
        self.slots_passed = 0;
        self.shapes.clear();
    }

    /// The next record's slot, with `reader` ready to read the record.
    #[inline]
    pub(crate) fn next(&mut self, reader: &mut BitReader<'_>) -> Decoded<Option<Slot>> {
        let Some(gap) = read_gap(reader)? else { return Ok(None) };
        self.slots_passed += gap;
        if self.slots_passed > MAX_SLOTS {
            return Err(BAD_SLOT);
        }
        let shape = self.read_shape(reader)?;
        reader.set_shape(shape);
        Ok(Some(Slot(self.slots_passed - 1)))
    }

    #[inline]
    fn read_shape(&mut self, reader: &mut BitReader<'_>) -> Decoded<Shape> {
        let index = reader.take(index_bits(self.shapes.len() as u32))?;
        if let Some(known) = self.shapes.get(index as usize) {
            return Ok(*known);
        }
        let shape = Shape::read(reader)?;
        if self.shapes.len() < MAX_SHAPES as usize {
            self.shapes.push(shape);
        }
        Ok(shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::bits::BitWriter;

    fn put_gap(out: &mut BitWriter, gap: u32) {
        let (code, bits) = gap_code(gap);
        out.put(code, bits);
    }

    /// Spells out a shape of three control bits.
    fn put_shape(out: &mut BitWriter, control: u64) {
        let mut record = BitWriter::default();
        record.begin_shape();
        record.control(control, 3);
        let (code, bits) = record.end_shape().literal();
        out.put(code, bits);
    }

    #[test]
    fn short_and_long_gaps_read_back() {
        assert_eq!(gap_code(6), (0b10100, 5));
        for gap in (1..600).chain([MAX_SLOTS]) {
            let mut out = BitWriter::default();
            put_gap(&mut out, gap);
            assert_eq!(read_gap(&mut BitReader::new(out.bytes())), Ok(Some(gap)));
        }
    }

    #[test]
    fn records_share_shapes_and_end_at_the_padding() {
        let mut out = BitWriter::default();
        put_gap(&mut out, 1);
        put_shape(&mut out, 5);
        put_gap(&mut out, 1);
        out.put(0, 1);
        put_gap(&mut out, 6);
        out.put(1, 1);
        put_shape(&mut out, 2);

        let mut reader = BitReader::new(out.bytes());
        let mut cursor = RecordCursor::default();
        for (slot, control) in [(0, 5), (1, 5), (7, 2)] {
            assert_eq!(cursor.next(&mut reader), Ok(Some(Slot(slot))));
            assert_eq!(reader.control(3), Ok(control));
        }
        assert_eq!(cursor.next(&mut reader), Ok(None));
    }

    #[test]
    fn a_slot_past_the_limit_is_a_fault() {
        let mut out = BitWriter::default();
        put_gap(&mut out, MAX_SLOTS + 1);
        assert_eq!(RecordCursor::default().next(&mut BitReader::new(out.bytes())), Err(BAD_SLOT));
    }
}
