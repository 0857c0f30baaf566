//! The steps of a move, after its actors are packed.
//!
//! ```text
//! sender                              receiver
//! packs, and saves
//!                  -- Parcel -->      imports or refuses, notes which, and saves
//! drops the parcel <-- Receipt --
//!                  -- Ask -->
//! redirects        <-- Invitation --
//! ```
//!
//! Each message leaves only after the save above it. So a server that is killed restarts from a state that the other has
//! either not heard of, or will hear of again with the same result.

use std::time::Duration;

use crate::cluster::Message;
use crate::ids::{AnyRef, ClientId, ServerId};
use crate::link::{Disconnect, DisconnectKind, Redirect};
use crate::save::{Hook, import_parcel};
use crate::server::dispatch::Pending;
use crate::server::{Login, Server, ServerEvent};
use crate::text::Escaped;
use crate::world::{Fate, Parcel, ParcelId, Run};

/// The game is warned each time that a move has waited this long for a save.
const PATIENCE: Duration = Duration::from_secs(30);
/// A reason for a refusal can quote the parcel, and has to fit a small message.
const MAX_REASON: usize = 900;

impl Server {
    /// What has come is queued with the sessions' events. A parcel must not overtake the `Left` of a session that its
    /// player has had here, or its actors would meet their `OnLeave`.
    pub(in crate::server) fn receive_from_cluster(&mut self) {
        let Some(cluster) = &mut self.cluster else { return };
        let now = self.clock.now();
        if !std::mem::replace(&mut cluster.has_taken_back, true) {
            let home = cluster.home.server;
            for parcel in self.world.moves().saved.parcels.get(&home).into_iter().flatten() {
                let refusal = Some("the save addresses it to this server".into());
                self.pending
                    .push_back(Pending::Cluster(home, Message::Receipt { id: parcel.id, refusal }));
            }
        }
        let mut take = |from, message| self.pending.push_back(Pending::Cluster(from, message));
        cluster.peers.receive(now, &mut take);
        cluster.callers.receive((cluster.home, &cluster.secret), now, &mut take);
    }

    pub(in crate::server) fn apply_from_cluster(
        &mut self,
        from: ServerId,
        message: Message,
    ) -> Option<ServerEvent> {
        match message {
            Message::Parcel { id, player, contents } => {
                return self.take_parcel(from, id, player, &contents);
            }
            Message::Receipt { id, refusal: None } => return self.take_receipt(from, id),
            Message::Receipt { id, refusal: Some(reason) } => {
                return self.take_back(from, id, reason);
            }
            Message::Ask { player } => self.invite(from, player),
            Message::Invitation { player, redirect } => {
                self.take_invitation(from, player, redirect)
            }
            Message::Hello { .. } | Message::Welcome => {}
        }
        None
    }

