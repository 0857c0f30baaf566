//! Which servers a page accepts, and which pages a server does.

use onrep::quic::{Browsers, Identity, Listener};

use crate::case::{Case, Route};
use crate::host::Host;
use crate::launch::LAN_HOST;
use crate::relay::Relay;

const OTHER_ORIGIN: &str = "https://game.example";

fn self_signed(case: &Case<'_>, browsers: Browsers) -> Listener {
    case.bind(Identity::self_signed().unwrap(), browsers)
}

async fn page_joins(case: &Case<'_>, listener: Listener) -> String {
    let side = &case.side;
    case.invite(&listener);
    let mut host = Host::new(listener).admit(side).await;
    host.settle(side, "joined").await;
    host.finish(side).await;
    String::new()
}

/// The page reaches the server, but the game hears nothing of it and the native client plays on.
async fn page_stays_out(case: &Case<'_>, listener: Listener) -> String {
    let side = &case.side;
    case.invite(&listener);
    let mut host = Host::new(listener);
    side.hear(&mut host, "passed").await;
    side.until(&mut host, "the native client", |host| host.native.pawn().is_some()).await;
    assert_eq!(host.logins, 0);
    assert!(case.relay.bytes_to_page() > 0, "the page never reached the server");
    String::new()
}

pub async fn allowed_origin(case: &Case<'_>) -> String {
    let browsers = Browsers::pinned().allow_origin(OTHER_ORIGIN).allow_origin(case.site.origin());
    page_joins(case, self_signed(case, browsers)).await
}

pub async fn forbidden_origin(case: &Case<'_>) -> String {
    case.side.post("origin", case.site.origin());
    // The second differs from the page's origin only by its port.
    let browsers = Browsers::pinned().allow_origin(OTHER_ORIGIN).allow_origin("http://127.0.0.1");
    page_stays_out(case, self_signed(case, browsers)).await
}

pub async fn wrong_pin(case: &Case<'_>) -> String {
    let other = self_signed(case, Browsers::pinned()).identity_handle().fingerprints();
    case.side.post("other fingerprints", other);
    // A browser hides why WebTransport failed, so the page learns it from the WebSocket.
    case.relay.pass_tcp(true);
    page_stays_out(case, self_signed(case, Browsers::pinned())).await
}

pub async fn unverified(case: &Case<'_>) -> String {
    // The page asks for the fingerprints over TCP.
    case.relay.pass_tcp(true);
    page_joins(case, self_signed(case, Browsers::pinned())).await
}

pub async fn public_certificate(case: &Case<'_>) -> String {
    page_joins(case, case.bind(case.suite.authority.identity(), Browsers::public())).await
}

/// The same server as in [`public_certificate`], and a browser that does not know its authority.
pub async fn unknown_authority(case: &Case<'_>) -> String {
    page_stays_out(case, case.bind(case.suite.authority.identity(), Browsers::public())).await
}

/// A page over `http://` from the game server's own host, as on a LAN. Both transports are open.
pub async fn insecure_page(case: &Case<'_>) -> String {
    let side = &case.side;
    let listener = case.bind_directly();
    side.post("fingerprints", listener.identity_handle().fingerprints());
    side.post("address", format_args!("{LAN_HOST}:{}", listener.local_addr().port()));
    let mut host = Host::new(listener).admit(side).await;
    host.settle(side, "joined").await;
    host.finish(side).await;
    String::new()
}

/// The WebSocket is only at another port, as behind a proxy.
pub async fn websocket_url(case: &Case<'_>) -> String {
    let listener = self_signed(case, Browsers::pinned());
    let proxy = Relay::open(case.route).unwrap();
    proxy.point_at(&listener);
    case.relay.pass_tcp(false);
    case.side.post("url", format_args!("ws://{}/play", proxy.addr()));
    let measured = page_joins(case, listener).await;
    assert_eq!(proxy.bytes_to_page() > 0, case.route == Some(Route::WebSocket));
    measured
}
