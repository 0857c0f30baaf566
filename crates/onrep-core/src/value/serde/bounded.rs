//! A serde adapter that bounds depth and element counts, which bincode does not.
//!
//! Every deserializer, visitor and accessor that passes through is wrapped in turn.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};

/// Bounds the stack.
const MAX_DEPTH: u32 = 64;
/// Values that take no bytes, such as units, that any input may hold.
const FREE_VALUES: usize = 4096;
/// Wrappers such as newtypes are values too, so one byte may stand for several.
const VALUES_PER_BYTE: usize = 16;

/// What all the wrappers of one decoding share.
pub(super) struct Budget {
    /// How many more values may be decoded.
    values: Cell<usize>,
    /// Whether every float so far was finite.
    finite: Cell<bool>,
}

impl Budget {
    pub(super) fn for_input(bytes: usize) -> Self {
        let values = bytes.saturating_mul(VALUES_PER_BYTE).saturating_add(FREE_VALUES);
        Self { values: Cell::new(values), finite: Cell::new(true) }
    }

    pub(super) fn all_finite(&self) -> bool {
        self.finite.get()
    }
}

/// A deserializer, visitor, seed or accessor, at some depth in the value.
pub(super) struct Bounded<'a, T> {
    inner: T,
    budget: &'a Budget,
    depth: u32,
}

impl<'a, T> Bounded<'a, T> {
    pub(super) fn new(inner: T, budget: &'a Budget) -> Self {
        Self { inner, budget, depth: 0 }
    }

    /// Wraps something at the same depth.
    fn wrap<U>(&self, inner: U) -> Bounded<'a, U> {
        Bounded { inner, budget: self.budget, depth: self.depth }
    }

    /// Wraps the visitor of a value one level down, and charges the budget for that value.
    fn descend<U, E: Error>(&self, inner: U) -> Result<Bounded<'a, U>, E> {
        let values_left = self.budget.values.get();
        if values_left == 0 || self.depth >= MAX_DEPTH {
            return Err(E::custom("too deep or too many elements"));
        }
        self.budget.values.set(values_left - 1);
        Ok(Bounded { inner, budget: self.budget, depth: self.depth + 1 })
    }
}

/// Methods of `Deserializer` that descend and then forward.
macro_rules! forward_deserialize {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            let visitor = self.descend(visitor)?;
            self.inner.$method($($argument,)* visitor)
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Bounded<'_, D> {
    type Error = D::Error;

    forward_deserialize! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_bytes() deserialize_option() deserialize_unit()
        deserialize_seq() deserialize_map() deserialize_identifier() deserialize_ignored_any()
        deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: Names)
        deserialize_enum(name: &'static str, variants: Names)
    }

    // The owned forms allocate the length that the input claims; the borrowed ones check it first.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_bytes(visitor)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Methods of `Visitor` for values with nothing inside them.
macro_rules! forward_visit {
    ($($method:ident($($type:ty)?))*) => {$(forward_visit!(@one $method $(value: $type)?);)*};
    (@one $method:ident $($value:ident: $type:ty)?) => {
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    };
}

/// Methods of `Visitor` that are handed a way to read further, which has to be wrapped too.
macro_rules! wrap_visit {
    ($($method:ident($access:ident))*) => {$(
        fn $method<A: $access<'de>>(self, access: A) -> Result<V::Value, A::Error> {
            let access = self.wrap(access);
            self.inner.$method(access)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Bounded<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    forward_visit! {
        visit_bool(bool) visit_char(char) visit_none() visit_unit()
        visit_i8(i8) visit_i16(i16) visit_i32(i32) visit_i64(i64) visit_i128(i128)
        visit_u8(u8) visit_u16(u16) visit_u32(u32) visit_u64(u64) visit_u128(u128)
        visit_str(&str) visit_borrowed_str(&'de str) visit_string(String)
        visit_bytes(&[u8]) visit_borrowed_bytes(&'de [u8]) visit_byte_buf(Vec<u8>)
    }

    wrap_visit! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }

    fn visit_f32<E: Error>(self, value: f32) -> Result<V::Value, E> {
        self.budget.finite.update(|finite| finite && value.is_finite());
        self.inner.visit_f32(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        self.budget.finite.update(|finite| finite && value.is_finite());
        self.inner.visit_f64(value)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Bounded<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let deserializer = self.wrap(deserializer);
        self.inner.deserialize(deserializer)
    }
}

// Neither accessor gives a size hint, so nothing is reserved on the input's word.
impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.wrap(seed))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.wrap(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.wrap(seed))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Bounded<'a, A> {
    type Error = A::Error;
    type Variant = Bounded<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (value, inner) = self.inner.variant_seed(seed)?;
        Ok((value, Bounded { inner, budget: self.budget, depth: self.depth }))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Bounded<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        let seed = self.wrap(seed);
        self.inner.newtype_variant_seed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        let visitor = self.wrap(visitor);
        self.inner.tuple_variant(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        let visitor = self.wrap(visitor);
        self.inner.struct_variant(fields, visitor)
    }
}
