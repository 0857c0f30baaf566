//! A list of references that a client has before it has their targets.

use std::time::Duration;

use anyhow::Result;
use onrep::prelude::*;

use super::case::{Case, LINEAR, Measured, Trial, milliseconds};
use super::stage::Stage;

const COST: &str = "all the client's frames until it has them";

pub const AT_ONCE: Case = Case {
    name: "references",
    input: "A Vec of N Refs with notify and edits, whose targets then arrive",
    cost: COST,
    size: 10_000,
    max_ratio: Some(LINEAR),
    measure: |trial| measure(trial, trial.size),
};

pub const GRADUALLY: Case = Case {
    name: "gradual-references",
    input: "A Vec of N Refs with notify and edits, whose targets then arrive 100 a tick",
    cost: COST,
    size: 10_000,
    max_ratio: Some(LINEAR),
    measure: |trial| measure(trial, 100),
};

#[derive(Actor, Default)]
struct Unit {
    #[rep]
    health: u8,
}

#[derive(Actor, Default)]
struct Roster {
    #[rep(notify = on_members, edits = on_edits)]
    members: Vec<Ref<Unit>>,
    /// How many actors the world had at the last notification.
    actors_seen: usize,
    /// How many members were reported while they resolved.
    resolved: usize,
}

impl Roster {
    fn on_members(&mut self, cx: &mut Context<Self>, _: &Vec<Ref<Unit>>) {
        self.actors_seen = cx.len();
    }

    fn on_edits(&mut self, cx: &mut Context<Self>, edits: &[Edit<usize, Ref<Unit>>]) {
        for edit in edits {
            if let Edit::Change { new, .. } = edit {
                self.resolved += usize::from(cx.contains(*new));
            }
        }
    }
}

fn measure(trial: Trial, targets_a_tick: usize) -> Result<Measured> {
    let protocol = Protocol::builder("growth").actor::<Roster>().actor::<Unit>().build()?;
    let mut stage = Stage::new(&protocol, ServerConfig::default());
    let client = stage.connect();
    stage.wait_for_joins()?;
    let mut members = Vec::new();
    for _ in 0..trial.size {
        let unit = stage.world().spawn(Unit::default())?;
        stage.world().hide(unit, client)?;
        members.push(unit);
    }
    fastrand::Rng::with_seed(trial.seed).shuffle(&mut members);
    let roster = stage.world().spawn(Roster { members: members.clone(), ..Roster::default() })?;
    stage.settle(|stage| stage.clients().all(|(_, client)| client.world().contains(roster)))?;

    let mut cost = Duration::ZERO;
    for units in members.chunks(targets_a_tick) {
        for unit in units {
            stage.world().show(*unit, client)?;
        }
        cost += stage.tick()?.clients;
    }
    // The server may spread so many spawns over ticks, but not over more than one each.
    for _ in 0..trial.size {
        if stage.client(client).world().len() > trial.size {
            break;
        }
        cost += stage.tick()?.clients;
    }
    let replica = stage.client(client).world().get(roster)?;
    let verified = replica.members == members
        && replica.actors_seen == trial.size + 1
        && replica.resolved == trial.size;
    Ok(Measured { cost_ms: milliseconds(cost), comparisons: Vec::new(), verified })
}
