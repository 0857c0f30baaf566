//! A predicted actor takes the path that its step gives a plain struct, however it is quantised.

use std::collections::BTreeMap;
use std::time::Duration;

use onrep::feed::{FeedConfig, Replica};
use onrep::link::{Conditions, Side};
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Limits, Tracked};

use super::{lag, ms};

const FRAME: Duration = Duration::from_nanos(16_666_667);
const SECONDS: f32 = 1.0 / 60.0;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Limb {
    name: String,
    #[rep(angle = 8)]
    bend: f32,
    #[rep(rotation = 6)]
    twist: [f32; 4],
}

/// Each step changes each field by less than it can show.
#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Walker {
    #[rep(interpolate)]
    movement: Movement,
    #[rep(quantise = 0.01)]
    creep: f32,
    #[rep(owner_only, quantise = 0.5)]
    distance: f64,
    #[rep(interpolate, angle = 8)]
    heading: f32,
    #[rep(quantise = 0.1)]
    charge: Option<f32>,
    #[rep]
    limbs: Vec<Limb>,
    #[rep(quantise = 0.1)]
    heat: BTreeMap<u8, f32>,
    /// Steps only read these two.
    #[rep(quantise = 1.0)]
    gear: Tracked<(f32, Vec<f32>)>,
    #[rep(initial_only, quantise = 1.0)]
    strength: f32,
}

impl Walker {
    fn equipped() -> Self {
        let limb = |name: &str| Limb { name: name.into(), bend: 0.3, twist: [0.0, 0.6, 0.0, 0.8] };
        Self {
            limbs: vec![limb("left"), limb("right")],
            gear: (0.25, vec![0.125, 0.3]).into(),
            strength: 1.3,
            ..Self::default()
        }
    }

    fn walk(&mut self, push: [f32; 2]) {
        let power = self.strength + self.gear.0 + self.gear.1.iter().sum::<f32>();
        accelerate(&mut self.movement, push.map(|push| push * power));
        self.heading += 0.009;
        let (sine, cosine) = (self.heading / 2.0).sin_cos();
        self.movement.rotation = [0.0, sine, 0.0, cosine];
        self.creep += 0.004;
        self.distance += f64::from(push[0].abs()) / 100.0;
        self.charge = match self.charge {
            Some(charge) if charge > 1.0 => None,
            charge => Some(charge.unwrap_or(0.0) + 0.013),
        };
        for limb in &mut self.limbs {
            limb.bend -= 0.002;
            limb.twist[0] += 0.001;
        }
        *self.heat.entry((self.creep * 4.0) as u8).or_default() += 0.007;
    }
}

fn accelerate(movement: &mut Movement, push: [f32; 2]) {
    for (axis, push) in push.into_iter().enumerate() {
        movement.velocity[axis] = movement.velocity[axis] * 0.95 + push * 6.0 * SECONDS;
        movement.position[axis] += movement.velocity[axis] * SECONDS;
    }
}

impl Predict for Walker {
    type Input = [f32; 2];
    const STEP: Duration = FRAME;

    fn validate(&self, _: &[f32; 2]) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, push: &[f32; 2], _: &World) {
        self.walk(*push);
    }
}

#[derive(Actor, Default)]
struct Body {
    #[rep(interpolate)]
    movement: Movement,
}

impl Predict for Body {
    type Input = [f32; 2];
    const STEP: Duration = FRAME;

    fn validate(&self, _: &[f32; 2]) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, push: &[f32; 2], _: &World) {
        accelerate(&mut self.movement, *push);
    }
}

#[derive(Actor, Default)]
struct Spy {
    #[rep(when = is_revealed, quantise = 1.0)]
    withheld: (f32, Vec<f32>),
    #[rep(group = agency, quantise = 1.0)]
    classified: (f32, Vec<f32>),
    #[rep(skip_owner, quantise = 1.0)]
    suspicion: f32,
}

