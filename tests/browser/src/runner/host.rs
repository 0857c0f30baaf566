//! The server of a scenario, with a native QUIC client in the same world as the page.

use std::time::Duration;

use browser_tests::game::{self, Heard, NATIVE, PAGE, Pawn};
use browser_tests::player::Player;
use browser_tests::side::{Game, Side};
use onrep::StreamReader;
use onrep::link::Disconnect;
use onrep::prelude::*;
use onrep::quic::{Listener, Trust};

const TICKS_PER_SECOND: u32 = 30;

pub struct Host {
    pub server: Server,
    pub native: Player,
    steps: FixedStep,
    pub tick: u32,
    /// Whether each tick changes every mote.
    pub stirs_motes: bool,
    /// What the page has to log in with.
    pub page_token: &'static str,
    calls_made: u32,
    /// The rest is what the page has done.
    pub logins: u32,
    pub heard: Heard,
    pub reader: Option<StreamReader>,
    pub is_interrupted: bool,
    pub resumes: u32,
    pub left: Option<Disconnect>,
}

impl Host {
    pub fn new(listener: Listener) -> Self {
        Self::with_config(listener, ServerConfig::default())
    }

    pub fn with_config(listener: Listener, config: ServerConfig) -> Self {
        let trust = Trust::fingerprints(listener.identity_handle().fingerprints());
        let connection = quic::connect(&listener.local_addr().to_string(), trust).unwrap();
        let mut server = Server::new(&game::protocol(), config);
        server.listen(listener);
        game::spawn_scenery(server.world_mut());
        game::edit_scenery(server.world_mut(), 0);
        Self {
            server,
            native: Player::new(connection, "native"),
            steps: FixedStep::per_second(TICKS_PER_SECOND),
            tick: 0,
            stirs_motes: false,
            page_token: "page",
            calls_made: 0,
            logins: 0,
            heard: Heard::default(),
            reader: None,
            is_interrupted: false,
            resumes: 0,
            left: None,
        }
    }

    /// Runs until both clients have the world.
    pub async fn admit(mut self, side: &Side) -> Self {
        side.hear(&mut self, "joined").await;
        side.until(&mut self, "the native client", |host| host.native.pawn().is_some()).await;
        self
    }

    /// The page's pawn.
    pub fn pawn(&self) -> Ref<Pawn> {
        let world = self.server.world();
        let pawn = world.owned_by(PAGE).find_map(|actor| world.cast(actor));
        pawn.unwrap_or_else(|| panic!("the page is not in the game: {:?}", self.left))
    }

    /// Makes the next numbered call to the page.
    pub fn call_page(&mut self, bytes: usize) {
        let pawn = self.pawn();
        let load = game::noise(self.calls_made.into(), bytes);
        self.server.world_mut().call(pawn).down(self.calls_made, load).unwrap();
        self.calls_made += 1;
    }

    /// All that the server has handed to the page's connection.
    pub fn bytes_sent(&self) -> u64 {
        let stats = self.server.stats(PAGE);
        stats.unwrap_or_else(|| panic!("the page is not in the game: {:?}", self.left)).bytes_sent
    }

    pub async fn run_ticks(&mut self, side: &Side, ticks: u32) {
        let end = self.tick + ticks;
        while self.tick < end {
            side.frame(self).await;
        }
    }

    /// Brings the world to rest, and waits until both clients equal it and the page has each call.
    pub async fn settle(&mut self, side: &Side, round: &str) {
        self.stirs_motes = false;
        let digest = game::digest(self.server.world());
        side.until(self, "the native client's state", |host| host.native.has_world(digest)).await;
        self.native.check_secrets();
        // The page comes second, since it may then leave and take its pawn out of the world.
        side.post(&format!("{round}-calls"), self.calls_made);
        side.post(&format!("{round}-digest"), digest);
        side.hear(self, &format!("{round}-settled")).await;
    }

    /// Runs until the page's half has passed, so that the server outlives its checks.
    pub async fn finish(mut self, side: &Side) {
        side.hear(&mut self, "passed").await;
    }

    fn handle(&mut self, event: ServerEvent) {
        match event {
            ServerEvent::Login(login) => {
                assert!(login.addr().is_some_and(|addr| addr.ip().is_loopback()));
                self.logins += u32::from(login.token() != "native");
                match login.token() {
                    "native" => self.server.accept(login, NATIVE).unwrap(),
                    token if token == self.page_token => self.server.accept(login, PAGE).unwrap(),
                    _ => self.server.refuse(login, &game::longest_reason()),
                }
            }
            ServerEvent::Joined(id) => {
                let secret = game::secret_of(id);
                let pawn = Pawn { client: id.get(), secret, ..Pawn::default() };
                self.server.world_mut().spawn_with(pawn, Spawn::new().owner(id)).unwrap();
            }
            ServerEvent::Call(call) => self.heard.add(&call),
            ServerEvent::Stream { reader, .. } => self.reader = Some(reader),
            ServerEvent::Interrupted { client: PAGE, .. } => self.is_interrupted = true,
            ServerEvent::Resumed(PAGE) => self.resumes += 1,
            ServerEvent::Left { client: PAGE, reason, .. } => self.left = Some(reason),
            ServerEvent::Rejected(rejection) => panic!("{rejection}"),
            _ => {}
        }
    }
}

impl Game for Host {
    fn frame(&mut self, now: Duration) {
        if !self.steps.tick(now) {
            return;
        }
        self.tick += 1;
        self.server.receive(now);
        while let Some(event) = self.server.next_event() {
            self.handle(event);
        }
        if self.stirs_motes {
            game::stir_motes(self.server.world_mut(), self.tick);
        }
        self.server.send(now);
        self.native.frame(now);
    }
}
