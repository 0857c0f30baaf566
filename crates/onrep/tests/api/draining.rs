//! A draining server takes no login, and ends no session.

use std::time::Duration;

use onrep::link::{self, Conditions, DisconnectKind};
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
