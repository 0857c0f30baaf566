//! The data half of a protocol: all that is needed to read and write its bytes, and no game code.

use std::time::Duration;

use typed_index_collections::TiSlice;

use super::{ActorLayout, Limits, Name, Node, Options};
use crate::collections::Map;
use crate::ids::{ByType, TypeIndex};
use crate::row::{RowMut, Rows};

/// The position of a list item's, a call's or an input's layout in the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LayoutId(usize);

/// Everything that both sides must agree on.
#[derive(Debug, Default)]
pub(crate) struct Schema {
    pub(crate) name: String,
    /// The game's own number for this release.
    pub(crate) version: u32,
    pub(crate) limits: Limits,
    /// The shared types in order of name, and then the local ones.
    actors: ByType<ActorSchema>,
    shared_count: usize,
    /// Kept apart from the nodes that use them, so that a type can contain itself.
    layouts: Vec<Node>,
    /// In an exported schema, which has no code to ask: the shape of each `Serde`, by its element.
    pub(crate) serde_shapes: Map<LayoutId, String>,
    is_timed: bool,
    has_history: bool,
    has_replies: bool,
    has_attachments: bool,
    has_action_types: bool,
}

/// One actor type.
#[derive(Debug)]
pub(crate) struct ActorSchema {
    pub(crate) name: Name,
    pub(crate) aliases: Box<[Name]>,
    /// No actor of it is ever sent, so the other side need not have the type.
    pub(crate) is_local: bool,
    pub(crate) layout: ActorLayout,
    pub(crate) options: Options,
    /// The row of `Default::default()`.
    pub(crate) default: Rows,
    /// Its own in the order of their `rpcs` block, and then those of each component.
    pub(crate) calls: Vec<CallSchema>,
    /// Set for a predicted type.
    pub(crate) input: Option<InputSchema>,
}

/// Where a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Route {
    Server,
    Client,
    Multicast,
}

/// What a call's attribute says.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct CallSpec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub route: Route,
    pub reliable: bool,
    pub non_finite: bool,
    pub arguments: &'static [ArgumentSpec],
}

/// What a call's signature says of one argument.
#[derive(Clone, Copy, Debug)]
pub struct ArgumentSpec {
    /// Without leading underscores, which only say that a body does not use it.
    pub name: &'static str,
    /// Its former names.
    pub aliases: &'static [&'static str],
    /// Whether it has `quantise` or `angle`.
    pub quantised: bool,
    /// Stores its `default`, as a save holds it.
    pub default: Option<fn(RowMut<'_>)>,
}

/// One call of an actor type.
#[derive(Debug)]
pub(crate) struct CallSchema {
    pub(crate) spec: CallSpec,
    /// As `Player::loot`, or for a component's call as `Health::heal`.
    pub(crate) name: String,
    pub(crate) aliases: Box<[Name]>,
    /// The name of each argument, and then its aliases.
    pub(crate) argument_names: Vec<Box<[Name]>>,
    /// The arguments, as one tuple.
    pub(crate) arguments: LayoutId,
    /// What it returns, if it has a reply.
    pub(crate) reply: Option<LayoutId>,
}

/// The input of a predicted type.
#[derive(Debug)]
pub(crate) struct InputSchema {
    /// As `Player::input`.
    pub(crate) name: String,
    pub(crate) layout: LayoutId,
    /// The time that one input stands for.
    pub(crate) step: Duration,
    /// The most unused time that inputs may make good.
    pub(crate) max_catch_up: Duration,
    /// The game takes each input itself, as `Driven` says, and onrep takes no step.
    pub(crate) is_pulled: bool,
    /// Some type of the protocol has `predicted_spawn`.
    pub(crate) counts_spawns: bool,
    /// An element of a list of [residuals](super::Residual).
    pub(crate) residual_word: LayoutId,
}

impl Schema {
    /// Refuses the attributes that could have no effect on a call's arguments.
    pub(crate) fn check_call(&self, call: &CallSchema) -> Result<(), String> {
        let tuple = self.layout(call.arguments);
        self.check_plain(tuple)
            .map_err(|problem| format!("an argument of {}{problem}", call.name))?;
        if let Some(reply) = call.reply {
            self.check_plain(self.layout(reply))
                .map_err(|problem| format!("the reply of {}{problem}", call.name))?;
        }
        for (argument, field) in call.spec.arguments.iter().zip(tuple.children()) {
            if argument.quantised {
                self.check_holds_float(&field.node).map_err(|problem| {
                    format!("the argument `{}` of {}{problem}", argument.name, call.name)
                })?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn layout(&self, id: LayoutId) -> &Node {
        &self.layouts[id.0]
    }

    pub(crate) fn add_layout(&mut self, node: Node) -> LayoutId {
        self.layouts.push(node);
        LayoutId(self.layouts.len() - 1)
    }

    pub(crate) fn replace_layout(&mut self, id: LayoutId, node: Node) {
        self.layouts[id.0] = node;
    }

    /// As [`ActorLayout::follow_all_seen`], for every type.
    pub(crate) fn follow_all_seen(&mut self) {
        self.actors.iter_mut().for_each(|actor| actor.layout.follow_all_seen());
    }

    pub(crate) fn add_actor(&mut self, actor: ActorSchema) {
        let ActorSchema { layout, options, .. } = &actor;
        if !actor.is_local {
            self.shared_count += 1;
            self.has_replies |= actor.calls.iter().any(|call| call.reply.is_some());
            self.is_timed |= layout.motion.is_some()
                || layout.stamp.is_some()
                || layout.written.is_some()
                || options.can_attach;
            self.has_history |= options.history.is_some();
        }
        self.has_attachments |= options.can_attach;
        self.has_action_types |= layout.has_action_fields || options.can_attach;
        self.actors.push(actor);
    }

    #[inline]
    pub(crate) fn actors(&self) -> &ByType<ActorSchema> {
        &self.actors
    }

    /// The types that both sides have, which alone may be named in a message or a page.
    #[inline]
    pub(crate) fn shared_actors(&self) -> &TiSlice<TypeIndex, ActorSchema> {
        TiSlice::from_ref(&self.actors.raw[..self.shared_count])
    }

    #[inline]
    pub(crate) fn actor(&self, type_index: TypeIndex) -> &ActorSchema {
        &self.actors[type_index]
    }

    /// Whether records say when they were made, which interpolation needs.
    #[inline]
    pub(crate) fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// Whether any type keeps a history, so that calls and inputs say what their client had drawn.
    #[inline]
    pub(crate) fn has_history(&self) -> bool {
        self.has_history
    }

    #[inline]
    pub(crate) fn has_replies(&self) -> bool {
        self.has_replies
    }

    #[inline]
    pub(crate) fn has_attachments(&self) -> bool {
        self.has_attachments
    }

    /// Whether any type is on the timeline, can attach, or has predicted spawns or `from_owner`
    /// fields. Other games skip all of that with this one test.
    #[inline]
    pub(crate) fn has_action_types(&self) -> bool {
        self.has_action_types
    }

    /// How many bits a type index takes on the wire.
    #[inline]
    pub(crate) fn type_bits(&self) -> u32 {
        self.shared_count.next_power_of_two().ilog2()
    }
}

impl ActorSchema {
    /// How many bits the position of one of its calls takes on the wire.
    pub(crate) fn call_bits(&self) -> u32 {
        self.calls.len().next_power_of_two().ilog2()
    }
}

impl CallSchema {
    /// The type that declares it, and its method.
    pub(crate) fn holder_and_method(&self) -> (&str, &str) {
        self.name.rsplit_once("::").unwrap_or(("", &self.name))
    }
}
