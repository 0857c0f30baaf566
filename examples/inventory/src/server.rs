//! The server's side: it sets the level up, and lets players in.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;

use crate::game::{self, Chest, Item, Player};

pub struct GameServer {
    pub server: Server,
    names: HashMap<ClientId, String>,
    logins: u64,
}

impl GameServer {
    pub fn new(listener: quic::Listener, profiling: bool) -> Result<Self> {
        let mut server = Server::new(&game::protocol()?, ServerConfig::default());
        server.listen(listener);
        if profiling {
            server.start_profiling();
        }
        let slots = [Item::Sword, Item::Gold(50), Item::Potion, Item::Gold(5)].map(Some).into();
        server.world_mut().spawn(Chest { at: [5, 5], slots })?;
        Ok(Self { server, names: HashMap::new(), logins: 0 })
    }

    /// Adds the player of a listen server, who needs no socket.
    pub fn add_host(&mut self, name: &str) -> Client {
        let id = self.enrol(name);
        self.server.connect_local(id)
    }

    fn enrol(&mut self, name: &str) -> ClientId {
        self.logins += 1;
        let id = ClientId::new(self.logins);
        self.names.insert(id, name.into());
        id
    }

    /// Runs one tick, and gives what happened in it.
    pub fn tick(&mut self, now: Duration) -> Result<Vec<String>> {
        let mut news = Vec::new();
        self.server.receive(now);
        // Calls run as events are taken.
        while let Some(event) = self.server.next_event() {
            news.extend(self.handle(event)?);
        }
        self.server.send(now);
        Ok(news)
    }

    fn handle(&mut self, event: ServerEvent) -> Result<Option<String>> {
        let world = self.server.world_mut();
        Ok(match event {
            // The token is just a name here. A real game would check a password or a ticket.
            ServerEvent::Login(login) => {
                match check_name(login.token()) {
                    Ok(name) => {
                        let id = self.enrol(&name);
                        if self.server.accept(login, id).is_err() {
                            self.names.remove(&id);
                        }
                    }
                    Err(reason) => self.server.refuse(login, reason),
                }
                None
            }
            ServerEvent::Joined(client) => {
                let name = &self.names[&client];
                let bag = vec![Some(Item::Potion), None, None, None];
                let player = Player { name: name.clone(), at: [0, 0], bag };
                world.spawn_with(player, Spawn::new().owner(client))?;
                Some(format!("{name} joined"))
            }
            // What the client owned is despawned for us.
            ServerEvent::Left { client, reason, .. } => {
                self.names.remove(&client).map(|name| format!("{name} left: {reason}"))
            }
            ServerEvent::Rejected(rejection) => {
                let owned = rejection.client.into_iter().flat_map(|client| world.owned_by(client));
                let player = owned.into_iter().find_map(|actor| world.cast::<Player>(actor));
                if let (Some(player), onrep::RejectReason::Dropped(why)) =
                    (player, &rejection.reason)
                {
                    world.call(player).tell(format!("refused: {why}")).ok();
                }
                Some(rejection.to_string())
            }
            _ => None,
        })
    }
}

/// Names are printed on other people's terminals.
pub fn check_name(name: &str) -> Result<String, &'static str> {
    let fits = (1..=16).contains(&name.chars().count()) && name.chars().all(char::is_alphanumeric);
    fits.then(|| name.into()).ok_or("a name is 1 to 16 letters or digits")
}
