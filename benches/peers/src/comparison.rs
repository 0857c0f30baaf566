//! A figure is shown only if its run ended well and was verified. Any other run shows why not.

use std::{
    env, fmt,
    path::Path,
    process::{Command, Output},
    time::Instant,
};

use onrep_workloads::{Report, Workload, figure, table};
use serde::{Serialize, Serializer};

use crate::{
    game::OUTDATED_REPLICAS,
    measure::STALE_TICKS,
    plan::{Compared, Contender},
};

#[derive(Serialize)]
pub struct Run {
    #[serde(serialize_with = "by_name")]
    pub workload: Compared,
    pub contender: Contender,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Report(Report),
    Failure { summary: &'static str, detail: String },
}

#[derive(Serialize)]
pub struct Comparison(pub Vec<Run>);

fn by_name<S: Serializer>(workload: &Compared, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(workload.name())
}

impl Run {
    pub fn number(&self, key: &str) -> Option<f64> {
        match &self.outcome {
            Outcome::Report(report) => report.number(key),
            Outcome::Failure { .. } => None,
        }
    }

    pub fn status(&self) -> &'static str {
        match self.outcome {
            Outcome::Report(_) => "verified",
            Outcome::Failure { summary, .. } => summary,
        }
    }
}

impl Comparison {
    pub fn measure(runs: Vec<(Compared, Contender)>) -> Self {
        let run = |(workload, contender): (Compared, Contender)| {
            eprint!("{}: {} ... ", workload.name(), contender.label());
            let start = Instant::now();
            let outcome = match launch(workload, contender) {
                Ok(output) => read(&output),
                Err(error) => {
                    Outcome::Failure { summary: "failed to run", detail: error.to_string() }
                }
            };
            let run = Run { workload, contender, outcome };
            eprintln!("{}, {:.0} s", run.status(), start.elapsed().as_secs_f64());
            run
        };
        Self(runs.into_iter().map(run).collect())
    }

    /// The runs, grouped by workload.
    pub fn workloads(&self) -> impl Iterator<Item = (Compared, &[Run])> {
        self.0.chunk_by(|a, b| a.workload == b.workload).map(|runs| (runs[0].workload, runs))
    }
}

fn launch(workload: Compared, contender: Contender) -> std::io::Result<Output> {
    let mut command;
    if let Some(peer) = contender.peer() {
        command = Command::new(env::current_exe()?);
        match workload {
            Compared::Live | Compared::Battle => command.arg("game"),
            Compared::Uniform(_) => command.args(["one", peer]),
        };
    } else {
        command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
        command.args(["run", "--quiet", "--release", "-p", "onrep-bench", "--"]);
    }
    command.arg(workload.name()).args(contender.flags(workload)).arg("--json").output()
}

fn read(output: &Output) -> Outcome {
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let from = |mark: &'static str| {
        stderr.lines().skip_while(move |line| !line.to_lowercase().contains(mark))
    };
    let report = stdout.lines().last().and_then(|line| serde_json::from_str::<Report>(line).ok());
    let (summary, detail) = match report {
        Some(report) if !report.verified => {
            ("wrong state", "clients differ from the server".into())
        }
        Some(report) if output.status.success() => return Outcome::Report(report),
        // A panic's message is on the line after its place.
        _ => match (from("panicked at").nth(1), from("error").next()) {
            (Some(message), _) => ("panics", message.into()),
            (None, Some(error)) => ("failed to run", error.into()),
            (None, None) => ("failed to run", format!("no usable report; {}", output.status)),
        },
    };
    Outcome::Failure { summary, detail }
}

/// The heading and JSON key of each figure shown for a workload.
fn columns(workload: Compared) -> &'static [(&'static str, &'static str)] {
    match workload {
        Compared::Live | Compared::Battle => &[
            ("tick ms", "tick_ms"),
            ("p99 ms", "tick_p99_ms"),
            ("apply ms", "apply_ms"),
            ("B/client/tick", "bytes_per_client_tick"),
            ("heap B/pair", "heap_bytes_per_pair"),
            ("stale ticks", "staleness_ticks"),
            ("link ticks", "link_ticks"),
        ],
        Compared::Uniform(Workload::Join) => {
            &[("server ms", Report::JOIN_MS), ("bytes", Report::JOIN_BYTES)]
        }
        Compared::Uniform(Workload::Inventory) => &[
            ("tick ms", "tick_ms"),
            ("change B", "change_bytes"),
            ("push B", "push_bytes"),
            ("remove B", "remove_bytes"),
        ],
        _ => &[
            ("tick ms", "tick_ms"),
            ("p99 ms", "tick_p99_ms"),
            ("apply ms", "apply_ms"),
            ("B/client/tick", "bytes_per_client_tick"),
            ("heap B/pair", "heap_bytes_per_pair"),
        ],
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (workload, runs) in self.workloads() {
            let headings = columns(workload).iter().map(|&(heading, _)| heading);
            let heading = [workload.name()].into_iter().chain(headings).chain(["result"]);
            let mut rows = vec![heading.map(String::from).collect()];
            let mut notes = String::new();
            for run in runs {
                let label = run.contender.label();
                let mut row = vec![label.to_owned()];
                let cell = |&(_, key): &(_, _)| run.number(key).map(figure).unwrap_or_default();
                row.extend(columns(workload).iter().map(cell));
                row.push(run.status().to_owned());
                rows.push(row);
                if let Outcome::Failure { detail, .. } = &run.outcome {
                    notes += &format!("- {label}: {detail}\n");
                }
                if let Some((stale, ticks)) = run.number(STALE_TICKS).zip(run.number("ticks"))
                    && stale > 0.0
                {
                    notes +=
                        &format!("- {label}: a client was behind after {stale} of {ticks} ticks\n");
                }
                if let Some(count) = run.number(OUTDATED_REPLICAS).filter(|count| *count > 0.0) {
                    notes += &format!("- {label}: {count} replicas ended with an old value\n");
                }
            }
            writeln!(f, "{}", table(&rows))?;
            if !notes.is_empty() {
                writeln!(f, "{notes}")?;
            }
        }
        writeln!(
            f,
            "In live and battle, both libraries send quantised numbers over the same mixed links. \
             bevy_replicon has no budget.\n\
             The hand-written layer is a diff for the inventory. Elsewhere it stops replicating \
             quiet entities, and can lose changes.\nnaia runs without its bandwidth cap and jitter \
             buffer. In the royale, both peers' times include a hand-written grid."
        )
    }
}
