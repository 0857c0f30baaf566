//! Levels that come and go while clients stay.

use std::time::Duration;

use anyhow::Result;
use onrep::Level;
use onrep::prelude::*;
use onrep_workloads::heap::live_bytes;
use onrep_workloads::thread_cpu;

use super::case::{Case, Comparison, FLAT, Measured, Trial, median_ms};
use super::stage::Stage;
use super::units::{self, Unit, all_hold_all};

pub const ROTATIONS: Case = Case {
    name: "rotations",
    input: "N rotations of a map of 1,000 placed actors, with 4 clients",
    cost: "the server's time for a join after the last",
    size: 10,
    max_ratio: Some(FLAT),
    measure: rotations,
};

pub const CELLS: Case = Case {
    name: "cells",
    input: "N levels of 50 placed actors, with 8 clients that have placed them all",
    cost: "the server's median time to unload one and load it again",
    size: 200,
    max_ratio: Some(FLAT),
    measure: cells,
};

fn place(world: &mut World, level: Level, actors: usize) -> Result<Vec<Ref<Unit>>> {
    let options = |number: usize| Spawn::new().level_key(number.to_string()).in_level(level);
    (0..actors).map(|it| Ok(world.spawn_with(Unit::default(), options(it))?)).collect()
}

/// Places a level on the server, where a tenth of it is then destroyed and half of it changed.
fn place_and_play(world: &mut World, level: Level, actors: usize) -> Result<()> {
    for (number, unit) in place(world, level, actors)?.into_iter().enumerate() {
        match number % 10 {
            0 => world.despawn(unit)?,
            1..=5 => world[unit].steps = 1,
            _ => {}
        }
    }
    Ok(())
}

/// Has these clients place a level that the server has just loaded. Gives the server's time until they are up to date.
fn follow(
    stage: &mut Stage,
    clients: &[ClientId],
    level: Level,
    actors: usize,
) -> Result<Duration> {
    let mut time = stage.tick()?.server;
    for client in clients {
        place(stage.client(*client).world_mut(), level, actors)?;
    }
    for _ in 0..4 {
        time += stage.tick()?.server;
    }
    Ok(time)
}

/// What a world costs as it stands.
struct Costs {
    join_ms: f64,
    save_ms: f64,
    heap: f64,
}

fn costs(stage: &mut Stage, level: Level) -> Result<Costs> {
    let join_ms = median_ms(9, || {
        let client = stage.connect();
        let time = follow(stage, &[client], level, 1000)?;
        stage.server.kick(client, "")?;
        stage.leave(client);
        stage.tick()?;
        Ok(time)
    })?;
    let save_ms = median_ms(9, || {
        let (text, time) = thread_cpu(|| stage.server.snapshot().to_json());
        Ok(text.map(|_| time)?)
    })?;
    Ok(Costs { join_ms, save_ms, heap: live_bytes() as f64 })
}

fn rotations(trial: Trial) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let clients: Vec<_> = (0..4).map(|_| stage.connect()).collect();
    stage.wait_for_joins()?;
    let map = |round: usize| Level::new(&format!("map {round}"));
    let mut measured = Vec::new();
    for round in 0..=trial.size {
        if round > 0 {
            stage.world().unload_level(map(round - 1));
        }
        place_and_play(stage.world(), map(round), 1000)?;
        follow(&mut stage, &clients, map(round), 1000)?;
        if round == 1 || round == trial.size {
            measured.push(costs(&mut stage, map(round))?);
        }
    }
    let [first, last] = [0, measured.len() - 1].map(|it| &measured[it]);
    let against_first = |what, value, at_most| Comparison { what, value, at_most };
    Ok(Measured {
        cost_ms: last.join_ms,
        comparisons: vec![
            against_first("times the first's join", last.join_ms / first.join_ms, 1.5),
            against_first("times the first's save", last.save_ms / first.save_ms, 1.5),
            // Under churn each hash table may double, once.
            against_first("times the first's heap", last.heap / first.heap, 2.0),
        ],
        verified: stage.settle(all_hold_all)?,
    })
}

fn cells(trial: Trial) -> Result<Measured> {
    let mut stage = units::stage(ServerConfig::default())?;
    let clients: Vec<_> = (0..8).map(|_| stage.connect()).collect();
    stage.wait_for_joins()?;
    let load = |stage: &mut Stage, number: usize| {
        let cell = Level::new(&format!("cell {number}"));
        let (placed, time) = thread_cpu(|| {
            stage.world().unload_level(cell);
            stage.world().hold_back_level(cell);
            place_and_play(stage.world(), cell, 50)
        });
        placed?;
        Ok(time + follow(stage, &clients, cell, 50)?)
    };
    for number in 0..trial.size {
        load(&mut stage, number)?;
    }
    let mut random = fastrand::Rng::with_seed(trial.seed);
    let cost_ms = median_ms(41, || load(&mut stage, random.usize(..trial.size)))?;
    Ok(Measured { cost_ms, comparisons: Vec::new(), verified: stage.settle(all_hold_all)? })
}
