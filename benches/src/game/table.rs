//! One game, played out on a server and its clients.

use std::collections::HashMap;

use anyhow::{Context as _, Result};

use onrep::prelude::*;
use onrep_workloads::{Action, Body, Game, GameOptions, Staleness};

use super::actors::{Handle, Input, is_kill, protocol};
use crate::rig::{Cost, PATIENCE, Rig, conditions};

/// A check of every client is slow, so it is made only this often while they settle.
const CHECK_TICKS: usize = 15;

/// The server's actors.
#[derive(Default)]
struct Cast {
    /// By key, despawned ones too.
    handles: Vec<Handle>,
    keys: HashMap<AnyRef, usize>,
    /// How many reliable multicasts have been made.
    kills: u64,
}

/// The writes that are being followed, and each client's place among the watchers.
struct Watch {
    staleness: Staleness,
    places: HashMap<usize, usize>,
}

/// Every actor of the server, at one tick.
pub struct Snapshot(Vec<(Handle, Body)>);

impl Snapshot {
    /// Whether a world has these actors and no other, with every field.
    pub fn is_in(&self, world: &World) -> bool {
        let has = |(handle, body): &(Handle, Body)| {
            handle.read(world).is_some_and(|replica| body.matches(&replica, true))
        };
        world.len() == self.0.len() && self.0.iter().all(has)
    }
}

pub struct Table<'a> {
    pub rig: Rig,
    /// Counts the ticks that have been played.
    pub tick: usize,
    options: &'a GameOptions,
    game: Game,
    cast: Cast,
    watch: Option<Watch>,
    /// For each client, how many reliable multicasts it has heard, and how many were made before
    /// it had synced. It has to hear all of the others.
    kills_heard: Vec<u64>,
    kills_excused: Vec<u64>,
}

impl Cast {
    /// Does on the server what the game's last step did.
    fn act(&mut self, world: &mut World, game: &Game, options: &GameOptions) -> Result<()> {
        let body = |key| game.body(key).context("an actor was written after its end");
        for action in game.actions() {
            match *action {
                Action::Spawn(key) => {
                    let rules = match options.owner(key) {
                        Some(client) => Spawn::new().owner(ClientId::new(client as u64)),
                        None => Spawn::new(),
                    };
                    let handle = Handle::spawn(world, body(key)?, rules, options.predicted)?;
                    self.handles.push(handle);
                    self.keys.insert(handle.any(), key);
                }
                Action::Write(key) => self.handles[key].write(world, body(key)?),
                Action::Despawn(key) => world.despawn(self.handles[key].any())?,
                Action::Multicast { key, reliable, value } => {
                    self.handles[key].multicast(world, reliable, value)?;
                    self.kills += u64::from(reliable);
                }
            }
        }
        Ok(())
    }
}

impl<'a> Table<'a> {
    pub fn new(options: &'a GameOptions) -> Result<Self> {
        let game = Game::new(options);
        let protocol = protocol(game.body(0).context("the game has no actor")?, options.predicted)?;
        let mut config = ServerConfig::default().threads(options.threads.get());
        if let Some(rate) = options.budget() {
            config = config.bandwidth(rate);
        }
        let mut rig = Rig::with_config(protocol, config);
        let mut cast = Cast::default();
        cast.act(rig.server.world_mut(), &game, options)?;
        let (kills_heard, kills_excused) = Default::default();
        Ok(Self { rig, tick: 0, options, game, cast, watch: None, kills_heard, kills_excused })
    }

    pub fn connect(&mut self) {
        self.rig.connect_over(conditions(self.options.link(self.rig.clients.len())));
        self.kills_heard.push(0);
        self.kills_excused.push(0);
    }

    /// Starts to follow writes to these clients.
    pub fn watch(&mut self, clients: &[usize], staleness: Staleness) {
        let places = clients.iter().enumerate().map(|(place, client)| (*client, place)).collect();
        self.watch = Some(Watch { staleness, places });
    }

