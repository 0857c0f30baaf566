//! Playing any bytes at all to a server or a client of the zoo, and recording honest ones to start
//! from. The fuzz targets include this file.
//!
//! A script is a series of steps: a byte for the channel or the end of a tick, a length in two
//! bytes, and a message. The seed chooses the [`Game`], and what that does at random.

use std::sync::LazyLock;
use std::time::Duration;

use fastrand::Rng;
use onrep::StreamReader;
use onrep::link::{self, Channel, Connection, Disconnect, MemoryConnection};
use onrep::prelude::*;

use super::action_zoo::{self, Player, Prop};
use super::zoo::{self, Crate, TICK};

static PLAIN: LazyLock<Protocol> = LazyLock::new(zoo::protocol);
static WITH_ACTION: LazyLock<Protocol> =
    LazyLock::new(|| action_zoo::with_types(zoo::types()).build().unwrap());

const CHANNELS: [Channel; 3] = [Channel::Datagram, Channel::Ordered, Channel::Unordered];
const PEER: ClientId = ClientId::new(2);
const MAX_TICKS: usize = 24;

/// What is played. Action types change the form of messages that every game sends.
#[derive(Clone, Copy, PartialEq)]
pub enum Game {
    /// The zoo, in a protocol with no action types.
    Plain,
    /// The action zoo alone, so that its few bytes are not lost among the zoo's.
    Action,
    Both,
}

impl Game {
    pub const ALL: [Self; 3] = [Self::Plain, Self::Action, Self::Both];

    pub fn of(seed: u8) -> Self {
        Self::ALL[usize::from(seed) % Self::ALL.len()]
    }

    fn has_zoo(self) -> bool {
        self != Self::Action
    }

    fn has_action(self) -> bool {
        self != Self::Plain
    }

    fn protocol(self) -> &'static Protocol {
        if self.has_action() { &WITH_ACTION } else { &PLAIN }
    }

    /// Places a part of the level.
    fn place(self, world: &mut World, part: &str) {
        if self.has_zoo() {
            zoo::place(world, part);
        }
        if self.has_action() {
            action_zoo::place(world, part);
        }
    }

    fn join(self, world: &mut World, client: ClientId, rng: &mut Rng) {
        if self.has_zoo() {
            zoo::join(world, client, rng);
        }
        if self.has_action() {
            action_zoo::join(world, client);
        }
    }
}

/// A message, or the end of a tick.
pub type Step = Option<(Channel, Vec<u8>)>;

pub fn encode(steps: &[Step]) -> Vec<u8> {
    let encode = |step: &Step| match step {
        None => vec![3],
        Some((channel, message)) => {
            [&[*channel as u8][..], &(message.len() as u16).to_le_bytes(), message].concat()
        }
    };
    steps.iter().flat_map(encode).collect()
}

pub fn decode(mut script: &[u8]) -> Vec<Step> {
    let mut steps = Vec::new();
    while let Some(code) = script.split_off_first() {
        steps.push(CHANNELS.get(usize::from(code & 3)).and_then(|channel| {
            let (len, rest) = script.split_first_chunk()?;
            let message;
            (message, script) = rest.split_at(rest.len().min(u16::from_le_bytes(*len).into()));
            Some((*channel, message.to_vec()))
        }));
    }
    steps
}

/// A server with one healthy client, and the far end of a second connection.
struct Host {
    game: Game,
    server: Server,
    healthy: Client,
    peer: MemoryConnection,
    streams: Vec<StreamReader>,
    unsendable: bool,
    rng: Rng,
    now: Duration,
}

impl Host {
    fn new(seed: u8) -> Self {
        let config = ServerConfig::default().resume_grace(Duration::from_secs(1));
        let game = Game::of(seed);
        let mut server = Server::new(game.protocol(), config);
        for part in ["north", "south"] {
            game.place(server.world_mut(), part);
        }
        if game.has_zoo() {
            zoo::set_up(server.world_mut());
        }
        if game.has_action() {
            action_zoo::set_up(server.world_mut());
        }
        let (healthy, (ours, peer)) = (server.connect_local(ClientId::new(1)), link::memory());
        server.add_connection(ours);
        let (rng, now) = (Rng::with_seed(seed.into()), Duration::ZERO);
        Self { game, server, healthy, peer, streams: Vec::new(), unsendable: false, rng, now }
    }

    fn tick(&mut self) {
        self.peer.flush(self.now);
        self.now += TICK;
        self.server.receive(self.now);
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => _ = self.server.accept(login, PEER),
                ServerEvent::Joined(id) => {
                    self.game.join(self.server.world_mut(), id, &mut self.rng)
                }
                ServerEvent::Stream { reader, .. } => self.streams.push(reader),
                ServerEvent::Call(call) => {
                    if self.game.has_action() {
                        _ = call.all_as_seen::<Prop>(self.server.world()).count();
                    }
                    zoo::answer(call);
                }
                ServerEvent::Unsendable { .. } => self.unsendable = true,
                _ => {}
            }
        }
        zoo::read(&mut self.streams);
        if self.game.has_zoo() {
            zoo::serve(&mut self.server, PEER, &mut self.rng);
        }
        if self.game.has_action() {
            action_zoo::serve(&mut self.server, PEER, &mut self.rng);
        }
        self.server.send(self.now);
        self.healthy.receive(self.now);
        while self.healthy.next_event().is_some() {}
        if self.game.has_action() {
            action_zoo::check(self.server.world());
            action_zoo::check(self.healthy.world());
        }
        self.healthy.send(self.now);
    }
}

