//! Writing an answer, and taking one in. A value is held to the rules of a call's arguments.

use crate::error::{Error, ReplyError};
use crate::ids::{ActorId, ClientId};
use crate::row::Rows;
use crate::schema::{Limits, Route, Schema};
use crate::wire::bits::BitWriter;
use crate::wire::messages::{Kind, ReplyHeader, UNKNOWN_CALL, read_arguments};
use crate::wire::{Decoded, Fault};
use crate::world::{Answer, World, check_arguments};

/// Writes an answer's `Reply` message, and tells `named` of each actor that its value refers to.
pub(crate) fn write_answer<'o>(
    schema: &Schema,
    answer: &Answer,
    out: &'o mut BitWriter,
    named: &mut impl FnMut(ActorId),
) -> &'o [u8] {
    let header = answer.header;
    let error = match &answer.outcome {
        Err(error) => error,
        Ok(value) => match write_value(schema, header, value, out, named) {
            Ok(()) => return out.bytes(),
            Err(error) => {
                tracing::warn!(%error, "an answer cannot be sent");
                &ReplyError::Unsendable
            }
        },
    };
    header.write(schema, Err(error), out)
}

fn write_value(
    schema: &Schema,
    header: ReplyHeader,
    value: &Rows,
    out: &mut BitWriter,
    named: &mut impl FnMut(ActorId),
) -> Result<(), Error> {
    let declared = header.declared(schema);
    let node = header.value(schema).map_err(|_| Error::Gone)?;
    check_arguments(schema, &declared.name, node, value.all(), declared.spec.non_finite)?;
    if header.write(schema, Ok((node, value.all())), out).len() > schema.limits.client_message() {
        return Err(Error::OverLimit { name: declared.name.clone(), limit: Limits::CALL_BYTES });
    }
    schema.each_ref(node, value.all(), named);
    Ok(())
}

/// A `Reply` message that has been read.
pub(crate) struct ReceivedReply<'a> {
    header: ReplyHeader,
    outcome: Result<&'a Rows, ReplyError>,
    /// What decoding it cost.
    pub(crate) work: usize,
}

impl<'a> ReceivedReply<'a> {
    /// `value` is scratch.
    pub(crate) fn read(world: &World, message: &[u8], value: &'a mut Rows) -> Decoded<Self> {
        let schema = world.schema();
        let (_, mut reader) = Kind::of(message)?;
        let (header, error) = ReplyHeader::read(schema, &mut reader)?;
        let node = header.value(schema)?;
        let spec = header.declared(schema).spec;
        if (spec.route == Route::Server) == world.is_server() {
            return Err(UNKNOWN_CALL);
        }
        if let Some(error) = error {
            return Ok(Self { header, outcome: Err(error), work: message.len() });
        }
        let work = read_arguments(schema, node, &mut reader, value)?;
        let is_fit = spec.non_finite || schema.all_finite(node, value.all());
        Ok(Self {
            header,
            outcome: if is_fit { Ok(value) } else { Err(ReplyError::Unsendable) },
            work,
        })
    }

    /// Calls `found` with each actor that its value refers to.
    pub(crate) fn each_ref(&self, schema: &Schema, found: &mut impl FnMut(ActorId)) {
        if let (Ok(node), Ok(value)) = (self.header.value(schema), &self.outcome) {
            schema.each_ref(node, value.all(), found);
        }
    }

    /// Resolves the reply that it answers, if that is awaited from this client, or from the server.
    pub(crate) fn resolve(self, world: &mut World, from: Option<ClientId>) -> Decoded<()> {
        let resolved = world.resolve_reply(from, self.header, self.outcome.map(Rows::all));
        resolved.ok_or(Fault::Value("a reply"))
    }
}
