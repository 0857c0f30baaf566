//! An owner's inputs move its actor at once, and the server has the last word.

mod corrections;
mod exact;
pub mod order;
mod possession;
mod resources;
mod silence;
mod tracked;

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Error, RejectReason};

use crate::clock::OwnClock;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[derive(Replicate, Clone, Copy, Default)]
struct Input {
    serial: u32,
    #[rep(quantise = 0.01)]
    push: f32,
    fire: bool,
}

#[derive(Actor, Default)]
struct Runner {
    #[rep(interpolate, quantise = 0.01)]
    x: f32,
    /// Exact, and depends on every step before.
    #[rep]
    drift: f32,
    #[rep(angle = 10)]
    heading: f32,
    /// Steps only read it.
    #[rep(quantise = 0.5)]
    boost: f32,
    #[rep(notify = on_shots)]
    shots: u32,
    #[rep(owner_only, quantise = 0.1)]
    trail: Vec<f32>,
    #[rep]
    health: u8,
    ran: Vec<u32>,
    notified: Vec<u32>,
}

impl Runner {
    fn on_shots(&mut self, _: &mut Context<Self>, old: &u32) {
        self.notified.push(*old);
    }
}

#[derive(Actor, Default)]
struct Shot {
    #[rep]
    from: f32,
}

impl Predict for Runner {
    type Input = Input;
    const STEP: Duration = ms(20);

    fn validate(&self, input: &Input) -> Verdict {
        match input.push.abs() {
            ..=1.0 => Verdict::Accept,
            ..=10.0 => Verdict::drop("too hard"),
            _ => Verdict::kick("far too hard"),
        }
    }

    fn step(&mut self, input: &Input, world: &World) {
        let to = self.x + input.push * (1.0 + self.boost);
        if !world.iter::<Self>().any(|(_, other)| (other.x - to).abs() < 2.0) {
            self.x = to;
        }
        self.drift = self.drift * 0.97 + input.push.sin();
        self.heading += input.push * 0.0123;
        if input.fire {
            self.shots += 1;
            self.trail.push(self.drift);
        }
        self.ran.push(input.serial);
    }

    fn after_step(&mut self, input: &Input, cx: &mut Context<Self>) {
        if input.fire {
            cx.spawn(Shot { from: self.x }).unwrap();
        }
    }
}

fn protocol() -> Protocol {
    Protocol::builder("prediction").predicted::<Runner>().actor::<Shot>().build().unwrap()
}

fn lag() -> Conditions {
    Conditions::default().delay(ms(75))
}

struct Scene {
    net: Harness,
    owner: ClientId,
    runner: Ref<Runner>,
    given: u32,
}

impl Scene {
    /// With no conditions, the owner is the host.
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let config = ServerConfig::default().resume_grace(ms(10_000));
        let mut net = Harness::with_config(&protocol(), config);
        net.set_tick(Runner::STEP);
        let owner = match conditions.into() {
            Some(conditions) => net.add_client(conditions),
            None => net.add_host(),
        };
        let runner = net.world().spawn_with(Runner::default(), Spawn::new().owner(owner)).unwrap();
        net.run_until_synced();
        Self { net, owner, runner, given: 0 }
    }

    fn give(&mut self, push: f32, fire: bool) -> Result<(), Error> {
        self.net.client(self.owner).input(self.runner, Input { serial: self.given, push, fire })?;
        self.given += 1;
        Ok(())
    }

    /// Gives an input each tick, and returns how far the runner was seen to move in each.
    fn run(&mut self, ticks: usize, push: f32) -> Vec<f32> {
        let tick = |_| {
            let before = self.shown().x;
            self.give(push, false).unwrap();
            self.net.step();
            self.shown().x - before
        };
        (0..ticks).map(tick).collect()
    }

    fn shown(&mut self) -> &Runner {
        &self.net.world_of(self.owner)[self.runner]
    }

    fn truth(&mut self) -> &mut Runner {
        &mut self.net.world()[self.runner]
    }

    #[track_caller]
    fn assert_converges(&mut self) {
        self.net.run_until_synced();
        let state = |of: &Runner| ((of.x * 100.0).round(), of.drift, of.shots, of.trail.clone());
        assert_eq!(state(self.shown()), state(self.truth()));
    }

    #[track_caller]
    fn assert_each_input_ran_once(&mut self) {
        self.assert_converges();
        let given = self.given;
        assert!(self.truth().ran.iter().copied().eq(0..given));
    }
}

