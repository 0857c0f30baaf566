//! `Ping` and `Pong`, by which a client estimates the server's steady clock, and `TimeScale`, which
//! gives the game time from that.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Kind, read_time, write_time};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::{Decoded, Fault};

/// From a client.
pub(crate) struct Ping {
    /// The low bits of the client's count of pings.
    pub(crate) id: u8,
}

impl Ping {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::Ping.begin(out);
        out.put(self.id.into(), 8);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { id: reader.take(8)? as u8 })
    }
}

/// The server's answer.
pub(crate) struct Pong {
    pub(crate) id: u8,
    /// The steady time at which it answered.
    pub(crate) time: Duration,
    /// How long the ping waited for the server's tick, which is no part of the round trip.
    pub(crate) held: Duration,
}

impl Pong {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::Pong.begin(out);
        out.put(self.id.into(), 8);
        write_time(out, self.time);
        write_time(out, self.held);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { id: reader.take(8)? as u8, time: read_time(reader)?, held: read_time(reader)? })
    }
}

/// From the server: since the steady time `steady`, when it was `game`, the game time runs at `scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeScale {
    pub(crate) steady: Duration,
    pub(crate) game: Duration,
    pub(crate) scale: f32,
}

impl Default for TimeScale {
    fn default() -> Self {
        Self { steady: Duration::ZERO, game: Duration::ZERO, scale: 1.0 }
    }
}

impl TimeScale {
    pub(crate) const RANGE: RangeInclusive<f32> = 0.0..=1000.0;

    /// The game time at a steady time, which may be before the anchor.
    #[inline]
    pub(crate) fn game_time(self, steady: Duration) -> Duration {
        let mut passed = steady.abs_diff(self.steady);
        // At full speed no nanosecond is lost to rounding.
        if self.scale != 1.0 {
            let seconds = passed.as_secs_f64() * f64::from(self.scale);
            passed = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        }
        if steady < self.steady {
            self.game.saturating_sub(passed)
        } else {
            self.game.saturating_add(passed)
        }
    }

    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::TimeScale.begin(out);
        self.write_body(out);
        out.bytes()
    }

    pub(super) fn write_body(self, out: &mut BitWriter) {
        write_time(out, self.steady);
        write_time(out, self.game);
        out.put(self.scale.to_bits().into(), 32);
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let steady = read_time(reader)?;
        let game = read_time(reader)?;
        let scale = f32::from_bits(reader.take(32)? as u32);
        if !Self::RANGE.contains(&scale) {
            return Err(Fault::Invalid("a time scale is out of range"));
        }
        Ok(Self { steady, game, scale })
    }
}
