//! What `#[rpcs]` makes of `impl Player`: the block itself, the enum `PlayerCall` of the calls that
//! have no body, `PlayerCaller`, and the function that registers the calls with a protocol.
//!
//! A call's number is its place in the block, for the caller and for the protocol alike.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Ident, TypePath};

use super::arguments::{Tuple, sendable};
use crate::ast::{Argument, Call, Calls, Encoding, Reply, Route};
use crate::fragments::spell_out_self;

/// A call, with what the parts of its expansion have to agree on.
struct Numbered<'a> {
    call: &'a Call,
    number: u16,
    tuple: Tuple<'a>,
    reply: Option<ReplyType>,
}

/// A return type, in forms that mean the same outside the block.
struct ReplyType {
    /// For signatures, which would each repeat the error of one that cannot be sent.
    plain: TokenStream,
    /// For where it has to implement `Replicate`.
    sendable: TokenStream,
}

impl ReplyType {
    fn new(reply: &Reply, actor: &TypePath) -> Self {
        match reply {
            Reply::Of(ty) => Self {
                plain: spell_out_self(ty.to_token_stream(), actor),
                sendable: sendable(ty, actor),
            },
            Reply::Refused => Self { plain: quote!(()), sendable: quote!(()) },
        }
    }
}

impl Numbered<'_> {
    fn names(&self) -> Vec<&Ident> {
        self.call.arguments.iter().map(|argument| &argument.name).collect()
    }
}

pub(crate) fn calls(block: &Calls) -> TokenStream {
    let Calls { attributes, actor, items, .. } = block;
    let Some(last) = actor.path.segments.last() else { return TokenStream::new() };
    let name = last.ident.unraw();
    let enumeration = format_ident!("{name}Call");
    let caller = format_ident!("{name}Caller");
    let calls: Vec<Numbered<'_>> = (0_u16..)
        .zip(&block.calls)
        .map(|(number, call)| Numbered {
            call,
            number,
            tuple: Tuple::new(call, number, actor),
            reply: call.reply.as_ref().map(|reply| ReplyType::new(reply, actor)),
        })
        .collect();

    let errors = block.errors.iter().map(Error::to_compile_error);
    let only_block = only_block(&name, &block.calls);
    let declare_enum = declare_enum(&enumeration, &name, &calls);
    let caller_doc = format!("Makes calls on a `{name}`.");
    let caller_name = caller.to_string();
    let wrappers = calls.iter().map(|call| call.tuple.declare_wrappers());
    let registrations = calls.iter().map(|call| register(call, &enumeration));
    let methods = calls.iter().map(caller_method);
    let (rpcs, add_calls) = match block.is_component {
        false => (quote!(Rpcs), add_to_actor(registrations)),
        true => (quote!(ComponentRpcs), add_to_component(&name, registrations)),
    };
    // The block's own lint levels, such as for a deprecated argument, do not reach the code beside it.
    let lint_levels = attributes.iter().filter(|attribute| attribute.path().is_ident("allow"));
    quote! {
            #(#errors)*
            #only_block

            // `-> ()` asks for a reply.
    #[allow(clippy::unused_unit)]
    #(#attributes)*
            impl #actor { #(#items)* }

            #declare_enum

            #[doc = #caller_doc]
            #[must_use = "this does nothing until one of its calls is made"]
            #[allow(dead_code, unreachable_pub)]
            pub struct #caller<'w>(::__onrep::__private::CallSender<'w, #actor>);

            #[automatically_derived]
            impl ::core::fmt::Debug for #caller<'_> {
                fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    __f.write_str(#caller_name)
                }
            }

            #[automatically_derived]
            impl ::__onrep::#rpcs for #actor {
                type Call = #enumeration;
                type Caller<'w> = #caller<'w>;

                fn caller(__sender: ::__onrep::__private::CallSender<'_, Self>) -> #caller<'_> {
                    #caller(__sender)
                }
            }

            // A scope that keeps the wrappers out of the game's module.
            #(#lint_levels)*
            #[allow(dead_code, unused_variables, private_interfaces, unreachable_pub, clippy::all, clippy::pedantic)]
            const _: () = {
                #(#wrappers)*

                impl #actor {
                    #[doc(hidden)]
                    #add_calls
                }

                impl #caller<'_> { #(#methods)* }
            };
        }
}

/// The item that `#[derive(Actor)]` looks for.
fn add_to_actor(registrations: impl Iterator<Item = TokenStream>) -> TokenStream {
    quote! {
        pub fn __onrep_calls_go_in_one_block(__calls: &mut ::__onrep::__private::Calls<'_, Self>) {
            #(#registrations)*
        }
    }
}

