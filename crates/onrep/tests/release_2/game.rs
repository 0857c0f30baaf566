//! A heist for several players. It uses the settings of the macros that `release_0_1` does not.

use std::time::Duration;

use onrep::prelude::*;
use onrep::{ComponentRef, Driven, Level, Placement, Pose, ProtocolBuilder, RigidBody, Spawner};

pub const TOWN: Level = Level::new("town");
pub const VAULT: Level = Level::new("vault");
/// Where the lift is along x.
pub const SHAFT: f32 = 4.0;
/// Where a thief holds loot.
pub const OVERHEAD: Pose = Pose::at([0.0, 0.0, 1.0]);
const HISTORY: f32 = 1.0;

#[derive(Replicate, Debug, Default)]
pub struct Health {
    #[rep(notify = flinch)]
    pub points: u8,
    #[rep(skip)]
    pub has_flinched: bool,
}

#[onrep::rpcs(component)]
impl Health {
    /// Gives the points afterwards.
    #[server(reliable, validate = is_hurt)]
    pub fn bandage(&mut self, _: &mut Context) -> u8 {
        self.points += 5;
        self.points
    }

    #[multicast(reliable)]
    pub fn ouch(&mut self, cx: &mut Context, amount: u8);

    fn is_hurt(&self, _: &Context) -> Verdict {
        Verdict::require(self.points <= 90, "not hurt")
    }

    fn flinch(&mut self, _: &mut Context, old: &u8) {
        self.has_flinched |= self.points < *old;
    }
}

pub fn health(points: u8) -> Health {
    Health { points, has_flinched: false }
}

#[derive(Actor, Debug, Default)]
#[actor(history = HISTORY)]
pub struct Lift {
    #[rep(position, interpolate)]
    pub movement: Movement,
}

#[derive(Actor, Debug, Default)]
pub struct Chest {
    #[rep]
    pub gems: u8,
    #[rep]
    pub health: Health,
}

#[derive(Actor, Debug, Default)]
pub struct Loot {
    #[rep(position, interpolate)]
    pub place: Placement,
    #[rep]
    pub worth: u32,
}

#[derive(Actor, Debug, Default)]
#[actor(on_leave = keep)]
pub struct Thief {
    #[rep(position, interpolate)]
    pub place: Placement,
    #[rep]
    pub health: Health,
    #[rep]
    pub carrying: Option<Ref<Loot>>,
    #[rep]
    pub target: ComponentRef<Health>,
    #[rep(replay_only)]
    pub pulse: u8,
    #[rep(replay_or_owner)]
    pub plan: String,
    #[rep(skip_replay)]
    pub chat: String,
    #[rep(owner_only, skip_replay)]
    pub password: u16,
}

pub fn thief() -> Thief {
    let (plan, chat) = ("go left".into(), "hello".into());
    Thief { health: health(100), pulse: 70, plan, chat, password: 1234, ..Thief::default() }
}

#[derive(Replicate, Default)]
pub struct Input {
    pub walk: i8,
    pub throw: bool,
}

impl Predict for Thief {
    type Input = Input;
    const STEP: Duration = Duration::from_millis(50);

    fn validate(&self, input: &Input) -> Verdict {
        Verdict::require((-1..=1).contains(&input.walk), "walks too fast")
    }

    fn step(&mut self, input: &Input, world: &World) {
        self.place.position[0] += f32::from(input.walk) * 0.5;
        let x = self.place.pose(world).position[0];
        match world.all_as_seen::<Lift>().find(|_| (x - SHAFT).abs() < 0.75) {
            Some((lift, _)) if self.place.parent().is_none() => {
                self.place.attach(lift, world).unwrap();
            }
            Some(_) => {}
            None => self.place.detach(world),
        }
    }

    fn predict_spawns(&self, input: &Input, spawner: &mut Spawner) {
        if input.throw {
            spawner.spawn_with(Dart::default(), Spawn::new().viewer(false)).unwrap();
        }
    }
}

