//! The flat form of values, and what can be done with it without knowing what it means.
//!
//! Diffing, encoding and saving work on rows, so each is written once for all of a game's types.
//!
//! A row holds each number little-endian at a fixed offset, and each collection as a list of rows:
//!
//! ```text
//! Player { health: 300_u16, name: "Al", alive: true, path: vec![[1_u8, 2], [3, 4]] }
//!
//! bytes   44 1 | 1        health, alive
//! lists   'A' | 'l'       name: two rows of one byte
//!         1 2 | 3 4       path: two rows of two bytes
//! ```
//!
//! Its [`Size`] is 3 bytes and 2 lists. What each part means is the business of `schema`.

pub(crate) mod align;
mod changes;
pub(crate) mod draft;
mod edits;
mod mode;
mod order;
pub(crate) mod quantise;
mod rows;
mod size;
mod update;
pub(crate) mod version;

pub(crate) use changes::{Changes, Element, ListState};
pub(crate) use edits::{EditStep, Edits};
pub use mode::Mode;
pub use quantise::Floats;
pub use rows::{Row, RowMut, Rows};
pub use size::Size;
pub use update::Update;
