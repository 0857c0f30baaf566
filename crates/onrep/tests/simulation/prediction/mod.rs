//! One seed of prediction: players drive a few actors and make calls, over the same kinds of link as
//! the main game, while the server hands the actors round, hides, pushes, teleports and replaces them.

mod actors;
mod authority;
mod ledger;
pub mod stand_ins;

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Error, Start};

use self::actors::{Controller, HANDLED, Input, PROTOCOL, Pawn};
use self::authority::Authority;
use self::ledger::{Deed, Entry, Ledger};
use crate::authority::{accept, client_id};
use crate::network::{Line, Reach};

/// Every link has long been perfect by then.
const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than any packet is held, so an input that is still on its way shows.
const LINGER: Duration = Duration::from_secs(4);

struct Player {
    reach: Reach,
    controller: Ref<Controller>,
    client: Option<Client>,
    /// Its connection, while it has one.
    line: Option<usize>,
    /// The connection on which its session began.
    session: usize,
    /// The frames that it has yet to skip.
    stall: u32,
}

pub struct Run {
    rng: Rng,
    now: Duration,
    server: Server,
    authority: Authority,
    players: Vec<Player>,
    lines: Vec<Line>,
    ledger: Ledger,
    is_playing: bool,
    /// Only links and sessions go wrong, so every prediction has to be right.
    is_undisturbed: bool,
    /// A client makes a call at one in this many of its chances.
    call_odds: u8,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        HANDLED.take();
        let mut rng = Rng::with_seed(!seed).fork();
        let grace = Duration::from_millis(rng.choice([0, 700, 30_000, 30_000]).unwrap());
        let mut server = Server::new(&PROTOCOL, ServerConfig::default().resume_grace(grace));
        let world = server.world_mut();
        let mut players = Vec::new();
        for number in 0..rng.usize(1..=2) {
            let reaches =
                [Reach::Random, Reach::Random, Reach::Random, Reach::Scripted, Reach::Host];
            let reach = rng.choice(reaches).unwrap();
            let spawn = Spawn::new().only_for(client_id(number)).on_leave(OnLeave::Keep);
            let controller = world.spawn_with(Controller {}, spawn).unwrap();
            players.push(Player {
                reach,
                controller,
                client: None,
                line: None,
                session: 0,
                stall: 0,
            });
        }
        let mut authority = Authority::default();
        for _ in 0..rng.usize(1..=2) {
            authority.spawn(world, client_id(rng.usize(..players.len())), Duration::ZERO);
        }
        Self {
            now: Duration::ZERO,
            server,
            authority,
            players,
            lines: Vec::new(),
            ledger: Ledger::default(),
            is_playing: true,
            is_undisturbed: rng.u8(..4) == 0,
            call_odds: rng.choice([2, 10, 100]).unwrap(),
            rng,
        }
    }

    pub fn play(mut self) {
        let tick = Duration::from_millis(self.rng.choice([30, 60, 60, 100, 150]).unwrap());
        for _ in 0..self.rng.u32(40..100) {
            let is_stalled = self.rng.u8(..60) == 0;
            self.step(if is_stalled { tick * 20 } else { tick });
        }
        self.is_playing = false;
        self.settle();
        self.wait();

        // An owner is shown exactly what its steps write, so each now steps every field.
        for number in 0..self.players.len() {
            for _ in 0..4 {
                self.give_input(number, 0, true);
            }
        }
        self.settle();
        self.wait();
        self.check_convergence();
    }

    /// After a bad link, a lost state is sent again late, and an onlooker draws far in the past.
    fn wait(&mut self) {
        for _ in 0..3 {
            self.step(PATIENCE);
        }
    }

    fn settle(&mut self) {
        let deadline = self.now + PATIENCE;
        let mut calm_since = self.now;
        while self.now < calm_since + LINGER {
            for line in &mut self.lines {
                line.heal(true);
            }
            self.step(LINGER / 5);
            let is_synced = |player: &Player| player.client.as_ref().is_some_and(Client::is_synced);
            let complaint = if self.players.iter().all(is_synced) {
                self.ledger.outstanding(self.players.iter().filter_map(|player| player.line))
            } else {
                Some("guarantee 1: a client never syncs".to_owned())
            };
            if let Some(complaint) = complaint {
                assert!(self.now < deadline, "{complaint}");
                calm_since = self.now;
            }
        }
    }

    fn check_convergence(&self) {
        for (number, player) in self.players.iter().enumerate() {
            let client = player.client.as_ref().unwrap();
            if self.is_undisturbed {
                assert_eq!(client.stats().corrections, 0, "guarantee 9: a needless correction");
            }
            for (position, pawn) in self.authority.pawns.iter().enumerate() {
                let Ok(shown) = client.world().get(pawn.actor) else { continue };
                let received = client.received(pawn.actor).unwrap();
                if self.server.world().owning_client(pawn.actor) != Some(client_id(number)) {
                    assert_eq!(*shown, received, "guarantee 1: an onlooker is left elsewhere");
                } else if position == 0 {
                    assert_eq!(*shown, pawn.offline, "guarantee 9: the owner is left elsewhere");
                }
                assert!((shown.x - pawn.offline.x).abs() < 0.051, "guarantee 1: {shown:?}");
            }
        }
    }

    fn step(&mut self, tick: Duration) {
        self.now += tick;
        trace!("--- {:?}", self.now);
        for number in 0..self.players.len() {
            self.come_and_go(number);
        }

        self.server.receive(self.now);
        while let Some(event) = self.server.next_event() {
            trace!("server: {event:?}");
            match event {
                ServerEvent::Login(login) => accept(&mut self.server, login),
                ServerEvent::Left { reason, .. } => crate::player::check_reason(&reason),
                _ => {}
            }
        }
        self.check_what_ran(tick);
        while self.is_playing && !self.is_undisturbed && self.rng.u8(..5) == 0 {
            let world = self.server.world_mut();
            self.authority.disturb(world, self.players.len(), self.now, &mut self.rng);
        }
        self.server.send(self.now);

        for number in 0..self.players.len() {
            self.run_client(number, tick);
        }
    }

    fn check_what_ran(&mut self, tick: Duration) {
        let is_open = |line| self.players.iter().any(|player| player.line == Some(line));
        for serial in HANDLED.take() {
            if let Deed::Input(pawn, input, predicted) = self.ledger.run(serial, self.now, is_open)
            {
                let heading = self.authority.follow(pawn, &input).heading;
                let is_right = heading == predicted || !self.is_undisturbed;
                assert!(is_right, "guarantee 9: input {serial} was mispredicted");
            }
        }
        self.authority.check(self.server.world(), self.now, tick);
    }

    fn come_and_go(&mut self, number: usize) {
        let player = &mut self.players[number];
        let Some(line) = player.line else { return self.connect(number) };
        if !self.is_playing {
            return;
        }
        self.lines[line].change_weather(player.reach, &mut self.rng);
        match self.rng.u16(..400) {
            0 => _ = self.server.kick(client_id(number), "at random"),
            1 => {
                player.client.as_mut().unwrap().disconnect("at random");
                self.take_events(number);
            }
            2..6 if player.reach != Reach::Host => self.connect(number),
            6..12 => player.stall = self.rng.u32(..20),
            _ => {}
        }
    }

    fn connect(&mut self, number: usize) {
        let player = &mut self.players[number];
        player.line = Some(self.lines.len());
        if player.reach == Reach::Host {
            player.client = Some(self.server.connect_local(client_id(number)));
            self.lines.push(Line::host(number));
            return;
        }
        let (mut line, ours, theirs) = Line::dial(number, player.reach, &mut self.rng);
        if !self.is_playing {
            line.heal(true);
        }
        self.lines.push(line);
        self.server.add_connection(ours);
        if let Some(client) = &mut player.client {
            client.reconnect(theirs);
        } else {
            let config = ClientConfig::default().token(number.to_string()).report_corrections(true);
            player.client = Some(Client::new(&PROTOCOL, theirs, config));
        }
    }

    fn run_client(&mut self, number: usize, tick: Duration) {
        let player = &mut self.players[number];
        if self.is_playing && player.stall > 0 {
            player.stall -= 1;
            return;
        }
        player.client.as_mut().unwrap().receive(self.now);
        self.take_events(number);
        if self.is_playing {
            // Now and then it runs far ahead of the clock, so that the server holds inputs back.
            let steps = tick.div_duration_f32(Pawn::STEP) + self.rng.f32();
            let steps = if self.rng.u8(..50) == 0 { 12 } else { steps.min(12.0) as usize };
            self.maybe_call(number);
            for _ in 0..steps {
                let position = self.rng.usize(..self.authority.pawns.len());
                let is_valid = self.is_undisturbed || self.rng.u8(..30) > 0;
                self.give_input(number, position, is_valid);
                self.maybe_call(number);
            }
        }
        self.players[number].client.as_mut().unwrap().send(self.now);
    }

    fn take_events(&mut self, number: usize) {
        let player = &mut self.players[number];
        while let Some(event) = player.client.as_mut().unwrap().next_event() {
            trace!("client {number}: {event:?}");
            match event {
                ClientEvent::Connected { start, .. } if start != Start::Resumed => {
                    player.session = player.line.unwrap();
                }
                ClientEvent::Corrected { fields, .. } => {
                    assert!(
                        !self.is_undisturbed,
                        "guarantee 9: a needless correction of {fields:?}"
                    );
                    assert!(!fields.is_empty(), "a correction names no field");
                }
                ClientEvent::Rejected(lost) => {
                    self.ledger.report(player.session, lost.actor, &lost.reason);
                }
                ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                    crate::player::check_reason(&reason);
                    player.line = None;
                }
                _ => {}
            }
        }
    }

    /// While playing, the position is among the actors that the client has, which may be gone on the
    /// server. After that it is among the server's.
    fn give_input(&mut self, number: usize, position: usize, is_valid: bool) {
        let client = self.players[number].client.as_mut().unwrap();
        let pawn = if self.is_playing {
            client.world().iter::<Pawn>().nth(position).map(|(pawn, _)| pawn)
        } else {
            Some(self.authority.pawns[position].actor)
        };
        let Some(pawn) = pawn else { return };
        let input = Input { serial: self.ledger.next_serial(), push: self.rng.i8(..), is_valid };
        match client.input(pawn, input) {
            Ok(()) => {
                let predicted = client.world()[pawn].heading;
                assert_eq!(client.predicted(pawn).map(|it| it.heading), Some(predicted));
                self.note(number, Deed::Input(pawn, input, predicted));
            }
            Err(Error::NotOwner | Error::Gone | Error::QueueFull | Error::NotConnected(_)) => {}
            Err(error) => panic!("{error}"),
        }
    }

    fn maybe_call(&mut self, number: usize) {
        let player = &mut self.players[number];
        let world = player.client.as_mut().unwrap().world_mut();
        if self.rng.u8(..self.call_odds) == 0
            && world.call(player.controller).act(self.ledger.next_serial()).is_ok()
        {
            self.note(number, Deed::Call);
        }
    }

    fn note(&mut self, number: usize, deed: Deed) {
        let Player { session, line, .. } = self.players[number];
        let line = line.expect("it was accepted with no connection");
        self.ledger.add(Entry { deed, session, line, made_at: self.now, has_run: false });
    }
}
