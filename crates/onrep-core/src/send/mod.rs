//! What to send to each client, and when.
//!
//! State is never queued. When a client runs out of bandwidth, the server remembers which actors
//! it owes, and encodes their current values once there is room.
//!
//! Each tick goes through these files in order:
//!
//! | file | step |
//! | --- | --- |
//! | `recovery.rs` | Acknowledgements and their absence say which pairs have to be sent again. |
//! | `pairing.rs` | Relevancy adds and removes pairs. |
//! | `reliable.rs`, `ends.rs` | Reliable calls and despawns go out, each after the records that it needs. |
//! | `leavers.rs` | Some pairs of clients that have left are removed. |
//! | `offer/` | Each change goes straight into the queue of each client that has room for it. |
//! | `share.rs`, `rounding.rs`, `calendar.rs` | On a full link, a change is booked for a later tick, by its urgency. |
//! | `ranking.rs`, `backlog.rs` | Spawns, and changes that have long to wait or did not fit, wait by their urgency. |
//! | `select.rs` | The pairs that wait take what room is left. |
//! | `packets.rs` | Each queue is packed into datagrams. |
//! | `shard.rs` | The rest of a client's messages follow, and its connection is flushed. |
//!
//! Clients are divided among shards that share nothing they write, so shards can run on threads.
//! What a client is sent depends on that client alone, and so not on the number of shards.

mod backlog;
mod budget;
mod calendar;
mod downlink;
mod ends;
mod flight;
mod inspect;
mod leavers;
mod offer;
mod packet_cache;
mod packets;
mod pair;
mod pairing;
mod queue;
mod ranking;
mod recipient;
mod record_cache;
mod recovery;
mod reliable;
mod rounding;
mod select;
mod shard;
mod share;
mod slots;
mod sorting;
mod tally;
mod window;

use std::borrow::BorrowMut;
use std::time::Duration;

pub(crate) use downlink::Downlink;
pub(crate) use inspect::InFlight;
pub(crate) use inspect::PairState;

use self::recipient::{Recipient, RecipientIndex};
use self::shard::Shard;
use crate::changes::Shadows;
use crate::ids::{SessionIndex, Tick};
use crate::link::Disconnect;
use crate::relevancy::RelevancyTracker;
use crate::versions::DialectIndex;
use crate::wire::packet::Moment;
use crate::world::World;

/// What every shard reads during one tick.
pub(crate) struct TickContext<'a> {
    pub(crate) world: &'a World,
    pub(crate) shadows: &'a Shadows,
    pub(crate) relevancy: &'a RelevancyTracker,
    pub(crate) moment: Moment,
    pub(crate) now: Duration,
    /// Since the last tick.
    pub(crate) elapsed: Duration,
    /// The most reliable data that may wait for one client.
    pub(crate) max_queued: usize,
}

impl TickContext<'_> {
    /// The moment as a client's schema has it, which decides whether it has a time.
    #[inline]
    fn moment_in(&self, dialect: DialectIndex) -> Moment {
        let Some(dialect) = self.world.protocol().dialects().get(dialect) else {
            return self.moment;
        };
        Moment {
            time: dialect.schema.is_timed().then_some(self.world.steady_time()),
            ..self.moment
        }
    }

    #[inline]
    fn tick(&self) -> Tick {
        self.moment.tick
    }
}

/// What sending found out about a session, for the server to act on.
#[derive(Debug)]
pub(crate) enum Notice {
    Synced,
    /// It is past a limit, and has to end.
    Overflowed(Disconnect),
}

/// What each client has been sent, and what it is owed. Sessions and their connections belong to
/// the server, which lends a session's [`Downlink`] to each method that sends.
pub(crate) struct Sender {
    shards: Vec<Shard>,
    #[cfg(feature = "threads")]
    pool: Option<rayon::ThreadPool>,
}

impl Sender {
    /// A pair has 16 bits for its client.
    pub(crate) const MAX_SESSIONS: usize = u16::MAX as usize;

