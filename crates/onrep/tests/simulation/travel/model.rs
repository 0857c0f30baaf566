//! What the server's game has done, and from that what each client may see.
//!
//! A *round* is one loading of a level, and a *life* is one actor from its spawn to its end. The lives
//! of a key share an id, so only the model can tell them apart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use onrep::Level;
use onrep::prelude::*;

use super::actors::{Core, Kind, Whole};
use super::ledger::Ledger;
use super::stage::Stage;
use crate::authority::client_id;

pub const CLIENTS: usize = 4;
pub const GROUPS: usize = 2;
pub const LEVELS: [Level; 3] = [Level::new("attic"), Level::new("barn"), Level::new("cave")];
/// Places are whole numbers, so none is on the edge.
pub const CULL_DISTANCE: f32 = 3.5;
/// Placed numbers start here, far above those that are written.
pub const PLACED: u32 = 1 << 30;

/// The model, as a resource of every world, so that handlers reach it.
#[derive(Clone)]
pub struct Shared(pub Arc<Mutex<Model>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Model> {
        self.0.try_lock().expect("the model is let go before `next_event`")
    }
}

pub fn shared(world: &World) -> Shared {
    world.resource::<Shared>().unwrap().clone()
}

/// A position in [`Model::stages`]: a client's number, or a later one for a feed reader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Side(pub usize);

pub struct Round {
    pub level: usize,
    /// Decides the type and the placed values of each key.
    pub variant: u32,
    pub is_held_back: bool,
    /// The life that each key was placed as.
    pub placed: Vec<usize>,
}

impl Round {
    pub fn as_placed(&self, key: usize) -> Whole {
        let kinds = [Kind::Prop, Kind::Pawn, Kind::Prop, Kind::Dial, Kind::Bird];
        let kind = kinds[(key + self.variant as usize / 2) % kinds.len()];
        let name = PLACED + (self.level as u32 * 8 + self.variant) * 1000 + key as u32;
        let core = Core { name, left: name, right: name, log: vec![name; key % 3], secret: 0 };
        Whole::new(kind, core, ((key as u32 + self.variant) % 8) as f32)
    }

    pub fn spawn_options(&self, key: usize) -> Spawn {
        Spawn::new().level_key(key.to_string()).in_level(LEVELS[self.level])
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub owner: Option<usize>,
    pub group: Option<usize>,
    pub is_culled: bool,
    pub has_frequency: bool,
}

#[derive(Debug)]
pub struct Life {
    pub id: AnyRef,
    pub kind: Kind,
    pub round: Option<usize>,
    pub key: Option<usize>,
    pub rules: Rules,
    pub at: f32,
    /// Every state that it has had, oldest first.
    pub states: Vec<Core>,
    pub has_ended: bool,
    /// For each client, the tick since which it is sure to have been sent this, and its secret.
    pub sent_since: [Option<usize>; CLIENTS],
    pub secret_since: [Option<usize>; CLIENTS],
}

impl Life {
    pub fn core(&self) -> &Core {
        self.states.last().unwrap()
    }
}

#[derive(Default)]
pub struct Person {
    pub groups: [bool; GROUPS],
    pub spectates: Option<usize>,
    /// The session that the server has for it.
    pub session: Option<usize>,
}

#[derive(Default)]
pub struct Session {
    /// The rounds that it is to hear of, in order. `None` until its first tick ends.
    pub rounds: Option<Vec<usize>>,
    /// For each round, how often its client has placed that, and how often the server has heard so.
    pub placings: BTreeMap<usize, u32>,
    pub reports: BTreeMap<usize, u32>,
    pub dropped: BTreeSet<usize>,
}

pub struct Model {
    pub rng: Rng,
    pub tick: usize,
    /// False while the game settles.
    pub is_playing: bool,
    pub has_settled: bool,
    /// How many keys each level has.
    pub keys: usize,
    pub rounds: Vec<Round>,
    /// The round of each level.
    pub loaded: [Option<usize>; LEVELS.len()],
    /// The first is each client's avatar, which is its viewer and never ends.
    pub lives: Vec<Life>,
    /// The newest life of each id.
    pub newest: BTreeMap<AnyRef, usize>,
    pub living: BTreeSet<usize>,
    /// The lives that have ended in this tick.
    pub ending: Vec<usize>,
    /// Those that are torn off, and still on the server.
    pub torn: Vec<usize>,
    /// The lives that have been written, spawned or ended since this was last taken.
    pub touched: Vec<usize>,
    pub last_number: u32,
    pub people: [Person; CLIENTS],
    pub sessions: Vec<Session>,
    /// Each client, with each secret that it has had a right to.
    pub entitled: BTreeSet<(usize, u32)>,
    pub stages: Vec<Stage>,
    pub ledger: Ledger,
}

impl Model {
    pub fn new(rng: Rng, keys: usize) -> Self {
        Self {
            rng,
            keys,
            tick: 0,
            is_playing: true,
            has_settled: false,
            rounds: Vec::new(),
            loaded: Default::default(),
            lives: Vec::new(),
            newest: BTreeMap::new(),
            living: BTreeSet::new(),
            ending: Vec::new(),
            torn: Vec::new(),
            touched: Vec::new(),
            last_number: 0,
            people: Default::default(),
            sessions: Vec::new(),
            entitled: BTreeSet::new(),
            stages: Vec::new(),
            ledger: Ledger::default(),
        }
    }

