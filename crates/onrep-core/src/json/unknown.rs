//! Fields that the schema lacks, kept with their place so that they can be written back.
//!
//! An entry of a map or set is known again by its key. An element of a sequence is known by its
//! contents, wherever it has moved, or by its index while nothing has moved, come or gone.

use std::collections::{BTreeMap, HashMap, VecDeque};

/// The unknown fields of one value, and of its parts. Most values have none, so it is held as an
/// `Option<Box<Unknown>>`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unknown {
    /// Names, and values as canonical JSON that is quoted for a save.
    pub(super) fields: BTreeMap<String, String>,
    /// The fields, variants or elements that have unknown fields of their own.
    pub(super) parts: Vec<Part>,
    /// For a collection, its length when it was read.
    pub(super) len: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Part {
    /// Its index when it was read.
    pub(super) index: usize,
    /// The name of a field or variant; empty for an element.
    name: String,
    /// The text of an element, or of its key.
    pub(super) identity: Vec<u8>,
    unknown: Box<Unknown>,
}

impl Unknown {
    /// Adds what was found in a part of a value to what was found in the value.
    #[inline]
    pub(super) fn nest(
        outer: &mut Option<Box<Self>>,
        index: usize,
        name: &str,
        inner: Option<Box<Self>>,
    ) {
        if let Some(unknown) = inner {
            let part = Part { index, name: name.into(), identity: Vec::new(), unknown };
            outer.get_or_insert_default().parts.push(part);
        }
    }

    /// The unknown fields inside one field or variant of a value.
    #[inline]
    pub(super) fn inside(outer: Option<&Self>, index: usize) -> Option<&Self> {
        let part = outer?.parts.iter().find(|part| part.index == index)?;
        Some(&part.unknown)
    }

    /// The unknown fields of each element of a collection, given the identity that each has now.
    pub(super) fn match_elements(&self, identities: &[Vec<u8>], keyed: bool) -> Vec<Option<&Self>> {
        let mut matched = vec![None; identities.len()];

        // Elements that are where they were come first, so that equal ones do not swap their fields.
        let mut displaced = HashMap::<&[u8], VecDeque<&Part>>::new();
        for part in &self.parts {
            if identities.get(part.index) == Some(&part.identity) {
                matched[part.index] = Some(&*part.unknown);
            } else {
                displaced.entry(&part.identity).or_default().push_back(part);
            }
        }

        let mut any_moved = false;
        for (element, identity) in matched.iter_mut().zip(identities) {
            if element.is_none()
                && let Some(part) = displaced.get_mut(&identity[..]).and_then(VecDeque::pop_front)
            {
                *element = Some(&*part.unknown);
                any_moved = true;
            }
        }

        // The rest were changed or removed. If the sequence has kept its shape, they were changed
        // in place. Otherwise a guess could give one element's data to another.
        if !keyed && !any_moved && identities.len() == self.len {
            for part in displaced.into_values().flatten() {
                matched[part.index] = Some(&*part.unknown);
            }
        }
        matched
    }

    /// Calls `found` with the path of each field, such as `.cargo[].mass`, after `path`.
    pub(crate) fn each_path(&self, path: &mut String, found: &mut impl FnMut(&str)) {
        let len = path.len();
        for name in self.fields.keys() {
            path.extend([".", name]);
            found(path);
            path.truncate(len);
        }
        for part in &self.parts {
            if part.name.is_empty() {
                path.push_str("[]");
            } else {
                path.extend([".", &part.name]);
            }
            part.unknown.each_path(path, found);
            path.truncate(len);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a collection in which each letter is an element with an unknown field named for its
    /// index. Gives the name that each element of `now` has, or `-`.
    fn matches(read: &str, now: &str, keyed: bool) -> String {
        let mut unknown = Unknown { len: read.len(), ..Unknown::default() };
        for (index, letter) in read.bytes().enumerate() {
            let fields = [(index.to_string(), String::new())].into();
            let inner = Box::new(Unknown { fields, ..Unknown::default() });
            unknown.parts.push(Part {
                index,
                name: String::new(),
                identity: vec![letter],
                unknown: inner,
            });
        }
        let identities: Vec<_> = now.bytes().map(|letter| vec![letter]).collect();
        let matched = unknown.match_elements(&identities, keyed).into_iter();
        matched.map(|inner| inner.map_or("-", |it| it.fields.keys().next().unwrap())).collect()
    }

    #[test]
    fn an_element_is_found_wherever_it_has_moved() {
        assert_eq!(matches("abc", "cab", false), "201");
        assert_eq!(matches("abc", "xac", true), "-02");
    }

    #[test]
    fn equal_elements_keep_their_own_fields() {
        assert_eq!(matches("aab", "baa", false), "210");
        assert_eq!(matches("aa", "aaa", false), "01-");
    }

    #[test]
    fn a_changed_element_is_known_by_its_index_only_while_the_shape_is_the_same() {
        assert_eq!(matches("abc", "axc", false), "012");
        assert_eq!(matches("abc", "axcd", false), "0-2-");
        assert_eq!(matches("abc", "cxa", false), "2-0");
        assert_eq!(matches("abc", "axc", true), "0-2");
    }
}