#[derive(Replicate, Debug, PartialEq)]
pub enum Refusal {
    Empty,
}

#[onrep::rpcs]
impl Thief {
    /// Takes a gem, and springs a trap that hurts both the thief and the chest.
    #[server(reliable, validate = may_rob)]
    pub fn rob(&mut self, cx: &mut Context<Self>, chest: Ref<Chest>) -> Result<Ref<Loot>, Refusal> {
        cx[chest].gems = cx[chest].gems.checked_sub(1).ok_or(Refusal::Empty)?;
        let (me, loot) = (cx.this(), Loot { worth: 50, ..Loot::default() });
        let loot = cx.spawn_with(loot, Spawn::new().owner(me)).unwrap();
        cx.attach(loot, me, OVERHEAD).unwrap();
        self.carrying = Some(loot);
        self.target = chest.into();
        cx.defer(move |world| {
            for hurt in [ComponentRef::<Health>::from(me), chest.into()] {
                world[hurt].points -= 10;
                world.call_component::<Health>(hurt).ouch(10).unwrap();
            }
        });
        Ok(loot)
    }

    /// Gives the lift's height as the player drew it, and as it is.
    #[server(reliable, validate = anyone)]
    pub fn spot(&mut self, cx: &mut Context<Self>) -> (f32, f32) {
        (cx.as_seen(lift()).unwrap().movement.position[2], cx[lift()].movement.position[2])
    }

    #[server(reliable, validate = anyone)]
    pub fn ask_price(&mut self, cx: &mut Context<Self>) -> u32;

    /// Its reply says only that it has run.
    #[server(reliable, validate = anyone)]
    pub fn hush(&mut self, _: &mut Context<Self>) -> () {
        self.chat.clear();
    }

    #[client(reliable, validate = is_short)]
    pub fn vote(&mut self, _: &mut Context<Self>, motion: String) -> bool {
        motion == "flee"
    }

    #[client(reliable)]
    pub fn whisper(&mut self, cx: &mut Context<Self>, text: String);

    #[multicast(unreliable)]
    pub fn point(
        &mut self,
        cx: &mut Context<Self>,
        #[rep(quantise = 0.25)] range: f32,
        #[rep(angle = 12)] bearing: f32,
        #[rep(rotation = 12)] wrist: [f32; 4],
        #[rep(with = doorbell)] bell: std::num::Wrapping<u8>,
    );

    fn may_rob(&self, cx: &Context<Self>, chest: &Ref<Chest>) -> Verdict {
        Verdict::require(self.carrying.is_none() && cx.contains(*chest), "cannot rob")
    }

    fn anyone(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    fn is_short(&self, _: &Context<Self>, motion: &str) -> Verdict {
        Verdict::require(motion.len() <= 8, "too long")
    }
}

mod doorbell {
    use std::num::Wrapping;

    pub type Wire = u8;

    pub fn to_wire(rings: &Wrapping<u8>) -> Wire {
        rings.0
    }

    pub fn from_wire(rings: Wire) -> Wrapping<u8> {
        Wrapping(rings)
    }
}

#[derive(Actor, Debug, Default)]
#[actor(predicted_spawn, with_motion)]
pub struct Dart {
    #[rep(interpolate)]
    pub x: f32,
    pub has_whistled: bool,
    pub is_marked: bool,
}

#[onrep::rpcs]
impl Dart {
    #[multicast(reliable)]
    pub fn whistle(&mut self, _: &mut Context<Self>) {
        self.has_whistled = true;
    }
}

#[derive(Actor, Debug, Default)]
pub struct Torch {
    #[rep(from_owner = is_dim)]
    pub brightness: u8,
}

impl Torch {
    fn is_dim(&self, _: &Context<Self>, brightness: &u8) -> Verdict {
        Verdict::require(*brightness <= 10, "too bright")
    }
}

#[derive(Actor, Debug, Default)]
pub struct Van {
    #[rep(interpolate)]
    pub body: RigidBody,
}

impl Driven for Van {
    type Input = u8;
    const STEP: Duration = Thief::STEP;

