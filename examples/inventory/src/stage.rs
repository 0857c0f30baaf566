//! What the scene is played on: a server, its clients, and checks that wait for what is expected.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use onrep::prelude::*;

use crate::client::GameClient;
use crate::game;
use crate::server::GameServer;
use crate::text::look;

const PATIENCE: Duration = Duration::from_secs(20);

pub struct Stage {
    players: Vec<(&'static str, GameClient)>,
    pub game: GameServer,
    addr: String,
    trust: quic::Trust,
    start: Instant,
    /// What each player, and the server, has shown since the last command.
    heard: Vec<(&'static str, String)>,
}

impl Stage {
    pub fn new(serve: impl Fn(quic::Listener) -> Result<GameServer>) -> Result<Self> {
        let identity = quic::Identity::self_signed()?;
        let trust = quic::Trust::fingerprint(identity.fingerprint());
        let listener = quic::Listener::bind("127.0.0.1:0", identity)?;
        let addr = listener.local_addr().to_string();
        println!("A server listens for QUIC on {addr}.\n");
        let game = serve(listener)?;
        Ok(Self {
            players: Vec::new(),
            game,
            addr,
            trust,
            start: Instant::now(),
            heard: Vec::new(),
        })
    }

    pub fn join(&mut self, name: &'static str) -> Result<()> {
        let connection = quic::connect(&self.addr, self.trust.clone())?;
        let client =
            Client::new(&game::protocol()?, connection, ClientConfig::default().token(name));
        self.players.push((name, GameClient::new(client)?));
        let is_in = |(_, player): &(_, GameClient)| player.is_ready();
        ensure!(self.run_until(|stage| stage.players.iter().all(is_in))?, "{name} could not join");
        Ok(())
    }

    pub fn types(&mut self, name: &str, line: &str) -> Result<()> {
        println!("  {name:>6} > {line}");
        self.heard.clear();
        let mut players = self.players.iter_mut().filter(|player| player.0 == name);
        players.try_for_each(|(_, player)| player.command(line))
    }

    /// Stops a player from finishing any map that it loads, or lets it again.
    pub fn set_slow(&mut self, name: &str, is_slow: bool) {
        for (_, player) in self.players.iter_mut().filter(|player| player.0 == name) {
            player.is_slow = is_slow;
        }
    }

    /// Waits until a player or the server has shown these lines, and no others, since the last command.
    pub fn hears(&mut self, name: &str, lines: &[&str]) -> Result<()> {
        self.expect(name, lines, |stage| {
            stage
                .heard
                .iter()
                .filter(|heard| heard.0 == name)
                .map(|heard| heard.1.clone())
                .collect()
        })
    }

    /// Waits until a player's world, or else the server's, holds these actors and no others.
    pub fn sees(&mut self, name: &str, actors: &[&str]) -> Result<()> {
        self.expect(name, actors, |stage| {
            let player = stage.players.iter().find(|player| player.0 == name);
            look(player.map_or(stage.game.server.world(), |player| player.1.client.world()))
        })?;
        println!("  {name:>6} | has {}", actors.join("\n         |     "));
        Ok(())
    }

    fn expect(
        &mut self,
        name: &str,
        wanted: &[&str],
        find: impl Fn(&Self) -> Vec<String>,
    ) -> Result<()> {
        let is_right = |stage: &Self| {
            let found = find(stage);
            found.len() == wanted.len()
                && wanted.iter().all(|line| found.iter().any(|it| it == line))
        };
        ensure!(self.run_until(is_right)?, "{name} should have {wanted:?}, not {:?}", find(self));
        Ok(())
    }

    /// Runs a few ticks, in which a leak would show, and then as many as it takes.
    fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<bool> {
        let (began, mut ticks) = (Instant::now(), 0);
        while (ticks < 3 || !done(self)) && began.elapsed() < PATIENCE {
            for line in self.game.tick(self.start.elapsed())? {
                println!("  server | {line}");
                self.heard.push(("server", line));
            }
            std::thread::sleep(crate::TICK);
            for (name, player) in &mut self.players {
                for line in player.frame(self.start.elapsed())? {
                    println!("  {name:>6} | {line}");
                    self.heard.push((name, line));
                }
            }
            ticks += 1;
        }
        Ok(done(self))
    }
}