    fn import(&mut self, player: Option<ClientId>, contents: &str) -> Result<Vec<AnyRef>, String> {
        let hook = self.cluster.as_mut().and_then(|cluster| cluster.migrate.as_deref_mut());
        let actors = import_parcel(
            &mut self.world,
            contents,
            player,
            hook.map(|hook| hook as &mut Hook<'_>),
        )?;
        if let Some(player) = player {
            self.end_interrupted_session(player);
            self.forget_move(player);
        }
        Ok(actors)
    }

    /// The player may have gone on by another link, so their next login would replace this session. Its `OnLeave` would
    /// then take the actors that have just come.
    fn end_interrupted_session(&mut self, player: ClientId) {
        let session = self.sessions.index_of(player).filter(|it| !self.sessions.is_connected(*it));
        let reason =
            Disconnect::new(DisconnectKind::Replaced, "the player's actors have moved here");
        if let Some(Pending::Left { mut departure, reason }) =
            session.and_then(|index| self.remove_session(index, reason))
        {
            departure.actors = None;
            self.pending.push_back(Pending::Left { departure, reason });
        }
    }

    fn take_parcel(
        &mut self,
        from: ServerId,
        id: ParcelId,
        player: Option<ClientId>,
        contents: &str,
    ) -> Option<ServerEvent> {
        let mut event = None;
        let refusal = match self.world.moves().saved.received.fate_of(from, id) {
            Some(Fate::Imported) => None,
            Some(Fate::Refused) => Some("it was refused before a restart or a lost link".into()),
            None => {
                let refusal = match self
                    .check_arrival(player)
                    .and_then(|()| self.import(player, contents))
                {
                    Ok(actors) => {
                        event = Some(ServerEvent::Arrived { from, player, actors });
                        None
                    }
                    Err(mut reason) => {
                        reason.truncate(reason.floor_char_boundary(MAX_REASON));
                        tracing::warn!(%from, reason = %Escaped(&reason), "a parcel was refused");
                        Some(reason)
                    }
                };
                let fate = if refusal.is_some() { Fate::Refused } else { Fate::Imported };
                let moves = self.world.moves_mut();
                moves.saved.received.add(Run { from, first: id, last: id.number, fate });
                moves.revise();
                refusal
            }
        };
        // A duplicate waits too, since the first may not have been saved yet.
        let revision = self.world.moves().revision();
        self.cluster.as_mut()?.callers.answer_after(
            revision,
            from,
            Message::Receipt { id, refusal },
        );
        event
    }

    fn check_arrival(&self, player: Option<ClientId>) -> Result<(), String> {
        if self.is_draining() {
            return Err("this server is draining; move them to another".into());
        }
        if player.is_some() && self.cluster.as_ref().is_none_or(|cluster| cluster.invite.is_none())
        {
            return Err("this server takes no players; give its `Cluster` an `invite`".into());
        }
        Ok(())
    }

    fn take_receipt(&mut self, to: ServerId, id: ParcelId) -> Option<ServerEvent> {
        let Parcel { player, .. } = self.world.moves_mut().remove(to, id)?;
        if let Some(player) =
            player.filter(|player| self.world.moves().delivered_to(*player) == Some(to))
        {
            self.world.replace_groups(player, &[]);
        }
        Some(ServerEvent::Delivered { to, player })
    }

    /// No save is needed first. After a restart the parcel is sent again, and is refused again.
    fn take_back(&mut self, from: ServerId, id: ParcelId, reason: String) -> Option<ServerEvent> {
        let parcel = self.world.moves_mut().remove(from, id)?;
        match self.import(parcel.player, &parcel.contents) {
            Ok(actors) => {
                Some(ServerEvent::Returned { from, player: parcel.player, actors, reason })
            }
            Err(error) => {
                let error = Escaped(&error);
                tracing::error!(%from, %error, "a refused parcel cannot be put back; saves keep it, and the next load tries again");
                let home = self.cluster.as_ref()?.home.server;
                self.world.moves_mut().add(home, parcel);
                None
            }
        }
    }

    fn invite(&mut self, from: ServerId, player: ClientId) {
        let Some(cluster) = &mut self.cluster else { return };
        let mut redirect = cluster.invite.as_mut().map(|invite| invite(player));
        if redirect.take_if(|redirect| redirect.is_too_large()).is_some() {
            tracing::error!(%player, "an invitation is over 60 kB; shorten its token");
        }
        cluster.callers.answer(from, &Message::Invitation { player, redirect });
    }

    fn take_invitation(&mut self, from: ServerId, player: ClientId, redirect: Option<Redirect>) {
        // The player may have come back meanwhile, and even have left again.
        if self.world.moves().delivered_to(player) != Some(from) {
            return;
        }
        let Some(redirect) = redirect.filter(|redirect| !redirect.is_too_large()) else {
            let text =
                format!("your actors are on {from}, which is taking no players; try again later");
            self.logins.end_held(player, &text);
            _ = self.kick(player, &text);
            return;
        };
        while let Some((link, _)) = self.logins.take_held(player) {
            self.redirect_link(link, &redirect);
        }
        // A session that is interrupted asks again when it resumes.
        _ = self.redirect(player, redirect);
    }

    /// Holds the login of a player who has moved, until the other server has invited them.
    pub(in crate::server) fn hold_if_moved(
        &mut self,
        login: &Login,
        player: ClientId,
    ) -> Option<ServerId> {
        let server = self.moved_to(player)?;
        let cluster = self.cluster.as_mut()?;
        if !cluster.peers.contains(server) {
            tracing::warn!(%player, %server, "a player has moved to a server that is no peer; call `add_peer`, or `forget_move`");
        }
        cluster.leaving.insert(player);
        self.logins.hold(login, player);
        Some(server)
    }

    /// It follows the tick's end, when the ids of the actors that have left are free here, in case they come back.
    pub(in crate::server) fn send_to_cluster(&mut self) {
        let Some(cluster) = &mut self.cluster else { return };
        let now = self.clock.now();
        let us = (cluster.home, cluster.secret.as_str());
        let moves = self.world.moves_mut();
        cluster.peers.send_parcels(moves, us, now);
        let held = self.logins.held();
        cluster.leaving.retain(|&player| {
            let session = self.sessions.index_of(player);
            let can_hear =
                held.contains(&player) || session.is_some_and(|it| self.sessions.is_connected(it));
            if let Some(server) = moves.delivered_to(player).filter(|_| can_hear) {
                cluster.peers.ask(server, player, us, now);
            }
            (can_hear || session.is_some()) && moves.saved.moved.contains_key(&player)
        });
        cluster.peers.flush(now);
        let stored = moves.stored();
        cluster.callers.send(stored, now);

        let waiting = cluster.unsaved_since.filter(|(_, then)| *then == stored);
        let (since, _) = waiting.unwrap_or((now, stored));
        cluster.unsaved_since = (stored < moves.revision()).then_some((since, stored));
        if cluster.unsaved_since.take_if(|_| now - since > PATIENCE).is_some() {
            tracing::warn!(
                "moves are waiting for a save; call `Autosave::update` each tick, or confirm `Server::checkpoint`"
            );
        }
    }

    /// Ends every link to another server. Each sends again what it has no receipt for.
    pub(in crate::server) fn close_cluster_links(&mut self, reason: &Disconnect) {
        if let Some(cluster) = &mut self.cluster {
            cluster.peers.close_all(reason);
            cluster.callers.close_all(reason);
            cluster.has_taken_back = false;
        }
    }

    pub(in crate::server) fn stop_listening_to_cluster(&mut self) {
        if let Some(cluster) = &mut self.cluster {
            cluster.callers.stop_listening();
        }
    }
}
