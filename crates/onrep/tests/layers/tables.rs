//! The layers of each crate under `crates/`, lowest first.
//!
//! A module imports only from layers below its own, so no import can close a circle.

/// The top-level modules of one crate, by layer.
pub type Layers = &'static [&'static [&'static str]];

#[rustfmt::skip]
pub const TABLES: &[(&str, Layers)] = &[
    ("onrep", &[
        &["clock", "fleet", "guide", "http", "manual", "quic"],
        &["prelude"],
    ]),
    ("onrep-bevy", &[
        &["batches", "compat", "components", "events", "time"],
        &["actors"],
        &["sides"],
        &["kinds", "params"],
        &["handlers", "level", "queue", "replies", "transforms"],
        &["exchange"],
        &["client", "direct", "server"],
        &["session"],
        &["diagnostics"],
        &["app", "commands", "plugin", "testing"],
        &["onrep"],
        &["__private", "prelude"],
    ]),
    ("onrep-cli", &[
        &["json", "output", "replay_file", "seconds"],
        &["args"],
        &["info", "report", "schema", "state"],
    ]),
    ("onrep-core", &[
        &["collections", "hash", "prefetch", "secret", "text", "timestep"],
        &["ids"],
        &["error"],
        &["row", "link"],
        &["schema"],
        &["value", "wire", "json"],
        &["versions"],
        &["world", "stream"],
        &["calls", "changes", "expansion", "profile", "recording", "save"],
        &["relevancy", "prediction", "writes"],
        &["replicas", "send"],
        &["cluster", "feed"],
        &["server", "client"],
        &["host", "replay", "testing"],
        &["__internal", "__private"],
    ]),
    ("onrep-derive", &[
        &["ast", "fragments"],
        &["parse", "validate", "expand"],
    ]),
    ("onrep-fleet", &[
        &["error"],
        &["agones", "metrics", "tickets"],
    ]),
    ("onrep-http", &[
        &["error", "query"],
        &["client", "server"],
    ]),
    ("onrep-quic", &[
        &["config", "error"],
        &["address", "ending", "fingerprint", "frame", "origins"],
        &["mailbox", "tls"],
        &["web"],
        &["protocol", "websocket"],
        &["browser", "thread"],
        &["api"],
        &["simulation"],
    ]),
];
