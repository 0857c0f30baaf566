//! What a player can switch, to feel what a bad link does and what hides it.

use std::time::Duration;

use onrep::link::Conditions;

/// Added round trips in milliseconds, and losses each way in percent.
const LAGS: [u32; 4] = [0, 60, 150, 300];
const LOSSES: [u32; 4] = [0, 5, 15, 30];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    Lag,
    Loss,
    Prediction,
    Interpolation,
    /// Outlines where the server has the players.
    Truth,
}

impl Switch {
    /// In the order of their number keys, from 1.
    pub const ALL: [Self; 5] =
        [Self::Lag, Self::Loss, Self::Prediction, Self::Interpolation, Self::Truth];

    pub fn label(self) -> &'static str {
        match self {
            Self::Lag => "added lag",
            Self::Loss => "added loss",
            Self::Prediction => "prediction",
            Self::Interpolation => "interpolation",
            Self::Truth => "server's positions",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Switches {
    lag: u32,
    loss: u32,
    pub prediction: bool,
    pub interpolation: bool,
    pub truth: bool,
}

impl Default for Switches {
    fn default() -> Self {
        Self { lag: 0, loss: 0, prediction: true, interpolation: true, truth: true }
    }
}

impl Switches {
    /// Moves a switch on to its next setting.
    pub fn flip(&mut self, switch: Switch) {
        let next = |all: [u32; 4], now| all.into_iter().find(|next| *next > now).unwrap_or(0);
        match switch {
            Switch::Lag => self.lag = next(LAGS, self.lag),
            Switch::Loss => self.loss = next(LOSSES, self.loss),
            Switch::Prediction => self.prediction ^= true,
            Switch::Interpolation => self.interpolation ^= true,
            Switch::Truth => self.truth ^= true,
        }
    }

    pub fn setting(&self, switch: Switch) -> String {
        let state = |on| if on { "on" } else { "off" }.to_owned();
        match switch {
            Switch::Lag => format!("{} ms", self.lag),
            Switch::Loss => format!("{}%", self.loss),
            Switch::Prediction => state(self.prediction),
            Switch::Interpolation => state(self.interpolation),
            Switch::Truth => state(self.truth),
        }
    }

    pub fn conditions(&self) -> Conditions {
        let delay = Duration::from_millis(self.lag.into()) / 2;
        let loss = f64::from(self.loss) / 100.0;
        Conditions::default().delay(delay).jitter(delay / 10).loss(loss)
    }
}
