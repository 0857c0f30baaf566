//! One end of an open connection, between its mailbox and records: either end of a WebSocket, or a
//! page's end of a WebTransport session.
//!
//! Its owner hands it what arrives, calls [`Peer::collect`], sends what it has to send, and calls
//! [`Peer::publish`]. Any step may fail with the reason to [close](Peer::close) with.

use std::collections::VecDeque;
use std::mem;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use onrep_core::link::{Channel, Disconnect, MAX_DATAGRAM};
use web_time::Instant;

use super::intake::Intake;
use super::lanes::Lanes;
use super::window::{Load, Window};
use super::{ABSENT_AFTER, CREDIT, GONE_AFTER, Lane, MAX_BATCH, Record, heartbeat_interval};
use crate::config::Config;
use crate::ending::{self, Drain};
use crate::frame::malformed;
use crate::mailbox::{Mailbox, Outgoing, Received, Status, Transport};

/// The bytes of datagrams and data in a batch, but for the record that crosses the line. Smaller
/// batches are acknowledged sooner.
const TARGET_BATCH: usize = MAX_BATCH / 4;
/// What a record costs beyond its bytes, so that empty datagrams fill the window too.
const RECORD_HEADER: usize = 3;
/// A datagram that has waited this long for the window is dropped. Newer state is on its way.
const MAX_DATAGRAM_WAIT: Duration = Duration::from_millis(100);
/// Bytes a second of datagrams that a page gives WebTransport. The browser tells nothing of the
/// path, and drops what the path does not carry in time.
const SESSION_DATAGRAM_RATE: f64 = 1e6;

/// See the module's documentation.
pub struct Peer {
    mailbox: Mailbox,
    is_page: bool,
    addr: Option<SocketAddr>,
    /// The lower of the two sides' timeouts.
    timeout: Duration,
    max_queued_bytes: usize,
    lanes: Lanes,
    intake: Intake,
    /// Only a WebSocket has one. On WebTransport the browser watches the path.
    window: Option<Window>,
    /// Each with the time that it was collected.
    datagrams: VecDeque<(Instant, Bytes)>,
    datagram_bytes: usize,
    datagrams_taken: u64,
    /// Batches with datagrams or data that have come, and how many of them were acknowledged.
    batches: u64,
    batches_acked: u64,
    heard: Instant,
    /// When the peer's game last showed that it runs.
    seen_running: Instant,
    /// When we last showed that, if we have.
    shown_running: Option<Instant>,
    is_heartbeat_due: bool,
    /// A full inbox has held something back since the last `publish`.
    has_held_back: bool,
    /// When a page on WebTransport last sent a batch.
    spoke: Instant,
    drain: Drain,
    /// The peer's close, while it waits for this many bytes of frames.
    peer_close: Option<(u64, Disconnect)>,
}

impl Peer {
    /// A server's end of a WebSocket that has just been established.
    pub fn of_server(mailbox: Mailbox, config: &Config, addr: SocketAddr, now: Instant) -> Self {
        let page = Self::of_page(mailbox, config, Transport::WebSocket, now);
        Self { is_page: false, addr: Some(addr), ..page }
    }

    /// A page's end of a connection that has just been established.
    pub fn of_page(mailbox: Mailbox, config: &Config, transport: Transport, now: Instant) -> Self {
        Self {
            mailbox,
            is_page: true,
            addr: None,
            timeout: config.timeout,
            max_queued_bytes: config.max_queued_bytes,
            lanes: Lanes::default(),
            intake: Intake::default(),
            window: (transport == Transport::WebSocket).then(Window::default),
            datagrams: VecDeque::new(),
            datagram_bytes: 0,
            datagrams_taken: 0,
            batches: 0,
            batches_acked: 0,
            heard: now,
            seen_running: now,
            shown_running: None,
            is_heartbeat_due: false,
            has_held_back: false,
            spoke: now,
            drain: Drain::default(),
            peer_close: None,
        }
    }

    /// Takes a batch from the peer.
    pub fn on_batch(&mut self, mut batch: &[u8], now: Instant) -> Result<(), Disconnect> {
        self.heard = now;
        let mut has_load = false;
        while !batch.is_empty() {
            match (Record::read(&mut batch)?, &mut self.window) {
                (Record::Heartbeat(timeout), _) => {
                    self.timeout = self.timeout.min(timeout);
                    self.seen_running = now;
                }
                (Record::Credit(credit), _) => self.lanes.on_credit(credit),
                (Record::Close { after, reason }, _) => {
                    // A second close comes from a peer that has given up on a graceful one.
                    self.peer_close = Some((after, reason));
                    self.check_peer_close()?;
                }
                (Record::Ack(batches), Some(window)) => window.on_ack(batches, now)?,
                (Record::Datagram(bytes), Some(_)) => {
                    has_load = true;
                    self.on_datagram(bytes, now)?;
                }
                (Record::Data(lane, bytes), Some(_)) => {
                    has_load = true;
                    self.on_stream(lane as u64, lane.channel(), bytes, now)?;
                }
                _ => return Err(malformed("a record is out of place")),
            }
        }
        self.batches += u64::from(has_load);
        Ok(())
    }

