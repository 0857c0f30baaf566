//! What the server does with a client's calls, inputs and writes. Each has to reach the life that it
//! was meant for.

use onrep::prelude::*;

use super::actors::Core;
use super::cases::{Case, reach, reach_if};
use super::ledger::{Order, Owed, Receipt};
use super::model::Model;

impl Model {
    pub fn check_control(&self, what: &str, actor: AnyRef, meant: u32) {
        // One that is torn off takes them until the tick ends.
        let life = Some(self.newest[&actor])
            .filter(|it| self.living.contains(it) || self.torn.contains(it));
        assert_eq!(life, Some(meant as usize), "{what} has reached another life of {actor:?}");
        let case = match what {
            "an input" => Case::InputOnPlaced,
            "a write" => Case::WriteOnPlaced,
            _ => Case::CallOnPlaced,
        };
        reach_if(self.lives[meant as usize].key.is_some(), case);
    }

    pub fn check_order(&self, actor: AnyRef, order: Order) {
        self.check_control("a call", actor, order.life);
        // A client that has not been sent a respawned actor cannot tell it from the placed one, so
        // only the round is certain.
        if let Some((target, meant)) = order.target
            && let Some(life) = self.living_with(target)
        {
            let [found, meant] = [life, meant as usize].map(|life| self.lives[life].round);
            assert_eq!(found, meant, "{order:?} names an actor of another round");
        }
    }

    /// The body of a call. `core` is that of its own actor, which is busy.
    pub fn serve(
        &mut self,
        world: &mut World,
        actor: AnyRef,
        core: &mut Core,
        order: Order,
    ) -> Receipt {
        self.check_order(actor, order);
        self.ledger.note_run(order);
        self.touched.clear();
        let life = order.life as usize;
        if self.rng.bool() {
            *core = self.next_state(life);
        }
        self.carry_out(world, order, Some(life));
        let promise = self.promise_of_touched();
        self.ledger.answer(order, Some(promise))
    }

    pub fn serve_deferred(&mut self, world: &mut World, order: Order) {
        reach(Case::Deferred);
        if self.living.contains(&(order.life as usize)) {
            self.write(world, order.life as usize);
        }
        self.do_something(world, None);
        self.ledger.entries[order.number as usize].promise = Some(self.promise_of_touched());
    }

    /// Does the work of a call with no body, and answers it.
    pub fn serve_owed(&mut self, world: &mut World, owed: Owed) {
        self.carry_out(world, owed.order, None);
        let promise = self.promise_of_all(owed.order);
        owed.settle(&mut self.ledger, Some(promise));
    }

    fn carry_out(&mut self, world: &mut World, order: Order, busy: Option<usize>) {
        if !self.is_playing {
            return;
        }
        let target = order.target.and_then(|(target, _)| self.living_with(target));
        if let Some(target) = target.filter(|target| Some(*target) != busy) {
            self.write(world, target);
        }
        if let Some(owner) = self.lives[order.life as usize].rules.owner
            && self.rng.u8(..8) == 0
        {
            self.toggle_group(world, owner);
        }
        for _ in 0..self.rng.u8(..3) {
            self.do_something(world, busy);
        }
    }
}
