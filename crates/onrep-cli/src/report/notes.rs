//! Says what a page leaves out. A page with no notes has everything in its stretch.

use super::gather::Report;
use super::text::MAX_CHARS;
use crate::output::{counted, grouped};

pub(super) fn of(report: &Report) -> Vec<String> {
    let mut notes = thinning(report);
    let Report { sampler, samples, calls, markers, .. } = report;
    if samples.interval().is_some() || calls.is_thinned() {
        notes.push(format!(
            "For full detail, choose about {:.1} s or less with --from and --to, or raise --max-size.",
            (report.unthinned.as_secs_f64() * 10.0).floor() / 10.0,
        ));
    }
    if sampler.crowded_out > 0 {
        notes.push(format!(
            "The world is too large for the page, which lacks {} of its {}. Raise --max-size, or \
             list them with `onrep replay state`.",
            grouped(sampler.crowded_out),
            counted(sampler.appeared, "actor"),
        ));
    }
    if sampler.has_cut_values || calls.has_cut_values || markers.has_cut_values {
        notes.push(format!(
            "Values are cut at {}, where they end in \"…\". `onrep replay state` gives whole fields.",
            counted(MAX_CHARS as u64, "character"),
        ));
    }
    notes
}

fn thinning(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(interval) = report.samples.interval() {
        notes.push(format!(
            "The state is thinned to one sample every {} s.",
            interval.as_secs_f64()
        ));
    }
    let changes = report.samples.list().iter().flat_map(|sample| sample.changes.values());
    let shown = changes.filter(|change| change.spawned.is_some()).count() as u64;
    let missed = report.sampler.appeared.saturating_sub(shown + report.sampler.crowded_out);
    if missed > 0 {
        let all = counted(report.sampler.appeared, "actor");
        notes.push(format!("Of {all}, {} came and went between samples.", grouped(missed)));
    }
    for (name, series) in report.calls.series.iter().filter(|(_, series)| series.stride > 1) {
        let total = grouped(series.total);
        notes.push(format!("Of {total} calls of {name}, one in {} is shown.", series.stride));
    }
    for series in report.markers.series.values().filter(|series| series.stride > 1) {
        let total = grouped(series.total);
        notes.push(format!("Of {total} markers, one in {} is shown.", series.stride));
    }
    notes
}
