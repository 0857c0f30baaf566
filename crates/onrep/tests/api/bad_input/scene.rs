//! A server with a healthy client, and a suspect one whose connection can be tampered with.

use onrep::link::{Conditions, Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Limits, Replicate};

use super::tap::{Bits, Tap};

pub const SUSPECT: ClientId = ClientId::new(99);

#[derive(Replicate, Default)]
pub struct Chain(pub Option<Box<Chain>>);

#[derive(Replicate)]
pub struct Turn(#[rep(rotation = 8)] [f32; 4]);

#[derive(Actor, Default)]
pub struct Pawn {
    #[rep]
    pub marks: Vec<()>,
    #[rep]
    pub bytes: Vec<u8>,
    #[rep]
    pub score: u32,
    pub calls: usize,
    pub facing: [f32; 4],
}

/// The position of each call.
pub const UPLOAD: u64 = 0;
pub const MARK: u64 = 1;
pub const NEST: u64 = 2;
pub const AIM: u64 = 3;
pub const TURN: u64 = 4;
pub const SHOW: u64 = 5;

#[onrep::rpcs]
impl Pawn {
    #[server(reliable, validate = allow)]
    fn upload(&mut self, _: &mut Context<Self>, _words: Vec<u64>) {
        self.calls += 1;
    }

    #[server(reliable, validate = allow)]
    fn mark(&mut self, _: &mut Context<Self>, _marks: Vec<()>) {
        self.calls += 1;
    }

    #[server(reliable, validate = allow)]
    fn nest(&mut self, _: &mut Context<Self>, _chain: Chain) {
        self.calls += 1;
    }

    #[server(reliable, validate = allow)]
    fn aim(&mut self, _: &mut Context<Self>, _yaw: f32) {
        self.calls += 1;
    }

    #[server(reliable, validate = allow)]
    fn turn(&mut self, _: &mut Context<Self>, to: Turn) {
        self.facing = to.0;
    }

    #[multicast(reliable)]
    fn show(&mut self, _: &mut Context<Self>, _bytes: Vec<u8>) {
        self.calls += 1;
    }

    fn allow<T>(&self, _: &Context<Self>, _: &T) -> Verdict {
        Verdict::Accept
    }
}

pub fn protocol(limits: Limits) -> Protocol {
    Protocol::builder("pawns").actor::<Pawn>().limits(limits).build().unwrap()
}

pub struct Scene {
    pub net: Harness,
    pub healthy: ClientId,
    pub suspect: Client,
    /// The suspect's, and in its slot 0.
    pub pawn: Ref<Pawn>,
    /// The suspect's end, and the server's.
    pub up: Tap,
    pub down: Tap,
    pub end: Option<Disconnect>,
    /// The suspect's other events. Keeping a call's leaves it unanswered.
    pub events: Vec<ClientEvent>,
}

impl Scene {
    pub fn new() -> Self {
        Self::with(Limits::default(), ServerConfig::default(), ClientConfig::default())
    }

    pub fn limited(limits: Limits) -> Self {
        Self::with(limits, ServerConfig::default(), ClientConfig::default())
    }

    pub fn configured(server: ServerConfig) -> Self {
        Self::with(Limits::default(), server, ClientConfig::default())
    }

    pub fn with(limits: Limits, server: ServerConfig, client: ClientConfig) -> Self {
        Self::playing(&protocol(limits), server, client)
    }

    /// The protocol has to have [`Pawn`].
    pub fn playing(protocol: &Protocol, server: ServerConfig, client: ClientConfig) -> Self {
        let (up, down) = Tap::pair();
        let mut net = Harness::with_config(protocol, server);
        let healthy = net.add_client(Conditions::default());
        net.server().add_connection(down.clone());
        let suspect = Client::new(protocol, up.clone(), client.token(SUSPECT.get().to_string()));
        let pawn = net
            .world()
            .spawn_with(Pawn::default(), Spawn::new().owner(SUSPECT).on_leave(OnLeave::Release))
            .unwrap();
        let mut scene =
            Self { net, healthy, suspect, pawn, up, down, end: None, events: Vec::new() };
        scene.run(6);
        assert!(scene.suspect.is_synced());
        scene.net.take_server_events();
        scene
    }

    pub fn frame(&mut self) {
        self.suspect.receive(self.net.now());
        while let Some(event) = self.suspect.next_event() {
            match event {
                ClientEvent::Disconnected(reason) => self.end = Some(reason),
                other => self.events.push(other),
            }
        }
        self.suspect.send(self.net.now());
    }

    pub fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.net.step();
            self.frame();
        }
    }

    /// A call on the pawn, up to its arguments.
    pub fn call(&self, call: u64) -> Bits {
        Bits::kind(15).number(self.pawn.id()).bits(call, 3)
    }

    /// A `Record` message with a newer delta for the pawn, up to its field bits.
    pub fn delta(&self, tick: u64, receipt: bool) -> Bits {
        Bits::kind(17).number(1000 + tick).count(0).bits(receipt.into(), 1).bits(0, 5).bits(0, 1)
    }

    pub fn calls_run(&mut self) -> usize {
        self.net.world()[self.pawn].calls
    }

    /// Checks that both sides know why the suspect's session ended, and that it alone did.
    #[track_caller]
    pub fn assert_dropped(&mut self, kind: DisconnectKind, naming: &str) {
        self.run(3);
        let reason = self.end.clone().expect("still connected");
        assert!(reason.kind() == kind && reason.text().contains(naming), "{reason}");
        let left = self.net.take_server_events().into_iter().filter_map(|event| match event {
            ServerEvent::Left { client, reason, .. } => Some((client, reason)),
            _ => None,
        });
        assert_eq!(left.collect::<Vec<_>>(), [(SUSPECT, reason)]);
        self.net.world()[self.pawn].score = 7;
        self.net.run_until_synced();
        assert_eq!(self.net.world_of(self.healthy)[self.pawn].score, 7);
    }

    #[track_caller]
    pub fn assert_over(&mut self, limit: &str) {
        self.assert_dropped(DisconnectKind::LimitExceeded, limit);
    }
}
