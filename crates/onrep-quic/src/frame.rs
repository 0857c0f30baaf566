//! Messages on a stream. A decoder's memory follows the bytes received, never a claimed length.
//!
//! Public only for fuzzing.

use std::mem;

use onrep_core::link::{Channel, Disconnect, DisconnectKind};

use crate::config::{RECEIVE_WINDOW, UNORDERED_WINDOW};

const HEADER: usize = size_of::<u32>();

/// Appends a frame, unless the message is too long for one.
pub fn encode(message: &[u8], stream: &mut Vec<u8>) -> Result<(), Disconnect> {
    let len =
        u32::try_from(message.len()).map_err(|_| too_long(message.len(), u32::MAX as usize))?;
    stream.reserve(HEADER + message.len());
    stream.extend_from_slice(&len.to_le_bytes());
    stream.extend_from_slice(message);
    Ok(())
}

/// A frame that holds a message far too short to be refused.
#[cfg(any(feature = "web", target_family = "wasm"))]
pub(crate) fn of_short(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_le_bytes(), message].concat()
}

/// Decodes a whole stream that arrives in the given chunks.
pub fn decode<'a>(
    channel: Channel,
    chunks: impl IntoIterator<Item = &'a [u8]>,
    max_message: usize,
) -> Result<Vec<Vec<u8>>, Disconnect> {
    let mut decoder = Decoder::new(channel);
    let mut messages = Vec::new();
    for chunk in chunks {
        decoder.feed(chunk, max_message, |message| messages.push(message))?;
    }
    decoder.finish().map(|()| messages)
}

pub(crate) struct Decoder {
    pub channel: Channel,
    header: [u8; HEADER],
    header_len: usize,
    body: Vec<u8>,
    /// The stream holds exactly one message.
    is_single: bool,
    /// That message has been read.
    spent: bool,
}

impl Decoder {
    /// For a QUIC stream, where an unordered message has a stream to itself.
    pub fn new(channel: Channel) -> Self {
        Self { is_single: channel == Channel::Unordered, ..Self::of_many(channel) }
    }

    /// For a stream of any number of messages.
    pub fn of_many(channel: Channel) -> Self {
        Self {
            channel,
            header: [0; HEADER],
            header_len: 0,
            body: Vec::new(),
            is_single: false,
            spent: false,
        }
    }

    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        max_message: usize,
        mut deliver: impl FnMut(Vec<u8>),
    ) -> Result<(), Disconnect> {
        while !bytes.is_empty() {
            if self.spent {
                return Err(malformed("a stream goes on after its unordered message"));
            }
            // Empty once the header is whole.
            let header_part = take(&mut bytes, HEADER - self.header_len);
            self.header[self.header_len..][..header_part.len()].copy_from_slice(header_part);
            self.header_len += header_part.len();
            if self.header_len < HEADER {
                break;
            }
            let len = u32::from_le_bytes(self.header) as usize;
            // A message is judged as its header arrives, so lowering the limit spares one under way.
            if len > max_message && !header_part.is_empty() {
                return Err(too_long(len, max_message));
            }
            let part = take(&mut bytes, len - self.body.len());
            let needed = self.body.len() + part.len();
            if needed > self.body.capacity() {
                // Doubling keeps the copies linear, and the length caps the last step.
                self.body.reserve_exact(needed.saturating_mul(2).min(len) - self.body.len());
            }
            self.body.extend_from_slice(part);
            if needed == len {
                self.header_len = 0;
                self.spent = self.is_single;
                deliver(mem::take(&mut self.body));
            }
        }
        Ok(())
    }

    /// Checks that the stream may end here.
    pub fn finish(&self) -> Result<(), Disconnect> {
        let whole = self.header_len == 0 && self.spent == self.is_single;
        if whole { Ok(()) } else { Err(malformed("a stream ends inside a message")) }
    }
}

/// Bounds the memory of unordered messages that have begun and not ended, over all streams.
#[derive(Default)]
pub(crate) struct Unfinished {
    bytes: usize,
    /// The highest limit there has been, which a message in progress may have been let in under.
    largest_allowed: usize,
}

impl Unfinished {
    /// [`Decoder::feed`], within the bound.
    pub fn feed(
        &mut self,
        decoder: &mut Decoder,
        bytes: &[u8],
        max_message: usize,
        deliver: impl FnMut(Vec<u8>),
    ) -> Result<(), Disconnect> {
        let before = decoder.body.len();
        decoder.feed(bytes, max_message, deliver)?;
        if decoder.channel == Channel::Unordered {
            self.bytes = self.bytes + decoder.body.len() - before;
        }
        self.largest_allowed = self.largest_allowed.max(max_message);
        // What a sender counts as acknowledged may still lie unread in the receive window.
        let limit = self.largest_allowed.saturating_add(UNORDERED_WINDOW + RECEIVE_WINDOW);
        if self.bytes > limit {
            let text = format!("unfinished unordered messages are over the limit of {limit} bytes");
            return Err(Disconnect::new(DisconnectKind::LimitExceeded, text));
        }
        Ok(())
    }
}

fn take<'a>(bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
    let (part, rest) = bytes.split_at(most.min(bytes.len()));
    *bytes = rest;
    part
}

pub(crate) fn malformed(text: &str) -> Disconnect {
    Disconnect::new(DisconnectKind::Malformed, text)
}

fn too_long(len: usize, limit: usize) -> Disconnect {
    let text = format!("a message of {len} bytes is over the message size limit of {limit}");
    Disconnect::new(DisconnectKind::LimitExceeded, text)
}
