//! Inputs travel as differences, and the server still gets exactly what was given.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::time::Duration;

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

use crate::pause::{join, lag, ms, play_for, resumable, rough};
use crate::prediction::order::{self, Miner};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Action {
    #[default]
    Idle,
    Use(i16),
    Say {
        text: String,
        to: Option<u64>,
    },
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Aim {
    #[rep(angle = 12)]
    yaw: f32,
    #[rep(quantise = 0.01)]
    reach: [f32; 2],
    #[rep(rotation = 12)]
    hand: [f32; 4],
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Input {
    aim: Aim,
    action: Action,
    target: Option<i32>,
    path: Vec<(u8, i64)>,
    slots: BTreeMap<u8, String>,
    signed: (i8, i16, i32, i64),
    unsigned: (u8, u16, u32, u64),
    floats: (f32, f64),
    key: char,
    is_firing: bool,
}

impl Input {
    /// Changes one part by a little or a lot, or nothing.
    fn vary(&mut self, random: &mut Rng) {
        // Around the edges of what a short distance can say, and of each type.
        let jumps = [1, -1, 127, 128, -128, -129, 32_767, i64::MAX, random.i64(..)];
        let jump = jumps[random.usize(0..jumps.len())];
        let small = random.f32() * 2.0 - 1.0;
        let text = "ö".repeat(random.usize(0..20));
        match random.usize(0..18) {
            0 => self.aim.yaw = (self.aim.yaw + small * 0.2).rem_euclid(TAU),
            1 => self.aim.yaw = small * 0.01,
            2 => self.aim.reach[0] += small,
            3 => self.aim.reach[1] = small * 10_000.0,
            4 => self.aim.hand = [0.0, (small * 3.0).sin(), 0.0, (small * 3.0).cos()],
            5 => self.action = Action::Use(jump as i16),
            6 => self.action = Action::Say { text, to: (small > 0.0).then_some(jump as u64) },
            7 => (self.action, self.target) = (Action::Idle, (small > 0.0).then_some(jump as i32)),
            8 => self.path.push((jump as u8, jump)),
            9 => self.path.truncate(1),
            10 => _ = self.slots.insert(jump as u8 % 3, text),
            11 => {
                let (a, b, c, d) = &mut self.signed;
                *a = a.wrapping_add(jump as i8);
                *b = b.wrapping_add(jump as i16);
                *c = c.wrapping_add(jump as i32);
                *d = d.wrapping_add(jump);
            }
            12 => {
                let (a, b, c, d) = &mut self.unsigned;
                *a = a.wrapping_add(jump as u8);
                *b = b.wrapping_add(jump as u16);
                *c = c.wrapping_add(jump as u32);
                *d = d.wrapping_add(jump as u64);
            }
            13 => self.floats = (self.floats.0.next_down(), self.floats.1.next_up()),
            14 => self.floats = (small, jump as f64),
            15 => self.key = ['a', 'b', '\u{d7ff}', '\u{e000}', char::MAX][text.len() % 5],
            16 => self.is_firing = !self.is_firing,
            _ => *self = Self::default(),
        }
    }
}

#[derive(Actor, Default)]
struct Pawn {
    #[rep]
    steps: u32,
    /// What the last step was given, and so what its owner predicted with.
    #[rep(owner_only)]
    last: Input,
    ran: Vec<Input>,
    /// For each call, the steps that its client had predicted, and those that had run.
    calls: Vec<[u32; 2]>,
}

#[onrep::rpcs]
impl Pawn {
    #[server(reliable, validate = allow)]
    fn mark(&mut self, _: &mut Context<Self>, predicted: u32) {
        self.calls.push([predicted, self.steps]);
    }

    fn allow(&self, _: &Context<Self>, _: &u32) -> Verdict {
        Verdict::Accept
    }
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = Duration::from_nanos(16_666_667);

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require(input.key != '!', "no such key")
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.steps += 1;
        self.last = input.clone();
    }

    fn after_step(&mut self, input: &Input, _: &mut Context<Self>) {
        self.ran.push(input.clone());
    }
}

/// With it in the protocol, each input also says what its client had drawn.
#[derive(Actor, Default)]
#[actor(history = 0.5)]
struct Target {
    #[rep(interpolate)]
    x: f32,
}

fn protocol() -> Protocol {
    Protocol::builder("inputs").predicted::<Pawn>().build().unwrap()
}

fn protocol_with_history() -> Protocol {
    Protocol::builder("inputs").predicted::<Pawn>().actor::<Target>().build().unwrap()
}

fn harsh(seed: u64) -> Conditions {
    rough(seed).loss(0.2).reordering(0.2)
}

struct Player {
    pawn: Ref<Pawn>,
    input: Input,
    /// As its steps were given them, so quantised.
    predicted: Vec<Input>,
}

struct Scene {
    net: Harness,
    owner: ClientId,
    players: Vec<Player>,
    steps: FixedStep,
    random: Rng,
}

impl Scene {
    fn new(protocol: &Protocol, conditions: impl Into<Option<Conditions>>, pawns: usize) -> Self {
        let mut net = resumable(protocol);
        let owner = join(&mut net, conditions);
        net.set_frame(owner, Pawn::STEP);
        let options = Spawn::new().owner(owner).on_leave(OnLeave::Keep);
        let player = |_| {
            let pawn = net.world().spawn_with(Pawn::default(), options.clone()).unwrap();
            Player { pawn, input: Input::default(), predicted: Vec::new() }
        };
        let players = (0..pawns).map(player).collect();
        net.run_until_synced();
        let random = Rng::with_seed(1);
        Self { net, owner, players, steps: FixedStep::new(Pawn::STEP), random }
    }

    /// Gives each pawn its inputs. Each has these chances of a change, and of a call after it.
    fn play(&mut self, time: Duration, change: f64, call: f64) {
        let Self { net, owner, players, steps, random } = self;
        play_for(net, time, |net, turn| {
            while turn == Turn::Client(*owner) && steps.tick(net.world_of(*owner).time()) {
                let client = net.client(*owner);
                for Player { pawn, input, predicted } in &mut *players {
                    while random.f64() < change {
                        input.vary(random);
                    }
                    if client.input(*pawn, input.clone()).is_err() {
                        continue;
                    }
                    let state = client.predicted(*pawn).unwrap();
                    assert_eq!(state.last, Input { aim: state.last.aim.clone(), ..input.clone() });
                    predicted.push(state.last);
                    if random.f64() < call {
                        client.world_mut().call(*pawn).mark(state.steps).unwrap();
                    }
                }
            }
        });
    }

    #[track_caller]
    fn assert_exact(&mut self) {
        self.net.run_until_synced();
        for player in &self.players {
            let ran = &self.net.world()[player.pawn].ran;
            assert!(ran.len() > 20);
            assert_eq!(ran.len(), player.predicted.len());
            for (ran, predicted) in ran.iter().zip(&player.predicted) {
                assert_eq!(ran, predicted);
            }
        }
    }

    /// The bytes a second that the owner sends, while its inputs have this chance of a change.
    fn upstream(&mut self, change: f64) -> u64 {
        let before = self.net.client(self.owner).stats().bytes_sent;
        self.play(ms(4000), change, 0.0);
        (self.net.client(self.owner).stats().bytes_sent - before) / 4
    }
}

#[test]
fn the_server_gets_exactly_the_inputs_that_were_given() {
    for protocol in [protocol(), protocol_with_history()] {
        for (conditions, change) in [(None, 0.7), (Some(harsh(1)), 0.7), (Some(harsh(2)), 0.05)] {
            let mut scene = Scene::new(&protocol, conditions, 1);
            scene.play(ms(10_000), change, 0.0);
            scene.assert_exact();
            assert_eq!(scene.net.client(scene.owner).stats().corrections, 0);
        }
    }
}

#[test]
fn an_input_that_never_changes_costs_little() {
    for (name, protocol) in [("plain", protocol()), ("history", protocol_with_history())] {
        for (tick, frame) in [(30, 60), (60, 60), (60, 144), (30, 30)] {
            let mut scene = Scene::new(&protocol, rough(1), 1);
            scene.net.set_tick(ms(1000) / tick);
            scene.net.set_frame(scene.owner, ms(1000) / frame);
            scene.play(ms(3000), 0.5, 0.01);
            scene.play(ms(1000), 0.0, 0.0);
            let bytes = scene.upstream(0.0);
            println!("{name}, {tick} ticks and {frame} frames a second: {bytes} B/s");
            assert!(bytes < 600, "{bytes}");
            scene.assert_exact();
        }
    }
}

#[test]
fn a_refused_input_is_still_what_the_next_differs_from() {
    let mut scene = Scene::new(&protocol(), harsh(3), 1);
    scene.play(ms(500), 0.5, 0.0);
    scene.players[0].input = Input { key: '!', target: Some(7), ..Input::default() };
    scene.play(ms(300), 0.0, 0.0);
    scene.players[0].input.key = 'a';
    scene.play(ms(500), 0.0, 0.0);
    scene.players[0].predicted.retain(|input| input.key != '!');
    scene.assert_exact();
}

#[test]
fn each_of_a_clients_actors_gets_its_own_inputs() {
    // There are short names for 63.
    for (pawns, time) in [(3, 5000), (70, 700)] {
        let mut scene = Scene::new(&protocol(), rough(4).delay(ms(20)).reordering(0.2), pawns);
        scene.play(ms(100), 0.7, 0.0);
        scene.play(ms(time), 0.02, 0.0);
        scene.assert_exact();
    }
}

#[test]
fn inputs_never_cross_between_possessions() {
    let mut scene = Scene::new(&protocol(), harsh(5).delay(ms(30)), 2);
    let clients = [scene.owner, scene.net.add_client(harsh(6).delay(ms(30)))];
    let pawns = [0, 1].map(|position| scene.players[position].pawn);
    scene.net.run_until_synced();
    let mut accepted = 0;
    // Each client goes through more possessions than it has short names for.
    for round in 0..150 {
        for (position, pawn) in pawns.into_iter().enumerate() {
            scene.net.world().set_owner(pawn, clients[(round + position) % 2]).unwrap();
        }
        play_for(&mut scene.net, ms(330), |net, turn| {
            let Turn::Client(client) = turn else { return };
            for pawn in pawns {
                let unsigned = (0, 0, client.get() as u32, pawn.id());
                let input = Input { unsigned, ..Input::default() };
                accepted += usize::from(net.client(client).input(pawn, input).is_ok());
            }
        });
        for pawn in pawns {
            let owner = scene.net.world().owning_client(pawn).unwrap();
            for input in std::mem::take(&mut scene.net.world()[pawn].ran) {
                assert_eq!(input.unsigned, (0, 0, owner.get() as u32, pawn.id()));
            }
        }
    }
    scene.net.run_until_synced();
    let ran: u32 = pawns.iter().map(|pawn| scene.net.world()[*pawn].steps).sum();
    let events = clients.into_iter().flat_map(|client| scene.net.take_events(client));
    let lost = events.filter(|event| matches!(event, ClientEvent::Rejected(_))).count();
    assert!(ran > 1000);
    assert_eq!(ran as usize + lost, accepted);
}

#[test]
fn unchanging_inputs_keep_their_order_with_reliable_calls() {
    for (seed, call) in [(0, 0.02), (1, 0.05), (2, 0.3)] {
        let mut scene = Scene::new(&protocol(), rough(seed).reordering(0.1), 2);
        scene.play(ms(8000), 0.0, call);
        scene.assert_exact();
        for player in &scene.players {
            let calls = &scene.net.server_world()[player.pawn].calls;
            assert!(calls.len() > 3);
            assert!(calls.iter().all(|[predicted, ran]| predicted == ran), "{seed}: {calls:?}");
        }
    }
}

#[test]
fn differences_go_on_across_a_resume_and_start_afresh_in_a_new_session() {
    for change in [0.0, 0.5] {
        let mut scene = Scene::new(&protocol(), rough(7), 2);
        scene.play(ms(500), 0.5, 0.0);
        scene.play(ms(500), change, 0.0);
        scene.net.link(scene.owner).cut();
        scene.play(ms(300), change, 0.0);
        scene.net.reconnect(scene.owner, rough(8));
        scene.play(ms(1500), change, 0.0);
        scene.assert_exact();

        scene.net.client(scene.owner).disconnect("again");
        scene.net.run_for(ms(1000));
        scene.net.reconnect(scene.owner, rough(9));
        scene.play(ms(2000), change, 0.0);
        scene.assert_exact();
    }
}

#[test]
fn an_unchanging_input_runs_once_where_its_number_wraps() {
    let mut net = Harness::new(&order::protocol());
    let owner = net.add_client(Conditions::default());
    let miner = net.world().spawn_with(Miner::default(), Spawn::new().owner(owner)).unwrap();
    net.run_until_synced();
    // Long ticks bring the number near its end quickly.
    for (ticks, inputs, link) in [(3270, 20, Conditions::default()), (300, 1, rough(1))] {
        net.set_tick(Miner::STEP * inputs);
        net.link(owner).set(link);
        for _ in 0..ticks {
            for _ in 0..inputs {
                net.client(owner).input(miner, ()).unwrap();
            }
            net.step();
        }
        net.run_until_synced();
    }
    assert_eq!(net.world()[miner].steps, 65_700);
}

#[test]
fn the_profiler_counts_short_messages_as_inputs() {
    let mut scene = Scene::new(&protocol(), lag(), 1);
    scene.play(ms(1000), 0.0, 0.0);
    let received =
        |scene: &mut Scene| scene.net.server().stats(scene.owner).unwrap().bytes_received;
    let before = received(&mut scene);
    scene.net.server().start_profiling();
    scene.play(ms(1000), 0.0, 0.0);
    let profile = scene.net.server().stop_profiling().unwrap();
    let bits: u64 = profile.received().iter().map(|cost| cost.bits).sum();
    assert_eq!(bits / 8, received(&mut scene) - before);
    let inputs = profile.received().iter().find(|cost| cost.name == "inputs");
    assert!(inputs.is_some_and(|cost| cost.count >= 55), "{:?}", profile.received());
}
