//! The running totals of a profile. An *account* is one [`Cost`]: a property, a call, the spawns of
//! an actor type, or a kind of overhead.
//!
//! Every message is counted whole as it passes the transport, so a state packet of 800 bits first
//! adds 800 to "state packet framing". If 300 of those are positions, [`Ledger::record`] then moves
//! 300 to that property. So the accounts add up to the bytes sent, whatever the wire's layout.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::report::total_bits;
use super::timeline::{Sample, Timeline};
use super::{Cost, CostKind, Profile, Stats};
use crate::ids::{ByType, ClientId, TypeIndex};
use crate::link::tapped::Tap;
use crate::schema::ActorSchema;
use crate::versions::DialectIndex;
use crate::wire::bits::BitReader;
use crate::wire::messages::{CallHeader, Kind, ReplyHeader, UnreliableCalls, split_call};
use crate::world::Protocol;

/// The statistics of at most this many clients are kept after they leave.
const MAX_DEPARTED: usize = 8192;

/// The accounts that belong to no actor type. They come first, in this order.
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
    Levels,
    Session,
}

/// In the order of [`Overhead`].
const OVERHEAD_NAMES: [&str; 10] = [
    "state packet framing",
    "reliable record framing",
    "unreliable call framing",
    "despawns",
    "clock",
    "acknowledgements",
    "inputs",
    "byte streams",
    "levels",
    "session",
];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Way {
    Sent,
    Received,
}

/// The indices of one actor type's accounts: its spawns, then its properties, then its calls.
struct TypeAccounts {
    all: Range<usize>,
    spawn: usize,
    /// For each leaf, the account of its property.
    by_leaf: Vec<usize>,
    first_call: usize,
}

impl TypeAccounts {
    /// Adds the accounts of `actor` to `costs`.
    fn open(actor: &ActorSchema, costs: &mut Vec<Cost>) -> Self {
        let spawn = costs.len();
        costs.push(empty_cost(CostKind::Spawn, Some(&actor.name), "actor ids"));

        let mut by_leaf = vec![spawn; actor.layout.leaves.len()];
        for property in actor.layout.properties() {
            by_leaf[property.field.node.leaves.clone()].fill(costs.len());
            costs.push(empty_cost(CostKind::Property, Some(&actor.name), &property.path));
        }
        let first_call = costs.len();
        for call in &actor.calls {
            // A component's call keeps the name of its component.
            let name = call.name.strip_prefix(&*actor.name).and_then(|it| it.strip_prefix("::"));
            costs.push(empty_cost(CostKind::Call, Some(&actor.name), name.unwrap_or(&call.name)));
        }
        Self { all: spawn..costs.len(), spawn, by_leaf, first_call }
    }

    /// The account for a call, and for its replies.
    fn of_call(&self, call: u16) -> usize {
        self.first_call + usize::from(call)
    }

    /// The account for the bits of a leaf, or for a record's header.
    fn of_leaf(&self, leaf: Option<usize>) -> usize {
        let property = leaf.and_then(|leaf| self.by_leaf.get(leaf));
        property.copied().unwrap_or(self.spawn)
    }
}

fn empty_cost(kind: CostKind, actor: Option<&str>, name: &str) -> Cost {
    Cost { kind, actor: actor.map(Into::into), name: name.into(), bits: 0, count: 0 }
}

/// The costs that have been used, largest first.
fn ranked(costs: &[Cost]) -> Vec<Cost> {
    let mut used: Vec<Cost> = costs.iter().filter(|cost| cost.count > 0).cloned().collect();
    used.sort_by_key(|cost| Reverse(cost.bits));
    used
}

/// Empty while profiling is off. A tap cannot be taken out again, so it waits for the next profile.
pub(crate) type SharedLedger = Arc<Mutex<Option<Ledger>>>;

/// Shows one connection's messages to the ledger.
pub(crate) struct LedgerTap {
    pub(crate) ledger: SharedLedger,
    pub(crate) dialect: DialectIndex,
}

impl LedgerTap {
    fn count(&self, way: Way, message: &[u8]) {
        if let Some(ledger) = &mut *self.ledger.lock() {
            ledger.message(way, self.dialect, message);
        }
    }
}

impl Tap for LedgerTap {
    fn sent(&mut self, message: &[u8]) {
        self.count(Way::Sent, message);
    }

    fn received(&mut self, message: &[u8]) {
        self.count(Way::Received, message);
    }
}

pub(crate) struct Ledger {
    protocol: Protocol,
    types: ByType<TypeAccounts>,
    /// Each of these has every account.
    sent: Vec<Cost>,
    received: Vec<Cost>,
    /// Unset until the server has been given a time.
    start: Option<Duration>,
    timeline: Timeline,
    departed: BTreeMap<ClientId, Stats>,
}

impl Ledger {
    pub(crate) fn new(protocol: &Protocol, start: Option<Duration>) -> Self {
        let mut costs =
            OVERHEAD_NAMES.map(|name| empty_cost(CostKind::Overhead, None, name)).to_vec();
        let mut types = ByType::new();
        for actor in protocol.schema().actors() {
            types.push(TypeAccounts::open(actor, &mut costs));
        }
        Self {
            protocol: protocol.clone(),
            timeline: Timeline::new(types.len()),
            types,
            sent: costs.clone(),
            received: costs,
            start,
            departed: BTreeMap::new(),
        }
    }

    /// Adds one message or call of so many bytes to an account.
    fn add(&mut self, way: Way, account: usize, bytes: usize) {
        let cost = match way {
            Way::Sent => &mut self.sent[account],
            Way::Received => &mut self.received[account],
        };
        cost.bits += bytes as u64 * 8;
        cost.count += 1;
    }

