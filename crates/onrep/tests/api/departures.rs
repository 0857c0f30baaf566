//! A session that ends before the game has heard of it leaves no actor behind.

use std::time::Duration;

use onrep::prelude::*;
use onrep::{Error, Login, link};

use crate::scene::{Pawn, protocol_of};

const PLAYER: ClientId = ClientId::new(7);
const NOW: Duration = Duration::ZERO;

/// A server with this many logins that it has yet to answer, and their clients.
fn knocked<const N: usize>() -> (Server, [Login; N], [Client; N]) {
    let protocol = protocol_of::<Pawn>();
    let mut server = Server::new(&protocol, ServerConfig::default());
    let clients = std::array::from_fn(|_| {
        let (ours, theirs) = link::memory();
        server.add_connection(ours);
        Client::new(&protocol, theirs, ClientConfig::default())
    });
    server.receive(NOW);
    let logins = std::array::from_fn(|_| match server.next_event() {
        Some(ServerEvent::Login(login)) => login,
        other => panic!("{other:?}"),
    });
    (server, logins, clients)
}

fn spawn_player(server: &mut Server, client: ClientId) -> Ref<Pawn> {
    server.world_mut().spawn_with(Pawn::default(), Spawn::new().owner(client)).unwrap()
}

/// Spawns a player on each `Joined`, as most games do. Gives the events and those players.
fn run_events(server: &mut Server) -> (Vec<&'static str>, Vec<Ref<Pawn>>) {
    let mut story = Vec::new();
    let mut players = Vec::new();
    while let Some(event) = server.next_event() {
        match event {
            ServerEvent::Joined(client) => {
                story.push("joined");
                players.push(spawn_player(server, client));
            }
            ServerEvent::Left { .. } => story.push("left"),
            _ => {}
        }
    }
    server.send(NOW);
    (story, players)
}

fn living(server: &Server) -> Vec<Ref<Pawn>> {
    server.world().iter::<Pawn>().map(|(pawn, _)| pawn).collect()
}

#[test]
fn client_that_is_kicked_at_once_leaves_no_player() {
    let (mut server, [login], _clients) = knocked();
    server.accept(login, PLAYER).unwrap();
    server.kick(PLAYER, "banned").unwrap();
    assert_eq!(run_events(&mut server).0, ["joined", "left"]);
    assert!(server.world().is_empty());
}

#[test]
fn logins_under_one_id_in_one_tick_leave_the_last_player() {
    let (mut server, logins, _clients) = knocked::<3>();
    for login in logins {
        server.accept(login, PLAYER).unwrap();
    }
    let (story, players) = run_events(&mut server);
    assert_eq!(story, ["joined", "left", "joined", "left", "joined"]);
    assert_eq!(living(&server), [players[2]]);
}

#[test]
fn player_that_is_spawned_right_after_accept_outlives_the_session_it_replaces() {
    let (mut server, logins, _clients) = knocked::<2>();
    let players = logins.map(|login| {
        server.accept(login, PLAYER).unwrap();
        spawn_player(&mut server, PLAYER)
    });
    while server.next_event().is_some() {}
    assert_eq!(living(&server), [players[1]]);
}

#[test]
fn player_that_is_spawned_on_a_late_synced_leaves_with_its_session() {
    let (mut server, [first, second], _clients) = knocked();
    server.accept(first, PLAYER).unwrap();
    server.send(NOW);
    server.accept(second, PLAYER).unwrap();
    let mut players = Vec::new();
    for _ in 0..2 {
        while let Some(event) = server.next_event() {
            if let ServerEvent::Synced(client) = event {
                players.push(spawn_player(&mut server, client));
            }
        }
        server.send(NOW);
    }
    assert_eq!(players.len(), 2);
    assert_eq!(living(&server), [players[1]]);
}

#[test]
fn actor_that_is_given_between_a_kick_and_its_event_meets_its_fate() {
    let (mut server, [login], _clients) = knocked();
    server.accept(login, PLAYER).unwrap();
    run_events(&mut server);
    server.kick(PLAYER, "idle").unwrap();
    let options = || Spawn::new().owner(PLAYER);
    spawn_player(&mut server, PLAYER);
    let kept = server.world_mut().spawn_with(Pawn::default(), options().on_leave(OnLeave::Keep));
    run_events(&mut server);
    assert_eq!(living(&server), [kept.unwrap()]);
}

#[test]
fn accepting_a_client_that_has_left_says_so() {
    let (mut server, [login], clients) = knocked();
    drop(clients);
    server.receive(NOW);
    let error = server.accept(login, PLAYER).unwrap_err();
    assert_eq!(error, Error::NotConnected(Some(PLAYER)));
    let text = error.to_string();
    assert!(text.contains("has left") && !text.contains("wait"), "{text}");
}
