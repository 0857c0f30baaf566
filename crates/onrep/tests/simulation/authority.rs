//! The server's game. Whatever it does to the world, it does to the model.

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Error, Viewer};

use crate::actors::{Flare, Thing, level_actor};
use crate::calls::Sent;
use crate::changes::{Changer, place};
use crate::model::{Eye, GROUPS, Kind, Model, Owner, Rules};
use crate::scale::Scale;
use crate::secrets::Secrets;

/// A call of this tick.
pub struct Made {
    pub call: Sent,
    pub reliable: bool,
    /// The owner that a client call was made for. A multicast has none.
    pub only: Option<usize>,
}

pub struct Authority {
    pub model: Model,
    pub secrets: Secrets,
    pub made: Vec<Made>,
    rng: Rng,
    calls: u32,
    /// How likely each kind of move is. Games that leave some out reach deeper into the rest.
    weights: [u8; 9],
    /// The actor of the last move, since most races need two moves on one actor.
    focus: usize,
    pub scale: Scale,
}

pub fn client_id(client: usize) -> ClientId {
    ClientId::new(client as u64)
}

/// Accepts a login as the client whose number is its token.
pub fn accept(server: &mut Server, login: onrep::Login) {
    let client = client_id(login.token().parse().unwrap());
    // It fails if the client has hung up since.
    _ = server.accept(login, client);
}

pub fn thing(id: AnyRef) -> Ref<Thing> {
    Ref::from_id(id.id())
}

fn relevancy(rng: &mut Rng) -> Relevancy {
    use Relevancy::{Always, Distance, OwnerOnly, WithOwner};
    rng.choice([Distance, Distance, Distance, Always, Always, OwnerOnly, WithOwner, WithOwner])
        .unwrap()
}

fn cull(rng: &mut Rng) -> f32 {
    rng.choice([3.0, 8.0, 12.0, 20.0, f32::INFINITY]).unwrap()
}

fn hertz(rng: &mut Rng) -> f32 {
    if rng.u8(..3) == 0 { rng.choice([0.5, 2.0, 8.0]).unwrap() } else { f32::INFINITY }
}

fn group(rng: &mut Rng) -> Option<u8> {
    (rng.u8(..4) == 0).then(|| rng.u8(..GROUPS))
}

impl Authority {
    pub fn new(mut rng: Rng, margin: f32, scale: Scale) -> Self {
        let weights = [16, 3, 2, 2, 2, 2, 2, 1, 4].map(|weight| weight * rng.u8(..4));
        Self {
            model: Model::new(scale.clients, margin),
            secrets: Secrets::default(),
            made: Vec::new(),
            rng,
            calls: 0,
            weights,
            focus: 0,
            scale,
        }
    }

    pub fn set_up(&mut self, world: &mut World) {
        (0..self.rng.u8(..3)).for_each(|_| self.spawn(world, true));
        (0..self.rng.usize(self.scale.first_actors.clone())).for_each(|_| self.spawn(world, false));
        (0..self.scale.clients * 3 / 2).for_each(|_| self.regroup(world));
        (0..self.scale.clients / 2).for_each(|_| self.look(world));
    }

    /// Despawns what was torn off in the last tick, and is local now.
    pub fn clear_torn(&mut self, world: &mut World) {
        for actor in 0..self.model.actors.len() {
            if self.model.actors[actor]
                .end
                .is_some_and(|end| end.1 && end.0 + 1 == self.model.tick())
            {
                world.despawn(self.model.actors[actor].id).unwrap();
                self.model.orphan_children(actor);
            }
        }
    }

    pub fn make_move(&mut self, world: &mut World) {
        let Some(actor) = self.pick() else { return self.spawn(world, false) };
        let mut roll = self.rng.u8(..=self.weights.iter().sum::<u8>());
        let chosen = self
            .weights
            .iter()
            .position(|weight| roll.checked_sub(*weight).map(|rest| roll = rest).is_none());
        match chosen.unwrap_or(0) {
            0 => self.write(world, actor),
            1 if self.model.living().count() < self.scale.room => self.spawn(world, false),
            1 | 2 => self.end(world, actor),
            3 => self.hand_over(world, actor),
            4 => self.change_rule(world, actor),
            5 => self.show(world, actor),
            6 => self.regroup(world),
            7 => self.look(world),
            _ => self.call(world, actor),
        }
    }

    fn pick(&mut self) -> Option<usize> {
        if self.model.actors[self.focus].end.is_some() || self.rng.bool() {
            self.focus = self.pick_other()?;
        }
        Some(self.focus)
    }

    fn pick_other(&mut self) -> Option<usize> {
        let count = self.model.living().count();
        self.model.living().nth(self.rng.usize(..count.max(1)))
    }

