//! Being sent to another server. The page is told nothing of that server but by the redirect.

use onrep::prelude::*;

use super::Page;
use crate::game::{CALLS, PAGE};
use crate::player::Player;

/// The player fails at once on any `Interrupted` or `Disconnected`.
pub async fn follow(page: &mut Page) -> String {
    let mut player = page.join().await;
    page.settle(&mut player, "first").await;
    assert_eq!((player.redirects, player.client.last_redirect()), (0, None));

    page.side.until(&mut player, "the redirect", |player| player.redirects > 0).await;
    assert_eq!(player.heard.reliable, CALLS, "the first server's last calls come first");
    let has_arrived = |player: &mut Player| player.client.is_synced() && player.pawn().is_some();
    page.side.until(&mut player, "the second world", has_arrived).await;
    page.side.post("arrived", "");

    let digest = page.side.note(&mut player, "second-digest").await;
    page.side.until(&mut player, "the second state", |player| player.has_world(digest)).await;
    player.check_secrets();
    assert_eq!(player.client.id(), Some(PAGE));
    assert_eq!(player.redirects, 1);
    assert_eq!((&player.end, &player.interruption), (&None, &None));
    assert_eq!(player.starts, [Start::Fresh, Start::NewWorld]);
    String::new()
}
