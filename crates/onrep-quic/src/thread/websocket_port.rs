//! A listener's TCP port, and the loop of the thread that serves its WebSockets. The thread is not
//! the UDP port's, so that a crowd of sockets cannot delay a packet.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind, Read, Write};
use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token, Waker};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use socket2::{Domain, Socket, Type};

use super::wait::wait;
use super::{NetworkThread, Requests};
use crate::error::Error;
use crate::mailbox::SessionId;
use crate::protocol::{Command, Source, Transients};
use crate::websocket::{Service, Session};

/// A session's token is its id, which never gets this far.
const WAKER: Token = Token(usize::MAX - 1);
const LISTENER: Token = Token(usize::MAX - 2);
const BACKLOG: i32 = 1024;
/// Connections that are taken past the limit, so that they can be told of it.
const SPARE: usize = 64;
/// Connections that are accepted before the sessions get a turn.
const ACCEPTS_PER_TURN: usize = 64;
/// How soon accepting is tried again when the process is out of file descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A TCP port that has been bound, and is not yet served.
pub struct WebSocketPort {
    listener: TcpListener,
    addr: SocketAddr,
}

impl WebSocketPort {
    pub fn bind(addr: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(addr), Type::STREAM, None)?;
        if addr.is_ipv6() {
            // Some systems refuse it.
            socket.set_only_v6(false).ok();
        }
        // So that a restarted server need not wait for the old one's connections to expire. Windows
        // allows that anyway, and there the option would let two servers share the port.
        socket.set_reuse_address(!cfg!(windows))?;
        socket.bind(&addr.into())?;
        socket.listen(BACKLOG)?;
        socket.set_nonblocking(true)?;
        let listener = TcpListener::from_std(socket.into());
        Ok(Self { addr: listener.local_addr()?, listener })
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    pub fn start(self, service: Service) -> Result<Arc<NetworkThread>, Error> {
        let has_tls = service.config.browsers.as_ref().is_some_and(|it| !it.is_pinned);
        let tls = has_tls.then(|| service.identity.tls(vec![b"http/1.1".into()])).transpose()?;
        let served = Served::new(self.listener, service, tls.map(Arc::new));
        let served = served.map_err(Error::Thread)?;
        let requests = served.requests.clone();
        NetworkThread::start("onrep-websocket", requests, || served.run()).map_err(Error::Thread)
    }
}

trait Stream: Read + Write + Send {}
impl<S: Read + Write + Send> Stream for S {}

struct Entry {
    session: Session<Box<dyn Stream>>,
    source: Source,
    /// Its time in [`Served::timers`].
    timer: Option<Instant>,
}

struct Served {
    poll: Poll,
    requests: Arc<Requests>,
    listener: TcpListener,
    service: Service,
    tls: Option<Arc<ServerConfig>>,
    sessions: HashMap<SessionId, Entry>,
    /// How many of them are open. Each of the others counts against its source.
    open: usize,
    transients: Transients,
    last_id: usize,
    timers: BTreeSet<(Instant, SessionId)>,
    accept_due: Option<Instant>,
    stop: Option<Instant>,
}

