//! An engine on a simulated machine: what stands in for the network thread, its sockets and its
//! clock.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, mem};

use bytes::Bytes;
use fastrand::Rng;
use parking_lot::Mutex;
use quinn_proto::Transmit;

use super::PathId;
use super::browser::{SocketServer, Surroundings, Tab};
use super::link::Path;
use crate::mailbox::{Driver, SessionId};
use crate::protocol::{Admission, Command, Dial, EndpointId, Engine, Host, Packet, Socket};

/// A client's endpoint has the port `first_port + id`. A change of address moves on by this many.
const PORTS: u16 = 1024;
const LAST_ENDPOINT: usize = PORTS as usize - 1;

#[derive(Clone)]
pub struct Clock {
    start: Instant,
    nanos: Arc<AtomicU64>,
}

impl Clock {
    pub fn new() -> Self {
        Self { start: Instant::now(), nanos: Arc::default() }
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(Relaxed))
    }

    pub fn now(&self) -> Instant {
        self.at(self.elapsed())
    }

    pub fn at(&self, elapsed: Duration) -> Instant {
        self.start + elapsed
    }

    pub fn set(&self, elapsed: Duration) {
        self.nanos.store(elapsed.as_nanos() as u64, Relaxed);
    }
}

#[derive(Clone)]
pub struct Datagram {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub bytes: Bytes,
}

impl Datagram {
    pub fn size_with_headers(&self) -> usize {
        self.bytes.len() + if self.to.is_ipv4() { 28 } else { 48 }
    }
}

/// What a machine's sockets share.
struct Interface {
    ip: IpAddr,
    first_port: u16,
    sent: Vec<Datagram>,
}

impl Interface {
    fn addr_of(&self, endpoint: EndpointId) -> SocketAddr {
        SocketAddr::new(self.ip, self.first_port + endpoint.0 as u16)
    }
}

struct SimulatedSocket {
    interface: Arc<Mutex<Interface>>,
    endpoint: EndpointId,
}

impl Socket for SimulatedSocket {
    fn may_fragment(&self) -> bool {
        false
    }

    fn max_segments(&self) -> usize {
        10
    }

    fn is_ready(&mut self) -> bool {
        true
    }

    fn send(&mut self, transmit: Transmit, bytes: &[u8]) -> io::Result<()> {
        let mut interface = self.interface.lock();
        let to = transmit.destination;
        if to.is_ipv4() != interface.ip.is_ipv4() {
            return Err(io::ErrorKind::NetworkUnreachable.into());
        }
        let from = interface.addr_of(self.endpoint);
        for packet in bytes[..transmit.size].chunks(transmit.segment_size.unwrap_or(transmit.size))
        {
            interface.sent.push(Datagram { from, to, bytes: Bytes::copy_from_slice(packet) });
        }
        Ok(())
    }
}

struct SimulatedHost {
    clock: Clock,
    rng: Rng,
    interface: Arc<Mutex<Interface>>,
}

impl Host for SimulatedHost {
    type Socket = SimulatedSocket;

    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn open(&mut self, endpoint: EndpointId, _: SocketAddr) -> io::Result<SimulatedSocket> {
        if endpoint.0 >= usize::from(PORTS) {
            return Err(io::ErrorKind::AddrNotAvailable.into());
        }
        Ok(SimulatedSocket { interface: self.interface.clone(), endpoint })
    }

    fn seed(&mut self) -> Option<[u8; 32]> {
        let mut seed = [0; 32];
        self.rng.fill(&mut seed);
        Some(seed)
    }
}

/// Requests wait here until time next moves.
pub struct SimulatedDriver {
    last_id: AtomicUsize,
    clock: Clock,
    woken: Mutex<Vec<SessionId>>,
    commands: Mutex<Vec<Command>>,
}

impl SimulatedDriver {
    pub fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            last_id: AtomicUsize::new(0),
            clock,
            woken: Mutex::default(),
            commands: Mutex::default(),
        })
    }

    /// Names a session that no engine has.
    pub fn new_id(&self) -> SessionId {
        SessionId(self.last_id.fetch_add(1, Relaxed))
    }

    /// Whether that session has been woken since the last call.
    pub fn take_wake(&self, session: SessionId) -> bool {
        self.woken.lock().extract_if(.., |woken| *woken == session).count() > 0
    }

    /// Whether anything has been asked since the last call.
    pub fn take_requests(&self) -> bool {
        self.woken.lock().drain(..).count() + self.commands.lock().drain(..).count() > 0
    }
}

