//! Connecting, resuming and ending. Replicas exist only while there is a session.

use std::collections::VecDeque;
use std::time::Duration;

use super::Client;
use super::clock::Clock;
use super::inbound::Reading;
use super::outbound::Acks;
use super::stats::Meter;
use crate::ids::Tick;
use crate::link::tapped::Tapped;
use crate::link::{Arrival, Channel, Connection, Disconnect, DisconnectKind};
use crate::replicas::slots::Slots;
use crate::replicas::{ClientEvent, Start};
use crate::schema::manifest::Purpose;
use crate::stream::Streams;
use crate::wire::VERSION;
use crate::wire::acks::Received;
use crate::wire::messages::{CallPacker, Hello, Resume, Welcome};

/// What lasts for one connection.
pub(crate) struct Line {
    pub(crate) link: Box<Tapped<Meter>>,
    pub(crate) accepted: bool,
    pub(crate) synced: bool,
    /// Messages that overtook the `Welcome`, and their bytes.
    pub(crate) early: VecDeque<(Arrival, Vec<u8>)>,
    pub(crate) early_bytes: usize,
    /// The newest sequence number and tick heard of.
    pub(crate) newest: (u64, Tick),
    /// The same for a recent packet. Those before it may be too old for their tick to be read.
    pub(crate) horizon: (u64, Tick),
    pub(crate) acks: Acks,
    pub(crate) clock: Clock,
    pub(crate) streams: Streams,
    pub(crate) calls_in: Received,
    pub(crate) calls_out: CallPacker,
}

impl Line {
    /// `in_process` says that the server's messages take no time to arrive.
    pub(crate) fn new(link: Box<dyn Connection>, in_process: bool) -> Self {
        Self {
            link: Box::new(Tapped { link, tap: Meter::default() }),
            accepted: false,
            synced: false,
            early: VecDeque::new(),
            early_bytes: 0,
            newest: (0, Tick::ZERO),
            horizon: (0, Tick::ZERO),
            acks: Acks::default(),
            clock: Clock::new(in_process),
            streams: Streams::default(),
            calls_in: Received::default(),
            calls_out: CallPacker::default(),
        }
    }
}

/// What can outlast a connection.
pub(crate) struct Session {
    pub(crate) welcome: Welcome,
    pub(crate) slots: Slots,
    /// `Gone` messages applied, and how many of them the server has been told of.
    pub(crate) gone: (u64, u64),
    /// While interrupted, when the server gives up, and the last failure.
    pub(crate) expires: Option<(Duration, Disconnect)>,
}

impl Client {
    /// Goes on over a new connection, in place of any that the client has.
    ///
    /// Within the server's [grace period](crate::ServerConfig::resume_grace) the session resumes,
    /// and only what changed is sent. Otherwise the client logs in again with its token, and its
    /// replicas, those of the level too, are despawned. [`ClientEvent::Connected`] says which.
    pub fn reconnect(&mut self, connection: impl Connection) {
        self.hang_up(Disconnect::new(
            DisconnectKind::Transport,
            "the client moved to another connection",
        ));
        let link = &mut self.line.insert(Line::new(Box::new(connection), false)).link;
        link.set_max_message(self.protocol.limits().server_message());
        let resume = self
            .session
            .as_ref()
            .map(|session| Resume { token: session.welcome.token, gone: session.gone.0 });
        let (manifest, token) =
            (self.protocol.schema().manifest(Purpose::Login), self.config.token.clone());
        Hello { version: VERSION, manifest, token, resume }.write(&mut self.out);
        link.send(Channel::Ordered, self.out.bytes());
        // The game may load a level before its first frame, and the server will not wait.
        link.flush(self.now);
    }

    fn hang_up(&mut self, reason: Disconnect) {
        if let Some(mut line) = self.line.take() {
            line.link.close(reason);
        }
        self.reading = Reading::Nothing;
        self.world.outbox_mut().clear();
        self.world.outbox_mut().set_backlog(None);
    }

    pub(crate) fn welcomed(&mut self, welcome: Welcome, at: Duration) {
        let start = match &mut self.session {
            Some(session) if welcome.resumed => {
                (session.expires, session.gone.1) = (None, session.gone.0);
                Start::Resumed
            }
            _ => {
                self.drop_session();
                self.session =
                    Some(Session { welcome, slots: Slots::default(), gone: (0, 0), expires: None });
                let same =
                    self.epoch.replace(welcome.epoch).is_none_or(|epoch| epoch == welcome.epoch);
                if same { Start::Fresh } else { Start::NewWorld }
            }
        };
        let Some(line) = &mut self.line else { return };
        (line.accepted, line.newest) = (true, (welcome.seq, welcome.tick));
        line.horizon = line.newest;
        let floor = if start == Start::NewWorld { Duration::ZERO } else { self.world.time() };
        self.world.set_time(line.clock.start(welcome.time, at, self.now, floor));
        self.world.outbox_mut().set_backlog(Some(0));
        self.events.push_back(ClientEvent::Connected { client: welcome.client, start });
    }

    /// Deals with a connection that has ended by itself.
    pub(crate) fn lose_link(&mut self, reason: Disconnect) {
        // A game that reconnects at each failure is never without a line for `receive` to see.
        let in_time = |session: &&mut Session| {
            session.expires.as_ref().is_none_or(|expires| self.now < expires.0)
        };
        match self.session.as_mut().filter(in_time) {
            Some(session) if reason.is_interruption() && !session.welcome.grace.is_zero() => {
                let expires = session
                    .expires
                    .take()
                    .map_or(self.now + session.welcome.grace, |expires| expires.0);
                session.expires = Some((expires, reason.clone()));
                self.hang_up(reason.clone());
                self.events.push_back(ClientEvent::Interrupted(reason));
            }
            _ => self.end(reason),
        }
    }

    pub(crate) fn end(&mut self, reason: Disconnect) {
        tracing::info!(%reason, "disconnected");
        self.hang_up(reason.clone());
        self.drop_session();
        self.events.push_back(ClientEvent::Disconnected(reason));
    }

    fn drop_session(&mut self) {
        if self.session.take().is_some() {
            self.replicas.remove_all(&mut self.world, &mut self.events);
        }
    }
}
