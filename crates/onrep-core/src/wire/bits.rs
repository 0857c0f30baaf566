//! Bit streams, least significant bit first.
//!
//! A record's first control bits (its kind, masks and widths) are its *shape*, kept apart from its
//! data so that records in a packet can share one.

use super::{Decoded, Fault};

/// The most bits that one call can move.
pub(crate) const MAX_BITS: u32 = 56;
/// Control bits past this many go with the data.
const MAX_SHAPE: u32 = 31;
/// The widths that a count can take, after two bits that choose one.
const COUNT_WIDTHS: [u32; 4] = [2, 7, 16, 40];

const TRUNCATED: Fault = Fault::Invalid("a message ends early");

#[inline]
pub(crate) const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// Up to 31 control bits, under a leading one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape(u32);

impl Default for Shape {
    fn default() -> Self {
        Self(1)
    }
}

impl Shape {
    #[inline]
    fn len(self) -> u32 {
        self.0.ilog2()
    }

    /// The shape spelled out, and how many bits that takes.
    #[inline]
    pub(crate) fn literal(self) -> (u64, u32) {
        let len = self.len();
        (u64::from(len) | u64::from(self.0 ^ 1 << len) << 5, len + 5)
    }

    #[inline]
    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let len = reader.take(5)? as u32;
        Ok(Self(reader.take(len)? as u32 | 1 << len))
    }
}

#[derive(Debug, Default)]
pub(crate) struct BitWriter {
    /// Always at least eight bytes longer than what is written, once anything is.
    buffer: Vec<u8>,
    whole_bytes: usize,
    partial: u64,
    partial_bits: u32,
    shape: u32,
    shape_bits: u32,
    shaping: bool,
    /// While profiling, the leaf and the bit at which each field of a record starts.
    pub(crate) marks: Option<Vec<(usize, usize)>>,
}

