//! Paths that fail, for a while or for good.

use std::time::Duration;

use onrep_core::link::Channel::Ordered;
use onrep_core::link::{DisconnectKind, Listener as _};
use onrep_quic::Config;
use onrep_quic::simulation::{self, Conditions};

use crate::rig::*;

const STATE: Load = Load::State(30_000);

fn path() -> Conditions {
    bottleneck(100, 300_000, 100)
}

/// How long the client takes to hold state that is sent from now on.
fn recovery(rig: &mut Rig) -> Duration {
    let start = rig.network.now();
    rig.wait(|rig| (rig.flows[0].newest >= start).then_some(()));
    rig.network.now() - start
}

fn cut(rig: &mut Rig, time: Duration) {
    rig.path().change(|link| link.outage = true);
    rig.run(time);
    rig.path().change(|link| link.outage = false);
}

#[test]
fn state_is_fresh_half_a_second_after_an_outage() {
    for round_trip in [20, 100, 280] {
        for outage in [300, 1000, 3000, 5050, 9000] {
            let mut rig = Rig::with_flow(1, Conditions::round_trip(ms(round_trip)), STATE);
            rig.run(secs(2));
            cut(&mut rig, ms(outage));
            let recovery = recovery(&mut rig);
            assert!(recovery <= ms(500), "{outage} ms at {round_trip} ms: {recovery:?}");
        }
    }
}

#[test]
fn an_idle_connection_and_a_download_outlast_nine_seconds() {
    for load in [Load::Idle, Load::Download] {
        // The outage begins at each point between two keep-alives.
        for lead in (1000..1700).step_by(100) {
            let mut rig = Rig::with_flow(1, path(), load);
            rig.run(ms(lead));
            cut(&mut rig, secs(9));
            rig.flows[0].load = STATE;
            let recovery = recovery(&mut rig);
            assert!(recovery <= ms(500), "{load:?}: {recovery:?}");
            rig.run(secs(1));
            assert_eq!(rig.flows[0].ends(), [None, None]);
        }
    }
}

#[test]
fn an_outage_in_one_direction_is_outlasted_too() {
    for up in [false, true] {
        let mut rig = Rig::with_flow(1, path(), STATE);
        rig.run(secs(2));
        let link = if up { &mut rig.path().up } else { &mut rig.path().down };
        link.conditions.outage = true;
        rig.run(secs(9));
        rig.path().change(|link| link.outage = false);
        let recovery = recovery(&mut rig);
        assert!(recovery <= ms(500), "up {up}: {recovery:?}");
    }
}

#[test]
fn a_longer_outage_times_out_on_both_sides() {
    let mut rig = Rig::with_flow(1, path(), STATE);
    rig.run(secs(1));
    cut(&mut rig, ms(10_200));
    for end in rig.flows[0].ends() {
        assert_eq!(end.unwrap().kind(), DisconnectKind::TimedOut);
    }
}

#[test]
fn a_client_keeps_its_connection_at_a_new_port_or_address() {
    for ip in [client_ip(0), client_ip(9)] {
        let mut rig = Rig::with_flow(1, path(), STATE);
        rig.run(secs(2));
        rig.network.change_address(rig.flows[0].machine, ip);
        let recovery = recovery(&mut rig);
        assert!(recovery <= secs(1), "{recovery:?}");
        rig.tick();
        assert_eq!(rig.flows[0].server.peer_addr().unwrap().ip(), ip);
    }
}

#[test]
fn a_download_goes_on_when_the_mtu_falls_to_what_quic_needs() {
    let mut rig = Rig::with_flow(1, path(), Load::Download);
    rig.run(secs(3));
    rig.path().change(|link| link.mtu = 1228);
    rig.run(secs(3));
    let measure = rig.run(secs(8));
    assert!(measure.rates[0] > 240.0, "{measure:?}");
}

#[test]
fn an_mtu_below_what_quic_needs_ends_the_connection_and_is_named() {
    for round_trip in [20, 100, 300] {
        for load in [Load::Idle, STATE, Load::Download] {
            let mut rig = Rig::with_flow(1, bottleneck(round_trip, 300_000, 100), load);
            rig.run(secs(3));
            rig.path().change(|link| link.mtu = 1050);
            if matches!(load, Load::Idle) {
                rig.flows[0].server.send(Ordered, &[0; 1500]);
            }
            rig.run(secs(20));
            for end in rig.flows[0].ends() {
                let is_named = end.as_ref().is_some_and(|end| end.text().contains("MTU"));
                assert!(is_named, "{load:?} at {round_trip} ms: {end:?}");
            }
        }
    }
}

#[test]
fn every_client_learns_of_a_restart_at_its_next_packet() {
    let mut rig = Rig::new(1, Conditions::round_trip(ms(100)));
    let addr = server_addr(0);
    let listener = rig.network.listen(addr, simulation::identity(), Config::default());
    // The restart loads the renewed certificate.
    listener.identity_handle().replace(rig.identity.clone());
    let machine = rig.network.add_client(client_ip(0), rig.path_id);
    let mut clients: Vec<_> = (0..30).map(|_| rig.dial(machine, &[addr])).collect();
    rig.run(secs(2));

    let _restarted = rig.listen(addr, Config::default());
    for client in &mut clients {
        client.send(Ordered, b"hello");
        client.flush(rig.network.now());
    }
    rig.network.advance(ms(101));
    for client in &mut clients {
        client.poll(rig.network.now());
        let end = client.closed().unwrap();
        assert!(
            end.kind() == DisconnectKind::Transport && end.text().contains("restarted"),
            "{end}"
        );
    }
}

#[test]
fn a_server_with_another_key_cannot_reset_a_connection() {
    let mut rig = Rig::with_flow(1, path(), Load::Idle);
    rig.run(secs(1));
    let mut other = rig.network.listen(server_addr(0), simulation::identity(), Config::default());
    let end = rig.wait(|rig| rig.flows[0].client.closed());
    assert_eq!(end.kind(), DisconnectKind::TimedOut);
    assert!(other.accept().is_none());
}