impl Spy {
    fn is_revealed(&self) -> bool {
        false
    }

    fn agency(&self) -> Group {
        Group::new(5)
    }
}

impl Predict for Spy {
    type Input = ();
    const STEP: Duration = FRAME;

    fn validate(&self, _: &()) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, _: &(), _: &World) {}
}

fn protocol(limits: Limits) -> Protocol {
    let types = Protocol::builder("exact").predicted::<Walker>().predicted::<Body>();
    types.predicted::<Spy>().limits(limits).build().unwrap()
}

fn harness(limits: Limits) -> Harness {
    let protocol = protocol(limits);
    let mut net = Harness::with_config(&protocol, ServerConfig::default().resume_grace(ms(9000)));
    net.set_tick(FRAME);
    net
}

/// A walker, and a plain copy that is given the same inputs.
struct Walk {
    net: Harness,
    owner: ClientId,
    walker: Ref<Walker>,
    offline: Walker,
    random: fastrand::Rng,
}

impl Walk {
    fn new(mut net: Harness, owner: ClientId) -> Self {
        let spawn = Spawn::new().owner(owner).on_leave(OnLeave::Keep);
        let walker = net.world().spawn_with(Walker::equipped(), spawn).unwrap();
        net.run_until_synced();
        let random = fastrand::Rng::with_seed(1);
        Self { net, owner, walker, offline: Walker::equipped(), random }
    }

    fn over(conditions: Conditions) -> Self {
        let mut net = harness(Limits::default());
        let owner = net.add_client(conditions);
        Self::new(net, owner)
    }

    /// Checks in each frame that the owner shows exactly what steps write.
    #[track_caller]
    fn run(&mut self, frames: usize) {
        for frame in 0..frames {
            let push = [self.random.f32(), self.random.f32() * 0.2];
            self.net.client(self.owner).input(self.walker, push).unwrap();
            self.offline.walk(push);
            self.net.step();
            let shown = self.net.world_of(self.owner)[self.walker].clone();
            let gear = self.offline.gear.clone();
            let strength = self.offline.strength;
            assert_eq!(Walker { gear, strength, ..shown }, self.offline, "frame {frame}");
        }
    }

    #[track_caller]
    fn assert_server_agrees(&mut self) {
        self.net.run_until_synced();
        assert_eq!(self.net.world()[self.walker], self.offline);
    }

    fn corrections(&mut self) -> u64 {
        self.net.client(self.owner).stats().corrections
    }
}

#[test]
fn every_kind_of_quantised_field_takes_the_offline_path_with_no_correction() {
    for seed in 0..4 {
        let loss = f64::from(seed) * 0.1;
        let mut walk =
            Walk::over(lag().loss(loss).jitter(ms(30)).reordering(0.1).seed(seed as u64));
        walk.run(250);
        walk.assert_server_agrees();
        assert!((walk.offline.creep - 1.0).abs() < 0.001);
        assert_eq!(walk.corrections(), 0);
    }
}

#[test]
fn the_host_takes_the_offline_path() {
    let mut net = harness(Limits::default());
    let host = net.add_host();
    let mut walk = Walk::new(net, host);
    walk.run(100);
    walk.assert_server_agrees();
    assert_eq!(walk.corrections(), 0);
}

#[test]
fn a_slow_walk_arrives_and_friction_stops_a_coast() {
    let mut net = harness(Limits::default());
    let owner = net.add_client(lag().loss(0.05));
    let body = net.world().spawn_with(Body::default(), Spawn::new().owner(owner)).unwrap();
    net.run_until_synced();
    let mut offline = Movement::default();
    for frame in 0..900 {
        // Sideways this is 4 mm a step.
        let push = if frame < 600 { [0.69, 0.12] } else { [0.0; 2] };
        net.client(owner).input(body, push).unwrap();
        accelerate(&mut offline, push);
        net.step();
    }
    net.run_until_synced();
    assert_eq!(offline.position.map(|metres| (metres * 10.0).round()), [138.0, 24.0, 0.0]);
    assert_eq!(net.world()[body].movement, offline);
    assert_eq!(net.world_of(owner)[body].movement, offline);
    assert_eq!(net.client(owner).received(body).unwrap().movement.velocity, [0.0; 3]);
    assert_eq!(net.client(owner).stats().corrections, 0);
}

