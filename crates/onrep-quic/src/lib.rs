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
// | 0 | `config`, `error` | Limits and mistakes. |
// | 1 | `address`, `ending`, `fingerprint`, `frame`, `origins` | Small things that all transports share. |
// | 2 | `tls`, `mailbox` | Certificates and trust. What a connection shares with its driver. |
// | 3 | `web` | What a page and a server say to each other, and all of a page's logic. |
// | 4 | `protocol`, `websocket` | QUIC and WebSocket connections, with no socket or clock. |
// | 5 | `thread`, `browser` | What runs those: the system's sockets and threads, or a browser. |
// | 6 | `api` | What a game holds. |
// | 7 | `simulation` | Runs `protocol` and `api` on a simulated network, in place of `thread`. |

mod address;
mod api;
#[cfg(target_family = "wasm")]
mod browser;
mod config;
mod ending;
mod error;
mod fingerprint;
#[doc(hidden)]
pub mod frame;
mod mailbox;
#[cfg(all(feature = "web", not(target_family = "wasm")))]
mod origins;
#[cfg(not(target_family = "wasm"))]
mod protocol;
#[cfg(all(feature = "simulation", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod simulation;
#[cfg(not(target_family = "wasm"))]
mod thread;
#[cfg(not(target_family = "wasm"))]
mod tls;
#[cfg(any(feature = "web", target_family = "wasm"))]
#[doc(hidden)]
pub mod web;
#[cfg(all(feature = "web", not(target_family = "wasm")))]
#[doc(hidden)]
pub mod websocket;

pub use api::{Connection, connect, connect_with};
#[cfg(target_family = "wasm")]
pub use browser::{Identity, IdentityHandle, Listener, Trust};
#[cfg(feature = "web")]
pub use config::Browsers;
pub use config::Config;
pub use error::Error;
pub use fingerprint::{Fingerprint, Fingerprints};
pub use mailbox::{Transport, TransportHandle};
#[cfg(not(target_family = "wasm"))]
pub use {
    api::Listener,
    tls::{Identity, IdentityHandle, Trust},
};
