//! A listener's TCP port: its set-up, its HTTP answers, and a WebSocket that speaks records.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use onrep_core::link::{Channel, Disconnect, DisconnectKind, Listener as _};
use onrep_quic::web::{Lane, Record};
use onrep_quic::{Browsers, Config, Error, Fingerprints, Identity, Listener, connect_with};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tungstenite::{Message, WebSocket};

use crate::ends::{End, listen, next, post, rest, wait};

fn with(browsers: Browsers) -> Config {
    Config::default().browsers(browsers)
}

fn tcp(listener: &Listener) -> TcpStream {
    let stream = TcpStream::connect(listener.websocket_addr().unwrap()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

fn ask(listener: &Listener, request: &[u8]) -> String {
    let mut stream = tcp(listener);
    stream.write_all(request).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// A page that is driven by hand.
struct Page<S>(WebSocket<S>);

impl<S: Read + Write> Page<S> {
    fn open(stream: S) -> Self {
        Self(tungstenite::client("ws://localhost/any/path", stream).map_err(drop).unwrap().0)
    }

    fn send(&mut self, record: Record<'_>) {
        self.0.send(Message::Binary(record.to_batch().into())).unwrap();
    }

    /// Reads until `find` likes a record.
    fn find<T>(&mut self, find: impl Fn(Record<'_>) -> Option<T>) -> T {
        loop {
            let Message::Binary(batch) = self.0.read().unwrap() else { continue };
            let mut batch = &batch[..];
            while !batch.is_empty() {
                if let Some(found) = find(Record::read(&mut batch).unwrap()) {
                    return found;
                }
            }
        }
    }

    fn reason(&mut self) -> Disconnect {
        self.find(
            |record| if let Record::Close { reason, .. } = record { Some(reason) } else { None },
        )
    }

    /// Establishes the connection, and checks that messages go both ways.
    fn join(&mut self, listener: &mut Listener) -> End {
        self.find(|record| matches!(record, Record::Hello { .. }).then_some(()));
        self.send(Record::Data(Lane::Ordered, b"\x02\0\0\0up"));
        let mut server = wait(|| listener.accept());
        assert_eq!(next(&mut server).1, b"up");
        assert!(server.peer_addr().unwrap().ip().is_loopback());
        post(&mut server, Channel::Ordered, b"down");
        self.find(|record| {
            (record == Record::Data(Lane::Ordered, b"\x04\0\0\0down")).then_some(())
        });
        server
    }
}

#[test]
fn a_page_joins_and_is_told_of_a_shutdown_though_the_listener_is_dropped() {
    let (mut listener, _) = listen("127.0.0.1:0", with(Browsers::pinned()));
    let addr = listener.local_addr();
    assert_eq!(listener.websocket_addr(), Some(addr));
    let mut page = Page::open(tcp(&listener));
    let mut server = page.join(&mut listener);
    let reason = Disconnect::new(DisconnectKind::Shutdown, "good night");
    server.close(reason.clone());
    let dropping = std::thread::spawn(|| drop((server, listener)));
    assert_eq!(page.reason(), reason);
    drop(page);
    dropping.join().unwrap();
    // Both ports are free again at once.
    listen(&addr.to_string(), with(Browsers::pinned()));
}

#[test]
fn a_public_identity_serves_the_socket_over_tls() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("server.pem");
    let identity = Identity::load_or_create(&file).unwrap();
    let mut listener =
        Listener::bind_with("127.0.0.1:0", identity, with(Browsers::public())).unwrap();
    assert_eq!(listener.identity_handle().fingerprints().as_slice().len(), 1);
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(&file).unwrap()).unwrap();
    #[allow(deprecated, reason = "the transport uses ring")]
    let config = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(config.with_root_certificates(roots).with_no_client_auth());
    let tls = rustls::ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap();
    let mut page = Page::open(rustls::StreamOwned::new(tls, tcp(&listener)));
    let mut server = page.join(&mut listener);
    drop(page);
    assert_eq!(rest(&mut server).1.kind(), DisconnectKind::Transport);
}

#[test]
fn a_page_past_the_limit_is_told_so() {
    let (mut listener, _) = listen("127.0.0.1:0", with(Browsers::pinned()).max_connections(1));
    let mut first = Page::open(tcp(&listener));
    let _server = first.join(&mut listener);
    assert_eq!(Page::open(tcp(&listener)).reason().kind(), DisconnectKind::LimitExceeded);
    drop(first);
}

#[test]
fn the_fingerprints_are_offered_over_http_and_outlast_a_restart() {
    let identity = Identity::self_signed().unwrap();
    let start = || Listener::bind_with("127.0.0.1:0", identity.clone(), with(Browsers::pinned()));
    let response = ask(&start().unwrap(), b"GET /fingerprints HTTP/1.1\r\nHost: x\r\n\r\n");
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    let before: Fingerprints = body.parse().unwrap();
    let [lasting, _, next] = before.as_slice() else { panic!("{before}") };
    assert_eq!(*lasting, identity.fingerprint());
    // The next one is offered after a restart even if a period has just ended.
    assert!(start().unwrap().identity_handle().fingerprints().as_slice().contains(next));
}

#[test]
fn other_requests_are_answered_in_words_and_silent_ones_are_dropped() {
    let config = with(Browsers::pinned()).timeout(Duration::from_secs(2));
    let (listener, _) = listen("127.0.0.1:0", config);
    let long = [&b"GET / HTTP/1.1\r\nCookie: "[..], &[b'a'; (32 << 10) - 23]].concat();
    for (request, status) in [
        (&b"GET / HTTP/1.1\r\n\r\n"[..], "HTTP/1.1 404"),
        (b"POST /fingerprints HTTP/1.1\r\n\r\n", "HTTP/1.1 400"),
        (b"\x16\x03\x01\x02\x00", "HTTP/1.1 400"),
        (&long, "HTTP/1.1 431"),
    ] {
        let response = ask(&listener, request);
        assert!(response.starts_with(status), "{response}");
    }
    assert_eq!(ask(&listener, b"GET / HT"), "");
}

#[test]
fn a_taken_tcp_port_is_named_with_the_ways_around_it() {
    let (taken, addr): (_, SocketAddr) = wait(|| {
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let addr = tcp.local_addr().unwrap();
        UdpSocket::bind(addr).is_ok().then_some((tcp, addr))
    });
    let bind =
        |browsers| Listener::bind_with(addr, Identity::self_signed().unwrap(), with(browsers));
    let error = bind(Browsers::pinned()).unwrap_err().to_string();
    assert!(
        error.contains(&format!("TCP port {addr}")) && error.contains("websocket_on"),
        "{error}"
    );
    assert_eq!(bind(Browsers::pinned().without_websocket()).unwrap().websocket_addr(), None);
    let elsewhere = bind(Browsers::pinned().websocket_on("127.0.0.1:0".parse().unwrap())).unwrap();
    assert_ne!(elsewhere.websocket_addr().unwrap(), taken.local_addr().unwrap());
}

#[test]
fn what_is_no_websocket_url_is_refused_at_the_dial() {
    let (listener, trust) = listen("127.0.0.1:0", Config::default());
    let dial = |url| {
        connect_with(
            &listener.local_addr().to_string(),
            trust.clone(),
            Config::default().websocket_url(url),
        )
    };
    for url in ["", "wss://", "ws:///game", "127.0.0.1:7777", "https://game.example"] {
        assert!(matches!(dial(url), Err(Error::WebSocketUrl(_))), "{url}");
    }
    dial("wss://game.example/play").unwrap();
}

#[test]
fn what_is_no_origin_is_refused_at_the_bind() {
    for origin in [
        "",
        "game.example",
        "localhost:8080",
        "https://game.example/play",
        "https://*.example",
        "*",
    ] {
        for browsers in [Browsers::pinned(), Browsers::pinned().without_websocket()] {
            let config = with(browsers.allow_origin(origin));
            let result =
                Listener::bind_with("127.0.0.1:0", Identity::self_signed().unwrap(), config);
            assert!(
                matches!(result, Err(Error::Browsers(text)) if text.contains("is not an origin")),
                "{origin}"
            );
        }
    }
}
