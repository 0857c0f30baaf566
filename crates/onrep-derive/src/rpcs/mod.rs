//! `#[rpcs]`: an actor's calls, its caller, and the enum of its calls with no body.

mod parse;

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Ident, Result, Type};

use self::parse::{Block, Call};

pub(crate) fn expand(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let message = "`#[rpcs]` takes no settings; put them on each call";
    let refusal = (!arguments.is_empty())
        .then(|| Error::new_spanned(arguments, message).into_compile_error());
    let code = syn::parse2(input.clone()).and_then(implement).unwrap_or_else(|error| {
        // An item that is not an `impl` block stays, so that its uses still compile.
        let kept =
            syn::parse2::<syn::Item>(input).ok().filter(|item| !matches!(item, syn::Item::Impl(_)));
        let error = error.into_compile_error();
        quote!(#error #kept)
    });
    quote!(#refusal #code)
}

/// The error for a call's attribute outside an `#[rpcs]` block, and the method if it has a body.
pub(crate) fn stray(method: TokenStream) -> TokenStream {
    let kept = syn::parse2::<syn::ItemFn>(method).ok();
    quote!(::core::compile_error!("a call needs `#[onrep::rpcs]` on its `impl` block; add it above `impl`"); #kept)
}

fn implement(Block { attributes, actor, items, calls, errors }: Block) -> Result<TokenStream> {
    let name = match &actor {
        Type::Path(path) => path.path.segments.last().map(|segment| segment.ident.unraw()),
        _ => None,
    };
    let name =
        name.ok_or_else(|| Error::new_spanned(&actor, "name the actor, as in `impl Player`"))?;
    let (enumeration, caller) = (format_ident!("{name}Call"), format_ident!("{name}Caller"));
    let enum_doc = format!("The calls of `{name}` that have no body.");
    let caller_doc = format!("Makes calls on a `{name}`.");
    let errors = errors.iter().map(Error::to_compile_error);
    let registrations = calls.iter().map(|call| register(call, &enumeration));
    let variants = calls.iter().filter(|call| !call.has_body).map(|call| variant(call, &actor));
    let debug = calls.iter().filter(|call| !call.has_body).map(|call| debug(call, &enumeration));
    let caller_name = caller.to_string();
    let methods = (0_u16..).zip(&calls).map(|(index, call)| method(call, index, &actor));
    Ok(quote! {
        #(#errors)*

        #(#attributes)*
        impl #actor {
            #(#items)*

            #[doc(hidden)]
            #[allow(unused_variables, clippy::all, clippy::pedantic)]
            pub fn __onrep_calls(__calls: &mut ::onrep::__private::Calls<'_, Self>) {
                #(#registrations)*
            }
        }

        #[doc = #enum_doc]
        #[allow(dead_code, missing_docs, private_interfaces, unreachable_pub, clippy::all)]
        pub enum #enumeration { #(#variants),* }

        #[automatically_derived]
        impl ::core::fmt::Debug for #enumeration {
            #[allow(unused_imports, unused_variables, clippy::all, clippy::pedantic)]
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                use ::onrep::__private::{HasDebug as _, NoDebug as _};
                match *self { #(#debug)* }
            }
        }

        #[automatically_derived]
        impl ::core::fmt::Debug for #caller<'_> {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                __f.write_str(#caller_name)
            }
        }

        #[doc = #caller_doc]
        #[must_use = "this does nothing until one of its calls is made"]
        #[allow(dead_code, unreachable_pub)]
        pub struct #caller<'w>(::onrep::__private::CallSender<'w, #actor>);

        #[allow(dead_code, private_interfaces, unreachable_pub, clippy::all, clippy::pedantic)]
        impl #caller<'_> { #(#methods)* }

        #[automatically_derived]
        impl ::onrep::Rpcs for #actor {
            type Call = #enumeration;
            type Caller<'w> = #caller<'w>;

            fn caller(sender: ::onrep::__private::CallSender<'_, Self>) -> Self::Caller<'_> {
                #caller(sender)
            }
        }
    })
}

