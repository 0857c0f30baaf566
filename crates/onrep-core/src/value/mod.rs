//! A game's values, and their flat form.
//!
//! [`Replicate`] copies a value to and from a row of plain bytes and lists. Everything after that
//! (diffing, encoding, saving) works on rows and a schema, so it is written once for all types.
//!
//! To support another type, see `scalars` for a number, `composites` for a fixed shape,
//! `collections` for a list, and `math` for a vector of another crate. `SIZE`, `describe`, `store`
//! and `load` have to agree on where each part lies in the row, for both kinds of [`packing`].

mod collections;
pub(crate) mod components;
mod composites;
pub(crate) mod describe;
pub(crate) mod edits;
mod in_place;
pub(crate) mod interpolate;
mod math;
pub(crate) mod movement;
pub(crate) mod old_values;
pub(crate) mod packing;
pub(crate) mod placement;
pub(crate) mod replicate;
mod result;
pub(crate) mod rigid_body;
pub(crate) mod rotation;
mod scalars;
pub(crate) mod serde;
pub(crate) mod tracked;
