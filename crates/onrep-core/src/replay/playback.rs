//! Playing a replay: its clock, and the order in which its client is given things.

use std::fmt;
use std::time::Duration;

use super::stage::Stage;
use crate::client::Client;
use crate::ids::{ActorId, ClientId, Level, Placing};
use crate::link::{Disconnect, DisconnectKind};
use crate::recording::{Decoder, Entry, Replay, ReplayError, When};
use crate::replicas::{ClientConfig, ClientEvent, Start};
use crate::wire::Decoded;
use crate::world::{Protocol, World, clamp_setting};

const MAX_SPEED: f32 = 1000.0;
/// The clock runs on for this long past the end at most, which is longer than any state waits to be drawn.
const MAX_OVERRUN: Duration = Duration::from_secs(120);
/// This holds a few ticks of even a slow server.
const LOOK_AHEAD: Duration = Duration::from_millis(500);

/// Plays a [`Replay`] into a client's world of its own, so a live session can go on beside it.
///
/// Each frame, call [`receive`](Self::receive) and take every [event](Self::next_event), as for a [`Client`].
/// Notifications, calls, levels and interpolation work as they do there. Every replica is a simulated proxy, and
/// [`World::is_mine`] is true of those that the recorded player owned.
///
/// The start and each seek look to the game like a new session: any replicas are despawned, and then come
/// [`ClientEvent::Connected`], the levels and the actors as they were, and [`ClientEvent::Synced`]. If the replay
/// turns out to be damaged, [`ClientEvent::Disconnected`] says so, and a seek can go on from elsewhere.
pub struct Playback {
    client: Client,
    feed: Feed,
    speed: f32,
    is_paused: bool,
    /// The last `now`.
    now: Option<Duration>,
}

/// What is left to tell the game of the state that a seek has found.
enum Phase {
    Starting,
    /// Each list is taken from its end.
    Joining {
        levels: Vec<(Placing, Level)>,
        removed: Vec<(ActorId, Option<Placing>)>,
        next_slot: usize,
    },
    Playing,
}

/// All of a playback but its client.
struct Feed {
    decoder: Decoder,
    stage: Stage,
    phase: Phase,
    /// It runs on past the end, for what is drawn behind.
    position: Duration,
    /// The client's clock less the position. It grows with each seek back, so that the clock never goes back.
    offset: Duration,
    next_marker: usize,
    /// The game time of the last frame of this session, which no later one may go back past.
    last_time: Duration,
    /// The position may be at the end before this is true, since a client does only so much in a frame.
    has_played_all: bool,
    /// The last whose arrival the client was told of.
    when: Option<When>,
    /// A seek has failed, and the game has yet to hear.
    failure: Option<ReplayError>,
}

fn disconnect(error: &ReplayError) -> Disconnect {
    let kind = match error {
        ReplayError::Io { .. } => DisconnectKind::Transport,
        ReplayError::OverLimit(_) => DisconnectKind::LimitExceeded,
        _ => DisconnectKind::Malformed,
    };
    Disconnect::new(kind, error.to_string())
}

impl Playback {
    /// Starts at the beginning, at full speed. Fails if the replay is of another game, or if a type has changed
    /// in a way that cannot be converted.
    ///
    /// Of the settings, [`max_extrapolation`](ClientConfig::max_extrapolation) applies, and
    /// [`max_world_bytes`](ClientConfig::max_world_bytes) bounds both the world and the reader's own copy of it.
    pub fn new(
        protocol: &Protocol,
        replay: Replay,
        config: ClientConfig,
    ) -> Result<Self, ReplayError> {
        let feed = Feed {
            stage: Stage::new(protocol, &replay)?,
            decoder: Decoder::new(replay, config.max_world_bytes),
            phase: Phase::Starting,
            position: Duration::ZERO,
            offset: Duration::ZERO,
            next_marker: 0,
            last_time: Duration::ZERO,
            has_played_all: false,
            when: None,
            failure: None,
        };
        let client = Client::unconnected(protocol, config);
        let mut playback = Self { client, feed, speed: 1.0, is_paused: false, now: None };
        playback.feed.look_ahead();
        playback.seek(Duration::ZERO)?;
        Ok(playback)
    }

    /// The replicas and local actors.
    pub fn world(&self) -> &World {
        self.client.world()
    }

    /// The replicas and local actors, to change.
    pub fn world_mut(&mut self) -> &mut World {
        self.client.world_mut()
    }

    /// What is being played, with its length and markers.
    pub fn replay(&self) -> &Replay {
        &self.feed.decoder.replay
    }

