//! The seam for a protocol that lies between QUIC and onrep's messages, as HTTP/3 does for a
//! browser. A native session has no tunnel.

use std::time::{Duration, Instant};

use bytes::Bytes;
use onrep_core::link::Disconnect;
use quinn_proto::{Connection, StreamId};

use super::path::Path;
use crate::frame::Decoder;

/// What goes in front of each datagram, and at the start of each stream. Natively it is nothing.
#[derive(Clone, Default)]
pub struct Headers {
    pub datagram: Bytes,
    pub ordered: Bytes,
    pub unordered: Bytes,
}

/// What a session has taken from its peer, ever.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub datagrams: u64,
    pub frame_bytes: u64,
}

/// A method that fails gives the reason to close with.
pub trait Tunnel: Send {
    /// Notes that a stream has data, if it is one of the tunnel's own.
    fn on_readable(&mut self, id: StreamId);

    /// Reads the tunnel's own streams, and the headers of new ones.
    fn read(&mut self, quic: &mut Connection, now: Instant) -> Result<(), Disconnect>;

    /// Takes the opening handshake a step further. It is over when this gives the headers.
    fn negotiate(&mut self, quic: &mut Connection) -> Result<Option<Headers>, Disconnect>;

    /// The next stream of messages whose header has been read.
    fn accept(&mut self) -> Option<(StreamId, Decoder)>;

    /// Takes what has been received. Fails if the peer has closed, and all that it sent first is in.
    fn on_received(&mut self, totals: Totals, now: Instant) -> Result<(), Disconnect>;

    /// The lower of the two sides' timeouts. QUIC's own setting is the browser's, not the page's.
    fn timeout(&self) -> Duration;

    /// How many bytes of frames may be written in total.
    fn credit(&self) -> u64;

    /// Whether the peer's game has stopped running, so that datagrams would be wasted.
    fn is_absent(&mut self, path: &Path, now: Instant) -> bool;

    /// Asks the peer to close, once it has this many bytes of frames.
    fn close_after(&mut self, frame_bytes: u64, reason: &Disconnect);

    /// Writes what the tunnel itself has to say.
    fn write(&mut self, quic: &mut Connection, now: Instant) -> Result<(), Disconnect>;

    /// When it next has something to write.
    fn deadline(&self) -> Option<Instant>;

    /// Tells the peer why the connection ends, since the reason in a QUIC close would not reach it.
    /// False if there is no one to tell.
    fn say_goodbye(&mut self, quic: &mut Connection, reason: &Disconnect, now: Instant) -> bool;

    /// Goes on with the goodbye. True once the peer has ended its side of the tunnel.
    fn await_end(&mut self, quic: &mut Connection, now: Instant) -> bool;

    /// What it means that the peer has closed the connection or given up a stream.
    fn departure(&self) -> Disconnect;

    /// The error code of a QUIC close that reports no fault.
    fn close_code(&self) -> u32;
}
