//! `Serde<T>` values: serde's own JSON where that gives the value back, or else `{"$hex": ".."}`.

use serde_json::Value;

use super::{Cursor, Fault, Parsed};
use crate::schema::SerdeHooks;

const HEX: &str = "$hex";

/// A hash map encodes its entries in any order, so the same value may shuffle its bytes.
fn same_but_for_order(mut a: Vec<u8>, b: &[u8]) -> bool {
    a == b || {
        let mut b = b.to_vec();
        a.sort_unstable();
        b.sort_unstable();
        a == b
    }
}

fn readable(hooks: SerdeHooks, bytes: &[u8]) -> Option<String> {
    let json = (hooks.to_json)(bytes).filter(|json| json.get(HEX).is_none())?;
    let text = Cursor::new(&json.to_string()).canonical().ok()?;
    let again = (hooks.from_json)(&serde_json::from_str(&text).ok()?).ok()?;
    same_but_for_order(again, bytes).then_some(text)
}

/// False if the bytes hold no value.
pub(super) fn write(out: &mut Vec<u8>, hooks: SerdeHooks, bytes: &[u8]) -> bool {
    let text = readable(hooks, bytes).unwrap_or_else(|| {
        let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!(r#"{{"{HEX}": "{digits}"}}"#)
    });
    out.extend(text.as_bytes());
    (hooks.check)(bytes).is_some()
}

fn from_hex(digits: &Value) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let byte = |pair: &[u8]| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8);
    digits.as_str()?.as_bytes().chunks(2).map(byte).collect()
}

pub(super) fn read(cursor: &mut Cursor<'_>, hooks: SerdeHooks) -> Parsed<Vec<u8>> {
    let at = cursor.offset();
    let json = serde_json::from_str::<Value>(cursor.skip()?);
    let json = json.map_err(|error| Fault::new(at, format!("{error} of this value")))?;
    let bytes = match json.get(HEX) {
        Some(digits) => from_hex(digits).ok_or("`$hex` takes pairs of hexadecimal digits".into()),
        None => (hooks.from_json)(&json),
    };
    let bytes = bytes.map_err(|problem| Fault::new(at, problem))?;
    match (hooks.check)(&bytes) {
        Some(_) => Ok(bytes),
        None => Err(Fault::new(at, "this is no value of the field's type; restore or remove it")),
    }
}
