//! The workloads with many actors: swarm, idle, royale and join.

use std::time::Duration;

use anyhow::{Result, ensure};
use onrep::prelude::*;
use onrep_workloads::{Options, Report, Samples, Scene, WARM_UP_TICKS, Workload, heap};

use crate::actors::{self, Unit};
use crate::check::{Recent, allowed_lag, is_right};
use crate::floor;
use crate::rig::{Rig, longest_ms, summarise};

/// A join is measured this many times, each on a new server.
const JOINS: usize = 5;

fn start<U: Unit>(scene: &Scene, options: &Options) -> Result<(Rig, Vec<Ref<U>>)> {
    let mut rig = Rig::new(Protocol::builder("bench").actor::<U>().build()?, options);
    let units = actors::spawn(rig.server.world_mut(), scene, options.workload)?;
    rig.tick(|_| {})?;
    Ok((rig, units))
}

fn all_right<U: Unit>(clients: &[Client], scene: &Scene, options: &Options) -> bool {
    clients.iter().enumerate().all(|(at, client)| is_right::<U>(client.world(), scene, options, at))
}

pub fn run<U: Unit>(options: &Options) -> Result<Report> {
    let mut scene = Scene::new(options)?;
    let (mut rig, units) = start::<U>(&scene, options)?;
    let step = |rig: &mut Rig, scene: &mut Scene| {
        rig.tick(|world| actors::write(world, &units, scene.step()))
    };
    let mut costs = Vec::with_capacity(options.tick_count());
    (0..WARM_UP_TICKS).try_for_each(|_| step(&mut rig, &mut scene).map(drop))?;
    let heap_without_clients = heap::live_bytes();

    for at in 0..options.client_count() {
        let client = rig.connect();
        rig.server.world_mut().set_viewers(client, scene.viewer(at).map(|viewer| units[viewer]));
    }
    let join_peak_ms = longest_ms(&rig.wait_for_joins()?);
    (0..WARM_UP_TICKS).try_for_each(|_| step(&mut rig, &mut scene).map(drop))?;
    let (mut recent, mut kept_up) = (Recent::default(), true);
    for _ in 0..options.tick_count() {
        costs.push(step(&mut rig, &mut scene)?);
        kept_up &= options.loss > 0.0
            || recent.keeps_up(rig.clients[0].world(), &units, &scene, allowed_lag(options));
    }
    drop(recent);
    // Taken apart now, while the server still holds all that a steady tick needs.
    let heap_with_clients = heap::live_bytes();
    let settled =
        rig.settle(2 * allowed_lag(options), |clients| all_right::<U>(clients, &scene, options))?;
    let pairs: usize = rig.clients.iter().map(|client| client.world().len()).sum();
    let before_drop = heap::live_bytes();
    rig.clients = Vec::new();
    let clients_own = before_drop.saturating_sub(heap::live_bytes());

    let mut report = Report { verified: kept_up && settled, ..Report::default() };
    summarise(&costs, options.client_count(), &mut report);
    report.set("join_peak_ms", join_peak_ms);
    let added = heap_with_clients.saturating_sub(clients_own + heap_without_clients);
    report.heap_bytes_per_pair = Some(added as f64 / pairs as f64);
    if let (Workload::Swarm, Some(tick)) = (options.workload, report.tick_ms) {
        let floor = floor::tick_ms(options)?;
        report.set("floor_ms", floor);
        report.set("times_floor", tick / floor);
    }
    Ok(report)
}

pub fn join<U: Unit>(options: &Options) -> Result<Report> {
    let scene = Scene::new(options)?;
    let (mut server_times, mut client_times, mut bytes) =
        (Samples::default(), Samples::default(), 0);
    let mut verified = true;
    for _ in 0..JOINS {
        let (mut rig, _) = start::<U>(&scene, options)?;
        (0..options.client_count()).for_each(|_| _ = rig.connect());
        let mut costs = Vec::new();
        while !rig.clients.iter().all(Client::is_synced) {
            costs.push(rig.tick(|_| {})?);
            ensure!(costs.len() < 100_000, "the join never finished");
        }
        server_times.push(costs.iter().map(|cost| cost.cpu).sum::<Duration>());
        client_times.push(costs.iter().map(|cost| cost.apply).sum::<Duration>());
        bytes = bytes.max(costs.iter().map(|cost| cost.bytes).sum());
        verified &= all_right::<U>(&rig.clients, &scene, options);
    }
    let (tick_ms, apply_ms) = (server_times.median_ms(), client_times.median_ms());
    let bytes_per_client_tick = Some(bytes as f64 / options.client_count() as f64);
    let mut report =
        Report { tick_ms, apply_ms, bytes_per_client_tick, verified, ..Report::default() };
    report.set(Report::JOIN_MS, tick_ms);
    report.set(Report::JOIN_BYTES, bytes);
    Ok(report)
}
