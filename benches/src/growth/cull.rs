//! A battle royale, in which one actor's cull distance passes through every scale.

use anyhow::Result;
use onrep::prelude::*;

use super::case::{Case, Comparison, Measured, Trial};
use super::units::{self, Crowd, Sight};

const PLAYERS: usize = 100;
const CULL_DISTANCE: f32 = 150.0;
const SMALLEST: f32 = 0.8;
/// The world grows with its actors, so each player sees about 175 at any size.
const SQUARE_METRES_PER_ACTOR: f32 = 400.0;

pub const SHRUNKEN_CULL: Case = Case {
    name: "shrunken-cull",
    input: "100 players walk among N actors, culled at 150 m. \
            One actor's cull distance shrinks to 0.8 m, and it is despawned",
    cost: "the server's median tick afterwards",
    size: 10_000,
    max_ratio: None,
    measure,
};

fn measure(trial: Trial) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let mut crowd = Crowd::new((trial.size as f32 * SQUARE_METRES_PER_ACTOR).sqrt(), trial.seed);
    let culled = Spawn::new().cull_distance(CULL_DISTANCE);
    for number in 0..trial.size {
        if number % 10 == 0 {
            crowd.spawn_walker(stage.world(), culled.clone())?;
        } else {
            crowd.spawn_still(stage.world(), culled.clone())?;
        }
    }
    let mut pawns = Vec::new();
    for _ in 0..PLAYERS {
        let client = stage.connect();
        pawns.push(crowd.spawn_walker(stage.world(), culled.clone().owner(client))?);
    }
    let shrinking = crowd.spawn_still(stage.world(), culled)?;
    stage.wait_for_joins()?;
    let before_ms = crowd.steady_ms(&mut stage)?;

    let mut distance = CULL_DISTANCE;
    while distance > SMALLEST {
        distance = (distance * 0.9).max(SMALLEST);
        stage.world().set_cull_distance(shrinking, distance)?;
        crowd.walk(stage.world());
        stage.tick()?;
    }
    let meanwhile_ms = crowd.steady_ms(&mut stage)?;
    stage.world().despawn(shrinking)?;
    let cost_ms = crowd.steady_ms(&mut stage)?;

    let verified = stage.clients().zip(pawns).all(|((id, client), pawn)| {
        let sight = Sight { client: id, viewers: &[pawn], cull_distance: CULL_DISTANCE };
        sight.is_right(stage.server.world(), client.world())
    });
    let over_before = |what, ms: f64| Comparison { what, value: ms / before_ms, at_most: 1.5 };
    let comparisons = vec![
        over_before("times before, while it is at 0.8 m", meanwhile_ms),
        over_before("times before, once it is gone", cost_ms),
    ];
    Ok(Measured { cost_ms, comparisons, verified })
}
