//! What the server's game does to its world, at random.

use fastrand::Rng;
use onrep::prelude::*;

use super::builds::{Build, VAULT};
use super::model::Model;
use super::v3::{Chest, Dial, Drone, Hero, Item, Mote, Pawn, Setting, Tree, Weapon};
use crate::authority::client_id;

/// No release but the newest has a dial's trim, and a write of an older one has to leave it as it is.
pub const TRIM: u8 = 7;
const MAX_STRAYS: usize = 4;

/// The actors that a client owns for the whole game.
#[derive(Clone, Copy)]
pub struct Kit {
    pub hero: AnyRef,
    pub pawn: AnyRef,
    pub dial: AnyRef,
}

/// About half of these fit a byte, and some fit no older type.
fn number(rng: &mut Rng) -> u32 {
    let most = rng.choice([4, 255, 300, 70_000, 1 << 30]).unwrap();
    rng.u32(..=most)
}

fn signed(rng: &mut Rng) -> i32 {
    number(rng) as i32 * rng.choice([1, 1, -1]).unwrap()
}

fn eighths(rng: &mut Rng, most: i16) -> f32 {
    f32::from(rng.i16(-most..=most)) * 0.125
}

fn weapon(rng: &mut Rng) -> Weapon {
    let edge = number(rng);
    match rng.u8(..5) {
        0 => Weapon::Fist,
        1 => Weapon::Laser { charge: rng.u8(..), edge },
        2 => Weapon::Katana { folds: rng.u16(..), edge },
        3 => Weapon::Sword { edge, runes: (0..rng.u8(..4)).map(|_| rng.u16(..400)).collect() },
        _ => Weapon::Mace(signed(rng)),
    }
}

pub fn item(rng: &mut Rng) -> Item {
    let mut item = Item::default();
    for _ in 0..4 {
        change_item(&mut item, rng);
    }
    item
}

fn change_item(item: &mut Item, rng: &mut Rng) {
    match (rng.u8(..7), &mut item.weapon) {
        (0, Some(Weapon::Sword { runes, .. })) => runes.push(rng.u16(..400)),
        (0 | 1, held) => *held = Some(weapon(rng)),
        (2, held) => *held = None,
        (3, _) => item.grade = rng.u8(..),
        (4, _) => item.count = signed(rng),
        (5, _) => item.weight = eighths(rng, 100),
        _ => item.label.insert(rng.usize(..=item.label.len()), rng.lowercase()),
    }
}

fn change_tree(tree: &mut Tree, rng: &mut Rng) {
    let kid = rng.usize(..=tree.kids.len());
    match rng.u8(..8) {
        0..5 if kid < tree.kids.len() => change_tree(&mut tree.kids[kid], rng),
        5 if kid < tree.kids.len() => _ = tree.kids.remove(kid),
        6 => tree.value = number(rng),
        7 => tree.tint = rng.u8(..),
        _ => tree.kids.insert(kid, Tree { tint: 1, kids: Vec::new(), value: number(rng) }),
    }
}

fn edit<T>(
    list: &mut Vec<T>,
    rng: &mut Rng,
    mut new: impl FnMut(&mut Rng) -> T,
    mut change: impl FnMut(&mut T, &mut Rng),
) {
    for _ in 0..rng.u8(1..4) {
        let at = rng.usize(..=list.len());
        match rng.u8(..40) {
            0 => list.truncate(at),
            1 => list.rotate_left(at),
            2..10 if at < list.len() => _ = list.remove(at),
            10..24 if at < list.len() => change(&mut list[at], rng),
            24..30 => list.push(new(rng)),
            _ => list.insert(at, new(rng)),
        }
    }
}

fn change_hero(hero: &mut Hero, model: &mut Model, rng: &mut Rng) {
    // Only one key is past a byte, since which of two entries an older client gets is not promised.
    let key = rng.choice([0, 1, 2, 3, 100, 200, 300]).unwrap();
    match rng.u8(..28) {
        0 => hero.team = rng.u8(..2),
        1 => hero.is_open ^= true,
        2 | 3 => edit(&mut hero.plan, rng, |_| model.mint(), |it, _| *it = 0),
        4 => hero.health = signed(rng),
        5 => hero.health += rng.i32(-3..=3),
        6 | 7 => change_item(&mut hero.held, rng),
        8 => hero.gold = model.mint(),
        9 | 10 => change_item(hero.stash.entry(key).or_default(), rng),
        11 => _ = hero.stash.remove(&key),
        12 => hero.weapon = weapon(rng),
        13 => hero.loot = model.mint(),
        14..17 => edit(&mut hero.log, rng, number, |it, rng| *it = number(rng)),
        17..21 => edit(&mut hero.bag, rng, item, change_item),
        21 => _ = hero.badges.insert(weapon(rng)),
        22 => hero.badges.retain(|_| rng.u8(..4) > 0),
        23 | 24 => change_tree(&mut hero.tree, rng),
        25 => hero.motto = number(rng),
        26 => hero.birth = number(rng),
        _ => [hero.whisper, hero.camera, hero.ammo] = [(); 3].map(|()| number(rng)),
    }
}