impl Served {
    fn new(
        mut listener: TcpListener,
        service: Service,
        tls: Option<Arc<ServerConfig>>,
    ) -> io::Result<Self> {
        let poll = Poll::new()?;
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self {
            requests: Arc::new(Requests::new(Waker::new(poll.registry(), WAKER)?)),
            poll,
            listener,
            service,
            tls,
            sessions: HashMap::new(),
            open: 0,
            transients: Transients::default(),
            last_id: 0,
            timers: BTreeSet::new(),
            accept_due: Some(Instant::now()),
            stop: None,
        })
    }

    fn run(mut self) {
        let mut events = Events::with_capacity(1024);
        let mut due = Vec::new();
        let mut commands = Vec::new();
        loop {
            let now = Instant::now();
            self.requests.take(&mut due, &mut commands);
            for command in commands.drain(..) {
                if let Command::Stop(at) = command {
                    self.stop = Some(at);
                }
            }
            if self.accept_due.is_some_and(|at| at <= now) {
                self.accept(&mut due, now);
            }
            due.extend(self.timers.range(..=(now, SessionId(usize::MAX))).map(|(_, id)| *id));
            due.sort_unstable();
            due.dedup();
            for id in due.drain(..) {
                self.drive(id);
            }
            if self.should_stop() {
                for entry in self.sessions.values_mut() {
                    entry.session.abort(&self.service, now);
                }
                return;
            }
            let timeout = self.sleep_time();
            if let Err(error) = wait(&mut self.poll, &mut events, timeout)
                && error.kind() != ErrorKind::Interrupted
            {
                return tracing::error!(%error, "the WebSocket thread cannot wait for its sockets");
            }
            for token in events.iter().map(|event| event.token()) {
                if token == LISTENER {
                    self.accept_due = Some(now);
                } else if let Some(entry) = self.sessions.get_mut(&SessionId(token.0)) {
                    entry.session.on_ready();
                    due.push(SessionId(token.0));
                }
            }
        }
    }

    /// A connection that has not been established is not waited for: browsers open spare ones.
    fn should_stop(&self) -> bool {
        self.stop.is_some_and(|at| {
            at <= Instant::now() || !self.sessions.values().any(|it| it.session.was_established())
        })
    }

    /// `None` to sleep until a socket or a request wakes it.
    fn sleep_time(&self) -> Option<Duration> {
        if !self.requests.try_sleep() {
            return Some(Duration::ZERO);
        }
        let timer = self.timers.first().map(|(at, _)| *at);
        let wake_at = [timer, self.accept_due, self.stop].into_iter().flatten().min()?;
        Some(wake_at.saturating_duration_since(Instant::now()))
    }

    fn accept(&mut self, due: &mut Vec<SessionId>, now: Instant) {
        for _ in 0..ACCEPTS_PER_TURN {
            match self.listener.accept() {
                Ok((stream, addr)) => match self.admit(stream, addr, now) {
                    Ok(id) => due.extend(id),
                    Err(error) => tracing::debug!(peer = %addr, %error, "lost a new connection"),
                },
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return self.accept_due = None;
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a WebSocket; check the limit on open files");
                    return self.accept_due = Some(now + ACCEPT_RETRY);
                }
            }
        }
    }

    /// `None` if there is no room even to refuse it with a reason.
    fn admit(
        &mut self,
        mut tcp: TcpStream,
        addr: SocketAddr,
        now: Instant,
    ) -> io::Result<Option<SessionId>> {
        let limit = self.service.config.max_connections.saturating_add(SPARE);
        let source = Source::of_proved(addr);
        if self.sessions.len() >= limit || self.transients.of(source) >= limit / 2 {
            tracing::debug!(peer = %addr, limit, "refused a connection");
            return Ok(None);
        }
        self.last_id += 1;
        let id = SessionId(self.last_id);
        tcp.set_nodelay(true)?;
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut tcp, Token(id.0), interest)?;
        let stream: Box<dyn Stream> = match self.tls.clone().map(ServerConnection::new) {
            Some(tls) => Box::new(StreamOwned::new(tls.map_err(io::Error::other)?, tcp)),
            None => Box::new(tcp),
        };
        let session = Session::new(id, stream, addr, &self.service, now);
        self.transients.charge(source);
        self.sessions.insert(id, Entry { session, source, timer: None });
        Ok(Some(id))
    }

    fn drive(&mut self, id: SessionId) {
        let Some(entry) = self.sessions.get_mut(&id) else { return };
        let was_open = entry.session.is_open();
        let next = entry.session.drive(&self.service, self.open, Instant::now());
        if was_open {
            self.open -= 1;
        } else {
            self.transients.release(entry.source);
        }
        if let Some(old) = mem::replace(&mut entry.timer, next) {
            self.timers.remove(&(old, id));
        }
        let Some(next) = next else { return drop(self.sessions.remove(&id)) };
        self.timers.insert((next, id));
        if entry.session.is_open() {
            self.open += 1;
        } else {
            self.transients.charge(entry.source);
        }
    }
}
