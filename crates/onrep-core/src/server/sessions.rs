//! The table of sessions. A session lasts from a client's login until it leaves, and can outlive
//! its connection.

use std::borrow::{Borrow, BorrowMut};
use std::time::Duration;

use super::held::Held;
use super::intake::Intake;
use super::replies::Replies;
use crate::collections::{Map, Set};
use crate::ids::{BySession, ClientId, SessionIndex, TypeIndex};
use crate::send::Downlink;
use crate::wire::messages::ResumeToken;

/// Names one session for good. Session indexes and client ids are both reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SessionId {
    pub(super) index: SessionIndex,
    serial: u64,
}

pub(super) struct Session {
    pub(super) id: SessionId,
    pub(super) client: ClientId,
    pub(super) token: ResumeToken,
    /// While it has no connection, when it ends.
    pub(super) expires: Option<Duration>,
    pub(super) downlink: Downlink,
    pub(super) intake: Intake,
    pub(super) held: Held,
    pub(super) replies: Replies,
    /// The multicasts that it lacks, of which the game has been told.
    pub(super) lacked_calls: Set<(TypeIndex, u16)>,
}

// These let the sender reach each session's downlink without knowing what a session is.

impl Borrow<Downlink> for Session {
    fn borrow(&self) -> &Downlink {
        &self.downlink
    }
}

impl BorrowMut<Downlink> for Session {
    fn borrow_mut(&mut self) -> &mut Downlink {
        &mut self.downlink
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    sessions: BySession<Option<Session>>,
    by_client: Map<ClientId, SessionIndex>,
    /// The sessions that may still be resumed.
    by_token: Map<ResumeToken, SessionIndex>,
    serials: u64,
}

impl Sessions {
    pub(super) fn len(&self) -> usize {
        self.by_client.len()
    }

    /// Every index that has been used, whether or not it has a session now.
    pub(super) fn indexes(&self) -> impl DoubleEndedIterator<Item = SessionIndex> + use<> {
        (0..self.sessions.len()).map(SessionIndex::from)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (SessionIndex, &Session)> {
        self.sessions.iter().flatten().map(|session| (session.id.index, session))
    }

    /// By session index.
    pub(super) fn as_mut_slice(&mut self) -> &mut [Option<Session>] {
        &mut self.sessions.raw
    }

    #[inline]
    pub(super) fn get(&self, index: SessionIndex) -> Option<&Session> {
        self.sessions.get(index)?.as_ref()
    }

    #[inline]
    pub(super) fn get_mut(&mut self, index: SessionIndex) -> Option<&mut Session> {
        self.sessions.get_mut(index)?.as_mut()
    }

    /// A session, unless it has ended since its id was taken.
    pub(super) fn by_id(&mut self, id: SessionId) -> Option<&mut Session> {
        self.get_mut(id.index).filter(|session| session.id == id)
    }

    #[inline]
    pub(super) fn index_of(&self, client: ClientId) -> Option<SessionIndex> {
        self.by_client.get(&client).copied()
    }

    pub(super) fn is_connected(&self, index: SessionIndex) -> bool {
        self.get(index).is_some_and(|session| session.downlink.is_connected())
    }

    /// Adds a session for a client that has none. It takes the lowest free index, which keeps the
    /// pairs of an actor that everyone sees at the positions where they are looked for first.
    pub(super) fn insert(
        &mut self,
        client: ClientId,
        token: ResumeToken,
        downlink: Downlink,
        intake: Intake,
    ) -> SessionIndex {
        let is_full = self.len() == self.sessions.len();
        let free = if is_full { None } else { self.sessions.position(Option::is_none) };
        let index = free.unwrap_or_else(|| self.sessions.push_and_get_key(None));
        self.serials += 1;
        let id = SessionId { index, serial: self.serials };
        let held = Held::default();
        self.sessions[index] = Some(Session {
            id,
            client,
            token,
            expires: None,
            downlink,
            intake,
            held,
            replies: Replies::default(),
            lacked_calls: Set::default(),
        });
        self.by_client.insert(client, index);
        index
    }

    pub(super) fn remove(&mut self, index: SessionIndex) -> Option<Session> {
        let session = self.sessions.get_mut(index)?.take()?;
        self.by_client.remove(&session.client);
        self.by_token.remove(&session.token);
        Some(session)
    }

    pub(super) fn allow_resume(&mut self, token: ResumeToken, index: SessionIndex) {
        self.by_token.insert(token, index);
    }

    pub(super) fn forbid_resume(&mut self, token: ResumeToken) {
        self.by_token.remove(&token);
    }

    pub(super) fn resumable(&self, token: ResumeToken) -> Option<SessionIndex> {
        self.by_token.get(&token).copied()
    }
}