    /// How far it has played. Motion is drawn about two ticks behind this, as on a client.
    pub fn position(&self) -> Duration {
        self.feed.position.min(self.replay().duration())
    }

    /// Whether it has played and drawn all of the replay, or has stopped at damage. The world then stays as it is.
    pub fn is_finished(&self) -> bool {
        // Only a forged stamp is not drawn by the time that the clock stops.
        let is_overdue = self.feed.position >= self.replay().duration() + MAX_OVERRUN;
        let has_failed = !self.client.is_playing()
            && matches!(self.feed.phase, Phase::Playing | Phase::Joining { .. });
        has_failed || self.feed.has_played_all && (self.client.has_drawn_all() || is_overdue)
    }

    /// Goes to a time, either way, or to the end if it is past that. The world follows as the next events are
    /// taken, and then has the state of the last tick up to that time. Calls before it do not run.
    ///
    /// It costs about as much as a few joins, wherever it goes. If it meets damage, it fails, and the replicas go with a
    /// [`ClientEvent::Disconnected`].
    pub fn seek(&mut self, position: Duration) -> Result<(), ReplayError> {
        let position = position.min(self.replay().duration());
        let feed = &mut self.feed;
        feed.offset += feed.position.saturating_sub(position);
        feed.position = position;
        feed.phase = Phase::Starting;
        feed.has_played_all = false;
        feed.next_marker =
            feed.decoder.replay.markers().partition_point(|marker| marker.at < position);
        feed.failure = feed.decoder.seek(position).err();
        feed.failure.clone().map_or(Ok(()), Err)
    }

    /// How many seconds of the replay a second plays.
    pub fn speed(&self) -> f32 {
        self.speed
    }

    /// Sets the speed, from 0 to 1,000. It is 1 at first.
    pub fn set_speed(&mut self, speed: f32) {
        self.speed = clamp_setting(speed, 0.0, MAX_SPEED);
    }

    /// Whether it is paused.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Pauses, or goes on at the same speed.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// Turns interpolation off or on, as [`Client::set_interpolation`] does.
    pub fn set_interpolation(&mut self, on: bool) {
        self.client.set_interpolation(on);
    }

    /// Moves the replay on by the time since the last call. `now` is any clock that does not run backwards.
    /// Follow it with [`next_event`](Self::next_event) until `None`.
    ///
    /// The first call after a seek does not move it, so the time that the game takes to start is not skipped.
    pub fn receive(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.now.replace(now).unwrap_or(now));
        if !self.is_paused && self.client.is_playing() && matches!(self.feed.phase, Phase::Playing)
        {
            let played = match self.speed {
                // At full speed no nanosecond is lost to rounding.
                1.0 => elapsed,
                speed => Duration::try_from_secs_f64(elapsed.as_secs_f64() * f64::from(speed))
                    .unwrap_or(Duration::MAX),
            };
            self.feed.position = self
                .feed
                .position
                .saturating_add(played)
                .min(self.replay().duration() + MAX_OVERRUN);
        }
        self.feed.last_time = self.client.world().time();
        self.feed.begin_frame(&mut self.client);
    }

    /// Plays up to the next thing that the game should hear of. At the end it moves interpolated actors to where
    /// they are drawn.
    pub fn next_event(&mut self) -> Option<ClientEvent> {
        self.client.next_played_event(|client| self.feed.play(client))
    }
}

impl Feed {
    /// Has the decoder measure the server's ticks. Damage is left for playing to meet.
    fn look_ahead(&mut self) {
        if self.decoder.seek(Duration::ZERO).is_ok() {
            while let Ok(Some(_)) = self.decoder.next(LOOK_AHEAD) {}
        }
    }

    fn is_at_end(&self) -> bool {
        self.position >= self.decoder.replay.duration()
    }

    fn steady_time(&self) -> Duration {
        self.decoder.steady_at(self.position.min(self.decoder.replay.duration()))
    }

    fn begin_frame(&self, client: &mut Client) {
        client.begin_played_frame(self.position + self.offset);
        client.set_past_the_end(self.is_at_end());
        if !matches!(self.phase, Phase::Starting) {
            self.follow_clock(client);
        }
    }

    fn follow_clock(&self, client: &mut Client) {
        let world = client.world_mut();
        world.set_steady_time(self.steady_time().max(world.steady_time()));
    }

