//! A profile's tables, which the text and the page share, and their form as text.
//!
//! Every name is escaped, since the text may reach a terminal.

use std::fmt;

use super::report::total_bits;
use super::{Cost, Profile};
use crate::text::Escaped;

pub(super) const OVERHEAD: &str = "(overhead)";
/// Cells are padded to at most this many characters. Formatting panics on a width past 16 bits.
const MAX_WIDTH: usize = 80;

pub(super) struct Table<'a> {
    pub(super) title: &'static str,
    pub(super) columns: &'static [&'static str],
    pub(super) rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    /// A name, then figures.
    pub(super) cells: Vec<String>,
    pub(super) bar: Option<Bar<'a>>,
}

/// The bar that the page draws beside a row.
pub(super) struct Bar<'a> {
    /// The actor type that gives it its colour, or `None` for overhead.
    pub(super) actor: Option<&'a str>,
    /// The row's share of the table's bits.
    pub(super) share: f64,
}

/// With a comma between thousands.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn cost_table<'a>(title: &'static str, costs: &'a [Cost]) -> Table<'a> {
    let total = total_bits(costs).max(1) as f64;
    let row = |cost: &'a Cost| {
        let share = cost.bits as f64 / total;
        let each = cost.bits as f64 / cost.count as f64;
        let cells = vec![
            cost.label(),
            grouped(cost.bits),
            percent(share),
            grouped(cost.count),
            format!("{each:.1}"),
        ];
        Row { cells, bar: Some(Bar { actor: cost.actor.as_deref(), share }) }
    };
    Table {
        title,
        columns: &["what", "bits", "share", "times", "bits each"],
        rows: costs.iter().map(row).collect(),
    }
}

impl Profile {
    pub(super) fn summary(&self) -> String {
        let sent = grouped(self.bytes_sent());
        let received = grouped(self.bytes_received());
        format!("{sent} bytes sent and {received} received in {:.1} s", self.duration.as_secs_f64())
    }

    /// The tables that have any rows.
    pub(super) fn tables(&self) -> impl Iterator<Item = Table<'_>> {
        let tables = [
            self.actor_table(),
            cost_table("Sent, by property and call", &self.sent),
            cost_table("Received", &self.received),
            self.connection_table(),
        ];
        tables.into_iter().filter(|table| !table.rows.is_empty())
    }

    fn actor_table(&self) -> Table<'_> {
        let total = total_bits(&self.sent).max(1) as f64;
        let mut rows = Vec::new();
        for (actor, bits) in self.by_actor() {
            let share = bits as f64 / total;
            let cells = vec![actor.unwrap_or(OVERHEAD).into(), grouped(bits), percent(share)];
            rows.push(Row { cells, bar: Some(Bar { actor, share }) });
        }
        Table { title: "Sent, by actor type", columns: &["actor type", "bits", "share"], rows }
    }

    fn connection_table(&self) -> Table<'_> {
        let columns = &[
            "client",
            "round trip",
            "loss",
            "bytes sent",
            "received",
            "sent B/s",
            "budget",
            "starved",
        ];
        let mut rows = Vec::new();
        for (client, stats) in &self.connections {
            let cells = vec![
                client.get().to_string(),
                stats.round_trip.map_or("-".into(), |time| format!("{} ms", time.as_millis())),
                percent(stats.loss),
                grouped(stats.bytes_sent),
                grouped(stats.bytes_received),
                grouped(stats.send_rate.round() as u64),
                stats.budget_use.map_or("-".into(), percent),
                grouped(stats.starved_actors as u64),
            ];
            rows.push(Row { cells, bar: None });
        }
        Table { title: "Connections", columns, rows }
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading: Vec<String> = self.columns.iter().map(|name| name.to_string()).collect();
        let mut lines = vec![heading];
        for row in &self.rows {
            lines.push(row.cells.iter().map(|cell| Escaped(cell).to_string()).collect());
        }
        let mut widths = vec![0; self.columns.len()];
        for line in &lines {
            for (width, cell) in widths.iter_mut().zip(line) {
                *width = cell.chars().count().clamp(*width, MAX_WIDTH);
            }
        }

        write!(f, "{}", self.title)?;
        for line in &lines {
            // The name is aligned left, and the figures right.
            write!(f, "\n  {:width$}", line[0], width = widths[0])?;
            for (cell, width) in line.iter().zip(&widths).skip(1) {
                write!(f, "  {cell:>width$}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", Escaped(&self.name), self.summary())?;
        for table in self.tables() {
            write!(f, "\n\n{table}")?;
        }
        Ok(())
    }
}
