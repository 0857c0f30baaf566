//! Comparing two exported schemas, for tools that have no game's code.

use super::import::import;
use super::plan::{Difference, Purpose, Translation};
use crate::collections::Map;
use crate::schema::Schema;

/// A schema that [`Protocol::export_schema`](crate::Protocol::export_schema) wrote.
#[derive(Debug)]
pub struct ExportedSchema(Schema);

impl ExportedSchema {
    /// Reads a file's bytes. An error says what is wrong with it, and what to do.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        import(bytes, &Map::default())
            .map(Self)
            .map_err(|problem| format!("it {problem}; {UNCHANGED}"))
    }

    /// The protocol's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The game's number for the release.
    pub fn version(&self) -> u32 {
        self.0.version
    }

    /// How this schema differs from an older one. That can be served unless a difference has a cure.
    pub fn differences_from(&self, old: &Self) -> Vec<Difference> {
        let (old, new) = (&old.0, &self.0);
        let disorder = super::dialect::check_order(old, new);
        // They have been swapped, and all else would be said backwards.
        if old.version > new.version && disorder.is_some() {
            return Vec::from_iter(disorder);
        }
        let (_, mut differences) = Translation::with_differences(old, new, Purpose::Serving);
        differences.extend(disorder);
        if differences.iter().all(|difference| difference.cure.is_none()) {
            let (_, for_replays) = Translation::with_differences(old, new, Purpose::Playing);
            differences.extend(for_replays.into_iter().filter_map(
                |Difference { place, change, cure }| {
                    let change =
                        format!("keeps older replays from playing: it {change}; {}", cure?);
                    Some(Difference { place, change, cure: None })
                },
            ));
        }
        differences
    }
}

pub(super) const UNCHANGED: &str =
    "give the text of `Protocol::export_schema` unchanged, as this or an earlier onrep wrote it";
