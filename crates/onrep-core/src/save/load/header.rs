//! A save's two versions. They are found before anything else is judged, since a later format or
//! game may hold what this one would call a mistake.

use crate::json::{Cursor, Fault, Parsed, Quoting};
use crate::save::FORMAT;

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// onrep's version of the format.
    pub(super) format: u64,
    /// The game's `save_version`.
    pub(super) version: u32,
}

impl Header {
    pub(super) fn quoting(self) -> Quoting {
        if self.format == 1 { Quoting::None } else { Quoting::Lossless }
    }

    pub(super) fn read(text: &str) -> Parsed<Self> {
        let mut format = None;
        let mut version = None;
        let scanned = Cursor::new(text).object(|cursor, key| {
            match key {
                "format" => format = Some(read_format(cursor)?),
                "version" => version = Some(cursor.unsigned(u32::MAX.into())? as u32),
                _ => cursor.pass()?,
            }
            // These are usually the first two keys of a long text. Only an error stops the scan.
            if format.is_some() && version.is_some() { Err(Fault::new(0, "")) } else { Ok(()) }
        });
        match (format, version) {
            (Some(format), Some(version)) => Ok(Self { format, version }),
            (Some(format), None) if format > FORMAT => Ok(Self { format, version: 0 }),
            (Some(format), None) => {
                scanned?;
                Ok(Self { format, version: 0 })
            }
            (None, _) => {
                scanned?;
                Err(Fault::new(0, r#"this is not a save: it has no "format""#))
            }
        }
    }
}

fn read_format(cursor: &mut Cursor<'_>) -> Parsed<u64> {
    let start = *cursor;
    match cursor.unsigned(u64::MAX)? {
        0 => Err(start.expected(&format!("a format from 1 to {FORMAT}"))),
        format => Ok(format),
    }
}
