//! Collecting the layouts of a protocol's types. Each is described once, so types may be recursive.

use std::any::TypeId;
use std::marker::PhantomData;

use super::replicate::Replicate;
use crate::row::{Floats, Mode, RowMut, Size};
use crate::schema::{Form, Kind, LayoutId, List, Node, Schema, Style};

/// Builds a schema.
#[derive(Debug, Default)]
pub struct Describer {
    schema: Schema,
    described: Vec<((TypeId, Floats), LayoutId)>,
}

impl Describer {
    pub(crate) fn layout<T: Replicate>(&mut self, floats: Floats) -> LayoutId {
        let key = (TypeId::of::<T>(), floats);
        if let Some((_, id)) = self.described.iter().find(|(known, _)| *known == key) {
            return *id;
        }
        // The id is given out first, so that a type that contains itself finds it.
        let id = self.schema.add_layout(Node::structure(Style::Tuple, Vec::new()));
        self.described.push((key, id));
        let mut node = T::describe(self, floats);
        node.place(Size::ZERO, 0);
        self.schema.replace_layout(id, node);
        id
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
