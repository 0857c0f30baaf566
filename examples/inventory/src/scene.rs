//! A scripted game over QUIC on loopback. Every claim that it prints is checked.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use onrep::prelude::*;

use crate::client::{GameClient, look};
use crate::game;
use crate::server::GameServer;

const PATIENCE: Duration = Duration::from_secs(20);

pub fn play(serve: impl Fn(quic::Listener) -> Result<GameServer>) -> Result<GameServer> {
    let mut stage = Stage::new(serve)?;
    let (chest, bag) = ("a chest at [5, 5] with", "with Potion, empty, empty, empty");
    let full_chest = &format!("{chest} Sword, Gold(50), Potion, Gold(5)");

    println!("Each bag reaches its owner alone.");
    stage.join("Ada")?;
    stage.join("Bob")?;
    stage.sees("Ada", &[&format!("Ada at [0, 0] {bag}"), "Bob at [0, 0]", full_chest])?;
    stage.sees("Bob", &["Ada at [0, 0]", &format!("Bob at [0, 0] {bag}"), full_chest])?;

    println!("\nLooting is a validated call, and changes one slot on each side.");
    stage.types("Ada", "go 4 5")?;
    stage.types("Ada", "loot 1")?;
    stage.hears("Ada", &["bag slot 1: empty -> Gold(50)", "chest slot 1: Gold(50) -> empty"])?;
    stage.hears("Bob", &["chest slot 1: Gold(50) -> empty"])?;

    println!("\nA loot from too far away is rejected.");
    stage.types("Bob", "loot 0")?;
    stage.hears("Bob", &["refused: the chest is out of reach"])?;

    println!("\nA multicast plays for all.");
    stage.types("Bob", "wave")?;
    stage.hears("Ada", &["Bob waves"])?;
    stage.hears("Bob", &["Bob waves"])?;

    // Each player as they see themselves, and as others do.
    let ada = ["Ada at [4, 5] with Potion, Gold(50), empty, empty", "Ada at [4, 5]"];
    let bob = [&format!("Bob at [0, 0] {bag}"), "Bob at [0, 0]"];
    let chest = &format!("{chest} Sword, empty, Potion, Gold(5)");

    println!("\nA phantom block goes to one client, and moves there alone.");
    stage.types("Ada", "build")?;
    stage.hears("Ada", &["sees a phantom at [4, 5]"])?;
    stage.types("Ada", "drag 8 2")?;
    stage.sees("Ada", &[ada[0], bob[1], chest, "a phantom at [8, 2]"])?;
    stage.sees("Bob", &[ada[1], bob[0], chest])?;
    stage.sees("server", &[ada[0], bob[0], chest, "a phantom at [4, 5]"])?;

    println!("\nA call turns it into a real block for everyone.");
    let block = "a block at [8, 2]";
    stage.types("Ada", "place")?;
    stage.hears("Ada", &["sees a block at [8, 2]"])?;
    stage.hears("Bob", &["sees a block at [8, 2]"])?;

    println!("\nAn actor that a client spawns stays on that client.");
    stage.types("Bob", "mark 5 4")?;
    stage.sees("Bob", &[ada[1], bob[0], block, chest, "a marker at [5, 4]"])?;
    stage.sees("Ada", &[ada[0], bob[1], block, chest])?;
    stage.sees("server", &[ada[0], bob[0], block, chest])?;

    println!("\nA late joiner sees the world as it is now.");
    stage.join("Cyd")?;
    stage.sees("Cyd", &[ada[1], bob[1], &format!("Cyd at [0, 0] {bag}"), block, chest])?;

    println!("\nAll checks passed.");
    Ok(stage.game)
}

struct Stage {
    players: Vec<(&'static str, GameClient)>,
    game: GameServer,
    addr: String,
    trust: quic::Trust,
    start: Instant,
    /// What each player has been shown since the last command.
    heard: Vec<(&'static str, String)>,
}

impl Stage {
    fn new(serve: impl Fn(quic::Listener) -> Result<GameServer>) -> Result<Self> {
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

    fn join(&mut self, name: &'static str) -> Result<()> {
        let connection = quic::connect(&self.addr, self.trust.clone())?;
        let client =
            Client::new(&game::protocol()?, connection, ClientConfig::default().token(name));
        self.players.push((name, GameClient::new(client)?));
        let is_in = |(_, player): &(_, GameClient)| player.client.is_synced();
        ensure!(self.run_until(|stage| stage.players.iter().all(is_in))?, "{name} could not join");
        Ok(())
    }

    fn types(&mut self, name: &str, line: &str) -> Result<()> {
        println!("  {name:>6} > {line}");
        self.heard.clear();
        let mut players = self.players.iter_mut().filter(|player| player.0 == name);
        players.try_for_each(|(_, player)| player.command(line))
    }

    /// Waits until a player has been shown these lines, and no others, since the last command.
    fn hears(&mut self, name: &str, lines: &[&str]) -> Result<()> {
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
    fn sees(&mut self, name: &str, actors: &[&str]) -> Result<()> {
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
