//! The network thread's loop: sockets, timers and the doorbell, each served a bounded amount in
//! turn. Only sessions with something to do are visited.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, IoSliceMut};
use std::mem;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token};
use quinn_proto::{
    ConnectionHandle, DatagramEvent, EcnCodepoint, Endpoint, EndpointEvent, Incoming, ServerConfig,
};
use quinn_udp::{BATCH_SIZE, RecvMeta};

use crate::Config;
use crate::dial::{Dial, Step};
use crate::listener::{Listen, Lobby};
use crate::mailbox::Mail;
use crate::session::Session;
use crate::socket::Socket;
use crate::thread::{BELL, Bell, Command, LISTENER};

/// The most that one receive can return, when the system joins packets.
const RECEIVE_BUFFER: usize = 1 << 16;
/// Receives from one socket in a turn.
const RECEIVES: usize = 8;
/// Sessions driven between two looks at the sockets, which keeps arrival stamps true.
const DRIVES: usize = 64;
/// With this many sessions one flush means that more will follow, so for [`BATCH`] the thread
/// collects them on a timer instead of being woken for each.
const CROWD: usize = 16;
const BATCH: Duration = Duration::from_millis(1);
/// With this many handshakes pending, a client must first prove its address.
const RETRY_ABOVE: usize = 64;

/// A socket and its QUIC endpoint: the listener, or one attempt of one client.
struct Port {
    socket: Socket,
    endpoint: Endpoint,
    sessions: HashMap<ConnectionHandle, usize>,
    handshakes: usize,
    door: Option<(Lobby, Config)>,
}

impl Port {
    fn new(socket: Socket, server: Option<ServerConfig>, door: Option<(Lobby, Config)>) -> Self {
        let discover_mtu = !socket.may_fragment();
        let endpoint = Endpoint::new(Arc::default(), server.map(Arc::new), discover_mtu, None);
        Self { socket, endpoint, sessions: HashMap::new(), handshakes: 0, door }
    }
}

pub struct Reactor {
    poll: Poll,
    bell: Arc<Bell>,
    ports: HashMap<usize, Port>,
    sessions: HashMap<usize, Box<Session>>,
    /// Ids of ports and sessions are never used again, so a late ring is harmless.
    last_id: usize,
    dials: Vec<Dial>,
    dials_due: Option<Instant>,
    timers: BTreeSet<(Instant, usize)>,
    /// Ports that may have packets waiting.
    readable: Vec<usize>,
    /// Sessions that have just had packets.
    heard: Vec<usize>,
    packet: Vec<u8>,
    batch_until: Instant,
    stop: Option<Instant>,
}

impl Reactor {
    pub fn new(poll: Poll, bell: Arc<Bell>) -> Self {
        Self {
            poll,
            bell,
            ports: HashMap::new(),
            sessions: HashMap::new(),
            last_id: LISTENER.0,
            dials: Vec::new(),
            dials_due: None,
            timers: BTreeSet::new(),
            readable: Vec::new(),
            heard: Vec::new(),
            packet: Vec::new(),
            batch_until: Instant::now(),
            stop: None,
        }
    }

