//! One tick of replication.
//!
//! On the ordered channel each call follows the records that it needs, and an actor's end follows
//! its last call.

use std::time::Duration;

use super::dispatch::Pending;
use super::sessions::Sessions;
use super::{Server, ServerEvent};
use crate::calls::{Attempt, RejectReason, Rejection};
use crate::error::ReplyError;
use crate::ids::{ActorIndex, SessionIndex};
use crate::link::Channel;
use crate::prediction::server::EndedPossession;
use crate::relevancy::PairStore;
use crate::schema::Route;
use crate::send::{Notice, Sender, TickContext};
use crate::wire::packet::Moment;
use crate::world::QueuedCall;

/// A debug build checks a world with up to this many actors and pairs after every tick, and a
/// larger one that much less often. So a large game stays playable in a debug build.
const CHECKED_PER_TICK: usize = 1 << 14;

impl Server {
    /// Ends the tick: finds what changed, and sends each client its part and its calls.
    ///
    /// If the game's own code panics here, as a `when` method may, the tick is finished for all
    /// other actors and the panic then goes on. A game that catches it loses nothing: clients keep
    /// that actor's last state, and each later tick tries it again.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let mut client = server.connect_local(ClientId::new(1));
    /// let door = server.world_mut().spawn(Door { is_open: true })?;
    /// server.send(now);
    ///
    /// client.receive(now);
    /// while client.next_event().is_some() {}
    /// assert!(client.world()[door].is_open);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn send(&mut self, now: Duration) {
        self.clock.begin_send(now, &mut self.world);
        self.tick = self.tick + 1;
        self.prepare_world();
        self.find_changes();
        self.relevancy.update(&self.world, &self.shadows, &mut self.sender, self.tick);
        if self.world.schema().has_history() {
            self.shadows.record_histories(&mut self.world, self.tick);
            self.relevancy.report_sightings(&mut self.world, self.clock.interval());
        }
        if self.world.schema().has_action_types() {
            self.world.stamp_calls(|world, actor| self.shadows.time_of_event(world, actor));
        }
        self.shadows.choose_kept(&self.world, self.tick, |actor| self.sender.receivers(actor));
        self.update_feed();
        self.send_time_scale();
        self.send_to_clients();
        self.forget_ended_actors();
        self.world.end_tick();
        self.clock.catch_up(&mut self.world);
        self.act_on_notices();
        if cfg!(debug_assertions) {
            self.check_invariants();
        }
        self.world.resume_caught_panic();
    }

    /// Makes the last changes to the world that follow from what the game did in this tick.
    fn prepare_world(&mut self) {
        self.apply_on_leave();
        self.world.orphan_children_of_despawned();
        if self.world.schema().has_attachments() {
            let pairs = &self.sender;
            self.world.update_attachments(|[child, parent]| {
                pairs.holders(child).any(|session| !pairs.holds(parent, session))
            });
        }
        if self.world.schema().has_action_types() {
            self.writes.update(&mut self.world);
        }
        self.world.force_actors_of_calls();
        self.gather_answers();
        self.inputs.update_possessions(&mut self.world);
        self.relevancy.force_revealed(&mut self.world, &self.shadows);
    }

    fn find_changes(&mut self) {
        self.shadows.update(&mut self.world, self.tick, |actor, error| {
            tracing::warn!(?actor, %error, "an actor cannot be sent");
            self.pending.push_back(Pending::Event(ServerEvent::Unsendable { actor, error }));
        });
    }

    fn send_time_scale(&mut self) {
        let Some(scale) = self.world.take_new_scale() else { return };
        let message = scale.write(&mut self.scratch.out);
        for session in self.sessions.as_mut_slice().iter_mut().flatten() {
            session.downlink.send(Channel::Ordered, message);
        }
    }

    fn send_to_clients(&mut self) {
        let time = self.world.schema().is_timed().then_some(self.world.steady_time());
        let context = TickContext {
            world: &self.world,
            shadows: &self.shadows,
            relevancy: &self.relevancy,
            moment: Moment { tick: self.tick, time },
            now: self.clock.now(),
            elapsed: self.clock.interval(),
            max_queued: self.config.max_queued_bytes,
        };
        let mut ordered = OrderedSender {
            context: &context,
            sender: &mut self.sender,
            sessions: &mut self.sessions,
            recipients: &mut self.scratch.sessions,
        };
        let mut unsent = Vec::new();
        for call in self.world.outbox().calls() {
            if let Err(rejection) = ordered.send_call(call) {
                unsent.extend(call.reply.map(|reply| (reply, rejection.clone())));
                self.pending.push_back(Pending::Event(ServerEvent::Rejected(rejection)));
            }
        }
        for &index in &self.answering {
            if let Some(session) = ordered.sessions.get_mut(index) {
                session.send_replies(&context, ordered.sender);
            }
        }
        for &actor in self.world.journal().ending() {
            ordered.send_end(actor);
        }
        for ended in self.inputs.take_ended() {
            ordered.send_possession_end(ended);
        }
        self.sender.send(&context, self.sessions.as_mut_slice(), &mut self.scratch.notices);
        for (reply, Rejection { client, reason, .. }) in unsent {
            self.world.resolve_reply(client, reply, Err(ReplyError::Rejected(reason)));
        }
    }

    fn forget_ended_actors(&mut self) {
        for &actor in self.world.journal().ending() {
            self.shadows.forget(&self.world, actor);
            self.relevancy.forget_actor(actor);
            self.inputs.forget_actor(self.world.entry(actor).id);
        }
    }

    fn act_on_notices(&mut self) {
        for (index, notice) in std::mem::take(&mut self.scratch.notices) {
            match notice {
                Notice::Synced => self.raise_for_session(index, ServerEvent::Synced),
                Notice::Overflowed(reason) => self.end_session(index, reason),
            }
        }
    }

    /// Panics if onrep's own tables disagree, which no game can cause.
    fn check_invariants(&self) {
        let size = self.world.entries().len() + self.sender.slot_count();
        let period = size.div_ceil(CHECKED_PER_TICK).max(1);
        if self.tick.0.is_multiple_of(period as u64) {
            self.world.check_invariants();
            self.relevancy.check_invariants(&self.world);
            self.sender.check_invariants(&self.world);
        }
    }
}

