//! A profile's tables, which the text and the page share. No name can steer a terminal.

use std::fmt;

use super::report::total_bits;
use super::{Cost, Profile};
use crate::text::Escaped;

pub(super) const OVERHEAD: &str = "(overhead)";

pub(super) struct Table<'a> {
    pub(super) title: &'static str,
    pub(super) columns: &'static [&'static str],
    pub(super) rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    /// A name, then figures.
    pub(super) cells: Vec<String>,
    /// The actor type that it belongs to, and its share of the table's bits.
    pub(super) bar: Option<(Option<&'a str>, f64)>,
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

fn costs<'a>(title: &'static str, costs: &'a [Cost]) -> Table<'a> {
    let total = total_bits(costs).max(1) as f64;
    let row = |cost: &'a Cost| {
        let (share, each) = (cost.bits as f64 / total, cost.bits as f64 / cost.count as f64);
        let cells = vec![
            cost.label(),
            grouped(cost.bits),
            percent(share),
            grouped(cost.count),
            format!("{each:.1}"),
        ];
        Row { cells, bar: Some((cost.actor.as_deref(), share)) }
    };
    Table {
        title,
        columns: &["what", "bits", "share", "times", "bits each"],
        rows: costs.iter().map(row).collect(),
    }
}

impl Profile {
    pub(super) fn summary(&self) -> String {
        let (sent, received) =
            (grouped(self.bytes_sent()), grouped(total_bits(&self.received) / 8));
        format!("{sent} bytes sent and {received} received in {:.1} s", self.duration.as_secs_f64())
    }

    /// Those that have rows.
    pub(super) fn tables(&self) -> impl Iterator<Item = Table<'_>> {
        let total = total_bits(&self.sent).max(1) as f64;
        let actors = self.by_actor().into_iter().map(|(actor, bits)| {
            let share = bits as f64 / total;
            let cells = vec![actor.unwrap_or(OVERHEAD).into(), grouped(bits), percent(share)];
            Row { cells, bar: Some((actor, share)) }
        });
        let connections = self.connections.iter().map(|(client, stats)| {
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
            Row { cells, bar: None }
        });
        let tables = [
            Table {
                title: "Sent, by actor type",
                columns: &["actor type", "bits", "share"],
                rows: actors.collect(),
            },
            costs("Sent, by property and call", &self.sent),
            costs("Received", &self.received),
            Table {
                title: "Connections",
                columns: &[
                    "client",
                    "round trip",
                    "loss",
                    "bytes sent",
                    "received",
                    "sent B/s",
                    "budget",
                    "starved",
                ],
                rows: connections.collect(),
            },
        ];
        tables.into_iter().filter(|table| !table.rows.is_empty())
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", Escaped(&self.name), self.summary())?;
        for Table { title, columns, rows } in self.tables() {
            let mut lines: Vec<Vec<String>> =
                vec![columns.iter().map(|name| Escaped(name).to_string()).collect()];
            lines.extend(
                rows.iter()
                    .map(|row| row.cells.iter().map(|cell| Escaped(cell).to_string()).collect()),
            );
            let width =
                |at: usize| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0);
            // Formatting panics on a width past 16 bits.
            let widths: Vec<_> = (0..columns.len()).map(|at| width(at).min(80)).collect();
            write!(f, "\n\n{title}")?;
            for line in &lines {
                write!(f, "\n  {:1$}", line[0], widths[0])?;
                for (cell, width) in line.iter().zip(&widths).skip(1) {
                    write!(f, "  {cell:>width$}")?;
                }
            }
        }
        Ok(())
    }
}
