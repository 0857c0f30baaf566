//! The bit writer of the hottest loop: one datagram, with no check of capacity on the way.
//!
//! It writes what [`BitWriter`](super::bits::BitWriter) would. Its user keeps within a datagram;
//! one that did not would wrap around, not write out of bounds.

use super::bits::{BitReader, MAX_BITS, low_mask};

const WRAP: usize = 2048;

pub(crate) struct PacketBuffer(Box<[u8; WRAP + 8]>);

impl Default for PacketBuffer {
    fn default() -> Self {
        Self(Box::new([0; WRAP + 8]))
    }
}

impl PacketBuffer {
    #[inline]
    pub(crate) fn begin(&mut self) -> Packer<'_> {
        Packer { buffer: &mut self.0, bits: 0, partial: 0 }
    }
}

pub(crate) struct Packer<'a> {
    buffer: &'a mut [u8; WRAP + 8],
    bits: usize,
    /// The bits past the last whole byte.
    partial: u64,
}

impl<'a> Packer<'a> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.bits
    }

    /// Appends a `value` that fits in `bits`, at most [`MAX_BITS`].
    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64, bits: u32) {
        let (at, used) = (self.bits / 8 % WRAP, self.bits as u32 % 8);
        let word = self.partial | value << used;
        self.buffer[at..at + 8].copy_from_slice(&word.to_le_bytes());
        self.partial = word >> ((used + bits) & MAX_BITS);
        self.bits += bits as usize;
    }

    /// A copy to write with, which can stay in registers. Hand its [`place`](Self::place) back to
    /// [`move_to`](Self::move_to).
    #[inline(always)]
    pub(crate) fn resume(&mut self) -> Packer<'_> {
        Packer { buffer: self.buffer, bits: self.bits, partial: self.partial }
    }

    #[inline(always)]
    pub(crate) fn place(self) -> (usize, u64) {
        (self.bits, self.partial)
    }

    #[inline(always)]
    pub(crate) fn move_to(&mut self, place: (usize, u64)) {
        (self.bits, self.partial) = place;
    }

    /// Appends some bits of `source`.
    #[inline(always)]
    pub(crate) fn append(&mut self, source: &[u8], bits: std::ops::Range<usize>) {
        let mut reader = BitReader::new(source);
        reader.position = bits.start;
        while reader.position < bits.end {
            let step = (bits.end - reader.position).min(MAX_BITS as usize);
            self.put(reader.peek() & low_mask(step as u32), step as u32);
            reader.position += step;
        }
    }

    #[inline]
    pub(crate) fn finish(self) -> &'a [u8] {
        &self.buffer[..self.bits.div_ceil(8)]
    }
}
