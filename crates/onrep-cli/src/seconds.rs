//! Times in a replay, as they are typed and shown.
//!
//! A time is shown rounded up to the millisecond. So one that is copied from the output into
//! `--at` is never before the tick that it stood for.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};

/// A time from the start of a replay.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seconds(pub(crate) Duration);

impl Seconds {
    /// The time that `option` gave, if a replay of this `length` has it.
    pub(crate) fn within(self, length: Duration, option: &str) -> Result<Duration> {
        let end = Self(length);
        ensure!(
            self.millis() <= end.millis(),
            "{option} {self} is past the end of the replay; give a time from 0 to {end}"
        );
        Ok(self.0.min(length))
    }

    fn millis(self) -> u128 {
        self.0.as_nanos().div_ceil(1_000_000)
    }
}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let cause = match text.parse::<f64>() {
            Ok(number) if let Ok(time) = Duration::try_from_secs_f64(number) => {
                return Ok(Self(time));
            }
            Ok(number) if number < 0.0 => "it is negative",
            Ok(number) if number > 0.0 => "it is past the end of any replay",
            _ => "it is not a number",
        };
        Err(format!("{cause}; give seconds from the start of the replay, such as 12.5"))
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.millis();
        f.pad(&format!("{}.{:03}", millis / 1000, millis % 1000))
    }
}
