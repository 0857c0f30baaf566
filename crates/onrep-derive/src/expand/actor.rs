//! `impl Actor`, which hands the core the settings of `#[actor(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Expr, Ident, LitStr};

use super::field;
use super::value::{refused_value, structure};
use crate::ast::{Actor, ActorSettings, Field, Fields, Holder, OnLeave, Relevancy};

pub(crate) fn actor(Actor { name, generics, settings, fields }: &Actor) -> TokenStream {
    let replicate = structure(name, generics, fields, Holder::Actor);
    let position = fields.all.iter().find_map(position);
    let actor = implement(name, settings, position, check_write(fields));
    quote!(#replicate #actor)
}

/// Enough of an actor that the uses of a refused one give no errors of their own.
pub(crate) fn refused_actor(input: &DeriveInput) -> TokenStream {
    let mut code = refused_value(input);
    if input.generics.params.is_empty() {
        code.extend(implement(&input.ident, &ActorSettings::default(), None, None));
    }
    code
}

/// The methods that read the `position` field, if this is that field.
fn position(field: &Field) -> Option<TokenStream> {
    let member = &field.member;
    let span = field.settings.position?;
    let read = quote_at!(span=> ::__onrep::Position::position(&self.#member));
    let place = quote_at!(span=> ::__onrep::Position::__as_dyn(&self.#member));
    let placement = quote_at!(span=> ::__onrep::Position::__placement_mut(&mut self.#member));
    Some(quote! {
        #[inline]
        fn position(&self) -> ::core::option::Option<[f64; 3]> {
            ::core::option::Option::Some(#read)
        }

        fn __place(&self) -> ::core::option::Option<&dyn ::__onrep::Position> {
            ::core::option::Option::Some(#place)
        }

        fn __placement_mut(&mut self) -> ::core::option::Option<&mut ::__onrep::Placement> {
            #placement
        }
    })
}

/// The method `__check_write`, if any field has `from_owner`.
fn check_write(fields: &Fields) -> Option<TokenStream> {
    fields.stored().find(|field| field.settings.from_owner.is_some())?;
    let checks = fields.stored().map(field::check_write);
    Some(quote! {
        #[allow(unused_variables)]
        fn __check_write(
            &self,
            __cx: &::__onrep::Context<'_, Self>,
            __name: &str,
            __row: ::__onrep::__private::Row<'_>,
            __mode: ::__onrep::__private::Mode,
        ) -> ::core::option::Option<::__onrep::Verdict> {
            use ::__onrep::__private as __p;
            let __next = __p::Size::ZERO;
            let __packing = __p::Packing::of::<Self>(__row.size());
            #(#checks)*
            ::core::option::Option::None
        }
    })
}

fn implement(
    name: &Ident,
    settings: &ActorSettings,
    position: Option<TokenStream>,
    check_write: Option<TokenStream>,
) -> TokenStream {
    let spec = spec(name, settings, position.is_some());
    let spawned = settings.on_spawn.as_ref().map(|method| {
        let call =
            quote_at!(method.span()=> ::__onrep::__private::OnSpawn::run(Self::#method, self, __cx));
        quote!(fn spawned(&mut self, __cx: &mut ::__onrep::Context<'_, Self>) { #call })
    });
    quote! {
        #[automatically_derived]
        #[allow(unused_imports, unused_parens, clippy::all, clippy::pedantic)]
        impl ::__onrep::Actor for #name {
            const SPEC: ::__onrep::__private::ActorSpec = #spec;

            fn calls(__calls: &mut ::__onrep::__private::Calls<'_, Self>) {
                // A derive cannot see whether there is an `#[rpcs]` block. If there is one, the
                // inherent function that it adds takes precedence over this trait's empty one.
                use ::__onrep::__private::NoCalls as _;
                Self::__onrep_calls_go_in_one_block(__calls);
            }

            #position
            #check_write
            #spawned
        }
    }
}

fn spec(name: &Ident, settings: &ActorSettings, has_position: bool) -> TokenStream {
    let ActorSettings { aliases, stays_relevant, is_local, .. } = settings;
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
    let with_motion = settings.with_motion.is_some();
    let history = optional_number(settings.history.as_ref());
    let is_spawn_predicted = settings.predicted_spawn.is_some();
    quote! {
        ::__onrep::__private::ActorSpec {
            name: #name,
            aliases: &[#(#aliases),*],
            relevancy: ::__onrep::Relevancy::#relevancy,
            cull_distance: #cull_distance,
            stays_relevant: #stays_relevant,
            priority: #priority,
            frequency: #frequency,
            on_leave: ::__onrep::OnLeave::#on_leave,
            has_position: #has_position,
            has_on_spawn: #has_on_spawn,
            with_motion: #with_motion,
            history: #history,
            is_spawn_predicted: #is_spawn_predicted,
            is_local: #is_local,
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
