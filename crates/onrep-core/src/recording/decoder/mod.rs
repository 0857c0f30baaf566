//! Following a replay's chunks, in the schema that it holds. It needs none of the game's code.

mod entries;

use std::time::Duration;

use self::entries::{Entries, Read, WORLD_LIMIT};
pub(crate) use self::entries::{Entry, RecordedCall};
use super::bytes::Reader;
use super::chunk::{Header, Kind, MAX_TIME, Micros, micros};
use super::encoder::CHUNK_BYTES;
use super::error::ReplayError;
use super::file::Replay;

/// No entry takes more bytes in a file than this many times what its actor does in memory.
const MAX_EXPANSION: usize = 4;

/// Its times count from the start of the replay, as a game sees them.
pub(crate) struct Decoder {
    pub(crate) replay: Replay,
    pub(crate) entries: Entries,
    /// The payload that is being read, how far, and where its chunk starts.
    payload: Vec<u8>,
    position: usize,
    offset: u64,
    next_offset: u64,
    max_payload: usize,
}

impl Decoder {
    /// It has no state until the first [`seek`](Self::seek). That may take up to `max_bytes`.
    pub(crate) fn new(replay: Replay, max_bytes: usize) -> Self {
        let entries = Entries::new(replay.schema.clone(), max_bytes);
        // A chunk ends with the entry that fills it.
        let max_payload = max_bytes.saturating_mul(MAX_EXPANSION).saturating_add(CHUNK_BYTES);
        Self {
            replay,
            entries,
            payload: Vec::new(),
            position: 0,
            offset: 0,
            next_offset: u64::MAX,
            max_payload,
        }
    }

    fn stored_time(&self, at: Duration) -> Micros {
        (self.replay.start + micros(at)).min(MAX_TIME)
    }

    /// The time of the last entry that was read.
    pub(crate) fn at(&self) -> Duration {
        Duration::from_micros(self.entries.state.clock.at.saturating_sub(self.replay.start))
    }

    /// How long before `at` the last tick arrived.
    pub(crate) fn age_at(&self, at: Duration) -> Duration {
        Duration::from_micros(self.stored_time(at).saturating_sub(self.entries.state.arrival.at))
    }

    /// The server's steady time at a time that is not before the last entry.
    pub(crate) fn steady_at(&self, at: Duration) -> Duration {
        Duration::from_micros(self.entries.state.clock.steady_at(self.stored_time(at)))
    }

    /// Gives the state all that is up to `at`, from the last keyframe before it.
    pub(crate) fn seek(&mut self, at: Duration) -> Result<(), ReplayError> {
        self.seek_stored(self.stored_time(at))
    }

    /// As [`seek`](Self::seek), but leaves the entries of `at` itself to be read.
    pub(crate) fn seek_before(&mut self, at: Duration) -> Result<(), ReplayError> {
        match self.stored_time(at).checked_sub(1) {
            Some(until) => self.seek_stored(until),
            None => {
                self.restart_from(self.replay.first_offset);
                Ok(())
            }
        }
    }

    fn restart_from(&mut self, offset: u64) {
        self.next_offset = offset;
        self.entries.clear();
        self.position = self.payload.len();
    }

    fn seek_stored(&mut self, until: Micros) -> Result<(), ReplayError> {
        let (offset, mut is_in_keyframe) = self.replay.entry_point(until);
        self.restart_from(offset);
        while is_in_keyframe && let Some(header) = self.replay.header(self.next_offset)? {
            is_in_keyframe = header.kind != Kind::Keyframe;
            self.enter(header, header.kind != Kind::Marker)?;
            self.skip_to(MAX_TIME)?;
        }
        self.entries.spare = Vec::new();
        while self.skip_to(until)? && self.next_chunk(until)? {}
        Ok(())
    }

    /// Applies the next entry, if there is one up to `at`. After an error only a seek may follow.
    pub(crate) fn next(&mut self, at: Duration) -> Result<Option<Entry>, ReplayError> {
        let until = self.stored_time(at);
        while self.position < self.payload.len() || self.next_chunk(until)? {
            let mut reader = Reader(&self.payload[self.position..]);
            let read =
                self.entries.read(&mut reader, until).map_err(|flaw| flaw.at(self.offset))?;
            self.position = self.payload.len() - reader.0.len();
            match read {
                Read::Entry(entry) => return Ok(Some(entry)),
                Read::Time => {}
                Read::TooEarly => break,
            }
        }
        Ok(None)
    }

    /// Applies this chunk's entries up to a time. True if that is all of them.
    fn skip_to(&mut self, until: Micros) -> Result<bool, ReplayError> {
        let mut reader = Reader(&self.payload[self.position..]);
        while !reader.0.is_empty() {
            let read =
                self.entries.read(&mut reader, until).map_err(|flaw| flaw.at(self.offset))?;
            if matches!(read, Read::TooEarly) {
                break;
            }
        }
        let left = reader.0.len();
        self.position = self.payload.len() - left;
        Ok(left == 0)
    }

    /// Starts on the next chunk that has entries. False if none starts by `until`.
    fn next_chunk(&mut self, until: Micros) -> Result<bool, ReplayError> {
        while let Some(header) = self.replay.header(self.next_offset)? {
            // A marker is written at once, and so ahead of the entries that lead up to it.
            if header.start > until && header.kind != Kind::Marker {
                break;
            }
            // A keyframe that is reached by playing says nothing new.
            let has_entries = header.kind == Kind::Entries && header.len > 0;
            self.enter(header, has_entries)?;
            if has_entries {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves past a chunk's header, and reads its payload if that is wanted.
    fn enter(&mut self, header: Header, is_wanted: bool) -> Result<(), ReplayError> {
        self.offset = self.next_offset;
        self.next_offset += header.size();
        if is_wanted {
            if header.len > self.max_payload {
                return Err(ReplayError::OverLimit(WORLD_LIMIT));
            }
            let read = self.replay.payload(self.offset, header, &mut self.payload);
            self.position = if read.is_ok() { 0 } else { self.payload.len() };
            self.entries.last_slot = 0;
            read?;
        }
        Ok(())
    }
}
