//! Reading and writing the tunnel's own streams.

use bytes::{Buf, Bytes};
use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::{Connection, Dir, ReadError, StreamId, WriteError};

use crate::frame;
use crate::protocol::reason::stopped;
use crate::web::Record;

/// The tunnel's streams go ahead of the ordered stream, whose priority is 1.
const PRIORITY: i32 = 2;

/// One of the tunnel's own streams, with what flow control has not yet let through.
pub struct Writer {
    pub id: StreamId,
    waiting: Bytes,
}

impl Writer {
    pub fn open(quic: &mut Connection, header: Vec<u8>) -> Result<Self, Disconnect> {
        let id = quic.streams().open(Dir::Uni).ok_or_else(|| {
            Disconnect::new(DisconnectKind::Mismatch, "the browser allows too few streams")
        })?;
        Self::of(quic, id, header)
    }

    pub fn of(quic: &mut Connection, id: StreamId, first: Vec<u8>) -> Result<Self, Disconnect> {
        quic.send_stream(id).set_priority(PRIORITY).map_err(|_| stopped())?;
        Ok(Self { id, waiting: first.into() })
    }

    pub fn push(&mut self, record: &Record<'_>) {
        self.append(&frame::of_short(&record.to_batch()));
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.waiting = [&self.waiting, bytes].concat().into();
    }

    /// True if nothing waits any more.
    pub fn flush(&mut self, quic: &mut Connection) -> Result<bool, Disconnect> {
        if !self.waiting.is_empty() {
            match quic.send_stream(self.id).write(&self.waiting) {
                Ok(written) => self.waiting.advance(written),
                Err(WriteError::Blocked) => {}
                Err(_) => return Err(stopped()),
            }
        }
        Ok(self.waiting.is_empty())
    }
}

/// What reading a stream gave.
pub enum Read {
    Bytes(Bytes),
    Blocked,
    /// It has been finished or reset.
    Ended,
}

/// Reads up to `most` bytes.
pub fn read(quic: &mut Connection, id: StreamId, most: usize) -> Read {
    let mut stream = quic.recv_stream(id);
    let Ok(mut chunks) = stream.read(true) else { return Read::Ended };
    match chunks.next(most) {
        Ok(Some(chunk)) => Read::Bytes(chunk.bytes),
        Err(ReadError::Blocked) => Read::Blocked,
        Ok(None) | Err(ReadError::Reset(_)) => Read::Ended,
    }
}
