//! The tick of `battle` with each kind of recording, beside its tick with none.
//!
//! Each kind has a game of its own, with the same seed. They take their ticks in turn, so whatever
//! else the machine does falls on all alike.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use onrep::replay::{Replay, Sink};
use onrep_workloads::{GameOptions, Report, WARM_UP_TICKS, process_cpu, thread_cpu};

use crate::game::join;
use crate::game::table::Table;
use crate::rig::Cost;

const RING_LENGTH: Duration = Duration::from_secs(5);

/// A disk that takes nothing until its sender is dropped.
struct Stalled(mpsc::Receiver<()>);

impl Write for Stalled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        _ = self.0.recv();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives whether the file and the ring both end in the state of their game.
pub fn measure(options: &GameOptions, folder: &Path, report: &mut Report) -> Result<bool> {
    let seated = || -> Result<Table<'_>> {
        let mut table = Table::new(options)?;
        join(&mut table, options)?;
        Ok(table)
    };
    let mut tables = [seated()?, seated()?, seated()?, seated()?];
    let path = folder.join("battle.onrep");
    // Dropping a recording waits for its writer. So it is declared first, and an error drops `stall` before it.
    let to_stalled;
    let (stall, stalled) = mpsc::channel();
    let to_file = tables[1].rig.server.record(Sink::file(&path)?);
    let to_ring = tables[2].rig.server.record(Sink::ring(RING_LENGTH));
    to_stalled = tables[3].rig.server.record(Sink::writer(Stalled(stalled)));

    play(&mut tables, WARM_UP_TICKS)?;
    let ((costs, this_thread), all_threads) =
        process_cpu(|| thread_cpu(|| play(&mut tables, options.tick_count())));
    let (costs, other_threads) = (costs?, all_threads.saturating_sub(this_thread));
    drop(stall);

    // Means, because a recording hands its work on only every few ticks.
    let mean_ms = |time: Duration| time.as_secs_f64() * 1000.0 / options.tick_count() as f64;
    let tick_ms = |costs: &[Cost]| mean_ms(costs.iter().map(|cost| cost.game_thread).sum());
    let longest_ms = |costs: &[Cost]| {
        costs.iter().map(|cost| cost.wall).max().unwrap_or_default().as_secs_f64() * 1000.0
    };
    let plain = tick_ms(&costs[0]);
    report.tick_ms = Some(plain);
    for (kind, costs) in ["file", "ring", "stalled"].iter().zip(&costs[1..]) {
        report.set(&format!("{kind}_adds_percent"), (tick_ms(costs) / plain - 1.0) * 100.0);
    }
    report.set("writer_thread_percent", mean_ms(other_threads) / plain * 100.0);
    report.set("longest_tick_wall_ms", longest_ms(&costs[0]));
    report.set("stalled_longest_tick_wall_ms", longest_ms(&costs[3]));

    to_file.finish()?;
    to_stalled.finish()?;
    Ok(ends_like(Replay::open(&path)?, &tables[1])? && ends_like(to_ring.clip()?, &tables[2])?)
}

fn play<const N: usize>(tables: &mut [Table<'_>; N], ticks: usize) -> Result<[Vec<Cost>; N]> {
    let mut costs = [(); N].map(|()| Vec::with_capacity(ticks));
    for _ in 0..ticks {
        for (table, costs) in tables.iter_mut().zip(&mut costs) {
            costs.push(table.play()?);
        }
    }
    Ok(costs)
}

fn ends_like(replay: Replay, table: &Table<'_>) -> Result<bool> {
    let end = replay.duration();
    let mut playback = super::seeking::playback(table, replay)?;
    super::seeking::seek(&mut playback, end)?;
    Ok(table.snapshot().is_in(playback.world()))
}
