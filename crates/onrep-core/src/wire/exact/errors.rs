//! Coding how far each component is from its forecast.
//!
//! An error's *size* is the number of bits in its absolute value. Its highest bit is then known, so
//! the error takes just that many bits, with its sign. The rest is saying the sizes cheaply. Those of
//! one vector are related, so a vector starts with its largest, its *top*, which bounds the others.
//!
//! ```text
//! errors     5, -20, 0          sizes 3, 5, 0
//! top        5                  as its distance from the last vector's top
//! leader     1                  one of 3: the first component of that size
//! 5          size 3, at most 4  one of 5, then the sign and the low 2 bits
//! -20                           the sign and the low 4 bits
//! 0          size 0, at most 5  one of 6
//! ```

use crate::schema::{MAX_COMPONENTS, Vector, Vectors};
use crate::wire::bits::{BitReader, BitWriter, low_mask, set_bits};
use crate::wire::number::{unzigzag, zigzag};
use crate::wire::{Decoded, Fault};

/// The tops that are expected where no vector before says more: of a good forecast, and of a rough one.
const GOOD_TOP: u32 = 2;
const ROUGH_TOP: u32 = 6;
const PACE_BITS: u32 = 8;
const BAD_SIZE: Fault = Fault::Invalid("a number's size is out of range");

/// All that an exact record says of an actor's vectors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Errors {
    /// A bit for each component that the record holds. A rotation has all of its bits or none.
    pub(crate) mask: u32,
    /// How long a tick is taken to be when forecasting from rates. Zero if rates are not used.
    pub(crate) pace: u8,
    /// By component. Which part of a rotation is largest has the XOR with the base's instead.
    pub(crate) values: [i64; MAX_COMPONENTS],
}

/// The positions of the set bits, lowest first.
#[inline]
pub(super) fn positions(mask: u32) -> impl Iterator<Item = usize> {
    set_bits(mask.into())
}

#[inline]
fn size(error: i64) -> u32 {
    u64::BITS - error.unsigned_abs().leading_zeros()
}

impl Errors {
    /// About the bits that they take, for choosing between forecasts.
    #[inline]
    pub(crate) fn cost(&self) -> u32 {
        let sizes: u32 = positions(self.mask).map(|at| size(self.values[at])).sum();
        // A smaller error also takes less to say its size.
        sizes + sizes / 4 + if self.pace == 0 { 0 } else { PACE_BITS }
    }

    pub(crate) fn write(&self, out: &mut BitWriter, vectors: &Vectors) {
        write_mask(out, vectors, self.mask);
        if vectors.has_rates() {
            out.flag(self.pace != 0);
            if self.pace != 0 {
                out.put(self.pace.into(), PACE_BITS);
            }
        }
        let mut last_top = first_top(vectors);
        for vector in &vectors.list {
            let mut mask = self.mask & vector.mask();
            let Some(first) = positions(mask).next() else { continue };
            out.mark(vectors.components[first].leaf);
            if vector.rotation.is_some() {
                write_choice(out, self.values[first] as u32);
                mask &= !(1 << first);
            }
            self.expect_top(vector, &mut last_top);
            self.write_vector(out, vectors, mask, &mut last_top);
        }
    }

    pub(crate) fn read(reader: &mut BitReader<'_>, vectors: &Vectors) -> Decoded<Self> {
        let mask = read_mask(reader, vectors)?;
        let mut errors = Self { mask, pace: 0, values: [0; MAX_COMPONENTS] };
        if vectors.has_rates() && reader.flag()? {
            errors.pace = reader.take(PACE_BITS)? as u8;
        }
        let mut last_top = first_top(vectors);
        for vector in &vectors.list {
            let mut mask = errors.mask & vector.mask();
            let Some(first) = positions(mask).next() else { continue };
            if vector.rotation.is_some() {
                errors.values[first] = read_choice(reader)?.into();
                mask &= !(1 << first);
            }
            errors.expect_top(vector, &mut last_top);
            errors.read_vector(reader, mask, &mut last_top)?;
        }
        Ok(errors)
    }

    /// A position that follows from its velocity is forecast well, however rough that was.
    #[inline]
    fn expect_top(&self, vector: &Vector, last_top: &mut u32) {
        if self.pace != 0 && vector.rate.is_some() && vector.rotation.is_none() {
            *last_top = GOOD_TOP;
        }
    }

