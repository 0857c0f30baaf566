//! The commands that need no window.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use onrep::replay::Replay;

#[test]
fn ctrl_c_leaves_a_dedicated_servers_replay_complete() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.onrep");
    let mut server = Command::new(env!("CARGO_BIN_EXE_arena"))
        .args(["dedicated", "127.0.0.1:0", "--bots", "2", "--record"])
        .arg(&path)
        .env("XDG_STATE_HOME", folder.path())
        .env_remove("AGONES_SDK_HTTP_PORT")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("joined")));
    let kill = format!("kill -INT {}", server.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(server.wait().unwrap().success());

    let replay = Replay::open(&path).unwrap();
    assert!(replay.is_complete());
    assert_eq!(replay.game(), "arena");
}
