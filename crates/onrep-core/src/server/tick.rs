//! One tick of replication.

use std::time::Duration;

use super::dispatch::Pending;
use super::ordered::OrderedSender;
use super::{Server, ServerEvent};
use crate::calls::Rejection;
use crate::error::ReplyError;
use crate::link::Channel;
use crate::relevancy::PairStore;
use crate::send::{Notice, TickContext};
use crate::wire::packet::Moment;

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
        if !self.recordings.is_empty() {
            self.record_tick();
        }
        self.send_time_scale();
        self.send_to_clients();
        self.forget_ended_actors();
        self.world.end_tick();
        self.clock.catch_up(&mut self.world);
        self.act_on_notices();
        self.send_redirects();
        self.send_to_cluster();
        if cfg!(debug_assertions) {
            self.check_invariants();
        }
        self.world.resume_caught_panic();
    }

    /// Makes the last changes to the world that follow from what the game did in this tick.
    fn prepare_world(&mut self) {
        self.apply_on_leave();
        self.world.seal_levels();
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
        ordered.send_calls(|rejection, reply| {
            unsent.extend(reply.map(|reply| (reply, rejection.clone())));
            self.pending.push_back(Pending::Event(ServerEvent::Rejected(rejection)));
        });
        for &index in &self.answering {
            if let Some(session) = ordered.sessions.get_mut(index) {
                session.send_replies(&context, ordered.sender);
            }
        }
        ordered.send_ends();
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
            self.inputs.forget_actor(&self.world, actor);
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
