//! One seed: a while of random play, then quiet until every client has caught up.

mod reload;

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{RejectReason, Rejection};

use crate::actors::{NOTIFIED, PROTOCOL, Thing, ThingCall, is_allowed};
use crate::authority::{Authority, Made, accept, client_id};
use crate::calls::Sent;
use crate::feed::Readers;
use crate::model::Kind;
use crate::network::{Line, Reach};
use crate::player::{Player, check_reason};
use crate::saves::Saves;
use crate::scale::Scale;

/// In the quiet, links keep their faults for this many ticks, and then lose them.
const BAD_QUIET_TICKS: u32 = 24;
/// The thinnest budget pays for the largest game well within this.
const PATIENCE: Duration = Duration::from_secs(1200);
/// Longer than any packet is held, so a ghost that is still on its way shows.
const LINGER: Duration = Duration::from_secs(4);

/// Ticks that leave a client just short of the lag at which packets switch to full counters.
const SHORT_SLEEP: u32 = 8150;
/// Ticks after which a tick's low bits no longer tell which it is.
const LONG_SLEEP: u32 = 40_000;

pub struct Run {
    rng: Rng,
    now: Duration,
    server: Server,
    authority: Authority,
    reaches: Vec<Reach>,
    players: Vec<Option<Player>>,
    lines: Vec<Line>,
    /// The line that the server last accepted for each client.
    serving: Vec<Option<usize>>,
    readers: Readers,
    saves: Saves,
    playing: bool,
    /// The running server has loaded a save.
    has_loaded: bool,
    /// Whether the game sleeps when all is quiet, and then plays on.
    sleeps: bool,
}

/// Just below a point at which some counter's low bits wrap, or where a new server starts.
fn first_tick(rng: &mut Rng) -> u64 {
    let edges =
        [0, 1 << 15, 1 << 16, rng.u64(1..8) << 29, 1 << 31, 1 << 32, rng.u64(2..1 << 20) << 32];
    rng.choice(edges).unwrap().saturating_sub(rng.u64(1..60))
}

impl Run {
    pub fn new(seed: u64, config: ServerConfig) -> Self {
        NOTIFIED.take();
        let mut rng = Rng::with_seed(seed).fork();
        let margin = rng.choice([0.0, 0.25, 1.0]).unwrap();
        let config = config
            .cull_margin(margin)
            .first_tick(first_tick(&mut rng))
            .resume_grace(Duration::from_millis(rng.choice([0, 700, 30_000, 30_000]).unwrap()));
        let scale = Scale::choose(seed, &mut rng);
        let mut reaches = vec![Reach::Random; rng.usize(scale.players.clone())];
        for reach in [Reach::Host, Reach::Scripted] {
            if reaches.len() > 1 && rng.bool() {
                *rng.choice(&mut reaches).unwrap() = reach;
            }
        }
        trace!("{config:?} {scale:?} {reaches:?}");
        let mut server = Server::new(&PROTOCOL, config);
        Self {
            readers: Readers::new(seed, scale.clients, &mut server),
            saves: Saves::new(seed),
            now: Duration::from_secs(rng.choice([0, 30 * 86_400]).unwrap()),
            server,
            authority: Authority::new(rng.fork(), margin, scale.clone()),
            players: reaches.iter().map(|_| None).collect(),
            reaches,
            lines: Vec::new(),
            serving: vec![None; scale.clients],
            playing: true,
            has_loaded: false,
            sleeps: seed % 200 == 100,
            rng,
        }
    }

    /// Gives a digest of what the server sent on each line.
    pub fn play(mut self) -> Vec<u64> {
        self.authority.set_up(self.server.world_mut());
        let tick = Duration::from_millis(self.rng.choice([16, 33, 50, 100, 100]).unwrap());
        self.act(tick);
        self.settle(tick);
        if self.sleeps {
            self.idle(LONG_SLEEP);
            self.act(tick);
            self.settle(tick);
        }
        self.lines.iter().map(|line| line.watch.lock().unwrap().digest).collect()
    }

    fn act(&mut self, tick: Duration) {
        self.playing = true;
        for _ in 0..self.rng.u32(40..140) {
            let stalled = self.rng.u8(..100) == 0;
            self.step(if stalled { tick * 20 } else { tick });
        }
    }

