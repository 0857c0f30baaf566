//! The macros of onrep. Games depend on the `onrep` crate, which documents them.
//!
//! Each macro works in three stages. `parse` reads the user's tokens into the types of `ast`,
//! `validate` refuses what is well formed but makes no sense, and `expand` writes thin calls into
//! the core. Every refusal points at the user's own tokens, says what to write, and comes with
//! enough of an expansion that one mistake does not cause errors elsewhere.

mod ast;
mod expand;
mod fragments;
mod parse;
mod validate;

use proc_macro::TokenStream;
use syn::{DeriveInput, Result};

use crate::expand::Root;

/// Makes a struct an actor. See `onrep::Actor`.
#[proc_macro_derive(Actor, attributes(actor, rep))]
pub fn derive_actor(input: TokenStream) -> TokenStream {
    derive(Root::Onrep, input, expand::refused_actor, |input| Ok(expand::actor(&actor(input)?)))
}

/// The same for `onrep-bevy`, which also has to copy it to and from a component.
#[proc_macro_derive(BevyActor, attributes(actor, rep))]
pub fn derive_bevy_actor(input: TokenStream) -> TokenStream {
    derive(Root::Bevy, input, expand::refused_bevy_actor, |input| {
        Ok(expand::bevy_actor(&actor(input)?))
    })
}

fn actor(input: &DeriveInput) -> Result<ast::Actor> {
    let actor = parse::actor(input)?;
    validate::actor(&actor)?;
    Ok(actor)
}

/// Lets a struct or enum be a field or an argument. See `onrep::Replicate`.
#[proc_macro_derive(Replicate, attributes(rep))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    replicate(Root::Onrep, input)
}

/// The same for `onrep-bevy`.
#[proc_macro_derive(BevyReplicate, attributes(rep))]
pub fn derive_bevy_replicate(input: TokenStream) -> TokenStream {
    replicate(Root::Bevy, input)
}

fn replicate(root: Root, input: TokenStream) -> TokenStream {
    derive(root, input, expand::refused_value, |input| {
        let value = parse::value(input)?;
        validate::value(&value)?;
        Ok(expand::value(&value))
    })
}

/// Runs a derive's stages. If they refuse the input, gives the error and what `stub` makes of it.
fn derive(
    root: Root,
    input: TokenStream,
    stub: fn(&DeriveInput) -> proc_macro2::TokenStream,
    stages: fn(&DeriveInput) -> Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let input = match parse::derive_input(input.into()) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error().into(),
    };
    let code = stages(&input).unwrap_or_else(|error| {
        let mut code = error.into_compile_error();
        code.extend(stub(&input));
        code
    });
    root.fill_in(code).into()
}

/// Declares the calls of an actor or a component. See `onrep::rpcs`.
#[proc_macro_attribute]
pub fn rpcs(settings: TokenStream, input: TokenStream) -> TokenStream {
    calls(Root::Onrep, settings, input)
}

/// The same for `onrep-bevy`.
#[proc_macro_attribute]
pub fn bevy_rpcs(settings: TokenStream, input: TokenStream) -> TokenStream {
    calls(Root::Bevy, settings, input)
}

fn calls(root: Root, settings: TokenStream, input: TokenStream) -> TokenStream {
    let input = proc_macro2::TokenStream::from(input);
    let (is_component, mistake) = validate::is_component(settings.into());
    let mut code = mistake.map(syn::Error::into_compile_error).unwrap_or_default();
    code.extend(match parse::block(input.clone()) {
        Ok(block) => expand::calls(&validate::calls(block, is_component)),
        Err(error) => expand::refused_block(input, &error),
    });
    root.fill_in(code).into()
}

/// Reached only outside an `#[rpcs]` block, to say so.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn server(_: TokenStream, input: TokenStream) -> TokenStream {
    expand::stray_call(input.into()).into()
}

/// As `server`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn client(_: TokenStream, input: TokenStream) -> TokenStream {
    expand::stray_call(input.into()).into()
}

/// As `server`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn multicast(_: TokenStream, input: TokenStream) -> TokenStream {
    expand::stray_call(input.into()).into()
}
