//! The inputs of an older client, predicted or driven.

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};
use onrep::{Driven, Spawner};

use crate::scene::*;

const STEP: Duration = ms(20);

#[derive(Replicate, Clone, Default)]
pub struct OldInput {
    pub serial: u8,
    #[rep(quantise = 0.01)]
    pub push: f32,
    pub taunts: Vec<u8>,
    pub wave: bool,
}

#[derive(Replicate, Clone)]
pub struct NewInput {
    pace: f32,
    taunts: Vec<u16>,
    #[rep(quantise = 0.01, alias = "push")]
    thrust: f32,
    serial: u32,
}

impl Default for NewInput {
    fn default() -> Self {
        Self { pace: 1.0, taunts: Vec::new(), thrust: 0.0, serial: 0 }
    }
}

#[derive(Actor, Default)]
#[actor(name = "Runner")]
pub struct Old {
    #[rep(interpolate, quantise = 0.1)]
    x: f32,
    #[rep(quantise = 0.1)]
    speed: f32,
    #[rep]
    steps: u8,
}

#[derive(Actor, Default)]
#[actor(name = "Runner")]
pub struct New {
    #[rep]
    steps: u32,
    #[rep(quantise = 0.5)]
    stamina: f32,
    #[rep(quantise = 0.1)]
    speed: f32,
    #[rep(interpolate, quantise = 0.1)]
    x: f32,
    /// A rule that the older build lacks.
    wind: f32,
    serials: Vec<u32>,
}

#[derive(Actor, Default)]
#[actor(predicted_spawn)]
struct Flare;

impl Predict for Old {
    type Input = OldInput;
    const STEP: Duration = STEP;

    fn validate(&self, _: &OldInput) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, input: &OldInput, _: &World) {
        self.speed = self.speed * 0.9 + input.push;
        self.x += self.speed * 0.37;
        self.steps = self.steps.saturating_add(1);
    }

    fn predict_spawns(&self, input: &OldInput, spawner: &mut Spawner) {
        if input.taunts == [9] {
            _ = spawner.spawn(Flare);
        }
    }
}

impl Predict for New {
    type Input = NewInput;
    const STEP: Duration = STEP;

    fn validate(&self, input: &NewInput) -> Verdict {
        Verdict::require(input.pace == 1.0 && input.thrust.abs() <= 1.0, "too fast")
    }

    fn step(&mut self, input: &NewInput, _: &World) {
        self.speed = self.speed * 0.9 + input.thrust * input.pace;
        self.x += self.speed * 0.37 + self.wind;
        self.stamina -= 0.3;
        self.steps += 1;
        self.serials.push(input.serial);
    }

    fn predict_spawns(&self, input: &NewInput, spawner: &mut Spawner) {
        if input.taunts == [9] {
            _ = spawner.spawn(Flare);
        }
    }
}

impl Driven for Old {
    type Input = OldInput;
    const STEP: Duration = STEP;

    fn validate(&self, _: &OldInput) -> Verdict {
        Verdict::Accept
    }
}

impl Driven for New {
    type Input = NewInput;
    const STEP: Duration = STEP;

    fn validate(&self, input: &NewInput) -> Verdict {
        Predict::validate(self, input)
    }
}

fn predicted() -> Releases {
    Releases::new(game().predicted::<Old>(), game().predicted::<New>())
}

fn start(releases: &Releases, link: Conditions) -> (Harness, ClientId, Ref<New>, Ref<Old>) {
    let (mut net, client) = releases.start(link);
    net.set_tick(STEP);
    let runner = spawn_for(&mut net, client, New::default());
    let replica = on_client(&net, client, runner.any());
    (net, client, runner, replica)
}

pub fn input(serial: u8) -> OldInput {
    let push = (f32::from(serial) / 9.0).sin();
    OldInput { serial, push, taunts: vec![serial / 10; usize::from(serial % 3)], wave: true }
}

fn run(
    net: &mut Harness,
    client: ClientId,
    replica: Ref<Old>,
    inputs: impl Iterator<Item = OldInput>,
) {
    for input in inputs {
        net.client(client).input(replica, input).unwrap();
        net.step();
    }
    net.run_until_synced();
}

#[test]
fn inputs_run_once_with_defaults_and_an_unchanged_step_is_never_corrected() {
    // The newer build's inputs also count spawns, since it has a type with `predicted_spawn`.
    let with_flares = game().predicted::<New>().actor::<Flare>();
    for releases in [predicted(), Releases::new(game().predicted::<Old>(), with_flares)] {
        let (mut net, client, runner, replica) = start(&releases, rough(3));
        run(&mut net, client, replica, (0..200).map(input));
        assert_eq!(net.world()[runner].serials, Vec::from_iter(0..200));
        assert_eq!(net.client(client).stats().corrections, 0);
        assert_eq!(net.client(client).predicted(replica).unwrap().x, net.world()[runner].x);
    }
}

