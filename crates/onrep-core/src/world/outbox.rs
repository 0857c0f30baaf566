//! Making calls.
//!
//! A call is queued where it is made and never runs inside another handler. One that the receiver
//! would refuse as malformed is refused here first, so it is encoded at once. `calls/` runs them.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::replies::Promise;
use super::{Entry, Erased, Reply, ReplyTo, Rpcs, World};
use crate::error::Error;
use crate::ids::{ActorId, ActorIndex, ClientId, Era, Ref, TypeIndex};
use crate::row::{Mode, Row, Rows};
use crate::schema::{Limits, Node, Route, Schema, View};
use crate::value::replicate::Replicate;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{CallHeader, CallTime, MAX_UNRELIABLE, ReplyHeader};

/// Calls may wait to be sent up to this many bytes, beyond twice the largest call.
const MAX_QUEUED: usize = 32 << 20;
/// The most calls that may wait to run in the world that made them.
const MAX_LOCAL: usize = 1 << 20;

/// A call that waits to be sent at the end of the tick.
#[derive(Clone, Debug)]
pub(crate) struct QueuedCall {
    pub(crate) actor: ActorIndex,
    /// Its position among the calls of the actor's type.
    pub(crate) call: u16,
    pub(crate) route: Route,
    pub(crate) reliable: bool,
    /// The owning client when the call was made.
    pub(crate) owner: Option<ClientId>,
    pub(crate) reply: Option<ReplyHeader>,
    /// Its place in [`Outbox::messages`].
    message: Range<usize>,
    /// Its place in [`Outbox::mentioned`].
    mentioned: Range<usize>,
}

/// A call that waits to run in the world that made it.
pub(crate) struct LocalCall {
    pub(crate) actor: ActorId,
    pub(crate) index: ActorIndex,
    pub(crate) type_index: TypeIndex,
    pub(crate) call: u16,
    /// The tuple itself, which is never encoded.
    pub(crate) arguments: Erased,
    pub(crate) reply_to: Option<ReplyTo>,
}

/// The calls that a world has made, in order.
#[derive(Default)]
pub(crate) struct Outbox {
    calls: Vec<QueuedCall>,
    /// The encoded calls, end to end.
    messages: Vec<u8>,
    /// On the server, the actors that the calls' arguments refer to.
    mentioned: Vec<ActorIndex>,
    local: VecDeque<LocalCall>,
    /// On a client that is connected, the bytes that its connection has yet to send.
    backlog: Option<usize>,
    /// Scratch, for the call that is being made.
    arguments: Rows,
    writer: BitWriter,
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.local.is_empty()
    }

    #[inline]
    pub(crate) fn calls(&self) -> &[QueuedCall] {
        &self.calls
    }

    /// A queued call's `Call` message.
    pub(crate) fn message(&self, call: &QueuedCall) -> &[u8] {
        &self.messages[call.message.clone()]
    }

    /// The replicating actors that a queued call's arguments refer to.
    pub(crate) fn mentioned(&self, call: &QueuedCall) -> &[ActorIndex] {
        &self.mentioned[call.mentioned.clone()]
    }

    pub(super) fn local_count(&self) -> usize {
        self.local.len()
    }

    /// On a client: how much its connection has yet to send, or `None` while it has none.
    pub(crate) fn set_backlog(&mut self, bytes: Option<usize>) {
        self.backlog = bytes;
    }

    fn store_arguments<A: Replicate>(&mut self, arguments: &A) {
        self.arguments.resize(1, A::SIZE);
        arguments.store(self.arguments.all_mut(), Mode::WIRE);
    }

    #[inline]
    pub(crate) fn take_local_call(&mut self) -> Option<LocalCall> {
        self.local.pop_front()
    }
}

/// Gives the position of a block's first call among those of an actor type, if it has that block.
type FirstCall = fn(&World, TypeIndex) -> Result<u16, Error>;

/// Sends the calls of one actor, or of its component `T`.
pub struct CallSender<'w, T> {
    world: &'w mut World,
    actor: Ref<T>,
    first_call: FirstCall,
}

/// A call that is being made.
#[derive(Clone, Copy)]
struct Target {
    index: ActorIndex,
    call: u16,
    stays_here: bool,
}

