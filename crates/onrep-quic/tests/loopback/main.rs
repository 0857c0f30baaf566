//! The QUIC transport on loopback, through the transport traits.

mod certificates;
mod closing;
mod delivery;
mod ends;
mod framing;
mod relay;
mod setup;
mod websocket;
