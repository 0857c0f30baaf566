//! A client's `world.time()` follows the server's.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use onrep::link::{self, Arrival, Conditions, Connection, LinkControl};
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep_core::__internal::{Tap, Tapped};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A client machine's clock, which starts elsewhere, drifts, and can be made to jump.
#[derive(Clone)]
pub(crate) struct OwnClock {
    rate: f64,
    ahead_millis: Arc<AtomicI64>,
}

impl OwnClock {
    pub(crate) fn new(ppm: f64) -> Self {
        Self { rate: 1.0 + ppm / 1e6, ahead_millis: Arc::new(777_000.into()) }
    }

    fn ahead(&self) -> Duration {
        ms(self.ahead_millis.load(Relaxed) as u64)
    }

    pub(crate) fn read(&self, truth: Duration) -> Duration {
        truth.mul_f64(self.rate) + self.ahead()
    }

    fn truth(&self, read: Duration) -> Duration {
        read.saturating_sub(self.ahead()).div_f64(self.rate)
    }

    /// A client that keeps this clock, and logs in to the harness as `id`.
    pub(crate) fn connect(
        &self,
        net: &mut Harness,
        protocol: &Protocol,
        id: ClientId,
        conditions: Conditions,
    ) -> (Client, LinkControl) {
        let (ours, mut theirs, control) = link::simulated(conditions);
        net.server().add_connection(ours);
        theirs.poll(net.now());
        let config = ClientConfig::default().token(id.get().to_string());
        let link = Tapped { link: Box::new(theirs), tap: self.clone() };
        (Client::new(protocol, link, config), control)
    }
}

/// Converts between the client's clock and the true time, which the simulated link keeps.
impl Tap for OwnClock {
    fn poll(&mut self, link: &mut dyn Connection, now: Duration) {
        link.poll(self.truth(now));
    }

    fn recv(&mut self, link: &mut dyn Connection, message: &mut Vec<u8>) -> Option<Arrival> {
        let arrival = link.recv(message)?;
        Some(Arrival::new(arrival.channel, self.read(arrival.at)))
    }

    fn flush(&mut self, link: &mut dyn Connection, now: Duration) {
        link.flush(self.truth(now));
    }
}

#[derive(Actor, Default)]
struct Moon {
    #[rep(interpolate)]
    phase: f32,
}

fn protocol() -> Protocol {
    Protocol::builder("clock").actor::<Moon>().build().unwrap()
}

fn jittery(seed: u64) -> Conditions {
    Conditions::default().delay(ms(50)).jitter(ms(20)).timeout(ms(60_000)).seed(seed)
}

struct Scene {
    net: Harness,
    clock: OwnClock,
    client: Client,
    link: LinkControl,
    frames: FixedStep,
}

impl Scene {
    fn new(conditions: Conditions, ppm: f64, frame: Duration) -> Self {
        let (protocol, clock) = (protocol(), OwnClock::new(ppm));
        let mut net = Harness::new(&protocol);
        net.run_for(ms(300));
        let (client, link) = clock.connect(&mut net, &protocol, ClientId::new(1), conditions);
        Self { net, clock, client, link, frames: FixedStep::new(frame) }
    }

    /// Gives the worst error in milliseconds, and checks that the clock never goes back.
    fn run(&mut self, time: Duration) -> f64 {
        let (end, mut worst) = (self.net.now() + time, 0.0_f64);
        while self.net.now() < end {
            let (from, game_time) = (self.net.now(), self.net.world().time());
            self.net.step();
            let mut at = from;
            while at + self.frames.until_next(at) <= self.net.now() {
                at += self.frames.until_next(at);
                self.frames.tick(at);
                let before = self.client.world().time();
                self.client.receive(self.clock.read(at));
                while self.client.next_event().is_some() {}
                self.client.send(self.clock.read(at));
                let (shown, truth) = (self.client.world().time(), game_time + (at - from));
                assert!(shown >= before, "the clock went back from {before:?} to {shown:?}");
                worst = worst.max(shown.abs_diff(truth).as_secs_f64() * 1000.0);
            }
        }
        worst
    }
}

#[test]
fn stays_within_five_milliseconds_despite_jitter_and_drift() {
    let mut worst = 0.0_f64;
    for seed in 0..32 {
        let ppm = if seed % 2 == 0 { 100.0 } else { -100.0 };
        let frame = ms([7, 16, 33, 50][seed as usize / 2 % 4]);
        // "100 ms" may be the round trip or each way.
        let delay = ms(if seed / 8 % 2 == 0 { 50 } else { 100 });
        let mut scene = Scene::new(jittery(seed).delay(delay), ppm, frame);
        scene.run(ms(5000));
        let error = scene.run(ms(if seed < 2 { 300_000 } else { 25_000 }));
        assert!(error < 5.0, "seed {seed}: off by {error} ms");
        worst = worst.max(error);
    }
    println!("worst error: {worst:.2} ms");
}

