//! The endpoints, sessions and dials of one network thread. Only sessions with something to do
//! are visited.

use std::collections::{BTreeSet, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;
use std::{io, mem};

use quinn_proto::{ClientConfig, ConnectionHandle, DatagramEvent, EndpointEvent, Incoming};

use super::admission::{Admission, Source, Verdict};
use super::congestion::Congestion;
use super::dial::{Dial, Step};
use super::session::{Role, Session};
use super::{Command, EndpointId, Host, Packet, Socket, transport_config};
use crate::mailbox::SessionId;

/// Sessions driven in one turn. The sockets are read between turns, which keeps arrival times true.
const SESSIONS_PER_TURN: usize = 64;

/// A socket and its QUIC endpoint: the listener, or one attempt of one client.
struct Endpoint<S> {
    socket: S,
    quic: quinn_proto::Endpoint,
    sessions: HashMap<ConnectionHandle, SessionId>,
    /// Only the listener has one.
    admission: Option<Admission>,
}

struct Entry {
    session: Session,
    endpoint: EndpointId,
    /// Its time in [`Engine::timers`].
    timer: Option<Instant>,
    /// Whom the listener counts it against, while it handshakes or closes.
    charged: Option<Source>,
}

impl Entry {
    fn new(session: Session, endpoint: EndpointId, charged: Option<Source>) -> Box<Self> {
        Box::new(Self { session, endpoint, timer: None, charged })
    }
}

pub struct Engine<H: Host> {
    host: H,
    endpoints: HashMap<EndpointId, Endpoint<H::Socket>>,
    sessions: HashMap<SessionId, Box<Entry>>,
    last_id: usize,
    dials: Vec<Dial>,
    dials_due: Option<Instant>,
    timers: BTreeSet<(Instant, SessionId)>,
    /// Sessions that wait for a turn.
    due: Vec<SessionId>,
    /// Sessions that have had packets since [`Engine::answer_packets`].
    heard: Vec<SessionId>,
    /// Where each outgoing packet is built.
    buffer: Vec<u8>,
    stop: Option<Instant>,
}

impl<H: Host> Engine<H> {
    pub fn new(host: H) -> Self {
        Self {
            host,
            endpoints: HashMap::new(),
            sessions: HashMap::new(),
            last_id: EndpointId::LISTENER.0,
            dials: Vec::new(),
            dials_due: None,
            timers: BTreeSet::new(),
            due: Vec::new(),
            heard: Vec::new(),
            buffer: Vec::new(),
            stop: None,
        }
    }

    /// Takes clients on `socket`, whose packets come under [`EndpointId::LISTENER`].
    pub fn listen(&mut self, socket: H::Socket, admission: Admission) {
        let endpoint = self.new_endpoint(socket, Some(admission));
        self.endpoints.insert(EndpointId::LISTENER, endpoint);
    }

    fn new_endpoint(
        &mut self,
        socket: H::Socket,
        admission: Option<Admission>,
    ) -> Endpoint<H::Socket> {
        let config = admission.as_ref().map(Admission::endpoint_config).unwrap_or_default();
        let server = admission.as_ref().map(Admission::server_config);
        let discover_mtu = !socket.may_fragment();
        let quic =
            quinn_proto::Endpoint::new(config.into(), server, discover_mtu, self.host.seed());
        Endpoint { socket, quic, sessions: HashMap::new(), admission }
    }

    /// `None` once the endpoint's session is over.
    pub fn socket(&self, endpoint: EndpointId) -> Option<&H::Socket> {
        self.endpoints.get(&endpoint).map(|endpoint| &endpoint.socket)
    }

    pub fn session_count(&self) -> usize {
        self.sessions.len()
    }

    /// Whether sessions are left over from the last turn.
    pub fn is_busy(&self) -> bool {
        !self.due.is_empty()
    }

    /// Lines up the sessions that were woken and those whose time has come, and obeys `commands`.
    pub fn schedule(&mut self, woken: &mut Vec<SessionId>, commands: &mut Vec<Command>) {
        let now = self.host.now();
        for command in commands.drain(..) {
            match command {
                Command::Dial(dial) => self.dials.push(*dial),
                Command::CheckDials => {}
                Command::Stop(at) => self.stop = Some(at),
            }
            self.dials_due = Some(now);
        }
        self.due.append(woken);
        let expired = self.timers.range(..=(now, SessionId(usize::MAX)));
        self.due.extend(expired.map(|(_, session)| *session));
    }

    /// Drives the dials, and a bounded number of the sessions that are lined up.
    pub fn turn(&mut self) {
        let now = self.host.now();
        if self.dials_due.is_some_and(|at| at <= now) {
            self.step_dials(now);
        }
        let mut due = mem::take(&mut self.due);
        for session in due.drain(..due.len().min(SESSIONS_PER_TURN)) {
            self.drive(session);
        }
        self.due = due;
    }

    /// When there is next something to [`schedule`](Self::schedule), unless someone asks sooner.
    pub fn next_timer(&self) -> Option<Instant> {
        let sessions = self.timers.first().map(|(at, _)| *at);
        [sessions, self.dials_due, self.stop].into_iter().flatten().min()
    }

    /// Whether it was told to stop, and has nothing left to do or no time left to do it in.
    pub fn should_stop(&self) -> bool {
        // Firefox opens a second connection that it never uses, and waiting for that is in vain.
        let is_idle = || {
            self.dials.is_empty()
                && self.sessions.values().all(|entry| entry.session.is_awaiting_page())
        };
        self.stop.is_some_and(|at| is_idle() || at <= self.host.now())
    }

    /// Closes every session at once.
    pub fn abort(&mut self) {
        let now = self.host.now();
        for entry in self.sessions.values_mut() {
            if let Some(endpoint) = self.endpoints.get_mut(&entry.endpoint) {
                entry.session.abort(now, &mut endpoint.socket);
            }
        }
    }

    /// Hands a packet to its session. Call [`answer_packets`](Self::answer_packets) after a batch.
    pub fn on_packet(&mut self, endpoint_id: EndpointId, packet: Packet<'_>, now: Instant) {
        let Some(endpoint) = self.endpoints.get_mut(&endpoint_id) else { return };
        let Packet { from, to, ecn, bytes } = packet;
        self.buffer.clear();
        match endpoint.quic.handle(now, from, to, ecn, bytes.into(), &mut self.buffer) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                if let Some(id) = endpoint.sessions.get(&handle)
                    && let Some(entry) = self.sessions.get_mut(id)
                {
                    entry.session.on_packet(event, now);
                    self.heard.push(*id);
                }
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.admit(endpoint_id, incoming, now),
            Some(DatagramEvent::Response(transmit)) => {
                _ = endpoint.socket.send(transmit, &self.buffer)
            }
            None => {}
        }
    }

    /// Drives each session that has had packets, once however many it had.
    pub fn answer_packets(&mut self) {
        let mut heard = mem::take(&mut self.heard);
        heard.sort_unstable();
        heard.dedup();
        for session in heard.drain(..) {
            self.drive(session);
        }
        self.heard = heard;
    }

    fn drive(&mut self, id: SessionId) {
        let Some(entry) = self.sessions.get_mut(&id) else { return };
        let Some(endpoint) = self.endpoints.get_mut(&entry.endpoint) else { return };
        let now = self.host.now();
        let session = &mut entry.session;
        let was_handshaking = session.is_handshaking();
        let was_open = session.is_open();
        let next = session.drive(now, &mut endpoint.quic, &mut endpoint.socket, &mut self.buffer);
        if let Some(admission) = &mut endpoint.admission {
            if session.is_open()
                && let Some(source) = entry.charged.take()
            {
                admission.transients.release(source);
            } else if was_open && !session.is_open() {
                admission
                    .transients
                    .charge(*entry.charged.insert(Source::of_proved(session.peer())));
            }
        } else if was_handshaking && !session.is_handshaking() {
            if let Some(failure) = session.failure() {
                for dial in &mut self.dials {
                    dial.on_failed(id, failure, now);
                }
            }
            self.dials_due = Some(now);
        }
        let Some(next) = next else { return self.remove(id) };
        // A timer that is early costs one idle visit, which is less than moving it every time.
        if entry.timer.is_some_and(|set| now < set && set <= next) {
            return;
        }
        if let Some(old) = entry.timer.replace(next) {
            self.timers.remove(&(old, id));
        }
        self.timers.insert((next, id));
    }

    fn remove(&mut self, id: SessionId) {
        let Some(entry) = self.sessions.remove(&id) else { return };
        if let Some(timer) = entry.timer {
            self.timers.remove(&(timer, id));
        }
        let Some(endpoint) = self.endpoints.get_mut(&entry.endpoint) else { return };
        endpoint.quic.handle_event(entry.session.handle(), EndpointEvent::drained());
        endpoint.sessions.remove(&entry.session.handle());
        match (&mut endpoint.admission, entry.charged) {
            (Some(admission), Some(source)) => admission.transients.release(source),
            (Some(_), None) => {}
            (None, _) => _ = self.endpoints.remove(&entry.endpoint),
        }
    }

    fn admit(&mut self, endpoint_id: EndpointId, incoming: Incoming, now: Instant) {
        let id = SessionId(self.new_id());
        let Some(endpoint) = self.endpoints.get_mut(&endpoint_id) else { return };
        let Endpoint { socket, quic, sessions, admission } = endpoint;
        let Some(admission) = admission else { return quic.ignore(incoming) };
        let buffer = &mut self.buffer;
        let reply = match admission.judge(&incoming, sessions.len()) {
            Verdict::Ignore => return quic.ignore(incoming),
            Verdict::Refuse => Some(quic.refuse(incoming, buffer)),
            Verdict::Retry => match quic.retry(incoming, buffer) {
                Ok(transmit) => Some(transmit),
                Err(error) => return quic.ignore(error.into_incoming()),
            },
            Verdict::Accept => {
                let source = Source::of_incoming(&incoming);
                let congestion = Congestion::new(&admission.config);
                let server = admission.connection_config(&congestion);
                match quic.accept(incoming, now, buffer, Some(server)) {
                    Ok(connection) => {
                        let role = Role::Server(
                            admission.accept_queue.clone(),
                            admission.open_tunnel.clone(),
                        );
                        let config = admission.config.clone();
                        let session = Session::new(id, connection, congestion, role, config, now);
                        admission.transients.charge(source);
                        sessions.insert(session.handle(), id);
                        self.sessions.insert(id, Entry::new(session, endpoint_id, Some(source)));
                        self.heard.push(id);
                        None
                    }
                    Err(error) => error.response,
                }
            }
        };
        if let Some(transmit) = reply {
            socket.send(transmit, buffer).ok();
        }
    }

    fn step_dials(&mut self, now: Instant) {
        self.dials_due = None;
        for mut dial in mem::take(&mut self.dials) {
            if let Some(at) = self.step_dial(&mut dial, now) {
                self.dials_due = Some(self.dials_due.map_or(at, |other| other.min(at)));
                self.dials.push(dial);
            }
        }
    }

    /// Returns when to come back, or `None` when the dial is over.
    fn step_dial(&mut self, dial: &mut Dial, now: Instant) -> Option<Instant> {
        loop {
            match dial.step(now) {
                Step::Try(addr) => {
                    let session = self.attempt(dial, addr);
                    self.due.extend(session.as_ref().ok());
                    dial.on_started(addr, session, now);
                }
                Step::WaitUntil(at) => return Some(at),
                Step::GiveUp => dial.fail(|id| self.sessions.get(&id)?.session.obstacle()),
                Step::Done => {
                    // The losers of the race end themselves when they are next driven.
                    self.due.extend(dial.pending());
                    return None;
                }
            }
        }
    }

    /// Starts a handshake with one address, on a socket of its own.
    fn attempt(&mut self, dial: &Dial, mut addr: SocketAddr) -> io::Result<SessionId> {
        let (any, loopback) = match addr {
            SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED.into(), Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED.into(), Ipv6Addr::LOCALHOST.into()),
        };
        // A server's own `local_addr` may be a wildcard, which means this machine.
        if addr.ip() == any {
            addr.set_ip(loopback);
        }
        let endpoint_id = EndpointId(self.new_id());
        let socket = self.host.open(endpoint_id, SocketAddr::new(any, 0))?;
        let mut endpoint = self.new_endpoint(socket, None);
        let now = self.host.now();
        let congestion = Congestion::new(&dial.config);
        let mut client = ClientConfig::new(dial.crypto.clone());
        client.transport_config(transport_config(&dial.config, &congestion));
        let connection = endpoint.quic.connect(now, client, addr, &dial.host);
        let connection = connection.map_err(io::Error::other)?;

        let id = SessionId(self.new_id());
        let role = Role::Client(dial.mailbox.clone());
        let session = Session::new(id, connection, congestion, role, dial.config.clone(), now);
        endpoint.sessions.insert(session.handle(), id);
        self.endpoints.insert(endpoint_id, endpoint);
        self.sessions.insert(id, Entry::new(session, endpoint_id, None));
        Ok(id)
    }

    fn new_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }
}
