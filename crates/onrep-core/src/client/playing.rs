//! A client with no connection, which is given a replay's states and calls in place of a server's.
//!
//! They go through the same code from there on, so notifications, calls, interpolation and levels need no
//! second path.

use std::time::Duration;

use super::Client;
use crate::ids::{ActorId, ClientId, Level, Placing, TypeIndex};
use crate::link::Disconnect;
use crate::replicas::{Applied, Body, ClientEvent, Leaves, Start};
use crate::wire::Decoded;
use crate::wire::messages::{DespawnReason, LevelSynced, TimeScale};
use crate::wire::packet::Moment;
use crate::wire::record::FullHeader;
use crate::world::TickInterval;

impl Client {
    /// False before the first [`begin_playing`](Self::begin_playing), and after an error.
    pub(crate) fn is_playing(&self) -> bool {
        self.is_playing
    }

    /// Starts what the game sees as a new session.
    pub(crate) fn begin_playing(
        &mut self,
        client: ClientId,
        start: Start,
        scale: TimeScale,
        steady: Duration,
        interval: TickInterval,
    ) {
        self.drop_session();
        self.is_playing = true;
        self.replicas.set_synced(false);
        self.replicas.interpolation.set_interval(interval);
        self.world.set_time(Duration::ZERO);
        self.world.restart_clocks(scale, steady, Duration::ZERO);
        self.events.push_back(ClientEvent::Connected { client, start });
    }

    /// Starts a frame. `now` is the playback's own clock, which stands still in a pause.
    pub(crate) fn begin_played_frame(&mut self, now: Duration) {
        (self.now, self.replicas.now) = (now, now);
        self.world.advance_timeouts(now);
        self.needs_smoothing = true;
        self.replicas.work = 0;
    }

    /// Past the last state there is nothing to come, so nothing is extrapolated.
    pub(crate) fn set_past_the_end(&mut self, is_past: bool) {
        let time = if is_past { Duration::ZERO } else { self.config.max_extrapolation };
        self.replicas.interpolation.set_max_extrapolation(time);
    }

    /// Whether every actor is drawn at its last state, and all that waited for that has happened.
    pub(crate) fn has_drawn_all(&self) -> bool {
        self.replicas.interpolation.is_settled()
            && !self.replicas.has_waiting_effects()
            && self.events.is_empty()
    }

    /// As [`next_event`](Self::next_event). `play` gives this client one more thing, or false if none is due.
    pub(crate) fn next_played_event(
        &mut self,
        mut play: impl FnMut(&mut Self) -> Result<bool, Disconnect>,
    ) -> Option<ClientEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            let applied = match self.apply_first() {
                Some(applied) => applied.map_err(Disconnect::from),
                None => match play(self) {
                    Ok(true) => {
                        self.needs_smoothing = true;
                        continue;
                    }
                    Ok(false) => self.apply_message_or_finish().map_err(Disconnect::from),
                    Err(reason) => Err(reason),
                },
            };
            match applied {
                Ok(Some(applied)) => self.tell(applied),
                Ok(None) => {
                    self.world.expire_timeouts();
                    return None;
                }
                Err(reason) => self.end(reason),
            }
        }
    }

    fn tell(&mut self, applied: Applied) {
        if let Applied::Event(event) = applied {
            self.events.push_back(event);
        }
    }

    pub(crate) fn play_event(&mut self, event: ClientEvent) {
        if matches!(event, ClientEvent::Synced) {
            self.replicas.set_synced(true);
        }
        self.events.push_back(event);
    }

    /// Notes that the states of a moment came `at` this time of the playback's clock.
    pub(crate) fn play_arrival(&mut self, moment: Moment, at: Duration) {
        self.replicas.interpolation.observe(moment, at);
    }

    /// Whether changes to an actor have a state to start from.
    #[inline]
    pub(crate) fn has_state_of(&self, id: ActorId) -> bool {
        self.replicas
            .index_of(&self.world, id)
            .is_some_and(|index| self.replicas.received_tick(index).is_some())
    }

    pub(crate) fn play_state(
        &mut self,
        id: ActorId,
        type_index: TypeIndex,
        moment: Moment,
        leaves: &Leaves<'_>,
    ) -> Decoded<()> {
        if self.world.placed().is_removed(id) {
            let earlier = self.replicas.allow_respawn(&mut self.world, id);
            self.tell(earlier);
        }
        let Self { protocol, world, replicas, .. } = self;
        let body = Body::Leaves(leaves);
        let applied = match replicas.index_of(world, id) {
            None => {
                let header = FullHeader { type_index, view: leaves.view, id };
                let (_, applied) = replicas.spawn(protocol, world, header, moment, body)?;
                applied
            }
            // A later build may place another type under the key.
            Some(index) if world.entry(index).type_index != type_index => Applied::Nothing,
            Some(index) => replicas.update(protocol, world, index, moment, body)?,
        };
        self.tell(applied);
        Ok(())
    }

    pub(crate) fn play_end(
        &mut self,
        id: ActorId,
        moment: Moment,
        reason: DespawnReason,
    ) -> Decoded<()> {
        let Self { protocol, world, replicas, .. } = self;
        let applied = match replicas.index_of(world, id) {
            None => Applied::Nothing,
            Some(index) if reason == DespawnReason::Unloaded => {
                replicas.remove(world, index, reason)
            }
            Some(index) => replicas.end(protocol, world, index, moment, reason)?,
        };
        self.tell(applied);
        Ok(())
    }

    pub(crate) fn play_removal(&mut self, id: ActorId, placing: Option<Placing>) -> Decoded<()> {
        self.replicas
            .remove_from_level(&mut self.world, id, placing)
            .map(|applied| self.tell(applied))
    }

    pub(crate) fn play_loading(&mut self, level: Level, placing: Placing) -> Decoded<()> {
        self.replicas.load_level(&mut self.world, level, placing).map(|applied| self.tell(applied))
    }

    pub(crate) fn play_unloading(&mut self, placing: Placing) {
        self.replicas.unload_level(
            &mut self.world,
            placing,
            DespawnReason::Unloaded,
            &mut self.events,
        );
    }

    /// Answers one report of a level that the game has placed, as a server would. False if there is none.
    pub(crate) fn play_level_sync(&mut self) -> bool {
        let Some(report) = self.world.next_report() else { return false };
        if report.is_placed {
            let synced = LevelSynced { placing: report.placing, number: report.number };
            let applied = self.replicas.sync_level(&mut self.world, synced);
            self.tell(applied);
        }
        true
    }

    pub(crate) fn play_call(&mut self, message: Vec<u8>) -> Decoded<()> {
        // Nobody hears the answers to a replay's calls. A fast frame may hold more than may be owed at once.
        for _ in self.questions.take_answers() {
            self.questions.note_sent();
        }
        self.message = message;
        self.run_call(0..self.message.len(), false).map(|applied| self.tell(applied))
    }
}
