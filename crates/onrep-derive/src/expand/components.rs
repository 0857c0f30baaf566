//! The methods of `Replicate` by which a world finds a component in an actor of any type.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;
use syn::ext::IdentExt;

use super::field::stored_type;
use crate::ast::Field;

/// Each looks at the type itself, and then into each of these fields.
pub(super) fn methods<'a>(name: &Ident, fields: impl Iterator<Item = &'a Field>) -> TokenStream {
    let name = name.unraw().to_string();
    let plain = fields.filter(|field| !field.is_converted());
    let (types, members): (Vec<_>, Vec<_>) = plain.map(|it| (stored_type(it), &it.member)).unzip();
    quote! {
        fn __list_components(__list: &mut ::std::vec::Vec<__p::ComponentType>) {
            // An `#[rpcs(component)]` block adds an inherent constant, which hides the trait's.
            __list.push(__p::ComponentType::of::<Self>(#name, Self::__ONREP_COMPONENT_CALLS));
            #(#types::__list_components(__list);)*
        }

        #[inline]
        fn __component(&self, __id: ::core::any::TypeId) -> ::core::option::Option<&dyn ::core::any::Any> {
            if __id == ::core::any::TypeId::of::<Self>() {
                return ::core::option::Option::Some(self);
            }
            #(if let __found @ ::core::option::Option::Some(_) = #types::__component(&self.#members, __id) {
                return __found;
            })*
            ::core::option::Option::None
        }

        #[inline]
        fn __component_mut(&mut self, __id: ::core::any::TypeId) -> ::core::option::Option<&mut dyn ::core::any::Any> {
            if __id == ::core::any::TypeId::of::<Self>() {
                return ::core::option::Option::Some(self);
            }
            #(if let __found @ ::core::option::Option::Some(_) = #types::__component_mut(&mut self.#members, __id) {
                return __found;
            })*
            ::core::option::Option::None
        }
    }
}
