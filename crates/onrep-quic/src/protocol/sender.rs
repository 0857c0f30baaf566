//! Flushed messages on their way into quinn.
//!
//! quinn is given little more stream data than its window can carry and streams take turns, so a
//! small message never queues behind all of a large one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::{Connection, Dir, StreamId, WriteError};

use super::congestion::MAX_QUEUEING;
use super::reason::stopped;
use crate::config::{RECEIVE_WINDOW, UNORDERED_WINDOW};
use crate::mailbox::{Outgoing, Status};

/// The most that one stream writes in its turn.
const TURN: usize = 8 << 10;
/// quinn sends datagrams before any stream data, so their queue has to empty this often.
const MAX_HOGGING: Duration = Duration::from_millis(100);
/// Round trips below this are mostly scheduling noise.
const MIN_RTT: Duration = Duration::from_micros(500);

pub struct Sender {
    ordered: StreamId,
    ordered_frames: VecDeque<Bytes>,
    /// The ordered stream has been written to, and its end is not yet acknowledged.
    ordered_open: bool,
    /// Unordered frames without a stream: those that fit the window, and those that are larger.
    unstarted: [VecDeque<Bytes>; 2],
    /// The length of each unordered frame that has a stream and is not yet acknowledged.
    started: Vec<(StreamId, usize)>,
    /// Streams with data to write, next first, with the rest of the frame if unordered.
    turns: VecDeque<(StreamId, Bytes)>,
    /// The free space of an empty datagram queue.
    datagram_space: usize,
    datagrams_since: Option<Instant>,
    datagrams_taken: u64,
    written: u64,
    finished: u64,
}

impl Sender {
    pub fn new(quic: &mut Connection) -> Result<Self, Disconnect> {
        let ordered = quic.streams().open(Dir::Uni);
        let Some(ordered) = ordered.filter(|_| quic.datagrams().max_size().is_some()) else {
            let text = "the peer has to allow QUIC datagrams and unidirectional streams";
            return Err(Disconnect::new(DisconnectKind::Mismatch, text));
        };
        Ok(Self {
            ordered,
            ordered_frames: VecDeque::new(),
            ordered_open: false,
            unstarted: Default::default(),
            started: Vec::new(),
            turns: VecDeque::new(),
            datagram_space: quic.datagrams().send_buffer_space(),
            datagrams_since: None,
            datagrams_taken: 0,
            written: 0,
            finished: 0,
        })
    }

    pub fn push(&mut self, quic: &mut Connection, message: Outgoing) {
        match message {
            Outgoing::Datagram(bytes) => {
                self.datagrams_taken += bytes.len().max(1) as u64;
                if let Err(error) = quic.datagrams().send(bytes, true) {
                    tracing::debug!(%error, "dropped a datagram");
                }
            }
            Outgoing::Ordered(bytes) => {
                if self.ordered_frames.is_empty() {
                    self.turns.push_back((self.ordered, Bytes::new()));
                }
                self.ordered_open = true;
                self.ordered_frames.push_back(bytes);
            }
            Outgoing::Unordered(bytes) => {
                self.unstarted[usize::from(bytes.len() > UNORDERED_WINDOW / 2)].push_back(bytes);
            }
        }
    }

    /// Writes as much as flow control allows.
    pub fn write(&mut self, quic: &mut Connection) -> Result<(), Disconnect> {
        self.start_streams(quic);
        if self.turns.is_empty() {
            return Ok(());
        }
        let window = 2 * quic.congestion_state().window();
        quic.set_send_window(window.min(RECEIVE_WINDOW as u64 * 3 / 4));
        // A blocked stream keeps its place for next time.
        let mut index = 0;
        while let Some((id, rest)) = self.turns.get_mut(index) {
            let id = *id;
            let frames = self.ordered_frames.front_mut().filter(|_| id == self.ordered);
            let frames = frames.unwrap_or(rest);
            let mut stream = quic.send_stream(id);
            let written = match stream.write_chunks(&mut [frames.slice(..frames.len().min(TURN))]) {
                Ok(written) if written.bytes > 0 => written.bytes,
                Ok(_) | Err(WriteError::Blocked) => {
                    index += 1;
                    continue;
                }
                Err(_) => return Err(stopped()),
            };
            self.written += written as u64;
            *frames = frames.slice(written..);
            let mut more = !frames.is_empty();
            if id == self.ordered {
                self.ordered_frames.pop_front_if(|frames| frames.is_empty());
                more = !self.ordered_frames.is_empty();
            } else if !more {
                stream.finish().map_err(|_| stopped())?;
            }
            let turn = self.turns.remove(index);
            self.turns.extend(turn.filter(|_| more));
        }
        Ok(())
    }

    fn start_streams(&mut self, quic: &mut Connection) {
        for frames in self.unstarted.iter_mut().rev() {
            while let Some(len) = frames.front().map(Bytes::len) {
                let lens = self.started.iter().map(|stream| stream.1);
                let (total, largest) = lens.fold((len, len), |(a, b), n| (a + n, b.max(n)));
                if total - largest > UNORDERED_WINDOW {
                    break;
                }
                let Some(id) = quic.streams().open(Dir::Uni) else { return };
                self.started.push((id, len));
                self.turns.extend(frames.pop_front().map(|frame| (id, frame)));
            }
        }
    }

    /// The peer has acknowledged all of a stream.
    pub fn on_finished(&mut self, id: StreamId) {
        self.ordered_open &= id != self.ordered;
        self.started.retain(|stream| stream.0 != id);
        self.finished += 1;
    }

    /// Ends the ordered stream once all is written. True when the peer has every message.
    pub fn finish(&mut self, quic: &mut Connection) -> bool {
        if self.ordered_open && self.ordered_frames.is_empty() {
            // It fails only when repeated, or after a stop, which ends the session anyway.
            quic.send_stream(self.ordered).finish().ok();
        }
        !self.ordered_open && self.started.is_empty() && self.unstarted.iter().all(|q| q.is_empty())
    }

    /// A number that grows whenever reliable data moves.
    pub fn progress(&self) -> u64 {
        self.written + self.finished
    }

    pub fn status(&mut self, quic: &mut Connection, now: Instant) -> Status {
        let waiting = self.datagram_space.saturating_sub(quic.datagrams().send_buffer_space());
        self.datagrams_since = self.datagrams_since.or(Some(now)).filter(|_| waiting > 0);
        let peer = quic.remote_address();
        Status {
            peer: Some((peer.ip().to_canonical(), peer.port()).into()),
            rate: rate(quic),
            datagrams_taken: self.datagrams_taken,
            datagrams_waiting: waiting,
            hogging: self.datagrams_since.is_some_and(|since| now - since > MAX_HOGGING),
            reliable_written: self.written,
        }
    }
}

/// Bytes per second. On a very thin link even the smallest window makes a queue, so the rate
/// backs off further once the round trip shows one.
fn rate(quic: &Connection) -> f64 {
    let rtt = quic.rtt().max(MIN_RTT);
    let backoff = (quic.min_rtt() + MAX_QUEUEING).div_duration_f64(rtt).min(1.0);
    backoff * quic.congestion_state().window() as f64 / rtt.as_secs_f64()
}
