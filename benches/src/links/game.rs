//! A server and one client on a simulated path, and what is measured between them.
//!
//! Both run at 30 Hz, the client half a tick after the server. Each makes a reliable call in every
//! tick, and the server writes all of its state.

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use onrep::link::Disconnect;
use onrep::prelude::*;
use onrep::quic::{Config, Identity, Trust};
use onrep::{StreamReader, StreamWriter};
use onrep_quic::Browsers;
use onrep_quic::simulation::{
    self, Browser, ClientMachine, Conditions, Controller, Network, Path, PathId, Pins,
};
use onrep_workloads::{Samples, TICK};

use super::Transport;
use super::actors::{Cargo, Pawn, UNIT_BYTES, Unit, protocol};

const PLAYER: ClientId = ClientId::new(1);
/// No wait lasts longer, in simulated time.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// One path, and the games that share it. The first is the one that is measured.
pub struct Stage {
    pub network: Network,
    transport: Transport,
    path: PathId,
    rng: Rng,
    pub games: Vec<Game>,
    /// The wait in front of the bottleneck towards the clients, at each tick.
    pub queue: Samples,
    /// When the measuring began.
    pub start: Duration,
}

pub struct Game {
    pub server: Server,
    pub client: Client,
    pub machine: ClientMachine,
    addr: SocketAddr,
    identity: Identity,
    config: Config,
    rng: Rng,
    pawn: Ref<Pawn>,
    /// Whether it writes state and makes calls.
    is_playing: bool,
    /// Calls that have been made and have not run, on this connection.
    calls_on_the_way: usize,
    received_by_last_frame: u64,
    download: Option<Download>,
    pub measures: Measures,
    /// Why the client's connection ended.
    pub end: Option<Disconnect>,
}

#[derive(Default)]
pub struct Measures {
    /// The age of the client's oldest state, in each of its frames.
    pub staleness: Samples,
    /// The time at which the client's oldest state was written, as of its last frame.
    pub oldest: Option<Duration>,
    pub calls_up: Samples,
    pub calls_down: Samples,
    /// Bytes of messages that the client has received.
    pub received: u64,
}

/// A byte stream to the client. Both ends know its bytes from their offset.
struct Download {
    writer: Option<StreamWriter>,
    reader: Option<StreamReader>,
    /// Cut to what has been written, when an endless one is stopped.
    len: usize,
    written: usize,
    read: usize,
    is_intact: bool,
}

impl Stage {
    pub fn new(seed: u64, conditions: Conditions, transport: Transport) -> Self {
        let mut network = Network::new(seed);
        let path = network.add_path(conditions);
        let rng = Rng::with_seed(seed);
        Self {
            network,
            transport,
            path,
            rng,
            games: vec![],
            queue: Samples::default(),
            start: Duration::ZERO,
        }
    }

    /// Adds a game whose state changes by `state_rate` bytes a second, and waits for its client.
    pub fn add_game(&mut self, controller: Controller, state_rate: u32) -> Result<()> {
        let host = self.games.len() as u8 + 1;
        let addr = SocketAddr::from(([192, 0, 2, host], 7777));
        let machine = self.network.add_client(Ipv4Addr::new(10, 0, 0, host).into(), self.path);
        let identity = simulation::identity();
        let mut config = controller.configure(Config::default());
        if self.transport != Transport::Quic {
            config = config.browsers(Browsers::public());
        }
        let units = (f64::from(state_rate / UNIT_BYTES) * TICK.as_secs_f64()).ceil() as usize;
        let (mut server, pawn) = new_server(units)?;
        server.listen(self.network.listen(addr, identity.clone(), config.clone()));
        self.games.push(Game {
            client: new_client(&mut self.network, self.transport, machine, addr, &identity)?,
            server,
            machine,
            addr,
            identity,
            config,
            rng: self.rng.fork(),
            pawn,
            is_playing: true,
            calls_on_the_way: 0,
            received_by_last_frame: 0,
            download: None,
            measures: Measures::default(),
            end: None,
        });
        let joined =
            self.run_until(|stage| stage.games.iter().all(|game| game.client.is_synced()))?;
        ensure!(joined.is_some(), "a client could not join");
        Ok(())
    }

    pub fn path(&mut self) -> &mut Path {
        self.network.path(self.path)
    }

