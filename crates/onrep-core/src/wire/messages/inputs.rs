//! `Inputs`: consecutive inputs of one predicted actor, each as one whole value.

use super::Kind;
use crate::ids::ActorId;
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, BitWriter};

/// From a client: the start of an `Inputs` message.
pub(crate) struct InputsHeader {
    pub(crate) actor: ActorId,
    /// The number of the first input. Numbers wrap.
    pub(crate) first: u16,
    pub(crate) count: u8,
}

impl InputsHeader {
    pub(crate) fn write(self, out: &mut BitWriter) {
        Kind::Inputs.begin(out);
        out.number(self.actor.0);
        out.put(self.first.into(), 16);
        out.put(self.count.into(), 8);
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            actor: ActorId(reader.number()?),
            first: reader.take(16)? as u16,
            count: reader.take(8)? as u8,
        })
    }
}
