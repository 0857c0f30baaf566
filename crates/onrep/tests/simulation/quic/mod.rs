//! The QUIC form of the simulation: a server and its clients on the real transport, over random
//! UDP paths that keep changing.
//!
//! After every tick no client has been dropped, calls and byte streams have come in order both
//! ways, and a client on a fair path has fresh state. At the end the paths clear, everything
//! arrives, and each client equals the server.
//!
//! In the browser form some clients are pages, on WebTransport or a WebSocket, whose tabs are now and
//! then hidden or frozen.

mod actors;
mod player;
mod tab;
mod transfer;
mod weather;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::quic::{Config, Trust};
use onrep_quic::Browsers;
use onrep_quic::simulation::{self, Browser, Network, Pins};

use self::actors::{Pawn, Prop, noise, protocol};
use self::player::Player;
use self::tab::Tab;
use self::weather::Weather;
use crate::for_each_seed;

/// How long a clear path gets to deliver all that is outstanding. That may be megabytes, over as
/// few as four streams at a time.
const SETTLING_TIME: Duration = Duration::from_secs(120);

#[test]
fn games_over_quic_keep_the_guarantees() {
    for_each_seed(0..20, |seed| _ = Game::new(seed, Clients::Native).play());
}

#[test]
fn games_in_browsers_keep_the_guarantees() {
    for_each_seed(0..12, |seed| _ = Game::new(seed, Clients::Mixed).play());
}

