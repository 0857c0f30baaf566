//! A page in a simulated browser. The page's logic and the server's are the real ones. What stands
//! in for the browser is a QUIC connection that speaks WebTransport, and a WebSocket on a model of TCP.

mod session;
mod socket;
mod tcp;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;

use self::session::Session;
use self::socket::Socket;
pub(super) use self::socket::SocketServer;
use super::link::Path;
use super::machine::{Clock, SimulatedDriver};
use crate::api::Connection;
use crate::config::Config;
use crate::mailbox::SessionId;
use crate::protocol::{self, Packet};
use crate::web::{Action, Event, Page, Pins, Target};

/// What a page runs in.
#[derive(Clone, Debug)]
pub struct Browser {
    /// The site that the page came from.
    pub origin: String,
    /// Its network swallows UDP.
    pub blocks_udp: bool,
}

impl Default for Browser {
    fn default() -> Self {
        Self { origin: "https://game.test".into(), blocks_udp: false }
    }
}

/// Where bytes of a test's own can be put, as a faulty or hostile page would.
#[derive(Clone, Copy, Debug)]
pub enum Injection {
    /// A stream of the session: the request, HTTP/3's control stream, the page's control stream and
    /// its three lanes, then new ones. Before the session is ready, they go ahead of its header.
    Stream(u8),
    /// A QUIC datagram.
    Datagram,
    /// The WebSocket's TCP stream.
    Tcp,
    /// A message on the WebSocket.
    Message,
}

/// An event that owns its bytes, so that it can wait for a frozen page.
enum Queued {
    Bare(Event<'static>),
    Datagram(Vec<u8>),
    Stream(u64, Vec<u8>),
    SocketMessage(Vec<u8>),
}

impl Queued {
    fn is_of_session(&self) -> bool {
        !matches!(
            self,
            Self::SocketMessage(_)
                | Self::Bare(Event::Holder | Event::Tick | Event::SocketClosed(_))
        )
    }
}

/// One page, and its connection.
pub struct Tab {
    /// No event reaches the page, though the browser goes on receiving.
    pub is_frozen: bool,
    page: Page,
    browser: Browser,
    server: SocketAddr,
    driver: Arc<SimulatedDriver>,
    clock: Clock,
    rng: Rng,
    events: VecDeque<Queued>,
    next_tick: Instant,
    session: Option<Session>,
    socket: Option<Socket>,
}

/// What lies around a tab while it runs.
pub(super) struct Surroundings<'a> {
    pub addr: SocketAddr,
    pub udp: &'a mut dyn protocol::Socket,
    pub path: &'a mut Path,
    pub servers: &'a [SocketServer],
}

impl Tab {
    pub(super) fn open(
        server: SocketAddr,
        pins: Pins,
        browser: Browser,
        config: Config,
        clock: Clock,
        rng: Rng,
    ) -> (Self, Connection) {
        let linger = config.linger;
        let target = Target { addr: server.to_string(), pins, no_socket: None };
        let page = Page::new(SessionId(1), target, config, clock.now());
        let driver = SimulatedDriver::new(clock.clone());
        let connection = Connection::new(page.mailbox(), driver.clone(), linger);
        let tab = Self {
            is_frozen: false,
            page,
            browser,
            server,
            driver,
            next_tick: clock.now(),
            clock,
            rng,
            events: VecDeque::new(),
            session: None,
            socket: None,
        };
        (tab, connection)
    }

    /// Sends bytes that the page did not, if it has that transport open or opening.
    pub fn inject(&mut self, place: Injection, bytes: &[u8]) {
        match (place, &mut self.session, &mut self.socket) {
            (Injection::Stream(stream), Some(session), _) => session.write(stream.into(), bytes),
            (Injection::Datagram, Some(session), _) => session.send_raw_datagram(bytes.to_vec()),
            (Injection::Tcp, _, Some(socket)) => socket.send_raw(bytes),
            (Injection::Message, _, Some(socket)) => socket.send(bytes.to_vec()),
            _ => {}
        }
    }

