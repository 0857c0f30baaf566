//! A client's game. It checks each event against the model as it takes it.

use std::collections::BTreeMap;

use fastrand::Rng;
use onrep::link::{Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::{Call, Error, FinalState};

use crate::actors::{Flare, Item, NOTIFIED, Notification, Thing, ThingCall, level_actor};
use crate::authority::thing;
use crate::calls::Sent;
use crate::model::{Kind, Model, Rights};
use crate::network::{Line, Reach};
use crate::replica::Replica;

pub struct Player {
    pub number: usize,
    pub reach: Reach,
    pub client: Client,
    /// Its place in the run's lines, while it has a connection.
    pub line: Option<usize>,
    replicas: BTreeMap<usize, Replica>,
    /// For each actor, a tick that no later replica may be older than.
    floors: BTreeMap<usize, usize>,
    /// The level actors that it has placed.
    placed: Vec<usize>,
    /// Whether it has done so since it last took events.
    placing: bool,
    /// Notifications that are due: the holder of a reference, whether that is in its bag, and the
    /// target that has just arrived.
    owed: Vec<(usize, bool, AnyRef)>,
    calls: u32,
}

/// Both sides are honest, so neither may find fault with the other.
pub fn check_reason(reason: &Disconnect) {
    let faulty = matches!(reason.kind(), DisconnectKind::Malformed | DisconnectKind::LimitExceeded);
    assert!(!faulty, "an honest peer was dropped: {reason}");
}

impl Player {
    pub fn new(number: usize, reach: Reach, client: Client, line: usize) -> Self {
        let (replicas, floors, placed, placing, owed) = Default::default();
        Self {
            number,
            reach,
            client,
            line: Some(line),
            replicas,
            floors,
            placed,
            placing,
            owed,
            calls: 0,
        }
    }

    pub fn place_level(&mut self, model: &Model) {
        let mut arrived = Vec::new();
        for (index, actor) in model.actors.iter().enumerate() {
            if actor.placed.is_some() && !self.placed.contains(&index) {
                trace!("client {} places {index}", self.number);
                let (key, state) = level_actor(index);
                let options = Spawn::new().level_key(key);
                let id = self.client.world_mut().spawn_with(state.clone(), options).unwrap();
                assert_eq!(id, actor.id, "guarantee 5: a level key names two actors");
                self.placed.push(index);
                self.placing = true;
                if self.replicas.insert(index, Replica::new(state)).is_none() {
                    arrived.push(actor.id);
                }
            }
        }
        arrived.into_iter().for_each(|id| self.note_arrival(model, id));
    }

    /// Takes events, leaving the rest for a later frame after about `most` changes and calls.
    pub fn take_events(&mut self, model: &Model, lines: &mut [Line], mut most: usize) {
        while let Some(event) = self.client.next_event() {
            most = most.saturating_sub(1);
            let may_stop =
                most == 0 && matches!(event, ClientEvent::Changed(_) | ClientEvent::Call(_));
            trace!("client {}: {event:?}", self.number);
            let line = self.line.map(|line| &mut lines[line]);
            match event {
                ClientEvent::Spawned(id) => self.spawned(model, id),
                ClientEvent::Changed(id) => self.changed(model, model.find(id)),
                ClientEvent::Despawned { actor, state, reason, .. } => {
                    let since = line.and_then(|line| line.since);
                    self.despawned(model, model.find(actor), &state, reason, since);
                }
                ClientEvent::Call(call) => self.called(model, &call, line.unwrap()),
                ClientEvent::Synced => self.synced(model, line.unwrap().since.unwrap()),
                ClientEvent::Interrupted(reason) | ClientEvent::Disconnected(reason) => {
                    check_reason(&reason);
                    self.line = None;
                }
                ClientEvent::Connected { .. } => {}
                event => panic!("unexpected {event:?}"),
            }
            if may_stop && self.owed.is_empty() && !self.placing {
                break;
            }
        }
        self.placing = false;
        assert!(
            self.owed.is_empty(),
            "guarantee 5: {:?} were not told that a reference resolves",
            self.owed
        );
        assert!(
            NOTIFIED.with_borrow(Vec::is_empty),
            "guarantee 2: a notification came with no event"
        );
        assert_eq!(
            self.client.world().len(),
            self.replicas.len(),
            "an actor came or went with no event"
        );
        self.replicas.keys().for_each(|actor| self.check_copy(model, *actor));
    }

    /// The game's copy is the received state with its own edits, under the right reference alone.
    fn check_copy(&self, model: &Model, index: usize) {
        let (actor, world) = (&model.actors[index], self.client.world());
        let (copy, local) = (world.get(thing(actor.id)), &self.replicas[&index].local);
        if actor.kind == Kind::Flare {
            let flare = world.get(Ref::<Flare>::from_id(actor.id.id())).map(|flare| flare.name);
            assert_eq!(
                (copy, flare),
                (Err(Error::Gone), Ok(local.name)),
                "guarantee 5: actor {index}"
            );
        } else {
            assert_eq!(copy.map(|copy| copy.name), Ok(local.name), "guarantee 5: actor {index}");
            assert_eq!(
                world.get(thing(actor.id)),
                Ok(local),
                "guarantee 2: the game's copy of {index}"
            );
        }
    }

    /// Whether the replica is the state of the tick `state`, seen with these rights.
    fn shows(&self, model: &Model, index: usize, state: usize, rights: Rights) -> bool {
        let (actor, replica) = (&model.actors[index], &self.replicas[&index]);
        let placed = self.placed.contains(&index);
        replica.role == (rights.owner, rights.autonomous)
            && actor.is_view(&replica.received, &actor.frame(state).unwrap().state, rights, placed)
    }

    /// The oldest tick from `floor` on whose state the replica could be.
    fn age(&self, model: &Model, index: usize, floor: usize) -> Option<usize> {
        let (actor, replica) = (&model.actors[index], self.replicas.get(&index)?);
        let as_placed =
            actor.placed.as_ref() == Some(&replica.received) && replica.role == (false, false);
        let end = actor.life().end;
        (floor.max(actor.born)..end).find(|&state| {
            // A frequency lets the state of one tick be sent at later ones.
            let frames = (state..end).filter_map(|sent| actor.frame(sent));
            let mut last = None;
            frames.take_while(|frame| frame.oldest <= state).any(|frame| {
                let rights = frame.rights[self.number];
                last.replace(rights) != Some(rights)
                    && rights.map_or(as_placed, |rights| self.shows(model, index, state, rights))
            })
        })
    }

    /// Whether this client has an actor just as the server had it for it at the last tick.
    pub fn is_current(&self, model: &Model, index: usize) -> bool {
        let (actor, now) = (&model.actors[index], model.tick() - 1);
        let replica = self.replicas.get(&index);
        match (actor.frame(now).filter(|_| actor.end.is_none()), replica) {
            (None, _) => replica.is_none(),
            (Some(frame), None) => frame.rights[self.number].is_none(),
            (Some(frame), Some(replica)) => match frame.rights[self.number] {
                Some(rights) => {
                    (frame.oldest..=now).any(|state| self.shows(model, index, state, rights))
                }
                None => {
                    self.placed.contains(&index) && actor.placed.as_ref() == Some(&replica.received)
                }
            },
        }
    }

    pub fn describe(&self, model: &Model, index: usize) -> String {
        let actor = &model.actors[index];
        let last = actor.frame(actor.life().end - 1).unwrap();
        format!(
            "at tick {} client {} has actor {index} as\n{:?}\nand on the server, with {:?} and the end {:?}, it is\n{:?}",
            model.tick() - 1,
            self.number,
            self.replicas.get(&index).map(|replica| (&replica.received, replica.role)),
            last.rights[self.number],
            actor.end,
            last.state,
        )
    }

    fn spawned(&mut self, model: &Model, id: AnyRef) {
        let index = model.find(id);
        let earlier = self.replicas.insert(index, Replica::new(Thing::default()));
        assert!(earlier.is_none(), "guarantee 5: actor {index} was spawned twice");
        self.changed(model, index);
        self.note_arrival(model, id);
    }

    fn note_arrival(&mut self, model: &Model, id: AnyRef) {
        for (&holder, replica) in self.replicas.iter().filter(|held| model.actors[*held.0].id != id)
        {
            if replica.received.target == Some(id) {
                self.owed.push((holder, false, id));
            }
            if replica.received.bag.iter().any(|item| item.maker == id) {
                self.owed.push((holder, true, id));
            }
        }
    }

    fn changed(&mut self, model: &Model, index: usize) {
        let (actor, world) = (&model.actors[index], self.client.world());
        let received = match actor.kind {
            Kind::Flare => {
                self.client.received(Ref::<Flare>::from_id(actor.id.id())).map(Thing::from)
            }
            _ => self.client.received(thing(actor.id)),
        };
        let replica = self.replicas.get_mut(&index).expect("a change came before its spawn");
        let (old, edited) =
            replica.update(received.expect("guarantee 5: an event's actor does not resolve"));
        replica.role =
            (world.is_mine(actor.id), world.role(actor.id) == Some(Role::AutonomousProxy));
        trace!("  {:?}", replica.received);
        let notified = NOTIFIED.take();
        if actor.kind != Kind::Flare {
            replica.check_notifications(&old, edited, &notified);
        }
        for notification in notified {
            match notification {
                Notification::Target { resolves: true, .. } => {
                    self.owed.retain(|owed| (owed.0, owed.1) != (index, false))
                }
                Notification::Bag(edits) => {
                    for edit in edits {
                        if let Edit::Change { new, .. } = edit {
                            self.owed.retain(|owed| *owed != (index, true, new.maker));
                        }
                    }
                }
                _ => {}
            }
        }
        self.check_copy(model, index);
        self.require_age(
            model,
            index,
            0,
            "guarantee 2: a replica is of no tick, or older than before",
        );
    }

    fn require_age(&mut self, model: &Model, index: usize, tick: usize, complaint: &str) {
        let floor = self.floors.get(&index).map_or(tick, |floor| tick.max(*floor));
        let Some(age) = self.age(model, index, floor) else {
            panic!("{complaint} (tick {floor}): {}", self.describe(model, index));
        };
        self.floors.insert(index, age);
    }

    fn despawned(
        &mut self,
        model: &Model,
        index: usize,
        state: &FinalState,
        reason: DespawnReason,
        since: Option<usize>,
    ) {
        let actor = &model.actors[index];
        let replica = self.replicas.get(&index).expect("a despawn came before its spawn");
        assert!(!self.client.world().contains(actor.id), "guarantee 5: a despawned actor resolves");
        assert!(
            state.get::<Thing>().is_none_or(|state| *state == replica.local),
            "guarantee 2: a final state differs"
        );
        let floor = self.floors.get(&index).copied().unwrap_or(actor.born);
        let justified = match (reason, actor.end) {
            (DespawnReason::Disconnected, _) => true,
            (DespawnReason::Irrelevant, _) => {
                (floor..actor.life().end).any(|tick| actor.rights(tick, self.number).is_none())
            }
            (_, Some((tick, torn))) => {
                let watched = replica.told && actor.rights(tick, self.number).is_some();
                if watched && since.is_some_and(|since| since <= tick) {
                    self.require_age(
                        model,
                        index,
                        tick,
                        "guarantee 3: a despawn overtook the final state",
                    );
                }
                // A client that was not sent a level actor is only told that it is no more.
                torn == (reason == DespawnReason::TornOff) || (torn && actor.placed.is_some())
            }
            (_, None) => false,
        };
        assert!(justified, "guarantee 1: wrongly {reason:?}: {}", self.describe(model, index));
        self.replicas.remove(&index);
        self.owed.retain(|owed| owed.0 != index && owed.2 != actor.id);
        self.placed.retain(|placed| *placed != index);
    }

    fn called(&mut self, model: &Model, call: &Call, line: &mut Line) {
        let (number, about, reliable) = match *call.get::<Thing>().unwrap().1 {
            ThingCall::Tell { number, about, .. } | ThingCall::Announce { number, about } => {
                (number, about, true)
            }
            ThingCall::Whisper { number, about } | ThingCall::Chime { number, about } => {
                (number, about, false)
            }
            _ => panic!("a server call ran on a client"),
        };
        let Sent { actor, about: (other, alive), tick, .. } =
            line.ledger.to_client.take(number, reliable);
        assert_eq!(
            (call.actor(), about),
            (model.actors[actor].id, model.actors[other].id),
            "guarantee 5: a call's references"
        );
        assert_eq!(
            self.client.world().contains(about),
            self.replicas.contains_key(&other),
            "guarantee 5: an argument"
        );
        if reliable {
            self.require_age(model, actor, tick, "guarantee 3: a call overtook its actor");
            if alive && model.actors[other].rights(tick, self.number).is_some() {
                self.require_age(model, other, tick, "guarantee 3: a call overtook its argument");
            }
        }
    }

    /// All that has been relevant ever since the connection began must be here.
    fn synced(&self, model: &Model, since: usize) {
        for (index, actor) in
            model.actors.iter().enumerate().filter(|(_, actor)| actor.end.is_none())
        {
            let wanted =
                (since..model.tick()).all(|tick| actor.rights(tick, self.number).is_some());
            assert!(
                !wanted || self.replicas.contains_key(&index),
                "synced too soon: {}",
                self.describe(model, index)
            );
        }
    }

    /// Edits a replica, or makes a call on it.
    pub fn make_move(&mut self, model: &Model, lines: &mut [Line], rng: &mut Rng) {
        let Some((&index, replica)) = rng.choice(&mut self.replicas) else { return };
        let (id, connected) = (thing(model.actors[index].id), self.client.is_connected());
        let world = self.client.world_mut();
        match rng.u8(..8) {
            _ if model.actors[index].kind == Kind::Flare => {}
            0 => {
                replica.local.score = rng.i32(..);
                world[id].score = replica.local.score;
            }
            1 => {
                replica.local.bag.push(Item::default());
                world[id].bag.push(Item::default());
            }
            roll => {
                self.calls += 1;
                let (number, reliable) = (self.calls, roll < 6);
                let result = if reliable {
                    world.call(id).ask(number)
                } else {
                    world.call(id).nudge(number)
                };
                assert_eq!(result.is_ok(), replica.role.0 && connected, "a call gave {result:?}");
                if let (Ok(()), Some(line)) = (result, self.line) {
                    let call =
                        Sent { number, actor: index, about: (index, false), tick: model.tick() };
                    lines[line].ledger.to_server.push(call, reliable);
                }
            }
        }
    }
}
