//! What a request asks for. A query that parses is within the feed's limits.

use onrep_core::feed::{MAX_LIMIT, RequestError};

pub(crate) const PATH: &str = "/feed";
pub(crate) const DEFAULT_LIMIT: usize = 1000;
/// Far longer than any cursor. It bounds the memory of a waiting request.
const MAX_CURSOR: usize = 256;

#[derive(Debug)]
pub(crate) struct Query {
    pub(crate) cursor: Option<String>,
    pub(crate) limit: usize,
    /// Whether integers that a double cannot hold are to be strings.
    pub(crate) quoted: bool,
}

impl Query {
    /// An error is the text of a 400.
    pub(crate) fn parse(query: &str) -> Result<Self, String> {
        let mut cursor = None;
        let mut limit = None;
        let mut integers = None;
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            let earlier = match &*key {
                "cursor" => cursor.replace(value),
                "limit" => limit.replace(value),
                "integers" => integers.replace(value),
                // Ignoring a misspelt `cursor` would restart the sync for ever.
                _ => {
                    let key = &key[..key.floor_char_boundary(40)];
                    let known = "`cursor`, `limit` and `integers`";
                    return Err(format!("unknown parameter {key:?}; use {known}"));
                }
            };
            if earlier.is_some() {
                return Err(format!("bad {key}: it is given twice; give it once"));
            }
        }
        let quoted = match integers.as_deref() {
            None | Some("numbers") => false,
            Some("strings") => true,
            Some(_) => return Err("bad integers: give `strings` or `numbers`".into()),
        };
        Ok(Self {
            quoted,
            cursor: parse_cursor(cursor.as_deref()).map_err(|error| error.to_string())?,
            limit: parse_limit(limit.as_deref()).map_err(|error| error.to_string())?,
        })
    }
}

fn parse_cursor(text: Option<&str>) -> Result<Option<String>, RequestError> {
    match text {
        None | Some("") => Ok(None),
        Some(text) if text.len() > MAX_CURSOR => Err(RequestError::BadCursor("it is too long")),
        Some(text) => Ok(Some(text.into())),
    }
}

fn parse_limit(text: Option<&str>) -> Result<usize, RequestError> {
    let Some(text) = text else { return Ok(DEFAULT_LIMIT) };
    match text.parse() {
        Ok(limit @ 1..=MAX_LIMIT) => Ok(limit),
        _ => Err(RequestError::BadLimit),
    }
}
