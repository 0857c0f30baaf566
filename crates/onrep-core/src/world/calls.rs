//! Making calls, and running those that arrive.
//!
//! A call is queued where it is made and never runs inside another handler. One that the receiver
//! would refuse as malformed is refused here first.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use super::{Entry, World};
use crate::error::Error;
use crate::ids::{ActorId, AnyRef, ClientId, Ref};
use crate::protocol::Protocol;
use crate::protocol::calls::{Arguments, Erased, Outcome, Route, Rpcs};
use crate::row::{Mode, Rows};
use crate::schema::{Node, View};
use crate::value::replicate::Replicate;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::datagram_calls::MAX_UNRELIABLE;
use crate::wire::message::Kind;
use crate::wire::whole::{Decoder, ITEM_WORK, write_value};
use crate::wire::{Decoded, Fault};

/// Calls may wait to be sent up to this many bytes, beyond twice the largest call.
const MAX_QUEUED: usize = 32 << 20;
/// Calls that wait to run in the world that made them.
const MAX_LOCAL: usize = 1 << 20;

/// A call with no body, for the game to handle. It has passed its validator.
pub struct Call {
    actor: AnyRef,
    caller: Option<ClientId>,
    name: &'static str,
    variant: Erased,
}

impl Call {
    /// The actor that the call was made on.
    pub fn actor(&self) -> AnyRef {
        self.actor
    }

    /// The client that made a server call.
    pub fn caller(&self) -> Option<ClientId> {
        self.caller
    }

    /// The actor and the call, if the actor is a `T`.
    pub fn get<T: Rpcs>(&self) -> Option<(Ref<T>, &T::Call)> {
        Some((Ref::new(self.actor.id), self.variant.downcast_ref()?))
    }

    /// The actor and the call if the actor is a `T`, or else this again.
    pub fn take<T: Rpcs>(self) -> Result<(Ref<T>, T::Call), Self> {
        match self.variant.downcast() {
            Ok(call) => Ok((Ref::new(self.actor.id), *call)),
            Err(variant) => Err(Self { variant, ..self }),
        }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call({} on {:?})", self.name, self.actor)
    }
}

/// A call or input that did not run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rejection {
    /// The actor that it was made on.
    pub actor: AnyRef,
    /// The call, as `Player::loot`.
    pub call: String,
    /// The client that made it, or that it was meant for.
    pub client: Option<ClientId>,
    /// Why it did not run.
    pub reason: RejectReason,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?} was rejected: {}", self.call, self.actor, self.reason)
    }
}

/// A validator's text has its control characters escaped, since it may quote a peer.
impl fmt::Display for RejectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RejectReason::Gone => f.write_str("the actor is gone"),
            RejectReason::NotOwner => f.write_str("the client does not own the actor"),
            RejectReason::Unreachable => f.write_str("the owner does not have the actor"),
            RejectReason::NonFinite => f.write_str("an argument is NaN or infinite"),
            RejectReason::Dropped(why) | RejectReason::Kicked(why) => {
                write!(f, "{}", crate::text::Escaped(why))
            }
        }
    }
}

/// Why a call did not run. Only [`Kicked`](Self::Kicked) ends the connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RejectReason {
    /// The actor was despawned first.
    Gone,
    /// The client does not own the actor, or no longer does.
    NotOwner,
    /// The owner is not connected, or the actor is hidden from it.
    Unreachable,
    /// An argument is NaN or infinite, and the call is not marked `non_finite`.
    NonFinite,
    /// The validator dropped it.
    Dropped(String),
    /// The validator ended the connection.
    Kicked(String),
}

/// What the game should hear of a call that was handled.
pub(crate) enum Delivered {
    Ran,
    Event(Call),
    Rejected(Rejection),
}

/// A call that waits for the end of the tick.
#[derive(Clone, Debug)]
pub(crate) struct Outgoing {
    pub(crate) index: u32,
    pub(crate) call: u16,
    pub(crate) route: Route,
    pub(crate) reliable: bool,
    /// The owner when the call was made.
    pub(crate) owner: Option<ClientId>,
    /// Its `Call` message in [`Outbox::messages`].
    pub(crate) message: Range<usize>,
    /// The actors in its arguments, in [`Outbox::mentioned`].
    pub(crate) mentioned: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Outbox {
    pub(crate) calls: Vec<Outgoing>,
    pub(crate) messages: Vec<u8>,
    pub(crate) mentioned: Vec<u32>,
    /// On a client that is connected, the bytes that its connection has yet to send.
    pub(crate) backlog: Option<usize>,
    local: VecDeque<(ActorId, u16, u16, Erased)>,
    /// Scratch.
    arguments: Rows,
    writer: BitWriter,
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.local.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.calls.clear();
        self.messages.clear();
        self.mentioned.clear();
    }
}

