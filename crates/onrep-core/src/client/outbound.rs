//! What a client sends.

use std::collections::VecDeque;
use std::time::Duration;

use super::Client;
use crate::link::{Channel, Connection, Disconnect, DisconnectKind};
use crate::wire::acks::Received;
use crate::wire::bits::BitWriter;
use crate::wire::messages::{Ack, GoneAck};

/// Each packet is named in this many acknowledgements, in case some are lost.
const MENTIONS: usize = 12;
/// With nothing new, the last acknowledgement is sent this many more times.
const REPEATS: u32 = 2;

/// What may wait beyond two of the largest calls. Calls stop at half of it, so only answers to a
/// server that writes and never reads get this far.
const MAX_BACKLOG: usize = 64 << 20;

#[derive(Debug, Default)]
pub(crate) struct Acks {
    received: Received,
    /// How many more times to send.
    due: u32,
    /// The oldest packet that was news in each recent acknowledgement, and in the next.
    news: VecDeque<u64>,
    oldest_new: Option<u64>,
}

impl Acks {
    pub(super) fn applied(&mut self, seq: u64) {
        if self.received.insert(seq) {
            self.due = 1 + REPEATS;
            self.oldest_new = Some(self.oldest_new.map_or(seq, |oldest| oldest.min(seq)));
        }
    }

    fn write(&mut self, out: &mut BitWriter) -> bool {
        let Some(due) = self.due.checked_sub(1) else { return false };
        self.due = due;
        self.news.extend(self.oldest_new.take());
        if self.news.len() > MENTIONS {
            self.news.pop_front();
        }
        Ack::write(&self.received, self.news.iter().copied().min().unwrap_or(0), out);
        true
    }
}

impl Client {
    /// Ends the frame: sends calls, inputs and acknowledgements.
    pub fn send(&mut self, now: Duration) {
        let now = self.advance(now);
        let (Some(line), out, outbox) = (&mut self.line, &mut self.out, self.world.outbox_mut())
        else {
            return;
        };
        let link = &mut *line.link;
        if let Some(session) = self.session.as_mut().filter(|_| line.accepted) {
            if line.acks.write(out) {
                link.send(Channel::Datagram, out.bytes());
            }
            if session.gone.0 != session.gone.1 {
                session.gone.1 = session.gone.0;
                link.send(Channel::Ordered, GoneAck { total: session.gone.0 }.write(out));
            }
            self.replicas.prediction.send(link, out, now);
            for call in outbox.calls() {
                let message = outbox.message(call);
                if call.reliable {
                    link.send(Channel::Ordered, message)
                } else {
                    line.calls_out.push(message)
                }
            }
            if line.calls_out.len() > 0 {
                let room = link.room(Duration::from_millis(100));
                line.calls_out.send(link, out, room);
            }
            line.streams.send(link, out, usize::MAX);
            outbox.clear();
            outbox.set_backlog(Some(link.queued()));
        }
        link.flush(now);
        if link.queued() > MAX_BACKLOG + 2 * self.protocol.limits().client_message() {
            let text = "the server has left 64 MiB of what this client sent unread";
            self.end(Disconnect::new(DisconnectKind::LimitExceeded, text));
        }
    }
}
