//! Which transport a page ends up on, and what it is told when there is none.

use std::time::Instant;

use onrep_core::link::{Channel, Connection, DisconnectKind, Listener as _};
use onrep_quic::simulation::{self, Browser, Conditions, Pins};
use onrep_quic::web::{Action, Event, Origin, Page, SessionId, Target};
use onrep_quic::{Browsers, Config, Transport};

use super::{BOTH, Site, browser_for, config, take};
use crate::rig::{client_ip, ms, secs, server_addr};

fn site(config: Config) -> Site {
    Site::new(1, Conditions::round_trip(ms(60)), config)
}

#[test]
fn the_login_arrives_once_whichever_transport_wins() {
    // Around 800 ms, WebTransport is ready at about the time that the WebSocket is.
    let mut winners = Vec::new();
    for (seed, round_trip) in (0..).zip((100..2400).step_by(100)) {
        let conditions = Conditions { loss: 0.1, ..Conditions::round_trip(ms(round_trip)) };
        let mut site = Site::new(seed, conditions, config());
        site.rig.path().change(|link| link.mtu = if seed % 3 == 0 { 1100 } else { 1500 });
        let (mut page, _) = site.open(site.pins(), Browser::default());
        page.send(Channel::Ordered, b"a login");
        page.flush(ms(0));
        let mut server = site.accept();
        site.rig.run(secs(8));
        let mut messages = Vec::new();
        take(&site.rig, &mut server, &mut messages);
        assert_eq!(messages, [(Channel::Ordered, b"a login".to_vec())], "seed {seed}");
        assert!(site.listener.accept().is_none(), "seed {seed}");
        winners.extend(page.transport().get());
    }
    assert!(BOTH.iter().all(|transport| winners.contains(transport)), "{winners:?}");
}

#[test]
fn blocked_udp_costs_the_head_start_and_little_more() {
    let mut site = site(config());
    let (page, _) = site.open(site.pins(), browser_for(Transport::WebSocket));
    site.accept();
    assert_eq!(page.transport().get(), Some(Transport::WebSocket));
    assert!((ms(2000)..ms(2400)).contains(&site.rig.network.now()));
}

#[test]
fn pages_and_native_clients_share_a_port_and_its_fingerprints() {
    let mut site = site(Config::default().browsers(Browsers::pinned()));
    let fingerprints = site.listener.identity_handle().fingerprints();
    assert_eq!(fingerprints.to_string().parse().ok().as_ref(), Some(&fingerprints));
    for pins in [Pins::Given(fingerprints.clone()), Pins::Asked] {
        let (page, _) = site.open(pins, Browser::default());
        site.accept();
        assert_eq!(page.transport().get(), Some(Transport::WebTransport));
    }
    // A native client is still shown the lasting certificate.
    let machine = site.rig.network.add_client(client_ip(0), site.rig.path_id);
    let _pinning_one = site.rig.dial(machine, &[server_addr(0)]);
    site.accept();
    let trust = onrep_quic::Trust::fingerprints(fingerprints);
    let native = site.rig.network.connect(machine, &[server_addr(0)], trust, Config::default());
    site.accept();
    assert_eq!(native.unwrap().transport().get(), Some(Transport::Quic));
}

#[test]
fn a_wrong_pin_is_untrusted_and_no_reason_to_fall_back() {
    for transport in BOTH {
        let pins = Pins::Given(simulation::identity().fingerprint().into());
        let reason = site(config()).refusal(pins, browser_for(transport));
        assert_eq!(reason.kind(), DisconnectKind::Untrusted, "{reason}");
    }
}

#[test]
fn a_list_with_no_current_short_lived_certificate_is_untrusted() {
    let mut site = site(Config::default().browsers(Browsers::pinned()));
    let lasting = Pins::Given(site.rig.identity.fingerprint().into());
    let reason = site.refusal(lasting, Browser::default());
    assert_eq!(reason.kind(), DisconnectKind::Untrusted, "{reason}");
    assert!(reason.text().contains("IdentityHandle::fingerprints"), "{reason}");
}

