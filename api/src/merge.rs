//! Joins the JSON of several crates, as if the first had defined everything that it re-exports.
//!
//! rustdoc's JSON stops at the edge of a crate, and `onrep` is nearly all re-exports. Each file
//! numbers its items from zero, so they are numbered afresh: an item has one id in the result,
//! whichever file names it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rustdoc_types::{Crate, Id, Item, ItemKind};
use serde_json::Value;

/// What makes two mentions of an item the same item.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// The path of its definition, which every file that mentions it gives alike.
    Defined(ItemKind, Vec<String>),
    /// A field, a method or an `impl` has no such path, and only its own file mentions it.
    Local { file: usize, id: Id },
}

#[derive(Default)]
struct Numbering(HashMap<Identity, Id>);

impl Numbering {
    fn id_of(&mut self, file: usize, krate: &Crate, id: Id) -> Id {
        let identity = match krate.paths.get(&id) {
            Some(summary) => Identity::Defined(summary.kind, summary.path.clone()),
            None => Identity::Local { file, id },
        };
        let next = Id(self.0.len() as u32);
        *self.0.entry(identity).or_insert(next)
    }
}

/// Gives one crate with the root of the first file and the items of all.
pub fn into_one_crate(files: Vec<Value>) -> Result<Crate> {
    let crates: Vec<Crate> =
        files.into_iter().map(serde_json::from_value).collect::<Result<_, _>>()?;
    let front = crates.first().context("there is no crate to list")?;
    let mut numbering = Numbering::default();
    let mut merged = Crate {
        root: numbering.id_of(0, front, front.root),
        index: HashMap::new(),
        paths: HashMap::new(),
        ..front.clone()
    };
    for (file, krate) in crates.iter().enumerate() {
        let mut new_id = |id| numbering.id_of(file, krate, id);
        // A file also holds copies of the foreign traits that it implements, with gaps in them.
        for item in krate.index.values().filter(|item| item.crate_id == 0) {
            let mut inner = serde_json::to_value(&item.inner)?;
            renumber(&mut inner, &mut new_id);
            let id = new_id(item.id);
            let inner = serde_json::from_value(inner)?;
            merged.index.insert(id, Item { id, inner, ..item.clone() });
        }
        for (&id, summary) in &krate.paths {
            let mut summary = summary.clone();
            // The listing falls back on this path for a type that a game cannot name, such as a
            // sealed trait. The modules on the way to it are private, and may move.
            if summary.path[0].starts_with("onrep") {
                summary.path.drain(..summary.path.len() - 1);
            }
            merged.paths.insert(new_id(id), summary);
        }
    }
    Ok(merged)
}

/// Every number in the body of an item is an id: rustdoc writes lengths and values as text.
fn renumber(json: &mut Value, new_id: &mut impl FnMut(Id) -> Id) {
    match json {
        Value::Number(number) => {
            if let Some(id) = number.as_u64() {
                *number = new_id(Id(id as u32)).0.into();
            }
        }
        Value::Array(elements) => {
            for element in elements {
                renumber(element, new_id);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                renumber(member, new_id);
            }
        }
        Value::Null | Value::Bool(_) | Value::String(_) => {}
    }
}