#[test]
fn an_input_that_does_not_change_is_repeated() {
    let (mut net, client, runner, replica) = start(&predicted(), rough(4));
    run(&mut net, client, replica, (0..100).map(|step| input(step / 40 + 1)));
    assert_eq!(net.world()[runner].serials, [&[1; 40][..], &[2; 40], &[3; 20]].concat());
    assert_eq!(net.client(client).stats().corrections, 0);
}

#[test]
fn a_client_with_older_rules_is_corrected() {
    let (mut net, client, runner, replica) = start(&predicted(), steady());
    net.world()[runner].wind = 0.5;
    run(&mut net, client, replica, (0..50).map(input));
    assert!(net.client(client).stats().corrections > 0);
    assert_eq!(net.client(client).predicted(replica).unwrap().x, net.world()[runner].x);
}

#[test]
fn the_validator_sees_the_converted_input() {
    let (mut net, client, runner, replica) = start(&predicted(), steady());
    let inputs = [input(1), OldInput { push: 2.0, ..input(2) }, input(3)];
    run(&mut net, client, replica, inputs.into_iter());
    assert_eq!(net.world()[runner].serials, [1, 3]);
    assert_eq!(rejections(&mut net)[0].reason, RejectReason::Dropped("too fast".into()));
}

#[test]
fn a_predicted_spawn_is_replaced_by_the_server_s() {
    let releases = Releases::new(
        game().predicted::<Old>().actor::<Flare>(),
        game().predicted::<New>().actor::<Flare>(),
    );
    let (mut net, client, _, replica) = start(&releases, rough(5));
    run(&mut net, client, replica, (85..105).map(input));
    let events = net.take_events(client);
    let replaced = events.iter().filter(|it| matches!(it, ClientEvent::Replaced { .. }));
    assert_eq!((replaced.count(), net.world_of(client).iter::<Flare>().count()), (3, 3));
}

#[test]
fn an_actor_passes_between_an_older_and_a_current_owner() {
    let (mut net, old, runner, replica) = start(&predicted(), steady());
    let current = net.add_client(steady());
    run(&mut net, old, replica, (0..2).map(input));
    net.world().set_owner(runner, current).unwrap();
    net.run_until_synced();
    net.client(current).input(runner, NewInput { serial: 1000, ..NewInput::default() }).unwrap();
    net.run_until_synced();
    net.world().set_owner(runner, old).unwrap();
    net.run_until_synced();
    run(&mut net, old, replica, (2..4).map(input));
    assert_eq!(net.world()[runner].serials, [0, 1, 1000, 2, 3]);
}

#[test]
fn inputs_go_on_after_a_resume() {
    let (mut net, client, runner, replica) = start(&predicted(), steady());
    run(&mut net, client, replica, (0..5).map(input));
    net.link(client).cut();
    net.run_for(ms(15_000));
    net.reconnect(client, steady());
    net.run_until_synced();
    run(&mut net, client, replica, (5..10).map(input));
    assert_eq!(net.world()[runner].serials, Vec::from_iter(0..10));
}

#[test]
fn a_type_that_has_gained_inputs_still_reaches_its_older_owner() {
    let releases = Releases::new(game().actor::<Old>(), game().predicted::<New>());
    let (mut net, client, runner, _) = start(&releases, rough(6));
    for _ in 0..30 {
        net.world()[runner].x += 0.51;
        net.step();
    }
    assert!((synced::<Old>(&mut net, client, runner.any()).x - 15.3).abs() < 0.01);
}

#[test]
fn the_game_takes_driven_inputs_in_its_own_type() {
    let releases = Releases::new(game().driven::<Old>(), game().driven::<New>());
    let (mut net, client, runner, replica) = start(&releases, steady());
    let (mut to_give, mut taken) = ((0..60).map(input), Vec::new());
    for _ in 0..100 {
        net.step_with(|net, turn| {
            if turn != Turn::Server {
                if let Some(input) = to_give.next() {
                    net.client(client).drive(replica, input).unwrap();
                }
            } else if let Some(input) = net.server().take_input(runner) {
                net.world()[runner].x += input.thrust * 0.37;
                taken.push((input.serial, input.pace));
            }
        });
    }
    assert_eq!(taken, Vec::from_iter((0..60).map(|serial| (serial, 1.0))));
    let confirmed = net.client(client).confirmed(replica).unwrap();
    assert_eq!((confirmed.state.x, confirmed.inputs.len()), (net.world()[runner].x, 0));
}
