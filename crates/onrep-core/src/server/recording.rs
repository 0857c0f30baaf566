//! Recording on the server. Each tick, a recording is given the shadows of what has changed.
//!
//! A player's view follows that player's pairs, so the rules are not judged a second time. It is not held to that
//! player's budget, and has every change in its own tick.

use super::Server;
use super::sessions::SessionId;
use crate::changes::Shadows;
use crate::collections::Set;
use crate::ids::{ActorIndex, ClientId, Tick};
use crate::recording::{Capture, Key, Recorder, Recording, Scope, Seen, Sink};
use crate::relevancy::PairStore;
use crate::relevancy::rules::is_replicating;
use crate::row::Rows;
use crate::schema::{Route, View};
use crate::send::Sender;
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
use crate::world::{LevelNews, QueuedCall, World};

pub(super) struct ServerRecording {
    recorder: Recorder,
    /// `None` for everything.
    viewer: Option<ClientId>,
    /// The epoch, and the viewer's session, at the last tick.
    epoch: Option<u64>,
    session: Option<SessionId>,
}

impl Server {
    /// Records a replay of every actor and every field that replicates, but for `skip_replay` ones. It runs from
    /// the next [`send`](Self::send) until the [`Recording`] is finished or dropped, and never waits for a disk.
    ///
    /// It holds every player's secrets. To give a player a replay, use [`record_view`](Self::record_view).
    pub fn record(&mut self, sink: Sink) -> Recording {
        self.start_recording(None, sink)
    }

    /// As [`record`](Self::record), with the actors and fields that one client may see, and the fields that are
    /// marked `replay_only` or `replay_or_owner`. It has no actors while that client has no session.
    pub fn record_view(&mut self, client: ClientId, sink: Sink) -> Recording {
        self.start_recording(Some(client), sink)
    }

    fn start_recording(&mut self, viewer: Option<ClientId>, sink: Sink) -> Recording {
        let scope = if viewer.is_some() { Scope::Player } else { Scope::Everything };
        let (recorder, recording) = Recorder::start(self.world.protocol(), scope, sink);
        self.recordings.push(ServerRecording { recorder, viewer, epoch: None, session: None });
        recording
    }

    /// Runs once the pairs are up to date, and before those of ended actors are removed.
    #[inline(never)]
    pub(super) fn record_tick(&mut self) {
        let mut verdicts = self.relevancy.take_watched_verdicts();
        verdicts.sort_unstable();
        for recording in &mut self.recordings {
            let index = recording.viewer.and_then(|viewer| self.sessions.index_of(viewer));
            let session =
                index.and_then(|index| self.sessions.get(index)).map(|session| session.id);
            let is_new_world = recording.epoch.replace(self.epoch) != Some(self.epoch);
            let is_new_session = std::mem::replace(&mut recording.session, session) != session;
            let first = verdicts.partition_point(|(client, _)| Some(*client) < recording.viewer);
            let judged = verdicts[first..]
                .iter()
                .take_while(|(client, _)| Some(*client) == recording.viewer);
            recording.recorder.capture(|capture| {
                let (world, shadows, sender, tick) =
                    (&self.world, &self.shadows, &self.sender, self.tick);
                let (viewer, scratch) = (recording.viewer, Rows::default());
                let mut camera =
                    Camera { capture, world, shadows, sender, tick, viewer, session, scratch };
                camera.begin(is_new_world);
                let mut reviewed: Vec<_> = judged.map(|(_, actor)| *actor).collect();
                if is_new_world || is_new_session {
                    reviewed = camera.all_candidates();
                }
                camera.shoot(reviewed, is_new_world);
            });
        }
        self.recordings.retain(|recording| recording.recorder.end_frame());
        self.relevancy.watch(self.recordings.iter().filter_map(|recording| recording.viewer));
    }
}

fn key(actor: ActorIndex) -> Key {
    actor.0.into()
}

/// One recording, in one tick.
struct Camera<'a> {
    capture: &'a mut Capture,
    world: &'a World,
    shadows: &'a Shadows,
    sender: &'a Sender,
    tick: Tick,
    viewer: Option<ClientId>,
    session: Option<SessionId>,
    scratch: Rows,
}

