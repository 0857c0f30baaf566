//! A game that uses every kind of type, condition and call, and plays the same way for a seed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::io::{Read, Write};
use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Level, Limits, ProtocolBuilder, Serde, StreamReader, Tracked};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Slot {
    item: u32,
    tags: Vec<String>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Idle,
    Go(i32, Vec<u16>),
    Repeat(u8, Box<Order>),
}

type Foreign = (String, f32, Option<BTreeMap<u8, i64>>);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Values {
    numbers: (u8, i16, u32, i64, u128, usize, f32, f64, bool, char),
    wait: Duration,
    text: String,
    maybe: Option<Slot>,
    order: Order,
    short: [i8; 3],
    long: [u16; 20],
    grid: Vec<[Option<bool>; 9]>,
    units: Vec<()>,
    slots: Vec<Slot>,
    queue: VecDeque<Order>,
    by_name: HashMap<String, Slot>,
    by_id: BTreeMap<i32, Vec<u8>>,
    sets: (HashSet<u64>, BTreeSet<(u8, char)>),
    foreign: Serde<Vec<Foreign>>,
    tracked: Tracked<Vec<u32>>,
}

#[derive(Replicate, Clone, Debug, Default)]
pub struct Hinge {
    #[rep]
    rust: u8,
}

#[onrep::rpcs(component)]
impl Hinge {
    #[server(reliable, validate = may_oil)]
    fn oil(&mut self, _: &mut Context, drops: u8) -> u8 {
        self.rust = self.rust.wrapping_sub(drops);
        self.rust
    }

    fn may_oil(&self, _: &Context, drops: &u8) -> Verdict {
        Verdict::require(*drops < 200, "too much")
    }

    #[multicast(unreliable)]
    fn creak(&mut self, cx: &mut Context);
}

#[derive(Actor, Clone, Debug, Default)]
pub struct Crate {
    #[rep(notify = on_values)]
    pub values: Values,
    #[rep(edits = on_slots)]
    slots: Vec<Slot>,
    #[rep(edits = on_counts)]
    counts: BTreeMap<u8, String>,
    #[rep(notify = on_friends)]
    friends: Vec<Ref<Crate>>,
    #[rep(owner_only)]
    secret: String,
    #[rep(initial_only)]
    born: u32,
    #[rep(when = is_open)]
    contents: Vec<u8>,
    #[rep(group = team)]
    plan: u16,
    #[rep]
    hinge: Hinge,
}

#[onrep::rpcs]
impl Crate {
    fn on_values(&mut self, _: &mut Context<Self>, _old: &Values) {}
    fn on_friends(&mut self, _: &mut Context<Self>, _old: &Vec<Ref<Crate>>) {}
    fn on_slots(&mut self, _: &mut Context<Self>, _: &[Edit<usize, Slot>]) {}
    fn on_counts(&mut self, _: &mut Context<Self>, _: &[Edit<u8, String>]) {}

    fn is_open(&self) -> bool {
        self.plan % 3 != 1
    }

    fn team(&self) -> Group {
        Group::new(u64::from(self.plan % 2))
    }

    #[server(reliable, validate = may_store)]
    fn store(&mut self, _cx: &mut Context<Self>, values: Values, friend: Ref<Crate>) {
        (self.values, self.friends) = (values, vec![friend]);
    }

    fn may_store(&self, _: &Context<Self>, values: &Values, _: &Ref<Crate>) -> Verdict {
        match values.numbers.0 {
            255 => Verdict::kick("cheat"),
            first => Verdict::require(first != 254, "too late"),
        }
    }

    #[server(unreliable, non_finite, validate = may_aim)]
    fn aim(&mut self, cx: &mut Context<Self>, at: [f32; 2], slot: Slot);

    fn may_aim(&self, _: &Context<Self>, _: &[f32; 2], _: &Slot) -> Verdict {
        Verdict::Accept
    }

