//! Percentiles, heap counts and reports say what happened.

use std::{hint::black_box, time::Duration};

use onrep_workloads::{Report, Samples, figure, heap};

#[test]
fn percentiles_take_the_nearest_rank() {
    let mut samples = Samples::default();
    assert_eq!(samples.median_ms(), None);
    (1..=200).rev().for_each(|ms| samples.push(Duration::from_millis(ms)));
    assert_eq!((samples.median_ms(), samples.p99_ms()), (Some(100.0), Some(198.0)));
}

#[test]
fn heap_counts_a_block_while_it_lives() {
    // Far more than the tests on other threads allocate.
    const BLOCK: usize = 64 << 20;
    let before = heap::allocations();
    let block = black_box(Vec::<u8>::with_capacity(BLOCK));
    assert!(heap::allocations() > before && heap::live_bytes() >= BLOCK);
    drop(block);
    assert!(heap::live_bytes() < BLOCK);
}

#[test]
fn report_is_flat_and_omits_what_does_not_apply() {
    let mut report = Report { tick_ms: Some(0.5), verified: true, ..Report::default() };
    report.set(Report::JOIN_BYTES, 1_200);
    let json = serde_json::to_string(&report).unwrap();
    assert_eq!(json, r#"{"tick_ms":0.5,"verified":true,"join_bytes":1200}"#);
    assert_eq!(serde_json::from_str::<Report>(&json).unwrap(), report);
    assert_eq!((report.number("join_bytes"), report.number("apply_ms")), (Some(1_200.0), None));
    assert!(report.to_string().contains("| join_bytes | 1,200 |"));
}

#[test]
fn figures_keep_three_digits() {
    let figures = [0.0, 0.04567, 12.34, 999.0, 1234.5678, -123456.0, 1e6].map(figure);
    assert_eq!(figures, ["0", "0.0457", "12.3", "999", "1,235", "-123,456", "1,000,000"]);
}
