//! Servers and clients over real QUIC on loopback.
#![cfg(feature = "quic")]

#[path = "quic/redirects.rs"]
mod redirects;

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use onrep::Error;
use onrep::link::{Channel, Conditioned, Conditions, Connection, Disconnect, DisconnectKind};
use onrep::prelude::*;
use quic::{Config, Fingerprint, Identity, Listener, Trust};

const PLAYER: ClientId = ClientId::new(1);
/// Short enough to outlast in a test, long enough for a busy machine.
const TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Actor, Default)]
struct Pawn {
    #[rep]
    score: u32,
    heard: Vec<u32>,
}

#[onrep::rpcs]
impl Pawn {
    #[server(reliable, validate = allow)]
    fn up(&mut self, _: &mut Context<Self>, number: u32, _padding: Vec<u8>) {
        self.heard.push(number);
    }

    #[client(reliable)]
    fn down(&mut self, _: &mut Context<Self>, number: u32, _padding: Vec<u8>) {
        self.heard.push(number);
    }

    #[client(unreliable)]
    fn flash(&mut self, _: &mut Context<Self>, bytes: Vec<u8>) {
        self.heard.push(bytes.len() as u32);
    }

    fn allow(&self, _: &Context<Self>, _: &u32, _: &Vec<u8>) -> Verdict {
        Verdict::Accept
    }
}

fn protocol() -> Protocol {
    Protocol::builder("pawns").actor::<Pawn>().build().unwrap()
}

fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

#[track_caller]
fn wait(mut done: impl FnMut() -> bool) {
    let deadline = now() + Duration::from_secs(60);
    while !done() {
        assert!(now() < deadline, "waited for a minute");
        std::thread::sleep(Duration::from_millis(2));
    }
}

struct Host {
    server: Server,
    pawn: Ref<Pawn>,
    port: u16,
    fingerprint: Fingerprint,
    ends: Vec<Disconnect>,
}

impl Host {
    fn new() -> Self {
        Self::on("127.0.0.1:0", Config::default())
    }

    fn on(addr: &str, config: Config) -> Self {
        Self::with_identity(addr, Identity::self_signed().unwrap(), config).unwrap()
    }

    fn with_identity(addr: &str, identity: Identity, config: Config) -> Result<Self, quic::Error> {
        Ok(Self::of(Listener::bind_with(addr, identity, config)?, ServerConfig::default()))
    }

    fn of(listener: Listener, config: ServerConfig) -> Self {
        let fingerprint = listener.identity_handle().current().fingerprint();
        let port = listener.local_addr().port();
        let mut server = Server::new(&protocol(), config);
        server.listen(listener);
        let pawn = server
            .world_mut()
            .spawn_with(Pawn::default(), Spawn::new().owner(PLAYER).on_leave(OnLeave::Keep));
        Self { server, pawn: pawn.unwrap(), port, fingerprint, ends: Vec::new() }
    }

    fn dial(&self, host: &str) -> quic::Connection {
        quic::connect(&format!("{host}:{}", self.port), Trust::fingerprint(self.fingerprint))
            .unwrap()
    }

    fn join(&mut self) -> Player {
        self.admit(Player::new(self.dial("127.0.0.1"), "1"))
    }

    fn admit(&mut self, mut player: Player) -> Player {
        self.play(&mut player, |_, player| player.client.is_synced() || player.end.is_some());
        player
    }

    fn tick(&mut self) {
        self.server.receive(now());
        while let Some(event) = self.server.next_event() {
            match event {
                ServerEvent::Login(login) => match login.token().parse() {
                    Ok(id) => {
                        assert!(login.addr().unwrap().ip().to_canonical().is_loopback());
                        self.server.accept(login, ClientId::new(id)).unwrap();
                    }
                    Err(_) => self.server.refuse(login, "wrong password"),
                },
                ServerEvent::Left { reason, .. } | ServerEvent::Mismatched { reason, .. } => {
                    self.ends.push(reason);
                }
                _ => {}
            }
        }
        self.server.send(now());
    }

