//! Opening a replay: one pass over the headers of its chunks, which finds its keyframes and markers.
//!
//! There is no index at the end, so a file that a crash has cut off opens as any other does.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::bytes::Reader;
use super::chunk::{FORMAT, HEADER_BYTES, Header, Kind, MAGIC, Micros, PREAMBLE_BYTES};
use super::error::{Flaw, ReplayError};
use crate::ids::ClientId;
use crate::schema::Schema;
use crate::versions::import_recorded;

pub(super) const MAX_MARKER_BYTES: usize = 256;
/// These bound the memory of what is found. Each is far past a month of play.
const MAX_MARKERS: usize = 1 << 18;
const MAX_KEYFRAMES: usize = 1 << 22;
/// The schema's limit, and the viewer.
const MAX_HEAD_BYTES: usize = (16 << 20) + 16;
const BLOCK_BYTES: usize = 1 << 16;

/// A named point of a replay, from [`Recording::mark`](super::Recording::mark).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marker {
    /// From the start of the replay.
    pub at: Duration,
    /// What the game called it.
    pub name: String,
}

trait Bytes: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Bytes for T {}

struct Source {
    bytes: BufReader<Box<dyn Bytes>>,
    /// `None` after an error, when it is not known.
    position: Option<u64>,
    len: u64,
    /// What an error calls it.
    name: String,
}

impl Source {
    fn read_at(&mut self, offset: u64, out: &mut [u8]) -> Result<(), ReplayError> {
        let moved = match self.position.take() {
            // This keeps what is buffered.
            Some(position) => self.bytes.seek_relative(offset as i64 - position as i64),
            None => self.bytes.seek(io::SeekFrom::Start(offset)).map(drop),
        };
        let read = moved.and_then(|()| self.bytes.read_exact(out));
        read.map_err(|cause| ReplayError::io(format!("read {}", self.name), cause))?;
        self.position = Some(offset + out.len() as u64);
        Ok(())
    }

    /// `None` if the file ends before the chunk does.
    fn header(&mut self, offset: u64) -> Result<Option<Header>, ReplayError> {
        if offset + HEADER_BYTES as u64 > self.len {
            return Ok(None);
        }
        let mut bytes = [0; HEADER_BYTES];
        self.read_at(offset, &mut bytes)?;
        match Header::read(&bytes) {
            Ok(header) => Ok((offset + header.size() <= self.len).then_some(header)),
            Err(_) if self.is_zeros_from(offset + HEADER_BYTES as u64 - 1)? => Ok(None),
            Err(flaw) => Err(flaw.at(offset)),
        }
    }

    /// When the power fails, a file system may leave zeros in place of the last blocks.
    fn is_zeros_from(&mut self, mut offset: u64) -> Result<bool, ReplayError> {
        let mut block = vec![0; BLOCK_BYTES];
        while offset < self.len {
            block.truncate((self.len - offset).try_into().unwrap_or(usize::MAX));
            self.read_at(offset, &mut block)?;
            if block.iter().any(|byte| *byte != 0) {
                return Ok(false);
            }
            offset += block.len() as u64;
        }
        Ok(true)
    }

    fn payload(
        &mut self,
        offset: u64,
        header: Header,
        out: &mut Vec<u8>,
    ) -> Result<(), ReplayError> {
        out.resize(header.len, 0);
        self.read_at(offset + HEADER_BYTES as u64, out)?;
        header.check(out).map_err(|flaw| flaw.at(offset))
    }

    /// Whether the end of a chunk, and all that follows it, has been left as zeros.
    fn is_unwritten(&mut self, offset: u64, header: Header) -> Result<bool, ReplayError> {
        let end = offset + header.size();
        if header.len == 0 || !self.is_zeros_from(end - 1)? {
            return Ok(false);
        }
        // In blocks, since no limit on memory is known yet.
        let mut hasher = crc32fast::Hasher::new();
        let mut block = vec![0; BLOCK_BYTES];
        for at in (offset + HEADER_BYTES as u64..end).step_by(BLOCK_BYTES) {
            block.truncate((end - at) as usize);
            self.read_at(at, &mut block)?;
            hasher.update(&block);
        }
        Ok(hasher.finalize() != header.checksum)
    }
}

