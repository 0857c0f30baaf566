//! A mistake gives status 2 and an error with its cause and cure, and harms no file.

use crate::folder::Run;
use crate::game;

const READERS: [&str; 3] = ["info", "state --at 0", "report --html page.html"];

#[test]
fn file_that_is_no_replay_is_refused_by_name() {
    let folder = game::short_match();
    game::harness().server().save(folder.path("world.json")).unwrap();
    folder.write("empty", "");
    folder.write("stub", &folder.read("game.replay")[..20]);
    std::fs::create_dir(folder.path("replays")).unwrap();
    for reader in READERS {
        for file in ["absent", "replays", "world.json", "empty", "stub"] {
            let run = folder.refuses(&format!("replay {reader} {file}"), &[file, "; "]);
            assert_eq!(run.stdout, "");
        }
    }
    assert!(!folder.path("page.html").exists());
}

#[test]
fn time_outside_the_replay_is_refused() {
    let folder = game::short_match();
    let report = "report --html page.html";
    for option in ["state --at", &format!("{report} --from"), &format!("{report} --to")] {
        for (time, cause, cure) in [
            ("NaN", "not a number", "such as 12.5"),
            ("1:30", "not a number", "such as 12.5"),
            ("-1", "negative", "such as 12.5"),
            ("inf", "past the end", "such as 12.5"),
            ("1e300", "past the end", "such as 12.5"),
            ("3.001", "past the end", "from 0 to 3.000"),
        ] {
            folder.refuses(&format!("replay {option} {time} game.replay"), &[cause, cure]);
        }
    }
    folder
        .refuses(&format!("replay {report} game.replay --from 2 --to 1"), &["after --to", "swap"]);
}

#[test]
fn page_never_replaces_the_replay() {
    let folder = game::short_match();
    let before = folder.read("game.replay");
    std::fs::hard_link(folder.path("game.replay"), folder.path("link")).unwrap();
    for out in ["game.replay", "./game.replay", "link"] {
        folder.refuses(&format!("replay report game.replay --html {out}"), &["the replay itself"]);
    }
    assert_eq!(folder.read("game.replay"), before);
}

#[test]
fn page_needs_a_place_and_a_size() {
    let folder = game::short_match();
    folder.refuses("replay report game.replay --html .", &["is a directory"]);
    folder.refuses("replay report game.replay --html absent/page.html", &["no directory absent"]);
    folder.refuses("replay report game.replay --html page.html --max-size 0", &["1..=400"]);
}

#[test]
fn closed_pipe_is_an_error_and_no_panic() {
    let folder = game::short_match();
    for arguments in ["replay info game.replay", "replay state game.replay --at 1"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // Another test's child may hold a copy of the reader for a moment, until it has started.
        while std::io::Write::write(&mut &writer, b".").is_ok() {}

        let mut command = folder.command(arguments);
        let run = Run::from(command.stdout(writer.try_clone().unwrap()).output().unwrap());
        assert_eq!(run.status, Some(2), "{run:?}");
        assert!(run.stderr.contains("the pipe was closed"), "{run:?}");
        assert_eq!(command.stderr(writer).status().unwrap().code(), Some(2));
    }
}
