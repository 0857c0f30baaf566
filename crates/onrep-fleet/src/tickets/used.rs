//! The tickets that have been accepted. Each is either remembered or known to have expired.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::error::TicketError;

#[derive(Default)]
pub(super) struct Used {
    ids: HashSet<String>,
    by_expiry: BTreeSet<(Duration, String)>,
    /// The latest expiry that was forgotten. If the clock is set back, those stay expired.
    forgotten: Option<Duration>,
}

impl Used {
    pub(super) fn forget_expired(&mut self, now: Duration) {
        while self.by_expiry.first().is_some_and(|(expires, _)| *expires <= now)
            && let Some((expires, id)) = self.by_expiry.pop_first()
        {
            self.ids.remove(&id);
            self.forgotten = Some(expires);
        }
    }

    pub(super) fn spend(&mut self, id: &str, expires: Duration) -> Result<(), TicketError> {
        if Some(expires) <= self.forgotten {
            return Err(TicketError::Expired);
        }
        if !self.ids.insert(id.to_owned()) {
            return Err(TicketError::Reused);
        }
        self.by_expiry.insert((expires, id.to_owned()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tickets_that_have_yet_to_expire_are_kept() {
        let mut used = Used::default();
        for second in 0..1000 {
            used.forget_expired(Duration::from_secs(second));
            used.spend(&second.to_string(), Duration::from_secs(second + 60)).unwrap();
        }
        assert_eq!((used.ids.len(), used.by_expiry.len()), (60, 60));
    }
}
