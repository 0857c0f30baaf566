//! `Writes`: an owner's values for an actor's `from_owner` fields.
//!
//! After the header, each such field has a flag. If that is set, the field's count of overrulings
//! follows, and then its value, whole.

use super::Kind;
use crate::ids::ActorId;
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, BitWriter};

/// From a client.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WritesHeader {
    pub(crate) actor: ActorId,
    /// It goes up with each change, and wraps. The newest wins.
    pub(crate) number: u16,
    /// The low bits of the milliseconds that the client's changes have taken, without its rests.
    pub(crate) millis: u16,
}

impl WritesHeader {
    pub(crate) fn write(self, out: &mut BitWriter) {
        Kind::Writes.begin(out);
        out.number(self.actor.0);
        out.put(self.number.into(), 16);
        out.put(self.millis.into(), 16);
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            actor: ActorId(reader.number()?),
            number: reader.take(16)? as u16,
            millis: reader.take(16)? as u16,
        })
    }
}
