//! The fields of an actor type, sorted into classes by who is sent their changes.
//!
//! Each class of an actor has its own change number, so a reader cannot tell when a field that it
//! may not see has changed. A ship with a public `hull` and `owner_only` `orders` has two classes.
//! New orders are listed in its owner's scope alone, and nobody else is sent the ship again.

use std::ops::Range;

use super::scopes::Scope;
use super::visibility::Visibility;
use crate::feed::source::cursor::ChangeNumber;
use crate::ids::ByType;
use crate::schema::{ActorLayout, View};
use crate::world::{Entry, Protocol};

#[derive(Debug)]
pub(super) struct Class {
    /// The set of views that follow the class, as a bit for each.
    followers: u64,
    /// What all of those views have in common.
    required: View,
    pub(super) leaves: Vec<usize>,
}

impl Class {
    /// The first class is followed by every view, and stands for the spawn too.
    fn all_of(layout: &ActorLayout) -> Vec<Self> {
        let is_possible =
            |view: &View| view.contains(View::OWNER) || !view.contains(View::AUTONOMOUS);
        let views = (0..1 << layout.view_bits()).map(View::from_bits_retain).filter(is_possible);
        let mut classes = vec![Self::followed_by(views.clone())];
        let fields = layout.root.children().iter().filter(|field| !field.is_internal());
        for leaf in fields.flat_map(|field| field.node.leaves.clone()) {
            let class =
                Self::followed_by(views.clone().filter(|view| view.follows(&layout.leaves[leaf])));
            match classes.iter_mut().find(|known| known.followers == class.followers) {
                Some(known) => known.leaves.push(leaf),
                // Nobody is sent its changes, as with `initial_only`.
                None if class.followers == 0 => {}
                None => classes.push(Self { leaves: vec![leaf], ..class }),
            }
        }
        classes
    }

    fn followed_by(views: impl Iterator<Item = View>) -> Self {
        let mut followers = 0;
        let mut required = View::from_bits_retain(u8::MAX);
        for view in views {
            followers |= 1 << view.bits();
            required &= view;
        }
        Self { followers, required, leaves: Vec::new() }
    }

    fn is_followed_by(&self, view: View) -> bool {
        self.followers >> view.bits() & 1 == 1
    }

    /// Visits the narrowest scopes that hold every reader who follows this class of an actor.
    pub(super) fn each_scope(&self, visibility: &Visibility, mut visit: impl FnMut(Scope)) {
        if self.required.contains(View::OWNER) {
            if let Some(owner) = visibility.owner() {
                visit(Scope::Client(owner));
            }
            return;
        }
        for (position, group) in visibility.field_groups().iter().enumerate() {
            if self.required.contains(View::group(position)) {
                return visit(Scope::Group(*group));
            }
        }
        for scope in visibility.audience() {
            visit(scope);
        }
    }
}

/// The number of the last change to each class of each actor.
#[derive(Debug)]
pub(super) struct ClassNumbers(ByType<Table>);

#[derive(Debug)]
struct Table {
    classes: Vec<Class>,
    /// By row, then class. `NONE` for a class that has not changed since the spawn.
    numbers: Vec<ChangeNumber>,
}

impl Table {
    fn span(&self, entry: Entry) -> Range<usize> {
        let first = entry.row.as_usize() * self.classes.len();
        first..first + self.classes.len()
    }
}

impl ClassNumbers {
    pub(super) fn new(protocol: &Protocol) -> Self {
        let classes = protocol.types().iter().map(|actor| Class::all_of(&actor.layout));
        Self(classes.map(|classes| Table { classes, numbers: Vec::new() }).collect())
    }

    /// Starts an actor that enters the feed, in a row that may have been another's.
    pub(super) fn start(&mut self, entry: Entry, spawn: ChangeNumber) {
        let table = &mut self.0[entry.type_index];
        let span = table.span(entry);
        if table.numbers.len() < span.end {
            table.numbers.resize(span.end, ChangeNumber::NONE);
        }
        let numbers = &mut table.numbers[span];
        numbers.fill(ChangeNumber::NONE);
        numbers[0] = spawn;
    }

    pub(super) fn of_mut(
        &mut self,
        entry: Entry,
    ) -> impl Iterator<Item = (&Class, &mut ChangeNumber)> {
        let table = &mut self.0[entry.type_index];
        let span = table.span(entry);
        table.classes.iter().zip(&mut table.numbers[span])
    }

    /// The classes of an actor that have a number, and so have listings.
    pub(super) fn listed(&self, entry: Entry) -> impl Iterator<Item = (&Class, ChangeNumber)> {
        let table = &self.0[entry.type_index];
        let numbers = table.numbers[table.span(entry)].iter().copied();
        table.classes.iter().zip(numbers).filter(|(_, number)| *number != ChangeNumber::NONE)
    }

    /// The number of the last change to an actor that a view follows.
    pub(super) fn last_change(&self, entry: Entry, view: View) -> ChangeNumber {
        let followed = self.listed(entry).filter(|(class, _)| class.is_followed_by(view));
        followed.map(|(_, number)| number).max().unwrap_or(ChangeNumber::NONE)
    }
}
