//! A world kept from the pages of the feed.
//!
//! The cursor moves only past a page that follows it and was read whole, so the world has no holes.

mod page;

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use self::page::{Change, Page};
use super::{PageError, fingerprint};
use crate::calls::{Delivered, RejectReason, run_local_call};
use crate::ids::{ClientId, Tick};
use crate::link::{Disconnect, DisconnectKind};
use crate::replicas::slots::Applied;
use crate::replicas::{Body, ClientConfig, ClientEvent, Replicas, Start};
use crate::wire::messages::DespawnReason;
use crate::wire::packet::Moment;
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
    /// Of the last page.
    epoch: Option<u64>,
    client: Option<ClientId>,
    more: bool,
    /// Whether the sync that the last reset began is over.
    synced: bool,
    /// Read, and not yet applied.
    changes: VecDeque<Change>,
    events: VecDeque<ClientEvent>,
    now: Duration,
    /// The game time `now`, going by the last page.
    estimate: Option<Duration>,
}

impl Replica {
    /// An empty replica. Of the settings, only
    /// [`max_world_bytes`](ClientConfig::max_world_bytes) applies.
    pub fn new(protocol: &Protocol, config: ClientConfig) -> Self {
        Self {
            protocol: protocol.clone(),
            fingerprint: fingerprint(protocol),
            max_world_bytes: config.max_world_bytes,
            world: World::new(protocol, false),
            replicas: Replicas::new(protocol, &config),
            cursor: None,
            epoch: None,
            client: None,
            more: true,
            synced: false,
            changes: VecDeque::new(),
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
        if let Some(estimate) = &mut self.estimate {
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
        let same_sync =
            page.after.is_some() && (Some(page.epoch), page.client) == (self.epoch, self.client);
        if page.after != self.cursor || !(page.reset || same_sync) {
            return Err(PageError::OutOfOrder);
        }
        self.changes = page.changes(&self.protocol, self.max_world_bytes)?.into();
        if page.reset {
            self.clear();
            let mut start = Start::Fresh;
            if self.epoch.replace(page.epoch).is_some_and(|epoch| epoch != page.epoch) {
                start = Start::NewWorld;
                self.world.set_time(Duration::ZERO);
            }
            self.events.push_back(ClientEvent::FeedStarted(start));
        }
        (self.cursor, self.client, self.more) = (Some(page.cursor), page.client, page.more);
        self.estimate = Some(page.time);
        self.advance(now);
        Ok(())
    }

    /// Removes what earlier pages brought.
    fn clear(&mut self) {
        if self.cursor.take().is_some() {
            self.replicas.remove_all(&mut self.world, &mut self.events);
        }
        (self.synced, self.more) = (false, true);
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
                Ok(None) => return None,
                Err(fault) => self.abandon(fault.into()),
            }
        }
    }

    fn abandon(&mut self, reason: Disconnect) {
        self.changes.clear();
        self.clear();
        self.events.push_back(ClientEvent::Disconnected(reason));
    }

    fn step(&mut self) -> Decoded<Option<Applied>> {
        if let Some(delivered) = run_local_call(&mut self.world) {
            return Ok(Some(match delivered {
                Delivered::Ran => Applied::Nothing,
                Delivered::Event(call) => Applied::Event(ClientEvent::Call(call)),
                Delivered::Rejected(rejection) => {
                    if let RejectReason::Kicked(why) = &rejection.reason {
                        self.abandon(Disconnect::new(DisconnectKind::Kicked, why));
                    }
                    Applied::Event(ClientEvent::Rejected(rejection))
                }
            }));
        } else if let Some(applied) = self.replicas.follow_up(&self.protocol, &mut self.world)? {
            return Ok(Some(applied));
        } else if let Some(change) = self.changes.pop_front() {
            return self.apply_change(change).map(Some);
        }
        let done = !self.more && !std::mem::replace(&mut self.synced, true);
        Ok(done.then_some(Applied::Event(ClientEvent::Synced)))
    }

    fn apply_change(&mut self, change: Change) -> Decoded<Applied> {
        let (protocol, world, replicas) = (&self.protocol, &mut self.world, &mut self.replicas);
        match change {
            Change::Whole(header, row) => {
                let body = Body::Whole(header, row.all());
                match world.index_of(header.id) {
                    _ if world.level().is_removed(header.id) => Ok(Applied::Nothing),
                    Some(index) if world.entry(index).type_index != header.type_index => {
                        Err(Fault::Invalid(
                            "an actor has another type here; check that both sides place the same level",
                        ))
                    }
                    Some(index) => replicas.update(protocol, world, index, MOMENT, body),
                    None => Ok(replicas.spawn(protocol, world, header, MOMENT, body)?.1),
                }
            }
            Change::Removed(id, reason) if id.is_level() && reason != DespawnReason::Irrelevant => {
                let mut applied = replicas.remove_from_level(world, id)?;
                if let Applied::Event(ClientEvent::Despawned { reason: told, .. }) = &mut applied {
                    *told = reason;
                }
                Ok(applied)
            }
            Change::Removed(id, reason) => match world.index_of(id) {
                None => Ok(Applied::Nothing),
                Some(index)
                    if reason == DespawnReason::Irrelevant && world.level().is_placed(id) =>
                {
                    replicas.update(protocol, world, index, MOMENT, Body::AsPlaced)
                }
                Some(index) => Ok(replicas.remove(world, index, reason)),
            },
        }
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
