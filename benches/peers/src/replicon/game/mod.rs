//! bevy_replicon on `live` and `battle`: a headless `App` for the server and for each client, joined
//! by simulated links. The only systems of the game's are those that take in its calls.

mod components;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bevy::{ecs::entity::EntityHashMap, prelude::*, time::TimeUpdateStrategy};
use bevy_replicon::{bytes::Bytes, prelude::*, shared::server_entity_map::ServerEntityMap};
use onrep_workloads::{Action, Body, Game, Link, Player, TICK};

use self::components::{Angle, Hit, Input, Killed, Owner, Vector};
use crate::game::link::{Delivery, MAX_PACKET, Path};

/// A message, with the number of its channel.
type Parcel = (usize, Bytes);

/// On the server's entity for a client: the last input that it accepted.
#[derive(Component)]
struct LastInput(Option<Input>);

#[derive(Resource, Default)]
struct KillsHeard(u64);

struct Connection {
    /// The server's entity for the client.
    entity: Entity,
    down: Path<Parcel>,
    up: Path<Parcel>,
}

pub struct RepliconGame {
    server: App,
    clients: Vec<App>,
    connections: Vec<Connection>,
    client_index: EntityHashMap<usize>,
    channels: RepliconChannels,
    /// The server's entities by key, despawned ones too, and the reverse.
    actors: Vec<Entity>,
    keys: EntityHashMap<usize>,
}

fn app(add_systems: impl FnOnce(&mut App)) -> App {
    let mut app = super::bare_app();
    app.insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
    components::register(&mut app);
    add_systems(&mut app);
    app.finish();
    app
}

/// Checks and keeps each input, as onrep's side of the workload does.
fn take_inputs(mut inputs: MessageReader<FromClient<Input>>, mut clients: Query<&mut LastInput>) {
    for FromClient { client_id, message } in inputs.read() {
        if let ClientId::Client(client) = client_id
            && message.velocity.get().iter().all(|speed| speed.abs() < 10.0)
            && let Ok(mut last) = clients.get_mut(*client)
        {
            last.0 = Some(*message);
        }
    }
}

fn hear_kills(mut kills: MessageReader<Killed>, mut heard: ResMut<KillsHeard>) {
    heard.0 += kills.read().count() as u64;
}

fn delivery_of(channels: &[Channel], number: usize) -> Delivery {
    match channels[number] {
        Channel::Unreliable => Delivery::Unreliable,
        Channel::Unordered => Delivery::Unordered,
        Channel::Ordered => Delivery::Ordered(number),
    }
}

impl RepliconGame {
    pub fn new() -> Self {
        let mut server = app(|app| _ = app.add_systems(Update, take_inputs));
        server.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        server.update();
        Self {
            channels: server.world().resource::<RepliconChannels>().clone(),
            server,
            clients: Vec::new(),
            connections: Vec::new(),
            client_index: EntityHashMap::default(),
            actors: Vec::new(),
            keys: EntityHashMap::default(),
        }
    }

    /// Adds a client, whose number is its place among them.
    pub fn connect(&mut self, link: Link) {
        let number = self.clients.len();
        let mut client =
            app(|app| _ = app.init_resource::<KillsHeard>().add_systems(Update, hear_kills));
        client.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        client.update();
        self.clients.push(client);

        let connected = ConnectedClient { max_size: MAX_PACKET };
        let entity =
            self.server.world_mut().spawn((connected, Owner(number), LastInput(None))).id();
        let [down, up] = Path::both_ways(link);
        self.connections.push(Connection { entity, down, up });
        self.client_index.insert(entity, number);
    }

    /// Does on the server what the game's last step did.
    pub fn act(&mut self, game: &Game) -> Result<()> {
        let world = self.server.world_mut();
        let body = |key| game.body(key).context("an actor was written after its end");
        let targets = SendTargets::CLIENTS_ONLY;
        for action in game.actions() {
            match *action {
                Action::Spawn(key) => {
                    let entity = components::spawn(world, key, body(key)?)?;
                    self.actors.push(entity);
                    self.keys.insert(entity, key);
                }
                Action::Write(key) => {
                    components::write(world.entity_mut(self.actors[key]), body(key)?)
                        .context("an actor changed its kind")?;
                }
                Action::Despawn(key) => world.entity_mut(self.actors[key]).despawn(),
                Action::Multicast { key, reliable: true, value } => {
                    let message = Killed { player: self.actors[key], score: value };
                    world.write_message(ToClients { targets, message });
                }
                Action::Multicast { key, reliable: false, value } => {
                    let message = Hit { player: self.actors[key], effect: value };
                    world.write_message(ToClients { targets, message });
                }
            }
        }
        Ok(())
    }

