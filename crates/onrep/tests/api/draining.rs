//! A draining server takes no login or parcel, and ends no session.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use onrep::cluster::{Cluster, ServerId};
use onrep::link::{self, Conditions, Connection, DisconnectKind, Listener, Redirect};
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::{Pawn, protocol_of};

const CLOSING: &str = "closing; find another match";
const NOW: Duration = Duration::ZERO;

#[track_caller]
fn assert_refused(events: &[ClientEvent], text: &str) {
    let [ClientEvent::Disconnected(reason)] = events else { panic!("{events:?}") };
    assert_eq!((reason.kind(), reason.text()), (DisconnectKind::Refused, text));
}

/// A server that has read a client's login, and that client.
fn knock() -> (Server, Client) {
    let protocol = protocol_of::<Pawn>();
    let mut server = Server::new(&protocol, ServerConfig::default());
    let (ours, theirs) = link::memory();
    server.add_connection(ours);
    let client = Client::new(&protocol, theirs, ClientConfig::default());
    server.receive(NOW);
    (server, client)
}

fn events(client: &mut Client) -> Vec<ClientEvent> {
    client.receive(NOW);
    std::iter::from_fn(|| client.next_event()).collect()
}

#[test]
fn new_login_is_refused_with_the_latest_reason_while_sessions_go_on() {
    let mut net = Harness::new(&protocol_of::<Pawn>());
    let early = net.add_client(Conditions::default());
    net.run_until_synced();
    assert!(!net.server().is_draining());
    net.server().drain("an earlier reason");
    net.server().drain(CLOSING);
    assert!(net.server().is_draining());

    let late = net.add_client(Conditions::default());
    let pawn = net.world().spawn(Pawn::default()).unwrap();
    net.run_for(Duration::from_secs(1));
    assert_refused(&net.take_events(late), CLOSING);
    assert!(net.server().clients().eq([early]));
    assert!(net.world_of(early).get(pawn).is_ok());
}

#[test]
fn login_that_the_game_holds_is_refused_and_abandoned() {
    let (mut server, mut client) = knock();
    let Some(ServerEvent::Login(login)) = server.next_event() else { panic!() };
    server.drain(CLOSING);
    let event = server.next_event();
    assert!(
        matches!(event, Some(ServerEvent::LoginAbandoned { login: id, .. }) if id == login.id())
    );
    assert!(server.accept(login, ClientId::new(1)).is_err());
    assert_refused(&events(&mut client), CLOSING);
}

#[test]
fn login_that_the_game_has_not_taken_never_reaches_it() {
    let (mut server, mut client) = knock();
    server.drain(CLOSING);
    assert!(server.next_event().is_none());
    assert_refused(&events(&mut client), CLOSING);
}

#[test]
fn interrupted_session_resumes_even_on_a_connection_made_before_the_drain() {
    let config = ServerConfig::default().resume_grace(Duration::from_secs(60));
    let mut net = Harness::with_config(&protocol_of::<Pawn>(), config);
    let player = net.add_client(Conditions::default());
    net.run_until_synced();
    for _ in 0..2 {
        net.link(player).cut();
        net.run_for(Duration::from_secs(12));
        net.take_server_events();
        net.reconnect(player, Conditions::default().delay(Duration::from_millis(200)));
        net.step();
        net.server().drain(CLOSING);
        net.run_for(Duration::from_secs(2));
        assert!(net.take_server_events().iter().any(|it| matches!(it, ServerEvent::Resumed(_))));
        assert!(net.client(player).is_connected());
    }
}

/// Where the other server's connections wait.
#[derive(Clone, Default)]
struct Port(Arc<Mutex<Vec<Box<dyn Connection>>>>);

impl Listener for Port {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        self.0.lock().unwrap().pop()
    }
}

const DRAINING: ServerId = ServerId::new(1);
const STAYING: ServerId = ServerId::new(2);

