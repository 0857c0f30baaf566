//! Exact records: which actors get them, and what goes into one. `wire/exact.rs` has the code.
//!
//! An exact record starts from a state that the client has *kept*. A client keeps a state when its
//! record says so, and every record of an actor says so from [`Status::kept_since`] on. So any record
//! since then that a client has acknowledged can be started from.

use super::table::Stamp;
use super::{Shadows, Status};
use crate::ids::{ActorIndex, Tick};
use crate::row::Row;
use crate::schema::{ActorLayout, MAX_COMPONENTS, Vector, View};
use crate::wire::exact::{Cells, Errors, Forecast, MAX_AGE, MAX_GAP, Origin};
use crate::world::World;

/// An actor with more clients than this gets ordinary deltas. They are a third longer, but they are
/// quicker to write, and clients at different bases can share them.
pub(crate) const FEW_CLIENTS: usize = 8;
/// An exact record takes about three times as long to write. So when more actors than this could get
/// them in one tick, only those do that go over a full link, until half as many are left.
const BUSY_ACTORS: usize = 512;
/// A record holds up to this many vectors that have not changed, if they did within
/// [`RESTING_TICKS`]. Each costs a few bits, and leaving it out would cost a shape of its own.
const MAX_RESTING: usize = 2;
const RESTING_TICKS: u64 = 128;
/// About what a shape of its own costs a record. An unusual forecast has to save more than this.
const SHAPE_BITS: u32 = 20;

/// The records of one actor that a client is known to have applied, at exactly these ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Acked {
    pub(crate) base: Option<Tick>,
    /// One from before the base. It counts for nothing if it is the base.
    pub(crate) earlier: Option<Tick>,
}

/// The clients that get one actor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Receivers {
    pub(crate) count: usize,
    /// It need only be right for [`FEW_CLIENTS`].
    pub(crate) has_full_link: bool,
}

impl Acked {
    pub(crate) const NONE: Self = Self { base: None, earlier: None };
}

impl Status {
    /// Whether clients are to keep the state that a record of `tick` gives them.
    #[inline]
    pub(crate) fn is_kept(&self, tick: Tick) -> bool {
        self.kept_since != Tick::ZERO && tick.since(self.last_change) <= MAX_AGE
    }

    /// What an exact record of `tick` can start from, if anything.
    #[inline]
    pub(crate) fn origin(&self, acked: Acked, tick: Tick) -> Option<Origin> {
        if !self.is_kept(tick) {
            return None;
        }
        let base = acked.base.filter(|base| *base >= self.kept_since)?;
        let age = Some(tick.since(base)).filter(|age| (1..=MAX_AGE).contains(age))?;
        let earlier = acked.earlier.filter(|earlier| (self.kept_since..base).contains(earlier));
        let gap = earlier.map(|earlier| base.since(earlier)).filter(|gap| *gap <= MAX_GAP);
        Some(Origin { age: age as u8, gap: gap.unwrap_or(0) as u8 })
    }
}

/// What an exact record is made from.
pub(super) struct Source<'a> {
    pub(super) layout: &'a ActorLayout,
    pub(super) row: Row<'a>,
    pub(super) stamps: &'a [Stamp],
    pub(super) view: View,
    pub(super) tick: Tick,
}

/// The vectors of an exact record, ready to write.
pub(super) struct ExactVectors {
    pub(super) origin: Origin,
    pub(super) errors: Errors,
}

impl Shadows {
    /// Decides for each actor that changed whether clients are to keep its states. Call it before
    /// any record of the tick is written.
    pub(crate) fn choose_kept(
        &mut self,
        world: &World,
        tick: Tick,
        receivers: impl Fn(ActorIndex) -> Receivers,
    ) {
        let mut candidates = 0;
        for &index in &self.changed {
            let status = &mut self.statuses[index];
            let Receivers { count, has_full_link } = receivers(index);
            // After a longer rest its records stopped being kept, and its base is too old anyway.
            let is_moving = (status.previous_change != Tick::ZERO)
                & (tick.since(status.previous_change) <= MAX_AGE);
            let is_candidate = is_moving & (1..=FEW_CLIENTS).contains(&count);
            candidates += usize::from(is_candidate);
            let is_kept = is_candidate & (has_full_link | !self.is_busy)
                && !world.type_of(index).layout.vectors.list.is_empty();
            if !is_kept {
                status.kept_since = Tick::ZERO;
            } else if status.kept_since == Tick::ZERO {
                status.kept_since = tick;
            }
        }
        self.is_busy = candidates > if self.is_busy { BUSY_ACTORS / 2 } else { BUSY_ACTORS };
    }

