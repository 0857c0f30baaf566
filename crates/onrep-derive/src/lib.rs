//! The macros of onrep. Games depend on the `onrep` crate, which documents them.
//!
//! Each macro parses and checks its input, then expands to thin calls into core.

/// `quote!`, with errors shown at `span`. Names still resolve as in the rest of the expansion, even
/// when `span` comes from the caller of a `macro_rules!` macro.
macro_rules! quote_at {
    ($span:expr=> $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::call_site().located_at($span)=> $($tokens)*)
    };
}

mod actor;
mod attributes;
mod bounds;
mod field;
mod replicate;
mod rpcs;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Makes a struct an actor. See `onrep::Actor`.
#[proc_macro_derive(Actor, attributes(actor, rep))]
pub fn derive_actor(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    actor::expand(&input).unwrap_or_else(|error| actor::fallback(&input, &error)).into()
}

/// Lets a struct or enum be a field or an argument. See `onrep::Replicate`.
#[proc_macro_derive(Replicate, attributes(rep))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    replicate::expand(&input).unwrap_or_else(|error| replicate::fallback(&input, &error)).into()
}

/// Declares an actor's calls. See `onrep::rpcs`.
#[proc_macro_attribute]
pub fn rpcs(arguments: TokenStream, input: TokenStream) -> TokenStream {
    rpcs::expand(arguments.into(), input.into()).into()
}

/// Reached only outside an `#[rpcs]` block, to say so.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn server(_: TokenStream, input: TokenStream) -> TokenStream {
    rpcs::stray(input.into()).into()
}

/// As `server`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn client(_: TokenStream, input: TokenStream) -> TokenStream {
    rpcs::stray(input.into()).into()
}

/// As `server`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn multicast(_: TokenStream, input: TokenStream) -> TokenStream {
    rpcs::stray(input.into()).into()
}
