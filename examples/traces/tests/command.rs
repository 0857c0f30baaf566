//! The command, run on small recordings in the forms that people save them in.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

struct Run {
    succeeded: bool,
    report: Value,
    dump: String,
    errors: String,
}

fn run(trace: &str, recording: impl AsRef<[u8]>, flags: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let (file, dump) = (folder.path().join("recording"), folder.path().join("dump"));
    std::fs::write(&file, recording).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_traces"));
    command.arg(trace).arg(file).arg("--json").arg("--dump").arg(&dump);
    let output = command.args(flags.split_whitespace()).output().unwrap();
    Run {
        succeeded: output.status.success(),
        report: serde_json::from_slice(&output.stdout).unwrap_or_default(),
        dump: std::fs::read_to_string(dump).unwrap_or_default(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
fn verified(trace: &str, recording: impl AsRef<[u8]>, flags: &str) -> Run {
    let run = run(trace, recording, flags);
    assert!(run.succeeded && run.report["verified"] == true, "{flags}: {}", run.errors);
    run
}

#[track_caller]
fn assert_refused(trace: &str, recording: impl AsRef<[u8]>, flags: &str, message: &str) {
    let Run { succeeded, errors, .. } = run(trace, recording, flags);
    assert!(!succeeded && errors.contains(message) && !errors.contains("panicked"), "{errors}");
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

const LINKS: [&str; 5] =
    ["", "--rtt 100", "--rtt 100 --loss 10 --seed 3", "--quic", "--quic --rtt 100 --loss 10"];
const ROWS: &str = "7 3 1.004 -2.006 1.7\n7 4 1.1 -2 1.7\n2 4 0 0 1.8\n2 5 0.5 0 1.8\n";
const DUMP: &str =
    "7 3 1.00 -2.01 1.70\n2 4 0.00 0.00 1.80\n7 4 1.10 -2.00 1.70\n2 5 0.50 0.00 1.80\n";

#[test]
fn every_spelling_of_a_crowd_gives_the_same_dump() {
    let utf16 = format!("\u{feff}{ROWS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 9] = [
        ROWS.into(),
        ROWS.trim_end().replace(' ', "\t").into(),
        format!("\u{feff}# Jülich\n\n{ROWS}\n\n").replace('\n', "\r\n").into(),
        ROWS.replace('\n', "\r").into(),
        ROWS.lines().rev().map(|row| format!("  {row} # note\n")).collect::<String>().into(),
        ROWS.replace("2 5", "2.0 5e0").into(),
        [b"# J\xfclich\n", ROWS.as_bytes()].concat(),
        gzip(ROWS),
        utf16,
    ];
    for form in forms {
        let run = verified("crowd", form, "");
        assert_eq!((&*run.dump, &run.report["rows"]), (DUMP, &json!(4)));
    }
}

#[test]
fn the_unit_comes_from_the_flag_and_then_the_header() {
    let (bare, headed) = ("1 0 150 0 0", "# id frame x/cm y/cm z/cm\n1 0 150 0 0");
    assert_eq!(verified("crowd", bare, "").dump, "1 0 150.00 0.00 0.00\n");
    assert_eq!(verified("crowd", bare, "--unit cm").dump, "1 0 1.50 0.00 0.00\n");
    assert_eq!(verified("crowd", headed, "").dump, "1 0 1.50 0.00 0.00\n");
    assert_eq!(verified("crowd", headed, "--unit m").dump, "1 0 150.00 0.00 0.00\n");
}

#[test]
fn a_person_stands_still_through_a_gap_and_empty_hours_are_skipped() {
    let run = verified("crowd", "1 0 1 0 0\n1 2 2 0 0\n2 9000000000 5000000.01 0 0", "");
    let xs = ["1 0 1.00", "1 1 1.00", "1 2 2.00", "2 9000000000 5000000.01"];
    assert_eq!(run.dump, xs.map(|row| format!("{row} 0.00 0.00\n")).concat());
}

#[test]
fn a_crowd_arrives_on_every_link() {
    let row = |id: i32, step: i32| {
        let angle = f64::from(step * id) / 200.0;
        format!("{id} {} {} {} 1.7\n", id * 5 + step, angle.cos() * 4.0, angle.sin() * 4.0)
    };
    let rows: String = (1..20).flat_map(|id| (0..id * 4).map(move |step| row(id, step))).collect();
    for link in LINKS {
        let report = verified("crowd", &rows, link).report;
        assert_eq!(report["rows"], 760);
        assert!((760..760 * 12).contains(&report["bytes"].as_u64().unwrap()), "{link}: {report}");
    }
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for row in
        ["1 1 0 0", "1 1 0,5 0 0", "1 1.5 0 0 0", "1 1 NaN 0 0", "1 0 0 0 0", "1 99999999 0 0 0"]
    {
        assert_refused("crowd", format!("# header\r\n1 0 0 0 0\r\n{row}"), "", "recording: line 3");
    }
    assert_refused("crowd", "# nothing\n", "", "no rows");
    assert_refused("crowd", ROWS, "--hz 0", "--hz");
    assert_refused("crowd", ROWS, "--loss 100", "--loss");
    assert_refused("crowd", ROWS, "--rtt NaN", "--rtt");
}

fn history(end: &str, patches: Value) -> String {
    json!({ "startContent": "añ😀z", "endContent": end, "txns": [{ "patches": patches }] })
        .to_string()
}

#[test]
fn positions_count_code_points_in_plain_and_gzipped_files() {
    let text = history("ñ😀日本\r\n", json!([[3, 1, "日本\r\n"], [0, 1, ""]]));
    for form in [text.clone().into_bytes(), format!("\u{feff}{text}").into_bytes(), gzip(&text)] {
        let run = verified("edits", form, "");
        assert_eq!((&*run.dump, &run.report["transactions"]), ("ñ😀日本\r\n", &json!(1)));
    }
}

#[test]
fn edits_arrive_on_every_link() {
    let (mut text, mut txns) = (vec!['é'; 3000], Vec::new());
    let start = String::from_iter(&text);
    for n in 0..200 {
        let (at, new) = (n * 7919 % 2000, format!("λ{n}"));
        text.splice(at..at + n % 4, new.chars());
        txns.push(json!({ "time": n, "patches": [[at, n % 4, new]] }));
    }
    let end = String::from_iter(text);
    let file = json!({ "startContent": start, "endContent": end, "txns": txns }).to_string();
    for link in LINKS {
        assert_eq!(verified("edits", &file, link).dump, end, "{link}");
    }
}

#[test]
fn a_bad_history_is_named_by_its_path() {
    assert_refused("edits", history("", json!([[0, 0, ""], [4, 1, ""]])), "", "txns[0].patches[1]");
    assert_refused("edits", history("", json!([[-1, 0, ""]])), "", "txns[0].patches[0][0]");
    assert_refused("edits", "{\n\"txns\": [", "", "line 2");
    assert_refused("edits", &gzip(&history("", json!([])))[..30], "", "gzip");
}

#[test]
fn a_wrong_ending_is_not_verified() {
    let run = run("edits", history("añ", json!([])), "");
    assert!(!run.succeeded && run.errors.contains("endContent"));
    assert_eq!(run.report["verified"], false);
}

#[test]
fn the_profile_adds_up_to_the_bytes_counted() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("profile.html");
    let bytes = &verified("crowd", ROWS, &format!("--profile {}", page.display())).report["bytes"];
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains(&format!(">{bytes} bytes sent")) && page.contains("Person.position"));
}

const COLUMNS: &str =
    "frame,time,actor,kind,event,sleeping,x,y,z,qx,qy,qz,qw,vx,vy,vz,wx,wy,wz,unreal_bits";
const FORMS: [&str; 5] = ["", "--pose", "--game", "--game --pose", "--game --rigid-body"];

fn short_match() -> String {
    let rows = [
        COLUMNS,
        "0,0,1,ball,spawn,1,0,0,0.9275,0,0,0,1,0,0,0,0,0,0,128",
        "1,0.03,2,car,spawn,0,2.564,-38.4,0.17,0,0,1,0,1,0,0,0,0,-0.5,184",
        "3,0.1,2,car,update,0,2.6,-38.4,0.17,0,0,1,0,1.25,0,0,0,0,-0.5,240",
        "4,0.13,1,ball,despawn,,,,,,,,,,,,,,,",
    ];
    rows.map(|row| format!("{row}\n")).concat()
}

/// Bodies that come and go, and drive in circles. Some change in every frame, and some do not.
fn long_match() -> String {
    let mut text = format!("{COLUMNS}\n");
    for frame in 0..200 {
        for actor in 1..=6 {
            let age = frame - actor * 10;
            let event = match age {
                0 => "spawn",
                150 => "despawn",
                1..150 if age % (actor / 3 + 1) == 0 => "update",
                _ => continue,
            };
            let spin = f64::from(actor) / 4.0;
            let angle = spin * f64::from(age) / 30.0;
            let (sin, cos) = angle.sin_cos();
            let (qz, qw) = (angle / 2.0).sin_cos();
            let [x, y, vx, vy] = [cos, sin, -sin * spin, cos * spin].map(|part| part * 9.0);
            let state = format!("0,{x},{y},0.17,0,0,{qz},{qw},{vx},{vy},0,0,0,{spin},250");
            text += &format!("{frame},0,{actor},car,{event},{state}\n");
        }
    }
    text
}

#[test]
fn every_spelling_of_a_match_gives_the_same_report_and_dump() {
    let text = short_match();
    let plain = verified("match", &text, "--game");
    assert_eq!(plain.report["updates"], 3);
    assert_eq!(plain.report["unreal_bytes_per_update"], 23.0);
    assert_eq!(plain.report["bytes_per_update"], plain.report["bytes"].as_f64().unwrap() / 3.0);
    assert!(plain.dump.starts_with("1 0 0 0 0.93 0 0 0 1 0 0 0 0 0 0 1\n"), "{}", plain.dump);
    assert!(plain.dump.ends_with("\n2 4 2.6 -38.4 0.17 0 0 1 0 1.25 0 0 0 0 -0.5 0\n"));

    let each_line =
        |edit: fn(&str) -> String| text.lines().map(edit).collect::<Vec<_>>().join("\n");
    let (header, rows) = text.split_once('\n').unwrap();
    let forms: [Vec<u8>; 10] = [
        gzip(&text),
        format!("\u{feff}{text}\n,,,\n").replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.replace('\n', "\r").replace(',', ";").into(),
        text.to_uppercase().replace(',', "\t").into(),
        each_line(|line| format!("\"{}\"", line.replace(',', "\", \""))).into(),
        each_line(|line| line.rsplit(',').collect::<Vec<_>>().join(",")).into(),
        each_line(|line| line.trim_end_matches(',').into()).into(),
        each_line(|line| format!("note,{line}")).into(),
        format!("{header}\n{}", rows.lines().rev().collect::<Vec<_>>().join("\n")).into(),
    ];
    for form in forms {
        let run = verified("match", form, "--game");
        assert_eq!((&run.dump, &run.report), (&plain.dump, &plain.report));
    }
}

#[test]
fn a_match_arrives_in_every_form_and_on_every_link() {
    let text = long_match();
    let bytes = |flags: &str| verified("match", &text, flags).report["bytes"].as_u64().unwrap();
    let [unreal, unreal_pose, game, game_pose, ready] =
        FORMS.map(|form| bytes(&format!("{form} --rtt 100 --loss 2")));
    assert!(game < unreal && unreal_pose < unreal && game_pose < game && ready < unreal);
    for link in LINKS {
        bytes(&format!("--rigid-body {link}"));
    }
}

#[test]
fn empty_hours_of_a_match_are_skipped() {
    let run = verified("match", short_match().replace("\n4,", "\n9000000000,"), "--pose --rtt 100");
    assert!(run.dump.lines().last().unwrap().starts_with("2 9000000000 2.6 "));
}

#[test]
fn a_bad_match_is_named_by_its_line() {
    let edits = [
        ("2.6,", "2,6,", "line 4: expected the header's 20 columns, and found 21"),
        (",240", "", "line 4: expected"),
        ("2.6,", "NaN,", "line 4: x is"),
        ("1.25", "1e30", "line 4: vx is"),
        ("240", "-1", "line 4: unreal_bits"),
        ("\n3,", "\n3.5,", "line 4: frame is"),
        ("update,0", "update,2", "line 4: sleeping is"),
        ("update", "jump", "line 4: event is"),
        ("update", "spawn", "line 4: actor 2 is already on line 3"),
        ("0.1,2", "0.1,3", "line 4: actor 3 has not spawned"),
        ("3,0.1,2", "5,0.1,1", "line 4: actor 1 despawned on line 5"),
        ("0,0,0,1,", "0,0,0,0,", "line 2: qx, qy, qz and qw have the length 0"),
        ("qw", "w", "line 1: the header has no column `qw`"),
        ("time", "x", "line 1: the header has two columns `x`"),
    ];
    for (old, new, message) in edits {
        assert_refused("match", short_match().replacen(old, new, 1), "", message);
    }
    assert_refused("match", "", "", "no rows");
    assert_refused("match", COLUMNS, "", "no rows");
    assert_refused("match", &gzip(&long_match())[..300], "", "gzip");
    assert_refused("match", short_match(), "--pose --rigid-body", "--pose");
}
