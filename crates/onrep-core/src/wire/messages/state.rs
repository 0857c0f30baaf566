//! The messages around state packets: `Ack` for them, `Record` for a record that travels reliably
//! by itself, and `Receipt` and `Await` for a large one of those. `wire/packet.rs` has the packets.

use std::ops::Range;

use super::{Kind, read_slot, read_tick};
use crate::ids::{Slot, Tick};
use crate::wire::Decoded;
use crate::wire::acks::{Received, read_runs};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::Moment;

/// From a client: which state packets it has applied.
#[derive(Debug, Default)]
pub(crate) struct Ack {
    /// Sequence numbers, newest first.
    pub(crate) runs: Vec<Range<u64>>,
}

impl Ack {
    /// Writes the runs of `received` that end after the sequence number `since`.
    pub(crate) fn write<'o>(received: &Received, since: u64, out: &'o mut BitWriter) -> &'o [u8] {
        Kind::Ack.begin(out);
        received.write(out, since);
        out.bytes()
    }

    /// Reads into `self`, whose memory is reused.
    pub(crate) fn read(&mut self, reader: &mut BitReader<'_>) -> Decoded<()> {
        read_runs(reader, &mut self.runs)
    }
}

/// From the server: the start of a `Record` message. The record follows, with its shape spelled out.
pub(crate) struct RecordHeader {
    pub(crate) moment: Moment,
    pub(crate) slot: Slot,
    /// It is too large for a datagram, so the server waits for its [`Receipt`].
    pub(crate) wants_receipt: bool,
}

impl RecordHeader {
    pub(crate) fn write(self, out: &mut BitWriter) {
        Kind::Record.begin(out);
        self.moment.write(out);
        out.count(self.slot.0.into());
        out.flag(self.wants_receipt);
    }

    /// `near` is the newest moment that the client knows of.
    pub(crate) fn read(reader: &mut BitReader<'_>, near: Moment) -> Decoded<Self> {
        Ok(Self {
            moment: Moment::read(reader, near)?,
            slot: read_slot(reader)?,
            wants_receipt: reader.flag()?,
        })
    }
}

/// From a client: the large record that was sent for this slot at this tick has arrived.
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    pub(crate) slot: Slot,
    pub(crate) tick: Tick,
}

impl Receipt {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::Receipt.begin(out);
        out.count(self.slot.0.into());
        out.number(self.tick.0);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { slot: read_slot(reader)?, tick: read_tick(reader)? })
    }
}

/// From the server: what follows on the ordered channel needs the large record that was sent for
/// this slot at this tick, which travels apart from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Await {
    pub(crate) slot: Slot,
    pub(crate) tick: Tick,
}

impl Await {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::Await.begin(out);
        out.count(self.slot.0.into());
        out.number(self.tick.0);
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self { slot: read_slot(reader)?, tick: read_tick(reader)? })
    }
}
