//! `Reply`: which call it answers, then the value as one whole, or why there is none.

use super::call::{read_which, write_which};
use super::{Kind, UNKNOWN_CALL};
use crate::error::{RejectReason, ReplyError};
use crate::ids::TypeIndex;
use crate::row::Row;
use crate::schema::{CallSchema, Node, Schema};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::whole::write_value;
use crate::wire::{Decoded, Fault};

/// A validator's reason is cut to this many bytes, and a longer one from a peer is refused.
const MAX_REASON: usize = 1024;

/// The errors that have no text, by their code. The next code is a drop, which has.
const PLAIN_ERRORS: [ReplyError; 7] = [
    ReplyError::Unanswered,
    ReplyError::Unsendable,
    ReplyError::Rejected(RejectReason::Gone),
    ReplyError::Rejected(RejectReason::NotOwner),
    ReplyError::Rejected(RejectReason::NonFinite),
    ReplyError::Rejected(RejectReason::Busy),
    ReplyError::Rejected(RejectReason::Unsupported),
];
const DROPPED: u64 = 7;

const CODE_BITS: u32 = 3;

/// From either side. It names the call, so that it can be read and profiled even if nobody awaits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ReplyHeader {
    pub(crate) type_index: TypeIndex,
    pub(crate) call: u16,
    /// The one that the call carried.
    pub(crate) number: u64,
}

impl ReplyHeader {
    pub(crate) fn declared(self, schema: &Schema) -> &CallSchema {
        &schema.actor(self.type_index).calls[usize::from(self.call)]
    }

    /// The layout of its value. Fails if the call has no reply.
    pub(crate) fn value(self, schema: &Schema) -> Decoded<&Node> {
        Ok(schema.layout(self.declared(schema).reply.ok_or(UNKNOWN_CALL)?))
    }

    /// Writes the whole message.
    pub(crate) fn write<'o>(
        self,
        schema: &Schema,
        outcome: Result<(&Node, Row<'_>), &ReplyError>,
        out: &'o mut BitWriter,
    ) -> &'o [u8] {
        Kind::Reply.begin(out);
        write_which(schema, self.type_index, self.call, out);
        out.number(self.number);
        out.flag(outcome.is_err());
        match outcome {
            Ok((node, value)) => write_value(schema, out, node, value),
            Err(error) => write_error(error, out),
        }
        out.bytes()
    }

    /// Gives the error too, if it is one. Otherwise the value follows, as a call's arguments do.
    pub(crate) fn read(
        schema: &Schema,
        reader: &mut BitReader<'_>,
    ) -> Decoded<(Self, Option<ReplyError>)> {
        let (type_index, call) = read_which(schema, reader)?;
        let header = Self { type_index, call, number: reader.number()? };
        let error = if reader.flag()? { Some(read_error(reader)?) } else { None };
        Ok((header, error))
    }
}

fn write_error(error: &ReplyError, out: &mut BitWriter) {
    if let ReplyError::Rejected(RejectReason::Dropped(reason)) = error {
        out.put(DROPPED, CODE_BITS);
        out.blob(&reason.as_bytes()[..reason.floor_char_boundary(MAX_REASON)]);
    } else {
        let code = PLAIN_ERRORS.iter().position(|known| known == error).unwrap_or(0);
        out.put(code as u64, CODE_BITS);
    }
}

fn read_reason(reader: &mut BitReader<'_>) -> Decoded<String> {
    let reason = reader.text()?;
    if reason.len() > MAX_REASON {
        return Err(Fault::Invalid("a reply's reason is too long"));
    }
    Ok(reason)
}

fn read_error(reader: &mut BitReader<'_>) -> Decoded<ReplyError> {
    match reader.take(CODE_BITS)? {
        DROPPED => Ok(ReplyError::Rejected(RejectReason::Dropped(read_reason(reader)?))),
        code => PLAIN_ERRORS
            .get(code as usize)
            .cloned()
            .ok_or(Fault::Invalid("a reply failed for an unknown reason")),
    }
}
