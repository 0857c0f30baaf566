//! The command's output and its flags.

use std::process::{Command, Stdio};

fn buggy(flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_buggy"));
    command.args(flags.split_whitespace());
    command
}

#[test]
fn json_is_one_object_that_says_it_is_verified() {
    let output = buggy("--json --seconds 1 --seed 2").output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success());
    assert_eq!(report["verified"], true);
    assert!(report["buggy_error"]["median"].is_number());
}

#[test]
fn a_bad_value_is_refused_by_the_name_of_its_flag() {
    for (flag, value) in [("--seconds", "0"), ("--seconds", "601"), ("--seed", "many")] {
        let output = buggy(&format!("{flag} {value}")).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(flag));
    }
}

#[test]
fn a_closed_output_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = buggy("--seconds 1").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
