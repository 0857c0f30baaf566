//! The answers that [`Server::explain`](crate::Server::explain) gives. Each names its cause.

use std::fmt;

use crate::ids::{AnyRef, Group};

/// Why an actor, and each of its fields, is or is not reaching a client. It prints as a few lines.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The rule that decides whether the client gets the actor.
    pub relevance: Relevance,
    /// The owner that the rule was applied to, for an actor that is
    /// [relevant with its owner](crate::Relevancy::WithOwner).
    pub through: Option<AnyRef>,
    /// How far the actor has come, which is as far as the field that is most behind.
    pub delivery: Delivery,
    /// Each field by its path, as `movement.position`.
    pub fields: Vec<(String, Delivery)>,
}

impl Explanation {
    /// How far the field with this path has come.
    pub fn field(&self, path: &str) -> Option<Delivery> {
        let (_, delivery) = self.fields.iter().find(|(field, _)| field == path)?;
        Some(*delivery)
    }
}

/// The rule that decides whether a client gets an actor.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Relevance {
    /// No: the client has no session, or its link is down.
    NotConnected,
    /// No: the reference resolves to nothing.
    Gone,
    /// No: the actor is local, or was torn off.
    Local,
    /// Not yet: the actor was spawned since the last `send`.
    Undecided,
    /// No: the actor has been unsendable since its spawn.
    Unsendable,
    /// No need: a level actor that has not changed since it was placed.
    AsPlaced,
    /// No: [`World::hide`](crate::World::hide).
    Hidden,
    /// Yes: [`World::show`](crate::World::show).
    Shown,
    /// Yes: the client owns it.
    Owned,
    /// No: the client has not joined the actor's group.
    NotInGroup(Group),
    /// No: it goes to its owner alone.
    NotOwner,
    /// Yes: it has no cull distance or no position, or is always relevant.
    Everywhere,
    /// Yes: it is out of range, but stays relevant once seen.
    Kept,
    /// Yes: the nearest viewer is at this distance, within range.
    Near(f64),
    /// No: the nearest viewer is at this distance, out of range.
    Far(f64),
    /// No: it is culled by distance, and the client has no place to see from.
    NoViewer,
    /// No: the client has unloaded its level, or has not placed one that is [held back](crate::World::hold_back_level).
    LevelNotPlaced,
    /// Not yet: it has the key of an earlier actor, whose end the client has yet to acknowledge.
    PlacedAgain,
    /// No: the client's [version](crate::ProtocolBuilder::accept) lacks the actor's type.
    UnknownType,
}

/// How far a value has come on its way to a client, or what keeps it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// The client has acknowledged the server's value.
    Current,
    /// It has been sent, and is on its way or will be sent again.
    Unacknowledged,
    /// The game has changed it, or who gets it, since the last `send`.
    NextSend,
    /// The change waits for the actor's [frequency](crate::World::set_frequency).
    Frequency,
    /// The change waits its turn on a full link.
    Bandwidth,
    /// The actor is past a [limit](crate::Limits), or holds a `Serde` value that cannot be
    /// encoded. [`ServerEvent::Unsendable`](crate::ServerEvent::Unsendable) said which.
    Unsendable,
    /// The client has its value at spawn, and this attribute keeps changes from it.
    Initial(&'static str),
    /// This attribute keeps the field from the client: `owner_only`, `skip_owner`,
    /// `simulated_only`, `autonomous_only`, `replay_only`, `replay_or_owner`, `save_only`, `when` or `group`.
    Withheld(&'static str),
    /// The actor is not sent to the client; its [`Relevance`] says why.
    NotSent,
    /// The client's [version](crate::ProtocolBuilder::accept) lacks the field.
    UnknownField,
}

impl fmt::Display for Relevance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text: &str = match self {
            Self::NotConnected => "not sent: the client is not connected",
            Self::Gone => "not sent: there is no such actor",
            Self::Local => "not sent: it is local to the server, or was torn off",
            Self::Undecided => "not sent yet: it was spawned since the last `send`",
            Self::Unsendable => {
                "not sent: it has been unsendable since its spawn; see `ServerEvent::Unsendable`"
            }
            Self::AsPlaced => {
                "not sent: it is as the level placed it, and each client places its own"
            }
            Self::Hidden => "not sent: `World::hide` hides it from this client",
            Self::Shown => "relevant: `World::show` shows it to this client",
            Self::Owned => "relevant: this client owns it",
            Self::NotInGroup(group) => &format!(
                "not sent: the client is not in its group, {}; see `World::join_group`",
                group.get()
            ),
            Self::NotOwner => "not sent: it goes to its owner alone, and that is not this client",
            Self::Everywhere => "relevant: it is not culled by distance",
            Self::Kept => "relevant: it is out of range, but stays relevant once seen",
            Self::Near(distance) => {
                &format!("relevant: a viewer is {distance:.2} away, within its cull distance")
            }
            Self::Far(distance) => &format!(
                "not sent: the nearest viewer is {distance:.2} away, past its cull distance"
            ),
            Self::LevelNotPlaced => {
                "not sent: the client has not placed its level, or has unloaded it"
            }
            Self::UnknownType => "not sent: the client's version of the game lacks its type",
            Self::PlacedAgain => {
                "not sent yet: the client has yet to acknowledge the end of the last actor with its key"
            }
            Self::NoViewer => {
                "not sent: the client has no viewer; give it an actor with a position and without \
                 `viewer(false)`, or see `World::set_viewers`"
            }
        };
        f.write_str(text)
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Current => "up to date",
            Self::Unacknowledged => "sent, and not yet acknowledged",
            Self::NextSend => "waiting for the next `send`",
            Self::Frequency => "waiting for the actor's frequency; see `World::force_update`",
            Self::Bandwidth => "waiting for bandwidth; raise the actor's priority, or send less",
            Self::Unsendable => {
                "held back while the actor is unsendable; see `ServerEvent::Unsendable`"
            }
            Self::Initial(attribute) => return write!(f, "as at spawn, because of `{attribute}`"),
            Self::Withheld(attribute) => return write!(f, "withheld by `{attribute}`"),
            Self::UnknownField => "not sent: the client's version of the game lacks it",
            Self::NotSent => "not sent",
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.relevance)?;
        if let Some(owner) = self.through {
            write!(f, " (decided for its owner, {owner:?})")?;
        }
        if self.delivery != Delivery::NotSent {
            write!(f, "\n{}", self.delivery)?;
            for (path, delivery) in &self.fields {
                write!(f, "\n  {path}: {delivery}")?;
            }
        }
        Ok(())
    }
}
