//! State packets: a header, then records in rising order of slot.
//!
//! ```text
//! short header   0, seq:15, tick:16, [time:24]
//! long header    kind:8, seq:number, tick:number, [time:24]
//! each record    gap to its slot (Elias gamma), index of its shape, [a new shape], data
//! ```

use std::time::Duration;

use super::bits::{BitReader, BitWriter, Shape, low_mask};
use super::messages::Kind;
use super::{Decoded, Fault};
use crate::ids::{Slot, Tick};

/// A client sees at most this many actors at once.
pub(crate) const MAX_SLOTS: u32 = 1 << 22;
/// A packet remembers this many shapes; later ones are spelled out each time.
pub(crate) const MAX_SHAPES: u32 = 63;
/// The short header serves while both counters are this near to what the client has acknowledged.
pub(crate) const SHORT_REACH: u64 = 1 << 13;
/// Ticks and sequence numbers stay far below where arithmetic on them could overflow.
const MAX_COUNTER: u64 = 1 << 62;

const SEQ_BITS: u32 = 15;
const TICK_BITS: u32 = 16;
const TIME_BITS: u32 = 24;

/// The number with these low bits that is nearest to `near`.
fn expand(low: u64, bits: u32, near: u64) -> u64 {
    let difference = ((low.wrapping_sub(near) << (64 - bits)) as i64) >> (64 - bits);
    near.saturating_add_signed(difference)
}

pub(crate) fn read_counter(reader: &mut BitReader<'_>) -> Decoded<u64> {
    Some(reader.number()?)
        .filter(|n| *n < MAX_COUNTER)
        .ok_or(Fault::Invalid("a counter is too large"))
}

/// When records were made.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    pub(crate) tick: Tick,
    /// Game time, sent only if the protocol has an interpolated type.
    pub(crate) time: Option<Duration>,
}

impl Moment {
    fn write_time(self, out: &mut BitWriter) {
        if let Some(time) = self.time {
            out.put(((time.as_micros() as u64 + 500) / 1000) & low_mask(TIME_BITS), TIME_BITS);
        }
    }

    fn read_time(reader: &mut BitReader<'_>, near: Self) -> Decoded<Option<Duration>> {
        let Some(near) = near.time else { return Ok(None) };
        let millis = expand(reader.take(TIME_BITS)?, TIME_BITS, near.as_millis() as u64);
        Ok(Some(Duration::from_millis(millis)))
    }

    pub(crate) fn write(self, out: &mut BitWriter) {
        out.number(self.tick.0);
        self.write_time(out);
    }

    pub(crate) fn read(reader: &mut BitReader<'_>, near: Self) -> Decoded<Self> {
        Ok(Self { tick: Tick(read_counter(reader)?), time: Self::read_time(reader, near)? })
    }
}

#[inline]
pub(crate) fn write_header(out: &mut BitWriter, seq: u64, moment: Moment, short: bool) {
    if short {
        let tick = moment.tick.0 & low_mask(TICK_BITS);
        out.put((seq & low_mask(SEQ_BITS) | tick << SEQ_BITS) << 1, 1 + SEQ_BITS + TICK_BITS);
        moment.write_time(out);
    } else {
        out.put(Kind::State.code().into(), 8);
        out.number(seq);
        moment.write(out);
    }
}

/// The packet's sequence number and moment, given the newest of each so far.
pub(crate) fn read_header(
    reader: &mut BitReader<'_>,
    seq: u64,
    near: Moment,
) -> Decoded<(u64, Moment)> {
    if reader.flag()? {
        reader.skip(7)?;
        return Ok((read_counter(reader)?, Moment::read(reader, near)?));
    }
    let seq = expand(reader.take(SEQ_BITS)?, SEQ_BITS, seq);
    let tick = Tick(expand(reader.take(TICK_BITS)?, TICK_BITS, near.tick.0));
    Ok((seq, Moment { tick, time: Moment::read_time(reader, near)? }))
}

const fn gamma(gap: u32) -> (u64, u32) {
    let size = (gap | 1).ilog2();
    ((((gap ^ 1 << size) as u64) << 1 | 1) << size, 2 * size + 1)
}

/// The codes of short gaps, with their lengths.
const SHORT_GAPS: [(u16, u16); 256] = {
    let (mut codes, mut gap) = ([(0, 0); 256], 1);
    while gap < 256 {
        let (code, bits) = gamma(gap as u32);
        codes[gap] = (code as u16, bits as u16);
        gap += 1;
    }
    codes
};

/// The code of a gap of one or more, and its length in bits.
#[inline]
pub(crate) fn gap_code(gap: u32) -> (u64, u32) {
    SHORT_GAPS
        .get(gap as usize)
        .map_or_else(|| gamma(gap), |&(code, bits)| (code.into(), bits.into()))
}

/// The bits of a shape's index when the packet holds `shapes`. The index `shapes` means a new one.
#[inline]
pub(crate) const fn index_bits(shapes: u32) -> u32 {
    32 - shapes.leading_zeros()
}

/// A reader's place among a packet's records.
#[derive(Debug, Default)]
pub(crate) struct RecordCursor {
    /// One past the last slot.
    end: u32,
    shapes: Vec<Shape>,
}

impl RecordCursor {
    pub(crate) fn restart(&mut self) {
        self.end = 0;
        self.shapes.clear();
    }

    /// The next record's slot, with `reader` ready to read the record.
    #[inline]
    pub(crate) fn next(&mut self, reader: &mut BitReader<'_>) -> Decoded<Option<Slot>> {
        const BAD_SLOT: Fault = Fault::Invalid("a slot is out of range");
        let size = reader.peek().trailing_zeros();
        if size > MAX_SLOTS.ilog2() {
            return if reader.remaining() < 8 { Ok(None) } else { Err(BAD_SLOT) };
        }
        self.end += (reader.take(2 * size + 1)? >> (size + 1)) as u32 | 1 << size;
        if self.end > MAX_SLOTS {
            return Err(BAD_SLOT);
        }
        let index = reader.take(index_bits(self.shapes.len() as u32))? as usize;
        let shape = match self.shapes.get(index) {
            Some(shape) => *shape,
            None => {
                let shape = Shape::read(reader)?;
                if self.shapes.len() < MAX_SHAPES as usize {
                    self.shapes.push(shape);
                }
                shape
            }
        };
        reader.set_shape(shape);
        Ok(Some(Slot(self.end - 1)))
    }
}
