//! One field, and what its `#[rep(..)]` says.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Expr, Ident, LitStr, Member, Path, Type};

use super::Chosen;

/// What holds a field, which decides the settings that it may have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Actor,
    Struct,
    Variant,
}

pub(crate) struct Field {
    pub(crate) member: Member,
    pub(crate) ty: Type,
    /// Neither sent nor saved: it says `skip`, or it is an actor's and has no `#[rep]`.
    pub(crate) is_skipped: bool,
    pub(crate) settings: FieldSettings,
}

#[derive(Clone, Default)]
pub(crate) struct FieldSettings {
    /// Every key, as written.
    pub(crate) keys: Vec<Ident>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) condition: Option<Chosen<Condition>>,
    pub(crate) encoding: Option<Chosen<Encoding>>,
    pub(crate) notify: Option<Ident>,
    pub(crate) edits: Option<Ident>,
    /// Its validator.
    pub(crate) from_owner: Option<Ident>,
    pub(crate) interpolate: Option<Span>,
    pub(crate) position: Option<Span>,
    pub(crate) skip: Option<Span>,
    pub(crate) skip_replay: Option<Span>,
    /// For an argument: its value in a call from a build that lacks it.
    pub(crate) default: Option<Box<Expr>>,
}

#[derive(Clone)]
pub(crate) enum Condition {
    /// One that names no method, by its variant of the core's `Condition`.
    Plain(Ident),
    SaveOnly,
    When(Ident),
    Group(Ident),
}

#[derive(Clone)]
pub(crate) enum Encoding {
    Step(Box<Expr>),
    Angle { bits: u8 },
    Rotation { bits: u8 },
    With(Path),
}

impl Field {
    /// As saves and the protocol know it. Empty in a tuple.
    pub(crate) fn name(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) => String::new(),
        }
    }

    pub(crate) fn condition(&self) -> Option<&Condition> {
        Some(&self.settings.condition.as_ref()?.value)
    }

    pub(crate) fn encoding(&self) -> Option<&Encoding> {
        Some(&self.settings.encoding.as_ref()?.value)
    }

    pub(crate) fn is_save_only(&self) -> bool {
        matches!(self.condition(), Some(Condition::SaveOnly))
    }

    /// Whether it is stored as some other type, and so is replaced whole when it changes.
    /// Otherwise its own `Replicate` handles it, part by part.
    pub(crate) fn is_converted(&self) -> bool {
        matches!(self.encoding(), Some(Encoding::With(_) | Encoding::Rotation { .. }))
    }
}
