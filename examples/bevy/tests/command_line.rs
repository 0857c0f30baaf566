//! A mistake on the command line ends in a message that names the cure, and never in a panic.

use std::net::UdpSocket;
use std::process::Command;

#[track_caller]
fn assert_fails_with(args: &[&str], cure: &str) {
    let output = Command::new(env!("CARGO_BIN_EXE_shooter"))
        .args(args)
        .env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR"))
        .env_remove("DISPLAY")
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    // A panic gives 101.
    assert!(matches!(output.status.code(), Some(1 | 2)), "{}: {message}", output.status);
    assert!(message.contains(cure), "{message}");
}

#[test]
fn bad_values_are_explained() {
    assert_fails_with(&["--name", "far too long for a row"], "1 to 12");
    assert_fails_with(&["dedicated", "--bots", "99"], "0..=8");
    assert_fails_with(&["join", "--fingerprint", "nonsense"], "64 hex digits");
}

#[test]
fn busy_port_is_explained() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let addr = taken.local_addr().unwrap().to_string();
    assert_fails_with(&["dedicated", "--bind", &addr], "choose another port");
}

#[test]
#[cfg(not(feature = "window"))]
fn build_with_no_window_names_the_flag() {
    assert_fails_with(&[], "--no-default-features");
    assert_fails_with(&["join"], "--no-default-features");
}

#[test]
#[cfg(all(feature = "window", target_os = "linux"))]
fn missing_display_is_explained() {
    assert_fails_with(&[], "set DISPLAY");
}
