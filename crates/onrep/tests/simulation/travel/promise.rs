//! The state that a client has to have by the time that a reply's value reaches it.

use onrep::prelude::*;

use super::actors::{Bird, Kind, Whole};
use super::cases::{Case, reach, reach_if};
use super::ledger::Order;
use super::model::{Model, Side};

/// More actors than the server sends ahead of a reply.
const CROWD: usize = 65;

#[derive(Debug)]
pub struct Promise {
    tick: usize,
    /// Each life, with the position of its state, or `None` if it had ended.
    lives: Vec<(usize, Option<usize>)>,
}

impl Model {
    fn promise_of(&self, lives: impl Iterator<Item = usize>) -> Promise {
        let state =
            |life: usize| self.living.contains(&life).then(|| self.lives[life].states.len() - 1);
        Promise { tick: self.tick, lives: lives.map(|life| (life, state(life))).collect() }
    }

    /// For a call with a body: what it wrote, spawned or despawned.
    pub fn promise_of_touched(&self) -> Promise {
        self.promise_of(self.touched.iter().copied())
    }

    /// For a call with no body: everything, but what a frequency may hold back of other actors.
    pub fn promise_of_all(&self, order: Order) -> Promise {
        let named = [Some(order.life), order.target.map(|(_, life)| life)];
        self.promise_of((0..self.lives.len()).filter(|index| {
            let life = &self.lives[*index];
            !life.rules.has_frequency || life.has_ended || named.contains(&Some(*index as u32))
        }))
    }

    pub fn check_promise(&self, number: usize, client: &Client, order: Order) {
        let promise = self.ledger.entries[order.number as usize].promise.as_ref().unwrap();
        reach_if(
            promise.lives.iter().filter(|it| it.1.is_some()).count() >= CROWD,
            Case::PromisedCrowd,
        );
        for &(life, state) in &promise.lives {
            let id = self.lives[life].id;
            let held = Whole::read(client.world(), id)
                .filter(|held| self.identify(Side(number), id, &held.core) == life);
            let is_kept = match state {
                Some(state) => {
                    self.has_state(number, client, life, held.clone(), state, promise.tick)
                }
                None => self.has_end(life, held.as_ref()),
            };
            assert!(
                is_kept,
                "client {number} has the reply to {order:?} of tick {} without state {state:?} of \
                 life {life}. It has {}",
                promise.tick,
                self.describe(life, held.as_ref()),
            );
        }
    }

    fn has_end(&self, life: usize, held: Option<&Whole>) -> bool {
        let Some(held) = held else {
            reach(Case::PromisedEnd);
            return true;
        };
        // A placed actor stands for a respawned one that the client is not sent.
        let is_stand_in = self.newest[&self.lives[life].id] != life
            && self.is_ever_respawned(life)
            && Some(held) == self.as_placed(life).as_ref();
        held.kind == Kind::Bird || is_stand_in
    }

    fn is_ever_respawned(&self, life: usize) -> bool {
        let place = |life: &super::model::Life| (life.round, life.key);
        self.lives[life + 1..].iter().any(|later| place(later) == place(&self.lives[life]))
    }

    fn has_state(
        &self,
        number: usize,
        client: &Client,
        index: usize,
        held: Option<Whole>,
        state: usize,
        tick: usize,
    ) -> bool {
        let life = &self.lives[index];
        let has_had = |since: Option<usize>| since.is_some_and(|since| since <= tick);
        if !has_had(life.sent_since[number]) {
            return true;
        }
        let states = &life.states[state..];
        let Some(mut held) = held else {
            // Nothing is sent of an actor that is as it was placed.
            let is_unsent = !self.has_placed_key(Side(number), index)
                && self.as_placed(index).is_some_and(|it| {
                    states.iter().any(|state| self.matches(Side(number), index, &it.core, state))
                });
            return life.has_ended || life.kind == Kind::Bird || is_unsent;
        };
        if life.kind == Kind::Bird {
            held.core = client.received(super::actors::typed::<Bird>(life.id)).unwrap().core;
        }
        reach_if(state > 0, Case::PromisedWrite);
        reach_if(state > 0 && life.rules.has_frequency, Case::PromisedDespiteFrequency);
        reach_if(self.is_respawned(index), Case::PromisedSuccessor);
        let needs_secret = has_had(life.secret_since[number]);
        states.iter().any(|state| {
            self.matches(Side(number), index, &held.core, state)
                && (!needs_secret || held.core.secret == state.secret)
        })
    }
}
