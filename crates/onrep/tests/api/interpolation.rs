//! Simulated proxies are drawn a little in the past, and move smoothly.

use std::f32::consts::PI;
use std::time::Duration;

use onrep::Interpolate;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::clock::OwnClock;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[derive(Replicate, Clone, Copy, Default, Debug, PartialEq)]
struct Heat(f32);

impl Interpolate for Heat {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self(self.0.interpolate(&to.0, t))
    }
}

#[derive(Replicate, Clone, Default)]
struct Wheel {
    #[rep(interpolate)]
    travel: f32,
    bolts: u32,
}

#[derive(Actor, Default)]
struct Cart {
    #[rep(interpolate, quantise = 0.001)]
    x: f32,
    #[rep(interpolate, angle = 16)]
    heading: f32,
    #[rep(interpolate)]
    odometer: u32,
    #[rep(interpolate)]
    movement: Movement,
    #[rep(interpolate)]
    heat: Heat,
    #[rep]
    spare: Wheel,
    #[rep]
    wheels: [Wheel; 2],
    #[rep]
    plain: f32,
}

#[onrep::rpcs]
impl Cart {
    #[multicast(reliable)]
    fn rattle(&mut self, cx: &mut Context<Self>);
}

impl Predict for Cart {
    type Input = f32;
    /// Does not divide the tick.
    const STEP: Duration = ms(20);

    fn validate(&self, _: &f32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, speed: &f32, _: &World) {
        self.x += speed * Self::STEP.as_secs_f32();
    }
}

/// Metres a second.
const SPEED: f32 = 10.0;
const TICK: Duration = ms(30);
/// Five to a tick.
const FRAME: Duration = ms(6);
const STRIDE: f32 = SPEED * 0.006;

fn protocol() -> Protocol {
    Protocol::builder("interpolation").actor::<Cart>().build().unwrap()
}

fn lag() -> Conditions {
    Conditions::default().delay(ms(50))
}

/// A client with its own clock, which draws faster than the server ticks.
struct Scene {
    net: Harness,
    clock: OwnClock,
    client: Client,
    link: onrep::link::LinkControl,
    cart: Ref<Cart>,
}

const VIEWER: ClientId = ClientId::new(100);

impl Scene {
    fn new(conditions: Conditions, spawn: Spawn) -> Self {
        Self::of(protocol(), conditions, spawn)
    }

    fn predicted() -> Self {
        Self::of(
            Protocol::builder("driven").predicted::<Cart>().build().unwrap(),
            lag(),
            Spawn::new(),
        )
    }

    fn of(protocol: Protocol, conditions: Conditions, spawn: Spawn) -> Self {
        let clock = OwnClock::new(100.0);
        let mut net = Harness::new(&protocol);
        net.set_tick(TICK);
        let cart = net.world().spawn_with(Cart::default(), spawn).unwrap();
        let (client, link) = clock.connect(&mut net, &protocol, VIEWER, conditions);
        let mut scene = Self { net, clock, client, link, cart };
        scene.drive(40, 0.0);
        scene
    }

    /// Runs a tick, and shows each of the client's frames to `look`.
    fn tick(&mut self, mut look: impl FnMut(&Cart)) {
        self.net.step();
        for frame in 0..5 {
            let now = self.clock.read(self.net.now() + FRAME * frame);
            self.client.receive(now);
            while self.client.next_event().is_some() {}
            self.client.send(now);
            self.client.world().get(self.cart).into_iter().for_each(&mut look);
        }
    }

    /// Moves the cart, and gives where it was drawn in each frame.
    fn drive(&mut self, ticks: usize, speed: f32) -> Vec<f32> {
        let mut drawn = Vec::new();
        for _ in 0..ticks {
            self.net.world()[self.cart].x += speed * TICK.as_secs_f32();
            self.tick(|cart| drawn.push(cart.x));
        }
        drawn
    }

    fn truth(&mut self) -> f32 {
        self.net.world()[self.cart].x
    }

    /// How many seconds behind the cart is drawn, at full speed.
    fn delay(&mut self) -> f32 {
        (self.truth() - self.client.world()[self.cart].x) / SPEED + 0.024
    }
}