    pub fn living_with(&self, id: AnyRef) -> Option<usize> {
        self.newest.get(&id).copied().filter(|life| self.living.contains(life))
    }

    /// How the key of a life is placed in its round.
    pub fn as_placed(&self, life: usize) -> Option<Whole> {
        let Life { round, key, .. } = self.lives[life];
        Some(self.rounds[round?].as_placed(key?))
    }

    pub fn is_respawned(&self, life: usize) -> bool {
        let Life { round, key, .. } = self.lives[life];
        round.zip(key).is_some_and(|(round, key)| self.rounds[round].placed[key] != life)
    }

    /// A client, and any player that it spectates.
    pub fn eyes_of(&self, client: usize) -> Vec<usize> {
        [client].into_iter().chain(self.people[client].spectates).collect()
    }

    /// Whether the rules, but for those of levels, give an actor to any of these clients.
    pub fn is_relevant(&self, life: usize, clients: &[usize], has_viewers: bool) -> bool {
        let Life { rules, at, .. } = self.lives[life];
        let any = |test: &dyn Fn(usize) -> bool| clients.iter().any(|client| test(*client));
        // A spectator sees from its player's avatar, and not from its own.
        let is_near = |client: &usize| (self.lives[*client].at - at).abs() < CULL_DISTANCE;
        self.has_secret(life, clients)
            || (rules.group.is_none_or(|group| any(&|client| self.people[client].groups[group]))
                && (!rules.is_culled || !has_viewers || clients.last().is_some_and(is_near)))
    }

    pub fn has_secret(&self, life: usize, clients: &[usize]) -> bool {
        self.lives[life].rules.owner.is_some_and(|owner| clients.contains(&owner))
    }

    pub fn open_session(&mut self, client: usize) -> usize {
        self.sessions.push(Session::default());
        *self.people[client].session.insert(self.sessions.len() - 1)
    }

    /// Takes a `LevelPlaced`.
    pub fn note_report(&mut self, client: usize, level: Level) {
        let round = self.loaded[level_number(level)].expect("a level that is not loaded is placed");
        let session = &mut self.sessions[self.people[client].session.unwrap()];
        let reports = session.reports.entry(round).or_default();
        *reports += 1;
        let placings = session.placings.get(&round).copied().unwrap_or(0);
        assert!(*reports <= placings, "client {client} has not placed round {round} so often");
    }

    /// Follows each `Server::send`.
    pub fn finish_tick(&mut self, server: &Server) {
        for client in 0..CLIENTS {
            if !server.clients().any(|it| it == client_id(client)) {
                self.people[client].session = None;
            }
            if let Some(session) = self.people[client].session {
                let loaded = self.loaded.iter().flatten().copied().collect();
                self.sessions[session].rounds.get_or_insert(loaded);
            }
            self.note_rights(server.world(), client);
        }
        self.ending.clear();
        self.touched.clear();
        self.tick += 1;
    }

    fn note_rights(&mut self, world: &World, client: usize) {
        let eyes = self.eyes_of(client);
        let open: Vec<_> =
            self.loaded.iter().flatten().filter(|it| self.is_open(world, **it, client)).collect();
        for &index in self.living.iter().chain(&self.ending) {
            let is_sent = self.people[client].session.is_some()
                && self.lives[index].round.is_none_or(|round| open.contains(&&round))
                && self.is_relevant(index, &eyes, true);
            let has_secret = self.has_secret(index, &eyes);
            let life = &mut self.lives[index];
            let since = |since: Option<usize>| since.or(Some(self.tick));
            life.sent_since[client] = since(life.sent_since[client]).filter(|_| is_sent);
            life.secret_since[client] = since(life.secret_since[client]).filter(|_| has_secret);
            if has_secret {
                // A frequency may have kept the server's copy at an earlier state.
                let count = if life.rules.has_frequency { life.states.len() } else { 1 };
                let states = life.states.iter().rev().take(count);
                self.entitled.extend(states.map(|core| (client, core.secret)));
            }
        }
    }

    /// Whether the server is sure to send a client the actors of a round.
    fn is_open(&self, world: &World, round: usize, client: usize) -> bool {
        let Round { level, is_held_back, .. } = self.rounds[round];
        let has_placed = world.has_placed(client_id(client), LEVELS[level]);
        let session = self.people[client].session.map(|session| &self.sessions[session]);
        let was_reported = session.is_some_and(|session| session.reports.contains_key(&round));
        assert!(!has_placed || was_reported, "`has_placed` is true with no `LevelPlaced`");
        has_placed || (!is_held_back && session.is_some_and(|it| !it.dropped.contains(&round)))
    }

    pub fn check_server(&self, world: &World) {
        assert_eq!(world.len(), self.living.len() + self.torn.len());
        for life in self.living.iter().map(|life| &self.lives[*life]) {
            let held = Whole::read(world, life.id).unwrap();
            assert_eq!((held.kind, &held.core, held.at), (life.kind, life.core(), life.at));
            let level = life.round.map(|round| LEVELS[self.rounds[round].level]);
            assert_eq!(world.level_of(life.id), level);
            assert_eq!(world.owning_client(life.id), life.rules.owner.map(client_id));
        }
        let loaded = self.loaded.iter().flatten().map(|round| LEVELS[self.rounds[*round].level]);
        assert!(world.loaded_levels().eq(loaded));
    }
}

pub fn level_number(level: Level) -> usize {
    LEVELS.iter().position(|it| *it == level).unwrap()
}
