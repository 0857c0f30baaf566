//! An actor with few clients is sent as errors from a forecast. That has to save bytes, and to give
//! the same states as any other delta, whatever the link does and however its clients come and go.

use std::time::Duration;

use onrep::RigidBody;
use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::testing::Harness;

/// Every field follows from `tick`, so a client's copy can be checked by itself.
#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Drone {
    #[rep]
    tick: u16,
    #[rep]
    body: RigidBody,
    #[rep]
    exact: [f64; 2],
    #[rep]
    cell: [i16; 2],
    #[rep(angle = 9)]
    aim: f32,
    #[rep(owner_only)]
    fuel: f32,
    #[rep(when = is_lit)]
    beam: f32,
}

#[onrep::rpcs]
impl Drone {
    fn is_lit(&self) -> bool {
        self.tick % 32 < 20
    }

    #[multicast(reliable)]
    fn ping(&mut self, _: &mut Context<Self>) {}
}

/// A body that circles at 12 m/s, `seconds` into its flight.
pub fn circling(seconds: f32) -> RigidBody {
    let (sin, cos) = (1.5 * seconds).sin_cos();
    let (half_sin, half_cos) = (0.75 * seconds).sin_cos();
    RigidBody {
        position: [8.0 * cos, 8.0 * sin, 1.0],
        rotation: [0.0, 0.0, half_sin, half_cos],
        velocity: [-12.0 * sin, 12.0 * cos, 0.0],
        spin: [0.0, 0.0, 1.5],
        sleeping: false,
    }
}

fn drone(tick: u16) -> Drone {
    let time = f32::from(tick);
    let wild = [f64::NEG_INFINITY, 1e300, -0.0, f64::from(tick).sqrt()];
    Drone {
        tick,
        body: circling(time / 30.0),
        exact: [f64::from(tick) * 0.1 - 5.0, wild[usize::from(tick / 3 % 4)]],
        cell: [(tick as i16).wrapping_mul(999), 4],
        aim: time * 0.3,
        fuel: time,
        beam: -time,
    }
}

fn harness() -> Harness {
    Harness::new(&Protocol::builder("drones").actor::<Drone>().build().unwrap())
}

/// What a client that is not the owner has at each tick, when it is sent each state whole.
fn expected_states(ticks: u16) -> Vec<Drone> {
    let mut net = harness();
    let host = net.add_host();
    let states = (0..ticks).map(|tick| {
        let actor = net.world().spawn(drone(tick)).unwrap();
        net.step();
        net.client(host).received(actor).unwrap()
    });
    states.collect()
}

fn round_trip(ms: u64) -> Conditions {
    Conditions::default().delay(Duration::from_millis(ms / 2))
}

#[test]
fn every_state_arrives_exactly_on_any_link_as_clients_come_and_go() {
    let expected = expected_states(400);
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut weather = || {
            let jitter = Duration::from_millis(rng.u64(..60));
            let link = round_trip([0, 100, 100, 400, 700][rng.usize(..5)]).jitter(jitter);
            link.loss(rng.f64() * 0.2)
                .reordering(rng.f64() * 0.3)
                .duplication(0.05)
                .seed(rng.u64(..))
        };
        let mut net = harness();
        let clients = [(); 3].map(|()| net.add_client(weather()));
        let crowd = [(); 7].map(|()| net.add_client(Conditions::default()));
        let actor = net.world().spawn(drone(0)).unwrap();
        for tick in 0..400 {
            // It rests for longer than a client keeps states, and at times moves in every other tick.
            let is_still = (200..230).contains(&tick) || (tick / 50 == 5 && tick % 2 == 0);
            if !is_still {
                net.world()[actor] = drone(tick);
            }
            let client = clients[usize::from(tick) % 3];
            match tick % 100 {
                0 => crowd.iter().for_each(|id| net.world().hide(actor, *id).unwrap()),
                20 => net.world().set_owner(actor, client).unwrap(),
                35 | 36 => net.world().call(actor).ping().unwrap(),
                50 | 60 => net.link(client).set(weather()),
                70 if tick == 170 => net.reconnect(client, weather()),
                85 => crowd.iter().for_each(|id| net.world().show(actor, *id).unwrap()),
                _ => {}
            }
            net.step();
            for client in clients {
                let Some(seen) = net.client(client).received(actor) else { continue };
                let fuel = if seen.fuel == 0.0 { 0.0 } else { seen.tick.into() };
                let expected = Drone { fuel, ..expected[usize::from(seen.tick)].clone() };
                assert_eq!(seen, expected, "seed {seed}, tick {tick}");
            }
        }
        net.run_for(Duration::from_secs(10));
        for client in clients {
            let tick = net.client(client).received(actor).map(|it| it.tick);
            assert_eq!(tick, Some(399), "seed {seed}: {:?}", net.take_events(client).last());
        }
    }
}

#[derive(Actor, Default)]
struct Walker {
    #[rep(quantise = 0.01)]
    place: [f32; 3],
}

