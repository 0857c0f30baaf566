//! An input has one game time, which is the same wherever and whenever it runs.

use std::sync::Mutex;
use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};
use onrep::{Error, Spawner};

use crate::pause::{join, lag, links, ms, play_for, resumable};

/// The serial of an input that the server has made up.
const STAND_IN: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Run {
    serial: u32,
    step_time: Duration,
    time: Duration,
}

/// A resource: each run of `step` or `predict_spawns` on one side.
#[derive(Default)]
struct Log(Mutex<Vec<Run>>);

fn run(serial: u32, world: &World) -> Run {
    Run { serial, step_time: world.step_time(), time: world.time() }
}

fn log(serial: u32, world: &World) {
    world.resource::<Log>().unwrap().0.lock().unwrap().push(run(serial, world));
}

#[derive(Actor, Default)]
struct Surfer {
    /// It depends on the time of every step.
    #[rep(interpolate)]
    x: f64,
    /// The server stands in once its owner has been silent this long.
    patience: Option<Duration>,
    after_steps: Vec<Run>,
}

impl Predict for Surfer {
    type Input = u32;
    /// No whole number of milliseconds.
    const STEP: Duration = Duration::from_nanos(16_666_667);

    fn validate(&self, _: &u32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, serial: &u32, world: &World) {
        self.x += (world.step_time().as_secs_f64() * 5.0).sin();
        log(*serial, world);
    }

    fn predict_spawns(&self, serial: &u32, spawner: &mut Spawner<'_>) {
        log(*serial, spawner);
    }

    fn after_step(&mut self, serial: &u32, cx: &mut Context<Self>) {
        self.after_steps.push(run(*serial, cx));
    }

    fn missing_input(&self, silent_for: Duration) -> Option<u32> {
        (silent_for > self.patience?).then_some(STAND_IN)
    }
}

struct Scene {
    net: Harness,
    owner: ClientId,
    surfer: Ref<Surfer>,
    steps: FixedStep,
    given: u32,
}

impl Scene {
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let mut net = resumable(&Protocol::builder("surf").predicted::<Surfer>().build().unwrap());
        let owner = join(&mut net, conditions);
        net.set_frame(owner, ms(7));
        net.world().insert_resource(Log::default());
        net.world_of(owner).insert_resource(Log::default());
        let surfer = net.world().spawn_with(Surfer::default(), Spawn::new().owner(owner)).unwrap();
        net.run_for(ms(5000));
        Self { net, owner, surfer, steps: FixedStep::new(Surfer::STEP), given: 0 }
    }

    fn play(&mut self, time: Duration) {
        let Self { net, owner, surfer, steps, given } = self;
        play_for(net, time, |net, turn| {
            while turn == Turn::Client(*owner) && steps.tick(net.world_of(*owner).time()) {
                *given += u32::from(net.client(*owner).input(*surfer, *given).is_ok());
            }
        });
    }

    fn idle(&mut self, time: Duration) {
        self.net.run_for(time);
        self.steps = FixedStep::new(Surfer::STEP);
    }

    fn scale(&mut self, scale: f32) {
        self.net.world().set_time_scale(scale).unwrap();
    }

    fn ran(&self) -> &[Run] {
        &self.net.server_world()[self.surfer].after_steps
    }

    fn gaps(&self) -> Vec<Duration> {
        self.ran().windows(2).map(|pair| pair[1].step_time - pair[0].step_time).collect()
    }

    /// Checks that each input from this serial on had one time in all of its runs.
    #[track_caller]
    fn assert_agreed_from(&mut self, first: u32) {
        self.net.run_until_synced();
        assert!(self.ran().iter().map(|run| run.serial).eq(0..self.given));
        assert!(self.ran().is_sorted_by_key(|run| run.step_time));
        for world in [self.net.server_world(), self.net.client_world(self.owner)] {
            let runs = world.resource::<Log>().unwrap().0.lock().unwrap();
            for run in runs.iter().filter(|run| run.serial >= first) {
                assert_eq!(run.step_time, self.ran()[run.serial as usize].step_time, "{run:?}");
            }
        }
    }

    #[track_caller]
    fn assert_agreed(&mut self) {
        self.assert_agreed_from(0);
        assert_eq!(self.net.client(self.owner).stats().corrections, 0);
    }
}

#[test]
fn each_input_has_one_time_and_it_is_a_step_after_the_last() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        scene.play(ms(4000));
        scene.assert_agreed();
        assert!(scene.gaps().iter().all(|gap| *gap == Surfer::STEP));
        assert!(scene.ran().iter().all(|run| run.time.abs_diff(run.step_time) < ms(250)));
    }
}

#[test]
fn slow_frames_leave_no_gaps() {
    for frame in [50, 100, 200] {
        let mut scene = Scene::new(lag());
        scene.net.set_frame(scene.owner, ms(frame));
        scene.play(ms(4000));
        scene.assert_agreed();
        let gaps = scene.gaps();
        assert!(gaps[20..].iter().all(|gap| *gap == Surfer::STEP), "{frame}: {gaps:?}");
    }
}

#[test]
fn after_a_gap_an_input_has_the_game_time_again() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        for gap in [200, 1000, 10_000] {
            scene.play(ms(500));
            scene.idle(ms(gap));
            let (serial, time) = (scene.given, scene.net.world().time());
            scene.play(ms(500));
            assert!(scene.ran()[serial as usize].step_time.abs_diff(time) < ms(30));
        }
        scene.assert_agreed();
    }
}

#[test]
fn outside_an_input_it_is_the_game_time() {
    let mut scene = Scene::new(lag());
    scene.play(ms(500));
    for world in [scene.net.server_world(), scene.net.client_world(scene.owner)] {
        assert_eq!(world.step_time(), world.time());
    }
}

