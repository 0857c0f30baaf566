//! Writing a bit stream.
//!
//! Each write stores a whole 64-bit word, which is faster than storing the bytes that it needs. So
//! the buffer is kept longer than the stream, and what lies past the stream's last byte is junk.

use super::shape::Shape;
use super::{BitReader, COUNT_WIDTHS, MAX_BITS, low_mask};

/// Free bytes that a write needs: eight for its word, and eight that remain after it.
const SLACK: usize = 16;
/// The most bytes that growing adds beyond those that are needed.
const MAX_ZEROED_AHEAD: usize = 4096;
/// From this many bits, copying bytes is faster than shifting words.
const MIN_COPY_BITS: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct BitWriter {
    /// Always at least eight bytes longer than what is written, once anything is.
    buffer: Vec<u8>,
    whole_bytes: usize,
    /// The bits past the last whole byte, and how many they are. They are in `buffer` too.
    partial: u64,
    partial_bits: u32,
    /// The control bits of the shape that is being written, and how many they are.
    shape: u32,
    shape_bits: u32,
    /// Whether control bits go to the shape, rather than with the data.
    is_shape_open: bool,
    /// While profiling, the leaf and the bit at which each field of a record starts.
    pub(crate) marks: Option<Vec<(usize, usize)>>,
}

impl BitWriter {
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.whole_bytes = 0;
        self.partial = 0;
        self.partial_bits = 0;
        self.is_shape_open = false;
    }

    /// Gives back memory beyond `keep` bytes. The writer must be clear.
    pub(crate) fn shrink_to(&mut self, keep: usize) {
        self.buffer.truncate(keep);
        self.buffer.shrink_to_fit();
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.buffer.capacity()
    }

    /// The length in bits.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.whole_bytes * 8 + self.partial_bits as usize
    }

    /// The stream, padded with zeros to a whole byte.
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
        if self.buffer.len() < self.whole_bytes + SLACK {
            self.grow(0);
        }
        let word = self.partial | value << self.partial_bits;
        self.buffer[self.whole_bytes..self.whole_bytes + 8].copy_from_slice(&word.to_le_bytes());
        let filled = self.partial_bits + bits;
        self.whole_bytes += filled as usize / 8;
        self.partial_bits = filled % 8;
        self.partial = word >> (filled - self.partial_bits);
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
        if let Some(marks) = &mut self.marks {
            marks.push((leaf, at));
        }
    }

    /// Makes room for `more` bytes and a write after them.
    #[cold]
    fn grow(&mut self, more: usize) {
        let needed = self.whole_bytes + more + SLACK;
        // The capacity still doubles, but memory that is never zeroed costs no page fault.
        let len = needed.next_power_of_two().min(needed + MAX_ZEROED_AHEAD);
        self.buffer.resize(len.max(64), 0);
    }

    #[inline]
    pub(crate) fn flag(&mut self, flag: bool) {
        self.put(flag.into(), 1);
    }

    /// Appends up to 64 bits.
    #[inline]
    pub(crate) fn wide(&mut self, value: u64, bits: u32) {
        if bits <= MAX_BITS {
            self.put(value, bits);
        } else {
            self.put(value & low_mask(32), 32);
            self.put(value >> 32, bits - 32);
        }
    }

    /// Appends a length or an index, below 2^40.
    #[inline]
    pub(crate) fn count(&mut self, count: u64) {
        // The index of the first width that fits is the number of widths that are too narrow.
        let class = COUNT_WIDTHS[..3].iter().filter(|width| count >> **width != 0).count();
        self.put(class as u64 | count << 2, 2 + COUNT_WIDTHS[class]);
    }

    /// Appends a number of `width` bytes as its length in bytes, then those bytes.
    #[inline]
    pub(crate) fn sized(&mut self, value: u64, width: u32) {
        // Even zero takes one byte, so only the bytes after the first are counted.
        let extra_bytes = (value | 1).ilog2() / 8;
        self.put(extra_bytes.into(), width.ilog2());
        self.wide(value, (extra_bytes + 1) * 8);
    }

    /// Appends a `u64` in as few bytes as it needs.
    #[inline]
    pub(crate) fn number(&mut self, value: u64) {
        self.sized(value, 8);
    }

    /// Appends the first `bits` of `source`.
    pub(crate) fn append(&mut self, source: &[u8], bits: usize) {
        let mut reader = BitReader::new(source);
        if self.partial_bits == 0 && bits >= MIN_COPY_BITS {
            let bytes = bits / 8;
            if self.buffer.len() < self.whole_bytes + bytes + SLACK {
                self.grow(bytes);
            }
            self.buffer[self.whole_bytes..][..bytes].copy_from_slice(&source[..bytes]);
            self.whole_bytes += bytes;
            reader.position = bytes * 8;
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
        self.put(0, (8 - self.partial_bits) % 8);
    }

    /// Starts a record's shape.
    #[inline]
    pub(crate) fn begin_shape(&mut self) {
        self.shape = 0;
        self.shape_bits = 0;
        self.is_shape_open = true;
    }

    /// Appends control bits to the open shape while they fit, and to the data from then on.
    #[inline]
    pub(crate) fn control(&mut self, value: u64, bits: u32) {
        if self.is_shape_open && self.shape_bits + bits <= Shape::MAX_LEN {
            self.shape |= (value as u32) << self.shape_bits;
            self.shape_bits += bits;
        } else {
            // The reader uses up the shape first, so no later value may go there.
            self.is_shape_open = false;
            self.put(value, bits);
        }
    }

    /// Appends this many control bits that are zero, as if one at a time.
    #[inline]
    pub(crate) fn control_zeros(&mut self, mut count: u32) {
        if self.is_shape_open {
            let fitting = count.min(Shape::MAX_LEN - self.shape_bits);
            self.shape_bits += fitting;
            count -= fitting;
            self.is_shape_open = count == 0;
        }
        while count > 0 {
            let bits = count.min(MAX_BITS);
            self.put(0, bits);
            count -= bits;
        }
    }

    /// Returns the shape, which the caller has to send ahead of the data.
    #[inline]
    pub(crate) fn end_shape(&mut self) -> Shape {
        self.is_shape_open = false;
        Shape::new(self.shape, self.shape_bits)
    }
}
