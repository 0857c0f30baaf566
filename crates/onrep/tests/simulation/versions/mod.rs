//! Random games whose clients and feed readers are of three releases, and the replays of those games.
//!
//! | file | job |
//! | --- | --- |
//! | `v1.rs`, `v2.rs`, `v3.rs`, `builds.rs` | The releases, and the conversions between them in plain Rust. |
//! | `deeds.rs`, `model.rs` | The server's game, and who may see what of it. |
//! | `ledger.rs` | What has to become of each call, reply, input and write. |
//! | `player.rs`, `reader.rs` | The games of clients and feed readers. |
//! | `takes.rs` | What each recording has to play as. |

mod builds;
mod deeds;
mod ledger;
mod model;
mod player;
mod reader;
mod takes;
mod v1;
mod v2;
mod v3;

use std::time::Duration;

use fastrand::Rng;
use onrep::feed::FeedConfig;
use onrep::prelude::*;
use onrep::profile::Relevance;
use onrep::save::Load;

use self::builds::{BUILDS, Build, Heard, Pending, is_chest};
use self::deeds::{Kit, TRIM};
use self::ledger::{Account, Ledger, is_multicast};
use self::model::{Model, Viewer};
use self::player::Player;
use self::reader::Reader;
use self::takes::{Shot, Source, Take};
use self::v3::{Dial, Hero, Stepped};
use crate::authority::client_id;
use crate::network::{Line, Reach};
use crate::player::check_reason;

/// The thinnest link carries the largest game well within this.
const PATIENCE: Duration = Duration::from_secs(600);
/// Longer than any packet is held, so a ghost that is still on its way shows.
const LINGER: Duration = Duration::from_secs(4);
/// In the quiet, links keep their faults for this many ticks.
const BAD_QUIET_TICKS: u32 = 10;
/// With this many clients, an actor has too many for exact records.
const CROWD: usize = 11;

struct Game {
    rng: Rng,
    now: Duration,
    is_playing: bool,
    server: Server,
    model: Model,
    ledger: Ledger,
    kits: Vec<Kit>,
    players: Vec<Option<Player>>,
    /// Each connection, with the release that made it.
    lines: Vec<(Line, Build)>,
    readers: Vec<Reader>,
    /// The server's recordings.
    takes: Vec<Take>,
    /// Whether this game makes recordings.
    is_recorded: bool,
    /// The server does up to this many things in a tick.
    pace: u8,
}

pub fn play(seed: u64) {
    let mut game = Game::new(Rng::with_seed(seed ^ 0x7e25_1035).fork());
    let tick = Duration::from_millis(game.rng.choice([33, 50, 100]).unwrap());
    for _ in 0..game.rng.u32(50..160) {
        game.step(tick);
    }
    game.settle();
    let of_clients = game.players.iter_mut().flatten().filter_map(|player| player.take.take());
    for take in of_clients.chain(game.takes) {
        take.check(true, &mut game.rng);
    }
}

fn reach_of(client: usize) -> Reach {
    match client {
        0 => Reach::Host,
        1 => Reach::Scripted,
        _ => Reach::Random,
    }
}

impl Game {
    fn new(mut rng: Rng) -> Self {
        let grace = Duration::from_millis(rng.choice([0, 700, 30_000, 30_000]).unwrap());
        let config = ServerConfig::default().resume_grace(grace);
        // It is drawn in any build, so that a seed plays the same game with the feature and without.
        let _threads = rng.usize(1..=3);
        #[cfg(feature = "threads")]
        let config = config.threads(_threads);
        let mut server = Server::new(Build::V3.protocol(), config);
        server.world_mut().insert_resource(Stepped::default());

        if rng.u8(..4) == 0 {
            server.start_profiling();
        }

        let mut model = Model::default();
        model.clients = if rng.u8(..12) == 0 { CROWD } else { rng.usize(3..=5) };
        let mut readers = Vec::new();
        if rng.u8(..3) == 0 {
            server.enable_feed(FeedConfig::default().max_notes(rng.choice([10, 100_000]).unwrap()));
            for build in BUILDS {
                readers.push(Reader::new(build, rng.bool().then(|| rng.usize(..model.clients))));
            }
        }
        Self {
            now: Duration::ZERO,
            is_playing: true,
            kits: deeds::set_up(server.world_mut(), &mut model, &mut rng),
            players: (0..model.clients).map(|_| None).collect(),
            server,
            model,
            ledger: Ledger::default(),
            lines: Vec::new(),
            readers,
            takes: Vec::new(),
            is_recorded: rng.u8(..3) > 0,
            pace: rng.choice([1, 3, 8]).unwrap(),
            rng,
        }
    }

