//! The flat form of values, and what can be done with it without knowing what it means.
//!
//! Diffing, encoding and saving work on rows, so each is written once for all of a game's types.

pub(crate) mod align;
mod changes;
mod mode;
pub(crate) mod quantise;
mod rows;

pub(crate) use changes::Changes;
pub use changes::Update;
pub use mode::Mode;
pub use quantise::Floats;
pub(crate) use rows::Rows;
pub use rows::{Row, RowMut, Size};
