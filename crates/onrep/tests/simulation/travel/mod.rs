//! Random games of levels and replies, on bad links.
//!
//! | file | job |
//! | --- | --- |
//! | `model.rs`, `deeds.rs` | The server's game, and who may see what of it. |
//! | `actors.rs`, `handlers.rs` | The types, and what their calls do on the server. |
//! | `ledger.rs`, `promise.rs` | How each reply resolves, and the state that it comes with. |
//! | `player.rs`, `reader.rs`, `stage.rs` | The games of clients and feed readers, and their levels. |
//! | `replicas.rs`, `mirror.rs` | What a world has to hold, and a copy kept from its changes. |
//! | `takes.rs` | What a replay of the game has to play as. |
//! | `cases.rs` | What the default seeds have to reach. |

mod actors;
mod cases;
mod deeds;
mod handlers;
mod ledger;
mod mirror;
mod model;
mod player;
mod promise;
mod reader;
mod replicas;
mod stage;
mod takes;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use onrep::feed::FeedConfig;
use onrep::prelude::*;

pub use self::cases::check_all_were_reached;

use self::actors::{Core, Prop, protocol};
use self::cases::{Case, reach, reach_if};
use self::ledger::{Owed, Replies};
use self::mirror::Mirror;
use self::model::{CLIENTS, Model, Shared};
use self::player::Player;
use self::reader::Reader;
use self::takes::Crew;
use crate::authority::client_id;
use crate::network::{Line, Reach};
use crate::player::check_reason;

/// The thinnest link carries the largest game well within this.
const PATIENCE: Duration = Duration::from_secs(600);
/// Longer than any packet is held, so a ghost that is still on its way shows.
const LINGER: Duration = Duration::from_secs(4);
/// In the quiet, links keep their faults for this many ticks.
const BAD_QUIET_TICKS: u32 = 10;

struct Game {
    rng: Rng,
    now: Duration,
    protocol: Protocol,
    server: Server,
    shared: Shared,
    mirror: Mirror,
    replies: Replies,
    owed: Vec<Owed>,
    reaches: [Reach; CLIENTS],
    players: [Option<Player>; CLIENTS],
    /// Each connection, with the session that was opened on it.
    lines: Vec<(Line, Option<usize>)>,
    readers: Vec<Reader>,
    crew: Crew,
    /// The server does up to this many things in a tick.
    pace: u8,
}

pub fn play(seed: u64) {
    let mut game = Game::new(Rng::with_seed(seed ^ 0x7_2a7e1).fork(), Crew::new(seed));
    let tick = Duration::from_millis(game.rng.choice([33, 50, 100]).unwrap());
    for _ in 0..game.rng.u32(60..200) {
        game.step(tick);
    }
    game.settle();
    game.crew.check(&game.protocol, &game.shared.lock(), &mut game.players);
    for player in game.players.into_iter().flatten() {
        player.call_and_leave(game.now, &mut game.rng);
    }
}

impl Game {
    fn new(mut rng: Rng, crew: Crew) -> Self {
        let protocol = protocol(rng.choice([2, 4, 1024]).unwrap());
        let grace = Duration::from_millis(rng.choice([0, 700, 30_000, 30_000]).unwrap());
        let config = ServerConfig::default().cull_margin(0.0).resume_grace(grace);
        // It is drawn in any build, so that a seed plays the same game with the feature and without.
        let _threads = rng.usize(1..=3);
        #[cfg(feature = "threads")]
        let config = config.threads(_threads);
        let mut server = Server::new(&protocol, config);

        let keys = if rng.u8(..12) == 0 { 40 } else { rng.usize(2..7) };
        let mut model = Model::new(rng.fork(), keys);
        model.stages.resize_with(CLIENTS, Default::default);
        let mut readers = Vec::new();
        if rng.u8(..3) == 0 {
            server.enable_feed(FeedConfig::default().max_notes(rng.choice([10, 100_000]).unwrap()));
            for client in [None, Some(rng.usize(..CLIENTS))] {
                readers.push(Reader::new(&protocol, client, &mut model, &mut rng));
            }
        }
        model.set_up(server.world_mut());
        let shared = Shared(Arc::new(Mutex::new(model)));
        server.world_mut().insert_resource(shared.clone());
        let first = if rng.bool() { Reach::Host } else { Reach::Random };
        Self {
            now: Duration::ZERO,
            protocol,
            server,
            shared,
            mirror: Mirror::default(),
            replies: Replies::default(),
            owed: Vec::new(),
            reaches: [first, Reach::Scripted, Reach::Random, Reach::Random],
            players: Default::default(),
            lines: Vec::new(),
            readers,
            crew,
            pace: rng.choice([1, 2, 5]).unwrap(),
            rng,
        }
    }

