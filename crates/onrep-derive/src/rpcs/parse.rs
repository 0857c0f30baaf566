//! Reading an `impl` block whose functions may have no body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, Error, FnArg, Ident, ImplItem, Pat, Result, ReturnType, Signature, Token, Type,
    Visibility, braced,
};

use crate::attributes::{choose, each_setting};

/// Each attribute, with its variant of `Route`.
const ROUTES: [(&str, &str); 3] =
    [("server", "Server"), ("client", "Client"), ("multicast", "Multicast")];
/// Arguments travel as a tuple.
const MAX_ARGUMENTS: usize = 12;

pub(super) struct Call {
    pub(super) name: Ident,
    /// Doc comments.
    pub(super) docs: Vec<Attribute>,
    pub(super) route: Ident,
    pub(super) reliable: bool,
    pub(super) non_finite: bool,
    pub(super) validate: Option<Ident>,
    pub(super) arguments: Vec<(Ident, Type)>,
    /// The type of its `cx`.
    pub(super) context: Type,
    pub(super) has_body: bool,
}

pub(super) struct Block {
    pub(super) attributes: Vec<Attribute>,
    pub(super) actor: Type,
    /// What stays in the block.
    pub(super) items: Vec<TokenStream>,
    pub(super) calls: Vec<Call>,
    /// Each refused call, so that all are reported and the rest still compiles.
    pub(super) errors: Vec<Error>,
}

fn route_of(attribute: &Attribute) -> Option<(&'static str, &'static str)> {
    ROUTES.into_iter().find(|route| attribute.path().is_ident(route.0))
}

impl Parse for Block {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        const SHAPE: &str =
            "`#[rpcs]` goes on an actor's own `impl` block, as in `impl Player { .. }`";
        let attributes = input.call(Attribute::parse_outer)?;
        let keyword: Token![impl] =
            input.parse().map_err(|error| Error::new(error.span(), SHAPE))?;
        let actor = input
            .parse()
            .ok()
            .filter(|actor| matches!(actor, Type::Path(_)) && input.peek(syn::token::Brace));
        let actor = actor.ok_or_else(|| Error::new_spanned(keyword, SHAPE))?;
        let mut block =
            Self { attributes, actor, items: Vec::new(), calls: Vec::new(), errors: Vec::new() };
        let content;
        braced!(content in input);
        while !content.is_empty() {
            if content
                .fork()
                .call(Attribute::parse_outer)?
                .iter()
                .any(|attribute| route_of(attribute).is_some())
            {
                block.parse_call(&content)?;
            } else {
                block.items.push(content.parse::<ImplItem>()?.into_token_stream());
            }
        }
        Ok(block)
    }
}

