//! Telling the server which state packets were applied.
//!
//! Acknowledgements are datagrams too, so each repeats what the last few said. Otherwise losing one
//! would make the server send again what the client already has.

use std::collections::VecDeque;
use std::time::Duration;

use crate::prediction::client::InputTraffic;
use crate::wire::acks::Received;
use crate::wire::bits::BitWriter;
use crate::wire::messages::Ack;

/// Each packet is named in this many acknowledgements that have news.
const MENTIONS: usize = 12;
/// While inputs are being sent, acknowledgements go with them, and no more often than this. They
/// then take no packets of their own.
const LEAST_GAP: Duration = Duration::from_millis(25);
/// With nothing new, the last acknowledgement is sent this many more times.
const REPEATS: u32 = 2;

#[derive(Debug, Default)]
pub(super) struct Acks {
    applied: Received,
    /// How many more acknowledgements to send if nothing else arrives.
    due: u32,
    last_sent: Duration,
    /// The oldest packet that was applied since the last acknowledgement.
    oldest_unmentioned: Option<u64>,
    /// What that was at each of the last [`MENTIONS`] acknowledgements that had news.
    recent_news: VecDeque<u64>,
}

impl Acks {
    pub(super) fn note_applied(&mut self, seq: u64) {
        let is_new = self.applied.insert(seq);
        if is_new {
            self.due = 1 + REPEATS;
            let oldest = self.oldest_unmentioned.map_or(seq, |oldest| oldest.min(seq));
            self.oldest_unmentioned = Some(oldest);
        }
    }

    /// This frame's acknowledgement, if one is due.
    pub(super) fn write<'o>(
        &mut self,
        out: &'o mut BitWriter,
        inputs: InputTraffic,
        now: Duration,
    ) -> Option<&'o [u8]> {
        let may_go = match inputs {
            InputTraffic::None => true,
            InputTraffic::InThisFrame => now >= self.last_sent + LEAST_GAP,
            InputTraffic::Soon => false,
        };
        self.due = self.due.checked_sub(1).filter(|_| may_go)?;
        self.last_sent = now;
        if let Some(oldest) = self.oldest_unmentioned.take() {
            self.recent_news.push_back(oldest);
        }
        if self.recent_news.len() > MENTIONS {
            self.recent_news.pop_front();
        }
        // Packets are reordered, so the oldest news need not be the first.
        let since = self.recent_news.iter().copied().min().unwrap_or(0);
        Some(Ack::write(&self.applied, since, out))
    }
}