/// The item that `#[derive(Replicate)]` looks for.
fn add_to_component(name: &Ident, registrations: impl Iterator<Item = TokenStream>) -> TokenStream {
    let name = name.to_string();
    quote! {
        pub const __ONREP_COMPONENT_CALLS: ::core::option::Option<fn(&mut dyn ::core::any::Any)> =
            ::core::option::Option::Some(|__table| {
                let mut __calls = ::__onrep::__private::Calls::<Self, ::__onrep::AnyActor>::of_component(__table, #name);
                #(#registrations)*
            });
    }
}

/// Makes a second block for the same actor say what is wrong.
///
/// A macro cannot see the other block, but both define this constant. That is the first error, and
/// its name is the message. The compiler then goes on with the first definition, in which the
/// second block finds calls that are not its own.
fn only_block(actor: &Ident, calls: &[Call]) -> TokenStream {
    let constant = format_ident!("__all_calls_of_{actor}_go_in_one_block");
    let names: Vec<String> = calls.iter().map(|call| call.name.to_string()).collect();
    let names = Literal::byte_string(names.join(" ").as_bytes());
    let message = format!(
        "all calls of `{actor}` go in one block; move these to its other `#[onrep::rpcs]` block"
    );
    quote! {
        #[allow(non_upper_case_globals)]
        const #constant: &[u8] = #names;
        const _: () = ::core::assert!(::core::matches!(#constant, #names), #message);
    }
}

/// `open_door` as `OpenDoor`.
fn variant_name(call: &Call) -> Ident {
    let mut name = String::new();
    for word in call.name.unraw().to_string().split('_') {
        let mut letters = word.chars();
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        name.extend(letters);
    }
    match syn::parse_str::<Ident>(&name) {
        Ok(_) => Ident::new(&name, call.name.span()),
        // As for `self_` or `_2d`.
        Err(_) => format_ident!("Call{name}"),
    }
}

/// The enum, and a `Debug` that shows `..` for an argument that has none.
fn declare_enum(enumeration: &Ident, actor: &Ident, calls: &[Numbered<'_>]) -> TokenStream {
    let mut variants = Vec::new();
    let mut debug_arms = Vec::new();
    for numbered in calls.iter().filter(|numbered| !numbered.call.has_body) {
        let variant = variant_name(numbered.call);
        let docs = &numbered.call.docs;
        let names = numbered.names();
        let parameters = numbered.tuple.parameters();
        let responder = numbered
            .reply
            .as_ref()
            .map(|ReplyType { plain, .. }| quote!(responder: ::__onrep::Responder<#plain>,));
        let fields =
            (!names.is_empty() || responder.is_some()).then(|| quote!({ #responder #parameters }));
        variants.push(quote!(#(#docs)* #variant #fields));

        let title = variant.to_string();
        let labels = names.iter().map(|name| name.unraw().to_string());
        debug_arms.push(quote! {
            #enumeration::#variant { #(ref #names,)* .. } => __f.debug_struct(#title)
                #(.field(#labels, (&::__onrep::__private::DebugProbe(#names)).shown()))*
                .finish(),
        });
    }
    let doc = format!("The calls of `{actor}` that have no body.");
    quote! {
        #[doc = #doc]
        #[allow(dead_code, missing_docs, private_interfaces, unreachable_pub, clippy::all)]
        pub enum #enumeration { #(#variants),* }

        #[automatically_derived]
        impl ::core::fmt::Debug for #enumeration {
            #[allow(unused_imports, unused_variables, clippy::all, clippy::pedantic)]
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                use ::__onrep::__private::{HasDebug as _, NoDebug as _};
                match *self { #(#debug_arms)* }
            }
        }
    }
}

fn caller_method(numbered: &Numbered<'_>) -> TokenStream {
    let Numbered { call: Call { name, docs, .. }, number, tuple, reply } = numbered;
    let default_doc = docs.is_empty().then(|| quote!(#[doc = "Makes this call."]));
    let parameters = tuple.parameters();
    let tuple_type = tuple.ty();
    let arguments = tuple.of(numbered.names());
    let (output, method) = match reply {
        Some(ReplyType { plain, sendable }) => {
            (quote!(::__onrep::Reply<#plain>), quote!(ask::<#tuple_type, #sendable>))
        }
        None => (quote!(()), quote!(send::<#tuple_type>)),
    };
    quote! {
        #(#docs)* #default_doc
        pub fn #name(self, #parameters) -> ::core::result::Result<#output, ::__onrep::Error> {
            self.0.#method(#number, #arguments)
        }
    }
}

fn register(numbered: &Numbered<'_>, enumeration: &Ident) -> TokenStream {
    let call = numbered.call;
    let tuple_type = numbered.tuple.ty();
    let name = call.name.unraw().to_string();
    let route = match call.route {
        Route::Server => quote!(Server),
        Route::Client => quote!(Client),
        Route::Multicast => quote!(Multicast),
    };
    let reliable = call.settings.is_reliable.as_ref().is_some_and(|chosen| chosen.value);
    let non_finite = call.settings.non_finite;
    let aliases = &call.settings.aliases;
    let arguments = call
        .arguments
        .iter()
        .zip(numbered.tuple.defaults())
        .map(|(argument, default)| argument_spec(argument, &default));
    let validator = validator(numbered);
    let handler = handler(numbered, enumeration);
    let add = match &numbered.reply {
        Some(ReplyType { sendable, .. }) => {
            quote!(add_with_reply::<#tuple_type, #sendable, #enumeration>)
        }
        None => quote!(add::<#tuple_type, #enumeration>),
    };
    quote! {
        __calls.#add(
            ::__onrep::__private::CallSpec {
                name: #name,
                aliases: &[#(#aliases),*],
                route: ::__onrep::__private::Route::#route,
                reliable: #reliable,
                non_finite: #non_finite,
                arguments: &[#(#arguments),*],
            },
            #validator,
            #handler,
        );
    }
}

fn argument_spec(argument: &Argument, default: &TokenStream) -> TokenStream {
    let name = argument.name.unraw().to_string();
    let name = name.trim_start_matches('_');
    let encoding = argument.settings.encoding.as_ref().map(|chosen| &chosen.value);
    let quantised = matches!(encoding, Some(Encoding::Step(_) | Encoding::Angle { .. }));
    let aliases = &argument.settings.aliases;
    quote! {
        ::__onrep::__private::ArgumentSpec {
            name: #name,
            aliases: &[#(#aliases),*],
            quantised: #quantised,
            default: #default,
        }
    }
}

/// A closure over a reference to the tuple. It makes a plain call, not one through a function
/// pointer, so that one generic validator can serve many calls.
fn validator(numbered: &Numbered<'_>) -> TokenStream {
    let Some(method) = &numbered.call.settings.validate else {
        return quote!(|_, _, _| ::__onrep::Verdict::Accept);
    };
    // The arguments get names that are placed at the attribute, so a wrong type is shown there.
    let place = Span::call_site().located_at(method.span());
    let rename = |name| format_ident!("__argument_{}", name, span = place);
    let values: Vec<Ident> = numbered.names().into_iter().map(rename).collect();
    let pattern = numbered.tuple.of(&values);
    let check = quote_at!(method.span()=> Self::#method(__actor, __cx, #(#values),*));
    quote!(|__actor, __cx, #pattern| #check)
}

/// A closure that takes the tuple, and runs the body or gives the call's variant.
fn handler(numbered: &Numbered<'_>, enumeration: &Ident) -> TokenStream {
    let Call { name, context, has_body, .. } = numbered.call;
    let names = numbered.names();
    let pattern = numbered.tuple.of(names.iter().copied());
    let code = if *has_body {
        let cx = quote_at!(context.span()=> __cx);
        let run = quote!(Self::#name(__actor, #cx, #(#names),*));
        let run = match (&numbered.call.reply, &numbered.reply) {
            (Some(Reply::Refused), _) => quote!(let _ = #run),
            (_, Some(ReplyType { sendable, .. })) => {
                quote!(::__onrep::__private::respond::<#sendable>(__responder, #run))
            }
            (_, None) => run,
        };
        quote!(#run; ::core::option::Option::None)
    } else {
        // Nothing else would notice a wrong type for the `cx` of a call with no body.
        let check = quote_at!(context.span()=> let _: #context = __cx;);
        let variant = variant_name(numbered.call);
        let responder = numbered.reply.as_ref().map(|_| quote!(responder: __responder,));
        quote!(#check ::core::option::Option::Some(#enumeration::#variant { #responder #(#names),* }))
    };
    quote!(|__actor, __cx, #pattern, __responder| { #code })
}

/// The error for input that is no `impl` block of an actor. Any other kind of item stays, so that
/// its uses still compile.
pub(crate) fn refused_block(input: TokenStream, error: &Error) -> TokenStream {
    let item = syn::parse2::<syn::Item>(input).ok();
    let kept = item.filter(|item| !matches!(item, syn::Item::Impl(_)));
    let error = error.to_compile_error();
    quote!(#error #kept)
}

/// The error for a call's attribute outside an `#[rpcs]` block, and the method if it has a body.
pub(crate) fn stray_call(method: TokenStream) -> TokenStream {
    let kept = syn::parse2::<syn::ItemFn>(method).ok();
    quote! {
        ::core::compile_error!("a call needs `#[onrep::rpcs]` on its `impl` block; add it above `impl`");
        #kept
    }
}
