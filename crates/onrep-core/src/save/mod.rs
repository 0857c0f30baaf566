//! The server's world as JSON that a person can read, diff and edit.
//!
//! [`Server::save`](crate::Server::save) and [`Server::load`](crate::Server::load) are enough to
//! start with. [`Autosave`] writes on another thread, and [`Load`] takes a migration hook.
//!
//! ```
//! # use onrep_core::{save::Load, *};
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let protocol = Protocol::builder("game").build()?;
//! let mut server = Server::new(&protocol, ServerConfig::default());
//! let text = server.snapshot().to_json()?;
//! let report = server.load_json(&text, Load::new())?;
//! assert!(report.is_clean());
//! # Ok(()) }
//! ```

mod autosave;
mod document;
mod error;
mod file;
mod load;
mod members;
mod moves;
mod options;
mod packing;
mod parcel;
mod report;
mod rules;
mod snapshot;
pub(crate) mod time;

pub use autosave::Autosave;
pub use error::{LoadError, SaveError};
pub use file::Saving;
pub use options::{Load, Migration};
pub use report::{Dangling, LoadReport};
#[doc(no_inline)]
pub use serde_json::{Map, Value, json};
pub use snapshot::Snapshot;

pub(crate) use load::{Loaded, import_parcel, load_bytes, load_file};
pub(crate) use options::Hook;
pub(crate) use parcel::{MAX_PARCEL_BYTES, pack_parcel};

use crate::json::Quoting;

/// The version of the file format. A release reads every format up to its own.
///
/// Format 2 is format 1 with quotes around the numbers that jq and JavaScript would change.
const FORMAT: u64 = 2;
/// How [`FORMAT`] is quoted.
const QUOTING: Quoting = Quoting::Lossless;

/// How a save ends. No other line of one is a brace alone.
const END: &[u8] = b"\n}\n";

/// Progress is reported once in this many actors.
const PROGRESS_STEP: usize = 4096;
