//! The messages of an established connection, between its mailbox and quinn.
//!
//! A graceful close waits here until the peer has every reliable message, or has taken none for
//! the length of the timeout.

use std::mem;
use std::time::Instant;

use onrep_core::link::{Channel, Disconnect};
use quinn_proto::{Connection, Dir, StreamEvent};

use super::path::Path;

use super::receiver::Receiver;
use super::sender::Sender;
use super::tunnel::{Headers, Tunnel};
use crate::config::Config;
use crate::ending::Drain;
use crate::frame::Decoder;
use crate::mailbox::{Close, Mailbox, Outgoing};

pub struct Channels {
    sender: Sender,
    receiver: Receiver,
    mailbox: Mailbox,
    config: Config,
    /// Swapped with the mailbox's list, so that neither is allocated again.
    outgoing: Vec<Outgoing>,
    drain: Drain,
    /// See [`Tunnel::is_absent`].
    is_absent: bool,
}

impl Channels {
    pub fn new(
        quic: &mut Connection,
        headers: Headers,
        mailbox: Mailbox,
        config: Config,
    ) -> Result<Self, Disconnect> {
        Ok(Self {
            receiver: Receiver::new(headers.datagram.clone()),
            sender: Sender::new(quic, headers)?,
            mailbox,
            config,
            outgoing: Vec::new(),
            drain: Drain::default(),
            is_absent: false,
        })
    }

    pub fn on_stream_event(&mut self, event: StreamEvent) {
        match event {
            StreamEvent::Readable { id } => self.receiver.on_readable(id),
            StreamEvent::Finished { id } => self.sender.on_finished(id),
            _ => {}
        }
    }

    /// Reads from quinn, and gives it what the holder has flushed. Fails with the reason to close
    /// with, which may be the holder's own.
    pub fn exchange(
        &mut self,
        quic: &mut Connection,
        path: &mut Path,
        tunnel: &mut Option<Box<dyn Tunnel>>,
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

        self.read(quic, tunnel, now, max_message, space)?;
        if let Some(tunnel) = tunnel {
            path.lower_timeout(tunnel.timeout());
        }
        if path.has_gap() {
            self.sender.drop_datagrams();
        }
        if !self.outgoing.is_empty() {
            path.on_flush(quic, now);
        }
        for message in self.outgoing.drain(..) {
            self.sender.push(message);
        }
        let credit = tunnel.as_ref().map_or(u64::MAX, |tunnel| tunnel.credit());
        self.sender.write(quic, path.congestion(), credit)?;
        self.is_absent = tunnel.as_mut().is_some_and(|tunnel| tunnel.is_absent(path, now));
        let Some(Close { reason, .. }) = close else { return Ok(()) };
        if let Some(tunnel) = tunnel {
            // A browser acknowledges data before its page has it, so only the page can say that.
            if let Some(frame_bytes) = self.sender.all_written() {
                tunnel.close_after(frame_bytes, &reason);
            }
        } else if self.sender.finish(quic) {
            return Err(reason);
        }
        self.drain.check(self.sender.progress(), &reason, self.config.timeout, now)
    }

    fn read(
        &mut self,
        quic: &mut Connection,
        tunnel: &mut Option<Box<dyn Tunnel>>,
        now: Instant,
        max_message: usize,
        space: usize,
    ) -> Result<(), Disconnect> {
        let Some(tunnel) = tunnel else {
            while let Some(id) = quic.streams().accept(Dir::Uni) {
                let channel = if id.index() == 0 { Channel::Ordered } else { Channel::Unordered };
                self.receiver.add(id, Decoder::new(channel));
            }
            return self.receiver.read(quic, now, max_message, space);
        };
        tunnel.read(quic, now)?;
        while let Some((id, decoder)) = tunnel.accept() {
            self.receiver.add(id, decoder);
        }
        // A page that has closed may reset its streams, so its close is looked at first.
        let read = self.receiver.read(quic, now, max_message, space);
        tunnel.on_received(self.receiver.totals(), now).and(read)
    }

    /// Gives quinn the datagrams that have starved. True if a packet has to go past the window.
    #[must_use]
    pub fn relieve(&mut self, quic: &mut Connection, path: &Path, now: Instant) -> bool {
        self.sender.relieve(quic, path.congestion(), now)
    }

    /// When a graceful close gives up, or datagrams starve.
    pub fn deadline(&self, quic: &Connection) -> Option<Instant> {
        self.drain.deadline().into_iter().chain(self.sender.starves_at(quic)).min()
    }

    /// Reads what the streams of a lost connection still hold, however full the inbox is, since
    /// the peer was told that it had arrived.
    pub fn read_rest(
        &mut self,
        quic: &mut Connection,
        tunnel: &mut Option<Box<dyn Tunnel>>,
        now: Instant,
    ) -> Result<(), Disconnect> {
        let max_message = self.mailbox.lock().max_message;
        self.read(quic, tunnel, now, max_message, usize::MAX)
    }

    /// Shows the holder what has been received, and how sending stands.
    pub fn publish(&mut self, quic: &mut Connection, path: &Path, now: Instant) {
        let mut status = self.sender.status(quic, path.congestion(), now);
        status.no_room |= path.is_out() || self.is_absent;
        let mut mail = self.mailbox.lock();
        mail.status = status;
        mail.wake_on_poll = self.receiver.is_paused();
        for message in self.receiver.take_messages() {
            mail.deliver(message, self.config.max_queued_bytes);
        }
    }
}