impl<'w, T> CallSender<'w, T> {
    pub(super) fn new(world: &'w mut World, actor: Ref<T>, first_call: FirstCall) -> Self {
        Self { world, actor, first_call }
    }

    /// Makes the call at this position in the `impl` block.
    pub fn send<A: Replicate>(self, call: u16, arguments: A) -> Result<(), Error> {
        let target = self.target(call)?;
        if target.stays_here {
            return self.world.queue_local_call(target, Box::new(arguments), None);
        }
        self.world.outbox.store_arguments(&arguments);
        self.world.queue_call(target, None)
    }

    /// As [`send`](Self::send), for a call that returns an `R`.
    pub fn ask<A: Replicate, R: Replicate>(
        self,
        call: u16,
        arguments: A,
    ) -> Result<Reply<R>, Error> {
        let target = self.target(call)?;
        let world = self.world;
        if target.stays_here {
            let (reply, promise) = world.awaited.local();
            world.queue_local_call(target, Box::new(arguments), Some(promise))?;
            return Ok(reply);
        }
        // Only the server knows an owner, so on a client this is `None`, which stands for the server.
        let peer = world.rules[target.index].client;
        let number = world.awaited.next_number(peer, world.protocol.limits().replies)?;
        let type_index = world.entry(target.index).type_index;
        let header = ReplyHeader { type_index, call: target.call, number };
        world.outbox.store_arguments(&arguments);
        world.queue_call(target, Some(header))?;
        Ok(world.awaited.add(peer, header))
    }

    fn target(&self, call: u16) -> Result<Target, Error> {
        let world = &*self.world;
        let index = world.find(self.actor)?;
        let entry = world.entry(index);
        let call = (self.first_call)(world, entry.type_index)? + call;
        let route = world.type_of(index).calls[usize::from(call)].spec.route;
        let is_for_this_side = world.is_server == (route == Route::Server);
        Ok(Target { index, call, stays_here: entry.is_local() || is_for_this_side })
    }
}