#[test]
fn holds_under_loss_duplication_and_reordering() {
    for seed in 0..8 {
        let conditions = jittery(seed).loss(0.05).duplication(0.1).reordering(0.05);
        let mut scene = Scene::new(conditions, 100.0, ms(16));
        scene.run(ms(5000));
        let error = scene.run(ms(40_000));
        assert!(error < 5.0, "seed {seed}: off by {error} ms");
    }
}

#[test]
fn settles_again_after_a_long_blackout() {
    for seed in 0..16 {
        let mut scene = Scene::new(jittery(seed), 100.0, ms(16));
        scene.run(ms(5000));
        scene.link.set(jittery(seed).loss(1.0));
        assert!(scene.run(ms(25_000)) < 8.0, "seed {seed}");
        scene.link.set(jittery(seed));
        scene.run(ms(3000));
        let error = scene.run(ms(10_000));
        assert!(error < 5.0, "seed {seed}: off by {error} ms");
    }
}

#[test]
fn follows_when_the_clients_own_clock_jumps() {
    for jump in [600, -600] {
        let mut scene = Scene::new(jittery(1), 0.0, ms(16));
        scene.run(ms(10_000));
        scene.clock.ahead_millis.fetch_add(jump, Relaxed);
        scene.run(ms(5000));
        let error = scene.run(ms(5000));
        assert!(error < 5.0, "off by {error} ms after a jump of {jump} ms");
    }
}

#[test]
fn recovers_within_seconds_from_a_jump_of_any_length() {
    for millis in [900, 1_500, 60_000, 8 * 3_600_000] {
        let mut scene = Scene::new(jittery(1), 0.0, ms(16));
        scene.run(ms(5_000));
        scene.clock.ahead_millis.fetch_add(millis, Relaxed);
        scene.run(ms(3_000));
        assert!(scene.run(ms(2_000)) < 50.0, "after a jump of {millis} ms");
    }
}

#[test]
fn a_server_stall_does_not_move_it() {
    let mut scene = Scene::new(jittery(2), 100.0, ms(16));
    scene.run(ms(5000));
    scene.net.set_tick(ms(4000));
    let stalled = scene.run(ms(4000));
    scene.net.set_tick(ms(33));
    assert!(stalled.max(scene.run(ms(10_000))) < 5.0);
}

#[test]
fn the_host_has_the_servers_time() {
    let mut net = Harness::new(&protocol());
    net.run_for(ms(1000));
    let host = net.add_host();
    net.run_for(ms(1000));
    for _ in 0..100 {
        net.step();
        assert!(net.world_of(host).time().abs_diff(net.world().time()) < ms(1));
    }
}

#[test]
fn a_newcomer_to_an_old_server_jumps_to_its_time_and_sees_smooth_motion() {
    for uptime in [3600, 30 * 86_400] {
        let mut net = Harness::new(&protocol());
        net.step();
        net.set_tick(Duration::from_secs(uptime));
        net.step();
        net.set_tick(ms(20));
        let moon = net.world().spawn(Moon::default()).unwrap();
        let client = net.add_client(Conditions::default().delay(ms(50)));
        for tick in 0..100 {
            net.world()[moon].phase += 1.0;
            net.step();
            if tick >= 20 {
                assert!(net.world_of(client).time().abs_diff(net.world().time()) < ms(40));
                let behind = net.world()[moon].phase - net.world_of(client)[moon].phase;
                assert!((2.0..8.0).contains(&behind), "{behind} ticks behind at tick {tick}");
            }
        }
    }
}

#[test]
fn goes_on_through_a_resume() {
    let mut net = Harness::with_config(&protocol(), ServerConfig::default().resume_grace(ms(9000)));
    let client = net.add_client(jittery(3).timeout(ms(500)));
    net.run_for(ms(5000));
    net.link(client).cut();
    let mut last = net.world_of(client).time();
    for tick in 0..240 {
        if tick == 60 {
            net.reconnect(client, jittery(4));
        }
        net.step();
        let time = net.world_of(client).time();
        assert!(time >= last && time.abs_diff(net.world().time()) < ms(40), "tick {tick}");
        last = time;
    }
    assert!(net.client(client).is_connected());
    assert!(last.abs_diff(net.world().time()) < ms(5));
}

#[test]
fn fixed_steps_add_up_whatever_the_frames() {
    let (mut steps, mut random) = (FixedStep::per_second(60), fastrand::Rng::with_seed(1));
    let (start, mut count) = (ms(123_456), 0);
    let mut now = start;
    while now < start + ms(100_000) {
        while steps.tick(now) {
            count += 1;
        }
        assert_eq!(count, (now - start).as_nanos() / steps.step().as_nanos() + 1);
        assert!((0.0..1.0).contains(&steps.fraction(now)));
        assert!(steps.until_next(now) <= steps.step());
        now += Duration::from_micros(random.u64(..80_000));
    }
}

#[test]
fn fixed_steps_drop_most_of_a_stall() {
    let mut steps = FixedStep::new(ms(10));
    assert!(steps.tick(ms(0)));
    assert_eq!(std::iter::from_fn(|| steps.tick(ms(60_000)).then_some(())).count(), 26);
    assert!(!steps.tick(ms(5)), "time that runs backwards makes no step");
}
