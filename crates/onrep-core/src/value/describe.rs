//! Collecting the layouts of a protocol's types. Each is described once, so types may be recursive.

use std::any::TypeId;
use std::marker::PhantomData;

use super::packing::Packing;
use super::replicate::Replicate;
use crate::row::{Floats, Mode, RowMut, Size};
use crate::schema::{Field, Form, Kind, LayoutId, List, Node, Schema, Style};

/// Builds a schema.
#[derive(Debug, Default)]
pub struct Describer {
    schema: Schema,
    described: Vec<((TypeId, Packing, Floats), LayoutId)>,
    /// That of the value which is being described.
    pub(super) packing: Packing,
}

impl Describer {
    /// The layout of a `T` that is a row by itself.
    pub(crate) fn layout<T: Replicate>(&mut self, floats: Floats) -> LayoutId {
        self.layout_with::<T>(Packing::Spread, floats)
    }

    fn layout_with<T: Replicate>(&mut self, packing: Packing, floats: Floats) -> LayoutId {
        let key = (TypeId::of::<T>(), packing.inside::<T>(), floats);
        if let Some((_, id)) = self.described.iter().find(|(known, _)| *known == key) {
            return *id;
        }
        // The id is given out first, so that a type that contains itself finds it.
        let id = self.schema.add_layout(Node::structure(Style::Tuple, Vec::new()));
        self.described.push((key, id));
        let mut node = self.node::<T>(packing, floats);
        node.place(Size::ZERO, 0);
        self.schema.replace_layout(id, node);
        id
    }

    pub(super) fn node<T: Replicate>(&mut self, packing: Packing, floats: Floats) -> Node {
        let outer = std::mem::replace(&mut self.packing, packing.inside::<T>());
        let node = T::describe(self, floats);
        self.packing = outer;
        node
    }

    /// An enum, whose tag takes one byte, or two past 256 variants.
    pub fn enumeration(&self, variants: Vec<Field>) -> Node {
        match self.packing {
            Packing::Spread => Node::enumeration(variants),
            Packing::Packed => Node::packed_enumeration(variants),
        }
    }

    pub(crate) fn list<T: Replicate>(&mut self, form: Form, floats: Floats) -> Node {
        Node::new(
            Size::LIST,
            Kind::List(List { item: self.layout_with::<T>(Packing::Packed, floats), form }),
        )
    }

    pub(crate) fn finish(self) -> Schema {
        self.schema
    }
}

/// Stores a default as a save holds it.
pub fn store_default<T: Replicate>(value: &T, out: RowMut<'_>) {
    value.store(out, Mode::SAVE);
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
        Some(|out| store_default(&T::default(), out))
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
