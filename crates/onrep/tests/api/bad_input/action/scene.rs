//! A server of the action zoo with a healthy client and a suspect one, and a client with no server.

use std::sync::LazyLock;
use std::time::Duration;

use onrep::link::Channel::Ordered;
use onrep::link::{Conditions, Disconnect};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Placement, RejectReason};

use super::forge::{State, welcome};
use crate::bad_input::action_zoo::{self, Cart, Head, Pawn};
use crate::bad_input::tap::{Bits, Tap};
use crate::bad_input::zoo::TICK;

static PROTOCOL: LazyLock<Protocol> =
    LazyLock::new(|| action_zoo::with_types(Protocol::builder("action")).build().unwrap());

pub const SUSPECT: ClientId = ClientId::new(9);
/// Where the suspect's head starts, with no parent.
pub const HOME: [f32; 3] = [20.0, 0.0, 0.0];

/// A client whose connection can be tampered with.
pub struct Tampered {
    pub client: Client,
    /// Its own end, and the far one.
    pub up: Tap,
    pub down: Tap,
    pub end: Option<Disconnect>,
}

impl Tampered {
    fn new(config: ClientConfig) -> Self {
        let (up, down) = Tap::pair();
        Self { client: Client::new(&PROTOCOL, up.clone(), config), up, down, end: None }
    }

    fn frame(&mut self, now: Duration) {
        self.client.receive(now);
        while let Some(event) = self.client.next_event() {
            if let ClientEvent::Disconnected(reason) = event {
                self.end = Some(reason);
            }
        }
        self.client.send(now);
    }
}

pub struct Scene {
    pub net: Harness,
    pub healthy: ClientId,
    pub suspect: Tampered,
    /// The suspect's.
    pub pawn: Ref<Pawn>,
    pub cart: Ref<Cart>,
    pub head: Ref<Head>,
}

impl Scene {
    pub fn new() -> Self {
        let mut net = Harness::new(&PROTOCOL);
        net.set_tick(TICK);
        let healthy = net.add_client(Conditions::default());
        let suspect = Tampered::new(ClientConfig::default().token(SUSPECT.get().to_string()));
        net.server().add_connection(suspect.down.clone());

        let world = net.world();
        action_zoo::set_up(world);
        let owned = || Spawn::new().owner(SUSPECT).on_leave(OnLeave::Keep);
        let pawn = world.spawn_with(Pawn::default(), owned()).unwrap();
        let cart = world.spawn_with(Cart::default(), owned()).unwrap();
        let head = Head { place: Placement::at(HOME), ..Head::default() };
        let head = world.spawn_with(head, owned()).unwrap();
        let mut scene = Self { net, healthy, suspect, pawn, cart, head };
        scene.run(6);
        scene.net.take_server_events();
        scene
    }

    pub fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            action_zoo::drive_carts(self.net.server());
            self.net.step();
            self.suspect.frame(self.net.now());
            action_zoo::check(self.net.server_world());
            action_zoo::check(self.net.client_world(self.healthy));
        }
    }

    /// Why the server has refused what it has, since this was last asked.
    pub fn take_rejections(&mut self) -> Vec<RejectReason> {
        let reason = |event| match event {
            ServerEvent::Rejected(rejection) => Some(rejection.reason),
            _ => None,
        };
        self.net.take_server_events().into_iter().filter_map(reason).collect()
    }
}

/// A client to which every message is forged.
pub struct Victim {
    pub peer: Tampered,
    now: Duration,
    tick: u64,
}

impl Victim {
    /// It has had no `Welcome`.
    pub fn waiting(config: ClientConfig) -> Self {
        Self { peer: Tampered::new(config), now: Duration::ZERO, tick: 0 }
    }

    pub fn new() -> Self {
        Self::with(ClientConfig::default())
    }

    pub fn with(config: ClientConfig) -> Self {
        let mut victim = Self::waiting(config);
        victim.send(&welcome(0, (0, 0, 1.0)));
        victim.send(&Bits::kind(25).bytes());
        victim.run(1);
        victim
    }

    pub fn world(&self) -> &World {
        self.peer.client.world()
    }

    /// The steady time, unless a message has moved it.
    pub fn millis(&self) -> u64 {
        self.now.as_millis() as u64
    }

    pub fn next_tick(&mut self) -> u64 {
        self.tick += 1;
        self.tick
    }

    pub fn send(&mut self, message: &[u8]) {
        self.peer.down.forge(Ordered, message);
    }

    /// Sends an actor in the slot of its id.
    pub fn send_state(&mut self, state: &State) {
        let record = state.record(self.next_tick(), self.millis(), state.id);
        self.send(&record);
    }

    pub fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            self.now += TICK;
            self.peer.frame(self.now);
        }
    }
}
