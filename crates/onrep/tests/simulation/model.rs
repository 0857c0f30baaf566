//! What each client may see at each tick, worked out from scratch every tick.
//!
//! It keeps every state that every actor has had. It uses none of the library's logic, only its
//! names for things.

use std::rc::Rc;
use std::time::Duration;

use onrep::{AnyRef, OnLeave, Ref, Relevancy, World};

use crate::actors::{Flare, Stash, Thing, level_actor};

pub const GROUPS: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Nobody,
    Client(usize),
    Actor(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Eye {
    On(usize),
    At([f32; 2]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rights {
    pub owner: bool,
    pub autonomous: bool,
    pub teammate: bool,
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub owner: Owner,
    pub relevancy: Relevancy,
    pub cull: f32,
    pub group: Option<u8>,
    pub stays: bool,
    pub is_viewer: bool,
    pub hertz: f32,
    pub on_leave: OnLeave,
    /// By client.
    pub shown: Vec<Option<bool>>,
}

/// One actor at the end of one tick.
#[derive(Clone)]
pub struct Frame {
    /// As it would be sent to a client with every right.
    pub state: Rc<Thing>,
    /// `None` for a client to which it is not relevant.
    pub rights: Vec<Option<Rights>>,
    /// The oldest tick whose state its frequency still lets the server send.
    pub oldest: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Small,
    /// May be larger than a datagram.
    Bulky,
    Flare,
}

pub struct Actor {
    pub id: AnyRef,
    pub kind: Kind,
    pub state: Thing,
    pub rules: Rules,
    /// As the level has it.
    pub placed: Option<Thing>,
    pub born: usize,
    /// Its last tick, and whether it was torn off.
    pub end: Option<(usize, bool)>,
    /// A level actor is not sent until it changes or is forced.
    pub awake: bool,
    /// What everyone but the owner sees of the `initial_or_owner` field.
    first_heirloom: u64,
    /// From `born` on.
    frames: Vec<Frame>,
    /// This tick: its fields were written, it was forced, the game changed who gets it.
    pub written: bool,
    pub forced: bool,
    pub ruled: bool,
}

#[derive(Default)]
pub struct Audience {
    pub present: bool,
    pub groups: [bool; GROUPS as usize],
    pub eyes: Vec<Eye>,
    /// The first tick of its session.
    since: usize,
}

pub struct Model {
    /// The level's come first.
    pub actors: Vec<Actor>,
    pub audience: Vec<Audience>,
    margin: f32,
    /// Where each client sees from, in the tick that is being finished.
    viewpoints: Vec<Vec<[f32; 2]>>,
    /// Of each finished tick.
    times: Vec<Duration>,
}

impl Actor {
    pub fn frame(&self, tick: usize) -> Option<&Frame> {
        self.frames.get(tick.checked_sub(self.born)?)
    }

    pub fn rights(&self, tick: usize, client: usize) -> Option<Rights> {
        self.frame(tick)?.rights[client]
    }

    /// The ticks so far at which it existed.
    pub fn life(&self) -> std::ops::Range<usize> {
        self.born..self.born + self.frames.len()
    }

    /// Its values in some world, if that has it.
    pub fn copy_in(&self, world: &World) -> Option<Thing> {
        match self.kind {
            Kind::Flare => {
                world.get(Ref::<Flare>::from_id(self.id.id())).ok().cloned().map(Thing::from)
            }
            _ => world.get(Ref::<Thing>::from_id(self.id.id())).ok().cloned(),
        }
    }

    fn publish(&self) -> Thing {
        let state = &self.state;
        Thing {
            heat: (state.heat * 2.0).round() / 2.0,
            chest: if state.open { state.chest.clone() } else { Stash::default() },
            birthmark: self.frames.first().map_or(state.birthmark, |first| first.state.birthmark),
            karma: 0,
            ..state.clone()
        }
    }

    pub fn heirloom(&self, state: &Thing, rights: Rights) -> u64 {
        if rights.owner { state.heirloom } else { self.first_heirloom }
    }

    /// Whether `got` is `state` as a client with these rights sees it. Until a client places a
    /// level actor, it has the default wherever the server has sent nothing.
    pub fn is_view(&self, got: &Thing, state: &Thing, rights: Rights, placed_there: bool) -> bool {
        fn only<T: Default + PartialEq>(seen: bool, got: &T, value: &T) -> bool {
            if seen { got == value } else { *got == T::default() }
        }
        let missing = self.placed.as_ref().filter(|_| !placed_there);
        macro_rules! level {
            ($($field:tt)*) => {
                (got.$($field)* == state.$($field)*
                    || missing.is_some_and(|placed| {
                        placed.$($field)* == state.$($field)* && only(false, &got.$($field)*, &state.$($field)*)
                    }))
            };
        }
        level!(score)
            && level!(name)
            && level!(at[0])
            && level!(at[1])
            && (got.heat, got.target, got.team, got.open, got.badge, got.birthmark, got.karma)
                == (
                    state.heat,
                    state.target,
                    state.team,
                    state.open,
                    state.badge,
                    state.birthmark,
                    0,
                )
            && got.body == state.body
            && got.heirloom == self.heirloom(state, rights)
            && only(!rights.owner, &got.rumour, &state.rumour)
            && only(rights.autonomous, &got.steering, &state.steering)
            && only(!rights.autonomous, &got.trail, &state.trail)
            && only(rights.owner, &got.pocket, &state.pocket)
            && only(rights.teammate, &got.plan, &state.plan)
            && level!(order)
            && level!(bag)
            && (&got.chest, &got.index, &got.blob) == (&state.chest, &state.index, &state.blob)
    }
}

impl Model {
    pub fn new(clients: usize, margin: f32) -> Self {
        let audience = (0..clients).map(|_| Audience::default()).collect();
        Self { actors: Vec::new(), audience, margin, viewpoints: Vec::new(), times: Vec::new() }
    }

    /// The tick that is being played. Those before it are finished.
    pub fn tick(&self) -> usize {
        self.times.len()
    }

    pub fn find(&self, id: AnyRef) -> usize {
        let found = self.actors.iter().position(|actor| actor.id == id);
        found.unwrap_or_else(|| panic!("guarantee 5: the server never made {id:?}"))
    }

    pub fn living(&self) -> impl Iterator<Item = usize> {
        (0..self.actors.len()).filter(|actor| self.actors[*actor].end.is_none())
    }

    pub fn spawn(&mut self, id: AnyRef, kind: Kind, state: Thing, rules: Rules, level: bool) {
        assert!(self.actors.iter().all(|other| other.id != id), "guarantee 5: {id:?} is reused");
        let (actor, owner) = (self.actors.len(), rules.owner);
        self.actors.push(Actor {
            id,
            kind,
            state,
            rules,
            placed: level.then(|| level_actor(actor).1),
            born: self.tick(),
            end: None,
            awake: !level,
            first_heirloom: 0,
            frames: Vec::new(),
            written: true,
            forced: false,
            ruled: false,
        });
        if owner != Owner::Nobody {
            self.set_owner(actor, owner);
        }
    }

    /// The actor, its owner, that one's owner, and so on.
    pub fn chain(&self, actor: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(actor), |actor| match self.actors[*actor].rules.owner {
            Owner::Actor(parent) => Some(parent),
            _ => None,
        })
    }

    pub fn owning_client(&self, actor: usize) -> Option<usize> {
        match self.actors[self.chain(actor).last()?].rules.owner {
            Owner::Client(client) => Some(client),
            _ => None,
        }
    }

    pub fn set_owner(&mut self, actor: usize, owner: Owner) {
        let client_before = self.owning_client(actor);
        self.actors[actor].rules.owner = owner;
        if let Owner::Actor(parent) = owner {
            self.actors[parent].forced = true;
        }
        // Its descendants have news only if they change hands with it.
        let changes_hands = self.owning_client(actor) != client_before;
        for other in 0..self.actors.len() {
            if other == actor || changes_hands && self.chain(other).any(|up| up == actor) {
                (self.actors[other].forced, self.actors[other].ruled) = (true, true);
            }
        }
    }

    pub fn orphan_children(&mut self, parent: usize) {
        for child in 0..self.actors.len() {
            let Actor { end, rules, .. } = &self.actors[child];
            if end.is_none_or(|(_, torn)| torn) && rules.owner == Owner::Actor(parent) {
                self.set_owner(child, Owner::Nobody);
            }
        }
    }

    pub fn end(&mut self, actor: usize, torn: bool) {
        (self.actors[actor].end, self.actors[actor].forced) = (Some((self.tick(), torn)), true);
    }

    pub fn set_member(&mut self, client: usize, group: u8, member: bool) {
        let was = std::mem::replace(&mut self.audience[client].groups[usize::from(group)], member);
        let gains = member && !was && self.audience[client].present;
        for actor in &mut self.actors {
            actor.ruled |= gains && actor.rules.group == Some(group);
        }
    }

    pub fn join(&mut self, client: usize) {
        assert!(!self.audience[client].present, "client {client} joined twice");
        (self.audience[client].present, self.audience[client].since) = (true, self.tick());
    }

    pub fn leave(&mut self, client: usize) {
        assert!(self.audience[client].present, "client {client} left twice");
        self.audience[client].present = false;
        self.audience[client].eyes.clear();
        let owned = self.living().filter(|actor| self.owning_client(*actor) == Some(client));
        let mut owned: Vec<_> = owned.collect();
        // What stays with the client never changes hands, so it is moved before its owner goes.
        owned.sort_by_key(|actor| self.actors[*actor].rules.on_leave != OnLeave::Keep);
        for actor in owned {
            let above = self.chain(actor).nth(1).map(|up| self.actors[up].rules.on_leave);
            match (self.actors[actor].rules.on_leave, above) {
                (OnLeave::Despawn, _) => self.end(actor, false),
                (OnLeave::Keep, Some(OnLeave::Despawn | OnLeave::Release)) => {
                    self.set_owner(actor, Owner::Client(client))
                }
                (OnLeave::Release, None | Some(OnLeave::Keep)) => {
                    self.set_owner(actor, Owner::Nobody)
                }
                _ => {}
            }
        }
    }

    /// After a load, each actor starts again as if it were spawned now, and no client has viewers.
    pub fn restart(&mut self) {
        for audience in &mut self.audience {
            audience.eyes.clear();
        }
        let now = self.tick();
        let living: Vec<usize> = self.living().collect();
        for &index in &living {
            let actor = &mut self.actors[index];
            actor.born = now;
            actor.frames.clear();
            actor.awake = actor.placed.is_none();
            actor.forced = false;
        }
        for index in living {
            let owner = self.actors[index].rules.owner;
            if owner != Owner::Nobody {
                self.set_owner(index, owner);
            }
        }
    }

    fn exists(&self, actor: usize) -> bool {
        self.actors[actor].end.is_none_or(|end| end.0 == self.tick())
    }

    fn sees_from(&self, client: usize) -> Vec<[f32; 2]> {
        let eyes = &self.audience[client].eyes;
        if eyes.is_empty() {
            let pawns = self.actors.iter().enumerate().filter(|(pawn, actor)| {
                let Rules { owner, is_viewer, .. } = actor.rules;
                owner == Owner::Client(client) && is_viewer && self.exists(*pawn)
            });
            return pawns.map(|(_, actor)| actor.state.at).collect();
        }
        let place = |eye: &Eye| match *eye {
            Eye::At(point) => Some(point),
            Eye::On(actor) => {
                let actor = &self.actors[actor];
                actor.end.is_none_or(|end| end == (self.tick(), true)).then_some(actor.state.at)
            }
        };
        eyes.iter().filter_map(place).collect()
    }

    fn is_within(&self, client: usize, at: [f32; 2], distance: f32) -> bool {
        self.viewpoints[client].iter().any(|from| {
            let squared = |axis: usize| f64::from(from[axis] - at[axis]).powi(2);
            squared(0) + squared(1) <= f64::from(distance).powi(2)
        })
    }

    fn is_relevant(&self, index: usize, client: usize) -> bool {
        let (actor, audience) = (&self.actors[index], &self.audience[client]);
        let rules = &actor.rules;
        if !audience.present || !actor.awake {
            return false;
        } else if let Some(shown) = rules.shown[client] {
            return shown;
        } else if self.owning_client(index) == Some(client) {
            return true;
        } else if rules.group.is_some_and(|group| !audience.groups[usize::from(group)]) {
            return false;
        }
        let had = self.tick() > audience.since && actor.rights(self.tick() - 1, client).is_some();
        match (rules.relevancy, rules.owner) {
            (Relevancy::Always, _) => true,
            (Relevancy::Distance, _) if rules.cull.is_infinite() || (had && rules.stays) => true,
            (Relevancy::Distance, _) => {
                let reach = rules.cull * if had { 1.0 + self.margin } else { 1.0 };
                self.is_within(client, actor.state.at, reach)
            }
            (Relevancy::WithOwner, Owner::Actor(parent)) => self.is_relevant(parent, client),
            _ => false,
        }
    }

    /// Whether the game has changed who gets an actor, or an owner that it is relevant with.
    fn is_ruled(&self, actor: usize) -> bool {
        let Actor { ruled, rules, .. } = &self.actors[actor];
        *ruled
            || matches!((rules.relevancy, rules.owner), (Relevancy::WithOwner, Owner::Actor(up)) if self.is_ruled(up))
    }

    fn next_frame(&self, index: usize, state: Rc<Thing>, now: Duration) -> Frame {
        let actor = &self.actors[index];
        let rights_of = |client| {
            self.is_relevant(index, client).then(|| Rights {
                owner: self.owning_client(index) == Some(client),
                autonomous: actor.rules.owner == Owner::Client(client),
                teammate: self.audience[client].groups[usize::from(state.team)]
                    && actor.kind != Kind::Flare,
            })
        };
        let rights: Vec<Option<Rights>> = (0..self.audience.len()).map(rights_of).collect();
        let may_wait = |last: &&Frame| {
            let kept = |pair: (&Option<Rights>, &Option<Rights>)| {
                pair.0.zip(*pair.1).is_none_or(|(a, b)| a == b)
            };
            actor.rules.hertz.is_finite()
                && !actor.forced
                && !self.is_ruled(index)
                && (last.state.open, last.state.team) == (state.open, state.team)
                && last.rights.iter().zip(&rights).all(kept)
        };
        let oldest = actor.frames.last().filter(may_wait).map_or(self.tick(), |last| {
            let period = Duration::from_secs_f32(1.0 / actor.rules.hertz);
            let due = self.times.partition_point(|time| *time + period <= now);
            last.oldest.max(due.saturating_sub(1))
        });
        Frame { state, rights, oldest }
    }

    pub fn finish_tick(&mut self, now: Duration) {
        let existing: Vec<usize> =
            (0..self.actors.len()).filter(|actor| self.exists(*actor)).collect();
        for &actor in &existing {
            if self.actors[actor].end.is_some_and(|end| !end.1) {
                self.orphan_children(actor);
            }
        }
        let publish = |&actor: &usize| {
            let actor = &mut self.actors[actor];
            let state = match actor.frames.last() {
                Some(last) if !actor.written => last.state.clone(),
                _ => Rc::new(actor.publish()),
            };
            if actor.frames.is_empty() && actor.placed.is_none() {
                actor.first_heirloom = state.heirloom;
            }
            actor.awake = actor.awake || actor.forced || actor.placed.as_ref() != Some(&state);
            state
        };
        let states: Vec<Rc<Thing>> = existing.iter().map(publish).collect();
        self.viewpoints = (0..self.audience.len()).map(|client| self.sees_from(client)).collect();
        for (&actor, state) in existing.iter().zip(states) {
            let frame = self.next_frame(actor, state, now);
            self.actors[actor].frames.push(frame);
        }
        for actor in &mut self.actors {
            (actor.written, actor.forced, actor.ruled) = (false, false, false);
        }
        self.times.push(now);
    }
}
