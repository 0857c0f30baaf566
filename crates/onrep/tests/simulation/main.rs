//! Random games over random links, checked after every step against a plain model.
//!
//! A seed decides a whole run. `ONREP_SEEDS` chooses seeds (`7` or `0..100000`), and
//! `ONREP_TRACE=1` prints each step. `docs/guarantees.md` says what is checked.

/// Prints a line of the story of a run, if it was asked for.
macro_rules! trace {
    ($($line:tt)*) => {
        if *crate::TRACING {
            eprintln!($($line)*);
        }
    };
}

mod action;
mod actors;
mod authority;
mod calls;
mod changes;
mod cluster;
mod feed;
#[path = "../api/json_tools.rs"]
mod json_tools;
mod model;
mod network;
mod player;
mod prediction;
#[cfg(feature = "quic")]
mod quic;
mod replays;
mod replica;
mod run;
mod saves;
mod scale;
mod secrets;
mod streams;
mod tap;
mod travel;
mod versions;

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::{LazyLock, Mutex};
use std::thread;

use onrep::ServerConfig;

use self::run::Run;

static TRACING: LazyLock<bool> = LazyLock::new(|| std::env::var_os("ONREP_TRACE").is_some());

/// More failures than this tell nothing new.
const MAX_FAILURES: usize = 5;

fn seeds(quick: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("ONREP_SEEDS") else { return quick };
    let number = |text: &str| text.parse().expect("ONREP_SEEDS is a seed or a range, as in 0..500");
    let seeds = match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "ONREP_SEEDS names no seed; the end of a range is left out");
    seeds
}

/// Runs each seed on whichever core is free.
fn for_each_seed(quick: Range<u64>, test: fn(u64)) {
    let waiting = Mutex::new(seeds(quick));
    let failed = Mutex::new(Vec::new());
    let next_seed = || {
        let is_enough = failed.lock().unwrap().len() >= MAX_FAILURES;
        if is_enough { None } else { waiting.lock().unwrap().next() }
    };
    let work = || {
        while let Some(seed) = next_seed() {
            if catch_unwind(|| test(seed)).is_err() {
                let features = if cfg!(feature = "threads") { " --features threads" } else { "" };
                eprintln!(
                    "seed {seed} failed. Replay it with:\n  ONREP_SEEDS={seed} ONREP_TRACE=1 cargo test -p onrep{features} --test simulation -- --nocapture"
                );
                failed.lock().unwrap().push(seed);
            }
        }
    };
    // The traces of two seeds would interleave.
    let threads = if *TRACING { 1 } else { thread::available_parallelism().map_or(1, usize::from) };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

#[test]
fn random_games_keep_the_guarantees() {
    for_each_seed(0..200, |seed| _ = Run::new(seed, ServerConfig::default()).play());
}

#[test]
fn random_games_of_prediction_run_or_report_each_input() {
    for_each_seed(0..200, |seed| prediction::Run::new(seed).play());
}

#[test]
fn random_games_with_stand_ins_keep_to_the_clock_and_account_for_each_input() {
    for_each_seed(0..200, prediction::stand_ins::play);
}

#[test]
fn random_action_games_keep_effects_in_order_and_secrets_unseen() {
    for_each_seed(0..40, action::play);
}

#[test]
fn random_games_of_travel_keep_rounds_apart_and_resolve_each_reply() {
    for_each_seed(0..60, travel::play);
    if std::env::var_os("ONREP_SEEDS").is_none() {
        travel::check_all_were_reached();
    }
}

#[test]
fn random_games_of_three_versions_serve_each_and_play_back() {
    for_each_seed(0..24, versions::play);
}

#[test]
fn random_games_of_byte_streams_deliver_or_report_each_byte() {
    for_each_seed(0..100, streams::play);
}

#[test]
fn random_clusters_that_are_killed_lose_and_duplicate_nothing() {
    for_each_seed(0..60, cluster::play);
}

#[test]
fn a_seed_replays_byte_for_byte() {
    let play = |seed| Run::new(seed, ServerConfig::default()).play();
    (0..5).for_each(|seed| assert!(play(seed) == play(seed), "seed {seed}"));
}

#[cfg(feature = "threads")]
#[test]
fn threads_send_the_same_bytes_as_one() {
    for_each_seed(0..51, |seed| {
        let play = |threads| Run::new(seed, ServerConfig::default().threads(threads)).play();
        assert!(play(1) == play(2 + seed as usize % 3), "the bytes depend on the threads");
    });
}