#[test]
fn an_undisturbed_player_responds_at_once_and_is_never_corrected() {
    for seed in 0..24 {
        let conditions = lag().loss(0.05).jitter(ms(seed % 3 * 15)).duplication(0.02).seed(seed);
        let (mut scene, mut random) = (Scene::new(conditions), fastrand::Rng::with_seed(seed));
        // Neither is a value that the wire can show.
        (scene.truth().x, scene.truth().boost) = (0.123_456, 0.7);
        scene.net.run_until_synced();
        let state = |of: &Runner| (of.x, of.drift, of.heading, of.shots, of.trail.clone());
        for tick in 0..600 {
            let (before, push) = (scene.shown().x, random.f32() * 2.0 - 1.0);
            scene.give(push, random.u8(..30) == 0).unwrap();
            assert!((scene.shown().x - before - push * 1.7).abs() < 0.02);
            let predicted = state(scene.shown());
            scene.truth().health = tick as u8;
            scene.net.step();
            assert_eq!(state(scene.shown()), predicted, "seed {seed}, tick {tick}");
        }
        scene.assert_each_input_ran_once();
        assert_eq!(scene.net.client(scene.owner).stats().corrections, 0);
        assert_eq!(scene.truth().boost, 0.7, "a field that steps only read stays exact");
    }
}

#[test]
fn a_correction_is_spread_over_several_frames() {
    let mut scene = Scene::new(lag());
    scene.run(20, 1.0);
    scene.truth().x -= 6.0;
    let moves = scene.run(30, 1.0);
    assert!(moves.iter().all(|moved| (0.1..1.01).contains(moved)), "{moves:?}");
    assert!((moves.iter().sum::<f32>() - 24.0).abs() < 0.01);
    assert_eq!(scene.net.client(scene.owner).stats().corrections, 1);
    scene.assert_each_input_ran_once();
}

#[test]
fn corrections_in_every_tick_are_smooth() {
    let mut scene = Scene::new(lag());
    for tick in 0..100 {
        scene.truth().x += 0.5;
        let moved = scene.run(1, 1.0)[0];
        assert!((if tick < 40 { 0.99 } else { 1.45 }..1.55).contains(&moved), "{tick}: {moved}");
    }
    scene.assert_converges();
}

#[test]
fn a_change_to_what_the_step_reads_is_smoothed_too() {
    let mut scene = Scene::new(lag());
    scene.run(20, 1.0);
    scene.truth().boost = 1.0;
    let moves = scene.run(40, 1.0);
    assert!(moves.iter().all(|moved| (0.99..4.0).contains(moved)), "{moves:?}");
    scene.assert_converges();
}

#[test]
fn a_teleport_is_not_smoothed() {
    let mut scene = Scene::new(lag());
    scene.run(20, 1.0);
    scene.truth().x += 3.0;
    scene.run(2, 1.0);
    scene.truth().x = 1000.0;
    scene.net.world().teleport(scene.runner).unwrap();
    assert_eq!(scene.run(30, 1.0).iter().filter(|moved| **moved > 2.0).count(), 1);
    scene.assert_converges();
}

#[test]
fn a_last_correction_after_a_jitter_spike_is_applied() {
    for seed in 0..8 {
        let mut scene = Scene::new(lag());
        scene.run(20, 1.0);
        scene.net.link(scene.owner).set(lag().delay(ms(300)).jitter(ms(300)).seed(seed));
        scene.run(10, 1.0);
        scene.net.link(scene.owner).set(Conditions::default());
        scene.truth().x = -50.0;
        scene.assert_each_input_ran_once();
        assert!(scene.shown().x < -20.0);
    }
}

#[test]
fn sending_faster_than_the_clock_gains_nothing() {
    let mut scene = Scene::new(lag());
    for _ in 0..500 {
        while scene.give(1.0, false).is_ok() {}
        scene.net.step();
        let allowed = scene.net.now().div_duration_f32(Runner::STEP) + 2.0;
        assert!(scene.truth().x <= allowed);
    }
    assert!(scene.truth().x > 490.0);
    scene.assert_each_input_ran_once();
}

#[test]
fn idling_saves_up_a_second_at_most() {
    let mut scene = Scene::new(lag());
    scene.net.run_for(ms(20_000));
    for _ in 0..100 {
        while scene.give(1.0, false).is_ok() {}
        scene.net.step();
    }
    assert!(scene.truth().x <= 152.0);
}

