//! The server's tick, which is the same for a host, a dedicated server and one with a page.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use onrep::Login;
use onrep::prelude::*;

use super::recorder::Recorder;
use super::{names, rules};

/// How long a player whose link has failed keeps its name, place and score.
pub const GRACE: Duration = Duration::from_secs(20);

pub struct Arena {
    pub server: Server,
    pub recorder: Option<Recorder>,
    /// What the log adds when a client is of another build.
    pub mismatch_hint: Option<String>,
    clients: u64,
}

impl Arena {
    pub fn new(protocol: &Protocol, seed: u64) -> Result<Self> {
        let mut server = Server::new(protocol, ServerConfig::default().resume_grace(GRACE));
        server.world_mut().insert_resource(Rng::with_seed(seed));
        rules::scatter_items(server.world_mut())?;
        Ok(Self { server, recorder: None, mismatch_hint: None, clients: 0 })
    }

    fn next_id(&mut self) -> ClientId {
        self.clients += 1;
        ClientId::new(self.clients)
    }

    pub fn connect_local(&mut self) -> Result<Client> {
        let id = self.next_id();
        let client = self.server.connect_local(id);
        self.add_player(id, String::new())?;
        Ok(client)
    }

    fn answer(&mut self, login: Login) -> Result<()> {
        match names::check(login.token(), self.server.world()) {
            Ok(name) => {
                let id = self.next_id();
                // It fails if the client has gone again, which is no fault of ours.
                if self.server.accept(login, id).is_ok() {
                    // Not on `Joined`, or another login in this tick could get the same name.
                    self.add_player(id, name)?;
                }
            }
            Err(refusal) => self.server.refuse(login, &refusal),
        }
        Ok(())
    }

    fn add_player(&mut self, client: ClientId, name: String) -> Result<()> {
        let player = rules::add_player(self.server.world_mut(), client, name)?;
        println!("{client} ({}) joined", self.server.world()[player].name());
        Ok(())
    }

    pub fn tick(&mut self, now: Duration) -> Result<()> {
        self.server.receive(now);
        // This goes first, so that a new bullet's first state is at its muzzle.
        rules::tick(self.server.world_mut())?;
        // The players' inputs run in here.
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => self.answer(login)?,
                ServerEvent::Interrupted { client, reason, .. } => {
                    println!("{client} was interrupted: {reason}");
                }
                ServerEvent::Resumed(client) => println!("{client} resumed"),
                ServerEvent::Left { client, reason, .. } => println!("{client} left: {reason}"),
                ServerEvent::Mismatched { reason, .. } => {
                    println!("a client was turned away: {reason}");
                    if let Some(hint) = &self.mismatch_hint {
                        println!("{hint}");
                    }
                }
                ServerEvent::Rejected(rejection) => println!("{rejection}"),
                _ => {}
            }
        }
        self.server.send(now);
        // After `send`, since a marker goes at the last tick that was recorded.
        if let Some(recorder) = &mut self.recorder {
            recorder.mark_kills(self.server.world());
        }
        Ok(())
    }
}
