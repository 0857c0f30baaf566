//! A name with several addresses, and what a failed dial says.

use std::net::SocketAddr;

use onrep_core::link::DisconnectKind::{LimitExceeded, TimedOut, Transport, Untrusted};
use onrep_core::link::{Disconnect, Listener as _};
use onrep_quic::simulation::{self, Conditions};
use onrep_quic::{Config, Listener};

use crate::rig::*;

fn rig() -> Rig {
    Rig::new(1, Conditions::round_trip(ms(40)))
}

/// One address of each kind that fails: silent, of the other family, untrusted, and full.
fn bad_addresses(rig: &mut Rig) -> ([SocketAddr; 4], [Listener; 2]) {
    let untrusted = rig.network.listen(server_addr(2), simulation::identity(), Config::default());
    let full = rig.listen(server_addr(3), Config::default().max_connections(0));
    let unreachable = "[2001:db8::1]:7777".parse().unwrap();
    ([server_addr(1), unreachable, server_addr(2), server_addr(3)], [untrusted, full])
}

fn failure(rig: &mut Rig, addrs: &[SocketAddr]) -> Disconnect {
    let machine = rig.network.add_client(client_ip(0), rig.path_id);
    let mut client = rig.dial(machine, addrs);
    rig.wait_for_end(&mut *client)
}

#[test]
fn bad_addresses_do_not_keep_a_client_from_the_good_one() {
    for silent in [0, 150] {
        let mut rig = rig();
        let (bad, _listeners) = bad_addresses(&mut rig);
        let mut good = rig.listen(server_addr(0), Config::default());
        let mut addrs = bad.to_vec();
        addrs.extend((0..silent).map(|index| server_addr(10 + index)));
        addrs.push(server_addr(0));
        let machine = rig.network.add_client(client_ip(0), rig.path_id);
        let mut client = rig.dial(machine, &addrs);
        let _server = rig.wait(|_| good.accept());
        rig.run(secs(12));
        client.poll(rig.network.now());
        assert_eq!((client.closed(), client.peer_addr()), (None, Some(server_addr(0))));
    }
}

#[test]
fn a_failed_dial_names_each_address_and_its_cause() {
    let mut rig = rig();
    let (bad, _listeners) = bad_addresses(&mut rig);
    let reason = failure(&mut rig, &bad);
    assert_eq!(reason.kind(), Untrusted);
    assert!(rig.network.now() < secs(3), "an answer should not wait for the timeout");
    let causes = ["no answer", "unreachable", "fingerprint", "limit of connections"];
    for (addr, cause) in bad.iter().zip(causes) {
        let part = reason.text().split(". Also ").find(|part| part.contains(&addr.to_string()));
        assert!(part.is_some_and(|part| part.contains(cause)), "{addr} in {reason}");
    }
}

#[test]
fn one_address_fails_with_its_own_kind() {
    for (index, kind) in [TimedOut, TimedOut, Untrusted, LimitExceeded].into_iter().enumerate() {
        let mut rig = rig();
        let (bad, _listeners) = bad_addresses(&mut rig);
        assert_eq!(failure(&mut rig, &[bad[index]]).kind(), kind);
    }
    assert_eq!(failure(&mut rig(), &[]).kind(), Transport);
}

#[test]
fn a_dial_over_too_small_an_mtu_names_it() {
    for both_ways in [false, true] {
        let mut rig = rig();
        let _listener = rig.listen(server_addr(0), Config::default());
        rig.path().down.conditions.mtu = 1100;
        if both_ways {
            rig.path().up.conditions.mtu = 1100;
        }
        let reason = failure(&mut rig, &[server_addr(0)]);
        assert!(reason.text().contains("MTU") && reason.text().contains("192.0.2.1"), "{reason}");
    }
}