    fn is_playing(&self) -> bool {
        self.shared.lock().is_playing
    }

    fn step(&mut self, tick: Duration) {
        self.now += tick;
        trace!("--- tick {} at {:?}", self.shared.lock().tick, self.now);
        for client in 0..CLIENTS {
            self.come_and_go(client);
        }
        self.server.receive(self.now);
        self.take_events();
        self.act();
        self.crew.tend(&mut self.server, &mut self.players);
        self.server.send(self.now);
        {
            let model = &mut *self.shared.lock();
            model.finish_tick(&self.server);
            self.crew.shoot_server(self.server.world(), model);
            if self.rng.u8(..3) == 0 {
                model.check_server(self.server.world());
                self.mirror.follow(self.server.world_mut());
            }
            for reader in &mut self.readers {
                reader.step(&mut self.server, model, &mut self.rng);
            }
        }
        for player in self.players.iter_mut().flatten() {
            if self.reaches[player.number] == Reach::Random && self.rng.u8(..8) == 0 {
                continue;
            }
            player.client.receive(self.now);
            let session = player.line.and_then(|line| self.lines[line].1);
            player.take_events(session, self.now, &mut self.rng);
            player.shoot();
            player.act(self.now, &mut self.rng);
            if self.rng.u16(..300) == 0 && self.shared.lock().is_playing {
                player.client.disconnect("at random");
                player.take_events(session, self.now, &mut self.rng);
            }
            // Calls that miss a frame may find that the connection has ended.
            if self.reaches[player.number] != Reach::Random || self.rng.u8(..8) > 0 {
                player.client.send(self.now);
            }
        }
    }

    fn come_and_go(&mut self, number: usize) {
        let (reach, roll) = (self.reaches[number], self.rng.u16(..1000));
        let Some(line) = self.players[number].as_ref().and_then(|player| player.line) else {
            if !self.is_playing() || roll < 150 {
                self.connect(number);
            }
            return;
        };
        if !self.is_playing() {
            return;
        }
        self.lines[line].0.change_weather(reach, &mut self.rng);
        match roll {
            0..2 => _ = self.server.kick(client_id(number), "at random"),
            2..14 => self.connect(number),
            14..30 if reach != Reach::Host => {
                let budget = self.rng.choice([None, Some(1000), Some(4000)]).unwrap();
                _ = self.server.set_bandwidth(client_id(number), budget);
            }
            _ => {}
        }
    }

    fn connect(&mut self, number: usize) {
        let (reach, line) = (self.reaches[number], self.lines.len());
        if (reach == Reach::Host || self.rng.u8(..8) == 0)
            && let Some(player) = self.players[number].take()
        {
            trace!("client {number} quits");
            player.quit(self.now);
        }
        let client = if reach == Reach::Host {
            let client = self.server.connect_local(client_id(number));
            self.lines.push((Line::host(number), Some(self.shared.lock().open_session(number))));
            client
        } else {
            let (mut dialled, ours, theirs) = Line::dial(number, reach, &mut self.rng);
            if !self.is_playing() {
                dialled.heal(true);
            }
            self.lines.push((dialled, None));
            self.server.add_connection(ours);
            if let Some(player) = &mut self.players[number] {
                player.client.reconnect(theirs);
                player.line = Some(line);
                return;
            }
            Client::new(&self.protocol, theirs, ClientConfig::default().token(number.to_string()))
        };
        self.players[number] = Some(Player::new(number, client, line, &self.shared));
    }

    fn take_events(&mut self) {
        let shared = self.shared.clone();
        loop {
            let event = self.server.next_event();
            let model = &mut *shared.lock();
            let answered = self.replies.take_resolved(&mut model.ledger, self.now);
            reach_if(!answered.is_empty(), Case::ValueFromClient);
            let Some(event) = event else { break };
            trace!("server: {event:?}");
            self.handle(event, model);
        }
        self.replies.check_deadlines(self.now);
    }

