//! Draining the changes of a world in which few actors change.

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::thread_cpu;

use super::case::{Case, FLAT, Measured, Trial, median_ms};
use super::stage::Stage;
use super::units::{self, Crowd, all_hold_all};

pub const MIRROR: Case = Case {
    name: "mirror",
    input: "1,000 walking actors among N still ones",
    cost: "the median time to drain a tick's changes on the server and on a client",
    size: 20_000,
    max_ratio: Some(FLAT),
    measure: mirror,
};

const WALKERS: usize = 1000;

fn mirror(trial: Trial) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let mut crowd = Crowd::new(300.0, trial.seed);
    for _ in 0..WALKERS {
        crowd.spawn_walker(stage.world(), Spawn::new())?;
    }
    for _ in 0..trial.size {
        crowd.spawn_still(stage.world(), Spawn::new())?;
    }
    let client = stage.connect();
    stage.wait_for_joins()?;
    let drain = |stage: &mut Stage| {
        [
            stage.world().drain_changes().len(),
            stage.client(client).world_mut().drain_changes().len(),
        ]
    };
    let mut verified = drain(&mut stage) == [WALKERS + trial.size; 2];
    let cost_ms = median_ms(41, || {
        crowd.walk(stage.world());
        stage.tick()?;
        let (counts, time) = thread_cpu(|| drain(&mut stage));
        verified &= counts == [WALKERS; 2];
        Ok(time)
    })?;
    Ok(Measured {
        cost_ms,
        comparisons: Vec::new(),
        verified: verified && stage.settle(all_hold_all)?,
    })
}
