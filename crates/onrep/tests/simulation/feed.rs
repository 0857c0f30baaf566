//! Readers of the pull feed. Each page is checked for secrets as it leaves the server, and each
//! reader against the model as it applies one.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use onrep::feed::{FeedConfig, PageError, Replica};
use onrep::prelude::*;
use serde_json::Value;

use crate::actors::{NOTIFIED, PROTOCOL, Thing};
use crate::authority::{Authority, client_id};
use crate::json_tools::Tool;
use crate::model::{Kind, Model, Owner, Rights};

/// One game in this many has a feed.
const GAMES_PER_FEED: u8 = 5;

/// The readers of one game, if it has any. They have their own generator, so that a seed plays the
/// same game with them as without.
pub struct Readers {
    rng: Rng,
    readers: Vec<Reader>,
}

struct Reader {
    /// `None` reads the public view.
    client: Option<usize>,
    replica: Replica,
    /// It asks in one tick of this many.
    pace: u8,
    /// The actors that it has had a right to at some tick.
    ever_allowed: BTreeSet<usize>,
    /// Every page that was written for it, whether or not that arrived.
    pages: Vec<Page>,
}

struct Page {
    /// The cursor that it answers.
    after: Option<String>,
    bytes: Vec<u8>,
}

/// Whether a reader gets an actor. It needs no session, and is near everything.
fn is_relevant(model: &Model, index: usize, client: Option<usize>) -> bool {
    let actor = &model.actors[index];
    let rules = &actor.rules;
    if !actor.awake {
        return false;
    }
    if let Some(shown) = client.and_then(|client| rules.shown[client]) {
        return shown;
    }
    if client.is_some() && model.owning_client(index) == client {
        return true;
    }
    if rules.group.is_some_and(|group| !is_member(model, client, group)) {
        return false;
    }
    match (rules.relevancy, rules.owner) {
        (Relevancy::Always | Relevancy::Distance, _) => true,
        (Relevancy::WithOwner, Owner::Actor(parent)) => is_relevant(model, parent, client),
        _ => false,
    }
}

fn is_member(model: &Model, client: Option<usize>, group: u8) -> bool {
    client.is_some_and(|client| model.audience[client].groups[usize::from(group)])
}

/// How a reader sees an actor as of the last tick, if at all.
fn rights(model: &Model, index: usize, client: Option<usize>) -> Option<Rights> {
    let actor = &model.actors[index];
    if actor.end.is_some() || !is_relevant(model, index, client) {
        return None;
    }
    Some(Rights {
        owner: client.is_some() && model.owning_client(index) == client,
        autonomous: client.is_some_and(|client| actor.rules.owner == Owner::Client(client)),
        teammate: actor.kind != Kind::Flare && is_member(model, client, actor.state.team),
    })
}

/// The states that a page may show: the last tick's, and any that a frequency still holds to.
fn sendable_states(model: &Model, index: usize) -> impl Iterator<Item = &Thing> {
    let actor = &model.actors[index];
    let now = model.tick() - 1;
    (actor.frame(now).unwrap().oldest..=now).map(|tick| &*actor.frame(tick).unwrap().state)
}

impl Readers {
    pub fn new(seed: u64, clients: usize, server: &mut Server) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0xfeed).fork();
        let mut readers = Vec::new();
        if rng.u8(..GAMES_PER_FEED) == 0 {
            let config = FeedConfig::default()
                .max_notes(rng.choice([2, 10, 100_000, 100_000]).unwrap())
                .page_bytes(rng.choice([1500, 1 << 20]).unwrap());
            trace!("{config:?}");
            server.enable_feed(config);
            for client in [None, Some(rng.usize(..clients)), Some(rng.usize(..clients))] {
                readers.push(Reader {
                    client,
                    replica: Replica::new(&PROTOCOL, ClientConfig::default()),
                    pace: rng.choice([2, 6, 20]).unwrap(),
                    ever_allowed: BTreeSet::new(),
                    pages: Vec::new(),
                });
            }
        }
        Self { rng, readers }
    }

    /// Follows each tick. In the quiet, readers wait for `catch_up`.
    pub fn step(&mut self, server: &mut Server, authority: &Authority, playing: bool) {
        let model = &authority.model;
        for reader in &mut self.readers {
            let client = reader.client;
            let allowed = model.living().filter(|actor| rights(model, *actor, client).is_some());
            reader.ever_allowed.extend(allowed);
            while playing && self.rng.u8(..reader.pace) == 0 {
                match self.rng.u8(..6) {
                    // The page is lost, though it may turn up later.
                    0 => _ = reader.ask(server, authority, &mut self.rng),
                    1 => reader.take_old_page(&mut self.rng),
                    _ => reader.pull(server, authority, &mut self.rng),
                }
            }
        }
    }

    /// Has each reader pull until it has everything, which `pull` then checks.
    pub fn catch_up(&mut self, server: &mut Server, authority: &Authority) {
        for reader in &mut self.readers {
            // Each page holds a change, and few actors can need more than a few.
            let mut pages_left = 100 + 10 * authority.model.actors.len();
            reader.pull(server, authority, &mut self.rng);
            while reader.replica.has_more() {
                assert!(pages_left > 0, "feed: reader {:?} never catches up", reader.client);
                pages_left -= 1;
                reader.pull(server, authority, &mut self.rng);
            }
        }
    }
}

