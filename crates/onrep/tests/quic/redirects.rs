//! A client that follows redirects over connections that it makes itself.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use onrep::link::{Disconnect, DisconnectKind, Redirect};
use onrep::prelude::*;
use quic::{Config, Identity, Listener, Trust};

use super::{Host, PLAYER, Pawn, TIMEOUT, is_counting, now, protocol, wait};

/// The events that tell a game where it is.
#[derive(Debug, PartialEq)]
enum Step {
    Connected(Start),
    Redirected,
    Interrupted,
    Disconnected(Disconnect),
}

const FOLLOWED: [Step; 3] =
    [Step::Connected(Start::Fresh), Step::Redirected, Step::Connected(Start::NewWorld)];

/// A path to a server on loopback, which can be cut.
struct Path {
    socket: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
    is_cut: bool,
}

impl Path {
    fn to(host: &Host) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        Self { socket, server: ([127, 0, 0, 1], host.port).into(), client: None, is_cut: false }
    }

    fn pass_packets(&mut self) {
        let mut packet = [0; 2048];
        while let Ok((len, from)) = self.socket.recv_from(&mut packet) {
            if from != self.server {
                self.client = Some(from);
            }
            let to = if from == self.server { self.client } else { Some(self.server) };
            if let Some(to) = to.filter(|_| !self.is_cut) {
                // A packet that cannot be sent is lost, as on any path.
                _ = self.socket.send_to(&packet[..len], to);
            }
        }
    }
}

/// Two servers, and a client that starts at the first.
struct Trip {
    client: Client,
    steps: Vec<Step>,
    /// The calls that had run on its pawn by the time of `Redirected`.
    heard_before_redirect: Vec<u32>,
    first: Host,
    second: Host,
    path: Option<Path>,
}

impl Trip {
    fn new() -> Self {
        Self::between(Host::new(), Host::new())
    }

    fn between(first: Host, second: Host) -> Self {
        let trust = Trust::fingerprint(first.fingerprint);
        let connection = quic::connect(&address_of(&first), trust).unwrap();
        let client = Client::new(&protocol(), connection, ClientConfig::default().token("1"));
        let heard_before_redirect = Vec::new();
        let mut trip =
            Self { client, steps: Vec::new(), heard_before_redirect, first, second, path: None };
        trip.run_until(|trip| trip.client.is_synced());
        trip
    }

    fn frame(&mut self) {
        self.client.receive(now());
        while let Some(event) = self.client.next_event() {
            match event {
                ClientEvent::Connected { start, .. } => self.steps.push(Step::Connected(start)),
                ClientEvent::Redirected => self.steps.push(Step::Redirected),
                ClientEvent::Interrupted(_) => self.steps.push(Step::Interrupted),
                ClientEvent::Disconnected(reason) => self.steps.push(Step::Disconnected(reason)),
                ClientEvent::Despawned { state, .. } if !self.steps.contains(&Step::Redirected) => {
                    self.heard_before_redirect.extend(&state.get::<Pawn>().unwrap().heard);
                }
                _ => {}
            }
        }
        self.client.send(now());
    }

    #[track_caller]
    fn run_until(&mut self, mut done: impl FnMut(&Self) -> bool) {
        wait(|| {
            self.first.tick();
            self.second.tick();
            if let Some(path) = &mut self.path {
                path.pass_packets();
            }
            self.frame();
            done(self)
        });
    }

    fn end(&self) -> Option<&Disconnect> {
        match self.steps.last() {
            Some(Step::Disconnected(reason)) => Some(reason),
            _ => None,
        }
    }

    /// Runs until the client has the next world, or has given up.
    fn follow(&mut self, redirect: Redirect) {
        self.first.server.redirect(PLAYER, redirect).unwrap();
        self.run_until(|trip| {
            trip.end().is_some() || (trip.steps.len() > 1 && trip.client.is_synced())
        });
    }

    fn pinned_redirect(&self) -> Redirect {
        Redirect::to(address_of(&self.second)).fingerprints(self.second.fingerprint)
    }

    #[track_caller]
    fn assert_follows_second_server(&mut self) {
        let pawn = self.second.pawn;
        self.second.server.world_mut()[pawn].score += 7;
        self.run_until(|trip| {
            assert_eq!(trip.end(), None);
            let score = trip.second.server.world()[pawn].score;
            trip.client.world().get(pawn).is_ok_and(|pawn| pawn.score == score)
        });
        assert_eq!(self.first.server.clients().count(), 0);
    }
}

fn address_of(host: &Host) -> String {
    format!("127.0.0.1:{}", host.port)
}

