//! How far loss with no queue may shrink the window.
//!
//! The floor lets a tick's state through at any rate of random loss. But a thin link that drops
//! what it cannot carry, with hardly any queue, looks the same, and there the floor would keep the
//! link overloaded. So heavy loss lifts the floor on trial. It stays lifted while the loss stays
//! lower, since then the loss was ours. Otherwise the loss is random, and the floor comes back.

use std::time::{Duration, Instant};

use super::round::Round;

/// Loss is measured over this many acknowledged packets, since a round may have only a few.
const SAMPLES: u32 = 32;
/// Loss is heavy when its share is this far above what is known to be random.
const HEAVY: f64 = 0.25;
/// The floor stays lifted while the loss is at most this part of what it was.
const IMPROVED: f64 = 0.65;
/// How long a finding is believed.
const MEMORY: Duration = Duration::from_secs(20);

#[derive(Clone, Default)]
pub struct Floor {
    finding: Option<Finding>,
    samples: u32,
    acked: u64,
    lost: u64,
}

#[derive(Clone, Copy)]
struct Finding {
    cause: Cause,
    /// The share that was lost with the floor in place.
    loss: f64,
    until: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Overload,
    Random,
}

pub enum Change {
    Lifted,
    /// The trial failed.
    Restored,
}

impl Floor {
    pub fn is_lifted(&self) -> bool {
        self.finding.is_some_and(|finding| finding.cause == Cause::Overload)
    }

    pub fn on_round(&mut self, round: &Round, now: Instant) -> Option<Change> {
        self.samples += round.samples;
        self.acked += round.acked;
        self.lost += round.lost;
        if self.samples < SAMPLES {
            return None;
        }
        let loss = self.lost as f64 / (self.lost + self.acked) as f64;
        let finding = self.finding.filter(|finding| now < finding.until);
        *self = Self { finding, ..Self::default() };

        let until = now + MEMORY;
        match finding {
            Some(before) if before.cause == Cause::Overload => {
                if loss <= IMPROVED * before.loss {
                    return None;
                }
                self.finding = Some(Finding { cause: Cause::Random, loss, until });
                Some(Change::Restored)
            }
            _ if loss > HEAVY + finding.map_or(0.0, |random| random.loss) => {
                self.finding = Some(Finding { cause: Cause::Overload, loss, until });
                Some(Change::Lifted)
            }
            _ => None,
        }
    }
}
