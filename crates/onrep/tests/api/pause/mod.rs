//! Pause and slow motion: the game time follows a scale on every side, and the network goes on.

mod inputs;
mod stored;

use std::time::Duration;

use onrep::Error;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn lag() -> Conditions {
    Conditions::default().delay(ms(75))
}

pub fn rough(seed: u64) -> Conditions {
    lag().jitter(ms(20)).loss(0.05).duplication(0.05).seed(seed)
}

/// With no conditions, the client is the host.
pub fn join(net: &mut Harness, conditions: impl Into<Option<Conditions>>) -> ClientId {
    match conditions.into() {
        Some(conditions) => net.add_client(conditions),
        None => net.add_host(),
    }
}

/// The host, and a few bad links.
pub fn links() -> impl Iterator<Item = Option<Conditions>> {
    [None].into_iter().chain((0..3).map(|seed| Some(rough(seed))))
}

pub fn resumable(protocol: &Protocol) -> Harness {
    Harness::with_config(protocol, ServerConfig::default().resume_grace(ms(60_000)))
}

/// As `Harness::run_for`, with the game's own code.
pub fn play_for(net: &mut Harness, time: Duration, mut game: impl FnMut(&mut Harness, Turn)) {
    let end = net.now() + time;
    while net.now() < end {
        net.step_with(&mut game);
    }
}

const FRAME: Duration = ms(10);

/// The server moves it at a metre for each second of game time.
#[derive(Actor, Default)]
struct Cart {
    #[rep(interpolate)]
    x: f64,
}

#[derive(Actor, Default)]
struct Walker {
    #[rep(interpolate)]
    x: f32,
    #[rep]
    steps: u32,
    #[rep]
    stand_ins: u32,
    /// For each line of chat, the steps that its client had predicted, and those that had run.
    said: Vec<[u32; 2]>,
}

#[onrep::rpcs]
impl Walker {
    #[server(reliable, validate = allow)]
    fn say(&mut self, _: &mut Context<Self>, predicted: u32) {
        self.said.push([predicted, self.steps]);
    }

    fn allow(&self, _: &Context<Self>, _: &u32) -> Verdict {
        Verdict::Accept
    }
}

impl Predict for Walker {
    /// False for a stand-in.
    type Input = bool;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &bool) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, is_given: &bool, _: &World) {
        self.x += Self::STEP.as_secs_f32();
        self.steps += u32::from(*is_given);
        self.stand_ins += u32::from(!is_given);
    }

    fn missing_input(&self, silent_for: Duration) -> Option<bool> {
        (self.steps > 0 && silent_for > ms(300)).then_some(false)
    }
}

fn protocol() -> Protocol {
    Protocol::builder("pause").actor::<Cart>().predicted::<Walker>().build().unwrap()
}

struct Scene {
    net: Harness,
    player: ClientId,
    cart: Ref<Cart>,
    walker: Ref<Walker>,
    steps: FixedStep,
    given: u32,
    /// The player's time in each of its frames.
    times: Vec<Duration>,
}

impl Scene {
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let mut net = resumable(&protocol());
        let player = join(&mut net, conditions);
        net.set_frame(player, FRAME);
        let cart = net.world().spawn(Cart::default()).unwrap();
        let walker = net.world().spawn_with(Walker::default(), Spawn::new().owner(player)).unwrap();
        net.run_for(ms(3000));
        let steps = FixedStep::new(Walker::STEP);
        let mut scene = Self { net, player, cart, walker, steps, given: 0, times: Vec::new() };
        scene.play(ms(1000));
        scene
    }

    fn scale(&mut self, scale: f32) {
        self.net.world().set_time_scale(scale).unwrap();
    }

    fn play(&mut self, time: Duration) {
        self.play_with(time, |_, _| {});
    }

    /// Moves the cart and gives inputs by the game time, and then runs `more`.
    fn play_with(&mut self, time: Duration, mut more: impl FnMut(&mut Harness, Turn)) {
        let Self { net, player, cart, walker, steps, given, times } = self;
        play_for(net, time, |net, turn| {
            if turn == Turn::Server {
                net.world()[*cart].x = net.world().time().as_secs_f64();
            } else if turn == Turn::Client(*player) {
                let time = net.world_of(*player).time();
                assert!(times.last().is_none_or(|last| *last <= time), "the time went back");
                times.push(time);
                while steps.tick(time) {
                    match net.client(*player).input(*walker, true) {
                        Ok(()) => *given += 1,
                        Err(Error::Paused | Error::NotConnected(_)) => {}
                        Err(error) => panic!("{error}"),
                    }
                }
            }
            more(net, turn);
        });
    }

    /// The seconds by which the player's time is ahead of the server's.
    fn lead(&self) -> f64 {
        let time = |world: &World| world.time().as_secs_f64();
        time(self.net.client_world(self.player)) - time(self.net.server_world())
    }

    fn truth(&self) -> &Walker {
        &self.net.server_world()[self.walker]
    }
}

