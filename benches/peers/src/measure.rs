//! Every peer goes through the same steps under the same clock, and is checked against the scene.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use onrep_workloads::{
    Actor, Edit, Inventory, Options, Report, Samples, Scene, WARM_UP_TICKS, Workload, heap,
    process_cpu,
};

use crate::{
    interest::Interest,
    naia::Naia,
    peer::{Peer, PeerName, Sighting},
    replicon::Replicon,
};

/// The extra key for the measured ticks after which the first client was behind the server.
pub const STALE_TICKS: &str = "stale_ticks";

/// Ten simulated seconds, for a link that has no delay.
const PATIENCE_TICKS: usize = 300;
/// A tick with no more bytes a client than this holds only headers and pings.
const QUIET_BYTES: usize = 64;
/// A join happens once, so it is repeated on fresh servers for a median.
const JOINS: usize = 5;
/// A run stops with an error sooner than push the machine into swap.
const HEAP_LIMIT: usize = 12 << 30;

pub fn run(name: PeerName, options: &Options) -> Result<Report> {
    ensure!(
        !options.quantised && options.rtt == 0 && options.loss == 0.0 && options.threads.get() == 1,
        "peers send exact floats from one thread over a perfect link; \
         drop --quantised, --rtt, --loss and --threads"
    );
    match options.workload {
        Workload::Swarm | Workload::Idle | Workload::Royale => steady(name, options),
        Workload::Join => join(name, options),
        Workload::Inventory => inventory(name, options),
        Workload::Load => bail!("only onrep runs load; use onrep-bench"),
    }
}

struct Session {
    peer: Box<dyn Peer>,
    clients: usize,
    sightings: Vec<Sighting>,
    applies: Samples,
}

/// What one tick cost the server.
struct Cost {
    time: Duration,
    bytes: usize,
}

impl Session {
    fn new(name: PeerName) -> Self {
        let peer: Box<dyn Peer> = match name {
            PeerName::Replicon => Box::new(Replicon::new(false)),
            PeerName::RepliconByHand => Box::new(Replicon::new(true)),
            PeerName::Naia => Box::new(Naia::new()),
        };
        Self { peer, clients: 0, sightings: Vec::new(), applies: Samples::default() }
    }

    fn connect(&mut self, count: usize) -> Result<()> {
        self.clients += count;
        self.peer.connect(count)
    }

    fn tick(&mut self, view: Option<(&mut Interest, &Scene)>) -> Cost {
        let ((), time) = process_cpu(|| {
            self.sightings.clear();
            if let Some((interest, scene)) = view {
                interest.update(scene, self.clients, &mut self.sightings);
            }
            self.peer.serve(&self.sightings);
        });
        let bytes = self.peer.deliver();
        for client in 0..self.clients {
            self.applies.push(process_cpu(|| self.peer.apply(client)).1);
        }
        Cost { time, bytes }
    }

    /// Ticks without writes until the server has nothing left to send.
    fn settle(&mut self) -> Result<()> {
        let quiet =
            (0..PATIENCE_TICKS).any(|_| self.tick(None).bytes <= QUIET_BYTES * self.clients);
        ensure!(quiet, "the server still sends {PATIENCE_TICKS} ticks after the last write");
        Ok(())
    }

    fn has_scene(&mut self, client: usize, scene: &Scene) -> bool {
        let mut replicas = self.peer.replicas(client);
        replicas.sort_by_cached_key(|replica| Actor::index_of(&replica.name));
        let actors = scene.actors().iter().enumerate();
        replicas.iter().eq(actors.filter(|&(at, _)| scene.sees(client, at)).map(|(_, actor)| actor))
    }

    fn all_have_scene(&mut self, scene: &Scene) -> bool {
        (0..self.clients).all(|client| self.has_scene(client, scene))
    }
}

