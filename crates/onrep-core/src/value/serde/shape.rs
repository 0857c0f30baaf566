//! The shape of a serde type, which tells apart two builds that would misread each other's bytes.
//!
//! A type's name will not do: two crates may declare the same type, and one type may change. The
//! shape is what its `Deserialize` asks for, found by [`probe`]. It has the names of fields and
//! variants, as a derived type's signature does, and no name of a type.

mod probe;
mod sample;

use std::collections::HashMap;
use std::fmt::Write;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use self::probe::{Form, Request, Step, VisitorName};
use crate::hash::Fingerprint;

/// What stands for a part that could not be reached. Builds that agree fail at the same parts.
const UNKNOWN: &str = "?";

/// Text that is the same for two types that ask for the same things in the same order.
pub(super) fn shape<T: DeserializeOwned>() -> String {
    let mut walk = Walk::<T> {
        path: Vec::new(),
        open: Vec::new(),
        finished: HashMap::new(),
        root: PhantomData,
    };
    walk.here().unwrap_or_else(|| UNKNOWN.into())
}

/// A depth-first walk over the parts of `T`.
struct Walk<T> {
    path: Vec<Step>,
    /// The types that enclose the part at `path`.
    open: Vec<VisitorName>,
    /// Each type is walked once, so the cost follows the number of types and not of paths to them.
    finished: HashMap<VisitorName, String>,
    root: PhantomData<T>,
}

impl<T: DeserializeOwned> Walk<T> {
    /// The shape of the part at `path`.
    fn here(&mut self) -> Option<String> {
        let Request { form, visitor } = probe::request::<T>(&self.path)?;
        let Some(visitor) = visitor else { return Some(self.describe(form)) };
        if let Some(levels_up) = self.open.iter().rev().position(|open| *open == visitor) {
            return Some(format!("^{levels_up}"));
        }
        if let Some(shape) = self.finished.get(&visitor) {
            return Some(shape.clone());
        }
        self.open.push(visitor);
        let shape = self.describe(form);
        self.open.pop();
        self.finished.insert(visitor, shape.clone());
        Some(shape)
    }

    /// The shape of the part that the first of `routes` to get there leads to.
    fn part(&mut self, routes: &[Step]) -> String {
        for step in routes {
            self.path.push(*step);
            let shape = self.here();
            self.path.pop();
            if let Some(shape) = shape {
                return shape;
            }
        }
        UNKNOWN.into()
    }

    fn describe(&mut self, form: Form) -> String {
        let (mut text, parts): (String, Vec<String>) = match form {
            Form::Plain(name) => return name.into(),
            // It adds no bytes.
            Form::Newtype => return self.part(&[Step::Newtype]),
            Form::Option => ("option".into(), vec![self.part(&[Step::Some])]),
            Form::Sequence => ("seq".into(), vec![self.part(&[Step::Element(0)])]),
            Form::Map => ("map".into(), vec![self.part(&[Step::Key]), self.part(&[Step::Value])]),
            Form::Tuple(len) => {
                ("tuple".into(), (0..len).map(|at| self.part(&[Step::Element(at)])).collect())
            }
            // A derived struct can be asked for one field. A hand-written one may only count them.
            Form::Struct(names) => {
                let field = |at| self.part(&[Step::Field(at), Step::Element(at)]);
                (format!("struct({})", names.join(",")), (0..names.len()).map(field).collect())
            }
            Form::Enum(names) => {
                let variant = |at| self.part(&[Step::Variant(at)]);
                (format!("enum({})", names.join(",")), (0..names.len()).map(variant).collect())
            }
        };
        for part in parts {
            _ = write!(text, " {part}");
        }
        // A type that is used in many places would otherwise be spelled out in each.
        Fingerprint::of(&text).0.to_string()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn hashed(text: &str) -> String {
        Fingerprint::of(text).0.to_string()
    }

    #[test]
    fn shapes_are_as_the_wire_format_says() {
        assert_eq!(shape::<u16>(), "u16");
        let entry = hashed(&format!("tuple bool {}", hashed("option f32")));
        assert_eq!(
            shape::<BTreeMap<String, (bool, Option<f32>)>>(),
            hashed(&format!("map str {entry}"))
        );
        assert_eq!(shape::<Result<u8, ()>>(), hashed("enum(Ok,Err) u8 unit"));
        assert_eq!(shape::<std::time::Duration>(), hashed("struct(secs,nanos) u64 u32"));
    }
}