#[test]
fn a_redirect_with_fingerprints_reaches_a_server_with_another_identity() {
    let mut trip = Trip::new();
    let redirect = trip.pinned_redirect().token("2");
    trip.follow(redirect.clone());
    trip.assert_follows_second_server();
    assert_eq!(trip.steps, FOLLOWED);
    assert_eq!(trip.client.last_redirect(), Some(&redirect));
    assert_eq!(trip.client.id(), Some(ClientId::new(2)), "it logs in with the redirect's token");
    let kinds: Vec<_> = trip.first.ends.iter().map(Disconnect::kind).collect();
    assert_eq!(kinds, [DisconnectKind::Redirected]);
}

#[test]
fn a_redirect_without_fingerprints_reaches_a_server_with_the_same_identity() {
    let identity = Identity::self_signed().unwrap();
    let host = || Host::with_identity("127.0.0.1:0", identity.clone(), Config::default()).unwrap();
    let mut trip = Trip::between(host(), host());
    trip.follow(Redirect::to(address_of(&trip.second)));
    trip.assert_follows_second_server();
    assert_eq!(trip.steps, FOLLOWED);
    assert_eq!(trip.client.id(), Some(PLAYER), "it logs in with its own token");
}

#[test]
fn a_redirect_without_fingerprints_does_not_trust_another_identity() {
    let mut trip = Trip::new();
    trip.follow(Redirect::to(address_of(&trip.second)));
    assert_eq!(trip.end().map(Disconnect::kind), Some(DisconnectKind::Untrusted));
    assert_eq!(trip.steps[..trip.steps.len() - 1], FOLLOWED[..2]);
    assert_eq!(trip.second.server.clients().count(), 0);
}

/// The game hears why, and is never told that it is on its way.
#[track_caller]
fn assert_cannot_follow(mut trip: Trip, redirect: Redirect, words: &str) {
    trip.follow(redirect);
    let reason = trip.end().unwrap();
    assert_eq!(reason.kind(), DisconnectKind::Redirected, "{reason}");
    assert!(reason.text().contains(words), "{reason}");
    assert_eq!(trip.steps[..trip.steps.len() - 1], FOLLOWED[..1]);
    assert_eq!(trip.client.world().actors().count(), 0);
}

#[test]
fn a_redirect_to_a_malformed_address_ends_the_session_with_the_cause() {
    for addr in ["", "127.0.0.1", "127.0.0.1:99999"] {
        let words = format!("{addr:?} is not an address; write a host and a port");
        assert_cannot_follow(Trip::new(), Redirect::to(addr), &words);
    }
}

#[test]
fn a_redirect_with_a_malformed_fingerprint_ends_the_session_with_the_cause() {
    for fingerprints in ["", "abc", &"z".repeat(64)] {
        let trip = Trip::new();
        let redirect = Redirect::to(address_of(&trip.second)).fingerprints(fingerprints);
        assert_cannot_follow(trip, redirect, "is not a fingerprint; give the 64 hex digits");
    }
}

#[test]
fn the_last_reliable_calls_arrive_before_the_redirect() {
    let mut trip = Trip::new();
    // Far more than one flight of packets, so most are still queued when the server closes.
    for number in 0..100 {
        let world = trip.first.server.world_mut();
        world.call(trip.first.pawn).down(number, vec![0; 10_000]).unwrap();
    }
    trip.follow(trip.pinned_redirect());
    assert_eq!(trip.steps, FOLLOWED);
    assert!(is_counting(&trip.heard_before_redirect, 100), "{:?}", trip.heard_before_redirect);
}

#[test]
fn redial_resumes_the_session_at_the_second_server() {
    let identity = Identity::self_signed().unwrap();
    let listener = Listener::bind_with("127.0.0.1:0", identity, Config::default().timeout(TIMEOUT));
    let config = ServerConfig::default().resume_grace(Duration::from_secs(120));
    let mut trip = Trip::between(Host::new(), Host::of(listener.unwrap(), config));
    let path = trip.path.insert(Path::to(&trip.second));
    let addr = path.socket.local_addr().unwrap().to_string();
    trip.follow(Redirect::to(addr).fingerprints(trip.second.fingerprint));
    assert_eq!(trip.steps, FOLLOWED);

    trip.path.as_mut().unwrap().is_cut = true;
    trip.run_until(|trip| trip.steps.len() > FOLLOWED.len());
    trip.path.as_mut().unwrap().is_cut = false;
    trip.client.redial().unwrap();
    trip.assert_follows_second_server();
    assert_eq!(trip.steps[FOLLOWED.len()..], [Step::Interrupted, Step::Connected(Start::Resumed)]);
    assert_eq!(trip.second.ends, []);
}
