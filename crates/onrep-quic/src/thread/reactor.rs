//! The network thread's loop: requests, sessions and sockets, each served a bounded amount in turn.

use std::io::{self, IoSliceMut};
use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Registry, Token, Waker};
use quinn_proto::EcnCodepoint;
use quinn_udp::{BATCH_SIZE, RecvMeta};

use super::{Requests, UdpSocket};
use crate::protocol::{Admission, EndpointId, Engine, Host, Packet};
use crate::tls::IdentityHandle;

/// A socket's token is its endpoint's id, which never gets this far.
const WAKER: Token = Token(usize::MAX - 1);
/// The most that one receive can return, when the system joins packets.
const RECEIVE_BUFFER: usize = 1 << 16;
/// Batches of packets from one socket in a turn.
const BATCHES_PER_TURN: usize = 8;
/// Linux returns 32 packets in one receive, and Windows and macOS one. To answer each alone would
/// send an acknowledgement for every second packet.
const RECEIVES_PER_BATCH: usize = 32_usize.div_ceil(BATCH_SIZE);
/// With this many sessions one flush means that more will follow, so for [`BATCH_TIME`] the thread
/// collects them on a timer instead of being woken for each.
const BATCH_ABOVE: usize = 16;
const BATCH_TIME: Duration = Duration::from_millis(1);
/// How often a listener looks at the dates of its certificate.
const DATE_CHECK_INTERVAL: Duration = Duration::from_secs(3600);

/// The system's clock and sockets.
struct System(Registry);

impl Host for System {
    type Socket = UdpSocket;

    fn now(&self) -> Instant {
        Instant::now()
    }

    fn open(&mut self, endpoint: EndpointId, local: SocketAddr) -> io::Result<UdpSocket> {
        let mut socket = UdpSocket::bind(local)?;
        socket.register(&self.0, Token(endpoint.0))?;
        Ok(socket)
    }

    fn seed(&mut self) -> Option<[u8; 32]> {
        None
    }
}

pub struct Reactor {
    poll: Poll,
    requests: Arc<Requests>,
    engine: Engine<System>,
    /// Sockets that may have packets waiting. The system reports each only once, so it stays here
    /// until it has been read empty.
    readable: Vec<EndpointId>,
    batch_until: Instant,
    /// Only a listener has one.
    date_check: Option<DateCheck>,
}

struct DateCheck {
    identity: IdentityHandle,
    due: Instant,
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let requests = Arc::new(Requests::new(Waker::new(poll.registry(), WAKER)?));
        let engine = Engine::new(System(poll.registry().try_clone()?));
        Ok(Self {
            poll,
            requests,
            engine,
            readable: Vec::new(),
            batch_until: Instant::now(),
            date_check: None,
        })
    }

    pub fn requests(&self) -> Arc<Requests> {
        self.requests.clone()
    }

    pub fn listen(&mut self, mut socket: UdpSocket, admission: Admission) -> io::Result<()> {
        socket.register(self.poll.registry(), Token(EndpointId::LISTENER.0))?;
        let due = Instant::now() + DATE_CHECK_INTERVAL;
        self.date_check = Some(DateCheck { identity: admission.identity.clone(), due });
        self.engine.listen(socket, admission);
        self.readable.push(EndpointId::LISTENER);
        Ok(())
    }

    pub fn run(mut self) {
        let mut events = Events::with_capacity(1024);
        let mut space = vec![0; BATCH_SIZE * RECEIVE_BUFFER];
        let mut buffers: Vec<_> = space.chunks_mut(RECEIVE_BUFFER).map(IoSliceMut::new).collect();
        let mut woken = Vec::new();
        let mut commands = Vec::new();
        loop {
            if !self.engine.is_busy() {
                self.requests.take(&mut woken, &mut commands);
                if !woken.is_empty() && self.engine.session_count() >= BATCH_ABOVE {
                    self.batch_until = Instant::now() + BATCH_TIME;
                }
                self.engine.schedule(&mut woken, &mut commands);
            }
            self.engine.turn();
            self.check_dates();
            if self.engine.should_stop() {
                return self.engine.abort();
            }
            let timeout = self.sleep_time();
            if let Err(error) = super::wait::wait(&mut self.poll, &mut events, timeout)
                && error.kind() != io::ErrorKind::Interrupted
            {
                return tracing::error!(%error, "the network thread cannot wait for packets");
            }
            self.read_sockets(&events, &mut buffers);
        }
    }

    fn check_dates(&mut self) {
        if let Some(check) = &mut self.date_check
            && check.due <= Instant::now()
        {
            check.due = Instant::now() + DATE_CHECK_INTERVAL;
            check.identity.warn_of_dates();
        }
    }

    /// `None` to sleep until a packet or a request comes.
    fn sleep_time(&self) -> Option<Duration> {
        if self.engine.is_busy() || !self.readable.is_empty() {
            return Some(Duration::ZERO);
        }
        let now = Instant::now();
        let batch_end = (self.batch_until > now).then_some(self.batch_until);
        if batch_end.is_none() && !self.requests.try_sleep() {
            return Some(Duration::ZERO);
        }
        let date_check = self.date_check.as_ref().map(|check| check.due);
        let wake_at =
            [batch_end, date_check, self.engine.next_timer()].into_iter().flatten().min()?;
        Some(wake_at.saturating_duration_since(now))
    }

    fn read_sockets(&mut self, events: &Events, buffers: &mut [IoSliceMut<'_>]) {
        let mut readable = mem::take(&mut self.readable);
        let tokens = events.iter().map(|event| event.token()).filter(|token| *token != WAKER);
        readable.extend(tokens.map(|token| EndpointId(token.0)));
        readable.sort_unstable();
        readable.dedup();
        readable.retain(|endpoint| self.receive(*endpoint, buffers));
        self.readable = readable;
    }

    /// Reads a socket for one turn. True if it may have more.
    fn receive(&mut self, endpoint: EndpointId, buffers: &mut [IoSliceMut<'_>]) -> bool {
        for _ in 0..BATCHES_PER_TURN {
            let has_more = self.receive_batch(endpoint, buffers);
            self.engine.answer_packets();
            if !has_more {
                return false;
            }
        }
        true
    }

    fn receive_batch(&mut self, endpoint: EndpointId, buffers: &mut [IoSliceMut<'_>]) -> bool {
        let mut metas = [RecvMeta::default(); BATCH_SIZE];
        for _ in 0..RECEIVES_PER_BATCH {
            let Some(socket) = self.engine.socket(endpoint) else { return false };
            let count = match socket.recv(buffers, &mut metas) {
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
                // An ICMP error proves nothing, since anyone can forge one.
                Err(_) => continue,
            };
            let now = Instant::now();
            for (meta, buffer) in metas.iter().zip(&*buffers).take(count) {
                let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
                // The system may have joined several packets of one sender, each `stride` long.
                for bytes in buffer[..meta.len].chunks(meta.stride.max(1)) {
                    let packet = Packet { from: meta.addr, to: meta.dst_ip, ecn, bytes };
                    self.engine.on_packet(endpoint, packet, now);
                }
            }
        }
        true
    }
}
