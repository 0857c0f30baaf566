//! The actors. Each holds a [`Core`], and its handlers pass every call to the model.

use std::time::Duration;

use onrep::prelude::*;
use onrep::{FinalState, Limits};

use super::ledger::{Order, Receipt, is_allowed};
use super::model::{Shared, Side, shared};

pub const STEP: Duration = Duration::from_millis(40);

pub fn protocol(replies: usize) -> Protocol {
    let builder = Protocol::builder("travel").limits(Limits::default().replies(replies));
    builder.actor::<Prop>().predicted::<Pawn>().actor::<Dial>().actor::<Bird>().build().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Prop,
    Pawn,
    Dial,
    Bird,
}

/// The state that the model knows. No number in it is written twice, but for zero and a placed one.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Core {
    /// The number of its life, unless it was placed.
    pub name: u32,
    pub left: u32,
    pub right: u32,
    pub log: Vec<u32>,
    #[rep(owner_only)]
    pub secret: u32,
}

#[onrep::rpcs(component)]
impl Core {
    #[server(reliable, validate = may_order)]
    fn charge(&mut self, cx: &mut Context, order: Order) -> Receipt {
        let this = cx.this();
        let receipt = shared(cx).lock().serve(cx, this, self, order);
        if order.defers() {
            cx.defer(move |world| shared(world).lock().serve_deferred(world, order));
        }
        receipt
    }

    #[server(reliable, validate = may_order)]
    fn audit(&mut self, cx: &mut Context, order: Order) -> Receipt;

    #[server(unreliable, validate = may_order)]
    fn nudge(&mut self, cx: &mut Context, order: Order) {
        shared(cx).lock().check_order(cx.this(), order);
    }

    fn may_order(&self, _: &Context, order: &Order) -> Verdict {
        Verdict::require(is_allowed(order.number), "a multiple of seven")
    }

    #[client(reliable, validate = may_order)]
    fn confirm(&mut self, cx: &mut Context, order: Order) -> Receipt {
        let this = cx.this();
        confirm(cx, this, self, order)
    }

    #[client(reliable, validate = may_order)]
    fn review(&mut self, cx: &mut Context, order: Order) -> Receipt;

    #[multicast(reliable)]
    fn ring(&mut self, cx: &mut Context, life: u32) {
        if let Some(side) = side(cx) {
            shared(cx).lock().check_meant(side, cx.this(), self, life);
        }
    }

    #[multicast(unreliable)]
    fn flash(&mut self, cx: &mut Context, life: u32) {
        if let Some(side) = side(cx) {
            shared(cx).lock().check_flashed(side, cx.this(), self, life);
        }
    }
}

/// `None` in a playback.
fn side(world: &World) -> Option<Side> {
    world.resource().ok().copied()
}

fn confirm(world: &World, this: AnyRef, core: &Core, order: Order) -> Receipt {
    let Some(side) = side(world) else { return Receipt::default() };
    let shared: Shared = shared(world);
    let mut model = shared.lock();
    model.check_meant(side, this, core, order.life);
    model.ledger.note_run(order);
    model.ledger.answer(order, None)
}

#[derive(Actor, Default)]
#[actor(on_leave = keep)]
pub struct Prop {
    #[rep(position)]
    pub at: [f32; 2],
    #[rep]
    pub core: Core,
}

#[onrep::rpcs]
impl Prop {
    #[server(reliable, validate = may_order)]
    fn buy(&mut self, cx: &mut Context<Self>, order: Order) -> Receipt {
        let this = cx.this().any();
        let receipt = shared(cx).lock().serve(cx, this, &mut self.core, order);
        if order.defers() {
            cx.defer(move |world| shared(world).lock().serve_deferred(world, order));
        }
        receipt
    }

    #[server(reliable, validate = may_order)]
    fn quote(&mut self, cx: &mut Context<Self>, order: Order) -> Receipt;

    fn may_order(&self, _: &Context<Self>, order: &Order) -> Verdict {
        Verdict::require(is_allowed(order.number), "a multiple of seven")
    }

    #[client(reliable, validate = may_order)]
    fn sign(&mut self, cx: &mut Context<Self>, order: Order) -> Receipt {
        confirm(cx, cx.this().any(), &self.core, order)
    }

    #[client(reliable, validate = may_order)]
    fn choose(&mut self, cx: &mut Context<Self>, order: Order) -> Receipt;
}

