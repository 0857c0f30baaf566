//! Reads tokens into the types of `ast`. It refuses only what those types cannot hold.

mod actor;
mod block;
mod field;
mod setting;

use proc_macro2::TokenStream;
use syn::{Attribute, Data, DeriveInput, Error, Result};

pub(crate) use self::actor::actor;
pub(crate) use self::block::block;
use self::setting::each_setting;
use crate::ast::{Body, Holder, Value, Variant};
use crate::fragments::keep_precedence;

pub(crate) fn derive_input(tokens: TokenStream) -> Result<DeriveInput> {
    syn::parse2(keep_precedence(tokens))
}

/// Reads the input of `#[derive(Replicate)]`.
pub(crate) fn value(input: &DeriveInput) -> Result<Value> {
    refuse_rep_on_type(&input.attrs)?;
    let body = match &input.data {
        Data::Struct(data) => Body::Struct(field::fields(&data.fields, Holder::Struct)?),
        Data::Enum(data) => Body::Enum(data.variants.iter().map(variant).collect::<Result<_>>()?),
        Data::Union(data) => {
            let message = "a union cannot be replicated; use an enum";
            return Err(Error::new_spanned(data.union_token, message));
        }
    };
    Ok(Value { name: input.ident.clone(), generics: input.generics.clone(), body })
}

fn variant(source: &syn::Variant) -> Result<Variant> {
    let mut aliases = Vec::new();
    let mut fallback = None;
    each_setting(&source.attrs, "rep", |setting| {
        match setting.key.to_string().as_str() {
        "alias" => aliases.push(setting.value("\"OldName\"")?),
        "fallback" => fallback = Some(setting.value("OlderVariant")?),
        _ => return Err(setting.error(
            "a variant takes only `alias = \"OldName\"` and `fallback = OlderVariant`; put other settings on fields",
        )),
    }
        Ok(())
    })?;
    let fields = field::fields(&source.fields, Holder::Variant)?;
    Ok(Variant { name: source.ident.clone(), aliases, fallback, fields })
}

fn refuse_rep_on_type(attributes: &[Attribute]) -> Result<()> {
    let Some(attribute) = setting::find(attributes, "rep") else { return Ok(()) };
    let message = "`#[rep(..)]` goes on fields; move it to the fields that it is meant for";
    Err(Error::new_spanned(attribute, message))
}
