//! Reading and moving the types and expressions that the user wrote, even through `macro_rules!`.
//!
//! A fragment such as `$ty` or `$expr` arrives inside a group with no visible delimiters. Code that
//! asks what kind of type or expression it has must look through those first.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, GenericArgument, PathArguments, Type, TypePath};

pub(crate) fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        _ => ty,
    }
}

/// The elements of an array or tuple, or the arguments of a generic type.
pub(crate) fn inner_types(ty: &Type) -> Vec<&Type> {
    match bare_type(ty) {
        Type::Array(array) => vec![&array.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path)
            if path.qself.is_none()
                && let Some(last) = path.path.segments.last()
                && let PathArguments::AngleBracketed(arguments) = &last.arguments =>
        {
            let types = arguments.args.iter().filter_map(|argument| match argument {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            types.collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the last name of the type's path is one of these. A macro cannot resolve it any better.
pub(crate) fn is_named(ty: &Type, names: &[&str]) -> bool {
    let Type::Path(path) = bare_type(ty) else { return false };
    path.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

pub(crate) fn bare_expr(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare_expr(&group.expr),
        Expr::Paren(paren) => bare_expr(&paren.expr),
        _ => expr,
    }
}

/// Puts parentheses round each pasted expression that has an operator.
///
/// The compiler ignores the invisible groups in what a procedural macro gives back, so it would
/// read `$radius * 2.0`, with `10.0 + 5.0` pasted in, as 20.
pub(crate) fn keep_precedence(tokens: TokenStream) -> TokenStream {
    let has_operator = |tokens| {
        matches!(syn::parse2(tokens), Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Unary(_)))
    };
    let keep = |token| match token {
        TokenTree::Group(group) => {
            let delimiter = match group.delimiter() {
                Delimiter::None if has_operator(group.stream()) => Delimiter::Parenthesis,
                other => other,
            };
            rebuilt(&group, delimiter, keep_precedence(group.stream()))
        }
        other => other,
    };
    tokens.into_iter().map(keep).collect()
}

/// Writes the actor's type for each `Self`, in tokens that are used outside the actor's block.
pub(crate) fn spell_out_self(tokens: TokenStream, actor: &TypePath) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => actor.to_token_stream(),
        TokenTree::Group(group) => {
            rebuilt(&group, group.delimiter(), spell_out_self(group.stream(), actor)).into()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

fn rebuilt(old: &Group, delimiter: Delimiter, contents: TokenStream) -> TokenTree {
    let mut group = Group::new(delimiter, contents);
    group.set_span(old.span());
    group.into()
}
