//! The real transport on a simulated UDP network, for onrep's own tests and benchmarks. It is not
//! covered by the API promise.
//!
//! Listeners and connections are the ordinary ones, with the same QUIC, TLS and congestion
//! control. Only the sockets, the thread and the clock are replaced. Time moves in
//! [`Network::advance`] alone, and a seed decides the size, time and fate of every packet.
//!
//! ```text
//! client ──┐   ┌── up ───▶┐   ┌── server
//!          ├───┤   path   ├───┤
//! client ──┘   └◀─ down ──┘   └── server
//! ```

mod browser;
mod controller;
mod link;
mod machine;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use fastrand::Rng;
use rustls::pki_types::PrivateKeyDer;

use self::browser::SocketServer;
pub use self::browser::{Browser, Injection, Tab};
pub use self::controller::Controller;
pub use self::link::{Bursts, Conditions, Link, Path};
use self::machine::{Clock, Datagram, Machine, SimulatedDriver};
use crate::api::{Connection, Listener, Port};
use crate::config::Config;
use crate::error::Error;
use crate::mailbox::AcceptQueue;
use crate::origins::Origins;
use crate::protocol::{Admission, Dial};
use crate::tls::{Identity, IdentityHandle, Trust};
pub use crate::web::Pins;
use crate::websocket::Service;

/// A timer that is already due fires this much later, as it would on a real thread. So time moves
/// on whatever the engines ask for.
const TIMER_SLACK: Duration = Duration::from_micros(50);

/// A path of a [`Network`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathId(usize);

/// A machine that dials servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientMachine(usize);

/// A page on a client machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TabId(ClientMachine, usize);

/// Servers, clients, and the paths between them.
pub struct Network {
    clock: Clock,
    rng: Rng,
    paths: Vec<Path>,
    machines: Vec<Machine>,
    socket_servers: Vec<SocketServer>,
    /// By the time of arrival, then the order of sending.
    in_flight: BTreeMap<(Duration, u64), Datagram>,
    sent: u64,
}

impl Network {
    /// An empty network at time zero.
    pub fn new(seed: u64) -> Self {
        Self {
            clock: Clock::new(),
            rng: Rng::with_seed(seed),
            paths: Vec::new(),
            machines: Vec::new(),
            socket_servers: Vec::new(),
            in_flight: BTreeMap::new(),
            sent: 0,
        }
    }

    /// The time since the network was made.
    pub fn now(&self) -> Duration {
        self.clock.elapsed()
    }

    /// Adds a path with the same conditions each way. Clients that share it share its queues.
    pub fn add_path(&mut self, conditions: Conditions) -> PathId {
        let up = Link::new(conditions, self.rng.fork());
        let down = Link::new(conditions, self.rng.fork());
        self.paths.push(Path { up, down });
        PathId(self.paths.len() - 1)
    }

    /// A path, to read or change.
    pub fn path(&mut self, path: PathId) -> &mut Path {
        &mut self.paths[path.0]
    }

    /// Starts a server. One that already has the address crashes, sending nothing more.
    pub fn listen(&mut self, addr: SocketAddr, identity: Identity, config: Config) -> Listener {
        let linger = config.linger;
        let accept_queue = AcceptQueue::default();
        let identity =
            IdentityHandle::new(identity, b"simulated", addr, &config).expect("ring has P-256");
        let admission = Admission::new(identity.clone(), config.clone(), accept_queue.clone());
        let admission = admission.expect("ring supports TLS 1.3, and the origins are valid");
        let machine = Machine::server(addr, admission, self.clock.clone(), self.rng.fork());
        let port = Port { addr, accept_queue, driver: machine.driver() };
        let mut listener = Listener::new(port, identity.clone(), linger);
        if config.browsers.as_ref().is_some_and(|browsers| browsers.has_websocket) {
            let accept_queue = AcceptQueue::default();
            let driver = SimulatedDriver::new(self.clock.clone());
            listener.add_port(Port {
                addr,
                accept_queue: accept_queue.clone(),
                driver: driver.clone(),
            });
            let origins = Origins::of(&config).expect("the origins are valid");
            let service = Arc::new(Service { identity, origins, config, accept_queue });
            self.socket_servers.push(SocketServer { addr, service, driver });
        }
        match self.machines.iter_mut().find(|old| old.endpoint_at(addr).is_some()) {
            Some(old) => *old = machine,
            None => self.machines.push(machine),
        }
        listener
    }

