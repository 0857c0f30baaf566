//! Reading a bit stream. Each method reads what its namesake in the writer wrote.
//!
//! Reading past the end is a fault, never a panic.

use super::shape::Shape;
use super::{COUNT_WIDTHS, MAX_BITS};
use crate::wire::{Decoded, Fault};

const TRUNCATED: Fault = Fault::Invalid("a message ends early");

#[derive(Clone, Debug)]
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    /// In bits; never past the end.
    pub(crate) position: usize,
    /// The current record's control bits that have not been read.
    shape: Shape,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, shape: Shape::default() }
    }

    /// The bits left.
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

    /// Reads what `put` wrote.
    #[inline]
    pub(crate) fn take(&mut self, bits: u32) -> Decoded<u64> {
        debug_assert!(bits <= MAX_BITS);
        let value = self.peek() & ((1 << bits) - 1);
        self.skip(bits as usize)?;
        Ok(value)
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
        let low = self.take(32)?;
        let high = self.take(bits - 32)?;
        Ok(low | high << 32)
    }

    #[inline]
    pub(crate) fn count(&mut self) -> Decoded<usize> {
        let width = COUNT_WIDTHS[self.take(2)? as usize];
        usize::try_from(self.take(width)?).map_err(|_| Fault::Invalid("a count is too large"))
    }

    #[inline]
    pub(crate) fn sized(&mut self, width: u32) -> Decoded<u64> {
        let extra_bytes = self.take(width.ilog2())? as u32;
        self.wide((extra_bytes + 1) * 8)
    }

    #[inline]
    pub(crate) fn number(&mut self) -> Decoded<u64> {
        self.sized(8)
    }

    /// Reads bytes until `out` is full.
    pub(crate) fn fill(&mut self, out: &mut [u8]) -> Decoded<()> {
        for chunk in out.chunks_mut(MAX_BITS as usize / 8) {
            let word = self.take(chunk.len() as u32 * 8)?;
            chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }

    pub(crate) fn blob(&mut self) -> Decoded<Vec<u8>> {
        let len = self.count()?;
        // The length is the peer's claim, so it is checked before memory is set aside.
        if len > self.remaining() / 8 {
            return Err(TRUNCATED);
        }
        let mut bytes = vec![0; len];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads a blob that has to be UTF-8.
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

    /// Reads control bits from the shape while it has any, and from the data after that.
    #[inline]
    pub(crate) fn control(&mut self, bits: u32) -> Decoded<u64> {
        if self.shape.is_empty() { self.take(bits) } else { self.shape.take(bits) }
    }
}
