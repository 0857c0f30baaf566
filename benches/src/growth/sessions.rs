//! Many clients that come or go in one tick.

use std::time::Duration;

use anyhow::{Result, ensure};
use onrep::prelude::*;

use super::case::{Case, Comparison, FLAT, LINEAR, Measured, Trial, milliseconds};
use super::stage::Stage;
use super::units::{self, Crowd, all_hold_all, holds_all};

/// Joins that take longer than this many ticks are a failure.
const PATIENCE: usize = 30 * 600;

pub const LEAVES: Case = Case {
    name: "leaves",
    input: "N clients that hold 1,000 actors leave at once",
    cost: "the server's ticks in the next two seconds, summed",
    size: 1000,
    max_ratio: Some(LINEAR),
    measure: leaves,
};

pub const JOINS: Case = Case {
    name: "joins",
    input: "N clients join 10,000 actors at once",
    cost: "the server's longest tick",
    size: 200,
    max_ratio: Some(FLAT),
    measure: joins,
};

#[derive(Default)]
struct Ticks {
    total: Duration,
    longest: Duration,
}

impl Ticks {
    fn add(&mut self, tick: Duration) {
        self.total += tick;
        self.longest = self.longest.max(tick);
    }
}

fn still_world(trial: Trial, actors: usize) -> Result<Stage> {
    let config = ServerConfig::default().max_clients(usize::MAX).max_pending_logins(usize::MAX);
    let mut stage = units::stage(config)?;
    let mut crowd = Crowd::new(300.0, trial.seed);
    for _ in 0..actors {
        crowd.spawn_still(stage.world(), Spawn::new())?;
    }
    stage.tick()?;
    Ok(stage)
}

/// Ticks until each of `clients` has held the whole world, and retires each as soon as it does.
/// Also gives whether they were all right.
fn join(stage: &mut Stage, clients: &[ClientId]) -> Result<(Ticks, bool)> {
    let mut ticks = Ticks::default();
    let mut verified = true;
    let mut joining = clients.to_vec();
    for _ in 0..PATIENCE {
        ticks.add(stage.tick_server()?);
        for id in std::mem::take(&mut joining) {
            stage.play_client(id)?;
            if stage.client(id).world().len() < stage.world().len() {
                joining.push(id);
                continue;
            }
            let client = stage.clients().find(|(other, _)| *other == id);
            verified &= client.is_some_and(|(_, it)| holds_all(stage.server.world(), it.world()));
            stage.retire(id);
        }
        if joining.is_empty() {
            break;
        }
    }
    ensure!(joining.is_empty(), "a client never finished joining");
    // The last acknowledgements.
    ticks.add(stage.tick_server()?);
    Ok((ticks, verified))
}

fn joins(trial: Trial) -> Result<Measured> {
    let mut stage = still_world(trial, 10_000)?;
    let clients: Vec<_> = (0..trial.size).map(|_| stage.connect()).collect();
    let (ticks, verified) = join(&mut stage, &clients)?;
    let value = ticks.longest.div_duration_f64(ticks.total);
    let share = Comparison { what: "the longest tick's share of the work", value, at_most: 0.25 };
    Ok(Measured { cost_ms: milliseconds(ticks.longest), comparisons: vec![share], verified })
}

fn leaves(trial: Trial) -> Result<Measured> {
    let mut stage = still_world(trial, 1000)?;
    let clients: Vec<_> = (0..trial.size).map(|_| stage.connect()).collect();
    let (_, were_right) = join(&mut stage, &clients)?;
    // One client stays, to show that the others took nothing of its own with them.
    stage.connect();
    stage.wait_for_joins()?;

    for client in clients {
        stage.leave(client);
    }
    let mut ticks = Ticks::default();
    for _ in 0..60 {
        ticks.add(stage.tick()?.server);
    }
    stage.world().each::<units::Unit>(|_, unit| unit.steps += 1);
    let verified = stage.settle(all_hold_all)? && stage.server.clients().count() == 1 && were_right;
    Ok(Measured { cost_ms: milliseconds(ticks.total), comparisons: Vec::new(), verified })
}
