//! Flushed messages on their way into quinn.
//!
//! quinn is given only what the congestion window lets it send at once. The rest waits here, where
//! the order can still be chosen:
//!
//! 1. An ordered backlog of a packet or two, which is what a tick's calls make.
//! 2. Datagrams. The holder keeps them to their share, by the rate in its `Status`.
//! 3. A longer ordered backlog.
//! 4. Unordered messages, in turns, so that a small one never waits for all of a large one. A very
//!    long ordered backlog is bulk data too, and gets as many bytes as they do.
//!
//! Data that quinn has to send again is not in this order. It takes the window first, and after
//! heavy loss or a cut it can fill that for seconds. So datagrams that have waited half a round trip
//! go in one packet past the window, which also carries the acknowledgements that quinn holds back.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use onrep_core::link::{Disconnect, DisconnectKind, MAX_DATAGRAM};
use quinn_proto::{Connection, Dir, StreamId, WriteError};

use super::congestion::Congestion;
use super::reason::stopped;
use super::tunnel::Headers;
use crate::config::{AHEAD_OF_DATAGRAMS, AHEAD_OF_UNORDERED, TURN, UNORDERED_WINDOW};
use crate::mailbox::{Outgoing, Status};

/// Datagrams go before most stream data, so their queue has to empty this often.
const MAX_HOGGING: Duration = Duration::from_millis(100);
/// Packets go past the window no more often than this, however short the round trip.
const MIN_STARVATION: Duration = Duration::from_millis(50);
/// And no less often than this, since a long round trip is likely to be left over from a queue.
const MAX_STARVATION: Duration = Duration::from_millis(200);
/// Round trips below this are mostly scheduling noise.
const MIN_RTT: Duration = Duration::from_micros(500);

pub struct Sender {
    datagram_header: Bytes,
    ordered: Ordered,
    unordered: Unordered,
    /// What a very long ordered backlog has earned, by the bytes that unordered messages wrote.
    ordered_credit: usize,
    /// The holder bounds this queue, by the bytes in it.
    datagrams: VecDeque<Bytes>,
    datagram_bytes: usize,
    /// When the datagram queue was last empty, if it is not now.
    datagrams_since: Option<Instant>,
    /// Since when datagrams have waited with none given to quinn.
    starved_since: Option<Instant>,
    datagrams_taken: u64,
    /// Bytes of frames, ever: those that were flushed, and those that quinn has accepted.
    pushed: u64,
    written: u64,
    finished_streams: u64,
}

struct Ordered {
    id: StreamId,
    /// What is still to be written of its header.
    header: Bytes,
    frames: VecDeque<Bytes>,
    /// The bytes in `frames`.
    backlog: usize,
    /// It has been written to, and its end is not yet acknowledged.
    is_open: bool,
}

#[derive(Default)]
struct Unordered {
    header: Bytes,
    /// Frames without a stream. A large one waits until the window is nearly empty, so the small
    /// ones have a queue of their own.
    large: VecDeque<Bytes>,
    small: VecDeque<Bytes>,
    /// The length of each frame that has a stream and is not yet acknowledged.
    unacked: Vec<(StreamId, usize)>,
    /// Streams with data to write, next first.
    turns: VecDeque<Turn>,
}

struct Turn {
    id: StreamId,
    header: Bytes,
    rest: Bytes,
    /// What it may write before it goes to the back.
    allowance: usize,
}

impl Sender {
    pub fn new(quic: &mut Connection, headers: Headers) -> Result<Self, Disconnect> {
        let id = quic.streams().open(Dir::Uni);
        let Some(id) = id.filter(|_| quic.datagrams().max_size().is_some()) else {
            let text = "the peer has to allow QUIC datagrams and unidirectional streams";
            return Err(Disconnect::new(DisconnectKind::Mismatch, text));
        };
        // This puts its lost data ahead of the others'.
        quic.send_stream(id).set_priority(1).map_err(|_| stopped())?;
        Ok(Self {
            datagram_header: headers.datagram,
            ordered: Ordered {
                id,
                header: headers.ordered,
                frames: VecDeque::new(),
                backlog: 0,
                is_open: false,
            },
            unordered: Unordered { header: headers.unordered, ..Unordered::default() },
            ordered_credit: 0,
            datagrams: VecDeque::new(),
            datagram_bytes: 0,
            datagrams_since: None,
            starved_since: None,
            datagrams_taken: 0,
            pushed: 0,
            written: 0,
            finished_streams: 0,
        })
    }

