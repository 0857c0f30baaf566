//! A server and clients in one process, on simulated time, with the server's work timed apart.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use onrep::link::{self, Conditions, Connection};
use onrep::prelude::*;
use onrep_meter::Meter;
use onrep_workloads::{
    Link, Options, Report, Samples, TICK, Workload, heap, process_cpu, thread_cpu,
};

use crate::staged::Carrier;

/// A wait longer than this many ticks is a failure.
pub const PATIENCE: usize = 30 * 120;

/// What one tick cost.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu: Duration,
    /// The part of `cpu` that was spent on the thread that ticks.
    pub game_thread: Duration,
    pub wall: Duration,
    pub allocations: usize,
    /// For the first client.
    pub apply: Duration,
    pub bytes: u64,
}

impl Cost {
    fn add(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let (allocations, start) = (heap::allocations(), Instant::now());
        let ((result, cpu), game_thread) = thread_cpu(|| process_cpu(work));
        self.wall += start.elapsed();
        self.cpu += cpu;
        self.game_thread += game_thread;
        self.allocations += heap::allocations() - allocations;
        result
    }
}

/// Puts the measures of some ticks in a report.
pub fn summarise(costs: &[Cost], clients: usize, report: &mut Report) {
    let samples = |time: fn(&Cost) -> Duration| {
        let mut samples = Samples::default();
        costs.iter().for_each(|cost| samples.push(time(cost)));
        samples
    };
    let cpu = samples(|cost| cost.cpu);
    (report.tick_ms, report.tick_p99_ms) = (cpu.median_ms(), cpu.p99_ms());
    report.apply_ms = samples(|cost| cost.apply).median_ms();
    let bytes: u64 = costs.iter().map(|cost| cost.bytes).sum();
    report.bytes_per_client_tick = Some(bytes as f64 / (costs.len() * clients) as f64);
    report.set("tick_wall_ms", samples(|cost| cost.wall).median_ms());
    let allocations: usize = costs.iter().map(|cost| cost.allocations).sum();
    report.set("allocations_per_tick", allocations as f64 / costs.len() as f64);
}

/// The CPU time of the longest of some ticks, in milliseconds.
pub fn longest_ms(costs: &[Cost]) -> f64 {
    costs.iter().map(|cost| cost.cpu).max().unwrap_or_default().as_secs_f64() * 1000.0
}

pub struct Rig {
    pub server: Server,
    pub clients: Vec<Client>,
    protocol: Protocol,
    /// For the links of [`connect`](Self::connect).
    options: Options,
    meter: Meter,
    carriers: Vec<Carrier>,
    now: Duration,
}

impl Rig {
    pub fn new(protocol: Protocol, options: &Options) -> Self {
        let config = ServerConfig::default().threads(options.threads.get());
        Self { options: options.clone(), ..Self::with_config(protocol, config) }
    }

    pub fn with_config(protocol: Protocol, config: ServerConfig) -> Self {
        Self {
            server: Server::new(&protocol, config),
            clients: Vec::new(),
            protocol,
            options: Options::new(Workload::Swarm),
            meter: Meter::default(),
            carriers: Vec::new(),
            now: Duration::ZERO,
        }
    }

    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// Adds a client, whose id is its place among them.
    pub fn connect(&mut self) -> ClientId {
        let Options { rtt, loss, seed, .. } = self.options;
        let id = self.clients.len() as u64;
        if rtt == 0 && loss == 0.0 {
            self.add(&self.protocol.clone(), link::memory());
        } else {
            let conditions = Conditions::default().delay(Duration::from_millis(rtt.into()) / 2);
            self.connect_over(conditions.loss(loss / 100.0).seed(seed.wrapping_mul(1 << 20) ^ id));
        }
        ClientId::new(id)
    }

    /// Adds a client on a simulated link.
    pub fn connect_over(&mut self, conditions: Conditions) {
        self.connect_as(&self.protocol.clone(), conditions);
    }

    /// The same, for a client of another build than the server's.
    pub fn connect_as(&mut self, protocol: &Protocol, conditions: Conditions) {
        let (ours, theirs, _) = link::simulated(conditions);
        let (carrier, staged) = Carrier::new(ours);
        self.carriers.push(carrier);
        self.add(protocol, (staged, theirs));
    }

