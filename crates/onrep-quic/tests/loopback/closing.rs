//! Every end has a reason, and a graceful one comes after the messages.

use std::process::Command;
use std::thread::sleep;

use onrep_core::link::Channel::{Ordered, Unordered};
use onrep_core::link::DisconnectKind::{Kicked, Quit, Shutdown, TimedOut, Transport};
use onrep_core::link::{Disconnect, Listener as _};
use onrep_quic::{Config, Identity, Listener, Trust};

use crate::ends::*;

#[test]
fn a_kick_overtakes_a_full_window() {
    let (relay, mut server, mut client) = relayed_pair(Config::default());
    relay.faults.lock().loss = 1.0;
    (0..20).for_each(|_| post(&mut server, Ordered, &[0; 500_000]));
    sleep(ms(100));
    let reason = Disconnect::new(Kicked, "é".repeat(450));
    relay.faults.lock().loss = 0.0;
    relay.faults.lock().rate = Some(20_000);
    server.close(reason.clone());
    assert_eq!(server.closed(), Some(reason.clone()));
    assert_eq!(rest(&mut client), (vec![], reason));
}

#[test]
fn a_lost_reason_is_sent_again() {
    let (relay, mut server, mut client) = relayed_pair(Config::default());
    let sent = relay.faults.lock().lost;
    relay.faults.lock().loss = 1.0;
    server.close(Disconnect::new(Kicked, "cheating"));
    wait(|| (relay.faults.lock().lost > sent).then_some(()));
    relay.faults.lock().loss = 0.0;
    assert_eq!(rest(&mut client).1, Disconnect::new(Kicked, "cheating"));
}

#[test]
fn a_shutdown_delivers_to_a_stalled_client_and_frees_the_port() {
    let config = Config::default().max_queued_bytes(4096).linger(ms(30_000));
    let (mut listener, trust) = listen("127.0.0.1:0", config.clone());
    let addr = listener.local_addr();
    let mut client = dial(addr, &trust, config);
    let mut server = wait(|| listener.accept());
    (0..100).for_each(|i| server.send([Ordered, Unordered][i % 2], &[1; 10_000]));
    server.close(Disconnect::new(Shutdown, "maintenance"));
    drop((server, listener));
    Listener::bind(addr, Identity::self_signed().unwrap()).unwrap();
    let (messages, reason) = rest(&mut client);
    assert_eq!((messages.len(), reason), (100, Disconnect::new(Shutdown, "maintenance")));
}

#[test]
fn a_quit_is_delivered_although_the_process_exits_at_once() {
    const SERVER: &str = "ONREP_TEST_SERVER";
    if let Ok(server) = std::env::var(SERVER) {
        let (addr, fingerprint) = server.split_once(' ').unwrap();
        let trust = Trust::fingerprint(fingerprint.parse().unwrap());
        let mut client = dial(addr, &trust, Config::default().linger(ms(30_000)));
        (0..50).for_each(|_| client.send(Ordered, &[1; 100_000]));
        client.close(Disconnect::new(Quit, "bye"));
        drop(client);
        std::process::exit(0);
    }
    let identity = Identity::self_signed().unwrap();
    let mut listener = Listener::bind("127.0.0.1:0", identity.clone()).unwrap();
    let child = Command::new(std::env::current_exe().unwrap())
        .arg("a_quit_is_delivered_although_the_process_exits_at_once")
        .env(SERVER, format!("{} {}", listener.local_addr(), identity.fingerprint()))
        .stdout(std::process::Stdio::null())
        .spawn();
    let (messages, reason) = rest(&mut wait(|| listener.accept()));
    assert!(child.unwrap().wait().unwrap().success());
    assert_eq!((messages.len(), reason), (50, Disconnect::new(Quit, "bye")));
}

#[test]
fn a_dropped_connection_delivers_what_it_flushed() {
    let (mut server, mut client) = pair(Config::default());
    post(&mut client, Ordered, b"last");
    drop(client);
    let (messages, reason) = rest(&mut server);
    assert_eq!((messages, reason.kind()), (vec![b"last".to_vec()], Transport));
}

#[test]
fn a_shutdown_that_cannot_deliver_says_so() {
    let (mut server, mut client) = pair(Config::default().linger(ms(200)));
    (0..20).for_each(|_| server.send(Ordered, &[1; 500_000]));
    server.close(Disconnect::new(Shutdown, "maintenance"));
    drop(server);
    let (messages, reason) = rest(&mut client);
    assert!(messages.len() < 20 && reason.kind() == TimedOut, "{reason}");
    assert!(reason.text().contains("maintenance"), "{reason}");
}

#[test]
fn a_dead_peer_times_out_on_both_sides() {
    let (relay, mut server, mut client) = relayed_pair(Config::default().timeout(ms(1000)));
    relay.faults.lock().loss = 1.0;
    assert_eq!((rest(&mut server).1.kind(), rest(&mut client).1.kind()), (TimedOut, TimedOut));
}

#[test]
fn a_client_that_was_never_accepted_learns_of_the_shutdown() {
    let (listener, trust) = listen("127.0.0.1:0", Config::default());
    let mut client = dial(listener.local_addr(), &trust, Config::default());
    wait(|| {
        client.poll(now());
        client.peer_addr()
    });
    sleep(ms(200));
    drop(listener);
    assert_eq!(rest(&mut client).1.kind(), Shutdown);
}