impl Camera<'_> {
    fn begin(&mut self, is_new_world: bool) {
        let (steady, scale) = (self.world.steady_time(), self.world.anchored_scale());
        if is_new_world {
            self.capture.begin_world(self.viewer, [steady; 2], scale);
            // Ahead of the calls, since what follows a call of the first tick is dated after the start.
            for tag in self.world.levels().tags() {
                self.capture.loaded(tag.level, tag.placing);
            }
            self.removals(false);
        } else {
            self.capture.advance([steady; 2], scale);
        }
        self.capture.set_moment(Moment { tick: self.tick, time: Some(steady) });
    }

    fn captured(&self) -> impl ExactSizeIterator<Item = ActorIndex> {
        self.capture.keys().map(|key| ActorIndex(key as u32))
    }

    /// Every actor that is in the recording, or could be.
    fn all_candidates(&self) -> Vec<ActorIndex> {
        let mut all: Vec<_> = self.captured().collect();
        match self.session {
            Some(session) => all.extend(self.sender.held_by(session.index)),
            None if self.viewer.is_none() => all.extend(self.world.entries().keys()),
            None => {}
        }
        all
    }

    /// `None` if the recording is not to have the actor.
    #[inline]
    fn view(&self, actor: ActorIndex) -> Option<View> {
        match self.viewer {
            None => is_replicating(self.world, self.shadows, actor).then_some(View::GROUPS),
            Some(_) => self.sender.view(actor, self.session?.index),
        }
    }

    /// `reviewed` are the actors that the viewer may have gained or lost.
    fn shoot(&mut self, mut reviewed: Vec<ActorIndex>, is_new_world: bool) {
        let (world, levels) = (self.world, self.world.levels());
        let changed = self.shadows.changed();
        if self.viewer.is_none() {
            // A level actor can start to replicate with no change.
            reviewed.extend(world.journal().rules_changed());
            reviewed.extend(changed);
        } else if self.captured().len() < changed.len() {
            reviewed.extend(self.captured().filter(|actor| self.has_changed(*actor)));
        } else {
            reviewed.extend(
                changed.iter().filter(|actor| self.capture.view_of(key(**actor)).is_some()),
            );
        }
        if is_new_world {
            // It starts with the levels as they now stand, so these would pass for actors of the next round.
            reviewed.retain(|actor| !levels.is_unloaded(*actor));
        }
        reviewed.sort();
        reviewed.dedup();

        // An actor that may have taken another's id has to follow that one's end.
        let are_ids_freed = !levels.news().is_empty() || !levels.destroyed().is_empty();
        let is_successor = |actor: &mut ActorIndex| {
            let entry = world.entry(*actor);
            are_ids_freed
                && entry.id.is_level()
                && !entry.is_ending()
                && self.capture.view_of(key(*actor)).is_none()
        };
        let successors: Vec<_> = reviewed.extract_if(.., is_successor).collect();
        reviewed.into_iter().for_each(|actor| self.review(actor));
        self.calls(|_| true);
        self.ends();
        self.levels(is_new_world);
        successors.iter().for_each(|actor| self.review(*actor));
        self.calls(|actor| successors.binary_search(&actor).is_ok());
    }

    #[inline]
    fn has_changed(&self, actor: ActorIndex) -> bool {
        self.shadows.status(actor).last_change == self.tick
    }

    #[inline]
    fn review(&mut self, actor: ActorIndex) {
        let Some(view) = self.view(actor) else {
            return self.capture.end(key(actor), DespawnReason::Irrelevant);
        };
        if !self.has_changed(actor) && self.capture.view_of(key(actor)) == Some(view) {
            return;
        }
        let (entry, layout) = (self.world.entry(actor), &self.world.type_of(actor).layout);
        let row = match self.viewer {
            None => self.shadows.row(layout, entry),
            Some(_) => self.shadows.row_for(layout, entry, view, &mut self.scratch),
        };
        let seen =
            Seen { id: entry.id, type_index: entry.type_index, view, row, sent_leaves: None };
        let has_new_lists = self.shadows.status(actor).last_list_change == self.tick;
        // With another view, an `initial_or_owner` list has another value though it has not changed.
        let is_all_new =
            layout.has_initial_or_owner && self.capture.view_of(key(actor)) != Some(view);
        let has_changed = |leaf, _| {
            is_all_new
                || has_new_lists && self.shadows.any_changed_at(layout, entry, &[leaf], self.tick)
        };
        self.capture.state(key(actor), seen, has_changed);
    }

    fn calls(&mut self, is_wanted: impl Fn(ActorIndex) -> bool) {
        let is_for_viewer = |call: &QueuedCall| {
            let is_delivered = call.owner == self.world.rules(call.actor).client;
            call.route == Route::Multicast
                || is_delivered && (self.viewer.is_none() || call.owner == self.viewer)
        };
        for call in self.world.outbox().calls() {
            if is_wanted(call.actor)
                && is_for_viewer(call)
                && self.capture.view_of(key(call.actor)).is_some()
            {
                self.capture.call(self.world.outbox().message(call));
            }
        }
    }

    fn ends(&mut self) {
        for &actor in self.world.journal().ending() {
            let reason = match self.world.levels().is_unloaded(actor) {
                true => DespawnReason::Unloaded,
                false => self.world.entry(actor).reason_for_loss(),
            };
            self.capture.end(key(actor), reason);
        }
    }

    /// Tells a new recording of the level actors that are destroyed: those of this tick, which have a last state and
    /// calls ahead of that, or the earlier ones.
    fn removals(&mut self, are_new: bool) {
        let new: Set<_> = self.world.levels().destroyed().iter().map(|(id, _)| *id).collect();
        for (id, placing) in self.world.placed().removed() {
            if new.contains(&id) == are_new {
                self.capture.removed(id, placing);
            }
        }
    }

    /// A new recording has its levels already. Of this tick's news it lacks only the actors that are ending.
    fn levels(&mut self, is_new_world: bool) {
        let levels = self.world.levels();
        if is_new_world {
            return self.removals(true);
        }
        for LevelNews { tag, unloaded, .. } in levels.news() {
            match unloaded {
                None => self.capture.loaded(tag.level, tag.placing),
                Some(_) => self.capture.unloaded(tag.placing),
            }
        }
        levels.destroyed().iter().for_each(|(id, placing)| self.capture.removed(*id, *placing));
    }
}
