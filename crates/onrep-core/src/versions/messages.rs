//! Calls, replies and inputs between a server and an older client.
//!
//! Each message is written again in the other schema where it enters or leaves the server. So the code
//! that checks, queues and runs it knows only one.

use super::convert::Op;
use super::dialect::Dialect;
use super::plan::Crossing;
use crate::error::{RejectReason, ReplyError};

use crate::row::{Row, Rows};
use crate::schema::{Limits, Node, Route, Schema};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::messages::{
    CallHeader, CallTime, Kind, ReplyHeader, UNKNOWN_CALL, read_arguments,
};
use crate::wire::{Decoded, Fault};

/// What an older client's call comes to.
pub(crate) enum FromClient {
    /// A `Call` message in the server's schema.
    Call(Vec<u8>),
    /// The server no longer has the call. The header is in the client's schema.
    Removed(CallHeader),
}

impl Dialect {
    /// Converts a value into a row of `target`, within the limits of a call. Its cost is added to `work`.
    pub(crate) fn convert(
        &self,
        ops: &[Op],
        value: Row<'_>,
        target: &Node,
        work: &mut usize,
    ) -> Decoded<Rows> {
        let allowed = self.schema.limits.call_bytes;
        let mut budget = allowed;
        let row = self.translation.converter.row(ops, value, target.stride(), &mut budget);
        *work = work.saturating_add(allowed - budget + target.stride().weight());
        row.map_err(|_| Fault::Limit(Limits::CALL_BYTES))
    }

    /// Reads a value of `source`, and gives it as a `target`.
    fn cross(
        &self,
        (schema, source): (&Schema, &Node),
        reader: &mut BitReader<'_>,
        (ops, target): (&[Op], &Node),
        work: &mut usize,
    ) -> Decoded<Rows> {
        let mut value = Rows::default();
        *work = work.saturating_add(read_arguments(schema, source, reader, &mut value)?);
        self.convert(ops, value.all(), target, work)
    }

    fn cross_call<'a>(
        &'a self,
        [from, to]: [&Schema; 2],
        (header, mut reader): (CallHeader, BitReader<'_>),
        crossing: Crossing<'a>,
        work: &mut usize,
    ) -> Decoded<Vec<u8>> {
        let Crossing { type_index, call, arguments, .. } = crossing;
        let converted = CallHeader { type_index, call, ..header };
        let source = (from, from.layout(header.declared(from).arguments));
        let target = (arguments, to.layout(converted.declared(to).arguments));
        let value = self.cross(source, &mut reader, target, work)?;
        Ok(converted.write(to, value.all(), &mut BitWriter::default()).to_vec())
    }

    /// `None` if the client lacks the call, or could not take these arguments.
    pub(crate) fn call_to_client(&self, current: &Schema, message: &[u8]) -> Option<Vec<u8>> {
        let (header, reader) = CallHeader::read(current, message).ok()?;
        let crossing = self.translation.call_to_old(header.type_index, header.call)?;
        let has_time = CallTime::is_carried(&self.schema, crossing.type_index, true);
        let mut converted =
            self.cross_call([current, &self.schema], (header, reader), crossing, &mut 0).ok()?;
        if has_time {
            converted.extend(message.last_chunk::<{ CallTime::BYTES }>()?);
        }
        Some(converted)
    }

    /// The result has no time, which the server reads as a call arrives.
    pub(crate) fn call_from_client(
        &self,
        current: &Schema,
        message: &[u8],
        work: &mut usize,
    ) -> Decoded<FromClient> {
        let (header, reader) = CallHeader::read(&self.schema, message)?;
        if header.declared(&self.schema).spec.route != Route::Server {
            return Err(UNKNOWN_CALL);
        }
        let Some(crossing) = self.translation.call_to_new(header.type_index, header.call) else {
            return Ok(FromClient::Removed(header));
        };
        self.cross_call([&self.schema, current], (header, reader), crossing, work)
            .map(FromClient::Call)
    }

    /// The answer to a call that the server no longer has, if the call awaits one.
    pub(crate) fn refusal(&self, header: CallHeader) -> Option<Vec<u8>> {
        let error = ReplyError::Rejected(RejectReason::Unsupported);
        Some(header.reply()?.write(&self.schema, Err(&error), &mut BitWriter::default()).to_vec())
    }

    /// A value that the client could not take counts as unsendable.
    pub(crate) fn reply_to_client(&self, current: &Schema, message: &[u8]) -> Decoded<Vec<u8>> {
        let find =
            |header: ReplyHeader| self.translation.call_to_old(header.type_index, header.call);
        self.cross_reply([current, &self.schema], message, find, &mut 0)
    }

    pub(crate) fn reply_from_client(
        &self,
        current: &Schema,
        message: &[u8],
        work: &mut usize,
    ) -> Decoded<Vec<u8>> {
        let find = |header: ReplyHeader| {
            let is_asked_of_clients = header.declared(&self.schema).spec.route != Route::Server;
            self.translation
                .call_to_new(header.type_index, header.call)
                .filter(|_| is_asked_of_clients)
        };
        self.cross_reply([&self.schema, current], message, find, work)
    }

    fn cross_reply<'a>(
        &'a self,
        [from, to]: [&Schema; 2],
        message: &[u8],
        find: impl FnOnce(ReplyHeader) -> Option<Crossing<'a>>,
        work: &mut usize,
    ) -> Decoded<Vec<u8>> {
        let (_, mut reader) = Kind::of(message)?;
        let (header, error) = ReplyHeader::read(from, &mut reader)?;
        let Crossing { type_index, call, reply, .. } = find(header).ok_or(UNKNOWN_CALL)?;
        let converted = ReplyHeader { type_index, call, ..header };
        let (source, target) = (header.value(from)?, converted.value(to)?);
        let outcome = match error {
            Some(error) => Err(error),
            None => match self.cross((from, source), &mut reader, (reply, target), work) {
                Err(Fault::Limit(_)) => Err(ReplyError::Unsendable),
                value => Ok(value?),
            },
        };
        let outcome = outcome.as_ref().map(|value| (target, value.all()));
        Ok(converted.write(to, outcome, &mut BitWriter::default()).to_vec())
    }
}
