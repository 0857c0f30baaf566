//! A long chain of actors, each owned by the one before and relevant with it.

use anyhow::Result;
use onrep::prelude::*;
use onrep_workloads::thread_cpu;

use super::case::{Case, LINEAR, Measured, Trial, median_ms};
use super::stage::Stage;
use super::units::{self, Crowd, holds_all};

pub const OWNER_CHAIN: Case = Case {
    name: "owner-chain",
    input: "The root of a chain of N owners, which only its owner sees, goes to another client",
    cost: "`set_owner` and the server's next tick",
    size: 10_000,
    max_ratio: Some(LINEAR),
    measure,
};

fn measure(trial: Trial) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let mut crowd = Crowd::new(300.0, trial.seed);
    let mut clients = [stage.connect(), stage.connect()];
    let root = crowd.spawn_still(stage.world(), Spawn::new().only_for(clients[0]))?;
    let mut last = root;
    for _ in 1..trial.size {
        let options = Spawn::new().owner(last).relevancy(Relevancy::WithOwner);
        last = crowd.spawn_still(stage.world(), options)?;
    }
    stage.wait_for_joins()?;

    let mut verified = true;
    let cost_ms = median_ms(3, || {
        clients.reverse();
        let (result, handover) = thread_cpu(|| stage.world().set_owner(root, clients[0]));
        result?;
        let cost = handover + stage.tick()?.server;
        verified &= stage.settle(|stage| only_owner_holds(stage, clients[0]))?;
        Ok(cost)
    })?;
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified })
}

fn only_owner_holds(stage: &Stage, owner: ClientId) -> bool {
    stage.clients().all(|(id, client)| {
        let world = client.world();
        if id == owner { holds_all(stage.server.world(), world) } else { world.is_empty() }
    })
}
