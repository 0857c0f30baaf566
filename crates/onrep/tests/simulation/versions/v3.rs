//! The server's release. `v1.rs` and `v2.rs` have the same types as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use onrep::prelude::*;
use onrep::{Call, Error};

use super::builds::{Heard, Pending, Rights, any_actor, pending};
use super::{v1, v2};

pub const STEP: Duration = Duration::from_millis(30);

pub fn protocol() -> Protocol {
    let builder = Protocol::builder("versions").version(3).actor::<Drone>().actor::<Dial>();
    let builder = builder.actor::<Chest>().actor::<Mote>().predicted::<Pawn>().actor::<Hero>();
    let builder = builder.accept(v2::protocol().export_schema());
    builder.accept(v1::protocol().export_schema()).build().unwrap()
}

#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weapon {
    #[default]
    #[rep(alias = "Whip")]
    Fist,
    #[rep(fallback = Katana)]
    Laser { charge: u8, edge: u32 },
    #[rep(fallback = Sword)]
    Katana { folds: u16, edge: u32 },
    #[rep(alias = "Blade")]
    Sword { edge: u32, runes: Vec<u16> },
    #[rep(alias = "Club")]
    Mace(i32),
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Item {
    pub weapon: Option<Weapon>,
    pub grade: u8,
    #[rep(alias = "amount")]
    pub count: i32,
    #[rep(quantise = 0.125)]
    pub weight: f32,
    pub label: String,
}

impl Default for Item {
    fn default() -> Self {
        Self { weapon: None, grade: 3, count: 0, weight: 0.0, label: "plain".into() }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub tint: u8,
    #[rep(alias = "children")]
    pub kids: Vec<Tree>,
    pub value: u32,
}

#[derive(Actor, Clone, Debug, PartialEq)]
#[actor(alias = "Player", on_leave = keep)]
pub struct Hero {
    #[rep]
    pub team: u8,
    #[rep]
    pub is_open: bool,
    #[rep(group = squad)]
    pub plan: Vec<u64>,
    #[rep(alias = "hp")]
    pub health: i32,
    #[rep]
    pub held: Item,
    #[rep(owner_only)]
    pub gold: u64,
    #[rep]
    pub stash: BTreeMap<u16, Item>,
    #[rep]
    pub weapon: Weapon,
    #[rep(when = is_lootable)]
    pub loot: u64,
    #[rep]
    pub log: Vec<u32>,
    #[rep]
    pub bag: Vec<Item>,
    #[rep]
    pub badges: BTreeSet<Weapon>,
    #[rep]
    pub tree: Tree,
    #[rep]
    pub friend: Option<AnyRef>,
    #[rep]
    pub motto: u32,
    #[rep(initial_only)]
    pub birth: u32,
    #[rep(skip_replay)]
    pub whisper: u32,
    #[rep(replay_only)]
    pub camera: u32,
    #[rep(replay_or_owner)]
    pub ammo: u32,
}

impl Default for Hero {
    fn default() -> Self {
        Self {
            team: 0,
            is_open: false,
            plan: Vec::new(),
            health: 300,
            held: Item { grade: 8, label: "held".into(), ..Item::default() },
            gold: 31,
            stash: BTreeMap::new(),
            weapon: Weapon::Fist,
            loot: 32,
            log: Vec::new(),
            bag: Vec::new(),
            badges: BTreeSet::new(),
            tree: Tree::default(),
            friend: None,
            motto: 33,
            birth: 34,
            whisper: 35,
            camera: 36,
            ammo: 37,
        }
    }
}

#[onrep::rpcs]
impl Hero {
    fn squad(&self) -> Group {
        Group::new(self.team.into())
    }

    fn is_lootable(&self) -> bool {
        self.is_open
    }

