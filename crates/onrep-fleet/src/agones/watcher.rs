//! The thread that follows the GameServer. An allocation is heard once, however often it reconnects.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use super::game_server::GameServer;
use super::shared::{RETRY, Seen, Shared};
use super::sidecar::Sidecar;

pub(super) fn run(sidecar: &Sidecar, shared: &Shared) {
    let mut has_warned = false;
    while !shared.is_dropped.load(SeqCst) {
        let mut is_first = true;
        let outcome = sidecar.watch(|game_server| {
            if std::mem::take(&mut is_first) {
                shared.is_new_watch.store(true, SeqCst);
            }
            note(&mut shared.seen.lock(), game_server);
            !shared.is_dropped.load(SeqCst)
        });
        if let Err(error) = &outcome
            && !has_warned
        {
            tracing::warn!(%error, "cannot watch the GameServer; trying again");
        }
        has_warned = outcome.is_err();
        thread::sleep(RETRY);
    }
}

fn note(seen: &mut Seen, game_server: GameServer) {
    let before = seen.latest.as_ref().and_then(GameServer::allocation);
    if game_server.is_allocated() && game_server.allocation() != before {
        seen.allocation = Some(game_server.clone());
    }
    seen.latest = Some(game_server);
}