#[test]
fn dropped_inputs_are_reported_and_undone_without_holding_up_the_rest() {
    let mut scene = Scene::new(lag());
    scene.net.set_tick(Runner::STEP * 4);
    for _ in 0..50 {
        for push in [5.0, 5.0, 5.0, 1.0] {
            scene.give(push, false).unwrap();
        }
        scene.net.step();
    }
    scene.assert_converges();
    assert_eq!(scene.shown().x.round(), 50.0);
    let dropped = scene.net.take_server_events().into_iter().filter(|event| {
        matches!(event, ServerEvent::Rejected(it) if matches!(it.reason, RejectReason::Dropped(_)))
    });
    assert_eq!(dropped.count(), 150);
}

#[test]
fn a_validator_can_kick() {
    let mut scene = Scene::new(lag());
    scene.give(99.0, false).unwrap();
    scene.give(1.0, true).unwrap();
    scene.net.run_until(|net| !net.client(scene.owner).is_connected());
    assert_eq!(scene.net.world().iter::<Shot>().count(), 0);
}

#[test]
fn each_shot_is_fired_once_from_where_its_input_left_the_actor() {
    let mut scene = Scene::new(lag().loss(0.3).duplication(0.3).reordering(0.3));
    for tick in 1..=100 {
        scene.give(1.0, tick % 10 == 0).unwrap();
        scene.net.step();
    }
    scene.assert_each_input_ran_once();
    let shots = scene.net.world_of(scene.owner).iter::<Shot>();
    let mut places: Vec<_> = shots.map(|(_, shot)| shot.from.round() as u32).collect();
    places.sort_unstable();
    assert!(places.into_iter().eq((10..=100).step_by(10)));
}

#[test]
fn a_notification_runs_when_the_server_confirms_and_not_for_replays() {
    let mut scene = Scene::new(lag());
    for shots in 1..=3 {
        scene.give(1.0, true).unwrap();
        assert_eq!((scene.shown().shots, scene.shown().notified.len() as u32), (shots, shots - 1));
        scene.run(20, 1.0);
    }
    assert_eq!(scene.shown().notified, [0, 1, 2]);
}

#[test]
fn a_step_meets_other_actors_but_not_itself() {
    let mut scene = Scene::new(lag());
    scene.net.world().spawn(Runner { x: 10.5, ..Runner::default() }).unwrap();
    scene.net.run_until_synced();
    let moves: Vec<_> = scene.run(30, 1.0).iter().map(|moved| moved.round()).collect();
    assert_eq!(moves, [[1.0; 8].as_slice(), &[0.0; 22]].concat());
    scene.assert_converges();
}

#[test]
fn the_hosts_input_runs_in_the_next_tick() {
    let mut scene = Scene::new(None);
    for tick in 1..100 {
        scene.give(1.0, false).unwrap();
        let now = scene.net.now();
        scene.net.client(scene.owner).send(now);
        scene.net.step();
        assert_eq!((scene.shown().x.round(), scene.truth().x.round()), (tick as f32, tick as f32));
    }
}

#[test]
fn a_blackout_leaves_no_lasting_lag_even_at_the_start() {
    for (before, blackout) in [(0, 40), (0, 200), (50, 40), (50, 200)] {
        let mut scene = Scene::new(lag());
        scene.run(before, 1.0);
        scene.net.link(scene.owner).set(lag().loss(1.0));
        for tick in 0..blackout + 50 {
            if tick == blackout {
                scene.net.link(scene.owner).set(lag());
            }
            assert!(matches!(scene.give(1.0, false), Ok(()) | Err(Error::QueueFull)));
            scene.net.step();
            assert!(scene.shown().x - scene.truth().x < 65.0);
        }
        scene.run(10, 1.0);
        assert!(scene.shown().x - scene.truth().x < 6.5);
        scene.assert_each_input_ran_once();
    }
}

#[test]
fn inputs_made_during_a_server_stall_all_run() {
    let mut scene = Scene::new(lag());
    scene.run(20, 1.0);
    for frame in 0..40 {
        let now = scene.net.now() + Runner::STEP * frame;
        scene.give(1.0, false).unwrap();
        scene.net.client(scene.owner).send(now);
    }
    scene.net.set_tick(Runner::STEP * 40);
    scene.net.step();
    scene.net.set_tick(Runner::STEP);
    assert!(scene.run(20, 1.0).iter().all(|moved| (moved - 1.0).abs() < 0.001));
    assert!(scene.shown().x - scene.truth().x < 6.5);
    scene.assert_each_input_ran_once();
}