#[test]
fn a_clients_time_follows_each_scale() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        for scale in [0.25, 4.0, 1.0] {
            scene.scale(scale);
            let before = scene.net.world().time();
            let start = scene.net.now();
            scene.play(ms(2500));
            let expected = (scene.net.now() - start).mul_f64(scale.into());
            assert!((scene.net.world().time() - before).abs_diff(expected) < ms(1));
            assert_eq!(scene.net.world_of(scene.player).time_scale(), scale);
            assert!(scene.lead().abs() < 0.02 * f64::from(scale), "{scale}: {}", scene.lead());
        }
    }
}

#[test]
fn in_a_pause_a_client_rests_slightly_ahead_and_is_level_again_after() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.scale(0.0);
        let paused_at = scene.net.world().time();
        scene.play(ms(1000));
        scene.times.clear();
        // Longer than a link may be silent.
        scene.play(ms(12_000));
        assert_eq!(scene.net.world().time(), paused_at);
        assert_eq!(scene.times.first(), scene.times.last());
        assert!((-0.001..0.4).contains(&scene.lead()), "{}", scene.lead());
        assert_eq!(scene.net.world_of(scene.player)[scene.cart].x, paused_at.as_secs_f64());
        scene.net.run_until_synced();

        scene.scale(1.0);
        scene.play(ms(1000));
        assert!(scene.lead().abs() < 0.02, "{}", scene.lead());
    }
}

#[test]
fn a_client_that_hears_late_of_slow_motion_slows_and_never_freezes() {
    let mut scene = Scene::new(lag());
    scene.times.clear();
    scene.scale(0.1);
    scene.play(ms(3000));
    let least = scene.times.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap();
    assert!(least >= FRAME / 25, "{least:?}");
    assert!(scene.lead().abs() < 0.002, "{}", scene.lead());
}

#[test]
fn a_scale_that_changes_in_every_tick_is_followed() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.play_with(ms(6000), |net, turn| {
            if turn == Turn::Server {
                let scale = 0.55 + 0.45 * (net.now().as_secs_f32() * 2.0).sin();
                net.world().set_time_scale(scale).unwrap();
            }
        });
        assert!(scene.lead().abs() < 0.06, "{}", scene.lead());
        scene.play(ms(2000));
        assert!(scene.lead().abs() < 0.02, "{}", scene.lead());
        assert_eq!(scene.net.client(scene.player).stats().corrections, 0);
    }
}

#[test]
fn interpolation_follows_the_scale_and_dates_what_it_draws() {
    let mut scene = Scene::new(lag().jitter(ms(10)));
    let (player, cart) = (scene.player, scene.cart);
    for scale in [0.2, 0.0, 3.0] {
        scene.scale(scale);
        let mut drawn = Vec::new();
        scene.play_with(ms(2000), |net, turn| {
            if turn == Turn::Client(player) {
                let x = net.world_of(player)[cart].x;
                let time = net.client(player).drawn_time(cart).unwrap();
                assert!((time.as_secs_f64() - x).abs() < 0.005, "{x} at {time:?}");
                drawn.push(x);
            }
        });
        assert!(drawn.is_sorted());
        for pair in drawn[50..].windows(2) {
            let speed = (pair[1] - pair[0]) / FRAME.as_secs_f64();
            assert!((speed - f64::from(scale)).abs() <= 0.15 * f64::from(scale), "{speed}");
        }
    }
}