    /// Mostly a living actor, and otherwise any that there has been.
    fn pick_any(&mut self) -> usize {
        let living = self.pick_other().filter(|_| self.rng.u8(..5) > 0);
        living.unwrap_or_else(|| self.rng.usize(..self.model.actors.len()))
    }

    fn pick_owner(&mut self) -> Owner {
        match self.rng.u8(..5) {
            0 => Owner::Nobody,
            1 | 2 => Owner::Client(self.rng.usize(..self.scale.clients)),
            _ => self.pick_other().map_or(Owner::Nobody, Owner::Actor),
        }
    }

    fn spawn(&mut self, world: &mut World, level: bool) {
        let (actor, owner) = (self.model.actors.len(), self.pick_owner());
        let rng = &mut self.rng;
        let mut rules = Rules {
            owner: if level && rng.bool() { Owner::Nobody } else { owner },
            relevancy: relevancy(rng),
            cull: cull(rng),
            group: group(rng),
            stays: rng.u8(..4) == 0,
            is_viewer: rng.u8(..6) > 0,
            hertz: hertz(rng),
            on_leave: rng.choice([OnLeave::Despawn, OnLeave::Release, OnLeave::Keep]).unwrap(),
            shown: vec![None; self.scale.clients],
        };
        if self.scale.is_restless && rng.u8(..4) > 0 {
            (rules.relevancy, rules.group, rules.hertz) = (Relevancy::Always, None, f32::INFINITY);
        }
        let mut options = Spawn::new()
            .relevancy(rules.relevancy)
            .cull_distance(rules.cull)
            .stays_relevant(rules.stays)
            .viewer(rules.is_viewer)
            .frequency(rules.hertz)
            .priority(rng.choice([0.1, 1.0, 10.0]).unwrap())
            .on_leave(rules.on_leave);
        if let Some(group) = rules.group {
            options = options.group(Group::new(group.into()));
        }
        options = match rules.owner {
            Owner::Nobody => options,
            Owner::Client(client) => options.owner(client_id(client)),
            Owner::Actor(parent) => options.owner(self.model.actors[parent].id),
        };
        let kind = match rng.u8(..6) {
            0 => Kind::Bulky,
            1 if !level => Kind::Flare,
            _ => Kind::Small,
        };
        let mut state =
            Thing { name: actor as u32 + 1, at: place(rng, self.scale.side), ..Thing::default() };
        if level {
            let key;
            (key, state) = level_actor(actor);
            options = options.level_key(key);
        } else if kind != Kind::Flare {
            let other = rng.choice(&self.model.actors).map_or(AnyRef::default(), |other| other.id);
            let changes = rng.u8(..16);
            let mut changer =
                Changer { rng, secrets: &mut self.secrets, actor, other, side: self.scale.side };
            (0..changes).for_each(|_| changer.change(&mut state, kind == Kind::Bulky));
        }
        let id = match kind {
            Kind::Flare => world.spawn_with(Flare::from(&state), options).unwrap().any(),
            _ => world.spawn_with(state.clone(), options).unwrap().any(),
        };
        trace!("spawn {actor} as {id:?}, {kind:?}, {rules:?}, {state:?}");
        self.model.spawn(id, kind, state, rules, level);
        self.focus = actor;
    }

    fn write(&mut self, world: &mut World, actor: usize) {
        let other = self.pick_any();
        let other = self.model.actors[other].id;
        let mut changer = Changer {
            rng: &mut self.rng,
            secrets: &mut self.secrets,
            actor,
            other,
            side: self.scale.side,
        };
        let written = &mut self.model.actors[actor];
        if written.kind == Kind::Flare {
            changer.change_flare(&mut written.state);
            world[Ref::from_id(written.id.id())] = Flare::from(&written.state);
        } else {
            for _ in 0..changer.rng.u8(1..4) {
                changer.change(&mut written.state, written.kind == Kind::Bulky);
            }
            world[thing(written.id)] = written.state.clone();
        }
        written.written = true;
        trace!("write {actor}: {:?}", written.state);
    }

    /// Changes one number of every actor.
    pub fn stir(&mut self, world: &mut World) {
        for index in self.model.living().collect::<Vec<_>>() {
            let actor = &mut self.model.actors[index];
            actor.state.score = actor.state.score.wrapping_add(1);
            actor.written = true;
            if actor.kind == Kind::Flare {
                world[Ref::from_id(actor.id.id())] = Flare::from(&actor.state);
            } else {
                world[thing(actor.id)].score = actor.state.score;
            }
        }
    }

    fn end(&mut self, world: &mut World, actor: usize) {
        let (id, torn) = (self.model.actors[actor].id, self.rng.u8(..4) == 0);
        // Nothing replaces a level actor, so it is given longer.
        if self.model.actors[actor].placed.is_some() && self.rng.u8(..4) > 0 {
            return;
        }
        trace!("end {actor}, torn {torn}");
        if torn { world.tear_off(id) } else { world.despawn(id) }.unwrap();
        self.model.end(actor, torn);
    }

