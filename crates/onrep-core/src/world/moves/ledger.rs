//! The parcels that a server has received, so that one which comes again has no effect, and gets the same answer.
//!
//! The parcels of a series are numbered in order, so this holds runs of numbers. It grows with the restarts of other
//! servers and with refusals, and not with the number of parcels.

use std::collections::BTreeMap;

use super::ParcelId;
use crate::ids::ServerId;

/// What a receiver did with a parcel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Imported,
    Refused,
}

/// Parcels that follow one another, and that met the same fate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) from: ServerId,
    pub(crate) first: ParcelId,
    pub(crate) last: u64,
    pub(crate) fate: Fate,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    /// By sender, series and last number. No two overlap.
    runs: BTreeMap<(ServerId, u64, u64), Run>,
}

impl Ledger {
    pub(crate) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values()
    }

    /// The first run of a parcel's series that does not end before it.
    fn run_reaching(&self, from: ServerId, id: ParcelId) -> Option<&Run> {
        let keys = (from, id.series, id.number)..=(from, id.series, u64::MAX);
        self.runs.range(keys).next().map(|(_, run)| run)
    }

    pub(crate) fn fate_of(&self, from: ServerId, id: ParcelId) -> Option<Fate> {
        self.run_reaching(from, id).filter(|run| run.first.number <= id.number).map(|run| run.fate)
    }

    /// False if it overlaps another run, and then nothing is added.
    pub(crate) fn add(&mut self, mut run: Run) -> bool {
        if self.run_reaching(run.from, run.first).is_some_and(|it| it.first.number <= run.last) {
            return false;
        }
        let before = (run.from, run.first.series, run.first.number.wrapping_sub(1));
        if let Some(&earlier) = self.runs.get(&before).filter(|earlier| earlier.fate == run.fate) {
            self.runs.remove(&before);
            run.first = earlier.first;
        }
        self.runs.insert((run.from, run.first.series, run.last), run);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FROM: ServerId = ServerId::new(1);

    fn one(number: u64, fate: Fate) -> Run {
        Run { from: FROM, first: ParcelId { series: 7, number }, last: number, fate }
    }

    #[test]
    fn parcels_in_order_take_one_run_for_each_change_of_fate() {
        let fate = |number| if number == 50 { Fate::Refused } else { Fate::Imported };
        let mut ledger = Ledger::default();
        for number in (1..=100).chain([200]) {
            assert!(ledger.add(one(number, fate(number))));
        }
        assert_eq!(ledger.runs().count(), 4);
        for number in 0..=201 {
            let known = ((1..=100).contains(&number) || number == 200).then(|| fate(number));
            assert_eq!(ledger.fate_of(FROM, ParcelId { series: 7, number }), known);
            assert_eq!(ledger.fate_of(FROM, ParcelId { series: 6, number }), None);
            assert_eq!(ledger.fate_of(ServerId::new(2), ParcelId { series: 7, number }), None);
        }
    }

    #[test]
    fn a_run_may_not_overlap_another() {
        let mut ledger = Ledger::default();
        assert!(ledger.add(one(5, Fate::Imported)));
        assert!(!ledger.add(Run { last: 9, ..one(2, Fate::Refused) }));
        assert!(ledger.add(Run { last: 4, ..one(2, Fate::Refused) }));
    }
}
