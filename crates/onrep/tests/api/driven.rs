//! Inputs that the game takes and replays itself.

use std::time::Duration;

use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::{Harness, Turn};
use onrep::{Driven, Error, RigidBody};

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A quarter of a second of steps.
const MOST_WAITING: usize = 12;

#[derive(Replicate, Clone, Copy, Debug, Default)]
struct Input {
    serial: u32,
    #[rep(quantise = 0.01)]
    push: f32,
    /// Where the player saw the target.
    aim: Option<f32>,
}

#[derive(Actor, Default)]
struct Cart {
    #[rep(interpolate, quantise = 0.01)]
    x: f32,
    /// Depends on every step before.
    #[rep(quantise = 0.01)]
    speed: f32,
    #[rep]
    body: RigidBody,
    /// The serials that `on_input` has had.
    heard: Vec<u32>,
    /// For each aim: how far it was from the target as seen, and as it is.
    misses: Vec<(f32, f32)>,
}

impl Cart {
    /// The whole of this game's physics.
    fn step(&mut self, push: f32) {
        self.speed = self.speed * 0.9 + push.sin();
        self.x += self.speed * 0.1;
    }
}

impl Driven for Cart {
    type Input = Input;
    const STEP: Duration = ms(20);

    fn validate(&self, input: &Input) -> Verdict {
        match input.push.abs() {
            ..=1.0 => Verdict::Accept,
            ..=10.0 => Verdict::drop("too hard"),
            _ => Verdict::kick("far too hard"),
        }
    }

    fn on_input(&mut self, input: &Input, cx: &mut Context<Self>) {
        self.heard.push(input.serial);
        if let Some(aim) = input.aim {
            let (target, seen) = cx.all_as_seen::<Target>().next().unwrap();
            self.misses.push(((seen.x - aim).abs(), (cx[target].x - aim).abs()));
        }
    }
}

#[derive(Actor, Default)]
#[actor(history = 1.0)]
struct Target {
    #[rep(interpolate)]
    x: f32,
}

fn protocol() -> Protocol {
    Protocol::builder("driven").driven::<Cart>().actor::<Target>().build().unwrap()
}

fn lag() -> Conditions {
    Conditions::default().delay(ms(50))
}

fn rough(seed: u64) -> Conditions {
    lag().loss(0.1).jitter(ms(seed % 3 * 15)).duplication(0.1).seed(seed)
}

/// A server that takes one input in each tick, and an owner that rewinds and replays.
struct Scene {
    net: Harness,
    owner: ClientId,
    cart: Ref<Cart>,
    /// How many inputs the server's game takes in each tick.
    takes: usize,
    /// How many `drive` has accepted.
    given: u32,
    /// The serials that `take_input` gave.
    taken: Vec<u32>,
    /// How often it gave none.
    dry: usize,
    predicted: Cart,
    /// How many replays have changed the prediction.
    corrections: usize,
    refused_by_server: Vec<RejectReason>,
    lost_by_owner: Vec<RejectReason>,
    starts: Vec<Start>,
}

