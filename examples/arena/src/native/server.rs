//! The server's tick, which is the same for a host, a dedicated server and one with a page.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fastrand::Rng;
use onrep::Login;
use onrep::fleet::{Ticket, Tickets};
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
    /// With these, a login's token is a ticket and not a name.
    pub tickets: Option<Tickets>,
    /// What the tickets call those who are accepted and have no player yet.
    ticket_names: HashMap<ClientId, String>,
    clients: u64,
    bots: usize,
}

impl Arena {
    pub fn new(protocol: &Protocol, seed: u64) -> Result<Self> {
        let mut server = Server::new(protocol, ServerConfig::default().resume_grace(GRACE));
        server.world_mut().insert_resource(Rng::with_seed(seed));
        rules::scatter_items(server.world_mut())?;
        Ok(Self {
            server,
            recorder: None,
            mismatch_hint: None,
            tickets: None,
            ticket_names: HashMap::new(),
            clients: 0,
            bots: 0,
        })
    }

    fn next_id(&mut self) -> ClientId {
        self.clients += 1;
        ClientId::new(self.clients)
    }

    pub fn connect_local(&mut self) -> Result<Client> {
        let id = self.next_id();
        let client = self.server.connect_local(id);
        self.add_player(id, String::new())?;
        self.bots += 1;
        Ok(client)
    }

    /// Whether anyone but its own bots is here, or may yet resume.
    pub fn has_people(&self) -> bool {
        self.server.clients().count() > self.bots
    }

    fn answer(&mut self, login: Login) -> Result<()> {
        if let Some(tickets) = &mut self.tickets {
            match tickets.verify(login.token(), SystemTime::now()) {
                Ok(ticket) => self.accept_ticket(login, &ticket),
                Err(refusal) => self.server.refuse(login, &refusal.to_string()),
            }
            return Ok(());
        }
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

    /// Its player is added on `Joined`. The login may replace a session with the same id, whose
    /// `Left` comes before that and despawns all that the id owns.
    fn accept_ticket(&mut self, login: Login, ticket: &Ticket) {
        if self.server.accept(login, ticket.player()).is_ok() {
            self.ticket_names.insert(ticket.player(), ticket.claim("name").unwrap_or_default());
        }
    }

    fn add_ticket_holder(&mut self, client: ClientId) -> Result<()> {
        let Some(name) = self.ticket_names.remove(&client) else { return Ok(()) };
        // The ticket is spent, so a name that will not do gives way to the default one.
        let name = names::check(&name, self.server.world()).unwrap_or_default();
        self.add_player(client, name)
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
                ServerEvent::Joined(client) => self.add_ticket_holder(client)?,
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
