//! `impl Replicate`, for an actor, a struct or an enum.
//!
//! `describe` tells the core where each field lies in the row, and the other methods walk the
//! fields in that same order.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{DeriveInput, Generics, Ident};

use super::bounds::bounded;
use super::{components, field};
use crate::ast::{Body, Field, Fields, Holder, Value, Variant};

/// The parts of the `impl` that differ from type to type.
struct Items {
    size: TokenStream,
    packed_size: TokenStream,
    describe: TokenStream,
    store: TokenStream,
    load: TokenStream,
    /// `reload`, `assign`, `notify` and `blend`. Without them a value is replaced whole.
    by_field: TokenStream,
    /// The methods that find it, and the components in it.
    components: TokenStream,
}

pub(crate) fn value(Value { name, generics, body }: &Value) -> TokenStream {
    match body {
        Body::Struct(fields) => structure(name, generics, fields, Holder::Struct),
        Body::Enum(variants) => {
            let fields = variants.iter().flat_map(|variant| &variant.fields.all);
            implement(name, &bounded(generics, fields), enumeration(name, variants))
        }
    }
}

/// An `impl` that never runs, so that the uses of a refused type give no errors of their own.
pub(crate) fn refused_value(input: &DeriveInput) -> TokenStream {
    // A type that borrows cannot have even that.
    if input.generics.lifetimes().next().is_some() {
        return TokenStream::new();
    }
    let items = Items {
        size: quote!(__p::Size::ZERO),
        packed_size: quote!(__p::Size::ZERO),
        describe: quote!(::core::unreachable!()),
        store: quote!(::core::unreachable!()),
        load: quote!(::core::unreachable!()),
        by_field: TokenStream::new(),
        components: TokenStream::new(),
    };
    implement(&input.ident, &bounded(&input.generics, []), items)
}

fn implement(name: &Ident, generics: &Generics, items: Items) -> TokenStream {
    let Items { size, packed_size, describe, store, load, by_field, components } = items;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[allow(unused_mut, unused_variables, unused_imports, unused_parens, unreachable_code, non_snake_case, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::__onrep::__private::{self as __p, HasDefault as _, NoComponentCalls as _, NoDefault as _};

            #[automatically_derived]
            impl #parameters ::__onrep::Replicate for #name #arguments #bounds {
                const SIZE: __p::Size = #size;
                const PACKED_SIZE: __p::Size = #packed_size;

                fn describe(__describer: &mut __p::Describer, __floats: __p::Floats) -> __p::Node {
                    let __node: __p::Node = #describe;
                    // The call finds `HasDefault` if the type has a `Default`, and else `NoDefault`.
                    __node.with_default((&__p::DefaultProbe::<Self>(::core::marker::PhantomData)).default_storer())
                }

                #[inline]
                fn store(&self, mut __out: __p::RowMut<'_>, __mode: __p::Mode) {
                    let __next = __p::Size::ZERO;
                    let __packing = __p::Packing::of::<Self>(__out.size());
                    #store
                }

                #[inline]
                fn load(__row: __p::Row<'_>, __mode: __p::Mode) -> ::core::option::Option<Self> {
                    let __next = __p::Size::ZERO;
                    let __packing = __p::Packing::of::<Self>(__row.size());
                    #load
                }

                #by_field

                #components
            }
        };
    }
}

