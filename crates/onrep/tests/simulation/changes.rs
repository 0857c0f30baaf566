//! Random changes to an actor's fields. Many undo an earlier one, to catch a lost A → B → A.

use fastrand::Rng;
use onrep::{AnyRef, RigidBody};

use crate::actors::{Item, Order, Stash, Thing};
use crate::model::GROUPS;
use crate::secrets::{Place, Secrets};

/// Collections stay this short, so that only a blob makes a record larger than a datagram.
const MAX_LEN: usize = 6;

pub struct Changer<'a> {
    pub rng: &'a mut Rng,
    pub secrets: &'a mut Secrets,
    pub actor: usize,
    /// What new references point at.
    pub other: AnyRef,
    /// The side of the square on which actors are placed.
    pub side: f32,
}

pub fn place(rng: &mut Rng, side: f32) -> [f32; 2] {
    [0; 2].map(|_| rng.i8(-64..64) as f32 / 128.0 * side)
}

/// A step of any size, mostly small.
fn step(rng: &mut Rng) -> i32 {
    rng.i32(..) >> if rng.bool() { 30 } else { rng.u32(..31) }
}

fn edit_list<T>(rng: &mut Rng, list: &mut Vec<T>, new: T) {
    match rng.u8(..12) {
        0 => list.clear(),
        1 => rng.shuffle(list),
        2..5 if !list.is_empty() => _ = list.remove(rng.usize(..list.len())),
        _ if list.len() == MAX_LEN => list[rng.usize(..MAX_LEN)] = new,
        _ => list.insert(rng.usize(..=list.len()), new),
    }
}

impl Changer<'_> {
    /// Changes a field that both types have.
    pub fn change_flare(&mut self, thing: &mut Thing) {
        match self.rng.u8(..6) {
            0 => thing.at = place(self.rng, self.side),
            1 | 2 => thing.at[self.rng.usize(..2)] += self.rng.i8(-12..=12) as f32 / 4.0,
            3 => thing.score ^= 1,
            _ => thing.score = thing.score.wrapping_add(step(self.rng)),
        }
    }

    pub fn change(&mut self, thing: &mut Thing, bulky: bool) {
        let rng = &mut *self.rng;
        let mut marker = |place| self.secrets.mint(self.actor, place);
        let mut stash = |rng: &mut Rng, stash: &mut Stash, place| match rng.u8(..4) {
            0 => stash.gold = stash.gold.wrapping_add(step(rng)),
            1 => stash.weight += step(rng) as f32,
            _ => edit_list(rng, &mut stash.marks, marker(place)),
        };
        // Often, so that a body changes in tick after tick, along with anything else.
        if rng.bool() {
            move_body(rng, &mut thing.body);
        }
        match rng.u8(..if bulky { 40 } else { 32 }) {
            0 => thing.heat += rng.i8(..) as f32 / 16.0,
            1..4 => change_order(rng, &mut thing.order),
            4 => thing.target = rng.u8(..4).gt(&0).then_some(self.other),
            5..8 => {
                let item = Item { count: rng.u16(..3), maker: self.other, runes: Vec::new() };
                edit_list(rng, &mut thing.bag, item);
            }
            8..10 => {
                if let Some(item) = rng.choice(&mut thing.bag) {
                    let rune = rng.i8(-2..2);
                    item.count ^= rng.u16(..2);
                    edit_list(rng, &mut item.runes, rune);
                }
            }
            10 => thing.index.entry(rng.u8(..3)).or_default().push(rng.char(..)),
            11 => _ = thing.index.remove(&rng.u8(..3)),
            12 => thing.team = rng.u8(..GROUPS),
            13 => thing.open ^= true,
            14..16 => stash(rng, &mut thing.pocket, Place::Pocket),
            16..18 => stash(rng, &mut thing.plan, Place::Plan),
            18..20 => stash(rng, &mut thing.chest, Place::Chest),
            20..24 => {
                let fields = [
                    (&mut thing.badge, Place::Badge),
                    (&mut thing.rumour, Place::Rumour),
                    (&mut thing.steering, Place::Steering),
                    (&mut thing.trail, Place::Trail),
                    (&mut thing.birthmark, Place::Birthmark),
                    (&mut thing.heirloom, Place::Heirloom),
                    (&mut thing.karma, Place::Karma),
                ];
                let (field, place) = rng.choice(fields).unwrap();
                *field = marker(place);
            }
            24..32 => self.change_flare(thing),
            _ => change_blob(rng, &mut thing.blob),
        }
    }
}

/// Moves a body roughly as its velocity says, and changes any of its other parts.
fn move_body(rng: &mut Rng, body: &mut RigidBody) {
    let add = |value: &mut f32, steps: f32| {
        let steps = (*value * 100.0 + steps).round().clamp(-1e5, 1e5) as i32;
        *value = (f64::from(steps) * 0.01) as f32;
    };
    for (position, velocity) in body.position.iter_mut().zip(body.velocity) {
        add(position, velocity * 100.0 / 30.0);
    }
    let axis = rng.usize(..3);
    match rng.u8(..8) {
        0..3 => add(&mut body.velocity[axis], rng.i16(-900..900).into()),
        3 => add(&mut body.spin[axis], rng.i16(-300..300).into()),
        4 => add(&mut body.position[axis], step(rng) as f32),
        5 => body.sleeping ^= true,
        _ => {
            let scale = 511.0 / std::f64::consts::FRAC_1_SQRT_2;
            let mut parts: Vec<f64> =
                (0..3).map(|_| f64::from(rng.i16(-300..300)) / scale).collect();
            let largest = (1.0 - parts.iter().map(|part| part * part).sum::<f64>()).sqrt();
            parts.insert(rng.usize(..4), largest);
            body.rotation = std::array::from_fn(|at| parts[at] as f32);
        }
    }
}

fn change_order(rng: &mut Rng, order: &mut Order) {
    match (rng.u8(..8), &mut *order) {
        (0, _) => *order = Order::Idle,
        (1, _) => *order = Order::Go(step(rng), 0),
        (2, _) => {
            *order = Order::Patrol { laps: rng.u32(..3), stops: vec![5; rng.usize(..=MAX_LEN)] }
        }
        (_, Order::Idle) => *order = Order::Then(rng.u8(..2), Box::default()),
        (_, Order::Go(x, y)) => (*x, *y) = (x.wrapping_add(step(rng)), *y ^ rng.i16(0..2)),
        (_, Order::Patrol { stops, .. }) => {
            let stop = rng.u16(..);
            edit_list(rng, stops, stop);
        }
        (_, Order::Then(_, next)) => change_order(rng, next),
    }
}

fn change_blob(rng: &mut Rng, blob: &mut Vec<u8>) {
    match rng.u8(..6) {
        _ if blob.is_empty() => {
            // Some are just either side of what a datagram holds.
            blob.resize(if rng.bool() { rng.usize(950..1100) } else { rng.usize(1100..2600) }, 0);
            rng.fill(blob);
        }
        0 => blob.clear(),
        1 => _ = blob.drain(..rng.usize(..=blob.len().min(9))),
        2 => blob.insert(rng.usize(..blob.len()), rng.u8(..)),
        _ => *rng.choice(blob).unwrap() ^= 1,
    }
}