/// Checks each frame's movement, as a multiple of the true one.
#[track_caller]
fn assert_pace(drawn: &[f32], allowed: std::ops::RangeInclusive<f32>) {
    assert!(drawn.len() > 1);
    for (frame, pair) in drawn.windows(2).enumerate() {
        let pace = (pair[1] - pair[0]) / STRIDE;
        assert!(allowed.contains(&pace), "frame {frame} moved at {pace} times the speed");
    }
}

#[test]
fn steady_motion_stays_steady_under_jitter_and_loss() {
    for seed in 0..16 {
        let mut scene = Scene::new(lag().jitter(ms(20)).loss(0.05).seed(seed), Spawn::new());
        scene.drive(60, SPEED);
        assert_pace(&scene.drive(300, SPEED), 0.85..=1.15);
        assert!((0.1..0.17).contains(&scene.delay()), "seed {seed}: {} s", scene.delay());
    }
}

#[test]
fn the_delay_follows_the_jitter_both_ways() {
    let mut scene = Scene::new(lag().delay(ms(100)), Spawn::new());
    scene.drive(100, SPEED);
    let calm = scene.delay();
    scene.link.set(lag().delay(ms(100)).jitter(ms(90)));
    assert_pace(&scene.drive(200, SPEED), 0.85..=1.15);
    assert!(scene.delay() > calm + 0.05);
    scene.link.set(lag().delay(ms(100)));
    assert_pace(&scene.drive(200, SPEED), 0.85..=1.15);
    assert!((scene.delay() - calm).abs() < 0.005);
}

#[test]
fn every_marked_field_blends_and_no_other() {
    let mut scene = Scene::new(lag(), Spawn::new());
    let mut between = 0;
    for tick in 1..200 {
        let (x, cart) = (tick as f32, &mut scene.net.world()[scene.cart]);
        (cart.x, cart.plain, cart.heat, cart.odometer) = (x, x, Heat(x), tick * 100);
        cart.spare = Wheel { travel: x, bolts: tick };
        cart.wheels[1] = cart.spare.clone();
        cart.heading = (x * 0.5 + PI).rem_euclid(2.0 * PI) - PI;
        cart.movement.position = [x, -x, 0.0];
        cart.movement.rotation = [0.0, 0.0, (x * 0.25).sin(), (x * 0.25).cos()];
        scene.tick(|cart| {
            let Movement { position, rotation, .. } = cart.movement;
            let odometer = cart.odometer as f32 / 100.0;
            for value in
                [cart.heat.0, cart.spare.travel, cart.wheels[1].travel, -position[1], odometer]
            {
                assert!((value - cart.x).abs() < 0.02, "{value} beside {}", cart.x);
            }
            for angle in [cart.heading, 2.0 * rotation[2].atan2(rotation[3])] {
                assert!((angle - cart.x * 0.5).cos() > 0.9999, "{angle} at {}", cart.x);
            }
            assert_eq!(cart.plain, cart.spare.bolts as f32);
            assert!(cart.plain >= cart.x);
            between += usize::from((0.1..0.9).contains(&cart.x.fract()));
        });
    }
    assert!(between > 500);
}

#[test]
fn a_teleport_is_never_drawn_on_the_way() {
    for seed in 0..16 {
        let mut scene = Scene::new(lag().jitter(ms(20)).loss(0.2).seed(seed), Spawn::new());
        scene.drive(30, SPEED);
        scene.net.world()[scene.cart].x = 1000.0;
        scene.net.world().teleport(scene.cart).unwrap();
        let drawn = scene.drive(30, SPEED);
        assert!(drawn.iter().all(|x| *x < 15.0 || (1000.0..1015.0).contains(x)), "seed {seed}");
        assert!(drawn.is_sorted_by_key(|x| *x > 500.0) && drawn[drawn.len() - 1] > 1000.0);
    }
}

