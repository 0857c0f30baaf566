//! The first release, and what each of its values is in the third, both ways. It has nothing that is
//! drawn in time, so its packets carry no time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use onrep::prelude::*;
use onrep::{Call, Error};

use super::builds::{Heard, Pending, Rights, any_actor, fit, pending, round};
use super::v3;

pub fn protocol() -> Protocol {
    let builder = Protocol::builder("versions").version(1).actor::<Player>().actor::<Coffer>();
    builder.actor::<Ghost>().predicted::<Pawn>().actor::<Mote>().build().unwrap()
}

#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weapon {
    Club(u8),
    Blade {
        is_rusty: bool,
        edge: u8,
    },
    #[default]
    Fist,
}

impl Weapon {
    fn of(weapon: &v3::Weapon) -> Self {
        match *weapon {
            v3::Weapon::Fist => Self::Fist,
            v3::Weapon::Laser { edge, .. }
            | v3::Weapon::Katana { edge, .. }
            | v3::Weapon::Sword { edge, .. } => Self::Blade { is_rusty: false, edge: fit(edge) },
            v3::Weapon::Mace(mass) => Self::Club(fit(mass)),
        }
    }

    fn upgraded(&self) -> v3::Weapon {
        match *self {
            Self::Club(mass) => v3::Weapon::Mace(mass.into()),
            Self::Blade { edge, .. } => v3::Weapon::Sword { edge: edge.into(), runes: Vec::new() },
            Self::Fist => v3::Weapon::Fist,
        }
    }
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Item {
    amount: u8,
    curse: u8,
    #[rep(quantise = 0.5)]
    weight: f32,
    weapon: Option<Weapon>,
}

impl Default for Item {
    fn default() -> Self {
        Self { amount: 0, curse: 66, weight: 0.0, weapon: None }
    }
}

impl Item {
    pub fn of(item: &v3::Item) -> Self {
        Self {
            amount: fit(item.count),
            curse: 66,
            weight: round(item.weight, 0.5),
            weapon: item.weapon.as_ref().map(Weapon::of),
        }
    }

