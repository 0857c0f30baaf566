//! One client's bandwidth.
//!
//! Datagrams are paid for in advance, from what each tick earns. Reliable data is sent when it must
//! be and paid for afterwards, as debt, from at most half of what each tick earns. So it never
//! shuts state out.

use std::time::Duration;

use crate::link::MAX_DATAGRAM;

/// What may be saved beyond one tick's earnings: enough for the largest record, and no more, so
/// that a rest earns no burst.
const MAX_SAVED: f64 = 2.0 * MAX_DATAGRAM as f64;
/// Bulk data may start while the debt is less than this many seconds' worth.
const BULK_SECONDS: f64 = 1.0 / 8.0;

#[derive(Debug)]
pub(crate) struct Budget {
    /// Bytes a second.
    pub(crate) rate: Option<u32>,
    /// Bytes. Below zero after a record that overdrew.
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
            self.saved = 0.0;
            self.debt = 0.0;
            return usize::MAX;
        };
        let earned = f64::from(rate) * elapsed.as_secs_f64();
        let available = self.saved + earned;
        let instalment = self.debt.min(earned / 2.0);
        self.saved = (available - instalment).min(earned + MAX_SAVED);
        // What cannot be saved goes to the debt too, so bulk data can fill an idle link.
        let repaid = available - self.saved;
        self.debt = (self.debt - repaid).max(0.0);
        self.saved.max(0.0) as usize
    }

    /// The bytes that earlier ticks have left.
    #[inline]
    pub(super) fn saved(&self) -> usize {
        self.saved as usize
    }

    #[inline]
    pub(super) fn spend(&mut self, bytes: usize) {
        self.saved -= bytes as f64;
    }

    #[inline]
    pub(super) fn borrow(&mut self, bytes: usize) {
        self.debt += bytes as f64;
    }

    /// The bytes of bulk data that may start now. With no debt it is at least one, at any rate.
    #[inline]
    pub(super) fn bulk_room(&self) -> usize {
        match self.rate {
            None => usize::MAX,
            Some(rate) => (f64::from(rate) * BULK_SECONDS + 1.0 - self.debt).max(0.0) as usize,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(125);

    #[test]
    fn rest_earns_no_burst() {
        let mut budget = Budget::new(Some(80_000));
        for _ in 0..100 {
            budget.earn(TICK);
        }
        assert_eq!(budget.earn(TICK), 10_000 + MAX_SAVED as usize);
    }

    #[test]
    fn debt_leaves_half_for_state() {
        let mut budget = Budget::new(Some(80_000));
        budget.spend(MAX_DATAGRAM);
        budget.borrow(20_000);
        for _ in 0..4 {
            assert_eq!(budget.earn(TICK), 5_000);
            budget.spend(5_000);
        }
        assert_eq!(budget.earn(TICK), 10_000);
    }
}