#[test]
fn steps_stay_one_step_apart_through_slow_motion_and_a_pause() {
    for conditions in [None, Some(lag().jitter(ms(10)))] {
        let mut scene = Scene::new(conditions);
        for scale in [1.0, 0.1, 0.0, 1.0, 0.0, 0.5] {
            scene.scale(scale);
            scene.play(ms(1500));
        }
        scene.assert_agreed();
        assert!(scene.gaps().iter().all(|gap| *gap == Surfer::STEP), "{:?}", scene.gaps());
    }
}

#[test]
fn the_sides_agree_in_fast_motion_and_once_it_has_ended() {
    let mut scene = Scene::new(lag());
    scene.scale(10.0);
    scene.play(ms(500));
    scene.scale(1.0);
    scene.play(ms(1200));
    // The client ran on at ten times the speed until it heard, and the server bounds those times.
    let first = scene.given;
    scene.play(ms(1000));
    scene.assert_agreed_from(first);
}

#[test]
fn the_sides_agree_while_a_client_makes_up_for_a_pause_that_it_missed() {
    let mut scene = Scene::new(lag());
    scene.play(ms(500));
    scene.net.link(scene.owner).set(lag().loss(1.0));
    scene.scale(0.0);
    scene.idle(ms(4000));
    scene.net.link(scene.owner).set(lag());
    scene.scale(1.0);
    scene.idle(ms(2000));
    let before = scene.given;
    scene.play(ms(1000));
    assert!(scene.given >= before + 25, "the player was frozen");
    scene.assert_agreed();
}

#[test]
fn inputs_keep_their_times_across_a_resume() {
    let mut scene = Scene::new(lag());
    scene.play(ms(500));
    scene.net.link(scene.owner).cut();
    scene.play(ms(1000));
    scene.net.reconnect(scene.owner, lag());
    scene.play(ms(1500));
    scene.assert_agreed();
}

#[test]
fn a_client_that_gives_inputs_too_fast_cannot_run_ahead() {
    let mut scene = Scene::new(lag());
    let (owner, surfer) = (scene.owner, scene.surfer);
    for _ in 0..90 {
        loop {
            match scene.net.client(owner).input(surfer, scene.given) {
                Ok(()) => scene.given += 1,
                Err(error) => break assert_eq!(error, Error::QueueFull),
            }
        }
        scene.net.step();
    }
    scene.assert_agreed();
    assert!(scene.ran().iter().all(|run| run.step_time <= run.time + ms(500)));
}

#[test]
fn a_client_whose_clock_leaps_cannot_claim_a_far_time() {
    let mut scene = Scene::new(lag());
    scene.play(ms(500));
    let (owner, surfer, now) = (scene.owner, scene.surfer, scene.net.now());
    let client = scene.net.client(owner);
    for second in 1..=5 {
        client.receive(now + ms(900) * second);
    }
    assert!(client.world().time() > ms(9000));
    client.input(surfer, scene.given).unwrap();
    scene.net.run_for(ms(6000));
    assert_eq!(scene.ran().last().unwrap().serial, scene.given);
    assert!(scene.ran().iter().all(|run| run.step_time <= run.time + ms(500)));
}

#[test]
fn an_input_that_was_held_back_cannot_claim_an_old_time() {
    let mut scene = Scene::new(lag());
    scene.net.link(scene.owner).set(lag().loss(1.0));
    scene.play(ms(8000));
    scene.net.link(scene.owner).set(lag());
    scene.play(ms(2000));
    let oldest = Surfer::MAX_CATCH_UP + ms(2000);
    assert!(scene.ran().iter().all(|run| run.step_time + oldest >= run.time));
    assert!(scene.ran().is_sorted_by_key(|run| run.step_time));
}

#[test]
fn a_stand_in_takes_the_time_of_the_input_that_is_missing() {
    let mut scene = Scene::new(lag());
    scene.play(ms(500));
    scene.net.world()[scene.surfer].patience = Some(ms(200));
    scene.idle(ms(1000));
    assert_eq!(scene.ran().last().unwrap().serial, STAND_IN);
    assert!(scene.gaps().iter().all(|gap| *gap == Surfer::STEP));

    scene.play(ms(1000));
    assert!(scene.ran().is_sorted_by_key(|run| run.step_time));
    let corrections = scene.net.client(scene.owner).stats().corrections;
    scene.play(ms(1000));
    assert_eq!(scene.net.client(scene.owner).stats().corrections, corrections);
}

#[test]
fn a_stand_in_after_a_long_rest_is_near_the_game_time() {
    let mut scene = Scene::new(lag());
    scene.net.world()[scene.surfer].patience = Some(ms(200));
    scene.idle(ms(1000));
    assert!(scene.ran().len() > 50);
    assert!(scene.gaps().iter().all(|gap| *gap == Surfer::STEP), "{:?}", scene.gaps());
    for run in scene.ran() {
        assert!(run.time.abs_diff(run.step_time) < ms(300), "{run:?}");
    }
}

#[test]
fn a_change_of_owner_never_sets_the_time_back() {
    let mut scene = Scene::new(lag());
    let host = scene.net.add_host();
    scene.net.world_of(host).insert_resource(Log::default());
    for serial in 0..30 {
        scene.net.client(scene.owner).input(scene.surfer, serial).unwrap();
    }
    scene.net.run_for(ms(120));
    scene.net.world().set_owner(scene.surfer, host).unwrap();
    scene.net.step();
    scene.owner = host;
    scene.play(ms(1000));
    assert!(scene.ran().len() > 80);
    assert!(scene.ran().is_sorted_by_key(|run| run.step_time));
}
