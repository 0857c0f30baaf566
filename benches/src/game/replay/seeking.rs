//! Seeks near both ends of a long recording of `battle`, beside a client's join of the same game.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use onrep::prelude::*;
use onrep::replay::{Playback, Replay, Sink};
use onrep_workloads::{GameOptions, Report, Samples, TICK, thread_cpu};

use crate::game::table::{Snapshot, Table};

/// How many ticks at each end are sought. They follow one another, so they are at every distance
/// from a keyframe.
const TARGETS: usize = 150;
/// By this tick the first projectiles have ended, and the world has its full size.
const FULL_SIZE_TICK: usize = 150;

pub fn playback(table: &Table<'_>, replay: Replay) -> Result<Playback> {
    Ok(Playback::new(table.rig.protocol(), replay, ClientConfig::default())?)
}

/// Seeks, and takes every event, which is when the world follows.
pub fn seek(playback: &mut Playback, to: Duration) -> Result<()> {
    playback.seek(to)?;
    playback.receive(Duration::ZERO);
    while let Some(event) = playback.next_event() {
        if let ClientEvent::Disconnected(reason) = event {
            bail!("the replay stopped: {reason}");
        }
    }
    Ok(())
}

/// Gives whether each seek found the state of its tick.
pub fn measure(
    options: &GameOptions,
    seconds: u32,
    folder: &Path,
    report: &mut Report,
) -> Result<bool> {
    // With no budget a join takes one tick, and so the least time.
    let options = GameOptions { bandwidth: Some(0), ..options.clone() };
    let mut table = Table::new(&options)?;
    let path = folder.join("long.onrep");
    let [first, last] = record(&mut table, seconds, &path)?;
    report.set("replay_bytes", path.metadata()?.len());

    let (opened, open) = thread_cpu(|| playback(&table, Replay::open(&path)?));
    let mut playback = opened?;
    report.set("open_ms", open.as_secs_f64() * 1000.0);

    let mut is_right = true;
    let [mut at_start, mut at_end, mut joins, mut servers] = <[Samples; 4]>::default();
    for targets in first.iter().zip(&last) {
        for ((at, truth), samples) in [(targets.0, &mut at_start), (targets.1, &mut at_end)] {
            let (sought, time) = thread_cpu(|| seek(&mut playback, *at));
            sought?;
            samples.push(time);
            is_right &= truth.is_in(playback.world());
        }
        table.rig.clients.clear();
        table.rig.connect();
        let costs = table.rig.wait_for_joins()?;
        joins.push(costs.iter().map(|cost| cost.apply).sum());
        servers.push(costs.iter().map(|cost| cost.cpu).sum());
    }

    let median = |samples: &Samples| samples.median_ms().unwrap_or(f64::NAN);
    let slowest = at_start.p99_ms().into_iter().chain(at_end.p99_ms()).fold(0.0, f64::max);
    report.set("join_ms", median(&joins));
    report.set("join_server_ms", median(&servers));
    report.set("seek_start_ms", median(&at_start));
    report.set("seek_end_ms", median(&at_end));
    report.set("seek_times_join", median(&at_start).max(median(&at_end)) / median(&joins));
    report.set("seek_p99_times_join", slowest / median(&joins));
    report.set("seek_end_times_start", median(&at_end) / median(&at_start));
    Ok(is_right)
}

/// Plays the game with no clients. Gives the times to seek at each end, and the world at each.
fn record(
    table: &mut Table<'_>,
    seconds: u32,
    path: &Path,
) -> Result<[Vec<(Duration, Snapshot)>; 2]> {
    let ticks = Duration::from_secs(seconds.into()).div_duration_f64(TICK) as usize;
    let ends = [FULL_SIZE_TICK..FULL_SIZE_TICK + TARGETS, ticks - TARGETS..ticks];
    let mut targets = [Vec::new(), Vec::new()];
    let recording = table.rig.server.record(Sink::file(path)?);
    for tick in 0..ticks {
        table.play()?;
        if let Some(end) = ends.iter().position(|end| end.contains(&tick)) {
            targets[end].push((TICK * tick as u32 + TICK / 2, table.snapshot()));
        }
    }
    recording.finish()?;
    Ok(targets)
}
