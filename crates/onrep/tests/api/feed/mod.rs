//! The pull feed: pages, cursors and views, and the replica that is kept from them.

mod bad_pages;
mod example;
mod fingerprint;
mod forms;
mod pages;
mod random;
mod views;

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use serde_json::Value;

const ANN: ClientId = ClientId::new(1);
const BOB: ClientId = ClientId::new(2);
const SOL: Group = Group::new(1);
const VEGA: Group = Group::new(2);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Ship {
    #[rep(notify = on_hull)]
    hull: u32,
    #[rep(edits = on_cargo)]
    cargo: Vec<u32>,
    #[rep(notify = on_escort)]
    escort: Option<Ref<Ship>>,
    #[rep(owner_only)]
    orders: String,
    #[rep(save_only)]
    karma: i32,
    heard: Vec<String>,
}

impl Ship {
    fn with_hull(hull: u32) -> Self {
        Self { hull, ..Self::default() }
    }

    fn on_hull(&mut self, _: &mut Context<Self>, old: &u32) {
        self.heard.push(format!("hull {old} to {}", self.hull));
    }

    fn on_cargo(&mut self, _: &mut Context<Self>, edits: &[Edit<usize, u32>]) {
        self.heard.extend(edits.iter().map(|edit| format!("{edit:?}")));
    }

    fn on_escort(&mut self, cx: &mut Context<Self>, _: &Option<Ref<Ship>>) {
        self.heard.push(format!("escort here: {}", self.escort.is_some_and(|it| cx.contains(it))));
    }
}

fn protocol() -> Protocol {
    Protocol::builder("feed").actor::<Ship>().build().unwrap()
}

/// A server with its feed on.
struct Game {
    server: Server,
    now: Duration,
}

impl Game {
    fn new() -> Self {
        Self::with(&protocol(), FeedConfig::default())
    }

    fn with(protocol: &Protocol, config: FeedConfig) -> Self {
        let mut server = Server::new(protocol, ServerConfig::default());
        server.enable_feed(config);
        let mut game = Self { server, now: Duration::ZERO };
        game.tick();
        game
    }

    fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    fn ships(&mut self, count: u32, options: &Spawn) -> Vec<Ref<Ship>> {
        let mut spawn = |hull| self.world().spawn_with(Ship::with_hull(hull), options.clone());
        (0..count).map(|hull| spawn(hull).unwrap()).collect()
    }

    fn tick(&mut self) {
        self.now += Duration::from_millis(50);
        self.server.receive(self.now);
        while self.server.next_event().is_some() {}
        self.server.send(self.now);
    }
}

/// A replica, and whose view it asks for.
struct Reader {
    client: Option<ClientId>,
    replica: Replica,
    events: Vec<ClientEvent>,
}

impl Reader {
    fn new(client: impl Into<Option<ClientId>>) -> Self {
        Self::of(&protocol(), client.into())
    }

    fn of(protocol: &Protocol, client: Option<ClientId>) -> Self {
        Self {
            client,
            replica: Replica::new(protocol, ClientConfig::default()),
            events: Vec::new(),
        }
    }

    fn world(&self) -> &World {
        self.replica.world()
    }

    fn ask(&self, game: &mut Game, limit: usize) -> Vec<u8> {
        game.server.feed_page(self.client, self.replica.cursor(), limit).unwrap()
    }

    fn take(&mut self, page: &[u8], now: Duration) -> Value {
        self.replica.apply(page, now).unwrap();
        self.events.extend(std::iter::from_fn(|| self.replica.next_event()));
        json(page)
    }

    fn pull(&mut self, game: &mut Game, limit: usize) -> Value {
        let page = self.ask(game, limit);
        self.take(&page, game.now)
    }

    /// Ends the tick, pulls until there is no more, and gives the ids of the changes.
    fn catch_up(&mut self, game: &mut Game) -> Vec<u64> {
        game.tick();
        let mut all = ids(&self.pull(game, 100));
        while self.replica.has_more() {
            all.extend(ids(&self.pull(game, 100)));
        }
        all
    }
}

fn json(page: &[u8]) -> Value {
    serde_json::from_slice(page).unwrap()
}

fn ids(page: &Value) -> Vec<u64> {
    page["changes"].as_array().unwrap().iter().map(|it| it["id"].as_u64().unwrap()).collect()
}

fn hulls(world: &World) -> std::collections::BTreeMap<u64, u32> {
    world.iter::<Ship>().map(|(ship, it)| (ship.id(), it.hull)).collect()
}
