//! A world kept from the pages of the feed.
//!
//! The cursor moves only past a page that follows it and was read whole, so the world has no holes.

mod members;
mod page;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::time::Duration;

use self::page::{Change, Page};
use super::{PageError, SCHEMA_END};
use crate::calls::{Delivered, RejectReason, run_local_call};
use crate::ids::{ActorId, ClientId, Level, Placing, Tick};
use crate::link::{Disconnect, DisconnectKind};
use crate::replicas::{Applied, Body, ClientConfig, ClientEvent, Replicas, Start};
use crate::row::Rows;
use crate::wire::messages::{DespawnReason, TimeScale};
use crate::wire::packet::Moment;
use crate::wire::record::FullHeader;
use crate::wire::{Decoded, Fault};
use crate::world::{Protocol, World};

/// Pages hold no ticks, and are too far apart to interpolate between.
const MOMENT: Moment = Moment { tick: Tick::ZERO, time: None };

/// Holds a copy of the part of a server's world that one reader of the feed may see.
///
/// Ask the server for the page after [`cursor`](Self::cursor), give it to
/// [`apply`](Self::apply), and take every [event](Self::next_event). Notifications, edits and
/// references work as on a [`Client`](crate::Client). Calls do not travel either way.
pub struct Replica {
    protocol: Protocol,
    fingerprint: u64,
    max_world_bytes: usize,
    world: World,
    replicas: Replicas,
    cursor: Option<String>,
    /// Whether it has applied a page since it was last cleared.
    has_pages: bool,
    /// Of the last page.
    epoch: Option<u64>,
    client: Option<ClientId>,
    more: bool,
    /// Whether the sync that the last reset began is over.
    synced: bool,
    /// Read, and not yet applied.
    changes: VecDeque<Change>,
    /// The actors with keys that pages have brought of each level, whether or not the game has placed it.
    in_levels: BTreeMap<Placing, BTreeSet<ActorId>>,
    events: VecDeque<ClientEvent>,
    now: Duration,
    /// The game time `now`, going by the last page.
    estimate: Option<Duration>,
}

impl Replica {
    /// An empty replica. Of the settings, only
    /// [`max_world_bytes`](ClientConfig::max_world_bytes) applies.
    pub fn new(protocol: &Protocol, config: ClientConfig) -> Self {
        let mut world = World::new(protocol, false);
        let mut replicas = Replicas::new(protocol, &config);
        // It draws no frames, so a correction of the reader's own actor would never finish.
        replicas.prediction.set_enabled(&mut world, false);
        Self {
            protocol: protocol.clone(),
            fingerprint: protocol.schema().feed_fingerprint(),
            max_world_bytes: config.max_world_bytes,
            world,
            replicas,
            cursor: None,
            has_pages: false,
            epoch: None,
            client: None,
            more: true,
            synced: false,
            changes: VecDeque::new(),
            in_levels: BTreeMap::new(),
            events: VecDeque::new(),
            now: Duration::ZERO,
            estimate: None,
        }
    }

    /// The replicas and local actors.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The replicas and local actors, to change.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// Whose view the last page held. `None` before the first page, and for the public view.
    pub fn id(&self) -> Option<ClientId> {
        self.client
    }

    /// What to ask the server with. `None` asks for a full sync.
    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    /// Whether the server is known to have more, so that the next page is worth asking for at once.
    pub fn has_more(&self) -> bool {
        self.more
    }

    /// Whether it has had [`ClientEvent::Synced`] since its last reset.
    pub fn is_synced(&self) -> bool {
        self.synced
    }

