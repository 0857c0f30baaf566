//! A listener's places, under many handshakes.

use std::net::{IpAddr, SocketAddr};

use onrep_core::link::Listener as _;
use onrep_quic::Config;
use onrep_quic::simulation::Conditions;

use crate::rig::*;

#[test]
fn unfinished_handshakes_from_one_network_leave_room_for_others() {
    let v6 = |text: String| text.parse::<IpAddr>().unwrap();
    let one_subscriber = (1..=6).map(|host| v6(format!("2001:db8:0:1::{host}"))).collect();
    for (server, hoarders, player) in [
        (server_addr(0), vec![client_ip(0)], client_ip(1)),
        (
            SocketAddr::new(v6("2001:db8::1".into()), 7777),
            one_subscriber,
            v6("2001:db8:0:2::1".into()),
        ),
    ] {
        let mut rig = Rig::new(1, Conditions::round_trip(ms(40)));
        let mut listener = rig.listen(server, Config::default().max_connections(16));
        // A retry is small and gets through, so these prove their address and then get no further.
        let stuck = rig.network.add_path(Conditions::round_trip(ms(40)));
        rig.network.path(stuck).down.conditions.mtu = 600;
        let mut unfinished = Vec::new();
        for ip in &hoarders {
            let machine = rig.network.add_client(*ip, stuck);
            unfinished.extend((0..30 / hoarders.len()).map(|_| rig.dial(machine, &[server])));
        }
        rig.run(secs(2));

        let machine = rig.network.add_client(player, rig.path_id);
        let _client = rig.dial(machine, &[server]);
        rig.run(ms(300));
        assert_eq!(listener.accept().unwrap().peer_addr().unwrap().ip(), player);
    }
}

#[test]
fn a_crowd_behind_one_address_fills_every_place() {
    let mut rig = Rig::new(1, Conditions::round_trip(ms(100)));
    let mut listener = rig.listen(server_addr(0), Config::default().max_connections(16));
    let machine = rig.network.add_client(client_ip(0), rig.path_id);
    let _clients: Vec<_> = (0..16).map(|_| rig.dial(machine, &[server_addr(0)])).collect();
    rig.run(secs(2));
    let accepted: Vec<_> = std::iter::from_fn(|| listener.accept()).collect();
    assert_eq!(accepted.len(), 16);
}
