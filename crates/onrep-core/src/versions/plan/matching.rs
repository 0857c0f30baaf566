//! Which field, variant, call or type of an older schema is which of a newer one.

use crate::collections::Map;
use crate::schema::Name;

/// A pairing of two lists, in which no item has more than one partner.
#[derive(Debug, Default)]
pub(crate) struct Matching {
    pub(crate) new_of_old: Vec<Option<usize>>,
    pub(crate) old_of_new: Vec<Option<usize>>,
}

impl Matching {
    pub(super) fn empty(old: usize, new: usize) -> Self {
        Self { new_of_old: vec![None; old], old_of_new: vec![None; new] }
    }

    /// Pairs the items that have one place in their tuples. Each list of places is in order.
    pub(super) fn by_place(old: &[usize], new: &[usize]) -> Self {
        let mut matching = Self::empty(old.len(), new.len());
        for (position, place) in old.iter().enumerate() {
            if let Ok(partner) = new.binary_search(place) {
                matching.join(position, partner);
            }
        }
        matching
    }

    /// Pairs the items that have one name, and then those whose older name is an alias of the newer.
    pub(super) fn by_name(old: &[&str], new: &[(&str, &[Name])]) -> Self {
        let mut matching = Self::empty(old.len(), new.len());
        matching.add_by_name(old, new);
        matching
    }

    /// The same, for the items that have no partner yet.
    pub(super) fn add_by_name(&mut self, old: &[&str], new: &[(&str, &[Name])]) {
        let unpaired = (0..old.len()).rev().filter(|position| self.new_of_old[*position].is_none());
        let mut free: Map<&str, usize> =
            unpaired.map(|position| (old[position], position)).collect();
        let names = new.iter().enumerate().map(|(position, (name, _))| (position, *name));
        let aliases = new.iter().enumerate().flat_map(|(position, (_, aliases))| {
            aliases.iter().map(move |alias| (position, &**alias))
        });
        for (position, name) in names.chain(aliases) {
            if self.old_of_new[position].is_none()
                && let Some(old) = free.remove(name)
            {
                self.join(old, position);
            }
        }
    }

    fn join(&mut self, old: usize, new: usize) {
        self.new_of_old[old] = Some(new);
        self.old_of_new[new] = Some(old);
    }

    /// Each older item's position, with its partner's.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.new_of_old.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?)))
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = usize> {
        (0..self.new_of_old.len()).filter(|old| self.new_of_old[*old].is_none())
    }

    pub(super) fn added(&self) -> impl Iterator<Item = usize> {
        (0..self.old_of_new.len()).filter(|new| self.old_of_new[*new].is_none())
    }

    /// Whether the older item at an added one's position has been removed, as after a rename with no alias.
    pub(super) fn displaces(&self, added: usize) -> bool {
        self.new_of_old.get(added) == Some(&None)
    }

    pub(super) fn is_reordered(&self) -> bool {
        !self.pairs().map(|(_, new)| new).is_sorted()
    }
}
