//! The numbers of an actor that move: its *vectors*, which an exact record codes by themselves.
//!
//! No attribute names them. A vector is a rotation, or up to three neighbouring fields of one kind:
//! floats, or signed integers with no names. They follow from what the manifest holds, so both
//! sides find the same ones.
//!
//! ```text
//! struct Kart                     vectors      components
//!   position: [f32; 3]            0            0, 1, 2
//!   lap: u8
//!   rotation: [f32; 4]            1            3 (which is largest), 4, 5, 6
//!   boost: f32                    2            7
//!   target: Option<[f32; 3]>                   none, since they come and go with the variant
//! ```

use std::ops::Range;

use super::{Cell, Field, Kind, Node, Number, Style};
use crate::row::Floats;

/// A type's vectors end where they would pass this many components. It bounds what a client keeps
/// for a replica, and lets one word say which components a record holds.
pub(crate) const MAX_COMPONENTS: usize = 32;
/// Longer runs of numbers are split, since their sizes are less likely to be alike.
const MAX_RUN: usize = 3;

/// One number of a vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Component {
    pub(crate) cell: Cell,
    pub(crate) leaf: usize,
}

/// The vector that says how fast another changes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate {
    /// Its first component.
    pub(crate) first: usize,
    /// What one of its steps comes to in a second: in steps of a position, or in radians.
    pub(crate) scale: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Vector {
    /// In [`Vectors::components`].
    pub(crate) components: Range<usize>,
    /// For a rotation, the bits of each of its three parts.
    pub(crate) rotation: Option<u8>,
    pub(crate) rate: Option<Rate>,
}

impl Vector {
    /// A bit for each of its components, at their positions.
    #[inline]
    pub(crate) fn mask(&self) -> u32 {
        ((1 << self.components.len()) - 1) << self.components.start
    }
}

#[derive(Debug, Default)]
pub(crate) struct Vectors {
    /// In the order of the row.
    pub(crate) components: Vec<Component>,
    /// In the order in which they are sent: those with a rate last, so that they follow it.
    pub(crate) list: Vec<Vector>,
}

impl Vectors {
    /// The vectors of an actor's placed root.
    pub(super) fn of(root: &Node) -> Self {
        let mut vectors = Self::default();
        vectors.visit(root);
        vectors.list.sort_by_key(|vector| vector.rate.is_some());
        vectors
    }

    /// Whether any vector has a rate.
    #[inline]
    pub(crate) fn has_rates(&self) -> bool {
        self.list.last().is_some_and(|vector| vector.rate.is_some())
    }

    /// A bit for every component.
    #[inline]
    pub(crate) fn mask(&self) -> u32 {
        ((1_u64 << self.components.len()) - 1) as u32
    }

    fn visit(&mut self, node: &Node) {
        let Kind::Struct { style, fields } = &node.kind else { return };
        let fields: Vec<&Field> =
            fields.iter().filter(|field| field.is_sent() && !field.is_internal()).collect();
        if let Style::Rotation(bits) = *style {
            let parts: Vec<_> = fields.iter().filter_map(|field| component(field)).collect();
            // The parts of a very coarse rotation always go whole.
            if parts.last().is_some_and(|part| part.cell.drifts) {
                self.add(&parts, Some(bits));
            }
            return;
        }

        let moving = |field: &Field| component(field).filter(|it| moves(it.cell, field));
        let are_alike = |a: &&Field, b: &&Field| match (moving(a), moving(b)) {
            (Some(a), Some(b)) => a.cell.number == b.cell.number && a.cell.width == b.cell.width,
            _ => false,
        };
        for run in fields.chunk_by(are_alike) {
            let components: Vec<_> = run.iter().filter_map(|field| moving(field)).collect();
            for chunk in components.chunks(MAX_RUN) {
                self.add(chunk, None);
            }
            if components.is_empty() {
                self.visit(&run[0].node);
            }
        }
        self.link_rate(&fields, "position", "velocity");
        self.link_rate(&fields, "rotation", "spin");
    }

    fn add(&mut self, components: &[Component], rotation: Option<u8>) {
        let range = self.components.len()..self.components.len() + components.len();
        if range.end <= MAX_COMPONENTS {
            self.components.extend(components);
            self.list.push(Vector { components: range, rotation, rate: None });
        }
    }

    /// Makes one of a struct's fields the rate of another, if both are vectors of fitting kinds.
    ///
    /// It goes by their names, as `Movement` and `RigidBody` have them. A wrong guess does no harm,
    /// since a record uses rates only if that makes it shorter.
    fn link_rate(&mut self, fields: &[&Field], name: &str, rate_name: &str) {
        let Some(position) = self.find(fields, name) else { return };
        let Some(rate) = self.find(fields, rate_name) else { return };
        let vector = &self.list[position];
        let rate = &self.list[rate];
        let Some(rate_step) = self.step(rate) else { return };
        let scale = match self.step(vector) {
            Some(step) if vector.components.len() == rate.components.len() => rate_step / step,
            None if vector.rotation.is_some() && rate.components.len() == 3 => rate_step,
            _ => return,
        };
        self.list[position].rate = Some(Rate { first: rate.components.start, scale });
    }

    /// The position in the list of the vector that is the whole of the field `name`.
    fn find(&self, fields: &[&Field], name: &str) -> Option<usize> {
        let node = &fields.iter().find(|field| field.name == name)?.node;
        let leaves: Vec<usize> = match &node.kind {
            Kind::Number(_) => vec![node.leaves.start],
            // `save_only` fields are not in the manifest, so they may not count.
            _ => {
                let sent = node.children().iter().filter(|field| field.is_sent());
                sent.map(|field| Some(component(field)?.leaf)).collect::<Option<_>>()?
            }
        };
        self.list.iter().position(|vector| {
            self.components[vector.components.clone()].iter().map(|it| &it.leaf).eq(&leaves)
        })
    }

    /// The step of a quantised vector.
    fn step(&self, vector: &Vector) -> Option<f64> {
        match self.components[vector.components.start].cell.number {
            Number::Float(Floats::Step(step)) => Some(step),
            _ => None,
        }
    }
}

fn component(field: &Field) -> Option<Component> {
    let Kind::Number(cell) = field.node.kind else { return None };
    Some(Component { cell, leaf: field.node.leaves.start })
}

/// Whether a number may be part of a vector. Integers with names are usually counts and scores.
fn moves(cell: Cell, field: &Field) -> bool {
    let is_coordinate = cell.number == Number::Signed && field.name.is_empty();
    cell.drifts && (matches!(cell.number, Number::Float(_)) || is_coordinate)
}
