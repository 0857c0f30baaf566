//! Running what has arrived, one thing at a time, as the game takes events.
//!
//! Events, calls and the ends of sessions share one queue. So the game sees each event in the world
//! as it was just then, and a client's last calls run before it leaves.

use std::time::Duration;

use super::departure::Departure;
use super::sessions::{Session, SessionId};
use super::{Server, ServerEvent};
use crate::calls::{Delivered, Origin, RejectReason, run_local_call, run_received_call};
use crate::cluster::Message;
use crate::ids::{ClientId, ServerId, SessionIndex};
use crate::link::{Channel, Disconnect, DisconnectKind};
use crate::prediction::claims::Reach;
use crate::prediction::server::{Progress, ReceivedInputs};
use crate::relevancy::PairStore;
use crate::relevancy::rules::is_replicating;
use crate::versions::FromClient;
use crate::wire::Decoded;
use crate::wire::messages::LevelReport;
use crate::world::{Sight, World};

/// What a client's report adds to its work for each actor of the level, which has to be judged again.
const JUDGING_WORK: usize = 64;

pub(super) enum Pending {
    Event(ServerEvent),
    /// An event on which a game may give the client actors: `Joined`, `Synced` or `Resumed`.
    SessionEvent {
        session: SessionId,
        client: ClientId,
        event: fn(ClientId) -> ServerEvent,
    },
    Call {
        session: SessionId,
        message: Vec<u8>,
        /// The point of the timeline that its client had drawn.
        view: Duration,
    },
    Reply {
        session: SessionId,
        message: Vec<u8>,
    },
    /// The connection has ended on which the calls below this number were sent.
    RepliesLost {
        session: SessionId,
        below: u64,
    },
    LevelReport {
        session: SessionId,
        report: LevelReport,
    },
    Inputs(PendingInputs),
    /// Values of `from_owner` fields.
    Writes {
        session: SessionId,
        message: Vec<u8>,
    },
    /// The opening of a byte stream, which keeps its place among the client's calls.
    Stream {
        session: SessionId,
        event: ServerEvent,
    },
    /// From another server.
    Cluster(ServerId, Message),
    /// The connection has ended, and now so does the session.
    End {
        session: SessionId,
        reason: Disconnect,
    },
    /// The session has ended, and the game has yet to hear.
    Left {
        departure: Departure,
        reason: Disconnect,
    },
}

impl Pending {
    /// The session whose client sent this, if one did.
    fn sender(&self) -> Option<SessionId> {
        match self {
            Self::Call { session, .. }
            | Self::Stream { session, .. }
            | Self::LevelReport { session, .. }
            | Self::Reply { session, .. }
            | Self::RepliesLost { session, .. }
            | Self::Writes { session, .. } => Some(*session),
            Self::Inputs(inputs) => Some(inputs.session),
            Self::Event(_)
            | Self::Cluster(..)
            | Self::SessionEvent { .. }
            | Self::End { .. }
            | Self::Left { .. } => None,
        }
    }
}

/// An `Inputs` message, and how and when it arrived.
pub(super) struct PendingInputs {
    pub(super) session: SessionId,
    pub(super) message: Vec<u8>,
    pub(super) channel: Channel,
    pub(super) at: Duration,
    pub(super) reach: Reach,
}

