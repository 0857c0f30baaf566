//! Fields that the schema lacks, kept with their place so that they can be written back.
//!
//! An entry of a map or set is known again by its key. An element of a sequence is known by its
//! contents, wherever it has moved, or by its index while nothing has moved, come or gone.

use std::collections::{BTreeMap, HashMap, VecDeque};

#[derive(Clone, Debug, Default)]
pub(crate) struct Unknown {
    /// Names, and values as canonical JSON.
    pub(super) fields: BTreeMap<String, String>,
    /// Within the field, variant or element that had this index when it was read.
    pub(super) below: Vec<Below>,
    /// The length of the collection when it was read.
    pub(super) len: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Below {
    pub(super) index: usize,
    /// The name of a field or variant; empty for an element.
    pub(super) name: &'static str,
    /// The text of an element, or of its key.
    pub(super) identity: Vec<u8>,
    pub(super) unknown: Box<Unknown>,
}

impl Unknown {
    /// Adds what was found in a part of a value to what was found in the value.
    #[inline]
    pub(super) fn nest(
        outer: &mut Option<Box<Self>>,
        index: usize,
        name: &'static str,
        inner: Option<Box<Self>>,
    ) {
        if let Some(unknown) = inner {
            let below = Below { index, name, identity: Vec::new(), unknown };
            outer.get_or_insert_default().below.push(below);
        }
    }

    pub(super) fn at(&self, index: usize) -> Option<&Self> {
        self.below.iter().find(|below| below.index == index).map(|below| &*below.unknown)
    }

    /// What belongs to each of the elements that now have these identities.
    pub(super) fn share_out(&self, identities: &[Vec<u8>], keyed: bool) -> Vec<Option<&Self>> {
        let mut shares = vec![None; identities.len()];
        let mut loose = HashMap::<&[u8], VecDeque<&Below>>::new();
        for below in &self.below {
            if identities.get(below.index) == Some(&below.identity) {
                shares[below.index] = Some(&*below.unknown);
            } else {
                loose.entry(&below.identity).or_default().push_back(below);
            }
        }
        let mut in_place = !keyed && identities.len() == self.len;
        for (share, identity) in shares.iter_mut().zip(identities).filter(|it| it.0.is_none()) {
            let moved = loose.get_mut(&identity[..]).and_then(VecDeque::pop_front);
            in_place &= moved.is_none();
            *share = moved.map(|below| &*below.unknown);
        }
        for below in loose.into_values().flatten().filter(|_| in_place) {
            shares[below.index] = Some(&*below.unknown);
        }
        shares
    }

    /// Calls `found` with the path of each field, such as `.cargo[].mass`, after `path`.
    pub(crate) fn each_path(&self, path: &mut String, found: &mut impl FnMut(&str)) {
        let len = path.len();
        for name in self.fields.keys() {
            path.extend([".", name]);
            found(path);
            path.truncate(len);
        }
        for below in &self.below {
            path.extend(if below.name.is_empty() { ["[]", ""] } else { [".", below.name] });
            below.unknown.each_path(path, found);
            path.truncate(len);
        }
    }
}