    #[client(reliable)]
    fn tell(&mut self, cx: &mut Context<Self>, values: Values);

    #[server(reliable, validate = may_point)]
    fn look(&mut self, cx: &mut Context<Self>, door: Ref<Door>) -> Result<Option<Slot>, String> {
        cx.get(door).map(|door| door.lock.clone()).map_err(|error| error.to_string())
    }

    #[server(reliable, validate = may_point)]
    fn knock(&mut self, cx: &mut Context<Self>, door: Ref<Door>) -> Ref<Door>;

    fn may_point(&self, _: &Context<Self>, _: &Ref<Door>) -> Verdict {
        Verdict::Accept
    }

    #[client(reliable)]
    fn recite(&mut self, _: &mut Context<Self>) -> (Order, f32, char) {
        (self.values.order.clone(), self.values.numbers.6, self.values.numbers.9)
    }

    #[multicast(unreliable)]
    fn flash(&mut self, cx: &mut Context<Self>, order: Order, at: AnyRef);
}

#[derive(Actor, Clone, Debug, Default)]
pub struct Walker {
    #[rep(interpolate, position, quantise = 0.01)]
    at: [f32; 3],
    #[rep(interpolate, angle = 10)]
    yaw: f32,
    #[rep(interpolate, rotation = 9)]
    facing: [f32; 4],
    #[rep(interpolate)]
    movement: Movement,
    #[rep]
    trail: Vec<u8>,
    #[rep(quantise = 0.5)]
    wake: Vec<f32>,
}

impl Predict for Walker {
    type Input = (f32, Option<u8>);
    const STEP: Duration = TICK;

    fn validate(&self, input: &Self::Input) -> Verdict {
        Verdict::require(input.0.abs() <= 1.0, "too fast")
    }

    fn step(&mut self, input: &Self::Input, _: &World) {
        self.at[0] += input.0;
        self.trail.extend(input.1);
        self.wake.insert(0, self.at[0]);
        self.wake.truncate(3);
    }
}

#[derive(Actor, Clone, Debug, Default)]
pub struct Door {
    #[rep(notify = on_lock)]
    lock: Option<Slot>,
    #[rep(interpolate)]
    swing: f64,
    #[rep]
    hinge: Hinge,
}

impl Door {
    fn on_lock(&mut self, _: &mut Context<Self>, _old: &Option<Slot>) {}
}

pub const TICK: Duration = Duration::from_millis(33);

/// The limits are low, so that mutations reach them and each run is quick.
pub fn types() -> ProtocolBuilder {
    let limits = Limits::default().actor_bytes(64 << 10).call_bytes(16 << 10).depth(12).streams(4);
    let types = Protocol::builder("zoo").actor::<Crate>().actor::<Door>().predicted::<Walker>();
    types.limits(limits)
}

pub fn protocol() -> Protocol {
    types().build().unwrap()
}

/// Fails for a door that the server has removed.
pub fn place(world: &mut World, door: &str) {
    _ = world.spawn_with(Door::default(), Spawn::new().level_key(door));
}

/// The levels that come and go.
pub const LEVELS: [Level; 2] = [Level::new("cellar"), Level::new("attic")];
const HATCHES: [&str; 2] = ["hatch", "trap"];

/// Places a named level's doors, but for those that are there or that the server has removed.
pub fn place_level(world: &mut World, level: Level) {
    for key in HATCHES {
        _ = world.spawn_with(Door::default(), Spawn::new().level_key(key).in_level(level));
    }
    world.load_level(level);
}

/// The server's first named level, which has a destroyed actor and one with no key.
pub fn set_up(world: &mut World) {
    let [level, _] = LEVELS;
    place_level(world, level);
    world.despawn(level.actor::<Door>(HATCHES[1])).unwrap();
    world.spawn_with(Crate::default(), Spawn::new().in_level(level)).unwrap();
}

