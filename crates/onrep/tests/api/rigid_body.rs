//! The ready rigid body: how it is drawn, saved, fed and profiled.

use std::time::Duration;

use onrep::feed::FeedConfig;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Interpolate, RigidBody};

use crate::moving_numbers::circling;

#[derive(Actor, Default)]
struct Ball {
    #[rep(position, interpolate)]
    body: RigidBody,
}

fn protocol() -> Protocol {
    Protocol::builder("pitch").actor::<Ball>().build().unwrap()
}

#[test]
fn it_blends_every_part_and_sleeps_only_at_rest() {
    let from = RigidBody { sleeping: true, ..RigidBody::at([0.0, 0.0, 1.0]) };
    let to = RigidBody {
        position: [2.0, 0.0, 1.0],
        rotation: [0.0, 0.0, 1.0, 0.0],
        velocity: [4.0, 0.0, 0.0],
        spin: [0.0, 0.0, 6.0],
        sleeping: false,
    };
    let half = from.interpolate(&to, 0.5);
    assert_eq!([half.position[0], half.velocity[0], half.spin[2]], [1.0, 2.0, 3.0]);
    assert!(half.rotation[2..].iter().all(|part| (part - 0.5_f32.sqrt()).abs() < 1e-6));
    assert_eq!([0.0, 0.5, 1.0].map(|t| from.interpolate(&to, t).sleeping), [true, false, false]);
    assert_eq!([0.0, 0.5, 1.0].map(|t| to.interpolate(&from, t).sleeping), [false, false, true]);
}

#[test]
fn a_client_draws_it_on_its_path_and_then_asleep_where_it_stopped() {
    let mut net = Harness::new(&protocol());
    let client = net.add_client(Conditions::default().delay(Duration::from_millis(50)).loss(0.02));
    let ball = net.world().spawn(Ball { body: circling(0.0) }).unwrap();
    let mut drawn_between = 0;
    for tick in 0..120 {
        net.world()[ball].body = circling(tick as f32 / 30.0);
        net.step();
        let Some(received) = net.client(client).received(ball) else { continue };
        let drawn = net.world_of(client)[ball].body;
        let radius = drawn.position[0].hypot(drawn.position[1]);
        assert!((radius - 8.0).abs() < 0.1, "tick {tick}: {drawn:?}");
        drawn_between += usize::from(drawn.position != received.body.position);
    }
    assert!(drawn_between > 90, "{drawn_between}");

    let asleep = RigidBody { sleeping: true, ..RigidBody::at([8.0, 0.0, 1.0]) };
    net.world()[ball].body = asleep;
    net.run_for(Duration::from_secs(2));
    assert_eq!(net.world_of(client)[ball].body, asleep);
}

#[test]
fn a_save_holds_it_exactly_and_the_feed_as_it_is_sent() {
    let mut server = Server::new(&protocol(), ServerConfig::default());
    server.enable_feed(FeedConfig::default());
    let body = RigidBody { spin: [0.123, 0.0, 0.0], sleeping: true, ..circling(1.0) };
    let ball = server.world_mut().spawn(Ball { body }).unwrap();
    let mut host = server.connect_local(ClientId::new(1));
    server.send(Duration::ZERO);
    host.receive(Duration::ZERO);
    while host.next_event().is_some() {}
    let sent = host.received(ball).unwrap().body;
    assert_eq!(sent.spin, [0.12, 0.0, 0.0]);

    let mut loaded = Server::new(&protocol(), ServerConfig::default());
    loaded.load_json(server.snapshot().to_json().unwrap(), Default::default()).unwrap();
    assert_eq!(loaded.world()[ball].body, body);

    let mut replica = onrep::feed::Replica::new(&protocol(), ClientConfig::default());
    let page = server.feed_page(None, None, 100).unwrap();
    replica.apply(&page, Duration::ZERO).unwrap();
    while replica.next_event().is_some() {}
    assert_eq!(replica.world()[ball].body, sent);
}

#[test]
fn the_profiler_gives_each_part_its_own_bits() {
    let mut net = Harness::new(&protocol());
    net.add_client(Conditions::default());
    let ball = net.world().spawn(Ball::default()).unwrap();
    net.run_until_synced();
    net.server().start_profiling();
    for tick in 0..60 {
        net.world()[ball].body = RigidBody { spin: [0.0; 3], ..circling(tick as f32 / 30.0) };
        net.step();
    }
    let profile = net.server().profile().unwrap();
    let count = |part: &str| {
        let cost = profile.sent().iter().find(|cost| cost.name.ends_with(part));
        cost.map_or(0, |cost| cost.count)
    };
    assert_eq!(
        ["position", "velocity", "spin", "sleeping"].map(count),
        [60, 60, 0, 0],
        "{profile}"
    );
    assert_eq!(profile.sent().iter().map(|cost| cost.bits).sum::<u64>(), profile.bytes_sent() * 8);
}
