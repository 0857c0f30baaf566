//! What a client's game does at random, and what it checks after each event.

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;

use super::actors::{Core, Dial, Kind, Whole, typed};
use super::cases::{Case, reach, reach_if};
use super::ledger::{Owed, Replies};
use super::mirror::Mirror;
use super::model::{Model, Shared, Side};
use super::replicas::Share;
use super::stage::Stage;
use super::takes::Shot;
use crate::player::check_reason;
use crate::replays::Tape;

pub struct Player {
    pub number: usize,
    pub client: Client,
    /// Its connection, unless that has ended.
    pub line: Option<usize>,
    pub replies: Replies,
    pub owed: Vec<Owed>,
    pub tape: Option<Tape<Shot>>,
    mirror: Mirror,
    shared: Shared,
}

impl Player {
    pub fn new(number: usize, mut client: Client, line: usize, shared: &Shared) -> Self {
        shared.lock().stages[number] = Stage::default();
        client.world_mut().insert_resource(shared.clone());
        client.world_mut().insert_resource(Side(number));
        let (replies, owed, tape, mirror) = Default::default();
        Self {
            number,
            client,
            line: Some(line),
            replies,
            owed,
            tape,
            mirror,
            shared: shared.clone(),
        }
    }

    pub fn share(&self) -> Share {
        Share { side: Side(self.number), client: Some(self.number) }
    }

    /// Drops the client, which has to resolve its replies.
    pub fn quit(self, now: Duration) {
        let Self { client, mut replies, owed, shared, .. } = self;
        drop((client, owed));
        assert!(replies.take_resolved(&mut shared.lock().ledger, now).is_empty());
        replies.check_each_resolved_once();
    }

    /// Drops its connection in the frame of a call, which is then never sent.
    pub fn call_and_leave(mut self, now: Duration, rng: &mut Rng) {
        let shared = self.shared.clone();
        let avatar = shared.lock().lives[self.number].id;
        let order = shared.lock().ledger.order(self.number, None);
        let made = self.client.world_mut().call_component::<Core>(avatar).charge(order);
        self.replies.add(order, made, now, rng);
        self.client.reconnect(onrep::link::memory().1);
        self.client.disconnect("the game is over");
        self.take_events(None, now, rng);
        assert!(self.client.world().is_empty());
        self.quit(now);
    }

    /// `session` is the one that was opened on its connection, if any was.
    pub fn take_events(&mut self, session: Option<usize>, now: Duration, rng: &mut Rng) {
        let shared = self.shared.clone();
        loop {
            let event = self.client.next_event();
            let model = &mut *shared.lock();
            // The end of the session may have followed the reply, and taken the replicas.
            for order in self.replies.take_resolved(&mut model.ledger, now) {
                reach(Case::ValueFromServer);
                if self.client.id().is_some() && self.client.is_connected() {
                    model.check_promise(self.number, &self.client, order);
                }
            }
            let Some(event) = event else { break };
            trace!("client {}: {event:?}", self.number);
            self.handle(event, session, model, rng);
        }
        self.replies.check_deadlines(now);
        shared.lock().check_replicas(self.share(), self.client.world());
        if rng.u8(..3) > 0 {
            self.mirror.follow(self.client.world_mut());
        }
    }

