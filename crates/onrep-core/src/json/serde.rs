//! `Serde<T>` values: serde's own JSON where that gives the value back, or else `{"$hex": ".."}`.

use serde_json::{Value, json};

use super::number::whole_number;
use super::{Cursor, Fault, Parsed, Quoting};
use crate::schema::SerdeHooks;

const HEX: &str = "$hex";

/// Appends the value whose bincode is `bytes`. An error says why it could not be read back.
pub(super) fn write(
    out: &mut Vec<u8>,
    hooks: SerdeHooks,
    bytes: &[u8],
    quoting: Quoting,
) -> Result<(), &'static str> {
    let text = readable(hooks, bytes, quoting).unwrap_or_else(|| {
        let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        // Hex with no letter in it can pass for a number.
        to_text(&json!({ HEX: digits }), quoting).expect("one string is not too deep")
    });
    out.extend(text.as_bytes());
    match (hooks.check)(bytes) {
        Some(_) => Ok(()),
        None => Err(
            "a `Serde` value in it does not survive bincode; avoid serde's `flatten`, `tag`, `untagged` and `skip_serializing_if`",
        ),
    }
}

/// serde's JSON for a value, if that loses nothing.
///
/// What it loses, such as a NaN or `Some(None)`, depends on the type, which is unknown here. So
/// the text is read back and compared.
fn readable(hooks: SerdeHooks, bytes: &[u8], quoting: Quoting) -> Option<String> {
    let json = (hooks.to_json)(bytes)?;
    if json.get(HEX).is_some() {
        return None;
    }
    let text = to_text(&json, quoting).ok()?;
    let read_back = (hooks.from_json)(&to_tree(&mut Cursor::new(&text), quoting).ok()?).ok()?;
    same_but_for_order(read_back, bytes).then_some(text)
}

fn to_text(json: &Value, quoting: Quoting) -> Parsed<String> {
    Cursor::new(&json.to_string()).canonical(Quoting::None, quoting)
}

/// The next value, with its numbers as serde expects them.
fn to_tree(cursor: &mut Cursor<'_>, quoting: Quoting) -> Parsed<Value> {
    let at = cursor.offset();
    let text = cursor.canonical(quoting, Quoting::None)?;
    serde_json::from_str(&text).map_err(|error| Fault::new(at, format!("{error} of this value")))
}

/// A hash map encodes its entries in any order, so the same value may shuffle its bytes.
fn same_but_for_order(mut a: Vec<u8>, b: &[u8]) -> bool {
    if a == b {
        return true;
    }
    let mut b = b.to_vec();
    a.sort_unstable();
    b.sort_unstable();
    a == b
}

/// Gives the bincode of the next value.
pub(super) fn read(
    cursor: &mut Cursor<'_>,
    hooks: SerdeHooks,
    quoting: Quoting,
) -> Parsed<Vec<u8>> {
    let at = cursor.offset();
    let json = to_tree(cursor, quoting)?;
    let bytes = match json.get(HEX) {
        Some(digits) => from_hex(digits)
            .ok_or_else(|| Fault::new(at, "`$hex` takes pairs of hexadecimal digits"))?,
        None => encode(hooks, json).map_err(|problem| Fault::new(at, problem))?,
    };
    match (hooks.check)(&bytes) {
        Some(_) => Ok(bytes),
        None => Err(Fault::new(at, "this is no value of the field's type; restore or remove it")),
    }
}

/// serde refuses `5.0` for an integer, which any other field takes. Which numbers are meant as
/// integers is unknown here, so all are tried as such if the value is refused as it stands.
fn encode(hooks: SerdeHooks, mut json: Value) -> Result<Vec<u8>, String> {
    if let Ok(bytes) = (hooks.from_json)(&json) {
        return Ok(bytes);
    }
    make_integers(&mut json);
    (hooks.from_json)(&json)
}

fn make_integers(json: &mut Value) {
    match json {
        Value::Number(number) => {
            if let Some(float) = number.as_f64()
                && let Some(integer) = whole_number(float)
                // An integer has no -0.
                && (integer != 0 || float.is_sign_positive())
            {
                *number = integer.into();
            }
        }
        Value::Array(items) => {
            for item in items {
                make_integers(item);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                make_integers(member);
            }
        }
        Value::Null | Value::Bool(_) | Value::String(_) => {}
    }
}

fn from_hex(digits: &Value) -> Option<Vec<u8>> {
    let (pairs, []) = digits.as_str()?.as_bytes().as_chunks::<2>() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8)).collect()
}
