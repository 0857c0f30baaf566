//! The bounds on what one client may send: its rates, how much of it is decoded in one tick, and
//! how much of it may wait for the game.

use std::time::Duration;

use super::ServerConfig;
use super::rate::{Rate, TickShare};
use crate::prediction::order::CallGate;
use crate::wire::Decoded;
use crate::wire::acks::Received;

/// A client is not read while this much of what it sent waits for the game.
const MAX_UNHANDLED: usize = 4 << 20;
/// What a waiting message costs besides its bytes.
const MESSAGE_OVERHEAD: usize = 128;
/// Message buffers are reused up to this size and number.
const MAX_SPARE_BYTES: usize = 2048;
const MAX_SPARES: usize = 4096;

/// Buffers for messages that wait, so that a steady stream of calls allocates nothing.
#[derive(Default)]
pub(super) struct SpareBuffers(Vec<Vec<u8>>);

impl SpareBuffers {
    pub(super) fn give_back(&mut self, mut buffer: Vec<u8>) {
        if buffer.capacity() <= MAX_SPARE_BYTES && self.0.len() < MAX_SPARES {
            buffer.clear();
            self.0.push(buffer);
        }
    }
}

/// What one client has sent lately.
#[derive(Debug, Default)]
pub(super) struct Intake {
    /// The datagrams of unreliable calls that have come on this connection.
    pub(super) unreliable_calls: Received,
    pub(super) call_gate: CallGate,
    pub(super) bytes_received: u64,
    /// The calls with a reply that it has been sent, less its replies.
    pub(super) replies_asked: u64,
    unhandled_bytes: usize,
    calls: Rate,
    work: Rate,
    share: TickShare,
    /// It is in this process, so no rate applies.
    is_trusted: bool,
}

impl Intake {
    pub(super) fn trusted() -> Self {
        Self { is_trusted: true, ..Self::default() }
    }

    /// For a new connection, whose datagrams and calls count from zero.
    pub(super) fn restart(&mut self) {
        self.unreliable_calls = Received::default();
        self.call_gate = CallGate::default();
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    pub(super) fn has_room(&self) -> bool {
        self.unhandled_bytes < MAX_UNHANDLED
    }

    /// Gives the client its share of a new tick.
    pub(super) fn begin_tick(&mut self, now: Duration, config: &ServerConfig) {
        self.share.renew(now, config.work_limit());
    }

    /// Whether the rest of what it has sent has to wait for the next tick.
    pub(super) fn has_spent_its_share(&self) -> bool {
        !self.is_trusted && self.share.is_spent()
    }

    /// Counts a call or the opening of a stream.
    pub(super) fn count_call(&mut self, at: Duration, config: &ServerConfig) -> Decoded<()> {
        if self.is_trusted { Ok(()) } else { self.calls.count(1, at, config.call_limit()) }
    }

    /// Counts a reply as a call, unless the server has asked for it.
    pub(super) fn count_reply(&mut self, at: Duration, config: &ServerConfig) -> Decoded<()> {
        match self.replies_asked.checked_sub(1) {
            Some(left) => self.replies_asked = left,
            None => self.count_call(at, config)?,
        }
        Ok(())
    }

    /// Counts what decoding a call or an input cost.
    pub(super) fn count_work(
        &mut self,
        work: usize,
        at: Duration,
        config: &ServerConfig,
    ) -> Decoded<()> {
        self.share.spend(work);
        if self.is_trusted { Ok(()) } else { self.work.count(work, at, config.work_limit()) }
    }

    pub(super) fn credit_stall(&mut self, stall: Duration, config: &ServerConfig) {
        self.calls.credit_stall(stall, config.call_limit());
        self.work.credit_stall(stall, config.work_limit());
    }

    /// A copy of a message that is to wait for the game.
    pub(super) fn hold(&mut self, message: &[u8], spare: &mut SpareBuffers) -> Vec<u8> {
        self.unhandled_bytes += message.len() + MESSAGE_OVERHEAD;
        let mut copy = spare.0.pop().unwrap_or_default();
        copy.extend_from_slice(message);
        copy
    }

    /// Notes that a [held](Self::hold) message waits no more.
    pub(super) fn release(&mut self, message: &[u8]) {
        self.unhandled_bytes -= message.len() + MESSAGE_OVERHEAD;
    }
}