    /// Writes the errors in `mask`, which are those of one vector.
    #[inline]
    fn write_vector(&self, out: &mut BitWriter, vectors: &Vectors, mask: u32, last_top: &mut u32) {
        let mut top = 0;
        let mut leader = 0;
        let mut count = 0;
        for at in positions(mask) {
            if size(self.values[at]) > top {
                top = size(self.values[at]);
                leader = count;
            }
            count += 1;
        }
        write_top(out, top, *last_top);
        if top == 0 {
            // A vector at rest says nothing of the sizes in the next.
            return;
        }
        *last_top = top;
        write_one_of(out, leader, count);
        for (index, at) in (0..).zip(positions(mask)) {
            let error = self.values[at];
            let size = size(error);
            out.mark(vectors.components[at].leaf);
            if index != leader {
                let limit = top - u32::from(index < leader);
                write_one_of(out, rank(size, limit), limit + 1);
            }
            // Shifting pushes out the highest bit, which the size implies.
            let bits = error.unsigned_abs() << 1 | u64::from(error < 0);
            out.wide(bits & low_mask(size), size);
        }
    }

    #[inline]
    fn read_vector(
        &mut self,
        reader: &mut BitReader<'_>,
        mask: u32,
        last_top: &mut u32,
    ) -> Decoded<()> {
        let top = read_top(reader, *last_top)?;
        if top == 0 {
            return Ok(());
        }
        *last_top = top;
        let leader = read_one_of(reader, mask.count_ones())?;
        for (index, at) in (0..).zip(positions(mask)) {
            let limit = top - u32::from(index < leader);
            let size =
                if index == leader { top } else { rank(read_one_of(reader, limit + 1)?, limit) };
            if size > 0 {
                let bits = reader.wide(size)?;
                let absolute = (1 << (size - 1) | bits >> 1) as i64;
                self.values[at] = if bits & 1 == 1 { absolute.wrapping_neg() } else { absolute };
            }
        }
        Ok(())
    }
}

/// What a record's first top is told from. A type with one vector has records so short that the
/// bits matter most when its forecast is good.
fn first_top(vectors: &Vectors) -> u32 {
    if vectors.list.len() == 1 { GOOD_TOP } else { ROUGH_TOP }
}

/// Orders the sizes up to `limit` by how likely they are: 0, then from `limit` down. It is its own
/// inverse.
#[inline]
fn rank(size: u32, limit: u32) -> u32 {
    if size == 0 { 0 } else { limit + 1 - size }
}

/// How many bits of the mask a vector takes.
fn mask_bits(vector: &Vector) -> u32 {
    if vector.rotation.is_some() { 1 } else { vector.components.len() as u32 }
}

fn write_mask(out: &mut BitWriter, vectors: &Vectors, mask: u32) {
    let is_all = mask == vectors.mask();
    out.control(is_all.into(), 1);
    if is_all {
        return;
    }
    for vector in &vectors.list {
        let bits = mask_bits(vector);
        out.control(u64::from(mask >> vector.components.start) & low_mask(bits), bits);
    }
}

fn read_mask(reader: &mut BitReader<'_>, vectors: &Vectors) -> Decoded<u32> {
    let is_all = reader.control(1)? == 1;
    if is_all {
        return Ok(vectors.mask());
    }
    let mut mask = 0;
    for vector in &vectors.list {
        let bits = reader.control(mask_bits(vector))? as u32;
        let is_rotation = vector.rotation.is_some() && bits == 1;
        mask |= if is_rotation { vector.mask() } else { bits << vector.components.start };
    }
    Ok(mask)
}

/// Writes a number below four that is usually zero.
#[inline]
fn write_choice(out: &mut BitWriter, value: u32) {
    out.flag(value != 0);
    if value != 0 {
        write_one_of(out, value - 1, 3);
    }
}

#[inline]
fn read_choice(reader: &mut BitReader<'_>) -> Decoded<u32> {
    Ok(if reader.flag()? { read_one_of(reader, 3)? + 1 } else { 0 })
}