    fn step(&mut self, tick: Duration) {
        self.now += tick;
        trace!("--- tick at {:?}", self.now);
        for client in 0..self.players.len() {
            self.come_and_go(client);
        }
        self.server.receive(self.now);
        self.take_events();
        let calls = if self.is_playing { self.act() } else { Vec::new() };
        self.model.note_tick(self.server.world_mut());
        let made: Vec<_> =
            calls.into_iter().map(|(call, reply)| self.expect(call, reply)).collect();
        self.server.send(self.now);
        self.shoot(&made);
        for (line, build) in &self.lines {
            for marker in line.watch.lock().unwrap().markers.drain(..) {
                self.model.check_marker(marker, line.client, *build);
            }
        }
        for reader in &mut self.readers {
            while self.rng.u8(..8) == 0 {
                reader.pull(&mut self.server, &self.model, &mut self.rng);
            }
        }
        self.run_clients();
        self.ledger.check_replies();
    }

    fn run_clients(&mut self) {
        for player in self.players.iter_mut().flatten() {
            if reach_of(player.number) == Reach::Random && self.rng.u8(..8) == 0 {
                continue;
            }
            if self.is_recorded && player.take.is_none() && self.rng.u8(..120) == 0 {
                player.record(&mut self.rng);
            }
            player.client.receive(self.now);
            player.take_events(&self.model, &mut self.ledger);
            if self.is_playing {
                player.act(self.kits[player.number], &mut self.ledger, &mut self.rng);
            }
            player.client.send(self.now);
        }
    }

    fn come_and_go(&mut self, number: usize) {
        let (reach, roll) = (reach_of(number), self.rng.u16(..1000));
        let Some(line) = self.players[number].as_ref().and_then(|player| player.line) else {
            if !self.is_playing || roll < 200 {
                self.connect(number);
            }
            return;
        };
        if !self.is_playing {
            return;
        }
        self.lines[line].0.change_weather(reach, &mut self.rng);
        match roll {
            0..2 => _ = self.server.kick(client_id(number), "at random"),
            2..16 => self.connect(number),
            16..36 if reach != Reach::Host => {
                let budget = self.rng.choice([None, Some(1000), Some(4000)]).unwrap();
                _ = self.server.set_bandwidth(client_id(number), budget);
            }
            _ => {}
        }
    }

    fn connect(&mut self, number: usize) {
        let (reach, line) = (reach_of(number), self.lines.len());
        self.ledger.accounts.push(Account::default());
        if (reach == Reach::Host || self.rng.u8(..3) == 0)
            && let Some(player) = self.players[number].take()
        {
            trace!("client {number} quits");
            if let Some(take) = player.take {
                take.check(false, &mut self.rng);
            }
        }
        if reach == Reach::Host {
            let client = self.server.connect_local(client_id(number));
            self.lines.push((Line::host(number), Build::V3));
            self.players[number] = Some(Player::new(number, Build::V3, client, line));
            return;
        }
        let (mut dialled, ours, theirs) = Line::dial(number, reach, &mut self.rng);
        if !self.is_playing {
            dialled.heal(true);
        }
        self.server.add_connection(ours);
        let player = match &mut self.players[number] {
            Some(player) => {
                player.client.reconnect(theirs);
                player.line = Some(line);
                player
            }
            vacant => {
                let build = BUILDS[self.rng.usize(..5) / 2];
                trace!("client {number} runs {build:?}");
                let config = ClientConfig::default().token(number.to_string());
                let client = Client::new(build.protocol(), theirs, config);
                vacant.insert(Player::new(number, build, client, line))
            }
        };
        self.lines.push((dialled, player.build));
    }