#[test]
fn a_seed_replays_packet_for_packet() {
    for (seed, clients) in [(0, Clients::Native), (1, Clients::Native), (2, Clients::Mixed)] {
        assert!(Game::new(seed, clients).play() == Game::new(seed, clients).play(), "seed {seed}");
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Clients {
    Native,
    /// The first is a page, and each other one may be.
    Mixed,
}

struct Game {
    rng: Rng,
    network: Network,
    tick: Duration,
    server: Server,
    props: Vec<Ref<Prop>>,
    players: Vec<Player>,
    /// One for each path. Several players may share one.
    weathers: Vec<Weather>,
    /// The bytes that each path had been offered, each way, after each tick.
    history: Vec<u64>,
}

impl Game {
    fn new(seed: u64, clients: Clients) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut network = Network::new(rng.u64(..));
        let is_v6 = rng.u8(..4) == 0;
        let ip = |host: u32| match is_v6 {
            true => IpAddr::from(Ipv6Addr::from_bits(0x2001_0db8 << 96 | u128::from(host) << 64)),
            false => IpAddr::from(Ipv4Addr::from_bits(0x0a00_0000 | host << 16)),
        };
        let addr = SocketAddr::new(ip(100), 7777);
        let identity = simulation::identity();
        let trust = Trust::fingerprint(identity.fingerprint());
        let pins = Pins::Given(identity.fingerprint().into());
        let mut config = Config::default().max_open_streams(rng.choice([4, 128, 128]).unwrap());
        if clients == Clients::Mixed {
            // After an outage a browser waits as long again before it sends, as TCP does.
            config = config.browsers(Browsers::public()).timeout(Duration::from_secs(30));
        }
        let mut server = Server::new(&protocol(), ServerConfig::default());
        server.listen(network.listen(addr, identity, config.clone()));

        let mut weathers: Vec<Weather> = Vec::new();
        let mut players = Vec::new();
        for index in 0..rng.u32(1..=3) {
            if weathers.is_empty() || rng.bool() {
                weathers.push(Weather::new(&mut network, rng.fork()));
            }
            let path = weathers.len() - 1;
            let machine = weathers[path].add_client(&mut network, ip(index));
            let (connection, tab) = if clients == Clients::Mixed && (index == 0 || rng.bool()) {
                let browser = Browser { blocks_udp: rng.bool(), ..Browser::default() };
                let (connection, id) =
                    network.open_page(machine, addr, pins.clone(), browser, config.clone());
                let tab = Tab::new(id, connection.transport(), rng.fork());
                (connection, Some(tab))
            } else {
                (network.connect(machine, &[addr], trust.clone(), config.clone()).unwrap(), None)
            };
            let id = ClientId::new(index.into());
            let rules = Spawn::new().owner(id).on_leave(OnLeave::Keep);
            let pawn = server.world_mut().spawn_with(Pawn::default(), rules).unwrap();
            players.push(Player::new(id, pawn, path, connection, tab));
        }
        let tick = Duration::from_secs(1) / rng.choice([20, 30, 30, 60]).unwrap();
        trace!("{} players on {} paths, a tick of {tick:?}", players.len(), weathers.len());
        Self { rng, network, tick, server, props: vec![], players, weathers, history: vec![] }
    }

    fn play(mut self) -> Vec<u64> {
        self.settle();
        let end = self.network.now() + Duration::from_secs(self.rng.u64(4..14));
        while self.network.now() < end || self.weathers.iter().any(Weather::is_out) {
            if self.network.now() < end {
                self.change_world();
            }
            for weather in &mut self.weathers {
                weather.step(&mut self.network, end);
            }
            self.step();
        }
        for weather in &mut self.weathers {
            weather.clear(&mut self.network);
        }
        self.settle();
        // A page is not told why its path fails.
        if self.rng.u8(..16) == 0 && self.players.iter().all(|player| player.tab.is_none()) {
            self.break_the_mtu();
        }
        self.history
    }

    /// Runs until everything has arrived, and every path has had its freshness checked.
    fn settle(&mut self) {
        let deadline = self.network.now() + SETTLING_TIME;
        loop {
            self.step();
            let now = self.network.now();
            let missing = self.players.iter().find_map(|player| player.missing(&self.server));
            if missing.is_none() && self.weathers.iter().all(|path| !path.is_recovering(now)) {
                return;
            }
            assert!(now < deadline, "convergence: {missing:?} on a clear path");
        }
    }

    fn change_world(&mut self) {
        let rng = &mut self.rng;
        let world = self.server.world_mut();
        if self.props.len() < 12 && rng.u8(..10) == 0 {
            self.props.push(world.spawn(Prop { number: 0, blob: noise(rng, 5000) }).unwrap());
        }
        if !self.props.is_empty() && rng.u8(..40) == 0 {
            world.despawn(self.props.swap_remove(rng.usize(..self.props.len()))).unwrap();
        }
        for prop in &self.props {
            match rng.u8(..) {
                0 => world[*prop].blob = noise(rng, 5000),
                1..100 => world[*prop].number = rng.u64(..),
                _ => {}
            }
        }
        for player in &mut self.players {
            player.act(&mut self.server, rng);
            if let Some(tab) = &mut player.tab {
                tab.maybe_hide(&mut self.network);
            }
        }
    }

    fn step(&mut self) {
        self.exchange();
        let now = self.network.now();
        for player in &mut self.players {
            assert_eq!(player.end, None, "{:?} was dropped at {now:?}", player.id);
            player.check_order(&self.server);
            let weather = &self.weathers[player.path];
            let oldest = match &player.tab {
                Some(tab) => tab.oldest_allowed(weather, now),
                None => weather.oldest_allowed(now, self.tick),
            };
            if let Some(oldest) = oldest {
                player.check_freshness(oldest, now);
            }
        }
    }

    fn exchange(&mut self) {
        let now = self.network.now();
        self.server.receive(now);
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => {
                    let id = ClientId::new(login.token().parse().unwrap());
                    self.server.accept(login, id).unwrap();
                }
                ServerEvent::Stream { client, reader, .. } => {
                    let player = self.players.iter_mut().find(|player| player.id == client);
                    player.unwrap().on_stream(reader);
                }
                _ => {}
            }
        }
        for player in &mut self.players {
            self.server.world_mut()[player.pawn].written_micros = now.as_micros() as u64;
        }
        self.server.send(now);
        self.network.advance(self.tick / 2);
        for player in &mut self.players {
            if player.tab.as_mut().is_none_or(|tab| tab.has_frame(&mut self.network)) {
                player.frame(self.network.now());
            }
        }
        self.network.advance(self.tick / 2);
        for weather in &self.weathers {
            let path = self.network.path(weather.path);
            self.history.extend([path.up.offered, path.down.offered]);
        }
    }

    /// No QUIC connection can live on such a path, and each player has to be told so.
    fn break_the_mtu(&mut self) {
        trace!("{:?}: every MTU is 1,100", self.network.now());
        for weather in &self.weathers {
            self.network.path(weather.path).change(|link| link.mtu = 1100);
        }
        let blob = (0..5000).map(|_| self.rng.u8(..)).collect();
        self.server.world_mut().spawn(Prop { number: 0, blob }).unwrap();
        let deadline = self.network.now() + SETTLING_TIME;
        while self.players.iter().any(|player| player.end.is_none()) {
            assert!(self.network.now() < deadline, "an actor was lost silently");
            self.exchange();
        }
        for end in self.players.iter().flat_map(|player| &player.end) {
            assert!(end.text().contains("MTU"), "{end}");
        }
    }
}
