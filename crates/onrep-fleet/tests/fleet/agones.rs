//! Reporting to a stand-in for the sidecar.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use onrep::fleet::{Agones, AgonesConfig, Error};
use onrep::prelude::*;

use crate::sidecar::{CAPACITY, Sidecar, wait_until};

fn server() -> Server {
    Server::new(&Protocol::builder("game").build().unwrap(), ServerConfig::default())
}

fn config(sidecar: &Sidecar) -> AgonesConfig {
    AgonesConfig::default().port(sidecar.port).health_period(Duration::from_millis(10))
}

fn listener() -> quic::Listener {
    let config = quic::Config::default().browsers(quic::Browsers::pinned());
    quic::Listener::bind_with("127.0.0.1:0", quic::Identity::self_signed().unwrap(), config)
        .unwrap()
}

/// Ticks until the reporter has been through several more passes.
fn tick_a_while(agones: &Agones, server: &Server, sidecar: &Sidecar) {
    let enough = sidecar.times("POST /health") + 8;
    wait_until(|| {
        agones.update(server);
        sidecar.times("POST /health") >= enough
    });
}

#[test]
fn server_goes_from_starting_to_shutdown() {
    let sidecar = Sidecar::start();
    let agones = Agones::start(config(&sidecar)).unwrap();
    assert!(agones.is_active());
    tick_a_while(&agones, &server(), &sidecar);
    assert!(sidecar.is("Scheduled"));
    agones.ready();
    wait_until(|| sidecar.is("Ready") && agones.game_server().is_some());
    let it = agones.game_server().unwrap();
    assert_eq!((&*it.name, &*it.address, it.port), ("arena-x7", "192.0.2.7", Some(7042)));
    assert!(!it.is_allocated() && agones.take_allocation().is_none());
    agones.shutdown().unwrap();
    assert!(sidecar.is("Shutdown"));
}

#[test]
fn health_stops_with_the_game_loop_and_starts_with_it_again() {
    let sidecar = Sidecar::start();
    let agones = Agones::start(config(&sidecar)).unwrap();
    for ticks in 0..3 {
        thread::sleep(Duration::from_millis(300));
        assert_eq!(sidecar.times("POST /health"), ticks);
        agones.update(&server());
        wait_until(|| sidecar.times("POST /health") > ticks);
    }
}

#[test]
fn ready_waits_until_the_fingerprints_are_stored_and_a_new_identity_is_published() {
    let sidecar = Sidecar::start();
    sidecar.state().is_behind = true;
    let listener = listener();
    let identity = listener.identity_handle();
    let agones = Agones::start(config(&sidecar).identity(identity.clone())).unwrap();
    agones.ready();
    wait_until(|| {
        sidecar.times("PUT /metadata/annotation") > 0 && sidecar.times("GET /gameserver") > 2
    });
    assert_eq!(sidecar.times("POST /ready"), 0);

    // It restarts, and has lost what it accepted.
    sidecar.go_down();
    sidecar.state().is_behind = false;
    sidecar.state().is_down = false;
    wait_until(|| sidecar.is("Ready"));
    let published: quic::Fingerprints = sidecar.fingerprints().unwrap().parse().unwrap();
    assert_eq!(published.as_slice().len(), 3, "the identity's, and two for browsers");
    assert_eq!(published.as_slice()[0], identity.current().fingerprint());

    identity.replace(quic::Identity::self_signed().unwrap());
    wait_until(|| sidecar.fingerprints() == Some(identity.fingerprints().to_string()));
}

#[test]
fn all_is_reported_once_a_late_sidecar_is_up() {
    let sidecar = Sidecar::start();
    sidecar.go_down();
    let mut server = server();
    let _client = server.connect_local(ClientId::new(1));
    let agones = Agones::start(config(&sidecar).player_counter("players")).unwrap();
    agones.ready();
    agones.update(&server);
    wait_until(|| sidecar.state().unanswered > 6);
    assert!(agones.game_server().is_none());
    sidecar.state().is_down = false;
    wait_until(|| sidecar.is("Ready") && agones.game_server().is_some());
    wait_until(|| sidecar.state().count == 1);
}

#[test]
fn ready_that_the_sidecar_lost_is_sent_again_but_never_to_an_allocated_server() {
    let sidecar = Sidecar::start();
    sidecar.state().is_behind = true;
    let agones = Agones::start(config(&sidecar)).unwrap();
    agones.ready();
    wait_until(|| sidecar.times("POST /ready") == 2);
    let looks = sidecar.times("GET /gameserver");
    sidecar.allocate("noon", "dust");
    wait_until(|| sidecar.times("GET /gameserver") > looks);
    agones.ready();
    tick_a_while(&agones, &server(), &sidecar);
    assert_eq!(sidecar.times("POST /ready"), 2);
}

