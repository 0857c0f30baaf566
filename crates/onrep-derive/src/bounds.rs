//! The bounds of a generic type's implementation: what its fields need, and no more.
//!
//! Bounds go on parameters rather than on whole field types, which would never resolve for a type
//! that contains itself.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, Generics, Ident, PathArguments, Type, WherePredicate, parse_quote};

use crate::field::Field;

/// These replicate whether or not their parameter does.
const OPAQUE: [&str; 3] = ["PhantomData", "Ref", "Serde"];

pub(crate) fn bounded(generics: &Generics, fields: &[Field<'_>]) -> Generics {
    let parameters: Vec<&Ident> =
        generics.type_params().map(|parameter| &parameter.ident).collect();
    let mut bounds: Vec<WherePredicate> =
        vec![parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync)];
    bounds.extend(parameters.iter().map(|name| -> WherePredicate { parse_quote!(#name: 'static) }));
    let every: Vec<_> =
        generics.const_params().map(|it| &it.ident).chain(parameters.clone()).collect();
    for field in fields.iter().filter(|field| mentions(field.ty.to_token_stream(), &every)) {
        let ty = field.ty;
        if field.skipped || field.is_save_only() {
            bounds.push(parse_quote!(#ty: ::core::default::Default));
        }
        if !field.skipped && field.is_direct() {
            require(ty, &parameters, &mut bounds);
        }
    }
    let mut generics = generics.clone();
    if !every.is_empty() {
        generics.make_where_clause().predicates.extend(bounds);
    }
    generics
}

fn mentions(tokens: TokenStream, names: &[&Ident]) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => names.contains(&&ident),
        TokenTree::Group(group) => mentions(group.stream(), names),
        _ => false,
    })
}

fn require(ty: &Type, parameters: &[&Ident], bounds: &mut Vec<WherePredicate>) {
    let inner: Vec<&Type> = match ty {
        _ if !mentions(ty.to_token_stream(), parameters) => return,
        Type::Array(array) => vec![&array.elem],
        Type::Group(group) => vec![&group.elem],
        Type::Paren(paren) => vec![&paren.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path)
            if let Some(last) = path.path.segments.last()
                && let PathArguments::AngleBracketed(arguments) = &last.arguments
                && path.qself.is_none()
                && !OPAQUE.iter().any(|name| last.ident == name) =>
        {
            let types = arguments.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            types.collect()
        }
        _ => return bounds.push(parse_quote!(#ty: ::onrep::Replicate)),
    };
    inner.into_iter().for_each(|ty| require(ty, parameters, bounds));
}
