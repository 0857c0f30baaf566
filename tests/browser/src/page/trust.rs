//! Which servers a page accepts, and which pages a server does.

use onrep::link::{Disconnect, DisconnectKind};
use onrep::quic::{Config, Trust};

use super::Page;
use crate::player::Player;

pub async fn joins(page: &mut Page, trust: Trust) -> String {
    let mut player = page.join_with(trust, Config::default()).await;
    page.settle(&mut player, "joined").await;
    String::new()
}

pub async fn websocket_url(page: &mut Page) -> String {
    let url: String = page.side.note(&mut (), "url").await;
    let mut player = page.join_with(page.pins().await, Config::default().websocket_url(&url)).await;
    page.settle(&mut player, "joined").await;
    String::new()
}

async fn fails_to_join(page: &Page, trust: Trust) -> Disconnect {
    let mut player = Player::new(page.dial(trust, Config::default()).await, "page");
    let reason = page.end_of(&mut player).await;
    assert_eq!(player.starts, []);
    reason
}

pub async fn forbidden_origin(page: &mut Page) -> String {
    let reason = fails_to_join(page, page.pins().await).await;
    let origin: String = page.side.note(&mut (), "origin").await;
    assert_eq!(reason.kind(), DisconnectKind::Refused, "{reason}");
    assert!(reason.text().contains(&origin), "{reason}");
    reason.to_string()
}

pub async fn wrong_pin(page: &mut Page) -> String {
    let other = page.side.note(&mut (), "other fingerprints").await;
    let reason = fails_to_join(page, Trust::fingerprints(other)).await;
    assert_eq!(reason.kind(), DisconnectKind::Untrusted, "{reason}");
    reason.to_string()
}

/// A browser does not tell a page why TLS failed, so the kind cannot be `Untrusted`.
pub async fn unknown_authority(page: &mut Page) -> String {
    let reason = fails_to_join(page, Trust::system_roots().unwrap()).await;
    assert!(reason.text().contains("certificate"), "{reason}");
    reason.to_string()
}