/// A recording that can be [played](crate::replay::Playback).
///
/// Opening one reads its schema, its markers and the header of each chunk. The rest is read, and checked, as it
/// plays.
pub struct Replay {
    source: Source,
    pub(super) schema: Arc<Schema>,
    viewer: Option<ClientId>,
    /// The times that it plays between. A clip also holds what leads up to its start.
    pub(super) start: Micros,
    pub(super) end: Micros,
    /// Where its chunks after the head start, and where the last whole one ends.
    pub(super) first_offset: u64,
    end_offset: u64,
    /// The time and the offset of each.
    keyframes: Vec<(Micros, u64)>,
    markers: Vec<Marker>,
    is_complete: bool,
}

impl Replay {
    /// Opens a file. One that is still being written, or was cut off, has what was written by now.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let name = format!("the replay {}", path.as_ref().display());
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (len, file) = opened.map_err(|cause| ReplayError::io(format!("open {name}"), cause))?;
        Self::read(Source { bytes: BufReader::new(Box::new(file)), position: Some(0), len, name })
    }

    /// Opens a replay in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, ReplayError> {
        let bytes = bytes.into();
        let (len, name) = (bytes.len() as u64, "the replay".into());
        // Memory needs no buffer.
        let bytes = BufReader::with_capacity(0, Box::new(Cursor::new(bytes)) as Box<dyn Bytes>);
        Self::read(Source { bytes, position: Some(0), len, name })
    }

    /// Copies the whole replay, as to save a clip or to send it to a player.
    pub fn write_to(&mut self, mut writer: impl io::Write) -> Result<(), ReplayError> {
        self.source.position = None;
        let bytes = &mut self.source.bytes;
        let copied =
            bytes.rewind().and_then(|()| io::copy(&mut bytes.take(self.end_offset), &mut writer));
        copied
            .map(drop)
            .map_err(|cause| ReplayError::io(format!("copy {}", self.source.name), cause))
    }

    /// How long it plays.
    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.end - self.start)
    }

    /// The markers, earliest first.
    pub fn markers(&self) -> &[Marker] {
        &self.markers
    }

    /// False if it was cut off, or is still being written.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The client whose view it has. `None` if it has everything.
    pub fn viewer(&self) -> Option<ClientId> {
        self.viewer
    }

    /// The name of the protocol that recorded it.
    pub fn game(&self) -> &str {
        &self.schema.name
    }

    /// The [version](crate::ProtocolBuilder::version) that recorded it.
    pub fn version(&self) -> u32 {
        self.schema.version
    }

    /// Checks each chunk against its checksum. Playing does not, since it passes over keyframes. An error comes
    /// with the time at which the chunk starts.
    pub(crate) fn verify(&mut self) -> Result<(), (Duration, ReplayError)> {
        let mut offset = self.first_offset;
        let mut at = Duration::ZERO;
        let mut payload = Vec::new();
        while let Some(header) = self.header(offset).map_err(|error| (at, error))? {
            at = Duration::from_micros(header.start.saturating_sub(self.start));
            self.payload(offset, header, &mut payload).map_err(|error| (at, error))?;
            offset += header.size();
        }
        Ok(())
    }

    pub(crate) fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn read(mut source: Source) -> Result<Self, ReplayError> {
        let offset = PREAMBLE_BYTES as u64;
        let mut preamble = [0; PREAMBLE_BYTES];
        if source.len >= offset {
            source.read_at(0, &mut preamble)?;
        }
        let format = preamble.strip_prefix(MAGIC).and_then(|rest| rest.first_chunk());
        match format.map(|bytes| u32::from_le_bytes(*bytes)) {
            Some(FORMAT) => {}
            None | Some(0) => return Err(ReplayError::NotAReplay),
            Some(newer) => return Err(ReplayError::NewerFormat(newer)),
        }
        let head = source.header(offset)?.ok_or(ReplayError::NotAReplay)?;
        if head.kind != Kind::Head || head.len > MAX_HEAD_BYTES {
            return Err(Flaw::Invalid("it does not start with its schema").at(offset));
        }
        if source.is_unwritten(offset, head)? {
            return Err(ReplayError::NotAReplay);
        }
        let mut payload = Vec::new();
        source.payload(offset, head, &mut payload)?;
        let mut reader = Reader(&payload);
        let viewer = reader.optional().map_err(|flaw| flaw.at(offset))?.map(ClientId::new);
        let schema = import_recorded(reader.0);
        let schema = schema.map_err(|problem| ReplayError::Damaged {
            offset,
            what: format!("its schema {problem}"),
        })?;
        let first_offset = offset + head.size();
        let mut replay = Self {
            source,
            schema: Arc::new(schema),
            viewer,
            start: head.start,
            end: 0,
            first_offset,
            end_offset: first_offset,
            keyframes: Vec::new(),
            markers: Vec::new(),
            is_complete: false,
        };
        replay.scan()?;
        replay.end = replay.end.max(replay.start);
        let duration = replay.duration();
        replay.markers.retain(|marker| marker.at <= duration);
        replay.markers.sort_by_key(|marker| marker.at);
        Ok(replay)
    }

    fn scan(&mut self) -> Result<(), ReplayError> {
        let mut keyframe_offset = None;
        let mut next = self.source.header(self.end_offset)?;
        while let Some(header) = next.filter(|_| !self.is_complete) {
            let offset = self.end_offset;
            next = match header.kind {
                Kind::End => None,
                _ => self.source.header(offset + header.size())?,
            };
            if next.is_none() && self.source.is_unwritten(offset, header)? {
                break;
            }
            let invalid = |what| Err(Flaw::Invalid(what).at(offset));
            match header.kind {
                Kind::Marker => self.add_marker(offset, header)?,
                _ if header.start < self.end => return invalid("its chunks are out of order"),
                Kind::KeyframePart => _ = keyframe_offset.get_or_insert(offset),
                Kind::Keyframe if self.keyframes.len() == MAX_KEYFRAMES => {
                    return Err(ReplayError::OverLimit(
                        "4,194,304 keyframes; record shorter files",
                    ));
                }
                Kind::Keyframe => {
                    self.keyframes.push((header.start, keyframe_offset.take().unwrap_or(offset)))
                }
                Kind::Head => return invalid("it has a second schema"),
                Kind::Entries | Kind::End if keyframe_offset.is_some() => {
                    return invalid("a keyframe is unfinished");
                }
                Kind::Entries => {}
                Kind::End => self.is_complete = true,
            }
            if header.kind != Kind::Marker {
                self.end = header.end;
            }
            self.end_offset += header.size();
        }
        Ok(())
    }

    fn add_marker(&mut self, offset: u64, header: Header) -> Result<(), ReplayError> {
        if self.markers.len() == MAX_MARKERS || header.len > MAX_MARKER_BYTES {
            return Err(ReplayError::OverLimit("262,144 markers of 256 bytes; mark less often"));
        }
        let mut name = Vec::new();
        self.source.payload(offset, header, &mut name)?;
        let name = String::from_utf8(name)
            .map_err(|_| Flaw::Invalid("a marker is not UTF-8").at(offset))?;
        let at = header.start.checked_sub(self.start).map(Duration::from_micros);
        self.markers.extend(at.map(|at| Marker { at, name }));
        Ok(())
    }

    /// The offset to read from for the state at a time, and whether a keyframe is there.
    pub(super) fn entry_point(&self, at: Micros) -> (u64, bool) {
        match self.keyframes[..self.keyframes.partition_point(|(time, _)| *time <= at)].last() {
            Some((_, offset)) => (*offset, true),
            None => (self.first_offset, false),
        }
    }

    /// `None` past the last whole chunk.
    pub(super) fn header(&mut self, offset: u64) -> Result<Option<Header>, ReplayError> {
        if offset < self.end_offset { self.source.header(offset) } else { Ok(None) }
    }

    pub(super) fn payload(
        &mut self,
        offset: u64,
        header: Header,
        out: &mut Vec<u8>,
    ) -> Result<(), ReplayError> {
        self.source.payload(offset, header, out)
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("game", &self.game())
            .field("duration", &self.duration())
            .finish_non_exhaustive()
    }
}
