//! The QUIC transport of onrep. Games depend on onrep, which has this crate as `onrep::quic`.
//!
//! Sockets are served by a network thread, so connections stay alive while the game loop is
//! busy. Each [`Listener`] has one thread, and all client connections of a process share another.
//!
//! ```
//! use onrep_quic::{Identity, Listener, Trust, connect};
//!
//! let identity = Identity::self_signed()?;
//! let trust = Trust::fingerprint(identity.fingerprint());
//! let listener = Listener::bind("127.0.0.1:0", identity)?;
//! let connection = connect(&listener.local_addr().to_string(), trust)?;
//! # Ok::<(), onrep_quic::Error>(())
//! ```
//!
//! # On the wire
//!
//! The transport is QUIC version 1 with TLS 1.3, the datagram extension (RFC 9221) and the ALPN
//! name `onrep/1`. The client shows no certificate, and 0-RTT is not used. After the handshake
//! both sides follow the same rules. Streams are unidirectional.
//!
//! A *frame* is a message's length in bytes, as a little-endian `u32`, then the message.
//!
//! | channel | carried by |
//! | --- | --- |
//! | `Datagram` | One DATAGRAM frame that holds the bare message, of at most 1,100 bytes. |
//! | `Ordered` | Frames, back to back, on the sender's first stream (stream id 2 from the client, 3 from the server). |
//! | `Unordered` | One frame, then FIN, on any later stream. |
//!
//! - A length over the receiver's current limit, which is 1 MiB at first, ends the connection.
//! - The `Unordered` messages that a sender has begun and not had acknowledged in full may
//!   total 2 MiB, not counting the largest of them.
//! - Resetting or stopping a stream, ending one inside a frame, or sending more after an
//!   `Unordered` frame ends the connection.
//! - Each side sends a PING after a quarter of its timeout or 1 s of silence, whichever is less.
//! - A server that is full answers a handshake with `CONNECTION_REFUSED`.
//!
//! A connection ends with an application CONNECTION_CLOSE whose error code is 0 and whose reason
//! phrase is one byte for the kind, then up to 900 bytes of UTF-8. The kinds are 0 quit,
//! 1 shutdown, 2 kicked, 3 refused, 4 mismatch, 5 limit exceeded, 6 malformed, 7 replaced,
//! 8 reloaded, 9 timed out, 10 transport and 11 untrusted. The packet is sent regardless of the
//! congestion window, and repeated until the peer closes too. Before a quit or a shutdown the
//! sender finishes its streams and waits until they are acknowledged, so a receiver has to read
//! what its streams still hold when the close arrives.

mod config;
mod congestion;
mod connection;
mod dial;
mod error;
mod fingerprint;
#[doc(hidden)]
pub mod frame;
mod identity;
mod listener;
mod mailbox;
mod reactor;
mod reason;
mod receiver;
mod sender;
mod session;
mod socket;
mod thread;
mod tls;
mod trust;

pub use config::Config;
pub use connection::{Connection, connect, connect_with};
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use identity::Identity;
pub use listener::Listener;
pub use trust::Trust;
