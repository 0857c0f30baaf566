//! The feed over HTTP, on loopback.

mod browsers;
mod proxies;
mod versions;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use onrep::Start;
use onrep::feed::{FeedConfig, PageError};
use onrep::prelude::*;
use serde_json::Value;

const ANN: ClientId = ClientId::new(1);
const BOB: ClientId = ClientId::new(2);

#[derive(Actor, Default)]
struct Ship {
    #[rep(notify = on_hull)]
    hull: u32,
    heard: Vec<String>,
}

impl Ship {
    fn on_hull(&mut self, _: &mut Context<Self>, old: &u32) {
        self.heard.push(format!("hull {old} to {}", self.hull));
    }
}

fn protocol() -> Protocol {
    Protocol::builder("feed").actor::<Ship>().build().unwrap()
}

fn hulls(world: &World) -> std::collections::BTreeMap<u64, u32> {
    world.iter::<Ship>().map(|(ship, it)| (ship.id(), it.hull)).collect()
}

struct Game {
    server: Server,
    now: Duration,
}

impl Game {
    fn new() -> Self {
        let mut server = Server::new(&protocol(), ServerConfig::default());
        server.enable_feed(FeedConfig::default());
        Self { server, now: Duration::ZERO }
    }

    fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    fn ships(&mut self, count: u32, options: &Spawn) -> Vec<Ref<Ship>> {
        let ships = (0..count).map(|hull| Ship { hull, heard: Vec::new() });
        ships.map(|ship| self.world().spawn_with(ship, options.clone()).unwrap()).collect()
    }
}

const PATIENCE: Duration = Duration::from_secs(60);

fn config() -> http::ServerConfig {
    http::ServerConfig::default().timeout(PATIENCE).tokens(|token| (token == "ann").then_some(ANN))
}

struct Site {
    game: Game,
    feed: http::Feed,
    listener: http::Listener,
}

/// The head and the body of the answer.
fn exchange(addr: SocketAddr, request: &str, headers: &str) -> (String, Value) {
    let (mut stream, mut answer) = (TcpStream::connect(addr).unwrap(), String::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "{request} HTTP/1.1\r\nHost: game\r\nConnection: close\r\n{headers}\r\n")
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.to_lowercase(), serde_json::from_str(body).unwrap())
}

#[track_caller]
fn assert_refused((head, body): (String, Value), status: u16, cause: &str) {
    assert!(head.starts_with(&format!("http/1.1 {status}")), "{head}\n{body}");
    assert!(body["error"].as_str().unwrap().contains(cause), "{body}");
}

impl Site {
    fn new(config: http::ServerConfig) -> Self {
        let feed = http::Feed::new(config);
        Self { game: Game::new(), listener: feed.bind("127.0.0.1:0").unwrap(), feed }
    }

    fn step(&mut self) {
        self.game.now += Duration::from_millis(50);
        self.game.server.send(self.game.now);
        self.feed.answer(&mut self.game.server);
        thread::sleep(Duration::from_millis(1));
    }

    fn request(&mut self, request: &str, headers: &str) -> (String, Value) {
        let addr = self.listener.local_addr();
        thread::scope(|scope| {
            let asking = scope.spawn(|| exchange(addr, request, headers));
            while !asking.is_finished() {
                self.step();
            }
            asking.join().unwrap()
        })
    }

    fn client(&self, config: http::ClientConfig) -> http::Client {
        let url = format!("http://{}", self.listener.local_addr());
        http::Client::new(&protocol(), &url, config.interval(Duration::ZERO)).unwrap()
    }

    /// Runs both sides until the client has what the server does, and gives its events.
    fn converge(&mut self, client: &mut http::Client) -> Vec<ClientEvent> {
        let (start, mut events) = (Instant::now(), Vec::new());
        while !client.is_synced() || hulls(client.world()) != hulls(self.game.world()) {
            self.step();
            let result = client.receive(self.game.now);
            assert!(start.elapsed() < PATIENCE, "{result:?}");
            events.extend(std::iter::from_fn(|| client.next_event()));
        }
        events
    }
}

