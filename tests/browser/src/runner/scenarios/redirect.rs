//! Sending the page to a second server, which has another identity, port, token and world.

use std::time::Duration;

use browser_tests::game::{self, CALLS, PAGE};
use browser_tests::side::Game;
use onrep::link::{DisconnectKind, Redirect};
use onrep::quic::{Browsers, Identity};

use crate::case::Case;
use crate::host::Host;
use crate::relay::Relay;

const TICKET: &str = "a ticket for the second server";

struct Hosts {
    first: Host,
    second: Host,
}

impl Game for Hosts {
    fn frame(&mut self, now: Duration) {
        self.first.frame(now);
        self.second.frame(now);
    }
}

pub async fn follow(case: &Case<'_>) -> String {
    let side = &case.side;
    let mut first = Host::new(case.listen()).admit(side).await;
    first.settle(side, "first").await;

    // This relay too passes only the case's transport, so the page arrives by that or not at all.
    let relay = Relay::open(case.route).unwrap();
    let listener = Case::bind_behind(&relay, Identity::self_signed().unwrap(), Browsers::pinned());
    let redirect = Redirect::to(relay.addr().to_string())
        .fingerprints(listener.identity_handle().fingerprints())
        .token(TICKET);
    let mut second = Host::new(listener);
    second.page_token = TICKET;
    game::edit_scenery(second.server.world_mut(), 1);

    for _ in 0..CALLS {
        first.call_page(1000);
    }
    first.server.redirect(PAGE, redirect).unwrap();
    let mut hosts = Hosts { first, second };
    side.hear(&mut hosts, "arrived").await;
    let left = side.wait_for(&mut hosts, "the page to leave", |hosts| hosts.first.left.take());
    assert_eq!(left.await.kind(), DisconnectKind::Redirected);
    side.until(&mut hosts, "the native client", |hosts| hosts.second.native.pawn().is_some()).await;

    // A change after the arrival shows that updates flow on the new connection.
    game::edit_scenery(hosts.second.server.world_mut(), 2);
    side.post("second-digest", game::digest(hosts.second.server.world()));
    side.hear(&mut hosts, "passed").await;
    assert_eq!((hosts.first.logins, hosts.second.logins), (1, 1));
    String::new()
}
