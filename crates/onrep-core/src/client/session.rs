//! Connecting, resuming and ending. Replicas exist only while there is a session.
//!
//! | connection | session | the client is |
//! | --- | --- | --- |
//! | waits for `Welcome` | none | logging in |
//! | accepted | held | connected |
//! | none | held | interrupted, until the server's grace period is over |
//! | waits for `Welcome` | held | asking to resume |
//! | none | none | disconnected |

use std::collections::VecDeque;
use std::time::Duration;

use super::Client;
use super::connection::{ConnectionState, PacketNumbers, PacketWindow, Peer};
use super::inbound::Reading;
use crate::ids::ActorId;
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};
use crate::replicas::slots::Slots;
use crate::replicas::{ClientEvent, Start};
use crate::schema::manifest::Purpose;
use crate::wire::VERSION;
use crate::wire::messages::{GoneAck, Hello, Resume, Welcome};
use crate::world::Questions;

/// Bounds what a server that repeats an end can have a client remember.
const MAX_UNFINISHED: usize = 1 << 16;

/// What can outlast a connection.
pub(super) struct Session {
    /// The one that opened it.
    pub(super) welcome: Welcome,
    pub(super) slots: Slots,
    /// How many `Gone` messages have been applied, and how many of those the server was told of.
    pub(super) gone_applied: u64,
    gone_acknowledged: u64,
    /// The level actors whose replicas wait to end, each with the count from before its `Gone`.
    unfinished: VecDeque<(ActorId, u64)>,
    interruption: Option<Interruption>,
}

/// The time from a link's failure until a resume.
struct Interruption {
    /// When the server gives the session up.
    expires: Duration,
    /// Why the last connection failed.
    reason: Disconnect,
}

impl Session {
    fn new(welcome: Welcome) -> Self {
        Self {
            welcome,
            slots: Slots::default(),
            gone_applied: 0,
            gone_acknowledged: 0,
            unfinished: VecDeque::new(),
            interruption: None,
        }
    }

    /// Leaves the last `Gone` unacknowledged until this actor's replica has gone. The acknowledgement lets
    /// the server send a respawn, which would cut off the last calls of the replica.
    pub(super) fn hold_gone_ack(&mut self, id: ActorId) {
        if self.unfinished.len() < MAX_UNFINISHED {
            self.unfinished.push_back((id, self.gone_applied - 1));
        }
    }

    /// An acknowledgement, if a `Gone` has taken effect since the last.
    pub(super) fn take_gone_ack(
        &mut self,
        is_waiting: impl Fn(ActorId) -> bool,
    ) -> Option<GoneAck> {
        while self.unfinished.pop_front_if(|(id, _)| !is_waiting(*id)).is_some() {}
        let total = self.unfinished.front().map_or(self.gone_applied, |(_, before)| *before);
        if self.gone_acknowledged == total {
            return None;
        }
        self.gone_acknowledged = total;
        Some(GoneAck { total })
    }

    /// Why the session was interrupted, if by `now` the server has given it up.
    fn expired(&self, now: Duration) -> Option<&Disconnect> {
        let interruption = self.interruption.as_ref()?;
        (now >= interruption.expires).then_some(&interruption.reason)
    }

    /// Whether the server still keeps the session after a connection has ended for `reason`.
    fn survives(&self, reason: &Disconnect, now: Duration) -> bool {
        reason.is_interruption() && !self.welcome.grace.is_zero() && self.expired(now).is_none()
    }

    fn interrupt(&mut self, reason: Disconnect, now: Duration) {
        // An attempt to resume that fails does not start the grace period again.
        let expires = match &self.interruption {
            Some(earlier) => earlier.expires,
            None => now + self.welcome.grace,
        };
        self.interruption = Some(Interruption { expires, reason });
    }

    fn resume(&mut self) {
        self.interruption = None;
        // The `Hello` carried the count.
        self.unfinished.clear();
        self.gone_acknowledged = self.gone_applied;
    }
}

