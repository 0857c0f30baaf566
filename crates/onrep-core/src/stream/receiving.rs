//! A stream that this side reads. Chunks arrive in any order, and reach the game in order.

use std::collections::BTreeMap;

use super::pipe::{SharedPipe, is_abandoned};
use super::{CHUNK, StepSender, WINDOW};
use crate::wire::messages::StreamStep;
use crate::wire::{Decoded, Fault};

/// Chunks that may wait for an earlier one. A tick adds at most one that is short.
const MAX_EARLY_CHUNKS: usize = 1 << 14;

const OUTSIDE_WINDOW: Fault = Fault::Invalid("stream data is outside its window");

#[derive(Default)]
pub(super) struct Receiving {
    pub pipe: SharedPipe,
    /// Every byte before this offset has been put in the pipe.
    received: u64,
    /// Chunks that wait for an earlier one, by offset.
    early: BTreeMap<u64, Vec<u8>>,
    early_bytes: usize,
    /// The offset that the writer has been allowed to send up to.
    credit: u64,
    /// The stream's length, once the writer has finished. Data may still be on its way.
    total: Option<u64>,
}

impl Receiving {
    pub fn add_chunk(&mut self, offset: u64, chunk: &[u8]) -> Decoded<()> {
        self.early_bytes += chunk.len();
        let is_within_credit =
            offset >= self.received && offset + chunk.len() as u64 <= self.credit;
        // Chunks that overlap could each be within the credit and still add up to far more.
        let has_room = self.early_bytes <= WINDOW && self.early.len() < MAX_EARLY_CHUNKS;
        if !is_within_credit || !has_room || self.early.contains_key(&offset) {
            return Err(OUTSIDE_WINDOW);
        }
        self.early.insert(offset, chunk.to_vec());

        let mut pipe = self.pipe.lock();
        while let Some(next) = self.early.remove(&self.received) {
            pipe.bytes.extend(&next);
            self.received += next.len() as u64;
            self.early_bytes -= next.len();
        }
        debug_assert!(pipe.bytes.len() <= WINDOW, "credit is granted only for free room");
        pipe.finished = self.total == Some(self.received);
        Ok(())
    }

    pub fn set_total(&mut self, total: u64) {
        self.total = Some(total);
        self.pipe.lock().finished = self.received == total;
    }

    /// Whether the game has read it all, or never will.
    pub fn is_over(&self) -> bool {
        let pipe = self.pipe.lock();
        let is_read_to_end = pipe.finished && pipe.bytes.is_empty();
        is_read_to_end || pipe.broken || is_abandoned(&self.pipe)
    }

    /// Lets the writer fill the room that the game has made, once that is worth a message.
    pub fn grant_credit(&mut self, id: u64, sender: &mut StepSender<'_>) {
        let room = WINDOW - self.pipe.lock().bytes.len();
        let credit = self.received + room as u64;
        if credit >= self.credit + CHUNK as u64 {
            self.credit = credit;
            sender.send(id, StreamStep::Credit { offset: credit });
        }
    }
}