#[test]
fn state_and_calls_go_on_in_a_pause() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.scale(0.0);
        scene.play(ms(1000));
        let slow = scene.net.world().spawn_with(Cart::default(), Spawn::new().frequency(2.0));
        let slow = slow.unwrap();
        scene.net.step();
        scene.net.world()[slow].x = 7.0;
        scene.net.world_of(scene.player).call(scene.walker).say(0).unwrap();
        scene.play(ms(1500));
        assert_eq!(scene.truth().said.len(), 1);
        assert_eq!(scene.net.world_of(scene.player)[slow].x, 7.0);
    }
}

#[test]
fn a_client_that_joins_in_a_pause_has_the_servers_time() {
    for conditions in links() {
        let mut scene = Scene::new(lag());
        scene.scale(0.0);
        scene.play(ms(5000));
        let late = join(&mut scene.net, conditions);
        scene.play(ms(2000));
        assert_eq!(scene.net.world_of(late).time_scale(), 0.0);
        assert!(scene.net.world_of(late).time().abs_diff(scene.net.world().time()) < ms(1));

        scene.scale(1.0);
        scene.play(ms(2000));
        assert!(scene.net.world_of(late).time().abs_diff(scene.net.world().time()) < ms(20));
    }
}

#[test]
fn a_resume_brings_the_scale_that_was_set_meanwhile() {
    for [before, after] in [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [0.5, 2.0]] {
        let mut scene = Scene::new(lag());
        scene.scale(before);
        scene.play(ms(1000));
        scene.net.link(scene.player).cut();
        scene.scale(after);
        scene.play(ms(300));
        scene.net.reconnect(scene.player, lag());
        scene.play(ms(500));
        assert_eq!(scene.net.world_of(scene.player).time_scale(), after);

        scene.scale(1.0);
        scene.play(ms(3000));
        assert!(scene.lead().abs() < 0.02, "{before} to {after}: {}", scene.lead());
    }
}

#[test]
fn a_long_pause_that_a_client_missed_sets_its_time_back_at_the_resume() {
    let mut scene = Scene::new(lag());
    scene.net.link(scene.player).cut();
    scene.scale(0.0);
    scene.net.run_for(ms(30_000));
    scene.net.reconnect(scene.player, lag());
    scene.net.run_for(ms(500));
    assert!(scene.lead().abs() < 0.001, "{}", scene.lead());

    // As a game does at `Connected`.
    scene.steps = FixedStep::new(Walker::STEP);
    scene.times.clear();
    scene.scale(1.0);
    let given = scene.given;
    scene.play(ms(2000));
    assert!(scene.given >= given + 95, "{}", scene.given - given);
}

#[test]
fn only_the_server_sets_a_scale_and_only_one_in_range() {
    let mut scene = Scene::new(None);
    for bad in [-1.0, -f32::MIN_POSITIVE, 1000.1, f32::INFINITY, f32::NAN] {
        assert_eq!(scene.net.world().set_time_scale(bad), Err(Error::TimeScale));
    }
    assert_eq!(scene.net.world_of(scene.player).set_time_scale(0.5), Err(Error::NotAuthority));
    assert_eq!(scene.net.world().time_scale(), 1.0);

    for extreme in [-0.0, 1e-45, 1000.0, 1.0] {
        scene.scale(extreme);
        scene.net.run_for(ms(200));
        let scale = scene.net.world_of(scene.player).time_scale();
        assert_eq!(scale.to_bits(), extreme.abs().to_bits());
    }
}

#[test]
fn the_profiler_accounts_for_changes_of_scale() {
    let mut scene = Scene::new(lag());
    let sent = |scene: &mut Scene| scene.net.server().stats(scene.player).unwrap().bytes_sent;
    let before = sent(&mut scene);
    scene.net.server().start_profiling();
    for scale in [0.5, 0.0, 1.0] {
        scene.scale(scale);
        scene.play(ms(300));
    }
    let profile = scene.net.server().stop_profiling().unwrap();
    assert_eq!(profile.bytes_sent(), sent(&mut scene) - before);
    assert!(profile.duration() >= ms(850), "{:?}", profile.duration());
}
