//! The game in a loop of its own, on a connection and a listener that it implements itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use onrep::link::{self, Arrival, Channel, Connection, Disconnect, Listener};
use onrep::prelude::*;

use crate::game::{Door, Player, protocol};

/// Implements only what the release required, and names each channel.
struct Counted<C> {
    inner: C,
    messages: Arc<AtomicUsize>,
}

impl<C: Connection> Connection for Counted<C> {
    fn poll(&mut self, now: Duration) {
        self.inner.poll(now);
    }

    fn recv(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        let arrival = self.inner.recv(message)?;
        Some(Arrival::new(arrival.channel, arrival.at))
    }

    fn send(&mut self, channel: Channel, message: &[u8]) {
        match channel {
            Channel::Datagram => assert!(message.len() <= link::MAX_DATAGRAM),
            Channel::Ordered | Channel::Unordered => {}
        }
        self.messages.fetch_add(1, Ordering::Relaxed);
        self.inner.send(channel, message);
    }

    fn flush(&mut self, now: Duration) {
        self.inner.flush(now);
    }

    fn room(&self, horizon: Duration) -> usize {
        self.inner.room(horizon)
    }

    fn queued(&self) -> usize {
        self.inner.queued()
    }

    fn set_max_message(&mut self, bytes: usize) {
        self.inner.set_max_message(bytes);
    }

    fn close(&mut self, reason: Disconnect) {
        self.inner.close(reason);
    }

    fn closed(&self) -> Option<Disconnect> {
        self.inner.closed()
    }
}

struct OneCaller(Option<Box<dyn Connection>>);

impl Listener for OneCaller {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        self.0.take()
    }
}

/// Logs in, and plays until the client sees the door that it has opened.
fn open_a_door(listener: impl Listener, connection: impl Connection) {
    let protocol = protocol();
    let mut server = Server::new(&protocol, ServerConfig::default());
    server.listen(listener);
    let door = server.world_mut().spawn(Door::default()).unwrap();
    let messages = Arc::new(AtomicUsize::new(0));
    let connection = Counted { inner: connection, messages: messages.clone() };
    let mut client = Client::new(&protocol, connection, ClientConfig::default().token("42"));

    let start = Instant::now();
    let mut steps = FixedStep::per_second(100);
    while client.world().get(door).map_or(true, |door| door.opened_by != Some(ClientId::new(42))) {
        let now = start.elapsed();
        assert!(now < Duration::from_secs(60), "the door never opened");
        if !steps.tick(now) {
            std::thread::sleep(steps.until_next(now));
            continue;
        }
        server.receive(now);
        while let Some(event) = server.next_event() {
            match event {
                ServerEvent::Login(login) => {
                    let id = ClientId::new(login.token().parse().unwrap());
                    server.accept(login, id).unwrap();
                }
                ServerEvent::Joined(id) => {
                    let mut player = Player::default();
                    player.bag.items.push("key".into());
                    server.world_mut().spawn_with(player, Spawn::new().owner(id)).unwrap();
                }
                _ => {}
            }
        }
        server.send(now);

        client.receive(now);
        while let Some(event) = client.next_event() {
            match event {
                ClientEvent::Spawned(actor) => {
                    if let Some(me) = client.world().cast::<Player>(actor) {
                        client.world_mut().call(me).open(door, "key".into()).unwrap();
                    }
                }
                ClientEvent::Disconnected(reason) => panic!("{reason}"),
                _ => {}
            }
        }
        client.send(now);
    }
    assert!(messages.load(Ordering::Relaxed) > 0);
}

#[test]
fn the_game_runs_on_its_own_transport() {
    let (near, far) = link::memory();
    let near = Counted { inner: near, messages: Arc::default() };
    open_a_door(OneCaller(Some(Box::new(near))), far);
}

/// The identity was made for this test, and guards nothing.
#[cfg(feature = "quic")]
#[test]
fn players_who_pinned_the_released_identity_still_connect() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("identity.pem");
    std::fs::write(&file, include_bytes!("identity.pem")).unwrap();
    let identity = quic::Identity::load_or_create(&file).unwrap();
    assert_eq!(std::fs::read(&file).unwrap(), include_bytes!("identity.pem"));

    let pinned: quic::Fingerprint = include_str!("fingerprint.txt").trim().parse().unwrap();
    assert_eq!(identity.fingerprint(), pinned);
    let listener = quic::Listener::bind("127.0.0.1:0", identity).unwrap();
    let address = listener.local_addr().to_string();
    open_a_door(listener, quic::connect(&address, quic::Trust::fingerprint(pinned)).unwrap());
}
