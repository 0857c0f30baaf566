//! A cluster and its players on simulated time. A server's disk is a string, and outlasts a kill.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use onrep::cluster::{Cluster, ServerId};
use onrep::link::{Conditions, Dialer, Disconnect, Redirect};
use onrep::prelude::*;
use onrep::save::Load;

use super::game::{Ship, add_ship, is_whole, protocol};
use super::network::{Network, Port};

pub const TICK: Duration = Duration::from_millis(50);
pub const SECRET: &str = "a secret of the cluster";
pub const A: ServerId = ServerId::new(1);
pub const B: ServerId = ServerId::new(2);
pub const C: ServerId = ServerId::new(3);
pub const ANN: ClientId = ClientId::new(1);
pub const BOB: ClientId = ClientId::new(2);

pub struct Machine {
    /// `None` while it is down.
    pub server: Option<Server>,
    pub disk: Option<String>,
    /// Whether it saves at the end of each tick in which a move waits.
    pub saves: bool,
    pub events: Vec<ServerEvent>,
}

pub struct Player {
    pub client: Client,
    pub events: Vec<ClientEvent>,
    /// Whether it connects again by itself.
    pub redials: bool,
}

pub struct Stage {
    pub now: Duration,
    pub network: Network,
    pub machines: BTreeMap<ServerId, Machine>,
    pub players: BTreeMap<ClientId, Player>,
}

/// A server's address is its number, and a player's token is theirs.
pub fn cluster(id: ServerId) -> Cluster {
    Cluster::new(id, SECRET).invite(move |_| Redirect::to(id.get().to_string()))
}

impl Stage {
    pub fn new(servers: u64) -> Self {
        let conditions = Conditions::default().delay(TICK / 2).timeout(Duration::from_secs(2));
        Self::with(servers, conditions)
    }

    pub fn with(servers: u64, conditions: Conditions) -> Self {
        let machine = || Machine { server: None, disk: None, saves: true, events: Vec::new() };
        let mut stage = Self {
            now: Duration::ZERO,
            network: Network::new(conditions),
            machines: (1..=servers).map(|id| (ServerId::new(id), machine())).collect(),
            players: BTreeMap::new(),
        };
        (1..=servers).for_each(|id| stage.start(ServerId::new(id)));
        stage
    }

    /// Two servers, and Ann at the first with her ship, which is saved.
    pub fn with_ann() -> (Self, Ref<Ship>) {
        let mut stage = Self::new(2);
        let ship = stage.settle_in(ANN, A);
        (stage, ship)
    }

    /// Gives a player a ship on a server, saves it, and waits until they see it.
    pub fn settle_in(&mut self, player: ClientId, at: ServerId) -> Ref<Ship> {
        let ship = add_ship(self.world(at), player);
        self.save(at);
        self.join(player, at);
        self.until(|stage| stage.plays_at(player, ship, at));
        self.player(player).events.clear();
        ship
    }

    pub fn start(&mut self, id: ServerId) {
        self.start_as(id, &protocol(), cluster(id));
    }

    /// Starts a server from its disk, after killing any that runs there.
    pub fn start_as(&mut self, id: ServerId, protocol: &Protocol, cluster: Cluster) {
        self.kill(id);
        let config = ServerConfig::default().resume_grace(Duration::from_secs(5));
        let mut server = Server::new(protocol, config);
        server.listen(self.network.listen(Port::Players(id)));
        server.join_cluster(cluster.listen(self.network.listen(Port::Peers(id)))).unwrap();
        for &peer in self.machines.keys().filter(|peer| **peer != id) {
            let network = self.network.clone();
            let dial = move || Ok::<_, Infallible>(network.dial(Some(id), Port::Peers(peer)));
            server.add_peer(peer, dial).unwrap();
        }
        let machine = self.machine(id);
        if let Some(text) = &machine.disk {
            server.load_json(text, Load::new()).unwrap();
        }
        machine.server = Some(server);
    }

    pub fn kill(&mut self, id: ServerId) {
        self.network.unplug(id);
        self.machine(id).server = None;
    }

    pub fn save(&mut self, id: ServerId) {
        let checkpoint = self.server(id).checkpoint();
        self.machine(id).disk = Some(self.server(id).snapshot().to_json().unwrap());
        if let Some(checkpoint) = checkpoint {
            checkpoint.confirm();
        }
    }

