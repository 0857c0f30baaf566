//! What rows mean: one description of each type, which drives every writer and every reader.
//!
//! A type is a tree of [`Node`]s, each a number, a struct, an enum or a list. An actor type's tree
//! is in an [`ActorLayout`], which adds who may see each part. A [`Schema`] holds all of a game's.

mod actor;
mod attributes;
mod cell;
mod field;
mod internal;
mod limits;
mod list;
pub(crate) mod manifest;
mod node;
mod property;
mod protocol;
mod residual;
mod signature;
mod tracked;
mod vectors;
mod view;
mod walk;

pub(crate) use actor::{ActorLayout, Leaf, LeafKind, NEW_POSSESSION};
pub(crate) use cell::{Cell, Number, Whole};
pub use field::{Condition, Field};
pub(crate) use field::{Name, names};
pub(crate) use internal::{
    InputCells, Internal, Options, OwnerField, SpawnCells, StampCells, WrittenCells,
};
pub use limits::Limits;
pub(crate) use list::{Form, INLINE_ARRAY, List, SerdeHooks};
pub(crate) use node::Kind;
pub use node::{Node, Style};
pub(crate) use property::Property;
pub(crate) use protocol::{ActorSchema, CallSchema, InputSchema, LayoutId, Schema};
pub use protocol::{ArgumentSpec, CallSpec, Route};
pub(crate) use residual::Residual;
pub(crate) use tracked::TrackedField;
#[cfg(test)]
pub(crate) use vectors::Component;
pub(crate) use vectors::{MAX_COMPONENTS, Rate, Vector, Vectors};
pub(crate) use view::View;
