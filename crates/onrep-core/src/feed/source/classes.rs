//! The fields of an actor type, sorted by who is sent their changes.
//!
//! Each class of an actor has its own change number, so a reader cannot tell when a field that it
//! may not see has changed.

use super::sight::{Scope, Sight};
use crate::schema::{ActorLayout, View};

#[derive(Debug)]
pub(super) struct Class {
    /// A bit for each view that follows the class.
    views: u64,
    /// The view bits that all of those have.
    shared: View,
    pub(super) leaves: Vec<usize>,
}

impl Class {
    /// The first class is followed by every view, and stands for the spawn too.
    pub(super) fn all_of(layout: &ActorLayout) -> Vec<Self> {
        let possible = |view: &View| view.contains(View::OWNER) || !view.contains(View::AUTONOMOUS);
        let views = (0..1 << layout.view_bits()).map(View::from_bits_retain).filter(possible);
        let mut classes = vec![Self::followed_by(views.clone())];
        let own = layout.root.children().iter().filter(|field| !field.is_internal());
        for at in own.flat_map(|field| field.node.leaves.clone()) {
            let leaf = &layout.leaves[at];
            let class = Self::followed_by(views.clone().filter(|view| view.follows(leaf)));
            match classes.iter_mut().find(|known| known.views == class.views) {
                Some(known) => known.leaves.push(at),
                None if class.views == 0 => {}
                None => classes.push(Self { leaves: vec![at], ..class }),
            }
        }
        classes
    }

    fn followed_by(views: impl Iterator<Item = View>) -> Self {
        let (views, shared) = views.fold((0, u8::MAX), |(all, shared), view| {
            (all | 1 << view.bits(), shared & view.bits())
        });
        Self { views, shared: View::from_bits_retain(shared), leaves: Vec::new() }
    }

    pub(super) fn is_followed_by(&self, view: View) -> bool {
        self.views >> view.bits() & 1 == 1
    }

    /// The narrowest scopes that hold every reader who follows this class of an actor.
    pub(super) fn each_scope(&self, sight: &Sight, mut visit: impl FnMut(Scope)) {
        let mut groups = sight.field_groups.iter().enumerate();
        if self.shared.contains(View::OWNER) {
            sight.owner().map(Scope::Client).into_iter().for_each(visit);
        } else if let Some((_, group)) =
            groups.find(|(at, _)| self.shared.contains(View::group(*at)))
        {
            visit(Scope::Group(*group));
        } else {
            sight.audience().for_each(visit);
        }
    }
}