    /// Makes the best forecast that `origin` allows. `None` if no vector has changed, or if the
    /// history no longer has the base.
    pub(super) fn exact_vectors(
        &self,
        source: &Source<'_>,
        mut origin: Origin,
    ) -> Option<ExactVectors> {
        let vectors = &source.layout.vectors;
        let [base_tick, earlier_tick] = origin.ticks(source.tick);
        let mask = source.choose_components(base_tick)?;

        let mut now: Cells = [0; MAX_COMPONENTS];
        let mut base = now;
        let mut earlier = now;
        for (at, component) in vectors.components.iter().enumerate() {
            if mask >> at & 1 == 0 {
                continue;
            }
            now[at] = component.cell.get(source.row);
            let (value, stamp) =
                self.history.as_of(base_tick, now[at], source.stamps[component.leaf])?;
            base[at] = value;
            match self.history.as_of(earlier_tick, value, stamp) {
                Some((value, _)) => earlier[at] = value,
                None => origin.gap = 0,
            }
        }

        Some(choose_forecast(
            Forecast { vectors, origin, base: &base, earlier: &earlier },
            &now,
            mask,
        ))
    }
}

/// Chooses between following the `trend` and starting from the base alone.
///
/// The usual choice is the trend. But rates do most of its work, so a type that has them follows it
/// only while it changes in every tick. Otherwise its gaps vary, and each would need a shape.
#[inline]
fn choose_forecast(trend: Forecast<'_>, now: &Cells, mask: u32) -> ExactVectors {
    let still = Forecast { origin: Origin { gap: 0, ..trend.origin }, ..trend };
    let prefers_still = trend.vectors.has_rates() && trend.origin.gap > 1;
    let [usual, unusual] = if prefers_still { [still, trend] } else { [trend, still] };
    let usual = choose_pace(usual, now, mask);
    let cost = usual.errors.cost();
    if cost <= SHAPE_BITS || trend.origin.gap == 0 {
        return usual;
    }
    // A trend only magnifies the steps of something that jitters or has just stopped.
    let unusual = choose_pace(unusual, now, mask);
    if unusual.errors.cost() + SHAPE_BITS < cost { unusual } else { usual }
}

/// Uses the rates if there are any, and if that makes the record shorter.
#[inline]
fn choose_pace(forecast: Forecast<'_>, now: &Cells, mask: u32) -> ExactVectors {
    let mut errors = forecast.errors(now, mask, 0);
    if forecast.vectors.has_rates()
        && let Some(pace) = forecast.fit_pace(now, mask)
    {
        errors = std::cmp::min_by_key(errors, forecast.errors(now, mask, pace), Errors::cost);
    }
    ExactVectors { origin: forecast.origin, errors }
}

impl Source<'_> {
    /// The components that the record holds, or `None` if none has changed since `base`.
    ///
    /// It has to hold those that have changed. It holds some others too, so that its mask is the
    /// same from tick to tick and from actor to actor.
    fn choose_components(&self, base: Tick) -> Option<u32> {
        let mut changed = 0;
        let mut resting = 0;
        let mut resting_count = 0;
        for vector in &self.layout.vectors.list {
            let (mask, newest) = self.live_components(vector, base);
            if newest > base {
                changed |= mask;
            } else if mask != 0 && self.tick.since(newest) <= RESTING_TICKS {
                resting |= mask;
                resting_count += 1;
            }
        }
        let extra = if resting_count <= MAX_RESTING { resting } else { 0 };
        (changed != 0).then_some(changed | extra)
    }

    /// The components of a vector that the view follows and that have ever changed, and the tick of
    /// their last change. So the height of things that walk on a floor costs nothing.
    #[inline]
    fn live_components(&self, vector: &Vector, base: Tick) -> (u32, Tick) {
        let mut mask = 0;
        let mut newest = Tick::ZERO;
        for at in vector.components.clone() {
            let leaf = self.layout.vectors.components[at].leaf;
            let stamp = self.stamps[leaf];
            let is_live = stamp.link != 0 || stamp.tick > base;
            if is_live && self.view.follows(&self.layout.leaves[leaf]) {
                mask |= 1 << at;
                newest = newest.max(stamp.tick);
            }
        }
        let is_rotation = vector.rotation.is_some() && mask != 0;
        (if is_rotation { vector.mask() } else { mask }, newest)
    }
}
