//! A stream that this side writes. It never sends past the credit that the reader has granted.

use super::pipe::{SharedPipe, is_abandoned};
use super::{CHUNK, StepSender};
use crate::wire::messages::StreamStep;

pub(super) struct Sending {
    pub pipe: SharedPipe,
    /// Its name, until `Open` has been sent.
    unsent_name: Option<String>,
    /// The offset of the next byte to send.
    sent: u64,
    /// The offset that the reader allows it to send up to.
    pub credit: u64,
    /// `Finish` or `Abort` has been sent. It stays open until the reader's `Close`.
    has_ended: bool,
}

impl Sending {
    pub fn new(name: String, pipe: SharedPipe) -> Self {
        Self { pipe, unsent_name: Some(name), sent: 0, credit: 0, has_ended: false }
    }

    /// Sends what is due, with at most `max_bytes` of data.
    pub fn send(&mut self, id: u64, max_bytes: usize, sender: &mut StepSender<'_>) {
        if self.has_ended {
            return;
        }
        if let Some(name) = self.unsent_name.take() {
            sender.send(id, StreamStep::Open { name });
        }
        // Asked before `finished` is read. Otherwise a writer that finishes on another thread in
        // between would seem to have been dropped unfinished.
        let is_writer_gone = is_abandoned(&self.pipe);
        let mut pipe = self.pipe.lock();

        let allowed = self.credit.saturating_sub(self.sent).min(max_bytes as u64) as usize;
        let taken = allowed.min(pipe.bytes.len());
        for chunk in pipe.bytes.make_contiguous()[..taken].chunks(CHUNK) {
            sender.send(id, StreamStep::Data { offset: self.sent, bytes: chunk });
            self.sent += chunk.len() as u64;
        }
        pipe.bytes.drain(..taken);

        if pipe.finished && pipe.bytes.is_empty() {
            sender.send(id, StreamStep::Finish { total: self.sent });
            self.has_ended = true;
        } else if is_writer_gone && !pipe.finished {
            sender.send(id, StreamStep::Abort { sent: self.sent });
            self.has_ended = true;
        }
    }
}
