//! The messages of an established `onrep/1` connection, between its mailbox and quinn.
//!
//! A graceful close waits here until the peer has every reliable message, or has taken none for
//! the length of the timeout.

use std::mem;
use std::time::Instant;

use onrep_core::link::Disconnect;
use quinn_proto::{Connection, StreamEvent};

use super::path::Path;
use super::reason;
use super::receiver::Receiver;
use super::sender::Sender;
use crate::config::Config;
use crate::mailbox::{Close, Mailbox, Outgoing};

pub struct Channels {
    sender: Sender,
    receiver: Receiver,
    mailbox: Mailbox,
    config: Config,
    /// Swapped with the mailbox's list, so that neither is allocated again.
    outgoing: Vec<Outgoing>,
    drain: Option<Drain>,
}

/// The delivery of the last messages before a close.
struct Drain {
    /// The sender's progress when it last changed.
    progress: u64,
    deadline: Instant,
}

impl Channels {
    pub fn new(
        quic: &mut Connection,
        mailbox: Mailbox,
        config: Config,
    ) -> Result<Self, Disconnect> {
        Ok(Self {
            sender: Sender::new(quic)?,
            receiver: Receiver::default(),
            mailbox,
            config,
            outgoing: Vec::new(),
            drain: None,
        })
    }

    pub fn on_stream_event(&mut self, event: StreamEvent) -> Result<(), Disconnect> {
        match event {
            StreamEvent::Readable { id } => self.receiver.on_readable(id),
            StreamEvent::Finished { id } => self.sender.on_finished(id),
            StreamEvent::Stopped { .. } => return Err(reason::stopped()),
            _ => {}
        }
        Ok(())
    }

    /// Reads from quinn, and gives it what the holder has flushed. Fails with the reason to close
    /// with, which may be the holder's own.
    pub fn exchange(
        &mut self,
        quic: &mut Connection,
        path: &mut Path,
        now: Instant,
    ) -> Result<(), Disconnect> {
        let mut mail = self.mailbox.lock();
        mail.wake_pending = false;
        mem::swap(&mut mail.outgoing, &mut self.outgoing);
        let max_message = mail.max_message;
        let close = mail.close.clone();
        let space = match close {
            None => self.config.max_queued_bytes.saturating_sub(mail.inbox.reliable_cost()),
            Some(Close { reason, drain: false }) => return Err(reason),
            // What arrives after a close is read and discarded, or two closing peers would deadlock.
            Some(_) => usize::MAX,
        };
        drop(mail);

        self.receiver.read(quic, now, max_message, space)?;
        if path.has_gap() {
            self.sender.drop_datagrams();
        }
        if !self.outgoing.is_empty() {
            path.on_flush(quic, now);
        }
        for message in self.outgoing.drain(..) {
            self.sender.push(message);
        }
        self.sender.write(quic, path.congestion())?;
        match close {
            Some(close) => self.drain(quic, close.reason, now),
            None => Ok(()),
        }
    }

    fn drain(
        &mut self,
        quic: &mut Connection,
        reason: Disconnect,
        now: Instant,
    ) -> Result<(), Disconnect> {
        if self.sender.finish(quic) {
            return Err(reason);
        }
        let progress = self.sender.progress();
        match &self.drain {
            Some(drain) if drain.progress == progress => {
                if now >= drain.deadline {
                    return Err(reason::undelivered(&reason));
                }
            }
            _ => self.drain = Some(Drain { progress, deadline: now + self.config.timeout }),
        }
        Ok(())
    }

    /// Gives quinn the datagrams that have starved. True if a packet has to go past the window.
    #[must_use]
    pub fn relieve(&mut self, quic: &mut Connection, path: &Path, now: Instant) -> bool {
        self.sender.relieve(quic, path.congestion(), now)
    }

    /// When a graceful close gives up, or datagrams starve.
    pub fn deadline(&self, quic: &Connection) -> Option<Instant> {
        let drain = self.drain.as_ref().map(|drain| drain.deadline);
        drain.into_iter().chain(self.sender.starves_at(quic)).min()
    }

    /// Reads what the streams of a lost connection still hold, however full the inbox is, since
    /// the peer was told that it had arrived.
    pub fn read_rest(&mut self, quic: &mut Connection, now: Instant) -> Result<(), Disconnect> {
        let max_message = self.mailbox.lock().max_message;
        self.receiver.read(quic, now, max_message, usize::MAX)
    }

    /// Shows the holder what has been received, and how sending stands.
    pub fn publish(&mut self, quic: &mut Connection, path: &Path, now: Instant) {
        let mut status = self.sender.status(quic, path.congestion(), now);
        status.no_room |= path.is_out();
        let mut mail = self.mailbox.lock();
        mail.status = status;
        mail.paused = self.receiver.is_paused();
        for message in self.receiver.take_messages() {
            if mail.close.is_none() {
                mail.inbox.push(message, self.config.max_queued_bytes);
            }
        }
    }
}
