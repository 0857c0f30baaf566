//! The figures, their targets, and the table that shows both.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct Figures {
    /// The share of perfectly aimed rays that hit the head, for the worst kind of target.
    pub head_hits: f64,
    /// The 99th percentile of the time between a drawn impact or death and its effect.
    pub effect_error_ms: f64,
    pub platform_corrections_per_second: f64,
    pub seat_error_m: f64,
    pub worst_pop_m: f64,
    pub idle_upstream_bytes_per_second: f64,
    /// Whether every client had the server's world at the end.
    pub verified: bool,
    pub worst_target: String,
    /// How many of each were measured.
    pub shots: usize,
    pub effects: usize,
    pub transitions: usize,
}

/// A figure beside its target.
struct Row {
    key: &'static str,
    value: f64,
    target: f64,
    is_met: bool,
}

impl Figures {
    /// The worse of each figure, and the sum of each count.
    pub fn worst(self, other: Self) -> Self {
        Self {
            worst_target: if self.head_hits <= other.head_hits {
                self.worst_target
            } else {
                other.worst_target
            },
            head_hits: self.head_hits.min(other.head_hits),
            effect_error_ms: self.effect_error_ms.max(other.effect_error_ms),
            platform_corrections_per_second: self
                .platform_corrections_per_second
                .max(other.platform_corrections_per_second),
            seat_error_m: self.seat_error_m.max(other.seat_error_m),
            worst_pop_m: self.worst_pop_m.max(other.worst_pop_m),
            idle_upstream_bytes_per_second: self
                .idle_upstream_bytes_per_second
                .max(other.idle_upstream_bytes_per_second),
            verified: self.verified && other.verified,
            shots: self.shots + other.shots,
            effects: self.effects + other.effects,
            transitions: self.transitions + other.transitions,
        }
    }

    fn rows(&self) -> [Row; 6] {
        let at_least = |key, value, target| Row { key, value, target, is_met: value >= target };
        let at_most = |key, value, target| Row { key, value, target, is_met: value <= target };
        [
            at_least("head_hits", self.head_hits, 0.99),
            at_most("effect_error_ms", self.effect_error_ms, 15.0),
            at_most("platform_corrections_per_second", self.platform_corrections_per_second, 0.5),
            at_most("seat_error_m", self.seat_error_m, 0.01),
            at_most("worst_pop_m", self.worst_pop_m, 0.25),
            at_most("idle_upstream_bytes_per_second", self.idle_upstream_bytes_per_second, 600.0),
        ]
    }

    pub fn are_targets_met(&self) -> bool {
        self.verified && self.rows().iter().all(|row| row.is_met)
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:32} {:>9} {:>7}", "", "measured", "target")?;
        for Row { key, value, target, is_met } in self.rows() {
            writeln!(f, "{key:32} {value:9.4} {target:7}{}", if is_met { "" } else { "  MISSED" })?;
        }
        let Self { shots, effects, transitions, worst_target, .. } = self;
        writeln!(
            f,
            "{shots} shots, {effects} effects and {transitions} changes of parent or confirmations"
        )?;
        writeln!(f, "hardest to hit: {worst_target}")?;
        f.write_str(if self.verified { "verified" } else { "NOT verified" })
    }
}