    /// Closes the tab, so that the browser ends its connections with no word from the page.
    pub fn close(&mut self) {
        self.is_frozen = true;
        self.close_session();
        self.close_socket();
    }

    /// Bytes that the server has written to the WebSocket and the browser has not received.
    pub fn socket_backlog(&self) -> usize {
        self.socket.as_ref().map_or(0, Socket::backlog)
    }

    pub(super) fn on_packet(&mut self, packet: Packet<'_>) {
        if let Some(session) = &mut self.session {
            session.on_packet(packet, self.clock.now());
        }
    }

    /// Does all that is due.
    pub(super) fn run(&mut self, around: &mut Surroundings<'_>) {
        let now = self.clock.now();
        if self.driver.take_requests() {
            self.events.push_back(Queued::Bare(Event::Holder));
        }
        if now >= self.next_tick && !self.is_frozen {
            self.next_tick = now + Page::TICK;
            self.events.push_back(Queued::Bare(Event::Tick));
        }
        loop {
            if let Some(session) = &mut self.session {
                let udp = (!self.browser.blocks_udp).then_some(&mut *around.udp);
                session.run(udp, now, &mut self.events);
            }
            if let Some(socket) = &mut self.socket {
                socket.run(around.path, &self.clock, &mut self.events);
            }
            if self.is_frozen || self.events.is_empty() {
                return;
            }
            while let Some(event) = self.events.pop_front() {
                self.handle(event, around);
            }
        }
    }

    fn handle(&mut self, event: Queued, around: &Surroundings<'_>) {
        let now = self.clock.now();
        let mut actions = Vec::new();
        let mut handle = |event: Event<'_>| self.page.handle(event, now, &mut actions);
        match event {
            Queued::Bare(event) => handle(event),
            Queued::Datagram(bytes) => handle(Event::Datagram(&bytes)),
            Queued::Stream(stream, bytes) => handle(Event::Stream(stream, &bytes)),
            Queued::SocketMessage(bytes) => handle(Event::SocketMessage(&bytes)),
        }
        let origin = self.browser.origin.clone();
        for action in actions {
            match (action, &mut self.session, &mut self.socket) {
                (Action::OpenSession(pins), ..) => {
                    self.session =
                        Some(Session::open(self.server, pins, &origin, &mut self.rng, now));
                }
                (Action::OpenSocket, ..) => {
                    match around.servers.iter().rfind(|server| server.addr == self.server) {
                        Some(server) => self.socket = Some(server.connect(around.addr, &origin)),
                        None => self
                            .events
                            .push_back(Queued::Bare(Event::SocketClosed("refused".into()))),
                    }
                }
                (Action::CloseSession | Action::SetSessionAside, ..) => self.close_session(),
                (Action::CloseSocket, ..) => self.close_socket(),
                (Action::WriteControl(bytes), Some(session), _) => {
                    session.write(session::CONTROL, &bytes)
                }
                (Action::WriteLane(lane, bytes), Some(session), _) => {
                    session.write(session::CONTROL + 1 + lane as usize, &bytes);
                }
                (Action::SendDatagram(bytes), Some(session), _) => session.send_datagram(&bytes),
                (Action::SendSocket(bytes), _, Some(socket)) => socket.send(bytes),
                (action, ..) => panic!("{action:?} on a transport that is not open"),
            }
        }
    }

    fn close_session(&mut self) {
        if let Some(session) = &mut self.session {
            session.close(self.clock.now());
        }
        self.events.retain(|event| !event.is_of_session());
    }

    fn close_socket(&mut self) {
        if let Some(socket) = &mut self.socket {
            socket.close();
        }
        self.events.retain(|event| {
            !matches!(event, Queued::SocketMessage(_) | Queued::Bare(Event::SocketClosed(_)))
        });
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        let tick = (!self.is_frozen && !self.page.is_over()).then_some(self.next_tick);
        let session = self.session.as_ref().and_then(Session::next_timer);
        let socket = self.socket.as_ref().and_then(|socket| socket.next_timer(&self.clock));
        [tick, session, socket].into_iter().flatten().min()
    }
}
