//! `Inputs`: consecutive inputs of one predicted actor, each as one whole value.

use super::Kind;
use crate::ids::ActorId;
use crate::link::MAX_DATAGRAM;
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, BitWriter};

/// The count of inputs takes one byte.
const MAX_COUNT: usize = u8::MAX as usize;
/// No header is longer.
const HEADER_BITS: usize = 128;

/// From a client: the start of an `Inputs` message.
pub(crate) struct InputsHeader {
    pub(crate) actor: ActorId,
    /// The number of the first input. Numbers wrap.
    pub(crate) first: u16,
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

        Kind::Inputs.begin(out);
        out.number(self.actor.0);
        out.put(self.first.into(), 16);
        out.put(count as u64, 8);
        for input in inputs.take(count) {
            out.append(input.bytes(), input.len());
        }
        count
    }

    /// Gives the header, and the count of inputs that follow it.
    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<(Self, u8)> {
        let actor = ActorId(reader.number()?);
        let first = reader.take(16)? as u16;
        let count = reader.take(8)? as u8;
        Ok((Self { actor, first }, count))
    }
}