    /// Starts a player's game, in place of any that they had running.
    pub fn join(&mut self, player: ClientId, first: ServerId) {
        let config = ClientConfig::default().token(player.get().to_string());
        let link = self.network.dial(None, Port::Players(first));
        let mut client = Client::new(&protocol(), link, config);
        let network = self.network.clone();
        client.set_dialer(Dialer::new(move |to| {
            let server = to.map_or(first, |to| ServerId::new(to.addr.parse().unwrap()));
            Ok::<_, Disconnect>(network.dial(None, Port::Players(server)))
        }));
        self.players.insert(player, Player { client, events: Vec::new(), redials: true });
    }

    pub fn machine(&mut self, id: ServerId) -> &mut Machine {
        self.machines.get_mut(&id).unwrap()
    }

    pub fn server(&mut self, id: ServerId) -> &mut Server {
        self.machine(id).server.as_mut().expect("the server is running")
    }

    pub fn world(&mut self, id: ServerId) -> &mut World {
        self.server(id).world_mut()
    }

    pub fn player(&mut self, id: ClientId) -> &mut Player {
        self.players.get_mut(&id).unwrap()
    }

    pub fn running(&self) -> impl Iterator<Item = (ServerId, &Server)> {
        self.machines.iter().filter_map(|(id, it)| Some((*id, it.server.as_ref()?)))
    }

    /// The running servers that have an actor.
    pub fn places_of<T: Actor>(&self, actor: Ref<T>) -> Vec<ServerId> {
        self.running().filter(|(_, it)| it.world().contains(actor)).map(|(id, _)| id).collect()
    }

    /// Whether a player is in a session on a server that has their ship, and sees all of that.
    pub fn plays_at(&self, player: ClientId, ship: Ref<Ship>, at: ServerId) -> bool {
        let (client, server) = (&self.players[&player].client, &self.machines[&at].server);
        let is_host =
            |it: &Server| it.clients().any(|it| it == player) && is_whole(it.world(), ship);
        server.as_ref().is_some_and(is_host)
            && client.is_synced()
            && client.last_redirect().is_none_or(|to| to.addr == at.get().to_string())
            && is_whole(client.world(), ship)
            && client.world().is_mine(ship)
    }

    pub fn undelivered(&self) -> usize {
        self.running().map(|(_, server)| server.undelivered_parcels()).sum()
    }

    pub fn step(&mut self) {
        self.step_with(|_, _| {});
    }

    /// `game` runs on each server, between its events and its `send`.
    pub fn step_with(&mut self, mut game: impl FnMut(ServerId, &mut Server)) {
        self.now += TICK;
        for id in self.running().map(|(id, _)| id).collect::<Vec<_>>() {
            let now = self.now;
            let Machine { server: Some(server), events, saves, .. } = self.machine(id) else {
                continue;
            };
            server.receive(now);
            while let Some(event) = server.next_event() {
                match event {
                    ServerEvent::Login(login) => {
                        let player = ClientId::new(login.token().parse().unwrap());
                        _ = server.accept(login, player);
                    }
                    event => events.push(event),
                }
            }
            game(id, server);
            server.send(now);
            if *saves && server.checkpoint().is_some() {
                self.save(id);
            }
        }
        self.players.values_mut().for_each(|player| player.frame(self.now));
    }

    pub fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let deadline = self.now + Duration::from_secs(120);
        while !is_done(self) {
            assert!(self.now < deadline, "it did not happen in two minutes");
            self.step();
        }
    }

    /// Waits for a server's next event of a move, and takes it.
    #[track_caller]
    pub fn next_move(&mut self, id: ServerId) -> ServerEvent {
        self.until(|stage| stage.machine(id).events.iter().any(is_move));
        self.machine(id).events.extract_if(.., |it| is_move(it)).next().unwrap()
    }
}

pub fn is_move(event: &ServerEvent) -> bool {
    use ServerEvent::{Arrived, Delivered, Returned};
    matches!(event, Arrived { .. } | Delivered { .. } | Returned { .. })
}

impl Player {
    fn frame(&mut self, now: Duration) {
        self.client.receive(now);
        while let Some(event) = self.client.next_event() {
            let is_down =
                matches!(event, ClientEvent::Interrupted(_) | ClientEvent::Disconnected(_));
            if is_down && self.redials {
                self.client.redial().unwrap();
            }
            self.events.push(event);
        }
        self.client.send(now);
    }

    /// What has happened to its sessions.
    pub fn story(&self) -> Vec<String> {
        let tell = |event: &ClientEvent| match event {
            ClientEvent::Connected { .. } => Some("connected".into()),
            ClientEvent::Redirected => Some("redirected".into()),
            ClientEvent::Interrupted(_) => Some("interrupted".into()),
            ClientEvent::Disconnected(reason) => Some(reason.to_string()),
            _ => None,
        };
        self.events.iter().filter_map(tell).collect()
    }
}
