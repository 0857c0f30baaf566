//! What a page can do with no server, and how it is told of what it cannot.

use std::fmt::Display;
use std::time::Duration;

use onrep::prelude::*;
use onrep::quic::{Identity, Trust};
use onrep::replay::{Playback, Replay, Sink};
use onrep::save::{Autosave, Load};

use crate::game::{self, PAGE, Pawn};
use crate::player::Player;
use crate::side::{Game, Side};

const TICKS: u32 = 60;

pub async fn play_and_replay(side: &Side) -> String {
    let protocol = game::protocol();
    let mut server = Server::new(&protocol, ServerConfig::default());
    game::spawn_scenery(server.world_mut());
    let pawn = server.world_mut().spawn_with(Pawn::default(), Spawn::new().owner(PAGE)).unwrap();
    let mut player = Player::of(server.connect_local(PAGE));
    let ring = server.record(Sink::ring(Duration::from_secs(600)));

    let start = side.now();
    for tick in 0..TICKS {
        server.receive(side.now());
        while server.next_event().is_some() {}
        game::edit_scenery(server.world_mut(), tick.into());
        server.world_mut().call(pawn).down(tick, game::load_of(tick)).unwrap();
        server.send(side.now());
        side.frame(&mut player).await;
    }
    assert!(side.now() > start, "the clock stands still");
    let digest = game::digest(server.world());
    assert!(player.has_world(digest), "the local client differs from its server");
    assert_eq!(player.heard.reliable, TICKS);

    let json = server.snapshot().to_json().unwrap();
    let mut loaded = Server::new(&protocol, ServerConfig::default());
    loaded.load_json(&json, Load::new()).unwrap();
    assert_eq!(game::digest(loaded.world()), digest, "the save differs from its server");

    let mut bytes = Vec::new();
    ring.clip().unwrap().write_to(&mut bytes).unwrap();
    let replay = Replay::from_bytes(bytes).unwrap();
    let mut watcher = Watcher(Playback::new(&protocol, replay, ClientConfig::default()).unwrap());
    side.until(&mut watcher, "the replay's end", |watcher| watcher.0.is_finished()).await;
    assert_eq!(game::digest(watcher.0.world()), digest, "the replay differs from its server");
    String::new()
}

struct Watcher(Playback);

impl Game for Watcher {
    fn frame(&mut self, now: Duration) {
        self.0.receive(now);
        while let Some(event) = self.0.next_event() {
            if let ClientEvent::Disconnected(reason) = event {
                panic!("the replay is damaged: {reason}");
            }
        }
    }
}

/// Each of these needs a file, a thread or a port. None may panic.
pub fn no_files_or_ports() -> String {
    let mut server = Server::new(&game::protocol(), ServerConfig::default());
    let recording = server.record(Sink::writer(Vec::new()));
    let mut autosave = Autosave::new("world.json", Duration::from_secs(1));
    let mut autosaved = None;
    for second in 0..5 {
        server.receive(Duration::from_secs(second));
        server.send(Duration::from_secs(second));
        autosaved = autosave.update(&server).or(autosaved);
    }
    // `Listener::bind` takes an identity, so the refusal of all three is its refusal too.
    let listener =
        Identity::self_signed().and_then(|identity| quic::Listener::bind("127.0.0.1:0", identity));
    [
        refusal("save", server.save("world.json")),
        refusal("save_in_background", server.snapshot().save_in_background("world.json").wait()),
        refusal("Autosave", autosaved.expect("an autosave was due")),
        refusal("load", server.load("world.json")),
        refusal("Sink::file", Sink::file("match.onrep")),
        refusal("Sink::writer", recording.finish()),
        refusal("Replay::open", Replay::open("match.onrep")),
        refusal("Listener::bind", listener),
        refusal("Identity::load_or_create", Identity::load_or_create("server.pem")),
        refusal("Identity::from_pem_files", Identity::from_pem_files("chain.pem", "key.pem")),
        refusal("Trust::pem_file", Trust::pem_file("ca.pem")),
        refusal("connect", quic::connect("no port", Trust::system_roots().unwrap())),
    ]
    .join("\n")
}

fn refusal<T>(what: &str, result: Result<T, impl Display>) -> String {
    match result {
        Ok(_) => panic!("`{what}` claims to have worked"),
        Err(error) => format!("{what}: {error}"),
    }
}