impl Scene {
    /// With no conditions, the owner is the host.
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let config = ServerConfig::default().resume_grace(ms(10_000));
        let mut net = Harness::with_config(&protocol(), config);
        net.set_tick(Cart::STEP);
        let owner = match conditions.into() {
            Some(conditions) => net.add_client(conditions),
            None => net.add_host(),
        };
        let spawn = Spawn::new().owner(owner).on_leave(OnLeave::Keep);
        let cart = net.world().spawn_with(Cart::default(), spawn).unwrap();
        net.run_until_synced();
        net.take_events(owner);
        Self {
            net,
            owner,
            cart,
            takes: 1,
            given: 0,
            taken: Vec::new(),
            dry: 0,
            predicted: Cart::default(),
            corrections: 0,
            refused_by_server: Vec::new(),
            lost_by_owner: Vec::new(),
            starts: Vec::new(),
        }
    }

    fn client(&mut self) -> &mut Client {
        self.net.client(self.owner)
    }

    fn give_aimed(&mut self, push: f32, aim: Option<f32>) -> Result<(), Error> {
        let (cart, input) = (self.cart, Input { serial: self.given, push, aim });
        self.client().drive(cart, input)?;
        self.given += 1;
        let as_sent = self.client().confirmed(cart).unwrap().inputs.pop().unwrap();
        self.predicted.step(as_sent.push);
        Ok(())
    }

    fn give(&mut self, push: f32) -> Result<(), Error> {
        self.give_aimed(push, None)
    }

    /// The cart steps only with an input, so that a late one disturbs nothing.
    fn tick(&mut self) {
        self.net.step_with(|net, turn| {
            if turn != Turn::Server {
                return;
            }
            for _ in 0..self.takes {
                match net.server().take_input(self.cart) {
                    Some(input) => {
                        self.taken.push(input.serial);
                        net.world()[self.cart].step(input.push);
                    }
                    None => self.dry += 1,
                }
            }
            net.world().each::<Target>(|_, target| target.x += 0.2);
        });
        for event in self.net.take_server_events() {
            if let ServerEvent::Rejected(rejection) = event {
                self.refused_by_server.push(rejection.reason);
            }
        }
        for event in self.net.take_events(self.owner) {
            match event {
                ClientEvent::Reconcile(_) => self.reconcile(),
                ClientEvent::Rejected(rejection) => self.lost_by_owner.push(rejection.reason),
                ClientEvent::Connected { start, .. } => self.starts.push(start),
                _ => {}
            }
        }
    }

    fn reconcile(&mut self) {
        let confirmed = self.net.client(self.owner).confirmed(self.cart).unwrap();
        let mut replayed = confirmed.state;
        for input in confirmed.inputs {
            replayed.step(input.push);
        }
        if (replayed.x, replayed.speed) != (self.predicted.x, self.predicted.speed) {
            self.corrections += 1;
        }
        self.predicted = replayed;
    }

    /// Offers an input in each tick.
    fn drive(&mut self, ticks: usize) {
        for _ in 0..ticks {
            _ = self.give((self.given as f32 * 0.37).sin());
            self.tick();
        }
    }

    fn wait(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.tick();
        }
    }

    /// Gives inputs that then wait on the server, whose game takes none meanwhile.
    fn fill_buffer(&mut self, pushes: &[f32]) {
        self.takes = 0;
        for push in pushes {
            self.give(*push).unwrap();
        }
        self.wait(10);
        self.takes = 1;
    }

    /// How many inputs the newest one taken is behind the newest given.
    fn lag_in_steps(&self) -> u32 {
        self.given - 1 - self.taken.last().unwrap()
    }

    fn late(&self) -> usize {
        self.refused_by_server.iter().filter(|reason| **reason == RejectReason::Late).count()
    }

    #[track_caller]
    fn assert_converges(&mut self) {
        self.wait(50);
        let truth = &self.net.server_world()[self.cart];
        assert_eq!((self.predicted.x, self.predicted.speed), (truth.x, truth.speed));
        assert!(self.net.client(self.owner).confirmed(self.cart).unwrap().inputs.is_empty());
    }

    #[track_caller]
    fn assert_each_input_is_taken_or_reported(&self) {
        assert!(self.taken.is_sorted_by(|a, b| a < b), "{:?}", self.taken);
        let reported = self.refused_by_server.len() + self.lost_by_owner.len();
        assert_eq!(self.taken.len() + reported, self.given as usize);
    }
}

#[test]
fn each_input_is_taken_once_and_in_order_on_a_rough_link() {
    for seed in 0..6 {
        println!("seed {seed}");
        let mut scene = Scene::new(rough(seed));
        scene.drive(500);
        scene.assert_converges();
        scene.assert_each_input_is_taken_or_reported();
        assert_eq!(scene.given, 500);
        assert!(scene.taken.len() >= 490, "{} were shed", scene.late());
        assert_eq!(scene.net.server_world()[scene.cart].heard, scene.taken);
    }
}

#[test]
fn a_game_that_replays_is_never_corrected_while_no_input_is_dropped() {
    for seed in 0..6 {
        let mut scene = Scene::new(rough(seed));
        // With a take to spare, no input waits for long enough to be shed.
        scene.takes = 2;
        scene.drive(400);
        scene.assert_converges();
        assert!(scene.taken.iter().copied().eq(0..400), "seed {seed}");
        assert_eq!(scene.corrections, 0, "seed {seed}");
    }
}

#[test]
fn a_change_by_the_server_corrects_the_prediction_once() {
    let mut scene = Scene::new(lag());
    scene.drive(30);
    scene.net.world()[scene.cart].speed += 3.0;
    scene.drive(30);
    scene.assert_converges();
    assert_eq!(scene.corrections, 1);
}

