//! `arena web`, serving a folder that stands in for the built page.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::process::{Child, Command, Stdio};

use flate2::read::GzDecoder;
use onrep::quic::Fingerprints;
use tempfile::TempDir;
use ureq::http::Response;
use ureq::{Agent, Body};

const BUILD_COMMAND: &str = "cargo run -p onrep-page -- arena";
const MODULE: [u8; 4096] = [7; 4096];

/// A home for the server, with a page in it.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("dist");
    fs::create_dir(&page).unwrap();
    fs::write(page.join("index.html"), "<h1>arena</h1>").unwrap();
    fs::write(page.join("arena.js"), "").unwrap();
    fs::write(page.join("arena_bg.wasm"), MODULE).unwrap();
    folder
}

fn command(folder: &TempDir, addr: &str, game_port: u16) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.args(["web", addr, "--game-port", &game_port.to_string(), "--page"]);
    command.arg(folder.path().join("dist")).env("XDG_STATE_HOME", folder.path());
    command
}

#[track_caller]
fn assert_fails(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{error}");
    assert!(words.iter().all(|words| error.contains(words)), "{error}");
}

struct Site {
    server: Child,
    /// What it printed, up to the third bot's joining.
    printed: Vec<String>,
    folder: TempDir,
}

impl Site {
    fn start() -> Self {
        let folder = folder();
        let mut server = command(&folder, "127.0.0.1:0", 0).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
        let printed = lines.take_while(|line| line != "client 3 (Lime) joined").collect();
        Self { server, printed, folder }
    }

    fn printed_after(&self, words: &str) -> &str {
        let rest = self.printed.iter().find_map(|line| Some(line.split_once(words)?.1));
        rest.unwrap_or_else(|| panic!("no {words:?} in {:?}", self.printed))
    }

    fn get(&self, path: &str) -> Response<Body> {
        let agent: Agent =
            Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let url = format!("{}{path}", self.printed_after("in a browser at "));
        agent.get(url).header("accept-encoding", "identity").call().unwrap()
    }

    fn text(&self, path: &str) -> (u16, String) {
        let mut response = self.get(path);
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[test]
fn a_missing_page_names_the_command_that_builds_it() {
    let folder = folder();
    fs::remove_file(folder.path().join("dist/arena_bg.wasm")).unwrap();
    assert_fails(&mut command(&folder, "127.0.0.1:0", 0), &["not built", BUILD_COMMAND]);
    fs::remove_dir_all(folder.path().join("dist")).unwrap();
    assert_fails(&mut command(&folder, "127.0.0.1:0", 0), &["not built", BUILD_COMMAND]);
}

#[test]
fn a_bad_address_or_a_port_in_use_names_the_cure() {
    let folder = folder();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let taken = tcp.local_addr().unwrap();
    assert_fails(&mut command(&folder, "8080", 0), &["not an address"]);
    assert_fails(
        &mut command(&folder, &taken.to_string(), 0),
        &["is in use", "give `web` another"],
    );
    for port in [taken.port(), udp.local_addr().unwrap().port()] {
        assert_fails(&mut command(&folder, "127.0.0.1:0", port), &["is in use", "--game-port"]);
    }
}

#[test]
fn the_page_is_served_gzipped_and_checked_for_a_new_build() {
    let site = Site::start();
    assert_eq!(site.text(""), (200, "<h1>arena</h1>".into()));

    // By hand, since ureq unpacks the body and hides the header if any crate turns on its `gzip`.
    let host = site.printed_after("in a browser at http://").trim_end_matches('/');
    let mut socket = TcpStream::connect(host).unwrap();
    socket.write_all(b"GET /arena_bg.wasm HTTP/1.0\r\naccept-encoding: gzip\r\n\r\n").unwrap();
    let mut response = BufReader::new(socket);
    let lines = response.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    for header in
        ["content-type: application/wasm", "cache-control: no-cache", "content-encoding: gzip"]
    {
        assert!(headers.iter().any(|line| line == header), "{headers:?}");
    }
    let mut module = Vec::new();
    GzDecoder::new(response).read_to_end(&mut module).unwrap();
    assert_eq!(module, MODULE);
}

#[test]
fn the_invitation_has_the_games_port_and_fingerprints_and_is_never_cached() {
    let site = Site::start();
    assert_eq!(site.get("invitation.json").headers()["cache-control"], "no-store");
    let invitation: serde_json::Value =
        serde_json::from_str(&site.text("invitation.json").1).unwrap();
    assert_eq!(site.printed_after("arena join "), format!("127.0.0.1:{}`", invitation["port"]));

    let fingerprints = invitation["fingerprints"].as_str().unwrap();
    assert!(fingerprints.parse::<Fingerprints>().is_ok());
    assert!(fingerprints.contains(site.printed_after("--fingerprint ")));
    assert!(fingerprints.contains(','), "browsers need a short-lived one too");
}

#[test]
fn nothing_outside_the_page_is_served_and_a_lost_page_names_the_command() {
    let site = Site::start();
    assert!(site.folder.path().join("onrep/arena.pem").exists());
    for path in ["../onrep/arena.pem", "%2e%2e/onrep/arena.pem", "..%2fonrep%2farena.pem"] {
        assert_eq!(site.text(path).0, 404, "{path}");
    }
    fs::remove_dir_all(site.folder.path().join("dist")).unwrap();
    let (status, text) = site.text("");
    assert!(status == 404 && text.contains(BUILD_COMMAND), "{status} {text}");
}
