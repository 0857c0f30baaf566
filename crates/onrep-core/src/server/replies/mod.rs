//! The server's side of replies: sending each after the state that it follows, and taking in those of
//! clients.
//!
//! A call with a body runs under watch, so the actors that it wrote are known. If they are few, their
//! records go ahead of the reply on the ordered channel, as for a reliable call. Any other reply waits
//! at a [barrier](barrier). Either kind goes after the tick's calls and despawns.
//!
//! An actor that has taken an earlier one's id is kept from a client until that has confirmed the earlier
//! one's end. A reply that may follow such an actor first waits for the same.

mod barrier;
mod synced;

use std::collections::VecDeque;

use self::barrier::{Barrier, MAX_PUSHED};
use self::synced::Unsynced;
use super::Server;
use super::dispatch::Pending;
use super::sessions::{Session, SessionId};
use crate::calls::{ReceivedReply, write_answer};
use crate::ids::{ActorId, Era, SessionIndex, Tick};
use crate::relevancy::PairStore;
use crate::send::{InFlight, Sender, TickContext};
use crate::wire::Decoded;
use crate::world::Questions;

/// Setting a barrier looks at each of a client's actors. On average it may look at this many in a tick.
const SCANNED_PER_TICK: usize = 4096;

/// The most barriers of one client. Later replies share the next.
const MAX_BARRIERS: usize = 8;

/// A `Reply` message that waits to be sent.
struct Outgoing {
    message: Vec<u8>,
    /// The actors that its call wrote, and those that its value refers to.
    actors: Vec<ActorId>,
    /// It needs no more than those.
    is_whole: bool,
    /// What its client has to confirm before it is sent all that this follows.
    era: Era,
}

/// What the server owes one client.
#[derive(Default)]
pub(super) struct Replies {
    pub(super) questions: Questions,
    /// Those that are new, or whose era the client has yet to confirm.
    unconfirmed: Vec<Outgoing>,
    /// Those that need no more than their own actors.
    ready: Vec<Outgoing>,
    /// Those that have yet to be given a barrier.
    unbarred: Vec<Outgoing>,
    /// Oldest first.
    barred: VecDeque<(Barrier, Vec<Outgoing>)>,
    pub(super) unsynced: Unsynced,
    /// The server is shutting down, so no reply can wait for a later tick.
    pub(super) is_last_tick: bool,
    next_scan: Tick,
}

impl Replies {
    /// Whether nothing waits but for the game.
    pub(super) fn is_settled(&self) -> bool {
        !self.questions.has_answers()
            && self.unconfirmed.is_empty()
            && self.unbarred.is_empty()
            && self.barred.is_empty()
            && self.unsynced.is_empty()
    }
}

impl Session {
    /// Sends the replies whose state has gone or can go now.
    pub(super) fn send_replies(&mut self, context: &TickContext<'_>, sender: &mut Sender) {
        let Self { id: SessionId { index, .. }, client, replies, downlink, .. } = self;
        let tick = context.moment.tick;
        let levels = context.world.levels();
        for reply in replies.unconfirmed.extract_if(.., |it| levels.is_confirmed(*client, it.era)) {
            let list = if reply.is_whole { &mut replies.ready } else { &mut replies.unbarred };
            list.push(reply);
        }
        let has_turn = tick >= replies.next_scan && replies.barred.len() < MAX_BARRIERS;
        if !replies.unbarred.is_empty() && (has_turn || replies.is_last_tick) {
            let (barrier, scanned) =
                Barrier::of(sender.held_by(*index), &InFlight::default(), context, sender, *index);
            replies.next_scan = tick + (scanned / SCANNED_PER_TICK) as u64;
            replies.barred.push_back((barrier, std::mem::take(&mut replies.unbarred)));
        }
        let max_pushed = if replies.is_last_tick { usize::MAX } else { MAX_PUSHED };
        while let Some((_, mut passed)) = replies.barred.pop_front_if(|(barrier, _)| {
            barrier.try_to_pass(max_pushed, context, sender, *index, downlink)
        }) {
            replies.ready.append(&mut passed);
        }
        replies.unsynced.answer(context, sender, (*index, *client), downlink);
        for Outgoing { message, actors, .. } in replies.ready.drain(..) {
            for actor in actors.into_iter().filter_map(|id| context.world.index_of(id)) {
                sender.send_in_order(context, actor, *index, downlink);
            }
            downlink.after_ends.push(message);
            replies.questions.note_sent();
        }
    }
}

impl Server {
    /// Takes the answers that the game has given. Call it before the diff, which has to include what a
    /// frequency holds back of their actors.
    pub(super) fn gather_answers(&mut self) {
        self.answering.retain(|&index| {
            let Some(Session { replies, client, .. }) = self.sessions.get_mut(index) else {
                return false;
            };
            for answer in replies.questions.take_answers() {
                let is_whole = answer
                    .cause
                    .as_ref()
                    .is_none_or(|it| it.is_whole && it.actors.len() <= MAX_PUSHED);
                let mut actors =
                    answer.cause.iter().flat_map(|it| &it.actors).copied().collect::<Vec<_>>();
                actors.sort_unstable();
                let written = actors.len();
                let out = &mut self.scratch.out;
                let schema = self.world.schema();
                let message = write_answer(schema, &answer, out, &mut |id| actors.push(id));
                let message = match self.world.dialect_of(*client) {
                    None => message.to_vec(),
                    Some(dialect) => dialect
                        .reply_to_client(schema, message)
                        .expect("the client has the call that it made"),
                };
                for &id in &actors {
                    if let Some(actor) = self.world.index_of(id)
                        && self.shadows.may_hold_back(&self.world, actor)
                    {
                        self.world.force(actor);
                    }
                }
                if written > MAX_PUSHED {
                    // The barrier sees to those, within the client's budget.
                    actors.drain(..written);
                }
                let levels = self.world.levels();
                let era = if is_whole {
                    let indexes = actors.iter().filter_map(|id| self.world.index_of(*id));
                    indexes.map(|actor| levels.era_needed_for(actor)).max().unwrap_or_default()
                } else {
                    levels.era_needed_for_all()
                };
                replies.unconfirmed.push(Outgoing { message, actors, is_whole, era });
            }
            replies.questions.owed() > 0 || !replies.is_settled()
        });
    }

    /// Gives up the replies, either way, of a session whose connection has ended.
    pub(super) fn abandon_replies(&mut self, index: SessionIndex) {
        let Some(session) = self.sessions.get_mut(index) else { return };
        session.replies = Replies::default();
        // Those that it has already sent are ahead of this in the queue.
        let below = self.world.first_unsent_question();
        self.pending.push_back(Pending::RepliesLost { session: session.id, below });
    }

    /// `None` if the session has ended since the reply arrived.
    pub(super) fn take_reply(&mut self, id: SessionId, message: &[u8]) -> Option<Decoded<()>> {
        let session = self.sessions.by_id(id)?;
        session.intake.release(message);
        let mut work = 0;
        let dialect = self.world.dialect_of(session.client);
        let converted =
            dialect.map(|it| it.reply_from_client(self.world.schema(), message, &mut work));
        Some(converted.transpose().and_then(|converted| {
            let message = converted.as_deref().unwrap_or(message);
            let reply = ReceivedReply::read(&self.world, message, &mut self.scratch.arguments)?;
            session.intake.count_work(work + reply.work, self.clock.now(), &self.config)?;
            reply.resolve(&mut self.world, Some(session.client))
        }))
    }
}
