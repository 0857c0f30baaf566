//! The numbers and masks that a replay's entries are made of.

use std::ops::Range;

use smallvec::SmallVec;

use super::error::{Flaw, Parsed};

const ENDS_EARLY: Flaw = Flaw::Invalid("an entry ends early");
/// The high bit of a byte says that another follows.
const MORE: u8 = 0x80;
const GROUP_BITS: usize = 7;

/// A set of positions, as of the leaves that an entry holds. It is kept as it is written: seven to a byte,
/// with no zero byte at the end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mask(SmallVec<[u8; 16]>);

impl Mask {
    #[inline]
    pub(crate) fn contains(&self, position: usize) -> bool {
        self.0
            .get(position / GROUP_BITS)
            .is_some_and(|group| group >> (position % GROUP_BITS) & 1 == 1)
    }

    #[inline]
    pub(crate) fn contains_any(&self, mut positions: Range<usize>) -> bool {
        positions.any(|position| self.contains(position))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In rising order.
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut groups, mut first, mut group) = (self.0.iter().enumerate(), 0, 0_u8);
        std::iter::from_fn(move || {
            while group == 0 {
                (first, group) =
                    groups.next().map(|(index, group)| (index * GROUP_BITS, *group))?;
            }
            let position = first + group.trailing_zeros() as usize;
            group &= group - 1;
            Some(position)
        })
    }
}

impl FromIterator<usize> for Mask {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(positions: I) -> Self {
        let mut groups = SmallVec::new();
        for position in positions {
            while groups.len() <= position / GROUP_BITS {
                groups.push(0);
            }
            groups[position / GROUP_BITS] |= 1 << (position % GROUP_BITS);
        }
        Self(groups)
    }
}

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3. The wire has its own, which a new wire version may change.
#[inline]
pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(super) fn unzigzag(code: u64) -> i64 {
    ((code >> 1) ^ (code & 1).wrapping_neg()) as i64
}

#[derive(Debug, Default)]
pub(super) struct Writer(pub(super) Vec<u8>);

impl Writer {
    /// As LEB128.
    #[inline]
    pub(super) fn number(&mut self, mut value: u64) {
        while value >= MORE.into() {
            self.0.push(value as u8 | MORE);
            value >>= GROUP_BITS;
        }
        self.0.push(value as u8);
    }

    /// How far `value` is from `base`, wrapping.
    #[inline]
    pub(super) fn difference(&mut self, value: u64, base: u64) {
        self.number(zigzag(value.wrapping_sub(base) as i64));
    }

    pub(super) fn optional(&mut self, value: Option<u64>) {
        self.number(value.is_some().into());
        value.into_iter().for_each(|value| self.number(value));
    }

    pub(super) fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend(text.as_bytes());
    }

    #[inline]
    pub(super) fn mask(&mut self, mask: &Mask) {
        let (last, earlier) = mask.0.split_last().unwrap_or((&0, &[]));
        self.0.extend(earlier.iter().map(|group| group | MORE));
        self.0.push(*last);
    }
}

/// What is left of a chunk.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    fn byte(&mut self) -> Parsed<u8> {
        self.0.split_off_first().copied().ok_or(ENDS_EARLY)
    }

    pub(super) fn bytes(&mut self, len: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..len).ok_or(ENDS_EARLY)
    }

    #[inline(always)]
    pub(super) fn number(&mut self) -> Parsed<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(GROUP_BITS) {
            let byte = self.byte()?;
            value |= u64::from(byte & !MORE) << shift;
            if byte < MORE {
                return Ok(value);
            }
        }
        Err(Flaw::Invalid("a number is too long"))
    }

    /// A length or a position. One that does not fit is past any limit.
    #[inline]
    pub(super) fn count(&mut self) -> Parsed<usize> {
        Ok(self.number()?.try_into().unwrap_or(usize::MAX))
    }

    #[inline(always)]
    pub(super) fn difference(&mut self, base: u64) -> Parsed<u64> {
        Ok(base.wrapping_add_signed(unzigzag(self.number()?)))
    }

    pub(super) fn optional(&mut self) -> Parsed<Option<u64>> {
        (self.number()? != 0).then(|| self.number()).transpose()
    }

    pub(super) fn text(&mut self) -> Parsed<&'a str> {
        let len = self.count()?;
        str::from_utf8(self.bytes(len)?).map_err(|_| Flaw::Invalid("a name is not UTF-8"))
    }

    /// Replaces `mask` with one whose positions are all below `len`.
    #[inline(always)]
    pub(super) fn mask(&mut self, len: usize, mask: &mut Mask) -> Parsed<()> {
        mask.0.clear();
        loop {
            let byte = self.byte()?;
            let (first, group) = (mask.0.len() * GROUP_BITS, byte & !MORE);
            if first + (u8::BITS - group.leading_zeros()) as usize > len {
                return Err(Flaw::Invalid("an entry names a field that its type lacks"));
            }
            if byte != 0 {
                mask.0.push(group);
            }
            if byte < MORE {
                return Ok(());
            }
        }
    }
}