impl Client {
    /// Goes on over a new connection, in place of any that the client has.
    ///
    /// Within the server's [grace period](crate::ServerConfig::resume_grace) the session resumes,
    /// and only what changed is sent. Otherwise the client logs in again with its token, and its
    /// replicas, those of the level too, are despawned. [`ClientEvent::Connected`] says which.
    ///
    /// ```
    /// # use onrep::{link::Conditions, prelude::*, testing::Harness};
    /// # #[derive(Actor, Default)]
    /// # struct Door { #[rep] open: bool }
    /// # let protocol = Protocol::builder("game").actor::<Door>().build()?;
    /// # let config = ServerConfig::default().resume_grace(std::time::Duration::from_secs(60));
    /// # let mut net = Harness::with_config(&protocol, config);
    /// # let player = net.add_client(Conditions::default());
    /// # let door = net.world().spawn(Door::default())?;
    /// # net.run_until_synced();
    /// # let (server_end, new_connection) = onrep::link::memory();
    /// # net.server().add_connection(server_end);
    /// # net.take_events(player);
    /// // As after `ClientEvent::Interrupted`, or when a phone moves from Wi-Fi to mobile data.
    /// net.client(player).reconnect(new_connection);
    /// net.run_until_synced();
    ///
    /// let events = net.take_events(player);
    /// assert!(matches!(events[0], ClientEvent::Connected { start: onrep::Start::Resumed, .. }));
    /// assert!(net.world_of(player).contains(door));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reconnect(&mut self, connection: impl Connection) {
        self.route.start_at(&connection);
        self.connect(Box::new(connection));
    }

    pub(super) fn connect(&mut self, link: Box<dyn Connection>) {
        let moved = "the client moved to another connection";
        self.close_connection(Disconnect::new(DisconnectKind::Transport, moved));

        let mut connection = ConnectionState::new(link, Peer::Remote);
        let link = &mut connection.link;
        link.set_max_message(self.protocol.limits().server_message());
        link.send(Channel::Ordered, self.hello().write(&mut self.out));
        // The game may load a level before its first frame, and the server will not wait.
        link.flush(self.now);
        self.connection = Some(connection);
    }

    fn hello(&self) -> Hello {
        let resume =
            |session: &Session| Resume { token: session.welcome.token, gone: session.gone_applied };
        Hello {
            version: VERSION,
            release: self.protocol.schema().version,
            manifest: self.protocol.schema().manifest(Purpose::Login),
            token: self.route.token().unwrap_or(&self.config.token).to_owned(),
            resume: self.session.as_ref().map(resume),
        }
    }

    /// Takes the server's `Welcome`, which arrived `at`.
    pub(super) fn accept_welcome(&mut self, welcome: Welcome, at: Duration) {
        self.route.note_welcome();
        let start = match &mut self.session {
            Some(session) if welcome.resumed => {
                session.resume();
                self.world.report_levels_again();
                Start::Resumed
            }
            _ => self.start_session(welcome),
        };
        let Some(connection) = &mut self.connection else { return };
        connection.is_accepted = true;
        connection.packets =
            PacketWindow::starting_at(PacketNumbers { seq: welcome.seq, tick: welcome.tick });

        // Only in another world may the steady time go back.
        if start == Start::NewWorld {
            self.world.set_time(Duration::ZERO);
        }
        let floor = self.world.steady_time();
        self.world.rejoin(welcome.scale, connection.clock.start(welcome.time, at, self.now, floor));
        if start == Start::Resumed {
            self.record_time();
        } else {
            self.record_new_session();
        }
        self.world.outbox_mut().set_backlog(Some(0));
        self.events.push_back(ClientEvent::Connected { client: welcome.client, start });
    }

    fn start_session(&mut self, welcome: Welcome) -> Start {
        self.drop_session();
        self.session = Some(Session::new(welcome));
        match self.last_epoch.replace(welcome.epoch) {
            Some(last_epoch) if last_epoch != welcome.epoch => Start::NewWorld,
            _ => Start::Fresh,
        }
    }

    /// Deals with a connection that has ended by itself.
    pub(super) fn lose_connection(&mut self, reason: Disconnect) {
        // Expiry is checked here too. A game that reconnects at each failure always has a
        // connection, so `end_if_expired` never runs for it.
        match &mut self.session {
            Some(session) if session.survives(&reason, self.now) => {
                session.interrupt(reason.clone(), self.now);
                self.close_connection(reason.clone());
                self.events.push_back(ClientEvent::Interrupted(reason));
            }
            _ => self.end(reason),
        }
    }

    /// Ends a session that the game has not tried to resume in time.
    pub(super) fn end_if_expired(&mut self) {
        if let Some(session) = &self.session
            && let Some(reason) = session.expired(self.now)
        {
            self.end(reason.clone());
        }
    }

    /// Ends the connection and the session.
    pub(super) fn end(&mut self, reason: Disconnect) {
        tracing::info!(%reason, "disconnected");
        self.close_connection(reason.clone());
        self.drop_session();
        self.events.push_back(ClientEvent::Disconnected(reason));
    }

    /// Closes any connection, and drops what was half read from it or queued for it.
    pub(super) fn close_connection(&mut self, reason: Disconnect) {
        self.world.abandon_calls(&reason);
        if let Some(mut connection) = self.connection.take() {
            connection.link.close(reason);
        }
        self.reading = Reading::Nothing;
        self.replicas.set_synced(false);
        self.questions = Questions::default();
        self.replicas.prediction.restart_sending();
        self.world.outbox_mut().set_backlog(None);
    }

    pub(super) fn drop_session(&mut self) {
        if self.session.take().is_some() || std::mem::take(&mut self.is_playing) {
            self.replicas.remove_all(&mut self.world, &mut self.events);
        }
    }
}
