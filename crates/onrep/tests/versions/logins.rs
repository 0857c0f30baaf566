//! Which builds are let in, what the others are told, and what the game learns of a client's version.

use onrep::link::{self, Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::*;

#[derive(Actor, Default)]
#[actor(name = "Player")]
struct First {
    #[rep]
    health: u8,
}

#[derive(Actor, Default)]
#[actor(name = "Player")]
struct Second {
    #[rep]
    health: u16,
}

#[derive(Actor, Default)]
#[actor(name = "Player")]
struct Third {
    #[rep]
    health: u32,
}

fn build<T: Actor>(version: u32) -> Protocol {
    game().version(version).actor::<T>().build().unwrap()
}

/// Version 4, which accepts version 2.
fn server() -> Protocol {
    game().version(4).actor::<Third>().accept(build::<Second>(2).export_schema()).build().unwrap()
}

/// What a client is told, which the server's game must be told too.
fn refusal(client: &Protocol) -> String {
    let mut net = Harness::new(&server());
    let client = net.add_client_of(client, steady(), ClientConfig::default());
    net.run_until_synced();
    let told: Disconnect = match net.take_events(client).pop() {
        Some(ClientEvent::Disconnected(reason)) => reason,
        other => panic!("{other:?}"),
    };
    assert_eq!(told.kind(), DisconnectKind::Mismatch);
    let events = net.take_server_events();
    assert!(matches!(&events[..], [ServerEvent::Mismatched { reason, .. }] if *reason == told));
    told.text().into()
}

#[test]
fn a_client_that_is_too_old_or_too_new_is_told_so_in_words_for_a_player() {
    assert_eq!(
        refusal(&build::<First>(1)),
        "your game is too old for this server (version 1, and the server has 4); update the game"
    );
    assert_eq!(
        refusal(&build::<First>(5)),
        "your game is newer than this server (version 5, and the server has 4); choose another server, or try again once it is updated"
    );
}

#[test]
fn between_builds_of_one_version_the_text_names_what_differs() {
    let text = refusal(&build::<First>(4));
    assert!(text.contains("Player") && !text.contains("your game"), "{text}");
    let text = refusal(&build::<First>(2));
    assert!(text.contains("Player") && text.contains("not version 2"), "{text}");
}

#[test]
fn a_client_of_another_game_is_not_told_to_update() {
    let text = refusal(&Protocol::builder("chess").version(1).actor::<Second>().build().unwrap());
    assert!(text.contains("the protocol's name") && !text.contains("update the game"), "{text}");
}

#[test]
fn a_client_with_known_types_connects_whatever_its_number() {
    let mut net = Harness::new(&server());
    let player = net.world().spawn(Third { health: 300 }).unwrap();
    for version in [0, 3, 4, 9] {
        let [old, current] = [build::<Second>(version), build::<Third>(version)]
            .map(|it| net.add_client_of(&it, steady(), ClientConfig::default()));
        assert_eq!(synced::<Second>(&mut net, old, player.any()).health, 300);
        assert_eq!(synced::<Third>(&mut net, current, player.any()).health, 300);
        assert_eq!([old, current].map(|it| net.world().client_version(it)), [Some(version); 2]);
    }
}

#[test]
fn client_version_is_known_for_as_long_as_the_session() {
    let (mut net, client) = Releases::of::<First, Second>().start(steady());
    let host = net.add_host();
    net.run_until_synced();
    assert_eq!([client, host].map(|it| net.world().client_version(it)), [Some(1), Some(2)]);

    net.client(client).disconnect("bye");
    net.run_for(ms(500));
    assert_eq!(net.world().client_version(client), None);
}

#[test]
fn a_player_who_updates_is_served_in_the_new_schema_and_a_login_shows_its_version() {
    let mut server = Server::new(&server(), ServerConfig::default());
    let (id, mut now, mut versions) = (ClientId::new(1), ms(0), Vec::new());
    let options = Spawn::new().owner(id).on_leave(OnLeave::Keep);
    let player = server.world_mut().spawn_with(Third { health: 70_000 }, options).unwrap();
    let mut log_in = |protocol: Protocol| {
        let (near, far) = link::memory();
        server.add_connection(near);
        let mut client = Client::new(&protocol, far, ClientConfig::default());
        for _ in 0..10 {
            now += ms(30);
            server.receive(now);
            while let Some(event) = server.next_event() {
                if let ServerEvent::Login(login) = event {
                    versions.push(login.version());
                    server.accept(login, id).unwrap();
                }
            }
            server.send(now);
            client.receive(now);
            while client.next_event().is_some() {}
            client.send(now);
        }
        assert_eq!(server.world().client_version(id), versions.last().copied());
        client
    };

    // Each login replaces a session that is still open.
    let old = log_in(build::<Second>(2));
    assert_eq!(old.world().iter::<Second>().next().unwrap().1.health, u16::MAX);
    let updated = log_in(build::<Third>(4));
    assert_eq!(updated.world()[player].health, 70_000);
    let old = log_in(build::<Second>(2));
    assert_eq!(old.world().iter::<Second>().next().unwrap().1.health, u16::MAX);
    assert_eq!(versions, [2, 4, 2]);
}

#[test]
fn an_older_client_resumes_in_its_own_schema() {
    let (mut net, client) = Releases::of::<First, Third>().start(steady());
    let [changed, gone] = [1, 2].map(|health| spawn_for(&mut net, client, Third { health }));
    net.link(client).cut();
    net.run_for(ms(15_000));
    assert_eq!(net.world().client_version(client), Some(1));
    net.world()[changed].health = 999;
    net.world().despawn(gone).unwrap();
    let added = net.world().spawn(Third { health: 3 }).unwrap();
    net.take_events(client);

    net.reconnect(client, rough(1));
    assert_eq!(synced::<First>(&mut net, client, changed.any()).health, 255);
    assert_eq!(synced::<First>(&mut net, client, added.any()).health, 3);
    assert_eq!(net.world_of(client).len(), 2);
    let is_resumed = |it: &_| matches!(it, ClientEvent::Connected { start: Start::Resumed, .. });
    assert!(net.take_events(client).iter().any(is_resumed));
}
