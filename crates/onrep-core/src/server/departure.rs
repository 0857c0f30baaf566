//! What becomes of a client's actors when its session ends.
//!
//! The game hears of a session through a queue, so it may still be spawning actors for one that
//! has already ended: on `Joined`, say, for a client that it has just kicked. Those actors have to
//! leave too. And if the same client has logged in again, the new session's actors have to stay.

use super::Server;
use super::dispatch::Pending;
use crate::collections::Set;
use crate::ids::{AnyRef, ClientId};

/// A client that has left.
pub(super) struct Departure {
    pub(super) client: ClientId,
    /// The actors that leave with it. `None` after a load or an arrival, whose actors are no session's.
    pub(super) actors: Option<Vec<AnyRef>>,
}

/// The game has been told of a session that has already ended.
pub(super) struct LateEvent {
    client: ClientId,
    /// What the client owned just before.
    owned: Set<AnyRef>,
}

impl Server {
    /// The departure of a client whose session is ending now.
    pub(super) fn departure_of(&mut self, client: ClientId) -> Departure {
        self.world.clear_viewers(client);
        Departure { client, actors: Some(self.world.owned_by(client).collect()) }
    }

    /// Notes that the game is about to hear of a session that has ended.
    pub(super) fn note_late_event(&mut self, client: ClientId) {
        self.late_event = Some(LateEvent { client, owned: self.world.owned_by(client).collect() });
    }

    /// Has what the game gave a client in answer to a late event leave with that ended session.
    pub(super) fn settle_late_event(&mut self) {
        let Some(LateEvent { client, owned }) = self.late_event.take() else { return };
        // A client's sessions end in order, so its first `Left` is that session's.
        let departure = self.pending.iter_mut().find_map(|pending| match pending {
            Pending::Left { departure, .. } if departure.client == client => Some(departure),
            _ => None,
        });
        if let Some(Departure { actors: Some(actors), .. }) = departure {
            actors.extend(self.world.owned_by(client).filter(|actor| !owned.contains(actor)));
        }
    }

    /// Notes that the game is about to hear that a client has left.
    pub(super) fn begin_departure(&mut self, departure: Departure) {
        // Unless it has come back, all that it has been given since it left goes too.
        let has_returned = self.sessions.index_of(departure.client).is_some();
        self.departure = Some(match departure.actors {
            Some(_) if !has_returned => self.departure_of(departure.client),
            _ => departure,
        });
    }

    /// Has the actors of the client that last left meet their fate, now that the game has had its
    /// chance to read them.
    pub(super) fn apply_on_leave(&mut self) {
        if let Some(Departure { client, actors: Some(mut actors) }) = self.departure.take() {
            // In the order in which they were spawned, whatever the order of a hash set.
            actors.sort_unstable();
            actors.dedup();
            self.world.apply_on_leave(client, &actors);
        }
    }
}
