//! What the server's game does at random, to its world and to the model alike.

use onrep::prelude::*;
use onrep::save::Load;

use super::actors::{Bird, Core, Kind, Prop, Whole, typed};
use super::cases::{Case, reach, reach_if};
use super::model::{CLIENTS, CULL_DISTANCE, GROUPS, LEVELS, Life, Model, Round, Rules};
use crate::authority::client_id;

const HERTZ: f32 = 1.5;
const MAX_UNKEYED: usize = 12;
/// A log of this length is too large for a datagram.
const LONG_LOG: usize = 500;

impl Model {
    pub fn set_up(&mut self, world: &mut World) {
        for client in 0..CLIENTS {
            let whole = Whole::new(Kind::Prop, self.fresh_core(), 0.0);
            let rules = Rules { owner: Some(client), ..Rules::default() };
            let id = whole.clone().spawn(world, Spawn::new().owner(client_id(client)));
            self.add_life(id, whole, None, None, rules);
        }
        self.load(world, 0);
    }

    /// `busy` is the life whose handler is running.
    pub fn do_something(&mut self, world: &mut World, busy: Option<usize>) {
        let level = self.rng.usize(..LEVELS.len());
        let client = self.rng.usize(..CLIENTS);
        let life = *self.rng.choice(&self.living).unwrap();
        let is_free = Some(life) != busy;
        let is_mortal = life >= CLIENTS;
        match self.rng.u8(..100) {
            0..38 if is_free => self.write(world, life),
            38..44 if is_free => self.shift(world, life),
            44..49 => self.spawn(world, level),
            49..54 if is_mortal => self.destroy(world, life),
            54 | 55 if is_mortal => self.tear_off(world, life),
            56..61 => self.respawn_any(world),
            61..71 if is_mortal => self.set_owner(world, life, client),
            71..74 if is_mortal => self.set_group(world, life),
            74..77 => self.toggle_group(world, client),
            77..80 if is_mortal => self.set_level(world, life, level),
            80 | 81 => self.spectate(world, client),
            82..85 => self.load(world, level),
            85 => self.unload(world, level),
            86 | 87 => {
                reach_if(self.loaded[level].is_some(), Case::ReloadInOneTick);
                self.unload(world, level);
                self.load(world, level);
            }
            88 => self.hold_back(world, level),
            89 if self.rng.u8(..3) == 0 => {
                for life in self.living.clone().into_iter().filter(|life| Some(*life) != busy) {
                    self.write(world, life);
                }
            }
            90 | 91 => self.clear_torn(world),
            92..96 => world.call_component::<Core>(self.lives[life].id).ring(life as u32).unwrap(),
            96.. => world.call_component::<Core>(self.lives[life].id).flash(life as u32).unwrap(),
            _ => {}
        }
    }

    fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    /// For the next life. A zero tells a whole record from one that leaves a placed value.
    fn fresh_core(&mut self) -> Core {
        let name = self.lives.len() as u32 + 1;
        Core { name, left: self.next_number(), secret: self.next_number(), ..Core::default() }
    }

    fn add_life(
        &mut self,
        id: AnyRef,
        Whole { kind, core, at, .. }: Whole,
        round: Option<usize>,
        key: Option<usize>,
        rules: Rules,
    ) {
        let index = self.lives.len();
        trace!("life {index} is {id:?}, a {kind:?} with key {key:?} in round {round:?}: {rules:?}");
        self.lives.push(Life {
            id,
            kind,
            round,
            key,
            rules,
            at,
            states: vec![core],
            has_ended: false,
            sent_since: [None; CLIENTS],
            secret_since: [None; CLIENTS],
        });
        if let Some(earlier) = self.newest.insert(id, index) {
            reach_if(self.lives[earlier].kind != kind, Case::KeyChangesType);
        }
        self.living.insert(index);
        self.touched.push(index);
    }

    /// Spawns an actor under random rules.
    fn bring(&mut self, world: &mut World, whole: Whole, round: Option<usize>, key: Option<usize>) {
        let rng = &mut self.rng;
        let is_controlled = matches!(whole.kind, Kind::Pawn | Kind::Dial);
        let rules = Rules {
            owner: (rng.u8(..6) < if is_controlled { 4 } else { 1 }).then(|| rng.usize(..CLIENTS)),
            group: (rng.u8(..5) == 0).then(|| rng.usize(..GROUPS)),
            is_culled: whole.kind == Kind::Prop && rng.u8(..3) == 0,
            has_frequency: rng.u8(..4) == 0,
        };
        let mut options = match round.map(|round| &self.rounds[round]).zip(key) {
            Some((round, key)) if key < round.placed.len() => round.spawn_options(key).respawn(),
            Some((round, key)) => round.spawn_options(key),
            None => Spawn::new(),
        };
        options = options.viewer(false).stays_relevant(false);
        if let Some(round) = round {
            options = options.in_level(LEVELS[self.rounds[round].level]);
        }
        if let Some(owner) = rules.owner {
            options = options.owner(client_id(owner));
        }
        if let Some(group) = rules.group {
            options = options.group(Group::new(group as u64));
        }
        if rules.is_culled {
            options = options.cull_distance(CULL_DISTANCE);
        }
        if rules.has_frequency {
            options = options.frequency(HERTZ);
        }
        let id = whole.clone().spawn(world, options);
        self.add_life(id, whole, round, key, rules);
    }

