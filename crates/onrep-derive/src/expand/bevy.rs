//! What `onrep-bevy` needs of an actor, to keep a component equal to it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;
use syn::spanned::Spanned;

use crate::ast::{Actor, Field};

pub(crate) fn bevy_actor(actor: &Actor) -> TokenStream {
    let mut code = super::actor(actor);
    code.extend(implement(&actor.name, actor.fields.all.iter().map(copy).collect()));
    code
}

pub(crate) fn refused_bevy_actor(input: &DeriveInput) -> TokenStream {
    let mut code = super::refused_actor(input);
    if input.generics.params.is_empty() {
        code.extend(implement(&input.ident, TokenStream::new()));
    }
    code
}

/// Field by field, since a derived `Clone` would make each string and collection anew.
fn copy(field: &Field) -> TokenStream {
    let Field { member, ty, .. } = field;
    let copy = quote_at!(ty.span()=>
        <#ty as ::onrep_bevy::__private::Field>::copy_from(&mut self.#member, &__from.#member);
    );
    if field.is_skipped || field.is_converted() {
        return copy;
    }
    let is_same = quote_at!(ty.span()=>
        <#ty as ::__onrep::Replicate>::__has_version_of(&self.#member, &__from.#member)
    );
    quote!(if !(__trusts_versions && #is_same) { #copy })
}

fn implement(name: &syn::Ident, copies: TokenStream) -> TokenStream {
    quote! {
        #[automatically_derived]
        #[allow(unused_imports, unused_variables, clippy::all, clippy::pedantic)]
        impl ::onrep_bevy::__private::Mirrored for #name {
            #[inline]
            fn copy_from(&mut self, __from: &Self, __trusts_versions: bool) {
                #copies
            }

            fn call_trigger() -> ::core::option::Option<::onrep_bevy::__private::CallTrigger> {
                // A derive cannot see whether there is an `#[rpcs]` block, but method lookup can.
                use ::onrep_bevy::__private::{CallProbe, HasCalls as _, NoCalls as _};
                (&CallProbe::<Self>(::core::marker::PhantomData)).call_trigger()
            }
        }
    }
}