#[test]
fn it_starts_at_full_speed_after_a_rest_and_stops_without_overshooting() {
    let rare = Scene::new(lag(), Spawn::new().frequency(5.0));
    for mut scene in [Scene::new(lag(), Spawn::new()), rare, Scene::predicted()] {
        for rest in [400, 3, 30] {
            let drawn = [scene.drive(30, SPEED), scene.drive(rest, 0.0)].concat();
            assert_pace(&drawn, -0.001..=1.2);
            assert!(drawn[drawn.len() - 1] <= scene.truth() + 0.001);
        }
        assert!((scene.client.world()[scene.cart].x - scene.truth()).abs() < 0.001);
    }
}

#[test]
fn rare_updates_are_as_smooth() {
    for hertz in [1.0, 2.0, 10.0] {
        let mut scene = Scene::new(lag().jitter(ms(10)), Spawn::new().frequency(hertz));
        scene.drive(100, SPEED);
        assert_pace(&scene.drive(200, SPEED), 0.85..=1.15);
    }
}

#[test]
fn a_change_of_frequency_makes_no_jump() {
    let mut scene = Scene::new(lag(), Spawn::new());
    let mut drawn = scene.drive(50, SPEED);
    for hertz in [4.0, f32::INFINITY] {
        scene.net.world().set_frequency(scene.cart, hertz).unwrap();
        drawn.extend(scene.drive(100, SPEED));
    }
    assert_pace(&drawn, -0.001..=1.5);
    assert!(scene.delay() < 0.13);
}

#[test]
fn an_actor_that_a_full_link_keeps_waiting_is_still_smooth() {
    let mut scene = Scene::new(lag(), Spawn::new());
    let crowd: Vec<_> =
        (0..200).map(|_| scene.net.world().spawn(Cart::default()).unwrap()).collect();
    scene.drive(30, 0.0);
    scene.net.server().set_bandwidth(VIEWER, Some(2000)).unwrap();
    let (mut drawn, mut updates, mut last) = (Vec::new(), 0, 0.0);
    for _ in 0..400 {
        crowd.iter().for_each(|other| scene.net.world()[*other].x += 1.0);
        drawn.extend(scene.drive(1, SPEED));
        let received = scene.client.received(scene.cart).unwrap().x;
        updates += usize::from(std::mem::replace(&mut last, received) != received);
    }
    assert!((8..60).contains(&updates), "{updates} updates");
    assert_pace(&drawn[1000..], 0.6..=1.4);
}

#[test]
fn a_gap_is_extrapolated_for_a_while_and_closed_smoothly() {
    let mut scene = Scene::new(lag(), Spawn::new());
    scene.drive(60, SPEED);
    let last_sent = scene.truth();
    scene.link.set(lag().loss(1.0));
    let mut drawn = scene.drive(30, SPEED);
    let beyond = drawn[drawn.len() - 1] - last_sent;
    assert!((1.3..2.01).contains(&beyond), "went on for {beyond} m");
    scene.link.set(lag());
    drawn.extend(scene.drive(100, SPEED));
    // It has 7 m to make up, which at once would be over a hundred strides.
    assert_pace(&drawn, -0.001..=12.0);
    assert!(scene.delay() < 0.13);
}

#[test]
fn a_server_stall_is_ridden_out() {
    let mut scene = Scene::new(lag(), Spawn::new());
    scene.drive(60, SPEED);
    for frame in 5..500 {
        scene.client.receive(scene.clock.read(scene.net.now() + FRAME * frame));
        while scene.client.next_event().is_some() {}
    }
    scene.net.set_tick(FRAME * 500);
    let mut drawn = scene.drive(1, SPEED);
    scene.net.set_tick(TICK);
    drawn.extend(scene.drive(20, SPEED));
    assert_pace(&drawn, -3.0..=3.0);
    assert_pace(&scene.drive(100, SPEED), 0.85..=1.15);
    assert!(scene.delay() < 0.13);
}

#[test]
fn state_that_rides_with_reliable_calls_is_smooth_too() {
    let (mut scene, mut drawn) = (Scene::new(lag(), Spawn::new()), Vec::new());
    scene.link.set(lag().delay(ms(200)));
    for _ in 0..200 {
        scene.net.world().call(scene.cart).rattle().unwrap();
        drawn.extend(scene.drive(1, SPEED));
    }
    assert_pace(&drawn[500..], 0.85..=1.15);
    assert!(scene.delay() > 0.2);
}

