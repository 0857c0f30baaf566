//! The pull feed on the server: "what changed since this cursor?"
//!
//! Pages are written from the shadows, so each shows the world as of the last tick. The server
//! keeps nothing that depends on whether a page arrived.

mod cursor;
mod envelope;
mod index;
mod page;

use self::cursor::{ChangeNumber, Cursor, CursorCipher};
use self::envelope::{Envelope, ListedLevel};
use self::index::{Index, Scan};
use self::page::ChangeWriter;
use super::{FORMAT, FeedConfig, MAX_LIMIT, RequestError, SCHEMA_END, STRINGS};
use crate::changes::Shadows;
use crate::ids::{ClientId, Tick};
use crate::json::Quoting;
use crate::world::{Protocol, World};

/// What a reader asks for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    /// `None` is the public view.
    pub(crate) client: Option<ClientId>,
    pub(crate) cursor: Option<&'a str>,
    pub(crate) limit: usize,
    pub(crate) quoting: Quoting,
}

pub(crate) struct Feed {
    config: FeedConfig,
    epoch: u64,
    fingerprint: u64,
    cipher: CursorCipher,
    index: Index,
}

impl Feed {
    pub(crate) fn new(protocol: &Protocol, config: FeedConfig, epoch: u64) -> Self {
        Self {
            epoch,
            fingerprint: protocol.schema().feed_fingerprint(),
            cipher: CursorCipher::new(epoch),
            index: Index::new(protocol, config.max_notes),
            config,
        }
    }

    /// Starts over if the server has another world.
    pub(crate) fn follow_epoch(&mut self, protocol: &Protocol, epoch: u64) {
        if self.epoch != epoch {
            *self = Self::new(protocol, self.config.clone(), epoch);
        }
    }

    /// Takes in a tick, after the shadows are updated and before the journal is cleared.
    pub(crate) fn update(&mut self, world: &World, shadows: &Shadows, tick: Tick) {
        self.index.update(world, shadows, tick);
    }

    pub(crate) fn page(
        &mut self,
        world: &World,
        shadows: &Shadows,
        tick: Tick,
        request: Request<'_>,
    ) -> Result<Vec<u8>, RequestError> {
        if !(1..=MAX_LIMIT).contains(&request.limit) {
            return Err(RequestError::BadLimit);
        }
        let (schema, cursor) = split_schema(request.cursor);
        let dialects = world.protocol().dialects().all();
        let fingerprint = schema.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let asked = fingerprint.filter(|asked| *asked != self.fingerprint);
        let dialect = dialects.iter().rfind(|dialect| Some(dialect.feed_fingerprint) == asked);
        let accepts: Vec<_> =
            dialects.iter().map(|it| format!("{:016x}", it.feed_fingerprint)).collect();
        // A reader whose schema is not served starts afresh, in that of the server.
        let is_served = asked.is_none() || dialect.is_some();
        let resumed = self.resume(Request { cursor, ..request })?.filter(|_| is_served);
        if let Some(client) = request.client {
            self.index.record_read(client);
        }
        let head = self.index.head();
        let start = resumed.unwrap_or(Cursor { began: head, position: ChangeNumber::NONE });
        let levels: Option<Vec<_>> = self
            .index
            .levels_after(resumed.map_or(ChangeNumber::NONE, Cursor::notes_after))
            .map(|tags| {
                tags.map(|tag| ListedLevel { name: tag.level.name(), placing: tag.placing.0 })
                    .collect()
            });
        let envelope = Envelope {
            levels: levels.as_deref(),
            format: FORMAT,
            integers: (request.quoting == Quoting::Integers).then_some(STRINGS),
            protocol: dialect.map_or(self.fingerprint, |dialect| dialect.feed_fingerprint),
            accepts: if resumed.is_none() { &accepts } else { &[] },
            epoch: self.epoch,
            client: request.client.map(|client| request.quoting.unsigned(client.get())),
            time: world.time().as_secs_f64(),
            time_scale: Some(world.time_scale()).filter(|scale| *scale != 1.0),
            after: request.cursor,
            reset: resumed.is_none(),
            changes: &[],
            cursor: "",
            more: false,
        };

        let max_bytes = self.config.page_bytes.saturating_sub(envelope.head_len());
        let scan = Scan::new(&self.index, world, request.client, start);
        let changes =
            ChangeWriter::new(world, shadows, dialect.map(|it| &**it), request, max_bytes)
                .write(scan);
        let position = changes.stopped_after.unwrap_or(head);
        let mut cursor = self.cipher.encrypt(request.client, Cursor { position, ..start }, tick);
        if let Some(schema) = schema.filter(|_| is_served) {
            cursor = format!("{schema}{SCHEMA_END}{cursor}");
        }
        // Before its first tick the index is empty, which must not pass for an empty world.
        let more = changes.stopped_after.is_some() || !self.index.is_filled();
        Ok(Envelope { changes: &changes.json, cursor: &cursor, more, ..envelope }.to_bytes())
    }

    /// Where a reader goes on from. `None` if it has to start a full sync.
    fn resume(&mut self, request: Request<'_>) -> Result<Option<Cursor>, RequestError> {
        let Some(text) = request.cursor else { return Ok(None) };
        let cursor = self.cipher.decrypt(request.client, text)?;
        Ok(cursor.filter(|cursor| self.index.can_follow(request.client, *cursor)))
    }
}

/// The fingerprint that a cursor starts with, if any, and the cursor proper, if there is one.
fn split_schema(cursor: Option<&str>) -> (Option<&str>, Option<&str>) {
    match cursor.and_then(|cursor| cursor.split_once(SCHEMA_END)) {
        Some((digits, rest))
            if digits.len() == 16 && digits.bytes().all(|it| it.is_ascii_hexdigit()) =>
        {
            (Some(digits), Some(rest).filter(|rest| !rest.is_empty()))
        }
        _ => (None, cursor),
    }
}
