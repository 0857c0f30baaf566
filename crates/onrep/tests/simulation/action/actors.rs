//! The actors, which check on the server what they can for themselves.

use std::time::Duration;

use onrep::prelude::*;
use onrep::{Driven, Placement, Spawner, Tracked};

pub const STEP: Duration = Duration::from_millis(20);

pub fn protocol() -> Protocol {
    let with_inputs = Protocol::builder("action").predicted::<Pawn>().driven::<Cart>();
    with_inputs.actor::<Prop>().actor::<Rocket>().actor::<Head>().build().unwrap()
}

/// A resource of the server: a prop that is hidden from every client for as long as it exists.
pub struct Secret(pub Ref<Prop>);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub run: i8,
    /// What to stand on.
    pub parent: Option<AnyRef>,
    pub rockets: u8,
    /// A check of the others, so that a difference that is applied to the wrong input shows.
    pub words: Vec<i64>,
    pub sum: i64,
}

impl Input {
    pub fn true_sum(&self) -> i64 {
        let parent = self.parent.map_or(0, |parent| parent.id() as i64 % 1000);
        self.words.iter().sum::<i64>()
            + i64::from(self.run) * 3
            + i64::from(self.rockets) * 7
            + parent
    }
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5, on_leave = keep)]
pub struct Pawn {
    #[rep(position, interpolate)]
    pub place: Placement,
    pub last_step: Duration,
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = STEP;

    fn validate(&self, input: &Input) -> Verdict {
        assert_eq!(input.sum, input.true_sum(), "guarantee 9: an input is not as it was given");
        Verdict::require(input.rockets < 3, "too many rockets")
    }

    fn step(&mut self, input: &Input, world: &World) {
        self.place.position[0] += f32::from(input.run) * 0.125;
        match input.parent {
            _ if input.parent == self.place.parent() => {}
            Some(parent) => _ = self.place.attach(parent, world),
            None => self.place.detach(world),
        }
    }

    fn predict_spawns(&self, input: &Input, spawner: &mut Spawner) {
        // The server leaves out the second, so that an input can be refused in part.
        let count = if spawner.is_server() { input.rockets.min(1) } else { input.rockets };
        for _ in 0..count {
            spawner.spawn(Rocket::default()).unwrap();
        }
    }

    fn after_step(&mut self, _: &Input, cx: &mut Context<Self>) {
        let time = cx.step_time();
        assert!(time >= self.last_step && time <= cx.time() + Duration::from_millis(500));
        self.last_step = time;
        look_around(cx);
    }
}

fn look_around(world: &World) {
    let Secret(secret) = world.resource().unwrap();
    for (prop, seen) in world.all_as_seen::<Prop>() {
        assert_ne!(prop, *secret, "guarantee 4: a hidden actor was seen");
        assert!(
            seen.place.parent().is_none() && seen.place.position.iter().all(|it| it.is_finite())
        );
        assert!(seen.version <= world[prop].version && seen.is_whole());
    }
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5, on_leave = release)]
pub struct Prop {
    #[rep(position, interpolate)]
    pub place: Placement,
    /// It goes up with each change to `log`, whose last element it is.
    #[rep(notify = on_version)]
    pub version: u32,
    #[rep]
    pub log: Tracked<Vec<u32>>,
    #[rep]
    pub friend: Ref<Prop>,
    /// On a client: the number of the last reliable call.
    pub rung: u32,
}

#[onrep::rpcs]
impl Prop {
    pub fn is_whole(&self) -> bool {
        self.log.last().copied().unwrap_or(0) == self.version
    }

    fn on_version(&mut self, _: &mut Context<Self>, old: &u32) {
        assert!(
            self.version > *old && self.is_whole(),
            "guarantee 2: half an update, or an old one"
        );
    }

    #[multicast(reliable)]
    fn ring(&mut self, _: &mut Context<Self>, number: u32, version: u32) {
        assert!(number > std::mem::replace(&mut self.rung, number), "guarantee 3: out of order");
        assert!(self.version >= version, "guarantee 3: a call came before the state of its tick");
    }

    #[multicast(unreliable)]
    fn wave_at(&mut self, cx: &mut Context<Self>, other: Ref<Prop>);
}

#[derive(Actor, Default)]
#[actor(with_motion, predicted_spawn)]
pub struct Rocket {
    #[rep(interpolate, quantise = 0.01)]
    pub x: f32,
}

#[derive(Actor, Default)]
#[actor(with_motion, on_leave = keep)]
pub struct Head {
    #[rep(position, interpolate, from_owner = is_near)]
    pub place: Placement,
    #[rep(from_owner = is_short)]
    pub words: Vec<u8>,
}

#[onrep::rpcs]
impl Head {
    fn is_near(&self, _: &Context<Self>, place: &Placement) -> Verdict {
        Verdict::require(place.position[0].abs() < 5.0, "too far")
    }

    #[expect(clippy::ptr_arg, reason = "a validator takes the type of its field")]
    fn is_short(&self, _: &Context<Self>, words: &Vec<u8>) -> Verdict {
        Verdict::require(words.len() < 4, "too long")
    }

    #[server(reliable, validate = may_look)]
    fn look(&mut self, cx: &mut Context<Self>) {
        look_around(cx);
    }

    fn may_look(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
#[actor(history = 0.5, on_leave = keep)]
pub struct Cart {
    #[rep(position, interpolate)]
    pub movement: Movement,
}

impl Driven for Cart {
    type Input = Input;
    const STEP: Duration = STEP;

    fn validate(&self, input: &Input) -> Verdict {
        assert_eq!(input.sum, input.true_sum(), "guarantee 9: an input is not as it was given");
        Verdict::Accept
    }

    fn on_input(&mut self, _: &Input, cx: &mut Context<Self>) {
        look_around(cx);
    }
}