    /// Counts a message, which may be anything at all if a client sent it.
    fn message(&mut self, way: Way, dialect: DialectIndex, message: &[u8]) {
        let Ok((kind, mut reader)) = Kind::of(message) else {
            self.add(way, Overhead::Session as usize, message.len());
            return;
        };
        let mut bytes = message.len();
        let account = match kind {
            Kind::Call | Kind::CallInEra | Kind::Reply => {
                self.account_of_call(dialect, message).unwrap_or(Overhead::Session as usize)
            }
            Kind::UnreliableCalls => {
                bytes -= self.add_unreliable_calls(way, dialect, &mut reader);
                Overhead::CallDatagrams as usize
            }
            Kind::State => Overhead::Packets as usize,
            Kind::Record | Kind::Await => Overhead::LoneRecords as usize,
            Kind::Gone => Overhead::Despawns as usize,
            Kind::Ping | Kind::Pong | Kind::TimeScale => Overhead::Clock as usize,
            Kind::Ack | Kind::GoneAck | Kind::Receipt => Overhead::Acks as usize,
            Kind::Inputs | Kind::SameInputs | Kind::Writes | Kind::PossessionEnd => {
                Overhead::Inputs as usize
            }
            Kind::LevelLoaded | Kind::LevelUnloaded | Kind::LevelReport | Kind::LevelSynced => {
                Overhead::Levels as usize
            }
            Kind::Stream => Overhead::Streams as usize,
            Kind::Hello | Kind::LoginSeen | Kind::Welcome | Kind::Synced | Kind::Redirect => {
                Overhead::Session as usize
            }
        };
        self.add(way, account, bytes);
    }

    /// Counts each call in a datagram under its own name, and returns the bytes of them all.
    fn add_unreliable_calls(
        &mut self,
        way: Way,
        dialect: DialectIndex,
        reader: &mut BitReader<'_>,
    ) -> usize {
        let Ok(datagram) = UnreliableCalls::read(reader) else { return 0 };
        let mut calls = datagram.calls;
        let mut counted = 0;
        while let Ok((call, rest)) = split_call(calls) {
            if let Some(account) = self.account_of_call(dialect, call) {
                self.add(way, account, call.len());
                counted += call.len();
            }
            calls = rest;
        }
        counted
    }

    /// The account of a call or a reply. `None` if it is malformed, or if only an older schema has it.
    fn account_of_call(&self, dialect: DialectIndex, message: &[u8]) -> Option<usize> {
        let dialect = self.protocol.dialects().get(dialect);
        let schema = dialect.map_or(self.protocol.schema(), |dialect| &dialect.schema);
        let (mut type_index, mut call) = match Kind::of(message).ok()? {
            (Kind::Reply, mut reader) => {
                ReplyHeader::read(schema, &mut reader).map(|(it, _)| (it.type_index, it.call))
            }
            _ => CallHeader::read(schema, message).map(|(it, _)| (it.type_index, it.call)),
        }
        .ok()?;
        if let Some(dialect) = dialect {
            let plan = dialect.translation.of_old(type_index)?;
            (type_index, call) = (plan.new, plan.calls.of_old(call)?.new);
        }
        Some(self.types[type_index].of_call(call))
    }

    /// Moves a record's bits from overhead to its properties.
    ///
    /// Each of `parts` is a leaf, or `None` for the record's header, and its bits. `carrier` is the
    /// kind of message that the record was sent in.
    pub(crate) fn record(
        &mut self,
        type_index: TypeIndex,
        parts: &[(Option<usize>, u64)],
        carrier: Overhead,
        times_sent: u64,
    ) {
        let mut previous_account = None;
        for &(leaf, bits) in parts {
            let overhead = &mut self.sent[carrier as usize];
            // Only what has been counted can be moved, or the total would be wrong.
            let moved = (bits * times_sent).min(overhead.bits);
            overhead.bits -= moved;

            let account = self.types[type_index].of_leaf(leaf);
            self.sent[account].bits += moved;
            // A property with several leaves has still been sent once for each record.
            if previous_account != Some(account) {
                self.sent[account].count += times_sent;
            }
            previous_account = Some(account);
        }
    }

    /// Keeps the last statistics of a client that is leaving.
    pub(crate) fn depart(&mut self, client: ClientId, stats: Stats) {
        self.departed.insert(client, stats);
        if self.departed.len() > MAX_DEPARTED {
            self.departed.pop_first();
        }
    }

    fn sample(&self, elapsed: Duration) -> Sample {
        let mut bits = Vec::with_capacity(self.types.len() + 1);
        for accounts in &self.types {
            bits.push(total_bits(&self.sent[accounts.all.clone()]));
        }
        bits.push(total_bits(&self.sent[..OVERHEAD_NAMES.len()]));
        Sample { elapsed, bits }
    }

    pub(crate) fn tick(&mut self, now: Duration) {
        let start = *self.start.get_or_insert(now);
        let elapsed = now.saturating_sub(start);
        if self.timeline.is_sample_due(elapsed) {
            self.timeline.push(self.sample(elapsed));
        }
    }

    /// The profile so far. `present` has the statistics of the clients that are connected.
    pub(crate) fn profile(
        &self,
        now: Duration,
        present: impl Iterator<Item = (ClientId, Stats)>,
    ) -> Profile {
        let duration = now.saturating_sub(self.start.unwrap_or(now));
        let mut connections = self.departed.clone();
        connections.extend(present);
        let actors = self.protocol.schema().actors();
        Profile {
            name: self.protocol.name().into(),
            duration,
            sent: ranked(&self.sent),
            received: ranked(&self.received),
            connections: connections.into_iter().collect(),
            types: actors.iter().map(|actor| actor.name.to_string()).collect(),
            timeline: self.timeline.intervals(self.sample(duration)),
        }
    }
}
