//! What the game's thread shares with the other two. No lock is held across a request.

use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;

use super::game_server::GameServer;

/// The pause before a failed request is made again.
pub(super) const RETRY: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct Shared {
    /// Set by each tick, and cleared by the report of health that stands for it.
    pub(super) has_ticked: AtomicBool,
    pub(super) players: AtomicUsize,
    pub(super) is_ready: AtomicBool,
    pub(super) is_shutting_down: AtomicBool,
    /// The game has let go, so the threads end.
    pub(super) is_dropped: AtomicBool,
    /// Set by each new watch. The sidecar may have restarted, and lost what it had yet to store.
    pub(super) is_new_watch: AtomicBool,
    pub(super) seen: Mutex<Seen>,
    /// Why the last attempt to report the shutdown failed.
    pub(super) shutdown_failure: Mutex<Option<String>>,
}

#[derive(Debug, Default)]
pub(super) struct Seen {
    pub(super) latest: Option<GameServer>,
    /// The newest allocation that the game has not taken.
    pub(super) allocation: Option<GameServer>,
}
