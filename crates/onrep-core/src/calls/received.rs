//! Checking and running a call from a peer. One with a reply is answered whatever becomes of it.

use super::{Attempt, Delivered, RejectReason, Rejection};
use crate::ids::{ActorId, ActorIndex, Ref};
use crate::row::Rows;
use crate::schema::{Node, Route};
use crate::wire::Decoded;
use crate::wire::bits::BitReader;
use crate::wire::messages::{CallHeader, UNKNOWN_CALL, read_arguments};
use crate::world::{Arguments, Invocation, Occasion, Protocol, Questions, ReplyTo, Sight, World};

/// A call that is answered later remembers at most this many of the actors that its arguments name.
const MAX_NAMED: usize = 64;

/// Where a call came from.
pub(crate) struct Origin<'a> {
    /// That of the client which made it. `None` for a call from the server.
    pub(crate) sight: Option<Sight>,
    /// What is owed to that peer.
    pub(crate) questions: &'a mut Questions,
    /// On the server, whether that client is sent an actor.
    pub(crate) gets: &'a dyn Fn(ActorIndex) -> bool,
    /// On a client: it is an unreliable call that the end of a level actor has overtaken.
    pub(crate) is_overtaken: bool,
}

/// Checks and runs a `Call` message.
///
/// `arguments` is scratch. The cost of decoding is added to `work`, even if the call does not run.
pub(crate) fn run_received_call(
    world: &mut World,
    protocol: &Protocol,
    message: &[u8],
    origin: Origin<'_>,
    arguments: &mut Rows,
    work: &mut usize,
) -> Decoded<Delivered> {
    let (header, reader) = CallHeader::read(protocol.schema(), message)?;
    if (header.declared(protocol.schema()).spec.route == Route::Server) != world.is_server() {
        return Err(UNKNOWN_CALL);
    }
    let mut call = ReceivedCall {
        protocol,
        header,
        sight: origin.sight,
        gets: origin.gets,
        is_overtaken: origin.is_overtaken,
        reader,
        arguments,
        work,
        reply_to: None,
    };
    match header.reply() {
        None => call.run(world),
        Some(reply) => {
            let is_busy = origin.questions.owed() >= protocol.limits().replies;
            let (question, reply_to) = origin.questions.ask(reply);
            call.reply_to = Some(reply_to);
            if is_busy {
                return Ok(call.reject(RejectReason::Busy));
            }
            if !world.is_server() {
                return call.run(world);
            }
            let (delivered, mut cause) = world.with_cause(|world| call.run(world));
            match &delivered {
                Ok(Delivered::Ran) => {}
                Ok(Delivered::Event(_)) => {
                    cause.is_whole = false;
                    cause.actors.extend(call.named_actors());
                }
                Ok(Delivered::Rejected(_)) | Err(_) => return delivered,
            }
            origin.questions.note_cause(question, cause);
            delivered
        }
    }
}

struct ReceivedCall<'a> {
    protocol: &'a Protocol,
    header: CallHeader,
    sight: Option<Sight>,
    gets: &'a dyn Fn(ActorIndex) -> bool,
    is_overtaken: bool,
    /// At its arguments.
    reader: BitReader<'a>,
    arguments: &'a mut Rows,
    work: &'a mut usize,
    reply_to: Option<ReplyTo>,
}