    fn settle(&mut self, tick: Duration) {
        self.playing = false;
        let (deadline, mut ticks) = (self.now + PATIENCE, 0);
        while let Some(complaint) = self.lag() {
            assert!(self.now < deadline, "{complaint}");
            if ticks == 0 || ticks >= BAD_QUIET_TICKS {
                self.lines.iter_mut().for_each(|line| line.heal(ticks > 0));
            }
            ticks += 1;
            self.step((tick + Duration::from_millis(20) * ticks).min(Duration::from_secs(1)));
        }
        // A link that was cut unnoticed may still end a session, so the wait can start over.
        self.lines.iter_mut().for_each(|line| line.heal(true));
        let mut calm = self.now;
        while self.now < calm + LINGER {
            self.step(LINGER / 4);
            if let Some(complaint) = self.lag() {
                assert!(self.now < deadline, "{complaint}");
                calm = self.now;
            }
        }
        self.readers.catch_up(&mut self.server, &self.authority);
    }

    /// What has yet to arrive somewhere, if anything.
    fn lag(&self) -> Option<String> {
        let model = &self.authority.model;
        let now = model.tick() - 1;
        let held_back = model.living().any(|actor| {
            let (actor, frame) = (&model.actors[actor], model.actors[actor].frame(now).unwrap());
            (frame.oldest..now).any(|tick| actor.frame(tick).unwrap().state != frame.state)
        });
        if held_back {
            return Some("a frequency holds a change back".into());
        }
        self.players.iter().enumerate().find_map(|(number, player)| {
            let synced = player.as_ref().filter(|player| player.client.is_synced());
            let Some((player, line)) =
                synced.and_then(|player| Some((player, &self.lines[player.line?])))
            else {
                return Some(format!("guarantee 1: client {number} never syncs"));
            };
            if let Some(actor) =
                (0..model.actors.len()).find(|actor| !player.is_current(model, *actor))
            {
                return Some(format!(
                    "guarantee 1: client {number} never catches up with actor {actor}"
                ));
            }
            let lost =
                line.ledger.to_client.reliable.front().or(line.ledger.to_server.reliable.front());
            lost.map(|call| format!("guarantee 3: {call:?} of client {number} never arrives"))
        })
    }

    /// Gives each client that has synced room for about 60 small records a tick.
    fn fill_links(&mut self, tick: Duration) {
        for (number, player) in self.players.iter().enumerate() {
            let is_synced = player.as_ref().is_some_and(|player| player.client.is_synced());
            let rate = (is_synced && self.playing).then(|| (220.0 / tick.as_secs_f64()) as u32);
            if self.reaches[number] == Reach::Random {
                _ = self.server.set_bandwidth(client_id(number), rate);
            }
        }
    }

    fn step(&mut self, tick: Duration) {
        self.now += tick;
        trace!("--- tick {} at {:?}", self.authority.model.tick(), self.now);
        self.authority.clear_torn(self.server.world_mut());
        if self.playing
            && let Some(save) = self.saves.take_for_reload(&self.server)
        {
            self.reload(&save);
        }
        (0..self.reaches.len()).for_each(|client| self.come_and_go(client));
        if self.authority.scale.is_restless {
            self.fill_links(tick);
        }
        self.server.receive(self.now);
        self.note_welcomes();
        while let Some(event) = self.server.next_event() {
            trace!("server: {event:?}");
            self.handle(event);
        }
        self.note_welcomes();
        self.check_host_was_heard();
        if self.playing {
            (0..self.rng.u8(..self.authority.scale.pace))
                .for_each(|_| self.authority.make_move(self.server.world_mut()));
            if self.authority.scale.is_restless {
                self.authority.stir(self.server.world_mut());
            }
            self.saves.check_copy(&self.server, &self.authority.model);
        }
        self.server.send(self.now);
        self.authority.model.finish_tick(self.now);
        self.readers.step(&mut self.server, &self.authority, self.playing);
        if self.rng.u32(..25_000) == 0 {
            let ticks = if self.rng.u8(..8) == 0 { LONG_SLEEP } else { SHORT_SLEEP };
            self.idle(ticks);
        }
        self.check_sent();
        (0..self.reaches.len()).for_each(|client| self.run_client(client));
    }

    /// Runs empty ticks that take no time, and that the model need not know of.
    fn idle(&mut self, ticks: u32) {
        // An actor's end can change who sees others in the tick after.
        let model = &self.authority.model;
        if model.actors.iter().all(|actor| actor.end.is_none_or(|end| end.0 + 1 < model.tick())) {
            trace!("{ticks} idle ticks");
            (0..ticks).for_each(|_| self.server.send(self.now));
        }
    }