/// `open_door` as `OpenDoor`.
fn variant_name(call: &Call) -> Ident {
    let name = call.name.unraw().to_string();
    let words = name.split('_').flat_map(|word| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters)
    });
    let name: String = words.collect();
    syn::parse_str::<Ident>(&name)
        .map_or(format_ident!("Call{name}"), |_| Ident::new(&name, call.name.span()))
}

/// Spells out `Self`, for a type that is used outside the actor's block.
fn outside(tokens: TokenStream, actor: &Type) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => actor.to_token_stream(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), outside(group.stream(), actor)).into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

/// The type again, in a form that is blamed itself if it cannot be sent.
fn argument(ty: &Type) -> TokenStream {
    quote::quote_spanned!(ty.span()=> <#ty as ::onrep::__private::Argument>::Same)
}

fn parameters(call: &Call, actor: &Type) -> TokenStream {
    let parameters = call.arguments.iter().map(|(name, ty)| quote!(#name: #ty));
    outside(quote!(#(#parameters),*), actor)
}

fn variant(call: &Call, actor: &Type) -> TokenStream {
    let (name, docs, parameters) = (variant_name(call), &call.docs, parameters(call, actor));
    if call.arguments.is_empty() {
        quote!(#(#docs)* #name)
    } else {
        quote!(#(#docs)* #name { #parameters })
    }
}

/// An arm of the enum's `Debug`, which shows `..` for an argument that has none.
fn debug(call: &Call, enumeration: &Ident) -> TokenStream {
    let variant = variant_name(call);
    let names: Vec<_> = call.arguments.iter().map(|(name, _)| name).collect();
    let (title, labels) = (variant.to_string(), names.iter().map(|name| name.unraw().to_string()));
    quote! {
        #enumeration::#variant { #(ref #names),* } => __f.debug_struct(#title)
            #(.field(#labels, (&::onrep::__private::DebugProbe(#names)).shown()))*
            .finish(),
    }
}

fn method(call: &Call, index: u16, actor: &Type) -> TokenStream {
    let (name, docs, parameters) = (&call.name, &call.docs, parameters(call, actor));
    let names = call.arguments.iter().map(|(name, _)| name);
    let types = call.arguments.iter().map(|(_, ty)| outside(argument(ty), actor));
    let fallback = docs.is_empty().then(|| quote!(#[doc = "Makes this call."]));
    quote! {
        #(#docs)* #fallback
        pub fn #name(self, #parameters) -> ::core::result::Result<(), ::onrep::Error> {
            self.0.send::<(#(#types,)*)>(#index, (#(#names,)*))
        }
    }
}

fn register(call: &Call, enumeration: &Ident) -> TokenStream {
    let Call { name, route, reliable, non_finite, context, .. } = call;
    let (names, types): (Vec<_>, Vec<_>) =
        call.arguments.iter().map(|(name, ty)| (name, argument(ty))).unzip();
    // A plain call, so that one generic validator can serve many calls. Its errors are shown at
    // the attribute.
    let place = call.validate.as_ref().unwrap_or(name).span();
    let place = proc_macro2::Span::call_site().located_at(place);
    let values: Vec<_> =
        names.iter().map(|name| format_ident!("__argument_{}", name, span = place)).collect();
    let validate = match &call.validate {
        Some(method) => {
            quote_at!(method.span()=> Self::#method(__actor, __cx, #(#values),*))
        }
        None => quote!(::onrep::Verdict::Accept),
    };
    let handle = if call.has_body {
        let cx = quote_at!(context.span()=> __cx);
        quote!(Self::#name(__actor, #cx, #(#names),*); ::core::option::Option::None)
    } else {
        let (variant, check) =
            (variant_name(call), quote_at!(context.span()=> let _: #context = __cx;));
        quote!(#check ::core::option::Option::Some(#enumeration::#variant { #(#names),* }))
    };
    let text = name.unraw().to_string();
    quote! {
        __calls.add::<(#(#types,)*)>(
            ::onrep::__private::CallSpec { name: #text, route: ::onrep::__private::Route::#route, reliable: #reliable, non_finite: #non_finite },
            |__actor, __cx, (#(#values,)*)| #validate,
            |__actor, __cx, (#(#names,)*)| { #handle },
        );
    }
}
