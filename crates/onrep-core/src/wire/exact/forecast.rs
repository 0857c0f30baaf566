//! Forecasting an actor's vectors from the states that a client has kept.
//!
//! Both sides must get the same bits. So floats are only added, multiplied, divided and rooted,
//! which IEEE 754 defines exactly, and always in the order that `docs/wire.md` gives. A forecast may
//! be anything at all: errors wrap as their cells do, so a bad one only costs bits.

use std::f64::consts::SQRT_2;

use super::errors::positions;
use super::{Cells, Errors, Origin};
use crate::schema::{MAX_COMPONENTS, Rate, Vector, Vectors};
use crate::wire::bits::{low_mask, sign_extend};

/// A pace counts half milliseconds.
const PACES_PER_SECOND: f64 = 2000.0;

/// x, y, z and w, in the units of a rotation's cells.
type Quaternion = [f64; 4];

/// What a forecast is made from.
#[derive(Clone, Copy)]
pub(crate) struct Forecast<'a> {
    pub(crate) vectors: &'a Vectors,
    pub(crate) origin: Origin,
    /// The cells at the base, and at the earlier tick if the origin has one. Only those that the
    /// record holds are read, since the two sides may not agree on the others.
    pub(crate) base: &'a [u64],
    pub(crate) earlier: &'a [u64],
}

impl Forecast<'_> {
    /// How far the components of `now` in `mask` are from their forecasts.
    pub(crate) fn errors(&self, now: &Cells, mask: u32, pace: u8) -> Errors {
        let mut errors = Errors { mask, pace, values: [0; MAX_COMPONENTS] };
        for vector in self.vectors.list.iter().filter(|vector| vector.mask() & mask != 0) {
            let first = vector.components.start;
            let forecast = self.of_vector(vector, now, mask, pace);
            for at in positions(vector.mask() & mask) {
                let difference = now[at].wrapping_sub(forecast[at - first]);
                errors.values[at] = sign_extend(difference, self.bits(at));
            }
            if vector.rotation.is_some() {
                errors.values[first] = (now[first] ^ self.base[first]) as i64;
            }
        }
        errors
    }

    /// The cells that have these errors. Those that the record does not hold are as at the base.
    pub(crate) fn correct(&self, errors: &Errors) -> Cells {
        let Errors { mask, pace, values } = errors;
        let mut now = [0; MAX_COMPONENTS];
        now[..self.base.len()].copy_from_slice(self.base);
        for vector in self.vectors.list.iter().filter(|vector| vector.mask() & mask != 0) {
            let first = vector.components.start;
            let mut parts = vector.mask() & mask;
            if vector.rotation.is_some() {
                now[first] ^= values[first] as u64;
                parts &= !(1 << first);
            }
            let forecast = self.of_vector(vector, &now, *mask, *pace);
            for at in positions(parts) {
                let cell = forecast[at - first].wrapping_add_signed(values[at]);
                now[at] = cell & low_mask(self.bits(at));
            }
        }
        now
    }

    /// The pace at which a position's velocity best explains how far it has moved, if any does.
    ///
    /// It is fitted, rather than taken from the clock, since a game's physics may step unevenly.
    pub(crate) fn fit_pace(&self, now: &Cells, mask: u32) -> Option<u8> {
        let mut along = 0.0;
        let mut speed_squared = 0.0;
        for vector in self.vectors.list.iter().filter(|vector| vector.rotation.is_none()) {
            let Some(rate) = vector.rate else { continue };
            for at in positions(vector.mask() & mask) {
                let velocity = self.mean_rate(rate, at - vector.components.start, now, mask);
                along += self.difference(at, now[at], self.base[at]) * velocity;
                speed_squared += velocity * velocity;
            }
        }
        let pace = nearest(along / speed_squared / f64::from(self.origin.age) * PACES_PER_SECOND);
        u8::try_from(pace).ok().filter(|pace| *pace != 0)
    }

    /// The forecast of one vector's cells. Of `now` it reads only the vector's rate, and which part
    /// of a rotation is largest.
    #[inline]
    fn of_vector(&self, vector: &Vector, now: &Cells, mask: u32, pace: u8) -> [u64; 4] {
        let first = vector.components.start;
        let seconds = || f64::from(self.origin.age) * f64::from(pace) / PACES_PER_SECOND;
        let rate = vector.rate.filter(|_| pace != 0);
        if let Some(bits) = vector.rotation {
            let base = unpack(&self.base[first..], bits);
            let forecast = match rate {
                Some(rate) => {
                    let spin = [0, 1, 2].map(|axis| self.mean_rate(rate, axis, now, mask));
                    turn(base, spin.map(|spin| spin * seconds() / 2.0), bits)
                }
                None if self.origin.gap == 0 => base,
                None => self.extend(unpack(&self.earlier[first..], bits), base),
            };
            return pack(forecast, now[first]);
        }

        let mut forecast = [0; 4];
        for at in positions(vector.mask() & mask) {
            let movement = match rate {
                Some(rate) => self.mean_rate(rate, at - first, now, mask) * seconds(),
                None if self.origin.gap == 0 => 0.0,
                None => self.difference(at, self.base[at], self.earlier[at]) * self.reach(),
            };
            forecast[at - first] = self.base[at].wrapping_add_signed(nearest(movement));
        }
        forecast
    }

    #[inline]
    fn bits(&self, at: usize) -> u32 {
        self.vectors.components[at].cell.bits.into()
    }

    #[inline]
    fn difference(&self, at: usize, to: u64, from: u64) -> f64 {
        sign_extend(to.wrapping_sub(from), self.bits(at)) as f64
    }

    /// How many times the way from the earlier state to the base fits between the base and now.
    #[inline]
    fn reach(&self) -> f64 {
        f64::from(self.origin.age) / f64::from(self.origin.gap)
    }

    /// The mean of one axis of a rate at the base and now, or zero if the record does not hold it.
    #[inline]
    fn mean_rate(&self, rate: Rate, axis: usize, now: &Cells, mask: u32) -> f64 {
        let at = rate.first + axis;
        if mask >> at & 1 == 0 {
            return 0.0;
        }
        let signed = |cell| sign_extend(cell, self.bits(at)) as f64;
        (signed(self.base[at]) + signed(now[at])) / 2.0 * rate.scale
    }

    /// Goes on along the line from `earlier` through `base`.
    fn extend(&self, earlier: Quaternion, base: Quaternion) -> Quaternion {
        // A quaternion and its negation are the same rotation, and the nearer is the one meant.
        let sign = if dot(earlier, base) < 0.0 { -1.0 } else { 1.0 };
        std::array::from_fn(|part| base[part] + (base[part] - earlier[part] * sign) * self.reach())
    }
}

