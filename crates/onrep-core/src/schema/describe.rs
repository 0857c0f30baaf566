//! Collecting the layouts of a protocol's types. Each is described once, so types may be recursive.

use std::any::TypeId;
use std::marker::PhantomData;

use super::node::{Form, Kind, List, Node, Style};
use crate::row::{Floats, Mode, RowMut, Size};
use crate::value::replicate::Replicate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LayoutId(usize);

/// The layouts of list items and call arguments.
#[derive(Debug, Default)]
pub(crate) struct Schema {
    layouts: Vec<Node>,
}

impl Schema {
    #[inline]
    pub(crate) fn layout(&self, id: LayoutId) -> &Node {
        &self.layouts[id.0]
    }
}

/// Builds a schema.
#[derive(Debug, Default)]
pub struct Describer {
    schema: Schema,
    described: Vec<(TypeId, Floats)>,
}

impl Describer {
    pub(crate) fn layout<T: Replicate>(&mut self, floats: Floats) -> LayoutId {
        let key = (TypeId::of::<T>(), floats);
        if let Some(index) = self.described.iter().position(|known| *known == key) {
            return LayoutId(index);
        }
        let index = self.described.len();
        self.described.push(key);
        self.schema.layouts.push(Node::structure(Style::Tuple, Vec::new()));
        let mut node = T::describe(self, floats);
        node.place(Size::ZERO, 0);
        self.schema.layouts[index] = node;
        LayoutId(index)
    }

    pub(crate) fn list<T: Replicate>(&mut self, form: Form, floats: Floats) -> Node {
        Node::new(Size::LIST, Kind::List(List { item: self.layout::<T>(floats), form }))
    }

    pub(crate) fn finish(self) -> Schema {
        self.schema
    }
}

/// Finds out whether `T` implements `Default`: call `(&DefaultProbe::<T>(..)).default_storer()`
/// with both [`HasDefault`] and [`NoDefault`] in scope.
#[derive(Debug)]
pub struct DefaultProbe<T>(pub PhantomData<T>);

/// Chosen when `T` implements `Default`.
pub trait HasDefault {
    /// A function that stores the default.
    fn default_storer(&self) -> Option<fn(RowMut<'_>)>;
}

impl<T: Replicate + Default> HasDefault for DefaultProbe<T> {
    fn default_storer(&self) -> Option<fn(RowMut<'_>)> {
        Some(|out| T::default().store(out, Mode::SAVE))
    }
}

/// Chosen otherwise.
pub trait NoDefault {
    /// Nothing.
    fn default_storer(&self) -> Option<fn(RowMut<'_>)> {
        None
    }
}

impl<T> NoDefault for &DefaultProbe<T> {}
