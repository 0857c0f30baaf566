//! One client's bandwidth.
//!
//! Reliable data is sent when it must be and paid for afterwards, from at most half of what each
//! tick earns, so it never shuts state out.

use std::time::Duration;

use crate::link::MAX_DATAGRAM;

#[derive(Debug, Default)]
pub(crate) struct Budget {
    /// Bytes a second.
    pub(crate) rate: Option<u32>,
    saved: f64,
    debt: f64,
}

impl Budget {
    pub(super) fn new(rate: Option<u32>) -> Self {
        Self { rate, saved: MAX_DATAGRAM as f64, debt: 0.0 }
    }

    /// Adds what `elapsed` earns, and gives the bytes that datagrams may now take.
    #[inline]
    pub(super) fn earn(&mut self, elapsed: Duration) -> usize {
        let Some(rate) = self.rate else {
            (self.saved, self.debt) = (0.0, 0.0);
            return usize::MAX;
        };
        let earned = f64::from(rate) * elapsed.as_secs_f64();
        // Enough is saved up for the largest record, and no more, so a rest earns no burst.
        let kept = (self.saved + earned - self.debt.min(earned / 2.0))
            .min(earned + 2.0 * MAX_DATAGRAM as f64);
        self.debt = (self.debt - (self.saved + earned - kept)).max(0.0);
        self.saved = kept;
        kept.max(0.0) as usize
    }

    #[inline]
    pub(super) fn spend(&mut self, bytes: usize) {
        self.saved -= bytes as f64;
    }

    #[inline]
    pub(super) fn borrow(&mut self, bytes: usize) {
        self.debt += bytes as f64;
    }

    /// The bytes of bulk data that may start now.
    #[inline]
    pub(super) fn bulk_room(&self) -> usize {
        match self.rate {
            None => usize::MAX,
            Some(rate) => (f64::from(rate) / 8.0 + 1.0 - self.debt).max(0.0) as usize,
        }
    }
}
