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
//! `docs/wire.md` in the repository says how messages travel on QUIC.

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