fn first_error(client: &mut http::Client) -> http::Error {
    let start = Instant::now();
    loop {
        if let Err(error) = client.receive(start.elapsed()) {
            return error;
        }
        assert!(start.elapsed() < PATIENCE);
        client.wait(PATIENCE);
    }
}

#[test]
fn a_client_follows_a_world_on_the_same_thread_as_its_server() {
    let mut site = Site::new(config());
    let ships = site.game.ships(250, &Spawn::new().only_for(ANN));
    let mut client = site.client(http::ClientConfig::default().token("ann").limit(100));
    site.converge(&mut client);
    site.game.world()[ships[7]].hull = 1000;
    site.game.world().despawn(ships[8]).unwrap();
    assert_eq!(site.converge(&mut client).len(), 2);
    assert_eq!(client.world()[ships[7]].heard, ["hull 0 to 7", "hull 7 to 1000"]);
    assert_eq!(client.id(), Some(ANN));
}

#[test]
fn a_client_outlasts_a_restart_on_the_same_port() {
    let mut site = Site::new(config().public());
    site.game.ships(3, &Spawn::new());
    let (mut client, addr) =
        (site.client(http::ClientConfig::default()), site.listener.local_addr());
    site.converge(&mut client);
    let now = site.game.now;
    drop(site);
    let feed = http::Feed::new(config().public());
    let mut site =
        Site { game: Game { now, ..Game::new() }, listener: feed.bind(addr).unwrap(), feed };
    site.game.ships(5, &Spawn::new());
    let events = site.converge(&mut client);
    assert!(matches!(events[3], ClientEvent::FeedStarted(Start::NewWorld)), "{events:?}");
}

#[test]
fn a_token_is_needed_unless_the_public_view_is_open() {
    let mut site = Site::new(config());
    let answer = site.request("GET /feed", "");
    assert!(answer.0.contains("www-authenticate: bearer"));
    assert_refused(answer, 401, "no public view");
    let error = first_error(&mut site.client(http::ClientConfig::default().token("eve")));
    assert!(matches!(error, http::Error::Refused { status: 401, .. }), "{error}");

    for (config, sees) in [(config().public(), 1), (config().public_as(BOB), 3)] {
        let mut site = Site::new(config);
        site.game.ships(1, &Spawn::new());
        site.game.ships(2, &Spawn::new().only_for(BOB));
        site.game.ships(4, &Spawn::new().only_for(ANN));
        let (head, page) = site.request("GET /feed?cursor=", "");
        assert!(head.contains("application/json") && head.contains("no-store"), "{head}");
        assert_eq!(page["changes"].as_array().unwrap().len(), sees);
        let (_, page) = site.request("GET /feed", "authorization: bearer ann\r\n");
        assert_eq!(page["changes"].as_array().unwrap().len(), 5);
        assert_refused(site.request("GET /feed", "Authorization: Bearer eve\r\n"), 401, "token");
        assert_refused(site.request("GET /feed", "Authorization: Basic ann\r\n"), 401, "Bearer");
    }
}

#[test]
fn a_bad_request_is_told_the_cause() {
    let mut site = Site::new(config().public());
    for limit in ["0", "-1", "", "ten", "1.5", "10001", "99999999999999999999999", "1&limit=2"] {
        assert_refused(site.request(&format!("GET /feed?limit={limit}"), ""), 400, "bad limit");
    }
    for cursor in ["7", "%ff%00", &"0".repeat(72), &"0".repeat(5000)] {
        assert_refused(site.request(&format!("GET /feed?cursor={cursor}"), ""), 400, "bad cursor");
    }
    assert_refused(site.request("GET /feed?curser=1", ""), 400, "curser");
    assert_refused(site.request("POST /feed", ""), 405, "GET");
    assert_refused(site.request("GET /", ""), 404, "/feed");
}

