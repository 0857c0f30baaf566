//! A large, mostly still world: its tick against that of a tenth of it, and its save and load
//! against serde_json on plain structs that hold the same data.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use fastrand::Rng;
use onrep::prelude::*;
use onrep::save::Load;
use onrep_workloads::{Options, Report, Workload, heap, process_cpu};
use serde::{Deserialize, Serialize};

use crate::rig::{Rig, summarise};

/// Objects in a system, of which the first is its star and the later half are ships.
const OBJECTS: usize = 500;
const WATCHED: usize = 3;
const WARM_UP: usize = 30;
/// Saves and loads are timed this often, and the least time counts.
const REPEATS: usize = 3;

/// Tick, save and load of a galaxy, and of one a tenth its size
#[derive(clap::Args)]
pub struct Galaxy {
    /// Number of actors, rounded down to a multiple of 5,000
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(5000..))]
    actors: u32,
    /// Number of clients, who each watch three systems
    #[arg(long, value_name = "N", default_value = "1000")]
    clients: NonZeroUsize,
    /// Ships that move in each tick, all in watched systems
    #[arg(long, value_name = "N", default_value_t = 100)]
    changes: usize,
    /// Ticks to measure after the warm-up
    #[arg(long, value_name = "N", default_value = "300")]
    ticks: NonZeroUsize,
    /// Seed of the world and its writes
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Replicate, Clone, Copy, Default, PartialEq)]
struct Orbit {
    around: AnyRef,
    radius: f64,
    period: f64,
    phase: f64,
}

#[derive(Actor, Default, PartialEq)]
struct Body {
    #[rep]
    name: String,
    #[rep]
    orbit: Orbit,
    #[rep]
    population: u64,
}

