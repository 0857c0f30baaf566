//! Reliable messages as they arrive. All that comes is read at once, as a browser would have it, so
//! the only way to hold a sender back is to give it no more credit.

use std::collections::HashMap;

use onrep_core::link::{Channel, Disconnect, DisconnectKind};

use super::CREDIT;
use crate::frame::{Decoder, Unfinished};

/// The credit that a receiver has given.
pub struct Grants {
    granted: u64,
}

impl Default for Grants {
    fn default() -> Self {
        Self { granted: CREDIT }
    }
}

impl Grants {
    /// The credit to give after `received` bytes, if it is enough more to be worth a record.
    pub fn due(&mut self, received: u64) -> Option<u64> {
        let credit = received + CREDIT;
        if credit < self.granted + CREDIT / 8 {
            return None;
        }
        self.granted = credit;
        Some(credit)
    }
}

#[derive(Default)]
pub struct Intake {
    streams: HashMap<u64, Decoder>,
    unfinished: Unfinished,
    /// Bytes of frames, ever.
    received: u64,
    grants: Grants,
}

impl Intake {
    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn credit_due(&mut self) -> Option<u64> {
        self.grants.due(self.received)
    }

    /// Takes the next bytes of a stream of frames.
    pub fn feed(
        &mut self,
        stream: u64,
        channel: Channel,
        bytes: &[u8],
        max_message: usize,
        deliver: impl FnMut(Vec<u8>),
    ) -> Result<(), Disconnect> {
        self.received += bytes.len() as u64;
        if self.received > self.grants.granted {
            let text = "the peer sent more than it was given credit for";
            return Err(Disconnect::new(DisconnectKind::LimitExceeded, text));
        }
        let decoder = self.streams.entry(stream).or_insert_with(|| Decoder::of_many(channel));
        self.unfinished.feed(decoder, bytes, max_message, deliver)
    }

    pub fn end(&mut self, stream: u64) -> Result<(), Disconnect> {
        self.streams.remove(&stream).map_or(Ok(()), |decoder| decoder.finish())
    }
}