#[test]
fn inputs_that_repeat_are_each_taken() {
    for seed in 0..6 {
        let mut scene = Scene::new(rough(seed));
        let cart = scene.cart;
        for tick in 0..300 {
            scene.client().drive(cart, Input { serial: tick / 60, ..Input::default() }).unwrap();
            scene.tick();
        }
        scene.wait(50);
        assert_eq!(scene.taken.len() + scene.late(), 300, "seed {seed}");
        assert!(scene.taken.is_sorted() && scene.late() < 10, "seed {seed}");
    }
}

#[test]
fn the_buffer_deepens_until_jitter_seldom_leaves_it_dry() {
    for seed in 0..6 {
        let mut scene = Scene::new(lag().jitter(ms(40)).seed(seed));
        scene.drive(100);
        scene.dry = 0;
        scene.drive(1000);
        assert!(scene.dry <= 5, "seed {seed}: dry {} times", scene.dry);
        assert!(scene.lag_in_steps() <= 6, "seed {seed}");
    }
}

#[test]
fn the_lag_that_a_gap_left_is_shed_and_reported_as_late() {
    let mut scene = Scene::new(lag());
    scene.drive(50);
    let usual = scene.lag_in_steps();
    scene.net.link(scene.owner).drop_next_datagrams(Side::Second, 8);
    scene.drive(30);
    let deepened = scene.lag_in_steps();
    assert!(deepened >= usual + 4, "{usual} became {deepened}");
    assert_eq!(scene.late(), 0);

    scene.dry = 0;
    scene.drive(200);
    assert_eq!(scene.lag_in_steps(), usual + 1, "one is kept to spare");
    assert_eq!(scene.late() as u32, deepened - usual - 1);
    assert_eq!(scene.dry, 0);
    scene.assert_converges();
    scene.assert_each_input_is_taken_or_reported();
}

#[test]
fn a_client_that_gives_too_many_inputs_gains_no_steps() {
    let mut scene = Scene::new(lag());
    for _ in 0..200 {
        scene.give(1.0).unwrap();
        scene.drive(1);
    }
    assert!(scene.taken.len() <= 200);
    scene.assert_converges();
    scene.assert_each_input_is_taken_or_reported();
}

#[test]
fn a_game_that_never_takes_inputs_keeps_only_the_newest() {
    let mut scene = Scene::new(lag());
    scene.takes = 0;
    scene.drive(300);
    scene.wait(20);
    assert_eq!(scene.given, 300, "those that are dropped are confirmed, so the client carries on");
    assert_eq!(scene.late(), 300 - MOST_WAITING);
    assert!(scene.net.server_world()[scene.cart].heard.is_empty());

    scene.takes = 1;
    scene.assert_converges();
    assert!(scene.taken.iter().copied().eq(300 - MOST_WAITING as u32..300));
}

#[test]
fn fast_motion_drops_no_input() {
    let mut scene = Scene::new(lag());
    scene.net.world().set_time_scale(20.0).unwrap();
    scene.wait(20);
    scene.takes = 20;
    for _ in 0..30 {
        for _ in 0..20 {
            scene.give(0.5).unwrap();
        }
        scene.tick();
    }
    scene.assert_converges();
    assert_eq!((scene.taken.len(), scene.late()), (600, 0));
}

