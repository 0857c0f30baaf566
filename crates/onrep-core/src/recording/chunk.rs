//! The frame of a replay: its first bytes, and the header of each chunk.

use super::error::{Flaw, Parsed};

pub(super) const MAGIC: &[u8; 8] = b"ONREPLAY";
pub(super) const FORMAT: u32 = 1;
/// The magic and the format.
pub(super) const PREAMBLE_BYTES: usize = 12;
pub(super) const HEADER_BYTES: usize = 29;
/// No chunk is longer. One ends after the entry that takes it past 1 MiB, and an entry holds one actor.
pub(super) const MAX_PAYLOAD: usize = 256 << 20;
/// No time is later, so that no sum of a few can overflow.
pub(super) const MAX_TIME: Micros = 1 << 56;

/// A time in a replay.
pub(super) type Micros = u64;

pub(super) fn micros(time: std::time::Duration) -> Micros {
    time.as_micros().min(MAX_TIME.into()) as Micros
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The first chunk: whose view it is, and the schema.
    Head = 1,
    /// What happened in a stretch of time.
    Entries,
    /// A part of a keyframe, of which more follows.
    KeyframePart,
    /// A keyframe, or its last part.
    Keyframe,
    Marker,
    /// The recording was finished, and not cut off.
    End,
}

const KINDS: [Kind; 6] =
    [Kind::Head, Kind::Entries, Kind::KeyframePart, Kind::Keyframe, Kind::Marker, Kind::End];

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) kind: Kind,
    pub(super) len: usize,
    pub(super) start: Micros,
    pub(super) end: Micros,
    pub(super) checksum: u32,
}

pub(super) fn preamble() -> Vec<u8> {
    [&MAGIC[..], &FORMAT.to_le_bytes()].concat()
}

/// Appends a whole chunk.
pub(super) fn write(out: &mut Vec<u8>, kind: Kind, [start, end]: [Micros; 2], payload: &[u8]) {
    let first = out.len();
    out.push(kind as u8);
    out.extend((payload.len() as u32).to_le_bytes());
    out.extend(start.to_le_bytes());
    out.extend(end.to_le_bytes());
    out.extend(crc32fast::hash(payload).to_le_bytes());
    // The header has a checksum of its own, so that a damaged length is not taken for a cut.
    out.extend(crc32fast::hash(&out[first..]).to_le_bytes());
    out.extend(payload);
}

impl Header {
    pub(super) fn read(bytes: &[u8; HEADER_BYTES]) -> Parsed<Self> {
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]));
        let time = |at: usize| u64::from(word(at)) | u64::from(word(at + 4)) << 32;
        if crc32fast::hash(&bytes[..HEADER_BYTES - 4]) != word(HEADER_BYTES - 4) {
            return Err(Flaw::Invalid("the checksum of a chunk's header is wrong"));
        }
        let kind = KINDS.into_iter().find(|kind| *kind as u8 == bytes[0]);
        let kind = kind.ok_or(Flaw::Invalid("a chunk is of no known kind"))?;
        let (len, start, end) = (word(1) as usize, time(5), time(13));
        if len > MAX_PAYLOAD {
            return Err(Flaw::Limit("256 MiB for a chunk, which no recording reaches"));
        }
        if start > end || end > MAX_TIME {
            return Err(Flaw::Invalid("a chunk's times are out of range"));
        }
        Ok(Self { kind, len, start, end, checksum: word(21) })
    }

    pub(super) fn check(&self, payload: &[u8]) -> Parsed<()> {
        let is_right = crc32fast::hash(payload) == self.checksum;
        if is_right { Ok(()) } else { Err(Flaw::Invalid("a chunk's checksum is wrong")) }
    }

    /// The whole chunk's length.
    pub(super) fn size(&self) -> u64 {
        (HEADER_BYTES + self.len) as u64
    }
}
