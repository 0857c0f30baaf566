//! `arena dedicated`: a server that a fleet can run. It reports to Agones if that is there, and
//! drains before it ends.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use onrep::fleet::{self, Agones, AgonesConfig, Metrics, TicketKey, Tickets, TicketsConfig};
use onrep::quic;

use super::prometheus;
use super::server::Arena;

const CLOSING: &str = "This server is closing. Find another match.";

#[derive(clap::Args)]
pub struct Options {
    /// Where to listen, such as 127.0.0.1:7777
    pub addr: String,
    /// After SIGTERM or Ctrl-C, how long the players may play on; a second signal ends it at once
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    drain_seconds: u64,
    /// Once Agones has allocated it, end after this long with no player
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    idle_seconds: u64,
    /// Under Agones, keep the counter of this name at the number of clients
    #[arg(long, value_name = "NAME")]
    player_counter: Option<String>,
    /// Serve Prometheus metrics at http://ADDR/metrics
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    /// Let in only players whose ticket this PEM key signed; may be repeated
    #[arg(long, value_name = "ID=FILE", requires = "server_name")]
    ticket_key: Vec<String>,
    /// The same, for a file with a shared secret
    #[arg(long, value_name = "ID=FILE", requires = "server_name")]
    ticket_secret: Vec<String>,
    /// What tickets call this server, in their `aud`
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
}

impl Options {
    /// A verifier, if the command line asks for tickets.
    pub fn tickets(&self) -> Result<Option<Tickets>> {
        let Some(name) = &self.server_name else { return Ok(None) };
        ensure!(
            !self.ticket_key.is_empty() || !self.ticket_secret.is_empty(),
            "--server-name is only for tickets; add --ticket-key or --ticket-secret"
        );
        let mut tickets = Tickets::new(name, TicketsConfig::default(), SystemTime::now());
        for argument in &self.ticket_key {
            tickets.add_key(load(argument, |id, file| TicketKey::from_pem_file(id, file))?);
        }
        for argument in &self.ticket_secret {
            tickets.add_key(load(argument, |id, file| TicketKey::from_secret_file(id, file))?);
        }
        Ok(Some(tickets))
    }
}

fn load(
    argument: &str,
    read: fn(&str, &Path) -> Result<TicketKey, fleet::Error>,
) -> Result<TicketKey> {
    // The argument is not quoted, since someone may have given the secret itself.
    let (id, file) = argument
        .split_once('=')
        .context("a ticket key needs the id that tickets have as `kid`; write ID=FILE")?;
    Ok(read(id, Path::new(file))?)
}

pub struct Dedicated {
    agones: Agones,
    metrics: Option<Metrics>,
    drain_time: Duration,
    idle_time: Duration,
    /// When it was last allocated or had a player. Unset until it is allocated.
    last_use: Option<Duration>,
    draining_since: Option<Duration>,
}

impl Dedicated {
    pub fn start(options: &Options, identity: quic::IdentityHandle) -> Result<Self> {
        // onrep says in a warning what the sidecar has refused.
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
        log.with_writer(std::io::stderr).init();
        if let Some(addr) = &options.metrics {
            prometheus::serve(addr)?;
        }
        let mut config = AgonesConfig::default().identity(identity);
        if let Some(name) = &options.player_counter {
            config = config.player_counter(name);
        }
        let agones = Agones::start(config)?;
        if agones.is_active() {
            println!("reporting to Agones");
        }
        agones.ready();
        Ok(Self {
            agones,
            metrics: options.metrics.is_some().then(Metrics::new),
            drain_time: Duration::from_secs(options.drain_seconds),
            idle_time: Duration::from_secs(options.idle_seconds),
            last_use: None,
            draining_since: None,
        })
    }

    /// Call it after each tick, with how long that took.
    pub fn report(&mut self, arena: &Arena, tick_time: Duration) {
        self.agones.update(&arena.server);
        if let Some(metrics) = &mut self.metrics {
            metrics.update(&arena.server, tick_time);
        }
    }

    /// Starts to drain once `is_told_to_end`, and gives whether the match is over.
    pub fn is_over(&mut self, arena: &mut Arena, now: Duration, is_told_to_end: bool) -> bool {
        if let Some(game_server) = self.agones.take_allocation() {
            println!("allocated as {}", game_server.name);
            self.last_use = Some(now);
        }
        if is_told_to_end && self.draining_since.is_none() {
            arena.server.drain(CLOSING);
            self.draining_since = Some(now);
            let seconds = self.drain_time.as_secs();
            println!("draining for up to {seconds} s; signal again to end at once");
        }
        let has_people = arena.has_people();
        if has_people && self.last_use.is_some() {
            self.last_use = Some(now);
        }
        match self.draining_since {
            Some(since) => !has_people || now - since >= self.drain_time,
            // Agones never takes an allocated server away, so it has to leave by itself.
            None => !has_people && self.last_use.is_some_and(|it| now - it >= self.idle_time),
        }
    }

    /// Call it last, since Agones may then delete the pod.
    pub fn finish(self) {
        // The match ended well, and Agones sees the exit anyway.
        if let Err(error) = self.agones.shutdown() {
            eprintln!("warning: {error}");
        }
    }
}
