//! Clients that are owed more than their budgets let through.

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::TICK;

use super::case::{Case, Comparison, FLAT, Measured, Trial, median_ms, milliseconds};
use super::stage::Stage;
use super::units::{self, Crowd, Unit, all_hold_all, holds_only_truth};

pub const MOVERS: Case = Case {
    name: "movers",
    input: "N walking actors, and 50 clients at 30 kB/s",
    cost: "the server's median tick",
    size: 2000,
    max_ratio: None,
    measure: movers,
};

pub const BACKLOG: Case = Case {
    name: "backlog",
    input: "20 clients at 30 kB/s join N still actors",
    cost: "the server's median tick in the first two seconds",
    size: 100_000,
    max_ratio: Some(FLAT),
    measure: backlog,
};

pub const SIGHT: Case = Case {
    name: "sight",
    input: "N actors come into sight of a player at 60 kB/s, who holds 20 others that walk",
    cost: "the server's median tick in the next three seconds",
    size: 20_000,
    max_ratio: None,
    measure: sight,
};

fn movers(trial: Trial) -> Result<Measured> {
    let free = play_movers(trial, None)?;
    let limited = play_movers(trial, Some(30_000))?;
    let value = limited.cost_ms / free.cost_ms;
    Ok(Measured {
        cost_ms: limited.cost_ms,
        comparisons: vec![Comparison { what: "times no budget", value, at_most: 2.0 }],
        verified: free.verified && limited.verified,
    })
}

fn play_movers(trial: Trial, budget: Option<u32>) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let mut crowd = Crowd::new(300.0, trial.seed);
    let mut walkers = Vec::new();
    for _ in 0..trial.size {
        walkers.push(crowd.spawn_walker(stage.world(), Spawn::new())?);
    }
    let clients: Vec<_> = (0..50).map(|_| stage.connect()).collect();
    stage.wait_for_joins()?;
    for (client, viewer) in clients.into_iter().zip(walkers.iter().cycle()) {
        stage.world().set_viewers(client, [*viewer]);
        stage.server.set_bandwidth(client, budget)?;
    }
    let cost_ms = crowd.steady_ms(&mut stage)?;
    stage.lift_budgets()?;
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified: stage.settle(all_hold_all)? })
}

fn backlog(trial: Trial) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default().bandwidth(30_000))?;
    let mut crowd = Crowd::new(2000.0, trial.seed);
    for _ in 0..trial.size {
        crowd.spawn_still(stage.world(), Spawn::new())?;
    }
    stage.tick()?;
    let clients: Vec<_> = (0..20).map(|_| stage.connect()).collect();
    let cost_ms = median_ms(60, || Ok(stage.tick()?.server))?;

    let is_under_way =
        |client: &World| !client.is_empty() && holds_only_truth(stage.server.world(), client);
    let all_under_way = stage.clients().all(|(_, client)| is_under_way(client.world()));
    // Twenty whole copies of the larger world would not fit in memory, so one client finishes.
    for &client in &clients[1..] {
        stage.leave(client);
    }
    stage.lift_budgets()?;
    let verified = stage.settle(all_hold_all)? && all_under_way;
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified })
}

fn sight(trial: Trial) -> Result<Measured> {
    const FAR_AWAY: [f32; 2] = [5000.0, 0.0];
    let mut stage = units::stage(ServerConfig::default().bandwidth(60_000))?;
    let mut crowd = Crowd::new(200.0, trial.seed);
    let client = stage.connect();
    let pawn = crowd.spawn_walker(stage.world(), Spawn::new().owner(client))?;
    let mut others = Vec::new();
    for _ in 0..20 {
        others.push(crowd.spawn_walker(stage.world(), Spawn::new())?);
    }
    for _ in 0..trial.size {
        crowd.spawn_still(stage.world(), Spawn::new().cull_distance(500.0))?;
    }
    stage.world().set_viewers(client, [onrep::Viewer::at(FAR_AWAY)]);
    stage.wait_for_joins()?;
    crowd.steady_ms(&mut stage)?;

    stage.world().set_viewers(client, [pawn]);
    let mut pawn_age = 0;
    let mut others_age = 0;
    let cost_ms = median_ms(90, || {
        crowd.walk(stage.world());
        let cost = stage.tick()?;
        pawn_age = pawn_age.max(age(&mut stage, client, pawn)?);
        for &other in &others {
            others_age = others_age.max(age(&mut stage, client, other)?);
        }
        Ok(cost.server)
    })?;
    let staleness =
        |what, age: u32, at_most| Comparison { what, value: milliseconds(TICK * age), at_most };
    let comparisons = vec![
        staleness("worst staleness of its pawn, ms", pawn_age, 100.0),
        staleness("worst staleness of the others, ms", others_age, 250.0),
    ];
    stage.lift_budgets()?;
    Ok(Measured { cost_ms, comparisons, verified: stage.settle(all_hold_all)? })
}

/// How many ticks a client's replica of a walker is behind.
fn age(stage: &mut Stage, client: ClientId, walker: Ref<Unit>) -> Result<u32> {
    let held = stage.client(client).world().get(walker)?.steps;
    Ok(stage.world()[walker].steps - held)
}
