//! A list of an enum with many variants, beside one of an enum with two of the same size.

use anyhow::Result;
use fastrand::Rng;
use onrep::prelude::*;

use super::case::{Case, Comparison, LINEAR, Measured, Trial, median_ms};
use super::stage::Stage;

const TICKS: usize = 41;

pub const ENUM_ELEMENTS: Case = Case {
    name: "enum-elements",
    input: "A Vec of N elements of an enum with 50 variants, one replaced a tick",
    cost: "the server's median tick and the client's frame together",
    size: 10_000,
    max_ratio: Some(LINEAR),
    measure,
};

/// An enum of these variants, an actor with a list of it, and a function that plays with that.
macro_rules! game {
    ($play:ident, $actor:ident, $order:ident: $($variant:ident)*) => {
        #[derive(Replicate, PartialEq)]
        enum $order { $($variant(u64, u64)),* }

        #[derive(Actor, Default, PartialEq)]
        struct $actor {
            #[rep]
            orders: Vec<$order>,
        }

        fn $play(trial: Trial) -> Result<Measured> {
            let variants: &[fn(u64, u64) -> $order] = &[$($order::$variant),*];
            play(trial, variants, |actor: &mut $actor| &mut actor.orders)
        }
    };
}

game!(play_two, Squad, Signal: A0 A1);
game!(play_fifty, Army, Order:
    A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 C0 C1 C2 C3 C4 C5 C6 C7 C8 C9
    D0 D1 D2 D3 D4 D5 D6 D7 D8 D9 E0 E1 E2 E3 E4 E5 E6 E7 E8 E9
);

fn measure(trial: Trial) -> Result<Measured> {
    let two = play_two(trial)?;
    let fifty = play_fifty(trial)?;
    let value = fifty.cost_ms / two.cost_ms;
    Ok(Measured {
        cost_ms: fifty.cost_ms,
        comparisons: vec![Comparison { what: "times two variants", value, at_most: 2.0 }],
        verified: two.verified && fifty.verified,
    })
}

fn play<A: Actor + PartialEq, E>(
    trial: Trial,
    variants: &[fn(u64, u64) -> E],
    list: fn(&mut A) -> &mut Vec<E>,
) -> Result<Measured> {
    let protocol = Protocol::builder("growth").actor::<A>().build()?;
    let mut stage = Stage::new(&protocol, ServerConfig::default());
    stage.connect();
    let mut rng = Rng::with_seed(trial.seed);
    let order = |rng: &mut Rng| variants[rng.usize(..variants.len())](rng.u64(..), rng.u64(..));
    let mut actor = A::default();
    list(&mut actor).resize_with(trial.size, || order(&mut rng));
    let actor = stage.world().spawn(actor)?;
    stage.wait_for_joins()?;

    let cost_ms = median_ms(TICKS, || {
        list(&mut stage.world()[actor])[rng.usize(..trial.size)] = order(&mut rng);
        let cost = stage.tick()?;
        Ok(cost.server + cost.clients)
    })?;
    let truth = &stage.server.world()[actor];
    let verified = stage.clients().all(|(_, client)| client.world().get(actor) == Ok(truth));
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified })
}