#[test]
fn unconfirmed_inputs_survive_a_resume() {
    let mut scene = Scene::new(lag().timeout(ms(300)));
    scene.run(20, 1.0);
    scene.net.link(scene.owner).cut();
    scene.run(10, 1.0);
    scene.net.run_for(ms(1000));
    assert!(matches!(scene.give(1.0, false), Err(Error::NotConnected(_))));
    scene.net.reconnect(scene.owner, lag());
    scene.net.run_until(|net| net.client(scene.owner).is_connected());
    assert!(scene.run(30, 1.0).iter().all(|moved| (moved - 1.0).abs() < 0.001));
    scene.assert_each_input_ran_once();
}

#[test]
fn a_new_owner_takes_over_and_the_old_one_watches() {
    let mut scene = Scene::new(lag().loss(0.05));
    let (first, second) = (scene.owner, scene.net.add_client(lag().loss(0.05).seed(1)));
    for next in [second, first, second] {
        scene.run(30, 1.0);
        scene.net.world().set_owner(scene.runner, next).unwrap();
        while scene.give(1.0, false).is_ok() {
            scene.net.step();
        }
        assert!(matches!(scene.give(1.0, false), Err(Error::NotOwner)));
        scene.net.run_until_synced();
        assert!((scene.shown().x - scene.truth().x).abs() < 0.001);
        assert_eq!(scene.shown().drift.clone(), scene.truth().drift);
        scene.owner = next;
        assert!(scene.run(30, 1.0).iter().all(|moved| (moved - 1.0).abs() < 0.001));
    }
    scene.assert_converges();
}

#[test]
fn it_works_as_before_after_leaving_relevancy() {
    let mut scene = Scene::new(lag());
    scene.run(20, 1.0);
    scene.net.world().hide(scene.runner, scene.owner).unwrap();
    scene.net.run_for(ms(300));
    assert!(matches!(scene.give(1.0, false), Err(Error::Gone)));
    scene.truth().x = 500.0;
    scene.net.world().show(scene.runner, scene.owner).unwrap();
    scene.net.run_until(|net| net.world_of(scene.owner).contains(scene.runner));
    assert_eq!(scene.net.world_of(scene.owner).role(scene.runner), Some(Role::AutonomousProxy));
    assert!(scene.run(30, 1.0).iter().all(|moved| (moved - 1.0).abs() < 0.001));
    scene.assert_converges();
    assert_eq!(scene.truth().x.round(), 530.0);
}

#[test]
fn switched_off_it_waits_for_the_server() {
    let mut scene = Scene::new(lag());
    scene.net.client(scene.owner).set_prediction(false);
    assert_eq!(scene.run(20, 1.0)[..7], [0.0; 7]);
    assert!(scene.shown().x < scene.truth().x);
    scene.net.client(scene.owner).set_prediction(true);
    assert_eq!(scene.shown().x.round(), 20.0);
    scene.assert_each_input_ran_once();
}

#[test]
fn a_local_actor_steps_with_no_server() {
    let mut scene = Scene::new(lag());
    let client = scene.net.client(scene.owner);
    let local = client.world_mut().spawn(Runner { x: 50.0, ..Runner::default() }).unwrap();
    client.input(local, Input { serial: 0, push: 1.0, fire: true }).unwrap();
    assert_eq!((client.world()[local].x, client.world().iter::<Shot>().count()), (51.0, 1));
}

#[derive(Actor, Default)]
struct Counter {
    #[rep]
    count: u32,
}

impl Predict for Counter {
    type Input = ();
    const STEP: Duration = ms(5);

    fn validate(&self, _: &()) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &(), _: &World) {
        self.count += 1;
    }
}

#[test]
fn a_fast_clock_and_wrapping_numbers_add_no_lag_in_a_long_game() {
    let protocol = Protocol::builder("long").predicted::<Counter>().build().unwrap();
    let (mut net, clock, id) = (Harness::new(&protocol), OwnClock::new(200.0), ClientId::new(1));
    net.set_tick(ms(50));
    let counter = net.world().spawn_with(Counter::default(), Spawn::new().owner(id)).unwrap();
    let (mut client, _link) = clock.connect(&mut net, &protocol, id, lag().delay(ms(20)));
    let (mut steps, mut given) = (FixedStep::new(Counter::STEP), 0);
    while given < 140_000 {
        net.step();
        let now = clock.read(net.now());
        client.receive(now);
        while client.next_event().is_some() {}
        while client.world().contains(counter) && steps.tick(now) {
            client.input(counter, ()).unwrap();
            given += 1;
            assert_eq!(client.world()[counter].count, given);
        }
        client.send(now);
        assert!(given - net.world()[counter].count <= 11, "behind after {given} inputs");
    }
}
