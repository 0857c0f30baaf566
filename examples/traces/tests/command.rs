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
