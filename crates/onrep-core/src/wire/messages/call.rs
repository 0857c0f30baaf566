//! `Call`: which call on which actor, then its arguments as one whole value, and perhaps a time.

use std::time::Duration;

use super::{Kind, ReplyHeader};
use crate::ids::{ActorId, Era, TypeIndex};
use crate::row::{Row, Rows};
use crate::schema::{CallSchema, Node, Schema};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::{expand, nearest_millis};
use crate::wire::whole::{Decoder, ITEM_WORK, write_value};
use crate::wire::{Decoded, Fault};

pub(crate) const UNKNOWN_CALL: Fault = Fault::Invalid("a call that this side does not take");

/// From either side. The type is sent too, so that a call can be named even if its actor is gone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CallHeader {
    pub(crate) actor: ActorId,
    pub(crate) type_index: TypeIndex,
    /// Its position among the calls of that type.
    pub(crate) call: u16,
    /// For a call with a reply, the number by which its sender knows that.
    pub(crate) question: Option<u64>,
    /// For a client's call that names a level actor, the era that the client had heard of. Zero is not sent.
    pub(crate) era: Era,
}

impl CallHeader {
    pub(crate) fn declared(self, schema: &Schema) -> &CallSchema {
        &schema.actor(self.type_index).calls[usize::from(self.call)]
    }

    /// Writes the whole message.
    pub(crate) fn write<'o>(
        self,
        schema: &Schema,
        arguments: Row<'_>,
        out: &'o mut BitWriter,
    ) -> &'o [u8] {
        if self.era == Era(0) {
            Kind::Call.begin(out);
        } else {
            Kind::CallInEra.begin(out);
            out.number(self.era.0);
        }
        out.number(self.actor.0);
        write_which(schema, self.type_index, self.call, out);
        if let Some(number) = self.question {
            out.number(number);
        }
        write_value(schema, out, schema.layout(self.declared(schema).arguments), arguments);
        out.bytes()
    }

    /// Gives only a call that the schema has, and a reader for [`read_arguments`].
    pub(crate) fn read<'m>(schema: &Schema, message: &'m [u8]) -> Decoded<(Self, BitReader<'m>)> {
        let (kind, mut reader) = Kind::of(message)?;
        let era = match kind {
            Kind::Call => Era(0),
            Kind::CallInEra => Era(reader.number()?),
            _ => return Err(UNKNOWN_CALL),
        };
        let actor = ActorId(reader.number()?);
        let (type_index, call) = read_which(schema, &mut reader)?;
        let mut header = Self { actor, type_index, call, question: None, era };
        if header.declared(schema).reply.is_some() {
            header.question = Some(reader.number()?);
        }
        Ok((header, reader))
    }

    /// That of its reply, if it has one.
    pub(crate) fn reply(self) -> Option<ReplyHeader> {
        Some(ReplyHeader { type_index: self.type_index, call: self.call, number: self.question? })
    }
}

/// Writes a type, and the position of one of its calls.
pub(super) fn write_which(schema: &Schema, type_index: TypeIndex, call: u16, out: &mut BitWriter) {
    out.put(type_index.0.into(), schema.type_bits());
    out.put(call.into(), schema.actor(type_index).call_bits());
}

pub(super) fn read_which(schema: &Schema, reader: &mut BitReader<'_>) -> Decoded<(TypeIndex, u16)> {
    let type_index = TypeIndex(reader.take(schema.type_bits())? as u16);
    let actor = schema.shared_actors().get(type_index).ok_or(UNKNOWN_CALL)?;
    let call = reader.take(actor.call_bits())? as usize;
    if call >= actor.calls.len() {
        return Err(UNKNOWN_CALL);
    }
    Ok((type_index, call as u16))
}

/// The last three bytes of some calls: the low bits of a point of the timeline, in milliseconds.
///
/// A client's call has what its frame drew, if the protocol has a type with a history. The server's
/// has when it is to run, if its actor has `with_motion`.
pub(crate) struct CallTime;

impl CallTime {
    pub(crate) const BYTES: usize = 3;

    pub(crate) fn is_carried(schema: &Schema, type_index: TypeIndex, is_from_server: bool) -> bool {
        if is_from_server {
            schema.actor(type_index).options.with_motion
        } else {
            schema.has_history()
        }
    }

    /// Overwrites the end of a message.
    pub(crate) fn write(message: &mut [u8], time: Duration) {
        if let Some(end) = message.last_chunk_mut::<{ Self::BYTES }>() {
            end.copy_from_slice(&nearest_millis(time).to_le_bytes()[..Self::BYTES]);
        }
    }

    /// The time with those low bits that is nearest to `near`.
    pub(crate) fn read(message: &[u8], near: Duration) -> Duration {
        let Some(&[low, middle, high]) = message.last_chunk() else { return near };
        let bits = u32::from_le_bytes([low, middle, high, 0]);
        Duration::from_millis(expand(bits.into(), 8 * Self::BYTES as u32, nearest_millis(near)))
    }
}

/// Reads a call's arguments into a single row, and gives the [`Decoder::work`].
pub(crate) fn read_arguments(
    schema: &Schema,
    node: &Node,
    reader: &mut BitReader<'_>,
    arguments: &mut Rows,
) -> Decoded<usize> {
    arguments.resize(1, node.stride());
    arguments.all_mut().clear();
    let mut decoder = Decoder::new(schema, &schema.limits, schema.limits.call_budget(), reader);
    decoder.value(node, &mut arguments.all_mut())?;
    Ok(decoder.work.saturating_add(node.stride().weight() + ITEM_WORK))
}
