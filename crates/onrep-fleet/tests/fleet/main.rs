//! `onrep::fleet`, through its public API.

mod agones;
mod metrics;
mod sidecar;
mod ticket_keys;
mod tickets;
