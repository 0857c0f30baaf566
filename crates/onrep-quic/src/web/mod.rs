//! What a page and a server say to each other, beyond the messages themselves. Nothing here has a
//! socket, a clock or a browser, so both sides and the simulation run the same code.
//!
//! A browser tells a page nothing of what the peer has received, reads a WebSocket whether or not
//! the page wants more, and drops unread data when a session closes. So the two ends exchange
//! [records](Record) of their own, for credit, acknowledgements and the reason for a close.
//!
//! Public only for fuzzing and for onrep's own tests.

mod dial;
mod intake;
mod lanes;
mod page;
mod peer;
mod record;
mod window;

use std::time::Duration;

pub use self::dial::{Origin, Pins, Target};
pub use self::intake::Grants;
pub use self::page::{Action, Event, Page};
pub use self::peer::Peer;
pub use self::record::{Lane, MAX_BATCH, Record, StreamKind};
pub use crate::mailbox::SessionId;

/// The version of the records, which each side checks before it sends a message.
pub const VERSION: u8 = 1;
/// The path of a WebTransport session. It ends in [`VERSION`].
pub const SESSION_PATH: &str = "/onrep/1";
/// Bytes of reliable messages that a side may send ahead of what its peer has taken in.
pub const CREDIT: u64 = 1 << 20;
/// A page whose game has not run for this long is sent no datagrams, as when its tab is hidden.
/// It is over the second that browsers stretch a hidden tab's timers to.
pub const ABSENT_AFTER: Duration = Duration::from_millis(2500);

/// A page on WebTransport whose scripts have sent nothing for this long is taken to be gone, though
/// its browser still answers. Firefox keeps a worker's session open after its tab has closed.
pub const GONE_AFTER: Duration = Duration::from_secs(300);

/// How long a side may go without showing that it is there.
pub fn heartbeat_interval(timeout: Duration) -> Duration {
    (timeout / 4).min(Duration::from_secs(1))
}
