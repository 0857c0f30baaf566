//! A target is judged on figures of one comparison only, and is never met by a missing figure.

use onrep_workloads::{Report, Workload, figure};
use serde::Serialize;

use crate::{
    comparison::{Comparison, Run},
    plan::{
        Compared,
        Contender::{self, *},
    },
};

#[derive(Clone, Copy)]
enum Bound {
    /// The best of these contenders' figures, over ours, is at least this.
    TimesBetter(f64, &'static [Contender], &'static str),
    /// Ours is strictly under both peers'.
    BeatsPeers,
    /// Ours, over our own in the small world, is at most this.
    Growth(f64),
    Bytes(f64),
}

const PEERS: &[Contender] = &[Replicon, Naia];

const fn times(factor: f64) -> Bound {
    Bound::TimesBetter(factor, PEERS, "the better peer")
}

const TARGETS: &[(Workload, &str, Contender, Bound)] = &[
    (Workload::Swarm, "tick_ms", Onrep, times(50.0)),
    (Workload::Swarm, "tick_ms", OnrepQuantised, times(50.0)),
    (Workload::Swarm, "tick_ms", OnrepLossy, times(50.0)),
    (Workload::Swarm, "tick_ms", OnrepQuantisedLossy, times(50.0)),
    (Workload::Swarm, "apply_ms", Onrep, times(1.0)),
    (Workload::Swarm, "bytes_per_client_tick", Onrep, Bound::Bytes(15_000.0)),
    (Workload::Swarm, "bytes_per_client_tick", OnrepQuantised, Bound::Bytes(5_200.0)),
    (Workload::Swarm, "heap_bytes_per_pair", Onrep, Bound::Bytes(32.0)),
    (
        Workload::Idle,
        "tick_ms",
        Onrep,
        Bound::TimesBetter(10.0, &[RepliconByHand], "the hand-written layer"),
    ),
    (Workload::Idle, "tick_ms", Onrep, Bound::Growth(2.0)),
    (Workload::Royale, "tick_ms", Onrep, times(5.0)),
    (Workload::Join, Report::JOIN_MS, Onrep, Bound::BeatsPeers),
    (Workload::Join, Report::JOIN_BYTES, Onrep, Bound::BeatsPeers),
    (Workload::Inventory, "change_bytes", Onrep, Bound::Bytes(24.0)),
    (Workload::Inventory, "push_bytes", Onrep, Bound::Bytes(24.0)),
    (Workload::Inventory, "remove_bytes", Onrep, Bound::Bytes(24.0)),
];

#[derive(Serialize)]
pub struct Verdict {
    workload: &'static str,
    measure: &'static str,
    contender: Contender,
    target: String,
    /// A ratio or a number of bytes, as `unit` says.
    measured: Option<f64>,
    unit: &'static str,
    /// How many times better ours is than bevy_replicon with the hand-written layer, which any
    /// claim of speed must also quote.
    ratio_to_hand_written: Option<f64>,
    met: Option<bool>,
}

pub fn judge(comparison: &Comparison) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for (workload, runs) in comparison.workloads() {
        let Compared::Uniform(workload) = workload else { continue };
        for &(_, key, contender, bound) in TARGETS.iter().filter(|target| target.0 == workload) {
            verdicts.push(verdict(workload, runs, key, contender, bound));
        }
    }
    verdicts
}

fn verdict(
    workload: Workload,
    runs: &[Run],
    key: &'static str,
    contender: Contender,
    bound: Bound,
) -> Verdict {
    let best = |among: &[Contender]| {
        let runs = runs.iter().filter(|run| among.contains(&run.contender));
        runs.filter_map(|run| run.number(key)).reduce(f64::min)
    };
    let ours = best(&[contender]);
    let advantage = |among| Some(best(among)? / ours?);
    let (target, measured, unit) = match bound {
        Bound::TimesBetter(factor, among, whom) => {
            (format!(">= {factor}x {whom}"), advantage(among), "x")
        }
        Bound::BeatsPeers => ("> 1x the better peer".into(), advantage(PEERS), "x"),
        Bound::Growth(factor) => {
            let growth = advantage(&[OnrepSmallWorld]).map(f64::recip);
            (format!("<= {factor}x the cost of 10,000 actors"), growth, "x")
        }
        Bound::Bytes(limit) => (format!("<= {} B", figure(limit)), ours, "B"),
    };
    let met = measured.map(|measured| match bound {
        Bound::TimesBetter(factor, ..) => measured >= factor,
        Bound::BeatsPeers => measured > 1.0,
        Bound::Growth(limit) | Bound::Bytes(limit) => measured <= limit,
    });
    Verdict {
        workload: workload.name(),
        measure: key,
        contender,
        target,
        measured,
        unit,
        ratio_to_hand_written: advantage(&[RepliconByHand]),
        met,
    }
}

pub fn table(verdicts: &[Verdict]) -> String {
    let heading = ["measure", "run", "target", "measured", "result", "vs hand-written"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for verdict in verdicts {
        let cell = |value: Option<f64>, unit| {
            value.map(|value| format!("{} {unit}", figure(value))).unwrap_or_default()
        };
        let result = match verdict.met {
            Some(true) => "met",
            Some(false) => "MISSED",
            None => "not measured",
        };
        rows.push(vec![
            format!("{} {}", verdict.workload, verdict.measure),
            verdict.contender.label().to_owned(),
            verdict.target.clone(),
            cell(verdict.measured, verdict.unit),
            result.to_owned(),
            cell(verdict.ratio_to_hand_written, "x"),
        ]);
    }
    onrep_workloads::table(&rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comparison::Outcome;

    fn judged(workload: Workload, ticks: &[(Contender, f64)]) -> Vec<(Option<f64>, Option<bool>)> {
        let run = |&(contender, ms): &(Contender, f64)| {
            let report = Report { tick_ms: Some(ms), verified: true, ..Report::default() };
            Run {
                workload: Compared::Uniform(workload),
                contender,
                outcome: Outcome::Report(report),
            }
        };
        let verdicts = judge(&Comparison(ticks.iter().map(run).collect()));
        verdicts.iter().map(|verdict| (verdict.measured, verdict.met)).collect()
    }

    #[test]
    fn ratio_is_to_the_faster_unaided_peer() {
        let ticks = [(Onrep, 2.0), (Replicon, 200.0), (RepliconByHand, 1.0), (Naia, 8.0)];
        assert_eq!(judged(Workload::Royale, &ticks), [(Some(4.0), Some(false))]);
    }

    #[test]
    fn idle_is_held_to_the_hand_written_layer_and_its_own_small_world() {
        let ticks =
            [(Onrep, 1.0), (OnrepSmallWorld, 0.25), (Replicon, 900.0), (RepliconByHand, 10.0)];
        let expected = [(Some(10.0), Some(true)), (Some(4.0), Some(false))];
        assert_eq!(judged(Workload::Idle, &ticks), expected);
    }

    #[test]
    fn missing_figure_meets_nothing() {
        assert_eq!(judged(Workload::Royale, &[(Naia, 8.0)]), [(None, None)]);
        assert_eq!(judged(Workload::Royale, &[(Onrep, 8.0)]), [(None, None)]);
    }
}
