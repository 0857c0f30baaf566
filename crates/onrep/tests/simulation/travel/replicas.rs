//! What a client or a feed reader may hold at any time, and what it has to hold in the end.

use onrep::prelude::*;

use super::actors::{Core, Whole};
use super::cases::{Case, reach, reach_if};
use super::model::{CLIENTS, LEVELS, Model, PLACED, Side};
use super::stage::{Progress, brief};
use crate::authority::client_id;

/// Whose share of the world a side gets.
#[derive(Clone, Copy)]
pub struct Share {
    pub side: Side,
    /// `None` for the feed's public view.
    pub client: Option<usize>,
}

impl Share {
    fn is_reader(self) -> bool {
        self.side.0 >= CLIENTS
    }
}

impl Model {
    /// The life that a side's replica stands for. A placed one has no number, and goes by its round.
    pub fn identify(&self, side: Side, id: AnyRef, core: &Core) -> usize {
        if (1..PLACED).contains(&core.name) {
            return core.name as usize - 1;
        }
        let newest = &self.lives[self.newest[&id]];
        let (key, level) = (newest.key.unwrap(), self.rounds[newest.round.unwrap()].level);
        let round = self.round_at(side, level);
        let round = round.unwrap_or_else(|| panic!("{side:?} has {id:?} of an unloaded level"));
        self.rounds[round].placed[key]
    }

    pub fn check_meant(&self, side: Side, id: AnyRef, core: &Core, meant: u32) {
        let life = self.identify(side, id, core);
        assert_eq!(life, meant as usize, "a call has run on another life at {side:?}");
    }

    /// An unreliable call can overtake a respawned actor, and find the placed one that stands for it.
    pub fn check_flashed(&self, side: Side, id: AnyRef, core: &Core, meant: u32) {
        let life = self.identify(side, id, core);
        let is_stand_in = !self.is_respawned(life)
            && self.lives[life].round == self.lives[meant as usize].round
            && self.as_placed(life).is_some_and(|placed| placed.core == *core);
        if !is_stand_in {
            self.check_meant(side, id, core, meant);
        }
    }

    /// Whether the public fields show a state. A side that has not placed an actor may have the default
    /// in place of a placed value.
    pub fn matches(&self, side: Side, life: usize, held: &Core, state: &Core) -> bool {
        fn field<T: PartialEq + Default>(held: &T, state: &T, placed: Option<&T>) -> bool {
            held == state || (placed == Some(state) && *held == T::default())
        }
        let placed = if self.has_placed_key(side, life) { None } else { self.as_placed(life) };
        let placed = placed.as_ref().map(|placed| &placed.core);
        field(&held.name, &state.name, placed.map(|it| &it.name))
            && field(&held.left, &state.left, placed.map(|it| &it.left))
            && field(&held.right, &state.right, placed.map(|it| &it.right))
            && field(&held.log, &state.log, placed.map(|it| &it.log))
    }

    pub fn describe(&self, index: usize, held: Option<&Whole>) -> String {
        let life = &self.lives[index];
        let held = held.map(|it| (it.kind, brief(&it.core), it.at, it.control));
        let states: Vec<_> = life.states.iter().map(brief).enumerate().rev().take(4).collect();
        format!(
            "{held:?}\nLife {index} is {:?}, a {:?} at {} with key {:?} in round {:?}, {:?}, ended: {}\nIts last states: {states:?}",
            life.id, life.kind, life.at, life.key, life.round, life.rules, life.has_ended
        )
    }

    /// A replica is some state of one life, of the round that its side is in.
    pub fn check_replica(&self, share: Share, id: AnyRef, held: &Whole) {
        let Share { side, client } = share;
        let index = self.identify(side, id, &held.core);
        let life = &self.lives[index];
        let story = || format!("{side:?} has {}", self.describe(index, Some(held)));
        let is_state = life.states.iter().rev().any(|it| self.matches(side, index, &held.core, it));
        assert!(life.id == id && life.kind == held.kind && is_state, "no such state: {}", story());
        let is_controlled_as_itself = held.control == (0, 0) || held.control.0 as usize == index;
        assert!(is_controlled_as_itself, "an input or write of another life: {}", story());
        if let Some(round) = life.round.filter(|_| life.key.is_some()) {
            let present = self.round_at(side, self.rounds[round].level);
            assert_eq!(present, Some(round), "an actor of another round: {}", story());
            reach_if(self.progress(side, round).is_none(), Case::RecordBeforeItsLevel);
            reach_if(self.is_respawned(index), Case::RespawnSeen);
        }
        let secret = held.core.secret;
        if secret != 0 {
            assert!(
                life.states.iter().any(|it| it.secret == secret),
                "no such secret: {}",
                story()
            );
            let is_entitled = client.is_some_and(|it| self.entitled.contains(&(it, secret)));
            assert!(is_entitled, "guarantee 4: {}", story());
        }
    }

