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

mod atomic;
mod background;
mod cells;
mod document;
mod encoding;
mod error;
mod load;
mod options;
mod record;
mod report;
mod rules;
mod snapshot;
mod staging;

pub use background::{Autosave, Saving};
pub use error::{LoadError, SaveError};
pub use options::{Load, Migration};
pub use report::{Dangling, LoadReport};
#[doc(no_inline)]
pub use serde_json::{Map, Value, json};
pub use snapshot::Snapshot;

pub(crate) use load::{load_bytes, load_file};

/// The version of the file format. A release reads every format up to its own.
const FORMAT: u64 = 1;

/// Progress is reported once in this many actors.
const PROGRESS_STEP: usize = 4096;
