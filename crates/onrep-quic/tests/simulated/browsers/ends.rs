//! How a page's connection ends, and that both sides know why.

use onrep_core::link::{Channel, Connection, Disconnect, DisconnectKind};
use onrep_quic::Transport;
use onrep_quic::simulation::{Browser, Conditions};

use super::{BOTH, Pair, Site, browser_for, config, each_way, rest};
use crate::rig::{Load, bottleneck, client_ip, ms, secs, server_addr};

fn lossy() -> Conditions {
    Conditions { loss: 0.1, ..Conditions::round_trip(ms(40)) }
}

#[test]
fn a_graceful_reason_follows_every_message() {
    for seed in 0..5 {
        for (transport, from_server) in each_way() {
            let mut pair = Pair::new(seed, lossy(), transport);
            let (rig, closer, peer) = pair.ends(from_server);
            for index in 0..40 {
                closer.send([Channel::Ordered, Channel::Unordered][index % 2], &[9; 5000]);
            }
            let reason = Disconnect::new(DisconnectKind::Shutdown, "bis später");
            closer.close(reason.clone());
            let (messages, heard) = rest(rig, peer);
            assert_eq!((messages.len(), heard), (40, reason), "{transport}, seed {seed}");
        }
    }
}

#[test]
fn a_graceful_close_takes_as_long_as_a_thin_link_needs() {
    for (transport, from_server) in each_way() {
        let mut pair = Pair::new(1, bottleneck(40, 20_000, 300), transport);
        let (rig, closer, peer) = pair.ends(from_server);
        closer.send(Channel::Ordered, &[9; 800_000]);
        closer.close(Disconnect::new(DisconnectKind::Quit, ""));
        let (messages, reason) = rest(rig, peer);
        assert_eq!(
            (messages.len(), reason.kind()),
            (1, DisconnectKind::Quit),
            "{transport}, {from_server}"
        );
    }
}

#[test]
fn a_kick_overtakes_a_download() {
    for seed in 0..5 {
        for (transport, from_server) in each_way() {
            let conditions = Conditions { loss: 0.05, ..bottleneck(40, 50_000, 200) };
            let mut pair = Pair::new(seed, conditions, transport);
            let (rig, closer, peer) = pair.ends(from_server);
            closer.send(Channel::Ordered, &[0; 900_000]);
            closer.flush(rig.network.now());
            rig.run(secs(1));
            let reason = Disconnect::new(DisconnectKind::Kicked, "é".repeat(450));
            closer.close(reason.clone());
            let closed_at = rig.network.now();
            assert_eq!(rest(rig, peer), (vec![], reason), "{transport}, seed {seed}");
            assert!(rig.network.now() < closed_at + secs(3));
        }
    }
}

#[test]
fn a_frozen_page_stays_connected_and_learns_later_why_it_was_kicked() {
    for transport in BOTH {
        let (mut rig, tab) = Pair::new(1, lossy(), transport).into_flow(Load::State(20_000));
        rig.run(secs(1));
        rig.network.tab(tab).is_frozen = true;
        rig.run(secs(60));
        assert_eq!(rig.flows[0].ends(), [None, None], "{transport}");
        rig.network.tab(tab).is_frozen = false;
        rig.run(secs(2));
        assert_eq!(rig.flows[0].ends(), [None, None], "{transport}");
        assert!(rig.network.now() - rig.flows[0].newest < secs(1), "{transport}");

        rig.network.tab(tab).is_frozen = true;
        let reason = Disconnect::new(DisconnectKind::Kicked, "idle");
        rig.flows[0].server.close(reason.clone());
        rig.run(secs(60));
        rig.network.tab(tab).is_frozen = false;
        assert_eq!(rig.wait(|rig| rig.flows[0].client.closed()), reason, "{transport}");
    }
}

