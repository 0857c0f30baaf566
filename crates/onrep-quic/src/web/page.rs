//! A page's connection, from the dial to the close. It is told what the browser has done, and says
//! what the browser is to do.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use bytes::Bytes;
use onrep_core::link::{Channel, Disconnect, DisconnectKind};
use web_time::Instant;

use super::dial::{Dial, Target};
use super::{Lane, MAX_BATCH, Peer, StreamKind};
use crate::config::Config;
use crate::ending;
use crate::fingerprint::Fingerprint;
use crate::frame::{self, Decoder};
use crate::mailbox::{Mailbox, SessionId, Transport};

/// With no event for this long the page itself was not running, so the server's silence means
/// nothing. It is over the second that browsers stretch a hidden tab's timers to.
const FROZEN_AFTER: Duration = Duration::from_secs(2);

/// Something that has happened to a page's connection.
#[derive(Debug)]
pub enum Event<'a> {
    /// The game has polled, flushed or closed.
    Holder,
    /// [`Page::TICK`] has passed, or more.
    Tick,
    /// The WebTransport session is open, and so are the page's streams.
    SessionReady,
    /// The server has closed the session.
    SessionClosed(Disconnect),
    /// The session could not be opened or was lost, in the browser's words.
    SessionFailed(String),
    /// A datagram of the session.
    Datagram(&'a [u8]),
    /// The next bytes of a stream from the server. Each stream has a number of its own.
    Stream(u64, &'a [u8]),
    /// The end of such a stream.
    StreamEnd(u64),
    /// A message on the WebSocket.
    SocketMessage(&'a [u8]),
    /// The WebSocket could not be opened, or has closed.
    SocketClosed(String),
}

/// Something for the browser to do.
#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// Opens a WebTransport session that pins these, or with none needs a public certificate. It
    /// gets a control stream and a stream for each lane.
    OpenSession(Vec<Fingerprint>),
    /// Writes to the control stream.
    WriteControl(Vec<u8>),
    /// Writes to a lane's stream.
    WriteLane(Lane, Bytes),
    /// Sends a datagram of the session.
    SendDatagram(Bytes),
    /// Closes the session, if there is one. No event comes from it after that.
    CloseSession,
    /// Gives up on a session that has not become ready, and lets the next dial of the same server take
    /// it over. Chromium holds back a new session for longer after each that failed or was closed, so
    /// a page that began afresh each time would soon never get through.
    SetSessionAside,
    /// Opens the WebSocket.
    OpenSocket,
    /// Sends a binary message on it.
    SendSocket(Vec<u8>),
    /// Closes it, if there is one, after what has been sent. No event comes from it after that.
    CloseSocket,
}

/// See the module's documentation.
pub struct Page {
    id: SessionId,
    mailbox: Mailbox,
    config: Config,
    state: State,
    last_event: Instant,
}

enum State {
    Dialling(Dial),
    Open(Box<Open>),
    /// Closing the session would drop what the browser still has to send. So it stays open until the
    /// server closes it, or has been silent for the timeout.
    Closing {
        heard: Instant,
    },
    Over,
}

struct Open {
    peer: Peer,
    transport: Transport,
    /// The kind of each stream from the server whose first byte has come.
    streams: HashMap<u64, StreamKind>,
    control: Decoder,
}

impl Page {
    /// How often it is to be given [`Event::Tick`].
    pub const TICK: Duration = Duration::from_millis(100);

    /// Its first event starts the dial.
    pub fn new(id: SessionId, target: Target, config: Config, now: Instant) -> Self {
        let state = State::Dialling(Dial::new(target, config.timeout, now));
        Self { id, mailbox: Mailbox::default(), config, state, last_event: now }
    }

    /// What its holder shares with it.
    pub fn mailbox(&self) -> Mailbox {
        self.mailbox.clone()
    }

    /// Whether it has closed, and is still delivering its last words.
    pub fn is_closing(&self) -> bool {
        matches!(self.state, State::Closing { .. })
    }

    /// Whether it needs no more events.
    pub fn is_over(&self) -> bool {
        matches!(self.state, State::Over)
    }

    /// Takes an event, and adds what is to be done to `actions`.
    pub fn handle(&mut self, mut event: Event<'_>, now: Instant, actions: &mut Vec<Action>) {
        let gap = now.saturating_duration_since(mem::replace(&mut self.last_event, now));
        match &mut self.state {
            State::Dialling(dial) if gap > self.config.timeout / 2 && !dial.has_restarted => {
                dial.restart(now, actions);
                // It is from a transport that has just been closed.
                event = Event::Tick;
            }
            State::Open(open)
                if gap > (open.peer.timeout() / 2).clamp(3 * Self::TICK, FROZEN_AFTER) =>
            {
                open.peer.excuse_silence(now);
            }
            _ => {}
        }
        let result = match &mut self.state {
            State::Dialling(_) => self.dial(event, now, actions),
            State::Open(open) => open.handle(event, now, actions),
            State::Closing { heard } => {
                if matches!(event, Event::Stream(..)) {
                    *heard = now;
                }
                let has_ended = matches!(event, Event::SessionClosed(_) | Event::SessionFailed(_));
                if has_ended || now >= *heard + self.config.timeout {
                    self.let_go(actions);
                }
                Ok(())
            }
            State::Over => Ok(()),
        };
        if let Err(reason) = result {
            self.close(reason, now, actions);
        }
    }

    fn dial(
        &mut self,
        event: Event<'_>,
        now: Instant,
        actions: &mut Vec<Action>,
    ) -> Result<(), Disconnect> {
        let State::Dialling(dial) = &mut self.state else { return Ok(()) };
        match event {
            Event::SessionReady => dial.on_session_ready(),
            Event::SessionClosed(reason) => return Err(reason),
            Event::SessionFailed(cause) => dial.on_session_failed(cause),
            Event::SocketMessage(batch) => dial.on_socket_batch(batch)?,
            Event::SocketClosed(cause) => dial.on_socket_failed(cause),
            _ => {}
        }
        if let Some(reason) = self.mailbox.lock().abandonment() {
            return Err(reason);
        }
        let Some(transport) = dial.step(now, actions)? else { return Ok(()) };

        if transport == Transport::WebSocket {
            actions.push(Action::SetSessionAside);
        } else {
            actions.push(Action::CloseSocket);
            actions.push(Action::WriteControl(vec![StreamKind::Control as u8]));
            for lane in Lane::ALL {
                let is_ordered = lane == Lane::Ordered;
                let kind = if is_ordered { StreamKind::Ordered } else { StreamKind::Unordered };
                actions.push(Action::WriteLane(lane, vec![kind as u8].into()));
            }
        }
        self.mailbox.lock().establish(self.id, transport);
        let peer = Peer::of_page(self.mailbox(), &self.config, transport, now);
        let control = Decoder::new(Channel::Ordered);
        let mut open = Box::new(Open { peer, transport, streams: HashMap::new(), control });
        // The first heartbeat tells the server which transport was chosen.
        let result = open.handle(Event::Holder, now, actions);
        self.state = State::Open(open);
        result
    }

    fn close(&mut self, reason: Disconnect, now: Instant, actions: &mut Vec<Action>) {
        tracing::debug!(%reason, "connection ended");
        let State::Open(open) = &mut self.state else {
            self.mailbox.lock().finish(reason);
            actions.push(Action::SetSessionAside);
            return self.let_go(actions);
        };
        let is_listening = !open.peer.is_closed_by_peer() && open.peer.silence(now) < 1.0;
        let batch = open.peer.close(reason);
        open.send(batch, actions);
        if is_listening && open.transport == Transport::WebTransport {
            self.state = State::Closing { heard: now };
        } else {
            self.let_go(actions);
        }
    }

    fn let_go(&mut self, actions: &mut Vec<Action>) {
        actions.extend([Action::CloseSession, Action::CloseSocket]);
        self.state = State::Over;
    }
}

impl Open {
    fn handle(
        &mut self,
        event: Event<'_>,
        now: Instant,
        actions: &mut Vec<Action>,
    ) -> Result<(), Disconnect> {
        let is_webtransport = self.transport == Transport::WebTransport;
        match event {
            Event::Holder => self.peer.show_running(now),
            Event::Datagram(bytes) if is_webtransport => self.peer.on_datagram(bytes, now)?,
            Event::Stream(stream, bytes) if is_webtransport => {
                self.on_stream(stream, bytes, now)?
            }
            Event::StreamEnd(stream) if is_webtransport => {
                self.streams.remove(&stream);
                self.peer.on_stream_end(stream)?;
            }
            Event::SessionClosed(reason) if is_webtransport => self.peer.on_closed(reason)?,
            Event::SessionFailed(cause) if is_webtransport => self.on_lost(&cause, now)?,
            Event::SocketMessage(batch) if !is_webtransport => self.peer.on_batch(batch, now)?,
            Event::SocketClosed(cause) if !is_webtransport => self.on_lost(&cause, now)?,
            // The transport that lost the race may still have something to say.
            _ => {}
        }
        self.peer.collect(now)?;
        while let Some(batch) = self.peer.pop_batch(now) {
            self.send(batch, actions);
        }
        if is_webtransport {
            while let Some(bytes) = self.peer.pop_datagram() {
                actions.push(Action::SendDatagram(bytes));
            }
            while let Some((lane, bytes)) = self.peer.pop_data() {
                actions.push(Action::WriteLane(lane, bytes));
            }
        }
        self.peer.publish(now)
    }

    fn on_stream(&mut self, stream: u64, mut bytes: &[u8], now: Instant) -> Result<(), Disconnect> {
        let kind = match self.streams.get(&stream) {
            Some(kind) => *kind,
            None => {
                let Some(first) = bytes.split_off_first() else { return Ok(()) };
                *self.streams.entry(stream).or_insert(StreamKind::from_byte(*first)?)
            }
        };
        match kind {
            StreamKind::Ordered => self.peer.on_stream(stream, Channel::Ordered, bytes, now),
            StreamKind::Unordered => self.peer.on_stream(stream, Channel::Unordered, bytes, now),
            StreamKind::Control => {
                let mut batches = Vec::new();
                self.control.feed(bytes, MAX_BATCH, |batch| batches.push(batch))?;
                batches.iter().try_for_each(|batch| self.peer.on_batch(batch, now))
            }
        }
    }

    /// A browser has one error for every cause, its own timeout included.
    fn on_lost(&mut self, cause: &str, now: Instant) -> Result<(), Disconnect> {
        let reason = if self.peer.silence(now) > 0.5 {
            ending::silence(self.peer.timeout())
        } else {
            Disconnect::new(DisconnectKind::Transport, format!("{}: {cause}", self.transport))
        };
        self.peer.on_closed(reason)
    }

    fn send(&self, batch: Vec<u8>, actions: &mut Vec<Action>) {
        actions.push(match self.transport {
            Transport::WebSocket => Action::SendSocket(batch),
            _ => Action::WriteControl(frame::of_short(&batch)),
        });
    }
}
