//! `UnreliableCalls`: a sequence number, then `Call` messages, each after its length in two bytes.
//!
//! The receiver drops a datagram whose number it has seen, so each call runs at most once.

use super::Kind;
use crate::link::{Channel, Connection, MAX_DATAGRAM};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::read_counter;
use crate::wire::{Decoded, Fault};

/// The largest encoded unreliable call or input, in bytes.
pub(crate) const MAX_UNRELIABLE: usize = 1024;
const LENGTH_BYTES: usize = 2;

/// From either side.
pub(crate) struct UnreliableCalls<'a> {
    pub(crate) seq: u64,
    /// For [`split_call`].
    pub(crate) calls: &'a [u8],
}

impl<'a> UnreliableCalls<'a> {
    fn write(self, out: &mut BitWriter) -> &[u8] {
        Self::write_header(self.seq, out);
        out.append(self.calls, self.calls.len() * 8);
        out.bytes()
    }

    fn write_header(seq: u64, out: &mut BitWriter) {
        Kind::UnreliableCalls.begin(out);
        out.number(seq);
        out.align();
    }

    pub(crate) fn read(reader: &mut BitReader<'a>) -> Decoded<Self> {
        Ok(Self { seq: read_counter(reader)?, calls: reader.rest() })
    }
}

/// The first call, and those after it.
pub(crate) fn split_call(calls: &[u8]) -> Decoded<(&[u8], &[u8])> {
    const TRUNCATED: Fault = Fault::Invalid("a call ends early");
    let (length, rest) = calls.split_first_chunk::<LENGTH_BYTES>().ok_or(TRUNCATED)?;
    rest.split_at_checked(u16::from_le_bytes(*length).into()).ok_or(TRUNCATED)
}

/// Unreliable calls that wait for the end of the tick, so that they follow its state.
#[derive(Debug, Default)]
pub(crate) struct CallPacker {
    /// Each call, after its length.
    waiting: Vec<u8>,
    next_seq: u64,
}

impl CallPacker {
    /// The number of the next datagram.
    pub(crate) fn next_seq(&self) -> u64 {
        self.next_seq
    }

    pub(crate) fn push(&mut self, call: &[u8]) {
        debug_assert!(call.len() <= MAX_UNRELIABLE);
        self.waiting.extend((call.len() as u16).to_le_bytes());
        self.waiting.extend(call);
    }

    /// The bytes that are waiting.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Sends the calls that fit in about `room` bytes, drops the rest, and gives the bytes sent.
    pub(crate) fn send(
        &mut self,
        link: &mut dyn Connection,
        out: &mut BitWriter,
        room: usize,
    ) -> usize {
        let mut rest = &self.waiting[..];
        let mut sent = 0;
        while !rest.is_empty() && sent < room {
            UnreliableCalls::write_header(self.next_seq, out);
            let header = out.bytes().len();
            // The call that reaches `room` is still sent, or a thin link would never pass a long one.
            let mut taken = 0;
            while let Ok((call, _)) = split_call(&rest[taken..])
                && header + taken + LENGTH_BYTES + call.len() <= MAX_DATAGRAM
            {
                taken += LENGTH_BYTES + call.len();
                if sent + header + taken >= room {
                    break;
                }
            }
            let datagram = UnreliableCalls { seq: self.next_seq, calls: &rest[..taken] }.write(out);
            link.send(Channel::Datagram, datagram);
            sent += datagram.len();
            self.next_seq += 1;
            rest = &rest[taken..];
        }
        self.waiting.clear();
        sent
    }
}
