//! A page that stops for a while, and a path that does, while the world goes on.

use super::{Page, browser};
use crate::game::Mote;
use crate::player::Player;

/// How much the module's memory may grow from the start of an absence until it has caught up.
/// The server has 16 MB of calls for it in that time, and 390 kB of new state each second.
const MOST_GROWTH: u32 = 10 << 20;

/// How the page is away. In each, the game loop does not run at all.
#[derive(Clone, Copy, PartialEq)]
pub enum Absence {
    /// Events and timers run as usual.
    StoppedLoop,
    /// The browser hides the tab, and slows its timers.
    HiddenTab,
    /// The browser freezes the tab, and runs none of its tasks.
    FrozenTab,
    /// The thread is blocked.
    BlockedThread,
}

pub async fn catch_up(page: &mut Page, absence: Absence) -> String {
    let mut player = page.join().await;
    let milliseconds = page.side.note(&mut player, "milliseconds").await;
    page.settle(&mut player, "joined").await;
    page.side.meet(&mut player, "leaving").await;

    let before = browser::memory_bytes();
    if absence == Absence::BlockedThread {
        page.side.hear(&mut (), "away").await;
        browser::block(milliseconds);
    }
    page.side.hear(&mut (), "back").await;
    let away = browser::memory_bytes();
    let lifecycle = browser::lifecycle();
    match absence {
        Absence::HiddenTab => assert!(lifecycle.contains("hidden"), "not hidden: {lifecycle}"),
        Absence::FrozenTab => assert!(lifecycle.contains("frozen"), "not frozen: {lifecycle}"),
        Absence::StoppedLoop | Absence::BlockedThread => {}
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

pub async fn stalled_path(page: &mut Page) -> String {
    let mut player = page.join().await;
    let mended: u32 = page.side.note(&mut player, "mended").await;
    let is_fresh = |player: &mut Player| {
        player.client.world().iter::<Mote>().all(|(_, mote)| mote.tick > mended)
    };
    page.side.until(&mut player, "state from after the stall", is_fresh).await;
    page.side.post("fresh", "");
    page.settle(&mut player, "mended").await;
    String::new()
}