    pub fn run(mut self) {
        let mut events = Events::with_capacity(1024);
        let mut space = vec![0; BATCH_SIZE * RECEIVE_BUFFER];
        let mut buffers: Vec<_> = space.chunks_mut(RECEIVE_BUFFER).map(IoSliceMut::new).collect();
        let mut due = Vec::new();
        loop {
            let now = Instant::now();
            if due.is_empty() {
                self.collect(now, &mut due);
            }
            if self.dials_due.is_some_and(|at| at <= now) {
                self.step_dials(now, &mut due);
            }
            due.drain(..due.len().min(DRIVES)).for_each(|id| self.drive(id));
            let idle = self.sessions.is_empty() && self.dials.is_empty();
            if self.stop.is_some_and(|at| idle || at <= now) {
                return self.abort(now);
            }
            let timeout = if due.is_empty() { self.sleep_time() } else { Some(Duration::ZERO) };
            match self.poll.poll(&mut events, timeout) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                    return tracing::error!(%error, "the network thread cannot wait for packets");
                }
                _ => {}
            }
            let tokens = events.iter().map(|event| event.token()).filter(|token| *token != BELL);
            self.readable.extend(tokens.map(|token| token.0));
            self.readable.sort_unstable();
            self.readable.dedup();
            let mut readable = mem::take(&mut self.readable);
            readable.retain(|port| self.receive(*port, &mut buffers));
            self.readable = readable;
        }
    }

    /// Carries out commands, and lists the sessions that were rung for or whose time has come.
    fn collect(&mut self, now: Instant, due: &mut Vec<usize>) {
        for command in self.bell.answer(due) {
            match command {
                Command::Listen(listen) => {
                    let Listen { socket, server, config, lobby } = *listen;
                    self.ports
                        .insert(LISTENER.0, Port::new(socket, Some(server), Some((lobby, config))));
                    self.readable.push(LISTENER.0);
                }
                Command::Dial(dial) => self.dials.push(*dial),
                Command::CheckDials => {}
                Command::Stop(at) => self.stop = Some(at),
            }
            self.dials_due = Some(now);
        }
        if !due.is_empty() && self.sessions.len() >= CROWD {
            self.batch_until = now + BATCH;
        }
        due.extend(self.timers.range(..=(now, usize::MAX)).map(|timer| timer.1));
    }

    fn sleep_time(&self) -> Option<Duration> {
        let now = Instant::now();
        let batch = Some(self.batch_until).filter(|until| *until > now);
        if !self.readable.is_empty() || (batch.is_none() && !self.bell.sleep()) {
            return Some(Duration::ZERO);
        }
        let times = [batch, self.timers.first().map(|timer| timer.0), self.dials_due, self.stop];
        times.into_iter().flatten().min().map(|at| at.saturating_duration_since(now))
    }

    fn drive(&mut self, id: usize) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        let Some(port) = self.ports.get_mut(&session.port) else { return };
        let now = Instant::now();
        let was_handshaking = session.is_handshaking();
        let next = session.drive(now, &mut port.endpoint, &mut port.socket, &mut self.packet);
        if was_handshaking && !session.is_handshaking() {
            port.handshakes -= 1;
            self.dials_due = Some(now);
        }
        // A timer that is early costs one idle visit, which is less than moving it every time.
        if !session.timer.zip(next).is_some_and(|(set, next)| now < set && set <= next) {
            if let Some(old) = mem::replace(&mut session.timer, next) {
                self.timers.remove(&(old, id));
            }
            self.timers.extend(next.map(|at| (at, id)));
        }
        if next.is_none() {
            port.endpoint.handle_event(session.handle, EndpointEvent::drained());
            port.sessions.remove(&session.handle);
            if port.door.is_none() {
                self.ports.remove(&session.port);
            }
            self.sessions.remove(&id);
        }
    }

    /// Reads a port for one turn. True if it may have more.
    fn receive(&mut self, port: usize, buffers: &mut [IoSliceMut<'_>]) -> bool {
        let mut metas = [RecvMeta::default(); BATCH_SIZE];
        for _ in 0..RECEIVES {
            let count =
                match self.ports.get(&port).map(|port| port.socket.recv(buffers, &mut metas)) {
                    None => return false,
                    Some(Ok(count)) => count,
                    Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return false,
                    // An ICMP error proves nothing, since anyone can forge one.
                    Some(Err(_)) => continue,
                };
            let now = Instant::now();
            for (meta, buffer) in metas.iter().zip(&*buffers).take(count) {
                for packet in buffer[..meta.len].chunks(meta.stride.max(1)) {
                    self.route(port, meta, packet, now);
                }
            }
            let mut heard = mem::take(&mut self.heard);
            heard.sort_unstable();
            heard.dedup();
            heard.drain(..).for_each(|id| self.drive(id));
            self.heard = heard;
        }
        true
    }

    fn route(&mut self, port_id: usize, meta: &RecvMeta, packet: &[u8], now: Instant) {
        let Some(port) = self.ports.get_mut(&port_id) else { return };
        let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        let reply = &mut self.packet;
        reply.clear();
        match port.endpoint.handle(now, meta.addr, meta.dst_ip, ecn, packet.into(), reply) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                if let Some(id) = port.sessions.get(&handle)
                    && let Some(session) = self.sessions.get_mut(id)
                {
                    session.on_packet(event, now);
                    self.heard.push(*id);
                }
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.admit(port_id, incoming, now),
            Some(DatagramEvent::Response(transmit)) => port.socket.send(transmit, reply),
            None => {}
        }
    }

    fn admit(&mut self, port_id: usize, incoming: Incoming, now: Instant) {
        let id = self.new_id();
        let Some(port) = self.ports.get_mut(&port_id) else { return };
        let Some((lobby, config)) = &port.door else { return port.endpoint.ignore(incoming) };
        let limit = config.max_connections;
        // Clients that have come and gone stay in the lobby until they are accepted.
        let lobby_full = lobby.lock().as_ref().is_none_or(|waiting| waiting.len() >= limit);
        let busy = port.handshakes >= RETRY_ABOVE.min(limit / 4);
        let reply = &mut self.packet;
        let transmit = if lobby_full || port.sessions.len() >= limit {
            tracing::debug!(peer = %incoming.remote_address(), limit, "refused a connection");
            Some(port.endpoint.refuse(incoming, reply))
        } else if busy && !incoming.remote_address_validated() {
            let retry = port.endpoint.retry(incoming, reply);
            retry.map_err(|error| port.endpoint.ignore(error.into_incoming())).ok()
        } else {
            match port.endpoint.accept(incoming, now, reply, None) {
                Ok(quic) => {
                    let (lobby, config) = (Some(lobby.clone()), config.clone());
                    let session = Session::new((id, port_id), quic, Mail::new(), lobby, config);
                    port.sessions.insert(session.handle, id);
                    port.handshakes += 1;
                    self.sessions.insert(id, Box::new(session));
                    self.heard.push(id);
                    None
                }
                Err(error) => error.response,
            }
        };
        if let Some(transmit) = transmit {
            port.socket.send(transmit, reply);
        }
    }

    fn step_dials(&mut self, now: Instant, due: &mut Vec<usize>) {
        self.dials_due = None;
        let mut dials = mem::take(&mut self.dials);
        dials.retain_mut(|dial| {
            loop {
                match dial.step(now) {
                    Step::Try(addr) => match self.attempt(dial, addr) {
                        Ok(id) => {
                            dial.started(id, now);
                            due.push(id);
                        }
                        Err(error) => dial.failure = Some(error.to_string()),
                    },
                    Step::WaitUntil(at) => {
                        self.dials_due = Some(self.dials_due.map_or(at, |other| other.min(at)));
                        return true;
                    }
                    Step::Done => {
                        // The losers of the race end themselves when they are next driven.
                        due.append(&mut dial.attempts);
                        return false;
                    }
                }
            }
        });
        self.dials = dials;
    }

    fn attempt(&mut self, dial: &Dial, mut addr: SocketAddr) -> io::Result<usize> {
        let (any, loopback) = match addr {
            SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED.into(), Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED.into(), Ipv6Addr::LOCALHOST.into()),
        };
        // A server's own `local_addr` may be a wildcard, which means this machine.
        if addr.ip() == any {
            addr.set_ip(loopback);
        }
        let id = self.new_id();
        let mut port = Port::new(Socket::bind(SocketAddr::new(any, 0))?, None, None);
        port.socket.register(self.poll.registry(), Token(id))?;
        let quic = port.endpoint.connect(Instant::now(), dial.client.clone(), addr, &dial.host);
        let quic = quic.map_err(io::Error::other)?;
        let session = Session::new((id, id), quic, dial.mailbox.clone(), None, dial.config.clone());
        port.sessions.insert(session.handle, id);
        port.handshakes += 1;
        self.ports.insert(id, port);
        self.sessions.insert(id, Box::new(session));
        Ok(id)
    }

    fn abort(&mut self, now: Instant) {
        for session in self.sessions.values_mut() {
            if let Some(port) = self.ports.get_mut(&session.port) {
                session.abort(now, &mut port.socket, &mut self.packet);
            }
        }
    }

    fn new_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }
}