    fn come_and_go(&mut self, number: usize) {
        let (reach, roll) = (self.reaches[number], self.rng.u16(..1000));
        let Some((player, line)) =
            self.players[number].as_mut().and_then(|player| player.line.map(|line| (player, line)))
        else {
            if !self.playing || roll < 250 {
                self.connect(number);
            }
            return;
        };
        if !self.playing {
            return;
        }
        self.lines[line].change_weather(reach, &mut self.rng);
        match roll {
            0..3 => _ = self.server.kick(client_id(number), "at random"),
            3..6 => {
                player.client.disconnect("at random");
                player.take_events(&self.authority.model, &mut self.lines, usize::MAX);
            }
            6..20 if reach != Reach::Host => self.connect(number),
            20..35 if reach == Reach::Random => {
                let budget = self.rng.choice([None, Some(500), Some(2000), Some(10_000)]).unwrap();
                _ = self.server.set_bandwidth(client_id(number), budget);
            }
            _ => {}
        }
    }

    fn connect(&mut self, number: usize) {
        let (reach, line) = (self.reaches[number], self.lines.len());
        if reach == Reach::Host {
            // The game hears that the last host has left before it makes another.
            if !self.authority.model.audience[number].present {
                let client = self.server.connect_local(client_id(number));
                self.players[number] = Some(Player::new(number, reach, client, line));
                self.lines.push(Line::host(number));
            }
            return;
        }
        let (mut dialled, ours, theirs) = Line::dial(number, reach, &mut self.rng);
        if !self.playing {
            dialled.heal(true);
        }
        self.lines.push(dialled);
        self.server.add_connection(ours);
        if let Some(player) = &mut self.players[number] {
            player.client.reconnect(theirs);
            player.line = Some(line);
        } else {
            let client =
                Client::new(&PROTOCOL, theirs, ClientConfig::default().token(number.to_string()));
            let player = self.players[number].insert(Player::new(number, reach, client, line));
            if self.rng.bool() && self.authority.model.tick() > 0 {
                player.place_level(&self.authority.model);
            }
        }
    }

    fn note_welcomes(&mut self) {
        for (at, line) in self.lines.iter_mut().enumerate().filter(|(_, line)| line.since.is_none())
        {
            let watch = line.watch.lock().unwrap();
            if watch.welcomed {
                line.since = Some(self.authority.model.tick());
                if !watch.dropped {
                    self.serving[line.client] = Some(at);
                }
            }
        }
    }

    fn handle(&mut self, event: ServerEvent) {
        let model = &mut self.authority.model;
        match event {
            ServerEvent::Login(login) => accept(&mut self.server, login),
            ServerEvent::Joined(client) => model.join(client.get() as usize),
            ServerEvent::Left { client, reason, .. } => {
                check_reason(&reason);
                model.leave(client.get() as usize);
            }
            ServerEvent::Call(call) => {
                let (number, reliable) = match *call.get::<Thing>().unwrap().1 {
                    ThingCall::Ask { number } => (number, true),
                    ThingCall::Nudge { number } => (number, false),
                    _ => panic!("a call for clients ran on the server"),
                };
                let client = call.caller().unwrap().get() as usize;
                let sent = self.lines[self.serving[client].unwrap()]
                    .ledger
                    .to_server
                    .take(number, reliable);
                self.check_outcome(client, sent, call.actor(), None);
            }
            ServerEvent::Rejected(Rejection { actor, call, client, reason, .. })
                if call == "Thing::ask" =>
            {
                let client = client.unwrap().get() as usize;
                let sent =
                    self.lines[self.serving[client].unwrap()].ledger.to_server.reliable.pop_front();
                self.check_outcome(
                    client,
                    sent.expect("guarantee 3: a call came twice"),
                    actor,
                    Some(reason),
                );
            }
            ServerEvent::Rejected(_)
            | ServerEvent::Synced(_)
            | ServerEvent::Interrupted { .. }
            | ServerEvent::Resumed(_) => {}
            event => panic!("unexpected {event:?}"),
        }
    }

