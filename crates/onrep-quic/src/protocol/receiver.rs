//! Whole messages out of quinn's streams and datagrams.
//!
//! Either every stream is read or, while the inbox is full, none is. So a message in progress
//! never waits for flow-control credit that another unfinished message holds.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use bytes::Bytes;
use onrep_core::link::{Channel, Disconnect, MAX_DATAGRAM};
use quinn_proto::{Connection, ReadError, StreamId};

use super::reason::stopped;
use super::tunnel::Totals;
use crate::ending;
use crate::frame::{Decoder, Unfinished};
use crate::mailbox::Received;

/// Bounds how far one read of tiny messages can take the inbox past its limit.
const CHUNK: usize = 4096;

#[derive(Default)]
pub struct Receiver {
    streams: HashMap<StreamId, Stream>,
    readable: VecDeque<StreamId>,
    unfinished: Unfinished,
    datagram_header: Bytes,
    totals: Totals,
    /// Messages for the inbox.
    whole: Vec<Received>,
}

struct Stream {
    decoder: Decoder,
    /// It is in `readable`.
    listed: bool,
}

impl Receiver {
    pub fn new(datagram_header: Bytes) -> Self {
        Self { datagram_header, ..Self::default() }
    }

    /// Takes a new stream of frames from the peer.
    pub fn add(&mut self, id: StreamId, decoder: Decoder) {
        self.streams.insert(id, Stream { decoder, listed: false });
        self.on_readable(id);
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn on_readable(&mut self, id: StreamId) {
        if let Some(stream) = self.streams.get_mut(&id).filter(|stream| !stream.listed) {
            stream.listed = true;
            self.readable.push_back(id);
        }
    }

    /// Whether stream data was left unread.
    pub fn is_paused(&self) -> bool {
        !self.readable.is_empty()
    }

    /// The messages that have been read since the last call.
    pub fn take_messages(&mut self) -> impl Iterator<Item = Received> {
        self.whole.drain(..)
    }

    /// Reads all datagrams, and streams until their messages have used up `space`.
    pub fn read(
        &mut self,
        quic: &mut Connection,
        at: Instant,
        max_message: usize,
        mut space: usize,
    ) -> Result<(), Disconnect> {
        while let Some(bytes) = quic.datagrams().recv() {
            // Another header is for another session, and there is none.
            let Some(bytes) = bytes.strip_prefix(&self.datagram_header[..]) else { continue };
            if bytes.len() > MAX_DATAGRAM {
                return Err(ending::large_datagram());
            }
            self.totals.datagrams += 1;
            // A copy, since a slice would keep its whole packet in memory.
            self.whole.push(Received { channel: Channel::Datagram, bytes: bytes.to_vec(), at });
        }
        while space > 0
            && let Some(id) = self.readable.pop_front()
        {
            self.read_stream(quic, id, at, max_message, &mut space)?;
        }
        Ok(())
    }

    fn read_stream(
        &mut self,
        quic: &mut Connection,
        id: StreamId,
        at: Instant,
        max_message: usize,
        space: &mut usize,
    ) -> Result<(), Disconnect> {
        let Some(Stream { decoder, listed }) = self.streams.get_mut(&id) else { return Ok(()) };
        let channel = decoder.channel;
        let mut stream = quic.recv_stream(id);
        let mut chunks = stream.read(true).map_err(|_| stopped())?;
        while *space > 0 {
            let chunk = match chunks.next(CHUNK) {
                Ok(Some(chunk)) => chunk,
                Ok(None) => {
                    decoder.finish()?;
                    self.streams.remove(&id);
                    return Ok(());
                }
                Err(ReadError::Blocked) => {
                    *listed = false;
                    return Ok(());
                }
                Err(ReadError::Reset(_)) => return Err(stopped()),
            };
            self.totals.frame_bytes += chunk.bytes.len() as u64;
            self.unfinished.feed(decoder, &chunk.bytes, max_message, |bytes| {
                let message = Received { channel, bytes, at };
                *space = space.saturating_sub(message.cost());
                self.whole.push(message);
            })?;
        }
        self.readable.push_back(id);
        Ok(())
    }
}