    fn take_events(&mut self) {
        while let Some(event) = self.server.next_event() {
            trace!("server: {event:?}");
            match event {
                ServerEvent::Login(login) => {
                    let client = client_id(login.token().parse().unwrap());
                    _ = self.server.accept(login, client);
                }
                ServerEvent::Joined(client) => self.ledger.begin_session(client.get() as usize),
                ServerEvent::Left { reason, .. } => check_reason(&reason),
                ServerEvent::Call(call) => self.ledger.serve(call),
                ServerEvent::Rejected(rejection) => {
                    let lines = self.welcomed(rejection.client.unwrap().get() as usize);
                    self.ledger.take_rejection(&rejection, &lines);
                }
                event @ (ServerEvent::Unsendable { .. } | ServerEvent::Mismatched { .. }) => {
                    panic!("{event:?}")
                }
                _ => {}
            }
        }
        self.ledger.check_reports();
        let world = self.server.world_mut();
        for (pawn, input) in world.resource_mut::<Stepped>().unwrap().0.drain(..) {
            self.ledger.take_step(pawn, &input);
        }
        for (_, Dial { knob, .. }) in world.iter::<Dial>() {
            let level = self.ledger.writes.get(&knob.number).copied().unwrap_or(0);
            assert_eq!((knob.level, knob.trim), (level, TRIM), "a write is converted wrongly");
        }
    }

    /// A client's lines that the server has welcomed, oldest first.
    fn welcomed(&self, client: usize) -> Vec<usize> {
        let is_welcomed =
            |line: &Line| line.client == client && line.watch.lock().unwrap().welcomed;
        (0..self.lines.len()).filter(|line| is_welcomed(&self.lines[*line].0)).collect()
    }

    /// The server's own step. It gives the calls that it has made.
    fn act(&mut self) -> Vec<(Heard, Option<Pending>)> {
        let Self { server, model, ledger, kits, rng, .. } = self;
        if self.is_recorded && self.takes.len() < 2 && rng.u8(..40) == 0 {
            let client = rng.usize(..kits.len());
            let viewer = if rng.bool() { Viewer::Camera(client) } else { Viewer::Everything };
            let record = |sink| match viewer {
                Viewer::Everything => server.record(sink),
                _ => server.record_view(client_id(client), sink),
            };
            self.takes.push(Take::start(Source::Server(viewer), record, rng));
        }
        if let Some(take) = self.takes.pop_if(|_| rng.u8(..100) == 0) {
            take.check(false, rng);
        }

        if rng.u16(..400) == 0 {
            trace!("the server loads a save");
            let text = server.snapshot().to_json().unwrap();
            server.load_json(text, Load::new()).unwrap();
            model.births.clear();
        }

        let world = server.world_mut();
        deeds::move_motes(world, rng);
        for _ in 0..rng.u8(..=self.pace) {
            deeds::do_something(world, model, kits, rng);
        }
        let mut calls = Vec::new();
        while rng.u8(..3) == 0 {
            let hero = rng.choice(deeds::all::<Hero>(world)).unwrap();
            let name = rng.choice(["sparkle", "cheer", "blink", "hint", "ask", "quiz"]).unwrap();
            if is_multicast(name) || world.owning_client(hero).is_some() {
                let wish = ledger.wish(hero.any(), name, rng);
                trace!("the server makes {wish:?}");
                calls.push(v3::make(world, &wish).unwrap());
            }
        }
        calls
    }

