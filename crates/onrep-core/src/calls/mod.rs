//! Running calls: those that arrive, and those that stay in the world that made them.
//!
//! A call from a peer runs only if it is for this side, its actor is there and of its type, a
//! client owns that actor, its floats are finite, and its validator accepts it. A peer can lose the
//! races among these honestly, so they give a [`Rejection`]; only bytes that no build of the game
//! could have sent give a [`Fault`].

mod event;

pub use event::{Call, RejectReason, Rejection};

use crate::ids::{AnyRef, ClientId, Ref};
use crate::row::Rows;
use crate::schema::Route;
use crate::wire::messages::{CallHeader, Kind, UNKNOWN_CALL, read_arguments};
use crate::wire::{Decoded, Fault};
use crate::world::{Arguments, LocalCall, Occasion, Outcome, Protocol, Sight, World};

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
        Rejection { actor: self.actor, call: self.name.to_owned(), client: self.client, reason }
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
            Outcome::Invalid => return Err(Fault::Invalid("an argument holds no valid value")),
        })
    }
}

/// Runs the next call that stays in this world.
#[inline]
pub(crate) fn run_local_call(world: &mut World) -> Option<Delivered> {
    let call = world.outbox_mut().take_local_call()?;
    Some(run_local(world, call))
}

fn run_local(world: &mut World, call: LocalCall) -> Delivered {
    let protocol = world.protocol().clone();
    let position = usize::from(call.call);
    let declared = &protocol.actor(call.type_index).calls[position];
    let attempt = Attempt { actor: Ref::new(call.actor), name: &declared.name, client: None };
    let Some(index) = world.index_of(call.actor) else {
        return attempt.reject(RejectReason::Gone);
    };
    let handler = &protocol.code(call.type_index).calls[position];
    let outcome = handler(world, index, None, Arguments::Local(call.arguments));
    attempt.conclude(outcome, declared.spec.name).unwrap_or(Delivered::Ran)
}

/// Checks and runs a `Call` message, from the client whose sight this is or else from the server.
///
/// `arguments` is scratch. The cost of decoding is added to `work`, even if the call does not run.
pub(crate) fn run_received_call(
    world: &mut World,
    protocol: &Protocol,
    message: &[u8],
    sight: Option<Sight>,
    arguments: &mut Rows,
    work: &mut usize,
) -> Decoded<Delivered> {
    let schema = protocol.schema();
    let client = sight.and_then(|sight| sight.client);
    let (Kind::Call, mut reader) = Kind::of(message)? else { return Err(UNKNOWN_CALL) };
    let header = CallHeader::read(schema, &mut reader)?;
    let declared = header.declared(schema);
    if (declared.spec.route == Route::Server) != world.is_server() {
        return Err(UNKNOWN_CALL);
    }

    let attempt = Attempt { actor: Ref::new(header.actor), name: &declared.name, client };
    let index = world.index_of(header.actor).filter(|index| {
        let entry = world.entry(*index);
        entry.type_index == header.type_index && !entry.is_local()
    });
    let index = match index {
        Some(index) => index,
        None if world.is_server() => return Ok(attempt.reject(RejectReason::Gone)),
        // An unreliable call that overtook its actor, which is no news to a client's game.
        None => return Ok(Delivered::Ran),
    };
    if world.is_server() && world.rules(index).client != client {
        return Ok(attempt.reject(RejectReason::NotOwner));
    }

    let node = schema.layout(declared.arguments);
    *work = work.saturating_add(read_arguments(schema, node, &mut reader, arguments)?);
    if !declared.spec.non_finite && !schema.all_finite(node, arguments.all()) {
        return Ok(attempt.reject(RejectReason::NonFinite));
    }
    let handler = &protocol.code(header.type_index).calls[usize::from(header.call)];
    let outcome = world.during(Occasion { sight, ..Occasion::default() }, |world| {
        handler(world, index, client, Arguments::Received(arguments.all()))
    });
    let mut delivered = attempt.conclude(outcome, declared.spec.name)?;
    if let Delivered::Event(call) = &mut delivered {
        call.sight = sight;
    }
    Ok(delivered)
}
