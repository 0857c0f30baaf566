//! Turns the declarations of an `#[rpcs]` block into calls.
//!
//! Every mistake is reported, and as much of its call is kept as can be: a call whose settings are
//! refused is still declared, so that the code which makes it compiles.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Error, FnArg, Ident, Pat, PathArguments, Result, ReturnType, Signature, Type,
};

use super::field;
use crate::ast::{
    Argument, Block, Call, CallSettings, Calls, Declaration, FieldSettings, Member, Method, Reply,
    Route,
};
use crate::fragments::{bare_type, inner_types, is_named};

/// Arguments travel as a tuple, and this is the longest that implements `Replicate`.
const MAX_ARGUMENTS: usize = 12;
/// `self` and `cx`, which are not sent.
const LEADING_INPUTS: usize = 2;

/// Whether the settings of `#[rpcs(..)]` say `component`, or seem to mean it, and any mistake in them.
pub(crate) fn is_component(settings: TokenStream) -> (bool, Option<Error>) {
    let text = settings.to_string();
    let message = "`#[rpcs]` takes only `component`; put other settings on each call";
    let is_valid = text.is_empty() || text == "component";
    (
        text.to_lowercase().contains("comp"),
        (!is_valid).then(|| Error::new_spanned(settings, message)),
    )
}

pub(crate) fn calls(Block { attributes, actor, mut members }: Block, is_component: bool) -> Calls {
    let errors = if is_component { make_contexts_plain(&mut members) } else { Vec::new() };
    let mut block =
        Calls { is_component, attributes, actor, items: Vec::new(), calls: Vec::new(), errors };
    let context = if is_component { "Context" } else { "Context<Self>" };
    for member in members {
        match member {
            Member::Other(item) => block.items.push(item),
            Member::Method(method) => {
                let Method { attributes, visibility, signature, body } = *method;
                block.items.push(quote!(#(#attributes)* #visibility #signature #body));
            }
            Member::Call(declaration) => {
                match call(&declaration, context, &mut block.errors) {
                    Ok(call) => block.calls.push(call),
                    Err(error) => block.errors.push(error),
                }
                block.items.extend(method(&declaration));
            }
        }
    }
    block
}

/// Refuses each `Context<Self>` in a component's calls and validators, and puts `Context` in its place.
fn make_contexts_plain(members: &mut [Member]) -> Vec<Error> {
    let validator_of = |member: &Member| match member {
        Member::Call(declaration) => declaration.settings.as_ref().ok()?.validate.clone(),
        _ => None,
    };
    let validators: Vec<Ident> = members.iter().filter_map(validator_of).collect();
    let mut errors = Vec::new();
    for member in members {
        let signature = match member {
            Member::Call(declaration) => &mut declaration.signature,
            Member::Method(method) if validators.contains(&method.signature.ident) => {
                &mut method.signature
            }
            _ => continue,
        };
        if let Some(FnArg::Typed(cx)) = signature.inputs.iter_mut().nth(1)
            && let Type::Reference(reference) = &mut *cx.ty
            && is_named(&reference.elem, &["Context"])
            && inner_types(&reference.elem).iter().any(|inner| is_named(inner, &["Self"]))
            && let Type::Path(path) = &mut *reference.elem
            && let Some(last) = path.path.segments.last_mut()
        {
            let message = "a component can be in an actor of any type; write a plain `Context`";
            errors.push(Error::new_spanned(&*last, message));
            last.arguments = PathArguments::None;
        }
    }
    errors
}

/// The declaration as an ordinary method, if it has a body.
fn method(declaration: &Declaration) -> Option<TokenStream> {
    let Declaration { other_attributes, visibility, signature, body, .. } = declaration;
    let body = body.as_ref()?;
    let attributes = other_attributes.iter().filter(|it| objection_to_attribute(it).is_none());
    Some(quote!(#(#attributes)* #visibility #signature #body))
}

/// Fails if there is no call to declare. Lesser mistakes go in `errors`.
///
/// `wanted` is how the block's calls spell the type of `cx`, for messages.
fn call(declaration: &Declaration, wanted: &str, errors: &mut Vec<Error>) -> Result<Call> {
    let Declaration { signature, other_attributes, .. } = declaration;
    let settings = or_default(settings(declaration, wanted), errors);
    plain_function(signature)?;
    let context = context(signature, wanted)?;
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
    let reply = reply(declaration, &settings, errors);
    if reply.is_some() && declaration.body.is_none() {
        free_responder(&mut arguments, errors);
    }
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

fn settings(declaration: &Declaration, context: &str) -> Result<CallSettings> {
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
        let message = format!(
            "a server call needs a validator: add `validate = method`, where `fn method(&self, cx: &{context}, ..) -> Verdict` takes each argument by reference"
        );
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

/// The return type, if the call has one. Its first mistake goes in `errors`.
fn reply(
    declaration: &Declaration,
    settings: &CallSettings,
    errors: &mut Vec<Error>,
) -> Option<Reply> {
    let ReturnType::Type(_, output) = &declaration.signature.output else { return None };
    let objection = if declaration.route == Route::Multicast {
        Some("a multicast has many receivers, so it returns nothing; use a `client` call")
    } else if settings.is_reliable.as_ref().is_some_and(|chosen| !chosen.value) {
        Some("an unreliable call may be lost, so it returns nothing; make it `reliable`")
    } else {
        None
    };
    let checked = owned_reply(output).and_then(|()| field::references(output));
    let reply = if checked.is_ok() { Reply::Of(output.clone()) } else { Reply::Refused };
    errors.extend(objection.map(|message| Error::new_spanned(output, message)).or(checked.err()));
    Some(reply)
}

/// Looks inside only the standard types, since a game's own may not hold what it is generic over.
fn owned_reply(ty: &Type) -> Result<()> {
    match bare_type(ty) {
        Type::Reference(_) | Type::ImplTrait(_) => {
            let message = "a reply is an owned value, such as `String`, `Vec<T>` or `Ref<T>`";
            Err(Error::new_spanned(ty, message))
        }
        Type::Path(_) if !is_named(ty, &["Result", "Option", "Vec"]) => Ok(()),
        _ => inner_types(ty).into_iter().try_for_each(owned_reply),
    }
}

/// Refuses an argument with the name of the event's own field, and renames it.
fn free_responder(arguments: &mut [Argument], errors: &mut Vec<Error>) {
    if let Some(argument) = arguments.iter_mut().find(|it| it.name.unraw() == "responder") {
        let message = "the event of this call has a `responder` of its own; rename the argument";
        errors.push(Error::new_spanned(&argument.name, message));
        argument.name = Ident::new("responder_argument", argument.name.span());
    }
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
fn context(signature: &Signature, wanted: &str) -> Result<Type> {
    let mut inputs = signature.inputs.iter();
    if let Some(FnArg::Receiver(this)) = inputs.next()
        // Both `&mut self` and `self: &mut Self`.
        && this.to_token_stream().to_string().contains('&')
        && let Some(FnArg::Typed(cx)) = inputs.next()
        && matches!(bare_type(&cx.ty), Type::Reference(_))
    {
        return Ok((*cx.ty).clone());
    }
    let message = format!("a call starts with `&mut self, cx: &mut {wanted}`");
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
