//! What the command and its servers say to each other, as lines of JSON on each server's standard
//! input and output. It stands in for a fleet's directory and logs. No actor travels this way.

use std::ffi::OsString;
use std::io::Write;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use onrep::quic;
use serde::{Deserialize, Serialize};

/// Shorter than the default, so that a run does not spend ten seconds noticing each kill.
const LINK_TIMEOUT: Duration = Duration::from_secs(2);

/// A server's first line. The secret would be in every user's view among the arguments.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub number: u32,
    pub servers: u32,
    pub secret: String,
    /// A `PathBuf` could not be written unless it were UTF-8.
    pub save: OsString,
    pub move_interval: Duration,
    pub tick_rate: u32,
}

/// Where a server listens. Each start has new ports and a new identity, as a new pod would.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub for_players: String,
    pub for_servers: String,
    pub fingerprint: String,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Peer {
        number: u32,
        address: Address,
    },
    /// Answer `Drained` once every parcel is confirmed.
    Drain,
    /// Save and exit.
    Stop,
}

#[derive(Serialize, Deserialize)]
pub enum Notice {
    Listening(Address),
    /// It has called `move_player`. The processes share only the system's clock.
    Departed {
        player: u32,
        jump: u32,
        at: SystemTime,
    },
    SentParcel {
        bytes: usize,
    },
    Drained,
}

impl Address {
    pub fn trust(&self) -> Result<quic::Trust> {
        Ok(quic::Trust::fingerprint(self.fingerprint.parse()?))
    }
}

pub fn link_config() -> quic::Config {
    quic::Config::default().timeout(LINK_TIMEOUT)
}

/// A failure is not reported: the reader has gone, which the other pipe's end will show.
pub fn write_line(mut out: impl Write, message: &impl Serialize) {
    let mut line = serde_json::to_vec(message).expect("every message can be JSON");
    line.push(b'\n');
    _ = out.write_all(&line);
}

impl Notice {
    pub fn post(&self) {
        write_line(std::io::stdout(), self);
    }
}
