//! The planner's state as it walks two schemas side by side, and its list of differences.

use super::{Difference, Purpose};
use crate::collections::Map;
use crate::schema::{LayoutId, Node, Schema, View};
use crate::versions::convert::{Converter, ItemsId};
use crate::versions::defaults::{Defaults, Source};

/// Which way a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Way {
    ToOld,
    ToNew,
}

/// One thing as each schema has it.
#[derive(Clone, Copy)]
pub(super) struct Both<T> {
    pub(super) old: T,
    pub(super) new: T,
}

impl<T> Both<T> {
    pub(super) fn map<U>(self, mut change: impl FnMut(T) -> U) -> Both<U> {
        Both { old: change(self.old), new: change(self.new) }
    }

    /// The source, and then the target.
    pub(super) fn along(self, way: Way) -> (T, T) {
        if way == Way::ToOld { (self.new, self.old) } else { (self.old, self.new) }
    }
}

/// Where in a value the planner is.
#[derive(Clone)]
pub(super) struct Place<'n> {
    /// As `Player.items[].count`.
    pub(super) path: String,
    pub(super) way: Way,
    /// The target's structs around it, outermost first, up to the nearest list or enum.
    pub(super) holders: Vec<&'n Node>,
    /// The masks of the source's field.
    pub(super) need: View,
    pub(super) deny: View,
    /// It is a part of an actor's own row, whose steps are matched with stamps.
    pub(super) is_in_actor: bool,
    /// The target has a value already, which stays where the source has none.
    pub(super) is_overlay: bool,
}

impl Place<'_> {
    pub(super) fn new(path: impl Into<String>, way: Way) -> Self {
        let (need, deny) = (View::empty(), View::empty());
        Self {
            path: path.into(),
            way,
            holders: Vec::new(),
            need,
            deny,
            is_in_actor: false,
            is_overlay: false,
        }
    }

    /// The place of an element or a variant, which starts from nothing.
    pub(super) fn inside<'m>(&self, suffix: &str) -> Place<'m> {
        Place::new(format!("{}{suffix}", self.path), self.way)
    }
}

pub(super) struct Planner<'s> {
    pub(super) schemas: Both<&'s Schema>,
    pub(super) purpose: Purpose,
    pub(super) converter: Converter,
    pub(super) differences: Vec<Difference>,
    pub(super) planned: Map<(LayoutId, LayoutId, Way), ItemsId>,
}

impl<'s> Planner<'s> {
    pub(super) fn new(schemas: Both<&'s Schema>, purpose: Purpose) -> Self {
        Self {
            schemas,
            purpose,
            converter: Converter::default(),
            differences: Vec::new(),
            planned: Map::default(),
        }
    }

    pub(super) fn note(&mut self, place: &str, change: impl Into<String>) {
        self.differences.push(Difference {
            place: place.into(),
            change: change.into(),
            cure: None,
        });
    }

    pub(super) fn refuse(
        &mut self,
        place: &str,
        change: impl Into<String>,
        cure: impl Into<String>,
    ) {
        let (change, cure) = (change.into(), Some(cure.into()));
        self.differences.push(Difference { place: place.into(), change, cure });
    }

    pub(super) fn defaults(&self, way: Way) -> Defaults<'s> {
        let source = if way == Way::ToOld { Source::Any } else { Source::Declared };
        Defaults { schema: self.schemas.along(way).1, source }
    }
}