    fn spawn(&mut self, world: &mut World, level: usize) {
        if self.living.iter().filter(|life| self.lives[**life].key.is_none()).count() < MAX_UNKEYED
        {
            let kinds = [Kind::Prop, Kind::Prop, Kind::Pawn, Kind::Dial, Kind::Bird];
            let kind = self.rng.choice(kinds).unwrap();
            let whole = Whole::new(kind, self.fresh_core(), f32::from(self.rng.u8(..8)));
            self.bring(world, whole, self.loaded[level], None);
        }
    }

    /// Gives a life's next state, which the caller puts in the world.
    pub fn next_state(&mut self, life: usize) -> Core {
        let mut core = self.lives[life].core().clone();
        let number = self.next_number();
        match self.rng.u8(..40) {
            0..10 => core.left = number,
            10..18 => core.right = number,
            18..26 => core.secret = number,
            26..30 => (core.left, core.right) = (number, number),
            30..34 => core.log.push(number),
            34 => core.log = vec![number * 7919; LONG_LOG],
            35 | 36 => core.log.clear(),
            37 => core.right = 0,
            _ => core.left = self.as_placed(life).map_or(0, |placed| placed.core.left),
        }
        trace!("life {life} becomes {}", super::stage::brief(&core));
        self.lives[life].states.push(core.clone());
        self.touched.push(life);
        core
    }

    pub fn write(&mut self, world: &mut World, life: usize) {
        *world.component_mut(self.lives[life].id).unwrap() = self.next_state(life);
    }

    fn shift(&mut self, world: &mut World, index: usize) {
        let at = f32::from(self.rng.u8(..8));
        let life = &mut self.lives[index];
        match life.kind {
            Kind::Prop => world[typed::<Prop>(life.id)].at[0] = at,
            Kind::Bird => world[typed::<Bird>(life.id)].height = at,
            Kind::Pawn | Kind::Dial => return,
        }
        trace!("life {index} moves to {at}");
        life.at = at;
    }

    fn end(&mut self, life: usize) {
        trace!("life {life} ends");
        self.lives[life].has_ended = true;
        self.living.remove(&life);
        self.ending.push(life);
        self.touched.push(life);
    }

    fn destroy(&mut self, world: &mut World, life: usize) {
        world.despawn(self.lives[life].id).unwrap();
        self.end(life);
        if self.lives[life].key.is_some() && self.rng.u8(..3) == 0 {
            reach(Case::RespawnInOneTick);
            self.respawn(world, life);
        }
    }

    fn tear_off(&mut self, world: &mut World, life: usize) {
        trace!("life {life} is torn off");
        world.tear_off(self.lives[life].id).unwrap();
        self.end(life);
        self.torn.push(life);
    }

    fn clear_torn(&mut self, world: &mut World) {
        for life in self.torn.drain(..) {
            trace!("the remains of life {life} go");
            world.despawn(self.lives[life].id).unwrap();
        }
    }

    fn respawn_any(&mut self, world: &mut World) {
        let placed = self.loaded.iter().flatten().flat_map(|round| &self.rounds[*round].placed);
        let newest = placed.map(|life| self.newest[&self.lives[*life].id]);
        let gone: Vec<_> = newest
            .filter(|life| self.lives[*life].has_ended && !self.torn.contains(life))
            .collect();
        if let Some(life) = self.rng.choice(gone) {
            self.respawn(world, life);
        }
    }

    fn respawn(&mut self, world: &mut World, earlier: usize) {
        let Life { kind, round, key, .. } = self.lives[earlier];
        let whole = Whole::new(kind, self.fresh_core(), f32::from(self.rng.u8(..8)));
        self.bring(world, whole, round, key);
    }

    fn set_owner(&mut self, world: &mut World, index: usize, client: usize) {
        let life = &mut self.lives[index];
        life.rules.owner = Some(client).filter(|_| self.rng.u8(..4) > 0);
        trace!("life {index} is owned by {:?}", life.rules.owner);
        match life.rules.owner {
            Some(client) => world.set_owner(life.id, client_id(client)).unwrap(),
            None => world.clear_owner(life.id).unwrap(),
        }
    }

