//! A server, its players and an onlooker, in simulated time.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};
use onrep::{Error, Owner, RigidBody};

use crate::actors::{Ball, Buggy, STEP, protocol};
use crate::measure::{Positions, distance};
use crate::physics::{BALL_RADIUS, BUGGY_HEIGHT};
use crate::player::Player;
use crate::server::Simulation;

/// Faster than the steps and out of phase with them, as a display is.
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 144);
/// Long enough for inputs that are on their way to run, or for a correction to fade.
const SETTLE: Duration = Duration::from_millis(750);
/// Positions are sent to the centimetre on each axis.
const TOLERANCE: f32 = 0.015;

/// A round trip of 100 ms, with 10 ms of jitter either way and 2% loss in each direction.
pub fn internet(seed: u64) -> Conditions {
    let ms = Duration::from_millis;
    Conditions::default().delay(ms(50)).jitter(ms(10)).loss(0.02).seed(seed)
}

/// A match with one ball.
pub struct Game {
    /// The server, the clients and their links.
    pub net: Harness,
    /// The server's physics.
    pub simulation: Simulation,
    /// The clients that drive.
    pub players: Vec<Player>,
    /// A client with no physics, which draws its interpolated replicas.
    pub onlooker: ClientId,
    /// What the players chase.
    pub ball: Ref<Ball>,
}

impl Game {
    /// One with no players yet.
    pub fn new(onlooker: Conditions) -> Result<Self, Error> {
        let config = ServerConfig::default().resume_grace(Duration::from_secs(10));
        let mut net = Harness::with_config(&protocol()?, config);
        net.set_tick(STEP);
        let onlooker = net.add_client(onlooker);
        let ball = net.world().spawn(Ball { body: RigidBody::at([6.0, 0.0, BALL_RADIUS]) })?;
        Ok(Self { net, simulation: Simulation::new(), players: Vec::new(), onlooker, ball })
    }

    /// Adds a player and its buggy. With no `link`, it is the host of a listen server.
    pub fn join(&mut self, link: Option<Conditions>, seed: u64) -> Result<Ref<Buggy>, Error> {
        let id = match link {
            Some(link) => self.net.add_client(link),
            None => self.net.add_host(),
        };
        self.net.set_frame(id, FRAME);
        let body = RigidBody::at([0.0, self.players.len() as f32 * 4.0, BUGGY_HEIGHT]);
        self.players.push(Player::new(id, seed));
        self.net.world().spawn_with(Buggy { body, ..Buggy::default() }, Spawn::new().owner(id))
    }

    /// Runs the server's ticks and the clients' frames for this long.
    pub fn play(&mut self, time: Duration) {
        let Self { net, simulation, players, ball, .. } = self;
        let end = net.now() + time;
        while net.now() < end {
            net.step_with(|net, turn| match turn {
                Turn::Server => tick(net, simulation, players, *ball),
                Turn::Client(id) => {
                    let events = net.take_events(id);
                    if let Some(player) = find(players, Some(id)) {
                        player.frame(net.client(id), events);
                    }
                }
            });
        }
    }

    /// Ends the match: the players let go, and the server stops each body on the ground. True if every
    /// client then draws them where the server has them.
    pub fn finish(&mut self) -> bool {
        for player in &mut self.players {
            player.bot = None;
        }
        self.play(SETTLE);
        let stop = |body: &mut RigidBody, height| {
            let [x, y, _] = body.position;
            *body = RigidBody { rotation: body.rotation, ..RigidBody::at([x, y, height]) };
        };
        self.net.world().each::<Buggy>(|_, buggy| stop(&mut buggy.body, BUGGY_HEIGHT));
        self.net.world().each::<Ball>(|_, ball| stop(&mut ball.body, BALL_RADIUS));
        self.play(SETTLE * 2);
        let mut buggies = self.net.server_world().iter::<Buggy>().map(|(buggy, _)| buggy);
        buggies.all(|buggy| self.is_agreed(buggy, |it| it.body))
            && self.is_agreed(self.ball, |it| it.body)
    }

    fn is_agreed<T: Actor>(&self, actor: Ref<T>, body: fn(&T) -> RigidBody) -> bool {
        let truth = body(&self.net.server_world()[actor]);
        let watched = self.net.client_world(self.onlooker).get(actor).ok().map(body);
        let predicted = self.players.iter().map(|it| it.predictor.as_ref()?.drawn(actor));
        let mut all = predicted.chain([watched]);
        all.all(|drawn| drawn.is_some_and(|drawn| distance(&drawn, &truth) < TOLERANCE))
    }
}

/// The server's turn, measured.
fn tick(net: &mut Harness, simulation: &mut Simulation, players: &mut [Player], ball: Ref<Ball>) {
    for event in net.take_server_events() {
        if let ServerEvent::Rejected(rejection) = event
            && let Some(player) = find(players, rejection.client)
        {
            player.measured.note_drop();
        }
    }
    simulation.tick(net.server(), |world, buggy, serial| {
        if let Some(Owner::Client(id)) = world.owner(buggy)
            && let Some(player) = find(players, Some(id))
        {
            player.measured.note_step(serial, Positions::of(&world[buggy].body, &world[ball].body));
        }
    });
}

fn find(players: &mut [Player], id: Option<ClientId>) -> Option<&mut Player> {
    players.iter_mut().find(|player| Some(player.id) == id)
}