    pub fn push(&mut self, message: Outgoing) {
        match message {
            Outgoing::Datagram(bytes) => {
                let cost = bytes.len().max(1);
                self.datagrams_taken += cost as u64;
                self.datagram_bytes += cost;
                self.datagrams.push_back(bytes);
            }
            Outgoing::Ordered(frames) => {
                self.pushed += frames.len() as u64;
                self.ordered.is_open = true;
                self.ordered.backlog += frames.len();
                self.ordered.frames.push_back(frames);
            }
            Outgoing::Unordered(frame) => {
                self.pushed += frame.len() as u64;
                if frame.len() > UNORDERED_WINDOW / 2 {
                    self.unordered.large.push_back(frame);
                } else {
                    self.unordered.small.push_back(frame);
                }
            }
        }
    }

    pub fn drop_datagrams(&mut self) {
        self.datagrams.clear();
        self.datagram_bytes = 0;
        self.starved_since = None;
    }

    /// Gives quinn as much as the window and flow control allow, up to `credit` bytes of frames ever.
    pub fn write(
        &mut self,
        quic: &mut Connection,
        congestion: &Congestion,
        credit: u64,
    ) -> Result<(), Disconnect> {
        if self.written == self.pushed && self.datagrams.is_empty() {
            return Ok(());
        }
        let mut room = congestion.room();
        let credit = usize::try_from(credit - self.written).unwrap_or(usize::MAX);
        let mut calls = 0;
        if self.ordered.backlog <= AHEAD_OF_DATAGRAMS {
            calls = self.ordered.write(quic, room.urgent.min(credit))?;
            room.take(calls);
        }
        // Bulk data makes up for what datagrams overdraw. With none, they keep to the window.
        let has_bulk = self.ordered.backlog > 0 || !self.unordered.unacked.is_empty();
        let datagrams = self.write_datagrams(quic, if has_bulk { room.urgent } else { room.bulk });
        room.take(datagrams);
        let bulk = self.write_bulk(quic, room.bulk.min(credit - calls))?;
        self.written += (calls + bulk) as u64;
        congestion.on_given(calls + datagrams + bulk);
        Ok(())
    }

    /// When the datagrams that wait will have starved.
    pub fn starves_at(&self, quic: &Connection) -> Option<Instant> {
        Some(self.starved_since? + (quic.rtt() / 2).clamp(MIN_STARVATION, MAX_STARVATION))
    }

    /// Gives quinn a packet's worth of datagrams if they have starved. True if it did, and one
    /// packet then has to go past the window.
    #[must_use]
    pub fn relieve(
        &mut self,
        quic: &mut Connection,
        congestion: &Congestion,
        now: Instant,
    ) -> bool {
        let has_starved = self.starves_at(quic).is_some_and(|at| now >= at);
        if has_starved {
            let given = self.write_datagrams(quic, MAX_DATAGRAM);
            congestion.on_given(given);
        }
        if !self.datagrams.is_empty() {
            self.starved_since.get_or_insert(now);
        }
        has_starved
    }

    /// Returns the bytes given, of which the last datagram may overdraw `room`.
    fn write_datagrams(&mut self, quic: &mut Connection, room: usize) -> usize {
        let mut given = 0;
        while given < room
            && let Some(mut datagram) = self.datagrams.pop_front()
        {
            let cost = datagram.len().max(1);
            self.datagram_bytes -= cost;
            self.starved_since = None;
            if !self.datagram_header.is_empty() {
                // After an empty datagram, Chromium gives its page no others.
                if datagram.is_empty() {
                    continue;
                }
                datagram = [&self.datagram_header[..], &datagram].concat().into();
            }
            match quic.datagrams().send(datagram, true) {
                Ok(()) => given += cost,
                Err(error) => tracing::debug!(%error, "dropped a datagram"),
            }
        }
        given
    }

    /// Writes up to `room` bytes to streams, and returns how many.
    fn write_bulk(&mut self, quic: &mut Connection, room: usize) -> Result<usize, Disconnect> {
        self.unordered.start_streams(quic);
        let mut left = room;
        while left > 0 {
            let may_go_first =
                self.ordered.backlog <= AHEAD_OF_UNORDERED || self.unordered.turns.is_empty();
            let allowed = if may_go_first { left } else { left.min(self.ordered_credit) };
            let ordered = self.ordered.write(quic, allowed)?;
            left -= ordered;
            let unordered = self.unordered.write_turn(quic, left)?;
            left -= unordered;
            self.ordered_credit =
                (self.ordered_credit.saturating_sub(ordered) + unordered).min(TURN);
            if ordered + unordered == 0 {
                break;
            }
        }
        Ok(room - left)
    }

    /// The peer has acknowledged all of a stream.
    pub fn on_finished(&mut self, id: StreamId) {
        self.ordered.is_open &= id != self.ordered.id;
        self.unordered.unacked.retain(|(stream, _)| *stream != id);
        self.finished_streams += 1;
    }