    /// Adds a machine behind `path`, with an address that no other has. It can send only to
    /// addresses of the same family.
    pub fn add_client(&mut self, ip: IpAddr, path: PathId) -> ClientMachine {
        self.machines.push(Machine::client(ip, path, self.clock.clone(), self.rng.fork()));
        ClientMachine(self.machines.len() - 1)
    }

    /// Gives a client's sockets new ports on `ip`, as a router or a change of network does. The
    /// client is not told, and packets to the old addresses are lost.
    pub fn change_address(&mut self, client: ClientMachine, ip: IpAddr) {
        self.machines[client.0].change_address(ip);
    }

    /// Dials `server.test:7777`, a name that has the addresses `addrs`.
    pub fn connect(
        &mut self,
        client: ClientMachine,
        addrs: &[SocketAddr],
        trust: Trust,
        config: Config,
    ) -> Result<Connection, Error> {
        let mut dial = Dial::new("server.test:7777", trust, config, self.clock.now())?;
        let (answer, lookup) = mpsc::channel();
        answer.send(Ok(addrs.to_vec())).expect("the receiver is at hand");
        dial.await_lookup(lookup);
        let machine = &self.machines[client.0];
        let connection =
            Connection::new(dial.mailbox.clone(), machine.driver(), dial.config.linger);
        machine.dial(dial);
        Ok(connection)
    }

    /// Opens a page that dials `addr`. Its WebSocket has no TLS, and outlives a change of address.
    pub fn open_page(
        &mut self,
        client: ClientMachine,
        addr: SocketAddr,
        pins: Pins,
        browser: Browser,
        config: Config,
    ) -> (Connection, TabId) {
        let (tab, connection) =
            Tab::open(addr, pins, browser, config, self.clock.clone(), self.rng.fork());
        let tabs = &mut self.machines[client.0].tabs;
        tabs.push(tab);
        (connection, TabId(client, tabs.len() - 1))
    }

    /// A page, to read or change.
    pub fn tab(&mut self, TabId(client, tab): TabId) -> &mut Tab {
        &mut self.machines[client.0].tabs[tab]
    }

    /// Carries out what has been flushed, and lets `time` pass.
    pub fn advance(&mut self, time: Duration) {
        let end = self.now() + time;
        loop {
            self.deliver_arrivals();
            for machine in 0..self.machines.len() {
                if let Some(path) = self.machines[machine].path() {
                    self.machines[machine].run_tabs(&mut self.paths[path.0], &self.socket_servers);
                }
                for datagram in self.machines[machine].run() {
                    self.route(machine, datagram);
                }
            }
            match self.next_event() {
                Some(next) if next <= end => self.clock.set(next),
                _ => return self.clock.set(end),
            }
        }
    }

    fn next_event(&self) -> Option<Duration> {
        let timer = self.machines.iter().filter_map(Machine::next_timer).min();
        let timer = timer.map(|at| at.max(self.now() + TIMER_SLACK));
        let arrival = self.in_flight.first_key_value().map(|((at, _), _)| *at);
        [timer, arrival].into_iter().flatten().min()
    }

    fn deliver_arrivals(&mut self) {
        while let Some(first) = self.in_flight.first_entry()
            && first.key().0 <= self.clock.elapsed()
        {
            let datagram = first.remove();
            for machine in &mut self.machines {
                machine.receive(&datagram);
            }
        }
    }

    /// Puts a datagram on the path of the client that it comes from or goes to.
    fn route(&mut self, sender: usize, datagram: Datagram) {
        let now = self.now();
        let link = if let Some(path) = self.machines[sender].path() {
            &mut self.paths[path.0].up
        } else {
            let receiver = self.machines.iter().find(|to| to.endpoint_at(datagram.to).is_some());
            let Some(path) = receiver.and_then(Machine::path) else { return };
            &mut self.paths[path.0].down
        };
        for arrival in link.carry(now, datagram.size_with_headers()) {
            self.sent += 1;
            self.in_flight.insert((arrival, self.sent), datagram.clone());
        }
    }
}

/// A new identity whose handshakes are always the same size, so that a seed replays. The default
/// one signs with ECDSA, whose signatures vary in length.
pub fn identity() -> Identity {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).expect("ring has Ed25519");
    let mut params = rcgen::CertificateParams::default();
    params.serial_number = Some(1.into());
    let certificate = params.self_signed(&key).expect("the parameters are valid");
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    Identity::new(vec![certificate.into()], key).expect("the key is the certificate's")
}
