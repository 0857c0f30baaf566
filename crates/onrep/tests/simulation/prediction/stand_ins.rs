//! One seed of a game with a `missing_input` and a small `MAX_CATCH_UP`: two players take turns at one
//! jumper, fall silent, flood, and lose their links.

use std::time::Duration;

use fastrand::Rng;
use onrep::RejectReason;
use onrep::prelude::*;

use super::PATIENCE;
use crate::authority::{accept, client_id};
use crate::network::{Line, Reach};

#[derive(Actor, Default)]
#[actor(on_leave = keep)]
struct Jumper {
    #[rep(interpolate, quantise = 0.1)]
    x: f32,
    /// The steps until it lands.
    #[rep]
    airborne: u8,
    /// The input of each step on the server.
    ran: Vec<Option<u32>>,
}

impl Predict for Jumper {
    /// A serial number, or `None` for a stand-in.
    type Input = Option<u32>;
    const STEP: Duration = Duration::from_millis(40);
    const MAX_CATCH_UP: Duration = Duration::from_millis(200);

    fn validate(&self, input: &Option<u32>) -> Verdict {
        Verdict::require(input.is_some(), "only the server stands in")
    }

    fn step(&mut self, input: &Option<u32>, _: &World) {
        self.x += 0.25;
        self.airborne = if input.is_some() { 20 } else { self.airborne - 1 };
    }

    fn after_step(&mut self, input: &Option<u32>, _: &mut Context<Self>) {
        self.ran.push(*input);
    }

    fn missing_input(&self, silent_for: Duration) -> Option<Option<u32>> {
        (self.airborne > 0 && silent_for > Duration::from_millis(100)).then_some(None)
    }
}

struct Player {
    client: Client,
    line: Line,
    is_connected: bool,
}

/// What became of the inputs that were accepted, if they did not run.
#[derive(Debug, Default)]
struct Counts {
    accepted: u32,
    late: usize,
    lost: usize,
    /// These may have run, or have been late.
    unconfirmed: usize,
}

struct Game {
    rng: Rng,
    now: Duration,
    server: Server,
    jumper: Ref<Jumper>,
    players: Vec<Player>,
    counts: Counts,
}

pub fn play(seed: u64) {
    let mut game = Game::new(seed);
    let tick = Duration::from_millis(game.rng.choice([15, 40, 100]).unwrap());
    for _ in 0..game.rng.u32(100..300) {
        let is_stalled = game.rng.u8(..80) == 0;
        game.step(if is_stalled { tick * 20 } else { tick }, true);
    }
    let end = game.now + PATIENCE;
    while game.now < end {
        game.step(Duration::from_millis(200), false);
    }
    game.check_the_end();
}

