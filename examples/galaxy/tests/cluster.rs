//! `galaxy cluster`, run as a user runs it.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const SMALL: &str = "--systems 6 --objects 5 --crates 3 --move-interval 20 --downtime 100";
/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Its temporary folder is `folder` too.
fn cluster(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_galaxy"));
    command.current_dir(folder).env("TMPDIR", folder).arg("cluster").args(arguments.split(' '));
    command
}

/// Whether it succeeded, its output and its errors.
fn run(folder: &Path, arguments: &str) -> (bool, String, String) {
    let output = cluster(folder, arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.success(), text(output.stdout), text(output.stderr))
}

#[test]
fn every_ship_outlasts_the_kills() {
    let folder = tempfile::tempdir().unwrap();
    let arguments =
        format!("{SMALL} --servers 3 --players 8 --jumps 4 --kills 2 --folder s --json");
    let (succeeded, shown, error) = run(folder.path(), &arguments);
    assert!(succeeded, "{shown}{error}");

    let report: Value = serde_json::from_str(&shown).unwrap();
    let verdict = ["moved", "lost", "duplicated", "verified"].map(|key| &report[key]);
    assert_eq!(json!(verdict), json!([32, 0, 0, true]));
    assert_eq!(report["kills"].as_array().unwrap().len(), 2);
    assert!(report["parcels_sent"].as_u64().unwrap() >= 32, "{shown}");
    for key in ["latency_ms", "without_ship_ms", "pause_ms", "parcel_bytes"] {
        assert!(report[key]["median"].is_u64() && report[key]["p99"].is_u64(), "{shown}");
    }

    let save = |number| fs::read_to_string(folder.path().join(format!("s/server-{number}.json")));
    let saves: String = (1..=3).map(|number| save(number).unwrap()).collect();
    assert_eq!(saves.matches(r#""type": "Freighter""#).count(), 8);
    assert_eq!(saves.matches(r#""type": "Crate""#).count(), 24);
}

#[test]
fn a_plain_run_prints_text_and_leaves_no_files() {
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, shown, error) = run(folder.path(), &format!("{SMALL} --players 1 --jumps 1"));
    assert!(succeeded, "{shown}{error}");
    assert!(shown.contains("killed server "), "{shown}");
    assert!(shown.ends_with("moved       1\nlost        0\nduplicated  0\nverified    true\n"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn bad_flags_are_refused_with_the_cure() {
    let folder = tempfile::tempdir().unwrap();
    let save = folder.path().join("server-2.json");
    fs::write(&save, "precious").unwrap();
    for (arguments, words) in [
        ("--servers 1", "1 is not in 2..=32"),
        ("--servers 5 --systems 4", "raise --systems"),
        ("--systems 4000000000 --objects 4000000000", "lower --systems"),
        ("--players 2000 --jumps 1000", "too many to audit"),
        ("--players 1 --jumps 1 --kills 2", "lower --kills"),
        ("--folder .", "server-2.json would be overwritten"),
        ("--folder server-2.json", "give another --folder"),
    ] {
        let (succeeded, shown, error) = run(folder.path(), arguments);
        assert!(!succeeded && shown.is_empty() && error.contains(words), "{arguments}: {error}");
    }
    assert_eq!(fs::read_to_string(save).unwrap(), "precious");
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn no_server_outlives_a_killed_parent() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("{SMALL} --players 2 --jumps 1000 --kills 0 --folder .");
    let parent = cluster(folder.path(), &arguments).stderr(Stdio::piped()).spawn();
    let mut parent = Running(parent.unwrap());
    let mut errors = parent.0.stderr.take().unwrap();

    // Both servers are running once one has saved a parcel from the other.
    let save = folder.path().join("server-1.json");
    let start = Instant::now();
    while !fs::read_to_string(&save).is_ok_and(|text| text.contains(r#"{"from": 2"#)) {
        assert!(start.elapsed() < PATIENCE, "no ship has moved");
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(parent);

    // The servers share their parent's standard error, so that ends only when they all have.
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send(errors.read_to_end(&mut Vec::new()).is_ok()));
    assert_eq!(ended.recv_timeout(PATIENCE), Ok(true), "a server is still running");
}