    fn handle(&mut self, event: ServerEvent, model: &mut Model) {
        match event {
            ServerEvent::Login(login) => self.accept(login, model),
            ServerEvent::Left { client, reason, .. } => {
                check_reason(&reason);
                // Leaving ends a client's spectating, and this game has it carry on.
                let player = model.people[client.get() as usize].spectates;
                self.server.world_mut().spectate(client, player.map(client_id));
                reach(Case::Left);
            }
            ServerEvent::LevelPlaced { client, level, .. } => {
                assert!(self.server.world().has_placed(client, level));
                model.note_report(client.get() as usize, level);
            }
            ServerEvent::Call(call) => {
                let owed = Owed::of(call);
                model.check_order(owed.actor, owed.order);
                model.ledger.note_run(owed.order);
                if self.rng.bool() {
                    model.serve_owed(self.server.world_mut(), owed);
                } else {
                    self.owed.push(owed);
                }
            }
            ServerEvent::Rejected(rejection) => {
                let has_successor = model.living_with(rejection.actor).is_some();
                reach_if(
                    has_successor && rejection.reason == RejectReason::Gone,
                    Case::CallOutlivedByRound,
                );
            }
            ServerEvent::Unsendable { error, .. } => panic!("{error}"),
            _ => {}
        }
    }

    /// A login does not name its connection, so that is found as the one that is then welcomed.
    fn accept(&mut self, login: onrep::Login, model: &mut Model) {
        let is_welcomed = |(line, _): &(Line, _)| line.watch.lock().unwrap().welcomed;
        let before: Vec<_> = self.lines.iter().map(is_welcomed).collect();
        let number = login.token().parse().unwrap();
        if self.server.accept(login, client_id(number)).is_ok() {
            let mut lines = self.lines.iter_mut().zip(before);
            let (line, _) = lines.find(|(line, was)| !was && is_welcomed(line)).unwrap();
            line.1 = Some(model.open_session(number));
        }
    }

    /// The server's own step.
    fn act(&mut self) {
        let model = &mut *self.shared.lock();
        let world = self.server.world_mut();
        for owed in self.owed.extract_if(.., |_| self.rng.u8(..6) == 0) {
            reach(Case::AnsweredLater);
            model.serve_owed(world, owed);
        }
        if !model.is_playing {
            return;
        }
        for _ in 0..self.rng.u8(..=self.pace) {
            let life = *self.rng.choice(&model.living).unwrap();
            if model.lives[life].rules.owner.is_some() && self.rng.bool() {
                let (id, order) = (model.lives[life].id, model.ledger.order(life, None));
                let made =
                    match (world.cast::<Prop>(id).filter(|_| self.rng.bool()), self.rng.bool()) {
                        (Some(prop), true) => world.call(prop).sign(order),
                        (Some(prop), false) => world.call(prop).choose(order),
                        (None, true) => world.call_component::<Core>(id).confirm(order),
                        (None, false) => world.call_component::<Core>(id).review(order),
                    };
                self.replies.add(order, made, self.now, &mut self.rng);
            }
            model.do_something(world, None);
        }
        if self.rng.u8(..8) == 0 {
            self.mirror.follow(world);
        }
        if self.rng.u16(..400) == 0 {
            model.save_and_load(&mut self.server);
            model.check_server(self.server.world());
        }
    }

    fn settle(&mut self) {
        self.shared.lock().is_playing = false;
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
            if let Some(complaint) = self.lag() {
                assert!(self.now < deadline, "{complaint}");
                calm = self.now;
            } else if ticks > BAD_QUIET_TICKS && self.now >= calm + LINGER {
                break;
            }
        }
        let model = &mut *self.shared.lock();
        model.check_server(self.server.world());
        model.has_settled = true;
        self.replies.check_each_resolved_once();
        for player in self.players.iter_mut().flatten() {
            player.replies.check_each_resolved_once();
        }
        for reader in &mut self.readers {
            reader.catch_up(&mut self.server, model, &mut self.rng);
        }
    }

    /// What has yet to arrive somewhere, if anything.
    fn lag(&self) -> Option<String> {
        let model = self.shared.lock();
        let mut waiting = self.replies.first_waiting();
        for (number, player) in self.players.iter().enumerate() {
            let Some(player) = player.as_ref().filter(|player| player.client.is_synced()) else {
                return Some(format!("client {number} never syncs"));
            };
            let difference =
                model.difference(player.share(), player.client.world(), self.server.world());
            if difference.is_some() {
                return difference;
            }
            waiting = waiting.or(player.replies.first_waiting());
        }
        let owed = self.owed.first().map(|owed| owed.order);
        waiting.or(owed).map(|order| format!("{order:?} never resolves"))
    }
}
