//! `west.json` and `east.json` are the saves of a cluster in mid-move. Started from them, it delivers.
//!
//! | what | in the saves |
//! | --- | --- |
//! | Ann | Has moved east. |
//! | Bob | Is in a parcel in the west, which the east has already imported. |
//! | Cat | Is in a parcel in the west, which has not been sent. |
//! | The fake | Is in a parcel in the west, which the east has refused. |
//! | The gift | Is in a parcel in the east, which has not been sent. |

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use onrep::cluster::{Cluster, ServerId};
use onrep::link::{self, Connection, Dialer, Listener, MemoryConnection, Redirect};
use onrep::prelude::*;
use onrep::save::Load;

use crate::game::{self, Loot, Thief, assert_at};

const WEST: ServerId = ServerId::new(1);
const EAST: ServerId = ServerId::new(2);
const ANN: ClientId = ClientId::new(1);
const BOB: ClientId = ClientId::new(2);
const CAT: ClientId = ClientId::new(76_561_198_012_345_677);
const FAKE: Ref<Loot> = Ref::from_id((1 << 40) + 6);
const GIFT: Ref<Loot> = Ref::from_id(2 << 40);

/// Each player, with their thief and the worth of its loot.
const CREW: [(ClientId, Ref<Thief>, u32); 3] = [
    (ANN, Ref::from_id(1 << 40), 10),
    (BOB, Ref::from_id((1 << 40) + 2), 20),
    (CAT, Ref::from_id((1 << 40) + 4), 30),
];

#[derive(Clone, Default)]
struct Port(Arc<Mutex<VecDeque<MemoryConnection>>>);

impl Port {
    fn dial(&self) -> MemoryConnection {
        let (near, far) = link::memory();
        self.0.lock().unwrap().push_back(far);
        near
    }
}

impl Listener for Port {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(self.0.lock().unwrap().pop_front()?))
    }
}

struct Node {
    server: Server,
    players: Port,
    events: Vec<ServerEvent>,
    /// Whether it confirms its checkpoints, without which no parcel or receipt leaves it.
    confirms: bool,
}

impl Node {
    fn new(id: ServerId, port: &Port, peer: ServerId, peers_port: &Port) -> Self {
        let mut server = Server::new(&game::protocol(), ServerConfig::default());
        let cluster = Cluster::new(id, "the secret of the heist").listen(port.clone());
        server.join_cluster(cluster.invite(move |_| Redirect::to(id.get().to_string()))).unwrap();
        let (peers_port, players) = (peers_port.clone(), Port::default());
        server.add_peer(peer, move || Ok::<_, Infallible>(peers_port.dial())).unwrap();
        server.listen(players.clone());
        Self { server, players, events: Vec::new(), confirms: true }
    }

    fn tick(&mut self, now: Duration) {
        self.server.receive(now);
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => {
                    let player = ClientId::new(login.token().parse().unwrap());
                    _ = self.server.accept(login, player);
                }
                event => self.events.push(event),
            }
        }
        self.server.send(now);
        if self.confirms
            && let Some(checkpoint) = self.server.checkpoint()
        {
            checkpoint.confirm();
        }
    }

    /// The player and the number of actors of each parcel that has arrived.
    fn arrivals(&self) -> Vec<(Option<ClientId>, usize)> {
        let arrival = |event: &ServerEvent| match event {
            ServerEvent::Arrived { player, actors, .. } => Some((*player, actors.len())),
            _ => None,
        };
        self.events.iter().filter_map(arrival).collect()
    }
}

struct Pair {
    west: Node,
    east: Node,
    now: Duration,
}

impl Pair {
    fn new() -> Self {
        let (west, east) = (Port::default(), Port::default());
        Self {
            west: Node::new(WEST, &west, EAST, &east),
            east: Node::new(EAST, &east, WEST, &west),
            now: Duration::ZERO,
        }
    }

    /// Ticks both servers until `done`. No actor is ever in both worlds.
    fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        while !done(self) {
            assert!(self.now < Duration::from_secs(600), "the cluster is stuck");
            self.now += Duration::from_millis(50);
            self.west.tick(self.now);
            self.east.tick(self.now);
            let (west, east) = (self.west.server.world(), self.east.server.world());
            assert!(!west.actors().any(|actor| east.contains(actor)));
        }
    }

    fn deliver(&mut self) {
        self.run_until(|it| {
            it.west.server.undelivered_parcels() + it.east.server.undelivered_parcels() == 0
        });
    }
}

