//! A game that uses every feature of action games, and plays the same way for a seed.
//!
//! What it asks for may fail, since its peer may have sent anything.

use std::time::Duration;

use fastrand::Rng;
use onrep::prelude::*;
use onrep::{Driven, Placement, Pose, ProtocolBuilder, Spawner};

use super::zoo::{TICK, pick};

/// No validator lets an actor be written further than this from its parent.
pub const REACH: f32 = 100.0;

/// A resource of the server: a prop that no client is sent.
pub struct Secret(pub Ref<Prop>);

#[derive(Replicate, Clone, Debug, Default)]
pub struct Input {
    pub run: i16,
    pub turn: f32,
    /// What to stand on.
    pub parent: Option<AnyRef>,
    pub rockets: u8,
    pub words: Vec<u8>,
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5)]
pub struct Pawn {
    #[rep(position, interpolate)]
    pub place: Placement,
    /// On the server.
    pub steps: u32,
    last_step: Duration,
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = TICK;

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require(input.rockets < 3, "too many rockets")
    }

    fn step(&mut self, input: &Input, world: &World) {
        self.place.position[0] += f32::from(input.run.signum()) * 0.125;
        // A game has to check a reference from a client, and a step sees only what its player had.
        let is_seen = |parent: &AnyRef| world.all_as_seen::<Prop>().any(|(it, _)| it == *parent);
        match input.parent.filter(is_seen) {
            parent if parent == self.place.parent() => {}
            Some(parent) => _ = self.place.attach(parent, world),
            None => self.place.detach(world),
        }
    }

    fn predict_spawns(&self, input: &Input, spawner: &mut Spawner) {
        // The server leaves out the second, so that an input can be refused in part.
        let count = if spawner.is_server() { input.rockets.min(1) } else { input.rockets };
        for _ in 0..count {
            let place = self.place.pose(spawner).into();
            spawner.spawn(Rocket { place }).unwrap();
        }
    }

    fn after_step(&mut self, _: &Input, cx: &mut Context<Self>) {
        let time = cx.step_time();
        assert!(time >= self.last_step && time <= cx.time() + Duration::from_millis(500));
        self.last_step = time;
        self.steps += 1;
        look_around(cx);
    }
}

#[derive(Actor, Default)]
#[actor(history = 0.5)]
pub struct Cart {
    #[rep(position, interpolate)]
    pub place: Placement,
}

impl Driven for Cart {
    type Input = Input;
    const STEP: Duration = TICK;

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require(input.turn.abs() <= 1.0, "too sharp")
    }

    fn on_input(&mut self, _: &Input, cx: &mut Context<Self>) {
        look_around(cx);
    }
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5)]
pub struct Head {
    #[rep(position, interpolate, from_owner = is_near)]
    pub place: Placement,
    #[rep(from_owner = is_short)]
    pub words: Vec<u8>,
    /// On the server.
    pub looks: u32,
}

#[onrep::rpcs]
impl Head {
    fn is_near(&self, cx: &Context<Self>, place: &Placement) -> Verdict {
        assert!(is_finite(place.pose(cx)) || place.position.iter().any(|it| it.abs() > REACH));
        Verdict::require(place.position.iter().all(|it| it.abs() <= REACH), "too far")
    }

    #[expect(clippy::ptr_arg, reason = "a validator takes the type of its field")]
    fn is_short(&self, _: &Context<Self>, words: &Vec<u8>) -> Verdict {
        Verdict::require(words.len() < 4, "too long")
    }

    #[server(reliable, validate = may_look)]
    fn look(&mut self, cx: &mut Context<Self>) {
        self.looks += 1;
        look_around(cx);
    }

    #[server(unreliable, validate = may_point)]
    fn point_at(&mut self, cx: &mut Context<Self>, prop: Ref<Prop>);

    fn may_look(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    fn may_point(&self, cx: &Context<Self>, prop: &Ref<Prop>) -> Verdict {
        Verdict::require(cx.as_seen(*prop).is_some(), "not in sight")
    }
}

#[derive(Actor, Default)]
#[actor(with_motion, history = 0.5)]
pub struct Prop {
    #[rep(position, interpolate)]
    pub place: Placement,
    #[rep(notify = on_log)]
    pub log: Vec<u8>,
    /// On a client.
    pub rings: u32,
}

#[onrep::rpcs]
impl Prop {
    fn on_log(&mut self, cx: &mut Context<Self>, _old: &Vec<u8>) {
        _ = self.place.pose(cx);
    }