/// Checks a call's arguments or an input as the receiver will. `name` is for the error.
pub(crate) fn check_arguments(
    schema: &Schema,
    name: &str,
    node: &Node,
    arguments: Row<'_>,
    allow_non_finite: bool,
) -> Result<(), Error> {
    if let Some(limit) = schema.limits.broken_by_call(arguments) {
        Err(Error::OverLimit { name: name.to_owned(), limit })
    } else if !arguments.lists.is_empty() && !schema.serde_decodes(node, arguments) {
        Err(Error::Unencodable(name.to_owned()))
    } else if !allow_non_finite && !schema.all_finite(node, arguments) {
        Err(Error::NonFinite(name.to_owned()))
    } else {
        Ok(())
    }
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
    /// `next_event`, without validation. A call with a return type gives a [`Reply`].
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// # let world = server.world_mut();
    /// let player = world.spawn(Player::default())?;
    /// world.call(player).cheer(11)?; // a multicast, which the next `Server::send` carries
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn call<T: Rpcs>(&mut self, actor: Ref<T>) -> T::Caller<'_> {
        T::caller(CallSender::new(self, actor, |world, type_index| {
            if type_index == world.protocol.type_index_of::<T>()? {
                Ok(0)
            } else {
                Err(Error::Gone)
            }
        }))
    }

    #[inline]
    pub(crate) fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    #[inline]
    pub(crate) fn outbox_mut(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    /// Empties the outbox of the calls that were to be sent. Local calls stay.
    pub(crate) fn finish_sending(&mut self) {
        self.outbox.calls.clear();
        self.outbox.messages.clear();
        self.outbox.mentioned.clear();
        self.awaited.note_all_sent();
    }

    fn queue_local_call(
        &mut self,
        Target { index, call, .. }: Target,
        arguments: Erased,
        promise: Option<Promise>,
    ) -> Result<(), Error> {
        if self.outbox.local.len() == MAX_LOCAL {
            return Err(Error::QueueFull);
        }
        let Entry { id: actor, type_index, .. } = self.entry(index);
        let reply_to = promise.map(ReplyTo::Here);
        self.outbox.local.push_back(LocalCall {
            actor,
            index,
            type_index,
            call,
            arguments,
            reply_to,
        });
        Ok(())
    }

    /// Queues the call whose arguments are in the outbox's scratch row.
    fn queue_call(
        &mut self,
        Target { index, call, .. }: Target,
        reply: Option<ReplyHeader>,
    ) -> Result<(), Error> {
        let entry = self.entries[index];
        let owner = self.rules[index].client;
        let view = self.drawn_at().unwrap_or(self.steady_time());
        let schema = self.protocol.schema();
        let outbox = &mut self.outbox;
        let declared = &schema.actor(entry.type_index).calls[usize::from(call)];
        let spec = declared.spec;
        match spec.route {
            Route::Server if !entry.view.contains(View::OWNER) => return Err(Error::NotOwner),
            Route::Server if outbox.backlog.is_none() => return Err(Error::NotConnected(None)),
            Route::Client if owner.is_none() => return Err(Error::NoOwner),
            _ => {}
        }
        let node = schema.layout(declared.arguments);
        let arguments = outbox.arguments.all();
        check_arguments(schema, &declared.name, node, arguments, spec.non_finite)?;

        let mut era = if self.is_server { Era(0) } else { self.levels.era() };
        if era != Era(0)
            && !entry.id.is_level()
            && !schema.any_ref(node, arguments, ActorId::is_level)
        {
            era = Era(0);
        }
        let header = CallHeader {
            era,
            actor: entry.id,
            type_index: entry.type_index,
            call,
            question: reply.map(|reply| reply.number),
        };
        let message = header.write(schema, arguments, &mut outbox.writer);
        let has_time = CallTime::is_carried(schema, entry.type_index, self.is_server);
        let bytes = message.len() + if has_time { CallTime::BYTES } else { 0 };
        let largest = schema.limits.client_message();
        if !spec.reliable && bytes > MAX_UNRELIABLE {
            return Err(Error::TooLargeForDatagram { name: declared.name.clone(), bytes });
        }
        if bytes > largest {
            return Err(Error::OverLimit {
                name: declared.name.clone(),
                limit: Limits::CALL_BYTES,
            });
        }
        if outbox.messages.len() + outbox.backlog.unwrap_or(0) > MAX_QUEUED + largest {
            return Err(Error::QueueFull);
        }

        let message_start = outbox.messages.len();
        outbox.messages.extend_from_slice(message);
        if has_time {
            outbox.messages.resize(message_start + bytes, 0);
            // The server's is written when the tick has been stamped.
            CallTime::write(&mut outbox.messages, view);
        }
        let mentioned_start = outbox.mentioned.len();
        if self.is_server {
            // The receiver gets these actors' state before the call, so that its references resolve.
            schema.each_ref(node, arguments, &mut |id| {
                if let Some(&mentioned) = self.indexes.get(&id)
                    && !self.entries[mentioned].is_local()
                {
                    outbox.mentioned.push(mentioned);
                }
            });
        }
        outbox.calls.push(QueuedCall {
            actor: index,
            call,
            route: spec.route,
            reliable: spec.reliable,
            owner,
            reply,
            message: message_start..outbox.messages.len(),
            mentioned: mentioned_start..outbox.mentioned.len(),
        });
        Ok(())
    }

    /// Gives each of the server's queued calls that has a time the one that `time_of` its actor gives.
    pub(crate) fn stamp_calls(&mut self, time_of: impl Fn(&Self, ActorIndex) -> Duration) {
        for position in 0..self.outbox.calls.len() {
            let QueuedCall { actor, message, .. } = self.outbox.calls[position].clone();
            if CallTime::is_carried(self.schema(), self.entry(actor).type_index, true) {
                let time = time_of(self, actor);
                CallTime::write(&mut self.outbox.messages[message], time);
            }
        }
    }

    /// Has this tick diff the actors that the queued calls need, whatever their frequencies.
    ///
    /// A reliable call promises the state of its tick. Any call on a level actor needs it to be
    /// replicating, which one that is still as it was placed is not.
    pub(crate) fn force_actors_of_calls(&mut self) {
        for position in 0..self.outbox.calls.len() {
            let call = self.outbox.calls[position].clone();
            if call.reliable || self.entry(call.actor).id.is_level() {
                self.force(call.actor);
                for mention in call.mentioned {
                    self.force(self.outbox.mentioned[mention]);
                }
            }
        }
    }
}
