//! Bit streams, least significant bit first.
//!
//! `put(0b101, 3)` and then `put(0b110011, 6)` give the bytes `0b10011_101` and `0b0000000_1`.
//!
//! # Shapes
//!
//! A record has *data* bits, which are its values, and *control* bits, which say what the values
//! are: the kind of record, which fields changed, and how many bits each takes. When a hundred
//! actors move, their data differ but their control bits are mostly the same. So a record's first
//! 31 control bits are kept apart as its [`Shape`], and a packet spells out each shape only once.
//!
//! ```text
//! the writer calls                           shape     data
//! begin_shape()
//! control(0, 1)    a delta                   0
//! control(1, 1)    the first field changed   1
//! control(1, 2)    4 low bits follow         1 0
//! put(13, 4)                                           1 0 1 1
//! control(0, 1)    the second did not        0
//! end_shape()
//! ```
//!
//! The reader is given the shape with `set_shape`, and then makes the same calls in the same order.

mod reader;
mod shape;
mod writer;

pub(crate) use reader::BitReader;
pub(crate) use shape::Shape;
pub(crate) use writer::BitWriter;

/// The most bits that one `put` or `take` can move: a word, less a byte that may be partly used.
pub(crate) const MAX_BITS: u32 = 56;
/// The widths that a count can take, after two bits that choose one.
const COUNT_WIDTHS: [u32; 4] = [2, 7, 16, 40];

/// A number with the low `bits` set.
#[inline]
pub(crate) const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
}

/// Reads the low `bits` of `value`, from 1 to 64 of them, as a signed number.
#[inline]
pub(super) fn sign_extend(value: u64, bits: u32) -> i64 {
    let unused = u64::BITS - bits;
    ((value << unused) as i64) >> unused
}

#[cfg(test)]
mod tests {
    use super::{BitReader, BitWriter, Shape, low_mask};

    #[test]
    fn bytes_fill_from_their_lowest_bit() {
        let mut out = BitWriter::default();
        out.put(0b101, 3);
        out.put(0b11_0011, 6);
        assert_eq!(out.bytes(), [0b1001_1101, 1]);
    }

    #[test]
    fn run_of_zeros_is_written_as_its_bits_would_be_one_by_one() {
        let write = |before: u32, zeros: &dyn Fn(&mut BitWriter)| {
            let mut out = BitWriter::default();
            out.begin_shape();
            (0..before).for_each(|_| out.control(1, 1));
            zeros(&mut out);
            out.control(1, 1);
            (out.end_shape(), out.bytes().to_vec())
        };
        for before in 0..40 {
            for count in 0..150 {
                let singly = write(before, &|out| (0..count).for_each(|_| out.control(0, 1)));
                assert_eq!(write(before, &|out| out.control_zeros(count)), singly);
            }
        }
    }

    #[test]
    fn values_read_back_at_every_alignment() {
        let blob: Vec<u8> = (0..100).collect();
        for offset in 0..8 {
            let mut out = BitWriter::default();
            out.put(0, offset);
            out.blob(&blob);
            for bits in 0..=64 {
                out.wide(low_mask(bits), bits);
                out.number(low_mask(bits));
                out.count(low_mask(bits.min(32)));
            }

            let mut reader = BitReader::new(out.bytes());
            assert_eq!(reader.take(offset), Ok(0));
            assert_eq!(reader.blob().as_ref(), Ok(&blob));
            for bits in 0..=64 {
                assert_eq!(reader.wide(bits), Ok(low_mask(bits)));
                assert_eq!(reader.number(), Ok(low_mask(bits)));
                assert_eq!(reader.count(), Ok(low_mask(bits.min(32)) as usize));
            }
            assert_eq!(reader.position, out.len());
        }
    }

    #[test]
    fn reading_past_the_end_is_a_fault() {
        assert!(BitReader::new(&[0xff]).take(9).is_err());
        let mut out = BitWriter::default();
        out.count(u32::MAX.into());
        assert!(BitReader::new(out.bytes()).blob().is_err());
    }

    #[test]
    fn control_bits_go_to_the_shape_and_values_to_the_data() {
        let mut out = BitWriter::default();
        out.begin_shape();
        out.control(0, 1);
        out.control(1, 1);
        out.control(1, 2);
        out.put(13, 4);
        out.control(0, 1);
        let shape = out.end_shape();
        assert_eq!(shape, Shape::new(0b0_0110, 5));
        assert_eq!(out.bytes(), [13]);

        let mut spelled_out = BitWriter::default();
        let (code, bits) = shape.literal();
        spelled_out.put(code, bits);
        assert_eq!(Shape::read(&mut BitReader::new(spelled_out.bytes())), Ok(shape));
    }

    #[test]
    fn once_a_control_value_overflows_the_shape_all_later_ones_go_with_the_data() {
        let mut out = BitWriter::default();
        out.begin_shape();
        out.control(7, 30);
        out.control(2, 2);
        out.control(1, 1);
        let shape = out.end_shape();
        assert_eq!(out.len(), 3);

        let mut reader = BitReader::new(out.bytes());
        reader.set_shape(shape);
        assert_eq!([30, 2, 1].map(|bits| reader.control(bits)), [Ok(7), Ok(2), Ok(1)]);
    }
}