fn change_levels(world: &mut World, rng: &mut Rng) {
    let level = LEVELS[rng.usize(..LEVELS.len())];
    let key = HATCHES[rng.usize(..HATCHES.len())];
    match rng.u8(..12) {
        0 | 1 => world.unload_level(level),
        2..5 => place_level(world, level),
        5 => world.hold_back_level(level),
        6 => _ = world.spawn_with(Crate::default(), Spawn::new().in_level(level)),
        7 => _ = world.despawn(level.actor::<Door>(key)),
        8..10 => {
            let again = Spawn::new().level_key(key).in_level(level).respawn();
            _ = world.spawn_with(Door::default(), again);
        }
        _ => {}
    }
}

/// Answers a call that has no body, if it is a knock.
pub fn answer(call: onrep::Call) {
    if let Ok((_, CrateCall::Knock { responder, door })) = call.take::<Crate>() {
        responder.send(door);
    }
}

fn slot(rng: &mut Rng) -> Slot {
    Slot { item: rng.u32(..9), tags: (0..rng.u8(..3)).map(|_| rng.char(..).to_string()).collect() }
}

fn order(rng: &mut Rng) -> Order {
    match rng.u8(..3) {
        0 => Order::Idle,
        1 => Order::Go(rng.i32(-9..9), vec![7; rng.usize(..9)]),
        _ => Order::Repeat(rng.u8(..), Box::new(order(rng))),
    }
}

fn change(all: &mut Values, rng: &mut Rng) {
    match rng.u8(..22) {
        0 => (all.numbers.4, all.numbers.9) = (rng.u128(..), rng.char(..)),
        1 => all.numbers.3 = all.numbers.3.wrapping_add(rng.i64(-40..40)),
        2 => all.numbers.6 = rng.f32(),
        3 => all.wait = Duration::from_nanos(rng.u64(..)),
        4 => all.text.extend([rng.char(..); 8]),
        5 => all.maybe = rng.bool().then(|| slot(rng)),
        6 => all.order = order(rng),
        7 => all.short[rng.usize(..3)] = rng.i8(..),
        8 => all.long[rng.usize(..20)] = rng.u16(..),
        9 => all.slots.extend((0..4).map(|_| slot(rng))),
        10 => all.slots.iter_mut().take(1).for_each(|slot| slot.tags.push("more".into())),
        11 => _ = all.slots.pop(),
        12 => all.grid.push([Some(rng.bool()); 9]),
        13 => all.units.push(()),
        14 => all.queue.extend((0..3).map(|_| order(rng))),
        15 => all.queue.iter_mut().take(1).for_each(|first| *first = order(rng)),
        16 => _ = all.by_name.insert(rng.u8(..4).to_string(), slot(rng)),
        17 => _ = all.by_name.remove(&rng.u8(..4).to_string()),
        18 => all.by_id.entry(rng.i32(-2..2)).or_default().extend([rng.u8(..); 9]),
        19 => _ = (all.sets.0.insert(rng.u64(..)), all.sets.1.insert((rng.u8(..), rng.char(..)))),
        20 => all.foreign.push(("x".into(), rng.f32(), Some([(1, -1)].into()))),
        _ => all.tracked.push(rng.u32(..)),
    }
}

fn values(rng: &mut Rng) -> Values {
    let mut values = Values::default();
    (0..12).for_each(|_| change(&mut values, rng));
    values
}

pub fn pick<T: Actor>(world: &World, rng: &mut Rng) -> Option<Ref<T>> {
    rng.choice(world.iter::<T>().map(|(actor, _)| actor).collect::<Vec<_>>())
}

pub fn join(world: &mut World, client: ClientId, rng: &mut Rng) {
    let own = Crate { values: values(rng), secret: "key".into(), born: 7, ..Crate::default() };
    world.spawn_with(own, Spawn::new().owner(client)).unwrap();
    world.spawn_with(Walker::default(), Spawn::new().owner(client)).unwrap();
    world.join_group(client, Group::new(0));
}

