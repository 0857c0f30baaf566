//! Running a random test for a few seeds, or for those that `ONREP_SEEDS` names, as in `0..500`.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

fn seeds(quick: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("ONREP_SEEDS") else { return quick };
    let number = |text: &str| text.parse().expect("ONREP_SEEDS is a seed or a range, as in 0..500");
    match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

/// Panics at the end, with the seeds for which `run` did.
pub fn for_each_seed(quick: Range<u64>, mut run: impl FnMut(u64)) {
    let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| run(*seed))).is_err();
    let failed: Vec<_> = seeds(quick).filter(fails).take(5).collect();
    assert!(failed.is_empty(), "seeds {failed:?} failed; set ONREP_SEEDS to play one again");
}