/// Sends the calls of one actor.
pub struct CallSender<'w, T> {
    world: &'w mut World,
    actor: Ref<T>,
}

impl<T: Rpcs> CallSender<'_, T> {
    /// Makes the call at this position in the actor's `impl` block.
    pub fn send<A: Replicate>(self, call: u16, arguments: A) -> Result<(), Error> {
        let world = self.world;
        let index = world.find(self.actor)?;
        let entry = world.entry(index);
        if entry.kind != world.protocol.kind_of::<T>()? {
            return Err(Error::Gone);
        }
        let route = world.protocol.actor(entry.kind).calls[usize::from(call)].spec.route;
        if entry.is(Entry::LOCAL) || world.is_server == (route == Route::Server) {
            if world.outbox.local.len() == MAX_LOCAL {
                return Err(Error::QueueFull);
            }
            world.outbox.local.push_back((entry.id, entry.kind, call, Box::new(arguments)));
            return Ok(());
        }
        world.outbox.arguments.resize(1, A::SIZE);
        arguments.store(world.outbox.arguments.all_mut(), Mode::WIRE);
        world.queue_call(index, call)
    }
}

/// Checks a call's arguments or an input as the receiver will.
pub(crate) fn check_arguments(
    protocol: &Protocol,
    (name, node): (&str, &Node),
    arguments: &Rows,
    non_finite: bool,
) -> Result<(), Error> {
    let (schema, row) = (protocol.schema(), arguments.all());
    if let Some(limit) = protocol.limits().broken_by_call(row) {
        Err(Error::OverLimit { name: name.to_owned(), limit })
    } else if !row.lists.is_empty() && !schema.serde_decodes(node, row) {
        Err(Error::Unencodable(name.to_owned()))
    } else if !non_finite && !schema.all_finite(node, row) {
        Err(Error::NonFinite(name.to_owned()))
    } else {
        Ok(())
    }
}

/// Reads a call's arguments or an input into a single row, and gives the [`Decoder::work`].
pub(crate) fn read_arguments(
    protocol: &Protocol,
    node: &Node,
    reader: &mut BitReader<'_>,
    arguments: &mut Rows,
) -> Decoded<usize> {
    arguments.resize(1, node.stride());
    arguments.all_mut().clear();
    let limits = protocol.limits();
    let mut decoder = Decoder::new(protocol.schema(), limits, limits.call_budget(), reader);
    decoder.value(node, &mut arguments.all_mut())?;
    Ok(decoder.work.saturating_add(node.stride().weight() + ITEM_WORK))
}