    #[track_caller]
    fn play(&mut self, player: &mut Player, mut done: impl FnMut(&Self, &Player) -> bool) {
        wait(|| {
            self.tick();
            player.frame();
            done(self, player)
        });
    }

    #[track_caller]
    fn assert_replicates(&mut self, player: &mut Player) {
        let pawn = self.pawn;
        self.server.world_mut()[pawn].score += 1;
        self.play(player, |host, player| {
            assert_eq!(player.end, None);
            player.client.world()[pawn].score == host.server.world()[pawn].score
        });
    }

    /// Says where it listens, and runs until a client has left.
    fn serve(mut self) {
        println!("listening {} {}", self.port, self.fingerprint);
        wait(|| {
            self.tick();
            !self.ends.is_empty()
        });
    }

    fn heard(&self) -> &[u32] {
        &self.server.world()[self.pawn].heard
    }
}

struct Player {
    client: Client,
    heard: Vec<u32>,
    end: Option<Disconnect>,
}

impl Player {
    fn new(connection: impl Connection, token: &str) -> Self {
        Self::of(&protocol(), connection, token)
    }

    fn of(protocol: &Protocol, connection: impl Connection, token: &str) -> Self {
        let client = Client::new(protocol, connection, ClientConfig::default().token(token));
        Self { client, heard: Vec::new(), end: None }
    }

    fn frame(&mut self) {
        self.client.receive(now());
        while let Some(event) = self.client.next_event() {
            match event {
                ClientEvent::Despawned { state, .. } => {
                    self.heard.extend(&state.get::<Pawn>().unwrap().heard);
                }
                ClientEvent::Disconnected(reason) => self.end = Some(reason),
                _ => {}
            }
        }
        self.client.world_mut().each::<Pawn>(|_, pawn| self.heard.append(&mut pawn.heard));
        self.client.send(now());
    }

    fn wait_for_end(&mut self) -> Disconnect {
        wait(|| {
            self.frame();
            self.end.is_some()
        });
        self.end.clone().unwrap()
    }
}

fn is_counting(numbers: &[u32], count: u32) -> bool {
    numbers.iter().copied().eq(0..count)
}

#[test]
fn a_login_is_accepted_or_refused_with_a_reason() {
    let mut host = Host::new();
    let refused = host.admit(Player::new(host.dial("127.0.0.1"), "guess"));
    assert_eq!(refused.end, Some(Disconnect::new(DisconnectKind::Refused, "wrong password")));
    let mut accepted = host.join();
    assert_eq!(accepted.client.id(), Some(PLAYER));
    host.assert_replicates(&mut accepted);
}

/// The first release speaks wire version 1, and words its refusal of a later client as this does.
#[test]
fn another_wire_version_is_refused_with_a_reason_that_names_both() {
    // The start of a Hello is the same in every version: its kind, and then the version.
    let hello_of = |version: u8| [1, version << 3, 0];
    for version in [1, 3] {
        let mut host = Host::new();
        let mut link = host.dial("127.0.0.1");
        link.send(Channel::Ordered, &hello_of(version));
        wait(|| {
            link.poll(now());
            link.flush(now());
            host.tick();
            link.closed().is_some()
        });
        let reason = link.closed().unwrap();
        assert_eq!(reason.kind(), DisconnectKind::Mismatch);
        assert!(reason.text().contains(&format!("version 2 and the client {version}")), "{reason}");
        assert_eq!(host.ends, [reason]);
    }

    let identity = Identity::self_signed().unwrap();
    let trust = Trust::fingerprint(identity.fingerprint());
    let mut old_server = Listener::bind("127.0.0.1:0", identity).unwrap();
    let link = quic::connect(&old_server.local_addr().to_string(), trust).unwrap();
    let mut player = Player::new(link, "1");
    let mut accepted = None;
    let mut hello = Vec::new();
    wait(|| {
        player.frame();
        accepted = accepted.take().or_else(|| onrep::link::Listener::accept(&mut old_server));
        accepted.as_mut().is_some_and(|link| {
            link.poll(now());
            link.recv(&mut hello).is_some()
        })
    });
    assert_eq!([hello[0], hello[1], hello[2] & 0b111], hello_of(2));
    let text = "the server speaks wire version 1 and the client 2; build both with the same onrep";
    let refusal = Disconnect::new(DisconnectKind::Mismatch, text);
    let mut accepted = accepted.unwrap();
    accepted.close(refusal.clone());
    assert_eq!(player.wait_for_end(), refusal);
}

