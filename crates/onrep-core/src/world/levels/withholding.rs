//! What the server knows of each client's levels, and which actors it therefore keeps from that client.

use super::{Levels, Standing};
use crate::collections::Map;
use crate::ids::{ActorId, ActorIndex, ClientId, Era, Level, Placing};
use crate::world::World;

/// What one session has confirmed and reported.
#[derive(Debug, Default)]
pub(super) struct ClientLevels {
    /// Its first tick is yet to end.
    pub(super) is_new: bool,
    /// That of its first tick. It has had no actor that ended by then.
    first_era: Era,
    /// The last of which it has acknowledged all ends.
    confirmed: Era,
    /// Its first tick listed removed actors, and it has yet to acknowledge that list.
    pub(super) owes_first_list: bool,
    /// Whether it has placed each level, or else dropped it. It may have done neither.
    pub(super) reports: Map<Placing, bool>,
}

impl ClientLevels {
    pub(super) fn begin(&mut self, era: Era, has_list: bool) {
        self.owes_first_list = has_list;
        self.first_era = era;
        self.confirmed = era;
    }
}

/// Why a client is not sent an actor that it might otherwise get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Withheld {
    /// It has not placed the actor's level.
    NotPlaced,
    /// It may still have an earlier actor with the same id.
    Unconfirmed,
    /// Its version of the game lacks the actor's type.
    UnknownType,
}

impl Levels {
    /// Whether this tick is a client's first, in which it is told how the levels stand.
    #[inline]
    pub(crate) fn is_new_client(&self, client: ClientId) -> bool {
        self.authority.clients.get(&client).is_some_and(|state| state.is_new)
    }

    /// The clients whose first tick this is. Some may have left again.
    #[inline]
    pub(crate) fn new_clients(&self) -> &[ClientId] {
        &self.authority.new_clients
    }

    /// Each client that has placed or dropped a level in this tick, or with `None` confirmed an era.
    #[inline]
    pub(crate) fn changed_clients(&self) -> &[(ClientId, Option<Level>)] {
        &self.authority.changed
    }

    /// The era that a client has to confirm before it is sent an actor.
    pub(crate) fn era_needed_for(&self, index: ActorIndex) -> Era {
        self.member(index).map_or(Era(0), |member| member.after)
    }

    /// An era that is enough for every actor.
    pub(crate) fn era_needed_for_all(&self) -> Era {
        self.latest_after
    }

    pub(crate) fn is_confirmed(&self, client: ClientId, era: Era) -> bool {
        self.authority.clients.get(&client).is_none_or(|state| state.confirmed >= era)
    }

    pub(crate) fn holds_back(&self, level: Level) -> bool {
        self.loaded.get(&level).is_some_and(|loaded| loaded.holds_back)
    }
}

impl World {
    /// On the server, keeps all of a level's actors from each client until that client has placed the
    /// level. This loads it, and lasts until it is unloaded.
    ///
    /// Without it, a client is sent them at once, and they appear in its world while it is still loading.
    pub fn hold_back_level(&mut self, level: Level) {
        if self.is_server && !std::mem::replace(&mut self.ensure_loaded(level).holds_back, true) {
            let mut actors: Vec<_> = self.levels.actors_in(level).collect();
            actors.sort_unstable();
            for index in actors {
                self.note_rules_changed(index);
            }
        }
    }

    /// On the server, whether a client has placed a level since it was last loaded, and not dropped it.
    pub fn has_placed(&self, client: ClientId, level: Level) -> bool {
        let known = self.levels.authority.clients.get(&client).zip(self.levels.loaded.get(&level));
        known.is_some_and(|(state, loaded)| state.reports.get(&loaded.tag.placing) == Some(&true))
    }

    /// Why the levels or its version keep an actor from a client, if they do.
    #[inline]
    pub(crate) fn withheld(&self, index: ActorIndex, client: ClientId) -> Option<Withheld> {
        if self.lacks_type_of(index, client) {
            return Some(Withheld::UnknownType);
        }
        let member = self.levels.member(index)?;
        let state = self.levels.authority.clients.get(&client);
        // A new session starts after the end of an actor whose id another may have.
        let has_ended_before =
            member.standing != Standing::Present && state.is_some_and(|it| it.is_new);
        if has_ended_before || state.is_some_and(|state| state.confirmed < member.after) {
            return Some(Withheld::Unconfirmed);
        }
        let tag = member.tag.as_ref()?;
        let is_sent = match state.and_then(|state| state.reports.get(&tag.placing)) {
            Some(has_placed) => *has_placed,
            None => !self.levels.holds_back(tag.level),
        };
        (!is_sent).then_some(Withheld::NotPlaced)
    }

    pub(crate) fn add_level_client(&mut self, client: ClientId) {
        let authority = &mut self.levels.authority;
        authority.clients.insert(client, ClientLevels { is_new: true, ..ClientLevels::default() });
        authority.new_clients.push(client);
        self.review_owned(client);
    }

    pub(crate) fn remove_level_client(&mut self, client: ClientId) {
        self.levels.authority.clients.remove(&client);
        self.levels.authority.new_clients.retain(|other| *other != client);
    }

    /// Notes that a client has acknowledged every end up to an era.
    pub(crate) fn confirm_era(&mut self, client: ClientId, era: Era) {
        let Some(state) = self.levels.authority.clients.get_mut(&client) else { return };
        state.confirmed = era;
        state.owes_first_list = false;
        if !self.levels.members.is_empty() {
            self.levels.authority.changed.push((client, None));
            self.review_owned(client);
        }
    }

    pub(crate) fn has_confirmed_era(&self, client: ClientId) -> bool {
        self.levels
            .authority
            .clients
            .get(&client)
            .is_none_or(|state| state.confirmed == self.levels.era)
    }

    /// Notes that a client has placed or dropped a level. Gives that level if this is news.
    pub(crate) fn take_report(
        &mut self,
        client: ClientId,
        placing: Placing,
        has_placed: bool,
    ) -> Option<Level> {
        // A report can lose a race with an unloading.
        let level = self.levels.level_of_placing(placing)?;
        let state = self.levels.authority.clients.get_mut(&client)?;
        if state.reports.insert(placing, has_placed) == Some(has_placed) {
            return None;
        }
        self.levels.authority.changed.push((client, Some(level)));
        self.review_owned(client);
        Some(level)
    }

    /// A client controls and writes only those of its actors that it is sent, so a change in that is as a
    /// change of their rules.
    fn review_owned(&mut self, client: ClientId) {
        if self.levels.members.is_empty() {
            return;
        }
        let is_concerned = |index: &ActorIndex| {
            let actor = self.type_of(*index);
            (actor.input.is_some() || actor.layout.written.is_some())
                && self.levels.member(*index).is_some()
        };
        let mut owned: Vec<_> = self.indexes_owned_by(client).filter(is_concerned).collect();
        owned.sort_unstable();
        for index in owned {
            self.note_rules_changed(index);
        }
    }

    /// Whether a client that had heard of the era `heard` meant an earlier actor by this id.
    pub(crate) fn is_outdated(&self, id: ActorId, client: ClientId, heard: Era) -> bool {
        let member = || self.levels.member(self.index_of(id)?);
        let Some(member) = id.is_level().then(member).flatten() else { return false };
        let first =
            self.levels.authority.clients.get(&client).map_or(heard, |state| state.first_era);
        heard.max(first) < member.after
    }
}