    pub fn check_replicas(&self, share: Share, world: &World) {
        for id in world.actors() {
            self.check_replica(share, id, &Whole::read(world, id).unwrap());
        }
    }

    /// How a side differs from the server as it now is, if it does.
    pub fn difference(&self, share: Share, world: &World, server: &World) -> Option<String> {
        let side = share.side;
        let rounds = self.stages[side.0].levels.map(|level| level.map(|(round, _)| round));
        if rounds != self.loaded {
            return Some(format!("{side:?} is in rounds {rounds:?}, not {:?}", self.loaded));
        }
        for (level, heard) in LEVELS.into_iter().zip(self.stages[side.0].levels) {
            let is_placed = heard.is_some_and(|(_, progress)| progress == Progress::Placed);
            if !share.is_reader() && server.has_placed(client_id(side.0), level) != is_placed {
                return Some(format!(
                    "`has_placed` is wrong for {side:?} and {level:?}: {heard:?}"
                ));
            }
        }
        if let Some(ghost) = world.actors().find(|id| self.living_with(*id).is_none()) {
            let held = Whole::read(world, ghost);
            return Some(format!(
                "{side:?} keeps {}",
                self.describe(self.newest[&ghost], held.as_ref())
            ));
        }
        // A reader is compared at each full page, when a frequency may be holding a change back.
        let is_due = |life: &usize| {
            !share.is_reader() || self.has_settled || !self.lives[*life].rules.has_frequency
        };
        let mut due = self.living.iter().copied().filter(is_due);
        let life = due.find(|life| !self.is_current(share, *life, world, server))?;
        let held = Whole::read(world, self.lives[life].id);
        let is_sent = self.is_sent(share, life);
        Some(format!(
            "{side:?}, sent: {is_sent}, is left with {}",
            self.describe(life, held.as_ref())
        ))
    }

    fn eyes(&self, share: Share) -> Vec<usize> {
        match share.client {
            Some(client) if !share.is_reader() => self.eyes_of(client),
            client => client.into_iter().collect(),
        }
    }

    pub fn is_sent(&self, share: Share, life: usize) -> bool {
        let is_open = |round: usize| {
            let session = self.stages[share.side.0].session;
            let Some(session) = session.map(|session| &self.sessions[session]) else { return true };
            let is_placed = self.progress(share.side, round) == Some(Progress::Placed);
            reach_if(!is_placed && self.rounds[round].is_held_back, Case::HeldBack);
            is_placed || !(self.rounds[round].is_held_back || session.dropped.contains(&round))
        };
        self.lives[life].round.is_none_or(is_open)
            && self.is_relevant(life, &self.eyes(share), !share.is_reader())
    }

    fn is_current(&self, share: Share, index: usize, world: &World, server: &World) -> bool {
        let (side, life) = (share.side, &self.lives[index]);
        let held = Whole::read(world, life.id);
        let placed = self.as_placed(index);
        let has_placed = self.has_placed_key(side, index);
        if !self.is_sent(share, index) {
            // Whether a placed actor stands for a respawned one depends on when the side placed it.
            let may_be_absent = !has_placed || self.is_respawned(index);
            return match held {
                Some(_) => has_placed && held == placed && !world.is_mine(life.id),
                None => may_be_absent,
            };
        }
        let has_secret = self.has_secret(index, &self.eyes(share));
        let is_mine = share.client.is_some() && life.rules.owner == share.client;
        let mut truth = Whole::read(server, life.id).unwrap();
        truth.core =
            Core { secret: if has_secret { life.core().secret } else { 0 }, ..life.core().clone() };
        let Some(held) = held else { return !has_placed && !is_mine && Some(truth) == placed };
        if life.key.is_some() && !has_placed {
            reach(Case::NeverPlaced);
        }
        reach_if(held.core.secret != 0 && !is_mine, Case::SpectatorSawSecret);
        let is_at_unsent =
            !has_placed && held.at == 0.0 && placed.is_some_and(|it| it.at == life.at);
        self.matches(side, index, &held.core, &truth.core)
            && (held.core.secret, held.control) == (truth.core.secret, truth.control)
            && (held.at == life.at || is_at_unsent)
            && world.is_mine(life.id) == is_mine
    }
}
