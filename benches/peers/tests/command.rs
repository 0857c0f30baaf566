//! Each peer replicates small worlds correctly, and a run that cannot be made says why.

use std::process::{Command, Output};

use onrep_workloads::Report;

fn run(line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_onrep-peers"));
    command.args(line.split(' ')).output().unwrap()
}

#[test]
fn every_peer_replicates_every_small_workload() {
    for peer in ["replicon", "replicon-by-hand", "naia"] {
        for workload in [
            "swarm --actors 8000",
            "idle --actors 500",
            "royale --actors 20000",
            "join --actors 500",
            "inventory --actors 10",
        ] {
            let output = run(&format!("one {peer} {workload} --clients 2 --ticks 30 --json"));
            assert!(output.status.success(), "{peer} {workload}: {output:?}");
            let stdout = String::from_utf8(output.stdout).unwrap();
            let report: Report = serde_json::from_str(stdout.lines().last().unwrap()).unwrap();
            assert!(report.verified, "{peer} {workload}");
        }
    }
}

#[test]
fn replicon_replicates_small_games_over_lossy_links() {
    for workload in ["live --actors 300", "battle"] {
        let output = run(&format!("game {workload} --clients 4 --loss 10 --ticks 30 --json"));
        assert!(output.status.success(), "{workload}: {output:?}");
        let stdout = String::from_utf8(output.stdout).unwrap();
        let report: Report = serde_json::from_str(stdout.lines().last().unwrap()).unwrap();
        assert!(report.verified, "{workload}");
        let delay = report.number("link_ticks").unwrap();
        let staleness = report.number("staleness_ticks").unwrap();
        assert!((delay..delay + 3.0).contains(&staleness), "{workload}: {staleness}, {delay}");
    }
}

#[test]
fn what_peers_cannot_do_is_refused() {
    for (line, cure) in [
        ("one naia swarm --loss 2", "drop"),
        ("one naia load", "onrep-bench"),
        ("game wide", "onrep-bench"),
        ("game battle --predicted", "drop"),
    ] {
        let output = run(line);
        assert!(!output.status.success(), "{line}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cure), "{line}: {output:?}");
    }
}