impl Block {
    fn parse_call(&mut self, input: ParseStream<'_>) -> Result<()> {
        let attributes = input.call(Attribute::parse_outer)?;
        let (visibility, signature): (Visibility, Signature) = (input.parse()?, input.parse()?);
        let body = match input.parse::<Option<Token![;]>>()? {
            Some(_) => None,
            None => Some(input.parse::<syn::Block>()?),
        };
        let (routes, others): (Vec<_>, Vec<_>) =
            attributes.into_iter().partition(|attribute| route_of(attribute).is_some());
        // A call whose attribute is refused is still declared, so that its uses compile.
        let settings = read_settings(&routes, &others).unwrap_or_else(|error| {
            self.errors.push(error);
            Settings { route: ROUTES[0].1, reliable: true, non_finite: false, validate: None }
        });
        match read_signature(&signature) {
            Ok((context, arguments)) => self.calls.push(Call {
                name: signature.ident.clone(),
                docs: others.iter().filter(|other| other.path().is_ident("doc")).cloned().collect(),
                route: Ident::new(settings.route, signature.ident.span()),
                reliable: settings.reliable,
                non_finite: settings.non_finite,
                validate: settings.validate,
                arguments,
                context,
                has_body: body.is_some(),
            }),
            Err(error) => self.errors.push(error),
        }
        let others = others.iter().filter(|other| !other.path().is_ident("cfg"));
        self.items.extend(body.map(|body| quote!(#(#others)* #visibility #signature #body)));
        Ok(())
    }
}

/// What a call's attribute says.
struct Settings {
    route: &'static str,
    reliable: bool,
    non_finite: bool,
    validate: Option<Ident>,
}

fn read_settings(routes: &[Attribute], others: &[Attribute]) -> Result<Settings> {
    let (attribute, (kind, route)) = (&routes[0], route_of(&routes[0]).unwrap_or(ROUTES[0]));
    if let Some(second) = routes.get(1) {
        return Err(Error::new_spanned(
            second,
            "a call is one of `server`, `client` and `multicast`; keep one",
        ));
    } else if let Some(cfg) = others.iter().find(|other| other.path().is_ident("cfg")) {
        return Err(Error::new_spanned(
            cfg,
            "both sides need the same calls; put the `cfg` inside the body, or leave the body out",
        ));
    }
    let (mut reliable, mut non_finite, mut validate) = (None, false, None);
    each_setting(routes, kind, |setting| match setting.key.to_string().as_str() {
        key @ ("reliable" | "unreliable") => {
            setting.flag().and_then(|_| choose(&mut reliable, setting, key == "reliable"))
        }
        "non_finite" => setting.flag().map(|_| non_finite = true),
        "validate" => setting.value("method").map(|method| validate = Some(method)),
        _ => Err(setting.unknown("`reliable`, `unreliable`, `validate`, `non_finite`")),
    })?;
    let Some((_, reliable)) = reliable else {
        return Err(Error::new_spanned(
            attribute,
            format!("say how the call travels: `#[{kind}(reliable)]` or `#[{kind}(unreliable)]`"),
        ));
    };
    if kind == "server" && validate.is_none() {
        let message = "a server call needs a validator: add `validate = method`, where `fn method(&self, cx: &Context<Self>, ..) -> Verdict` takes each argument by reference";
        return Err(Error::new_spanned(attribute, message));
    }
    Ok(Settings { route, reliable, non_finite, validate })
}

fn read_signature(signature: &Signature) -> Result<(Type, Vec<(Ident, Type)>)> {
    if let ReturnType::Type(_, output) = &signature.output {
        return Err(Error::new_spanned(
            output,
            "a call returns nothing; answer with another call, or with a replicated field",
        ));
    } else if let Some(keyword) = &signature.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "a call cannot be async; leave its body out, and start a task when its event comes",
        ));
    } else if !signature.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &signature.generics,
            "a call cannot be generic; name the types of its arguments",
        ));
    }
    let mut inputs = signature.inputs.iter();
    let context = match (inputs.next(), inputs.next()) {
        (Some(FnArg::Receiver(this)), Some(FnArg::Typed(cx)))
            if this.to_token_stream().to_string().contains('&')
                && matches!(*cx.ty, Type::Reference(_)) =>
        {
            (*cx.ty).clone()
        }
        _ => {
            return Err(Error::new_spanned(
                &signature.ident,
                "a call starts with `&mut self, cx: &mut Context<Self>`",
            ));
        }
    };
    let arguments = inputs.enumerate().map(|(index, input)| match input {
        _ if index == MAX_ARGUMENTS => Err(Error::new_spanned(
            input,
            "a call takes at most 12 arguments; put some in a struct",
        )),
        FnArg::Typed(typed) if matches!(*typed.ty, Type::Reference(_) | Type::ImplTrait(_)) => {
            Err(Error::new_spanned(
                &typed.ty,
                "an argument is an owned value, such as `String`, `Vec<T>` or `Ref<T>`",
            ))
        }
        FnArg::Typed(syn::PatType { pat, ty, .. }) if let Pat::Ident(name) = &**pat => {
            Ok((name.ident.clone(), (**ty).clone()))
        }
        _ => Err(Error::new_spanned(
            input,
            "give the argument a plain name, as in `target: Ref<Player>`",
        )),
    });
    Ok((context, arguments.collect::<Result<_>>()?))
}