#[derive(Actor, Default)]
struct Plain {
    #[rep(quantise = 0.01)]
    place: [f32; 3],
    #[rep(rotation = 10)]
    facing: [f32; 4],
    #[rep(quantise = 0.01)]
    linear: [f32; 3],
}

#[derive(Actor, Default)]
struct Ready {
    #[rep]
    body: RigidBody,
}

/// The bits that an update of one of 20 actors takes, with `clients` on links of 100 ms.
fn bits_an_update<T: Actor + Default>(clients: usize, state: impl Fn(f32) -> T) -> u64 {
    let mut net = Harness::new(&Protocol::builder("bits").actor::<T>().build().unwrap());
    let clients: Vec<_> = (0..clients).map(|_| net.add_client(round_trip(100))).collect();
    let actors = [(); 20].map(|()| net.world().spawn(T::default()).unwrap());
    net.step();
    let mut before = 0;
    for tick in 0..100 {
        if tick == 40 {
            before = net.link(clients[0]).bytes_sent(Side::First);
        }
        for (start, actor) in (0..).zip(actors) {
            net.world()[actor] = state(start as f32 + tick as f32 / 30.0);
        }
        net.step();
    }
    (net.link(clients[0]).bytes_sent(Side::First) - before) * 8 / (60 * 20)
}

#[test]
fn a_straight_line_costs_a_few_bits_while_an_actor_has_few_clients() {
    let walk = |seconds: f32| Walker { place: [seconds * 30.0, seconds * -9.0, 1.7] };
    let few = bits_an_update(8, walk);
    let many = bits_an_update(9, walk);
    // The headers of packets and the first pongs are counted too.
    assert!(few <= 14 && many > 2 * few, "{few} against {many}");
}

#[test]
fn a_server_with_many_moving_actors_forecasts_only_for_a_full_link() {
    let bits_an_update = |clients, budget| {
        let mut net = Harness::new(&Protocol::builder("bits").actor::<Walker>().build().unwrap());
        let clients: Vec<_> = (0..clients).map(|_| net.add_client(round_trip(100))).collect();
        let client = clients[0];
        let actors = [(); 600].map(|()| net.world().spawn(Walker::default()).unwrap());
        net.run_until_synced();
        net.server().set_bandwidth(client, budget).unwrap();
        let (mut before, mut updates) = (0, 0);
        for tick in 0..80 {
            if tick == 50 {
                (before, updates) = (net.link(client).bytes_sent(Side::First), 0);
            }
            for (start, actor) in (0..).zip(actors) {
                net.world()[actor].place = [(start + tick) as f32, tick as f32 * -0.3, 1.7];
            }
            net.step();
            updates += net.take_events(client).len() as u64;
        }
        (net.link(client).bytes_sent(Side::First) - before) * 8 / updates
    };
    assert_eq!(bits_an_update(1, None), bits_an_update(9, None));
    let [few, many] = [1, 9].map(|clients| bits_an_update(clients, Some(40_000)));
    assert!(few < many, "{few} against {many}");
}

#[test]
fn rates_save_bits_where_the_physics_steps_unevenly() {
    // A fast body, whose velocity does not change enough to matter.
    let uneven = |seconds: f32| {
        let seconds = seconds + (seconds * 1000.0).sin() / 70.0;
        let position = [30.0 * seconds, -20.0 * seconds, seconds * (10.0 + seconds / 4.0)];
        let velocity = [30.0, -20.0, 10.0 + seconds / 2.0];
        RigidBody { position, velocity, ..circling(seconds) }
    };
    let plain = bits_an_update(1, |seconds| {
        let body = uneven(seconds);
        Plain { place: body.position, facing: body.rotation, linear: body.velocity }
    });
    let ready = bits_an_update(1, |seconds| Ready { body: uneven(seconds) });
    assert!(ready + 8 < plain, "{ready} against {plain}");
}

#[test]
fn kept_states_count_against_max_world_bytes_until_their_replica_goes() {
    let protocol = Protocol::builder("bits").actor::<Ready>().build().unwrap();
    let survives = |count: usize, is_moving: bool| {
        let mut net = Harness::new(&protocol);
        let (ours, theirs) = onrep::link::memory();
        net.server().add_connection(ours);
        let config = ClientConfig::default().token("1").max_world_bytes(20_000);
        let mut client = Client::new(&protocol, theirs, config);
        let mut actors = Vec::new();
        for tick in 0..100 {
            if tick % 10 == 0 {
                actors.drain(..).for_each(|actor| net.world().despawn(actor).unwrap());
                actors.extend((0..count).map(|_| net.world().spawn(Ready::default()).unwrap()));
            }
            for actor in actors.iter().filter(|_| is_moving) {
                net.world()[*actor].body = circling(tick as f32);
            }
            net.step();
            client.receive(net.now());
            while client.next_event().is_some() {}
            client.send(net.now());
        }
        client.is_synced()
    };
    assert!(survives(15, false));
    assert!(survives(5, true));
    assert!(!survives(15, true));
}
