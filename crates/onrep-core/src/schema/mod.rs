//! What rows mean: one description of each type, which drives every writer and every reader.

mod actor;
mod describe;
mod limits;
mod node;
mod property;
mod walk;

pub(crate) use actor::{ActorLayout, Leaf, LeafKind, View};
pub use describe::{DefaultProbe, Describer, HasDefault, NoDefault};
pub(crate) use describe::{LayoutId, Schema};
pub use limits::Limits;
pub(crate) use node::{Cell, Form, Kind, List, Number, SerdeHooks, Whole};
pub use node::{Condition, Field, Node, Style};
pub(crate) use property::Property;