#[derive(Actor, Default)]
#[actor(on_leave = keep)]
pub struct Pawn {
    #[rep]
    pub core: Core,
    /// The life that the last input was meant for.
    #[rep]
    pub driven_as: u32,
}

impl Predict for Pawn {
    /// The life that it is meant for.
    type Input = u32;
    const STEP: Duration = STEP;

    fn validate(&self, _: &u32) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, life: &u32, _: &World) {
        self.driven_as = *life;
    }

    fn after_step(&mut self, life: &u32, cx: &mut Context<Self>) {
        shared(cx).lock().check_control("an input", cx.this().any(), *life);
    }
}

#[derive(Actor, Default)]
#[actor(on_leave = keep)]
pub struct Dial {
    /// The life that it was written for, and a count.
    #[rep(from_owner = may_turn)]
    pub turned: (u32, u8),
    #[rep]
    pub core: Core,
}

impl Dial {
    fn may_turn(&self, cx: &Context<Self>, (life, count): &(u32, u8)) -> Verdict {
        shared(cx).lock().check_control("a write", cx.this().any(), *life);
        Verdict::require(count % 5 != 0, "a multiple of five")
    }
}

#[derive(Actor, Default)]
#[actor(with_motion, on_leave = keep)]
pub struct Bird {
    #[rep(interpolate)]
    pub height: f32,
    /// Never written. A late write for a dial that had its key has to be told from one of these.
    #[rep(from_owner = may_sing)]
    pub song: Vec<String>,
    #[rep]
    pub core: Core,
}

impl Bird {
    fn may_sing(&self, _: &Context<Self>, song: &impl std::fmt::Debug) -> Verdict {
        panic!("a write of {song:?} has reached another life");
    }
}

/// All the replicated fields of an actor of any type.
#[derive(Clone, Debug, PartialEq)]
pub struct Whole {
    pub kind: Kind,
    pub core: Core,
    /// A prop's place, or a bird's height.
    pub at: f32,
    /// What its owner has set: a pawn's `driven_as`, or a dial's `turned`.
    pub control: (u32, u8),
}

impl Whole {
    pub fn new(kind: Kind, core: Core, at: f32) -> Self {
        let at = if matches!(kind, Kind::Prop | Kind::Bird) { at } else { 0.0 };
        Self { kind, core, at, control: (0, 0) }
    }

    fn of(
        prop: Option<&Prop>,
        pawn: Option<&Pawn>,
        dial: Option<&Dial>,
        bird: Option<&Bird>,
    ) -> Option<Self> {
        let (kind, core, at, control) = match (prop, pawn, dial, bird) {
            (Some(it), ..) => (Kind::Prop, &it.core, it.at[0], (0, 0)),
            (_, Some(it), ..) => (Kind::Pawn, &it.core, 0.0, (it.driven_as, 0)),
            (.., Some(it), _) => (Kind::Dial, &it.core, 0.0, it.turned),
            (.., Some(it)) => (Kind::Bird, &it.core, it.height, (0, 0)),
            _ => return None,
        };
        Some(Self { kind, core: core.clone(), at, control })
    }

    pub fn read(world: &World, actor: AnyRef) -> Option<Self> {
        fn get<T: Actor>(world: &World, actor: AnyRef) -> Option<&T> {
            world.get(world.cast(actor)?).ok()
        }
        Self::of(get(world, actor), get(world, actor), get(world, actor), get(world, actor))
    }

    pub fn last(state: &FinalState) -> Self {
        Self::of(state.get(), state.get(), state.get(), state.get()).unwrap()
    }

    pub fn spawn(self, world: &mut World, options: Spawn) -> AnyRef {
        let Self { kind, core, at, .. } = self;
        match kind {
            Kind::Prop => world.spawn_with(Prop { at: [at, 0.0], core }, options).map(Ref::any),
            Kind::Pawn => world.spawn_with(Pawn { core, driven_as: 0 }, options).map(Ref::any),
            Kind::Dial => world.spawn_with(Dial { core, turned: (0, 0) }, options).map(Ref::any),
            Kind::Bird => {
                world.spawn_with(Bird { core, height: at, song: Vec::new() }, options).map(Ref::any)
            }
        }
        .unwrap()
    }
}

pub fn typed<T>(actor: AnyRef) -> Ref<T> {
    Ref::from_id(actor.id())
}