    #[multicast(reliable)]
    fn ring(&mut self, _: &mut Context<Self>, _times: Vec<()>) {
        self.rings += 1;
    }

    #[multicast(unreliable)]
    fn wave_at(&mut self, cx: &mut Context<Self>, other: AnyRef);
}

#[derive(Actor, Default)]
#[actor(with_motion, predicted_spawn)]
pub struct Rocket {
    #[rep(position, interpolate)]
    pub place: Placement,
}

pub fn with_types(types: ProtocolBuilder) -> ProtocolBuilder {
    types.predicted::<Pawn>().driven::<Cart>().actor::<Head>().actor::<Prop>().actor::<Rocket>()
}

pub fn all<T: Actor>(world: &World) -> Vec<Ref<T>> {
    world.iter().map(|(actor, _)| actor).collect()
}

/// Every actor of this game.
fn placed(world: &World) -> Vec<AnyRef> {
    fn any<T: Actor>(world: &World) -> Vec<AnyRef> {
        world.iter::<T>().map(|(actor, _)| actor.any()).collect()
    }
    [any::<Pawn>, any::<Cart>, any::<Head>, any::<Prop>, any::<Rocket>]
        .map(|of_type| of_type(world))
        .concat()
}

fn is_finite(pose: Pose) -> bool {
    pose.position.iter().chain(&pose.rotation).all(|part| part.is_finite())
}

/// What a handler on the server does with its player's claim of a time.
fn look_around(world: &World) {
    let Secret(secret) = world.resource().unwrap();
    for (prop, seen) in world.all_as_seen::<Prop>() {
        assert_ne!(prop, *secret, "a hidden actor was seen");
        assert!(is_finite(seen.place.pose(world)));
    }
    assert!(world.all_as_seen::<Head>().all(|(_, seen)| is_finite(seen.place.pose(world))));
    assert!(world.all_as_seen::<Pawn>().all(|(_, seen)| is_finite(seen.place.pose(world))));
}

/// Checks what no client may bring about, in the server's world or in another client's.
pub fn check(world: &World) {
    for actor in placed(world) {
        assert!(is_finite(world.pose(actor).unwrap()), "{actor:?} is nowhere");
    }
    if let Ok(Secret(secret)) = world.resource() {
        let gives_it_away = |place: Placement| place.parent() == Some(secret.any());
        assert!(!world.iter::<Head>().any(|(_, head)| gives_it_away(head.place)));
        assert!(!world.iter::<Pawn>().any(|(_, pawn)| gives_it_away(pawn.place)));
    }
}

pub fn set_up(world: &mut World) {
    let hidden = Spawn::new().relevancy(Relevancy::OwnerOnly);
    let secret = world.spawn_with(Prop::default(), hidden).unwrap();
    world[secret].place = Placement::at([70.0, 0.0, 0.0]);
    world.insert_resource(Secret(secret));
}

/// Fails for a lift that the server has removed.
pub fn place(world: &mut World, lift: &str) {
    _ = world.spawn_with(Prop::default(), Spawn::new().level_key(format!("{lift} lift")));
}

pub fn join(world: &mut World, client: ClientId) {
    let owned = || Spawn::new().owner(client);
    let pawn = world.spawn_with(Pawn::default(), owned()).unwrap();
    let head = world.spawn_with(Head::default(), owned()).unwrap();
    world.attach(head, pawn, Pose::at([0.0, 0.0, 1.0])).unwrap();
    world.spawn_with(Cart::default(), owned()).unwrap();
}

/// Steps the carts with their owners' inputs.
pub fn drive_carts(server: &mut Server) {
    for cart in all::<Cart>(server.world()) {
        if let Some(input) = server.take_input(cart) {
            server.world_mut()[cart].place.position[1] += input.turn;
        }
    }
}

/// One tick of the server's game.
pub fn serve(server: &mut Server, client: ClientId, rng: &mut Rng) {
    drive_carts(server);
    let world = server.world_mut();
    for rocket in all::<Rocket>(world) {
        world[rocket].place.position[0] += 1.0;
        if rng.u8(..5) == 0 {
            world.despawn(rocket).unwrap();
        }
    }
    if rng.u8(..6) == 0 {
        world.set_time_scale(rng.choice([0.0, 0.3, 1.0, 1.0, 4.0]).unwrap()).unwrap();
    }
    for _ in 0..3 {
        meddle(world, client, rng);
    }
}

fn meddle(world: &mut World, client: ClientId, rng: &mut Rng) {
    let secret = world.resource::<Secret>().unwrap().0;
    let Some(prop) = pick::<Prop>(world, rng).filter(|prop| *prop != secret) else { return };
    let mut actors = placed(world);
    actors.retain(|actor| *actor != secret);
    let [one, other] = [(); 2].map(|()| *rng.choice(&actors).unwrap());
    world[prop].place.position[2] += rng.f32();
    match rng.u8(..24) {
        0..3 => _ = world.spawn(Prop::default()),
        3 => _ = world.despawn(prop),
        4..7 => world[prop].log.push(rng.u8(..)),
        7 | 8 => _ = world.call(prop).ring(vec![(); 2]),
        9 | 10 => _ = world.call(prop).wave_at(other),
        11..15 => _ = world.attach(one, other, Pose::at([1.0, 0.0, 0.0])),
        15 | 16 => _ = world.detach(one),
        17 => _ = world.teleport(one),
        18 => _ = world.hide(one, client),
        19 | 20 => _ = world.show(one, client),
        21 => _ = world.set_owner(one, client),
        22 => _ = world.set_frequency(one, 10.0),
        _ => world.each::<Head>(|_, head| head.words = vec![9]),
    }
}

/// A client's game.
#[derive(Default)]
pub struct Player {
    /// It often stays as it is, since such inputs travel in a form of their own.
    input: Input,
}

impl Player {
    /// One frame.
    pub fn play(&mut self, client: &mut Client, rng: &mut Rng) {
        draw(client);
        self.change_input(client.world(), rng);
        for pawn in all::<Pawn>(client.world()) {
            _ = client.input(pawn, self.input.clone());
        }
        for cart in all::<Cart>(client.world()) {
            _ = client.drive(cart, Input { turn: 0.5, ..Input::default() });
        }
        let world = client.world_mut();
        for rocket in all::<Rocket>(world) {
            if world.has_authority(rocket) {
                world[rocket].place.position[0] += 1.0;
            }
        }
        for head in all::<Head>(world) {
            if world.role(head) == Some(Role::AutonomousProxy) {
                move_head(world, head, rng);
            }
        }
    }