/// Sends what has to go in order, ahead of the tick's state.
struct OrderedSender<'a> {
    context: &'a TickContext<'a>,
    sender: &'a mut Sender,
    sessions: &'a mut Sessions,
    /// Scratch.
    recipients: &'a mut Vec<SessionIndex>,
}

impl OrderedSender<'_> {
    fn send_call(&mut self, call: &QueuedCall) -> Result<(), Rejection> {
        self.recipients.clear();
        if call.route == Route::Multicast {
            let holders = self.sender.holders(call.actor);
            self.recipients.extend(holders.filter(|index| self.sessions.is_connected(*index)));
        } else {
            let owner = self.owner_of(call)?;
            self.recipients.push(owner);
        }

        let world = self.context.world;
        let message = world.outbox().message(call);
        // A datagram would lose the race with the actor's end.
        let is_ordered = call.reliable || world.entry(call.actor).is_ending();
        for &index in &*self.recipients {
            let Some(session) = self.sessions.get_mut(index) else { continue };
            if !is_ordered {
                session.downlink.unreliable.push(message);
                continue;
            }
            for &actor in [call.actor].iter().chain(world.outbox().mentioned(call)) {
                self.sender.send_in_order(self.context, actor, index, &mut session.downlink);
            }
            session.downlink.send(Channel::Ordered, message);
            session.intake.replies_asked += u64::from(call.reply.is_some());
        }
        Ok(())
    }

    /// The session that a client call is for.
    fn owner_of(&self, call: &QueuedCall) -> Result<SessionIndex, Rejection> {
        let world = self.context.world;
        let name = &world.type_of(call.actor).calls[usize::from(call.call)].name;
        let attempt = Attempt { actor: world.any_ref(call.actor), name, client: call.owner };
        // A call that was meant for one player never goes to the next owner.
        if world.rules(call.actor).client != call.owner {
            return Err(attempt.rejection(RejectReason::NotOwner));
        }
        let index = call.owner.and_then(|owner| self.sessions.index_of(owner));
        let is_reachable = |index: &SessionIndex| {
            self.sessions.is_connected(*index) && self.sender.holds(call.actor, *index)
        };
        index.filter(is_reachable).ok_or_else(|| attempt.rejection(RejectReason::Unreachable))
    }

    /// The actor's state goes first, so that the client cannot hear of a possession's end and then,
    /// from a late datagram, of its start.
    fn send_possession_end(&mut self, ended: EndedPossession) {
        let Some(index) = self.sessions.index_of(ended.client) else { return };
        let Some(session) = self.sessions.get_mut(index) else { return };
        self.sender.send_in_order(self.context, ended.index, index, &mut session.downlink);
        self.sender.end_possession(ended.message, index);
    }

    /// Sends an actor's final state and its end.
    fn send_end(&mut self, actor: ActorIndex) {
        let entry = self.context.world.entry(actor);
        self.sender.end_actor(self.context, actor, self.sessions.as_mut_slice());
        if entry.id.is_level() {
            for (index, _) in self.sessions.iter() {
                self.sender.end_level_actor(entry.id, index);
            }
        }
    }
}
