//! A listener, given any bytes at any stage of a page's connection: in the HTTP/3 request, on
//! WebTransport's streams and datagrams, in the WebSocket's request and frames, and in its records.
//! The connection has to end once its tab is closed.
#![no_main]

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::LazyLock;
use std::time::Duration;

use onrep::link::{Channel, Listener as _};
use onrep_quic::simulation::{self, Browser, Conditions, Injection, Network, Pins};
use onrep_quic::{Browsers, Config, Identity};

const STEP: Duration = Duration::from_millis(5);
static IDENTITY: LazyLock<Identity> = LazyLock::new(simulation::identity);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, steps @ ..] = input else { return };
    let mut network = Network::new(1);
    let path = network.add_path(Conditions::round_trip(2 * STEP));
    let machine = network.add_client(Ipv4Addr::new(10, 0, 0, 1).into(), path);
    let addr = SocketAddr::from(([192, 0, 2, 1], 7777));
    let config = Config::default().timeout(Duration::from_millis(600)).max_queued_bytes(0);
    let browsers = Browsers::public().allow_origin("https://game.test");
    let mut listener = network.listen(addr, IDENTITY.clone(), config.clone().browsers(browsers));
    let browser = Browser { blocks_udp: flags & 1 == 1, ..Browser::default() };
    let pins = Pins::Given(IDENTITY.fingerprint().into());
    let (_page, tab) = network.open_page(machine, addr, pins, browser, config);
    // Up to the start of the WebSocket, or not at all.
    network.advance(Duration::from_millis(200) * u32::from(flags & 1));

    let mut server = None;
    let mut rest = steps;
    while let [kind, len, tail @ ..] = rest {
        let bytes;
        (bytes, rest) = tail.split_at(tail.len().min(usize::from(*len)));
        let place = match kind & 15 {
            stream @ 0..10 => Injection::Stream(stream),
            10 => Injection::Datagram,
            11 | 12 => Injection::Tcp,
            _ => Injection::Message,
        };
        network.tab(tab).inject(place, bytes);
        network.advance(STEP * u32::from(kind >> 5));
        server = server.or_else(|| listener.accept());
        if let Some(server) = server.as_mut().filter(|_| kind & 16 == 0) {
            server.poll(network.now());
            let mut message = Vec::new();
            while server.recv(&mut message).is_some() {
                server.send(Channel::Unordered, &message);
            }
            server.flush(network.now());
        }
    }
    network.tab(tab).close();
    network.advance(Duration::from_secs(2));
    if let Some(mut server) = server.or_else(|| listener.accept()) {
        while server.closed().is_none() {
            server.poll(network.now());
            assert!(server.recv(&mut Vec::new()).is_some() || server.closed().is_some());
        }
    }
});
