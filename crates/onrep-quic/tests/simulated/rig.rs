//! Connected pairs on one path, and the traffic that tests put on them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use onrep_core::link::{Channel, Connection, Disconnect, Listener as _};
use onrep_quic::simulation::{self, ClientMachine, Conditions, Controller, Network, Path, PathId};
use onrep_quic::{Config, Identity, Listener, Trust};

pub const TICK: Duration = Duration::from_micros(33_333);
const DATAGRAM: usize = 1000;
const CHUNK: usize = 16_000;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn server_addr(index: usize) -> SocketAddr {
    SocketAddr::from(([192, 0, 2, 1 + index as u8], 7777))
}

pub fn client_ip(index: usize) -> IpAddr {
    Ipv4Addr::from_bits(0x0a00_0001 + index as u32).into()
}

/// A path with a bottleneck of `rate` bytes a second. Times are in milliseconds.
pub fn bottleneck(round_trip: u64, rate: u32, queue: u64) -> Conditions {
    Conditions { rate: Some(rate), queue: ms(queue), ..Conditions::round_trip(ms(round_trip)) }
}

/// What a server sends.
#[derive(Clone, Copy, Debug)]
pub enum Load {
    Idle,
    /// Datagrams at this many bytes a second, as far as there is room.
    State(u32),
    /// Unordered messages without end.
    Download,
}

/// A server and its one client.
pub struct Flow {
    pub server: Box<dyn Connection>,
    pub client: Box<dyn Connection>,
    pub machine: ClientMachine,
    pub load: Load,
    /// The client's game loop does not run.
    pub is_client_stalled: bool,
    /// Bytes that the client has received.
    pub received: usize,
    /// How many ordered messages it has received.
    pub ordered: usize,
    /// When the newest datagram that the client has was sent.
    pub newest: Duration,
    /// Bytes of state that are due and not yet sent.
    owed: f64,
}

pub struct Rig {
    pub network: Network,
    pub path_id: PathId,
    pub identity: Identity,
    pub flows: Vec<Flow>,
}

/// What happened over a span of time.
#[derive(Debug)]
pub struct Measure {
    /// Kilobytes a second that each client received.
    pub rates: Vec<f64>,
    /// The mean wait in front of the bottleneck, towards the clients.
    pub queue: Duration,
    /// The share of bytes that found that queue full.
    pub overflow: f64,
}

impl Rig {
    pub fn new(seed: u64, conditions: Conditions) -> Self {
        let mut network = Network::new(seed);
        let path_id = network.add_path(conditions);
        Self { network, path_id, identity: simulation::identity(), flows: Vec::new() }
    }

    pub fn with_flow(seed: u64, conditions: Conditions, load: Load) -> Self {
        let mut rig = Self::new(seed, conditions);
        rig.add_flow(Controller::Onrep, load);
        rig
    }

    pub fn path(&mut self) -> &mut Path {
        self.network.path(self.path_id)
    }

    pub fn listen(&mut self, addr: SocketAddr, config: Config) -> Listener {
        self.network.listen(addr, self.identity.clone(), config)
    }

    pub fn dial(&mut self, machine: ClientMachine, addrs: &[SocketAddr]) -> Box<dyn Connection> {
        let trust = Trust::fingerprint(self.identity.fingerprint());
        Box::new(self.network.connect(machine, addrs, trust, Config::default()).unwrap())
    }

    pub fn add_flow(&mut self, controller: Controller, load: Load) {
        let addr = server_addr(self.flows.len());
        let mut listener = self.listen(addr, controller.configure(Config::default()));
        let machine = self.network.add_client(client_ip(self.flows.len()), self.path_id);
        let client = self.dial(machine, &[addr]);
        let server = self.wait(|_| listener.accept());
        self.flows.push(Flow::new(server, client, machine, load, self.network.now()));
    }

