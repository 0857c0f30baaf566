//! One client, from login until it leaves. A session can outlive its connection.

use std::time::Duration;

use super::budget::Budget;
use super::flight::Flight;
use super::pair::Pair;
use super::slots::Slots;
use crate::collections::Map;
use crate::ids::ClientId;
use crate::link::{Channel, Connection};
use crate::server::inbound::Intake;
use crate::stream::Streams;
use crate::wire::datagram_calls::CallPacker;
use crate::wire::message::ResumeToken;

/// What the pass over changed actors needs of a client, kept apart so that all of it stays cached.
#[derive(Debug, Default)]
pub(super) struct Lane {
    /// This tick's records: the slot in the high half, and the place in the cache in the low.
    pub(super) records: Vec<u64>,
    /// The bits that changes may still take without waiting their turn.
    pub(super) direct: i64,
    /// The low bits of [`Flight::resolved`].
    pub(super) resolved: u32,
    pub(super) waiting: Vec<Waiting>,
}

/// A pair that has something to send. The entry is stale unless the pair says that it is waiting.
#[derive(Clone, Copy, Debug)]
pub(super) struct Waiting {
    pub(super) slot: u32,
    pub(super) since: u32,
    /// Its rank among the others; negative once it is known to need a stream.
    pub(super) score: f32,
}

impl Lane {
    #[inline(always)]
    pub(super) fn wait(&mut self, pair: &mut Pair, tick: u64) {
        if !pair.is(Pair::WAITING) {
            pair.set(Pair::WAITING, true);
            self.waiting.push(Waiting { slot: pair.slot(), since: tick as u32, score: 0.0 });
        }
    }
}

/// The longest that a session's lists have been in recent ticks.
#[derive(Debug, Default)]
pub(super) struct Peak {
    pub(super) records: usize,
    pub(super) waiting: usize,
    pub(super) in_flight: usize,
}

/// How far the first sync has come.
#[derive(Debug)]
pub(super) enum Sync {
    Starting,
    /// The slots below this may not have arrived. It began at this tick.
    Below(u32, u64),
    Done,
}

pub(crate) struct Session {
    pub(crate) client: ClientId,
    /// Unique among all sessions, since seats and client ids are reused.
    pub(crate) serial: u64,
    pub(crate) token: ResumeToken,
    pub(crate) link: Option<Box<dyn Connection>>,
    /// While it has no connection, when it ends.
    pub(crate) expires: Option<Duration>,
    pub(crate) flight: Flight,
    pub(crate) budget: Budget,
    pub(crate) intake: Intake,
    pub(crate) streams: Streams,
    pub(crate) unreliable: CallPacker,
    pub(crate) bytes_sent: u64,
    pub(super) slots: Slots,
    /// The tick of each slot's last record on the ordered channel, which later ones there build on.
    pub(super) ordered: Map<u32, u64>,
    /// The tick of each streaming slot's record, and whether its view is still the pair's.
    pub(super) streaming: Map<u32, (u64, bool)>,
    pub(super) sync: Sync,
    /// Whether the last tick left records waiting for bandwidth.
    pub(super) constrained: bool,
    /// The bytes of datagrams that this tick may send.
    pub(super) allowance: usize,
    /// The part of that which unreliable calls may claim ahead of state.
    pub(super) reserved: usize,
    pub(super) peak: Peak,
    /// It should see more actors than there are slots.
    pub(super) out_of_slots: bool,
}

impl Session {
    pub(crate) fn new(
        client: ClientId,
        serial: u64,
        token: ResumeToken,
        rate: Option<u32>,
        seq: u64,
    ) -> Self {
        Self {
            client,
            serial,
            token,
            link: None,
            expires: None,
            flight: Flight::new(seq, 0),
            budget: Budget::new(rate),
            intake: Intake::default(),
            streams: Streams::default(),
            unreliable: CallPacker::default(),
            bytes_sent: 0,
            slots: Slots::default(),
            ordered: Map::default(),
            streaming: Map::default(),
            sync: Sync::Starting,
            constrained: false,
            allowance: 0,
            reserved: 0,
            peak: Peak::default(),
            out_of_slots: false,
        }
    }

    #[inline]
    pub(crate) fn send(&mut self, channel: Channel, message: &[u8]) {
        let Some(link) = &mut self.link else { return };
        link.send(channel, message);
        self.bytes_sent += message.len() as u64;
        match channel {
            Channel::Datagram => self.budget.spend(message.len()),
            Channel::Ordered | Channel::Unordered => self.budget.borrow(message.len()),
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        matches!(self.sync, Sync::Done)
            && self.flight.slots.is_empty()
            && self.streaming.is_empty()
            && self.link.as_ref().is_none_or(|link| link.queued() == 0)
    }

    /// Takes the connection away, which breaks its streams.
    pub(crate) fn detach(&mut self) -> Option<Box<dyn Connection>> {
        (self.streams, self.unreliable) = Default::default();
        self.link.take()
    }

    pub(crate) fn acknowledge_gone(&mut self, total: u64) -> bool {
        self.slots.acknowledge(total)
    }
}
