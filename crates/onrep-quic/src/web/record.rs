//! The bytes of records. A *batch* is records back to back: one WebSocket message, or one frame
//! on a WebTransport session's control stream.

use std::time::Duration;

use onrep_core::link::{Channel, Disconnect, MAX_DATAGRAM};

use crate::config::MIN_TIMEOUT;
use crate::fingerprint::Fingerprint;
use crate::frame::malformed;

/// The longest batch that a side accepts.
pub const MAX_BATCH: usize = 32 << 10;

const HELLO: u8 = 0;
const HEARTBEAT: u8 = 1;
const ACK: u8 = 2;
const CREDIT: u8 = 3;
const CLOSE: u8 = 4;
const DATAGRAM: u8 = 5;
/// The kind of the first lane's data. The other lanes follow.
const DATA: u8 = 6;

/// One of the three streams of frames that carry reliable messages, where a stream for each
/// message is not to be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The ordered messages.
    Ordered,
    /// Small unordered messages, so that they never wait for all of a large one.
    Small,
    /// The other unordered messages.
    Large,
}

impl Lane {
    /// In the order of their codes.
    pub const ALL: [Self; 3] = [Self::Ordered, Self::Small, Self::Large];

    /// The channel of its messages.
    pub fn channel(self) -> Channel {
        if self == Self::Ordered { Channel::Ordered } else { Channel::Unordered }
    }
}

/// The first byte of each WebTransport stream, since a page is not told a stream's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamKind {
    /// Frames that each hold a batch.
    Control,
    /// The frames of ordered messages.
    Ordered,
    /// The frames of any number of unordered messages.
    Unordered,
}

impl StreamKind {
    /// Reads the byte that `kind as u8` gives.
    pub fn from_byte(byte: u8) -> Result<Self, Disconnect> {
        let kind = [Self::Control, Self::Ordered, Self::Unordered].get(usize::from(byte)).copied();
        kind.ok_or_else(|| malformed("a stream is of an unknown kind"))
    }
}

/// What one end tells the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    /// A server's first record on a WebSocket.
    Hello {
        /// The server's [`VERSION`](super::VERSION).
        version: u8,
        /// The certificates that it may show a browser.
        fingerprints: Vec<Fingerprint>,
    },
    /// The sender is there, and has this timeout. From a page, it says that the game is running.
    Heartbeat(Duration),
    /// On a WebSocket, how many batches with datagrams or data have arrived, ever.
    Ack(u64),
    /// How many bytes of frames the receiver of this may send in total.
    Credit(u64),
    /// The end of the connection.
    Close {
        /// It takes effect once this many bytes of frames have arrived, ever.
        after: u64,
        /// Why.
        reason: Disconnect,
    },
    /// On a WebSocket, a datagram.
    Datagram(&'a [u8]),
    /// On a WebSocket, the next bytes of a lane.
    Data(Lane, &'a [u8]),
}

impl<'a> Record<'a> {
    /// Appends it to a batch: its kind, its length as a little-endian `u16`, then the rest.
    pub fn write(&self, batch: &mut Vec<u8>) {
        let mut put = |kind: u8, head: &[u8], tail: &[u8]| {
            let len = u16::try_from(head.len() + tail.len()).expect("a record fits a batch");
            batch.push(kind);
            batch.extend(len.to_le_bytes());
            batch.extend(head);
            batch.extend(tail);
        };
        match self {
            Self::Hello { version, fingerprints } => {
                let hashes: Vec<u8> = fingerprints.iter().flat_map(|hash| hash.0).collect();
                put(HELLO, &[*version], &hashes);
            }
            Self::Heartbeat(timeout) => {
                put(HEARTBEAT, &(timeout.as_millis() as u64).to_le_bytes(), &[]);
            }
            Self::Ack(batches) => put(ACK, &batches.to_le_bytes(), &[]),
            Self::Credit(bytes) => put(CREDIT, &bytes.to_le_bytes(), &[]),
            Self::Close { after, reason } => put(CLOSE, &after.to_le_bytes(), &reason.to_bytes()),
            Self::Datagram(bytes) => put(DATAGRAM, bytes, &[]),
            Self::Data(lane, bytes) => put(DATA + *lane as u8, bytes, &[]),
        }
    }

    /// A batch that holds this record alone.
    pub fn to_batch(&self) -> Vec<u8> {
        let mut batch = Vec::new();
        self.write(&mut batch);
        batch
    }

    /// Takes the next record from the front of a batch.
    pub fn read(batch: &mut &'a [u8]) -> Result<Self, Disconnect> {
        Self::parse(batch).ok_or_else(|| malformed("a record does not decode"))
    }

    fn parse(batch: &mut &'a [u8]) -> Option<Self> {
        let (&[kind, low, high], rest) = batch.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u16::from_le_bytes([low, high]).into())?;
        *batch = rest;
        let number = |bytes: &[u8]| bytes.try_into().ok().map(u64::from_le_bytes);
        Some(match kind {
            HELLO => {
                let (&version, hashes) = body.split_first()?;
                // What follows the version is for that version to say, so a remainder is no fault.
                let fingerprints = hashes.as_chunks().0.iter().copied().map(Fingerprint).collect();
                Self::Hello { version, fingerprints }
            }
            HEARTBEAT => Self::Heartbeat(Duration::from_millis(number(body)?).max(MIN_TIMEOUT)),
            ACK => Self::Ack(number(body)?),
            CREDIT => Self::Credit(number(body)?),
            CLOSE => {
                let (after, reason) = body.split_at_checked(size_of::<u64>())?;
                Self::Close { after: number(after)?, reason: Disconnect::from_bytes(reason) }
            }
            DATAGRAM => Self::Datagram((body.len() <= MAX_DATAGRAM).then_some(body)?),
            DATA.. => Self::Data(*Lane::ALL.get(usize::from(kind - DATA))?, body),
        })
    }
}
