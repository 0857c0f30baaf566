//! The second release, and what each of its values is in the third, both ways.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use onrep::prelude::*;
use onrep::{Call, Error};

use super::builds::{Heard, Pending, Rights, any_actor, fit, pending, round};
use super::v3;

pub fn protocol() -> Protocol {
    let builder = Protocol::builder("versions").version(2).predicted::<Pawn>().actor::<Hero>();
    builder.actor::<Ghost>().actor::<Mote>().actor::<Dial>().actor::<Chest>().build().unwrap()
}

#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weapon {
    Mace(i16),
    Whip {
        length: u8,
    },
    Sword {
        runes: Vec<u8>,
        edge: u16,
    },
    #[default]
    Fist,
    Katana {
        edge: u16,
        folds: u16,
    },
}

impl Weapon {
    fn of(weapon: &v3::Weapon) -> Self {
        match *weapon {
            v3::Weapon::Fist => Self::Fist,
            v3::Weapon::Laser { edge, .. } => Self::Katana { edge: fit(edge), folds: 0 },
            v3::Weapon::Katana { folds, edge } => Self::Katana { edge: fit(edge), folds },
            v3::Weapon::Sword { edge, ref runes } => {
                Self::Sword { runes: runes.iter().copied().map(fit).collect(), edge: fit(edge) }
            }
            v3::Weapon::Mace(mass) => Self::Mace(fit(mass)),
        }
    }

