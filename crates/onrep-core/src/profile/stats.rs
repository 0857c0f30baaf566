//! The figures of one connection, which are kept whether or not the server is profiling.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

/// How one connection is doing, from [`Server::stats`](crate::Server::stats) or
/// [`Client::stats`](crate::Client::stats). It prints as one line.
///
/// Bytes are those that pass between onrep and the transport, without QUIC's and UDP's headers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Smoothed, once it has been measured. A client times pings. A server times the
    /// acknowledgements of state, so its figure includes the wait for the client's next frame.
    pub round_trip: Option<Duration>,
    /// The share of state packets lost in about the last five seconds, from 0 to 1.
    pub loss: f64,
    /// Bytes that this side has sent: on a server in this session, on a client on this connection.
    pub bytes_sent: u64,
    /// Bytes that this side has received. A server does not count the login.
    pub bytes_received: u64,
    /// Bytes sent a second, over the last second or two.
    pub send_rate: f64,
    /// Bytes received a second, over the last second or two.
    pub receive_rate: f64,
    /// On a server, the send rate as a share of the client's
    /// [bandwidth](crate::Server::set_bandwidth), if it has one. Reliable data can take it past 1.
    pub budget_use: Option<f64>,
    /// On a server, the actors whose changes the last tick held back for lack of bandwidth.
    pub starved_actors: usize,
    /// On a client, how many times the server has corrected a predicted actor.
    pub corrections: u64,
    /// On a client, how far behind the server's clock interpolated actors are drawn at least.
    /// [`Client::drawn_time`](crate::Client::drawn_time) has each actor's own time.
    pub interpolation_delay: Option<Duration>,
}

fn millis(time: Option<Duration>) -> Option<f64> {
    time.map(|time| time.as_micros() as f64 / 1000.0)
}

impl Stats {
    /// One JSON object with these fields. Times are `round_trip_ms` and `interpolation_delay_ms`.
    pub fn to_json(&self) -> String {
        self.to_value().to_string()
    }

    pub(super) fn to_value(self) -> Value {
        json!({
            "round_trip_ms": millis(self.round_trip),
            "loss": self.loss,
            "bytes_sent": self.bytes_sent,
            "bytes_received": self.bytes_received,
            "send_rate": self.send_rate,
            "receive_rate": self.receive_rate,
            "budget_use": self.budget_use,
            "starved_actors": self.starved_actors,
            "corrections": self.corrections,
            "interpolation_delay_ms": millis(self.interpolation_delay),
        })
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(round_trip) = millis(self.round_trip) {
            write!(f, "round trip {round_trip:.0} ms, ")?;
        }
        write!(f, "loss {:.1}%", self.loss * 100.0)?;
        write!(f, ", sending {:.0} B/s, receiving {:.0} B/s", self.send_rate, self.receive_rate)?;
        if let Some(share) = self.budget_use {
            write!(f, ", {:.0}% of budget", share * 100.0)?;
        }
        if self.starved_actors > 0 {
            write!(f, ", {} starved", self.starved_actors)?;
        }
        if self.corrections > 0 {
            write!(f, ", corrections {}", self.corrections)?;
        }
        if let Some(delay) = millis(self.interpolation_delay) {
            write!(f, ", drawn {delay:.0} ms behind")?;
        }
        Ok(())
    }
}