/// Rounds half away from zero. It saturates, and NaN gives zero.
#[inline]
fn nearest(value: f64) -> i64 {
    (value + 0.5_f64.copysign(value)) as i64
}

fn dot(a: Quaternion, b: Quaternion) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
}

/// The length of a unit quaternion in cells.
fn unit(bits: u8) -> f64 {
    low_mask(u32::from(bits) - 1) as f64 * SQRT_2
}

/// The index of the largest part, and those of the three that have cells, from a rotation's first.
fn parts(first_cell: u64) -> (usize, [usize; 3]) {
    let largest = 3 - first_cell as usize % 4;
    (largest, [0, 1, 2].map(|part| part + usize::from(part >= largest)))
}

fn unpack(cells: &[u64], bits: u8) -> Quaternion {
    let (largest, others) = parts(cells[0]);
    let mut quaternion = [0.0; 4];
    for (part, cell) in others.into_iter().zip(&cells[1..]) {
        quaternion[part] = sign_extend(*cell, bits.into()) as f64;
    }
    quaternion[largest] = (unit(bits) * unit(bits) - dot(quaternion, quaternion)).max(0.0).sqrt();
    quaternion
}

/// The cells of a quaternion, given the first. So a change in which part is largest costs little.
fn pack(quaternion: Quaternion, first_cell: u64) -> [u64; 4] {
    let (largest, others) = parts(first_cell);
    let sign = if quaternion[largest] < 0.0 { -1.0 } else { 1.0 };
    let [a, b, c] = others.map(|part| nearest(quaternion[part] * sign) as u64);
    [first_cell, a, b, c]
}

