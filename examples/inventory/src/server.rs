//! The server's side: it starts the first map, lets players in, and handles the calls with no body.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;

use crate::calls::PlayerCall;
use crate::game::{self, Item, Player};
use crate::{maps, shop};

/// The caller of one of these learns of a refusal from its reply.
const CALLS_WITH_REPLIES: [&str; 2] = ["Player::buy", "Player::value"];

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
        maps::start(server.world_mut(), maps::YARD)?;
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
                let player = Player { name: name.clone(), bag, ..Player::default() };
                world.spawn_with(player, Spawn::new().owner(client))?;
                Some(format!("{name} joined"))
            }
            // Its player and its phantom are despawned for us.
            ServerEvent::Left { client, reason, .. } => {
                self.names.remove(&client).map(|name| format!("{name} left: {reason}"))
            }
            ServerEvent::LevelPlaced { client, level, .. } => self
                .names
                .get(&client)
                .map(|name| format!("{name} has placed the {}", level.name())),
            // `take`, since answering uses up a call's `Responder`.
            ServerEvent::Call(call) => match call.take::<Player>() {
                Ok((player, call)) => handle_call(world, player, call)?,
                Err(_) => None,
            },
            ServerEvent::Rejected(rejection) => {
                let owned = rejection.client.into_iter().flat_map(|client| world.owned_by(client));
                let player = owned.into_iter().find_map(|actor| world.cast::<Player>(actor));
                if let (Some(player), onrep::RejectReason::Dropped(why)) =
                    (player, &rejection.reason)
                    && !CALLS_WITH_REPLIES.contains(&rejection.call.as_str())
                {
                    world.call(player).tell(format!("refused: {why}")).ok();
                }
                Some(rejection.to_string())
            }
            _ => None,
        })
    }
}

/// The call's validator has just accepted it.
fn handle_call(world: &mut World, player: Ref<Player>, call: PlayerCall) -> Result<Option<String>> {
    match call {
        PlayerCall::Value { slot, responder } => {
            if let Some(item) = world[player].bag[slot] {
                shop::value_later(item, responder);
            }
        }
        PlayerCall::Travel { map } => {
            if let Some(level) = maps::named(&map) {
                maps::start(world, level)?;
                return Ok(Some(format!("{} takes everyone to the {map}", world[player].name)));
            }
        }
        PlayerCall::Restore => maps::restore(world)?,
    }
    Ok(None)
}

/// Names are printed on other people's terminals.
pub fn check_name(name: &str) -> Result<String, &'static str> {
    let fits = (1..=16).contains(&name.chars().count()) && name.chars().all(char::is_alphanumeric);
    fits.then(|| name.into()).ok_or("a name is 1 to 16 letters or digits")
}
