//! `#[derive(Replicate)]`, which `#[derive(Actor)]` includes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, LitStr, Result};

use crate::attributes::each_setting;
use crate::bounds::bounded;
use crate::field::{Field, Holder};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    check_type(input)?;
    match &input.data {
        Data::Struct(data) => Ok(structure(
            input,
            &data.fields,
            &Field::parse_all(&data.fields, Holder::Struct)?,
            Holder::Struct,
        )),
        Data::Enum(data) => enumeration(input, data),
        Data::Union(data) => {
            Err(Error::new_spanned(data.union_token, "a union cannot be replicated; use an enum"))
        }
    }
}

pub(crate) fn check_type(input: &DeriveInput) -> Result<()> {
    if let Some(attribute) = input.attrs.iter().find(|attribute| attribute.path().is_ident("rep")) {
        return Err(Error::new_spanned(
            attribute,
            "`#[rep(..)]` goes on fields; move it to the fields that it is meant for",
        ));
    }
    match input.generics.lifetimes().next() {
        Some(lifetime) => Err(Error::new_spanned(
            lifetime,
            "a replicated type cannot borrow; use owned fields, such as `String`",
        )),
        None => Ok(()),
    }
}

/// The error, and an implementation that keeps it from causing others.
pub(crate) fn fallback(input: &DeriveInput, error: &Error) -> TokenStream {
    let error = error.to_compile_error();
    if input.generics.lifetimes().next().is_some() {
        return error;
    }
    let unreachable = quote!(::core::unreachable!());
    let stub = implement(
        input,
        &[],
        [&quote!(__p::Size::ZERO), &unreachable, &unreachable, &unreachable, &quote!()],
    );
    quote!(#error #stub)
}

fn implement(
    input: &DeriveInput,
    fields: &[Field<'_>],
    [size, describe, store, load, rest]: [&TokenStream; 5],
) -> TokenStream {
    let (name, generics) = (&input.ident, bounded(&input.generics, fields));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[allow(unused_mut, unused_variables, unused_imports, unused_parens, unreachable_code, non_snake_case, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::onrep::__private::{self as __p, HasDefault as _, NoDefault as _};

            #[automatically_derived]
            impl #parameters ::onrep::Replicate for #name #arguments #bounds {
                const SIZE: __p::Size = #size;

                fn describe(__describer: &mut __p::Describer, __floats: __p::Floats) -> __p::Node {
                    let __node: __p::Node = #describe;
                    __node.with_default((&__p::DefaultProbe::<Self>(::core::marker::PhantomData)).default_storer())
                }

                #[inline]
                fn store(&self, mut __out: __p::RowMut<'_>, __mode: __p::Mode) {
                    let __next = __p::Size::ZERO;
                    #store
                }

                #[inline]
                fn load(__row: __p::Row<'_>, __mode: __p::Mode) -> ::core::option::Option<Self> {
                    let __next = __p::Size::ZERO;
                    #load
                }

                #rest
            }
        };
    }
}

fn kept<'a>(fields: &'a [Field<'a>]) -> impl Iterator<Item = &'a Field<'a>> {
    fields.iter().filter(|field| !field.skipped)
}

fn size(fields: &[Field<'_>]) -> TokenStream {
    let strides = kept(fields).map(Field::stride);
    quote!(__p::Size::ZERO #(.plus(#strides))*)
}

fn describe(source: &Fields, fields: &[Field<'_>]) -> TokenStream {
    let style = match source {
        Fields::Named(_) => quote!(Named),
        Fields::Unnamed(_) if kept(fields).count() == 1 => quote!(Newtype),
        _ => quote!(Tuple),
    };
    let fields = kept(fields).map(Field::describe);
    quote!(__p::Node::structure(__p::Style::#style, ::std::vec![#(#fields),*]))
}

/// `{ member: binding, .. }`, as a pattern or an expression.
fn bindings(fields: &[Field<'_>]) -> TokenStream {
    let (members, bindings) =
        (fields.iter().map(|field| &field.member), fields.iter().map(Field::binding));
    quote!({ #(#members: #bindings),* })
}

pub(crate) fn structure(
    input: &DeriveInput,
    source: &Fields,
    fields: &[Field<'_>],
    holder: Holder,
) -> TokenStream {
    let each =
        |code: &dyn Fn(&Field<'_>) -> TokenStream| kept(fields).map(code).collect::<TokenStream>();
    let store = each(&|field| {
        let member = &field.member;
        field.store(&quote!(&self.#member))
    });
    let (load, context) = if holder == Holder::Actor {
        let fields = each(&|field| field.load_in_place());
        (
            quote!(let mut __actor = __p::blank::<Self>(); #fields ::core::option::Option::Some(__actor)),
            quote!(Self),
        )
    } else {
        let (loads, bindings) = (fields.iter().map(Field::load), bindings(fields));
        (quote!(#(#loads)* ::core::option::Option::Some(Self #bindings)), quote!(::onrep::AnyActor))
    };
    let (assign, notify, blend) = (
        each(&|field| field.assign()),
        each(&|field| field.notify(&context)),
        each(&|field| field.blend()),
    );
    let rest = quote! {
        #[inline]
        fn assign(&mut self, __update: __p::Update<'_>, __mode: __p::Mode) -> ::core::option::Option<()> {
            let __next = __p::Size::ZERO;
            #assign
            ::core::option::Option::Some(())
        }

        fn notify(&mut self, __cx: &mut __p::ErasedContext<'_>, __update: __p::Update<'_>, __mode: __p::Mode) {
            let __next = __p::Size::ZERO;
            #notify
        }

        fn blend(&mut self, __from: __p::Row<'_>, __to: __p::Row<'_>, __t: f32, __mode: __p::Mode) {
            let __next = __p::Size::ZERO;
            #blend
        }
    };
    implement(input, fields, [&size(fields), &describe(source, fields), &store, &load, &rest])
}

fn enumeration(input: &DeriveInput, data: &DataEnum) -> Result<TokenStream> {
    if !(1..=usize::from(u16::MAX)).contains(&data.variants.len()) {
        return Err(Error::new_spanned(
            &input.ident,
            "a replicated enum needs from 1 to 65,535 variants",
        ));
    }
    let width: usize = if data.variants.len() > 256 { 2 } else { 1 };
    // Each variant starts where the one before it ends.
    let mut offset = quote!(__p::Size::bytes(#width));
    let (mut describes, mut stores, mut loads) = (Vec::new(), Vec::new(), Vec::new());
    let mut every_field = Vec::new();
    for (tag, variant) in (0_u64..).zip(&data.variants) {
        let mut aliases: Vec<LitStr> = Vec::new();
        each_setting(&variant.attrs, "rep", |setting| {
            if setting.key != "alias" {
                return Err(setting.error(
                    "a variant takes only `alias = \"OldName\"`; put other settings on fields",
                ));
            }
            setting.value("\"OldName\"").map(|alias| aliases.push(alias))
        })?;
        let fields = Field::parse_all(&variant.fields, Holder::Variant)?;
        let (ident, name, bindings) =
            (&variant.ident, variant.ident.unraw().to_string(), bindings(&fields));
        let node = describe(&variant.fields, &fields);
        describes.push(quote!(__p::Field::new(#name, #node).aliases(&[#(#aliases),*])));
        let start = (!fields.is_empty()).then(|| quote!(let __next = const { #offset };));
        let store = kept(&fields)
            .map(|field| field.store(&quote::ToTokens::into_token_stream(field.binding())));
        stores.push(
            quote!(Self::#ident #bindings => { __out.set(0, #width, #tag); #start #(#store)* }),
        );
        let load = fields.iter().map(Field::load);
        loads.push(quote!(#tag => { #start #(#load)* ::core::option::Option::Some(Self::#ident #bindings) }));
        if !fields.is_empty() {
            let size = size(&fields);
            offset = quote!(#offset.plus(#size));
        }
        every_field.extend(fields);
    }
    let describe = quote!(__p::Node::enumeration(::std::vec![#(#describes),*]));
    let store = quote!(let __mode = __mode.untracked(); __out.clear(); match self { #(#stores)* });
    let load = quote!(match __row.get(0, #width) { #(#loads)* _ => ::core::option::Option::None });
    Ok(implement(input, &every_field, [&offset, &describe, &store, &load, &quote!()]))
}