fn hero(model: &mut Model, rng: &mut Rng) -> Hero {
    let mut hero = Hero { birth: number(rng), gold: model.mint(), ..Hero::default() };
    for _ in 0..rng.u8(..20) {
        change_hero(&mut hero, model, rng);
    }
    // These are larger than a datagram.
    match rng.u8(..12) {
        0 => hero.log.extend((0..700).map(|_| number(rng))),
        1 => hero.bag.extend((0..120).map(|_| item(rng))),
        _ => {}
    }
    hero
}

pub fn all<T: Actor>(world: &World) -> Vec<Ref<T>> {
    let mut all: Vec<_> = world.iter().map(|(actor, _)| actor).collect();
    all.sort_unstable();
    all
}

pub fn set_up(world: &mut World, model: &mut Model, rng: &mut Rng) -> Vec<Kit> {
    Build::V3.place_vault(world);
    let drone = world.spawn(Drone { code: model.mint() }).unwrap();
    let carried = Spawn::new().owner(drone).relevancy(Relevancy::WithOwner);
    world.spawn_with(Mote::default(), carried).unwrap();
    let clients = model.clients;
    let kit = |client| {
        let owned = || Spawn::new().owner(client_id(client));
        let dial = Dial { label: 0, knob: Setting { trim: TRIM, ..Setting::default() } };
        Kit {
            hero: world.spawn_with(hero(model, rng), owned()).unwrap().any(),
            pawn: world.spawn_with(Pawn::default(), owned()).unwrap().any(),
            dial: world.spawn_with(dial, owned()).unwrap().any(),
        }
    };
    (0..clients).map(kit).collect()
}

pub fn move_motes(world: &mut World, rng: &mut Rng) {
    for mote in all::<Mote>(world) {
        if rng.u8(..8) == 0 {
            continue;
        }
        let mote = &mut world[mote];
        mote.at = std::array::from_fn(|axis| mote.at[axis] + mote.drift[axis]);
        mote.age += rng.u32(..6);
        match rng.u8(..16) {
            0..4 => mote.drift[rng.usize(..3)] += eighths(rng, 4),
            4..7 => mote.spin[rng.usize(..2)] += eighths(rng, 9),
            7..12 => mote.aim[rng.usize(..2)] += eighths(rng, 9),
            12 => mote.heat = rng.choice([0.1, -7.5, 1e300, -1e39]).unwrap(),
            _ => {}
        }
    }
}

pub fn do_something(world: &mut World, model: &mut Model, kits: &[Kit], rng: &mut Rng) {
    let number_of_client = rng.usize(..kits.len());
    let client = client_id(number_of_client);
    let heroes = all::<Hero>(world);
    let one = *rng.choice(&heroes).unwrap();
    let chest = rng.choice(all::<Chest>(world));
    // The actors that come and go, and change hands. The first mote is the drone's.
    let others = heroes[kits.len()..].iter().map(|it| it.any());
    let strays: Vec<_> = others.chain(all::<Mote>(world)[1..].iter().map(|it| it.any())).collect();
    let stray = rng.choice(&strays).copied();
    match (rng.u8(..100), stray, chest) {
        (0..5, ..) if strays.len() < MAX_STRAYS => _ = world.spawn(hero(model, rng)).unwrap(),
        (5..12, ..) if strays.len() < MAX_STRAYS => _ = world.spawn(Mote::default()).unwrap(),
        (12..14, Some(stray), _) => _ = model.doomed.insert(stray),
        (14..20, Some(stray), _) => {
            world.reset_visibility(stray, client).unwrap();
            model.hidden.remove(&(stray, number_of_client));
            world.set_owner(stray, client).unwrap();
        }
        (20, Some(stray), _) => world.clear_owner(stray).unwrap(),
        (21..24, Some(stray), _) if world.owning_client(stray) != Some(client) => {
            world.hide(stray, client).unwrap();
            model.hidden.insert((stray, number_of_client));
        }
        (24..28, ..) => {
            if let Some((actor, client)) = model.hidden.pop_first() {
                _ = world.reset_visibility(actor, client_id(client));
            }
        }
        (28..33, ..) => world.join_group(client, Group::new(rng.u64(..2))),
        (33..36, ..) => world.leave_group(client, Group::new(rng.u64(..2))),
        (36..38, _, Some(chest)) => edit(&mut world[chest].items, rng, item, change_item),
        (38, _, Some(chest)) => world[chest].coins = number(rng),
        (39, _, Some(chest)) => world[chest].glow = rng.u8(..),
        (40..42, _, Some(chest)) => world[chest].code = model.mint(),
        (42, _, Some(chest)) => world.set_owner(chest, client).unwrap(),
        (43, _, Some(chest)) if rng.u8(..3) == 0 => _ = model.doomed.insert(chest.any()),
        (44, ..) if rng.bool() => {
            trace!("the vault starts afresh");
            world.unload_level(VAULT);
            Build::V3.place_vault(world);
        }
        (45, ..) => world.each::<Drone>(|_, drone| drone.code = model.mint()),
        (46, ..) => {
            let dial = world.cast::<Dial>(kits[number_of_client].dial).unwrap();
            world[dial].label = number(rng);
        }
        (47, ..) => world[one].friend = stray.or(Some(kits[number_of_client].dial)),
        _ => change_hero(&mut world[one], model, rng),
    }
}
