//! Neither the cost of a game's step nor the rate of its ticks changes what clients get.

use std::time::Duration;

use onrep::link::{self, Conditions};
use onrep::prelude::*;

use crate::scene::{downloaded, joined_over, ms, protocol_of};

#[derive(Actor, Default)]
struct Runner {
    #[rep(interpolate)]
    x: f64,
}

const SPEED: f64 = 10.0;

/// The root mean square of the relative error in a steady runner's drawn speed, and the gaps in ticks between its
/// updates. Each step of the game takes up to `longest_step` before `send`.
fn watch_runner(hertz: u32, longest_step: Duration, options: Spawn) -> (f64, Vec<u32>) {
    let protocol = protocol_of::<Runner>();
    let mut server = Server::new(&protocol, ServerConfig::default());
    let (ours, theirs, _control) = link::simulated(Conditions::default().delay(ms(50)));
    server.add_connection(ours);
    let mut client = Client::new(&protocol, theirs, ClientConfig::default());
    let runner = server.world_mut().spawn_with(Runner::default(), options).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let frame = Duration::from_secs(1) / (hertz * 10);
    let mut send_at = None;
    let mut drawn = Vec::new();
    let mut updates = Vec::new();
    for index in 0..hertz * 10 * 12 {
        let now = frame * index;
        if index % 10 == 0 {
            server.receive(now);
            while let Some(event) = server.next_event() {
                if let ServerEvent::Login(login) = event {
                    server.accept(login, ClientId::new(1)).unwrap();
                }
            }
            server.world_mut()[runner].x = f64::from(index / 10) * SPEED / f64::from(hertz);
            send_at = Some(now + longest_step.mul_f64(random.f64()));
        }
        if let Some(at) = send_at.take_if(|at| *at < now + frame) {
            server.send(at);
        }
        client.receive(now);
        while client.next_event().is_some() {}
        client.send(now);
        if now > Duration::from_secs(4) {
            drawn.push(client.world()[runner].x);
            let tick = client.received(runner).unwrap().x / SPEED * f64::from(hertz);
            updates.push(tick.round() as u32);
        }
    }
    // Over a tick's worth of frames at a time, as an eye would see it.
    let speeds = drawn.windows(11).map(|span| (span[10] - span[0]) * f64::from(hertz));
    let errors: Vec<_> = speeds.map(|speed| (speed / SPEED - 1.0).powi(2)).collect();
    updates.dedup();
    let wobble = (errors.iter().sum::<f64>() / errors.len() as f64).sqrt();
    (wobble, updates.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

#[test]
fn step_whose_cost_varies_does_not_make_motion_wobble() {
    for (hertz, longest_step) in [(30, ms(8)), (60, ms(8)), (20, ms(30))] {
        let (steady, _) = watch_runner(hertz, Duration::ZERO, Spawn::new());
        let (wobble, _) = watch_runner(hertz, longest_step, Spawn::new());
        assert!(wobble < steady + 0.01, "{hertz} Hz: {wobble} against {steady}");
    }
}

#[test]
fn step_whose_cost_varies_keeps_an_actor_to_its_frequency() {
    let (_, gaps) = watch_runner(30, ms(8), Spawn::new().frequency(10.0));
    assert!(gaps.len() > 50 && gaps.iter().all(|gap| *gap == 3), "{gaps:?}");
}

#[derive(Actor, Default)]
struct Walker {
    #[rep(quantise = 0.01)]
    place: [f32; 3],
}

/// The bytes of an update, for 500 actors that walk at 1 m/s far from the origin.
fn bytes_per_update(hertz: u32, round_trip: Duration) -> f64 {
    let (mut net, [client]) =
        joined_over::<Walker, 1>(&Conditions::default().delay(round_trip / 2));
    net.set_tick(Duration::from_secs(1) / hertz);
    for _ in 0..500 {
        net.world().spawn(Walker { place: [5000.0; 3] }).unwrap();
    }
    let mut before = 0;
    for tick in 0..3 * hertz {
        if tick == 2 * hertz {
            before = downloaded(&net, client);
        }
        let x = 5000.0 + tick as f32 / hertz as f32;
        // Every tick changes a number, at any rate.
        let bob = (tick % 2) as f32 * 0.01;
        net.world().each::<Walker>(|_, walker| walker.place = [x, x, 5000.0 + bob]);
        net.step();
        net.take_events(client);
    }
    (downloaded(&net, client) - before) as f64 / f64::from(500 * hertz)
}

#[test]
fn update_costs_no_more_at_128_hz_than_at_30() {
    for round_trip in [ms(150), ms(400)] {
        let slow = bytes_per_update(30, round_trip);
        let fast = bytes_per_update(128, round_trip);
        assert!(fast <= slow * 1.05, "at {round_trip:?}: {fast} bytes against {slow}");
    }
}
