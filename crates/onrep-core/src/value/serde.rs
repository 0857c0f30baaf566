//! Foreign types that travel through bincode. No other module names bincode.

mod bounded;
mod shape;

use std::ops::{Deref, DerefMut};

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::bounded::{Bounded, Budget};
use super::describe::Describer;
use super::replicate::Replicate;
use crate::row::{Floats, Mode, Row, RowMut, Size};
use crate::schema::{Form, Node, SerdeHooks};

/// What bincode may allocate for one value. It charges 8 bytes for any `u64`.
const MAX_DECODED: usize = 64 << 20;

/// A field or argument of any type that implements serde's traits. It dereferences to `T`.
///
/// It travels as bincode, so serde's `flatten`, `tag`, `untagged` and `skip_serializing_if` do not
/// work in it. It is diffed as bytes, and may nest 64 levels deep. Prefer
/// `#[derive(Replicate)]` for your own types.
///
/// Two builds connect only if their `T` has the same shape: the same fields and variants, with the
/// same names and aliases, in the same order. What the types are called does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serde<T>(pub T);

impl<T> Deref for Serde<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Serde<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Leaves `bytes` empty if the value cannot be encoded, which then fails its check.
fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) {
    bytes.clear();
    if bincode::serde::encode_into_std_write(value, bytes, bincode::config::standard()).is_err() {
        bytes.clear();
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8], budget: &Budget) -> Option<T> {
    let config = bincode::config::standard().with_limit::<MAX_DECODED>();
    let mut decoder = bincode::serde::BorrowedSerdeDecoder::from_slice(bytes, config, ());
    T::deserialize(Bounded::new(decoder.as_deserializer(), budget)).ok()
}

/// Whether every float in the value is finite, or `None` if the bytes are not a `T`.
fn check<T: DeserializeOwned>(bytes: &[u8]) -> Option<bool> {
    let budget = Budget::for_input(bytes.len());
    decode::<T>(bytes, &budget)?;
    Some(budget.all_finite())
}

fn to_json<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<serde_json::Value> {
    let value: T = decode(bytes, &Budget::for_input(bytes.len()))?;
    serde_json::to_value(value).ok()
}

fn from_json<T: Serialize + DeserializeOwned>(json: &serde_json::Value) -> Result<Vec<u8>, String> {
    let value = T::deserialize(json).map_err(|error| error.to_string())?;
    let mut bytes = Vec::new();
    encode(&value, &mut bytes);
    Ok(bytes)
}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Replicate for Serde<T> {
    const SIZE: Size = Size::LIST;

    fn describe(describer: &mut Describer, _: Floats) -> Node {
        let hooks = SerdeHooks {
            check: check::<T>,
            to_json: to_json::<T>,
            from_json: from_json::<T>,
            shape: shape::shape::<T>,
        };
        describer.list::<u8>(Form::Serde(hooks), Floats::Exact)
    }

    fn store(&self, out: RowMut<'_>, _: Mode) {
        let list = &mut out.lists[0];
        encode(&self.0, &mut list.bytes);
        list.len = list.bytes.len();
    }

    fn load(row: Row<'_>, _: Mode) -> Option<Self> {
        let bytes = &row.lists[0].bytes;
        decode(bytes, &Budget::for_input(bytes.len())).map(Self)
    }
}