    /// Replaces the first game's server with a new one, as after a crash.
    pub fn restart_server(&mut self) -> Result<()> {
        let game = &mut self.games[0];
        let listener = self.network.listen(game.addr, game.identity.clone(), game.config.clone());
        (game.server, game.pawn) = new_server(game.server.world().iter::<Unit>().count())?;
        game.server.listen(listener);
        Ok(())
    }

    /// Gives the first game a new client.
    pub fn rejoin(&mut self) -> Result<()> {
        let game = &mut self.games[0];
        game.client =
            new_client(&mut self.network, self.transport, game.machine, game.addr, &game.identity)?;
        game.calls_on_the_way = 0;
        game.end = None;
        Ok(())
    }

    pub fn start_measuring(&mut self) {
        self.start = self.network.now();
        self.queue = Samples::default();
        for game in &mut self.games {
            game.measures = Measures::default();
        }
    }

    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        let end = self.network.now() + time;
        while self.network.now() < end {
            self.tick()?;
        }
        Ok(())
    }

    /// Returns how long it took to the client's frame in which `done` held, or `None` if none did.
    pub fn run_until(&mut self, mut done: impl FnMut(&Self) -> bool) -> Result<Option<Duration>> {
        let start = self.network.now();
        while self.network.now() < start + PATIENCE {
            self.tick()?;
            if done(self) {
                return Ok(Some(self.network.now() - TICK / 2 - start));
            }
        }
        Ok(None)
    }

    fn tick(&mut self) -> Result<()> {
        let now = self.network.now();
        let queueing = self.path().down.queueing(now);
        self.queue.push(queueing);
        for game in &mut self.games {
            game.server_tick(now)?;
        }
        self.network.advance(TICK / 2);
        for game in &mut self.games {
            game.client_frame(self.network.now())?;
        }
        self.network.advance(TICK / 2);
        Ok(())
    }

    /// Stops the games, and says whether each client comes to equal its server. The path stays as
    /// it is.
    pub fn verify(&mut self) -> Result<bool> {
        for game in &mut self.games {
            game.is_playing = false;
            if let Some(download) = &mut game.download {
                download.len = download.written;
            }
        }
        Ok(self.run_until(|stage| stage.games.iter().all(Game::agrees))?.is_some())
    }
}

fn new_server(units: usize) -> Result<(Server, Ref<Pawn>)> {
    let mut server = Server::new(&protocol()?, ServerConfig::default());
    let world = server.world_mut();
    let pawn =
        world.spawn_with(Pawn::default(), Spawn::new().owner(PLAYER).on_leave(OnLeave::Keep))?;
    for _ in 0..units {
        world.spawn(Unit::default())?;
    }
    Ok((server, pawn))
}

fn new_client(
    network: &mut Network,
    transport: Transport,
    machine: ClientMachine,
    addr: SocketAddr,
    identity: &Identity,
) -> Result<Client> {
    let fingerprint = identity.fingerprint();
    let connection = if transport == Transport::Quic {
        network.connect(machine, &[addr], Trust::fingerprint(fingerprint), Config::default())?
    } else {
        let browser =
            Browser { blocks_udp: transport == Transport::WebSocket, ..Browser::default() };
        network
            .open_page(machine, addr, Pins::Given(fingerprint.into()), browser, Config::default())
            .0
    };
    Ok(Client::new(&protocol()?, connection, ClientConfig::default()))
}

impl Game {
    pub fn spawn_cargo(&mut self, len: usize) -> Result<Ref<Cargo>> {
        let mut bytes = vec![0; len];
        self.rng.fill(&mut bytes);
        Ok(self.server.world_mut().spawn(Cargo { bytes, opened: false })?)
    }

    pub fn start_download(&mut self, len: usize) -> Result<()> {
        let writer = Some(self.server.open_stream(PLAYER, "map")?);
        self.download =
            Some(Download { writer, reader: None, len, written: 0, read: 0, is_intact: true });
        Ok(())
    }

    pub fn has_downloaded(&self) -> bool {
        self.download.as_ref().is_none_or(|download| download.read == download.len)
    }

    /// Bytes of messages that the server has sent the client.
    pub fn bytes_sent(&self) -> u64 {
        self.server.stats(PLAYER).map_or(0, |stats| stats.bytes_sent)
    }

