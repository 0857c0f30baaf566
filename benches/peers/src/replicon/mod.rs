//! bevy_replicon with one headless `App` for the server and one for each client. An `App` runs no
//! system of the game's, so its update is all replication.

mod components;
mod dormancy;
pub mod game;

use anyhow::{Context, Result, anyhow};
use bevy::{ecs::entity::EntityHashMap, prelude::*, state::app::StatesPlugin};
use bevy_replicon::{
    prelude::*,
    server::visibility::{
        client_visibility::ClientVisibility, filters_mask::FilterBit, registry::FilterRegistry,
    },
    shared::replication::registry::ReplicationRegistry,
};
use onrep_workloads::{Actor, Edit, Item, Writes};

use self::{
    components::{Bag, Health, Identity, Pose},
    dormancy::{AFTER_CHANGE, AFTER_SPAWN, Dormancy},
};
use crate::{
    game::link::MAX_PACKET,
    peer::{Peer, Sighting},
};

pub struct Replicon {
    by_hand: bool,
    server: App,
    clients: Vec<(Entity, App)>,
    client_index: EntityHashMap<usize>,
    joined: bool,
    actors: Vec<Entity>,
    bag: Option<Entity>,
    in_range: Option<FilterBit>,
    dormancy: Option<Dormancy>,
}

impl Replicon {
    /// `by_hand` adds the dormancy layer and the inventory diff.
    pub fn new(by_hand: bool) -> Self {
        let mut server = app(by_hand);
        server.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        server.update();
        Self {
            by_hand,
            server,
            clients: Vec::new(),
            client_index: EntityHashMap::default(),
            joined: false,
            actors: Vec::new(),
            bag: None,
            in_range: None,
            dormancy: None,
        }
    }
}

/// An `App` that replicates in each update, and has nothing registered yet.
fn bare_app() -> App {
    let plugins = RepliconPlugins
        .set(ServerPlugin::new(PostUpdate))
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None });
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, plugins));
    app
}

fn app(by_hand: bool) -> App {
    let mut app = bare_app();
    app.replicate::<Pose>().replicate::<Health>().replicate::<Identity>();
    if by_hand {
        app.replicate_diff::<Bag>();
    } else {
        app.replicate::<Bag>();
    }
    app.finish();
    app
}

impl Peer for Replicon {
    fn spawn_actors(&mut self, actors: &[Actor], culled: bool) {
        let world = self.server.world_mut();
        for Actor { pos, yaw, health, team, name } in actors.iter().cloned() {
            let mut entity =
                world.spawn((Pose { pos, yaw }, Health(health), Identity { team, name }));
            if !self.by_hand {
                entity.insert(Replicated);
            }
            self.actors.push(entity.id());
        }
        self.dormancy = self.by_hand.then(|| Dormancy::new(actors.len()));
        // A bit set by hand is what the docs of `ClientVisibility::set` advise for distance.
        self.in_range = culled.then(|| {
            world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
                world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                    let lifetime = ScopeLifetime::WhileVisible;
                    filters.register_scope::<Entity>(world, &mut registry, lifetime)
                })
            })
        });
    }

    fn spawn_inventory(&mut self, items: &[Item]) {
        self.bag = Some(self.server.world_mut().spawn((Replicated, Bag(items.to_vec()))).id());
    }

    fn connect(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            let mut client = app(self.by_hand);
            client.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
            client.update();
            let mut entity =
                self.server.world_mut().spawn(ConnectedClient { max_size: MAX_PACKET });
            if let Some(bit) = self.in_range {
                let mut visibility =
                    entity.get_mut::<ClientVisibility>().context("client is not authorised")?;
                self.actors.iter().for_each(|&actor| visibility.set(actor, bit, false));
            }
            self.client_index.insert(entity.id(), self.clients.len());
            self.clients.push((entity.id(), client));
            self.joined = true;
        }
        Ok(())
    }

    fn write(&mut self, writes: &Writes) {
        let world = self.server.world_mut();
        for step in &writes.moves {
            let mut pose = world.get_mut(self.actors[step.actor]).expect("actors have a pose");
            *pose = Pose { pos: step.pos, yaw: step.yaw };
        }
        for change in &writes.healths {
            let mut health = world.get_mut(self.actors[change.actor]).expect("actors have health");
            *health = Health(change.health);
        }
        if let Some(dormancy) = &mut self.dormancy {
            writes.moves.iter().for_each(|step| dormancy.wake(step.actor, AFTER_CHANGE));
            writes.healths.iter().for_each(|change| dormancy.wake(change.actor, AFTER_CHANGE));
        }
    }

    fn edit(&mut self, edit: Edit) -> Result<()> {
        let mut entity = self.server.world_mut().entity_mut(self.bag.context("no inventory")?);
        if self.by_hand {
            return entity.apply_diff::<Bag>(edit).map_err(|error| anyhow!("{error}"));
        }
        edit.apply(&mut entity.get_mut::<Bag>().context("no inventory")?.0);
        Ok(())
    }

    fn serve(&mut self, sightings: &[Sighting]) {
        let world = self.server.world_mut();
        if let Some(bit) = self.in_range {
            for &Sighting { client, actor, visible } in sightings {
                let visibility = world.get_mut::<ClientVisibility>(self.clients[client].0);
                visibility.expect("clients are authorised").set(self.actors[actor], bit, visible);
            }
        }
        if let Some(dormancy) = &mut self.dormancy {
            if std::mem::take(&mut self.joined) && self.in_range.is_none() {
                (0..self.actors.len()).for_each(|actor| dormancy.wake(actor, AFTER_SPAWN));
            }
            for sighting in sightings.iter().filter(|sighting| sighting.visible) {
                dormancy.wake(sighting.actor, AFTER_SPAWN);
            }
            dormancy.before_send(world, &self.actors);
        }
        self.server.update();
        if let Some(dormancy) = &mut self.dormancy {
            dormancy.after_send(self.server.world_mut(), &self.actors);
        }
    }

    fn deliver(&mut self) -> usize {
        let mut bytes = 0;
        let mut sent = self.server.world_mut().resource_mut::<ServerMessages>();
        for (entity, channel, message) in sent.drain_sent() {
            bytes += message.len();
            let client = self.clients[self.client_index[&entity]].1.world_mut();
            client.resource_mut::<ClientMessages>().insert_received(channel, message);
        }
        bytes
    }

    fn apply(&mut self, client: usize) {
        let (entity, app) = &mut self.clients[client];
        app.update();
        let mut inbox = self.server.world_mut().resource_mut::<ServerMessages>();
        for (channel, message) in app.world_mut().resource_mut::<ClientMessages>().drain_sent() {
            inbox.insert_received(*entity, channel, message);
        }
    }

    fn replicas(&mut self, client: usize) -> Vec<Actor> {
        let world = self.clients[client].1.world_mut();
        let mut query = world.query::<(&Pose, &Health, &Identity)>();
        let actor = |(pose, health, identity): (&Pose, &Health, &Identity)| Actor {
            pos: pose.pos,
            yaw: pose.yaw,
            health: health.0,
            team: identity.team,
            name: identity.name.clone(),
        };
        query.iter(world).map(actor).collect()
    }

    fn inventory(&mut self, client: usize) -> Option<Vec<Item>> {
        let world = self.clients[client].1.world_mut();
        Some(world.query::<&Bag>().single(world).ok()?.0.clone())
    }

    fn drop_clients(&mut self) {
        self.clients.clear();
    }
}
