//! The vectors of an *exact* record: their differences from a forecast.
//!
//! An ordinary delta has to fit every state that the client may hold. An exact one names the state
//! that it starts from, which the client has kept, so both sides can make the same forecast and only
//! its errors are sent. That takes about two thirds of the bits, but each client's base needs a
//! record of its own. So the server does it for actors that have few clients.
//!
//! ```text
//! tick             9      10             14
//! x              100     104            121
//!             earlier    base        the record: age 4, gap 1
//! forecast    104 + (104 - 100) × 4 / 1 = 120, so the error is 1
//! ```
//!
//! `forecast.rs` makes forecasts, and `errors.rs` codes their errors. Errors can be read without
//! any state, so a record that is out of date can be read past.

mod errors;
mod forecast;

pub(crate) use self::errors::Errors;
pub(crate) use self::forecast::Forecast;
use crate::ids::Tick;
use crate::schema::MAX_COMPONENTS;

/// The cells of an actor's vectors, by component.
pub(crate) type Cells = [u64; MAX_COMPONENTS];

pub(super) const AGE_BITS: u32 = 4;
pub(super) const GAP_BITS: u32 = 2;
/// The oldest base of an exact record, in ticks.
pub(crate) const MAX_AGE: u64 = (1 << AGE_BITS) - 1;
/// The furthest that the earlier state can be before the base.
pub(crate) const MAX_GAP: u64 = (1 << GAP_BITS) - 1;

/// The kept states that an exact record starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The ticks from its base to the record, from 1 to [`MAX_AGE`].
    pub(crate) age: u8,
    /// The ticks from an earlier state to the base, up to [`MAX_GAP`]. Zero if it uses none.
    pub(crate) gap: u8,
}

impl Origin {
    /// The ticks of the base and of the earlier state, for a record of `tick`. With no earlier state
    /// both are the base.
    #[inline]
    pub(crate) fn ticks(self, tick: Tick) -> [Tick; 2] {
        let base = tick.0.saturating_sub(self.age.into());
        [Tick(base), Tick(base.saturating_sub(self.gap.into()))]
    }
}
