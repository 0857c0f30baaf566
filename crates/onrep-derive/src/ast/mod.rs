//! What the user wrote, in onrep's terms. Each part keeps its span, so that a later stage, or the
//! compiler, can point at it.

mod calls;
mod field;

use proc_macro2::Span;
use syn::{Expr, Generics, Ident, LitStr};

pub(crate) use self::calls::{
    Argument, Block, Call, CallSettings, Calls, Declaration, Member, Method, Reply, Route,
};
pub(crate) use self::field::{Condition, Encoding, Field, FieldSettings, Holder};

/// The one that was given of several settings that exclude each other.
#[derive(Clone)]
pub(crate) struct Chosen<T> {
    pub(crate) key: Ident,
    pub(crate) value: T,
}

/// A type that derives `Replicate`.
pub(crate) struct Value {
    pub(crate) name: Ident,
    pub(crate) generics: Generics,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Struct(Fields),
    Enum(Vec<Variant>),
}

pub(crate) struct Variant {
    pub(crate) name: Ident,
    pub(crate) aliases: Vec<LitStr>,
    /// The variant that a build which lacks this one is sent.
    pub(crate) fallback: Option<Ident>,
    pub(crate) fields: Fields,
}

/// The fields of a struct or of a variant.
pub(crate) struct Fields {
    pub(crate) are_named: bool,
    pub(crate) all: Vec<Field>,
}

impl Fields {
    /// Those that have a place in the row.
    pub(crate) fn stored(&self) -> impl Iterator<Item = &Field> {
        self.all.iter().filter(|field| !field.is_skipped)
    }
}

/// A struct that derives `Actor`.
pub(crate) struct Actor {
    pub(crate) name: Ident,
    pub(crate) generics: Generics,
    pub(crate) settings: ActorSettings,
    pub(crate) fields: Fields,
}

/// What `#[actor(..)]` says.
#[derive(Default)]
pub(crate) struct ActorSettings {
    pub(crate) name: Option<LitStr>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) relevancy: Option<Chosen<Relevancy>>,
    pub(crate) stays_relevant: bool,
    pub(crate) is_local: bool,
    pub(crate) priority: Option<Expr>,
    pub(crate) frequency: Option<Expr>,
    pub(crate) on_leave: OnLeave,
    pub(crate) on_spawn: Option<Ident>,
    pub(crate) with_motion: Option<Span>,
    pub(crate) history: Option<Expr>,
    pub(crate) predicted_spawn: Option<Span>,
}

pub(crate) enum Relevancy {
    Always,
    OwnerOnly,
    WithOwner,
    CullDistance(Box<Expr>),
}

#[derive(Clone, Copy, Default)]
pub(crate) enum OnLeave {
    #[default]
    Despawn,
    Release,
    Keep,
}