    fn validate(&self, throttle: &u8) -> Verdict {
        Verdict::require(*throttle <= 3, "too much throttle")
    }
}

/// It is in the server's protocol alone.
#[derive(Actor, Debug, Default)]
#[actor(local)]
pub struct Rules {
    #[rep]
    pub alarms: u8,
}

#[derive(Replicate, Debug, Default, PartialEq)]
pub enum Tool {
    #[default]
    Hands,
    Pick {
        uses: u8,
    },
}

/// The sequel changes this type.
#[derive(Actor, Debug, Default)]
pub struct Kit {
    #[rep]
    pub tool: Tool,
    #[rep]
    pub coins: u8,
}

#[onrep::rpcs]
impl Kit {
    /// Gives the coins that are left.
    #[server(reliable, validate = can_pay)]
    pub fn purchase(&mut self, _: &mut Context<Self>, cost: u8) -> u8 {
        self.coins -= cost;
        self.coins
    }

    #[multicast(reliable)]
    pub fn jingle(&mut self, cx: &mut Context<Self>, loudness: u8);

    fn can_pay(&self, _: &Context<Self>, cost: &u8) -> Verdict {
        Verdict::require(*cost <= self.coins, "too dear")
    }
}

/// The types that the sequel has too.
pub fn shared() -> ProtocolBuilder {
    let scenery = Protocol::builder("heist").actor::<Lift>().actor::<Chest>().actor::<Loot>();
    scenery.predicted::<Thief>().actor::<Dart>().actor::<Torch>().driven::<Van>()
}

pub fn client_protocol() -> Protocol {
    shared().version(1).actor::<Kit>().build().unwrap()
}

pub fn protocol() -> Protocol {
    shared().version(1).actor::<Kit>().actor::<Rules>().build().unwrap()
}

pub fn lift() -> Ref<Lift> {
    VAULT.actor("lift")
}

/// Each level has a chest under each of these keys.
pub fn chests(level: Level) -> [Ref<Chest>; 2] {
    [level.actor("chest"), level.actor("decoy")]
}

pub fn place(world: &mut World, level: Level) {
    let key = |key: &str| Spawn::new().level_key(key).in_level(level);
    world.spawn_with(Chest { gems: 2, health: health(40) }, key("chest")).unwrap();
    world.spawn_with(Chest { gems: 0, health: health(40) }, key("decoy")).unwrap();
    if level == VAULT {
        world.spawn_with(Lift { movement: Movement::at([SHAFT, 0.0, 0.0]) }, key("lift")).unwrap();
    }
}

pub fn place_new_levels(world: &mut World) {
    for level in world.unplaced_levels() {
        place(world, level);
    }
}

pub fn travel(world: &mut World, from: Level, to: Level) {
    world.unload_level(from);
    world.hold_back_level(to);
    place(world, to);
}

/// Spawns a player's thief, and then the loot that it carries.
pub fn laden_thief(world: &mut World, player: ClientId, worth: u32) -> (Ref<Thief>, Ref<Loot>) {
    let thief = world.spawn_with(thief(), Spawn::new().owner(player)).unwrap();
    let loot = Loot { worth, ..Loot::default() };
    let loot = world.spawn_with(loot, Spawn::new().owner(thief)).unwrap();
    world.attach(loot, thief, OVERHEAD).unwrap();
    world[thief].carrying = Some(loot);
    (thief, loot)
}

/// Places travel to the centimetre, and this allows for a chain of them.
#[track_caller]
pub fn assert_at<T>(world: &World, actor: Ref<T>, expected: [f32; 3]) {
    let found = world.pose(actor).expect("the actor is here").position;
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.05);
    assert!(is_near, "it is at {found:?}, and not {expected:?}");
}
