//! A client gives up on a server whose loop has hung, and on no other.

use std::time::Duration;

use onrep::link::{self, DisconnectKind};
use onrep::prelude::*;

use crate::scene::{Pawn, protocol_of};

const SECOND: Duration = Duration::from_secs(1);

fn knock(config: ClientConfig) -> (Server, Client) {
    let protocol = protocol_of::<Pawn>();
    let mut server = Server::new(&protocol, ServerConfig::default().login_timeout(1000 * SECOND));
    let (ours, theirs) = link::memory();
    server.add_connection(ours);
    (server, Client::new(&protocol, theirs, config))
}

fn frame(client: &mut Client, now: Duration) -> Option<ClientEvent> {
    client.receive(now);
    let event = client.next_event();
    client.send(now);
    event
}

#[test]
fn client_gives_up_on_a_server_that_never_reads_its_login() {
    let short = ClientConfig::default().login_timeout(3 * SECOND);
    for (config, timeout) in [(ClientConfig::default(), 20), (short, 3)] {
        let (_server, mut client) = knock(config);
        let start = 5000 * SECOND;
        let ended = (0..100).find_map(|at| Some((at, frame(&mut client, start + at * SECOND)?)));
        let Some((at, ClientEvent::Disconnected(reason))) = ended else { panic!("{ended:?}") };
        assert_eq!((at, reason.kind()), (timeout + 1, DisconnectKind::TimedOut));
        assert!(reason.text().contains("not responding"));
    }
}

#[test]
fn game_may_keep_a_login_waiting() {
    let (mut server, mut client) = knock(ClientConfig::default().login_timeout(2 * SECOND));
    server.receive(Duration::ZERO);
    let Some(ServerEvent::Login(login)) = server.next_event() else { panic!() };
    for at in 0..300 {
        server.receive(at * SECOND);
        server.send(at * SECOND);
        assert!(frame(&mut client, at * SECOND).is_none());
    }
    server.accept(login, ClientId::new(1)).unwrap();
    server.send(300 * SECOND);
    assert!(matches!(frame(&mut client, 300 * SECOND), Some(ClientEvent::Connected { .. })));
}

#[test]
fn client_that_stalls_itself_does_not_blame_the_server() {
    let (mut server, mut client) = knock(ClientConfig::default());
    assert!(frame(&mut client, Duration::ZERO).is_none());
    assert!(frame(&mut client, 600 * SECOND).is_none());
    server.receive(Duration::ZERO);
    let Some(ServerEvent::Login(login)) = server.next_event() else { panic!() };
    server.accept(login, ClientId::new(1)).unwrap();
    server.send(Duration::ZERO);
    assert!(matches!(frame(&mut client, 900 * SECOND), Some(ClientEvent::Connected { .. })));
}

#[test]
fn the_game_hears_when_a_login_that_it_has_not_answered_is_abandoned() {
    let protocol = protocol_of::<Pawn>();
    let timeout = 5 * SECOND;
    let mut net = onrep::testing::Harness::with_config(
        &protocol,
        ServerConfig::default().login_timeout(timeout),
    );
    let mut clients = ["quits", "waits", "is refused"].map(|token| {
        let (ours, theirs) = link::memory();
        net.server().add_connection(ours);
        Client::new(&protocol, theirs, ClientConfig::default().token(token))
    });
    // It goes before it has said a word, so the game never knew of it.
    net.server().add_connection(link::memory().0);
    net.step();
    let login =
        |event| if let ServerEvent::Login(login) = event { login } else { panic!("{event:?}") };
    let mut logins: Vec<_> = net.take_server_events().into_iter().map(login).collect();
    net.server().refuse(logins.pop().unwrap(), "no");
    clients[0].disconnect("bored");
    net.run_for(2 * timeout);

    let abandoned = |event| match event {
        ServerEvent::LoginAbandoned { login, reason, .. } => (login, reason.kind()),
        other => panic!("{other:?}"),
    };
    let heard: Vec<_> = net.take_server_events().into_iter().map(abandoned).collect();
    assert_eq!(
        heard,
        [(logins[0].id(), DisconnectKind::Quit), (logins[1].id(), DisconnectKind::TimedOut)]
    );
}