    /// Gives the client one thing. False if nothing more is due.
    fn play(&mut self, client: &mut Client) -> Result<bool, Disconnect> {
        if let Some(error) = self.failure.take() {
            self.phase = Phase::Playing;
            return Err(disconnect(&error));
        }
        match self.phase {
            Phase::Starting => self.begin_session(client, Start::Fresh),
            _ if !client.is_playing() => return Ok(false),
            Phase::Joining { .. } => self.join(client)?,
            Phase::Playing => {
                // A marker comes after the entries of its own time, and before any later ones.
                let marker = self
                    .decoder
                    .replay
                    .markers()
                    .get(self.next_marker)
                    .filter(|it| it.at <= self.position);
                let marker_at = marker.map(|marker| marker.at);
                match self
                    .decoder
                    .next(marker_at.unwrap_or(self.position))
                    .map_err(|error| disconnect(&error))?
                {
                    Some(entry) => self.apply(client, entry)?,
                    None if marker_at.is_some() => {
                        let name = self.decoder.replay.markers()[self.next_marker].name.clone();
                        self.next_marker += 1;
                        client.play_event(ClientEvent::Marker(name));
                    }
                    None => {
                        self.has_played_all = self.is_at_end();
                        return Ok(client.play_level_sync());
                    }
                }
            }
        }
        Ok(true)
    }

    fn begin_session(&mut self, client: &mut Client, start: Start) {
        let state = &self.decoder.entries.state;
        let viewer = self.decoder.replay.viewer().unwrap_or(ClientId::new(0));
        let interval = self.decoder.entries.interval;
        client.begin_playing(viewer, start, state.scale, self.steady_time(), interval);
        self.phase = Phase::Joining {
            levels: state.levels.iter().rev().map(|(placing, level)| (*placing, *level)).collect(),
            removed: state.removed.iter().rev().map(|(id, placing)| (*id, *placing)).collect(),
            next_slot: 0,
        };
        self.when = None;
        self.last_time = Duration::ZERO;
        self.begin_frame(client);
        if start == Start::Fresh {
            self.note_arrival(client);
        }
    }

    fn join(&mut self, client: &mut Client) -> Decoded<()> {
        let Phase::Joining { levels, removed, next_slot } = &mut self.phase else { return Ok(()) };
        if let Some((placing, level)) = levels.pop() {
            return client.play_loading(level, placing);
        }
        if let Some((id, placing)) = removed.pop() {
            return client.play_removal(id, placing);
        }
        while let Some(slot) = self.decoder.entries.state.actors.get(*next_slot) {
            *next_slot += 1;
            if let Some(actor) = slot {
                return self.stage.state(client, actor, None);
            }
        }
        self.phase = Phase::Playing;
        client.play_event(ClientEvent::Synced);
        Ok(())
    }

    /// Tells interpolation when the last entry's tick came, which is how it knows how far behind to draw.
    #[inline]
    fn note_arrival(&mut self, client: &mut Client) {
        let when = self.decoder.entries.state.when;
        // A recording that has had no state has no tick.
        if self.when.replace(when) != Some(when) && when.tick != 0 {
            let at =
                (self.position + self.offset).saturating_sub(self.decoder.age_at(self.position));
            client.play_arrival(self.stage.moment(when), at);
        }
    }

    fn apply(&mut self, client: &mut Client, entry: Entry) -> Decoded<()> {
        if matches!(entry, Entry::Whole(_) | Entry::Changes(_) | Entry::End(..)) {
            self.note_arrival(client);
        }
        let entries = &self.decoder.entries;
        let state = &entries.state;
        let mut play_state = |slot: usize, changed| {
            state.actors[slot].iter().try_for_each(|actor| self.stage.state(client, actor, changed))
        };
        match entry {
            Entry::Whole(slot) => play_state(slot, None)?,
            Entry::Changes(slot) => play_state(slot, Some(&entries.changed))?,
            Entry::End(id, reason) => client.play_end(id, self.stage.moment(state.when), reason)?,
            Entry::Call(call) => self.stage.call(client, call, &entries.arguments, state.when)?,
            Entry::Removed(id, placing) => client.play_removal(id, placing)?,
            Entry::Loaded(level, placing) => client.play_loading(level, placing)?,
            Entry::Unloaded(_, placing) => client.play_unloading(placing),
            Entry::Scale => {
                // The frame's game time was worked out before this was known.
                client.world_mut().restart_clocks(state.scale, self.steady_time(), self.last_time);
            }
            Entry::Reset => self.begin_session(client, Start::NewWorld),
        }
        Ok(())
    }
}

impl fmt::Debug for Playback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback")
            .field("replay", self.replay())
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}
