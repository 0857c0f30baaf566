//! The frame of a replay, written from `docs/replay-format.md` alone. The fuzz target shares it.

use std::ops::Range;

pub const PREAMBLE: &[u8; 12] = b"ONREPLAY\x01\0\0\0";
pub const HEADER_BYTES: usize = 29;

pub const HEAD: u8 = 1;
pub const ENTRIES: u8 = 2;
pub const KEYFRAME_PART: u8 = 3;
pub const KEYFRAME: u8 = 4;
pub const MARKER: u8 = 5;
pub const END: u8 = 6;

#[derive(Clone, Debug)]
pub struct Chunk {
    pub kind: u8,
    /// In microseconds.
    pub start: u64,
    pub end: u64,
    /// Where it lies in the file.
    pub payload: Range<usize>,
}

/// The chunks of a file, with no look at their checksums. A payload that is cut off is what is left of it.
pub fn read(file: &[u8]) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    let mut at = PREAMBLE.len();
    while let Some(header) = file.get(at..at + HEADER_BYTES) {
        let len = u32::from_le_bytes(header[1..5].try_into().unwrap());
        let time = |at: usize| u64::from_le_bytes(header[at..at + 8].try_into().unwrap());
        let first = at + HEADER_BYTES;
        at = file.len().min(first + len as usize);
        chunks.push(Chunk { kind: header[0], start: time(5), end: time(13), payload: first..at });
    }
    chunks
}

pub fn header(kind: u8, len: u32, [start, end]: [u64; 2], checksum: u32) -> Vec<u8> {
    let mut header = vec![kind];
    header.extend(len.to_le_bytes());
    header.extend(start.to_le_bytes());
    header.extend(end.to_le_bytes());
    header.extend(checksum.to_le_bytes());
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

pub fn write(kind: u8, times: [u64; 2], payload: &[u8]) -> Vec<u8> {
    [&header(kind, payload.len() as u32, times, crc32fast::hash(payload)), payload].concat()
}

/// The same file, with every checksum right.
pub fn repair(file: &[u8]) -> Vec<u8> {
    let mut repaired = file[..file.len().min(PREAMBLE.len())].to_vec();
    for Chunk { kind, start, end, payload } in read(file) {
        repaired.extend(write(kind, [start, end], &file[payload]));
    }
    repaired
}
