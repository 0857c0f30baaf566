//! A field and its attributes, as the derive macros declare them.
//!
//! `attributes.rs` works out what the attributes mean for an actor.

use std::borrow::Cow;

use super::{Node, View};
use crate::row::Size;

/// A name that the macros give, or that an exported schema holds.
pub(crate) type Name = Cow<'static, str>;

pub(crate) fn names(names: &[&'static str]) -> Box<[Name]> {
    names.iter().copied().map(Name::Borrowed).collect()
}

/// Who receives a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Everyone.
    Always,
    /// `owner_only`
    OwnerOnly,
    /// `skip_owner`
    SkipOwner,
    /// `initial_only`
    InitialOnly,
    /// `initial_or_owner`
    InitialOrOwner,
    /// `simulated_only`
    SimulatedOnly,
    /// `autonomous_only`
    AutonomousOnly,
    /// `replay_only`
    ReplayOnly,
    /// `replay_or_owner`
    ReplayOrOwner,
    /// `save_only`
    SaveOnly,
    /// `when = method`. The byte before the field holds the answer.
    When,
    /// `group = method`, by the method's name. The eight bytes before the field hold the group.
    Group(&'static str),
}

impl Condition {
    /// The attribute that gives it, if any does.
    pub(crate) fn attribute(self) -> Option<&'static str> {
        Some(match self {
            Self::Always => return None,
            Self::OwnerOnly => "owner_only",
            Self::SkipOwner => "skip_owner",
            Self::InitialOnly => "initial_only",
            Self::InitialOrOwner => "initial_or_owner",
            Self::SimulatedOnly => "simulated_only",
            Self::AutonomousOnly => "autonomous_only",
            Self::ReplayOnly => "replay_only",
            Self::ReplayOrOwner => "replay_or_owner",
            Self::SaveOnly => "save_only",
            Self::When => "when",
            Self::Group(_) => "group",
        })
    }

    /// The bytes before the field in which the condition keeps its state.
    pub const fn lead(self) -> Size {
        match self {
            Self::When => Size::bytes(1),
            Self::Group(_) => Size::bytes(8),
            _ => Size::ZERO,
        }
    }
}

/// A field of a struct, or a variant of an enum.
#[derive(Clone, Debug)]
pub struct Field {
    /// Empty in a tuple or array. The names of onrep's own fields start with `$`.
    pub(crate) name: Name,
    pub(crate) aliases: Box<[Name]>,
    /// For a variant: the one that a build which lacks it is sent.
    pub(crate) fallback: Option<Box<str>>,
    /// In an exported schema: its default, as JSON.
    pub(crate) exported_default: Option<Box<str>>,
    pub(crate) condition: Condition,
    /// Whether it has `notify` or `edits`.
    pub(crate) watched: bool,
    pub(crate) interpolated: bool,
    /// Whether it has `quantise` or `angle`.
    pub(crate) quantised: bool,
    pub(crate) from_owner: bool,
    pub(crate) is_position: bool,
    pub(crate) skips_replay: bool,
    /// The bits that a view must have to receive the field. Set when the actor is laid out.
    pub(crate) need: View,
    /// The bits that it must not have.
    pub(crate) deny: View,
    /// How many fields before it in its struct are sent. Set when the actor is laid out.
    pub(crate) sent_before: u32,
    pub(crate) node: Node,
}

impl Field {
    /// A field that everyone receives.
    pub fn new(name: impl Into<Cow<'static, str>>, node: Node) -> Self {
        Self {
            name: name.into(),
            aliases: Box::default(),
            fallback: None,
            exported_default: None,
            condition: Condition::Always,
            watched: false,
            interpolated: false,
            quantised: false,
            from_owner: false,
            is_position: false,
            skips_replay: false,
            need: View::empty(),
            deny: View::empty(),
            sent_before: 0,
            node,
        }
    }

    /// Sets the former names.
    pub fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases: names(aliases), ..self }
    }

    /// Sets a variant's fallback.
    pub fn fallback(self, variant: &str) -> Self {
        Self { fallback: Some(variant.into()), ..self }
    }

    /// Says that it has `skip_replay`.
    pub fn skip_replay(self) -> Self {
        Self { skips_replay: true, ..self }
    }

    /// Sets who receives it.
    pub fn condition(self, condition: Condition) -> Self {
        Self { condition, node: self.node.after(condition.lead()), ..self }
    }

    /// Says which other attributes it has.
    pub fn flags(self, watched: bool, interpolated: bool, quantised: bool) -> Self {
        Self { watched, interpolated, quantised, ..self }
    }

    /// Says that it has `position`.
    pub fn position(self) -> Self {
        Self { is_position: true, ..self }
    }

    /// Says that its owner writes it.
    pub fn written_by_owner(self) -> Self {
        Self { from_owner: true, ..self }
    }

    /// Whether it has a place in the wire format.
    #[inline]
    pub(crate) fn is_sent(&self) -> bool {
        !matches!(self.condition, Condition::SaveOnly)
    }

    /// How many fields of its struct are sent, up to and including it.
    #[inline]
    pub(crate) fn sent_so_far(&self) -> u32 {
        self.sent_before + u32::from(self.is_sent())
    }

    /// Whether it has this name, or once had.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }

    /// Whether onrep added it, in which case it is not saved or shown.
    pub(crate) fn is_internal(&self) -> bool {
        self.name.starts_with('$')
    }
}
