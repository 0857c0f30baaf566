//! naia on its simulated clock, which moves one tick for each `serve`, so that a slow tick causes
//! no timeout or resend. Its bandwidth cap and jitter buffer are off, as no contender has either.

mod protocol;
mod socket;
mod world;

use anyhow::{Context, Result, bail, ensure};
use naia_client::{Client, ClientConfig, JitterBufferType};
use naia_server::{ConnectEvent, RoomKey, Server, ServerConfig, UserKey};
use naia_shared::{BandwidthConfig, ConnectionConfig, Instant, Replicate, TestClock};
use onrep_workloads::{Actor, Edit, Item, TICK, Writes};

use self::{
    protocol::{Bag, Pawn, protocol, to_items, to_slots},
    socket::{Hub, MAX_CLIENTS},
    world::World,
};
use crate::peer::{Peer, Sighting};

/// naia's handshake takes about three simulated seconds; this is thirty.
const HANDSHAKE_TICKS: usize = 900;

pub struct Naia {
    hub: Hub,
    server: Server<usize>,
    /// Actors are spawned in order, so an actor's index is its entity.
    world: World,
    /// Holds every entity, and every user unless the world is culled. naia lets a user's scope
    /// include an entity of a room that the user is not in, which avoids any work per hidden pair.
    room: RoomKey,
    culled: bool,
    /// The key of each client that has finished its handshake.
    users: Vec<Option<UserKey>>,
    admitted: usize,
    clients: Vec<(Client<usize>, World)>,
    bag: Option<usize>,
}

impl Naia {
    pub fn new() -> Self {
        let config =
            ServerConfig { require_auth: false, connection: uncapped(), ..ServerConfig::default() };
        let hub = Hub::default();
        let mut server = Server::new(config, protocol());
        server.listen(Box::new(hub.clone()) as Box<dyn naia_server::transport::Socket>);
        let room = server.create_room().key();
        Self {
            hub,
            server,
            world: World::default(),
            room,
            culled: false,
            users: Vec::new(),
            admitted: 0,
            clients: Vec::new(),
            bag: None,
        }
    }

    fn spawn(&mut self, component: impl Replicate) -> usize {
        let entity = self.server.spawn_entity(&mut self.world).insert_component(component).id();
        self.server.room_mut(&self.room).add_entity(&entity);
        entity
    }

    fn receive(&mut self) {
        TestClock::advance(TICK.as_millis() as u64);
        let now = Instant::now();
        self.server.receive_all_packets();
        self.server.process_all_packets(&mut self.world, &now);
        for user in self.server.take_world_events().read::<ConnectEvent>() {
            self.users[socket::index(&self.server.user(&user).address())] = Some(user);
        }
        self.server.take_tick_events(&now);
    }

    fn pawn(&mut self, actor: usize) -> &mut Pawn {
        self.world.get_mut(actor).expect("every actor was spawned")
    }
}

fn uncapped() -> ConnectionConfig {
    let bandwidth = BandwidthConfig { target_bytes_per_sec: u32::MAX };
    ConnectionConfig { bandwidth, ..ConnectionConfig::default() }
}

impl Peer for Naia {
    fn spawn_actors(&mut self, actors: &[Actor], culled: bool) {
        self.culled = culled;
        for Actor { pos, yaw, health, team, name } in actors.iter().cloned() {
            self.spawn(Pawn::new_complete(pos, yaw, health, team, name));
        }
    }

    fn spawn_inventory(&mut self, items: &[Item]) {
        self.bag = Some(self.spawn(Bag::new_complete(to_slots(items))));
    }

    fn connect(&mut self, count: usize) -> Result<()> {
        ensure!(count <= MAX_CLIENTS - self.clients.len(), "pass --clients {MAX_CLIENTS} or fewer");
        for _ in 0..count {
            let config = ClientConfig {
                connection: uncapped(),
                jitter_buffer: JitterBufferType::Bypass,
                ..ClientConfig::default()
            };
            let mut client = Client::new(config, protocol());
            client.connect(Box::new(self.hub.spoke()) as Box<dyn naia_client::transport::Socket>);
            self.clients.push((client, World::default()));
            self.users.push(None);
        }
        for _ in 0..HANDSHAKE_TICKS {
            if self.users.iter().all(Option::is_some)
                && self.clients.iter().all(|(client, _)| client.connection_status().is_connected())
            {
                self.hub.take_bytes();
                return Ok(());
            }
            self.receive();
            self.server.send_all_packets(&mut self.world);
            (0..self.clients.len()).for_each(|client| self.apply(client));
        }
        bail!("the handshake did not end within {HANDSHAKE_TICKS} ticks")
    }

    fn write(&mut self, writes: &Writes) {
        for step in &writes.moves {
            let pawn = self.pawn(step.actor);
            *pawn.pos = step.pos;
            *pawn.yaw = step.yaw;
        }
        for change in &writes.healths {
            *self.pawn(change.actor).health = change.health;
        }
    }

    fn edit(&mut self, edit: Edit) -> Result<()> {
        let bag =
            self.bag.and_then(|bag| self.world.get_mut::<Bag>(bag)).context("no inventory")?;
        let mut items = to_items(&bag.slots);
        edit.apply(&mut items);
        *bag.slots = to_slots(&items);
        Ok(())
    }

    fn serve(&mut self, sightings: &[Sighting]) {
        self.receive();
        if !self.culled {
            for user in self.users[self.admitted..].iter().flatten() {
                self.server.room_mut(&self.room).add_user(user);
            }
            self.admitted = self.users.len();
            // A shared room already shows everything, so the queued checks need no decision.
            self.server.mark_scope_checks_pending_handled();
        }
        for &Sighting { client, actor, visible } in sightings {
            let user = self.users[client].expect("`connect` waits for the handshake");
            let mut scope = self.server.user_scope_mut(&user);
            if visible {
                scope.include(&actor);
            } else {
                scope.exclude(&actor);
            }
        }
        self.server.send_all_packets(&mut self.world);
    }

    fn deliver(&mut self) -> usize {
        self.hub.take_bytes()
    }

    fn apply(&mut self, index: usize) {
        let (client, world) = &mut self.clients[index];
        let now = Instant::now();
        // A poll begins by acknowledging the one before, so the last finds no packets.
        while self.hub.release(index) {
            client.receive_all_packets();
        }
        client.receive_all_packets();
        // This is what reads the buffered packets; any later, they would wait for the next tick.
        client.take_tick_events(&now);
        client.process_all_packets(&mut *world, &now);
        client.take_world_events();
        client.send_all_packets(world);
    }

    fn replicas(&mut self, client: usize) -> Vec<Actor> {
        let actor = |pawn: &Pawn| Actor {
            pos: *pawn.pos,
            yaw: *pawn.yaw,
            health: *pawn.health,
            team: *pawn.team,
            name: String::clone(&pawn.name),
        };
        self.clients[client].1.all().map(actor).collect()
    }

    fn inventory(&mut self, client: usize) -> Option<Vec<Item>> {
        Some(to_items(&self.clients[client].1.all::<Bag>().next()?.slots))
    }

    fn drop_clients(&mut self) {
        self.clients.clear();
        self.hub.free_queues();
    }
}
