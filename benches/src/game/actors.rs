//! The actors of the game-shaped workloads, as a game would declare them.

use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::{self as plain, Body, POSITION_STEP, TICK};

use crate::actors::{Quantised, Unit};

#[derive(Replicate, Clone, Copy, Default)]
struct Item {
    item: u32,
    count: u16,
    durability: u8,
}

/// What a player's client sends in every tick.
#[derive(Replicate, Clone, Copy, Default)]
pub struct Input {
    #[rep(quantise = POSITION_STEP)]
    velocity: [f32; 3],
    #[rep(angle = 10)]
    aim: [f32; 2],
}

impl Input {
    pub fn of(player: &plain::Player) -> Self {
        Self { velocity: player.velocity, aim: player.aim }
    }

    fn verdict(&self) -> Verdict {
        Verdict::require(self.velocity.iter().all(|speed| speed.abs() < 10.0), "runs too fast")
    }
}

/// Declares a player and a projectile, with these attributes on all that moves.
macro_rules! battle {
    ($player:ident, $projectile:ident, [$($moves:tt)*]) => {
        #[derive(Actor, Default)]
        pub struct $player {
            #[rep(position, quantise = POSITION_STEP, $($moves)*)]
            pos: [f32; 3],
            #[rep(quantise = POSITION_STEP)]
            velocity: [f32; 3],
            #[rep(angle = 10, $($moves)*)]
            aim: [f32; 2],
            #[rep]
            health: u16,
            #[rep(owner_only)]
            inventory: Vec<Item>,
            input: Input,
        }

        #[onrep::rpcs]
        impl $player {
            #[server(unreliable, validate = is_possible)]
            pub fn steer(&mut self, _: &mut Context<Self>, input: Input) {
                self.input = input;
            }

            fn is_possible(&self, _: &Context<Self>, input: &Input) -> Verdict {
                input.verdict()
            }

            #[multicast(unreliable)]
            pub fn hit(&mut self, cx: &mut Context<Self>, effect: u16);

            #[multicast(reliable)]
            pub fn killed(&mut self, cx: &mut Context<Self>, score: u16);
        }

        impl $player {
            fn set_motion(&mut self, plain: &plain::Player) {
                self.pos = plain.pos;
                self.velocity = plain.velocity;
                self.aim = plain.aim;
            }

            fn set_status(&mut self, plain: &plain::Player) {
                self.health = plain.health;
                self.inventory.clear();
                for &plain::Item { item, count, durability } in &plain.inventory {
                    self.inventory.push(Item { item, count, durability });
                }
            }

            fn body(&self) -> Body {
                let Self { pos, velocity, aim, health, .. } = *self;
                let inventory = (self.inventory.iter())
                    .map(|&Item { item, count, durability }| plain::Item { item, count, durability })
                    .collect();
                Body::Player(plain::Player { pos, velocity, aim, health, inventory })
            }
        }

        #[derive(Actor, Default)]
        pub struct $projectile {
            #[rep(position, quantise = POSITION_STEP, $($moves)*)]
            pos: [f32; 3],
            #[rep(quantise = POSITION_STEP)]
            velocity: [f32; 3],
        }

        impl $projectile {
            fn new(&plain::Projectile { pos, velocity }: &plain::Projectile) -> Self {
                Self { pos, velocity }
            }

            fn body(&self) -> Body {
                Body::Projectile(plain::Projectile { pos: self.pos, velocity: self.velocity })
            }
        }
    };
}

battle!(Player, Projectile, []);
battle!(PredictedPlayer, SmoothProjectile, [interpolate]);

impl Predict for PredictedPlayer {
    type Input = Input;
    const STEP: Duration = TICK;

    fn validate(&self, input: &Input) -> Verdict {
        input.verdict()
    }

    fn step(&mut self, input: &Input, _: &World) {
        self.velocity = input.velocity;
        self.aim = input.aim;
        for (axis, speed) in self.pos.iter_mut().zip(input.velocity) {
            *axis += speed * TICK.as_secs_f32();
        }
    }
}

