//! The tuple in which a call's arguments travel.
//!
//! An argument with an encoding travels in a struct of its own, whose one field has that encoding.
//! So it is sent, checked and described in the schema exactly as such a field is.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, Ident, Type, TypePath};

use super::value::structure;
use crate::ast::{Argument, Call, Field, FieldSettings, Fields, Holder};
use crate::fragments::spell_out_self;

/// The same type, in a form that takes the blame itself if it cannot be sent.
pub(super) fn sendable(ty: &Type, actor: &TypePath) -> TokenStream {
    let spelled_out = spell_out_self(ty.to_token_stream(), actor);
    quote_spanned!(ty.span()=> <#spelled_out as ::__onrep::__private::Argument>::Same)
}

pub(super) struct Tuple<'a> {
    arguments: &'a [Argument],
    /// For each argument, the name of its struct if it has one.
    wrappers: Vec<Option<Ident>>,
    actor: &'a TypePath,
}

impl<'a> Tuple<'a> {
    /// `number` is the call's place in its block.
    pub(super) fn new(call: &'a Call, number: u16, actor: &'a TypePath) -> Self {
        let wrapper = |(at, argument): (usize, &Argument)| {
            argument
                .settings
                .encoding
                .is_some()
                .then(|| format_ident!("__Call{number}Argument{at}"))
        };
        let wrappers = call.arguments.iter().enumerate().map(wrapper).collect();
        Self { arguments: &call.arguments, wrappers, actor }
    }

    /// The structs, with their `impl Replicate`.
    pub(super) fn declare_wrappers(&self) -> TokenStream {
        let mut code = TokenStream::new();
        for (argument, wrapper) in self.arguments.iter().zip(&self.wrappers) {
            let Some(wrapper) = wrapper else { continue };
            let ty = self.type_of(argument);
            code.extend(quote!(struct #wrapper(#ty);));
            let settings = FieldSettings { aliases: Vec::new(), ..argument.settings.clone() };
            let field = Field { member: 0.into(), ty, is_skipped: false, settings };
            let fields = Fields { are_named: false, all: vec![field] };
            code.extend(structure(wrapper, &Generics::default(), &fields, Holder::Struct));
        }
        code
    }

    pub(super) fn ty(&self) -> TokenStream {
        let types =
            self.arguments.iter().zip(&self.wrappers).map(|(argument, wrapper)| match wrapper {
                Some(wrapper) => wrapper.to_token_stream(),
                None => sendable(&argument.ty, self.actor),
            });
        quote!((#(#types,)*))
    }

    /// The tuple of these variables, as an expression that builds it or a pattern that binds them.
    pub(super) fn of<'n>(&self, names: impl IntoIterator<Item = &'n Ident>) -> TokenStream {
        let elements = names.into_iter().zip(&self.wrappers).map(|(name, wrapper)| match wrapper {
            Some(wrapper) => quote!(#wrapper(#name)),
            None => quote!(#name),
        });
        quote!((#(#elements,)*))
    }

    /// For each argument, an `Option` of a function that stores its `default`.
    pub(super) fn defaults(&self) -> impl Iterator<Item = TokenStream> {
        self.arguments.iter().zip(&self.wrappers).map(|(argument, wrapper)| {
            let Some(value) = &argument.settings.default else {
                return quote!(::core::option::Option::None);
            };
            let ty = self.type_of(argument);
            quote! {
                ::core::option::Option::Some(|__out| {
                    let __value: #ty = #value;
                    ::__onrep::__private::store_default(&#wrapper(__value), __out);
                })
            }
        })
    }

    /// `name: Type, ..`, as the game knows the arguments.
    pub(super) fn parameters(&self) -> TokenStream {
        let names = self.arguments.iter().map(|argument| &argument.name);
        let types = self.arguments.iter().map(|argument| self.type_of(argument));
        quote!(#(#names: #types),*)
    }

    fn type_of(&self, argument: &Argument) -> Type {
        Type::Verbatim(spell_out_self(argument.ty.to_token_stream(), self.actor))
    }
}
