//! The control bits that records can share. The parent module has an example.

use super::BitReader;
use crate::wire::{Decoded, Fault};

/// The bits in which a shape's length is sent.
const LEN_BITS: u32 = 5;

/// Up to 31 control bits, the first lowest. A one bit above the last marks where they end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape(u32);

impl Default for Shape {
    #[inline]
    fn default() -> Self {
        Self::new(0, 0)
    }
}

impl Shape {
    /// Control bits past this many go with the data.
    pub(super) const MAX_LEN: u32 = 31;

    #[inline]
    pub(super) fn new(bits: u32, len: u32) -> Self {
        debug_assert!(len <= Self::MAX_LEN && bits >> len == 0);
        Self(bits | 1 << len)
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// Removes and returns the first `count` bits.
    #[inline]
    pub(super) fn take(&mut self, count: u32) -> Decoded<u64> {
        let marked = u64::from(self.0);
        let rest = marked >> count;
        // The end marker was among the bits taken. A writer never splits a value like that.
        if rest == 0 {
            return Err(Fault::Invalid("a record's shape ends early"));
        }
        self.0 = rest as u32;
        Ok(marked & ((1 << count) - 1))
    }

    /// The shape as it is sent, its length and then its bits, and how many bits that takes.
    #[inline]
    pub(crate) fn literal(self) -> (u64, u32) {
        let len = self.0.ilog2();
        let bits = self.0 ^ (1 << len);
        let code = u64::from(len) | u64::from(bits) << LEN_BITS;
        (code, LEN_BITS + len)
    }

    /// Reads a [`literal`](Self::literal).
    #[inline]
    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let len = reader.take(LEN_BITS)? as u32;
        let bits = reader.take(len)? as u32;
        Ok(Self::new(bits, len))
    }
}
