//! A server and clients in one process, on simulated time, with the server's work timed apart.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use onrep::link::{self, Conditions, Connection};
use onrep::prelude::*;
use onrep_meter::Meter;
use onrep_workloads::{Options, Report, Samples, TICK, heap, process_cpu, thread_cpu};

/// A wait longer than this many ticks is a failure.
const PATIENCE: usize = 30 * 120;

/// What one tick cost.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu: Duration,
    pub wall: Duration,
    pub allocations: usize,
    /// For the first client.
    pub apply: Duration,
    pub bytes: u64,
}

impl Cost {
    fn add(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let (allocations, start) = (heap::allocations(), Instant::now());
        let (result, cpu) = process_cpu(work);
        self.wall += start.elapsed();
        self.cpu += cpu;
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

pub struct Rig {
    pub server: Server,
    pub clients: Vec<Client>,
    protocol: Protocol,
    options: Options,
    meter: Meter,
    now: Duration,
}

impl Rig {
    pub fn new(protocol: Protocol, options: &Options) -> Self {
        let server = Server::new(&protocol, ServerConfig::default().threads(options.threads.get()));
        Self {
            server,
            clients: Vec::new(),
            protocol,
            options: options.clone(),
            meter: Meter::default(),
            now: Duration::ZERO,
        }
    }

    /// Adds a client, whose id is its place among them.
    pub fn connect(&mut self) -> ClientId {
        let Options { rtt, loss, seed, .. } = self.options;
        let id = self.clients.len() as u64;
        if rtt == 0 && loss == 0.0 {
            self.add(link::memory());
        } else {
            let conditions = Conditions::default().delay(Duration::from_millis(rtt.into()) / 2);
            let (ours, theirs, _) = link::simulated(
                conditions.loss(loss / 100.0).seed(seed.wrapping_mul(1 << 20) ^ id),
            );
            self.add((ours, theirs));
        }
        ClientId::new(id)
    }

    fn add(&mut self, (ours, theirs): (impl Connection, impl Connection)) {
        self.server.add_connection(self.meter.wrap(ours));
        let config = ClientConfig::default().token(self.clients.len().to_string());
        self.clients.push(Client::new(&self.protocol, theirs, config));
    }

    /// Runs a tick in which the game does `write`, which is not timed.
    pub fn tick(&mut self, write: impl FnOnce(&mut World)) -> Result<Cost> {
        self.now += TICK;
        let (server, now, mut cost, sent) =
            (&mut self.server, self.now, Cost::default(), self.meter.sent());
        cost.add(|| serve(server, now))?;
        write(server.world_mut());
        cost.add(|| {
            server.send(now);
            Ok(())
        })?;
        cost.bytes = self.meter.sent().since(sent).bytes();
        for (at, client) in self.clients.iter_mut().enumerate() {
            if at == 0 {
                let (result, time) = thread_cpu(|| play(client, now));
                cost.apply = result.map(|()| time)?;
            } else {
                play(client, now)?;
            }
            client.send(now);
        }
        Ok(cost)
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

    pub fn wait_for_joins(&mut self) -> Result<()> {
        ensure!(
            self.settle(1, |clients| clients.iter().all(Client::is_synced))?,
            "a client never finished joining"
        );
        Ok(())
    }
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
    client.receive(now);
    while let Some(event) = client.next_event() {
        if let ClientEvent::Disconnected(reason) = event {
            bail!("a client was disconnected: {reason}");
        }
    }
    Ok(())
}