#[derive(Actor, Default, PartialEq)]
struct Ship {
    #[rep]
    name: String,
    #[rep]
    orbit: Orbit,
    #[rep]
    cargo: Vec<u16>,
    #[rep]
    trips: u32,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct PlainOrbit {
    around: u64,
    radius: f64,
    period: f64,
    phase: f64,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct PlainBody {
    id: u64,
    group: u64,
    name: String,
    orbit: PlainOrbit,
    population: u64,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct PlainShip {
    id: u64,
    group: u64,
    name: String,
    orbit: PlainOrbit,
    cargo: Vec<u16>,
    trips: u32,
}

/// The fastest form for serde_json: one list for each type, with no tags.
#[derive(Serialize, Deserialize, PartialEq)]
struct Plain {
    bodies: Vec<PlainBody>,
    ships: Vec<PlainShip>,
}

impl Plain {
    fn of(world: &World) -> Self {
        let group = |actor: AnyRef| world.group(actor).map_or(u64::MAX, Group::get);
        let orbit = |Orbit { around, radius, period, phase }| PlainOrbit {
            around: around.id(),
            radius,
            period,
            phase,
        };
        let bodies = world.iter::<Body>().map(|(actor, body)| PlainBody {
            id: actor.id(),
            group: group(actor.any()),
            name: body.name.clone(),
            orbit: orbit(body.orbit),
            population: body.population,
        });
        let ships = world.iter::<Ship>().map(|(actor, ship)| PlainShip {
            id: actor.id(),
            group: group(actor.any()),
            name: ship.name.clone(),
            orbit: orbit(ship.orbit),
            cargo: ship.cargo.clone(),
            trips: ship.trips,
        });
        Self { bodies: bodies.collect(), ships: ships.collect() }
    }
}

fn protocol() -> Result<Protocol> {
    Ok(Protocol::builder("galaxy").actor::<Body>().actor::<Ship>().build()?)
}

fn orbit(rng: &mut Rng, around: AnyRef) -> Orbit {
    let radius = f64::from(rng.u32(1..900_000));
    Orbit { around, radius, period: (radius.sqrt() * 10.0).round(), phase: rng.f64() }
}

/// Gives the objects of each system.
fn populate(world: &mut World, systems: usize, seed: u64) -> Result<Vec<Vec<AnyRef>>> {
    let rng = &mut Rng::with_seed(seed);
    let system = |number: usize| {
        let mut objects = Vec::with_capacity(OBJECTS);
        for at in 0..OBJECTS {
            let around = rng.choice(&objects[..at.min(20)]).copied().unwrap_or_default();
            let (name, orbit) = ((0..12).map(|_| rng.lowercase()).collect(), orbit(rng, around));
            let options = Spawn::new().group(Group::new(number as u64));
            objects.push(if at < OBJECTS / 2 {
                world
                    .spawn_with(Body { name, orbit, population: rng.u64(..1 << 33) }, options)?
                    .any()
            } else {
                let cargo = (0..rng.usize(..4)).map(|_| rng.u16(..)).collect();
                world.spawn_with(Ship { name, orbit, cargo, trips: 0 }, options)?.any()
            });
        }
        Ok(objects)
    };
    (0..systems).map(system).collect()
}

fn agrees<T: Actor + PartialEq>(server: &World, client: &World) -> bool {
    client.iter::<T>().all(|(actor, replica)| server.get(actor) == Ok(replica))
}

/// Clients watch every `stride`th system, so both galaxies show the same changes to the same clients.
fn measure_tick(galaxy: &Galaxy, systems: usize, stride: usize) -> Result<Report> {
    let mut rig = Rig::new(protocol()?, &Options::new(Workload::Load));
    let objects = populate(rig.server.world_mut(), systems, galaxy.seed)?;
    let (mut rng, mut watched, mut expected) =
        (Rng::with_seed(galaxy.seed), Vec::new(), Vec::new());
    for _ in 0..galaxy.clients.get() {
        let (client, chosen) = (rig.connect(), rng.choose_multiple(0..systems / stride, WATCHED));
        expected.push(chosen.len() * OBJECTS);
        for system in chosen.into_iter().map(|system| system * stride) {
            rig.server.world_mut().join_group(client, Group::new(system as u64));
            watched.push(system);
        }
    }
    rig.wait_for_joins()?;
    let mut write = |world: &mut World| {
        for _ in 0..galaxy.changes {
            let system = &objects[watched[rng.usize(..watched.len())]];
            let ship =
                &mut world[Ref::<Ship>::from_id(system[rng.usize(OBJECTS / 2..OBJECTS)].id())];
            let around = system[rng.usize(..20)];
            (ship.orbit, ship.trips) = (orbit(&mut rng, around), ship.trips + 1);
        }
    };
    let costs = (0..WARM_UP + galaxy.ticks.get()).map(|_| rig.tick(&mut write));
    let (costs, mut report) = (costs.collect::<Result<Vec<_>>>()?, Report::default());
    summarise(&costs[WARM_UP..], galaxy.clients.get(), &mut report);
    rig.settle(WARM_UP, |_| true)?;
    let server = rig.server.world();
    report.verified = rig.clients.iter().map(Client::world).zip(expected).all(|(world, count)| {
        world.len() == count && agrees::<Body>(server, world) && agrees::<Ship>(server, world)
    });
    Ok(report)
}

/// The most that the heap was seen to grow.
#[derive(Clone)]
struct Peak(usize, Arc<AtomicUsize>);

impl Peak {
    fn sample(&self) {
        self.1.fetch_max(heap::live_bytes().saturating_sub(self.0), Ordering::Relaxed);
    }
}

/// Sets `NAME_ms`, and `NAME_mb` for the heap that the work and its result take.
fn measure<T>(report: &mut Report, name: &str, work: impl Fn(Peak) -> Result<T>) -> Result<T> {
    let (mut least, mut result) = (f64::INFINITY, None);
    for _ in 0..REPEATS {
        drop(result.take());
        let peak = Peak(heap::live_bytes(), Arc::default());
        let (made, cpu) = process_cpu(|| work(peak.clone()));
        peak.sample();
        (least, result) = (least.min(cpu.as_secs_f64() * 1e3), Some(made?));
        report.set(&format!("{name}_mb"), peak.1.load(Ordering::Relaxed) as f64 / 1e6);
    }
    report.set(&format!("{name}_ms"), least);
    Ok(result.expect("there is a repeat"))
}

/// Both sides write to memory and read from it, so that no disk is timed.
fn measure_saves(report: &mut Report, systems: usize, seed: u64) -> Result<()> {
    let protocol = protocol()?;
    let mut server = Server::new(&protocol, ServerConfig::default());
    populate(server.world_mut(), systems, seed)?;
    let plain = Plain::of(server.world());
    let text = measure(report, "serde_save", |_| Ok(serde_json::to_string(&plain)?))?;
    let read = measure(report, "serde_load", |_| Ok(serde_json::from_str::<Plain>(&text)?))?;
    ensure!(read == plain, "serde_json read other values than it wrote");
    drop((read, text));

    drop(measure(report, "snapshot", |_| Ok(server.snapshot()))?);
    let text = measure(report, "save", |peak| {
        Ok(server.snapshot().on_progress(move |_| peak.sample()).to_json()?)
    })?;
    report.set("file_mb", text.len() as f64 / 1e6);
    drop(server);
    let loaded = measure(report, "load", |peak| {
        let mut loaded = Server::new(&protocol, ServerConfig::default());
        loaded.load_json(&text, Load::new().on_progress(|_| peak.sample()))?;
        Ok(loaded)
    })?;
    report.verified &= Plain::of(loaded.world()) == plain;
    Ok(())
}

pub fn run(galaxy: &Galaxy) -> Result<Report> {
    let tenth = galaxy.actors as usize / OBJECTS / 10;
    let [small, large] = [1, 10].map(|scale| {
        eprintln!("measuring {} actors", tenth * scale * OBJECTS);
        let mut report = measure_tick(galaxy, tenth * scale, scale)?;
        measure_saves(&mut report, tenth * scale, galaxy.seed).map(|()| report)
    });
    let (small, mut report) = (small?, large?);
    let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b?);
    for key in ["tick_ms", "bytes_per_client_tick", "save_ms", "save_mb", "load_ms", "load_mb"] {
        report.set(&format!("tenth_{key}"), small.number(key));
        report.set(&format!("{key}_over_tenth"), ratio(report.number(key), small.number(key)));
    }
    for key in ["save_ms", "save_mb", "load_ms", "load_mb"] {
        let serde = report.number(&format!("serde_{key}"));
        report.set(&format!("{key}_over_serde"), ratio(report.number(key), serde));
    }
    report.set("actors", tenth * 10 * OBJECTS);
    report.verified &= small.verified;
    Ok(report)
}
