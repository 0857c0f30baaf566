//! `Inputs`, consecutive inputs of one predicted actor, and `PossessionEnd`, which says how many of
//! a client's inputs ran before it lost control of one.

use super::Kind;
use crate::ids::ActorId;
use crate::link::MAX_DATAGRAM;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::read_counter;
use crate::wire::{Decoded, Fault};

/// The count of inputs takes one byte.
const MAX_COUNT: usize = u8::MAX as usize;
/// No header is longer.
const HEADER_BITS: usize = 192;

/// From a client: the start of an `Inputs` message. `input.rs` has the inputs that follow.
#[derive(Clone, Copy)]
pub(crate) struct InputsHeader {
    pub(crate) actor: ActorId,
    /// The possession that they were given in.
    pub(crate) possession: u16,
    /// The number of the first input. Numbers wrap.
    pub(crate) first: u16,
    /// How many reliable calls the client has sent on this connection before the message.
    pub(crate) calls_before: u64,
}

impl InputsHeader {
    /// Writes a whole message, with as many of these encoded inputs as fit a datagram. Gives how
    /// many that is.
    pub(crate) fn write<'a>(
        self,
        inputs: impl Iterator<Item = &'a BitWriter> + Clone,
        out: &mut BitWriter,
    ) -> usize {
        let mut bits = HEADER_BITS;
        let mut count = 0;
        for input in inputs.clone().take(MAX_COUNT) {
            bits += input.len();
            if bits > MAX_DATAGRAM * 8 {
                break;
            }
            count += 1;
        }

        self.begin(count as u8, out);
        for input in inputs.take(count) {
            out.append(input.bytes(), input.len());
        }
        count
    }

    /// Starts a message that `count` inputs have to follow.
    pub(crate) fn begin(self, count: u8, out: &mut BitWriter) {
        Kind::Inputs.begin(out);
        out.number(self.actor.0);
        out.sized(self.possession.into(), 2);
        out.put(self.first.into(), 16);
        out.number(self.calls_before);
        out.put(count.into(), 8);
    }

    /// Gives the header, and the count of inputs that follow it.
    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<(Self, u8)> {
        // The server may keep a message from the ordered channel, and read it again in each tick.
        if reader.remaining() > MAX_DATAGRAM * 8 {
            return Err(Fault::Invalid("a message of inputs is larger than a datagram"));
        }
        let header = Self {
            actor: ActorId(reader.number()?),
            possession: reader.sized(2)? as u16,
            first: reader.take(16)? as u16,
            calls_before: read_counter(reader)?,
        };
        Ok((header, reader.take(8)? as u8))
    }
}

/// Why a client's inputs no longer move an actor.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PossessionEndReason {
    /// Despawned or torn off.
    Gone = 0,
    NotOwner = 1,
    Hidden = 2,
}

/// From the server. It counts as a [`Gone`](super::Gone), so it arrives even across a resume.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PossessionEnd {
    pub(crate) actor: ActorId,
    pub(crate) possession: u16,
    /// The number of the last input that ran. No later one of this possession ever will.
    pub(crate) last_input: u16,
    pub(crate) reason: PossessionEndReason,
}

impl PossessionEnd {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::PossessionEnd.begin(out);
        out.number(self.actor.0);
        out.sized(self.possession.into(), 2);
        out.put(self.last_input.into(), 16);
        out.put(self.reason as u64, 2);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            actor: ActorId(reader.number()?),
            possession: reader.sized(2)? as u16,
            last_input: reader.take(16)? as u16,
            reason: match reader.take(2)? {
                0 => PossessionEndReason::Gone,
                1 => PossessionEndReason::NotOwner,
                2 => PossessionEndReason::Hidden,
                _ => return Err(Fault::Invalid("a possession ended for an unknown reason")),
            },
        })
    }
}