#[test]
fn another_build_is_refused_and_both_sides_learn_what_differs() {
    #[derive(Actor, Default)]
    #[actor(name = "Pawn")]
    struct Older {
        #[rep]
        score: u32,
    }
    let (mut host, older) = (Host::new(), Protocol::builder("pawns").actor::<Older>().build());
    let reason = host.admit(Player::of(&older.unwrap(), host.dial("127.0.0.1"), "1")).end.unwrap();
    assert_eq!(reason.kind(), DisconnectKind::Mismatch);
    assert!(reason.text().contains("only the server has call Pawn::up"), "{reason}");
    assert_eq!(host.ends, [reason]);
}

#[test]
fn host_names_and_both_families_reach_a_server() {
    let mut ways = vec![("127.0.0.1:0", "localhost"), ("localhost:0", "localhost")];
    // Some containers have no IPv6.
    ways.extend(UdpSocket::bind("[::1]:0").ok().map(|_| ("[::1]:0", "[::1]")));
    for (addr, name) in ways {
        let mut host = Host::on(addr, Config::default());
        let mut player = host.admit(Player::new(host.dial(name), "1"));
        host.assert_replicates(&mut player);
    }
}

#[test]
fn calls_keep_their_order_under_conditions_laid_over_a_real_connection() {
    let (mut host, delay) = (Host::new(), Duration::from_millis(30));
    let bad = Conditions::default().delay(delay).jitter(delay).loss(0.2).duplication(0.1).seed(1);
    let mut player = host.admit(Player::new(Conditioned::new(host.dial("127.0.0.1"), bad).0, "1"));
    for number in 0..100 {
        player.client.world_mut().call(host.pawn).up(number, Vec::new()).unwrap();
        host.server.world_mut().call(host.pawn).down(number, Vec::new()).unwrap();
        host.play(&mut player, |_, _| true);
    }
    host.play(&mut player, |host, player| host.heard().len() >= 100 && player.heard.len() >= 100);
    assert!(is_counting(host.heard(), 100) && is_counting(&player.heard, 100));
    host.assert_replicates(&mut player);
}

#[test]
fn garbage_from_one_peer_leaves_a_healthy_client_alone() {
    let mut host = Host::new();
    let (mut player, mut rng) = (host.join(), fastrand::Rng::with_seed(1));
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    for len in (0..1400).step_by(20) {
        let packet: Vec<_> = (0..len).map(|_| rng.u8(..)).collect();
        socket.send_to(&packet, ("127.0.0.1", host.port)).unwrap();
    }
    for message in [&[][..], &[1], &[1, 8]] {
        let mut peer = host.dial("127.0.0.1");
        peer.send(Channel::Ordered, message);
        peer.flush(now());
        host.play(&mut player, |_, _| {
            peer.poll(now());
            peer.closed().is_some()
        });
        assert_eq!(peer.closed().unwrap().kind(), DisconnectKind::Malformed);
    }
    host.assert_replicates(&mut player);
}

#[test]
fn an_unreliable_call_too_large_for_a_datagram_is_an_error_and_the_largest_arrives() {
    let mut host = Host::new();
    let (mut player, pawn) = (host.join(), host.pawn);
    let too_large = host.server.world_mut().call(pawn).flash(vec![0; 2000]);
    assert!(matches!(too_large, Err(Error::TooLargeForDatagram { .. })));
    wait(|| {
        host.server.world_mut().call(pawn).flash(vec![0; 1019]).unwrap();
        host.play(&mut player, |_, _| true);
        player.heard.contains(&1019)
    });
}