    /// Ends the ordered stream once all is written. True when the peer has every message.
    pub fn finish(&mut self, quic: &mut Connection) -> bool {
        if self.ordered.is_open && self.ordered.backlog == 0 {
            // It fails only when repeated, or after a stop, which ends the session anyway.
            quic.send_stream(self.ordered.id).finish().ok();
        }
        !self.ordered.is_open && self.written == self.pushed && self.unordered.unacked.is_empty()
    }

    /// How many bytes of frames have been written, if none waits.
    pub fn all_written(&self) -> Option<u64> {
        (self.written == self.pushed).then_some(self.written)
    }

    /// A number that grows whenever reliable data moves.
    pub fn progress(&self) -> u64 {
        self.written + self.finished_streams
    }

    pub fn status(&mut self, quic: &Connection, congestion: &Congestion, now: Instant) -> Status {
        if self.datagrams.is_empty() {
            self.datagrams_since = None;
        } else {
            self.datagrams_since.get_or_insert(now);
        }
        let window = congestion.target();
        let unacked = self.unordered.unacked.iter().map(|(_, len)| *len as u64).sum::<u64>();
        let for_streams = (self.pushed - self.written + unacked).min(window / 2);
        let peer = quic.remote_address();
        Status {
            peer: Some((peer.ip().to_canonical(), peer.port()).into()),
            datagram_rate: (window - for_streams) as f64 / quic.rtt().max(MIN_RTT).as_secs_f64(),
            datagrams_taken: self.datagrams_taken,
            datagrams_waiting: self.datagram_bytes,
            no_room: self.datagrams_since.is_some_and(|since| now - since > MAX_HOGGING),
            reliable_written: self.written,
        }
    }
}

impl Ordered {
    /// Writes up to `most` bytes, and returns how many.
    fn write(&mut self, quic: &mut Connection, most: usize) -> Result<usize, Disconnect> {
        let mut total = 0;
        while let Some(frames) = self.frames.front_mut() {
            let written = write_some(quic, self.id, &mut self.header, frames, most - total)?;
            total += written;
            if !frames.is_empty() {
                break;
            }
            self.frames.pop_front();
        }
        self.backlog -= total;
        Ok(total)
    }
}

impl Unordered {
    /// Gives streams to the frames that the peer has room for.
    fn start_streams(&mut self, quic: &mut Connection) {
        for frames in [&mut self.large, &mut self.small] {
            while let Some(len) = frames.front().map(Bytes::len) {
                // The largest message is not counted, so that one of any size can be sent.
                let lens = self.unacked.iter().map(|(_, len)| *len).chain([len]);
                if lens.clone().sum::<usize>() - lens.max().unwrap_or(len) > UNORDERED_WINDOW {
                    break;
                }
                let Some(id) = quic.streams().open(Dir::Uni) else { return };
                self.unacked.push((id, len));
                self.turns.extend(frames.pop_front().map(|rest| Turn {
                    id,
                    header: self.header.clone(),
                    rest,
                    allowance: TURN,
                }));
            }
        }
    }

    /// Writes up to `most` bytes from the first stream that is not blocked, and returns how many bytes.
    fn write_turn(&mut self, quic: &mut Connection, most: usize) -> Result<usize, Disconnect> {
        for index in 0..self.turns.len() {
            let turn = &mut self.turns[index];
            let most = turn.allowance.min(most);
            let written = write_some(quic, turn.id, &mut turn.header, &mut turn.rest, most)?;
            if written == 0 {
                continue;
            }
            turn.allowance -= written;
            if turn.rest.is_empty() {
                quic.send_stream(turn.id).finish().map_err(|_| stopped())?;
                self.turns.remove(index);
            } else if turn.allowance == 0 {
                turn.allowance = TURN;
                let turn = self.turns.remove(index);
                self.turns.extend(turn);
            }
            return Ok(written);
        }
        Ok(0)
    }
}

/// Moves up to `most` bytes from the front of `frames` to a stream, and returns how many. What is
/// left of the stream's header goes first, and is not counted.
fn write_some(
    quic: &mut Connection,
    id: StreamId,
    header: &mut Bytes,
    frames: &mut Bytes,
    most: usize,
) -> Result<usize, Disconnect> {
    if most > 0 && !header.is_empty() {
        write_front(quic, id, header, usize::MAX)?;
    }
    if most == 0 || !header.is_empty() {
        return Ok(0);
    }
    write_front(quic, id, frames, most)
}

fn write_front(
    quic: &mut Connection,
    id: StreamId,
    bytes: &mut Bytes,
    most: usize,
) -> Result<usize, Disconnect> {
    let part = bytes.slice(..bytes.len().min(most));
    let written = match quic.send_stream(id).write_chunks(&mut [part]) {
        Ok(written) => written.bytes,
        Err(WriteError::Blocked) => 0,
        Err(_) => return Err(stopped()),
    };
    bytes.advance(written);
    Ok(written)
}
