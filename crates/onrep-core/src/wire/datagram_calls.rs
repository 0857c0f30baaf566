//! Unreliable calls, packed into datagrams. Each call runs at most once.

use super::acks::Received;
use super::bits::{BitReader, BitWriter};
use super::message::Kind;
use super::packet::read_counter;
use super::{Decoded, Fault};
use crate::link::{Channel, Connection, MAX_DATAGRAM};

/// The largest encoded unreliable call or input, in bytes.
pub(crate) const MAX_UNRELIABLE: usize = 1024;

/// Calls that wait for the end of the tick, so that they follow its state.
#[derive(Debug, Default)]
pub(crate) struct CallPacker {
    /// Each call, after its length in two bytes.
    waiting: Vec<u8>,
    seq: u64,
}

impl CallPacker {
    pub(crate) fn push(&mut self, call: &[u8]) {
        self.waiting.extend((call.len() as u16).to_le_bytes());
        self.waiting.extend(call);
    }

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
        let (mut rest, mut sent) = (&self.waiting[..], 0);
        while !rest.is_empty() && sent < room {
            Kind::UnreliableCalls.begin(out).number(self.seq);
            out.align();
            self.seq += 1;
            while let Ok((call, after)) = split_call(rest)
                && out.len() / 8 + call.len() + 2 <= MAX_DATAGRAM
            {
                out.append(rest, (call.len() + 2) * 8);
                rest = after;
                if sent + out.len() / 8 >= room {
                    break;
                }
            }
            link.send(Channel::Datagram, out.bytes());
            sent += out.bytes().len();
        }
        self.waiting.clear();
        sent
    }
}

/// The calls of a datagram, for [`split_call`]; none if it has been seen before.
pub(crate) fn fresh_calls<'a>(
    reader: &mut BitReader<'a>,
    seen: &mut Received,
) -> Decoded<&'a [u8]> {
    Ok(if seen.insert(read_counter(reader)?) { reader.rest() } else { &[] })
}

/// The first call, and those after it.
pub(crate) fn split_call(calls: &[u8]) -> Decoded<(&[u8], &[u8])> {
    let split = calls
        .split_first_chunk()
        .and_then(|(len, rest)| rest.split_at_checked(u16::from_le_bytes(*len).into()));
    split.ok_or(Fault::Invalid("a call ends early"))
}
