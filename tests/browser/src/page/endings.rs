//! Each way in which a session ends, fails to begin, or comes back.

use std::time::Duration;

use onrep::link::{Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::quic::Config;

use super::{Page, browser};
use crate::game::{CALLS, REASON, load_of, longest_reason};
use crate::player::Player;

pub async fn kick(page: &mut Page) -> String {
    let mut player = page.join().await;
    assert_eq!(page.end_of(&mut player).await, Disconnect::new(DisconnectKind::Kicked, REASON));
    String::new()
}

pub async fn kick_while_blocked(page: &mut Page) -> String {
    let mut player = page.join().await;
    page.side.meet(&mut player, "blocking").await;
    // The note has to leave first.
    page.side.run_for(&mut (), Duration::from_millis(300)).await;
    browser::block(15_000);
    assert_eq!(page.end_of(&mut player).await, Disconnect::new(DisconnectKind::Kicked, REASON));
    String::new()
}

pub async fn refused_login(page: &mut Page) -> String {
    let connection = page.connect(page.pins().await, Config::default()).await;
    let mut player = Player::new(connection, "a guess");
    let refusal = Disconnect::new(DisconnectKind::Refused, longest_reason());
    assert_eq!(page.end_of(&mut player).await, refusal);
    assert_eq!(player.starts, []);
    String::new()
}

pub async fn shutdown(page: &mut Page) -> String {
    let mut player = page.join().await;
    assert_eq!(page.end_of(&mut player).await, Disconnect::new(DisconnectKind::Shutdown, REASON));
    assert_eq!(player.heard.reliable, CALLS);
    String::new()
}

pub async fn quit(page: &mut Page) -> String {
    let mut player = page.join().await;
    let pawn = player.pawn().unwrap();
    for number in 0..CALLS {
        player.client.world_mut().call(pawn).up(number, load_of(number)).unwrap();
    }
    player.client.disconnect(REASON);
    // The connection has to finish closing with no help from the game.
    drop(player);
    String::new()
}

pub async fn closed_tab(page: &mut Page) -> String {
    // Dropping it would quit.
    std::mem::forget(page.join().await);
    String::new()
}

pub async fn resume(page: &mut Page) -> String {
    let mut player = page.join().await;
    let pawn = player.pawn();
    page.settle(&mut player, "joined").await;
    player.may_lose_link = true;
    let reason =
        page.side.wait_for(&mut player, "an interruption", |player| player.interruption.take());
    let reason = reason.await;
    assert_eq!((&player.end, player.pawn()), (&None, pawn));
    page.side.meet(&mut player, "interrupted").await;
    page.side.hear(&mut player, "mended").await;

    player.may_lose_link = false;
    player.client.reconnect(page.connect(page.pins().await, Config::default()).await);
    page.settle(&mut player, "resumed").await;
    assert_eq!(player.starts, [Start::Fresh, Start::Resumed]);
    assert_eq!(player.pawn(), pawn);
    reason.to_string()
}

pub async fn silent_link(page: &mut Page) -> String {
    let mut player = page.join().await;
    let reason = page.end_of(&mut player).await;
    assert_eq!(reason.kind(), DisconnectKind::TimedOut, "{reason}");
    reason.to_string()
}

/// The page keeps the fingerprints that it had from the first server.
pub async fn restart(page: &mut Page) -> String {
    let mut player = page.join().await;
    assert_eq!(page.end_of(&mut player).await.kind(), DisconnectKind::Shutdown);
    page.side.meet(&mut player, "stopped").await;
    page.side.hear(&mut player, "restarted").await;

    player.may_lose_link = false;
    player.client.reconnect(page.connect(page.pins().await, Config::default()).await);
    page.side.until(&mut player, "the new world", |player| player.pawn().is_some()).await;
    page.side.post("rejoined", "");
    page.settle(&mut player, "restarted").await;
    String::new()
}

pub async fn no_server(page: &mut Page) -> String {
    let connection = page.dial(page.pins().await, Config::default()).await;
    let transport = connection.transport();
    let reason = page.end_of(&mut Player::new(connection, "page")).await;
    let address: String = page.side.note(&mut (), "address").await;
    assert!(
        matches!(reason.kind(), DisconnectKind::Transport | DisconnectKind::TimedOut),
        "{reason}"
    );
    for word in [&address, "WebTransport", "WebSocket"] {
        assert!(reason.text().contains(word), "`{word}` is not in: {reason}");
    }
    assert_eq!(transport.get(), None);
    reason.to_string()
}
