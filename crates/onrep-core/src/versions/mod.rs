//! Other versions of a game: writing a schema down, reading one back, and translating between two.
//!
//! | file | job |
//! | --- | --- |
//! | `document.rs` | The JSON of an exported schema, which is stored data. |
//! | `export.rs`, `import/` | A [`Schema`](crate::schema::Schema) to and from that. |
//! | `defaults.rs` | The value of a field that the sender lacks. |
//! | `plan/` | Matching two schemas by name, which gives conversions and a list of differences. |
//! | `convert.rs` | Running a conversion on rows. |
//! | `dialect.rs`, `messages.rs` | An older schema that a server speaks, and calls to and from it. |
//! | `check.rs` | Comparing two exported schemas, with no game at hand. |
//!
//! A server holds each actor once, in its own schema. It converts a row only to write it for an older
//! client, so a dialect that nobody speaks costs no time and no memory for each actor.

mod check;
mod convert;
mod defaults;
mod dialect;
mod document;
mod export;
mod import;
mod messages;
mod plan;

pub use check::ExportedSchema;
pub(crate) use convert::{Op, Step};
pub(crate) use dialect::{Dialect, DialectIndex, Dialects};
pub(crate) use export::{export, export_for_replay, is_recorded};
pub(crate) use import::import_recorded;
pub(crate) use messages::FromClient;
pub use plan::Difference;
pub(crate) use plan::{Purpose as Translating, Translation, TypePlan, named_arguments};
