//! Whole messages out of quinn's streams and datagrams.
//!
//! Either every stream is read or, while the inbox is full, none is. So a message in progress
//! never waits for flow-control credit that another unfinished message holds.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use onrep_core::link::{Channel, Disconnect, DisconnectKind, MAX_DATAGRAM};
use quinn_proto::{Connection, Dir, ReadError, StreamId};

use super::reason::stopped;
use crate::config::{RECEIVE_WINDOW, UNORDERED_WINDOW};
use crate::frame::{Decoder, malformed};
use crate::mailbox::Received;

/// Bounds how far one read of tiny messages can take the inbox past its limit.
const CHUNK: usize = 4096;

#[derive(Default)]
pub struct Receiver {
    streams: HashMap<StreamId, Stream>,
    readable: VecDeque<StreamId>,
    /// Bytes held of unfinished unordered messages.
    partial: usize,
    /// The highest limit there has been, which a message in progress may have been let in under.
    largest_allowed: usize,
    /// Messages for the inbox.
    whole: Vec<Received>,
}

struct Stream {
    decoder: Decoder,
    /// It is in `readable`.
    listed: bool,
}

impl Receiver {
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
            if bytes.len() > MAX_DATAGRAM {
                return Err(malformed(&format!("a datagram is over {MAX_DATAGRAM} bytes")));
            }
            // A copy, since a slice would keep its whole packet in memory.
            self.whole.push(Received { channel: Channel::Datagram, bytes: bytes.to_vec(), at });
        }
        while let Some(id) = quic.streams().accept(Dir::Uni) {
            let channel = if id.index() == 0 { Channel::Ordered } else { Channel::Unordered };
            self.streams.insert(id, Stream { decoder: Decoder::new(channel), listed: false });
            self.on_readable(id);
        }
        self.largest_allowed = self.largest_allowed.max(max_message);
        while space > 0
            && let Some(id) = self.readable.pop_front()
        {
            self.read_stream(quic, id, at, max_message, &mut space)?;
        }
        // What a sender counts as acknowledged may still lie unread in the receive window.
        let limit = self.largest_allowed.saturating_add(UNORDERED_WINDOW + RECEIVE_WINDOW);
        if self.partial > limit {
            let text = format!("unfinished unordered messages are over the limit of {limit} bytes");
            return Err(Disconnect::new(DisconnectKind::LimitExceeded, text));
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
            let before = decoder.partial();
            decoder.feed(&chunk.bytes, max_message, |bytes| {
                let message = Received { channel, bytes, at };
                *space = space.saturating_sub(message.cost());
                self.whole.push(message);
            })?;
            if channel == Channel::Unordered {
                self.partial = self.partial + decoder.partial() - before;
            }
        }
        self.readable.push_back(id);
        Ok(())
    }
}