/// Those two servers, each the other's peer.
fn cluster() -> [Harness; 2] {
    let ports = [Port::default(), Port::default()];
    let ids = [DRAINING, STAYING];
    [0, 1].map(|own| {
        let mut net = Harness::new(&protocol_of::<Pawn>());
        let cluster = Cluster::new(ids[own], "sixteen bytes or more")
            .listen(ports[own].clone())
            .invite(move |_| Redirect::to(format!("server-{}:7777", own + 1)));
        net.server().join_cluster(cluster).unwrap();
        let other = ports[1 - own].clone();
        let dial = move || {
            let (ours, theirs) = link::memory();
            other.0.lock().unwrap().push(Box::new(theirs));
            Ok::<_, String>(ours)
        };
        net.server().add_peer(ids[1 - own], dial).unwrap();
        net
    })
}

fn run_together(mut nets: [&mut Harness; 2]) {
    for _ in 0..60 {
        for net in &mut nets {
            net.step();
            if let Some(checkpoint) = net.server().checkpoint() {
                checkpoint.confirm();
            }
        }
    }
}

fn join_with_pawn(net: &mut Harness) -> (ClientId, Ref<Pawn>) {
    let player = net.add_client(Conditions::default());
    net.run_until_synced();
    let pawn = net.world().spawn_with(Pawn::default(), Spawn::new().owner(player)).unwrap();
    net.run_until_synced();
    net.take_events(player);
    net.take_server_events();
    (player, pawn)
}

#[test]
fn arriving_parcels_go_back_to_their_sender() {
    let [mut draining, mut staying] = cluster();
    let (player, pawn) = join_with_pawn(&mut staying);
    let unowned = staying.world().spawn(Pawn::default()).unwrap();
    draining.server().drain(CLOSING);
    staying.server().move_player(player, DRAINING).unwrap();
    staying.server().move_actors([unowned.any()], DRAINING).unwrap();
    run_together([&mut draining, &mut staying]);

    let events = staying.take_server_events();
    let is_returned = |event: &&ServerEvent| matches!(event, ServerEvent::Returned { reason, .. } if reason.contains("is draining"));
    assert_eq!(events.iter().filter(is_returned).count(), 2, "{events:?}");
    assert_eq!((draining.world().len(), staying.server().undelivered_parcels()), (0, 0));
    assert!(staying.client(player).is_connected());
    assert!(staying.world_of(player).get(pawn).is_ok());
    assert!(staying.world_of(player).get(unowned).is_ok());
}

#[test]
fn its_own_players_can_still_be_moved_away() {
    let [mut draining, mut staying] = cluster();
    let (player, pawn) = join_with_pawn(&mut draining);
    draining.server().drain(CLOSING);
    draining.server().move_player(player, STAYING).unwrap();
    run_together([&mut draining, &mut staying]);

    assert!(staying.world().get(pawn).is_ok() && draining.world().get(pawn).is_err());
    assert_eq!(draining.server().undelivered_parcels(), 0);
    assert_eq!(draining.server().clients().count(), 0);
    let events = draining.take_events(player);
    assert!(format!("{events:?}").contains("server-2:7777"), "{events:?}");
}

#[test]
fn login_that_waits_for_its_redirect_still_gets_it() {
    let [mut draining, mut staying] = cluster();
    let player = ClientId::new(7);
    let (ours, theirs) = link::memory();
    let mut client = Client::new(&protocol_of::<Pawn>(), theirs, ClientConfig::default());
    let server = draining.server();
    server.move_player(player, STAYING).unwrap();
    server.add_connection(ours);
    server.receive(NOW);
    let Some(ServerEvent::Login(login)) = server.next_event() else { panic!() };
    assert!(matches!(server.accept(login, player), Err(onrep::Error::Moved { .. })));
    server.drain(CLOSING);
    run_together([&mut draining, &mut staying]);

    let events = events(&mut client);
    assert!(format!("{events:?}").contains("server-2:7777"), "{events:?}");
}