/// Writes a top's distance from the last in Exp-Golomb code of order 1: two bits for 0 and +1, four
/// for the next four distances, and so on.
#[inline]
fn write_top(out: &mut BitWriter, top: u32, last: u32) {
    let number = zigzag(i64::from(last) - i64::from(top)) + 2;
    let low_bits = number.ilog2();
    let marked = (number & low_mask(low_bits)) << 1 | 1;
    out.put(marked << (low_bits - 1), 2 * low_bits);
}

#[inline]
fn read_top(reader: &mut BitReader<'_>, last: u32) -> Decoded<u32> {
    let low_bits = reader.peek().trailing_zeros() + 1;
    // No two sizes are further apart than these bits can say.
    if low_bits > 7 {
        return Err(BAD_SIZE);
    }
    let number = 1 << low_bits | reader.take(2 * low_bits)? >> low_bits;
    let top = i64::from(last) - unzigzag(number - 2) as i64;
    if !(0..=64).contains(&top) {
        return Err(BAD_SIZE);
    }
    Ok(top as u32)
}

/// For a truncated binary code of `count` values: the bits of its short codes, and how many values
/// have one. The others take a bit more.
#[inline]
fn short_codes(count: u32) -> (u32, u32) {
    let bits = count.ilog2();
    (bits, (2 << bits) - count)
}

/// Writes a `value` below `count`, the lowest values in the fewest bits.
#[inline]
fn write_one_of(out: &mut BitWriter, value: u32, count: u32) {
    let (bits, short) = short_codes(count);
    // The values past the short ones share the remaining codes in two halves, told by one more bit.
    let is_upper = value >> bits != 0;
    let code = if is_upper { value + short } else { value };
    out.put(code.into(), bits + u32::from(value >= short));
}

#[inline]
fn read_one_of(reader: &mut BitReader<'_>, count: u32) -> Decoded<u32> {
    let (bits, short) = short_codes(count);
    let code = reader.take(bits)? as u32;
    let is_upper = code >= short && reader.flag()?;
    Ok(if is_upper { code - short + (1 << bits) } else { code })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{Cell, Component, Number};
    use crate::wire::bits::sign_extend;

    /// A vector of three, a rotation, and a lone number.
    fn vectors() -> Vectors {
        let component = |leaf| Component { cell: Cell::new(Number::Signed, 8), leaf };
        let vector = |components, rotation| Vector { components, rotation, rate: None };
        Vectors {
            components: (0..8).map(component).collect(),
            list: vec![vector(0..3, None), vector(3..7, Some(10)), vector(7..8, None)],
        }
    }

    #[test]
    fn every_choice_reads_back_in_the_bits_that_its_count_needs() {
        for count in 1..=65 {
            for value in 0..count {
                let mut out = BitWriter::default();
                write_one_of(&mut out, value, count);
                assert!(out.len() as u32 <= count.next_power_of_two().ilog2());
                let mut reader = BitReader::new(out.bytes());
                assert_eq!(read_one_of(&mut reader, count), Ok(value));
                assert_eq!(reader.position, out.len());
            }
        }
    }

    #[test]
    fn errors_of_every_size_read_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mask = rng.u32(..256) & 0b1000_0111 | if rng.bool() { 0b111_1000 } else { 0 };
            let mut errors = Errors { mask, pace: 0, values: [0; MAX_COMPONENTS] };
            for at in positions(mask) {
                errors.values[at] = match rng.u32(..8) {
                    _ if at == 3 => rng.i64(0..4),
                    0 | 1 => 0,
                    2 => i64::MIN,
                    _ => sign_extend(rng.u64(..), rng.u32(1..=64)),
                };
            }
            let mut out = BitWriter::default();
            errors.write(&mut out, &vectors());
            let mut reader = BitReader::new(out.bytes());
            assert_eq!(Errors::read(&mut reader, &vectors()), Ok(errors));
            assert_eq!(reader.position, out.len());
        }
    }

    #[test]
    fn a_top_that_no_number_has_is_a_fault() {
        for top in [65, 120] {
            let mut out = BitWriter::default();
            write_top(&mut out, top, GOOD_TOP);
            assert_eq!(read_top(&mut BitReader::new(out.bytes()), GOOD_TOP), Err(BAD_SIZE));
        }
        assert_eq!(read_top(&mut BitReader::new(&[0; 9]), GOOD_TOP), Err(BAD_SIZE));
    }
}