#[test]
fn inputs_from_before_a_slowing_are_all_taken() {
    let mut scene = Scene::new(lag());
    scene.net.world().set_time_scale(0.25).unwrap();
    scene.fill_buffer(&[0.5; 6]);
    scene.assert_converges();
    assert_eq!(scene.taken, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn slow_motion_keeps_few_inputs_waiting() {
    let mut scene = Scene::new(lag());
    scene.net.world().set_time_scale(0.1).unwrap();
    scene.wait(40);
    // Each of these is a fifth of a second of real lag.
    scene.fill_buffer(&[0.5; MOST_WAITING]);
    scene.assert_converges();
    assert_eq!(scene.taken, [8, 9, 10, 11]);
}

#[test]
fn an_input_that_the_validator_drops_is_reported_and_confirmed() {
    let mut scene = Scene::new(lag());
    scene.fill_buffer(&[0.5, 5.0, 0.5]);
    scene.assert_converges();
    assert_eq!(scene.taken, [0, 2]);
    assert_eq!(scene.net.server_world()[scene.cart].heard, [0, 2]);
    assert_eq!(scene.refused_by_server, [RejectReason::Dropped("too hard".into())]);
}

#[test]
fn no_input_is_taken_after_one_that_kicks() {
    let mut scene = Scene::new(lag());
    scene.fill_buffer(&[0.5, 50.0, 0.5]);
    let cart = scene.cart;
    let taken = [(); 3].map(|()| scene.net.server().take_input(cart).map(|input| input.serial));
    assert_eq!(taken, [Some(0), None, None]);
    scene.net.step();
    let events = scene.net.take_server_events();
    let [ServerEvent::Rejected(rejection), ServerEvent::Left { .. }] = &events[..] else {
        panic!("{events:?}");
    };
    assert_eq!(rejection.reason, RejectReason::Kicked("far too hard".into()));
}

#[test]
fn a_non_finite_input_never_reaches_the_game() {
    let mut scene = Scene::new(lag());
    assert!(scene.give_aimed(0.0, Some(f32::NAN)).is_err());
    scene.wait(20);
    assert!(scene.taken.is_empty());
}

#[test]
fn on_input_sees_what_the_player_drew_however_long_the_input_waited() {
    for gap in [0, 8] {
        let mut scene = Scene::new(lag());
        let target = scene.net.world().spawn(Target::default()).unwrap();
        scene.drive(100);
        scene.net.link(scene.owner).drop_next_datagrams(Side::Second, gap);
        scene.drive(20);
        for _ in 0..20 {
            let drawn = scene.client().world()[target].x;
            scene.give_aimed(0.0, Some(drawn)).unwrap();
            scene.tick();
        }
        scene.wait(30);
        let misses = &scene.net.server_world()[scene.cart].misses;
        assert_eq!(misses.len(), 20);
        assert!(misses.iter().all(|(seen, now)| *seen < 0.02 && *now > 1.0), "{gap}: {misses:?}");
    }
}

#[test]
fn inputs_that_wait_when_the_owner_changes_are_reported_to_their_client() {
    for seed in 0..4 {
        println!("seed {seed}");
        let mut scene = Scene::new(rough(seed));
        let (cart, next) = (scene.cart, scene.net.add_client(lag()));
        scene.fill_buffer(&[0.5; 6]);
        scene.drive(30);
        let taken = scene.taken.len();
        scene.net.world().set_owner(cart, next).unwrap();
        scene.drive(50);
        assert_eq!(scene.taken.len(), taken);
        assert!(scene.lost_by_owner.len() >= 6);
        assert!(scene.lost_by_owner.iter().all(|reason| *reason == RejectReason::NotOwner));
        scene.assert_each_input_is_taken_or_reported();
        assert!(scene.client().confirmed(cart).is_none());
        assert!(matches!(scene.give(0.0), Err(Error::NotOwner)));

        scene.net.client(next).drive(cart, Input { serial: 999, ..Input::default() }).unwrap();
        scene.wait(10);
        assert_eq!(scene.taken[taken..], [999]);
    }
}

#[test]
fn inputs_that_wait_are_not_taken_once_their_client_has_the_actor_back() {
    let mut scene = Scene::new(lag());
    scene.fill_buffer(&[0.5; 6]);
    scene.net.world().clear_owner(scene.cart).unwrap();
    scene.tick();
    scene.net.world().set_owner(scene.cart, scene.owner).unwrap();
    scene.wait(20);
    scene.drive(5);
    scene.assert_converges();
    assert!(scene.taken.iter().copied().eq(6..11));
    assert_eq!(scene.lost_by_owner, vec![RejectReason::NotOwner; 6]);
}

#[test]
fn the_end_of_another_clients_session_leaves_the_inputs_that_wait() {
    let mut scene = Scene::new(lag());
    let other = scene.net.add_client(lag());
    scene.drive(10);
    scene.fill_buffer(&[0.5, 0.5, -0.5]);
    // Within one tick, so the first owner never loses the actor.
    scene.net.world().set_owner(scene.cart, other).unwrap();
    scene.net.server().kick(other, "enough").unwrap();
    scene.net.world().set_owner(scene.cart, scene.owner).unwrap();
    scene.assert_converges();
    assert!(scene.taken.iter().copied().eq(0..13), "{:?}", scene.taken);
    assert_eq!(scene.corrections, 0);
}

#[test]
fn inputs_that_wait_at_a_despawn_are_reported_to_their_client() {
    for seed in 0..4 {
        println!("seed {seed}");
        let mut scene = Scene::new(rough(seed));
        scene.fill_buffer(&[0.5; 6]);
        scene.drive(30);
        scene.net.world().despawn(scene.cart).unwrap();
        scene.drive(50);
        assert!(scene.lost_by_owner.len() >= 6);
        assert!(scene.lost_by_owner.iter().all(|reason| *reason == RejectReason::Gone));
        scene.assert_each_input_is_taken_or_reported();
    }
}

#[test]
fn the_hosts_input_is_taken_in_the_next_tick() {
    let mut scene = Scene::new(None);
    scene.drive(300);
    assert!(scene.lag_in_steps() <= 1);
    scene.assert_converges();
    assert!(scene.taken.iter().copied().eq(0..300));
    assert_eq!(scene.corrections, 0);
}

#[test]
fn a_resume_takes_no_input_twice_and_loses_none_unreported() {
    for seed in 0..4 {
        println!("seed {seed}");
        let mut scene = Scene::new(rough(seed));
        scene.fill_buffer(&[0.5; 6]);
        scene.drive(30);
        scene.net.link(scene.owner).cut();
        scene.drive(3 + seed as usize * 25);
        scene.net.reconnect(scene.owner, rough(seed + 100));
        scene.drive(100);
        scene.assert_converges();
        assert_eq!(scene.starts, [Start::Resumed]);
        assert!(scene.lost_by_owner.is_empty());
        scene.assert_each_input_is_taken_or_reported();
        assert_eq!(scene.taken.last(), Some(&(scene.given - 1)));
    }
}

#[test]
fn a_new_session_takes_none_of_the_last_ones_inputs() {
    let mut scene = Scene::new(lag());
    scene.drive(20);
    scene.wait(20);
    scene.fill_buffer(&[0.5; 6]);
    scene.net.server().kick(scene.owner, "enough").unwrap();
    scene.wait(20);
    scene.net.reconnect(scene.owner, lag());
    scene.wait(20);
    scene.drive(20);
    scene.assert_converges();
    assert_eq!(scene.starts, [Start::Fresh]);
    assert!(scene.taken.iter().copied().eq((0..20).chain(26..46)), "{:?}", scene.taken);
    assert_eq!(scene.lost_by_owner, vec![RejectReason::Unconfirmed; 6]);
}

#[test]
fn a_load_drops_the_inputs_that_wait_and_the_owner_goes_on_from_the_save() {
    let mut scene = Scene::new(lag());
    scene.drive(20);
    scene.assert_converges();
    let (save, saved_x) = (scene.net.server().snapshot().to_json().unwrap(), scene.predicted.x);
    scene.drive(20);
    scene.wait(20);
    scene.fill_buffer(&[0.5; 6]);

    scene.net.server().load_json(save, Load::new()).unwrap();
    scene.wait(20);
    scene.net.reconnect(scene.owner, lag());
    scene.wait(20);
    assert_eq!(scene.starts, [Start::NewWorld]);
    assert_eq!(scene.predicted.x, saved_x);
    scene.drive(20);
    scene.assert_converges();
    assert!(scene.taken.iter().copied().eq((0..40).chain(46..66)), "{:?}", scene.taken);
    scene.assert_each_input_is_taken_or_reported();
}

#[test]
fn a_pause_holds_the_inputs_that_wait_and_those_on_their_way() {
    let mut scene = Scene::new(lag());
    scene.fill_buffer(&[0.5; 3]);
    scene.drive(20);
    let taken = scene.taken.len();
    scene.net.world().set_time_scale(0.0).unwrap();
    scene.drive(300);
    assert_eq!(scene.taken.len(), taken);
    assert!(matches!(scene.give(0.0), Err(Error::Paused)));

    scene.net.world().set_time_scale(1.0).unwrap();
    scene.drive(20);
    scene.assert_converges();
    assert!(scene.taken.iter().copied().eq(0..scene.given), "{:?}", scene.taken);
    assert_eq!(scene.corrections, 0);
}

#[test]
fn reconcile_comes_once_in_a_frame_and_after_all_its_states() {
    let mut scene = Scene::new(lag());
    let (owner, cart) = (scene.owner, scene.cart);
    let onlooker = scene.net.add_client(lag());
    let target = scene.net.world().spawn(Target::default()).unwrap();
    scene.net.run_until_synced();
    scene.net.take_events(owner);
    scene.net.set_frame(owner, Cart::STEP * 5);

    let mut frames = 0;
    for _ in 0..50 {
        scene.net.step_with(|net, turn| {
            if turn == Turn::Server {
                net.world()[cart].x += 1.0;
                net.world()[target].x += 1.0;
            } else if turn == Turn::Client(owner) {
                frames += 1;
                let events = net.take_events(owner);
                let first = events.iter().position(|it| matches!(it, ClientEvent::Reconcile(_)));
                assert_eq!(first, Some(events.len() - 1), "{events:?}");
                let client = net.client(owner);
                let confirmed = client.confirmed(cart).unwrap();
                assert_eq!(Some(confirmed.tick), client.received_tick(target));
                assert_eq!(confirmed.state.x, client.received(target).unwrap().x);
            }
        });
    }
    assert_eq!(frames, 10);
    let events = scene.net.take_events(onlooker);
    assert!(!events.iter().any(|event| matches!(event, ClientEvent::Reconcile(_))));
    assert!(scene.net.client(onlooker).confirmed(cart).is_none());
}

#[test]
fn the_confirmed_state_has_quantised_floats_exactly() {
    let mut scene = Scene::new(rough(1));
    let (cart, mut random) = (scene.cart, fastrand::Rng::with_seed(1));
    for _ in 0..30 {
        let mut float = || random.f32() * 20.0 - 10.0;
        let rotation = [float(), float(), float(), float()];
        let length = rotation.iter().map(|part| part * part).sum::<f32>().sqrt();
        let body = RigidBody {
            position: [float(), float(), float()],
            rotation: rotation.map(|part| part / length),
            velocity: [float(), float(), float()],
            spin: [float(), float(), float()],
            sleeping: false,
        };
        scene.net.world()[cart].body = body;
        scene.net.run_until_synced();
        assert_eq!(scene.client().confirmed(cart).unwrap().state.body, body);
        assert_ne!(scene.client().received(cart).unwrap().body, body);
    }
}

#[test]
fn the_owner_replays_its_inputs_as_the_server_gets_them() {
    let mut scene = Scene::new(lag());
    let cart = scene.cart;
    scene.fill_buffer(&[0.123_456]);
    let replayed = scene.client().confirmed(cart).unwrap().inputs[0].push;
    assert!((replayed - 0.12).abs() < 1e-6);
    assert_eq!(scene.net.server().take_input(cart).unwrap().push, replayed);
}

#[test]
fn an_onlooker_draws_the_steps_evenly_whether_or_not_they_had_inputs() {
    let mut scene = Scene::new(lag());
    let (cart, onlooker) = (scene.cart, scene.net.add_client(lag()));
    let mut drawn = Vec::new();
    for tick in 0..400 {
        if tick == 100 {
            scene.net.link(scene.owner).drop_next_datagrams(Side::Second, 8);
        }
        // It coasts, as a body does.
        scene.net.world()[cart].x += 1.0;
        scene.give(0.0).unwrap();
        scene.tick();
        if tick >= 50 {
            drawn.push(scene.net.client_world(onlooker)[cart].x);
        }
    }
    assert!(scene.late() > 0);
    let moves: Vec<_> = drawn.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(moves.iter().all(|moved| (0.9..1.1).contains(moved)), "{moves:?}");
}

/// Which kind it is depends on how it is registered.
#[derive(Actor, Default)]
struct Either {
    #[rep]
    x: i32,
}

impl Driven for Either {
    type Input = i32;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &i32) -> Verdict {
        Verdict::Accept
    }
}

impl Predict for Either {
    type Input = i32;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &i32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, input: &i32, _: &World) {
        self.x += input;
    }
}

fn own_either(protocol: onrep::ProtocolBuilder) -> (Harness, ClientId, Ref<Either>) {
    let mut net = Harness::new(&protocol.build().unwrap());
    let owner = net.add_client(lag());
    let actor = net.world().spawn_with(Either::default(), Spawn::new().owner(owner)).unwrap();
    net.run_until_synced();
    (net, owner, actor)
}

#[test]
fn driving_a_predicted_type_says_how_to_register_it() {
    let (mut net, owner, actor) = own_either(Protocol::builder("either").predicted::<Either>());
    let error = net.client(owner).drive(actor, 1).unwrap_err().to_string();
    assert!(error.contains("`Either` is not driven; register it with `.driven::<Either>()`"));
    assert!(net.client(owner).confirmed(actor).is_none());
    assert!(net.server().take_input(actor).is_none());
}

#[test]
fn predicting_a_driven_type_says_how_to_register_it() {
    let (mut net, owner, actor) = own_either(Protocol::builder("either").driven::<Either>());
    let error = net.client(owner).input(actor, 1).unwrap_err().to_string();
    assert!(error.contains("`Either` is not predicted; register it with `.predicted::<Either>()`"));
}