    fn hand_over(&mut self, world: &mut World, actor: usize) {
        let (id, owner) = (self.model.actors[actor].id, self.pick_owner());
        trace!("give {actor} to {owner:?}");
        let result = match owner {
            Owner::Nobody => world.clear_owner(id),
            Owner::Client(client) => world.set_owner(id, client_id(client)),
            Owner::Actor(parent) => world.set_owner(id, self.model.actors[parent].id),
        };
        if matches!(owner, Owner::Actor(parent) if self.model.chain(parent).any(|up| up == actor)) {
            return assert_eq!(result, Err(Error::OwnerCycle));
        }
        result.unwrap();
        self.model.set_owner(actor, owner);
    }

    fn change_rule(&mut self, world: &mut World, index: usize) {
        let (actor, rng) = (&mut self.model.actors[index], &mut self.rng);
        let (id, rules) = (actor.id, &mut actor.rules);
        let choice = rng.u8(..5);
        match choice {
            0 => rules.relevancy = relevancy(rng),
            1 => rules.cull = cull(rng),
            2 => rules.group = group(rng),
            3 => rules.hertz = hertz(rng),
            _ => {}
        }
        match choice {
            0 => world.set_relevancy(id, rules.relevancy),
            1 => world.set_cull_distance(id, rules.cull),
            2 => world.set_group(id, rules.group.map(|group| Group::new(group.into()))),
            3 => world.set_frequency(id, rules.hertz),
            _ => world.force_update(id),
        }
        .unwrap();
        trace!("force {index}: {rules:?}");
        actor.forced = true;
        actor.ruled |= choice < 4;
    }

    fn show(&mut self, world: &mut World, index: usize) {
        let (actor, client) = (&mut self.model.actors[index], self.rng.usize(..self.scale.clients));
        let shown = self.rng.choice([Some(true), Some(false), None]).unwrap();
        trace!("show {index} to client {client}: {shown:?}");
        match shown {
            Some(true) => world.show(actor.id, client_id(client)),
            Some(false) => world.hide(actor.id, client_id(client)),
            None => world.reset_visibility(actor.id, client_id(client)),
        }
        .unwrap();
        (actor.rules.shown[client], actor.ruled) = (shown, true);
    }

    fn regroup(&mut self, world: &mut World) {
        let (client, group) = (self.rng.usize(..self.scale.clients), self.rng.u8(..GROUPS));
        let member = !self.model.audience[client].groups[usize::from(group)];
        trace!("client {client} in group {group}: {member}");
        match member {
            true => world.join_group(client_id(client), Group::new(group.into())),
            false => world.leave_group(client_id(client), Group::new(group.into())),
        }
        self.model.set_member(client, group, member);
    }

    fn look(&mut self, world: &mut World) {
        let (client, count) = (self.rng.usize(..self.scale.clients), self.rng.u8(..4));
        let eye = |_| {
            if self.rng.bool() {
                Eye::On(self.pick_any())
            } else {
                Eye::At(place(&mut self.rng, self.scale.side))
            }
        };
        let eyes: Vec<Eye> = (0..count).map(eye).collect();
        trace!("client {client} looks from {eyes:?}");
        let viewers = eyes.iter().map(|eye| match *eye {
            Eye::On(actor) => Viewer::from(self.model.actors[actor].id),
            Eye::At(point) => Viewer::at(point),
        });
        world.set_viewers(client_id(client), viewers);
        self.model.audience[client].eyes = eyes;
    }

    fn call(&mut self, world: &mut World, actor: usize) {
        if self.model.actors[actor].kind == Kind::Flare {
            return;
        }
        self.calls += 1;
        let (number, other, reliable) = (self.calls, self.pick_any(), self.rng.u8(..3) > 0);
        let (about, multicast) = (self.model.actors[other].id, self.rng.bool());
        trace!(
            "call {number} on {actor} about {other}, reliable {reliable}, multicast {multicast}"
        );
        let caller = world.call(thing(self.model.actors[actor].id));
        let result = match (multicast, reliable) {
            (true, true) => caller.announce(number, about),
            (true, false) => caller.chime(number, about),
            (false, true) => {
                caller.tell(number, about, vec![0; if number % 16 == 0 { 1500 } else { 0 }])
            }
            (false, false) => caller.whisper(number, about),
        };
        let only = self.model.owning_client(actor).filter(|_| !multicast);
        if !multicast && only.is_none() {
            return assert_eq!(result, Err(Error::NoOwner));
        }
        result.unwrap();
        let alive = self.model.actors[other].end.is_none();
        if reliable || self.model.actors[actor].placed.is_some() {
            (self.model.actors[actor].forced, self.model.actors[other].forced) = (true, true);
        }
        let call = Sent { number, actor, about: (other, alive), tick: self.model.tick() };
        self.made.push(Made { call, reliable, only });
    }
}
