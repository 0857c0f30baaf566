//! Saves whose integers a tool has rounded. Format 1 left them bare, so jq 1.6 and JavaScript
//! changed any past 2^53.
//!
//! The lost digits cannot be brought back. A level actor's id proves the damage, since its key says
//! what it was, and that is an error. Any other integer can only look rounded, as a true one may by
//! chance, and that is a warning.

use crate::ids::ActorId;
use crate::json::{Cursor, EXACT_INTEGERS, Fault, Parsed};

pub(in crate::save) const ADVICE: &str = "A tool that holds numbers as doubles, such as jq 1.6 or \
    JavaScript, changes the integers past 2^53 in a save of format 1. Load a copy from before the \
    tool, and save it again, since format 2 is safe from this. With no such copy, replace each id \
    in `destroyed` with its level key, or those actors come back; remove the `id` beside each \
    `level_key`; and correct every other integer of 16 digits or more, such as an owner";

/// What `u64::MAX` rounds to. A larger number was never one of onrep's bare integers.
const LARGEST: f64 = u64::MAX as f64;
/// A path is cut to this length, so that long keys cannot make a report far larger than its file.
const MAX_PATH: usize = 200;

/// The bits of the double that is nearest to an id.
pub(super) fn as_double(id: ActorId) -> u64 {
    (id.0 as f64).to_bits()
}

pub(super) fn is_rounding_of(found: ActorId, original: ActorId) -> bool {
    found != original && as_double(found) == as_double(original) && looks_rounded(found.0.into())
}

/// Whether an integer is how a tool would write a double: in full, or as its shortest digits and
/// then zeros.
fn looks_rounded(integer: i128) -> bool {
    let double = integer as f64;
    double as i128 == integer || double.to_string() == integer.to_string()
}

/// The paths of the integers in a save of format 1 that may have been rounded.
///
/// A tool rounds every large integer, and lays the whole text out in its own way. So there are none
/// if the layout is still onrep's, or if any large integer is one that no tool would write.
pub(super) fn suspects(text: &str) -> Vec<String> {
    // jq and JavaScript write either a line break after the brace, or no space after the colon.
    if text.contains(r#"{"id": "#) {
        return Vec::new();
    }
    let mut survey = Survey::default();
    // The load reports a text that is not JSON. What came before the mistake still counts.
    _ = survey.value(&mut Cursor::new(text), 0);
    let Survey { destroyed, others, .. } = survey;
    if destroyed.has_exact {
        return Vec::new();
    }
    // A person may have corrected the others and overlooked `destroyed`.
    if others.has_exact { destroyed.rounded } else { [destroyed.rounded, others.rounded].concat() }
}

/// Adds the advice to a fault in a save of format 1, if rounding may be its cause.
pub(super) fn explain(text: &str, fault: &mut Fault) {
    // Some tools write a large integer with an exponent, which only its place shows to be one.
    let number_at_fault = Cursor::new(text.get(fault.at..).unwrap_or_default()).number("").ok();
    let has_exponent = number_at_fault.is_some_and(|it| it.contains(['e', 'E']) && is_large(it));
    if !fault.message.contains(ADVICE) && (has_exponent || !suspects(text).is_empty()) {
        fault.message = format!("{}. The cause may be rounding. {ADVICE}", fault.message);
    }
}

fn is_large(number: &str) -> bool {
    number.parse::<f64>().is_ok_and(|it| (EXACT_INTEGERS as f64..=LARGEST).contains(&it.abs()))
}

#[derive(Default)]
struct LargeIntegers {
    /// The paths of those that look rounded.
    rounded: Vec<String>,
    has_exact: bool,
}

#[derive(Default)]
struct Survey {
    path: String,
    destroyed: LargeIntegers,
    others: LargeIntegers,
}

impl Survey {
    fn value(&mut self, cursor: &mut Cursor<'_>, depth: usize) -> Parsed<()> {
        /// Deeper values are passed over, which bounds the stack.
        const MAX_DEPTH: usize = 128;
        match cursor.peek() {
            _ if depth == MAX_DEPTH => cursor.pass()?,
            b'{' => cursor.object(|cursor, key| self.member(cursor, &format!(".{key}"), depth))?,
            b'[' => {
                cursor.list(|cursor, index| self.member(cursor, &format!("[{index}]"), depth))?;
            }
            _ => self.scalar(cursor.skip()?, depth),
        }
        Ok(())
    }

    fn member(&mut self, cursor: &mut Cursor<'_>, step: &str, depth: usize) -> Parsed<()> {
        let len = self.path.len();
        self.path.push_str(step);
        self.value(cursor, depth + 1)?;
        self.path.truncate(len);
        Ok(())
    }

    fn scalar(&mut self, text: &str, depth: usize) {
        let Ok(integer) = text.parse::<i128>() else { return };
        if !is_large(text) {
            return;
        }
        let path = self.path.trim_start_matches('.');
        let is_destroyed = depth == 2 && path.starts_with("destroyed[");
        let found = if is_destroyed { &mut self.destroyed } else { &mut self.others };
        // A level actor's id is no sign of health, since a person can work it out from its key.
        let is_actor_id = depth == 3 && path.starts_with("actors[") && path.ends_with("].id");
        if looks_rounded(integer) {
            found.rounded.push(path[..path.floor_char_boundary(MAX_PATH)].into());
        } else if !is_actor_id {
            found.has_exact = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_of_a_double_are_roundings_and_its_other_neighbours_are_not() {
        let original = ActorId(6_806_842_249_374_995_988);
        assert!(is_rounding_of(ActorId(6_806_842_249_374_996_000), original));
        assert!(is_rounding_of(ActorId(original.0 as f64 as u64), original));
        assert!(!is_rounding_of(ActorId(original.0 + 1), original));
        assert!(!is_rounding_of(original, original));
    }

    #[test]
    fn one_exact_integer_clears_the_rest_but_for_the_destroyed() {
        let with = |other| {
            suspects(&format!(
                r#"{{"destroyed":[6806842249374996000],"a":[76561198012345680,{other}]}}"#
            ))
        };
        assert_eq!(with("5"), ["destroyed[0]", "a[0]"]);
        assert_eq!(with("76561198012345677"), ["destroyed[0]"]);
    }
}