    fn upgraded(&self) -> v3::Weapon {
        match *self {
            Self::Mace(mass) => v3::Weapon::Mace(mass.into()),
            Self::Whip { .. } | Self::Fist => v3::Weapon::Fist,
            Self::Sword { ref runes, edge } => v3::Weapon::Sword {
                edge: edge.into(),
                runes: runes.iter().copied().map(u16::from).collect(),
            },
            Self::Katana { edge, folds } => v3::Weapon::Katana { folds, edge: edge.into() },
        }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Item {
    label: String,
    count: i16,
    weapon: Option<Weapon>,
    #[rep(quantise = 0.25)]
    weight: f32,
    notes: Vec<u8>,
}

impl Item {
    pub fn of(item: &v3::Item) -> Self {
        Self {
            label: item.label.clone(),
            count: fit(item.count),
            weapon: item.weapon.as_ref().map(Weapon::of),
            weight: round(item.weight, 0.25),
            notes: Vec::new(),
        }
    }

    pub fn upgraded(&self) -> v3::Item {
        v3::Item {
            weapon: self.weapon.as_ref().map(Weapon::upgraded),
            grade: 3,
            count: self.count.into(),
            weight: self.weight,
            label: self.label.clone(),
        }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Tree {
    value: u32,
    children: Vec<Tree>,
}

impl Tree {
    fn of(tree: &v3::Tree) -> Self {
        Self { value: tree.value, children: tree.kids.iter().map(Self::of).collect() }
    }

    fn upgraded(&self) -> v3::Tree {
        let kids = self.children.iter().map(Self::upgraded).collect();
        v3::Tree { tint: 0, kids, value: self.value }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Health(u16);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Hero {
    #[rep]
    log: Vec<u32>,
    #[rep]
    health: Health,
    #[rep]
    mana: u16,
    #[rep]
    bag: Vec<Item>,
    #[rep(owner_only)]
    plan: Vec<u64>,
    #[rep]
    weapon: Weapon,
    #[rep]
    held: Item,
    #[rep]
    stash: BTreeMap<u16, Item>,
    #[rep]
    badges: BTreeSet<Weapon>,
    #[rep]
    tree: Tree,
    #[rep]
    gold: u64,
    #[rep]
    loot: u64,
    #[rep]
    friend: Option<AnyRef>,
    #[rep(initial_only)]
    motto: u32,
    #[rep]
    birth: u32,
    #[rep]
    camera: u32,
    #[rep]
    ammo: u32,
}

#[onrep::rpcs]
impl Hero {
    #[client(reliable)]
    fn hint(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[server(reliable, validate = any)]
    fn taunt(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[multicast(unreliable)]
    fn blink(&mut self, cx: &mut Context<Self>, item: Item, number: u32);

    #[multicast(reliable)]
    fn cheer(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[server(reliable, validate = any)]
    fn beg(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[server(reliable, validate = any_gift)]
    fn give(&mut self, cx: &mut Context<Self>, times: u8, number: u32, item: Item);

    #[client(reliable)]
    fn ask(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[server(reliable, validate = any)]
    fn price(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[server(unreliable, validate = any)]
    fn poke(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    fn any(&self, _: &Context<Self>, _: &u32, _: &Item) -> Verdict {
        Verdict::Accept
    }

    fn any_gift(&self, _: &Context<Self>, _: &u8, _: &u32, _: &Item) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Input {
    gear: Vec<u8>,
    run: i16,
    number: u32,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Pawn {
    #[rep(interpolate, quantise = 0.125)]
    x: f32,
    #[rep]
    steps: u16,
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = v3::STEP;

    fn validate(&self, _: &Input) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.x += f32::from(input.run) * 0.25;
        self.steps += 1;
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Mote {
    #[rep(interpolate, quantise = 0.125)]
    at: [f32; 3],
    #[rep(quantise = 0.25)]
    drift: [f32; 3],
    #[rep(quantise = 0.125)]
    aim: [f32; 2],
    #[rep]
    heat: f32,
    #[rep]
    age: u32,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Chest {
    #[rep]
    coins: u32,
    #[rep]
    code: u64,
    #[rep]
    items: Vec<Item>,
}

impl Chest {
    fn of(chest: &v3::Chest, is_owner: bool) -> Self {
        let items = chest.items.iter().map(Item::of).collect();
        Self { coins: chest.coins, code: if is_owner { chest.code } else { 0 }, items }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Setting {
    number: u32,
    level: u8,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Dial {
    #[rep(from_owner = any_setting)]
    setting: Setting,
    #[rep]
    label: u16,
}

impl Dial {
    fn any_setting(&self, _: &Context<Self>, _: &Setting) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Ghost {
    #[rep]
    chill: u8,
}

any_actor!(Hero Pawn Mote Chest Dial);

impl Any {
    pub fn seen(truth: &v3::Any, rights: Rights) -> Option<Self> {
        let Rights { is_owner, is_teammate, .. } = rights;
        Some(match truth {
            v3::Any::Hero(hero) => Self::Hero(Hero {
                log: hero.log.clone(),
                health: Health(fit(hero.health)),
                mana: 0,
                bag: hero.bag.iter().map(Item::of).collect(),
                plan: if is_owner && is_teammate { hero.plan.clone() } else { Vec::new() },
                weapon: Weapon::of(&hero.weapon),
                held: Item::of(&hero.held),
                stash: hero.stash.iter().map(|(key, item)| (*key, Item::of(item))).collect(),
                badges: hero.badges.iter().map(Weapon::of).collect(),
                tree: Tree::of(&hero.tree),
                gold: if is_owner { hero.gold } else { 0 },
                loot: if hero.is_open { hero.loot } else { v3::Hero::default().loot },
                friend: hero.friend,
                motto: hero.motto,
                birth: hero.birth,
                camera: 0,
                ammo: if is_owner { hero.ammo } else { 0 },
            }),
            v3::Any::Pawn(pawn) => Self::Pawn(Pawn { x: pawn.x, steps: fit(pawn.steps) }),
            v3::Any::Mote(mote) => Self::Mote(Mote {
                at: mote.at,
                drift: mote.drift.map(|part| round(part, 0.25)),
                aim: if is_owner { mote.aim } else { [0.0; 2] },
                heat: mote.heat.clamp(f32::MIN.into(), f32::MAX.into()) as f32,
                age: mote.age,
            }),
            v3::Any::Chest(chest) => Self::Chest(Chest::of(chest, is_owner)),
            v3::Any::Dial(v3::Dial { label, knob }) => Self::Dial(Dial {
                setting: Setting { number: knob.number, level: fit(knob.level) },
                label: fit(*label),
            }),
            v3::Any::Drone(_) => return None,
        })
    }

    /// What the third release plays for a recorded replica.
    pub fn upgraded(&self, _is_mine: bool) -> v3::Any {
        match self {
            Self::Hero(hero) => v3::Any::Hero(v3::Hero {
                plan: hero.plan.clone(),
                health: hero.health.0.into(),
                held: v3::Item { grade: 8, ..hero.held.upgraded() },
                gold: hero.gold,
                stash: hero.stash.iter().map(|(key, item)| (*key, item.upgraded())).collect(),
                weapon: hero.weapon.upgraded(),
                loot: hero.loot,
                log: hero.log.clone(),
                bag: hero.bag.iter().map(Item::upgraded).collect(),
                badges: hero.badges.iter().map(Weapon::upgraded).collect(),
                tree: hero.tree.upgraded(),
                friend: hero.friend,
                motto: hero.motto,
                birth: hero.birth,
                camera: hero.camera,
                ammo: hero.ammo,
                ..v3::Hero::default()
            }),
            Self::Pawn(pawn) => v3::Any::Pawn(v3::Pawn { steps: pawn.steps.into(), x: pawn.x }),
            &Self::Mote(Mote { at, drift, aim, heat, age }) => {
                v3::Any::Mote(v3::Mote { spin: [0.0; 2], aim, at, age, drift, heat: heat.into() })
            }
            &Self::Chest(Chest { coins, code, ref items }) => {
                let items = items.iter().map(Item::upgraded).collect();
                v3::Any::Chest(v3::Chest { glow: 0, items, code, coins })
            }
            Self::Dial(Dial { setting, label }) => v3::Any::Dial(v3::Dial {
                label: (*label).into(),
                knob: v3::Setting { trim: 0, level: setting.level.into(), number: setting.number },
            }),
        }
    }
}

pub fn place(world: &mut World, key: u32, options: Spawn) {
    world.spawn_with(Chest::of(&v3::Chest::placed(key), false), options).unwrap();
}

pub fn hear(call: Call, answer: impl FnOnce(u32, &Item) -> Item) -> Heard {
    let (actor, call) = call.take::<Hero>().unwrap();
    let (name, number, item) = match call {
        HeroCall::Cheer { number, item } => ("cheer", number, item),
        HeroCall::Blink { number, item } => ("blink", number, item),
        HeroCall::Hint { number, item } => ("hint", number, item),
        HeroCall::Ask { number, item, responder } => {
            responder.send(answer(number, &item));
            ("ask", number, item)
        }
        call => panic!("{call:?} has reached a client"),
    };
    Heard { actor: actor.any(), name, number, item: item.into(), extra: None }
}

pub fn make(world: &mut World, wish: &Heard) -> Result<(Heard, Option<Pending>), Error> {
    let number = wish.number;
    let mut item = Item { notes: vec![1, 2], ..Item::of(&wish.item.upgraded()) };
    if number.is_multiple_of(4) {
        item.weapon = Some(Weapon::Whip { length: 6 });
    }
    let heard = Heard { item: item.upgraded().into(), ..wish.clone() };
    let hero = world.cast::<Hero>(wish.actor).unwrap();
    let call = world.call(hero);
    let reply = match wish.name {
        "give" => call.give(wish.extra.unwrap(), number, item).map(|()| None),
        "poke" => call.poke(number, item).map(|()| None),
        "taunt" => call.taunt(number, item).map(|()| None),
        "beg" => call.beg(number, item).map(pending),
        _ => call.price(number, item).map(pending),
    };
    Ok((heard, reply?))
}

pub fn steer(client: &mut Client, pawn: AnyRef, wish: &v3::Input) -> Option<v3::Input> {
    let gear: Vec<u8> = wish.gear.iter().copied().map(fit).collect();
    let input = Input { gear: gear.clone(), run: fit(wish.push), number: wish.number };
    client.input(client.world().cast::<Pawn>(pawn)?, input).ok()?;
    Some(v3::Input { speed: 2, gear: gear.into_iter().map(u16::from).collect(), ..*wish })
}

pub fn turn(world: &mut World, dial: AnyRef, number: u32, level: u16) -> Option<u16> {
    let dial = world.cast::<Dial>(dial)?;
    world[dial].setting = Setting { number, level: level as u8 };
    Some(level % 256)
}