impl Server {
    /// Runs the calls that are waiting, up to the next thing that the game should hear of.
    ///
    /// ```
    #[doc = include_str!("../doc_setup.txt")]
    /// let host = server.connect_local(ClientId::new(1));
    /// server.receive(now);
    /// while let Some(event) = server.next_event() {
    ///     if let ServerEvent::Joined(client) = event {
    ///         server.world_mut().spawn_with(Player::default(), Spawn::new().owner(client))?;
    ///     }
    /// }
    /// assert_eq!(server.world().owned_by(ClientId::new(1)).count(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn next_event(&mut self) -> Option<ServerEvent> {
        loop {
            self.apply_on_leave();
            // The game's own calls go first, so each runs before anything that arrived after it.
            let event = match run_local_call(&mut self.world) {
                Some(delivered) => event_of(delivered),
                None => {
                    self.settle_late_event();
                    let Some(pending) = self.pending.pop_front() else {
                        let now = self.clock.game_time_at(self.clock.last_receive(), &self.world);
                        let may_have_stepped = self.inputs.stand_in(&mut self.world, now);
                        // A step can make calls, which have to run too.
                        if may_have_stepped {
                            continue;
                        }
                        self.world.expire_timeouts();
                        return None;
                    };
                    self.apply(pending)
                }
            };
            if let Some(ServerEvent::Rejected(rejection)) = &event {
                self.count_rejection(&rejection.reason);
            }
            if event.is_some() {
                return event;
            }
        }
    }

    fn apply(&mut self, pending: Pending) -> Option<ServerEvent> {
        if let Some(sender) = pending.sender()
            && let Some(session) = self.sessions.by_id(sender)
            && (!session.held.is_empty() || session.intake.has_spent_its_share())
        {
            session.held.push(pending);
            return None;
        }
        match pending {
            Pending::Event(event) | Pending::Stream { event, .. } => Some(event),
            Pending::SessionEvent { session, client, event } => {
                if self.sessions.by_id(session).is_none() {
                    self.note_late_event(client);
                }
                Some(event(client))
            }
            Pending::Writes { session, message } => {
                let delivered = self.run_writes(session, &message)?;
                self.scratch.spare.give_back(message);
                self.conclude(session.index, delivered)
            }
            Pending::Call { session, message, view } => {
                let delivered = self.run_call(session, &message, view)?;
                self.scratch.spare.give_back(message);
                self.conclude(session.index, delivered)
            }
            Pending::Reply { session, message } => {
                let taken = self.take_reply(session, &message)?;
                self.scratch.spare.give_back(message);
                self.conclude(session.index, taken.map(|()| Delivered::Ran))
            }
            Pending::RepliesLost { session, below } => {
                self.world.lose_replies(Some(self.sessions.by_id(session)?.client), below);
                None
            }
            Pending::Cluster(from, message) => self.apply_from_cluster(from, message),
            Pending::LevelReport { session, report } => self.take_report(session, report),
            Pending::Inputs(inputs) => {
                let index = inputs.session.index;
                let delivered = self.run_inputs(inputs)?;
                self.conclude(index, delivered)
            }
            Pending::End { session, reason } => {
                let held = &mut self.sessions.by_id(session)?.held;
                if !held.is_empty() {
                    held.push(Pending::End { session, reason });
                    return None;
                }
                let left = self.remove_session(session.index, reason)?;
                self.apply(left)
            }
            Pending::Left { departure, reason } => {
                let client = departure.client;
                self.begin_departure(departure);
                Some(ServerEvent::Left { client, reason })
            }
        }
    }

    /// `None` if the session has ended since the call arrived.
    fn run_call(
        &mut self,
        id: SessionId,
        message: &[u8],
        view: Duration,
    ) -> Option<Decoded<Delivered>> {
        let session = self.sessions.by_id(id)?;
        session.intake.release(message);
        let protocol = self.world.protocol().clone();
        let sight = Some(Sight { client: Some(session.client), time: view });
        let arguments = &mut self.scratch.arguments;
        let mut work = 0;
        // First, in case the handler panics.
        if protocol.schema().has_replies() {
            self.answering.insert(id.index);
        }
        let mut run = |session: &mut Session, message: &[u8], work: &mut usize| {
            let origin = Origin {
                sight,
                questions: &mut session.replies.questions,
                gets: &|actor| self.sender.holds(actor, id.index),
                is_overtaken: false,
            };
            run_received_call(&mut self.world, &protocol, message, origin, arguments, work)
        };
        let delivered = match protocol.dialects().get(session.downlink.dialect) {
            None => run(session, message, &mut work),
            Some(dialect) => {
                match dialect.call_from_client(protocol.schema(), message, &mut work) {
                    Ok(FromClient::Call(message)) => run(session, &message, &mut work),
                    Ok(FromClient::Removed(header)) => {
                        Ok(session.refuse_removed(dialect, header, &mut work))
                    }
                    Err(fault) => Err(fault),
                }
            }
        };
        if let Err(fault) = session.intake.count_work(work, self.clock.now(), &self.config) {
            self.end_session(id.index, fault.into());
        }
        Some(delivered)
    }

    /// Gives the event of a level that a client has newly placed.
    fn take_report(
        &mut self,
        id: SessionId,
        LevelReport { placing, is_placed, number }: LevelReport,
    ) -> Option<ServerEvent> {
        let session = self.sessions.by_id(id)?;
        let client = session.client;
        // Even a report that is no news is answered, since the last answer may have been lost in a resume.
        if is_placed && self.world.levels().level_of_placing(placing).is_some() {
            session.replies.unsynced.add(placing, number, self.world.levels().era_needed_for_all());
            self.answering.insert(id.index);
        }
        let level = self.world.take_report(client, placing, is_placed)?;
        let work = self.world.levels().len_of(level) * JUDGING_WORK;
        if let Err(fault) = session.intake.count_work(work, self.clock.now(), &self.config) {
            self.end_session(id.index, fault.into());
            return None;
        }
        is_placed.then_some(ServerEvent::LevelPlaced { client, level })
    }

    /// `None` if the session has ended since the writes arrived.
    fn run_writes(&mut self, id: SessionId, message: &[u8]) -> Option<Decoded<Delivered>> {
        let session = self.sessions.by_id(id)?;
        session.intake.release(message);
        let now = self.clock.now();
        // A level actor that is as it was placed is never sent, and every client has it.
        let is_known = |world: &World, actor| {
            self.sender.pair_state(actor, id.index, self.tick).is_some()
                || (world.entry(actor).id.is_level()
                    && !is_replicating(world, &self.shadows, actor))
        };
        Some(self.writes.run(
            &mut self.world,
            message,
            session.client,
            is_known,
            |work| session.intake.count_work(work, now, &self.config),
            |rejection| self.pending.push_back(Pending::Event(ServerEvent::Rejected(rejection))),
        ))
    }

    /// `None` if the session has ended since the inputs arrived, or if they are held or refused.
    fn run_inputs(&mut self, inputs: PendingInputs) -> Option<Decoded<Delivered>> {
        let now = self.clock.now();
        let session = self.sessions.by_id(inputs.session)?;
        if session.held.refuses_inputs {
            session.intake.release(&inputs.message);
            return None;
        }
        let at = self.clock.game_time_at(session.held.effective_arrival(inputs.at), &self.world);
        let progress = self.inputs.run(
            &mut self.world,
            ReceivedInputs {
                message: &inputs.message,
                client: session.client,
                at,
                reach: inputs.reach,
            },
            |work| session.intake.count_work(work, now, &self.config),
            |rejection| self.pending.push_back(Pending::Event(ServerEvent::Rejected(rejection))),
        );
        // The last calls of a client that is leaving would be lost if they waited.
        let is_staying = session.downlink.is_connected() || session.expires.is_some();
        if let Ok(Progress::Early { patience }) = progress
            && inputs.channel == Channel::Ordered
        {
            if !is_staying {
                session.held.refuses_inputs = true;
            } else if now.saturating_sub(inputs.at) < patience {
                session.held.push(Pending::Inputs(inputs));
                return None;
            }
        }
        session.intake.release(&inputs.message);
        self.scratch.spare.give_back(inputs.message);
        Some(progress.map(|progress| match progress {
            Progress::Kicked(rejection) => Delivered::Rejected(rejection),
            Progress::Done | Progress::Early { .. } => Delivered::Ran,
        }))
    }

    /// Ends the session of a client whose message was malformed, or whose validator said so.
    pub(super) fn conclude(
        &mut self,
        index: SessionIndex,
        delivered: Decoded<Delivered>,
    ) -> Option<ServerEvent> {
        let delivered = match delivered {
            Ok(delivered) => delivered,
            Err(fault) => {
                self.end_session(index, fault.into());
                return None;
            }
        };
        if let Delivered::Rejected(rejection) = &delivered {
            if let Some(client) = rejection.client {
                tracing::debug!(%client, %rejection);
            }
            if let RejectReason::Kicked(why) = &rejection.reason {
                self.end_session(index, Disconnect::new(DisconnectKind::Kicked, why));
            }
        }
        event_of(delivered)
    }
}

fn event_of(delivered: Delivered) -> Option<ServerEvent> {
    match delivered {
        Delivered::Ran => None,
        Delivered::Event(call) => Some(ServerEvent::Call(call)),
        Delivered::Rejected(rejection) => Some(ServerEvent::Rejected(rejection)),
    }
}
