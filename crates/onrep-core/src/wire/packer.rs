//! The bit writer of the hottest loop: one datagram, with no check of capacity on the way.
//!
//! It writes what [`BitWriter`](super::bits::BitWriter) would. Its user keeps within a datagram;
//! one that did not would wrap around, not write out of bounds.

use super::bits::{BitReader, MAX_BITS, low_mask};

/// A power of two above the size of a datagram. Taking offsets modulo this proves to the compiler
/// that they are in bounds.
const WRAP: usize = 2048;

/// Memory for one datagram, with room for the last write to store a whole word.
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
    /// The length so far.
    bits: usize,
    /// The bits past the last whole byte.
    partial: u64,
}

impl<'a> Packer<'a> {
    /// The length in bits.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.bits
    }

    /// Appends a `value` that fits in `bits`, at most [`MAX_BITS`].
    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64, bits: u32) {
        debug_assert!(bits <= MAX_BITS && value >> bits == 0);
        let at = self.bits / 8 % WRAP;
        let partial_bits = self.bits as u32 % 8;
        let word = self.partial | value << partial_bits;
        self.buffer[at..at + 8].copy_from_slice(&word.to_le_bytes());
        // The mask rounds down to whole bytes, and shows the compiler that the shift is below 64.
        let completed_bits = (partial_bits + bits) & 0b11_1000;
        self.partial = word >> completed_bits;
        self.bits += bits as usize;
    }

    /// A copy to write with, which can stay in registers. Hand its [`place`](Self::place) back to
    /// [`move_to`](Self::move_to).
    #[inline(always)]
    pub(crate) fn resume(&mut self) -> Packer<'_> {
        Packer { buffer: self.buffer, bits: self.bits, partial: self.partial }
    }

    /// The length in bits, and the bits past the last whole byte.
    #[inline(always)]
    pub(crate) fn place(self) -> (usize, u64) {
        (self.bits, self.partial)
    }

    /// Takes over what a copy from [`resume`](Self::resume) has written.
    #[inline(always)]
    pub(crate) fn move_to(&mut self, place: (usize, u64)) {
        let (bits, partial) = place;
        self.bits = bits;
        self.partial = partial;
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

#[cfg(test)]
mod tests {
    use super::{MAX_BITS, PacketBuffer, low_mask};
    use crate::wire::bits::BitWriter;

    #[test]
    fn it_writes_what_the_plain_writer_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut buffer = PacketBuffer::default();
        let mut packer = buffer.begin();
        let mut plain = BitWriter::default();
        for _ in 0..150 {
            let bits = rng.u32(..=MAX_BITS);
            let value = rng.u64(..) & low_mask(bits);
            packer.put(value, bits);
            plain.put(value, bits);
        }
        assert_eq!(packer.finish(), plain.bytes());
    }
}
