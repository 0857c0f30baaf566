//! The running accounts of a profile.
//!
//! Every message is entered whole as it passes the transport. The bits of the records in it are
//! then moved to their properties, so the accounts add up whatever the wire's layout.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::report::Interval;
use super::{Cost, CostKind, Profile, Stats};
use crate::ids::{ByType, ClientId, TypeIndex};
use crate::link::tapped::Tap;
use crate::wire::Decoded;
use crate::wire::bits::BitReader;
use crate::wire::messages::{CallHeader, Kind, UnreliableCalls, split_call};
use crate::world::Protocol;

const FIRST_PERIOD: Duration = Duration::from_millis(100);
/// With this many points the timeline halves its resolution, so a long profile takes no more memory.
const MAX_POINTS: usize = 160;
/// The clients that have left whose statistics are kept.
const MAX_DEPARTED: usize = 8192;

/// The first accounts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Overhead {
    Packets,
    LoneRecords,
    CallDatagrams,
    Despawns,
    Clock,
    Acks,
    Inputs,
    Streams,
    Session,
}

const OVERHEAD_NAMES: [&str; 9] = [
    "state packet framing",
    "reliable record framing",
    "unreliable call framing",
    "despawns",
    "clock",
    "acknowledgements",
    "inputs",
    "byte streams",
    "session",
];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Way {
    Sent,
    Received,
}

/// Where an actor type's accounts are.
struct Accounts {
    spawn: usize,
    by_leaf: Vec<usize>,
    first_call: usize,
    end: usize,
}

/// Empty while profiling is off. A tap cannot be taken out again, so it waits for the next profile.
pub(crate) type SharedLedger = Arc<Mutex<Option<Ledger>>>;

impl Tap for SharedLedger {
    fn sent(&mut self, message: &[u8]) {
        if let Some(ledger) = &mut *self.lock() {
            ledger.message(Way::Sent, message);
        }
    }

    fn received(&mut self, message: &[u8]) {
        if let Some(ledger) = &mut *self.lock() {
            ledger.message(Way::Received, message);
        }
    }
}

pub(crate) struct Ledger {
    protocol: Protocol,
    types: ByType<Accounts>,
    /// By way, then by account.
    costs: [Vec<Cost>; 2],
    /// Unset until the server has been given a time.
    start: Option<Duration>,
    period: Duration,
    /// The time since the start, and the bits sent by then as [`Interval::bits`] lists them.
    points: Vec<(Duration, Vec<u64>)>,
    departed: BTreeMap<ClientId, Stats>,
}

impl Ledger {
    pub(crate) fn new(protocol: &Protocol, start: Option<Duration>) -> Self {
        let cost = |kind, actor: Option<&str>, name: &str| Cost {
            kind,
            actor: actor.map(Into::into),
            name: name.into(),
            bits: 0,
            count: 0,
        };
        let mut costs = OVERHEAD_NAMES.map(|name| cost(CostKind::Overhead, None, name)).to_vec();
        let mut types = ByType::new();
        for actor in protocol.types() {
            let (name, spawn) = (Some(actor.name), costs.len());
            costs.push(cost(CostKind::Spawn, name, "actor ids"));
            let mut by_leaf = vec![spawn; actor.layout.leaves.len()];
            for property in actor.layout.properties() {
                by_leaf[property.field.node.leaves.clone()].fill(costs.len());
                costs.push(cost(CostKind::Property, name, &property.path));
            }
            let first_call = costs.len();
            costs.extend(actor.calls.iter().map(|call| cost(CostKind::Call, name, call.spec.name)));
            types.push(Accounts { spawn, by_leaf, first_call, end: costs.len() });
        }
        Self {
            protocol: protocol.clone(),
            points: vec![(Duration::ZERO, vec![0; types.len() + 1])],
            types,
            costs: [costs.clone(), costs],
            start,
            period: FIRST_PERIOD,
            departed: BTreeMap::new(),
        }
    }

    fn enter(&mut self, way: Way, account: usize, bits: u64, count: u64) {
        let cost = &mut self.costs[way as usize][account];
        cost.bits += bits;
        cost.count += count;
    }

