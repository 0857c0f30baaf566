//! What a tick sends on the ordered channel, ahead of its state.
//!
//! Each call follows the records that it needs, and keeps its place among the loadings and unloadings of
//! levels. An actor's end follows its last call.

use super::older::OlderMessages;
use super::sessions::Sessions;
use crate::calls::{Attempt, RejectReason, Rejection};
use crate::ids::{ActorId, ClientId, Era, Placing, SessionIndex};
use crate::link::Channel;
use crate::prediction::server::EndedPossession;
use crate::relevancy::PairStore;
use crate::schema::Route;
use crate::send::{Sender, TickContext};
use crate::wire::messages::{Destroyed, Gone, LevelChange, NewEra, ReplyHeader, Unloading};
use crate::world::{LevelNews, LevelTag, QueuedCall, World};

/// Sends what has to go in order, ahead of the tick's state.
pub(super) struct OrderedSender<'a> {
    pub(super) context: &'a TickContext<'a>,
    pub(super) sender: &'a mut Sender,
    pub(super) sessions: &'a mut Sessions,
    /// Scratch.
    pub(super) recipients: &'a mut Vec<SessionIndex>,
}

impl OrderedSender<'_> {
    /// Sends the tick's calls and levels. `rejected` hears of each call that cannot go.
    pub(super) fn send_calls(&mut self, mut rejected: impl FnMut(Rejection, Option<ReplyHeader>)) {
        let world = self.context.world;
        self.announce_to_new_clients();
        let mut news = world.levels().news().iter().peekable();
        for (position, call) in world.outbox().calls().iter().enumerate() {
            while let Some(news) = news.next_if(|news| news.calls_before <= position) {
                self.send_news(news);
            }
            self.send_call(call, &mut |rejection| {
                rejected(Rejection { has_reply: call.reply.is_some(), ..rejection }, call.reply);
            });
        }
        for news in news {
            self.send_news(news);
        }
    }

    fn send_call(&mut self, call: &QueuedCall, rejected: &mut impl FnMut(Rejection)) {
        self.recipients.clear();
        if call.route == Route::Multicast {
            let holders = self.sender.holders(call.actor);
            self.recipients.extend(holders.filter(|index| self.sessions.is_connected(*index)));
        } else {
            match self.owner_of(call) {
                Ok(owner) => self.recipients.push(owner),
                Err(rejection) => return rejected(rejection),
            }
        }

        let world = self.context.world;
        let mut messages = OlderMessages::default();
        // A datagram would lose the race with the actor's end.
        let is_ordered = call.reliable || world.entry(call.actor).is_ending();
        for &index in &*self.recipients {
            let Some(session) = self.sessions.get_mut(index) else { continue };
            let Some(message) = messages.get(world, call, session.downlink.dialect) else {
                // A multicast may be made many times a second, to many such clients.
                let which = (world.entry(call.actor).type_index, call.call);
                if call.route != Route::Multicast || session.lacked_calls.insert(which) {
                    rejected(
                        attempt(world, call, Some(session.client))
                            .rejection(RejectReason::Unsupported),
                    );
                }
                continue;
            };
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
    }

    /// The session that a client call is for.
    fn owner_of(&self, call: &QueuedCall) -> Result<SessionIndex, Rejection> {
        let world = self.context.world;
        let attempt = attempt(world, call, call.owner);
        // A call that was meant for one player never goes to the next owner.
        if world.rules(call.actor).client != call.owner {
            return Err(attempt.rejection(RejectReason::NotOwner));
        }
        if call.owner.is_some_and(|owner| world.lacks_type_of(call.actor, owner)) {
            return Err(attempt.rejection(RejectReason::Unsupported));
        }
        let index = call.owner.and_then(|owner| self.sessions.index_of(owner));
        let is_reachable = |index: &SessionIndex| {
            self.sessions.is_connected(*index) && self.sender.holds(call.actor, *index)
        };
        index.filter(is_reachable).ok_or_else(|| attempt.rejection(RejectReason::Unreachable))
    }

    /// The actor's state goes first, so that the client cannot hear of a possession's end and then,
    /// from a late datagram, of its start.
    pub(super) fn send_possession_end(&mut self, ended: EndedPossession) {
        let Some(index) = self.sessions.index_of(ended.client) else { return };
        let Some(session) = self.sessions.get_mut(index) else { return };
        self.sender.send_in_order(self.context, ended.index, index, &mut session.downlink);
        self.sender.push_gone(Gone::Possession(ended.message), index);
    }

    /// Sends the final state and the end of each actor that was despawned or torn off.
    pub(super) fn send_ends(&mut self) {
        let world = self.context.world;
        for &actor in world.journal().ending() {
            self.sender.end_actor(self.context, actor, self.sessions.as_mut_slice());
        }
        // A client has placed a level actor whether or not it has a pair with it.
        let levels = world.levels();
        if !levels.destroyed().is_empty() {
            for (index, _) in
                self.sessions.iter().filter(|(_, it)| !levels.is_new_client(it.client))
            {
                push_destroyed(self.sender, index, levels.destroyed(), levels.era());
            }
        }
        if !levels.new_clients().is_empty() {
            let removed = world.placed().removed();
            for index in levels.new_clients().iter().filter_map(|it| self.sessions.index_of(*it)) {
                push_destroyed(self.sender, index, &removed, levels.era());
            }
        }
    }

    /// A new session is told how the levels stand, in place of this tick's news.
    fn announce_to_new_clients(&mut self) {
        let levels = self.context.world.levels();
        for client in levels.new_clients() {
            let Some(index) = self.sessions.index_of(*client) else { continue };
            for tag in levels.tags() {
                self.send_change(LevelChange::Loaded(tag.level, tag.placing), index);
            }
        }
    }

    fn send_news(&mut self, LevelNews { tag, unloaded, .. }: &LevelNews) {
        let LevelTag { level, placing } = **tag;
        let actors = unloaded.as_ref().map_or(&[][..], |(_, actors)| actors);
        let mut slots = self.sender.abandon_pairs(actors);
        for index in self.sessions.indexes() {
            let levels = self.context.world.levels();
            if self.sessions.get(index).is_none_or(|session| levels.is_new_client(session.client)) {
                continue;
            }
            let change = match unloaded {
                None => LevelChange::Loaded(level, placing),
                Some((era, _)) => {
                    let slots = slots.remove(&index).unwrap_or_default();
                    LevelChange::Unloaded(Unloading::new(
                        placing,
                        *era,
                        self.context.moment.tick,
                        slots,
                    ))
                }
            };
            self.send_change(change, index);
        }
    }

    fn send_change(&mut self, change: LevelChange, index: SessionIndex) {
        self.sender.push_gone(Gone::Level(Box::new(change)), index);
        if let Some(session) = self.sessions.get_mut(index) {
            self.sender.send_gone_now(self.context, index, &mut session.downlink);
        }
    }
}

fn attempt<'w>(world: &'w World, call: &QueuedCall, client: Option<ClientId>) -> Attempt<'w> {
    let name = &world.type_of(call.actor).calls[usize::from(call.call)].name;
    Attempt { actor: world.any_ref(call.actor), name, client }
}

/// The last of the ends names the era, which the client confirms by acknowledging it.
fn push_destroyed(
    sender: &mut Sender,
    session: SessionIndex,
    ends: &[(ActorId, Option<Placing>)],
    era: Era,
) {
    for (position, &(id, placing)) in ends.iter().enumerate() {
        let new_era = (position + 1 == ends.len()).then_some(NewEra::new(era));
        sender.push_gone(Gone::Destroyed(Destroyed { id, placing, new_era }), session);
    }
}
