//! Game time as decimal seconds. A double would lose nanoseconds, so the digits are used as they are.

use std::time::Duration;

use crate::json::{Cursor, Parsed};
use crate::wire::messages::TimeScale;

/// About 126 years, which leaves clocks room to count signed nanoseconds.
const MAX_SECONDS: f64 = 4e9;
/// A decimal of this many digits comes back from a double as it was.
const EXACT_DIGITS: usize = 15;

/// A number, or a string if a double could lose some of its digits.
pub(super) fn to_json(time: Duration) -> String {
    let nanos = format!("{:09}", time.subsec_nanos());
    let fraction = match nanos.trim_end_matches('0') {
        "" => "0",
        digits => digits,
    };
    let whole = time.as_secs().to_string();
    if whole.len() + fraction.len() <= EXACT_DIGITS {
        format!("{whole}.{fraction}")
    } else {
        format!(r#""{whole}.{fraction}""#)
    }
}

pub(super) fn read(cursor: &mut Cursor<'_>) -> Parsed<Duration> {
    let start = *cursor;
    let text = match cursor.peek() {
        b'"' => cursor.string()?,
        _ => cursor.number("a number of seconds")?.into(),
    };
    match text.parse::<f64>() {
        Ok(seconds @ 0.0..=MAX_SECONDS) => {
            // `abs` is for -0.
            Ok(from_digits(&text).unwrap_or_else(|| Duration::from_secs_f64(seconds.abs())))
        }
        _ => Err(start.expected(&format!("0 to {MAX_SECONDS} seconds"))),
    }
}

pub(crate) fn read_scale(cursor: &mut Cursor<'_>) -> Parsed<f32> {
    let start = *cursor;
    match cursor.number("a time scale")?.parse::<f32>() {
        Ok(scale) if TimeScale::RANGE.contains(&scale) => Ok(scale.abs()),
        _ => Err(start.expected("a time scale from 0 to 1000")),
    }
}

/// `None` if the number has a sign or an exponent.
fn from_digits(text: &str) -> Option<Duration> {
    if text.contains(['e', 'E']) {
        return None;
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    // Padded with zeros, or cut, to nine digits.
    let nanos = format!("{fraction:0<9.9}");
    Some(Duration::new(whole.parse().ok()?, nanos.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Duration {
        read(&mut Cursor::new(text)).unwrap()
    }

    #[test]
    fn every_nanosecond_survives_even_a_double() {
        for seconds in [0, 1, 999_999, 1_000_000, 3_999_999_999] {
            for nanos in [0, 1, 250_000_000, 999_999_999] {
                let time = Duration::new(seconds, nanos);
                let text = to_json(time);
                assert_eq!(parse(&text), time);
                if let Ok(double) = text.parse::<f64>() {
                    assert_eq!(parse(&double.to_string()), time);
                    assert_eq!(parse(&format!("{double:e}")), time);
                }
            }
        }
    }

    #[test]
    fn other_spellings_are_read() {
        assert_eq!(parse("12"), Duration::from_secs(12));
        assert_eq!(parse("-0.0"), Duration::ZERO);
        assert_eq!(parse("1e-09"), Duration::from_nanos(1));
        assert_eq!(parse("0.1234567891"), Duration::from_nanos(123_456_789));
    }
}