    fn makes_calls(&self) -> bool {
        self.is_playing && self.client.is_synced() && self.server.clients().any(|id| id == PLAYER)
    }

    fn server_tick(&mut self, now: Duration) -> Result<()> {
        self.server.receive(now);
        while let Some(event) = self.server.next_event() {
            if let ServerEvent::Login(login) = event {
                self.server.accept(login, PLAYER)?;
            }
        }
        let stamp = now.as_micros() as u64;
        if self.makes_calls() {
            self.server.world_mut().call(self.pawn).down(stamp)?;
            self.calls_on_the_way += 1;
        }
        let world = self.server.world_mut();
        for made in std::mem::take(&mut world[self.pawn].calls) {
            self.measures.calls_up.push(now - made);
            self.calls_on_the_way = self.calls_on_the_way.saturating_sub(1);
        }
        if self.is_playing {
            world.each::<Unit>(|_, unit| {
                unit.written = stamp;
                unit.noise = std::array::from_fn(|_| self.rng.u64(..));
            });
        }
        if let Some(download) = &mut self.download {
            download.write();
        }
        self.server.send(now);
        Ok(())
    }

    fn client_frame(&mut self, now: Duration) -> Result<()> {
        self.client.receive(now);

        while let Some(event) = self.client.next_event() {
            match (event, &mut self.download) {
                (ClientEvent::Stream(reader), Some(download)) => download.reader = Some(reader),
                (ClientEvent::Disconnected(reason), _) => self.end = Some(reason),
                _ => {}
            }
        }
        if self.makes_calls() {
            self.client.world_mut().call(self.pawn).up(now.as_micros() as u64)?;
            self.calls_on_the_way += 1;
        }
        let world = self.client.world_mut();
        if let Ok(pawn) = world.get_mut(self.pawn) {
            for made in pawn.calls.drain(..) {
                self.measures.calls_down.push(now - made);
                self.calls_on_the_way = self.calls_on_the_way.saturating_sub(1);
            }
        }
        let oldest = world.iter::<Unit>().map(|(_, unit)| unit.written).min();
        self.measures.oldest = oldest.map(Duration::from_micros);
        if let Some(oldest) = self.measures.oldest {
            self.measures.staleness.push(now - oldest);
        }
        if let Some(download) = &mut self.download {
            download.read();
        }
        self.client.send(now);
        let received = self.client.stats().bytes_received;
        self.measures.received += received.saturating_sub(self.received_by_last_frame);
        self.received_by_last_frame = received;
        Ok(())
    }

    /// Whether the client has just what the server has, and every call and byte has arrived.
    fn agrees(&self) -> bool {
        let server = self.server.world();
        let client = self.client.world();
        client.len() == server.len()
            && server.iter::<Unit>().all(|(id, unit)| client.get(id).is_ok_and(|c| c == unit))
            && server
                .iter::<Cargo>()
                .all(|(id, cargo)| client.get(id).is_ok_and(|c| c.bytes == cargo.bytes))
            && self.calls_on_the_way == 0
            && self.has_downloaded()
            && self.download.as_ref().is_none_or(|download| download.is_intact)
    }
}

impl Download {
    /// The period is no power of two, so a chunk in the wrong place shows.
    fn byte_at(offset: usize) -> u8 {
        (offset % 251) as u8
    }

    fn write(&mut self) {
        while self.written < self.len
            && let Some(writer) = &mut self.writer
        {
            let end = self.len.min(self.written + 8192);
            let chunk: Vec<u8> = (self.written..end).map(Self::byte_at).collect();
            let Ok(taken) = writer.write(&chunk) else { return };
            self.written += taken;
        }
        if let Some(writer) = self.writer.take() {
            writer.finish();
        }
    }

    fn read(&mut self) {
        let Some(reader) = &mut self.reader else { return };
        let mut bytes = Vec::new();
        if let Err(error) = reader.read_to_end(&mut bytes) {
            self.is_intact &= error.kind() == ErrorKind::WouldBlock;
        }
        self.is_intact &= (self.read..).zip(&bytes).all(|(at, byte)| *byte == Self::byte_at(at));
        self.read += bytes.len();
    }
}