    fn set_group(&mut self, world: &mut World, index: usize) {
        let life = &mut self.lives[index];
        life.rules.group = self.rng.bool().then(|| self.rng.usize(..GROUPS));
        trace!("life {index} is in group {:?}", life.rules.group);
        world.set_group(life.id, life.rules.group.map(|it| Group::new(it as u64))).unwrap();
    }

    pub fn toggle_group(&mut self, world: &mut World, client: usize) {
        let group = self.rng.usize(..GROUPS);
        let is_member = &mut self.people[client].groups[group];
        *is_member = !*is_member;
        trace!("client {client} is in group {group}: {is_member}");
        if *is_member {
            world.join_group(client_id(client), Group::new(group as u64));
        } else {
            world.leave_group(client_id(client), Group::new(group as u64));
        }
    }

    fn spectate(&mut self, world: &mut World, client: usize) {
        let player = Some(self.rng.usize(..CLIENTS)).filter(|player| *player != client);
        trace!("client {client} spectates {player:?}");
        let last = std::mem::replace(&mut self.people[client].spectates, player);
        reach_if(last.is_some() && player.is_some() && last != player, Case::SpectatorSwitched);
        world.spectate(client_id(client), player.map(client_id));
    }

    fn set_level(&mut self, world: &mut World, index: usize, level: usize) {
        let (life, round) = (&mut self.lives[index], self.loaded[level]);
        let moved = world.set_level(life.id, round.map(|_| LEVELS[level]));
        assert_eq!(moved.is_ok(), life.key.is_none());
        if moved.is_ok() {
            trace!("life {index} moves to round {round:?}");
            reach_if(life.round.is_some() && life.round != round, Case::MovedBetweenLevels);
            life.round = round;
        }
    }

    fn load(&mut self, world: &mut World, level: usize) {
        if self.loaded[level].is_some() {
            return;
        }
        let (round, variant) = (self.rounds.len(), self.rng.u32(..4));
        trace!("round {round} of level {level} begins, in variant {variant}");
        self.rounds.push(Round { level, variant, is_held_back: false, placed: Vec::new() });
        self.loaded[level] = Some(round);
        for session in self.people.iter().filter_map(|person| person.session) {
            if let Some(rounds) = &mut self.sessions[session].rounds {
                rounds.push(round);
            }
        }
        if self.rng.u8(..3) == 0 {
            self.hold_back(world, level);
        }
        for key in 0..self.keys {
            self.bring(world, self.rounds[round].as_placed(key), Some(round), Some(key));
            self.rounds[round].placed.push(self.lives.len() - 1);
        }
    }

    fn hold_back(&mut self, world: &mut World, level: usize) {
        if let Some(round) = self.loaded[level] {
            trace!("round {round} is held back");
            self.rounds[round].is_held_back = true;
            world.hold_back_level(LEVELS[level]);
        }
    }

    fn unload(&mut self, world: &mut World, level: usize) {
        world.unload_level(LEVELS[level]);
        let Some(round) = self.loaded[level].take() else { return };
        trace!("round {round} ends");
        self.torn.retain(|life| self.lives[*life].round != Some(round));
        for life in self.living.clone() {
            if self.lives[life].round == Some(round) {
                self.end(life);
            }
        }
    }

    /// Saves the world, perhaps unloads a level, and loads the save, which has to undo that.
    pub fn save_and_load(&mut self, server: &mut Server) {
        let text = server.snapshot().to_json().unwrap();
        let spoiled = self.rng.bool().then(|| self.rng.usize(..LEVELS.len()));
        trace!("the server unloads level {spoiled:?}, and loads {text}");
        if let Some(level) = spoiled {
            server.world_mut().unload_level(LEVELS[level]);
        }
        server.load_json(&text, Load::new()).unwrap();
        let unplaced = spoiled.and_then(|level| self.loaded[level]).map(|it| &self.rounds[it]);
        let names: Vec<_> = unplaced.iter().map(|round| LEVELS[round.level]).collect();
        assert_eq!(server.world().unplaced_levels(), names);
        let world = server.world_mut();
        if let Some(round) = unplaced {
            reach(Case::PlacedAfterLoad);
            for key in 0..self.keys {
                round.as_placed(key).spawn(world, round.spawn_options(key));
            }
        }
        for (client, person) in self.people.iter_mut().enumerate() {
            person.session = None;
            // A save does not keep who spectates.
            world.spectate(client_id(client), person.spectates.map(client_id));
        }
        reach(Case::SaveLoaded);
    }
}
