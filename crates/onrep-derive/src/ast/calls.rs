//! An `#[rpcs]` block: first as it was written, and then as the calls that it validly declares.

use proc_macro2::{TokenStream, TokenTree};
use syn::{Attribute, Error, Ident, Result, Signature, Type, TypePath, Visibility};

use super::{Chosen, FieldSettings};

pub(crate) struct Block {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) actor: TypePath,
    pub(crate) members: Vec<Member>,
}

pub(crate) enum Member {
    Call(Box<Declaration>),
    /// A function that is no call, such as a validator.
    Method(Box<Method>),
    /// A constant or the like, which stays as it is.
    Other(TokenStream),
}

pub(crate) struct Method {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    pub(crate) signature: Signature,
    pub(crate) body: TokenTree,
}

/// A function with the attribute of a route. A mistake in an attribute is kept as its error, so
/// that the other calls of the block still compile.
pub(crate) struct Declaration {
    pub(crate) route: Route,
    pub(crate) route_attribute: Attribute,
    pub(crate) settings: Result<CallSettings>,
    pub(crate) other_attributes: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    /// Without the `#[rep(..)]` of its parameters, which the compiler does not know.
    pub(crate) signature: Signature,
    /// What those said, for each of the signature's inputs.
    pub(crate) input_settings: Vec<Result<FieldSettings>>,
    pub(crate) body: Option<TokenTree>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    Server,
    Client,
    Multicast,
}

impl Route {
    pub(crate) fn of(attribute: &Attribute) -> Option<Self> {
        let routes = [Self::Server, Self::Client, Self::Multicast];
        routes.into_iter().find(|route| attribute.path().is_ident(route.attribute_name()))
    }

    pub(crate) fn attribute_name(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Client => "client",
            Self::Multicast => "multicast",
        }
    }
}

/// What the attribute of a route says.
#[derive(Clone, Default)]
pub(crate) struct CallSettings {
    pub(crate) is_reliable: Option<Chosen<bool>>,
    pub(crate) non_finite: bool,
    pub(crate) validate: Option<Ident>,
    pub(crate) aliases: Vec<syn::LitStr>,
}

/// A block that has been validated.
pub(crate) struct Calls {
    /// Whether `actor` is really a component.
    pub(crate) is_component: bool,
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) actor: TypePath,
    /// What stays in the `impl` block: all but the calls that have no body.
    pub(crate) items: Vec<TokenStream>,
    /// In the order of their numbers on the wire.
    pub(crate) calls: Vec<Call>,
    pub(crate) errors: Vec<Error>,
}

pub(crate) struct Call {
    pub(crate) name: Ident,
    pub(crate) docs: Vec<Attribute>,
    pub(crate) route: Route,
    pub(crate) settings: CallSettings,
    /// The type of its `cx`.
    pub(crate) context: Type,
    pub(crate) arguments: Vec<Argument>,
    /// What it returns.
    pub(crate) reply: Option<Reply>,
    pub(crate) has_body: bool,
}

pub(crate) enum Reply {
    Of(Box<Type>),
    /// A type that was refused. `()` stands in for it, so that the code which makes the call compiles.
    Refused,
}

pub(crate) struct Argument {
    pub(crate) name: Ident,
    pub(crate) ty: Type,
    /// At most an encoding, aliases and a default.
    pub(crate) settings: FieldSettings,
}