    fn add(&mut self, protocol: &Protocol, (ours, theirs): (impl Connection, impl Connection)) {
        self.server.add_connection(self.meter.wrap(ours));
        let config = ClientConfig::default().token(self.clients.len().to_string());
        self.clients.push(Client::new(protocol, theirs, config));
    }

    /// Runs a tick in which the game does `write`, which is not timed.
    pub fn tick(&mut self, write: impl FnOnce(&mut World)) -> Result<Cost> {
        let mut cost = self.tick_server(|world| {
            write(world);
            Ok(())
        })?;
        for index in 0..self.clients.len() {
            let apply = self.tick_client(index, |_| {})?;
            if index == 0 {
                cost.apply = apply;
            }
        }
        Ok(cost)
    }

    /// The server's part of a tick.
    pub fn tick_server(&mut self, write: impl FnOnce(&mut World) -> Result<()>) -> Result<Cost> {
        self.now += TICK;
        let sent_before = self.meter.sent();
        let mut cost = Cost::default();
        let mut scratch = Vec::new();
        self.carriers.iter_mut().for_each(|carrier| carrier.bring(self.now, &mut scratch));
        cost.add(|| serve(&mut self.server, self.now))?;
        write(self.server.world_mut())?;
        cost.add(|| {
            self.server.send(self.now);
            Ok(())
        })?;
        self.carriers.iter_mut().for_each(|carrier| carrier.take_away(self.now));
        cost.bytes = self.meter.sent().since(sent_before).bytes();
        Ok(cost)
    }

    /// One client's part of a tick. Gives the time that it took to apply what it was sent.
    pub fn tick_client(&mut self, index: usize, hear: impl FnMut(ClientEvent)) -> Result<Duration> {
        let client = &mut self.clients[index];
        let (result, time) = thread_cpu(|| play_with(client, self.now, hear));
        client.send(self.now);
        result.map(|()| time)
    }

    /// Ticks with no writes until `done`, which is asked every `stride` ticks. False if it never is.
    pub fn settle(
        &mut self,
        stride: usize,
        mut done: impl FnMut(&[Client]) -> bool,
    ) -> Result<bool> {
        for _ in 0..PATIENCE / stride {
            (0..stride).try_for_each(|_| self.tick(|_| {}).map(drop))?;
            if done(&self.clients) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Ticks with no writes until every client has synced, and gives what those ticks cost.
    pub fn wait_for_joins(&mut self) -> Result<Vec<Cost>> {
        let mut costs = vec![self.tick(|_| {})?];
        while !self.clients.iter().all(Client::is_synced) {
            ensure!(costs.len() < PATIENCE, "a client never finished joining");
            costs.push(self.tick(|_| {})?);
        }
        Ok(costs)
    }
}

pub fn conditions(link: Link) -> Conditions {
    Conditions::default().delay(link.delay).jitter(link.jitter).loss(link.loss).seed(link.seed)
}

/// Receives, and lets in each client under the id in its token.
pub fn serve(server: &mut Server, now: Duration) -> Result<()> {
    server.receive(now);
    while let Some(event) = server.next_event() {
        match event {
            ServerEvent::Login(login) => {
                let id = ClientId::new(login.token().parse()?);
                server.accept(login, id)?;
            }
            ServerEvent::Rejected(rejection) => bail!("{rejection}"),
            ServerEvent::Unsendable { error, .. } => bail!(error),
            _ => {}
        }
    }
    Ok(())
}

/// Receives and applies.
pub fn play(client: &mut Client, now: Duration) -> Result<()> {
    play_with(client, now, |_| {})
}

fn play_with(client: &mut Client, now: Duration, mut hear: impl FnMut(ClientEvent)) -> Result<()> {
    client.receive(now);
    while let Some(event) = client.next_event() {
        match event {
            ClientEvent::Disconnected(reason) => bail!("a client was disconnected: {reason}"),
            event => hear(event),
        }
    }
    Ok(())
}
