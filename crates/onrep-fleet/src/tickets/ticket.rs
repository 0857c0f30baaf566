//! The claims of a ticket whose signature is good. Each is of the right type, or it is refused.

use std::time::{Duration, SystemTime};

use onrep_core::ClientId;
use serde_json::{Map, Value};

use super::error::TicketError::{self, Malformed};

/// A used ticket's id is kept in memory. A UUID has 36 bytes.
const MAX_ID: usize = 128;

/// A ticket that [`Tickets::verify`](crate::Tickets::verify) has accepted.
#[derive(Clone, Debug)]
pub struct Ticket {
    player: ClientId,
    claims: Map<String, Value>,
}

impl Ticket {
    /// Whom it was issued to, for [`Server::accept`](onrep_core::Server::accept).
    pub fn player(&self) -> ClientId {
        self.player
    }

    /// Any claim, such as one that the matchmaker added. A string is given as it is, and any other
    /// value as JSON: `7`, `true` or `["red","blue"]`.
    pub fn claim(&self, name: &str) -> Option<String> {
        match self.claims.get(name)? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }
    }

    pub(super) fn from_claims(claims: Map<String, Value>) -> Result<Self, TicketError> {
        let digits = claims.get("sub").and_then(Value::as_str);
        let digits = digits.filter(|text| text.bytes().all(|it| it.is_ascii_digit()));
        let player = digits.and_then(|text| text.parse().ok()).ok_or(Malformed(
            "`sub` has to be the player's 64-bit id as a decimal string, such as \"42\"",
        ))?;
        Ok(Self { player: ClientId::new(player), claims })
    }

    pub(super) fn id(&self) -> Result<&str, TicketError> {
        let id = self.claims.get("jti").and_then(Value::as_str);
        id.filter(|id| (1..=MAX_ID).contains(&id.len()))
            .ok_or(Malformed("`jti` has to be a unique string of 1 to 128 bytes"))
    }

    pub(super) fn is_for(&self, server: &str) -> Result<bool, TicketError> {
        match self.claims.get("aud") {
            Some(Value::String(name)) => Ok(name == server),
            Some(Value::Array(names)) => Ok(names.iter().any(|name| name == server)),
            _ => Err(Malformed("`aud` has to be the server's name, or a list of names")),
        }
    }

    pub(super) fn time(&self, name: &str) -> Result<Option<Duration>, TicketError> {
        let Some(value) = self.claims.get(name) else { return Ok(None) };
        let time = value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        time.map(Some)
            .ok_or(Malformed("`exp`, `iat` and `nbf` have to be numbers of seconds since 1970"))
    }
}

pub(super) fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