impl Driver for SimulatedDriver {
    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn wake(&self, session: SessionId) {
        self.woken.lock().push(session);
    }

    fn check_dials(&self) {
        self.commands.lock().push(Command::CheckDials);
    }

    /// The machine runs for as long as the network does.
    fn linger(&self, _: Duration) {}
}

pub struct Machine {
    engine: Engine<SimulatedHost>,
    driver: Arc<SimulatedDriver>,
    interface: Arc<Mutex<Interface>>,
    /// Only a client has one.
    path: Option<PathId>,
    /// Each has an endpoint of its own, counted down from the last.
    pub tabs: Vec<Tab>,
}

impl Machine {
    pub fn client(ip: IpAddr, path: PathId, clock: Clock, rng: Rng) -> Self {
        Self::new(SocketAddr::new(ip, PORTS), Some(path), clock, rng)
    }

    pub fn server(addr: SocketAddr, admission: Admission, clock: Clock, rng: Rng) -> Self {
        let mut machine = Self::new(addr, None, clock, rng);
        let interface = machine.interface.clone();
        let socket = SimulatedSocket { interface, endpoint: EndpointId::LISTENER };
        machine.engine.listen(socket, admission);
        machine
    }

    fn new(first: SocketAddr, path: Option<PathId>, clock: Clock, rng: Rng) -> Self {
        let interface = Interface { ip: first.ip(), first_port: first.port(), sent: Vec::new() };
        let interface = Arc::new(Mutex::new(interface));
        let host = SimulatedHost { clock: clock.clone(), rng, interface: interface.clone() };
        let driver = SimulatedDriver::new(clock);
        Self { engine: Engine::new(host), driver, interface, path, tabs: Vec::new() }
    }

    pub fn driver(&self) -> Arc<dyn Driver> {
        self.driver.clone()
    }

    pub fn dial(&self, dial: Dial) {
        self.driver.commands.lock().push(Command::Dial(Box::new(dial)));
    }

    pub fn path(&self) -> Option<PathId> {
        self.path
    }

    pub fn change_address(&mut self, ip: IpAddr) {
        let mut interface = self.interface.lock();
        interface.ip = ip;
        interface.first_port = interface.first_port.wrapping_add(PORTS).max(PORTS);
    }

    /// The endpoint that has this address, if one does.
    pub fn endpoint_at(&self, addr: SocketAddr) -> Option<EndpointId> {
        let interface = self.interface.lock();
        let endpoint = EndpointId(addr.port().checked_sub(interface.first_port)?.into());
        let is_open = self.engine.socket(endpoint).is_some() || self.tab_at(endpoint).is_some();
        (addr.ip() == interface.ip && is_open).then_some(endpoint)
    }

    fn tab_at(&self, endpoint: EndpointId) -> Option<usize> {
        LAST_ENDPOINT.checked_sub(endpoint.0).filter(|tab| *tab < self.tabs.len())
    }

    /// Takes in a datagram, if it is for this machine.
    pub fn receive(&mut self, datagram: &Datagram) {
        if let Some(endpoint) = self.endpoint_at(datagram.to) {
            let packet =
                Packet { from: datagram.from, to: None, ecn: None, bytes: &datagram.bytes };
            match self.tab_at(endpoint) {
                Some(tab) => self.tabs[tab].on_packet(packet),
                None => self.engine.on_packet(endpoint, packet, self.driver.now()),
            }
        }
    }

    /// Runs the tabs of a client, whose path this is. [`run`](Self::run) returns what they send.
    pub fn run_tabs(&mut self, path: &mut Path, servers: &[SocketServer]) {
        for (index, tab) in self.tabs.iter_mut().enumerate() {
            let endpoint = EndpointId(LAST_ENDPOINT - index);
            let addr = self.interface.lock().addr_of(endpoint);
            let udp = &mut SimulatedSocket { interface: self.interface.clone(), endpoint };
            tab.run(&mut Surroundings { addr, udp, path, servers });
        }
    }

    /// Does all that is due, and returns what was sent.
    pub fn run(&mut self) -> Vec<Datagram> {
        self.engine.answer_packets();
        self.engine.schedule(&mut self.driver.woken.lock(), &mut self.driver.commands.lock());
        self.engine.turn();
        while self.engine.is_busy() {
            self.engine.turn();
        }
        mem::take(&mut self.interface.lock().sent)
    }

    pub fn next_timer(&self) -> Option<Duration> {
        let next =
            self.tabs.iter().filter_map(Tab::next_timer).chain(self.engine.next_timer()).min();
        Some(next?.saturating_duration_since(self.driver.clock.start))
    }
}