    fn change_input(&mut self, world: &World, rng: &mut Rng) {
        let input = &mut self.input;
        input.rockets = 0;
        match rng.u8(..12) {
            0 => input.run += rng.i16(-200..200),
            1 => input.turn = rng.f32(),
            2 => input.parent = pick::<Prop>(world, rng).map(Ref::any).filter(|_| rng.u8(..3) > 0),
            3..6 => input.rockets = rng.u8(1..=3),
            6 => input.words = vec![7; rng.usize(..3)],
            _ => {}
        }
    }
}

/// Asks all that a game can of its replicas.
pub fn draw(client: &Client) {
    let world = client.world();
    for actor in placed(world) {
        assert!(world.pose(actor).is_some());
        _ = client.drawn_time(actor);
    }
    for pawn in all::<Pawn>(world) {
        _ = (client.predicted(pawn), client.received(pawn), world.as_seen(pawn));
    }
    for cart in all::<Cart>(world) {
        _ = client.confirmed(cart);
    }
}

fn move_head(world: &mut World, head: Ref<Head>, rng: &mut Rng) {
    let mut place = world[head].place;
    place.position[1] += rng.f32() - 0.5;
    match rng.u8(..12) {
        0 | 1 => _ = place.attach(rng.choice(placed(world)).unwrap(), world),
        2 => place.detach(world),
        3 | 4 => world[head].words = vec![1; rng.usize(..5)],
        5 => _ = world.call(head).look(),
        6 | 7 => {
            let prop = pick(world, rng).unwrap_or_default();
            _ = world.call(head).point_at(prop);
        }
        _ => {}
    }
    world[head].place = place;
}