    /// Takes a datagram from the peer.
    pub fn on_datagram(&mut self, bytes: &[u8], now: Instant) -> Result<(), Disconnect> {
        if bytes.len() > MAX_DATAGRAM {
            return Err(ending::large_datagram());
        }
        self.heard = now;
        self.seen_running = now;
        let message = Received { channel: Channel::Datagram, bytes: bytes.to_vec(), at: now };
        self.mailbox.lock().deliver(message, self.max_queued_bytes);
        Ok(())
    }

    /// Takes the next bytes of a stream of frames.
    pub fn on_stream(
        &mut self,
        stream: u64,
        channel: Channel,
        bytes: &[u8],
        now: Instant,
    ) -> Result<(), Disconnect> {
        self.heard = now;
        let mut mail = self.mailbox.lock();
        self.intake.feed(stream, channel, bytes, mail.max_message, |bytes| {
            mail.deliver(Received { channel, bytes, at: now }, self.max_queued_bytes);
        })?;
        self.check_peer_close()
    }

    /// Takes the end of a stream of frames.
    pub fn on_stream_end(&mut self, stream: u64) -> Result<(), Disconnect> {
        self.intake.end(stream)
    }

    /// The transport itself has ended. It always returns the reason to close with.
    pub fn on_closed(&mut self, reason: Disconnect) -> Result<(), Disconnect> {
        self.peer_close = Some((0, reason));
        self.check_peer_close()
    }

    fn check_peer_close(&self) -> Result<(), Disconnect> {
        match &self.peer_close {
            Some((after, reason)) if self.intake.received() >= *after => Err(reason.clone()),
            _ => Ok(()),
        }
    }

    /// Whether the peer has closed, so that there is no one to tell of a close.
    pub fn is_closed_by_peer(&self) -> bool {
        self.check_peer_close().is_err()
    }

    /// Counts the peer as heard, as when it has answered a ping or we were not listening.
    pub fn excuse_silence(&mut self, now: Instant) {
        self.heard = now;
    }

    /// How long the peer has been silent, as a share of the timeout.
    pub fn silence(&self, now: Instant) -> f64 {
        now.saturating_duration_since(self.heard).div_duration_f64(self.timeout)
    }

    /// The lower of the two sides' timeouts.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Whether the inbox holds more than credit is meant to let in. A message costs more than its
    /// bytes, so very many tiny ones can do that, and a server then stops reading.
    pub fn is_flooded(&mut self) -> bool {
        self.holds_back_at(self.max_queued_bytes.saturating_add(2 * CREDIT as usize))
    }

    /// Says that this side runs, so that the peer is told so if it has not been of late.
    pub fn show_running(&mut self, now: Instant) {
        self.is_heartbeat_due |= self.next_heartbeat().is_none_or(|at| now >= at);
    }

    fn next_heartbeat(&self) -> Option<Instant> {
        Some(self.shown_running? + heartbeat_interval(self.timeout))
    }

    /// Takes what the holder has flushed, and looks at the time.
    pub fn collect(&mut self, now: Instant) -> Result<(), Disconnect> {
        let mut mail = self.mailbox.lock();
        mail.wake_pending = false;
        let outgoing = mem::take(&mut mail.outgoing);
        if let Some(close) = mail.close.as_ref().filter(|close| !close.drain) {
            return Err(close.reason.clone());
        }
        drop(mail);

        for message in outgoing {
            match message {
                Outgoing::Ordered(frames) => self.lanes.push_ordered(frames),
                Outgoing::Unordered(frame) => self.lanes.push_unordered(frame),
                Outgoing::Datagram(bytes) => {
                    self.datagrams_taken += bytes.len().max(1) as u64;
                    self.datagram_bytes += bytes.len().max(1);
                    self.datagrams.push_back((now, bytes));
                }
            }
        }
        let is_stalled = self.is_stalled(now);
        while let Some((since, _)) = self.datagrams.front()
            && (is_stalled || now > *since + MAX_DATAGRAM_WAIT)
        {
            self.pop_datagram();
        }
        if now >= self.heard + self.timeout {
            return Err(ending::silence(self.timeout));
        }
        Ok(())
    }

    fn is_stalled(&self, now: Instant) -> bool {
        self.window.as_ref().and_then(Window::stalls_at).is_some_and(|at| now >= at)
    }

    /// The next datagram that waits. On a WebSocket, batches take them.
    pub fn pop_datagram(&mut self) -> Option<Bytes> {
        let (_, bytes) = self.datagrams.pop_front()?;
        self.datagram_bytes -= bytes.len().max(1);
        Some(bytes)
    }

    /// The next bytes of a lane that there is credit for. On a WebSocket, batches take them.
    pub fn pop_data(&mut self) -> Option<(Lane, Bytes)> {
        self.lanes.pop(MAX_BATCH)
    }

