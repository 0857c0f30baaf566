//! A reader of an older release.

use super::*;

#[derive(Actor, Default)]
#[actor(name = "Ship")]
struct OldShip {
    #[rep]
    hull: u8,
    #[rep]
    sails: u8,
}

#[test]
fn a_client_of_an_accepted_release_follows_the_feed_in_its_own_schema() {
    let old = Protocol::builder("feed").version(1).actor::<OldShip>().build().unwrap();
    let new = Protocol::builder("feed").version(2).actor::<Ship>().accept(old.export_schema());
    let mut site = Site::new(config());
    site.game.server = Server::new(&new.build().unwrap(), ServerConfig::default());
    site.game.server.enable_feed(FeedConfig::default());
    let ship = site.game.ships(1, &Spawn::new())[0];

    let url = format!("http://{}", site.listener.local_addr());
    let config = http::ClientConfig::default().token("ann").interval(Duration::ZERO);
    let mut client = http::Client::new(&old, &url, config).unwrap();
    for (hull, expected) in [(80, 80), (1000, 255)] {
        site.game.world()[ship].hull = hull;
        let start = Instant::now();
        while !client.world().iter::<OldShip>().any(|(_, ship)| ship.hull == expected) {
            assert!(start.elapsed() < PATIENCE);
            site.step();
            client.receive(site.game.now).unwrap();
            while client.next_event().is_some() {}
        }
    }
    assert!(client.is_synced());
}