    /// The mean staleness, in ticks.
    pub fn stop_watching(&mut self) -> Option<f64> {
        self.watch.take()?.staleness.finish(self.tick)
    }

    /// One tick of the game.
    pub fn play(&mut self) -> Result<Cost> {
        self.game.step();
        let cost = self.rig.tick_server(|world| self.cast.act(world, &self.game, self.options))?;
        self.tick += 1;
        self.note_writes();
        for (index, client) in self.rig.clients.iter_mut().enumerate() {
            if let Some(Body::Player(player)) = self.game.body(index) {
                self.cast.handles[index].steer(client, Input::of(player))?;
            }
        }
        self.tick_clients(cost)
    }

    fn note_writes(&mut self) {
        let Some(Watch { staleness, .. }) = &mut self.watch else { return };
        for action in self.game.actions() {
            match *action {
                Action::Spawn(key) | Action::Write(key) => {
                    if let Some(body) = self.cast.handles[key].read(self.rig.server.world()) {
                        staleness.wrote(key, self.tick, body);
                    }
                }
                Action::Despawn(key) => staleness.ended(key, self.tick),
                Action::Multicast { .. } => {}
            }
        }
    }

    fn tick_clients(&mut self, mut cost: Cost) -> Result<Cost> {
        let mut news = Vec::new();
        for index in 0..self.rig.clients.len() {
            let place = self.watch.as_ref().and_then(|watch| watch.places.get(&index).copied());
            let apply = self.rig.tick_client(index, |event| match event {
                ClientEvent::Spawned(actor)
                | ClientEvent::Changed(actor)
                | ClientEvent::Despawned { actor, .. }
                    if place.is_some() =>
                {
                    news.push(actor);
                }
                ClientEvent::Call(call) => self.kills_heard[index] += u64::from(is_kill(&call)),
                ClientEvent::Synced => {
                    self.kills_heard[index] = 0;
                    self.kills_excused[index] = self.cast.kills;
                }
                _ => {}
            })?;
            if index == 0 {
                cost.apply = apply;
            }
            let (Some(watch), Some(place)) = (&mut self.watch, place) else { continue };
            for key in news.drain(..).filter_map(|actor| self.cast.keys.get(&actor).copied()) {
                let replica = self.cast.handles[key].received(&self.rig.clients[index]);
                let is_owner = self.options.owner(key) == Some(index);
                watch.staleness.holds(place, key, self.tick, replica.as_ref(), is_owner);
            }
        }
        Ok(cost)
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot(
            self.game.bodies().map(|(key, body)| (self.cast.handles[key], body.clone())).collect(),
        )
    }

    /// Stops the game, and ticks until every client is right. False if they never are.
    pub fn settle(&mut self) -> Result<bool> {
        for _ in 0..PATIENCE / CHECK_TICKS {
            for _ in 0..CHECK_TICKS {
                let cost = self.rig.tick_server(|_| Ok(()))?;
                self.tick_clients(cost)?;
            }
            if self.is_right() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether each client has every actor and no other, all of them right, and every reliable call.
    pub fn is_right(&self) -> bool {
        let mut truth = Vec::new();
        for (key, body) in self.game.bodies() {
            let handle = self.cast.handles[key];
            // The game does not know where a predicted player's inputs have taken it.
            let moved = self.options.predicted.then(|| handle.read(self.rig.server.world()));
            truth.push((key, handle, moved.flatten().unwrap_or_else(|| body.clone())));
        }
        self.rig.clients.iter().enumerate().all(|(index, client)| {
            let has_actor = |(key, handle, body): &(usize, Handle, Body)| {
                let is_owner = self.options.owner(*key) == Some(index);
                handle.received(client).is_some_and(|replica| body.matches(&replica, is_owner))
            };
            client.world().len() == truth.len()
                && truth.iter().all(has_actor)
                && self.kills_heard[index] + self.kills_excused[index] >= self.cast.kills
        })
    }

    /// Moves the game on by a step that the server never hears of.
    #[cfg(test)]
    pub fn step_in_secret(&mut self) {
        self.game.step();
    }
}