/// Declares an actor with each of these as a field of its own.
macro_rules! wide {
    ([$($float:ident)*], [$($integer:ident)*], [$($flag:ident)*]) => {
        #[derive(Actor, Default)]
        pub struct Wide {
            $(#[rep(quantise = POSITION_STEP)] $float: f32,)*
            $(#[rep] $integer: u32,)*
            $(#[rep] $flag: bool,)*
        }

        impl Wide {
            fn new(plain: &plain::Wide) -> Self {
                let [$($float),*] = plain.floats;
                let [$($integer),*] = plain.integers;
                let [$($flag),*] = plain.flags;
                Self { $($float,)* $($integer,)* $($flag,)* }
            }

            fn body(&self) -> Body {
                Body::Wide(plain::Wide {
                    floats: [$(self.$float),*],
                    integers: [$(self.$integer),*],
                    flags: [$(self.$flag),*],
                })
            }
        }
    };
}

wide!(
    [f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16 f17 f18 f19],
    [i0 i1 i2 i3 i4 i5 i6 i7 i8 i9 i10 i11 i12 i13 i14 i15 i16 i17 i18 i19],
    [b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 b10 b11 b12 b13 b14 b15 b16 b17 b18 b19]
);

/// The protocol of a game whose actors are like this first one.
pub fn protocol(first: &Body, is_predicted: bool) -> Result<Protocol> {
    let builder = Protocol::builder("game");
    let builder = match first {
        Body::Walker(_) => builder.actor::<Quantised>(),
        Body::Wide(_) => builder.actor::<Wide>(),
        _ if is_predicted => builder.predicted::<PredictedPlayer>().actor::<SmoothProjectile>(),
        _ => builder.actor::<Player>().actor::<Projectile>(),
    };
    Ok(builder.build()?)
}

/// An actor of any of these types.
#[derive(Clone, Copy)]
pub enum Handle {
    Walker(Ref<Quantised>),
    Wide(Ref<Wide>),
    Player(Ref<Player>),
    Projectile(Ref<Projectile>),
    PredictedPlayer(Ref<PredictedPlayer>),
    SmoothProjectile(Ref<SmoothProjectile>),
}

/// Evaluates an expression with the reference that a handle holds, whatever its type.
macro_rules! with_ref {
    ($handle:expr, $actor:ident => $value:expr) => {
        match $handle {
            Handle::Walker($actor) => $value,
            Handle::Wide($actor) => $value,
            Handle::Player($actor) => $value,
            Handle::Projectile($actor) => $value,
            Handle::PredictedPlayer($actor) => $value,
            Handle::SmoothProjectile($actor) => $value,
        }
    };
}

impl Quantised {
    fn body(&self) -> Body {
        Body::Walker(self.to_plain())
    }
}

impl Handle {
    pub fn spawn(world: &mut World, body: &Body, rules: Spawn, is_predicted: bool) -> Result<Self> {
        Ok(match body {
            Body::Walker(plain) => {
                Self::Walker(world.spawn_with(Quantised::from_plain(plain), rules)?)
            }
            Body::Wide(plain) => Self::Wide(world.spawn_with(Wide::new(plain), rules)?),
            Body::Player(plain) if is_predicted => {
                let mut player = PredictedPlayer::default();
                player.set_motion(plain);
                player.set_status(plain);
                Self::PredictedPlayer(world.spawn_with(player, rules)?)
            }
            Body::Player(plain) => {
                let mut player = Player::default();
                player.set_motion(plain);
                player.set_status(plain);
                Self::Player(world.spawn_with(player, rules)?)
            }
            Body::Projectile(plain) if is_predicted => {
                Self::SmoothProjectile(world.spawn_with(SmoothProjectile::new(plain), rules)?)
            }
            Body::Projectile(plain) => {
                Self::Projectile(world.spawn_with(Projectile::new(plain), rules)?)
            }
        })
    }

    /// Makes the server's actor like `body`. A predicted player is moved by its inputs alone.
    pub fn write(self, world: &mut World, body: &Body) {
        match (self, body) {
            (Self::Walker(actor), Body::Walker(plain)) => {
                world[actor].place(plain.pos, plain.yaw);
                world[actor].set_health(plain.health);
            }
            (Self::Wide(actor), Body::Wide(plain)) => world[actor] = Wide::new(plain),
            (Self::Player(actor), Body::Player(plain)) => {
                world[actor].set_motion(plain);
                world[actor].set_status(plain);
            }
            (Self::PredictedPlayer(actor), Body::Player(plain)) => world[actor].set_status(plain),
            (Self::Projectile(actor), Body::Projectile(plain)) => world[actor].pos = plain.pos,
            (Self::SmoothProjectile(actor), Body::Projectile(plain)) => {
                world[actor].pos = plain.pos;
            }
            _ => unreachable!("an actor keeps its kind"),
        }
    }

    pub fn any(self) -> AnyRef {
        with_ref!(self, actor => actor.any())
    }

    /// The actor as the server has it.
    pub fn read(self, world: &World) -> Option<Body> {
        with_ref!(self, actor => world.get(actor).ok().map(|actor| actor.body()))
    }

    /// The actor as a client has received it, with no smoothing.
    pub fn received(self, client: &Client) -> Option<Body> {
        with_ref!(self, actor => client.received(actor).map(|actor| actor.body()))
    }

    pub fn multicast(self, world: &mut World, reliable: bool, value: u16) -> Result<()> {
        match (self, reliable) {
            (Self::Player(actor), true) => world.call(actor).killed(value)?,
            (Self::Player(actor), false) => world.call(actor).hit(value)?,
            (Self::PredictedPlayer(actor), true) => world.call(actor).killed(value)?,
            (Self::PredictedPlayer(actor), false) => world.call(actor).hit(value)?,
            _ => unreachable!("only players make calls"),
        }
        Ok(())
    }

    /// Sends an input for a player, once its client has it.
    pub fn steer(self, client: &mut Client, input: Input) -> Result<()> {
        match self {
            _ if !client.world().contains(self.any()) => {}
            Self::Player(actor) => client.world_mut().call(actor).steer(input)?,
            Self::PredictedPlayer(actor) => client.input(actor, input)?,
            _ => {}
        }
        Ok(())
    }
}

/// Whether a call is the reliable multicast.
pub fn is_kill(call: &onrep::Call) -> bool {
    matches!(call.get::<Player>(), Some((_, PlayerCall::Killed { .. })))
        || matches!(call.get::<PredictedPlayer>(), Some((_, PredictedPlayerCall::Killed { .. })))
}
