//! The growth workload: inputs whose cost could grow faster than their size.
//!
//! Each [`Case`] is played at its size and at ten times that, in simulated time, and is timed in
//! thread CPU time. To add one, write its `Case` in a file of its own and list it in [`CASES`].

mod budgets;
mod calls;
mod case;
mod cull;
mod edits;
mod enums;
mod inventory;
mod large_value;
mod levels;
mod mirror;
mod owners;
mod references;
mod replies;
mod row;
mod sessions;
mod stage;
mod units;
mod viewers;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use onrep_workloads::Report;

use self::case::{Case, Trial};
use self::row::Row;

const CASES: &[Case] = &[
    viewers::VIEWERS,
    budgets::MOVERS,
    budgets::BACKLOG,
    budgets::SIGHT,
    cull::SHRUNKEN_CULL,
    sessions::LEAVES,
    sessions::JOINS,
    calls::LARGE_CALLS,
    owners::OWNER_CHAIN,
    large_value::LARGE_VALUE,
    edits::BYTE_EDIT,
    edits::MAP_EDIT,
    edits::MAP_INSERT,
    references::AT_ONCE,
    references::GRADUALLY,
    inventory::PREDICTED_INVENTORY,
    enums::ENUM_ELEMENTS,
    levels::ROTATIONS,
    levels::CELLS,
    replies::REPLIES,
    replies::LATER_REPLIES,
    mirror::MIRROR,
];

/// How many times larger the second trial of a case is.
const GROWTH: usize = 10;

#[derive(Clone, clap::Args)]
pub struct Growth {
    /// Play only these rows
    #[arg(long, value_name = "NAME,..", value_delimiter = ',', value_parser = names())]
    only: Vec<String>,
    /// Start from this share of each row's size, for a quick run
    #[arg(long, value_name = "PERCENT", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=1000))]
    scale: u16,
    /// Seed of the worlds and their writes
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// End the output with one line of JSON
    #[arg(long)]
    pub json: bool,
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(CASES.iter().map(|case| case.name))
}

fn play(case: &Case, options: &Growth) -> Result<Row> {
    let measure = |size| {
        let measured = (case.measure)(Trial { size, seed: options.seed });
        measured.with_context(|| format!("{} at a size of {size}", case.name))
    };
    let size = (case.size * usize::from(options.scale)).div_ceil(100);
    Ok(Row::new(case, size, &measure(size)?, &measure(size * GROWTH)?))
}

pub fn run(options: &Growth) -> Result<Report> {
    let mut rows = Vec::new();
    for case in CASES {
        if options.only.is_empty() || options.only.iter().any(|name| name == case.name) {
            rows.push(play(case, options)?);
        }
    }
    println!("{}", row::tables(&rows));
    let mut report = Report { verified: rows.iter().all(|row| row.verified), ..Report::default() };
    report.set("seed", options.seed);
    report.set("targets_met", rows.iter().all(|row| row.target_met));
    report.set("rows", serde_json::to_value(rows)?);
    Ok(report)
}