impl Reader {
    /// Has the server write the next page, and checks it. Gives the actors that it names.
    fn ask(&mut self, server: &mut Server, authority: &Authority, rng: &mut Rng) -> Vec<usize> {
        let client = self.client.map(client_id);
        let cursor = self.replica.cursor();
        let limit = rng.choice([1, 3, 100]).unwrap();
        let bytes = if rng.bool() {
            server.feed_page(client, cursor, limit).unwrap()
        } else {
            Tool::JavaScript.rewrite(server.feed_page_quoted(client, cursor, limit).unwrap()).into()
        };
        let text = str::from_utf8(&bytes).unwrap();
        trace!("reader {:?} is sent {text}", self.client);
        self.check_markers(authority, text);

        let model = &authority.model;
        let mut named = Vec::new();
        for change in text.parse::<Value>().unwrap()["changes"].as_array().unwrap() {
            let id = change["id"].to_string().trim_matches('"').parse().unwrap();
            let index = model.find(Ref::from_id(id));
            let actor = &model.actors[index];
            let is_ended_level_actor = actor.placed.is_some() && actor.end.is_some();
            assert!(
                self.ever_allowed.contains(&index) || is_ended_level_actor,
                "feed: reader {:?} was told of actor {index}, which it never could see",
                self.client
            );
            assert!(!named.contains(&index), "feed: a page names actor {index} twice");
            named.push(index);
        }
        assert!(named.len() <= limit, "feed: a page is past its limit");
        self.pages.push(Page { after: cursor.map(String::from), bytes });
        named
    }

    /// Guarantee 4, on the text itself: each marker in it is in a field that the reader may see.
    fn check_markers(&self, authority: &Authority, text: &str) {
        let Authority { model, secrets, .. } = authority;
        let numbers = text.split(|next: char| !next.is_ascii_digit());
        for marker in numbers.filter(|digits| digits.len() >= 19).flat_map(str::parse) {
            let Some(index) = secrets.holder_of(marker) else { continue };
            let is_allowed = rights(model, index, self.client).is_some_and(|rights| {
                sendable_states(model, index)
                    .any(|state| secrets.is_shown(marker, &model.actors[index], state, rights))
            });
            assert!(
                is_allowed,
                "guarantee 4: feed reader {:?} was sent {marker} of actor {index}",
                self.client
            );
        }
    }

    fn pull(&mut self, server: &mut Server, authority: &Authority, rng: &mut Rng) {
        let named = self.ask(server, authority, rng);
        self.apply(self.pages.len() - 1).unwrap();
        let model = &authority.model;
        let current =
            if self.replica.has_more() { named } else { (0..model.actors.len()).collect() };
        for index in current {
            self.check_current(model, index);
        }
    }

    /// A repeat, or a late page. It applies exactly if it answers the reader's present cursor.
    fn take_old_page(&mut self, rng: &mut Rng) {
        let Some(age) = rng.choice(0..self.pages.len().min(4)) else { return };
        let position = self.pages.len() - 1 - age;
        let follows = self.pages[position].after.as_deref() == self.replica.cursor();
        trace!("reader {:?} gets its page {position} late", self.client);
        let wanted = if follows { Ok(()) } else { Err(PageError::OutOfOrder) };
        assert_eq!(self.apply(position), wanted);
    }

    fn apply(&mut self, position: usize) -> Result<(), PageError> {
        self.replica.apply(&self.pages[position].bytes, Duration::ZERO)?;
        while let Some(event) = self.replica.next_event() {
            assert!(!matches!(event, ClientEvent::Disconnected(_)), "feed: {event:?}");
        }
        // The players would take these for their own.
        NOTIFIED.take();
        Ok(())
    }

    fn check_current(&self, model: &Model, index: usize) {
        let actor = &model.actors[index];
        let world = self.replica.world();
        let held = actor.copy_in(world);
        let wanted = rights(model, index, self.client);
        let is_current = match (&held, wanted) {
            (None, None) => true,
            (Some(held), Some(rights)) => {
                world.is_mine(actor.id) == rights.owner
                    && (world.role(actor.id) == Some(Role::AutonomousProxy)) == rights.autonomous
                    && sendable_states(model, index).any(|it| actor.is_view(held, it, rights, true))
            }
            _ => false,
        };
        assert!(
            is_current,
            "feed: reader {:?} has actor {index} as\n{held:?}\nand on the server, with {wanted:?}, it is\n{:?}",
            self.client, actor.state
        );
    }
}
