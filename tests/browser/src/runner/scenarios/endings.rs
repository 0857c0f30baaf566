//! Each way in which a session ends, fails to begin, or comes back.

use std::time::Duration;

use browser_tests::game::{self, CALLS, MURAL_BYTES, PAGE, REASON};
use onrep::link::{Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::quic::{Browsers, Identity};

use crate::case::{Case, Route};
use crate::host::Host;
use crate::relay::{self, Flow};

pub async fn kick(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    // The reason has to get through while the connection is busy.
    for _ in 0..16 {
        host.call_page(500_000);
    }
    host.run_ticks(side, 1).await;
    host.server.kick(PAGE, REASON).unwrap();
    host.finish(side).await;
    String::new()
}

/// The page runs nothing until long after the server has given up waiting for it to close.
pub async fn kick_while_blocked(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    side.meet(&mut host, "blocking").await;
    side.run_for(&mut host, Duration::from_secs(1)).await;
    host.server.kick(PAGE, REASON).unwrap();
    host.finish(side).await;
    String::new()
}

pub async fn refused_login(case: &Case<'_>) -> String {
    let mut host = Host::new(case.listen());
    case.side.hear(&mut host, "passed").await;
    assert_eq!(host.logins, 1);
    String::new()
}

pub async fn shutdown(case: &Case<'_>) -> String {
    let mut host = Host::new(case.listen()).admit(&case.side).await;
    for _ in 0..CALLS {
        host.call_page(10_000);
    }
    host.server.shutdown(REASON);
    // Dropping the server has to finish the delivery, as it does when a process exits.
    drop(host);
    String::new()
}

pub async fn quit(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    let reason = side.wait_for(&mut host, "the page to leave", |host| host.left.take()).await;
    assert_eq!(reason, Disconnect::new(DisconnectKind::Quit, REASON));
    assert_eq!(host.heard.reliable, CALLS);
    String::new()
}

/// The server is told by the browser, and does not have to wait for its timeout.
pub async fn closed_tab(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    side.hear(&mut host, "passed").await;
    assert_eq!(host.left, None);
    case.tab.close().unwrap();
    let reason = side.wait_for(&mut host, "the page to leave", |host| host.left.take()).await;
    assert_eq!(reason.kind(), DisconnectKind::Transport, "{reason}");
    reason.to_string()
}

pub async fn resume(case: &Case<'_>) -> String {
    let side = &case.side;
    let config = ServerConfig::default().resume_grace(Duration::from_secs(120));
    let mut host = Host::with_config(case.listen(), config).admit(side).await;
    host.settle(side, "joined").await;

    case.relay.set_flow(Flow::Cut);
    game::edit_scenery(host.server.world_mut(), 1);
    side.until(&mut host, "an interruption", |host| host.is_interrupted).await;
    side.meet(&mut host, "interrupted").await;
    let before = case.relay.bytes_to_page();
    case.relay.set_flow(Flow::Open);
    side.post("mended", "");

    side.until(&mut host, "the page to resume", |host| host.resumes == 1).await;
    host.call_page(100);
    host.settle(side, "resumed").await;
    let bytes = case.relay.bytes_to_page() - before;
    assert!(
        bytes < MURAL_BYTES as u64,
        "a resume took {bytes} bytes, as if the mural were sent again"
    );
    assert_eq!(host.logins, 1);
    host.finish(side).await;
    format!("resumed in {bytes} bytes")
}

pub async fn silent_link(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut host = Host::new(case.listen()).admit(side).await;
    case.relay.set_flow(Flow::Stalled);
    let reason = side.wait_for(&mut host, "the page to time out", |host| host.left.take()).await;
    assert_eq!(reason.kind(), DisconnectKind::TimedOut, "{reason}");
    side.hear(&mut host, "passed").await;
    case.relay.set_flow(Flow::Cut);
    reason.to_string()
}

pub async fn restart(case: &Case<'_>) -> String {
    let side = &case.side;
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let identity = Identity::load_or_create(folder.path().join("server.pem")).unwrap();
        case.bind(identity, Browsers::pinned())
    };
    let listener = start();
    case.invite(&listener);
    let mut host = Host::new(listener).admit(side).await;
    host.server.shutdown("restarting");
    drop(host);
    side.meet(&mut (), "stopped").await;

    let mut host = Host::new(start());
    game::edit_scenery(host.server.world_mut(), 1);
    side.post("restarted", "");
    side.hear(&mut host, "rejoined").await;
    side.until(&mut host, "the native client", |host| host.native.pawn().is_some()).await;
    host.settle(side, "restarted").await;
    host.finish(side).await;
    String::new()
}

/// The port is held, so that nothing else can come to listen on it. It refuses TCP. By one route it
/// swallows UDP, and by the other it refuses that too.
pub async fn no_server(case: &Case<'_>) -> String {
    let (udp, _tcp) = relay::bind_both().unwrap();
    let addr = udp.local_addr().unwrap();
    if case.route == Some(Route::WebTransport) {
        // To any other sender, the port of a connected socket is closed.
        udp.connect(addr).unwrap();
    }
    case.side.post("fingerprints", Identity::self_signed().unwrap().fingerprint());
    case.side.post("address", addr);
    case.side.hear(&mut (), "passed").await;
    String::new()
}
