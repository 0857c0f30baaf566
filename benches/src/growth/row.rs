//! What one case measured at both sizes.

use onrep_workloads::{figure, table};
use serde::Serialize;

use super::case::{Case, Measured};

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: &'static str,
    pub input: &'static str,
    pub cost: &'static str,
    pub size: usize,
    pub cost_ms: f64,
    pub tenfold_cost_ms: f64,
    /// The second cost over the first.
    pub ratio: f64,
    pub max_ratio: Option<f64>,
    pub comparisons: Vec<ComparisonRow>,
    pub target_met: bool,
    pub verified: bool,
}

#[derive(Debug, Serialize)]
pub struct ComparisonRow {
    pub what: &'static str,
    pub value: f64,
    pub tenfold_value: f64,
    pub at_most: f64,
}

impl ComparisonRow {
    fn is_met(&self) -> bool {
        self.value <= self.at_most && self.tenfold_value <= self.at_most
    }
}

impl Row {
    pub fn new(case: &Case, size: usize, small: &Measured, large: &Measured) -> Self {
        let comparisons: Vec<_> = (small.comparisons.iter().zip(&large.comparisons))
            .map(|(small, large)| ComparisonRow {
                what: small.what,
                value: small.value,
                tenfold_value: large.value,
                at_most: small.at_most,
            })
            .collect();
        let ratio = large.cost_ms / small.cost_ms;
        Self {
            name: case.name,
            input: case.input,
            cost: case.cost,
            size,
            cost_ms: small.cost_ms,
            tenfold_cost_ms: large.cost_ms,
            ratio,
            max_ratio: case.max_ratio,
            target_met: case.max_ratio.is_none_or(|most| ratio <= most)
                && comparisons.iter().all(ComparisonRow::is_met),
            comparisons,
            verified: small.verified && large.verified,
        }
    }
}

/// The costs, the comparisons, and under them what each row plays.
pub fn tables(rows: &[Row]) -> String {
    let heading = |names: &[&str]| vec![names.iter().copied().map(String::from).collect()];
    let mut costs: Vec<Vec<String>> =
        heading(&["row", "N", "ms", "ms at 10 N", "ratio", "at most", "target", "verified"]);
    let mut comparisons = heading(&["comparison", "at N", "at 10 N", "at most"]);
    let mut legend = String::new();
    for row in rows {
        let mut line = vec![row.name.to_owned()];
        line.extend([row.size as f64, row.cost_ms, row.tenfold_cost_ms, row.ratio].map(figure));
        line.push(row.max_ratio.map(figure).unwrap_or_default());
        line.push(if row.target_met { "met" } else { "MISSED" }.to_owned());
        line.push(row.verified.to_string());
        costs.push(line);
        for comparison in &row.comparisons {
            let mut line = vec![format!("{}: {}", row.name, comparison.what)];
            let figures = [comparison.value, comparison.tenfold_value, comparison.at_most];
            line.extend(figures.map(figure));
            comparisons.push(line);
        }
        legend += &format!("{}: {}. Timed: {}.\n", row.name, row.input, row.cost);
    }
    format!("{}\n{}\n{legend}", table(&costs), table(&comparisons))
}
