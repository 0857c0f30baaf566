//! `Ping` and `Pong`, by which a client estimates the server's game time.

use std::time::Duration;

use super::{Kind, read_time, write_time};
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, BitWriter};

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
    /// The game time at which it answered.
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
