//! Reading a save. The running world is only read until the whole save has proved good.
//!
//! `header` finds the versions, which say how to read the rest. `document` and `actors` then read
//! the text into a `staging` world, in one pass when its keys are in the usual order. Last, `links`
//! joins the actors to their owners and checks their references.

mod actors;
mod cells;
mod document;

mod header;
mod keys;
mod links;
mod migration;
mod parcel;
mod record;
pub(super) mod rounding;
mod staging;

use std::path::Path;

use self::actors::ActorReader;
use self::header::Header;
pub(crate) use self::parcel::import_parcel;
use self::staging::Staging;
use super::{FORMAT, Load, LoadError, LoadReport, file};
use crate::json::{Fault, Parsed};
use crate::text::Escaped;
use crate::world::World;

/// Ids stop far short of the level's, so that the allocator cannot run into them.
const MAX_ID: u64 = 1 << 61;

pub(crate) struct Loaded {
    pub(crate) world: World,
    pub(crate) report: LoadReport,
}

/// As [`load_bytes`].
pub(crate) fn load_file(
    old: &mut World,
    file: &Path,
    options: Load<'_>,
) -> Result<Loaded, LoadError> {
    load_bytes(old, &file::read(file)?, Some(file), options)
}

/// The world that is to replace `old`, from which it takes the placed level on success.
pub(crate) fn load_bytes(
    old: &mut World,
    bytes: &[u8],
    file: Option<&Path>,
    options: Load<'_>,
) -> Result<Loaded, LoadError> {
    let text = crate::json::decode_text(bytes).map_err(|valid_start| {
        let message = "this is neither UTF-8 nor UTF-16; save the file as UTF-8";
        invalid(file, &valid_start, &Fault::new(valid_start.len(), message))
    })?;
    let header = Header::read(&text).map_err(|fault| invalid(file, &text, &fault))?;
    if header.format > FORMAT {
        let file = file.map(Path::to_owned);
        return Err(LoadError::NewerFormat { file, found: header.format, supported: FORMAT });
    }
    let supported = old.protocol().save_version();
    if header.version > supported {
        let file = file.map(Path::to_owned);
        return Err(LoadError::NewerVersion { file, found: header.version, supported });
    }
    let mut loaded = load_text(old, &text, header, options).map_err(|mut fault| {
        if header.format == 1 {
            rounding::explain(&text, &mut fault);
        }
        invalid(file, &text, &fault)
    })?;
    if header.format == 1 {
        loaded.report.maybe_rounded = rounding::suspects(&text);
    }
    // Logged too, since a game that ignores its report would go on to save the wrong numbers.
    if let Some(first) = loaded.report.maybe_rounded.first() {
        let first = Escaped(first);
        tracing::warn!(%first, "the save's integers may have been rounded. {}", rounding::ADVICE);
    }
    Ok(loaded)
}

fn load_text(old: &mut World, text: &str, header: Header, options: Load<'_>) -> Parsed<Loaded> {
    let mut progress = options.progress.unwrap_or_else(|| Box::new(drop));
    let mut hook = options.migrate.filter(|_| header.version < old.protocol().save_version());
    let mut staging = Staging::new(old, header.version);
    let mut actors = ActorReader::new(old, header, hook.as_deref_mut());
    document::read(text, header, &mut actors, &mut staging, &mut progress)?;
    let loaded = staging.finish(old, text)?;
    progress(1.0);
    Ok(loaded)
}

fn invalid(file: Option<&Path>, text: &str, fault: &Fault) -> LoadError {
    let (line, column) = fault.place(text);
    LoadError::Invalid {
        file: file.map(Path::to_owned),
        line,
        column,
        path: fault.path.trim_start_matches('.').into(),
        message: fault.message.clone(),
    }
}
