//! What one profile measured.

use std::time::Duration;

use onrep_workloads::{Samples, figure};
use serde::Serialize;

use super::game::Stage;

/// A figure that has no value is null in JSON.
#[derive(Debug, PartialEq, Serialize)]
pub struct Row {
    pub name: String,
    /// The age of the oldest state that the client holds: the median over its frames.
    pub staleness_ms: Option<f64>,
    pub staleness_p99_ms: Option<f64>,
    /// From making a reliable call to running it: the median, in the slower direction.
    pub call_latency_ms: Option<f64>,
    pub call_latency_p99_ms: Option<f64>,
    /// Of messages, as the client received them.
    pub throughput_kb_per_s: f64,
    /// From the profile's event until the client is served as before. Zero with no event, and
    /// null if it never was.
    pub recovery_ms: Option<f64>,
    /// The median wait in front of the bottleneck.
    pub queue_ms: Option<f64>,
    /// Whatever else the target is judged by.
    pub note: String,
    pub target: &'static str,
    pub target_met: bool,
    /// Whether the clients ended with the server's state, and with every call and byte.
    pub verified: bool,
}

impl Row {
    /// The figures since the stage began measuring.
    pub fn measure(name: String, stage: &Stage, recovery: Option<Duration>) -> Self {
        let measures = &stage.games[0].measures;
        let slower = |of: fn(&Samples) -> Option<f64>| {
            [of(&measures.calls_up), of(&measures.calls_down)]
                .into_iter()
                .flatten()
                .reduce(f64::max)
        };
        let seconds = (stage.network.now() - stage.start).as_secs_f64();
        Self {
            name,
            staleness_ms: measures.staleness.median_ms().map(f64::round),
            staleness_p99_ms: measures.staleness.p99_ms().map(f64::round),
            call_latency_ms: slower(Samples::median_ms).map(f64::round),
            call_latency_p99_ms: slower(Samples::p99_ms).map(f64::round),
            throughput_kb_per_s: (measures.received as f64 / seconds / 100.0).round() / 10.0,
            recovery_ms: recovery.map(|time| (time.as_secs_f64() * 1000.0).round()),
            queue_ms: stage.queue.median_ms().map(f64::round),
            note: String::new(),
            target: "",
            target_met: false,
            verified: false,
        }
    }
}

/// The figures, and under them each profile's target.
pub fn table(rows: &[Row]) -> String {
    let heading = [
        "profile",
        "stale ms",
        "p99",
        "call ms",
        "p99",
        "kB/s",
        "recovery ms",
        "queue ms",
        "target",
        "verified",
    ];
    let mut cells = vec![heading.map(String::from).to_vec()];
    let mut targets = String::new();
    for row in rows {
        let figures = [
            row.staleness_ms,
            row.staleness_p99_ms,
            row.call_latency_ms,
            row.call_latency_p99_ms,
            Some(row.throughput_kb_per_s),
            row.recovery_ms,
            row.queue_ms,
        ];
        let mut line = vec![row.name.clone()];
        line.extend(figures.map(|value| value.map_or("none".to_owned(), figure)));
        line.push(if row.target_met { "met" } else { "MISSED" }.to_owned());
        line.push(row.verified.to_string());
        cells.push(line);
        targets += &format!("{}: {}", row.name, row.target);
        if !row.note.is_empty() {
            targets += &format!(" ({})", row.note);
        }
        targets += "\n";
    }
    format!("{}\n{targets}", onrep_workloads::table(&cells))
}
