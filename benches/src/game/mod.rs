//! The game-shaped workloads: live, churn, battle, horde and wide.
//!
//! Clients join over 50 ticks while the game runs. Once all have synced and warmed up, some ticks
//! are measured. The game then runs on until their writes have had time to arrive, and stops, and
//! every client has to come to equal the server.

mod actors;
pub mod replay;
mod table;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use onrep_workloads::{
    GameOptions, GameWorkload, JOIN_TICKS, Report, Staleness, WARM_UP_TICKS, heap, pair_floor_ms,
};

use self::table::Table;
use crate::rig::{PATIENCE, longest_ms, summarise};

/// Staleness is followed on this many clients at most, since it takes longer than the tick.
const WATCHERS: usize = 20;
/// How long the game runs on after the measured ticks.
const LATE_TICKS: usize = 30;
/// Without a budget, writes may take this many ticks more than the link's delay, on average, and
/// twice the share of packets that is lost times the ticks that it takes to find out.
const FRESH_TICKS: f64 = 0.5;

pub fn run(options: &GameOptions) -> Result<Report> {
    ensure!(
        !options.predicted || options.workload == GameWorkload::Battle,
        "only battle has a predicted form; leave out --predicted"
    );
    let mut table = Table::new(options)?;
    for _ in 0..WARM_UP_TICKS {
        table.play()?;
    }
    let heap_without_clients = heap::live_bytes();

    let mut report = Report::default();
    report.set("join_peak_ms", join(&mut table, options)?);
    for _ in 0..WARM_UP_TICKS {
        table.play()?;
    }

    let clients = options.client_count();
    let watchers: Vec<_> = (0..clients).step_by(clients.div_ceil(WATCHERS)).collect();
    let measured = table.tick + 1..table.tick + 1 + options.tick_count();
    table.watch(&watchers, Staleness::new(watchers.len(), measured.clone()));
    let costs = measured.map(|_| table.play()).collect::<Result<Vec<_>>>()?;
    for _ in 0..LATE_TICKS {
        table.play()?;
    }
    let staleness = table.stop_watching();
    let heap_with_clients = heap::live_bytes();

    let has_converged = table.settle()?;
    let pairs: usize = table.rig.clients.iter().map(|client| client.world().len()).sum();
    let before_drop = heap::live_bytes();
    table.rig.clients = Vec::new();
    let clients_own = before_drop.saturating_sub(heap::live_bytes());
    let added = heap_with_clients.saturating_sub(clients_own + heap_without_clients);
    report.heap_bytes_per_pair = Some(added as f64 / pairs.max(1) as f64);
    drop(table);

    summarise(&costs, clients, &mut report);
    let links = || watchers.iter().map(|client| options.link(*client));
    let link_ticks = links().map(|link| link.ticks()).sum::<f64>() / watchers.len() as f64;
    let worst_loss = links().map(|link| link.loss).fold(0.0, f64::max);
    let allowed = link_ticks + FRESH_TICKS + 2.0 * recovery_ticks(link_ticks, worst_loss);
    let is_fresh = options.budget().is_some() || staleness.is_none_or(|mean| mean <= allowed);
    report.verified = has_converged && is_fresh;
    report.set("link_ticks", link_ticks);
    if let Some(mean) = staleness {
        report.set("staleness_ticks", mean);
    }
    if let Some((floor, tick)) = pair_floor_ms(options).zip(report.tick_ms) {
        report.set("pair_floor_ms", floor);
        report.set("times_pair_floor", tick / floor);
    }
    Ok(report)
}

/// The ticks that loss adds to a write on average, if nothing newer takes its place.
fn recovery_ticks(link_ticks: f64, loss: f64) -> f64 {
    (2.0 * link_ticks + 2.0) * loss / (1.0 - loss)
}

/// Plays until every client has joined and synced. Gives the longest tick, in milliseconds.
fn join(table: &mut Table<'_>, options: &GameOptions) -> Result<f64> {
    let mut costs = Vec::new();
    while costs.len() < JOIN_TICKS || !table.rig.clients.iter().all(onrep::Client::is_synced) {
        while table.rig.clients.len() < options.client_count()
            && options.join_tick(table.rig.clients.len()) <= costs.len()
        {
            table.connect();
        }
        costs.push(table.play()?);
        ensure!(costs.len() < PATIENCE, "a client never finished joining");
    }
    Ok(longest_ms(&costs))
}