#[test]
fn a_kick_overtakes_bulk_data_with_its_reason() {
    let mut host = Host::new();
    let mut player = host.join();
    for number in 0..24 {
        host.server.world_mut().call(host.pawn).down(number, vec![0; 1 << 19]).unwrap();
    }
    host.tick();
    host.server.kick(PLAYER, "cheating").unwrap();
    assert_eq!(player.wait_for_end(), Disconnect::new(DisconnectKind::Kicked, "cheating"));
    assert!(player.heard.len() < 24);
}

#[test]
fn a_shutdown_delivers_queued_calls_and_then_its_reason() {
    let mut host = Host::on("127.0.0.1:0", Config::default().linger(Duration::from_secs(60)));
    let mut player = host.join();
    for number in 0..100 {
        host.server.world_mut().call(host.pawn).down(number, vec![0; 10_000]).unwrap();
    }
    host.server.shutdown("maintenance");
    drop(host);
    assert_eq!(player.wait_for_end(), Disconnect::new(DisconnectKind::Shutdown, "maintenance"));
    assert!(is_counting(&player.heard, 100));
}

#[test]
fn a_quit_delivers_queued_calls_and_then_its_reason() {
    let mut host = Host::new();
    let mut player = host.join();
    for number in 0..100 {
        player.client.world_mut().call(host.pawn).up(number, vec![0; 1000]).unwrap();
    }
    player.client.disconnect("dinner");
    host.play(&mut player, |host, _| !host.ends.is_empty());
    assert_eq!(host.ends, [Disconnect::new(DisconnectKind::Quit, "dinner")]);
    assert!(is_counting(host.heard(), 100));
}

/// This test program again, running one test with `PEER` set. Dropping it kills it.
struct Process(Child);

const PEER: &str = "ONREP_TEST_PEER";

impl Process {
    fn start(test: &str, argument: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--exact", "--nocapture"]).env(PEER, argument);
        Self(command.stdout(Stdio::piped()).spawn().unwrap())
    }

