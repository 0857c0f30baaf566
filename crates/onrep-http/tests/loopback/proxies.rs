//! What a client meets between itself and a feed: redirects, rate limits, slow links, plain HTTP.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;
use tracing::span::{Attributes, Id, Record};

use super::*;

/// A server that the test answers by hand.
struct Proxy {
    socket: TcpListener,
}

impl Proxy {
    fn with_client(config: http::ClientConfig) -> (Self, http::Client) {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = socket.local_addr().unwrap().to_string();
        (Self { socket }, http::Client::new(&protocol(), &url, config).unwrap())
    }

    /// Waits for a request, and gives its head in lower case.
    fn accept(&self) -> (TcpStream, String) {
        let (stream, _) = self.socket.accept().unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        (stream, head.join("\n").to_lowercase())
    }

    /// Answers the request that `client` makes at `now`. Gives the request's head, and the result.
    fn exchange(
        &self,
        client: &mut http::Client,
        now: Duration,
        answer: &[u8],
    ) -> (String, Result<(), http::Error>) {
        client.receive(now).unwrap();
        let (mut stream, head) = self.accept();
        _ = stream.write_all(answer);
        client.wait(PATIENCE);
        (head, client.receive(now))
    }
}

fn answer(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
    );
    [head.as_bytes(), body].concat()
}

fn gzipped(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(body).unwrap();
    answer("200 OK", "Content-Encoding: gzip\r\n", &encoder.finish().unwrap())
}

fn first_page(ships: u32, limit: usize) -> Vec<u8> {
    let mut game = Game::new();
    game.ships(ships, &Spawn::new());
    game.server.send(Duration::ZERO);
    game.server.feed_page(None, None, limit).unwrap()
}

#[test]
fn a_redirect_is_not_followed_and_its_target_is_named() {
    let (proxy, mut client) = Proxy::with_client(Default::default());
    let target = format!("https://{}/game/feed", proxy.socket.local_addr().unwrap());
    let moved =
        answer("308 Permanent Redirect", &format!("Location: {target}?limit=1000\r\n"), b"");
    let error = proxy.exchange(&mut client, Duration::ZERO, &moved).1.unwrap_err();
    assert!(error.to_string().contains(&format!("redirects to {target},")), "{error}");
}

#[test]
fn the_client_waits_as_long_as_retry_after_says() {
    let dated = "Date: Sun, 06 Nov 1994 08:49:00 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:51:00 GMT";
    for (status, header, wait) in [
        ("429 Too Many Requests", "Retry-After: 30", Duration::from_secs(30)),
        ("503 Service Unavailable", dated, Duration::from_secs(120)),
        ("429 Too Many Requests", "Retry-After: 18446744073709551615", Duration::from_secs(3600)),
        ("429 Too Many Requests", "Retry-After: 0", Duration::from_millis(250)),
        ("429 Too Many Requests", "Retry-After: soon", Duration::from_millis(250)),
    ] {
        let (proxy, mut client) = Proxy::with_client(Default::default());
        let busy = answer(status, &format!("{header}\r\n"), b"");
        proxy.exchange(&mut client, Duration::ZERO, &busy).1.unwrap_err();

        // With no request out, `wait` returns when the next is due. With one out it would block.
        client.receive(wait - Duration::from_millis(1)).unwrap();
        client.wait(Duration::from_secs(1));
        proxy.socket.set_nonblocking(true).unwrap();
        assert!(proxy.socket.accept().is_err(), "the client asked too soon after {header}");
        proxy.socket.set_nonblocking(false).unwrap();

        let page = answer("200 OK", "", &first_page(1, 1));
        proxy.exchange(&mut client, wait, &page).1.unwrap();
    }
}

#[test]
fn a_page_too_slow_for_the_timeout_is_asked_for_smaller() {
    let config = http::ClientConfig::default().timeout(Duration::from_millis(500));
    let (proxy, mut client) = Proxy::with_client(config);
    let page = first_page(100, 100);
    let mut now = Duration::ZERO;
    for (whole, limit) in [(answer("200 OK", "", &page), 1000), (gzipped(&page), 250), (vec![], 62)]
    {
        let (head, result) = proxy.exchange(&mut client, now, &whole[..whole.len() / 2]);
        assert!(head.contains(&format!("limit={limit} ")), "{head}");
        assert!(result.unwrap_err().to_string().contains("no whole page came in 500ms"));
        now += PATIENCE;
    }
}

#[test]
fn a_client_syncs_although_a_full_page_is_past_its_limit() {
    let mut site = Site::new(config().public());
    site.game.ships(500, &Spawn::new());
    let mut client = site.client(http::ClientConfig::default().max_page_bytes(5000));
    site.converge(&mut client);
    assert_eq!(client.world().len(), 500);
}

#[test]
fn an_address_that_does_not_answer_costs_only_the_connect_timeout() {
    // A listener whose queue is full lets further attempts hang, as a dead address does.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let _inside = runtime.enter();
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(1).unwrap();
    let addr = listener.local_addr().unwrap();
    let brief = Duration::from_millis(200);
    let _queued: Vec<_> =
        (0..200).map_while(|_| TcpStream::connect_timeout(&addr, brief).ok()).collect();

    let config = http::ClientConfig::default().connect_timeout(brief);
    let error =
        first_error(&mut http::Client::new(&protocol(), &addr.to_string(), config).unwrap());
    assert!(error.to_string().contains("connecting timed out"), "{error}");
}

#[test]
fn the_client_asks_for_gzip_and_reads_it() {
    let (proxy, mut client) = Proxy::with_client(Default::default());
    let (head, result) = proxy.exchange(&mut client, Duration::ZERO, &gzipped(&first_page(9, 9)));
    assert!(head.contains("accept-encoding: gzip"), "{head}");
    result.unwrap();
    while client.next_event().is_some() {}
    assert_eq!(client.world().len(), 9);
}

#[test]
fn the_limit_on_a_page_counts_its_decompressed_bytes() {
    let (proxy, mut client) =
        Proxy::with_client(http::ClientConfig::default().max_page_bytes(100_000));
    let padded = gzipped(&[first_page(1, 1), vec![b' '; 1 << 20]].concat());
    assert!(padded.len() < 10_000);
    let error = proxy.exchange(&mut client, Duration::ZERO, &padded).1.unwrap_err();
    assert!(matches!(error, http::Error::Page(PageError::OverLimit("max_page_bytes"))), "{error}");
}

struct CountWarnings(Arc<AtomicUsize>);

impl tracing::Subscriber for CountWarnings {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        *metadata.level() == tracing::Level::WARN
    }

    fn event(&self, _: &tracing::Event<'_>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Nothing is resolved or sent here, since a client asks only in `receive`.
#[test]
fn a_token_that_would_cross_a_network_in_clear_is_warned_of() {
    let warnings = |url, config| {
        let count = Arc::new(AtomicUsize::new(0));
        let _guard = tracing::subscriber::set_default(CountWarnings(count.clone()));
        http::Client::new(&protocol(), url, config).unwrap();
        count.load(Ordering::Relaxed)
    };
    let with_token = || http::ClientConfig::default().token("ann");
    for url in ["game.invalid", "http://game.invalid:8080", "192.0.2.1:80", "localhost.invalid"] {
        assert_eq!(warnings(url, with_token()), 1, "{url}");
        assert_eq!(warnings(url, Default::default()), 0, "{url}");
    }
    for url in ["https://game.invalid", "LocalHost:8080", "127.0.0.2", "http://[::1]:8080"] {
        assert_eq!(warnings(url, with_token()), 0, "{url}");
    }
}
