//! What the page and its HTTP server agree on.

use serde::{Deserialize, Serialize};

pub const BUILD_COMMAND: &str = "cargo run -p onrep-page -- arena";
/// Where the [`Invitation`] is, beside the page.
pub const INVITATION_FILE: &str = "invitation.json";

/// How to reach the game, which is on the page's own host.
#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub port: u16,
    /// The game takes no IPv6.
    pub is_ipv4: bool,
    /// The text of a `quic::Fingerprints`. They change as the server renews its certificates.
    pub fingerprints: String,
}
