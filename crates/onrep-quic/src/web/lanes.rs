//! Reliable messages that wait to be sent. No more leaves than the peer has given credit for.

use std::collections::VecDeque;

use bytes::Bytes;

use super::{CREDIT, Lane};
use crate::config::{AHEAD_OF_DATAGRAMS, AHEAD_OF_UNORDERED, TURN};

pub struct Lanes {
    queues: [Queue; 3],
    /// The lane that goes first when they take turns.
    next: usize,
    /// Bytes of frames that have left, ever, and how many may have.
    written: u64,
    credit: u64,
}

#[derive(Default)]
struct Queue {
    frames: VecDeque<Bytes>,
    bytes: usize,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { queues: Default::default(), next: 0, written: 0, credit: CREDIT }
    }
}

impl Lanes {
    pub fn push_ordered(&mut self, frames: Bytes) {
        self.push(Lane::Ordered, frames);
    }

    pub fn push_unordered(&mut self, frame: Bytes) {
        self.push(if frame.len() <= TURN { Lane::Small } else { Lane::Large }, frame);
    }

    fn push(&mut self, lane: Lane, frames: Bytes) {
        let queue = &mut self.queues[lane as usize];
        queue.bytes += frames.len();
        queue.frames.push_back(frames);
    }

    pub fn on_credit(&mut self, credit: u64) {
        self.credit = self.credit.max(credit);
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    pub fn is_empty(&self) -> bool {
        self.queues.iter().all(|queue| queue.bytes == 0)
    }

    /// Whether something waits, and the peer has room for it.
    pub fn is_ready(&self) -> bool {
        !self.is_empty() && self.written < self.credit
    }

    /// Whether the ordered lane holds no more than a tick's calls make, and some.
    pub fn has_calls(&self) -> bool {
        (1..=AHEAD_OF_DATAGRAMS).contains(&self.queues[Lane::Ordered as usize].bytes)
    }

    /// Takes up to `most` bytes. The ordered lane goes first, unless it is long enough to be bulk
    /// data itself. Then, and among the others, lanes take turns.
    pub fn pop(&mut self, most: usize) -> Option<(Lane, Bytes)> {
        let mut credit = self.credit - self.written;
        let mut lane = Lane::Ordered;
        if !(1..=AHEAD_OF_UNORDERED).contains(&self.queues[lane as usize].bytes) {
            let mut turns = Lane::ALL.into_iter().cycle().skip(self.next).take(Lane::ALL.len());
            lane = turns.find(|lane| self.queues[*lane as usize].bytes > 0)?;
            // Bulk data leaves some, or a call would wait for the peer's next grant.
            credit = credit.saturating_sub(AHEAD_OF_UNORDERED as u64);
        }
        let most = credit.min(most as u64) as usize;
        if most == 0 {
            return None;
        }
        self.next = lane as usize + 1;
        let queue = &mut self.queues[lane as usize];
        let frames = queue.frames.front_mut()?;
        let part = frames.split_to(most.min(frames.len()));
        if frames.is_empty() {
            queue.frames.pop_front();
        }
        queue.bytes -= part.len();
        self.written += part.len() as u64;
        Some((lane, part))
    }
}
