//! The keys that one object has had so far, so that none is given twice.

use std::collections::BTreeSet;

use crate::json::{Cursor, Fault, Parsed};

/// The keys of nearly every actor. Each has a bit, so that reading an actor allocates nothing.
const USUAL: [&str; 5] = ["id", "type", "fields", "group", "owner"];

#[derive(Default)]
pub(super) struct Keys {
    usual: u8,
    others: BTreeSet<String>,
}

impl Keys {
    /// `cursor` is at the key's value.
    #[inline]
    pub(super) fn add(&mut self, cursor: &mut Cursor<'_>, key: &str) -> Parsed<()> {
        if self.insert(key) {
            return Ok(());
        }
        Err(Fault::new(cursor.offset(), "this key is given twice; remove one"))
    }

    /// True if the key is new.
    #[inline]
    fn insert(&mut self, key: &str) -> bool {
        let Some(position) = USUAL.iter().position(|usual| *usual == key) else {
            return self.others.insert(key.into());
        };
        let is_new = self.usual & 1 << position == 0;
        self.usual |= 1 << position;
        is_new
    }
}