    /// A client's call runs exactly if its actor lives, is the client's, and allows it.
    fn check_outcome(&self, client: usize, sent: Sent, id: AnyRef, rejected: Option<RejectReason>) {
        let model = &self.authority.model;
        let expected = if model.actors[sent.actor].end.is_some() {
            Some(RejectReason::Gone)
        } else if model.owning_client(sent.actor) != Some(client) {
            Some(RejectReason::NotOwner)
        } else {
            (!is_allowed(sent.number)).then(|| RejectReason::Dropped("a multiple of seven".into()))
        };
        assert_eq!(
            (id, rejected),
            (model.actors[sent.actor].id, expected),
            "guarantee 3: {sent:?}"
        );
    }

    fn check_host_was_heard(&self) {
        for player in self.players.iter().flatten().filter(|player| player.reach == Reach::Host) {
            if let Some(line) =
                player.line.filter(|_| self.authority.model.audience[player.number].present)
            {
                let late = &self.lines[line].ledger.to_server.reliable;
                assert!(late.is_empty(), "guarantee 7: the host's calls are late: {late:?}");
            }
        }
    }

    /// Checks the tick's bytes for secrets, and notes who is owed its calls.
    fn check_sent(&mut self) {
        let Authority { model, secrets, made, .. } = &mut self.authority;
        for line in &self.lines {
            let markers = std::mem::take(&mut line.watch.lock().unwrap().markers);
            markers.into_iter().for_each(|marker| secrets.check(model, line.client, marker));
        }
        for Made { call, reliable, only } in made.drain(..) {
            for (client, line) in self.serving.iter().enumerate() {
                let Some(rights) = model.actors[call.actor].rights(call.tick, client) else {
                    continue;
                };
                let line = &mut self.lines[line.unwrap()];
                if line.is_served() && only.is_none_or(|only| only == client && rights.owner) {
                    line.ledger.to_client.push(call, reliable);
                }
            }
        }
    }

    fn run_client(&mut self, number: usize) {
        let (Some(player), model) = (&mut self.players[number], &self.authority.model) else {
            return;
        };
        if self.playing && player.reach == Reach::Random && self.rng.u8(..8) == 0 {
            return;
        }
        // Placing would announce a state from before the load, which the model has forgotten.
        let may_hold_old_world = self.has_loaded && !player.client.is_connected();
        if self.playing && self.rng.u8(..20) == 0 && !may_hold_old_world {
            player.place_level(model);
        }
        player.client.receive(self.now);
        let hurried = self.playing && player.reach == Reach::Random && self.rng.u8(..8) == 0;
        let most = if hurried { self.rng.usize(1..3) } else { usize::MAX };
        player.take_events(model, &mut self.lines, most);
        if let Some(line) = player.line.filter(|_| player.client.is_connected()) {
            match player.reach {
                Reach::Host => check_host(player, &self.authority, &self.lines[line]),
                Reach::Scripted => check_unhindered(player, &self.authority, &self.lines[line]),
                Reach::Random => {}
            }
        }
        if self.playing && self.rng.u8(..3) == 0 {
            player.make_move(model, &mut self.lines, &mut self.rng);
        }
        player.client.send(self.now);
    }
}

/// The host has the whole of each tick in that tick's frame.
fn check_host(host: &Player, Authority { model, .. }: &Authority, line: &Line) {
    for actor in 0..model.actors.len() {
        assert!(host.is_current(model, actor), "guarantee 7: {}", host.describe(model, actor));
    }
    let late = &line.ledger.to_client;
    assert!(late.is_empty(), "guarantee 7: calls to the host are late: {late:?}");
}

/// In a tick whose datagrams arrive, each small actor that changed is up to date, whatever was
/// lost before and whatever is stuck on the streams.
fn check_unhindered(player: &Player, Authority { model, .. }: &Authority, line: &Line) {
    if line.watch.lock().unwrap().lose_datagrams || !line.is_served() {
        return;
    }
    let (client, now) = (player.number, model.tick() - 1);
    for index in model.living().filter(|actor| model.actors[*actor].kind != Kind::Bulky) {
        let (actor, frame) = (&model.actors[index], model.actors[index].frame(now).unwrap());
        let changed = now.checked_sub(1).and_then(|last| actor.frame(last)).is_none_or(|last| {
            let exact = (last.oldest + 1, frame.oldest) == (now, now);
            let moved = (last.state.score, last.state.at) != (frame.state.score, frame.state.at);
            last.rights[client] != frame.rights[client] || (exact && moved)
        });
        if changed && frame.rights[client].is_some() {
            assert!(
                player.is_current(model, index),
                "guarantee 6: {}",
                player.describe(model, index)
            );
        }
    }
}
