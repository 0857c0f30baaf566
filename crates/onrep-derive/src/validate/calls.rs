//! Turns the declarations of an `#[rpcs]` block into calls.
//!
//! Every mistake is reported, and as much of its call is kept as can be: a call whose settings are
//! refused is still declared, so that the code which makes it compiles.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Error, FnArg, Pat, Result, ReturnType, Signature, Type};

use super::field;
use crate::ast::{
    Argument, Block, Call, CallSettings, Calls, Declaration, FieldSettings, Member, Route,
};
use crate::fragments::bare_type;

/// Arguments travel as a tuple, and this is the longest that implements `Replicate`.
const MAX_ARGUMENTS: usize = 12;
/// `self` and `cx`, which are not sent.
const LEADING_INPUTS: usize = 2;

/// Whether the settings of `#[rpcs(..)]` say `component`.
pub(crate) fn is_component(settings: TokenStream) -> Result<bool> {
    match settings.to_string().as_str() {
        "" => Ok(false),
        "component" => Ok(true),
        _ => Err(Error::new_spanned(
            settings,
            "`#[rpcs]` takes only `component`; put other settings on each call",
        )),
    }
}

pub(crate) fn calls(Block { attributes, actor, members }: Block, is_component: bool) -> Calls {
    let mut block = Calls {
        is_component,
        attributes,
        actor,
        items: Vec::new(),
        calls: Vec::new(),
        errors: Vec::new(),
    };
    for member in members {
        match member {
            Member::Other(item) => block.items.push(item),
            Member::Call(declaration) => {
                match call(&declaration, &mut block.errors) {
                    Ok(call) => block.calls.push(call),
                    Err(error) => block.errors.push(error),
                }
                block.items.extend(method(&declaration));
            }
        }
    }
    block
}

