//! One direction of a TCP connection, with what matters to a game: a send buffer that takes
//! everything, a window that halves at a loss, and data that waits for all that came before it.
//!
//! It knows each segment's fate as it sends it, and no acknowledgement is lost. It also sends again
//! at least once a second, where real TCP waits ever longer.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use crate::simulation::link::Link;

const SEGMENT: usize = 1200;
const HEADERS: usize = 52;
const FIRST_WINDOW: f64 = 10.0;
const MIN_WINDOW: f64 = 2.0;
/// What a repeated loss adds to the wait for sending again, and the most that it adds.
const BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

pub struct Tcp {
    unsent: VecDeque<u8>,
    /// In order. The first has not been delivered.
    sent: VecDeque<Segment>,
    /// When each segment on its way is acknowledged.
    acks: VecDeque<Duration>,
    delivered: VecDeque<u8>,
    /// In segments. It doubles each round trip up to the threshold.
    window: f64,
    threshold: f64,
    /// Losses of segments from before this time are part of the last cut.
    cut_at: Option<Duration>,
    is_finished: bool,
    has_ended: bool,
}

struct Segment {
    bytes: Vec<u8>,
    losses: u32,
    fate: Fate,
}

#[derive(Clone, Copy)]
enum Fate {
    Arrives(Duration),
    SentAgain(Duration),
}

impl Default for Tcp {
    fn default() -> Self {
        Self {
            unsent: VecDeque::new(),
            sent: VecDeque::new(),
            acks: VecDeque::new(),
            delivered: VecDeque::new(),
            window: FIRST_WINDOW,
            threshold: f64::INFINITY,
            cut_at: None,
            is_finished: false,
            has_ended: false,
        }
    }
}

impl Tcp {
    pub fn write(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
    }

    /// The reader gets the end of the stream after all that was written.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.delivered.is_empty() && !self.has_ended {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.delivered.read(buffer)
    }

    /// Bytes that have been written and not delivered.
    pub fn backlog(&self) -> usize {
        self.unsent.len() + self.sent.iter().map(|segment| segment.bytes.len()).sum::<usize>()
    }

    /// Sends over `link`, with acknowledgements over `back`. True if the reader has news.
    pub fn run(&mut self, link: &mut Link, back: &Link, now: Duration) -> bool {
        while self.acks.pop_front_if(|at| *at <= now).is_some() {
            if !self.unsent.is_empty() {
                self.window += if self.window < self.threshold { 1.0 } else { 1.0 / self.window };
            }
        }
        for _ in self.in_flight()..self.window as usize {
            let bytes: Vec<_> = self.unsent.drain(..self.unsent.len().min(SEGMENT)).collect();
            if bytes.is_empty() {
                break;
            }
            self.sent.push_back(Segment { bytes, losses: 0, fate: Fate::SentAgain(now) });
        }
        for index in 0..self.sent.len() {
            if matches!(self.sent[index].fate, Fate::SentAgain(at) if at <= now) {
                self.transmit(index, link, back, now);
            }
        }

        let before = (self.delivered.len(), self.has_ended);
        let has_arrived = |it: &mut Segment| matches!(it.fate, Fate::Arrives(at) if at <= now);
        while let Some(segment) = self.sent.pop_front_if(has_arrived) {
            self.delivered.extend(segment.bytes);
        }
        self.has_ended = self.is_finished && self.backlog() == 0 && !link.conditions.outage;
        before != (self.delivered.len(), self.has_ended)
    }

    /// Segments that take up the window: those that are not acknowledged, lost ones included.
    fn in_flight(&self) -> usize {
        self.acks.len()
            + self.sent.iter().filter(|it| matches!(it.fate, Fate::SentAgain(_))).count()
    }

    fn transmit(&mut self, index: usize, link: &mut Link, back: &Link, now: Duration) {
        let segment = &mut self.sent[index];
        if let Some(&at) = link.carry(now, segment.bytes.len() + HEADERS).first() {
            segment.fate = Fate::Arrives(at);
            return self.acks.push_back(at + back.conditions.delay);
        }
        let round_trip = link.queueing(now) + link.conditions.delay + back.conditions.delay;
        let backoff = (BACKOFF * segment.losses).min(MAX_BACKOFF);
        segment.losses += 1;
        segment.fate = Fate::SentAgain(now + round_trip * 5 / 4 + backoff + BACKOFF / 20);
        if self.cut_at.is_none_or(|cut_at| now > cut_at + round_trip) {
            self.cut_at = Some(now);
            self.window = (self.window / 2.0).max(MIN_WINDOW);
            // Sending again after a timeout leaves the threshold where the first loss put it.
            if segment.losses == 1 {
                self.threshold = self.window;
            }
        }
    }

    pub fn next_timer(&self) -> Option<Duration> {
        let fates = self.sent.iter().enumerate().filter_map(|(index, it)| match it.fate {
            Fate::Arrives(at) => (index == 0).then_some(at),
            Fate::SentAgain(at) => Some(at),
        });
        let has_room = !self.unsent.is_empty() && self.in_flight() < self.window as usize;
        fates.chain(self.acks.front().copied()).chain(has_room.then_some(Duration::ZERO)).min()
    }
}