    pub fn upgraded(&self) -> v3::Item {
        v3::Item {
            weapon: self.weapon.as_ref().map(Weapon::upgraded),
            grade: 3,
            count: self.amount.into(),
            weight: self.weight,
            label: "plain".into(),
        }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Tree {
    children: Vec<Tree>,
    value: u8,
    is_leaf: bool,
}

impl Tree {
    fn of(tree: &v3::Tree) -> Self {
        let children = tree.kids.iter().map(Self::of).collect();
        Self { children, value: fit(tree.value), is_leaf: false }
    }

    fn upgraded(&self) -> v3::Tree {
        let kids = self.children.iter().map(Self::upgraded).collect();
        v3::Tree { tint: 0, kids, value: self.value.into() }
    }
}

#[derive(Actor, Clone, Debug, PartialEq)]
#[actor(on_leave = keep)]
pub struct Player {
    #[rep]
    hp: u8,
    #[rep]
    gold: u64,
    #[rep]
    title: String,
    #[rep]
    loot: u64,
    #[rep]
    plan: Vec<u64>,
    #[rep(owner_only)]
    motto: u16,
    #[rep]
    tree: Tree,
    #[rep]
    badges: BTreeSet<Weapon>,
    #[rep]
    stash: BTreeMap<u8, Item>,
    #[rep]
    bag: Vec<Item>,
    #[rep]
    log: Vec<u16>,
    #[rep]
    held: Item,
    #[rep]
    friend: Option<AnyRef>,
    #[rep]
    weapon: Weapon,
    #[rep]
    birth: u16,
}

impl Default for Player {
    fn default() -> Self {
        Self {
            hp: 100,
            gold: 11,
            title: "squire".into(),
            loot: 12,
            plan: vec![13],
            motto: 14,
            tree: Tree::default(),
            badges: BTreeSet::new(),
            stash: BTreeMap::new(),
            bag: vec![Item::default()],
            log: Vec::new(),
            held: Item { curse: 15, ..Item::default() },
            friend: None,
            weapon: Weapon::Club(1),
            birth: 16,
        }
    }
}

#[onrep::rpcs]
impl Player {
    #[server(reliable, validate = any)]
    fn beg(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[multicast(reliable)]
    fn shout(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[server(reliable, validate = any)]
    fn donate(&mut self, cx: &mut Context<Self>, number: u32, gift: Item);

    #[server(unreliable, validate = any)]
    fn poke(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[server(reliable, validate = any)]
    fn price(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[multicast(unreliable)]
    fn blink(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    #[client(reliable)]
    fn ask(&mut self, cx: &mut Context<Self>, number: u32, item: Item) -> Item;

    #[server(reliable, validate = any)]
    fn taunt(&mut self, cx: &mut Context<Self>, number: u32, item: Item);

    fn any(&self, _: &Context<Self>, _: &u32, _: &Item) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Input {
    number: u32,
    run: i8,
    is_waving: bool,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Pawn {
    #[rep(quantise = 0.5)]
    x: f32,
}

impl Predict for Pawn {
    type Input = Input;
    const STEP: Duration = v3::STEP;

    fn validate(&self, _: &Input) -> Verdict {
        Verdict::Accept
    }

    /// Not the server's rule, so its owner is corrected.
    fn step(&mut self, input: &Input, _: &World) {
        self.x += f32::from(input.run);
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Mote {
    #[rep]
    age: u8,
    #[rep(quantise = 0.125)]
    drift: [f32; 3],
    #[rep(quantise = 0.5)]
    at: [f32; 3],
    #[rep(quantise = 0.5)]
    wobble: [f32; 3],
    #[rep(quantise = 0.125)]
    aim: [f32; 2],
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(on_leave = keep)]
pub struct Coffer {
    #[rep]
    code: u64,
    #[rep]
    coins: u8,
    #[rep]
    items: Vec<Item>,
}

impl Coffer {
    fn of(chest: &v3::Chest, is_owner: bool) -> Self {
        let items = chest.items.iter().map(Item::of).collect();
        Self { code: if is_owner { chest.code } else { 0 }, coins: fit(chest.coins), items }
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Ghost {
    #[rep]
    chill: u8,
}

any_actor!(Player Pawn Mote Coffer);

impl Any {
    pub fn seen(truth: &v3::Any, rights: Rights) -> Option<Self> {
        let Rights { is_owner, is_teammate, .. } = rights;
        Some(match truth {
            v3::Any::Hero(hero) => Self::Player(Player {
                hp: fit(hero.health),
                gold: if is_owner { hero.gold } else { 11 },
                title: "squire".into(),
                loot: if hero.is_open { hero.loot } else { v3::Hero::default().loot },
                plan: if is_teammate { hero.plan.clone() } else { vec![13] },
                motto: if is_owner { fit(hero.motto) } else { 14 },
                tree: Tree::of(&hero.tree),
                badges: hero.badges.iter().map(Weapon::of).collect(),
                stash: hero.stash.iter().map(|(key, item)| (fit(*key), Item::of(item))).collect(),
                bag: hero.bag.iter().map(Item::of).collect(),
                log: hero.log.iter().copied().map(fit).collect(),
                held: Item { curse: 15, ..Item::of(&hero.held) },
                friend: hero.friend,
                weapon: Weapon::of(&hero.weapon),
                birth: fit(hero.birth),
            }),
            v3::Any::Pawn(pawn) => Self::Pawn(Pawn { x: round(pawn.x, 0.5) }),
            v3::Any::Mote(mote) => Self::Mote(Mote {
                age: fit(mote.age),
                drift: mote.drift,
                at: mote.at.map(|part| round(part, 0.5)),
                wobble: [0.0; 3],
                aim: if is_owner { mote.aim } else { [0.0; 2] },
            }),
            v3::Any::Chest(chest) => Self::Coffer(Coffer::of(chest, is_owner)),
            v3::Any::Dial(_) | v3::Any::Drone(_) => return None,
        })
    }

    /// What the third release plays for a recorded replica.
    pub fn upgraded(&self, is_mine: bool) -> v3::Any {
        let default = v3::Hero::default();
        match self {
            Self::Player(it) => v3::Any::Hero(v3::Hero {
                plan: it.plan.clone(),
                health: it.hp.into(),
                held: v3::Item { grade: 8, label: "held".into(), ..it.held.upgraded() },
                gold: it.gold,
                stash: it
                    .stash
                    .iter()
                    .map(|(key, item)| ((*key).into(), item.upgraded()))
                    .collect(),
                weapon: it.weapon.upgraded(),
                loot: it.loot,
                log: it.log.iter().copied().map(u32::from).collect(),
                bag: it.bag.iter().map(Item::upgraded).collect(),
                badges: it.badges.iter().map(Weapon::upgraded).collect(),
                tree: it.tree.upgraded(),
                friend: it.friend,
                motto: if is_mine { it.motto.into() } else { default.motto },
                birth: it.birth.into(),
                ..default
            }),
            Self::Pawn(pawn) => v3::Any::Pawn(v3::Pawn { steps: 0, x: pawn.x }),
            &Self::Mote(Mote { age, drift, at, aim, .. }) => {
                v3::Any::Mote(v3::Mote { aim, at, age: age.into(), drift, ..v3::Mote::default() })
            }
            &Self::Coffer(Coffer { code, coins, ref items }) => {
                let items = items.iter().map(Item::upgraded).collect();
                v3::Any::Chest(v3::Chest { glow: 0, items, code, coins: coins.into() })
            }
        }
    }
}

pub fn place(world: &mut World, key: u32, options: Spawn) {
    world.spawn_with(Coffer::of(&v3::Chest::placed(key), false), options).unwrap();
}

pub fn hear(call: Call, answer: impl FnOnce(u32, &Item) -> Item) -> Heard {
    let (actor, call) = call.take::<Player>().unwrap();
    let (name, number, item) = match call {
        PlayerCall::Shout { number, item } => ("cheer", number, item),
        PlayerCall::Blink { number, item } => ("blink", number, item),
        PlayerCall::Ask { number, item, responder } => {
            responder.send(answer(number, &item));
            ("ask", number, item)
        }
        call => panic!("{call:?} has reached a client"),
    };
    Heard { actor: actor.any(), name, number, item: item.into(), extra: None }
}

pub fn make(world: &mut World, wish: &Heard) -> Result<(Heard, Option<Pending>), Error> {
    let number = wish.number;
    let item = Item { curse: 1, ..Item::of(&wish.item.upgraded()) };
    let extra = wish.extra.map(|_| 4);
    let heard = Heard { item: item.upgraded().into(), extra, ..wish.clone() };
    let player = world.cast::<Player>(wish.actor).unwrap();
    let call = world.call(player);
    let reply = match wish.name {
        "give" => call.donate(number, item).map(|()| None),
        "poke" => call.poke(number, item).map(|()| None),
        "taunt" => call.taunt(number, item).map(|()| None),
        "beg" => call.beg(number, item).map(pending),
        _ => call.price(number, item).map(pending),
    };
    Ok((heard, reply?))
}

pub fn steer(client: &mut Client, pawn: AnyRef, wish: &v3::Input) -> Option<v3::Input> {
    let input = Input { number: wish.number, run: wish.push as i8, is_waving: wish.speed > 1 };
    client.input(client.world().cast::<Pawn>(pawn)?, input).ok()?;
    Some(v3::Input { speed: 2, gear: vec![5], ..*wish })
}

/// This release has no dial.
pub fn turn(_: &mut World, _: AnyRef, _: u32, _: u16) -> Option<u16> {
    None
}
