//! Both sides' statistics agree with the link that they run on.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

#[derive(Actor, Default)]
struct Mover {
    #[rep(interpolate)]
    x: f32,
}

fn harness(movers: usize, conditions: Conditions) -> (Harness, ClientId) {
    let mut harness = Harness::new(&Protocol::builder("stats").actor::<Mover>().build().unwrap());
    let client = harness.add_client(conditions);
    (0..movers).for_each(|_| _ = harness.world().spawn(Mover::default()).unwrap());
    harness.run_until_synced();
    (harness, client)
}

fn run_moving(harness: &mut Harness, ticks: usize) {
    for _ in 0..ticks {
        harness.world().each::<Mover>(|_, mover| mover.x += 0.37);
        harness.step();
    }
}

#[test]
fn round_trip_loss_and_delay_follow_the_link() {
    let link = Conditions::default().delay(Duration::from_millis(100)).seed(5);
    let (mut harness, client) = harness(700, link.clone().loss(0.2));
    run_moving(&mut harness, 200);
    let (server, own) = (harness.server().stats(client).unwrap(), harness.client(client).stats());
    for stats in [server, own] {
        assert!((199..280).contains(&stats.round_trip.unwrap().as_millis()), "{stats}");
        assert!((0.14..0.28).contains(&stats.loss), "{stats}");
    }
    assert!((100..400).contains(&own.interpolation_delay.unwrap().as_millis()), "{own}");

    harness.link(client).set(link);
    run_moving(&mut harness, 240);
    assert_eq!(harness.server().stats(client).unwrap().loss, 0.0);
    assert_eq!(harness.client(client).stats().loss, 0.0);
}

#[test]
fn bytes_and_rates_agree_across_a_perfect_link() {
    let (mut harness, client) = harness(50, Conditions::default());
    run_moving(&mut harness, 90);
    let before = harness.client(client).stats();
    run_moving(&mut harness, 60);
    let (server, own) = (harness.server().stats(client).unwrap(), harness.client(client).stats());
    assert_eq!(server.bytes_sent, own.bytes_received);
    assert!((1..own.bytes_sent).contains(&server.bytes_received));
    let rate = (own.bytes_received - before.bytes_received) as f64 / 2.0;
    assert!([server.send_rate, own.receive_rate].iter().all(|it| (it / rate - 1.0).abs() < 0.1));
    assert_eq!((server.budget_use, server.starved_actors), (None, 0));
    let json: serde_json::Value = serde_json::from_str(&server.to_json()).unwrap();
    assert_eq!(json["bytes_sent"], server.bytes_sent);

    harness.run_for(Duration::from_secs(4));
    assert!(harness.server().stats(client).unwrap().send_rate < rate / 20.0);
    harness.server().kick(client, "").unwrap();
    assert_eq!(harness.server().stats(client), None);
}

#[test]
fn a_thin_budget_shows_as_used_up_with_starved_actors() {
    let (mut harness, client) = harness(300, Conditions::default());
    harness.server().set_bandwidth(client, Some(3000)).unwrap();
    run_moving(&mut harness, 120);
    let stats = harness.server().stats(client).unwrap();
    assert!((0.9..1.1).contains(&stats.budget_use.unwrap()), "{stats}");
    assert!((200..300).contains(&stats.starved_actors), "{stats}");

    harness.run_until_synced();
    assert_eq!(harness.server().stats(client).unwrap().starved_actors, 0);
}