    /// Moves the game time on between pages. `now` is any clock that does not run backwards.
    pub fn advance(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.now);
        self.now += elapsed;
        self.world.advance_timeouts(self.now);
        if let Some(estimate) = &mut self.estimate {
            let elapsed = TimeScale { scale: self.world.time_scale(), ..TimeScale::default() }
                .game_time(elapsed);
            *estimate = estimate.saturating_add(elapsed);
            // When a late page says that the clock is ahead, it slows and does not go back.
            self.world.set_time(self.world.time().saturating_add(elapsed / 2).max(*estimate));
        }
    }

    /// Takes a page that arrived at `now`. Follow it with [`next_event`](Self::next_event) until
    /// `None`, which is what applies it.
    pub fn apply(&mut self, page: &[u8], now: Duration) -> Result<(), PageError> {
        self.advance(now);
        if !self.changes.is_empty() || !self.events.is_empty() {
            return Err(PageError::Busy);
        }
        let page = Page::open(page, self.fingerprint)?;
        if !self.is_followed_by(&page) {
            return Err(PageError::OutOfOrder);
        }
        if page.is_newer {
            // The replicas stay until the next page, which resets them.
            self.cursor = Some(format!("{:016x}{SCHEMA_END}", self.fingerprint));
            self.more = true;
            return Ok(());
        }
        self.changes = page.changes(&self.protocol, self.max_world_bytes)?.into();

        // Nothing fails from here on.
        if page.reset {
            self.start_sync(page.epoch);
        }
        if let Some(levels) = &page.levels {
            self.follow_levels(levels);
        }
        self.cursor = Some(page.cursor);
        self.has_pages = true;
        self.client = page.client;
        self.more = page.more;
        self.estimate = Some(page.time);
        self.world.restore_time_scale(page.time_scale);
        self.advance(now);
        Ok(())
    }

    /// Whether a page answers this replica's cursor, and either resets it or goes on with its sync.
    fn is_followed_by(&self, page: &Page<'_>) -> bool {
        let is_same_sync =
            page.after.is_some() && self.epoch == Some(page.epoch) && self.client == page.client;
        page.after == self.cursor && (page.reset || is_same_sync)
    }

    /// Puts the unloadings and loadings that lead to these levels ahead of the page's changes.
    fn follow_levels(&mut self, levels: &BTreeMap<Level, Placing>) {
        for (&level, &placing) in levels.iter().rev() {
            if self.world.announced_placing(level) != Some(placing) {
                self.changes.push_front(Change::Loaded(level, placing));
            }
        }
        for (level, placing) in self.world.announced() {
            if levels.get(&level) != Some(&placing) {
                self.changes.push_front(Change::Unloaded(placing));
            }
        }
    }

    fn unload(&mut self, placing: Placing) {
        let Self { world, replicas, events, .. } = self;
        let ids = self.in_levels.remove(&placing).unwrap_or_default();
        replicas.refund_level_ids(ids.len());
        for id in ids {
            if let Some(index) = world.index_of(id) {
                replicas.remove_into(world, index, DespawnReason::Unloaded, events);
            }
        }
        replicas.unload_level(world, placing, DespawnReason::Unloaded, events);
    }

    fn start_sync(&mut self, epoch: u64) {
        self.clear();
        let is_new_world = self.epoch.is_some_and(|last| last != epoch);
        self.epoch = Some(epoch);
        if is_new_world {
            // Its clock may be behind the old one's, and `advance` never goes back.
            self.world.set_time(Duration::ZERO);
        }
        let start = if is_new_world { Start::NewWorld } else { Start::Fresh };
        self.events.push_back(ClientEvent::FeedStarted(start));
    }

    /// Removes what earlier pages brought.
    fn clear(&mut self) {
        self.cursor = None;
        if std::mem::take(&mut self.has_pages) {
            self.replicas.remove_all(&mut self.world, &mut self.events);
        }
        self.in_levels.clear();
        self.synced = false;
        self.more = true;
    }

    /// Applies the last page, up to the next thing that the game should hear of.
    ///
    /// If a page that was read cannot be applied, the replicas are despawned,
    /// [`ClientEvent::Disconnected`] says why, and the next page has to start a full sync.
    pub fn next_event(&mut self) -> Option<ClientEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            match self.step() {
                Ok(Some(Applied::Event(event))) => return Some(event),
                Ok(Some(_)) => {}
                Ok(None) => {
                    self.world.expire_timeouts();
                    return None;
                }
                Err(fault) => self.abandon(fault.into()),
            }
        }
    }

    fn abandon(&mut self, reason: Disconnect) {
        self.changes.clear();
        self.clear();
        self.events.push_back(ClientEvent::Disconnected(reason));
    }

    /// Does the next piece of work. `None` if there is none.
    fn step(&mut self) -> Decoded<Option<Applied>> {
        // What the last change set off comes before the next change.
        if let Some(delivered) = run_local_call(&mut self.world) {
            return Ok(Some(self.report_call(delivered)));
        }
        if let Some(applied) = self.replicas.follow_up(&self.protocol, &mut self.world)? {
            return Ok(Some(applied));
        }
        if self.changes.is_empty()
            && let Some(applied) = self.replicas.finish_frame(&self.protocol, &mut self.world)
        {
            return Ok(Some(applied));
        }
        match self.changes.pop_front() {
            Some(Change::Whole(header, row, level)) => {
                self.apply_whole(header, &row, level).map(Some)
            }
            Some(Change::Removed(id, reason, level)) => {
                self.apply_removal(id, reason, level).map(Some)
            }
            Some(Change::Loaded(level, placing)) => {
                self.replicas.load_level(&mut self.world, level, placing).map(Some)
            }
            Some(Change::Unloaded(placing)) => {
                self.unload(placing);
                Ok(Some(Applied::Nothing))
            }
            None if self.more || self.synced => Ok(None),
            None => {
                self.synced = true;
                Ok(Some(Applied::Event(ClientEvent::Synced)))
            }
        }
    }

    fn report_call(&mut self, delivered: Delivered) -> Applied {
        match delivered {
            Delivered::Ran => Applied::Nothing,
            Delivered::Event(call) => Applied::Event(ClientEvent::Call(call)),
            Delivered::Rejected(rejection) => {
                if let RejectReason::Kicked(why) = &rejection.reason {
                    self.abandon(Disconnect::new(DisconnectKind::Kicked, why));
                }
                Applied::Event(ClientEvent::Rejected(rejection))
            }
        }
    }

    fn apply_whole(
        &mut self,
        header: FullHeader,
        row: &Rows,
        level: Option<Level>,
    ) -> Decoded<Applied> {
        let Self { protocol, world, replicas, .. } = self;
        if let Some(placing) = level.and_then(|level| world.announced_placing(level))
            && self.in_levels.entry(placing).or_default().insert(header.id)
        {
            replicas.charge_level_id()?;
        }
        // A page shows the present, so an actor that is in one after its end has been respawned.
        if world.placed().is_removed(header.id) {
            replicas.allow_respawn(world, header.id);
        }
        let body = Body::Whole(header, row.all());
        let Some(index) = world.index_of(header.id) else {
            let (_, applied) = replicas.spawn(protocol, world, header, MOMENT, body)?;
            return Ok(applied);
        };
        if world.entry(index).type_index != header.type_index {
            return Err(Fault::Invalid(
                "an actor has another type here; check that both sides place the same level",
            ));
        }
        replicas.update(protocol, world, index, MOMENT, body)
    }

    fn apply_removal(
        &mut self,
        id: ActorId,
        reason: DespawnReason,
        level: Option<Level>,
    ) -> Decoded<Applied> {
        let Self { protocol, world, replicas, .. } = self;
        let placing = level.and_then(|level| world.announced_placing(level));
        let has_ended = reason != DespawnReason::Irrelevant;
        if has_ended && id.is_level() {
            // The end is remembered even if the game has yet to place the actor.
            let mut applied = replicas.remove_from_level(world, id, placing)?;
            if let Applied::Event(ClientEvent::Despawned { reason: told, .. }) = &mut applied {
                *told = reason;
            }
            return Ok(applied);
        }
        // A removal may name an actor that the reader never held.
        let Some(index) = world.index_of(id) else { return Ok(Applied::Nothing) };
        if world.placed().is_placed(id) {
            // It is still part of the level, so it goes back to how it was placed.
            return replicas.update(protocol, world, index, MOMENT, Body::AsPlaced);
        }
        Ok(replicas.remove(world, index, reason))
    }
}

impl fmt::Debug for Replica {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replica")
            .field("id", &self.client)
            .field("world", &self.world)
            .finish_non_exhaustive()
    }
}