impl<'a> ReceivedCall<'a> {
    fn attempt(&self) -> Attempt<'a> {
        Attempt {
            actor: Ref::new(self.header.actor),
            name: &self.header.declared(self.protocol.schema()).name,
            client: self.sight.and_then(|sight| sight.client),
        }
    }

    fn reject(&mut self, reason: RejectReason) -> Delivered {
        if let Some(reply_to) = self.reply_to.take() {
            reply_to.reject(reason.clone());
        }
        let has_reply = self.header.question.is_some();
        Delivered::Rejected(Rejection { has_reply, ..self.attempt().rejection(reason) })
    }

    /// For a call whose actor is not here.
    fn miss(&mut self, world: &World) -> Delivered {
        let rejected = self.reject(RejectReason::Gone);
        // An unreliable call can overtake its actor, which is no news to a client's game.
        if world.is_server() { rejected } else { Delivered::Ran }
    }

    #[inline]
    fn run(&mut self, world: &mut World) -> Decoded<Delivered> {
        let schema = self.protocol.schema();
        let declared = self.header.declared(schema);
        let index = world.index_of(self.header.actor).filter(|index| {
            let entry = world.entry(*index);
            entry.type_index == self.header.type_index && !entry.is_local()
        });
        let Some(index) = index else { return Ok(self.miss(world)) };
        if world.is_server() && world.rules(index).client != self.attempt().client {
            // Otherwise a client could ask which of the actors that are hidden from it still exist.
            if let Some(reply_to) = self.reply_to.take_if(|_| !(self.gets)(index)) {
                reply_to.reject(RejectReason::Gone);
            }
            return Ok(self.reject(RejectReason::NotOwner));
        }
        let node = schema.layout(declared.arguments);
        let work = read_arguments(schema, node, &mut self.reader, self.arguments)?;
        *self.work = self.work.saturating_add(work);
        if !declared.spec.non_finite && !schema.all_finite(node, self.arguments.all()) {
            return Ok(self.reject(RejectReason::NonFinite));
        }
        if !self.resolve_level_ids(world, node) {
            return Ok(self.miss(world));
        }
        self.invoke(world, index)
    }

    /// Keeps the call from an actor that has taken the id of the one that its sender meant. False if it may
    /// not run.
    ///
    /// In a client's arguments such a reference resolves to nothing, as it would have with no new actor.
    /// Rejecting the call would lose a shot for naming an old target, and tell of a respawn that is hidden.
    #[inline]
    fn resolve_level_ids(&mut self, world: &World, arguments: &Node) -> bool {
        let CallHeader { actor, era, .. } = self.header;
        let Some(client) = self.attempt().client else {
            let names_any = || {
                actor.is_level()
                    || world.schema().any_ref(arguments, self.arguments.all(), ActorId::is_level)
            };
            return !self.is_overtaken || !names_any();
        };
        if era >= world.levels().upcoming_era() {
            return true;
        }
        world.schema().replace_refs(arguments, &mut self.arguments.all_mut(), &|id| {
            if world.is_outdated(id, client, era) { id.dangling() } else { id }
        });
        !world.is_outdated(actor, client, era)
    }

    /// Runs the validator, and the call if that accepts it.
    fn invoke(&mut self, world: &mut World, actor: ActorIndex) -> Decoded<Delivered> {
        let attempt = self.attempt();
        let handler =
            &self.protocol.code(self.header.type_index).calls[usize::from(self.header.call)];
        let arguments = Arguments::Received(self.arguments.all());
        let invocation =
            Invocation { actor, caller: attempt.client, arguments, reply_to: &mut self.reply_to };
        let occasion = Occasion { sight: self.sight, ..Occasion::default() };
        let outcome = world.during(occasion, |world| handler(world, invocation));
        let method = self.header.declared(self.protocol.schema()).spec.name;
        Ok(match attempt.conclude(outcome, method)? {
            Delivered::Ran => Delivered::Ran,
            Delivered::Event(mut call) => {
                call.sight = self.sight;
                Delivered::Event(call)
            }
            Delivered::Rejected(rejection) => self.reject(rejection.reason),
        })
    }

    fn named_actors(&self) -> Vec<ActorId> {
        let schema = self.protocol.schema();
        let node = schema.layout(self.header.declared(schema).arguments);
        let mut named = Vec::new();
        schema.each_ref(node, self.arguments.all(), &mut |id| {
            if named.len() < MAX_NAMED {
                named.push(id);
            }
        });
        named
    }
}