impl Game {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0x57a9d).fork();
        let protocol = Protocol::builder("jumps").predicted::<Jumper>().build().unwrap();
        let grace = Duration::from_secs(rng.choice([0, 30]).unwrap());
        let mut server = Server::new(&protocol, ServerConfig::default().resume_grace(grace));
        let spawn = Spawn::new().owner(client_id(0));
        let jumper = server.world_mut().spawn_with(Jumper::default(), spawn).unwrap();
        let join = |number: usize| {
            let (line, ours, theirs) = Line::dial(number, Reach::Random, &mut rng);
            server.add_connection(ours);
            let config = ClientConfig::default().token(number.to_string());
            Player { client: Client::new(&protocol, theirs, config), line, is_connected: true }
        };
        let players = (0..2).map(join).collect();
        Self { rng, now: Duration::ZERO, server, jumper, players, counts: Counts::default() }
    }

    fn step(&mut self, elapsed: Duration, is_playing: bool) {
        self.now += elapsed;
        self.run_server(elapsed, is_playing);
        for number in 0..self.players.len() {
            self.tend_link(number, is_playing);
            self.run_client(number, elapsed, is_playing);
        }
    }

    fn run_server(&mut self, elapsed: Duration, is_playing: bool) {
        let before = self.server.world()[self.jumper].ran.len();
        self.server.receive(self.now);
        while let Some(event) = self.server.next_event() {
            trace!("server: {event:?}");
            match event {
                ServerEvent::Login(login) => accept(&mut self.server, login),
                ServerEvent::Rejected(rejection) => {
                    assert_eq!(rejection.reason, RejectReason::Late);
                    self.counts.late += 1;
                }
                _ => {}
            }
        }
        // One step may be early, and one is the step that has just begun.
        let allowed = |time: Duration| (time.div_duration_f64(Jumper::STEP) * 1.001) as usize + 2;
        let steps = self.server.world()[self.jumper].ran.len();
        assert!(steps <= allowed(self.now), "guarantee 9: too many steps");
        let burst = steps - before;
        assert!(burst <= allowed(Jumper::MAX_CATCH_UP + elapsed), "guarantee 9: {burst} at once");

        if is_playing && self.rng.u8(..60) == 0 {
            self.server.world_mut().set_owner(self.jumper, client_id(self.rng.usize(..2))).unwrap();
        }
        self.server.send(self.now);
    }

    fn tend_link(&mut self, number: usize, is_playing: bool) {
        let player = &mut self.players[number];
        if !player.is_connected || (is_playing && self.rng.u8(..100) == 0) {
            let (line, ours, theirs) = Line::dial(number, Reach::Random, &mut self.rng);
            self.server.add_connection(ours);
            player.client.reconnect(theirs);
            (player.line, player.is_connected) = (line, true);
        }
        if is_playing {
            player.line.change_weather(Reach::Random, &mut self.rng);
        } else {
            player.line.heal(true);
        }
    }

    fn run_client(&mut self, number: usize, elapsed: Duration, is_playing: bool) {
        let player = &mut self.players[number];
        player.client.receive(self.now);
        while let Some(event) = player.client.next_event() {
            trace!("client {number}: {event:?}");
            match event {
                ClientEvent::Rejected(lost) if lost.reason == RejectReason::Unconfirmed => {
                    self.counts.unconfirmed += 1;
                }
                ClientEvent::Rejected(_) => self.counts.lost += 1,
                ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                    crate::player::check_reason(&reason);
                    player.is_connected = false;
                }
                _ => {}
            }
        }
        let is_silent = !is_playing || self.now.as_millis() % 2000 > 1400;
        let steady = (elapsed.div_duration_f32(Jumper::STEP) + self.rng.f32()) as usize;
        let count = if self.rng.u8(..40) == 0 { 30 } else { steady };
        for _ in 0..if is_silent { 0 } else { count } {
            let input = Some(self.counts.accepted);
            self.counts.accepted += u32::from(player.client.input(self.jumper, input).is_ok());
        }
        player.client.send(self.now);
    }

    fn check_the_end(&self) {
        let truth = &self.server.world()[self.jumper];
        assert_eq!(truth.airborne, 0, "it hangs in the air");
        assert_eq!(truth.x, truth.ran.len() as f32 * 0.25, "guarantee 9: not the offline path");
        for Player { client, .. } in &self.players {
            let shown = &client.world()[self.jumper];
            assert!((shown.x - truth.x).abs() < 0.051 && shown.airborne == 0, "guarantee 1");
        }

        let mut ran: Vec<_> = truth.ran.iter().flatten().collect();
        ran.sort_unstable();
        assert!(ran.array_windows().all(|[a, b]| a < b), "guarantee 9: an input ran twice");
        let Counts { accepted, late, lost, unconfirmed } = self.counts;
        let known = ran.len() + late + lost;
        let is_each_known = (known..=known + unconfirmed).contains(&(accepted as usize));
        assert!(is_each_known, "guarantee 9: {} ran, of {:?}", ran.len(), self.counts);
    }
}
