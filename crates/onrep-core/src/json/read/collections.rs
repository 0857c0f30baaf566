//! Reading what a row holds as a list: text, boxes and collections. A peer's text pays for each
//! element before it is made.

use super::defaults::Holds;
use super::{Found, Reader, Source, check_len};
use crate::json::forms::TextEntry;
use crate::json::write::identity;
use crate::json::{Cursor, Fault, Parsed, Unknown, serde};
use crate::row::{Rows, Size};
use crate::schema::{Form, List, Node};

impl Reader<'_> {
    #[inline]
    fn spend(&mut self, cursor: &mut Cursor<'_>, bytes: usize) -> Parsed<()> {
        if let Source::Peer { budget } = &mut self.source {
            let over = || Fault::new(cursor.offset(), "this is past `Limits::actor_bytes`");
            *budget = budget.checked_sub(bytes).ok_or_else(over)?;
        }
        Ok(())
    }

    pub(super) fn list(&mut self, cursor: &mut Cursor<'_>, list: List, rows: &mut Rows) -> Found {
        rows.clear();
        match list.form {
            Form::Text => rows.set_bytes(cursor.text()?.as_bytes()),
            Form::Serde(hooks) => rows.set_bytes(&serde::read(cursor, hooks, self.quoting)?),
            Form::Boxed => {
                let item = self.schema.layout(list.item);
                self.spend(cursor, item.stride().weight())?;
                let row = &mut rows.ensure_row(0, item.stride());
                return self.value(cursor, item, row, Holds::Nothing);
            }
            Form::Sequence | Form::Array(_) | Form::Set | Form::Map(_) => {
                return self.collection(cursor, list, rows);
            }
        }
        // Bytes are paid for afterwards, since they are about as long as their text.
        self.spend(cursor, rows.len)?;
        Ok(None)
    }

    fn collection(&mut self, cursor: &mut Cursor<'_>, list: List, rows: &mut Rows) -> Found {
        let at = cursor.offset();
        let item = self.schema.layout(list.item);
        let mut unknown = match TextEntry::of(item, list.form) {
            Some(entry) => self.text_entries(cursor, entry, item.stride(), rows)?,
            None => self.elements(cursor, item, rows)?,
        };
        if let Some(len) = list.form.fixed_len() {
            check_len(at, len, rows.len)?;
        }
        // Before the sort, while each element still has the index at which it was read.
        if let Some(unknown) = &mut unknown {
            unknown.len = rows.len;
            for part in &mut unknown.parts {
                part.identity = identity(self.schema, list, rows.row(part.index, item.stride()));
            }
        }
        if let Some(key) = list.form.key(item.stride()) {
            rows.sort(item.stride(), key);
            // On the wire, quantising can make two keys equal.
            if self.mode.saving {
                self.check_keys_differ(at, list, key, rows)?;
            }
        }
        Ok(unknown)
    }

    fn elements(&mut self, cursor: &mut Cursor<'_>, item: &Node, rows: &mut Rows) -> Found {
        let size = item.stride();
        let mut unknown = None;
        cursor.list(|cursor, index| {
            self.spend(cursor, size.weight())?;
            let inner =
                self.value(cursor, item, &mut rows.ensure_row(index, size), Holds::Nothing)?;
            Unknown::nest(&mut unknown, index, "", inner);
            Ok(())
        })?;
        Ok(unknown)
    }

    fn text_entries(
        &mut self,
        cursor: &mut Cursor<'_>,
        entry: TextEntry<'_>,
        size: Size,
        rows: &mut Rows,
    ) -> Found {
        let mut unknown = None;
        cursor.object(|cursor, key| {
            self.spend(cursor, size.weight() + key.len())?;
            let index = rows.len;
            let mut row = rows.ensure_row(index, size);
            row.lists[entry.key.at.lists].set_bytes(key.as_bytes());
            let inner = self.value(cursor, entry.value, &mut row, Holds::Nothing)?;
            Unknown::nest(&mut unknown, index, "", inner);
            Ok(())
        })?;
        Ok(unknown)
    }

    /// The rows are sorted, so equal keys are neighbours.
    fn check_keys_differ(&self, at: usize, list: List, key: Size, rows: &Rows) -> Parsed<()> {
        let size = self.schema.layout(list.item).stride();
        let key_of = |index| rows.row(index, size).part(Size::ZERO, key);
        let Some(index) = (1..rows.len).find(|index| key_of(index - 1) == key_of(*index)) else {
            return Ok(());
        };
        let key = identity(self.schema, list, rows.row(index, size));
        let key = String::from_utf8_lossy(&key);
        Err(Fault::new(at, format!("the key {key} is given twice; remove one")))
    }
}
