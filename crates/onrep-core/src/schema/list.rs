//! Lists in a row. Every collection, string and box is one; only its [`Form`] tells them apart.

use super::LayoutId;
use crate::row::Size;

/// Up to this length an array is diffed as a struct is, which suits vectors; past it, as a list.
pub(crate) const INLINE_ARRAY: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct List {
    /// The layout of each element.
    pub(crate) item: LayoutId,
    pub(crate) form: Form,
}

/// The Rust type that a list stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    /// A `Vec` or `VecDeque`.
    Sequence,
    /// An array too long to be laid out as a struct.
    Array(usize),
    /// A `Box`: always one element.
    Boxed,
    /// UTF-8.
    Text,
    Set,
    /// Each row is a key of this size, then its value.
    Map(Size),
    /// The bytes of a `Serde<T>`.
    Serde(SerdeHooks),
}

impl Form {
    /// The length, if the type fixes it. Such a length is not sent.
    pub(crate) fn fixed_len(self) -> Option<usize> {
        match self {
            Self::Array(len) => Some(len),
            Self::Boxed => Some(1),
            _ => None,
        }
    }

    /// The part of each row that the list is sorted by.
    pub(crate) fn key(self, item: Size) -> Option<Size> {
        match self {
            Self::Set => Some(item),
            Self::Map(key) => Some(key),
            _ => None,
        }
    }
}

/// What untyped code can do with the bytes of a `Serde<T>`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SerdeHooks {
    /// `None` if the bytes do not decode, else whether every float in them is finite.
    pub(crate) check: fn(&[u8]) -> Option<bool>,
    /// Loses non-finite floats, and fails on maps whose keys are not text or numbers.
    pub(crate) to_json: fn(&[u8]) -> Option<serde_json::Value>,
    pub(crate) from_json: fn(&serde_json::Value) -> Result<Vec<u8>, String>,
    /// Text that is the same for two types that read each other's bytes rightly.
    pub(crate) shape: fn() -> String,
}

impl SerdeHooks {
    /// For a value whose type is not at hand. JSON has it as `$hex`.
    pub(crate) const OPAQUE: Self = Self {
        check: |_| Some(true),
        to_json: |_| None,
        from_json: |_| Err("write it as `$hex`".into()),
        shape: String::new,
    };
}
