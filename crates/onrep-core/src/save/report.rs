//! What a load found that the game does not know.

use std::collections::BTreeMap;
use std::fmt;

use super::load::rounding;
use crate::ids::AnyRef;
use crate::text::Escaped;

/// The text of a report lists this many of each kind.
const LISTED: usize = 20;

/// What a load found. It prints as a few lines for a log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadReport {
    /// How many actors came from the save.
    pub actors: usize,
    /// The save's [version](crate::ProtocolBuilder::save_version).
    pub version: u32,
    /// Types that the protocol lacks, with the number of actors of each. Later saves keep them.
    pub unknown_types: BTreeMap<String, usize>,
    /// Fields that the game lacks, such as `Ship.cargo[].mass`, with the number of times that each
    /// occurs. Later saves keep them.
    pub unknown_fields: BTreeMap<String, usize>,
    /// References and owners that resolve to nothing, by actor.
    pub dangling: Vec<Dangling>,
    /// In a save of format 1 that a tool has rewritten, the integers past 2⁵³ that look rounded, by
    /// path, such as `actors[3].owner.client`. They were loaded as they stand. The report's text
    /// says what to do.
    pub maybe_rounded: Vec<String>,
}

/// A reference to an actor that the loaded world lacks. No new actor is ever given its id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dangling {
    /// The actor that holds the reference.
    pub actor: AnyRef,
    /// Where it holds it, such as `Ship.route[2]`, or `owner`.
    pub path: String,
    /// The reference.
    pub target: AnyRef,
}

impl LoadReport {
    /// Whether nothing was unknown, dangling or perhaps rounded.
    pub fn is_clean(&self) -> bool {
        self.unknown_types.is_empty()
            && self.unknown_fields.is_empty()
            && self.dangling.is_empty()
            && self.maybe_rounded.is_empty()
    }
}

/// Counts a name, and allocates only the first time that it is met.
pub(super) fn count(counts: &mut BTreeMap<String, usize>, name: &str) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => _ = counts.insert(name.into(), 1),
    }
}

/// Writes the first few of `lines`, and how many more there are.
fn list(f: &mut fmt::Formatter<'_>, lines: impl ExactSizeIterator<Item = String>) -> fmt::Result {
    let more = lines.len().saturating_sub(LISTED);
    for line in lines.take(LISTED) {
        write!(f, "\n{line}")?;
    }
    if more > 0 {
        write!(f, "\nand {more} more of these")?;
    }
    Ok(())
}

impl fmt::Display for LoadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.actors == 1 { "" } else { "s" };
        write!(f, "loaded {} actor{plural} from a save of version {}", self.actors, self.version)?;
        let types = self.unknown_types.iter();
        list(f, types.map(|(name, count)| format!("unknown type `{name}`: {count} kept")))?;
        let fields = self.unknown_fields.iter();
        list(f, fields.map(|(name, count)| format!("unknown field `{name}`: {count} kept")))?;
        let dangling = self.dangling.iter().map(|Dangling { actor, path, target }| {
            format!("dangling reference to {target:?} at `{path}` of {actor:?}")
        });
        list(f, dangling)?;
        let rounded = self.maybe_rounded.iter();
        list(
            f,
            rounded.map(|path| format!("the integer at `{}` may have been rounded", Escaped(path))),
        )?;
        if !self.maybe_rounded.is_empty() {
            write!(f, "\n{}", rounding::ADVICE)?;
        }
        Ok(())
    }
}
