//! Reads an `impl` block whose functions may have no body.
//!
//! A body is never parsed or rebuilt. It goes back to the compiler as the very group that came, so
//! what a `macro_rules!` macro pasted into it keeps its precedence.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{
    Attribute, Error, FnArg, ImplItem, Result, Signature, Token, Type, TypePath, Visibility, braced,
};

use super::field::argument_settings;
use super::setting::each_setting;
use crate::ast::{Block, CallSettings, Declaration, FieldSettings, Member, Method, Route};
use crate::fragments::{bare_type, keep_precedence, spell_out_self};

const SHAPE: &str = "`#[rpcs]` goes on an actor's own `impl` block, as in `impl Player { .. }`";

pub(crate) fn block(tokens: TokenStream) -> Result<Block> {
    let parse = |input: ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        let actor = header(input)?;
        let content;
        braced!(content in input);
        let mut members = Vec::new();
        while !content.is_empty() {
            members.push(member(&content, &actor)?);
        }
        Ok(Block { attributes, actor, members })
    };
    parse.parse2(tokens)
}

/// Reads `impl Player`.
fn header(input: ParseStream<'_>) -> Result<TypePath> {
    let keyword: Token![impl] = input.parse().map_err(|error| Error::new(error.span(), SHAPE))?;
    if let Ok(actor) = input.parse()
        && let Type::Path(actor) = bare_type(&actor)
        && input.peek(syn::token::Brace)
    {
        return Ok(actor.clone());
    }
    Err(Error::new_spanned(keyword, SHAPE))
}

/// A function up to its body.
struct Head {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
}

impl Parse for Head {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let signature: Signature = input.parse()?;
        let signature = syn::parse2(keep_precedence(signature.into_token_stream()))?;
        Ok(Self { attributes, visibility, signature })
    }
}

fn member(input: ParseStream<'_>, actor: &TypePath) -> Result<Member> {
    let attributes = input.fork().call(Attribute::parse_outer)?;
    let route = attributes.iter().enumerate().find_map(|(at, it)| Some((at, Route::of(it)?)));
    if route.is_none() && input.fork().parse::<Head>().is_err() {
        let item: ImplItem = input.parse()?;
        return Ok(Member::Other(keep_precedence(item.into_token_stream())));
    }
    let Head { mut attributes, visibility, mut signature } = input.parse()?;
    let end: TokenTree = input.parse()?;
    let Some((at, route)) = route else {
        return Ok(Member::Method(Box::new(Method {
            attributes,
            visibility,
            signature,
            body: end,
        })));
    };
    let route_attribute = attributes.remove(at);
    Ok(Member::Call(Box::new(Declaration {
        route,
        settings: call_settings(route, &route_attribute),
        route_attribute,
        other_attributes: attributes,
        visibility,
        input_settings: signature.inputs.iter_mut().map(|it| take_settings(it, actor)).collect(),
        signature,
        body: matches!(end, TokenTree::Group(_)).then_some(end),
    })))
}

fn call_settings(route: Route, attribute: &Attribute) -> Result<CallSettings> {
    let mut settings = CallSettings::default();
    each_setting(std::slice::from_ref(attribute), route.attribute_name(), |setting| {
        match setting.key.to_string().as_str() {
            "reliable" => setting.choose_flag(&mut settings.is_reliable, true)?,
            "unreliable" => setting.choose_flag(&mut settings.is_reliable, false)?,
            "non_finite" => {
                setting.flag()?;
                settings.non_finite = true;
            }
            "validate" => settings.validate = Some(setting.value("method")?),
            "alias" => settings.aliases.push(setting.value("\"old_name\"")?),
            _ => {
                return Err(
                    setting.unknown("`reliable`, `unreliable`, `validate`, `non_finite`, `alias`")
                );
            }
        }
        Ok(())
    })?;
    Ok(settings)
}

/// Removes a parameter's `#[rep(..)]`, and reads it.
fn take_settings(input: &mut FnArg, actor: &TypePath) -> Result<FieldSettings> {
    let attributes = match input {
        FnArg::Receiver(receiver) => &mut receiver.attrs,
        FnArg::Typed(typed) => &mut typed.attrs,
    };
    let ours = attributes.extract_if(.., |attribute| attribute.path().is_ident("rep"));
    // An encoding is expanded outside the block, where `Self::STEP` would mean something else.
    let ours = spell_out_self(quote!(#(#ours)*), actor);
    argument_settings(&Attribute::parse_outer.parse2(ours)?)
}
