//! The command, on matches that are short enough for a debug build.

use std::process::{Command, Output};

use serde_json::Value;

fn range(arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_range")).args(arguments.split(' ')).output().unwrap()
}

#[test]
fn a_short_match_meets_the_targets_at_both_rates() {
    for arguments in ["--json --seconds 15 --seed 3", "--json --seconds 15 --seed 10 --hz 60"] {
        let output = range(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let figures: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(figures["targets_met"], true, "{arguments}: {figures}");
        for (count, least) in [("shots", 2000), ("effects", 500), ("transitions", 100)] {
            assert!(figures[count].as_u64().unwrap() >= least, "{arguments}: {figures}");
        }
    }
}

#[test]
fn a_rate_that_is_out_of_range_is_refused_with_the_range() {
    let output = range("--hz 0");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("10..=240"));
}
