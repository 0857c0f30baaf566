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
//! `docs/wire.md` in the repository says how messages travel on QUIC, and `docs/links.md` what
//! to expect of them on a bad link.

// A module imports only from the layers above it in this table.
//
// | 0 | `config`, `error`, `frame` | Limits, mistakes, and the bytes of a message on a stream. |
// | 1 | `tls`, `mailbox` | Certificates and trust. What a connection shares with its thread. |
// | 2 | `protocol` | QUIC connections, handed packets and the time. It has no socket or clock. |
// | 3 | `thread` | The sockets, clock and thread that run `protocol`. |
// | 4 | `api` | What a game holds. |
// | 5 | `simulation` | Runs `protocol` and `api` on a simulated network, in place of `thread`. |

mod api;
mod config;
mod error;
#[doc(hidden)]
pub mod frame;
mod mailbox;
mod protocol;
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub mod simulation;
mod thread;
mod tls;

pub use api::{Connection, Listener, connect, connect_with};
pub use config::Config;
pub use error::Error;
pub use tls::{Fingerprint, Identity, IdentityHandle, Trust};
