//! `impl Actor`, which hands the core the settings of `#[actor(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Expr, Ident, LitStr};

use super::value::{refused_value, structure};
use crate::ast::{Actor, ActorSettings, Field, Holder, OnLeave, Relevancy};

pub(crate) fn actor(Actor { name, generics, settings, fields }: &Actor) -> TokenStream {
    let replicate = structure(name, generics, fields, Holder::Actor);
    let actor = implement(name, settings, fields.all.iter().find_map(position));
    quote!(#replicate #actor)
}

/// Enough of an actor that the uses of a refused one give no errors of their own.
pub(crate) fn refused_actor(input: &DeriveInput) -> TokenStream {
    let mut code = refused_value(input);
    if input.generics.params.is_empty() {
        code.extend(implement(&input.ident, &ActorSettings::default(), None));
    }
    code
}

/// The method `position`, if this is the field that it reads.
fn position(field: &Field) -> Option<TokenStream> {
    let member = &field.member;
    let read = quote_at!(field.settings.position?=> ::onrep::Position::position(&self.#member));
    Some(quote! {
        #[inline]
        fn position(&self) -> ::core::option::Option<[f64; 3]> {
            ::core::option::Option::Some(#read)
        }
    })
}

fn implement(name: &Ident, settings: &ActorSettings, position: Option<TokenStream>) -> TokenStream {
    let spec = spec(name, settings, position.is_some());
    let spawned = settings.on_spawn.as_ref().map(|method| {
        let call =
            quote_at!(method.span()=> ::onrep::__private::OnSpawn::run(Self::#method, self, __cx));
        quote!(fn spawned(&mut self, __cx: &mut ::onrep::Context<'_, Self>) { #call })
    });
    quote! {
        #[automatically_derived]
        #[allow(unused_imports, unused_parens, clippy::all, clippy::pedantic)]
        impl ::onrep::Actor for #name {
            const SPEC: ::onrep::__private::ActorSpec = #spec;

            fn calls(__calls: &mut ::onrep::__private::Calls<'_, Self>) {
                // A derive cannot see whether there is an `#[rpcs]` block. If there is one, the
                // inherent function that it adds takes precedence over this trait's empty one.
                use ::onrep::__private::NoCalls as _;
                Self::__onrep_calls_go_in_one_block(__calls);
            }

            #position
            #spawned
        }
    }
}

fn spec(name: &Ident, settings: &ActorSettings, has_position: bool) -> TokenStream {
    let ActorSettings { aliases, stays_relevant, .. } = settings;
    let name = settings.name.as_ref().map_or(name.unraw().to_string(), LitStr::value);
    let (relevancy, cull_distance) = match settings.relevancy.as_ref().map(|it| &it.value) {
        Some(Relevancy::Always) => (quote!(Always), None),
        Some(Relevancy::OwnerOnly) => (quote!(OwnerOnly), None),
        Some(Relevancy::WithOwner) => (quote!(WithOwner), None),
        Some(Relevancy::CullDistance(distance)) => (quote!(Distance), Some(&**distance)),
        // Not `Always`, so that a cull distance given at a spawn takes effect.
        None => (quote!(Distance), None),
    };
    let cull_distance = optional_number(cull_distance);
    let priority = settings.priority.as_ref().map_or(quote!(1.0), number);
    let frequency = optional_number(settings.frequency.as_ref());
    let on_leave = match settings.on_leave {
        OnLeave::Despawn => quote!(Despawn),
        OnLeave::Release => quote!(Release),
        OnLeave::Keep => quote!(Keep),
    };
    let has_on_spawn = settings.on_spawn.is_some();
    quote! {
        ::onrep::__private::ActorSpec {
            name: #name,
            aliases: &[#(#aliases),*],
            relevancy: ::onrep::Relevancy::#relevancy,
            cull_distance: #cull_distance,
            stays_relevant: #stays_relevant,
            priority: #priority,
            frequency: #frequency,
            on_leave: ::onrep::OnLeave::#on_leave,
            has_position: #has_position,
            has_on_spawn: #has_on_spawn,
        }
    }
}

/// The value may be a constant, which only the compiler can check.
fn number(value: &Expr) -> TokenStream {
    quote_at!(value.span()=> {
        ::core::assert!((#value) as f32 >= 1e-6 && (#value) as f32 <= 1e30, "write a finite number above zero");
        (#value) as f32
    })
}

fn optional_number(value: Option<&Expr>) -> TokenStream {
    match value.map(number) {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