    #[multicast(reliable)]
    fn sparkle(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[server(reliable, validate = any)]
    fn price(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[client(reliable)]
    fn quiz(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[multicast(reliable, alias = "shout")]
    fn cheer(
        &mut self,
        cx: &mut Context<Self>,
        number: u32,
        item: Item,
        #[rep(default = 9)] volume: u8,
    );

    #[server(reliable, validate = any_gift, alias = "donate")]
    fn give(
        &mut self,
        cx: &mut Context<Self>,
        number: u32,
        #[rep(alias = "gift")] item: Item,
        #[rep(default = 4)] times: u8,
    );

    #[client(reliable)]
    fn hint(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[server(unreliable, validate = any)]
    fn poke(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[client(reliable)]
    fn ask(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[multicast(unreliable)]
    fn blink(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    fn any(&self, _: &Context<Self>, _: &u32, _: &Item) -> Verdict {
        Verdict::Accept
    }

    fn any_gift(&self, _: &Context<Self>, _: &u32, _: &Item, _: &u8) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Input {
    pub speed: u8,
    pub number: u32,
    #[rep(alias = "run")]
    pub push: i32,
    pub gear: Vec<u16>,
}

impl Default for Input {
    fn default() -> Self {
        Self { speed: 2, number: 0, push: 0, gear: vec![5] }
    }
}

/// A resource of the server: the inputs that have run, and that the game has yet to check.
#[derive(Default)]
pub struct Stepped(pub Vec<(AnyRef, Input)>);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Pawn {
    #[rep]
    pub steps: u32,
    #[rep(interpolate, quantise = 0.125)]
    pub x: f32,
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = STEP;

    fn validate(&self, _: &Input) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.x += (input.push * i32::from(input.speed)) as f32 * 0.125;
        self.steps += 1;
    }

    fn after_step(&mut self, input: &Input, cx: &mut Context<Self>) {
        let this = cx.this().any();
        cx.resource_mut::<Stepped>().unwrap().0.push((this, input.clone()));
    }
}

/// It moves in most ticks, so with few clients it gets exact records. Its history is new, and has put it on
/// the timeline.
#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(history = 0.5, on_leave = keep)]
pub struct Mote {
    #[rep(quantise = 0.125)]
    pub spin: [f32; 2],
    #[rep(owner_only, quantise = 0.125)]
    pub aim: [f32; 2],
    #[rep(interpolate, quantise = 0.125)]
    pub at: [f32; 3],
    #[rep]
    pub age: u32,
    #[rep(quantise = 0.125)]
    pub drift: [f32; 3],
    #[rep]
    pub heat: f64,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(alias = "Coffer", on_leave = keep)]
pub struct Chest {
    #[rep]
    pub glow: u8,
    #[rep]
    pub items: Vec<Item>,
    #[rep(owner_only)]
    pub code: u64,
    #[rep]
    pub coins: u32,
}

impl Chest {
    /// Every release can hold it, so a replay of one finds it as it was in another.
    pub fn placed(key: u32) -> Self {
        let item = Item { count: 2, ..Item::default() };
        Self { glow: 0, items: vec![item; key as usize], code: 0, coins: key + 5 }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Setting {
    pub trim: u8,
    pub level: u16,
    pub number: u32,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Dial {
    #[rep]
    pub label: u32,
    #[rep(from_owner = any_setting, alias = "setting")]
    pub knob: Setting,
}

impl Dial {
    fn any_setting(&self, _: &Context<Self>, _: &Setting) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Drone {
    #[rep]
    pub code: u64,
}

any_actor!(Hero Pawn Mote Chest Dial Drone);

impl Any {
    pub fn seen(truth: &Any, rights: Rights) -> Option<Self> {
        let mut seen = truth.clone();
        match &mut seen {
            Self::Hero(hero) => {
                let default = Hero::default();
                hero.plan = if rights.is_teammate { hero.plan.clone() } else { default.plan };
                hero.gold = if rights.is_owner { hero.gold } else { default.gold };
                hero.loot = if hero.is_open { hero.loot } else { default.loot };
                hero.whisper = if rights.is_replay { default.whisper } else { hero.whisper };
                hero.camera = if rights.is_replay { hero.camera } else { default.camera };
                hero.ammo =
                    if rights.is_replay || rights.is_owner { hero.ammo } else { default.ammo };
            }
            Self::Mote(mote) if !rights.is_owner => mote.aim = [0.0; 2],
            Self::Chest(chest) if !rights.is_owner => chest.code = 0,
            _ => {}
        }
        Some(seen)
    }

    /// What a replay of this release has of a client's replica.
    pub fn upgraded(&self, _is_mine: bool) -> Any {
        match self {
            Self::Hero(hero) => {
                Self::Hero(Hero { whisper: Hero::default().whisper, ..hero.clone() })
            }
            other => other.clone(),
        }
    }
}

impl Item {
    pub fn of(item: &Item) -> Self {
        item.clone()
    }

    pub fn upgraded(&self) -> Item {
        self.clone()
    }
}

pub fn place(world: &mut World, key: u32, options: Spawn) {
    world.spawn_with(Chest::placed(key), options).unwrap();
}

/// Takes a call on either side. `answer` gives its reply from its number and item.
pub fn hear(call: Call, answer: impl FnOnce(u32, &Item) -> Item) -> Heard {
    let (actor, call) = call.take::<Hero>().unwrap();
    let (name, number, item, extra, responder) = match call {
        HeroCall::Sparkle { number, item } => ("sparkle", number, item, None, None),
        HeroCall::Cheer { number, item, volume } => ("cheer", number, item, Some(volume), None),
        HeroCall::Blink { number, item } => ("blink", number, item, None, None),
        HeroCall::Hint { number, item } => ("hint", number, item, None, None),
        HeroCall::Ask { number, item, responder } => ("ask", number, item, None, Some(responder)),
        HeroCall::Quiz { number, item, responder } => ("quiz", number, item, None, Some(responder)),
        HeroCall::Give { number, item, times } => ("give", number, item, Some(times), None),
        HeroCall::Poke { number, item } => ("poke", number, item, None, None),
        HeroCall::Price { number, item, responder } => {
            ("price", number, item, None, Some(responder))
        }
    };
    if let Some(responder) = responder {
        responder.send(answer(number, &item));
    }
    Heard { actor: actor.any(), name, number, item: item.into(), extra }
}

/// Makes a call on either side. It gives what the server's release would hear, and any reply.
pub fn make(world: &mut World, wish: &Heard) -> Result<(Heard, Option<Pending>), Error> {
    let (number, item) = (wish.number, wish.item.upgraded());
    let hero = world.cast::<Hero>(wish.actor).unwrap();
    let call = world.call(hero);
    let reply = match wish.name {
        "sparkle" => call.sparkle(number, item).map(|()| None),
        "cheer" => call.cheer(number, item, wish.extra.unwrap()).map(|()| None),
        "blink" => call.blink(number, item).map(|()| None),
        "hint" => call.hint(number, item).map(|()| None),
        "ask" => call.ask(number, item).map(pending),
        "quiz" => call.quiz(number, item).map(pending),
        "give" => call.give(number, item, wish.extra.unwrap()).map(|()| None),
        "poke" => call.poke(number, item).map(|()| None),
        _ => call.price(number, item).map(pending),
    };
    Ok((wish.clone(), reply?))
}

/// Gives an input, and what the server has to get for it.
pub fn steer(client: &mut Client, pawn: AnyRef, wish: &Input) -> Option<Input> {
    client.input(client.world().cast::<Pawn>(pawn)?, wish.clone()).ok()?;
    Some(wish.clone())
}

/// Writes the owner's field, and gives the level that the server has to get.
pub fn turn(world: &mut World, dial: AnyRef, number: u32, level: u16) -> Option<u16> {
    let dial = world.cast::<Dial>(dial)?;
    world[dial].knob = Setting { number, level, ..world[dial].knob };
    Some(level)
}