impl BitWriter {
    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.whole_bytes, self.partial, self.partial_bits, self.shaping) = (0, 0, 0, false);
    }

    /// Gives back memory beyond `keep` bytes. The writer must be clear.
    pub(crate) fn shrink_to(&mut self, keep: usize) {
        self.buffer.truncate(keep);
        self.buffer.shrink_to_fit();
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.buffer.len()
    }

    /// The length in bits.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.whole_bytes * 8 + self.partial_bits as usize
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len().div_ceil(8)]
    }

    /// The bytes, and at least eight more of no meaning.
    #[inline]
    pub(crate) fn padded(&self) -> &[u8] {
        &self.buffer
    }

    /// Appends a `value` that fits in `bits`, at most [`MAX_BITS`].
    #[inline]
    pub(crate) fn put(&mut self, value: u64, bits: u32) {
        debug_assert!(bits <= MAX_BITS && value >> bits == 0);
        if self.buffer.len() < self.whole_bytes + 16 {
            self.grow(0);
        }
        let word = self.partial | value << self.partial_bits;
        self.buffer[self.whole_bytes..self.whole_bytes + 8].copy_from_slice(&word.to_le_bytes());
        let filled = self.partial_bits + bits;
        self.whole_bytes += filled as usize / 8;
        (self.partial, self.partial_bits) = (word >> (filled & !7), filled & 7);
    }

    /// Tells the profiler that the next bits belong to the field that starts with this leaf.
    #[inline]
    pub(crate) fn mark(&mut self, leaf: usize) {
        if self.marks.is_some() {
            self.push_mark(leaf);
        }
    }

    #[cold]
    fn push_mark(&mut self, leaf: usize) {
        let at = self.len();
        self.marks.iter_mut().for_each(|marks| marks.push((leaf, at)));
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        self.buffer.resize((self.whole_bytes + more + 16).next_power_of_two().max(64), 0);
    }

    #[inline]
    pub(crate) fn flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// Appends up to 64 bits.
    #[inline]
    pub(crate) fn wide(&mut self, value: u64, bits: u32) {
        if bits <= MAX_BITS {
            return self.put(value, bits);
        }
        self.put(value & low_mask(32), 32);
        self.put(value >> 32, bits - 32);
    }

    /// Appends a length or an index, below 2^40.
    #[inline]
    pub(crate) fn count(&mut self, count: u64) {
        let class = COUNT_WIDTHS[..3].iter().filter(|width| count >> **width != 0).count();
        self.put(class as u64 | count << 2, 2 + COUNT_WIDTHS[class]);
    }

    /// Appends a number of `width` bytes as its length in bytes, then those bytes.
    #[inline]
    pub(crate) fn sized(&mut self, value: u64, width: u32) {
        let extra = (value | 1).ilog2() / 8;
        self.put(extra.into(), width.ilog2());
        self.wide(value, (extra + 1) * 8);
    }

    #[inline]
    pub(crate) fn number(&mut self, value: u64) {
        self.sized(value, 8);
    }

    /// Appends the first `bits` of `source`.
    pub(crate) fn append(&mut self, source: &[u8], bits: usize) {
        let mut reader = BitReader::new(source);
        if self.partial_bits == 0 && bits >= 256 {
            if self.buffer.len() < self.whole_bytes + bits / 8 + 16 {
                self.grow(bits / 8);
            }
            self.buffer[self.whole_bytes..][..bits / 8].copy_from_slice(&source[..bits / 8]);
            self.whole_bytes += bits / 8;
            reader.position = bits & !7;
        }
        while reader.position < bits {
            let step = (bits - reader.position).min(MAX_BITS as usize);
            self.put(reader.peek() & low_mask(step as u32), step as u32);
            reader.position += step;
        }
    }

    /// Appends a length, then the bytes.
    pub(crate) fn blob(&mut self, bytes: &[u8]) {
        self.count(bytes.len() as u64);
        self.append(bytes, bytes.len() * 8);
    }

    /// Pads with zeros to a whole byte.
    #[inline]
    pub(crate) fn align(&mut self) {
        self.put(0, (8 - self.partial_bits) & 7);
    }

    #[inline]
    pub(crate) fn begin_shape(&mut self) {
        (self.shape, self.shape_bits, self.shaping) = (0, 0, true);
    }

    /// Appends control bits to the open shape while they fit, and to the data from then on.
    #[inline]
    pub(crate) fn control(&mut self, value: u64, bits: u32) {
        self.shaping &= self.shape_bits + bits <= MAX_SHAPE;
        if !self.shaping {
            return self.put(value, bits);
        }
        self.shape |= (value as u32) << self.shape_bits;
        self.shape_bits += bits;
    }

    #[inline]
    pub(crate) fn end_shape(&mut self) -> Shape {
        self.shaping = false;
        Shape(self.shape | 1 << self.shape_bits)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    /// In bits; never past the end.
    pub(crate) position: usize,
    shape: Shape,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, shape: Shape::default() }
    }

    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// At least the next [`MAX_BITS`], with zeros past the end.
    #[inline]
    pub(crate) fn peek(&self) -> u64 {
        let rest = &self.bytes[self.position / 8..];
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        word >> (self.position % 8)
    }

    #[inline]
    pub(crate) fn skip(&mut self, bits: usize) -> Decoded<()> {
        if bits > self.remaining() {
            return Err(TRUNCATED);
        }
        self.position += bits;
        Ok(())
    }

    #[inline]
    pub(crate) fn take(&mut self, bits: u32) -> Decoded<u64> {
        let value = self.peek() & ((1 << bits) - 1);
        self.skip(bits as usize).map(|()| value)
    }

    #[inline]
    pub(crate) fn flag(&mut self) -> Decoded<bool> {
        Ok(self.take(1)? == 1)
    }

    #[inline]
    pub(crate) fn wide(&mut self, bits: u32) -> Decoded<u64> {
        if bits <= MAX_BITS {
            return self.take(bits);
        }
        Ok(self.take(32)? | self.take(bits - 32)? << 32)
    }

    #[inline]
    pub(crate) fn count(&mut self) -> Decoded<usize> {
        let width = COUNT_WIDTHS[self.take(2)? as usize];
        usize::try_from(self.take(width)?).map_err(|_| Fault::Invalid("a count is too large"))
    }

    #[inline]
    pub(crate) fn sized(&mut self, width: u32) -> Decoded<u64> {
        let extra = self.take(width.ilog2())? as u32;
        self.wide((extra + 1) * 8)
    }

    #[inline]
    pub(crate) fn number(&mut self) -> Decoded<u64> {
        self.sized(8)
    }

    pub(crate) fn fill(&mut self, out: &mut [u8]) -> Decoded<()> {
        for chunk in out.chunks_mut(7) {
            let word = self.take(chunk.len() as u32 * 8)?;
            chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }

    pub(crate) fn blob(&mut self) -> Decoded<Vec<u8>> {
        let len = self.count()?;
        if len > self.remaining() / 8 {
            return Err(TRUNCATED);
        }
        let mut bytes = vec![0; len];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub(crate) fn text(&mut self) -> Decoded<String> {
        String::from_utf8(self.blob()?).map_err(|_| Fault::Invalid("text is not UTF-8"))
    }

    /// What follows the next byte boundary.
    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position.div_ceil(8)..]
    }

    #[inline]
    pub(crate) fn set_shape(&mut self, shape: Shape) {
        self.shape = shape;
    }

    #[inline]
    pub(crate) fn control(&mut self, bits: u32) -> Decoded<u64> {
        if self.shape.0 == 1 {
            return self.take(bits);
        }
        let value = u64::from(self.shape.0) & ((1 << bits) - 1);
        match u64::from(self.shape.0) >> bits {
            0 => return Err(Fault::Invalid("a record's shape ends early")),
            rest => self.shape.0 = rest as u32,
        }
        Ok(value)
    }
}
