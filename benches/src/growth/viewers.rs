//! A strategy game, in which each unit that a player owns is a viewer.

use anyhow::Result;
use onrep::prelude::*;

use super::case::{Case, Comparison, Measured, Trial};
use super::units::{self, Crowd, Sight};

const PLAYERS: usize = 8;
const WIDTH: f32 = 300.0;
const CULL_DISTANCE: f32 = 150.0;

pub const VIEWERS: Case = Case {
    name: "viewers",
    input: "8 players own N walking units each, on 300 m, culled at 150 m",
    cost: "the server's median tick",
    size: 200,
    max_ratio: None,
    measure,
};

fn measure(trial: Trial) -> Result<Measured> {
    let one = play(trial, 1)?;
    let all = play(trial, trial.size)?;
    let value = all.cost_ms / one.cost_ms;
    Ok(Measured {
        cost_ms: all.cost_ms,
        comparisons: vec![Comparison { what: "times one viewer each", value, at_most: 4.0 }],
        verified: one.verified && all.verified,
    })
}

/// Each player sees from the first `viewer_count` of its units.
fn play(trial: Trial, viewer_count: usize) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let mut crowd = Crowd::new(WIDTH, trial.seed);
    let mut armies = Vec::new();
    for _ in 0..PLAYERS {
        let client = stage.connect();
        let options = Spawn::new().owner(client).cull_distance(CULL_DISTANCE);
        let army = (0..trial.size).map(|_| crowd.spawn_walker(stage.world(), options.clone()));
        let army = army.collect::<Result<Vec<_>>>()?;
        // Left alone, a client sees from all that it owns.
        if viewer_count < army.len() {
            stage.world().set_viewers(client, army[..viewer_count].iter().copied());
        }
        armies.push(army);
    }
    stage.wait_for_joins()?;
    let cost_ms = crowd.steady_ms(&mut stage)?;

    // With no budget and no delay, the clients are right after every tick.
    let verified = stage.clients().zip(&armies).all(|((id, client), army)| {
        let viewers = &army[..viewer_count];
        let sight = Sight { client: id, viewers, cull_distance: CULL_DISTANCE };
        sight.is_right(stage.server.world(), client.world())
    });
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified })
}