/// The declaration as an ordinary method, if it has a body.
fn method(declaration: &Declaration) -> Option<TokenStream> {
    let Declaration { other_attributes, visibility, signature, body, .. } = declaration;
    let body = body.as_ref()?;
    let attributes = other_attributes.iter().filter(|it| objection_to_attribute(it).is_none());
    Some(quote!(#(#attributes)* #visibility #signature #body))
}

/// Fails if there is no call to declare. Lesser mistakes go in `errors`.
fn call(declaration: &Declaration, errors: &mut Vec<Error>) -> Result<Call> {
    let Declaration { signature, other_attributes, .. } = declaration;
    let settings = or_default(settings(declaration), errors);
    plain_function(signature)?;
    let context = context(signature)?;
    let mut arguments = Vec::new();
    for (at, (input, parsed)) in
        signature.inputs.iter().zip(&declaration.input_settings).enumerate()
    {
        let settings = or_default(input_settings(at, parsed), errors);
        if at == LEADING_INPUTS + MAX_ARGUMENTS {
            let message = "a call takes at most 12 arguments; put some in a struct";
            return Err(Error::new_spanned(input, message));
        } else if at >= LEADING_INPUTS {
            arguments.push(argument(input, settings)?);
        }
    }
    let reply = reply(declaration, &settings, &arguments)?;
    Ok(Call {
        reply,
        name: signature.ident.clone(),
        docs: other_attributes.iter().filter(|it| it.path().is_ident("doc")).cloned().collect(),
        route: declaration.route,
        settings,
        context,
        arguments,
        has_body: declaration.body.is_some(),
    })
}

fn or_default<T: Default>(result: Result<T>, errors: &mut Vec<Error>) -> T {
    result.unwrap_or_else(|error| {
        errors.push(error);
        T::default()
    })
}

fn settings(declaration: &Declaration) -> Result<CallSettings> {
    for attribute in &declaration.other_attributes {
        if let Some(message) = objection_to_attribute(attribute) {
            return Err(Error::new_spanned(attribute, message));
        }
    }
    let settings = declaration.settings.clone()?;
    let route = declaration.route.attribute_name();
    if settings.is_reliable.is_none() {
        let message =
            format!("say how the call travels: `#[{route}(reliable)]` or `#[{route}(unreliable)]`");
        return Err(Error::new_spanned(&declaration.route_attribute, message));
    }
    if declaration.route == Route::Server && settings.validate.is_none() {
        let message = "a server call needs a validator: add `validate = method`, where `fn method(&self, cx: &Context<Self>, ..) -> Verdict` takes each argument by reference";
        return Err(Error::new_spanned(&declaration.route_attribute, message));
    }
    Ok(settings)
}

/// Why a call may not have this attribute beside that of its route, if so.
fn objection_to_attribute(attribute: &Attribute) -> Option<&'static str> {
    if Route::of(attribute).is_some() {
        Some("a call is one of `server`, `client` and `multicast`; keep one")
    } else if attribute.path().is_ident("cfg") {
        Some("both sides need the same calls; put the `cfg` inside the body, or leave the body out")
    } else if attribute.path().is_ident("rep") {
        Some("`#[rep(..)]` goes on an argument; move it to the arguments that it is meant for")
    } else {
        None
    }
}

/// The return type, if the call has one.
fn reply(
    declaration: &Declaration,
    settings: &CallSettings,
    arguments: &[Argument],
) -> Result<Option<Type>> {
    let ReturnType::Type(_, output) = &declaration.signature.output else { return Ok(None) };
    let message = if declaration.route == Route::Multicast {
        "a multicast has many receivers, so it returns nothing; use a `client` call"
    } else if settings.is_reliable.as_ref().is_some_and(|chosen| !chosen.value) {
        "an unreliable call may be lost, so it returns nothing; make it `reliable`"
    } else if matches!(bare_type(output), Type::Reference(_) | Type::ImplTrait(_)) {
        "a reply is an owned value, such as `String`, `Result<T, E>` or `Ref<T>`"
    } else if declaration.body.is_none()
        && let Some(argument) = arguments.iter().find(|it| it.name == "responder")
    {
        let message = "the event of this call has a `responder` of its own; rename the argument";
        return Err(Error::new_spanned(&argument.name, message));
    } else {
        field::references(output)?;
        return Ok(Some((**output).clone()));
    };
    Err(Error::new_spanned(output, message))
}

fn plain_function(signature: &Signature) -> Result<()> {
    if let Some(keyword) = &signature.asyncness {
        let message =
            "a call cannot be async; leave its body out, and start a task when its event comes";
        return Err(Error::new_spanned(keyword, message));
    }
    if !signature.generics.params.is_empty() {
        let message = "a call cannot be generic; name the types of its arguments";
        return Err(Error::new_spanned(&signature.generics, message));
    }
    Ok(())
}

/// The type of `cx`. The expansion has the compiler check that it is a `Context`.
fn context(signature: &Signature) -> Result<Type> {
    let mut inputs = signature.inputs.iter();
    if let Some(FnArg::Receiver(this)) = inputs.next()
        // Both `&mut self` and `self: &mut Self`.
        && this.to_token_stream().to_string().contains('&')
        && let Some(FnArg::Typed(cx)) = inputs.next()
        && matches!(bare_type(&cx.ty), Type::Reference(_))
    {
        return Ok((*cx.ty).clone());
    }
    let message = "a call starts with `&mut self, cx: &mut Context<Self>`";
    Err(Error::new_spanned(&signature.ident, message))
}

fn input_settings(at: usize, parsed: &Result<FieldSettings>) -> Result<FieldSettings> {
    let settings = parsed.clone()?;
    if at < LEADING_INPUTS
        && let Some(key) = settings.keys.first()
    {
        let message = format!("`self` and `cx` are not sent; move `{key}` to an argument");
        return Err(Error::new(key.span(), message));
    }
    field::argument(&settings)?;
    Ok(settings)
}

fn argument(input: &FnArg, settings: FieldSettings) -> Result<Argument> {
    if let FnArg::Typed(typed) = input {
        if matches!(bare_type(&typed.ty), Type::Reference(_) | Type::ImplTrait(_)) {
            let message = "an argument is an owned value, such as `String`, `Vec<T>` or `Ref<T>`";
            return Err(Error::new_spanned(&typed.ty, message));
        }
        field::references(&typed.ty)?;
        if let Pat::Ident(name) = &*typed.pat {
            return Ok(Argument { name: name.ident.clone(), ty: (*typed.ty).clone(), settings });
        }
    }
    Err(Error::new_spanned(input, "give the argument a plain name, as in `target: Ref<Player>`"))
}
