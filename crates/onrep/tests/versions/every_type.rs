//! A type that has not changed reaches an older client as it is, whatever it is made of.

use fastrand::Rng;
use onrep::feed::{FeedConfig, Replica};
use onrep::prelude::*;

use crate::scene::*;
use crate::seeds::for_each_seed;
use crate::zoo::*;

fn releases() -> Releases {
    Releases::new(released(), next())
}

#[test]
fn every_kind_of_field_arrives_on_a_bad_link_and_in_the_feed() {
    let releases = releases();
    for_each_seed(0..4, |seed| {
        let mut rng = Rng::with_seed(seed);
        let (mut net, client) = releases.start(rough(seed));
        net.server().enable_feed(FeedConfig::default());
        net.world().join_group(client, TEAM);
        let marker = net.world().spawn(Marker).unwrap();
        let zoo = spawn_for(&mut net, client, Zoo::default());
        let mut reader = Replica::new(&releases.old, ClientConfig::default());
        for _ in 0..6 {
            for _ in 0..30 {
                net.world()[zoo].change(&mut rng, marker);
                net.step();
            }
            let expected = net.world()[zoo].clone();
            assert_eq!(synced::<Zoo>(&mut net, client, zoo.any()), &expected);
            pull(net.server(), Some(client), &mut reader);
            assert_eq!(reader.world()[zoo], expected);
        }
        let copy = net.world()[zoo].clone();
        let late = spawn_for(&mut net, client, copy.clone());
        assert_eq!(net.world_of(client)[late], copy);
    });
}

#[test]
fn an_actor_with_no_fields_arrives() {
    let (mut net, client) = releases().start(steady());
    let marker = spawn_for(&mut net, client, Marker);
    assert!(net.world_of(client).is_mine(marker));
}

#[test]
fn the_calls_of_an_actor_and_of_its_component_run() {
    let (mut net, client) = releases().start(steady());
    let zoo = spawn_for(&mut net, client, Zoo::default());
    net.world().call(zoo).rustle(Tree::default()).unwrap();
    let reply = net.world_of(client).call_component::<Health>(zoo).heal(30).unwrap();
    assert_eq!(outcome(&mut net, reply), Ok(30));
    let replica = &net.world_of(client)[zoo];
    assert_eq!((replica.health.points, replica.heard.len()), (30, 1));
}

#[test]
fn moving_and_attached_actors_are_drawn_as_a_current_client_draws_them() {
    let releases = releases();
    let mut net = onrep::testing::Harness::new(&releases.new);
    let old = net.add_client_of(&releases.old, steady(), ClientConfig::default());
    let current = net.add_client(steady());
    let car = net.world().spawn(Car::default()).unwrap();
    let walker = net.world().spawn(Walker::default()).unwrap();
    let rocket = net.world().spawn(Rocket::default()).unwrap();
    net.run_until_synced();
    net.world().attach(walker, car, onrep::Pose::default()).unwrap();
    for tick in 0..90_u8 {
        let (sin, cos) = (f32::from(tick) / 20.0).sin_cos();
        net.world()[car].body.position = [sin * 9.0, cos, 0.0];
        net.world()[car].body.rotation = [0.0, 0.0, sin, cos];
        net.world()[rocket].movement.position[1] += 0.3;
        net.step();
        let drawn = |client| {
            let world = net.client_world(client);
            (world[car].body, world.pose(walker), world[rocket].movement)
        };
        assert_eq!(drawn(old), drawn(current), "tick {tick}");
    }
    assert_eq!(net.world_of(old)[walker].place.parent(), Some(car.any()));
}