fn steady(name: PeerName, options: &Options) -> Result<Report> {
    let (clients, ticks) = (options.client_count(), options.tick_count());
    let mut scene = Scene::new(options)?;
    let mut interest = Interest::new(options.workload, &scene);
    let mut session = Session::new(name);
    session.peer.spawn_actors(scene.actors(), interest.is_some());
    session.tick(None);
    let heap_alone = heap::live_bytes();

    // One client joins first, so that a peer that cannot hold this world fails early and small.
    for count in [1, clients - 1] {
        let projected = heap::live_bytes().saturating_sub(heap_alone) * count;
        ensure!(projected <= HEAP_LIMIT, "would need {} GiB of heap", projected >> 30);
        session.connect(count)?;
        session.tick(interest.as_mut().map(|interest| (interest, &scene)));
        session.settle()?;
    }

    // A peer that takes a second a tick cannot afford a warm-up longer than its run.
    let warm_up = WARM_UP_TICKS.min(ticks);
    let (mut times, mut bytes, mut stale) = (Samples::default(), 0, 0);
    for tick in 0..warm_up + ticks {
        if tick == warm_up {
            session.applies = Samples::default();
        }
        session.peer.write(scene.step());
        let cost = session.tick(interest.as_mut().map(|interest| (interest, &scene)));
        if tick >= warm_up {
            times.push(cost.time);
            bytes += cost.bytes;
            stale += usize::from(!session.has_scene(0, &scene));
        }
    }
    let apply_ms = session.applies.median_ms();
    session.settle()?;
    let verified = session.all_have_scene(&scene);

    session.peer.drop_clients();
    session.applies = Samples::default();
    let heap_added = heap::live_bytes().saturating_sub(heap_alone);
    let seen_by = |client| (0..scene.actors().len()).filter(|&at| scene.sees(client, at)).count();
    let pairs: usize = (0..clients).map(seen_by).sum();
    let mut report = Report {
        tick_ms: times.median_ms(),
        tick_p99_ms: times.p99_ms(),
        apply_ms,
        bytes_per_client_tick: Some(bytes as f64 / (clients * ticks) as f64),
        heap_bytes_per_pair: Some(heap_added as f64 / pairs as f64),
        verified,
        ..Report::default()
    };
    report.set("ticks", ticks);
    report.set(STALE_TICKS, stale);
    // Freeing millions of small blocks takes seconds, and the process is about to end.
    std::mem::forget(session);
    Ok(report)
}

fn join(name: PeerName, options: &Options) -> Result<Report> {
    let scene = Scene::new(options)?;
    let (mut times, mut bytes, mut verified) = (Samples::default(), Vec::new(), true);
    for _ in 0..JOINS {
        let mut session = Session::new(name);
        session.peer.spawn_actors(scene.actors(), false);
        session.tick(None);
        session.connect(options.client_count())?;
        let mut total = Cost { time: Duration::ZERO, bytes: 0 };
        verified &= (0..PATIENCE_TICKS).any(|_| {
            let cost = session.tick(None);
            total.time += cost.time;
            total.bytes += cost.bytes;
            session.all_have_scene(&scene)
        });
        times.push(total.time);
        bytes.push(total.bytes / session.clients);
    }
    bytes.sort_unstable();
    let mut report = Report { verified, ..Report::default() };
    report.set(Report::JOIN_MS, times.median_ms());
    report.set(Report::JOIN_BYTES, bytes[JOINS / 2]);
    Ok(report)
}

fn inventory(name: PeerName, options: &Options) -> Result<Report> {
    let mut inventory = Inventory::new(options)?;
    let mut session = Session::new(name);
    session.peer.spawn_inventory(inventory.items());
    session.connect(options.client_count())?;
    session.settle()?;

    let mut times = Samples::default();
    let (mut change, mut push, mut remove) = (Vec::new(), Vec::new(), Vec::new());
    for tick in 0..WARM_UP_TICKS + options.tick_count() {
        let idle = session.tick(None);
        let edit = inventory.step();
        session.peer.edit(edit)?;
        let cost = session.tick(None);
        if tick >= WARM_UP_TICKS {
            times.push(cost.time);
            let kind = match edit {
                Edit::Change { .. } => &mut change,
                Edit::Push(_) => &mut push,
                Edit::RemoveFirst => &mut remove,
            };
            kind.push((cost.bytes as f64 - idle.bytes as f64) / session.clients as f64);
        }
    }
    session.settle()?;
    let mean =
        |all: Vec<f64>| (!all.is_empty()).then(|| all.iter().sum::<f64>() / all.len() as f64);
    Ok(Report {
        tick_ms: times.median_ms(),
        tick_p99_ms: times.p99_ms(),
        change_bytes: mean(change),
        push_bytes: mean(push),
        remove_bytes: mean(remove),
        verified: (0..session.clients)
            .all(|client| session.peer.inventory(client).as_deref() == Some(inventory.items())),
        ..Report::default()
    })
}
