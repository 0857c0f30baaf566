//! What rows mean: one description of each type, which drives every writer and every reader.

mod actor;
mod limits;
pub(crate) mod manifest;
mod node;
mod property;
mod protocol;
mod view;
mod walk;

pub(crate) use actor::{ActorLayout, Leaf, LeafKind};
pub use limits::Limits;
pub(crate) use node::{Cell, Form, Kind, List, Number, SerdeHooks, Whole};
pub use node::{Condition, Field, Node, Style};
pub(crate) use property::Property;
pub(crate) use protocol::{ActorSchema, CallSchema, InputSchema, LayoutId, Schema};
pub use protocol::{CallSpec, Route};
pub(crate) use view::View;
