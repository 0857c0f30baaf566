//! The unidirectional streams from a browser, sorted by their headers.
//!
//! These are read even while the inbox is full, so that credit and a close still get through. A
//! stream of messages is handed on as soon as its header has been read.

use std::collections::{BTreeSet, HashMap, VecDeque};

use onrep_core::link::{Channel, Disconnect};
use quinn_proto::{Connection, Dir, StreamId};
use web_transport_proto::{StreamUni, VarInt};

use super::io::{Read, read};
use crate::frame::{Decoder, malformed};
use crate::web::{MAX_BATCH, StreamKind};

#[derive(Default)]
pub struct Streams {
    streams: HashMap<StreamId, Stream>,
    readable: BTreeSet<StreamId>,
    /// Streams of messages, for the receiver.
    accepted: VecDeque<(StreamId, Decoder)>,
    has_control: bool,
    has_ordered: bool,
}

enum Stream {
    /// What has come of its header.
    Unknown(Vec<u8>),
    /// One of HTTP/3's own. The settings need no answer, and no header uses QPACK's table.
    Ignored,
    Control(Decoder),
}

/// What a stream's header says.
enum Header {
    Incomplete,
    Http3,
    Session(StreamKind),
}

impl Streams {
    pub fn on_readable(&mut self, id: StreamId) {
        if self.streams.contains_key(&id) {
            self.readable.insert(id);
        }
    }

    pub fn has_control(&self) -> bool {
        self.has_control
    }

    pub fn accept(&mut self) -> Option<(StreamId, Decoder)> {
        self.accepted.pop_front()
    }

    /// Returns the batches from the page's control stream.
    pub fn read(&mut self, quic: &mut Connection) -> Result<Vec<Vec<u8>>, Disconnect> {
        while let Some(id) = quic.streams().accept(Dir::Uni) {
            self.streams.insert(id, Stream::Unknown(Vec::new()));
            self.readable.insert(id);
        }
        let mut batches = Vec::new();
        while let Some(id) = self.readable.pop_first() {
            self.read_stream(quic, id, &mut batches)?;
        }
        Ok(batches)
    }

    fn read_stream(
        &mut self,
        quic: &mut Connection,
        id: StreamId,
        batches: &mut Vec<Vec<u8>>,
    ) -> Result<(), Disconnect> {
        while let Some(stream) = self.streams.get_mut(&id) {
            // A byte at a time, so that what follows the header is left for its reader.
            let most = if matches!(stream, Stream::Unknown(_)) { 1 } else { MAX_BATCH };
            match (read(quic, id, most), stream) {
                (Read::Blocked, _) => break,
                (Read::Ended, _) => _ = self.streams.remove(&id),
                (Read::Bytes(_), Stream::Ignored) => {}
                (Read::Bytes(bytes), Stream::Control(decoder)) => {
                    decoder.feed(&bytes, MAX_BATCH, |batch| batches.push(batch))?;
                }
                (Read::Bytes(byte), Stream::Unknown(header)) => {
                    header.extend(byte);
                    match parse_header(header)? {
                        Header::Incomplete => {}
                        Header::Http3 => _ = self.streams.insert(id, Stream::Ignored),
                        Header::Session(kind) => self.sort(id, kind)?,
                    }
                }
            }
        }
        Ok(())
    }

    fn sort(&mut self, id: StreamId, kind: StreamKind) -> Result<(), Disconnect> {
        self.streams.remove(&id);
        match kind {
            StreamKind::Control if !self.has_control => {
                self.has_control = true;
                self.streams.insert(id, Stream::Control(Decoder::of_many(Channel::Ordered)));
            }
            StreamKind::Ordered if !self.has_ordered => {
                self.has_ordered = true;
                self.accepted.push_back((id, Decoder::of_many(Channel::Ordered)));
            }
            StreamKind::Unordered => {
                self.accepted.push_back((id, Decoder::of_many(Channel::Unordered)));
            }
            _ => return Err(malformed("a second control or ordered stream was opened")),
        }
        Ok(())
    }
}

fn parse_header(mut bytes: &[u8]) -> Result<Header, Disconnect> {
    match StreamUni::decode(&mut bytes) {
        Ok(StreamUni::WEBTRANSPORT) => {}
        Ok(_) => return Ok(Header::Http3),
        Err(_) => return Ok(Header::Incomplete),
    }
    // The session's id, of which a connection has only one.
    let has_session = VarInt::decode(&mut bytes).is_ok();
    match bytes.first().filter(|_| has_session) {
        Some(kind) => StreamKind::from_byte(*kind).map(Header::Session),
        None => Ok(Header::Incomplete),
    }
}