#[test]
fn what_the_server_writes_between_steps_reaches_the_owner_exactly() {
    let mut walk = Walk::over(lag().loss(0.1));
    let changes: [fn(&mut Walker); 4] = [
        |walker| walker.movement.position[1] += 0.000_3,
        |walker| walker.gear.0 += 0.01,
        |walker| walker.gear.1.insert(0, 0.02),
        |walker| walker.limbs[1].bend += 0.000_1,
    ];
    for change in changes {
        walk.run(20);
        walk.assert_server_agrees();
        change(&mut walk.net.world()[walk.walker]);
        change(&mut walk.offline);
        walk.net.run_until_synced();
    }
    walk.run(20);
    walk.assert_server_agrees();
}

#[test]
fn a_new_owner_goes_on_from_the_exact_state() {
    let mut walk = Walk::over(lag().loss(0.1));
    let first = walk.owner;
    let second = walk.net.add_client(lag().loss(0.1).seed(1));
    for next in [second, first] {
        walk.run(40);
        walk.assert_server_agrees();
        walk.net.world().clear_owner(walk.walker).unwrap();
        walk.net.run_until_synced();
        walk.net.world().set_owner(walk.walker, next).unwrap();
        walk.net.run_until_synced();
        walk.owner = next;
    }
    walk.run(40);
    walk.assert_server_agrees();
    assert_eq!(walk.corrections(), 0);
}

#[test]
fn the_path_goes_on_across_a_resume_and_a_save() {
    let mut walk = Walk::over(lag());
    walk.run(30);
    walk.net.reconnect(walk.owner, lag());
    walk.net.run_until(|net| net.client(walk.owner).is_connected());
    walk.run(30);
    walk.assert_server_agrees();

    let save = walk.net.server().snapshot().to_json().unwrap();
    assert!(!save.contains("possession") && !save.contains("$input"));
    walk.net.server().load_json(&save, Load::default()).unwrap();
    walk.net.run_for(ms(500));
    walk.net.reconnect(walk.owner, lag());
    walk.net.run_until_synced();
    walk.run(30);
    walk.assert_server_agrees();
    assert_eq!(walk.corrections(), 0);
}

#[test]
fn a_level_actor_takes_the_offline_path() {
    let mut net = harness(Limits::default());
    let owner = net.add_client(lag());
    let place = |world: &mut World| {
        world.spawn_with(Walker::equipped(), Spawn::new().level_key("statue")).unwrap()
    };
    let walker = place(net.world());
    place(net.world_of(owner));
    net.run_until_synced();
    net.world().set_owner(walker, owner).unwrap();
    net.run_until_synced();
    let random = fastrand::Rng::with_seed(1);
    let mut walk = Walk { net, owner, walker, offline: Walker::equipped(), random };
    walk.run(40);
    walk.assert_server_agrees();
}

#[test]
fn other_clients_get_quantised_values() {
    let mut walk = Walk::over(lag());
    let onlooker = walk.net.add_client(lag());
    walk.run(51);
    walk.assert_server_agrees();
    assert!((walk.offline.creep - 0.204).abs() < 1e-6);
    assert_eq!(walk.net.world_of(onlooker)[walk.walker].creep, 0.2);
    assert_eq!(walk.net.client(walk.owner).received(walk.walker).unwrap().creep, 0.2);
}

