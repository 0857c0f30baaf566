//! The game's actor types. Their handlers only write down what they were told.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use onrep::prelude::*;
use onrep::{RigidBody, Tracked};

pub static PROTOCOL: LazyLock<Protocol> = LazyLock::new(|| {
    Protocol::builder("simulation").actor::<Thing>().actor::<Flare>().build().unwrap()
});

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub count: u16,
    pub maker: AnyRef,
    pub runes: Vec<i8>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Idle,
    Go(i32, i16),
    Patrol {
        laps: u32,
        stops: Vec<u16>,
    },
    Then(u8, Box<Order>),
}

/// A component that one condition covers whole.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Stash {
    pub gold: i32,
    pub weight: f32,
    pub marks: Vec<u64>,
}

/// Each `u64` in it is a [marker](crate::secrets), or zero.
#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Thing {
    #[rep]
    pub name: u32,
    #[rep(position, quantise = 0.25)]
    pub at: [f32; 2],
    #[rep(notify = on_score)]
    pub score: i32,
    #[rep(quantise = 0.5)]
    pub heat: f32,
    /// Always a value that quantising leaves as it is.
    #[rep]
    pub body: RigidBody,
    #[rep]
    pub order: Order,
    #[rep(notify = on_target)]
    pub target: Option<AnyRef>,
    #[rep(edits = on_bag)]
    pub bag: Vec<Item>,
    #[rep(edits = on_index)]
    pub index: BTreeMap<u8, String>,
    #[rep]
    pub blob: Tracked<Vec<u8>>,
    #[rep]
    pub team: u8,
    #[rep]
    pub open: bool,
    #[rep]
    pub badge: u64,
    #[rep(owner_only)]
    pub pocket: Stash,
    #[rep(group = team)]
    pub plan: Stash,
    #[rep(when = is_open)]
    pub chest: Stash,
    #[rep(skip_owner)]
    pub rumour: u64,
    #[rep(autonomous_only)]
    pub steering: u64,
    #[rep(simulated_only)]
    pub trail: u64,
    #[rep(initial_only)]
    pub birthmark: u64,
    #[rep(initial_or_owner)]
    pub heirloom: u64,
    #[rep(save_only)]
    pub karma: u64,
}

/// A second layout, so that a slot's next actor can be of another type. The model holds it as a
/// [`Thing`] with only these fields.
#[derive(Actor, Clone, Debug, Default)]
pub struct Flare {
    #[rep(position, interpolate)]
    pub at: [f32; 2],
    #[rep]
    pub score: i32,
    #[rep]
    pub name: u32,
}

impl From<&Thing> for Flare {
    fn from(thing: &Thing) -> Self {
        Self { at: thing.at, score: thing.score, name: thing.name }
    }
}

impl From<Flare> for Thing {
    fn from(Flare { at, score, name }: Flare) -> Self {
        Self { at, score, name, ..Self::default() }
    }
}

#[derive(Debug)]
pub enum Notification {
    Score { old: i32, seen: Box<Thing> },
    Target { old: Option<AnyRef>, resolves: bool },
    Bag(Vec<Edit<usize, Item>>),
    Index(Vec<Edit<u8, String>>),
}

thread_local! {
    /// Those that have run since the last event.
    pub static NOTIFIED: RefCell<Vec<Notification>> = const { RefCell::new(Vec::new()) };
}

fn note(notification: Notification) {
    NOTIFIED.with_borrow_mut(|notified| notified.push(notification));
}

/// The validator's rule.
pub fn is_allowed(number: u32) -> bool {
    !number.is_multiple_of(7)
}

#[onrep::rpcs]
impl Thing {
    #[server(reliable, validate = check)]
    fn ask(&mut self, cx: &mut Context<Self>, number: u32);
    #[server(unreliable, validate = check)]
    fn nudge(&mut self, cx: &mut Context<Self>, number: u32);
    #[client(reliable)]
    fn tell(&mut self, cx: &mut Context<Self>, number: u32, about: AnyRef, padding: Vec<u8>);
    #[client(unreliable)]
    fn whisper(&mut self, cx: &mut Context<Self>, number: u32, about: AnyRef);
    #[multicast(reliable)]
    fn announce(&mut self, cx: &mut Context<Self>, number: u32, about: AnyRef);
    #[multicast(unreliable)]
    fn chime(&mut self, cx: &mut Context<Self>, number: u32, about: AnyRef);

    fn check(&self, _: &Context<Self>, number: &u32) -> Verdict {
        Verdict::require(is_allowed(*number), "a multiple of seven")
    }

    fn team(&self) -> Group {
        Group::new(self.team.into())
    }

    fn is_open(&self) -> bool {
        self.open
    }

    fn on_score(&mut self, _: &mut Context<Self>, old: &i32) {
        note(Notification::Score { old: *old, seen: Box::new(self.clone()) });
    }

    fn on_target(&mut self, cx: &mut Context<Self>, old: &Option<AnyRef>) {
        let resolves = self.target.is_some_and(|target| cx.contains(target));
        note(Notification::Target { old: *old, resolves });
    }

    fn on_bag(&mut self, _: &mut Context<Self>, edits: &[Edit<usize, Item>]) {
        note(Notification::Bag(edits.to_vec()));
    }

    fn on_index(&mut self, _: &mut Context<Self>, edits: &[Edit<u8, String>]) {
        note(Notification::Index(edits.to_vec()));
    }
}

/// The key and value of the level's actor with this number. Only public fields are set, since
/// every client has the level.
pub fn level_actor(number: usize) -> (String, Thing) {
    let thing = Thing {
        name: number as u32 + 1,
        at: [4.0 * number as f32 + 1.0, -3.0],
        score: 1000,
        order: Order::Go(70, -70),
        bag: vec![Item { count: 9, maker: AnyRef::default(), runes: vec![1, 2, 3] }; 2],
        ..Thing::default()
    };
    (format!("level {number}"), thing)
}
