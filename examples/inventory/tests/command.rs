//! The scene and the terminal modes, run as a user runs them.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

/// A running game, which is stopped when a test ends.
struct Game(Child, BufReader<ChildStdout>);

impl Game {
    fn start(state: &Path, arguments: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_inventory"));
        command.args(arguments.split_whitespace()).env("XDG_STATE_HOME", state);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn last_word_of_next_line(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line.split_whitespace().last().unwrap().into()
    }

    /// Types `input`, ends it, and gives whether the game then succeeded, and all that it printed.
    fn finish(mut self, input: &[u8]) -> (bool, String) {
        self.0.stdin.take().unwrap().write_all(input).ok();
        let mut text = String::new();
        self.1.read_to_string(&mut text).unwrap();
        self.0.stderr.take().unwrap().read_to_string(&mut text).unwrap();
        (self.0.wait().unwrap().success(), text)
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[track_caller]
fn assert_ends((succeeded, text): (bool, String), success: bool, lines: &[&str]) {
    assert!(succeeded == success && lines.iter().all(|line| text.contains(line)), "{text}");
}

#[test]
fn the_scene_passes_its_checks() {
    let state = tempfile::tempdir().unwrap();
    let page = state.path().join("profile.html");
    let game = Game::start(state.path(), &format!("--profile {}", page.display()));
    assert_ends(game.finish(b""), true, &["All checks passed."]);
    assert!(std::fs::read_to_string(page).unwrap().contains("Player::loot"));
}

#[test]
fn a_host_plays_on_through_bad_commands_until_its_input_ends() {
    let state = tempfile::tempdir().unwrap();
    let input = b"dance\n\xff\ngo x 1\nplace\ngo -1 0\ngo 5 4\r\nloot 9\nloot 0\n";
    let replies = [
        "\"dance\" is not a command",
        "two whole numbers",
        "you have no phantom",
        "off the map",
        "nothing in that slot",
        "bag slot 1: empty -> Sword",
    ];
    assert_ends(Game::start(state.path(), "listen 127.0.0.1:0").finish(input), true, &replies);
}

#[test]
fn join_pins_the_identity_kept_here_or_the_fingerprint_given() {
    let (here, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut server = Game::start(here.path(), "dedicated 127.0.0.1:0");
    let (addr, fingerprint) = (server.last_word_of_next_line(), server.last_word_of_next_line());
    let join =
        |state: &Path, flags: &str| Game::start(state, &format!("join {addr} {flags}")).finish(b"");

    assert_ends(join(here.path(), "--name Ada"), true, &["sees Ada at [0, 0] with Potion"]);
    assert_ends(join(elsewhere.path(), ""), false, &["--fingerprint"]);
    assert_ends(
        join(elsewhere.path(), &format!("--fingerprint {fingerprint}")),
        true,
        &["a chest"],
    );
    assert_ends(
        join(here.path(), &format!("--fingerprint {}", "0".repeat(64))),
        false,
        &["--fingerprint"],
    );
    assert_ends(server.finish(b"look\nquit\n"), true, &["Ada joined", "a chest at [5, 5]"]);
}

#[test]
fn the_scene_plays_to_its_end_when_nobody_reads_it() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Command::new(env!("CARGO_BIN_EXE_inventory")).stdout(writer).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
}
