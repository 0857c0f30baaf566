//! One host cannot take all the places for pending logins, and a player is told why in plain words.

use std::net::SocketAddr;
use std::time::Duration;

use onrep::link::{self, Arrival, Channel, Connection, Disconnect, MemoryConnection};
use onrep::prelude::*;
use onrep::{Error, Login};

use crate::scene::{Pawn, protocol_of};

const NOW: Duration = Duration::ZERO;

/// A link in memory that claims an address. Nothing is sent there.
struct From(MemoryConnection, SocketAddr);

impl Connection for From {
    fn poll(&mut self, now: Duration) {
        self.0.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        self.0.recv(message)
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        self.0.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.0.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.0.room(horizon)
    }

    fn queued(&self) -> usize {
        self.0.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.0.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.0.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.0.closed()
    }

    fn peer_addr(&self) -> Option<SocketAddr> {
        Some(self.1)
    }
}

/// A client from `addr`, and its login if the game is asked.
fn knock(server: &mut Server, addr: &str) -> (Client, Option<Login>) {
    let (ours, theirs) = link::memory();
    server.add_connection(From(ours, addr.parse().unwrap()));
    let client = Client::new(&protocol_of::<Pawn>(), theirs, ClientConfig::default());
    server.receive(NOW);
    let mut events = std::iter::from_fn(|| server.next_event());
    let login = events.find_map(|event| match event {
        ServerEvent::Login(login) => Some(login),
        _ => None,
    });
    (client, login)
}

fn refusal(client: &mut Client) -> String {
    client.receive(NOW);
    match client.next_event() {
        Some(ClientEvent::Disconnected(reason)) => reason.to_string(),
        other => panic!("{other:?}"),
    }
}

fn server(config: ServerConfig) -> Server {
    Server::new(&protocol_of::<Pawn>(), config)
}

#[test]
fn limit_for_each_address_refuses_only_that_host() {
    let same_hosts = [
        ["192.0.2.1:1", "192.0.2.1:2", "[::ffff:192.0.2.1]:3"],
        ["[2001:db8:0:1::1]:1", "[2001:db8:0:1::2]:1", "[2001:db8:0:1:ffff::3]:1"],
    ];
    for [first, second, third] in same_hosts {
        let mut server = server(ServerConfig::default().max_pending_logins_per_address(2));
        let (_first_client, first_login) = knock(&mut server, first);
        let (_second_client, second_login) = knock(&mut server, second);
        assert!(second_login.is_some());
        let (mut refused, login) = knock(&mut server, third);
        assert!(login.is_none());
        assert!(refusal(&mut refused).contains("too many logins from your address"));
        for other in ["192.0.2.2:1", "[::ffff:192.0.2.3]:1", "[2001:db8:0:2::1]:1"] {
            assert!(knock(&mut server, other).1.is_some(), "{other}");
        }

        server.accept(first_login.unwrap(), ClientId::new(1)).unwrap();
        assert!(knock(&mut server, third).1.is_some(), "a session takes no place");
    }
}

#[test]
fn one_address_has_no_limit_by_default() {
    let mut server = server(ServerConfig::default());
    let knocks: Vec<_> = (0..100).map(|_| knock(&mut server, "192.0.2.1:1")).collect();
    assert!(knocks.iter().all(|(_, login)| login.is_some()));
}

#[test]
fn full_server_tells_the_player_in_plain_words_and_the_game_by_name() {
    let mut server = server(ServerConfig::default().max_clients(0));
    let (mut client, login) = knock(&mut server, "192.0.2.1:1");
    let error = server.accept(login.unwrap(), ClientId::new(1)).unwrap_err();
    assert!(matches!(error, Error::OverLimit { limit: "ServerConfig::max_clients", .. }));
    assert!(refusal(&mut client).ends_with("the server is full; try again later"));
}
