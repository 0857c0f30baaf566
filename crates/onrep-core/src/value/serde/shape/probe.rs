//! Finds what a type asks of a deserializer at one place inside it.
//!
//! serde offers no reflection, so the type is deserialized from a source that steers it along a path
//! and then fails. For `Vec<(u8, Option<f32>)>`, the path `Element(0), Element(1), Some` ends at a
//! request for an `f32`. No whole value is ever needed, so a type that checks its input, such as a
//! URL, does not hide the fields after it. Only in a tuple are the earlier parts made up.

use std::any::type_name;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::value::{Error, U64Deserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::sample::Sample;

/// From a value to one of its parts.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Some,
    Newtype,
    Element(usize),
    Field(usize),
    Variant(usize),
    Key,
    Value,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// A value with no parts, by serde's name for it.
    Plain(&'static str),
    Option,
    Newtype,
    Sequence,
    Map,
    Tuple(usize),
    /// With the names of its fields, and any aliases of them.
    Struct(&'static [&'static str]),
    Enum(&'static [&'static str]),
}

/// The Rust names of a visitor and of what it makes, which tell a type that is met again.
pub(super) type VisitorName = [&'static str; 2];

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) form: Form,
    /// `None` for the contents of a variant, since the visitors of an enum's variants share a name.
    pub(super) visitor: Option<VisitorName>,
}

/// What `T` asks for at the end of `path`, if it gets that far.
pub(super) fn request<T: DeserializeOwned>(path: &[Step]) -> Option<Request> {
    let found = Cell::new(None);
    // A hand-written `Deserialize` may unwrap the error that ends a probe, and still read real data.
    _ = catch_unwind(AssertUnwindSafe(|| T::deserialize(Probe { path, found: &found }).is_ok()));
    found.get()
}

/// A deserializer, at the start of what is left of a path.
#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [Step],
    found: &'a Cell<Option<Request>>,
}

fn stop<T>() -> Result<T, Error> {
    Err(Error::custom("onrep is finding the shape of this type"))
}

impl Probe<'_> {
    fn meet<'de, V: Visitor<'de>>(self, form: Form, visitor: V) -> Result<V::Value, Error> {
        let name = [type_name::<V>(), type_name::<V::Value>()];
        self.follow(Request { form, visitor: Some(name) }, visitor)
    }

    /// Notes the request if the path ends here, and otherwise takes the next step.
    fn follow<'de, V: Visitor<'de>>(self, request: Request, visitor: V) -> Result<V::Value, Error> {
        let Some((step, path)) = self.path.split_first() else {
            self.found.set(Some(request));
            return stop();
        };
        let probe = Probe { path, ..self };
        match *step {
            Step::Some => visitor.visit_some(probe),
            Step::Newtype => visitor.visit_newtype_struct(probe),
            Step::Element(before) => visitor.visit_seq(Elements { before, probe: Some(probe) }),
            Step::Variant(index) => visitor.visit_enum(Variant { index, probe }),
            step @ (Step::Field(_) | Step::Key | Step::Value) => {
                visitor.visit_map(Entry { step: Some(step), probe })
            }
        }
    }
}

macro_rules! requests {
    ($($method:ident($($name:ident: $Type:ty),*) => $form:expr,)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: $Type,)* visitor: V) -> Result<V::Value, Error> {
            self.meet($form, visitor)
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    requests! {
        deserialize_any() => Form::Plain("any"),
        deserialize_ignored_any() => Form::Plain("any"),
        deserialize_identifier() => Form::Plain("any"),
        deserialize_bool() => Form::Plain("bool"),
        deserialize_i8() => Form::Plain("i8"),
        deserialize_i16() => Form::Plain("i16"),
        deserialize_i32() => Form::Plain("i32"),
        deserialize_i64() => Form::Plain("i64"),
        deserialize_i128() => Form::Plain("i128"),
        deserialize_u8() => Form::Plain("u8"),
        deserialize_u16() => Form::Plain("u16"),
        deserialize_u32() => Form::Plain("u32"),
        deserialize_u64() => Form::Plain("u64"),
        deserialize_u128() => Form::Plain("u128"),
        deserialize_f32() => Form::Plain("f32"),
        deserialize_f64() => Form::Plain("f64"),
        deserialize_char() => Form::Plain("char"),
        deserialize_str() => Form::Plain("str"),
        deserialize_string() => Form::Plain("str"),
        deserialize_bytes() => Form::Plain("bytes"),
        deserialize_byte_buf() => Form::Plain("bytes"),
        deserialize_unit() => Form::Plain("unit"),
        deserialize_unit_struct(_name: &'static str) => Form::Plain("unit"),
        deserialize_option() => Form::Option,
        deserialize_newtype_struct(_name: &'static str) => Form::Newtype,
        deserialize_seq() => Form::Sequence,
        deserialize_map() => Form::Map,
        deserialize_tuple(len: usize) => Form::Tuple(len),
        deserialize_tuple_struct(_name: &'static str, len: usize) => Form::Tuple(len),
        deserialize_struct(_name: &'static str, fields: Names) => Form::Struct(fields),
        deserialize_enum(_name: &'static str, variants: Names) => Form::Enum(variants),
    }

    /// As bincode says, since many types take another shape for text.
    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Some samples, and then the probe.
struct Elements<'a> {
    before: usize,
    probe: Option<Probe<'a>>,
}

impl<'de> SeqAccess<'de> for Elements<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.before > 0 {
            self.before -= 1;
            return seed.deserialize(Sample::default()).map(Some);
        }
        self.probe.take().map(|probe| seed.deserialize(probe)).transpose()
    }
}

/// The one entry of a map, or the one field of a struct.
struct Entry<'a> {
    step: Option<Step>,
    probe: Probe<'a>,
}

impl<'de> MapAccess<'de> for Entry<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        match self.step.take() {
            Some(Step::Field(at)) => seed.deserialize(U64Deserializer::new(at as u64)).map(Some),
            Some(Step::Key) => seed.deserialize(self.probe).and_then(|_| stop()),
            Some(_) => seed.deserialize(Sample::default()).map(Some),
            None => Ok(None),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.probe)
    }

    /// Most maps ask for both halves at once, and then the value can be reached with no key.
    fn next_entry_seed<K: DeserializeSeed<'de>, V: DeserializeSeed<'de>>(
        &mut self,
        key: K,
        value: V,
    ) -> Result<Option<(K::Value, V::Value)>, Error> {
        if let Some(Step::Key) = self.step {
            key.deserialize(self.probe)?;
        } else {
            value.deserialize(self.probe)?;
        }
        stop()
    }
}

struct Variant<'a> {
    index: usize,
    probe: Probe<'a>,
}

impl<'de, 'a> EnumAccess<'de> for Variant<'a> {
    type Error = Error;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Probe<'a>), Error> {
        Ok((seed.deserialize(U64Deserializer::new(self.index as u64))?, self.probe))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        serde::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.follow(Request { form: Form::Tuple(len), visitor: None }, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Error> {
        self.follow(Request { form: Form::Struct(fields), visitor: None }, visitor)
    }
}
