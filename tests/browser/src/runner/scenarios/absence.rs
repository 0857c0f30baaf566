//! A page that stops for a while, and a path that does, while the world goes on.

use browser_tests::game::STIRRED_BYTES;

use crate::case::Case;
use crate::host::{Host, TICKS_PER_SECOND};
use crate::relay::Flow;

/// The reliable calls that are made to a page while it is away, however long that is.
const CALL_BYTES_WHILE_AWAY: usize = 16_000_000;
const STALL_TICKS: u32 = 3 * TICKS_PER_SECOND;
/// How many ticks' worth of state the server may hand to a path that has stalled.
const MOST_STALE_TICKS: u64 = 20;

pub async fn stopped_loop(case: &Case<'_>) -> String {
    let mut host = see_off(case).await;
    let measured = play_on(case, &mut host).await;
    welcome_back(case, host).await;
    measured
}

pub async fn hidden_tab(case: &Case<'_>) -> String {
    let mut host = see_off(case).await;
    let hidden = case.tab.hide().unwrap();
    let measured = play_on(case, &mut host).await;
    drop(hidden);
    welcome_back(case, host).await;
    measured
}

pub async fn frozen_tab(case: &Case<'_>) -> String {
    let mut host = see_off(case).await;
    let hidden = case.tab.hide().unwrap();
    case.tab.set_frozen(true).unwrap();
    let measured = play_on(case, &mut host).await;
    case.tab.set_frozen(false).unwrap();
    drop(hidden);
    welcome_back(case, host).await;
    measured
}

async fn see_off(case: &Case<'_>) -> Host {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    side.post("milliseconds", case.suite.absence.as_millis());
    host.settle(side, "joined").await;
    side.meet(&mut host, "leaving").await;
    host
}

async fn play_on(case: &Case<'_>, host: &mut Host) -> String {
    let ticks = case.suite.absence.as_secs() as u32 * TICKS_PER_SECOND;
    let on_the_wire = case.relay.bytes_to_page();
    let handed_over = host.bytes_sent();
    host.stirs_motes = true;
    host.call_bytes = Some(CALL_BYTES_WHILE_AWAY / ticks as usize);
    case.side.post("away", "");
    case.side.run_for(host, case.suite.absence).await;
    format!(
        "while away, {} kB to the connection and {} kB on the wire",
        (host.bytes_sent() - handed_over) / 1000,
        (case.relay.bytes_to_page() - on_the_wire) / 1000
    )
}

async fn welcome_back(case: &Case<'_>, mut host: Host) {
    let side = &case.side;
    side.post("back", "");
    host.run_ticks(side, TICKS_PER_SECOND).await;
    assert_eq!(host.left, None);
    host.settle(side, "back").await;
    host.finish(side).await;
}

pub async fn stalled_path(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    host.stirs_motes = true;
    // The first second lets the congestion window grow.
    host.run_ticks(side, TICKS_PER_SECOND).await;
    let start = host.bytes_sent();
    host.run_ticks(side, TICKS_PER_SECOND).await;
    let before = host.bytes_sent();
    let per_tick = (before - start) / u64::from(TICKS_PER_SECOND);

    case.relay.set_flow(Flow::Stalled);
    host.run_ticks(side, STALL_TICKS).await;
    let stale = host.bytes_sent() - before;
    case.relay.set_flow(Flow::Open);
    let mended = host.tick;
    side.post("mended", mended);
    side.hear(&mut host, "fresh").await;

    let measured = format!(
        "{stale} bytes sent in {STALL_TICKS} stalled ticks, against {per_tick} a tick before; \
         fresh {} ticks after",
        host.tick - mended
    );
    assert!(stale <= MOST_STALE_TICKS * STIRRED_BYTES as u64, "{measured}");
    host.settle(side, "mended").await;
    host.finish(side).await;
    measured
}
