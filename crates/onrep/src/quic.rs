//! The transport for real networks: QUIC, on one UDP port.
//!
//! A server shows an [`Identity`], and each client says with a [`Trust`] which identity it accepts.
//! Sockets are served by a network thread, so connections stay alive while the game loop is busy.
//! Each [`Listener`] has one thread, and all client connections of a process share another.
//!
//! ```
//! use onrep::quic::{Identity, Listener, Trust, connect};
//!
//! let identity = Identity::self_signed()?;
//! let trust = Trust::fingerprint(identity.fingerprint());
//! let listener = Listener::bind("127.0.0.1:0", identity)?;
//! let connection = connect(&listener.local_addr().to_string(), trust)?;
//! # Ok::<(), onrep::quic::Error>(())
//! ```
//!
//! In a browser the same [`connect`] uses WebTransport, or a WebSocket where UDP is blocked.
//!
//! In the repository, `docs/deploying.md` covers certificates, ports and shutdown,
//! `docs/browsers.md` what a page and its server need, and `docs/wire.md` how messages travel.

#[cfg(feature = "web")]
pub use onrep_quic::Browsers;
// For the fuzz target.
#[doc(hidden)]
pub use onrep_quic::frame;
pub use onrep_quic::{
    Config, Connection, Error, Fingerprint, Fingerprints, Identity, IdentityHandle, Listener,
    Transport, TransportHandle, Trust, connect, connect_with,
};
