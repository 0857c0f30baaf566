//! Copying a value that has no schema: on one line, spaced and escaped as onrep writes it, with its
//! keys in order. The copy does not depend on how an editor or a tool laid the value out.

use super::{Cursor, Parsed, write_plain};

impl Cursor<'_> {
    /// The next value, in canonical form.
    pub(crate) fn canonical(&mut self) -> Parsed<String> {
        let mut start = *self;
        // This refuses a value that is too deep, so the copy needs no such check.
        self.skip()?;
        let mut out = Vec::new();
        copy(&mut start, &mut out)?;
        Ok(String::from_utf8_lossy(&out).into_owned())
    }
}

fn copy(cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Parsed<()> {
    match cursor.peek() {
        b'{' => copy_object(cursor, out)?,
        b'[' => copy_list(cursor, out)?,
        b'"' => write_plain(out, &cursor.string()?),
        _ => out.extend(cursor.skip()?.as_bytes()),
    }
    Ok(())
}

fn copy_list(cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Parsed<()> {
    out.push(b'[');
    cursor.list(|cursor, index| {
        if index > 0 {
            out.extend(b", ");
        }
        copy(cursor, out)
    })?;
    out.push(b']');
    Ok(())
}

fn copy_object(cursor: &mut Cursor<'_>, out: &mut Vec<u8>) -> Parsed<()> {
    let mut members = Vec::new();
    cursor.object(|cursor, key| {
        let mut value = Vec::new();
        copy(cursor, &mut value)?;
        members.push((key.to_owned(), value));
        Ok(())
    })?;
    members.sort_by(|(a, _), (b, _)| a.cmp(b));
    out.push(b'{');
    for (index, (key, value)) in members.iter().enumerate() {
        if index > 0 {
            out.extend(b", ");
        }
        write_plain(out, key);
        out.extend(b": ");
        out.extend(value);
    }
    out.push(b'}');
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_escapes_and_the_order_of_keys_make_no_difference() {
        let text = "{\r\n\t\"b\" : [ 1.50,null,{ } ],\"\\u0061\":\"\\u00e9\\/\\n\" }";
        let canonical = Cursor::new(text).canonical().unwrap();
        assert_eq!(canonical, r#"{"a": "é/\n", "b": [1.50, null, {}]}"#);
    }
}
