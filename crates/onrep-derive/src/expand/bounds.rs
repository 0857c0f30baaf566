//! The bounds of a generic type's implementation: what its fields need, and no more.
//!
//! Bounds go on parameters rather than on whole field types, which would never resolve for a type
//! that contains itself.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Generics, Ident, Type, WherePredicate, parse_quote};

use crate::ast::Field;
use crate::fragments::{inner_types, is_named};

/// These replicate whether or not their parameter does.
const OPAQUE: [&str; 3] = ["PhantomData", "Ref", "Serde"];

pub(super) fn bounded<'a>(
    generics: &Generics,
    fields: impl IntoIterator<Item = &'a Field>,
) -> Generics {
    let types: Vec<&Ident> = generics.type_params().map(|parameter| &parameter.ident).collect();
    let constants = generics.const_params().map(|parameter| &parameter.ident);
    let parameters: Vec<&Ident> = constants.chain(types.iter().copied()).collect();
    let mut generics = generics.clone();
    if parameters.is_empty() {
        return generics;
    }
    let mut bounds: Vec<WherePredicate> = Vec::new();
    bounds.push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync));
    for name in &types {
        bounds.push(parse_quote!(#name: 'static));
    }
    for field in fields {
        let ty = &field.ty;
        if !mentions(ty.to_token_stream(), &parameters) {
            continue;
        }
        // A client makes these from nothing.
        if field.is_skipped || field.is_save_only() {
            bounds.push(parse_quote!(#ty: ::core::default::Default));
        }
        if !field.is_skipped && !field.is_converted() {
            require(ty, &types, &mut bounds);
        }
    }
    generics.make_where_clause().predicates.extend(bounds);
    generics
}

fn mentions(tokens: TokenStream, names: &[&Ident]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => names.contains(&&ident),
        TokenTree::Group(group) => mentions(group.stream(), names),
        _ => false,
    })
}

/// Asks `Replicate` of the innermost parts of `ty` that depend on a parameter: of `T` for a
/// `Vec<(T, u8)>`, and of `U::Length` or `Ref<T>` as a whole.
fn require(ty: &Type, parameters: &[&Ident], bounds: &mut Vec<WherePredicate>) {
    if !mentions(ty.to_token_stream(), parameters) {
        return;
    }
    let inner = inner_types(ty);
    if inner.is_empty() || is_named(ty, &OPAQUE) {
        bounds.push(parse_quote!(#ty: ::__onrep::Replicate));
        return;
    }
    for ty in inner {
        require(ty, parameters, bounds);
    }
}
