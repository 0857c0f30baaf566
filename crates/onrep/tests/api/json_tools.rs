//! What JavaScript and jq 1.6 do to JSON that passes through them: each number becomes a double and
//! is spelt afresh, the layout changes, and keys move.

use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    /// `JSON.stringify(JSON.parse(text))`
    JavaScript,
    /// `jq --sort-keys .`
    Jq,
}

impl Tool {
    pub const ALL: [Self; 2] = [Self::JavaScript, Self::Jq];

    pub fn rewrite(self, text: impl AsRef<[u8]>) -> String {
        self.value(&serde_json::from_slice(text.as_ref()).unwrap())
    }

    fn value(self, value: &Value) -> String {
        let [line_break, space] = match self {
            Self::JavaScript => ["", ""],
            Self::Jq => ["\n", " "],
        };
        let enclose = |open, items: Vec<String>, close| {
            format!(
                "{open}{line_break}{}{line_break}{close}",
                items.join(&format!(",{line_break}"))
            )
        };
        match value {
            Value::Number(number) => self.number(number.as_f64().unwrap()),
            Value::Array(items) => {
                enclose('[', items.iter().map(|it| self.value(it)).collect(), ']')
            }
            Value::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                if let Self::JavaScript = self {
                    // Keys that are array indexes come first, in their order.
                    members.sort_by_key(|(key, _)| key.parse().unwrap_or(u32::MAX));
                }
                let member = |(key, value): (&String, &Value)| {
                    format!("{}:{space}{}", Value::from(&**key), self.value(value))
                };
                enclose('{', members.into_iter().map(member).collect(), '}')
            }
            other => other.to_string(),
        }
    }

    /// Both write the shortest digits that give the double back. They differ in when they use an
    /// exponent.
    fn number(self, number: f64) -> String {
        let scientific = format!("{number:e}");
        let (mantissa, exponent) = scientific.split_once('e').unwrap();
        let exponent: i32 = exponent.parse().unwrap();
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
        match self {
            Self::JavaScript if number == 0.0 => "0".into(),
            Self::JavaScript if !(-6..21).contains(&exponent) => format!("{mantissa}e{exponent:+}"),
            Self::Jq if !(-4..digits + 15).contains(&exponent) => {
                format!("{mantissa}e{exponent:+03}")
            }
            _ => number.to_string(),
        }
    }
}