#[test]
fn it_works_as_before_after_leaving_relevancy() {
    let mut scene = Scene::new(lag(), Spawn::new());
    scene.drive(30, SPEED);
    scene.net.world().set_relevancy(scene.cart, Relevancy::OwnerOnly).unwrap();
    scene.drive(30, SPEED);
    assert!(!scene.client.world().contains(scene.cart));
    scene.net.world().set_relevancy(scene.cart, Relevancy::Always).unwrap();
    let back_at = scene.truth();
    assert!(scene.drive(10, SPEED).iter().all(|x| *x >= back_at));
    assert_eq!(scene.client.world().role(scene.cart), Some(Role::SimulatedProxy));
    assert_pace(&scene.drive(30, SPEED), 0.85..=1.15);
}

#[test]
fn it_is_off_for_the_owner_and_when_switched_off() {
    let mut scene = Scene::new(lag(), Spawn::new());
    let newest = |scene: &mut Scene| {
        scene.drive(10, SPEED);
        scene.client.world()[scene.cart].x == scene.client.received(scene.cart).unwrap().x
    };
    assert!(!newest(&mut scene));
    scene.client.set_interpolation(false);
    assert!(newest(&mut scene));
    scene.client.set_interpolation(true);
    assert!(!newest(&mut scene));
    scene.net.world().set_owner(scene.cart, VIEWER).unwrap();
    assert!(newest(&mut scene));
    scene.net.world().clear_owner(scene.cart).unwrap();
    assert!(!newest(&mut scene));
}

#[test]
fn thousands_come_and_go_and_the_rest_end_where_they_should() {
    let mut net = Harness::new(&protocol());
    let (host, mut random, mut carts) = (net.add_host(), fastrand::Rng::with_seed(5), Vec::new());
    for _ in 0..8 {
        carts.extend((0..1000).map(|_| net.world().spawn(Cart::default()).unwrap()));
        for cart in &carts {
            net.world()[*cart].odometer += random.u32(1..100);
        }
        net.step();
        carts.retain(|cart| random.u8(..3) > 0 || net.world().despawn(*cart).is_err());
    }
    net.run_until_synced();
    assert_eq!(net.world_of(host).iter::<Cart>().count(), carts.len());
    for cart in carts {
        assert_eq!(net.world_of(host)[cart].odometer.clone(), net.world()[cart].odometer);
    }
}

#[test]
fn another_player_is_smooth_though_its_inputs_reach_the_server_in_bunches() {
    for seed in 0..8 {
        let mut scene = Scene::predicted();
        let driver = scene.net.add_client(lag().jitter(ms(seed % 3 * 10)).loss(0.05).seed(seed));
        scene.net.world().set_owner(scene.cart, driver).unwrap();
        scene.drive(30, 0.0);
        let mut steps = FixedStep::new(Cart::STEP);
        let mut steer = |scene: &mut Scene, ticks, speed| {
            let mut drawn = Vec::new();
            for _ in 0..ticks {
                while steps.tick(scene.net.now()) {
                    scene.net.client(driver).input(scene.cart, speed).unwrap();
                }
                scene.tick(|cart| drawn.push(cart.x));
            }
            drawn
        };
        for rest in [10, 50] {
            let start = steer(&mut scene, 20, SPEED);
            let steady = steer(&mut scene, 150, SPEED);
            let stop = steer(&mut scene, rest, 0.0);
            let uneven = |pair: &&[f32]| ((pair[1] - pair[0]) / STRIDE - 1.0).abs() > 0.15;
            let uneven = steady.windows(2).filter(uneven).count();
            assert!(uneven * 20 < steady.len(), "seed {seed}: {uneven} uneven frames");
            assert_pace(&[start, steady, stop].concat(), -0.001..=2.0);
        }
        assert!((scene.client.world()[scene.cart].x - scene.truth()).abs() < 0.001);
    }
}