/// A client, and the far end of its connection.
struct Guest {
    game: Game,
    client: Client,
    player: Player,
    peer: MemoryConnection,
    streams: Vec<StreamReader>,
    end: Option<Disconnect>,
    rng: Rng,
    now: Duration,
}

impl Guest {
    fn new(seed: u8) -> Self {
        let (ours, peer) = link::memory();
        let game = Game::of(seed);
        let mut client =
            Client::new(game.protocol(), ours, ClientConfig::default().max_world_bytes(4 << 20));
        game.place(client.world_mut(), "north");
        let (rng, now) = (Rng::with_seed(seed.into()), Duration::ZERO);
        Self {
            game,
            client,
            player: Player::default(),
            peer,
            streams: Vec::new(),
            end: None,
            rng,
            now,
        }
    }

    fn tick(&mut self) {
        self.peer.flush(self.now);
        self.now += TICK;
        if self.now == TICK * 6 {
            self.game.place(self.client.world_mut(), "south");
        }
        self.client.receive(self.now);
        while let Some(event) = self.client.next_event() {
            match event {
                ClientEvent::Stream(reader) => self.streams.push(reader),
                ClientEvent::LevelLoaded(level) => zoo::place_level(self.client.world_mut(), level),
                ClientEvent::Disconnected(reason) => self.end = Some(reason),
                _ => {}
            }
        }
        zoo::read(&mut self.streams);
        if self.game.has_zoo() {
            zoo::play(&mut self.client, &mut self.rng);
        }
        if self.game.has_action() {
            self.player.play(&mut self.client, &mut self.rng);
        }
        self.client.send(self.now);
    }
}

fn feed(peer: &mut MemoryConnection, tick: &[Step]) {
    for (channel, message) in tick.iter().flatten() {
        if *channel != Channel::Datagram || message.len() <= link::MAX_DATAGRAM {
            peer.send(*channel, message);
        }
    }
}

fn drain(peer: &mut MemoryConnection) -> Vec<Step> {
    peer.poll(Duration::ZERO);
    let mut message = Vec::new();
    std::iter::from_fn(|| Some(Some((peer.recv(&mut message)?.channel, message.clone())))).collect()
}

/// What an honest client and server send, in that order, with a fifth of the datagrams lost.
pub fn record(seed: u8, ticks: usize) -> (Vec<Step>, Vec<Step>) {
    let (mut host, mut guest, mut rng) = (Host::new(seed), Guest::new(seed), Rng::with_seed(1));
    let mut relay = |from: &mut _, to: &mut _, log: &mut Vec<Step>| {
        let mut steps = drain(from);
        steps.retain(|step| !matches!(step, Some((Channel::Datagram, _))) || rng.u8(..5) > 0);
        feed(to, &steps);
        log.extend(steps.into_iter().chain([None]));
    };
    let (mut up, mut down) = (Vec::new(), Vec::new());
    for _ in 0..ticks {
        relay(&mut guest.peer, &mut host.peer, &mut up);
        host.tick();
        relay(&mut host.peer, &mut guest.peer, &mut down);
        guest.tick();
    }
    assert_eq!(guest.end, None);
    (up, down)
}

/// Plays `steps` to a server, and gives the reason if it drops their sender. Panics if its other
/// client suffers.
pub fn to_server(seed: u8, steps: &[Step]) -> Option<Disconnect> {
    let mut host = Host::new(seed);
    for tick in steps.split(Option::is_none).take(MAX_TICKS) {
        feed(&mut host.peer, tick);
        host.tick();
        drain(&mut host.peer);
        if host.peer.closed().is_some() {
            break;
        }
    }
    host.tick();
    assert!(host.healthy.is_connected());
    for (actor, truth) in host.server.world().iter::<Crate>().filter(|_| !host.unsendable) {
        if host.server.world().role(actor) != host.healthy.world().role(actor)
            && let Ok(replica) = host.healthy.world().get(actor)
        {
            assert_eq!(replica.values, truth.values);
        }
    }
    host.peer.closed()
}

/// Plays `steps` to a client, and gives the reason if it hangs up.
pub fn to_client(seed: u8, steps: &[Step]) -> Option<Disconnect> {
    let mut guest = Guest::new(seed);
    for tick in steps.split(Option::is_none).take(MAX_TICKS) {
        feed(&mut guest.peer, tick);
        guest.tick();
        if guest.end.is_some() {
            break;
        }
    }
    guest.end
}
