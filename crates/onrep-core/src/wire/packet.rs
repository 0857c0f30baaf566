//! State packets: a header, then records in rising order of slot.
//!
//! ```text
//! short header   0, seq:15, tick:16, [time:24]
//! long header    kind:8, seq:number, tick:number, [time:24]
//! each record    gap to its slot (Elias gamma), index of its shape, [a new shape], data
//! ```
//!
//! The short header has only the low bits of each counter, and the client takes the nearest number
//! that has them. If its newest tick is 65,530 and the 16 bits say 2, the tick is 65,538. The long
//! header is for a client that has been silent so long that it might guess wrong.

mod records;

use std::time::Duration;

pub(crate) use self::records::{MAX_SHAPES, MAX_SLOTS, RecordCursor, gap_code, index_bits};
use super::bits::{BitReader, BitWriter, low_mask, sign_extend};
use super::messages::Kind;
use super::{Decoded, Fault};
use crate::ids::Tick;

/// The short header serves while both counters are this near to what the client has acknowledged.
pub(crate) const SHORT_REACH: u64 = 1 << 13;
/// Ticks and sequence numbers stay far below where arithmetic on them could overflow.
const MAX_COUNTER: u64 = 1 << 62;

const SEQ_BITS: u32 = 15;
const TICK_BITS: u32 = 16;
const TIME_BITS: u32 = 24;

/// The number with these low bits that is nearest to `near`.
pub(super) fn expand(low: u64, bits: u32, near: u64) -> u64 {
    let difference = sign_extend(low.wrapping_sub(near), bits);
    near.saturating_add_signed(difference)
}

pub(super) fn nearest_millis(time: Duration) -> u64 {
    ((time.as_micros() + 500) / 1000) as u64
}

/// Reads a tick, sequence number, time or offset.
pub(crate) fn read_counter(reader: &mut BitReader<'_>) -> Decoded<u64> {
    let counter = reader.number()?;
    if counter >= MAX_COUNTER {
        return Err(Fault::Invalid("a counter is too large"));
    }
    Ok(counter)
}

/// When records were made.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    pub(crate) tick: Tick,
    /// The steady time, sent only if [`Schema::is_timed`](crate::schema::Schema::is_timed).
    pub(crate) time: Option<Duration>,
}

impl Moment {
    fn write_time(self, out: &mut BitWriter) {
        if let Some(time) = self.time {
            out.put(nearest_millis(time) & low_mask(TIME_BITS), TIME_BITS);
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

    /// `near` is the receiver's estimate. It has a time exactly when the sender sends one.
    pub(crate) fn read(reader: &mut BitReader<'_>, near: Self) -> Decoded<Self> {
        let tick = Tick(read_counter(reader)?);
        let time = Self::read_time(reader, near)?;
        Ok(Self { tick, time })
    }
}

/// Writes the short header or the long one. See [`SHORT_REACH`].
#[inline]
pub(crate) fn write_header(out: &mut BitWriter, seq: u64, moment: Moment, short: bool) {
    if short {
        let low_seq = seq & low_mask(SEQ_BITS);
        let low_tick = moment.tick.0 & low_mask(TICK_BITS);
        let counters = low_seq | low_tick << SEQ_BITS;
        // The first bit stays 0. Every other message starts with an odd byte.
        out.put(counters << 1, 1 + SEQ_BITS + TICK_BITS);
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
    near_seq: u64,
    near: Moment,
) -> Decoded<(u64, Moment)> {
    let is_long = reader.flag()?;
    if is_long {
        // The rest of the byte that gives the kind.
        reader.skip(7)?;
        let seq = read_counter(reader)?;
        let moment = Moment::read(reader, near)?;
        return Ok((seq, moment));
    }
    let seq = expand(reader.take(SEQ_BITS)?, SEQ_BITS, near_seq);
    let tick = Tick(expand(reader.take(TICK_BITS)?, TICK_BITS, near.tick.0));
    let time = Moment::read_time(reader, near)?;
    Ok((seq, Moment { tick, time }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moment(tick: u64, millis: u64) -> Moment {
        Moment { tick: Tick(tick), time: Some(Duration::from_millis(millis)) }
    }

    #[test]
    fn low_bits_expand_to_the_nearest_number_in_either_direction() {
        assert_eq!(expand(2, TICK_BITS, 65_530), 65_538);
        assert_eq!(expand(65_530, TICK_BITS, 65_538), 65_530);
    }

    #[test]
    fn both_headers_read_back_when_the_low_bits_have_wrapped() {
        let sent = moment(65_538, (1 << TIME_BITS) + 5);
        let near = moment(65_530, (1 << TIME_BITS) - 200);
        for short in [true, false] {
            let mut out = BitWriter::default();
            write_header(&mut out, 32_770, sent, short);
            assert_eq!(out.bytes()[0] % 2 == 0, short);

            let (seq, read) = read_header(&mut BitReader::new(out.bytes()), 32_760, near).unwrap();
            assert_eq!(seq, 32_770);
            assert_eq!(read.tick, sent.tick);
            assert_eq!(read.time, sent.time);
        }
    }

    #[test]
    fn a_counter_that_could_overflow_is_a_fault() {
        let mut out = BitWriter::default();
        out.number(MAX_COUNTER);
        assert!(read_counter(&mut BitReader::new(out.bytes())).is_err());
    }
}
