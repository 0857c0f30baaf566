//! The scene and the terminal modes, run as a user runs them.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// A game that has not printed what is expected by now is stopped, so that its test fails.
const PATIENCE: Duration = Duration::from_secs(60);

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

    /// Types `input`, and gives what the game prints up to a line that has `wanted` in it.
    fn type_until(&mut self, input: &str, wanted: &str) -> String {
        let Self(child, output) = self;
        child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
        std::thread::scope(|scope| {
            let (_reading, done) = channel::<()>();
            scope.spawn(move || {
                if done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    child.kill().ok();
                }
            });
            let mut text = String::new();
            while !text.contains(wanted) {
                assert_ne!(output.read_line(&mut text).unwrap(), 0, "no {wanted:?} in:\n{text}");
            }
            text
        })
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

/// Types each command to a host, and waits for the answer given with it. The input ends with the last
/// command. Gives all that the host printed.
#[track_caller]
fn assert_host_answers(script: &[(&str, &str)]) -> String {
    let state = tempfile::tempdir().unwrap();
    let mut host = Game::start(state.path(), "listen 127.0.0.1:0");
    let ((last_command, last_answer), script) = script.split_last().unwrap();
    let mut text = String::new();
    for (command, answer) in script {
        text += &host.type_until(&format!("{command}\n"), answer);
    }
    let (succeeded, rest) = host.finish(last_command.as_bytes());
    text += &rest;
    assert!(succeeded && rest.contains(last_answer), "{text}");
    text
}

#[test]
fn the_scene_passes_its_checks() {
    let state = tempfile::tempdir().unwrap();
    let page = state.path().join("profile.html");
    let game = Game::start(state.path(), &format!("--profile {}", page.display()));
    assert_ends(game.finish(b""), true, &["All checks passed."]);
    let page = std::fs::read_to_string(page).unwrap();
    for call in ["Player::loot", "Player::buy", "Health::mend"] {
        assert!(page.contains(call), "the profile lacks {call}");
    }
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

#[test]
fn the_shop_answers_with_a_receipt_or_a_reason() {
    let text = assert_host_answers(&[
        ("buy sword", "there is no shop"),
        ("go 5 4", ""),
        ("loot 3", "bag slot 1: empty -> Gold(5)"),
        ("travel market", "sees a shop with [Sword, Potion, Potion]"),
        ("buy axe", "the shop sells a sword or a potion"),
        ("buy potion", "the answer is no: that costs 10 gold, and you have 5"),
        ("travel yard", "sees a chest"),
        ("go 5 4", ""),
        ("loot 1", "bag slot 2: empty -> Gold(50)"),
        ("travel market", "sees a shop"),
        (
            "buy sword",
            "bought a Sword for 30 gold, leaving 25 gold, \
            a bag with Potion, Sword, Gold(25), empty, and a shop with [Potion, Potion]",
        ),
        ("buy sword", "the answer is no: that is sold out"),
        ("buy potion", "bought a Potion for 10 gold, leaving 15 gold"),
        ("buy potion", "the answer is no: your bag is full"),
        ("value 9", "the answer is no: there is nothing in that slot"),
        // The input ends before this is answered.
        ("value 1", "slot 1 is worth 30 gold"),
    ]);
    assert!(!text.contains("refused:"), "a reason was given twice:\n{text}");
}

#[test]
fn a_bomb_hurts_its_thrower_only_next_to_its_target() {
    assert_host_answers(&[
        ("travel market", "sees a shop"),
        ("bomb 9 9", "there is no block or other player"),
        ("bomb 4 1", "refused: that is too far to throw"),
        ("bomb 3 1", "the block at [3, 1] is destroyed"),
        ("mend", "refused: there is no damage to mend"),
        ("mend 4 1", "you can mend only what you built"),
        ("go 4 2", ""),
        ("bomb 4 1", "Host: health 100 -> 60"),
        ("restore", "sees a block"),
        ("bomb 3 1", "Host: health 60 -> 20"),
        ("bomb 4 1", "Host: health 20 -> 0"),
        ("restore", "sees a block"),
        ("bomb 3 1", "refused: you have no health left"),
        ("mend", "Host: health 0 -> 100"),
    ]);
}

#[test]
fn a_map_takes_its_blocks_phantoms_and_markers_with_it() {
    let text = assert_host_answers(&[
        ("travel moon", "refused: the maps are yard and market"),
        ("travel yard", "refused: you are there already"),
        ("restore", "refused: this map has no block to put back"),
        ("travel market", "server: Host has placed the market"),
        ("bomb 3 1", "the block at [3, 1] is destroyed"),
        ("build", "sees a phantom"),
        ("drag 3 1", ""),
        ("place", "sees a block at [3, 1]"),
        ("restore", "refused: this map has no block to put back"),
        ("build", "sees a phantom"),
        ("mark 1 1", ""),
        ("travel yard", "server: Host has placed the yard"),
        ("travel market", "sees a shop"),
        ("look", ""),
    ]);
    let afresh = "\
Host at [0, 0] with Potion, empty, empty, empty
a block at [3, 1]
a block at [4, 1]
a shop with [Sword, Potion, Potion]
";
    assert!(text.ends_with(afresh), "{text}");
}

#[test]
fn a_late_joiner_gets_the_present_map_as_others_left_it() {
    let state = tempfile::tempdir().unwrap();
    let mut server = Game::start(state.path(), "dedicated 127.0.0.1:0");
    let addr = server.last_word_of_next_line();
    let join = |name: &str| Game::start(state.path(), &format!("join {addr} --name {name}"));

    let mut ada = join("Ada");
    ada.type_until("build\n", "sees a phantom");
    ada.type_until("travel market\n", "sees a shop");
    ada.type_until("bomb 3 1\nbuild\n", "sees a phantom");
    ada.type_until("drag 9 9\nplace\n", "sees a block at [9, 9]");
    assert_ends(ada.finish(b""), true, &[]);
    server.type_until("", "Ada left");

    let mut bob = join("Bob");
    bob.type_until("", "loads the market");
    bob.type_until("", "the block at [4, 1]: health 100 -> 60");
    bob.type_until("restore\n", "sees a block at [3, 1]");
    let market = "a block at [3, 1]\na block at [4, 1] (health 60)\na block at [9, 9]\na shop";
    assert_ends(bob.finish(b"look\n"), true, &[market]);
    assert_ends(server.finish(b"look\nquit\n"), true, &["Bob has placed the market", market]);
}
