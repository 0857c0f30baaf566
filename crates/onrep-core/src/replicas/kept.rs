//! The recent states of one replica's vectors, which exact records start from.
//!
//! Each state is known by the tick of its record, so a record never starts from the wrong one.

use crate::ids::Tick;
use crate::schema::Vectors;
use crate::wire::exact::{Cells, Errors, Forecast, MAX_AGE, MAX_GAP, Origin};

/// A record names no state that is more ticks before it than this.
const REACH: u64 = MAX_AGE + MAX_GAP;

/// A ring with a place for each tick modulo [`REACH`]: the tick of its state, then the cells.
#[derive(Debug)]
pub(super) struct KeptStates(Box<[u64]>);

/// Whether a record that is newer than `held` could still name the state of `tick`.
pub(super) fn is_in_reach(tick: Tick, held: Tick) -> bool {
    tick + REACH > held
}

impl KeptStates {
    pub(super) fn new(vectors: &Vectors) -> Self {
        let words = REACH as usize * (1 + vectors.components.len());
        Self(vec![Tick::MAX.0; words].into())
    }

    /// Its bytes.
    pub(super) fn weight(&self) -> usize {
        size_of_val(&*self.0)
    }

    #[inline]
    fn place(&self, tick: Tick) -> std::ops::Range<usize> {
        let stride = self.0.len() / REACH as usize;
        let start = (tick.0 % REACH) as usize * stride;
        start..start + stride
    }

    #[inline]
    pub(super) fn get(&self, tick: Tick) -> Option<&[u64]> {
        let (kept_tick, cells) = self.0[self.place(tick)].split_first()?;
        (*kept_tick == tick.0).then_some(cells)
    }

    /// Keeps a state that [is in reach](is_in_reach), in place of one that no longer is.
    #[inline]
    pub(super) fn insert(&mut self, tick: Tick, cells: impl Iterator<Item = u64>) {
        let place = self.place(tick);
        let words = std::iter::once(tick.0).chain(cells);
        for (word, value) in self.0[place].iter_mut().zip(words) {
            *word = value;
        }
    }

    /// The cells that an exact record of `tick` gives, if the states that it names are here.
    #[inline]
    pub(super) fn resolve(
        &self,
        vectors: &Vectors,
        tick: Tick,
        origin: Origin,
        errors: &Errors,
    ) -> Option<Cells> {
        let [base, earlier] = origin.ticks(tick).map(|tick| self.get(tick));
        Some(Forecast { vectors, origin, base: base?, earlier: earlier? }.correct(errors))
    }
}
