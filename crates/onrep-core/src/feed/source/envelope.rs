//! All of a page but its changes. `docs/feed.md` gives the format, whose bytes are as released.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::json::Integer;

/// The keys are written in this order.
#[derive(Serialize)]
pub(super) struct Envelope<'a> {
    pub(super) format: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) integers: Option<&'static str>,
    #[serde(serialize_with = "hex")]
    pub(super) protocol: u64,
    /// The fingerprints of the older schemas that a reader may ask for.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) accepts: &'a [String],
    #[serde(serialize_with = "hex")]
    pub(super) epoch: u64,
    pub(super) client: Option<Integer<u64>>,
    pub(super) time: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) time_scale: Option<f32>,
    pub(super) after: Option<&'a str>,
    pub(super) reset: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) levels: Option<&'a [ListedLevel<'a>]>,
    /// A list, as JSON.
    #[serde(serialize_with = "verbatim")]
    pub(super) changes: &'a [u8],
    pub(super) cursor: &'a str,
    pub(super) more: bool,
}

#[derive(Serialize)]
pub(super) struct ListedLevel<'a> {
    pub(super) name: &'a str,
    pub(super) placing: u64,
}

/// Room for the longest envelope with no levels, so that a page is allocated once.
const CAPACITY: usize = 512;

impl Envelope<'_> {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(CAPACITY + self.changes.len());
        self.serialize(&mut serde_json::Serializer::with_formatter(&mut out, PageFormatter))
            .expect("every field serialises, and a `Vec` takes any bytes");
        out.push(b'\n');
        out
    }

    /// How many bytes come before the list of changes.
    pub(super) fn head_len(&self) -> usize {
        // No value after it can hold a bracket, since those are a cursor and a flag.
        let bytes = Self { changes: b"[]", ..*self }.to_bytes();
        bytes.iter().rposition(|byte| *byte == b'[').unwrap_or(0)
    }
}

fn hex<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{number:016x}"))
}

/// Hands finished JSON to [`PageFormatter`]. serde_json's `RawValue` does the same job, but can be
/// made only by parsing the text again, which costs a large share of what writing it did.
fn verbatim<S: Serializer>(json: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(json)
}

/// Puts a space after each comma and colon, and copies bytes as they are.
struct PageFormatter;

impl Formatter for PageFormatter {
    fn begin_object_key<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        if first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn write_byte_array<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        json: &[u8],
    ) -> io::Result<()> {
        out.write_all(json)
    }
}