    /// The next batch to send, if there is anything to say and room for it.
    pub fn pop_batch(&mut self, now: Instant) -> Option<Vec<u8>> {
        let mut batch = Vec::new();
        if mem::take(&mut self.is_heartbeat_due) {
            self.shown_running = Some(now);
            Record::Heartbeat(self.timeout).write(&mut batch);
        }
        if self.batches_acked < self.batches {
            self.batches_acked = self.batches;
            Record::Ack(self.batches).write(&mut batch);
        }
        if !self.holds_back_at(self.max_queued_bytes)
            && let Some(credit) = self.intake.credit_due()
        {
            Record::Credit(credit).write(&mut batch);
        }
        if self.window.is_none() {
            self.nudge(&mut batch, now);
        }
        if let Some(mut window) = self.window.take() {
            let load = self.load(&window, &mut batch);
            if load.total() > 0 {
                window.on_sent(load, now);
            }
            self.window = Some(window);
        }
        (!batch.is_empty()).then_some(batch)
    }

    /// Adds a record that says nothing, if the server needs to hear from a page whose game is not
    /// running: to know that it is still there, or its new address if the server has gone silent.
    fn nudge(&mut self, batch: &mut Vec<u8>, now: Instant) {
        let interval = heartbeat_interval(self.timeout);
        let is_silent = now >= self.heard + 2 * interval;
        if batch.is_empty()
            && now >= self.spoke + if is_silent { interval } else { GONE_AFTER / 10 }
        {
            Record::Credit(0).write(batch);
        }
        if !batch.is_empty() {
            self.spoke = now;
        }
    }

    /// Whether the inbox holds `limit`. If so, the holder's next poll wakes this end.
    fn holds_back_at(&mut self, limit: usize) -> bool {
        let mut mail = self.mailbox.lock();
        let is_full = mail.inbox.reliable_cost() >= limit;
        mail.wake_on_poll |= is_full;
        self.has_held_back |= is_full;
        is_full
    }

    /// Adds a tick's calls, then datagrams, then other data, as far as the window allows.
    fn load(&mut self, window: &Window, batch: &mut Vec<u8>) -> Load {
        if window.is_new() {
            // The first batch is all but empty, so that its round trip is the route's own.
            Record::Data(Lane::Ordered, &[]).write(batch);
            return Load { datagrams: 0, streams: RECORD_HEADER };
        }
        let mut load = Load::default();
        while load.total() < TARGET_BATCH {
            let has_calls = self.lanes.has_calls() && self.lanes.is_ready();
            let room = if has_calls { window.call_room(load) } else { window.stream_room(load) };
            if !(has_calls && room > 0)
                && window.admits_datagram(load)
                && let Some(bytes) = self.pop_datagram()
            {
                Record::Datagram(&bytes).write(batch);
                load.datagrams += RECORD_HEADER + bytes.len();
            } else if let Some((lane, bytes)) = self.lanes.pop(room.min(TARGET_BATCH)) {
                Record::Data(lane, &bytes).write(batch);
                load.streams += RECORD_HEADER + bytes.len();
            } else {
                break;
            }
        }
        load
    }

    /// Shows the holder how sending stands. Fails once its graceful close has nothing left to send.
    pub fn publish(&mut self, now: Instant) -> Result<(), Disconnect> {
        let rate = self.window.as_ref().map_or(SESSION_DATAGRAM_RATE, Window::rate);
        let is_absent = !self.is_page && now >= self.seen_running + ABSENT_AFTER;
        let status = Status {
            peer: self.addr,
            datagram_rate: if self.lanes.is_ready() { rate / 2.0 } else { rate },
            datagrams_taken: self.datagrams_taken,
            datagrams_waiting: self.datagram_bytes,
            no_room: is_absent || self.is_stalled(now),
            reliable_written: self.lanes.written(),
        };
        let mut mail = self.mailbox.lock();
        mail.status = status;
        // A page has to hear of every poll, which is how it knows that its game runs.
        mail.wake_on_poll = mem::take(&mut self.has_held_back) || self.is_page;
        let Some(close) = &mail.close else { return Ok(()) };
        // The holder may have flushed and closed since `collect`.
        if self.lanes.is_empty() && mail.outgoing.is_empty() {
            return Err(close.reason.clone());
        }
        let progress = self.lanes.written() + self.window.as_ref().map_or(0, Window::progress);
        self.drain.check(progress, &close.reason, self.timeout, now)
    }

    /// When there is next something to do, if nothing arrives and the holder does nothing.
    pub fn deadline(&self, now: Instant) -> Instant {
        let stall = self.window.as_ref().and_then(Window::stalls_at);
        let absence = Some(self.seen_running + ABSENT_AFTER);
        let times = [stall, absence, self.next_heartbeat(), self.drain.deadline()];
        times.into_iter().flatten().filter(|at| *at > now).fold(self.heard + self.timeout, Ord::min)
    }

    /// Tells the holder of the end. Returns the batch that tells the peer.
    pub fn close(&mut self, reason: Disconnect) -> Vec<u8> {
        let mut mail = self.mailbox.lock();
        let is_drained = mail.close.as_ref().is_some_and(|it| it.drain && it.reason == reason);
        let after = if is_drained { self.lanes.written() } else { 0 };
        mail.finish(reason.clone());
        Record::Close { after, reason }.to_batch()
    }
}
