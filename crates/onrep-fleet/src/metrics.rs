//! A server's figures, as metrics. No label holds anything that a player chose.

use std::time::Duration;

use ::metrics::{
    Label, counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram,
};
use onrep_core::__internal::Readings;
use onrep_core::Server;
use onrep_core::link::DisconnectKind;

/// How often all but the tick time is read, which takes a pass over the clients.
const SAMPLE_PERIOD: Duration = Duration::from_secs(1);

const TICK: &str = "onrep_tick_seconds";
const STALENESS: &str = "onrep_staleness_seconds";
const ROUND_TRIP: &str = "onrep_round_trip_seconds";
const CLIENTS: &str = "onrep_clients";
const INTERRUPTED: &str = "onrep_interrupted_clients";
const ACTORS: &str = "onrep_actors";
const DRAINING: &str = "onrep_draining";
const SENT: &str = "onrep_sent_bytes_total";
const RECEIVED: &str = "onrep_received_bytes_total";
const PACKETS: &str = "onrep_packets_total";
const LOST: &str = "onrep_lost_packets_total";
const REJECTIONS: &str = "onrep_rejections_total";
const FAILED_LOGINS: &str = "onrep_failed_logins_total";
const DEPARTURES: &str = "onrep_departures_total";

/// Reports one server's figures to whichever recorder the game has installed for version 0.25 of the
/// [`metrics`](https://docs.rs/metrics/0.25) crate. With none, they go nowhere.
///
/// `docs/fleets.md` in the repository lists the metrics.
///
/// ```
/// # use std::time::{Duration, Instant};
/// # use onrep::prelude::*;
/// # let mut server = Server::new(&Protocol::builder("game").build()?, ServerConfig::default());
/// # let now = Duration::ZERO;
/// let mut metrics = onrep::fleet::Metrics::new();
///
/// // Each tick:
/// let began = Instant::now();
/// server.receive(now);
/// server.send(now);
/// metrics.update(&server, began.elapsed());
/// # Ok::<(), onrep::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Metrics {
    labels: Vec<Label>,
    /// The server's time and tick at the last sample.
    sampled: Option<(Duration, u64)>,
    reported: Readings,
}

impl Metrics {
    /// Make one for each [`Server`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a label to every metric. Servers that share a process need one to tell them apart.
    #[must_use]
    pub fn label(mut self, name: &str, value: &str) -> Self {
        self.labels.push(Label::new(name.to_owned(), value.to_owned()));
        self
    }

    /// Call it after each [`Server::send`], with how long the tick took.
    ///
    /// It records that time. Once a second, by the server's clock, it also reads all the rest.
    pub fn update(&mut self, server: &Server, tick_time: Duration) {
        histogram!(TICK, self.labels.iter()).record(tick_time);
        let (now, tick) = Readings::clock(server);
        let tick_length = match self.sampled {
            // A load restarts the clock, so it can be behind the last sample.
            Some((then, _)) if now >= then && now - then < SAMPLE_PERIOD => return,
            Some((then, last_tick)) if now >= then && tick > last_tick => {
                Some((now - then).div_f64((tick - last_tick) as f64))
            }
            _ => None,
        };
        self.sampled = Some((now, tick));
        // Each time, so that a recorder may be installed late.
        describe();
        self.report_clients(server, tick_length);
        self.report_totals(Readings::of(server));
    }

    fn report_clients(&self, server: &Server, tick_length: Option<Duration>) {
        let staleness = histogram!(STALENESS, self.labels.iter());
        let round_trips = histogram!(ROUND_TRIP, self.labels.iter());
        let mut connected = 0;
        for link in Readings::links(server) {
            connected += 1;
            if let Some(tick_length) = tick_length {
                staleness.record(tick_length.saturating_mul(link.stale_ticks));
            }
            if let Some(round_trip) = link.round_trip {
                round_trips.record(round_trip);
            }
        }
        let clients = server.clients().count();
        for (name, value) in [
            (CLIENTS, clients),
            (INTERRUPTED, clients - connected),
            (ACTORS, server.world().len()),
            (DRAINING, server.is_draining().into()),
        ] {
            gauge!(name, self.labels.iter()).set(value as f64);
        }
    }

    /// Adds what is new, and does not set totals, so that a later server adds to an earlier one's.
    fn report_totals(&mut self, now: Readings) {
        let before = &self.reported;
        let packets = |it: &Readings| it.packets_arrived + it.packets_lost;
        for (name, now, before) in [
            (SENT, now.bytes_sent, before.bytes_sent),
            (RECEIVED, now.bytes_received, before.bytes_received),
            (PACKETS, packets(&now), packets(before)),
            (LOST, now.packets_lost, before.packets_lost),
        ] {
            counter!(name, self.labels.iter()).increment(now.saturating_sub(before));
        }
        self.report_reasons(REJECTIONS, &now.rejections, &before.rejections, |it| (*it).into());
        self.report_reasons(FAILED_LOGINS, &now.failed_logins, &before.failed_logins, label_of);
        self.report_reasons(DEPARTURES, &now.departures, &before.departures, label_of);
        self.reported = now;
    }

    fn report_reasons<K: PartialEq>(
        &self,
        name: &'static str,
        now: &[(K, u64)],
        before: &[(K, u64)],
        label: fn(&K) -> String,
    ) {
        for (reason, count) in now {
            let reported = before.iter().find(|(it, _)| it == reason).map_or(0, |(_, it)| *it);
            let mut labels = self.labels.clone();
            labels.push(Label::new("reason", label(reason)));
            counter!(name, labels).increment(count.saturating_sub(reported));
        }
    }
}

/// `TimedOut` gives `timed_out`.
fn label_of(kind: &DisconnectKind) -> String {
    let mut label = String::new();
    for letter in format!("{kind:?}").chars() {
        if letter.is_ascii_uppercase() && !label.is_empty() {
            label.push('_');
        }
        label.push(letter.to_ascii_lowercase());
    }
    label
}

fn describe() {
    describe_histogram!(TICK, "How long each tick took.");
    describe_histogram!(STALENESS, "How late each client's most delayed change is.");
    describe_histogram!(ROUND_TRIP, "Each client's smoothed round trip.");
    describe_gauge!(CLIENTS, "Clients that have a session, interrupted ones too.");
    describe_gauge!(INTERRUPTED, "Clients whose link has failed, and that may still resume.");
    describe_gauge!(ACTORS, "Actors in the world.");
    describe_gauge!(DRAINING, "1 once the server refuses all logins.");
    describe_counter!(SENT, "Bytes sent to sessions, without the transport's headers.");
    describe_counter!(RECEIVED, "Bytes received from sessions, without the transport's headers.");
    describe_counter!(PACKETS, "State packets that have arrived or been lost.");
    describe_counter!(LOST, "State packets that were lost.");
    describe_counter!(REJECTIONS, "Calls and inputs that did not run.");
    describe_counter!(FAILED_LOGINS, "Connections that ended without a session.");
    describe_counter!(DEPARTURES, "Sessions that ended.");
}
