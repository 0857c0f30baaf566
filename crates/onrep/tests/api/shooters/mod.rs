//! One timeline, and what rests on it: lag compensation, effects in step, and attachment.

mod attachment;
mod changes;
mod claims;
mod effects;
mod hits;
mod riding;
mod timeline;

use std::time::Duration;

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

const STEP: Duration = Duration::from_nanos(1_000_000_000 / 60);
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 144);
const TICK: f32 = 1.0 / 30.0;
const SPEED: f32 = 6.0;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A round trip of 100 ms, with nothing lost or out of order.
fn steady() -> Conditions {
    Conditions::default().delay(ms(50))
}

fn rough(seed: u64) -> Conditions {
    steady().jitter(ms(10)).loss(0.02).seed(seed)
}

fn harness(protocol: onrep::ProtocolBuilder) -> Harness {
    let config = ServerConfig::default().resume_grace(Duration::from_secs(30));
    Harness::with_config(&protocol.build().unwrap(), config)
}

/// Adds a client that draws at 144 Hz.
fn join(net: &mut Harness, link: Conditions) -> ClientId {
    let client = net.add_client(link);
    net.set_frame(client, FRAME);
    client
}

fn play(net: &mut Harness, time: Duration, mut game: impl FnMut(&mut Harness, Turn)) {
    let end = net.now() + time;
    while net.now() < end {
        net.step_with(&mut game);
    }
}

/// Runs one way for 0.4 s, and then the other.
fn strafe(time: Duration) -> f32 {
    if time.as_millis() % 800 < 400 { 1.0 } else { -1.0 }
}

fn distance(one: [f32; 3], other: [f32; 3]) -> f32 {
    one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f32>().sqrt()
}

/// What a player says that it drew, and what the server then saw.
#[derive(Default)]
struct Seen(Vec<(f32, Option<f32>)>);

#[derive(Replicate, Clone, Copy, Default)]
struct Input {
    run: f32,
    shot: Option<(Ref<Soldier>, f32)>,
}

#[derive(Actor, Default)]
#[actor(history = 1.0)]
struct Soldier {
    #[rep(position, interpolate, quantise = 0.01)]
    at: [f32; 2],
    #[rep]
    health: u8,
    #[rep(owner_only)]
    ammo: u8,
}

impl Predict for Soldier {
    type Input = Input;
    const STEP: Duration = STEP;

    fn validate(&self, _: &Input) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.at[0] += input.run * SPEED * STEP.as_secs_f32();
    }

    fn after_step(&mut self, input: &Input, cx: &mut Context<Self>) {
        if let Some((target, drawn)) = input.shot {
            self.shoot(cx, target, drawn);
        }
    }
}

#[onrep::rpcs]
impl Soldier {
    #[server(reliable, validate = anything)]
    fn shoot(&mut self, cx: &mut Context<Self>, target: Ref<Soldier>, drawn: f32) {
        let seen = cx.as_seen(target).map(|it| it.at[0]);
        let by_ray = cx.all_as_seen::<Soldier>().find(|(it, _)| *it == target);
        assert_eq!(by_ray.map(|(_, it)| it.at[0]), seen);
        cx.resource_mut::<Seen>().unwrap().0.push((drawn, seen));
    }

    #[server(unreliable, validate = is_on_target)]
    fn point(&mut self, cx: &mut Context<Self>, target: Ref<Soldier>, drawn: f32);

    fn anything(&self, _: &Context<Self>, _: &Ref<Soldier>, _: &f32) -> Verdict {
        Verdict::Accept
    }

    fn is_on_target(&self, cx: &Context<Self>, target: &Ref<Soldier>, drawn: &f32) -> Verdict {
        Verdict::require(
            cx.as_seen(*target).is_none_or(|it| (it.at[0] - drawn).abs() < 0.5),
            "wide",
        )
    }
}

/// A server with soldiers, and one that this client owns.
fn range_with(join: impl FnOnce(&mut Harness) -> ClientId) -> (Harness, ClientId, Ref<Soldier>) {
    let mut net = harness(Protocol::builder("range").predicted::<Soldier>());
    net.world().insert_resource(Seen::default());
    let client = join(&mut net);
    let soldier = net.world().spawn_with(Soldier::default(), Spawn::new().owner(client)).unwrap();
    (net, client, soldier)
}

/// How far each shot since the last call was from what its player drew. Infinite if it saw nothing.
fn take_misses(net: &mut Harness) -> Vec<f32> {
    let Seen(shots) = net.world().insert_resource(Seen::default()).unwrap();
    shots
        .into_iter()
        .map(|(drawn, seen)| seen.map_or(f32::INFINITY, |it| (it - drawn).abs()))
        .collect()
}