#[test]
fn a_stalled_or_stopped_game_gives_a_503() {
    let mut site = Site::new(config().public().timeout(Duration::from_millis(20)).max_waiting(1));
    let addr = site.listener.local_addr();
    assert_refused(exchange(addr, "GET /feed", ""), 503, "did not answer in time");
    assert_refused(exchange(addr, "GET /feed", ""), 503, "too many requests");
    assert_eq!(site.feed.answer(&mut site.game.server), 0, "nobody is waiting for that page");
    drop(site.feed);
    assert_refused(exchange(addr, "GET /feed", ""), 503, "stopped");

    let mut site = Site::new(config().public());
    site.game.server = Server::new(&protocol(), ServerConfig::default());
    assert_refused(site.request("GET /feed", ""), 503, "enable_feed");
}

#[test]
fn a_port_in_use_is_an_error() {
    let site = Site::new(config());
    assert!(matches!(site.feed.bind(site.listener.local_addr()), Err(http::Error::Bind(_))));
}

#[test]
fn the_feed_can_be_mounted_in_the_games_router() {
    let mut site = Site::new(config().public());
    let own =
        axum::routing::get(|state: axum::extract::State<u8>| async move { state.to_string() });
    let app =
        axum::Router::new().route("/own", own).nest("/game", site.feed.router()).with_state(7);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.unwrap();
    let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let addr = socket.local_addr().unwrap();
    runtime.spawn(axum::serve(socket, app).into_future());
    site.game.ships(3, &Spawn::new());
    let url = format!("http://{addr}/game/feed");
    site.converge(&mut http::Client::new(&protocol(), &url, Default::default()).unwrap());
    assert_eq!(exchange(addr, "GET /own", "").1, 7);
}

#[test]
fn bad_addresses_and_tokens_are_errors() {
    for url in
        ["", "ftp://127.0.0.1", "http://", "127.0.0.1:99999", "a:b@127.0.0.1", "127.0.0.1/?a"]
    {
        let result = http::Client::new(&protocol(), url, Default::default());
        assert!(matches!(result, Err(http::Error::BadUrl(_))), "{url}");
    }
    let result =
        http::Client::new(&protocol(), "127.0.0.1:1", http::ClientConfig::default().token("a\nb"));
    assert!(matches!(result, Err(http::Error::BadToken)));
}

/// What a client makes of a server that answers with `start`, and then `rest` without end.
fn error_from(scheme: &str, start: &'static str, rest: &'static str) -> http::Error {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://{}", socket.local_addr().unwrap());
    let server = thread::spawn(move || {
        let mut stream = socket.accept().unwrap().0;
        _ = stream.read(&mut [0; 4096]);
        _ = stream.write_all(start.as_bytes());
        while !rest.is_empty() && stream.write_all(rest.repeat(4096).as_bytes()).is_ok() {}
        _ = stream.read_to_end(&mut Vec::new());
    });
    let timeout = if start.is_empty() { Duration::from_millis(300) } else { PATIENCE };
    let config = http::ClientConfig::default().max_page_bytes(100_000).timeout(timeout);
    let error = first_error(&mut http::Client::new(&protocol(), &url, config).unwrap());
    server.join().unwrap();
    error
}

#[test]
fn a_server_that_is_no_feed_gives_errors() {
    use http::Error::{Page, Refused, Unreachable};
    let html = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>";
    assert!(matches!(error_from("http", html, ""), Page(PageError::Malformed(_))));
    let endless = error_from("http", "HTTP/1.1 200 OK\r\n\r\n", "[");
    assert!(matches!(endless, Page(PageError::OverLimit(_))), "{endless}");
    let moved = "HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n";
    assert!(matches!(error_from("http", moved, ""), Refused { status: 302, .. }));
    assert!(matches!(error_from("http", "", ""), Unreachable(_)));
    assert!(matches!(error_from("https", html, ""), Unreachable(_)));
}

#[test]
fn an_engine_can_hold_both_sides() {
    fn is_resource<T: Send + Sync + 'static>() {}
    is_resource::<(http::Feed, http::Listener, http::Client, onrep::feed::Replica)>();
}