    /// Has a client send an input in its next frame.
    pub fn steer(&mut self, client: usize, player: &Player) {
        let input = Input { velocity: Vector::of(player.velocity), aim: player.aim.map(Angle::of) };
        self.clients[client].world_mut().write_message(input);
    }

    /// Hands the server what has reached it.
    pub fn carry_to_server(&mut self, now: Duration) {
        let mut inbox = self.server.world_mut().resource_mut::<ServerMessages>();
        for connection in &mut self.connections {
            while let Some((channel, message)) = connection.up.receive(now) {
                inbox.insert_received(connection.entity, channel, message);
            }
        }
    }

    /// Does all the server's replication work of one tick.
    pub fn serve(&mut self) {
        self.server.update();
    }

    /// Puts what the server has sent on the links, and gives its bytes. Then hands each client what
    /// has reached it.
    pub fn carry_to_clients(&mut self, now: Duration) -> usize {
        let mut total = 0;
        let mut sent = self.server.world_mut().resource_mut::<ServerMessages>();
        for (entity, channel, message) in sent.drain_sent() {
            let bytes = message.len();
            total += bytes;
            let delivery = delivery_of(self.channels.server_channels(), channel);
            let path = &mut self.connections[self.client_index[&entity]].down;
            path.send((channel, message), bytes, delivery, now);
        }
        for (client, connection) in self.clients.iter_mut().zip(&mut self.connections) {
            let mut inbox = client.world_mut().resource_mut::<ClientMessages>();
            while let Some((channel, message)) = connection.down.receive(now) {
                inbox.insert_received(channel, message);
            }
        }
        total
    }

    /// Lets one client decode, apply and acknowledge what it has been handed.
    pub fn apply(&mut self, client: usize) {
        self.clients[client].update();
    }

    /// Puts what the clients have sent on the links.
    pub fn take_from_clients(&mut self, now: Duration) {
        for (client, connection) in self.clients.iter_mut().zip(&mut self.connections) {
            let mut sent = client.world_mut().resource_mut::<ClientMessages>();
            for (channel, message) in sent.drain_sent() {
                let bytes = message.len();
                let delivery = delivery_of(self.channels.client_channels(), channel);
                connection.up.send((channel, message), bytes, delivery, now);
            }
        }
    }

    /// The actor with this key, as a client has it.
    pub fn replica(&self, client: usize, key: usize) -> Option<Body> {
        let world = self.clients[client].world();
        let entity = world.resource::<ServerEntityMap>().to_client().get(&self.actors[key])?;
        components::read(world.get_entity(*entity).ok()?)
    }

    pub fn replica_count(&mut self, client: usize) -> usize {
        components::count(self.clients[client].world_mut())
    }

    /// The keys of a client's replicas that have come or changed since this was last asked.
    pub fn take_changed(&mut self, client: usize) -> Result<Vec<usize>> {
        let world = self.clients[client].world_mut();
        let changed: Vec<Entity> =
            world.run_system_cached(components::changed).map_err(|error| anyhow!("{error}"))?;
        let to_server = world.resource::<ServerEntityMap>().to_server();
        let keys = changed.iter().filter_map(|entity| self.keys.get(to_server.get(entity)?));
        Ok(keys.copied().collect())
    }

    pub fn kills_heard(&self, client: usize) -> u64 {
        self.clients[client].world().resource::<KillsHeard>().0
    }

    /// Whether the server has accepted an input from a client.
    pub fn has_input(&self, client: usize) -> bool {
        let last = self.server.world().get::<LastInput>(self.connections[client].entity);
        last.is_some_and(|last| last.0.is_some())
    }

    /// Frees the clients without telling the server, so that only its heap remains.
    pub fn drop_clients(&mut self) {
        self.clients.clear();
    }
}
