//! The game's actors and calls. Between them they use every setting of the macros.

use std::net::Ipv4Addr;
use std::time::Duration;

use onrep::prelude::*;
use onrep::{Interpolate, Limits, Position};

pub const RED: Group = Group::new(1);
const SIGHT: f32 = 50.0;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Bag {
    #[rep(notify = on_gold)]
    pub gold: u32,
    #[rep(owner_only, edits = on_items, alias = "things")]
    pub items: Vec<String>,
    #[rep(skip)]
    pub heard: Vec<String>,
}

impl Bag {
    fn on_gold(&mut self, _: &mut Context, old: &u32) {
        self.heard.push(format!("gold {old} to {}", self.gold));
    }

    fn on_items(&mut self, _: &mut Context, edits: &[Edit<usize, String>]) {
        for edit in edits {
            self.heard.push(match edit {
                Edit::Insert { at, new } => format!("insert {new} at {at}"),
                Edit::Remove { at, old } => format!("remove {old} at {at}"),
                Edit::Change { at, old, new } => format!("change {old} to {new} at {at}"),
                _ => "reset".into(),
            });
        }
    }
}

mod address {
    use std::net::Ipv4Addr;

    pub type Wire = Option<u32>;

    pub fn to_wire(address: &Option<Ipv4Addr>) -> Wire {
        address.map(Ipv4Addr::to_bits)
    }

    pub fn from_wire(bits: Wire) -> Option<Ipv4Addr> {
        bits.map(Ipv4Addr::from_bits)
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(cull_distance = SIGHT, priority = 2.0, on_spawn = appear, name = "Hero", alias = "Knight")]
pub struct Player {
    #[rep(position, interpolate)]
    pub movement: Movement,
    #[rep(angle = 12)]
    pub aim: f32,
    #[rep(rotation = 12)]
    pub tilt: [f32; 4],
    #[rep(quantise = 0.5)]
    pub warmth: f32,
    #[rep(with = address)]
    pub home: Option<Ipv4Addr>,
    #[rep]
    pub bag: Bag,
    #[rep(notify = on_health)]
    pub health: u8,
    #[rep(owner_only)]
    pub ammo: u8,
    #[rep(skip_owner)]
    pub noise: u8,
    #[rep(autonomous_only)]
    pub stamina: u8,
    #[rep(simulated_only)]
    pub gait: u8,
    #[rep(initial_only)]
    pub birthmark: u8,
    #[rep(initial_or_owner)]
    pub loadout: u8,
    #[rep(when = is_dead)]
    pub loot: u8,
    #[rep(group = team)]
    pub orders: u8,
    #[rep(save_only)]
    pub kills: u8,
    pub has_appeared: bool,
    pub was_hurt: bool,
    pub waves: u8,
}

#[onrep::rpcs]
impl Player {
    /// Opens a door with a key from the bag.
    #[server(reliable, validate = may_open)]
    pub fn open(&mut self, cx: &mut Context<Self>, door: Ref<Door>, key: String) {
        self.bag.items.retain(|item| *item != key);
        cx[door].opened_by = cx.caller();
        cx.call_self().tell(format!("the {key} turns"), f32::INFINITY).unwrap();
    }

    #[server(unreliable, validate = is_polite)]
    fn shout(&mut self, cx: &mut Context<Self>, text: String);

    #[client(reliable, non_finite)]
    fn tell(&mut self, cx: &mut Context<Self>, text: String, range: f32);

    #[multicast(reliable)]
    fn wave(&mut self, _: &mut Context<Self>) {
        self.waves += 1;
    }

    fn may_open(&self, cx: &Context<Self>, door: &Ref<Door>, key: &String) -> Verdict {
        Verdict::require(cx.contains(*door) && self.bag.items.contains(key), "no such key")
    }

    fn is_polite(&self, _: &Context<Self>, text: &str) -> Verdict {
        if text == "rude" { Verdict::kick("be polite") } else { Verdict::Accept }
    }

    fn appear(&mut self, _: &mut Context<Self>) {
        self.has_appeared = true;
    }

    fn on_health(&mut self, _: &mut Context<Self>, old: &u8) {
        self.was_hurt = self.health < *old;
    }

    fn is_dead(&self) -> bool {
        self.health == 0
    }

    fn team(&self) -> Group {
        RED
    }
}

#[derive(Actor, Debug, Default)]
#[actor(always_relevant, frequency = 10.0, on_leave = despawn)]
pub struct Door {
    #[rep]
    pub opened_by: Option<ClientId>,
}

#[derive(Actor, Debug, Default)]
#[actor(relevant_with_owner, stays_relevant, on_leave = release)]
pub struct Sword;

#[derive(Actor, Debug, Default)]
#[actor(owner_only, on_leave = keep)]
pub struct Diary {}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Rail(pub f32);

impl Position for Rail {
    fn position(&self) -> [f64; 3] {
        [self.0.into(), 0.0, 0.0]
    }
}

impl Interpolate for Rail {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self(self.0.interpolate(&to.0, t))
    }
}

#[derive(Actor, Debug, Default)]
pub struct Cart {
    #[rep(position, interpolate)]
    pub rail: Rail,
    pub steps_on_server: u32,
}

impl Predict for Cart {
    type Input = i8;
    const STEP: Duration = Duration::from_millis(40);

    fn validate(&self, push: &i8) -> Verdict {
        Verdict::require((-1..=1).contains(push), "pushes too hard")
    }

    fn step(&mut self, push: &i8, _: &World) {
        self.rail.0 += f32::from(*push);
    }

    fn after_step(&mut self, _: &i8, _: &mut Context<Self>) {
        self.steps_on_server += 1;
    }
}

pub fn protocol() -> Protocol {
    Protocol::builder("dungeon")
        .limits(Limits::default().collection_len(1000).depth(20))
        .actor::<Player>()
        .actor::<Door>()
        .actor::<Sword>()
        .actor::<Diary>()
        .predicted::<Cart>()
        .build()
        .unwrap()
}
