//! An object whose members are read by name, in whatever order the text has them.

use crate::json::{Cursor, Fault, Parsed};

/// Where the values of some keys of an object start. Other keys are passed over.
pub(super) struct Members<'t, const N: usize> {
    /// Of the opening brace.
    pub(super) offset: usize,
    names: [&'static str; N],
    values: [Option<Cursor<'t>>; N],
}

impl<'t, const N: usize> Members<'t, N> {
    /// Checks the next object, and moves past it.
    pub(super) fn find(cursor: &mut Cursor<'t>, names: [&'static str; N]) -> Parsed<Self> {
        let offset = cursor.offset();
        let mut values = [None; N];
        cursor.object(|cursor, name| {
            if let Some(position) = names.iter().position(|known| *known == name) {
                if values[position].is_some() {
                    return Err(Fault::new(cursor.offset(), "this key is given twice"));
                }
                values[position] = Some(*cursor);
            }
            cursor.pass()
        })?;
        Ok(Self { offset, names, values })
    }

    /// `None` if the key is missing, or its value is `null` and `read` has no use for that.
    pub(super) fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'t>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let position = self.names.iter().position(|known| *known == name);
        let Some(mut cursor) = position.and_then(|position| self.values[position]) else {
            return Ok(None);
        };
        let is_null = cursor.peek() == b'n';
        match read(&mut cursor) {
            Ok(value) => Ok(Some(value)),
            Err(_) if is_null => Ok(None),
            Err(fault) => Err(fault.in_field(name)),
        }
    }

    pub(super) fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(&mut Cursor<'t>) -> Parsed<T>,
    ) -> Parsed<T> {
        self.optional(name, read)?
            .ok_or_else(|| Fault::new(self.offset, format!("`{name}` is missing")))
    }
}
