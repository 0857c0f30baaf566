//! Holding the ordered channel for a large record.
//!
//! A large record travels apart from the ordered channel, so that it holds up nothing. When a later
//! call does need it, the server sends an `Await` in place of a second copy. Ordered messages are
//! then held here until the record has been applied. Other channels go on meanwhile.

use std::collections::VecDeque;

use crate::collections::Map;
use crate::ids::{Slot, Tick};
use crate::link::{Arrival, Channel};
use crate::wire::messages::Await;
use crate::wire::{Decoded, Fault};

/// The bytes that may be held, beyond one message of the largest size.
const MAX_HELD_BYTES: usize = 64 << 20;
/// What holding a message costs besides its bytes, so that empty ones are bounded too.
const HELD_OVERHEAD: usize = 64;

#[derive(Debug, Default)]
pub(super) struct OrderedGate {
    /// The tick of the newest large record that has come for each slot.
    arrived: Map<Slot, Tick>,
    /// While this is set, the gate is closed.
    awaited: Option<Await>,
    held: VecDeque<(Arrival, Vec<u8>)>,
    held_bytes: usize,
}

impl OrderedGate {
    /// Closes the gate, unless the record has already come.
    pub(super) fn wait_for(&mut self, record: Await) {
        self.awaited = Some(record);
        self.open_if_arrived();
    }

    /// Notes a large record, which is applied before the next message is taken.
    pub(super) fn note_record(&mut self, slot: Slot, tick: Tick) {
        let newest = self.arrived.entry(slot).or_default();
        *newest = tick.max(*newest);
        self.open_if_arrived();
    }

    fn open_if_arrived(&mut self) {
        self.awaited.take_if(|record| self.arrived.get(&record.slot) >= Some(&record.tick));
    }

    /// Holds a message that has just come, if it has to wait. True if it does.
    pub(super) fn hold(&mut self, arrival: Arrival, message: &[u8]) -> Decoded<bool> {
        if self.awaited.is_none() || arrival.channel != Channel::Ordered {
            return Ok(false);
        }
        if self.held_bytes > MAX_HELD_BYTES {
            return Err(Fault::Invalid("64 MiB of calls wait for an actor that has not come"));
        }
        self.held_bytes += message.len() + HELD_OVERHEAD;
        self.held.push_back((arrival, message.to_vec()));
        Ok(true)
    }

    /// Puts the oldest held message in `message`, if the gate is open.
    #[inline]
    pub(super) fn release(&mut self, message: &mut Vec<u8>) -> Option<Arrival> {
        if self.awaited.is_some() {
            return None;
        }
        let (arrival, bytes) = self.held.pop_front()?;
        self.held_bytes -= bytes.len() + HELD_OVERHEAD;
        *message = bytes;
        Some(arrival)
    }
}