/// `measure` names one of the two sizes of a `Replicate`.
fn size(fields: &Fields, measure: &TokenStream) -> TokenStream {
    let strides = fields.stored().map(|field| field::stride(field, measure));
    quote!(__p::Size::ZERO #(.plus(#strides))*)
}

fn describe(fields: &Fields) -> TokenStream {
    let style = match fields.stored().count() {
        _ if fields.are_named => quote!(Named),
        1 => quote!(Newtype),
        _ => quote!(Tuple),
    };
    let fields = fields.stored().map(field::describe);
    quote!(__p::Node::structure(__p::Style::#style, ::std::vec![#(#fields),*]))
}

/// `{ member: binding, .. }`, which suits a tuple too, as a pattern or as an expression.
fn bindings(fields: &Fields) -> TokenStream {
    let members = fields.all.iter().map(|field| &field.member);
    let bindings = fields.all.iter().map(field::binding);
    quote!({ #(#members: #bindings),* })
}

/// Loads each field, and gives the struct or variant at `path` that is made of them.
fn construct(path: &TokenStream, fields: &Fields) -> TokenStream {
    let loads = fields.all.iter().map(field::load);
    let bindings = bindings(fields);
    quote!(#(#loads)* ::core::option::Option::Some(#path #bindings))
}

pub(super) fn structure(
    name: &Ident,
    generics: &Generics,
    fields: &Fields,
    holder: Holder,
) -> TokenStream {
    let store = |field: &Field| {
        let member = &field.member;
        field::store(field, &quote!(&self.#member))
    };
    let load = if holder == Holder::Actor {
        let loads = fields.stored().map(field::load_in_place);
        quote! {
            let mut __actor = __p::blank::<Self>();
            #(#loads)*
            ::core::option::Option::Some(__actor)
        }
    } else {
        construct(&quote!(Self), fields)
    };
    let items = Items {
        size: size(fields, &quote!(SIZE)),
        packed_size: size(fields, &quote!(PACKED_SIZE)),
        describe: describe(fields),
        store: fields.stored().map(store).collect(),
        load,
        by_field: by_field(fields, holder),
        components: components::methods(name, fields.stored()),
    };
    implement(name, &bounded(generics, &fields.all), items)
}

/// Gives the fields of `self` that are not sent the values that `load` would.
fn reset_unsent(fields: &Fields, holder: Holder) -> TokenStream {
    let is_sent = |field: &&Field| !field.is_skipped && !field.is_save_only();
    if holder == Holder::Actor {
        // An actor starts as its own `Default`, so its sent fields move to a new one.
        let members = fields.all.iter().filter(is_sent).map(|field| &field.member);
        return quote! {
            let mut __before = ::core::mem::replace(self, __p::blank::<Self>());
            #(::core::mem::swap(&mut self.#members, &mut __before.#members);)*
        };
    }
    let reset = |field: &Field| {
        let member = &field.member;
        let default = field::default(field);
        quote!(self.#member = #default;)
    };
    fields.all.iter().filter(|field| !is_sent(field)).map(reset).collect()
}

fn by_field(fields: &Fields, holder: Holder) -> TokenStream {
    // A component does not know which actor it is in.
    let actor = if holder == Holder::Actor { quote!(Self) } else { quote!(::__onrep::AnyActor) };
    let reloads = fields.stored().map(field::reload);
    let reset = reset_unsent(fields, holder);
    let assigns = fields.stored().map(|field| {
        let member = &field.member;
        field::assign(field, &quote!(self.#member))
    });
    let notifications = fields.stored().map(|field| field::notify(field, &actor));
    let blends = fields.stored().map(field::blend);
    quote! {
        #[inline]
        fn reload(&mut self, __row: __p::Row<'_>, __mode: __p::Mode) -> ::core::option::Option<()> {
            let __next = __p::Size::ZERO;
            let __packing = __p::Packing::of::<Self>(__row.size());
            #reset
            #(#reloads)*
            ::core::option::Option::Some(())
        }

        #[inline]
        fn assign(&mut self, __update: __p::Update<'_>, __mode: __p::Mode) -> ::core::option::Option<()> {
            let __next = __p::Size::ZERO;
            let __packing = __p::Packing::of::<Self>(__update.size());
            #(#assigns)*
            ::core::option::Option::Some(())
        }

        fn notify(&mut self, __cx: &mut __p::ErasedContext<'_>, __update: __p::Update<'_>, __mode: __p::Mode) {
            let __next = __p::Size::ZERO;
            let __packing = __p::Packing::Spread;
            #(#notifications)*
        }

        fn blend(&mut self, __from: __p::Row<'_>, __to: __p::Row<'_>, __t: f32, __mode: __p::Mode) {
            let __next = __p::Size::ZERO;
            let __packing = __p::Packing::Spread;
            #(#blends)*
        }
    }
}

/// An enum's row is its tag, and then the variants: side by side, or in a list all in one place.
/// What the present variant does not use is zeros.
fn enumeration(type_name: &Ident, variants: &[Variant]) -> Items {
    let tag_bytes: usize = if variants.len() > 256 { 2 } else { 1 };
    let tag_size = quote!(__p::Size::bytes(#tag_bytes));
    let mut end = tag_size.clone();
    let mut largest = quote!(__p::Size::ZERO);
    let mut descriptions = Vec::new();
    let mut tag_arms = Vec::new();
    let mut store_arms = Vec::new();
    let mut load_arms = Vec::new();
    let mut assign_arms = Vec::new();
    for (tag, Variant { name, aliases, fallback, fields }) in (0_u64..).zip(variants) {
        // A variant with no fields adds nothing to the sum, which every later variant repeats.
        let mut start = TokenStream::new();
        if !fields.all.is_empty() {
            start = quote!(let __next = __packing.choose(const { #end }, #tag_size););
            let spread = size(fields, &quote!(SIZE));
            end = quote!(#end.plus(#spread));
            let packed = size(fields, &quote!(PACKED_SIZE));
            largest = quote!(#largest.max(#packed));
        }

        let text = name.unraw().to_string();
        let node = describe(fields);
        let fallback = fallback.as_ref().map(|it| it.unraw().to_string()).into_iter();
        descriptions.push(quote!(__p::Field::new(#text, #node).aliases(&[#(#aliases),*]) #(.fallback(#fallback))*));

        let bindings = bindings(fields);
        let stores =
            fields.stored().map(|it| field::store(it, &field::binding(it).into_token_stream()));
        tag_arms.push(quote!(Self::#name { .. } => #tag,));
        store_arms.push(quote! {
            Self::#name #bindings => {
                #start
                #(#stores)*
            }
        });

        let construct = construct(&quote!(Self::#name), fields);
        load_arms.push(quote!(#tag => { #start #construct }));

        let assigns = fields.stored().map(|it| {
            let binding = field::binding(it);
            field::assign(it, &quote!(*#binding))
        });
        assign_arms.push(quote!(Self::#name #bindings => { #start #(#assigns)* }));
    }
    Items {
        size: end,
        packed_size: quote!(#tag_size.plus(#largest)),
        describe: quote!({
            let __variants = ::std::vec![#(#descriptions),*];
            __describer.enumeration(__variants)
        }),
        // Clearing the row wipes out what a `Tracked` field would have skipped as unchanged. With
        // the tag apart, variants of one shape share their code, and so a branch that is predictable.
        store: quote! {
            let __mode = __mode.untracked();
            __out.clear();
            __out.set(0, #tag_bytes, match self { #(#tag_arms)* });
            match self { #(#store_arms)* }
        },
        load: quote! {
            match __row.get(0, #tag_bytes) {
                #(#load_arms)*
                _ => ::core::option::Option::None
            }
        },
        by_field: assign_variant(&tag_size, &assign_arms),
        // What a variant holds comes and goes with it, so that is no component.
        components: components::methods(type_name, std::iter::empty()),
    }
}

/// An enum is replaced whole, unless its variant stays and the game is known not to have edited it.
/// Then a large collection in it is spared.
fn assign_variant(tag_size: &TokenStream, arms: &[TokenStream]) -> TokenStream {
    quote! {
        #[inline]
        fn assign(&mut self, __update: __p::Update<'_>, __mode: __p::Mode) -> ::core::option::Option<()> {
            if !__update.is_changed() {
                return ::core::option::Option::Some(());
            }
            match __update.if_intact() {
                ::core::option::Option::Some(__update) if !__update.part(__p::Size::ZERO, #tag_size).is_changed() => {
                    let __packing = __p::Packing::of::<Self>(__update.size());
                    match self { #(#arms)* }
                }
                _ => *self = <Self as ::__onrep::Replicate>::load(__update.new_row(), __mode)?,
            }
            ::core::option::Option::Some(())
        }
    }
}