#[test]
fn each_allocation_is_heard_once_whatever_happens_to_the_watch() {
    let sidecar = Sidecar::start();
    let agones = Agones::start(config(&sidecar)).unwrap();
    let next_map = || {
        let mut taken = None;
        wait_until(|| {
            taken = agones.take_allocation();
            taken.is_some()
        });
        taken.unwrap().labels["map"].clone()
    };
    wait_until(|| agones.game_server().is_some());
    sidecar.allocate("noon", "dust");
    assert_eq!(next_map(), "dust");

    for line in [r#"{"error":{"message":"gone"}}"#, "not JSON", r#"{"result":[]}"#] {
        let watches = sidecar.times("GET /watch/gameserver");
        sidecar.state().send_line(line);
        wait_until(|| sidecar.times("GET /watch/gameserver") > watches);
    }
    sidecar.state().game_server["object_meta"]["annotations"]["note"] = "hello".into();
    sidecar.state().announce();
    wait_until(|| agones.game_server().unwrap().annotations.contains_key("note"));
    assert!(agones.take_allocation().is_none());

    sidecar.go_down();
    sidecar.allocate("dusk", "mirage");
    sidecar.state().is_down = false;
    assert_eq!(next_map(), "mirage");
}

#[test]
fn counter_follows_the_clients_up_to_its_capacity() {
    let sidecar = Sidecar::start();
    let mut server = server();
    let agones = Agones::start(config(&sidecar).player_counter("players")).unwrap();
    let _clients: Vec<_> = (1..=5).map(|id| server.connect_local(ClientId::new(id))).collect();
    agones.update(&server);
    wait_until(|| sidecar.state().count == CAPACITY);
    server.shutdown("");
    agones.update(&server);
    wait_until(|| sidecar.state().count == 0);
}

#[test]
fn counter_that_the_fleet_lacks_holds_up_nothing_else() {
    let sidecar = Sidecar::start();
    let agones = Agones::start(config(&sidecar).player_counter("seats")).unwrap();
    agones.ready();
    tick_a_while(&agones, &server(), &sidecar);
    wait_until(|| sidecar.is("Ready") && sidecar.times("GET /v1beta1/counters/seats") > 1);
}

#[test]
fn shutdown_is_retried_and_then_given_up() {
    let sidecar = Sidecar::start();
    sidecar.go_down();
    let agones = Agones::start(config(&sidecar).shutdown_timeout(Duration::MAX)).unwrap();
    let ending = thread::spawn(|| agones.shutdown());
    wait_until(|| sidecar.state().unanswered > 6);
    sidecar.state().is_down = false;
    ending.join().unwrap().unwrap();
    assert!(sidecar.is("Shutdown"));

    sidecar.state().is_hung = true;
    let agones =
        Agones::start(config(&sidecar).shutdown_timeout(Duration::from_millis(200))).unwrap();
    agones.update(&server());
    let error = agones.shutdown().unwrap_err();
    assert!(error.to_string().contains("not told of the shutdown within 200ms"), "{error}");
}

#[test]
fn counter_name_that_is_no_name_is_refused() {
    let sidecar = Sidecar::start();
    for name in ["", "..", "a/b", "two words"] {
        let error = Agones::start(config(&sidecar).player_counter(name)).unwrap_err();
        assert!(matches!(error, Error::Config(text) if text.contains("player_counter")));
    }
}

/// Each case runs this test again in a process of its own, since they differ in the environment.
#[test]
fn environment_says_whether_there_is_a_sidecar() {
    const PORT: &str = "AGONES_SDK_HTTP_PORT";
    if let Ok(case) = env::var("AGONES_TEST_CASE") {
        let threads = || std::fs::read_dir("/proc/self/task").map(Iterator::count).ok();
        let before = threads();
        let started = Agones::start(AgonesConfig::default());
        if case == "mistyped" {
            return assert!(started.unwrap_err().to_string().contains("not a port"));
        }
        let agones = started.unwrap();
        assert_eq!(agones.is_active(), case == "inside");
        if case == "outside" {
            agones.ready();
            agones.update(&server());
            assert_eq!((threads(), agones.game_server()), (before, None));
        }
        return agones.shutdown().unwrap();
    }

    let sidecar = Sidecar::start();
    let proxy = Sidecar::start();
    proxy.go_down();
    let port = sidecar.port.to_string();
    for (case, port) in [("outside", None), ("mistyped", Some("http")), ("inside", Some(&*port))] {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("environment_says_whether").env("AGONES_TEST_CASE", case);
        command.env_remove(PORT).envs(port.map(|port| (PORT, port)));
        command.env("ALL_PROXY", format!("http://127.0.0.1:{}", proxy.port));
        let output = command.env_remove("NO_PROXY").env_remove("no_proxy").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("1 passed"), "{case}: {printed}");
    }
    assert!(sidecar.is("Shutdown"));
    assert_eq!(proxy.state().unanswered, 0);
}
