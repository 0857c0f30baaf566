//! Running calls: those that arrive, and those that stay in the world that made them.
//!
//! A call from a peer runs only if it is for this side, its actor is there and of its type, a
//! client owns that actor, its floats are finite, and its validator accepts it. A peer can lose the
//! races among these honestly, so they give a [`Rejection`]; only bytes that no build of the game
//! could have sent give a [`Fault`].

mod event;
mod received;
mod replies;

pub use event::{Call, Rejection};
pub(crate) use received::{Origin, run_received_call};
pub(crate) use replies::{ReceivedReply, write_answer};

pub(crate) use crate::error::RejectReason;
use crate::ids::{AnyRef, ClientId, Ref};
use crate::wire::{Decoded, Fault};
use crate::world::{Arguments, Invocation, LocalCall, Outcome, World};

/// What a refused input or write adds to its sender's work. No rate of calls bounds those, and each
/// is an event for the game.
pub(crate) const REJECTION_WORK: usize = 1024;

/// What the game should hear of a call that was handled.
pub(crate) enum Delivered {
    Ran,
    Event(Call),
    Rejected(Rejection),
}

/// A call or input that is being handled.
pub(crate) struct Attempt<'a> {
    pub(crate) actor: AnyRef,
    /// As `Player::loot`.
    pub(crate) name: &'a str,
    pub(crate) client: Option<ClientId>,
}

impl Attempt<'_> {
    pub(crate) fn rejection(&self, reason: RejectReason) -> Rejection {
        Rejection {
            actor: self.actor,
            call: self.name.to_owned(),
            client: self.client,
            reason,
            has_reply: false,
        }
    }

    pub(crate) fn reject(&self, reason: RejectReason) -> Delivered {
        Delivered::Rejected(self.rejection(reason))
    }

    /// Turns what the game's code did into what the game should hear. `method` is as `loot`.
    pub(crate) fn conclude(&self, outcome: Outcome, method: &'static str) -> Decoded<Delivered> {
        Ok(match outcome {
            Outcome::Ran => Delivered::Ran,
            Outcome::Event(variant) => {
                Delivered::Event(Call::new(self.actor, self.client, method, variant))
            }
            Outcome::Dropped(why) => self.reject(RejectReason::Dropped(why.into())),
            Outcome::Kicked(why) => self.reject(RejectReason::Kicked(why.into())),
            Outcome::Invalid => return Err(Fault::Value("an argument")),
        })
    }
}

/// Runs the next call that stays in this world.
#[inline]
pub(crate) fn run_local_call(world: &mut World) -> Option<Delivered> {
    // There is none, unless a handler has panicked.
    world.run_deferred();
    let call = world.outbox_mut().take_local_call()?;
    Some(run_local(world, call))
}

fn run_local(world: &mut World, call: LocalCall) -> Delivered {
    let LocalCall { actor, index, type_index, call, arguments, mut reply_to } = call;
    let protocol = world.protocol().clone();
    let declared = &protocol.actor(type_index).calls[usize::from(call)];
    let attempt = Attempt { actor: Ref::new(actor), name: &declared.name, client: None };
    // Its level may have been placed again since, which gives the id to another actor.
    if world.index_of(actor) != Some(index) || world.entry(index).type_index != type_index {
        let has_reply = reply_to.is_some();
        if let Some(reply_to) = reply_to {
            reply_to.reject(RejectReason::Gone);
        }
        return Delivered::Rejected(Rejection {
            has_reply,
            ..attempt.rejection(RejectReason::Gone)
        });
    }
    let handler = &protocol.code(type_index).calls[usize::from(call)];
    let arguments = Arguments::Local(arguments);
    let outcome = handler(
        world,
        Invocation { actor: index, caller: None, arguments, reply_to: &mut reply_to },
    );
    attempt.conclude(outcome, declared.spec.name).unwrap_or(Delivered::Ran)
}
