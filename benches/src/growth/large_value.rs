//! A value that takes seconds to arrive, and changes all the while.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use onrep::link::{self, Conditions, Side};
use onrep::prelude::*;
use onrep_workloads::TICK;

use super::case::{Case, Comparison, LINEAR, Measured, Trial, median_ms};
use super::stage::Stage;

const BYTES_PER_SECOND: u64 = 250_000;
const MEASURED_TICKS: usize = 60;

pub const LARGE_VALUE: Case = Case {
    name: "large-value",
    input: "A Vec of N bytes, one changed a tick, on a link of 250 kB/s and 60 ms round trip",
    cost: "the server's median tick once it has arrived, which compares the Vec",
    size: 1_000_000,
    max_ratio: Some(LINEAR),
    measure,
};

#[derive(Actor, Default)]
struct Terrain {
    #[rep]
    edits: u32,
    #[rep]
    cells: Vec<u8>,
}

fn measure(trial: Trial) -> Result<Measured> {
    let protocol = Protocol::builder("growth").actor::<Terrain>().build()?;
    let mut stage = Stage::new(&protocol, ServerConfig::default());
    let conditions =
        Conditions::default().delay(Duration::from_millis(30)).bandwidth(BYTES_PER_SECOND);
    let (server_end, client_end, link) = link::simulated(conditions);
    let client = stage.connect_over(server_end, client_end);
    stage.wait_for_joins()?;

    let mut rng = Rng::with_seed(trial.seed);
    let mut cells = vec![0; trial.size];
    rng.fill(&mut cells);
    let terrain = stage.world().spawn(Terrain { edits: 0, cells })?;
    let mut tick = |stage: &mut Stage| {
        let terrain = &mut stage.world()[terrain];
        terrain.edits += 1;
        terrain.cells[rng.usize(..trial.size)] ^= 1;
        Ok(stage.tick()?.server)
    };

    // The time that the link needs for it, with a tenth and a second to spare.
    let seconds = 1.1 * trial.size as f64 / BYTES_PER_SECOND as f64 + 1.0;
    for _ in 0..(seconds / TICK.as_secs_f64()) as usize {
        tick(&mut stage)?;
    }
    let before = link.bytes_sent(Side::First);
    let cost_ms = median_ms(MEASURED_TICKS, || tick(&mut stage))?;
    let bytes_a_tick = (link.bytes_sent(Side::First) - before) as f64 / MEASURED_TICKS as f64;
    let seen = stage.client(client).world().get(terrain).map_or(0, |replica| replica.edits);
    let behind = stage.world()[terrain].edits - seen;

    let verified = stage.settle(|stage| {
        let truth = &stage.server.world()[terrain].cells;
        stage.clients().all(|(_, it)| it.world().get(terrain).is_ok_and(|it| it.cells == *truth))
    })?;
    let comparisons = vec![
        Comparison { what: "bytes a tick", value: bytes_a_tick, at_most: 100.0 },
        Comparison { what: "ticks behind", value: behind.into(), at_most: 3.0 },
    ];
    Ok(Measured { cost_ms, comparisons, verified })
}