/// Turns a quaternion about an axis of the world, by twice the length of `half_turn` in radians.
fn turn(quaternion: Quaternion, half_turn: [f64; 3], bits: u8) -> Quaternion {
    // The turn is the quaternion (tan h, 1), to scale. These are the first two terms of the tangent.
    let [a, b, c] = half_turn;
    let stretch = 1.0 + (a * a + b * b + c * c) / 3.0;
    let [a, b, c] = half_turn.map(|half| half * stretch);
    let [x, y, z, w] = quaternion;
    let turned = [
        x + a * w + b * z - c * y,
        y + b * w + c * x - a * z,
        z + c * w + a * y - b * x,
        w - a * x - b * y - c * z,
    ];
    let scale = unit(bits) / dot(turned, turned).sqrt();
    turned.map(|part| part * scale)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::Floats;
    use crate::row::quantise::pack_rotation;
    use crate::schema::{Cell, Component, Number};

    /// Velocity 0..3, spin 3..6, position 6..9 and rotation 9..13.
    fn body() -> Vectors {
        let float = Cell::new(Number::Float(Floats::Step(0.01)), 4);
        let rotation = [2, 10, 10, 10].map(|bits| Cell::new(Number::Bits(bits), 4));
        let cells = [float; 9].into_iter().chain(rotation);
        let vector = |components, rotation, rate| Vector { components, rotation, rate };
        Vectors {
            components: cells.zip(0..).map(|(cell, leaf)| Component { cell, leaf }).collect(),
            list: vec![
                vector(0..3, None, None),
                vector(3..6, None, None),
                vector(6..9, None, Some(Rate { first: 0, scale: 1.0 })),
                vector(9..13, Some(10), Some(Rate { first: 3, scale: 0.01 })),
            ],
        }
    }

    /// A body that flies at 9 m/s along x and turns at 3 radians a second about z, at 50 Hz.
    fn state(tick: u64) -> Cells {
        let half_angle = tick as f32 * 0.03;
        let rotation = pack_rotation([0.0, 0.0, half_angle.sin(), half_angle.cos()], 10);
        let mut cells = [0; MAX_COMPONENTS];
        cells[..9].copy_from_slice(&[900, 0, 0, 0, 0, 300, 18 * tick, 5, 5]);
        cells[9..13].copy_from_slice(&rotation.map(u64::from));
        cells
    }

    #[test]
    fn rates_forecast_steady_motion_to_a_step_whichever_part_is_largest() {
        let vectors = body();
        for tick in 0..200 {
            let base = &state(tick)[..13];
            let origin = Origin { age: 4, gap: 0 };
            let forecast = Forecast { vectors: &vectors, origin, base, earlier: base };
            let now = state(tick + 4);
            assert_eq!(forecast.fit_pace(&now, vectors.mask()), Some(40));
            let mut errors = forecast.errors(&now, vectors.mask(), 40).values;
            errors[9] = 0;
            assert!(errors.iter().all(|error| error.abs() <= 1), "{tick}: {errors:?}");
        }
    }

    #[test]
    fn a_trend_forecasts_a_straight_line() {
        let vectors = body();
        let origin = Origin { age: 6, gap: 2 };
        let forecast = Forecast { vectors: &vectors, origin, base: &state(4), earlier: &state(2) };
        assert_eq!(forecast.errors(&state(10), vectors.mask(), 0).values[..9], [0; 9]);
    }

    #[test]
    fn errors_correct_any_forecast_without_the_cells_that_the_record_lacks() {
        let vectors = body();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [earlier, base, now, junk]: [Cells; 4] = std::array::from_fn(|_| {
                let bits = |at| vectors.components.get(at).map_or(0, |it: &Component| it.cell.bits);
                std::array::from_fn(|at| rng.u64(..) & low_mask(bits(at).into()))
            });
            let mask = rng.u32(..1 << 9) | 0b1111 << 9;
            let origin = Origin { age: rng.u8(1..16), gap: rng.u8(..4) };
            let server = Forecast { vectors: &vectors, origin, base: &base, earlier: &earlier };
            let errors = server.errors(&now, mask, rng.u8(..) / 2 * rng.u8(..2));

            let held = |cells: Cells| -> Cells {
                std::array::from_fn(|at| if mask >> at & 1 == 1 { cells[at] } else { junk[at] })
            };
            let client = Forecast { base: &held(base), earlier: &held(earlier), ..server };
            assert_eq!(client.correct(&errors), held(now));
        }
    }
}