    /// Enters a message, which may be anything at all if a client sent it.
    pub(crate) fn message(&mut self, way: Way, message: &[u8]) {
        let mut bytes = message.len();
        let overhead = match Kind::of(message) {
            Ok((Kind::Call, _)) if self.call(way, message) => return,
            Ok((Kind::UnreliableCalls, mut reader)) => {
                let mut calls =
                    UnreliableCalls::read(&mut reader).map_or(&[][..], |datagram| datagram.calls);
                while let Ok((call, rest)) = split_call(calls) {
                    bytes -= if self.call(way, call) { call.len() } else { 0 };
                    calls = rest;
                }
                Overhead::CallDatagrams
            }
            Ok((Kind::State, _)) => Overhead::Packets,
            Ok((Kind::Record, _)) => Overhead::LoneRecords,
            Ok((Kind::Gone, _)) => Overhead::Despawns,
            Ok((Kind::Ping | Kind::Pong, _)) => Overhead::Clock,
            Ok((Kind::Ack | Kind::GoneAck | Kind::Receipt, _)) => Overhead::Acks,
            Ok((Kind::Inputs, _)) => Overhead::Inputs,
            Ok((Kind::Stream, _)) => Overhead::Streams,
            Ok((Kind::Hello | Kind::Welcome | Kind::Synced | Kind::Call, _)) | Err(_) => {
                Overhead::Session
            }
        };
        self.enter(way, overhead as usize, bytes as u64 * 8, 1);
    }

    /// False if the message names no call.
    fn call(&mut self, way: Way, message: &[u8]) -> bool {
        let account = Kind::of(message).and_then(|(_, reader)| self.account_of_call(reader));
        let account = account.ok();
        account.inspect(|account| self.enter(way, *account, message.len() as u64 * 8, 1)).is_some()
    }

    fn account_of_call(&self, mut reader: BitReader<'_>) -> Decoded<usize> {
        let header = CallHeader::read(self.protocol.schema(), &mut reader)?;
        Ok(self.types[header.type_index].first_call + usize::from(header.call))
    }

    /// Moves a record's bits out of the messages that carried it `count` times. Each of `parts`
    /// has the leaf that its bits follow, or none for the record's head.
    pub(crate) fn record(
        &mut self,
        kind: TypeIndex,
        parts: &[(Option<usize>, u64)],
        carrier: Overhead,
        count: u64,
    ) {
        let mut last = None;
        for &(leaf, bits) in parts {
            let Accounts { spawn, by_leaf, .. } = &self.types[kind];
            let account = *leaf.and_then(|leaf| by_leaf.get(leaf)).unwrap_or(spawn);
            let carried = &mut self.costs[Way::Sent as usize][carrier as usize].bits;
            let moved = (bits * count).min(*carried);
            *carried -= moved;
            let is_new = last.replace(account) != Some(account);
            self.enter(Way::Sent, account, moved, if is_new { count } else { 0 });
        }
    }

    pub(crate) fn depart(&mut self, client: ClientId, stats: Stats) {
        self.departed.insert(client, stats);
        if self.departed.len() > MAX_DEPARTED {
            self.departed.pop_first();
        }
    }

    fn point(&self, now: Duration) -> (Duration, Vec<u64>) {
        let sum = |from, to| super::report::total_bits(&self.costs[Way::Sent as usize][from..to]);
        let types = self.types.iter().map(|accounts| sum(accounts.spawn, accounts.end));
        let elapsed = now.saturating_sub(self.start.unwrap_or(now));
        (elapsed, types.chain([sum(0, OVERHEAD_NAMES.len())]).collect())
    }

    pub(crate) fn tick(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(*self.start.get_or_insert(now));
        if self.points.last().is_some_and(|last| elapsed >= last.0 + self.period) {
            self.points.push(self.point(now));
        }
        if self.points.len() > MAX_POINTS {
            self.points = self.points.drain(..).step_by(2).collect();
            self.period *= 2;
        }
    }

    pub(crate) fn profile(
        &self,
        now: Duration,
        present: impl Iterator<Item = (ClientId, Stats)>,
    ) -> Profile {
        let [sent, received] = self.costs.clone().map(|mut costs| {
            costs.retain(|cost| cost.count > 0);
            costs.sort_by_key(|cost| std::cmp::Reverse(cost.bits));
            costs
        });
        let (mut points, last) = (self.points.clone(), self.point(now));
        // A sliver at the end would chart as a spike.
        points.pop_if(|point| !point.0.is_zero() && last.0 < point.0 + self.period / 2);
        let duration = last.0;
        points.push(last);
        let timeline = points.array_windows().map(|[from, to]| Interval {
            start: from.0,
            end: to.0,
            bits: to.1.iter().zip(&from.1).map(|(to, from)| to.saturating_sub(*from)).collect(),
        });
        let mut connections = self.departed.clone();
        connections.extend(present);
        Profile {
            name: self.protocol.name().into(),
            duration,
            sent,
            received,
            connections: connections.into_iter().collect(),
            types: self.protocol.types().iter().map(|actor| actor.name.into()).collect(),
            timeline: timeline.collect(),
        }
    }
}