    pub fn tick(&mut self) {
        let now = self.network.now();
        for flow in &mut self.flows {
            flow.send(now);
        }
        self.network.advance(TICK);
        for flow in self.flows.iter_mut().filter(|flow| !flow.is_client_stalled) {
            flow.receive(now + TICK);
        }
    }

    pub fn run(&mut self, time: Duration) -> Measure {
        let ticks = time.div_duration_f64(TICK).round() as u32;
        let before: Vec<_> = self.flows.iter().map(|flow| flow.received).collect();
        let offered = self.path().down.offered;
        let overflowed = self.path().down.overflowed;
        let mut queue = Duration::ZERO;
        for _ in 0..ticks {
            self.tick();
            let now = self.network.now();
            queue += self.path().down.queueing(now) / ticks;
        }
        let rate = |(flow, before): (&Flow, usize)| {
            ((flow.received - before) as f64 / 1000.0 / time.as_secs_f64()).round()
        };
        let rates = self.flows.iter().zip(before).map(rate).collect();
        let link = &self.path().down;
        let overflow = (link.overflowed - overflowed) as f64 / (link.offered - offered) as f64;
        Measure { rates, queue, overflow }
    }

    #[track_caller]
    pub fn wait<T>(&mut self, mut ready: impl FnMut(&mut Self) -> Option<T>) -> T {
        let deadline = self.network.now() + secs(60);
        while self.network.now() < deadline {
            if let Some(value) = ready(self) {
                return value;
            }
            self.tick();
        }
        panic!("waited for a minute of simulated time");
    }

    /// Why a connection that is not part of a flow ends.
    #[track_caller]
    pub fn wait_for_end(&mut self, connection: &mut dyn Connection) -> Disconnect {
        self.wait(|rig| {
            connection.poll(rig.network.now());
            connection.closed()
        })
    }
}

impl Flow {
    pub fn new(
        server: Box<dyn Connection>,
        client: Box<dyn Connection>,
        machine: ClientMachine,
        load: Load,
        now: Duration,
    ) -> Self {
        Self {
            server,
            client,
            machine,
            load,
            is_client_stalled: false,
            received: 0,
            ordered: 0,
            newest: now,
            owed: 0.0,
        }
    }

    fn send(&mut self, now: Duration) {
        self.server.poll(now);
        while self.server.recv(&mut Vec::new()).is_some() {}
        match self.load {
            Load::Idle => {}
            Load::State(rate) => {
                // State that found no room is not owed for ever: newer state replaces it.
                let earned = f64::from(rate) * TICK.as_secs_f64();
                self.owed = self.owed.min(DATAGRAM as f64) + earned;
                let room = self.server.room(TICK).div_ceil(DATAGRAM);
                for _ in 0..room.min(self.owed as usize / DATAGRAM) {
                    let stamp = (now.as_micros() as u64).to_le_bytes();
                    self.server.send(Channel::Datagram, &stamp.repeat(DATAGRAM / stamp.len()));
                    self.owed -= DATAGRAM as f64;
                }
            }
            Load::Download => {
                while self.server.queued() < 200_000 && self.server.closed().is_none() {
                    self.server.send(Channel::Unordered, &[0; CHUNK]);
                }
            }
        }
        self.server.flush(now);
    }

    fn receive(&mut self, now: Duration) {
        let mut message = Vec::new();
        self.client.poll(now);
        while let Some(arrival) = self.client.recv(&mut message) {
            self.received += message.len();
            self.ordered += usize::from(arrival.channel == Channel::Ordered);
            if arrival.channel == Channel::Datagram {
                let sent = u64::from_le_bytes(*message.first_chunk().unwrap());
                self.newest = self.newest.max(Duration::from_micros(sent));
            }
        }
    }

    /// Why each side has ended, the server's first.
    pub fn ends(&self) -> [Option<Disconnect>; 2] {
        [self.server.closed(), self.client.closed()]
    }
}