    fn handle(
        &mut self,
        event: ClientEvent,
        session: Option<usize>,
        model: &mut Model,
        rng: &mut Rng,
    ) {
        let share = self.share();
        let world = self.client.world_mut();
        match event {
            ClientEvent::Connected { start: Start::Resumed, .. } => reach(Case::Resumed),
            ClientEvent::Connected { .. } => {
                assert!(
                    world.is_empty()
                        && model.stages[self.number].levels.iter().all(Option::is_none)
                );
                model.stages[self.number] = Stage { session, ..Stage::default() };
                reach_if(model.rounds.len() > 3, Case::LateJoin);
            }
            ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                check_reason(&reason);
                self.line = None;
            }
            ClientEvent::Call(call) => {
                let owed = Owed::of(call);
                let core = world.component(owed.actor).unwrap();
                model.check_meant(share.side, owed.actor, core, owed.order.life);
                model.ledger.note_run(owed.order);
                if rng.bool() { owed.settle(&mut model.ledger, None) } else { self.owed.push(owed) }
            }
            event => follow_event(event, share, world, model, rng),
        }
    }

    /// Follows a frame's events.
    pub fn shoot(&mut self) {
        if let Some(tape) = &mut self.tape {
            let stage = &self.shared.lock().stages[self.number];
            let rounds = stage.levels.map(|level| level.map(|(round, _)| round));
            tape.shoot(self.client.id().map(|_| Shot { rounds, actors: None }));
        }
    }

    pub fn act(&mut self, now: Duration, rng: &mut Rng) {
        let shared = self.shared.clone();
        let model = &mut *shared.lock();
        for owed in self.owed.extract_if(.., |_| rng.u8(..6) == 0) {
            owed.settle(&mut model.ledger, None);
        }
        // Calls go before and after the frame's placing, so that either order is met.
        self.use_actors(model, now, rng);
        model.tend_levels(Side(self.number), self.client.world_mut(), rng);
        if rng.u8(..10) == 0 {
            self.mirror.follow(self.client.world_mut());
        }
    }

    fn use_actors(&mut self, model: &mut Model, now: Duration, rng: &mut Rng) {
        if !model.is_playing {
            return;
        }
        let world = self.client.world();
        let identify = |id| model.identify(Side(self.number), id, world.component(id).unwrap());
        let mut held: Vec<_> = world.actors().map(|id| (id, identify(id))).collect();
        held.sort_unstable();
        let mine: Vec<_> = held.iter().copied().filter(|(id, _)| world.is_mine(*id)).collect();
        for &(id, life) in &mine {
            match model.lives[life].kind {
                Kind::Pawn if rng.bool() => {
                    _ = self.client.input(typed::<super::actors::Pawn>(id), life as u32);
                }
                Kind::Dial if rng.u8(..4) == 0 => {
                    self.client.world_mut()[typed::<Dial>(id)].turned = (life as u32, rng.u8(..));
                }
                _ => {}
            }
        }
        while rng.u8(..5) == 0
            && let Some(&(id, life)) = rng.choice(&mine)
        {
            let target = rng.choice(&held).filter(|_| rng.bool());
            let order = model.ledger.order(life, target.map(|(id, life)| (*id, *life as u32)));
            let world = self.client.world_mut();
            let prop = world.cast::<super::actors::Prop>(id).filter(|_| rng.bool());
            let made = match (prop, rng.u8(..5)) {
                (_, 0) => {
                    _ = world.call_component::<Core>(id).nudge(order);
                    continue;
                }
                (Some(prop), 1 | 2) => world.call(prop).buy(order),
                (Some(prop), _) => world.call(prop).quote(order),
                (None, 1 | 2) => world.call_component::<Core>(id).charge(order),
                (None, _) => world.call_component::<Core>(id).audit(order),
            };
            self.replies.add(order, made, now, rng);
        }
    }
}

/// Takes an event that a feed reader gets too.
pub fn follow_event(
    event: ClientEvent,
    share: Share,
    world: &mut World,
    model: &mut Model,
    rng: &mut Rng,
) {
    match event {
        ClientEvent::LevelLoaded(level) => model.hear_loaded(share.side, level, world, rng),
        ClientEvent::LevelUnloaded(level) => model.hear_unloaded(share.side, level, world),
        ClientEvent::Spawned(id) | ClientEvent::Changed(id) => {
            if let Some(held) = Whole::read(world, id) {
                model.check_replica(share, id, &held);
            }
        }
        ClientEvent::Despawned { actor, state, reason, .. } => {
            reach_if(reason == DespawnReason::TornOff, Case::TornOff);
            model.check_replica(share, actor, &Whole::last(&state));
        }
        ClientEvent::Disconnected(reason) => panic!("feed: {reason}"),
        _ => {}
    }
}