#[test]
fn a_full_server_says_so() {
    for transport in BOTH {
        let mut site = site(config().max_connections(0));
        let reason = site.refusal(site.pins(), browser_for(transport));
        assert_eq!(reason.kind(), DisconnectKind::LimitExceeded, "{reason}");
    }
}

#[test]
fn only_pages_from_the_allowed_origins_get_in() {
    let browsers = Browsers::public().allow_origin("HTTPS://Game.test:443/");
    let config = Config::default().browsers(browsers.allow_origin("app://localhost"));
    for transport in BOTH {
        let from = |origin: &str| Browser { origin: origin.into(), ..browser_for(transport) };
        let mut site = site(config.clone());
        for origin in ["http://game.test", "https://game.test.evil.test", "null"] {
            let reason = site.refusal(site.pins(), from(origin));
            assert_eq!(reason.kind(), DisconnectKind::Refused, "{reason}");
            assert!(reason.text().contains(origin), "{reason}");
        }
        for origin in ["https://game.test", "app://localhost"] {
            let (page, _) = site.open(site.pins(), from(origin));
            site.accept();
            assert_eq!(page.transport().get(), Some(transport));
        }
    }
}

#[test]
fn a_server_that_takes_no_browsers_is_reported_with_both_causes() {
    let mut site = site(Config::default());
    let reason = site.refusal(site.pins(), Browser::default());
    assert_eq!(reason.kind(), DisconnectKind::Transport);
    for part in ["by WebTransport, connection lost", "by WebSocket, refused", "takes browsers"] {
        assert!(reason.text().contains(part), "{reason}");
    }
}

#[test]
fn a_dial_with_no_answer_times_out() {
    let mut site = site(Config::default().browsers(Browsers::public().without_websocket()));
    let reason = site.refusal(site.pins(), browser_for(Transport::WebSocket));
    assert_eq!(reason.kind(), DisconnectKind::TimedOut, "{reason}");
    assert!((secs(10)..secs(11)).contains(&site.rig.network.now()));
}

#[test]
fn a_dial_that_gives_up_leaves_its_session_to_the_next() {
    let target = Target { addr: "game.test:7777".into(), pins: Pins::Public, no_socket: None };
    let start = Instant::now();
    let mut page = Page::new(SessionId(1), target, Config::default(), start);
    let mut actions = Vec::new();
    for tick in 0..=100 {
        page.handle(Event::Tick, start + tick * Page::TICK, &mut actions);
    }
    assert!(page.is_over());
    assert_eq!(
        actions[..3],
        [Action::OpenSession(vec![]), Action::OpenSocket, Action::SetSessionAside]
    );
}

#[test]
fn a_page_that_is_frozen_as_it_dials_still_connects() {
    let mut site = site(config());
    let (page, tab) = site.open(site.pins(), Browser::default());
    site.rig.tick();
    site.rig.network.tab(tab).is_frozen = true;
    site.rig.run(secs(30));
    site.rig.network.tab(tab).is_frozen = false;
    site.accept();
    assert!(page.transport().get().is_some());
}

#[test]
fn pins_give_way_to_a_plain_socket_only_where_nothing_is_lost() {
    let pinned = Pins::Given(simulation::identity().fingerprint().into());
    let url = |pins: &Pins, host: &str, is_plain, page_host: &str| {
        pins.socket_url("ADDR", host, &Origin { is_plain, host: page_host.into() }).ok()
    };
    let plain = Some("ws://ADDR/".to_owned());
    assert_eq!(url(&pinned, "game.test", true, "game.test"), plain);
    assert_eq!(url(&pinned, "2001:db8::1", true, "[2001:db8::1]"), plain);
    assert_eq!(url(&pinned, "127.0.0.1", false, "game.test"), plain);
    assert_eq!(url(&pinned, "game.test", false, "game.test"), None);
    assert_eq!(url(&pinned, "game.test", true, "localhost"), None);
    assert_eq!(url(&Pins::Public, "game.test", true, "game.test").unwrap(), "wss://ADDR/");
}
