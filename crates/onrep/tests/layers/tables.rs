//! The layers of each crate under `crates/`, lowest first.
//!
//! A module imports only from layers below its own, so no import can close a circle.

/// The top-level modules of one crate, by layer.
pub type Layers = &'static [&'static [&'static str]];

#[rustfmt::skip]
pub const TABLES: &[(&str, Layers)] = &[
    ("onrep", &[
        &["guide", "http", "manual", "quic"],
        &["prelude"],
    ]),
    ("onrep-derive", &[
        &["ast", "fragments"],
        &["parse", "validate", "expand"],
    ]),
    ("onrep-http", &[
        &["error", "query"],
        &["client", "server"],
    ]),
    ("onrep-quic", &[
        &["config", "error", "frame"],
        &["mailbox", "tls"],
        &["protocol"],
        &["thread"],
        &["api"],
        &["simulation"],
    ]),
];

/// Crates whose modules are not in layers.
pub const WITHOUT_TABLE: &[&str] = &["onrep-core"];