#[test]
fn the_owners_feed_shows_each_quantised_state_as_it_arrives() {
    let mut walk = Walk::over(lag());
    walk.net.server().enable_feed(FeedConfig::default());
    let mut replica = Replica::new(&protocol(Limits::default()), ClientConfig::default());
    for _ in 0..3 {
        walk.run(20);
        walk.assert_server_agrees();
        let page = walk.net.server().feed_page(Some(walk.owner), replica.cursor(), 100).unwrap();
        replica.apply(&page, walk.net.now()).unwrap();
        while replica.next_event().is_some() {}
        let received = walk.net.client(walk.owner).received(walk.walker).unwrap();
        assert_eq!(replica.world()[walk.walker].movement.position, received.movement.position);
        assert_eq!(replica.world()[walk.walker].creep, received.creep);
    }
}

#[test]
fn the_owner_is_sent_nothing_of_a_field_that_it_may_not_see() {
    let bytes_while = |changing: bool| {
        let mut net = harness(Limits::default());
        let owner = net.add_client(Conditions::default());
        let secret = |tick: u8| (0.001 * f32::from(tick), vec![0.003 * f32::from(tick)]);
        let spy = |tick| Spy {
            withheld: secret(tick),
            classified: secret(tick),
            suspicion: secret(tick).0,
        };
        net.run_until_synced();
        let before = net.link(owner).bytes_sent(Side::First);
        let actor =
            net.world().spawn_with(spy(changing.into()), Spawn::new().owner(owner)).unwrap();
        for tick in 0..100 {
            net.world()[actor] = spy(if changing { tick } else { 0 });
            net.step();
        }
        net.link(owner).bytes_sent(Side::First) - before
    };
    assert_eq!(bytes_while(true), bytes_while(false));
}

#[test]
fn exact_values_never_put_an_actor_past_a_limit() {
    // The limbs hold ten floats, and no list of the game's is longer than five.
    let mut net = harness(Limits::default().collection_len(5));
    let owner = net.add_client(lag());
    let mut walk = Walk::new(net, owner);
    for _ in 0..30 {
        walk.net.client(owner).input(walk.walker, [1.0, 0.0]).unwrap();
        walk.offline.walk([1.0, 0.0]);
        walk.net.step();
    }
    walk.assert_server_agrees();
    assert_eq!(walk.net.world_of(owner)[walk.walker].creep, walk.offline.creep);
    let events = walk.net.take_server_events();
    assert!(!events.iter().any(|event| matches!(event, ServerEvent::Unsendable { .. })));
}

#[test]
fn the_profile_shows_what_exact_values_cost_and_only_the_owner_pays() {
    const FRAMES: u32 = 600;
    let mut net = harness(Limits::default());
    let owner = net.add_client(lag());
    let onlooker = net.add_client(lag());
    let body = net.world().spawn_with(Body::default(), Spawn::new().owner(owner)).unwrap();
    net.run_until_synced();
    net.server().start_profiling();
    let sent = |net: &Harness| [owner, onlooker].map(|it| net.link(it).bytes_sent(Side::First));
    let before = sent(&net);
    for frame in 0..FRAMES {
        let (sine, cosine) = (frame as f32 / 100.0).sin_cos();
        net.client(owner).input(body, [cosine * 2.5, sine * 2.5]).unwrap();
        net.step();
    }
    let [to_owner, to_onlooker] = [0, 1].map(|client| sent(&net)[client] - before[client]);
    let profile = net.server().profile().unwrap();
    let cost = profile.sent().iter().find(|cost| cost.name == "$input.exact").unwrap();
    let per_tick = |bytes: u64| bytes as f64 / f64::from(FRAMES);
    println!(
        "bytes a tick: {:.1} to the owner, of which {:.1} make it exact; {:.1} to an onlooker",
        per_tick(to_owner),
        per_tick(cost.bits / 8),
        per_tick(to_onlooker),
    );
    assert!(cost.count <= FRAMES.into(), "it went to one client");
    assert!(cost.bits / 8 <= to_owner - to_onlooker);
    assert!(per_tick(cost.bits / 8) < 4.0 * 3.0, "under three bytes for each float that changes");
}