/// Makes the moves that the release made, and gives the saves of the west and the east.
pub fn write() -> [String; 2] {
    let mut pair = Pair::new();
    let world = pair.west.server.world_mut();
    for (player, _, worth) in CREW {
        let (thief, _) = game::laden_thief(world, player, worth);
        world[thief].place.position[0] = worth as f32;
    }
    world.spawn(Loot { worth: 1, ..Loot::default() }).unwrap();
    pair.east.server.world_mut().spawn(Loot { worth: 99, ..Loot::default() }).unwrap();

    pair.west.server.move_player(ANN, EAST).unwrap();
    pair.deliver();

    pair.east.confirms = false;
    pair.west.server.move_player(BOB, EAST).unwrap();
    pair.run_until(|it| it.east.arrivals().len() == 2);

    pair.east.server.drain("closed");
    pair.west.server.move_actors([FAKE], EAST).unwrap();
    let later = pair.now + Duration::from_secs(1);
    pair.run_until(|it| it.now >= later);

    pair.west.server.move_player(CAT, EAST).unwrap();
    pair.east.server.move_actors([GIFT], WEST).unwrap();
    [pair.west, pair.east].map(|node| node.server.snapshot().to_json().unwrap())
}

fn restart([west, east]: [&str; 2]) -> Pair {
    let mut pair = Pair::new();
    for (node, text) in [(&mut pair.west, west), (&mut pair.east, east)] {
        let report = node.server.load_json(text, Load::new()).unwrap();
        assert!(report.is_clean(), "{report}");
    }
    pair
}

fn stored() -> Pair {
    restart([include_str!("west.json"), include_str!("east.json")])
}

fn assert_crew_is_east(pair: &Pair) {
    let east = pair.east.server.world();
    for (player, thief, worth) in CREW {
        let loot = east[thief].carrying.unwrap();
        assert_eq!((east[loot].worth, east[thief].password), (worth, 1234));
        assert_eq!(east[loot].place.parent(), Some(thief.any()));
        assert_at(east, loot, [worth as f32, 0.0, 1.0]);
        assert_eq!(east.owning_client(loot), Some(player));
        assert_eq!(pair.west.server.moved_to(player), Some(EAST));
    }
    assert_eq!(pair.west.server.world()[GIFT].worth, 99);
    assert_eq!(east.len() + pair.west.server.world().len(), 8);
}

#[test]
fn the_saved_parcels_are_delivered_once() {
    let mut pair = stored();
    assert_eq!((pair.west.server.world().len(), pair.east.server.world().len()), (0, 4));
    assert_eq!(pair.west.server.undelivered_parcels(), 3);
    assert_eq!(pair.east.server.undelivered_parcels(), 1);
    pair.deliver();

    assert_crew_is_east(&pair);
    assert_eq!(pair.east.arrivals(), [(Some(CAT), 2)]);
    assert_eq!(pair.west.arrivals(), [(None, 1)]);
    assert_eq!(pair.west.server.world()[FAKE].worth, 1);
    assert!(pair.west.events.iter().any(|event| {
        matches!(event, ServerEvent::Returned { actors, .. } if *actors == [FAKE.any()])
    }));

    // Each server goes on in its own range, past the ids that it has given out.
    let [west, east] = [pair.west, pair.east]
        .map(|mut node| node.server.world_mut().spawn(Loot::default()).unwrap().id());
    assert!(FAKE.id() < west && west < GIFT.id() && GIFT.id() < east);
}

#[test]
fn a_new_move_is_not_taken_for_a_saved_one() {
    let mut pair = stored();
    pair.deliver();
    pair.west.server.move_actors([GIFT], EAST).unwrap();
    pair.deliver();
    assert_eq!(pair.east.server.world()[GIFT].worth, 99);
}

#[test]
fn each_player_who_logs_in_at_the_west_is_passed_along() {
    for (player, thief, _) in CREW {
        let mut pair = stored();
        let config = ClientConfig::default().token(player.get().to_string());
        let mut client = Client::new(&game::client_protocol(), pair.west.players.dial(), config);
        let (west, east) = (pair.west.players.clone(), pair.east.players.clone());
        client.set_dialer(Dialer::new(move |to| {
            Ok(if to.is_some_and(|to| to.addr == "2") { east.dial() } else { west.dial() })
        }));
        pair.run_until(|pair| {
            client.receive(pair.now);
            while client.next_event().is_some() {}
            client.send(pair.now);
            client.world().is_mine(thief)
        });
        assert!(pair.east.server.clients().eq([player]));
    }
}

#[test]
fn saves_that_are_written_today_deliver_too() {
    let pair = stored();
    let again = [pair.west, pair.east].map(|node| node.server.snapshot().to_json().unwrap());
    for [west, east] in [write(), again] {
        let mut pair = restart([&west, &east]);
        pair.deliver();
        assert_crew_is_east(&pair);
    }
}
