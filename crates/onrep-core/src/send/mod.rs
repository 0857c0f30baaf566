//! What to send to each client, and when.
//!
//! Clients sit in shards that share nothing they write, so shards can run on threads. What a
//! client is sent depends on that client alone, and so not on the number of shards.

mod bodies;
mod budget;
mod cache;
mod changes;
mod flight;
mod inspect;
mod packets;
mod pair;
mod pairing;
mod select;
mod session;
mod slots;
mod tally;

use std::time::Duration;

pub(crate) use inspect::Standing;
pub(crate) use session::Session;

use self::bodies::Bodies;
use self::cache::Cache;
use self::pair::Pairs;
use self::session::Lane;
use crate::changes::Shadows;
use crate::collections::Map;
use crate::ids::ClientId;
use crate::link::Disconnect;
use crate::relevancy::Interest;
use crate::wire::bits::BitWriter;
use crate::wire::packer::PacketBuffer;
use crate::wire::packet::Moment;
use crate::world::World;

/// What every shard reads during one tick.
pub(crate) struct Tick<'a> {
    pub(crate) world: &'a World,
    pub(crate) shadows: &'a Shadows,
    pub(crate) interest: &'a Interest,
    pub(crate) moment: Moment,
    pub(crate) now: Duration,
    /// Since the last tick.
    pub(crate) elapsed: Duration,
    pub(crate) max_queued: usize,
}

/// What a shard found out about a seat while sending.
#[derive(Debug)]
pub(crate) enum Notice {
    Synced,
    Overflowed(Disconnect),
}

#[derive(Default)]
struct Shard {
    /// This shard's place, and how many there are.
    place: (u32, u32),
    sessions: Vec<Option<Session>>,
    lanes: Vec<Lane>,
    /// By actor index, and no longer than the last actor that was ever seen here.
    pairs: Vec<Pairs>,
    cache: Cache,
    out: BitWriter,
    packet: PacketBuffer,
    bodies: Bodies,
    /// Counts the packets written, so that shapes know which one they were last in.
    packets: u64,
    /// The most cached records and bytes of recent ticks.
    peak: (usize, usize),
    /// Scratch, for one client's records.
    merging: Vec<u64>,
    slots: Vec<u32>,
    notices: Vec<(u32, Notice)>,
}

/// Gives back the memory of a burst, if `needed` is now much less.
fn trim<T>(list: &mut Vec<T>, needed: usize) {
    if list.capacity() > 4 * needed + 1024 {
        list.shrink_to(2 * needed);
    }
}

/// Every session, each at a numbered seat.
pub(crate) struct Seats {
    shards: Vec<Shard>,
    /// By seat.
    clients: Vec<Option<ClientId>>,
    by_client: Map<ClientId, u32>,
    #[cfg(feature = "threads")]
    pool: Option<rayon::ThreadPool>,
}

impl Seats {
    /// A lane is 16 bits.
    pub(crate) const MAX: usize = u16::MAX as usize;

    pub(crate) fn new(threads: usize) -> Self {
        let count = threads as u32;
        Self {
            shards: (0..count).map(|at| Shard { place: (at, count), ..Shard::default() }).collect(),
            clients: Vec::new(),
            by_client: Map::default(),
            #[cfg(feature = "threads")]
            pool: (threads > 1)
                .then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build())
                .and_then(|pool| {
                    pool.inspect_err(|error| tracing::warn!(%error, "sending on one thread")).ok()
                }),
        }
    }

    /// The shard and lane of a seat.
    #[inline]
    fn split(&self, seat: u32) -> (usize, u16) {
        match self.shards.len() as u32 {
            1 => (0, seat as u16),
            count => ((seat % count) as usize, (seat / count) as u16),
        }
    }

    #[inline]
    fn shard_mut(&mut self, seat: u32) -> (&mut Shard, u16) {
        let (shard, lane) = self.split(seat);
        (&mut self.shards[shard], lane)
    }

    pub(crate) fn len(&self) -> usize {
        self.by_client.len()
    }

    /// One past the highest seat that has been used.
    pub(crate) fn end(&self) -> u32 {
        self.clients.len() as u32
    }

    #[inline]
    pub(crate) fn seat_of(&self, client: ClientId) -> Option<u32> {
        self.by_client.get(&client).copied()
    }

    /// The client in a seat that is filled.
    #[inline]
    pub(crate) fn client(&self, seat: u32) -> ClientId {
        self.clients[seat as usize].unwrap_or_default()
    }

    pub(crate) fn clients(&self) -> impl Iterator<Item = (u32, ClientId)> {
        (0..).zip(&self.clients).filter_map(|(seat, client)| Some((seat, (*client)?)))
    }

    #[inline]
    pub(crate) fn session(&self, seat: u32) -> Option<&Session> {
        let (shard, lane) = self.split(seat);
        self.shards[shard].sessions.get(usize::from(lane))?.as_ref()
    }

    #[inline]
    pub(crate) fn session_mut(&mut self, seat: u32) -> Option<&mut Session> {
        let (shard, lane) = self.shard_mut(seat);
        shard.sessions.get_mut(usize::from(lane))?.as_mut()
    }

    /// Seats a client that has no session, in the lowest free seat.
    pub(crate) fn insert(&mut self, session: Session) -> u32 {
        let full = self.by_client.len() == self.clients.len();
        let free = if full { None } else { self.clients.iter().position(Option::is_none) };
        let seat = free.unwrap_or_else(|| {
            self.clients.push(None);
            self.clients.len() - 1
        }) as u32;
        self.clients[seat as usize] = Some(session.client);
        self.by_client.insert(session.client, seat);
        let (shard, lane) = self.shard_mut(seat);
        if shard.sessions.len() == usize::from(lane) {
            shard.sessions.push(None);
            shard.lanes.push(Lane::default());
        }
        shard.sessions[usize::from(lane)] = Some(session);
        seat
    }

    pub(crate) fn remove(&mut self, seat: u32) -> Option<Session> {
        let (shard, lane) = self.shard_mut(seat);
        let session = shard.sessions.get_mut(usize::from(lane))?.take()?;
        shard.lanes[usize::from(lane)] = Lane::default();
        for (_, actor) in session.slots.iter() {
            shard.pairs[actor as usize].remove(lane);
        }
        self.clients[seat as usize] = None;
        self.by_client.remove(&session.client);
        Some(session)
    }

    /// Whether every connected client has acknowledged all that it should have.
    pub(crate) fn is_settled(&self) -> bool {
        let mut seats =
            self.shards.iter().flat_map(|shard| shard.sessions.iter().zip(&shard.lanes));
        seats.all(|(session, lane)| {
            session.as_ref().is_none_or(|session| {
                session.link.is_none() || (session.is_settled() && lane.waiting.is_empty())
            })
        })
    }

    /// Sends each client its state and unreliable calls, and flushes its connection.
    pub(crate) fn send(&mut self, tick: &Tick<'_>, notices: &mut Vec<(u32, Notice)>) {
        self.each_shard(|shard| shard.send(tick));
        self.shards.iter_mut().for_each(|shard| notices.append(&mut shard.notices));
        notices.sort_by_key(|notice| notice.0);
    }

    fn each_shard(&mut self, work: impl Fn(&mut Shard) + Send + std::marker::Sync) {
        #[cfg(feature = "threads")]
        if let Some(pool) = &self.pool {
            use rayon::iter::{IntoParallelRefMutIterator, ParallelIterator};
            return pool.install(|| self.shards.par_iter_mut().for_each(work));
        }
        self.shards.iter_mut().for_each(work);
    }
}
