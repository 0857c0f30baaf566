//! `arena dedicated` as a fleet runs it: a real process, real signals and clients over QUIC.
#![cfg(unix)]

#[path = "../../../crates/onrep-fleet/tests/fleet/sidecar.rs"]
mod sidecar;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use onrep::fleet::{Ticket, TicketKey};
use onrep::link::{Disconnect, DisconnectKind};
use onrep::prelude::*;
use onrep::replay::Replay;
use tempfile::TempDir;

use self::sidecar::{Sidecar, wait_until};

const SECRET: &str = "0123456789abcdef0123456789abcdef";
const TICKETS: &str = "--server-name eu-7 --ticket-secret a=secret.txt";

fn command(folder: &TempDir, flags: &str) -> Command {
    fs::write(folder.path().join("secret.txt"), SECRET).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.args(["dedicated", "127.0.0.1:0"]).args(flags.split_whitespace()).current_dir(folder);
    command.env("XDG_STATE_HOME", folder.path()).env_remove("AGONES_SDK_HTTP_PORT");
    command
}

struct Process {
    child: Child,
    lines: Receiver<String>,
    folder: TempDir,
    addr: String,
    fingerprint: String,
}

impl Process {
    fn start(flags: &str, sidecar: Option<&Sidecar>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = command(&folder, flags);
        command.envs(sidecar.map(|it| ("AGONES_SDK_HTTP_PORT", it.port.to_string())));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let printed = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || printed.into_iter().try_for_each(|line| sender.send(line)));
        let mut process =
            Self { child, lines, folder, addr: String::new(), fingerprint: String::new() };
        process.addr = process.read_after("listening on ");
        process.fingerprint = process.read_after("--fingerprint ");
        process
    }

    #[track_caller]
    fn read_after(&self, words: &str) -> String {
        loop {
            let line = self.lines.recv_timeout(Duration::from_secs(60)).expect(words);
            if let Some((_, rest)) = line.split_once(words) {
                return rest.into();
            }
        }
    }

    fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    fn assert_exits_well(&mut self) {
        wait_until(|| !self.is_running());
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }

    fn join(&self, token: &str) -> Result<Player, Disconnect> {
        let trust = quic::Trust::fingerprint(self.fingerprint.parse().unwrap());
        let connection = quic::connect(&self.addr, trust).unwrap();
        let config = ClientConfig::default().token(token);
        let client = Client::new(&arena::protocol().unwrap(), connection, config);
        let mut player = Player { client, clock: onrep::Clock::start(), owned: 0 };
        player.play_until(Client::is_synced)?;
        Ok(player)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

struct Player {
    client: Client,
    clock: onrep::Clock,
    /// How many actors of its own have been spawned.
    owned: usize,
}

impl Player {
    fn play_until(&mut self, mut is_done: impl FnMut(&Client) -> bool) -> Result<(), Disconnect> {
        let mut ending = None;
        wait_until(|| {
            self.client.receive(self.clock.now());
            while let Some(event) = self.client.next_event() {
                match event {
                    ClientEvent::Spawned(actor) if self.client.world().is_mine(actor) => {
                        self.owned += 1
                    }
                    ClientEvent::Disconnected(reason) => ending = Some(reason),
                    _ => {}
                }
            }
            self.client.send(self.clock.now());
            ending.is_some() || is_done(&self.client)
        });
        ending.map_or(Ok(()), Err)
    }
}

#[test]
fn sigterm_lets_the_match_end_and_then_tells_agones() {
    let sidecar = Sidecar::start();
    let flags = "--bots 1 --player-counter players --drain-seconds 600 --record match.onrep --profile profile.html";
    let mut server = Process::start(flags, Some(&sidecar));
    wait_until(|| sidecar.is("Ready"));
    assert_eq!(sidecar.fingerprints().as_ref(), Some(&server.fingerprint));
    sidecar.allocate("noon", "dust");
    assert_eq!(server.read_after("allocated as "), "arena-x7");
    let mut ada = server.join("Ada").unwrap();
    ada.play_until(|_| sidecar.state().count == 2).unwrap();

    server.terminate();
    server.read_after("draining");
    let refusal = server.join("Bob").err().unwrap();
    assert_eq!(refusal.kind(), DisconnectKind::Refused);
    assert!(refusal.text().contains("closing"), "{refusal}");
    let pings = sidecar.times("POST /health");
    ada.play_until(|_| sidecar.times("POST /health") > pings).unwrap();
    assert!(server.is_running() && sidecar.is("Allocated"));

    ada.client.disconnect("good game");
    // Agones may delete the pod at once, so the files have to be whole by then.
    wait_until(|| sidecar.is("Shutdown"));
    assert!(Replay::open(server.folder.path().join("match.onrep")).unwrap().is_complete());
    assert!(
        fs::read_to_string(server.folder.path().join("profile.html")).unwrap().contains("Player")
    );
    server.assert_exits_well();
}

#[test]
fn deadline_or_second_signal_ends_a_match_that_is_still_on() {
    for (flags, signals_again) in [("--drain-seconds 1", false), ("--drain-seconds 600", true)] {
        let mut server = Process::start(flags, None);
        let mut ada = server.join("Ada").unwrap();
        server.terminate();
        server.read_after("draining");
        if signals_again {
            server.terminate();
        }
        assert_eq!(ada.play_until(|_| false).unwrap_err().kind(), DisconnectKind::Shutdown);
        server.assert_exits_well();
    }
}

#[test]
fn allocated_server_that_nobody_joins_ends_by_itself() {
    let sidecar = Sidecar::start();
    let mut server = Process::start("--idle-seconds 0", Some(&sidecar));
    wait_until(|| sidecar.is("Ready") && sidecar.times("POST /health") > 0);
    assert!(server.is_running());
    sidecar.allocate("noon", "dust");
    server.assert_exits_well();
    assert!(sidecar.is("Shutdown"));
}

#[test]
fn tickets_decide_who_joins_and_the_scraped_metrics_show_it() {
    let server = Process::start(&format!("{TICKETS} --metrics 127.0.0.1:0"), None);
    let url = server.read_after("metrics at ");
    let key = TicketKey::from_secret("a", SECRET).unwrap();
    let ticket = |server| {
        let builder = Ticket::builder(ClientId::new(42), server).claim("name", "Ada");
        builder.sign(&key, SystemTime::now()).unwrap()
    };
    let first = ticket("eu-7");
    let mut ada = server.join(&first).unwrap();
    assert_eq!(server.read_after("client 42 "), "(Ada) joined");
    for (token, words) in
        [(&*first, "used already"), (&ticket("eu-8"), "another server"), ("", "needs a ticket")]
    {
        let refusal = server.join(token).err().unwrap();
        assert!(refusal.text().contains(words), "{refusal}");
    }
    let mut again = server.join(&ticket("eu-7")).unwrap();
    assert_eq!(ada.play_until(|_| false).unwrap_err().kind(), DisconnectKind::Replaced);
    assert_eq!(server.read_after("client 42 ("), "Ada) joined");
    assert_eq!(again.owned, 1, "the end of the old session must not take the new player");

    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let mut page = String::new();
    let scraped = again.play_until(|_| {
        page = agent.get(&url).call().unwrap().body_mut().read_to_string().unwrap();
        page.contains("onrep_departures_total{reason=\"replaced\"} 1\n")
            && page.contains("onrep_staleness_seconds_bucket")
    });
    scraped.unwrap();
    for line in [
        "onrep_clients 1\n",
        "onrep_failed_logins_total{reason=\"refused\"} 3\n",
        "onrep_tick_seconds_bucket",
    ] {
        assert!(page.contains(line), "no {line} in\n{page}");
    }
    assert!(
        page.contains("\nonrep_sent_bytes_total ") && !page.contains("\nonrep_sent_bytes_total 0")
    );
}

#[test]
fn mistaken_flags_name_their_cure() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, words) in [
        ("--ticket-secret a=secret.txt", "--server-name"),
        ("--server-name eu-7", "add --ticket-key"),
        ("--server-name eu-7 --ticket-secret secret.txt", "write ID=FILE"),
        ("--server-name eu-7 --ticket-key a=secret.txt", "give a whole PEM key"),
        (&format!("{TICKETS} --bots 1"), "leave out --bots"),
        ("--metrics 9100", "as in 127.0.0.1:9100"),
    ] {
        let output = command(&folder, flags).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && error.contains(words), "{flags}: {error}");
    }
}
