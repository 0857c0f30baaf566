//! A server and one client on the link that the options ask for, under a simulated clock.

use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use onrep::link::{self, Conditioned, Conditions, Connection};
use onrep::prelude::*;
use onrep_meter::Meter;

use crate::{Options, lockstep};

/// How long the client may take to log in, or to catch up at the end.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Replay {
    pub server: Server,
    pub client: Client,
    /// The most ticks by which the client may be behind, on a link that promises a bound.
    pub max_lag: Option<usize>,
    /// The replicas that have gone, as they last were, until the caller takes them.
    pub despawned: Vec<(AnyRef, onrep::FinalState)>,
    _listener: Option<quic::Listener>,
    meter: Meter,
    /// As of the last call of `has_streamed`.
    streamed_bytes: u64,
    tick: Duration,
    now: Duration,
}

impl Replay {
    /// Connects, and runs until the client has logged in.
    pub fn start(protocol: &Protocol, hz: f64, options: &Options) -> Result<Self> {
        let tick = Duration::from_secs_f64(1.0 / hz);
        let delay = Duration::from_secs_f64(options.rtt / 2000.0);
        let conditions =
            Conditions::default().delay(delay).loss(options.loss / 100.0).seed(options.seed);
        let (ours, theirs, listener): (Box<dyn Connection>, Box<dyn Connection>, _) =
            if options.quic {
                let (ours, theirs, listener) = lockstep::loopback()?;
                (Box::new(ours), Box::new(Conditioned::new(theirs, conditions).0), Some(listener))
            } else {
                let (ours, theirs, _) = link::simulated(conditions);
                (Box::new(ours), Box::new(theirs), None)
            };
        let mut meter = Meter::default();
        let mut server = Server::new(protocol, ServerConfig::default());
        if options.profile.is_some() {
            server.start_profiling();
        }
        server.add_connection(meter.wrap(ours));
        let lag = if delay.is_zero() { 0 } else { delay.div_duration_f64(tick) as usize + 1 };
        let mut replay = Self {
            server,
            client: Client::new(protocol, theirs, ClientConfig::default()),
            max_lag: (options.loss == 0.0 && !options.quic).then_some(lag),
            despawned: Vec::new(),
            _listener: listener,
            meter,
            streamed_bytes: 0,
            tick,
            now: Duration::ZERO,
        };
        ensure!(replay.run_until(Client::is_synced)?, "the client could not log in; lower --loss");
        Ok(replay)
    }

    /// One tick of the server, then one frame of the client.
    pub fn step(&mut self) -> Result<()> {
        self.now += self.tick;
        self.server.receive(self.now);
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => self.server.accept(login, ClientId::new(1))?,
                ServerEvent::Unsendable { error, .. } => bail!(error),
                ServerEvent::Left { reason, .. } => bail!("the client was dropped: {reason}"),
                _ => {}
            }
        }
        self.server.send(self.now);
        self.client.receive(self.now);
        while let Some(event) = self.client.next_event() {
            match event {
                ClientEvent::Despawned { actor, state, .. } => self.despawned.push((actor, state)),
                ClientEvent::Disconnected(reason) => bail!("the client was dropped: {reason}"),
                _ => {}
            }
        }
        self.client.send(self.now);
        Ok(())
    }

    /// Steps until `done`, and says whether that came about.
    pub fn run_until(&mut self, done: impl Fn(&Client) -> bool) -> Result<bool> {
        let end = self.now + PATIENCE;
        while !done(&self.client) && self.now < end {
            self.step()?;
        }
        Ok(done(&self.client))
    }

    /// Whether a record has gone by stream since this was last asked.
    pub fn has_streamed(&mut self) -> bool {
        let total = self.meter.unordered_bytes_sent();
        std::mem::replace(&mut self.streamed_bytes, total) < total
    }

    /// Ends the replay, writes its profile if asked, and gives the bytes that the server sent.
    pub fn finish(self, options: &Options) -> Result<u64> {
        if let (Some(path), Some(profile)) = (&options.profile, self.server.profile()) {
            std::fs::write(path, profile.to_html())
                .with_context(|| format!("cannot write {}", path.display()))?;
            if !options.json {
                println!("{profile}\n");
            }
        }
        Ok(self.meter.sent().bytes())
    }
}