    /// Whether a viewer that runs this release is one of those that a call of this tick is for.
    fn is_for(&self, call: &Heard, viewer: Viewer, build: Build) -> bool {
        let rights = self.model.rights(call.actor, viewer, build);
        let is_player = viewer != Viewer::Everything;
        rights.is_some_and(|rights| is_multicast(call.name) || (is_player && rights.is_owner))
    }

    /// Notes what has to become of a call that is about to be sent.
    fn expect(&mut self, call: Heard, reply: Option<Pending>) -> Heard {
        let mut owner = None;
        for client in 0..self.players.len() {
            // A host's line is not watched, so only its last can be open.
            let is_open = |line: &usize| !self.lines[*line].0.watch.lock().unwrap().dropped;
            let Some(line) = self.welcomed(client).into_iter().rev().find(is_open) else {
                continue;
            };
            let build = self.lines[line].1;
            let Some(version) = self.server.world().client_version(client_id(client)) else {
                continue;
            };
            assert_eq!(Build::of_version(version), build);
            if !self.is_for(&call, Viewer::Client(client), build) {
                continue;
            }
            owner = Some((line, build));
            if build.has_call(call.name) {
                self.ledger.accounts[line].to_client.push(build.heard(&call));
            } else {
                self.ledger.expect_report(client, call.name);
            }
        }
        if let Some(reply) = reply {
            let build = owner.map(|(_, build)| build).filter(|build| build.has_call(call.name));
            let echo = build.map(|build| build.heard(&call).item.upgraded().into());
            self.ledger.await_reply(call.number, reply, owner.map(|(line, _)| line), echo);
        }
        call
    }

    /// Notes what each of the server's recordings has to hold of this tick.
    fn shoot(&mut self, calls: &[Heard]) {
        let mut takes = std::mem::take(&mut self.takes);
        for take in &mut takes {
            let Source::Server(viewer) = take.source else { continue };
            let session = match viewer {
                Viewer::Camera(client) => {
                    self.server.world().client_version(client_id(client)).map(Build::of_version)
                }
                _ => Some(Build::V3),
            };
            let is_heard = |call: &&Heard| session.is_some_and(|it| self.is_for(call, viewer, it));
            let calls = calls.iter().filter(is_heard).cloned().collect();
            let scene = self.model.scene_in(viewer, session, Build::V3);
            // A view gets a chest's next round only once its client has acknowledged the end of the last.
            let may_wait = |id: &AnyRef| {
                let Viewer::Camera(client) = viewer else { return false };
                let relevance = self.server.explain(client_id(client), *id).relevance;
                session.is_some()
                    && matches!(relevance, Relevance::PlacedAgain | Relevance::NotConnected)
            };
            let unsure =
                scene.keys().copied().filter(|id| is_chest(*id)).filter(may_wait).collect();
            take.shoot(Some(Shot { scene, calls, unsure }));
        }
        self.takes = takes;
    }

    fn settle(&mut self) {
        self.is_playing = false;
        let deadline = self.now + PATIENCE;
        let mut calm = self.now;
        for ticks in 0.. {
            if ticks == 0 || ticks == BAD_QUIET_TICKS {
                for (line, _) in &mut self.lines {
                    line.heal(ticks > 0);
                }
            }
            self.step(
                (Duration::from_millis(100) + Duration::from_millis(20) * ticks).min(LINGER / 4),
            );
            if ticks <= BAD_QUIET_TICKS {
                calm = self.now;
            } else if let Some(complaint) = self.lag() {
                assert!(self.now < deadline, "{complaint}");
                calm = self.now;
            } else if self.now >= calm + LINGER {
                break;
            }
        }
        for reader in &mut self.readers {
            reader.catch_up(&mut self.server, &self.model, &mut self.rng);
        }
    }

    /// What has yet to arrive somewhere, if anything.
    fn lag(&self) -> Option<String> {
        self.players.iter().flatten().find_map(|player| {
            let lag = player.lag(&self.model, &self.ledger)?;
            Some(format!("client {}, of {:?}: {lag}", player.number, player.build))
        })
    }
}
