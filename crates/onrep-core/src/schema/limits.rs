//! Bounds on what a peer may send. The sender checks them first, so only a faulty peer breaks one.

use crate::row::{Row, Rows};

/// Bounds on values, for [`ProtocolBuilder::limits`](crate::ProtocolBuilder::limits). Both sides
/// must use the same.
///
/// Sizes count memory: each number at its own size, and 56 bytes for each collection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(crate) actor_bytes: usize,
    pub(crate) call_bytes: usize,
    pub(crate) depth: usize,
    pub(crate) collection_len: usize,
    pub(crate) streams: usize,
    pub(crate) replies: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            actor_bytes: 16 << 20,
            call_bytes: 1 << 20,
            depth: 64,
            collection_len: 1 << 24,
            streams: 32,
            replies: 1024,
        }
    }
}

/// No limit on bytes goes higher, which keeps sizes in bits within 32 bits.
const MAX_BYTES: usize = 64 << 20;
/// Values are read by recursion, and this many levels fit a thread's stack.
const MAX_DEPTH: usize = 256;
/// Room in a message for headers, and for a chunk of a stream.
const MESSAGE_SLACK: usize = 64 << 10;

impl Limits {
    pub(crate) const ACTOR_BYTES: &str = "Limits::actor_bytes";
    pub(crate) const CALL_BYTES: &str = "Limits::call_bytes";
    pub(crate) const DEPTH: &str = "Limits::depth";
    pub(crate) const COLLECTION_LEN: &str = "Limits::collection_len";
    pub(crate) const STREAMS: &str = "Limits::streams";

    /// The contents of one actor's collections. 16 MiB by default, and at most 64 MiB.
    pub fn actor_bytes(self, bytes: usize) -> Self {
        Self { actor_bytes: bytes.min(MAX_BYTES), ..self }
    }

    /// The contents of the collections in one call's arguments. 1 MiB by default, and at most
    /// 64 MiB.
    pub fn call_bytes(self, bytes: usize) -> Self {
        Self { call_bytes: bytes.min(MAX_BYTES), ..self }
    }

    /// Collections and boxes within one another. 64 by default, and at most 256.
    pub fn depth(self, levels: usize) -> Self {
        Self { depth: levels.min(MAX_DEPTH), ..self }
    }

    /// Elements in one collection, or bytes in one string. 16,777,216 by default.
    pub fn collection_len(self, elements: usize) -> Self {
        Self { collection_len: elements, ..self }
    }

    /// Byte streams that one side of a connection may have open. 32 by default.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams, ..self }
    }

    /// [Replies](crate::Reply) that one side of a connection may await from the other. 1,024 by default.
    pub fn replies(self, replies: usize) -> Self {
        Self { replies, ..self }
    }

    /// The largest message that a client sends.
    pub(crate) fn client_message(&self) -> usize {
        2 * self.call_bytes + MESSAGE_SLACK
    }

    /// The largest message that a server sends.
    pub(crate) fn server_message(&self) -> usize {
        2 * self.call_bytes.max(self.actor_bytes) + MESSAGE_SLACK
    }

    /// The name of the limit that these lists of one value break, if any.
    pub(crate) fn broken_by<'a>(
        &self,
        lists: impl Iterator<Item = &'a Rows> + Clone,
        budget: (usize, &'static str),
    ) -> Option<&'static str> {
        // Depth comes first, because weighing a list recurses as deep as it goes.
        if let Some(limit) = lists.clone().find_map(|list| self.broken_by_depth_or_len(list, 1)) {
            return Some(limit);
        }
        let (max_weight, limit) = budget;
        let weight: usize = lists.map(Rows::weight).sum();
        (weight > max_weight).then_some(limit)
    }

    /// The name of the limit that a call's arguments break, if any.
    pub(crate) fn broken_by_call(&self, row: Row<'_>) -> Option<&'static str> {
        self.broken_by(row.lists.iter(), self.call_budget())
    }

    fn broken_by_depth_or_len(&self, list: &Rows, depth: usize) -> Option<&'static str> {
        if depth > self.depth {
            Some(Self::DEPTH)
        } else if list.len > self.collection_len {
            Some(Self::COLLECTION_LEN)
        } else {
            list.lists.iter().find_map(|inner| self.broken_by_depth_or_len(inner, depth + 1))
        }
    }

    /// The bytes that an actor's collections may take, and the name of that limit.
    pub(crate) fn actor_budget(&self) -> (usize, &'static str) {
        (self.actor_bytes, Self::ACTOR_BYTES)
    }

    /// The bytes that a call's collections may take, and the name of that limit.
    pub(crate) fn call_budget(&self) -> (usize, &'static str) {
        (self.call_bytes, Self::CALL_BYTES)
    }
}