/// One tick of the server's game. What it asks for may fail, as when `client` has gone.
pub fn serve(server: &mut Server, client: ClientId, rng: &mut Rng) {
    if rng.u8(..8) == 0
        && let Ok(mut stream) = server.open_stream(client, "map")
    {
        stream.write_all(b"some bytes").unwrap();
        stream.finish();
    }
    let world = server.world_mut();
    change_levels(world, rng);
    if rng.u8(..8) == 0 {
        world.spectate(client, rng.bool().then_some(ClientId::new(1)));
    }
    if let Some(walker) = pick::<Walker>(world, rng) {
        match rng.u8(..8) {
            0 => _ = world.hide(walker, client),
            1..5 => _ = world.show(walker, client),
            _ => {}
        }
        let walker = &mut world[walker];
        (walker.yaw, walker.facing) = (rng.f32(), [0.0, 0.6, 0.0, rng.f32()]);
        walker.at[1] += rng.f32();
    }
    if let Some(door) = pick::<Door>(world, rng) {
        match rng.u8(..16) {
            0 => _ = world.despawn(door),
            1 => _ = world.hide(door, client),
            2 => _ = world.show(door, client),
            3..6 => world[door].lock = Some(slot(rng)),
            6..9 => world[door].swing += 0.25,
            9 => _ = world.call_component::<Hinge>(door).creak(),
            _ => {}
        }
    }
    for _ in 0..4 {
        let (Some(one), Some(other)) = (pick::<Crate>(world, rng), pick(world, rng)) else { break };
        let owned = world.owner(one).is_some();
        match rng.u8(..20) {
            0 => _ = world.spawn(Crate::default()),
            1 if !owned => _ = world.despawn(one),
            2 if !owned => _ = world.tear_off(one),
            3 => _ = world.spawn(Walker::default()),
            4 => _ = world.call(one).tell(values(rng)),
            5 => _ = world.call(one).flash(order(rng), other.any()),
            6 => world[one].friends.push(other),
            7 | 8 => world[one].slots.extend((0..3).map(|_| slot(rng))),
            9 => world[one].slots.iter_mut().take(1).for_each(|slot| slot.item += 1),
            10 => _ = world[one].counts.insert(rng.u8(..4), rng.u64(..).to_string()),
            11 => world[one].plan += 1,
            12 => world[one].contents.extend(vec![1; rng.usize(..1400)]),
            13 | 14 => _ = world.call(one).recite(),
            _ => change(&mut world[one].values, rng),
        }
    }
}

/// One frame of a client's game.
pub fn play(client: &mut Client, rng: &mut Rng) {
    if rng.u8(..8) == 0
        && let Ok(mut stream) = client.open_stream("replay")
    {
        stream.write_all(b"other bytes").unwrap();
        stream.finish();
    }
    if let Some(walker) = pick::<Walker>(client.world(), rng) {
        _ = client.input(walker, (rng.f32(), rng.bool().then_some(1)));
    }
    let world = client.world_mut();
    if let Some(own) = pick::<Crate>(world, rng) {
        _ = match rng.bool() {
            true => world.call(own).store(values(rng), own),
            false => world.call(own).aim([f32::NAN, 1.0], slot(rng)),
        };
        let door = pick::<Door>(world, rng).unwrap_or_default();
        match rng.u8(..4) {
            0 => _ = world.call(own).look(door),
            1 => _ = world.call(own).knock(door),
            2 => _ = world.call_component::<Hinge>(own).oil(rng.u8(..)),
            _ => {}
        }
    }
    let level = LEVELS[rng.usize(..LEVELS.len())];
    match rng.u8(..16) {
        0 => world.unload_level(level),
        1 => place_level(world, level),
        _ => {}
    }
}

/// Reads what each stream has, and keeps those that may have more.
pub fn read(streams: &mut Vec<StreamReader>) {
    streams.retain_mut(|stream| {
        let result = stream.read_to_end(&mut Vec::new());
        result.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    });
}
