//! Pages of the feed to a pull replica, separated by zero bytes.
#![no_main]

use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;
use onrep_fuzz::zoo;

const READER: ClientId = ClientId::new(1);

fn replica() -> Replica {
    let config = ClientConfig::default().max_world_bytes(1 << 20);
    let mut replica = Replica::new(&zoo::protocol(), config);
    zoo::place(replica.world_mut(), "front");
    take_events(&mut replica);
    replica
}

/// Places each level that is loaded. False if the replica has dropped its world.
fn take_events(replica: &mut Replica) -> bool {
    let mut is_kept = true;
    while let Some(event) = replica.next_event() {
        match event {
            ClientEvent::LevelLoaded(level) => zoo::place_level(replica.world_mut(), level),
            ClientEvent::Disconnected(_) => is_kept = false,
            _ => {}
        }
    }
    is_kept
}

fn honest(seed: u8) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let mut replica = replica();
    let mut server = Server::new(&zoo::protocol(), Default::default());
    let mut pages = Vec::new();
    server.enable_feed(FeedConfig::default());
    zoo::place(server.world_mut(), "front");
    zoo::set_up(server.world_mut());
    zoo::join(server.world_mut(), READER, &mut rng);
    for tick in 0..=u32::from(seed % 4) {
        for _ in 0..3 {
            zoo::serve(&mut server, READER, &mut rng);
        }
        server.send(zoo::TICK * tick);
        let write = if rng.bool() { Server::feed_page } else { Server::feed_page_quoted };
        let page = write(&mut server, Some(READER), replica.cursor(), 4).unwrap();
        replica.apply(&page, zoo::TICK * tick).unwrap();
        assert!(take_events(&mut replica));
        pages.push(page);
    }
    pages.join(&0)
}

libfuzzer_sys::fuzz_target!(init: onrep_fuzz::seed("page", honest), |input: &[u8]| {
    let mut replica = replica();
    for (second, page) in (0..).zip(input.split(|byte| *byte == 0)) {
        let cursor = replica.cursor().map(String::from);
        if let Err(error) = replica.apply(page, Duration::from_secs(second)) {
            assert!(!error.to_string().contains(char::is_control));
            assert!(replica.cursor() == cursor.as_deref() && replica.next_event().is_none());
        }
        take_events(&mut replica);
    }
});