#[test]
fn a_hidden_tab_keeps_its_session_when_its_address_changes() {
    let mut site = Site::new(1, Conditions::round_trip(ms(40)), config());
    let machine = site.rig.network.add_client(client_ip(0), site.rig.path_id);
    let (mut page, _) = site.rig.network.open_page(
        machine,
        server_addr(0),
        site.pins(),
        Browser::default(),
        config(),
    );
    let mut server = site.accept();
    site.rig.run(secs(5));
    site.rig.network.change_address(machine, client_ip(1));
    site.rig.run(secs(30));
    server.poll(site.rig.network.now());
    page.poll(site.rig.network.now());
    assert_eq!([server.closed(), page.closed()], [None, None]);
    assert_eq!(server.peer_addr().unwrap().ip(), client_ip(1));
}

#[test]
fn a_session_lasts_while_its_tab_is_hidden_but_not_for_ever_once_its_scripts_stop() {
    let pair = Pair::new(1, Conditions::round_trip(ms(40)), Transport::WebTransport);
    let (mut rig, tab) = pair.into_flow(Load::Idle);
    rig.flows[0].is_client_stalled = true;
    rig.run(secs(400));
    rig.network.tab(tab).is_frozen = true;
    rig.run(secs(260));
    assert_eq!(rig.flows[0].ends(), [None, None]);
    rig.run(secs(45));
    assert_eq!(rig.flows[0].server.closed().unwrap().kind(), DisconnectKind::TimedOut);
}

#[test]
fn a_closed_tab_is_a_failed_link_at_once() {
    for transport in BOTH {
        let mut pair = Pair::new(1, Conditions::round_trip(ms(40)), transport);
        pair.rig.run(secs(1));
        pair.rig.network.tab(pair.tab).close();
        let closed_at = pair.rig.network.now();
        let (_, reason) = rest(&mut pair.rig, &mut pair.server);
        assert_eq!(
            reason,
            Disconnect::new(DisconnectKind::Transport, "the browser ended the connection")
        );
        assert!(pair.rig.network.now() < closed_at + ms(200));
    }
}

#[test]
fn a_silent_link_times_out_on_both_sides_by_the_lower_timeout() {
    for (transport, is_the_servers) in each_way() {
        let [server, page] = if is_the_servers { [3, 10] } else { [10, 3] }.map(secs);
        let mut site = Site::new(1, Conditions::round_trip(ms(40)), config().timeout(server));
        site.page_config = config().timeout(page);
        let (mut rig, _) = site.into_pair(transport).into_flow(Load::Idle);
        rig.run(secs(20));
        assert_eq!(rig.flows[0].ends(), [None, None], "{transport}");
        rig.path().change(|link| link.outage = true);
        rig.run(ms(3300));
        let kinds = rig.flows[0].ends().map(|end| end.map(|reason| reason.kind()));
        assert_eq!(kinds, [Some(DisconnectKind::TimedOut); 2], "{transport}");
    }
}

#[test]
fn a_listener_that_is_dropped_tells_the_pages_that_it_never_accepted() {
    for transport in BOTH {
        let mut site = Site::new(1, Conditions::round_trip(ms(40)), config());
        let (mut page, _) = site.open(site.pins(), browser_for(transport));
        site.rig.run(secs(3));
        drop(site.listener);
        assert_eq!(site.rig.wait_for_end(&mut page).kind(), DisconnectKind::Shutdown);
    }
}

#[test]
fn a_page_that_quits_as_it_dials_still_delivers() {
    for transport in BOTH {
        let mut site = Site::new(1, Conditions::round_trip(ms(40)), config());
        let (mut page, _) = site.open(site.pins(), browser_for(transport));
        page.send(Channel::Ordered, b"last words");
        let reason = Disconnect::new(DisconnectKind::Quit, "bye");
        page.close(reason.clone());
        drop(page);
        let mut server = site.accept();
        let expected = (vec![(Channel::Ordered, b"last words".to_vec())], reason);
        assert_eq!(rest(&mut site.rig, &mut server), expected, "{transport}");
    }
}