impl World {
    /// Makes a call on an actor: `world.call(player).loot(chest)?`.
    ///
    /// | kind | made on the server | made on a client |
    /// | --- | --- | --- |
    /// | `server` | runs there | is validated, then runs on the server; fails unless this client is the owner |
    /// | `client` | runs on the owner; fails with no owner | runs there |
    /// | `multicast` | runs on each client that has the actor | runs there |
    ///
    /// On a local actor every call runs locally. A call that stays on its side runs in a later
    /// `next_event`, without validation.
    pub fn call<T: Rpcs>(&mut self, actor: Ref<T>) -> T::Caller<'_> {
        T::caller(CallSender { world: self, actor })
    }

    /// Queues the call whose arguments are in the scratch row.
    fn queue_call(&mut self, index: u32, call: u16) -> Result<(), Error> {
        let (entry, owner) = (self.entry(index), self.rules[index as usize].client);
        let (protocol, outbox) = (&self.protocol, &mut self.outbox);
        let actor = protocol.actor(entry.kind);
        let declared = &actor.calls[usize::from(call)];
        let (spec, node) = (declared.spec, protocol.schema().layout(declared.arguments));
        match spec.route {
            Route::Server if !entry.view.has(View::OWNER) => return Err(Error::NotOwner),
            Route::Server if outbox.backlog.is_none() => return Err(Error::NotConnected(None)),
            Route::Client if owner.is_none() => return Err(Error::NoOwner),
            _ => {}
        }
        check_arguments(protocol, (&declared.name, node), &outbox.arguments, spec.non_finite)?;
        let out = Kind::Call.begin(&mut outbox.writer);
        out.number(entry.id.0);
        out.put(entry.kind.into(), protocol.kind_bits());
        out.put(call.into(), actor.call_bits());
        write_value(protocol.schema(), out, node, outbox.arguments.all());
        let bytes = out.bytes().len();
        if !spec.reliable && bytes > MAX_UNRELIABLE {
            return Err(Error::TooLargeForDatagram { name: declared.name.clone(), bytes });
        } else if bytes > protocol.limits().client_message() {
            return Err(Error::OverLimit {
                name: declared.name.clone(),
                limit: crate::Limits::CALL_BYTES,
            });
        } else if outbox.messages.len() + outbox.backlog.unwrap_or(0)
            > MAX_QUEUED + protocol.limits().client_message()
        {
            return Err(Error::QueueFull);
        }
        let (start, first) = (outbox.messages.len(), outbox.mentioned.len());
        outbox.messages.extend_from_slice(out.bytes());
        if self.is_server {
            protocol.schema().each_ref(node, outbox.arguments.all(), &mut |id| {
                let found = self.indices.get(&id).copied();
                outbox
                    .mentioned
                    .extend(found.filter(|at| !self.entries[*at as usize].is(Entry::LOCAL)));
            });
        }
        let (message, mentioned) = (start..start + bytes, first..outbox.mentioned.len());
        let (route, reliable) = (spec.route, spec.reliable);
        outbox.calls.push(Outgoing { index, call, route, reliable, owner, message, mentioned });
        Ok(())
    }

    /// Runs the next call that stays in this world.
    #[inline]
    pub(crate) fn run_local_call(&mut self) -> Option<Delivered> {
        if self.outbox.local.is_empty() { None } else { self.run_first_local_call() }
    }

    fn run_first_local_call(&mut self) -> Option<Delivered> {
        let (id, kind, call, arguments) = self.outbox.local.pop_front()?;
        let protocol = self.protocol.clone();
        let declared = &protocol.actor(kind).calls[usize::from(call)];
        let attempt = Attempt { actor: Ref::new(id), name: &declared.name, client: None };
        let Some(index) = self.index_of(id) else {
            return Some(attempt.reject(RejectReason::Gone));
        };
        let outcome = (declared.run)(self, index, None, Arguments::Local(arguments));
        Some(attempt.conclude(outcome, declared.spec.name).unwrap_or(Delivered::Ran))
    }

    /// Checks and runs a `Call` message, from `client` or else from the server.
    pub(crate) fn run_received_call(
        &mut self,
        protocol: &Protocol,
        message: &[u8],
        client: Option<ClientId>,
        (arguments, work): (&mut Rows, &mut usize),
    ) -> Decoded<Delivered> {
        const UNKNOWN: Fault = Fault::Invalid("a call that this side does not take");
        let (Kind::Call, mut reader) = Kind::of(message)? else { return Err(UNKNOWN) };
        let id = ActorId(reader.number()?);
        let kind = reader.take(protocol.kind_bits())? as u16;
        let actor = protocol.types().get(usize::from(kind)).ok_or(UNKNOWN)?;
        let declared = actor.calls.get(reader.take(actor.call_bits())? as usize);
        let declared = declared.filter(|call| (call.spec.route == Route::Server) == self.is_server);
        let declared = declared.ok_or(UNKNOWN)?;
        let attempt = Attempt { actor: Ref::new(id), name: &declared.name, client };
        let replicated = |entry: Entry| entry.kind == kind && !entry.is(Entry::LOCAL);
        let Some(index) = self.index_of(id).filter(|index| replicated(self.entry(*index))) else {
            // On a client this is an unreliable call that overtook its actor, which is no news.
            return Ok(if self.is_server {
                attempt.reject(RejectReason::Gone)
            } else {
                Delivered::Ran
            });
        };
        if self.is_server && self.rules[index as usize].client != client {
            return Ok(attempt.reject(RejectReason::NotOwner));
        }
        let node = protocol.schema().layout(declared.arguments);
        *work = work.saturating_add(read_arguments(protocol, node, &mut reader, arguments)?);
        if !declared.spec.non_finite && !protocol.schema().all_finite(node, arguments.all()) {
            return Ok(attempt.reject(RejectReason::NonFinite));
        }
        let outcome = (declared.run)(self, index, client, Arguments::Received(arguments.all()));
        attempt.conclude(outcome, declared.spec.name)
    }
}

/// A call or input that is being handled.
pub(crate) struct Attempt<'a> {
    pub(crate) actor: AnyRef,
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

    pub(crate) fn conclude(&self, outcome: Outcome, name: &'static str) -> Decoded<Delivered> {
        Ok(match outcome {
            Outcome::Ran => Delivered::Ran,
            Outcome::Event(variant) => {
                Delivered::Event(Call { actor: self.actor, caller: self.client, name, variant })
            }
            Outcome::Dropped(why) => self.reject(RejectReason::Dropped(why.into())),
            Outcome::Kicked(why) => self.reject(RejectReason::Kicked(why.into())),
            Outcome::Invalid => return Err(Fault::Invalid("an argument holds no valid value")),
        })
    }
}
