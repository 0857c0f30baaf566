//! The replies that one side awaits from its peers.
//!
//! Each call has a number that this world never uses again, and an answer counts only if it comes from
//! the peer that was asked. So a false, late or repeated one finds nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use super::reply::{Promise, Reply};
use super::timeouts::Timeouts;
use crate::collections::Map;
use crate::error::{Error, ReplyError};
use crate::ids::ClientId;
use crate::link::{Disconnect, DisconnectKind};
use crate::row::Row;
use crate::value::replicate::Replicate;
use crate::wire::messages::ReplyHeader;
use crate::world::World;

/// The client that was asked, or on a client `None` for the server.
type Peer = Option<ClientId>;

#[derive(Default)]
pub(in crate::world) struct Awaited {
    /// By number. No table is empty.
    by_peer: Map<Peer, BTreeMap<u64, (ReplyHeader, Promise)>>,
    next_number: u64,
    /// The calls from this number on are still in the outbox.
    first_unsent: u64,
    timeouts: Timeouts,
}

impl Awaited {
    /// For a call that stays in this world.
    pub(in crate::world) fn local<T: Replicate>(&self) -> (Reply<T>, Promise) {
        Reply::new(self.timeouts.clone(), ReplyError::NotSent)
    }

    /// The number for one more call to a peer, if there is room for it.
    pub(in crate::world) fn next_number(&mut self, peer: Peer, limit: usize) -> Result<u64, Error> {
        let mut count = 0;
        if let Some(awaited) = self.by_peer.get_mut(&peer) {
            if awaited.len() >= limit {
                // One that has timed out keeps its place only until that is needed.
                awaited.retain(|_, (_, promise)| !promise.reply.is_resolved());
            }
            count = awaited.len();
        }
        if count < limit { Ok(self.next_number) } else { Err(Error::TooManyReplies) }
    }

    /// Notes a call that has been queued under the next number.
    pub(in crate::world) fn add<T: Replicate>(
        &mut self,
        peer: Peer,
        header: ReplyHeader,
    ) -> Reply<T> {
        let (reply, promise) = Reply::new(self.timeouts.clone(), ReplyError::ConnectionLost);
        self.by_peer.entry(peer).or_default().insert(header.number, (header, promise));
        self.next_number += 1;
        reply
    }

    pub(in crate::world) fn note_all_sent(&mut self) {
        self.first_unsent = self.next_number;
    }

    fn take(&mut self, peer: Peer, header: ReplyHeader) -> Option<Promise> {
        let awaited = self.by_peer.get_mut(&peer)?;
        awaited.get(&header.number).filter(|(asked, _)| *asked == header)?;
        let (_, promise) = awaited.remove(&header.number)?;
        if awaited.is_empty() {
            self.by_peer.remove(&peer);
        }
        Some(promise)
    }

    pub(in crate::world) fn inherit_timeouts(&mut self, old: &Self) {
        self.timeouts = old.timeouts.clone();
    }
}

impl World {
    /// Resolves a reply, if it is awaited from this peer. `None` if the row holds no valid value.
    pub(crate) fn resolve_reply(
        &mut self,
        peer: Peer,
        header: ReplyHeader,
        outcome: Result<Row<'_>, ReplyError>,
    ) -> Option<()> {
        let Some(promise) = self.awaited.take(peer, header) else { return Some(()) };
        match outcome {
            Ok(value) => promise.reply.receive(value)?,
            Err(error) => promise.reply.fail(error),
        }
        Some(())
    }

    /// The lowest number of a call with a reply that has not been sent.
    pub(crate) fn first_unsent_question(&self) -> u64 {
        self.awaited.first_unsent
    }

    /// Fails the replies below a number, whose calls were sent to a peer on a connection that has ended.
    pub(crate) fn lose_replies(&mut self, peer: Peer, below: u64) {
        let Some(mut lost) = self.awaited.by_peer.remove(&peer) else { return };
        let later = lost.split_off(&below);
        if !later.is_empty() {
            self.awaited.by_peer.insert(peer, later);
        }
    }

    /// Fails the replies to all calls that were sent to a peer, whose connection has ended for `reason`.
    pub(crate) fn lose_all_replies(&mut self, peer: Peer, reason: &Disconnect) {
        if reason.kind() == DisconnectKind::Kicked
            && let Some(awaited) = self.awaited.by_peer.get(&peer)
        {
            for (_, (_, promise)) in awaited.range(..self.awaited.first_unsent) {
                promise.reply.fail(ReplyError::Kicked(reason.text().into()));
            }
        }
        self.lose_replies(peer, self.awaited.first_unsent);
    }

    /// On a client whose connection has ended: fails every reply, and drops the calls in the outbox.
    pub(crate) fn abandon_calls(&mut self, reason: &Disconnect) {
        self.lose_all_replies(None, reason);
        for (_, promise) in self.awaited.by_peer.remove(&None).unwrap_or_default().into_values() {
            promise.reply.fail(ReplyError::NotSent);
        }
        self.finish_sending();
    }

    /// Moves on the clock of timeouts. `now` is the game's own.
    pub(crate) fn advance_timeouts(&self, now: Duration) {
        self.awaited.timeouts.advance(now);
    }

    /// Call it once all that has arrived is applied, so that a stall of this side times nothing out.
    pub(crate) fn expire_timeouts(&self) {
        self.awaited.timeouts.expire();
    }
}
