//! An exported schema, as its JSON has it. `docs/versions.md` gives the format.
//!
//! Games commit these files and replays hold one, so every release has to read format 1 as it is here.

use serde::{Deserialize, Serialize};

use crate::json::decode_text;
use crate::text::Escaped;

pub(super) const FORMAT: u64 = 1;
pub(super) const MAX_BYTES: usize = 16 << 20;
/// Parsed, an object takes hundreds of bytes and any other value tens, so the length alone would allow gigabytes.
const MAX_BRACKETS: usize = 1 << 18;
const MAX_COMMAS: usize = 1 << 20;
/// The most of a parser's message that goes into an error.
const MAX_FAULT_CHARS: usize = 300;

fn is_false(flag: &bool) -> bool {
    !flag
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub(super) onrep_schema: u64,
    pub(super) name: String,
    pub(super) version: u32,
    pub(super) limits: Limits,
    pub(super) actors: Vec<Actor>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    pub(super) actor_bytes: usize,
    pub(super) call_bytes: usize,
    pub(super) depth: usize,
    /// Not a `usize`, since a 64-bit game may set it past what a 32-bit one can hold.
    pub(super) collection_len: u64,
    pub(super) streams: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Actor {
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) aliases: Vec<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) with_motion: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) history_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) predicted_spawn: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) attaches: bool,
    pub(super) fields: Vec<Field>,
    /// Only in a replay: the fields of onrep's own that it holds, which another release may lay out
    /// differently.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) internal: Vec<Field>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<Call>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) input: Option<Input>,
}

/// A field, a variant or an argument.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Field {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) aliases: Vec<String>,
    #[serde(default, rename = "type", skip_serializing_if = "Type::is_unit")]
    pub(super) ty: Type,
    /// Left out where it is zero, empty or `None`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) default: Option<serde_json::Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fallback: Option<String>,
    /// The attribute's own word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) condition: Option<String>,
    /// The method of a `group` condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) group: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) skip_replay: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) interpolate: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) position: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) from_owner: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Type {
    #[default]
    Unit,
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Char,
    Ref,
    Text,
    Quantised {
        float: Float,
        step: f64,
    },
    Angle {
        float: Float,
        bits: u8,
    },
    Rotation(u8),
    /// Only in onrep's own fields, which hold copies of a rotation's parts.
    Bits(u8),
    Struct(Vec<Field>),
    Tuple(Vec<Field>),
    Newtype(Box<Field>),
    Array {
        len: usize,
        of: Box<Type>,
    },
    Option(Box<Type>),
    Enum(Vec<Field>),
    List(Box<Type>),
    Set(Box<Type>),
    /// Of a tuple of the key and the value.
    Map(Box<Type>),
    Box(Box<Type>),
    /// With its shape.
    Serde(String),
    /// Only as an element: that of an enclosing collection, counted from the outermost.
    Enclosing(usize),
}

impl Type {
    fn is_unit(&self) -> bool {
        matches!(self, Self::Unit)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Float {
    F32,
    F64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) aliases: Vec<String>,
    /// The component that declares it, unless the actor does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) component: Option<String>,
    pub(super) route: Route,
    pub(super) reliable: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) arguments: Vec<Field>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reply: Option<Type>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Route {
    Server,
    Client,
    Multicast,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    pub(super) step_nanos: u64,
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) driven: bool,
    #[serde(rename = "type")]
    pub(super) ty: Type,
}

impl Document {
    /// An error is the end of a sentence about the file.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            onrep_schema: Option<u64>,
        }

        if bytes.len() > MAX_BYTES {
            return Err("is over 16 MiB, the limit for a schema".into());
        }
        let text = decode_text(bytes).map_err(|_| "is not text")?;
        let count = |marks: &[u8]| text.bytes().filter(|byte| marks.contains(byte)).count();
        if count(b"{[") > MAX_BRACKETS || count(b",") > MAX_COMMAS {
            return Err(
                "has over 262,144 objects and arrays or 1,048,576 commas, the limits for a schema"
                    .into(),
            );
        }
        let malformed = |error: serde_json::Error| {
            format!("is malformed: {}", Escaped::truncated(&error.to_string(), MAX_FAULT_CHARS))
        };
        if text.trim().is_empty() {
            return Err("is empty".into());
        }
        if !text.trim_start().starts_with(['{', '[']) {
            return Err(
                "is not JSON, and may be a path or a text that was read in another encoding".into(),
            );
        }
        // The format comes first, since a later one may hold what this one would call a mistake.
        match serde_json::from_str::<Head>(&text).map_err(malformed)?.onrep_schema {
            Some(FORMAT) => serde_json::from_str(&text).map_err(malformed),
            Some(other) => Err(format!("has the format {other}, which needs a newer onrep")),
            None => Err("is not a schema, which starts with the key `onrep_schema`".into()),
        }
    }
}
