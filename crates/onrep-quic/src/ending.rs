//! Ways for a connection to end that are the same on every transport.

use std::time::Duration;

use onrep_core::link::{Disconnect, DisconnectKind, MAX_DATAGRAM};
use web_time::Instant;

/// The delivery of the last messages before a graceful close. It goes on for as long as it makes
/// progress.
#[derive(Default)]
pub struct Drain {
    /// The sender's progress when it last changed, and when it has to change again.
    last: Option<(u64, Instant)>,
}

impl Drain {
    /// Fails once `progress` has been the same for the length of the timeout.
    pub fn check(
        &mut self,
        progress: u64,
        reason: &Disconnect,
        timeout: Duration,
        now: Instant,
    ) -> Result<(), Disconnect> {
        match self.last {
            Some((last, deadline)) if last == progress => {
                if now >= deadline {
                    return Err(undelivered(reason));
                }
            }
            _ => self.last = Some((progress, now + timeout)),
        }
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.last.map(|(_, deadline)| deadline)
    }
}

pub fn silence(timeout: Duration) -> Disconnect {
    let text = format!("the peer went silent; the timeout is {timeout:?}");
    Disconnect::new(DisconnectKind::TimedOut, text)
}

/// A graceful reason promises that every message came before it, so it cannot be used as it is.
pub fn undelivered(reason: &Disconnect) -> Disconnect {
    let text = format!("closed before the last messages could be delivered ({reason})");
    Disconnect::new(DisconnectKind::TimedOut, text)
}

pub fn large_datagram() -> Disconnect {
    Disconnect::new(DisconnectKind::Malformed, format!("a datagram is over {MAX_DATAGRAM} bytes"))
}

#[cfg(not(target_family = "wasm"))]
pub fn not_listening() -> Disconnect {
    Disconnect::new(DisconnectKind::Shutdown, "the server stopped listening")
}

#[cfg(all(feature = "web", not(target_family = "wasm")))]
pub fn page_left() -> Disconnect {
    Disconnect::new(DisconnectKind::Transport, "the browser ended the connection")
}

#[cfg(not(target_family = "wasm"))]
pub fn full() -> Disconnect {
    let text = "the server is at its limit of connections, or has stopped listening";
    Disconnect::new(DisconnectKind::LimitExceeded, text)
}
