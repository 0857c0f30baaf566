//! The commands, run as a user runs them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

fn galaxy(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_galaxy"));
    command.current_dir(folder).env("XDG_STATE_HOME", folder).args(arguments.split(' '));
    command
}

/// Whether it succeeded, its output and its errors.
fn run(folder: &Path, arguments: &str) -> (bool, String, String) {
    let output = galaxy(folder, arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.success(), text(output.stdout), text(output.stderr))
}

fn small_galaxy() -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    assert!(run(folder.path(), "new g.json --systems 3 --objects 30").0);
    let text = fs::read_to_string(folder.path().join("g.json")).unwrap();
    (folder, text)
}

#[test]
fn a_new_galaxy_is_seeded_and_shown_as_it_was_written() {
    let (folder, text) = small_galaxy();
    assert_eq!(text, small_galaxy().1);
    let (succeeded, shown, report) = run(folder.path(), "show g.json");
    assert!(succeeded && report.contains("loaded 90 actors"), "{report}");
    assert_eq!(shown, text);
}

#[test]
fn show_reports_what_it_does_not_know_and_places_a_mistake() {
    let (folder, text) = small_galaxy();
    let file = folder.path().join("g.json");
    fs::write(&file, text.replacen(r#""ore":"#, r#""ice": 3, "ore":"#, 1)).unwrap();
    let (_, shown, report) = run(folder.path(), "show g.json");
    assert!(shown.contains(r#""ice": 3"#) && report.contains("`Moon.ice`"), "{report}");

    fs::write(&file, text.replacen(r#""ore": "#, r#""ore": -"#, 1)).unwrap();
    let (succeeded, _, error) = run(folder.path(), "show g.json");
    assert!(!succeeded && error.contains("line 11,") && error.contains("fields.ore"), "{error}");
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_served_galaxy_is_followed_both_ways_and_saved() {
    let (folder, text) = small_galaxy();
    let (folder, serve) = (folder.path(), "serve g.json --quic 127.0.0.1:0 --http 127.0.0.1:0");
    let serve = galaxy(folder, serve).args(["--autosave", "1"]).stdout(Stdio::piped()).spawn();
    let mut server = Running(serve.unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut after =
        |start| lines.find_map(|line| Some(line.strip_prefix(start)?.to_owned())).unwrap();
    let (addr, url) = (after("listening on "), after("feed at "));

    for (command, title) in [
        (format!("join {addr} --count 1 --system 2"), "system 2, "),
        (format!("pull {url} --count 1 --system 1"), "system 1, "),
        (format!("pull {url} --count 1"), "system 0, "),
    ] {
        let (succeeded, shown, error) = run(folder, &command);
        assert!(
            succeeded && shown.contains(title) && shown.contains(": 30 objects"),
            "{shown}{error}"
        );
        assert!(shown.contains("  moon") && !shown.contains("adrift"), "{shown}");
    }
    let (succeeded, _, error) = run(folder, &format!("join {addr} --system 3"));
    assert!(!succeeded && error.contains("try 0 to 2"), "{error}");

    after("autosaved ");
    assert_ne!(run(folder, "show g.json").1, text);
    #[cfg(unix)]
    {
        Command::new("kill").args(["-INT", &server.0.id().to_string()]).status().unwrap();
        after("saved ");
        assert!(server.0.wait().unwrap().success());
    }
}