    /// Joins the server that the process runs with [`Host::serve`], and gives its port.
    fn join(&mut self) -> (Player, u16) {
        let mut lines = BufReader::new(self.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains("listening")).unwrap();
        let mut player = dial(&line);
        wait(|| {
            player.frame();
            player.client.is_synced()
        });
        (player, line.split_whitespace().nth_back(1).unwrap().parse().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Connects to the port and fingerprint at the end of `line`.
fn dial(line: &str) -> Player {
    let mut words = line.split_whitespace().rev();
    let trust = Trust::fingerprint(words.next().unwrap().parse().unwrap());
    Player::new(quic::connect(&format!("127.0.0.1:{}", words.next().unwrap()), trust).unwrap(), "1")
}

#[test]
fn a_killed_client_times_out() {
    if let Ok(server) = std::env::var(PEER) {
        dial(&server).wait_for_end();
        return;
    }
    let mut host = Host::on("127.0.0.1:0", Config::default().timeout(TIMEOUT));
    let server = format!("{} {}", host.port, host.fingerprint);
    let mut client = Some(Process::start("a_killed_client_times_out", &server));
    wait(|| {
        host.tick();
        client.take_if(|_| host.server.clients().count() == 1);
        !host.ends.is_empty()
    });
    assert_eq!((host.ends[0].kind(), client.is_none()), (DisconnectKind::TimedOut, true));
}

#[test]
fn a_killed_server_times_out() {
    if std::env::var(PEER).is_ok() {
        return Host::on("127.0.0.1:0", Config::default().timeout(TIMEOUT)).serve();
    }
    let mut server = Process::start("a_killed_server_times_out", "");
    let (mut player, _) = server.join();
    drop(server);
    assert_eq!(player.wait_for_end().kind(), DisconnectKind::TimedOut);
    assert!(player.client.world().is_empty());
}

#[test]
fn a_server_that_crashes_and_restarts_tells_its_old_client() {
    let start = |port: u16, file: &str| {
        let identity = Identity::load_or_create(file).unwrap();
        Host::with_identity(&format!("127.0.0.1:{port}"), identity, Config::default())
    };
    if let Ok(file) = std::env::var(PEER) {
        return start(0, &file).unwrap().serve();
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("server.pem").to_str().unwrap().to_owned();
    // Wine frees a killed process's port a moment late, and now and then never. The crash is then
    // staged again, on another port.
    let crash_and_restart = |_| {
        let mut server =
            Process::start("a_server_that_crashes_and_restarts_tells_its_old_client", &file);
        let (player, port) = server.join();
        drop(server);
        for _ in 0..20 {
            match start(port, &file) {
                Err(quic::Error::PortInUse(_)) => std::thread::sleep(Duration::from_millis(50)),
                restarted => return Some((player, restarted.unwrap())),
            }
        }
        None
    };
    let (mut player, _restarted) = (0..10).find_map(crash_and_restart).expect("no port came free");
    let reason = player.wait_for_end();
    assert!(
        reason.kind() == DisconnectKind::Transport && reason.text().contains("restarted"),
        "{reason}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn dropping_a_server_and_its_client_frees_the_port_threads_and_files() {
    // Counting needs a process in which no other test runs.
    if std::env::var(PEER).is_err() {
        let name = "dropping_a_server_and_its_client_frees_the_port_threads_and_files";
        return assert!(Process::start(name, "").0.wait().unwrap().success());
    }
    let held =
        || ["task", "fd"].map(|of| std::fs::read_dir(format!("/proc/self/{of}")).unwrap().count());
    let (before, mut port) = (held(), 0);
    for _ in 0..3 {
        let mut host = Host::on(&format!("127.0.0.1:{port}"), Config::default());
        let mut player = host.join();
        port = host.port;
        assert!(held() > before);
        drop(host);
        assert_eq!(player.wait_for_end().kind(), DisconnectKind::Shutdown);
    }
    wait(|| held() == before);
}

/// Stops one side's loop while the other goes on calling, `bytes` a call and 300 calls a second.
fn stall(host: &mut Host, time: Duration, bytes: usize) {
    let (mut player, pawn) = (host.join(), host.pawn);
    let calls = (time.as_secs_f64() * 300.0) as u32;
    let pace = |start: Duration, number| {
        std::thread::sleep((start + time * number / calls).saturating_sub(now()));
    };
    let start = now();
    for number in 0..calls {
        player.client.world_mut().call(pawn).up(number, vec![0; bytes]).unwrap();
        player.frame();
        pace(start, number);
    }
    host.play(&mut player, |host, _| host.heard().len() >= calls as usize || !host.ends.is_empty());
    let start = now();
    for number in 0..calls {
        host.server.world_mut().call(pawn).down(number, vec![0; bytes]).unwrap();
        host.server.world_mut()[pawn].score += 1;
        host.tick();
        pace(start, number);
    }
    host.play(&mut player, |_, player| {
        player.heard.len() >= calls as usize || player.end.is_some()
    });
    assert_eq!(host.ends, []);
    assert!(is_counting(host.heard(), calls) && is_counting(&player.heard, calls));
    host.assert_replicates(&mut player);
}

#[test]
fn a_stall_of_either_loop_past_the_timeout_drops_nobody() {
    let config = Config::default().timeout(TIMEOUT).max_queued_bytes(64 << 10);
    stall(&mut Host::on("127.0.0.1:0", config), 2 * TIMEOUT, 500);
}

#[test]
#[ignore = "takes 40 seconds"]
fn a_stall_of_twenty_seconds_drops_nobody() {
    stall(&mut Host::new(), Duration::from_secs(20), 2000);
}
