//! A page that stops for a while, and a path that does, while the world goes on.
//!
//! These go by the clock and not by ticks, of which a busy machine runs fewer.

use std::time::Duration;

use browser_tests::game::STIRRED_BYTES;
use onrep::ServerConfig;

use crate::case::{Case, Route};
use crate::host::Host;
use crate::relay::Flow;

const SECOND: Duration = Duration::from_secs(1);
/// The reliable calls that are made to a page while it is away, however long that is.
const CALLS_WHILE_AWAY: u32 = 1600;
const CALL_BYTES: usize = 10_000;
const STALL: Duration = Duration::from_secs(3);

pub async fn stopped_loop(case: &Case<'_>) -> String {
    let mut host = see_off(case, Host::new(case.listen())).await;
    let measured = play_on(case, &mut host).await;
    welcome_back(case, host).await;
    measured
}

pub async fn hidden_tab(case: &Case<'_>) -> String {
    let mut host = see_off(case, Host::new(case.listen())).await;
    let hidden = case.tab.hide().unwrap();
    let measured = play_on(case, &mut host).await;
    drop(hidden);
    welcome_back(case, host).await;
    measured
}

pub async fn frozen_tab(case: &Case<'_>) -> String {
    let side = &case.side;
    let config = ServerConfig::default().resume_grace(Duration::from_secs(600));
    let mut host = see_off(case, Host::with_config(case.listen(), config)).await;
    let hidden = case.tab.hide().unwrap();
    case.tab.set_frozen(true).unwrap();
    host.stirs_motes = true;
    side.run_for(&mut host, case.suite.absence).await;
    case.tab.set_frozen(false).unwrap();
    drop(hidden);
    side.post("thawed", host.tick);
    side.hear(&mut host, "fresh").await;
    host.settle(side, "back").await;
    host.finish(side).await;
    String::new()
}

async fn see_off(case: &Case<'_>, host: Host) -> Host {
    let side = &case.side;
    let mut host = host.admit(side).await;
    side.post("milliseconds", case.suite.absence.as_millis());
    host.settle(side, "joined").await;
    side.hear(&mut host, "leaving").await;
    host
}

async fn play_on(case: &Case<'_>, host: &mut Host) -> String {
    let side = &case.side;
    let on_the_wire = case.relay.bytes_to_page();
    let handed_over = host.bytes_sent();
    host.stirs_motes = true;
    side.post("away", "");
    let start = side.now();
    for call in 1..=CALLS_WHILE_AWAY {
        while side.now() < start + case.suite.absence * call / CALLS_WHILE_AWAY {
            side.frame(host).await;
        }
        host.call_page(CALL_BYTES);
    }
    side.frame(host).await;
    format!(
        "while away, {} kB to the connection and {} kB on the wire",
        (host.bytes_sent() - handed_over) / 1000,
        (case.relay.bytes_to_page() - on_the_wire) / 1000
    )
}

async fn welcome_back(case: &Case<'_>, mut host: Host) {
    let side = &case.side;
    side.post("back", "");
    side.run_for(&mut host, SECOND).await;
    assert_eq!(host.left, None);
    host.settle(side, "back").await;
    host.finish(side).await;
}

pub async fn stalled_path(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    host.stirs_motes = true;
    // This lets the window grow.
    side.run_for(&mut host, 2 * SECOND).await;

    let before = host.bytes_sent();
    let stalled = host.tick;
    case.relay.set_flow(Flow::Stalled);
    side.run_for(&mut host, STALL).await;
    let stale = (host.bytes_sent() - before) as usize;
    case.relay.set_flow(Flow::Open);
    let mended = host.tick;
    side.post("mended", mended);
    side.hear(&mut host, "fresh").await;

    let measured = format!(
        "{stale} bytes sent in {} stalled ticks that each changed {STIRRED_BYTES}; fresh {} ticks after",
        mended - stalled,
        host.tick - mended
    );
    let changed = (mended - stalled) as usize * STIRRED_BYTES;
    // What goes into a stalled socket comes out stale. Datagrams are merely lost, until QUIC notices.
    let most = if case.route == Some(Route::WebSocket) { changed / 4 } else { changed / 2 };
    assert!(stale <= most, "{measured}");
    host.settle(side, "mended").await;
    host.finish(side).await;
    measured
}
