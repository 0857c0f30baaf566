//! The command, on matches that are short enough for a debug build.

// A replay is played with the game's own types.
#[allow(dead_code, unused_imports)]
#[path = "../src/game/mod.rs"]
mod game;

use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use onrep::prelude::*;
use onrep::replay::{Playback, Replay};
use serde_json::Value;

use crate::game::{Flag, Soldier, SoldierCall};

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

const SHORT: &str = "--seconds 10 --seed 3";

fn record(path: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_range"));
    command.args(SHORT.split(' ')).arg("--record").arg(path).output().unwrap()
}

#[test]
fn a_recorded_match_has_the_same_figures_and_plays_with_its_markers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.onrep");
    let output = record(&path);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(output, range(SHORT));

    let replay = Replay::open(&path).unwrap();
    assert!(replay.is_complete() && replay.viewer().is_none());
    let markers = replay.markers().to_vec();
    let time_of = |name: &str| markers.iter().find(|it| it.name == name).expect(name).at;
    assert_eq!((time_of("shooting stops") - time_of("shooting starts")).as_secs(), 10);

    let protocol = game::protocol().unwrap();
    let mut playback = Playback::new(&protocol, replay, ClientConfig::default()).unwrap();
    let mut now = Duration::ZERO;
    let mut passed = Vec::new();
    let mut cries = 0;
    while !playback.is_finished() {
        now += game::STEP;
        assert!(now < Duration::from_secs(30), "the replay does not end");
        playback.receive(now);
        while let Some(event) = playback.next_event() {
            match event {
                ClientEvent::Marker(name) => passed.push(name),
                ClientEvent::Call(call) => {
                    cries += u32::from(matches!(
                        call.get::<Soldier>(),
                        Some((_, SoldierCall::CryOut { .. }))
                    ));
                }
                ClientEvent::Disconnected(reason) => panic!("{reason}"),
                _ => {}
            }
        }
    }
    assert!(passed.iter().eq(markers.iter().map(|marker| &marker.name)));
    let deaths: Vec<_> = playback.world().iter::<Soldier>().map(|(_, it)| it.deaths).collect();
    assert_eq!(deaths.len(), 8);
    assert!(cries > 0);
    assert_eq!(cries, deaths.iter().sum::<u32>());

    for name in ["car left", "car entered", "flag dropped", "flag taken"] {
        playback.seek(time_of(name)).unwrap();
        playback.receive(now);
        while playback.next_event().is_some() {}
        let world = playback.world();
        let is_driven = world.iter::<Soldier>().any(|(_, it)| it.is_seated);
        let is_carried = world.iter::<Flag>().any(|(_, it)| it.place.parent().is_some());
        match name {
            "car left" | "car entered" => assert_eq!(is_driven, name == "car entered"),
            _ => assert_eq!(is_carried, name == "flag taken"),
        }
    }
}

#[test]
fn a_replay_that_cannot_be_written_is_refused_with_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("missing").join("match.onrep");
    let output = record(&path);
    assert!(!output.status.success() && output.stdout.is_empty());
    let error = String::from_utf8_lossy(&output.stderr);
    let expected = format!("error: cannot create the replay {}: ", path.display());
    assert!(error.starts_with(&expected), "{error}");
}
