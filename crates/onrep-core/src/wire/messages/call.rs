//! `Call`: which call on which actor, then its arguments as one whole value.

use super::Kind;
use crate::ids::{ActorId, TypeIndex};
use crate::row::{Row, Rows};
use crate::schema::{CallSchema, Node, Schema};
use crate::wire::bits::{BitReader, BitWriter};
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
        Kind::Call.begin(out);
        out.number(self.actor.0);
        out.put(self.type_index.0.into(), schema.type_bits());
        out.put(self.call.into(), schema.actor(self.type_index).call_bits());
        write_value(schema, out, schema.layout(self.declared(schema).arguments), arguments);
        out.bytes()
    }

    /// Gives only a call that the schema has. [`read_arguments`] reads on.
    pub(crate) fn read(schema: &Schema, reader: &mut BitReader<'_>) -> Decoded<Self> {
        let actor = ActorId(reader.number()?);
        let type_index = TypeIndex(reader.take(schema.type_bits())? as u16);
        let actor_schema = schema.actors().get(type_index).ok_or(UNKNOWN_CALL)?;
        let call = reader.take(actor_schema.call_bits())? as usize;
        if call >= actor_schema.calls.len() {
            return Err(UNKNOWN_CALL);
        }
        Ok(Self { actor, type_index, call: call as u16 })
    }
}

/// Reads a call's arguments or an input into a single row, and gives the [`Decoder::work`].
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