    pub(crate) fn new(threads: usize) -> Self {
        Self {
            shards: (0..threads).map(|index| Shard::new(index, threads)).collect(),
            #[cfg(feature = "threads")]
            pool: thread_pool(threads),
        }
    }

    /// The shard of a session, and its place there. Sessions are dealt to shards in turn.
    #[inline]
    fn locate(&self, session: SessionIndex) -> (usize, RecipientIndex) {
        match self.shards.len() as u32 {
            // The usual case, which spares a division.
            1 => (0, RecipientIndex(session.0 as u16)),
            count => ((session.0 % count) as usize, RecipientIndex((session.0 / count) as u16)),
        }
    }

    #[inline]
    fn shard(&self, session: SessionIndex) -> (&Shard, RecipientIndex) {
        let (shard, recipient) = self.locate(session);
        (&self.shards[shard], recipient)
    }

    #[inline]
    fn shard_mut(&mut self, session: SessionIndex) -> (&mut Shard, RecipientIndex) {
        let (shard, recipient) = self.locate(session);
        (&mut self.shards[shard], recipient)
    }

    #[inline]
    fn recipient(&self, session: SessionIndex) -> &Recipient {
        let (shard, recipient) = self.shard(session);
        &shard.recipients[recipient]
    }

    #[inline]
    fn recipient_mut(&mut self, session: SessionIndex) -> &mut Recipient {
        let (shard, recipient) = self.shard_mut(session);
        &mut shard.recipients[recipient]
    }

    /// Starts on a client that has no pairs. Its first state packet will have the number `seq`.
    pub(crate) fn add_session(&mut self, session: SessionIndex, seq: u64) {
        let (shard, recipient) = self.shard_mut(session);
        shard.add(recipient, seq);
    }

    pub(crate) fn remove_session(&mut self, session: SessionIndex) {
        let (shard, recipient) = self.shard_mut(session);
        shard.begin_leaving(recipient);
    }

    /// Sends each client its state and unreliable calls, and flushes its connection.
    ///
    /// `sessions` is by session index. `notices` gains what was found, in that order.
    pub(crate) fn send<S: BorrowMut<Downlink>>(
        &mut self,
        context: &TickContext<'_>,
        sessions: &mut [Option<S>],
        notices: &mut Vec<(SessionIndex, Notice)>,
    ) {
        if let [shard] = &mut self.shards[..] {
            shard.send(context, sessions);
        } else {
            self.send_in_parallel(context, sessions);
        }
        for shard in &mut self.shards {
            notices.append(&mut shard.notices);
        }
        notices.sort_by_key(|(session, _)| *session);
    }

    fn send_in_parallel<S: BorrowMut<Downlink>>(
        &mut self,
        context: &TickContext<'_>,
        sessions: &mut [Option<S>],
    ) {
        let count = self.shards.len();
        let mut jobs: Vec<(&mut Shard, Vec<Option<&mut Downlink>>)> =
            self.shards.iter_mut().map(|shard| (shard, Vec::new())).collect();
        for (position, session) in sessions.iter_mut().enumerate() {
            jobs[position % count].1.push(session.as_mut().map(BorrowMut::borrow_mut));
        }
        #[cfg(feature = "threads")]
        if let Some(pool) = &self.pool {
            use rayon::iter::{IntoParallelIterator, ParallelIterator};
            let jobs = jobs.into_par_iter();
            return pool
                .install(|| jobs.for_each(|(shard, mut links)| shard.send(context, &mut links)));
        }
        for (shard, mut links) in jobs {
            shard.send(context, &mut links);
        }
    }
}

/// `None` for one thread, or if the system will give no more.
#[cfg(feature = "threads")]
fn thread_pool(threads: usize) -> Option<rayon::ThreadPool> {
    if threads == 1 {
        return None;
    }
    match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
        Ok(pool) => Some(pool),
        Err(error) => {
            tracing::warn!(%error, "sending on one thread");
            None
        }
    }
}

/// Gives back the memory of a burst, if `needed` is now much less.
fn trim<T>(list: &mut Vec<T>, needed: usize) {
    if list.capacity() > 4 * needed + 1024 {
        list.shrink_to(2 * needed);
    }
}
