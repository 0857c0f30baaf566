//! A page that stops for a while, and a path that does, while the world goes on.

use onrep::prelude::*;
use onrep::quic::Config;

use super::{Page, browser};
use crate::game::Mote;
use crate::player::Player;

/// How much the module's memory may grow from the start of an absence until it has caught up.
/// The server has 16 MB of calls for it in that time, and 90 kB of new state each second.
const MOST_GROWTH: u32 = 6 << 20;

/// How the page is away. In each, the game loop does not run at all.
#[derive(Clone, Copy, PartialEq)]
pub enum Absence {
    /// Events and timers run as usual.
    StoppedLoop,
    /// The browser hides the tab, and slows its timers.
    HiddenTab,
    /// The thread is blocked.
    BlockedThread,
}

pub async fn catch_up(page: &mut Page, absence: Absence) -> String {
    let mut player = page.join().await;
    let milliseconds = page.side.note(&mut player, "milliseconds").await;
    page.settle(&mut player, "joined").await;
    page.side.post("leaving", "");

    let before = browser::memory_bytes();
    if absence == Absence::BlockedThread {
        page.side.hear(&mut (), "away").await;
        browser::block(milliseconds);
    }
    page.side.hear(&mut (), "back").await;
    let away = browser::memory_bytes();
    if absence == Absence::HiddenTab {
        assert!(browser::lifecycle().contains("hidden"), "the browser did not hide the tab");
    }

    page.settle(&mut player, "back").await;
    let after = browser::memory_bytes();
    let measured = format!(
        "memory {} KiB before, {} away, {} caught up",
        before >> 10,
        away >> 10,
        after >> 10
    );
    assert!(after - before <= MOST_GROWTH, "{measured}");
    measured
}

/// Chromium closes the connections of a tab that it freezes, then or when it thaws. So the page
/// resumes, as a game would.
pub async fn frozen_tab(page: &mut Page) -> String {
    let mut player = page.join().await;
    page.settle(&mut player, "joined").await;
    page.side.post("leaving", "");
    let thawed = page.side.note(&mut (), "thawed").await;
    assert!(browser::lifecycle().contains("frozen"), "the browser did not freeze the tab");

    player.may_lose_link = true;
    let has_news = |player: &mut Player| player.interruption.is_some() || is_fresh(player, thawed);
    page.side.until(&mut player, "new state, or an interruption", has_news).await;
    player.may_lose_link = false;
    let mut measured = "the connection lasted".to_owned();
    if let Some(reason) = player.interruption.take() {
        measured = format!("resumed after {reason}");
        player.client.reconnect(page.connect(page.pins().await, Config::default()).await);
        page.side.until(&mut player, "new state", |player| is_fresh(player, thawed)).await;
        assert_eq!(player.starts, [Start::Fresh, Start::Resumed]);
    }
    page.side.post("fresh", "");
    page.settle(&mut player, "back").await;
    measured
}

pub async fn stalled_path(page: &mut Page) -> String {
    let mut player = page.join().await;
    let mended = page.side.note(&mut player, "mended").await;
    page.side.until(&mut player, "new state", |player| is_fresh(player, mended)).await;
    page.side.post("fresh", "");
    page.settle(&mut player, "mended").await;
    String::new()
}

/// Whether every mote is from after this tick.
fn is_fresh(player: &Player, tick: u32) -> bool {
    let mut motes = player.client.world().iter::<Mote>().peekable();
    motes.peek().is_some() && motes.all(|(_, mote)| mote.tick > tick)
}
